//! `rackwise validate`

use std::io::{self, Write};
use std::path::PathBuf;

use serde::Serialize;

use super::Exit;
use super::arguments::Printing;
use super::flux::Flux;
use super::output;
use crate::files::identify::{Content, Identified, identify};
use crate::files::{Kind, Report, printable};
use crate::wording::counted;

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// Files, and folders of them. With one cluster among them, topologies are checked against it
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    printing: Printing,
    #[command(flatten)]
    flux: Flux,
}

#[derive(Serialize)]
struct Verdict<'r> {
    valid: bool,
    files: Vec<FileVerdict>,
    #[serde(flatten)]
    report: &'r Report,
}

#[derive(Serialize)]
struct FileVerdict {
    file: String,
    kind: Option<Kind>,
    valid: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    summary: Option<String>,
}

pub(super) fn run(arguments: &Arguments) -> anyhow::Result<Exit> {
    let (files, report) = identify(&arguments.paths, &arguments.flux.options());
    let files = files.iter().map(FileVerdict::of).collect();
    let verdict = Verdict { valid: report.errors() == 0, files, report: &report };
    output::show_report(&report);
    arguments.printing.show(&verdict, |out| verdict.write(out))?;
    Ok(if verdict.valid { Exit::Done } else { Exit::BadInput })
}

impl Verdict<'_> {
    fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        for FileVerdict { file, summary, .. } in &self.files {
            let file = printable(file, usize::MAX);
            match summary {
                Some(summary) => writeln!(out, "ok       {file}: {summary}")?,
                None => writeln!(out, "invalid  {file}")?,
            }
        }
        let files = counted(self.files.len(), "file");
        let errors = counted(self.report.errors(), "error");
        writeln!(out, "{files}, {errors}, {}", counted(self.report.warnings(), "warning"))
    }
}

impl FileVerdict {
    fn of(file: &Identified) -> Self {
        Self {
            file: file.path.to_string_lossy().into_owned(),
            kind: file.kind,
            valid: file.content.is_some(),
            summary: file.content.as_ref().map(summary),
        }
    }
}

fn summary(content: &Content) -> String {
    match content {
        Content::Cluster(cluster) => format!(
            "cluster {}, {} in {}",
            cluster.name(),
            counted(cluster.node_ids().len(), "node"),
            counted(cluster.rack_ids().len(), "rack"),
        ),
        Content::Topology(topology) => format!(
            "topology {}, {} of {}",
            topology.name(),
            counted(topology.executors() as usize, "executor"),
            counted(topology.spec().components.len(), "component"),
        ),
        Content::Placement(placement) => format!(
            "placement, {} of {}",
            counted(placement.topologies.iter().map(|entry| entry.workers.len()).sum(), "worker"),
            counted(placement.topologies.len(), "topology"),
        ),
        Content::State(state) => format!(
            "state at {}, of {} and {}",
            state.now,
            counted(state.topologies.len(), "topology"),
            counted(state.nodes.len(), "node"),
        ),
        Content::Workload(workload) => {
            format!("workload, {}", counted(workload.templates.len(), "template"))
        }
        Content::Agent => "an agent's settings".to_owned(),
        Content::Tokens(count) => counted(*count, "token"),
        Content::Plan(plan) => format!(
            "plan, {} in {}",
            counted(plan.steps().count(), "step"),
            counted(plan.waves.len(), "wave")
        ),
    }
}
