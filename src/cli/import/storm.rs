//! `rackwise import storm`

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Context;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use indicatif::{ProgressBar, ProgressFinish};
use ureq::http::{HeaderMap, HeaderName, HeaderValue};

use super::map_choices::MapChoices;
use super::topology::file_name;
use crate::cli::exit::Usage;
use crate::cli::output;
use crate::cli::{Exit, view};
use crate::files::{self, printable};
use crate::storm_ui::{self, Imported, Ui};
use crate::wording::counted;

#[derive(clap::Args)]
pub(in crate::cli) struct Arguments {
    /// The Storm UI's address, as in http://ui.example.com:8080
    url: String,
    /// A new or empty folder, for cluster.toml, topologies/ and placement.json
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Any file that `import racks` reads, for the racks that the UI does not know
    #[arg(long, value_name = "FILE")]
    rack_map: Option<PathBuf>,
    #[command(flatten)]
    choices: MapChoices,
    /// A topology to leave out; may be repeated. Its room then shows as free
    #[arg(long, value_name = "TOPOLOGY")]
    skip: Vec<String>,
    /// The seconds over which stream rates are averaged
    #[arg(long, value_name = "SECONDS", default_value = "600")]
    #[arg(value_parser = PossibleValuesParser::new(["600", "10800", "86400"])
        .try_map(|it| it.parse::<u32>()))]
    window: u32,
    /// A header to send, as `Name: value`. Other users can see a command line
    #[arg(long, value_name = "HEADER")]
    header: Vec<String>,
    /// A file of such headers, one a line, for credentials
    #[arg(long, value_name = "FILE")]
    header_file: Option<PathBuf>,
    /// Certificates in PEM, to trust as well as the system's
    #[arg(long, value_name = "FILE")]
    ca: Option<PathBuf>,
    /// How long each call may take
    #[arg(long, value_name = "DURATION", default_value = "30s")]
    #[arg(value_parser = files::parse_duration)]
    timeout: Duration,
}

pub(super) fn run(arguments: &Arguments) -> anyhow::Result<Exit> {
    let Arguments { url, out, rack_map, choices, skip, window, ca, timeout, .. } = arguments;
    if out.exists() && !fs::read_dir(out).is_ok_and(|mut entries| entries.next().is_none()) {
        return Err(Usage(format!(
            "`{}` is in use; give --out a new or empty folder",
            out.display()
        ))
        .into());
    }
    let map = rack_map.as_deref().map(|file| choices.read(file)).transpose()?;
    let ui = Ui::new(url, arguments.headers()?, ca.as_deref(), *timeout)
        .map_err(|error| Usage(error.to_string()))?;
    let imported = {
        let bar = ProgressBar::no_length().with_finish(ProgressFinish::AndClear);
        let progress = |done: usize, of: usize| {
            bar.set_length(of as u64);
            bar.set_position(done as u64);
        };
        storm_ui::import(
            &ui,
            *window,
            skip,
            |host| Some(map.as_ref()?.rack_of(host)?.to_owned()),
            progress,
        )?
    };
    imported
        .notices
        .iter()
        .for_each(|notice| output::note(format_args!("note: {}", printable(notice, 1000))));
    save(&imported, out).with_context(|| format!("cannot write `{}`", out.display()))?;
    let nodes = counted(imported.cluster.node_ids().len(), "node");
    let topologies = counted(imported.topologies.len(), "topology");
    output::print(|text| {
        writeln!(
            text,
            "Wrote {nodes} and {topologies} to {}. From there, see what you would gain:",
            out.display()
        )?;
        writeln!(
            text,
            "  rackwise score --cluster cluster.toml topologies --placement placement.json"
        )?;
        writeln!(
            text,
            "  rackwise rebalance --cluster cluster.toml topologies --from placement.json"
        )
    })?;
    Ok(Exit::Done)
}

impl Arguments {
    fn headers(&self) -> anyhow::Result<HeaderMap> {
        let text = self
            .header_file
            .as_deref()
            .map(files::sources::read_token)
            .transpose()?
            .unwrap_or_default();
        let lines =
            text.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#'));
        let mut headers = HeaderMap::new();
        for (index, line) in lines.chain(self.header.iter().map(String::as_str)).enumerate() {
            // The line is not repeated, as it may be a secret.
            let fault = || Usage(format!("header {} is not of the form `Name: value`", index + 1));
            let (name, value) = line.split_once(':').ok_or_else(fault)?;
            let mut value = HeaderValue::try_from(value.trim()).map_err(|_| fault())?;
            value.set_sensitive(true);
            headers.append(HeaderName::try_from(name.trim()).map_err(|_| fault())?, value);
        }
        Ok(headers)
    }
}

/// The folder appears whole: with some topologies missing, a rebalance would free their workers.
fn save(
    Imported { cluster, topologies, placement, .. }: &Imported,
    out: &Path,
) -> anyhow::Result<()> {
    fs::create_dir_all(out)?;
    let draft = tempfile::Builder::new().prefix(".import").tempdir_in(out)?;
    fs::create_dir(draft.path().join("topologies"))?;
    for topology in topologies {
        fs::write(
            draft.path().join("topologies").join(file_name(topology)),
            files::format_topology(topology),
        )?;
    }
    fs::write(draft.path().join("cluster.toml"), files::format_cluster(&cluster.to_spec()))?;
    let mut json = Vec::new();
    view::write_json(&mut json, placement)?;
    fs::write(draft.path().join("placement.json"), json)?;
    for name in ["topologies", "cluster.toml", "placement.json"] {
        fs::rename(draft.path().join(name), out.join(name))?;
    }
    Ok(())
}
