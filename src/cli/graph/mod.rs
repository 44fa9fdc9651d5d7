//! `rackwise graph`

mod dot;
mod served;

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use super::exit::Usage;
use super::flux::Flux;
use super::remote::ConnectionArguments;
use super::round::Search;
use super::{Exit, output};
use crate::files::storm::EXTENSIONS;
use crate::files::{read_inputs, read_placement, read_topologies_with};
use crate::model::{Cluster, Placement, Speller, Topology, Worker};
use crate::scheduler::{Snapshot, schedule_without_plan};
use crate::wording::{counted, some_of};
use dot::Drawing;

pub(super) const USAGE: &str = "rackwise graph [OPTIONS] <FILE>
       rackwise graph [OPTIONS] --cluster <FILE> <TOPOLOGY> [PATH]...
       rackwise graph [OPTIONS] <NAME>";

#[derive(clap::Args)]
#[command(mut_group("Search", |search| search.requires("cluster")))]
#[command(mut_group("ConnectionArguments", |it|
    it.conflicts_with_all(["cluster", "from", "paths", "Search"])))]
pub(super) struct Arguments {
    /// A topology's file; or its name, among the PATHs or else on the service
    topology: PathBuf,
    /// Topology files, and folders of them, that share the cluster
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The cluster file, to show where the topology runs
    #[arg(long, value_name = "FILE")]
    cluster: Option<PathBuf>,
    /// The placement to draw, as it stands [default: what `schedule` would place]
    #[arg(long, value_name = "PLACEMENT", requires = "cluster", conflicts_with = "Search")]
    from: Option<PathBuf>,
    /// List every node, even for a component that is on many
    #[arg(long)]
    nodes: bool,
    #[command(flatten)]
    search: Search,
    #[command(flatten)]
    connection: ConnectionArguments,
    #[command(flatten)]
    flux: Flux,
}

/// A topology, and where it runs if that is known.
struct Subject {
    topology: Arc<Topology>,
    placed: Option<Placed>,
}

struct Placed {
    cluster: Arc<Cluster>,
    workers: Vec<Worker>,
}

pub(super) fn run(arguments: &Arguments) -> anyhow::Result<Exit> {
    let subject = arguments.subject()?;
    let drawing = Drawing::new(&subject, arguments.nodes);
    output::print(|out| drawing.write(out))?;
    Ok(if drawing.lacks_executors() { Exit::Incomplete } else { Exit::Done })
}

impl Arguments {
    fn subject(&self) -> anyhow::Result<Subject> {
        let (name, mut paths) = (self.topology.to_string_lossy(), self.paths.clone());
        if !self.names_a_file() {
            return match (&paths[..], &self.cluster) {
                ([], None) => served::fetch(&self.connection.patient_client()?, name.trim()),
                ([], Some(_)) => Err(Usage(format!(
                    "there is no file `{name}`; give a topology's file, or its name and then its \
                     folder"
                )))?,
                _ => self.read(&paths, Some(name.trim())),
            };
        }
        let own = std::slice::from_ref(&self.topology);
        if paths.is_empty() {
            return self.read(own, None);
        }
        // Its warnings come with those of the others.
        let first = read_topologies_with(own, &self.flux.options())?.value;
        paths.push(self.topology.clone());
        self.read(&paths, first.first().map(Topology::name))
    }

    /// A mistyped path counts too, so that it is not asked of the service.
    fn names_a_file(&self) -> bool {
        let path = &self.topology;
        let is_extension =
            |it: &&str| path.extension().is_some_and(|own| own.eq_ignore_ascii_case(it));
        let looks_like_one = path.to_string_lossy().contains('/')
            || ["toml", "json"].iter().chain(&EXTENSIONS).any(is_extension);
        let is_there = path.is_file() || (path.is_dir() && self.cluster.is_some());
        match self.paths.is_empty() {
            true => !self.connection.names_a_server() && (is_there || looks_like_one),
            false => path.is_file(),
        }
    }

    fn read(&self, paths: &[PathBuf], name: Option<&str>) -> anyhow::Result<Subject> {
        let shared = |all: Vec<Topology>| all.into_iter().map(Arc::new).collect::<Vec<_>>();
        let Some(cluster) = &self.cluster else {
            let all = shared(output::warned(read_topologies_with(paths, &self.flux.options())?));
            return Ok(Subject { topology: choose(&all, name)?, placed: None });
        };
        let (cluster, all) = output::warned(read_inputs(cluster, paths, &self.flux.options())?);
        let (cluster, all) = (Arc::new(cluster), shared(all));
        let topology = choose(&all, name)?;
        let placement = match &self.from {
            Some(path) => output::warned(read_placement(path)?),
            None => {
                let snapshot = Snapshot::new(Arc::clone(&cluster), all, Placement::default());
                schedule_without_plan(&snapshot, &self.search.options())?.placement
            }
        };
        let entry = placement.topologies.into_iter().find(|entry| entry.name == topology.name());
        let workers = entry.map(|entry| entry.workers).unwrap_or_default();
        Ok(Subject { topology, placed: Some(Placed::new(cluster, workers)) })
    }
}

fn choose(all: &[Arc<Topology>], name: Option<&str>) -> Result<Arc<Topology>, Usage> {
    let names: Vec<String> = all.iter().map(|topology| topology.name().to_owned()).collect();
    match (name, all) {
        (None, [only]) => Ok(Arc::clone(only)),
        (None, []) => Err(Usage("the folder holds no topology; give a topology's file".into())),
        (None, _) => Err(Usage(format!(
            "the folder holds {}; put the name of one before it: {}",
            counted(all.len(), "topology"),
            some_of(&names)
        ))),
        (Some(name), _) => all.iter().find(|it| it.name() == name).cloned().ok_or_else(|| {
            let hint = Speller::hint(name, names.iter().map(String::as_str));
            Usage(format!("no topology is named `{name}`{hint}"))
        }),
    }
}

impl Placed {
    /// Leaves out the workers whose rack cannot be known.
    fn new(cluster: Arc<Cluster>, workers: Vec<Worker>) -> Self {
        let (workers, lost): (Vec<_>, Vec<_>) =
            workers.into_iter().partition(|worker| cluster.node_id(&worker.node).is_some());
        if !lost.is_empty() {
            output::note_text(format_args!(
                "warning: not drawing {} on nodes that the cluster lacks: {}",
                counted(lost.len(), "worker"),
                some_of(BTreeSet::from_iter(lost.iter().map(|worker| &worker.node)))
            ));
        }
        Self { cluster, workers }
    }

    /// Each worker, after the name of its rack.
    fn located(&self) -> impl Iterator<Item = (&str, &Worker)> {
        self.workers.iter().filter_map(|worker| {
            let rack = self.cluster.rack_of(self.cluster.node_id(&worker.node)?);
            Some((self.cluster.rack(rack).name(), worker))
        })
    }
}
