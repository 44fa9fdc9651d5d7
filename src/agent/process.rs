//! Starts, finds again, watches and signals the processes of a worker.
//!
//! A process id alone may have been reused, so a [`Trace`] is saved for each run: a random mark in
//! its environment before it starts, and its id and start time afterwards. A lock that it inherits
//! with its standard input covers the moment between the two.

use std::ffi::OsStr;
use std::fs::{self, File, TryLockError};
use std::io;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};

use rustix::process::{Pid, Signal, getpgid, kill_process_group, test_kill_process_group};
use serde::{Deserialize, Serialize};
use sysinfo::{ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind};
use tracing::warn;

use super::folder::SlotFiles;
use super::{Readiness, Settings, logs};

const MARK_VARIABLE: &str = "RACKWISE_RUN";

/// The id of a process group, which is that of the process that began it.
pub(super) type Group = u32;

/// What tells one run of a worker from every other process.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Trace {
    boot: String,
    mark: String,
    leader: Option<Leader>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Leader {
    pid: Group,
    /// Seconds after boot, which setting the clock does not change.
    started: u64,
}

/// The machine's processes.
pub(super) struct Machine {
    system: System,
    boot: String,
    /// What `system` adds to its start times.
    booted_at: u64,
}

impl Machine {
    pub fn new() -> Result<Self, sysinfo::Error> {
        let (system, booted_at) = (System::new()?, System::boot_time()?);
        let boot = fs::read_to_string("/proc/sys/kernel/random/boot_id")
            .map_or_else(|_| booted_at.to_string(), |id| id.trim().to_owned());
        Ok(Self { system, boot, booted_at })
    }

    /// For a run that is about to start.
    pub fn new_trace(&self) -> io::Result<Trace> {
        let mark = getrandom::u64().map_err(|error| io::Error::other(error.to_string()))?;
        Ok(Trace { boot: self.boot.clone(), mark: format!("{mark:016x}"), leader: None })
    }

    pub fn has_rebooted_since(&self, trace: &Trace) -> bool {
        self.boot != trace.boot
    }

    /// When the process with this id started, and whether it still lives.
    fn look_up(&mut self, pid: u32) -> Option<(u64, bool)> {
        let (pid, details) = (sysinfo::Pid::from_u32(pid), ProcessRefreshKind::nothing());
        let only = ProcessesToUpdate::Some(&[pid]);
        self.system.refresh_processes_specifics(only, true, details.without_tasks());
        let process = self.system.process(pid)?;
        Some((process.start_time().saturating_sub(self.booted_at), lives(process)))
    }

    fn is_alive(&mut self, leader: Leader) -> bool {
        self.look_up(leader.pid) == Some((leader.started, true))
    }

    fn living(&mut self, details: ProcessRefreshKind) -> impl Iterator<Item = &sysinfo::Process> {
        let details = details.without_tasks();
        self.system.refresh_processes_specifics(ProcessesToUpdate::All, true, details);
        self.system.processes().values().filter(|process| lives(process))
    }

    /// Zombies do not count, since nothing may ever reap them.
    fn has_members(&mut self, leader: Leader) -> bool {
        let is_reused =
            self.look_up(leader.pid).is_some_and(|(started, _)| started != leader.started);
        !is_reused
            && pid_of(leader.pid).is_some_and(|group| test_kill_process_group(group).is_ok())
            && (self.living(ProcessRefreshKind::nothing()))
                .any(|process| group_of(process) == Some(leader.pid))
    }

    /// The leader, dead or alive, of the oldest process that bears the mark.
    fn find_marked(&mut self, trace: &Trace) -> Option<Leader> {
        let entry = format!("{MARK_VARIABLE}={}", trace.mark);
        let details = ProcessRefreshKind::nothing().with_environ(UpdateKind::Always);
        let pid = (self.living(details))
            .filter(|process| process.environ().iter().any(|own| own == OsStr::new(&entry)))
            .filter_map(|process| Some((process.start_time(), process.pid(), group_of(process)?)))
            .filter(|&(.., group)| trace.leader.is_none_or(|leader| leader.pid == group))
            .min()?
            .2;
        Some(self.leader(pid))
    }

    fn leader(&mut self, pid: Group) -> Leader {
        Leader { pid, started: self.look_up(pid).map_or(0, |(started, _)| started) }
    }
}

fn lives(process: &sysinfo::Process) -> bool {
    !matches!(process.status(), ProcessStatus::Zombie | ProcessStatus::Dead)
}

/// Never 0 or 1, which as groups mean the caller's own and every process.
fn pid_of(id: u32) -> Option<Pid> {
    Pid::from_raw(id.try_into().ok()?).filter(|pid| !pid.is_init())
}

