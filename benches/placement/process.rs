//! Times the real binary on a case folder, reading and printing included.

use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Result, ensure};

pub const BINARY: &str = env!("CARGO_BIN_EXE_rackwise");
const NOT_ALL_PLACED: i32 = 3;

/// Schedules the case in `folder`, and discards the output.
pub fn run(folder: &Path, flags: &[String]) -> Result<()> {
    schedule(Command::new(BINARY), folder, flags).map(drop)
}

/// The peak resident memory of one run. `None` without GNU time, which does the measuring.
pub fn peak_mb(folder: &Path, flags: &[String]) -> Option<f64> {
    let mut time = Command::new("time");
    time.args(["--format", "%M", BINARY]);
    let log = schedule(time, folder, flags).ok()?;
    Some(log.lines().last()?.parse::<f64>().ok()? / 1024.0)
}

/// Returns standard error.
fn schedule(mut command: Command, folder: &Path, flags: &[String]) -> Result<String> {
    command.args(["schedule", "--format", "json", "--cluster"]).arg(folder.join("cluster.toml"));
    let output =
        command.arg(folder.join("topologies")).args(flags).stdout(Stdio::null()).output()?;
    let log = String::from_utf8_lossy(&output.stderr).into_owned();
    ensure!(matches!(output.status.code(), Some(0 | NOT_ALL_PLACED)), "rackwise failed: {log}");
    Ok(log)
}
