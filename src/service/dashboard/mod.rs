//! Gathers from a world what each view of the dashboard shows.

mod plans;

use maud::Markup;

pub(super) use plans::report;

use super::clock;
use super::hub::Hub;
use super::views::{self, Viewer};
use super::world::World;
use crate::api::{ApiError, ErrorCode, Event, Page, WorkerReport};
use crate::front::Caller;
use crate::model::{NodeState, Worker};
use crate::scheduler::questions::present_shares;
use crate::web::dashboard::{Dashboard, Visitor};
use crate::web::{Address, Gauges, NodeReading, View};

impl Gauges for Viewer<'_> {
    fn node(&self, name: &str) -> NodeReading {
        let record = self.world.nodes.get(name);
        NodeReading {
            excluded: record.and_then(|it| it.health.excluded),
            blacklisted_until: record.and_then(|it| it.health.blacklisted_until),
            is_marked: record.is_some_and(|it| it.mark != NodeState::Active),
            measured: self.fleet.last(name).and_then(|heard| heard.used()),
        }
    }

    fn worker(&self, topology: &str, Worker { node, port, .. }: &Worker) -> Option<WorkerReport> {
        let crew = self.world.crews.get(topology)?;
        let launch = crew.assigned[crew.position(node, *port).ok()?].launch;
        self.fleet.last(node)?.worker(*port, launch).cloned()
    }
}

/// `events` are those that the view lists, which only the store has.
pub(super) fn draw(
    hub: &Hub,
    world: &World,
    caller: &Caller,
    address: &Address,
    events: &Page<Event>,
) -> Result<Markup, ApiError> {
    let (viewer, scene) = (hub.viewing(world), hub.scenery.of(world));
    let token = (!caller.is_local()).then(|| format!("{} ({})", caller.name, caller.role));
    let visitor = &Visitor { token, is_admin: caller.may_administer().is_ok() };
    let dashboard =
        Dashboard { scene: &scene, gauges: &viewer, address, status: &views::status(hub), visitor };
    let (name, id) = (&address.name, address.id);
    let drawn = match address.view {
        View::Racks => Ok(dashboard.racks(&events.items)),
        View::Rack => Ok(dashboard.rack()),
        View::Node => {
            world.node_id(name).map(|id| dashboard.node(id, &viewer.node(id), &events.items))
        }
        View::Topologies => Ok(dashboard.topologies()),
        View::Topology => {
            world.entry(name).map(|it| dashboard.topology(&viewer.topology(it), &events.items))
        }
        View::Waiting => Ok(dashboard.waiting()),
        View::Remedies => views::explanation(hub, world, name).map(|it| dashboard.remedies(&it)),
        View::Owners => {
            Ok(dashboard
                .owners(&present_shares(&hub.snapshot(world, clock::now()), hub.options.seed)))
        }
        View::Changes => {
            let rollouts: Vec<_> = world.rollouts.values().rev().map(|it| &it.view).collect();
            Ok(dashboard.changes(&plans::entries(world), &rollouts))
        }
        View::Plan => plans::stored(hub, world, caller, id).map(|it| dashboard.plan(&it)),
        View::Rollout => plans::outlook(world, id).map(|it| dashboard.rollout(&it)),
        View::Events => Ok(dashboard.events(events)),
        View::Search => Ok(dashboard.search()),
        View::Unknown => Ok(dashboard.missing("this link is mistyped; choose a view above")),
    };
    drawn.or_else(|error| match error.code {
        ErrorCode::NotFound | ErrorCode::Conflict => Ok(dashboard.missing(&error.message)),
        _ => Err(error),
    })
}
