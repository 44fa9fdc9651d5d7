//! `rackwise import racks`

use std::path::PathBuf;

use super::map_choices::MapChoices;
use crate::cli::arguments::keyword;
use crate::cli::{Exit, output};
use crate::files::rack_map::import::{HostForm, Import, Imported};
use crate::files::storm::supervisor::{read_pools, read_storm_yaml};
use crate::files::{format_cluster, parse_megabytes, printable};
use crate::model::limits::MAX_SLOTS_PER_NODE;
use crate::model::{Amount, FIRST_PORT};
use crate::wording::counted;

#[derive(clap::Args)]
pub(in crate::cli) struct Arguments {
    /// A rack map of Hadoop, Ambari, Cloudera, Slurm, Cassandra or Kubernetes, or CSV
    file: PathBuf,
    #[command(flatten)]
    choices: MapChoices,
    /// The cluster's name [default: the file's]
    #[arg(long)]
    name: Option<String>,
    /// Which of a machine's names to keep, where the map has several
    #[arg(long, value_name = "FORM", value_parser = keyword::<HostForm>())]
    hosts: Option<HostForm>,
    /// Take capacities that the map lacks, and guarantees, from this storm.yaml
    #[arg(long, value_name = "FILE")]
    storm_yaml: Option<PathBuf>,
    /// CPU points for nodes of which the map gives none; 100 is one core
    #[arg(long, value_name = "POINTS", value_parser = points)]
    cpu: Option<Amount>,
    /// Memory for nodes of which the map gives none, in MB or with a unit
    #[arg(long, value_name = "SIZE", value_parser = size)]
    memory: Option<Amount>,
    /// Slots for nodes of which the map gives none
    #[arg(long, value_name = "N")]
    #[arg(value_parser = clap::value_parser!(u16).range(1..=MAX_SLOTS_PER_NODE as i64))]
    slots: Option<u16>,
    /// Take guarantees from this user-resource-pools.yaml, and none from storm.yaml
    #[arg(long, value_name = "FILE")]
    pools: Option<PathBuf>,
}

pub(super) fn run(arguments: &Arguments) -> anyhow::Result<Exit> {
    let Arguments { file, choices, .. } = arguments;
    let map = choices.read(file)?;
    let Imported { spec, notices } = arguments.import()?.run(file, &map)?;
    notices.iter().for_each(|it| output::note(format_args!("note: {}", printable(it, usize::MAX))));
    let nodes = counted(spec.racks.iter().map(|rack| rack.nodes.len()).sum::<usize>(), "node");
    let racks = counted(spec.racks.len(), "rack");
    output::note(format_args!("read as {}: {nodes} in {racks}", map.format));
    output::print(|out| out.write_all(format_cluster(&spec).as_bytes()))?;
    Ok(Exit::Done)
}

impl Arguments {
    fn import(&self) -> anyhow::Result<Import> {
        let stated = self.storm_yaml.as_deref().map(read_storm_yaml).transpose()?;
        let (mut supervisor, mut owners) = stated.map(output::warned).unwrap_or_default();
        supervisor.cpu = self.cpu.or(supervisor.cpu);
        supervisor.memory_mb = self.memory.or(supervisor.memory_mb);
        if let Some(slots) = self.slots {
            supervisor.ports = Some((FIRST_PORT..).take(slots.into()).collect());
        }
        if let Some(pools) = &self.pools {
            if !owners.is_empty() {
                output::note(
                    "note: the guarantees in storm.yaml are left out, as --pools is given",
                );
            }
            owners = output::warned(read_pools(pools)?);
        }
        let stem = || printable(&self.file.file_stem().unwrap_or_default().to_string_lossy(), 40);
        let name = self.name.clone().unwrap_or_else(stem);
        Ok(Import { name, hosts: self.hosts, supervisor, owners })
    }
}

fn points(text: &str) -> Result<Amount, &'static str> {
    text.trim()
        .parse()
        .ok()
        .and_then(Amount::from_f64)
        .ok_or("give points, as in 1600 for 16 cores")
}

fn size(text: &str) -> Result<Amount, String> {
    let megabytes = parse_megabytes(text).map_err(|wrong| wrong.to_string())?;
    Amount::from_f64(megabytes).ok_or_else(|| "give a size from 0 to 32 TiB".to_owned())
}
