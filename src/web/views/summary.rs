//! The cluster in a row of figures.

use maud::{Markup, html};

use crate::model::{NodeState, Status};
use crate::web::parts::{cores, count, memory, tile, usage_tile, whole};
use crate::web::scene::{Fill, Scene};
use crate::wording::{counted, decimal};

pub(in crate::web) fn cluster(scene: &Scene) -> Markup {
    let cluster = &scene.cluster;
    let with = |status| scene.residents.iter().filter(|it| it.entry.status == status).count();
    let nodes = cluster.node_ids().map(|id| cluster.node(id));
    let active = nodes.filter(|node| node.state == NodeState::Active).count();
    let short = match [Status::Unplaced, Status::Degraded].map(with) {
        [0, 0] => "none waits".to_owned(),
        [waiting, 0] => format!("{} waiting", count(waiting)),
        [waiting, degraded] => format!("{} waiting, {} degraded", count(waiting), count(degraded)),
    };
    let racks = format!("in {}", counted(cluster.rack_ids().len(), "rack"));
    html! {
        dl.tiles {
            (tile("Topologies placed", part_of(with(Status::Placed), scene.residents.len()), short))
            (tile("Nodes active", part_of(active, cluster.node_ids().len()), racks))
            (fill_tiles(scene.fill(cluster.node_ids())))
            (tile("Network cost", decimal(scene.mean_cost()), "mean; 0 is best, 4 is worst"))
        }
    }
}

pub(in crate::web) fn fill_tiles(fill: Fill) -> Markup {
    html! {
        (usage_tile("CPU reserved", fill.cpu, cores))
        (usage_tile("Memory reserved", fill.memory, memory))
        (usage_tile("Slots in use", fill.slots, whole))
    }
}

pub(in crate::web) fn part_of(part: usize, all: usize) -> Markup {
    html! { (count(part)) small { " of " (count(all)) } }
}
