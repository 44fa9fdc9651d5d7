//! A real server on a loopback port, and calls to it.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

use crate::support::Sandbox;

/// It is killed when dropped.
pub struct Server {
    pub url: String,
    /// Sent with each call, if set.
    pub token: Option<String>,
    process: Child,
    log: PathBuf,
    http: ureq::Agent,
}

#[derive(Debug)]
pub struct Answer {
    pub status: u16,
    pub text: String,
}

impl Server {
    /// Serves this cluster file, as `racks.toml`, from the folder `data`.
    pub fn on(sandbox: &Sandbox, cluster: &str) -> Self {
        Self::again(sandbox.write("racks.toml", cluster))
    }

    /// Serves what `racks.toml` and `data` hold.
    pub fn again(sandbox: &Sandbox) -> Self {
        Self::start(sandbox, "--cluster racks.toml --data data")
    }

    /// Runs `serve` with these arguments, split at spaces, on any free port unless they name one.
    pub fn start(sandbox: &Sandbox, arguments: &str) -> Self {
        let mut command = Command::new(env!("CARGO_BIN_EXE_rackwise"));
        command.arg("serve").args(arguments.split_whitespace());
        if !arguments.contains("--listen") {
            command.args(["--listen", "127.0.0.1:0"]);
        }
        Self::spawn(sandbox, command)
    }

    /// For a command that ends in `rackwise serve`.
    pub fn spawn(sandbox: &Sandbox, mut command: Command) -> Self {
        let log = sandbox.path("server.log");
        let errors = File::options().create(true).append(true).open(&log).unwrap();
        command.current_dir(sandbox.path("")).env_remove("RUST_LOG");
        let mut process = command.stdout(Stdio::piped()).stderr(errors).spawn().unwrap();
        let mut line = String::new();
        BufReader::new(process.stdout.take().unwrap()).read_line(&mut line).unwrap();
        let config = ureq::Agent::config_builder().http_status_as_error(false).proxy(None);
        let http = config.timeout_global(Some(Duration::from_secs(60))).build().into();
        let url = line.trim().strip_prefix("listening on ").unwrap_or_default().to_owned();
        let server = Self { url, token: None, process, log, http };
        assert!(!server.url.is_empty(), "the server did not start:\n{}", server.log());
        server
    }

    /// What follows `--listen`, to start another in its place.
    pub fn address(&self) -> &str {
        self.url.split_once("://").unwrap().1
    }

    /// What this sandbox's servers have written to standard error.
    pub fn log(&self) -> String {
        std::fs::read_to_string(&self.log).unwrap_or_default()
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(self.pid(), signal).unwrap();
    }

    pub fn pid(&self) -> Pid {
        Pid::from_child(&self.process)
    }

    /// Sends SIGKILL, and waits.
    pub fn kill(&mut self) {
        _ = self.process.kill();
        _ = self.process.wait();
    }

    /// Sends SIGTERM, and waits.
    pub fn stop(mut self) -> ExitStatus {
        self.signal(Signal::TERM);
        self.process.wait().unwrap()
    }

    pub fn try_call(
        &self,
        method: &str,
        path: &str,
        kind: &str,
        body: &[u8],
    ) -> Result<Answer, ureq::Error> {
        let mut request =
            ureq::http::Request::builder().method(method).uri(format!("{}{path}", self.url));
        if !kind.is_empty() {
            request = request.header("content-type", kind);
        }
        if let Some(token) = &self.token {
            request = request.header("authorization", format!("Bearer {token}"));
        }
        let mut response = match method {
            "GET" | "DELETE" => self.http.run(request.body(())?),
            _ => self.http.run(request.body(body)?),
        }?;
        Ok(Answer {
            status: response.status().as_u16(),
            text: response.body_mut().read_to_string()?,
        })
    }

    /// A call with no body.
    #[track_caller]
    pub fn call(&self, method: &str, path: &str) -> Answer {
        self.try_call(method, path, "", b"").unwrap()
    }

