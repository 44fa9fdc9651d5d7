//! The real server on a loopback port, and one connection to it.

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, Stdio};

use anyhow::{Context, Result, ensure};
use rackwise::placement::Effort;
use serde_json::Value;
use ureq::Body;
use ureq::http::Response;

use crate::process::BINARY;

/// The memory that is resident now, and the most that has been. `None` without Linux's /proc.
pub type Memory = [Option<f64>; 2];

/// Dropping it is `kill -9`.
pub struct Server {
    process: Child,
    url: String,
}

impl Server {
    /// Keeps its data and its log in `scratch`.
    pub fn start(cluster: &Path, scratch: &Path, effort: Effort) -> Result<Self> {
        let log = scratch.join("server.log");
        let mut command = Command::new(BINARY);
        command.args(["serve", "--listen", "127.0.0.1:0", "--effort", &effort.to_string()]);
        command.arg("--cluster").arg(cluster).arg("--data").arg(scratch.join("data"));
        let process = command.stdout(Stdio::piped()).stderr(fs::File::create(&log)?).spawn()?;
        let (mut server, mut line) = (Self { process, url: String::new() }, String::new());
        BufReader::new(server.process.stdout.take().context("no pipe")?).read_line(&mut line)?;
        let url = line.trim().strip_prefix("listening on ");
        server.url = url.with_context(|| fs::read_to_string(log).unwrap_or_default())?.to_owned();
        Ok(server)
    }

    pub fn connect(&self) -> Connection {
        let config = ureq::Agent::config_builder().http_status_as_error(false).proxy(None);
        Connection { http: config.build().into(), url: format!("{}/v1", self.url) }
    }

    pub fn memory_mb(&self) -> Memory {
        let status = fs::read_to_string(format!("/proc/{}/status", self.process.id()));
        ["VmRSS:", "VmHWM:"].map(|label| {
            let line = status.as_ref().ok()?.lines().find_map(|line| line.strip_prefix(label))?;
            Some(line.split_whitespace().next()?.parse::<f64>().ok()? / 1024.0)
        })
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        _ = self.process.kill();
        _ = self.process.wait();
    }
}

/// It is kept alive. Paths are below `/v1`, and any refusal is an error.
pub struct Connection {
    http: ureq::Agent,
    url: String,
}

impl Connection {
    pub fn get(&self, path: &str) -> Result<Vec<u8>> {
        body(self.http.get(self.at(path)).call()?)
    }

    pub fn json(&self, path: &str) -> Result<Value> {
        Ok(serde_json::from_slice(&self.get(path)?)?)
    }

    pub fn post(&self, path: &str, json: &str) -> Result<Vec<u8>> {
        body(self.http.post(self.at(path)).content_type("application/json").send(json)?)
    }

    pub fn put(&self, path: &str, toml: &str) -> Result<()> {
        body(self.http.put(self.at(path)).content_type("application/toml").send(toml)?).map(drop)
    }

    pub fn delete(&self, path: &str) -> Result<()> {
        body(self.http.delete(self.at(path)).call()?).map(drop)
    }

    fn at(&self, path: &str) -> String {
        format!("{}{path}", self.url)
    }
}

pub fn segment(name: &str) -> String {
    percent_encoding::utf8_percent_encode(name, percent_encoding::NON_ALPHANUMERIC).to_string()
}

fn body(mut response: Response<Body>) -> Result<Vec<u8>> {
    let bytes = response.body_mut().with_config().read_to_vec()?;
    ensure!(response.status().is_success(), "refused: {}", String::from_utf8_lossy(&bytes));
    Ok(bytes)
}