pub(super) fn group_of(process: &sysinfo::Process) -> Option<Group> {
    let pid = pid_of(process.pid().as_u32())?;
    if process.session_id()?.as_u32() != 0 {
        return getpgid(Some(pid)).ok()?.as_raw_pid().try_into().ok();
    }
    // Here Linux may give a group of 0, as for a kernel thread, which `getpgid` cannot return.
    let status = fs::read(format!("/proc/{}/stat", process.pid())).ok()?;
    let status = String::from_utf8_lossy(&status);
    status.rsplit_once(')')?.1.split_whitespace().nth(2)?.parse().ok()
}

/// One run of a worker: its first process, and the group that this leads.
pub(super) struct Process {
    trace: Trace,
    /// `None` if an earlier agent started it.
    child: Option<Child>,
    /// The locked file that is its standard input.
    input: PathBuf,
}

impl Process {
    /// Starts the command on the assignment in `files`.
    pub fn spawn(
        settings: &Settings,
        files: &SlotFiles,
        mut trace: Trace,
        machine: &mut Machine,
    ) -> io::Result<Self> {
        let (input, log) = (File::open(&files.assignment)?, logs::open(&files.log)?);
        input.try_lock()?;
        let mut command = Command::new(&settings.program);
        command.args(&settings.arguments).process_group(0);
        command.stdin(input).stdout(log.try_clone()?).stderr(log);
        // The agent's own settings, its token among them, are not the worker's business.
        let names = std::env::vars_os().map(|(name, _)| name);
        for name in names.filter(|name| name.as_encoded_bytes().starts_with(b"RACKWISE_")) {
            command.env_remove(name);
        }
        command.env("RACKWISE_ASSIGNMENT", &files.assignment).env(MARK_VARIABLE, &trace.mark);
        if let Readiness::CreatedFile = settings.readiness {
            command.env("RACKWISE_READY", &files.ready);
        }
        let child = command.spawn()?;
        trace.leader = Some(machine.leader(child.id()));
        Ok(Self { trace, child: Some(child), input: files.assignment.clone() })
    }

    /// Finds what is left of a run that an earlier agent started.
    pub fn adopt(mut trace: Trace, files: &SlotFiles, machine: &mut Machine) -> Option<Self> {
        // Where a boot is known only by its time, setting the clock looks like one.
        if machine.has_rebooted_since(&trace) && !is_locked(&files.assignment) {
            return None;
        }
        match trace.leader {
            Some(leader) if machine.is_alive(leader) => {}
            Some(_) => trace.leader = Some(machine.find_marked(&trace)?),
            None => {
                trace.leader = machine.find_marked(&trace);
                if trace.leader.is_none() && !is_locked(&files.assignment) {
                    return None;
                }
            }
        }
        Some(Self { trace, child: None, input: files.assignment.clone() })
    }

    pub fn trace(&self) -> Trace {
        self.trace.clone()
    }

    /// `None` for a run that is known only by its lock.
    pub fn group(&self) -> Option<Group> {
        self.trace.leader.map(|leader| leader.pid)
    }

    /// How the first process ended, if it has.
    pub fn exit(&mut self, machine: &mut Machine) -> Option<String> {
        if let Some(Ok(status)) = self.child.as_mut().map(Child::try_wait) {
            return status.map(|status| status.to_string());
        }
        let lives = match self.trace.leader {
            Some(leader) => machine.is_alive(leader),
            None => is_locked(&self.input),
        };
        (!lives).then(|| "exit status unknown, since an earlier agent started it".to_owned())
    }

    /// Whether the first process and the rest of its group have all ended.
    pub fn is_gone(&mut self, machine: &mut Machine) -> bool {
        self.exit(machine).is_some()
            && self.trace.leader.is_none_or(|leader| !machine.has_members(leader))
    }

    /// Signals the whole group.
    pub fn signal(&mut self, signal: Signal, machine: &mut Machine) {
        if self.is_gone(machine) {
            return;
        }
        self.trace.leader = self.trace.leader.or_else(|| machine.find_marked(&self.trace));
        match self.group().and_then(pid_of) {
            // If it fails, the group has just ended or is not ours to signal, and is waited for.
            Some(group) => _ = kill_process_group(group, signal),
            None => {
                warn!(file = ?self.input, "cannot tell which process locks this; end it by hand")
            }
        }
    }
}

fn is_locked(path: &Path) -> bool {
    File::open(path).is_ok_and(|file| matches!(file.try_lock(), Err(TryLockError::WouldBlock)))
}
