//! An agent's process, its folder and its workers.

use std::fs::{self, File};
use std::process::{Child, Command, ExitStatus};
use std::thread;

use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use serde_json::Value;
use sysinfo::{ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind};

use crate::service::eventually;
use crate::support::Sandbox;

/// A worker that does nothing.
pub const IDLE: &str = "exec sleep 600";

/// Polls until there is something.
#[track_caller]
pub fn until<T>(what: &str, mut look: impl FnMut() -> Option<T>) -> T {
    eventually(|| look().ok_or_else(|| format!("waited in vain for {what}")))
}

pub fn kill_group(leader: i32) {
    _ = kill_process_group(Pid::from_raw(leader).unwrap(), Signal::KILL);
}

/// Dropping it kills the agent and the workers.
pub struct Node {
    pub folder: Sandbox,
    arguments: String,
    agent: Option<Child>,
}

impl Node {
    /// Starts an agent whose workers note their process id in `starts`, and then run a script.
    pub fn start(name: &str, servers: &str, options: &str, script: &str) -> Self {
        let settle = if options.contains("--ready-file") { "" } else { "--settle 200ms" };
        let arguments = format!("--node {name} --data data --server {servers} {settle} {options}");
        let mut node = Self::with(&arguments, script);
        node.run("-- sh worker.sh");
        node
    }

    /// With no agent yet.
    pub fn with(arguments: &str, script: &str) -> Self {
        let folder = Sandbox::new();
        folder.write("starts", "").write("worker.sh", format!("echo $$ >> starts\n{script}\n"));
        Self { folder, arguments: arguments.to_owned(), agent: None }
    }

    /// Starts the agent, with more arguments.
    pub fn run(&mut self, more: &str) {
        assert!(self.agent.is_none());
        let log = File::options().create(true).append(true).open(self.folder.path("agent.log"));
        let mut command = Command::new(env!("CARGO_BIN_EXE_rackwise"));
        command.arg("agent").args(self.arguments.split_whitespace()).args(more.split_whitespace());
        command.current_dir(self.folder.path("")).stderr(log.unwrap());
        command.env("RUST_LOG", "info").env("RACKWISE_TOKEN", "for-the-agent-alone");
        self.agent = Some(command.spawn().unwrap());
    }

    pub fn run_again(&mut self) {
        self.run("-- sh worker.sh");
    }

    /// Signals the agent alone, and waits for it to end.
    pub fn end_agent(&mut self, signal: Signal) -> ExitStatus {
        let agent = self.agent.as_mut().unwrap();
        _ = kill_process(Pid::from_child(agent), signal);
        let status = until("the agent to end", || agent.try_wait().unwrap());
        self.agent = None;
        status
    }

    /// Kills the agent and its workers.
    pub fn power_off(&mut self) {
        if self.agent.is_some() {
            self.end_agent(Signal::KILL);
        }
        until("the workers to end", || {
            let left = self.processes();
            left.iter()
                .for_each(|&pid| _ = kill_process(Pid::from_raw(pid).unwrap(), Signal::KILL));
            left.is_empty().then_some(())
        });
    }

    /// The process id of every worker that was ever started, oldest first.
    pub fn starts(&self) -> Vec<i32> {
        self.folder.read("starts").lines().map(|pid| pid.parse().unwrap()).collect()
    }

    #[track_caller]
    pub fn has_started(&self, count: usize) -> Vec<i32> {
        until("starts", || Some(self.starts()).filter(|starts| starts.len() == count))
    }

    /// The living processes of this node's workers, by the system's account.
    pub fn processes(&self) -> Vec<i32> {
        let root = fs::canonicalize(self.folder.path("")).unwrap();
        let entry = format!("RACKWISE_ASSIGNMENT={}/", root.display());
        let details =
            ProcessRefreshKind::nothing().without_tasks().with_environ(UpdateKind::Always);
        let mut system = System::new().unwrap();
        system.refresh_processes_specifics(ProcessesToUpdate::All, true, details);
        let mut pids: Vec<_> = (system.processes().values())
            .filter(|it| it.status() != ProcessStatus::Zombie)
            .filter(|it| it.environ().iter().any(|own| own.to_string_lossy().starts_with(&entry)))
            .map(|it| it.pid().as_u32() as i32)
            .collect();
        pids.sort_unstable();
        pids
    }

    #[track_caller]
    pub fn has_processes(&self, count: usize) -> Vec<i32> {
        until("processes", || Some(self.processes()).filter(|pids| pids.len() == count))
    }

    /// Waits for a file to hold some text.
    #[track_caller]
    pub fn finds(&self, file: &str, text: &str) -> String {
        let read = || fs::read_to_string(self.folder.path(file)).ok();
        until(text, || read().filter(|content| content.contains(text)))
    }

    #[track_caller]
    pub fn logs(&self, text: &str) {
        self.finds("agent.log", text);
    }

    /// Changes what the agent has recorded of the worker on port 6700.
    pub fn edit_record(&self, edit: impl FnOnce(&mut Value)) {
        let path = "data/workers/6700/record.json";
        let mut record = serde_json::from_str(&self.folder.read(path)).unwrap();
        edit(&mut record);
        self.folder.write(path, record.to_string());
    }
}

impl Drop for Node {
    fn drop(&mut self) {
        self.power_off();
        if thread::panicking() {
            eprintln!("{}", fs::read_to_string(self.folder.path("agent.log")).unwrap_or_default());
        }
    }
}
