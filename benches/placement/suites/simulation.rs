//! A simulated month, through the binary.

use std::process::Command;
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use rackwise::model::{Amount, Cluster, ClusterSpec, Machine, Node, RackSpec, Resources};
use rackwise::placement::Effort;
use serde_json::Value;

use crate::cases::Case;
use crate::process::BINARY;
use crate::table::Table;

const WORKLOAD: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/workloads/month.toml");

/// Only the cluster counts: 32 racks of 41 nodes, as the workload is sized for.
pub fn cases() -> Vec<Case> {
    let machine =
        Arc::new(Machine::new(Resources::new(Amount::whole(3600), Amount::whole(131_072)), 40));
    let rack = |rack: usize| {
        let nodes =
            (0..41).map(|node| Node::new(format!("r{rack:02}-n{node:02}"), Arc::clone(&machine)));
        RackSpec::new(format!("r{rack:02}"), nodes.collect())
    };
    let cluster = Cluster::new(ClusterSpec::new("month", (0..32).map(rack).collect()));
    vec![Case {
        cluster: Arc::new(cluster.expect("a generated cluster is valid")),
        topologies: Vec::new(),
    }]
}

pub fn measure(cases: &[Case], efforts: &[Effort]) -> Result<()> {
    let table = Table::start(&["arrivals", "rounds", "cpu_share", "seconds", "peak_mb"]);
    for case in cases {
        let folder = tempfile::tempdir()?;
        case.write(folder.path())?;
        for effort in efforts {
            let mut command = Command::new("time");
            command.args(["--format", "%M", BINARY, "simulate", WORKLOAD, "--format", "json"]);
            command
                .args(["--effort", &effort.to_string(), "--cluster"])
                .arg(folder.path().join("cluster.toml"));
            let started = Instant::now();
            let output = command.output().context("this suite needs GNU time")?;
            let (seconds, log) =
                (started.elapsed().as_secs_f64(), String::from_utf8(output.stderr)?);
            ensure!(output.status.success(), "rackwise failed: {log}");
            let peak_kb: f64 = log.lines().last().unwrap_or_default().parse()?;
            let summary: Value = serde_json::from_slice(&output.stdout)?;
            let cells = [
                summary["overall"]["submitted"].to_string(),
                summary["rounds"].to_string(),
                format!(
                    "{:.2}",
                    summary["overall"]["utilisation"]["cpu"].as_f64().unwrap_or_default()
                ),
                format!("{seconds:.1}"),
                format!("{:.0}", peak_kb / 1024.0),
            ];
            table.row(&format!("{} at {effort}", case.name()), &cells);
        }
    }
    Ok(())
}
