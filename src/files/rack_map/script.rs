//! Runs a topology script as Hadoop does: hosts as arguments, and one rack for each as output.

use std::collections::BTreeMap;
use std::io::Read;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::{Duration, Instant};

use super::{Dependencies, is_real_rack};
use crate::files::reader::{Complaint, Table, Value};
use crate::files::{Diagnostic, Place, Report};
use crate::model::name_fault;
use crate::wording::counted;

const MAX_HOSTS_PER_CALL: u32 = 5_000;
/// Bytes that one call may print.
const MAX_OUTPUT: u64 = 2 << 20;
const MAX_WAIT: Duration = Duration::from_hours(24);

pub(in crate::files) struct Script {
    path: String,
    hosts_per_call: usize,
    /// For each call.
    timeout: Duration,
    refresh: Duration,
}

impl Script {
    pub(super) fn read(path: Option<String>, table: &mut Table<'_, '_>) -> Option<Self> {
        let wait = |value: &Value<'_, '_>| {
            let wait = value.duration()?;
            let wrong = || Complaint::new("this is out of range", "use more than 0, up to a day");
            value.unless((wait.is_zero() || wait > MAX_WAIT).then(wrong)).map(|()| wait)
        };
        let hosts_per_call = table.get("hosts_per_call", |value| {
            let count = value.whole(MAX_HOSTS_PER_CALL)?;
            value.unless(
                (count == 0).then(|| Complaint::new("this cannot be 0", "use 1 or more")),
            )?;
            Some(count as usize)
        });
        let timeout = table.get("timeout", wait).unwrap_or(Duration::from_secs(10));
        let refresh = table.get("refresh", wait).unwrap_or(Duration::from_mins(3));
        Some(Self { path: path?, hosts_per_call: hosts_per_call.unwrap_or(100), timeout, refresh })
    }

    /// The racks that it knows, by host. As in Hadoop, one failed call voids them all.
    pub(super) fn look_up(
        &self,
        folder: &Path,
        hosts: &[&str],
        dependencies: &mut Dependencies,
    ) -> Result<BTreeMap<String, String>, Report> {
        let path = folder.join(&self.path);
        dependencies.add(&path);
        dependencies.refresh = Some(self.refresh);
        let refusal = |Complaint { message, fix }| {
            let (name, message) = (path.to_string_lossy(), format!("the rack script {message}"));
            Report::from(Diagnostic::error(Place::file(&name), &message, &fix))
        };
        let mut racks = BTreeMap::new();
        for batch in hosts.chunks(self.hosts_per_call) {
            let output = self.call(folder, batch).map_err(refusal)?;
            let answers = batch.iter().zip(racks_in(&output, batch.len()).map_err(refusal)?);
            let known = answers.filter(|(_, rack)| !is_fallback(rack));
            racks.extend(known.map(|(&host, rack)| (host.to_owned(), rack.to_owned())));
        }
        if racks.is_empty() && !hosts.is_empty() {
            let fix = "check that it can read its data, and that it knows the hosts by these names";
            return Err(refusal(Complaint::new("knows the rack of no host", fix)));
        }
        Ok(racks)
    }

    fn call(&self, folder: &Path, hosts: &[&str]) -> Result<String, Complaint> {
        let mut child = self.start(folder, hosts).map_err(|error| {
            let fix = "check its path, which starts at the cluster file, and that it is \
                       executable and begins with a #! line";
            Complaint::new(format!("cannot be run: {error}"), fix)
        })?;
        let result = self.collect(&mut child);
        if result.is_err() {
            stop(&mut child);
        }
        result
    }

    fn start(&self, folder: &Path, hosts: &[&str]) -> std::io::Result<Child> {
        // An absolute path is never looked for along PATH.
        let folder = std::path::absolute(folder.join("."))?;
        let mut command = Command::new(folder.join(&self.path));
        command.args(hosts).current_dir(folder);
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()
    }

    fn collect(&self, child: &mut Child) -> Result<String, Complaint> {
        let deadline = Instant::now() + self.timeout;
        let left = || deadline.saturating_duration_since(Instant::now());
        let late = || {
            let message = format!("did not finish within {:?}", self.timeout);
            Complaint::new(message, "raise `timeout`, or lower `hosts_per_call`")
        };
        let (output, errors) = (drain(child.stdout.take()), drain(child.stderr.take()));
        let output = output.recv_timeout(left()).map_err(|_| late())?;
        if output.len() as u64 > MAX_OUTPUT {
            let message = format!("printed more than {} MiB", MAX_OUTPUT >> 20);
            return Err(Complaint::new(message, "have it print only one rack for each argument"));
        }
        let status = loop {
            match child.try_wait() {
                Ok(Some(status)) => break status,
                Ok(None) if !left().is_zero() => thread::sleep(Duration::from_millis(1)),
                _ => return Err(late()),
            }
        };
        if !status.success() {
            let errors = errors.recv_timeout(left()).unwrap_or_default();
            let errors = String::from_utf8_lossy(&errors);
            let last = errors.trim().lines().last().unwrap_or("it printed no error");
            let fix = "run it by hand, with a host as its argument";
            return Err(Complaint::new(format!("failed ({status}): {last}"), fix));
        }
        String::from_utf8(output)
            .map_err(|_| Complaint::new("did not print UTF-8 text", "have it print rack names"))
    }
}

/// Reads a pipe on a thread, up to one byte over the limit, and then closes it.
fn drain(pipe: Option<impl Read + Send + 'static>) -> Receiver<Vec<u8>> {
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || {
        let mut bytes = Vec::new();
        // A failed read gives too few racks, and is reported as that.
        _ = pipe.map(|pipe| pipe.take(MAX_OUTPUT + 1).read_to_end(&mut bytes));
        _ = sender.send(bytes);
    });
    receiver
}

/// Ends the script and what it started. Either may have ended already.
fn stop(child: &mut Child) {
    #[cfg(unix)]
    {
        use rustix::process::{Pid, Signal, kill_process_group};
        _ = kill_process_group(Pid::from_child(child), Signal::KILL);
    }
    _ = child.kill();
    _ = child.wait();
}

fn racks_in(output: &str, hosts: usize) -> Result<Vec<&str>, Complaint> {
    let racks: Vec<_> = output.split_whitespace().collect();
    if racks.len() != hosts {
        let (racks, hosts) = (counted(racks.len(), "rack"), counted(hosts, "host"));
        let fix = "have it print one rack for each argument, or set `hosts_per_call = 1`";
        return Err(Complaint::new(format!("printed {racks} for {hosts}"), fix));
    }
    match racks.iter().find_map(|rack| name_fault(rack)) {
        Some(fault) => Err(Complaint::new(format!("printed a bad rack: {fault}"), fault.fix())),
        None => Ok(racks),
    }
}

/// What the usual scripts print for a host that they do not know.
fn is_fallback(rack: &str) -> bool {
    !is_real_rack(rack)
        || ["/default/rack", "/default/rack_default"].contains(&rack)
        || rack.split('/').all(|level| ["", "default"].contains(&level))
}