    /// The JSON of a read that succeeds.
    #[track_caller]
    pub fn get(&self, path: &str) -> Value {
        self.call("GET", path).is(200).json()
    }

    #[track_caller]
    pub fn post(&self, path: &str, body: &Value) -> Answer {
        self.try_call("POST", path, "application/json", body.to_string().as_bytes()).unwrap()
    }

    #[track_caller]
    pub fn put(&self, name: &str, toml: &str) -> Answer {
        self.try_call("PUT", &format!("/v1/topologies/{name}"), "application/toml", toml.as_bytes())
            .unwrap()
    }

    /// Submits a topology, and gives it as the first round leaves it.
    #[track_caller]
    pub fn submit(&self, name: &str, toml: &str) -> Value {
        let answer = self.put(name, toml);
        assert!(answer.status < 300, "{answer:?}");
        self.until(&format!("/v1/topologies/{name}?wait=10"), |it| it["scheduled"] == true)
    }

    /// Reads until the answer passes a test.
    #[track_caller]
    pub fn until(&self, path: &str, passes: impl Fn(&Value) -> bool) -> Value {
        eventually(|| {
            let answer = self.call("GET", path);
            let value = Some(answer.json()).filter(|value| answer.status == 200 && passes(value));
            value.ok_or_else(|| format!("{path} gives {}\n{}", answer.text, self.log()))
        })
    }

    /// The status, once no round or rollout is due.
    #[track_caller]
    pub fn settled(&self) -> Value {
        self.until("/v1/status", |status| status["settled"] == true)
    }

    /// The node and the port of each worker that is assigned, in order.
    #[track_caller]
    pub fn slots(&self, name: &str) -> Vec<(String, u64)> {
        let slot =
            |it: &Value| (it["node"].as_str().unwrap().to_owned(), it["port"].as_u64().unwrap());
        self.get(&format!("/v1/topologies/{name}"))["workers"]
            .as_array()
            .unwrap()
            .iter()
            .map(slot)
            .collect()
    }

    /// The events from now on. It panics if the stream is cut rather than ended.
    pub fn follow(&self) -> impl Iterator<Item = Value> + use<> {
        let response = self.http.get(format!("{}/v1/events/stream", self.url)).call().unwrap();
        assert_eq!(response.headers()["x-accel-buffering"], "no", "a proxy would hold it back");
        let lines = BufReader::new(response.into_body().into_reader()).lines().map(Result::unwrap);
        lines.filter_map(|line| Some(line.strip_prefix("data:")?.parse().unwrap()))
    }

    /// The events of one kind, oldest first.
    #[track_caller]
    pub fn events(&self, kind: &str) -> Vec<Value> {
        let page = self.get(&format!("/v1/events?limit=2000&kind={kind}"));
        page["items"].as_array().unwrap().iter().rev().cloned().collect()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.kill();
    }
}

impl Answer {
    /// Asserts the status.
    #[track_caller]
    pub fn is(self, status: u16) -> Self {
        assert_eq!(self.status, status, "{}", self.text);
        self
    }

    /// Asserts that it is a refusal with this code, whose message holds some text.
    #[track_caller]
    pub fn refuses(self, code: &str, text: &str) -> Self {
        let error = &self.json()["error"];
        assert!(self.status >= 400 && error["code"] == code, "{self:?}");
        assert!(error["message"].as_str().unwrap().contains(text), "no {text:?} in {self:?}");
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.text).unwrap_or_else(|error| panic!("{error}: {self:?}"))
    }
}

/// Tries until it succeeds. The deadline is only there to end a test that has failed.
#[track_caller]
pub fn eventually<T>(mut attempt: impl FnMut() -> Result<T, String>) -> T {
    let deadline = Instant::now() + Duration::from_secs(60);
    loop {
        match attempt() {
            Ok(value) => return value,
            Err(why) if Instant::now() > deadline => panic!("{why}"),
            Err(_) => std::thread::sleep(Duration::from_millis(20)),
        }
    }
}
