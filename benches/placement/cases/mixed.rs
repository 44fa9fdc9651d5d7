//! A shared production cluster: many small topologies, a few large ones, and no measured rates.

use rackwise::model::{Ackers, Amount};

use super::dice::Dice;
use super::pipeline::{Appetite, pipeline};
use super::{Case, fleet};

/// Both CPU and memory are asked for up to about `fill`.
pub fn case(name: &str, nodes: u32, fill: f64) -> Case {
    let mut dice = Dice::new(u64::from(nodes));
    let mut cluster = fleet::cluster(name, nodes, nodes.div_ceil(2).min(40));
    cluster.scheduling.min_worker_cpu = Amount::whole(50);
    fleet::filled(cluster, fill, |name, wanted| {
        let scale = dice.pick(&[1, 1, 1, 2, 2, 5, 10, 20, 50]);
        let components = if scale < 5 { dice.between(2, 30) } else { dice.between(2, 10) };
        let widths: Vec<u32> = (0..components).map(|_| scale * dice.between(1, 6)).collect();
        let appetite = if dice.chance(30) { Appetite::Balanced } else { wanted };
        let mut topology = pipeline(&mut dice, name, &widths, appetite);
        topology.owner = format!("team-{}", dice.between(1, 8));
        topology.ackers =
            dice.pick(&[Ackers::OnePerWorker, Ackers::Count(0), Ackers::Count(scale)]);
        topology
    })
}
