//! `rackwise cluster`

mod overview;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Context;

use self::overview::Overview;
use super::Exit;
use super::arguments::{Printing, keyword};
use super::output;
use super::past::Past;
use super::view::write_health;
use crate::cli::flux::Flux;
use crate::files::{printable, read_cluster, read_inputs, read_placement};
use crate::model::{RackOrder, Topology, TopologyPlacement, Worker};
use crate::placement::{Executor, Ledger, Slot, TopologyId};
use crate::scheduler::{Health, Snapshot};
use crate::wording::counted;

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// The cluster file
    #[arg(long, value_name = "FILE")]
    cluster: PathBuf,
    /// The topology files, and folders of them, that say what the workers in --from need
    #[arg(value_name = "PATH", requires = "from")]
    paths: Vec<PathBuf>,
    /// Show what is left while this placement runs
    #[arg(long, value_name = "PLACEMENT", requires = "paths")]
    from: Option<PathBuf>,
    #[command(flatten)]
    past: Past,
    /// How racks and nodes are ranked [default: the cluster file's, or scarcest]
    #[arg(long, value_name = "ORDER", value_parser = keyword::<RackOrder>())]
    rack_order: Option<RackOrder>,
    /// List each node below the racks
    #[arg(long)]
    nodes: bool,
    #[command(flatten)]
    printing: Printing,
    #[command(flatten)]
    flux: Flux,
}

pub(super) fn run(arguments: &Arguments) -> anyhow::Result<Exit> {
    let mut ledger = arguments.read_ledger()?;
    let bare = Snapshot::new(Arc::clone(ledger.room().cluster()), Vec::new(), Default::default());
    let Snapshot { cluster, state, .. } = arguments.past.add_to(bare, None)?;
    let health = Health::assess(&cluster, &state);
    health.exclusions(&cluster).for_each(|(node, exclusion)| ledger.exclude(node, exclusion));
    let report = health.report(&cluster, &state);
    let order = arguments.rack_order.or(ledger.cluster().scheduling().strategy.rack_order);
    let overview = Overview::new(&ledger, order.unwrap_or_default(), &report)?;
    arguments.printing.show(&overview, |out| {
        overview.write_table(out, arguments.nodes)?;
        write_health(out, &report)
    })?;
    Ok(Exit::Done)
}

impl Arguments {
    fn read_ledger(&self) -> anyhow::Result<Ledger> {
        let Some(from) = &self.from else {
            return Ok(Ledger::new(output::warned(read_cluster(&self.cluster)?)));
        };
        let (cluster, topologies) =
            output::warned(read_inputs(&self.cluster, &self.paths, &self.flux.options())?);
        let placement = output::warned(read_placement(from)?);
        let mut ledger = Ledger::new(cluster);
        let mut unclaimed: BTreeMap<String, Topology> =
            topologies.into_iter().map(|topology| (topology.name().to_owned(), topology)).collect();
        for entry in &placement.topologies {
            charge(&mut ledger, unclaimed.remove(&entry.name), entry);
        }
        Ok(ledger)
    }
}

/// Books a topology's workers, and warns of those that the files no longer allow.
fn charge(ledger: &mut Ledger, topology: Option<Topology>, entry: &TopologyPlacement) {
    let id = topology.map(|topology| ledger.register(topology));
    let mut failures = entry.workers.iter().filter_map(|worker| {
        let id = id.context("no topology file has that name");
        id.and_then(|id| assign(ledger, id, worker)).err()
    });
    if let Some(first) = failures.next() {
        let workers = counted(1 + failures.count(), "worker");
        let warning = format!("warning: not counting {workers} of {:?}: {first}", entry.name);
        output::note(printable(&warning, usize::MAX));
    }
}

fn assign(ledger: &mut Ledger, id: TopologyId, worker: &Worker) -> anyhow::Result<()> {
    let node = ledger.cluster().node_id(&worker.node);
    let node = node.with_context(|| format!("there is no node {:?}", worker.node))?;
    let mut executors = Vec::new();
    for (name, numbers) in &worker.executors {
        let component = ledger.topology(id)?.component_id(name);
        let component = component.with_context(|| format!("there is no component {name:?}"))?;
        executors.extend(numbers.iter().map(|&number| Executor::new(component, number)));
    }
    Ok(ledger.assign(id, Slot::new(node, worker.port), executors)?)
}
