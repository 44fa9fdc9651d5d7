//! The two threads that talk to the service: one heartbeats, and one waits for assignments.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tracing::{info, warn};

use super::backoff::Backoff;
use super::held::{Held, Refusal};
use super::meter::Meter;
use super::supervisor::NodeReport;
use super::{AgentError, Settings};
use crate::api::{Heartbeat, HeartbeatAnswer, WorkerReport};
use crate::client::{Client, ClientError, segment};

/// How long a server may take to answer before the next is tried.
const PATIENCE: Duration = Duration::from_secs(3);
/// A frozen server looks like one with no news, so a poll is held only briefly.
const POLL_WAIT: Duration = Duration::from_secs(4);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);
/// The least time between requests that bring no news, whatever a server asks for.
const SHORTEST_PAUSE: Duration = Duration::from_millis(20);
/// How often trouble that lasts is logged again.
const REMINDER: Duration = Duration::from_secs(60);

#[derive(Debug, thiserror::Error)]
enum Trouble {
    #[error(transparent)]
    Client(#[from] ClientError),
    #[error(transparent)]
    Refused(#[from] Refusal),
}

pub(super) struct Link {
    client: Client,
    /// The start of the node's routes.
    route: String,
    ports: Option<BTreeSet<u16>>,
    held: Mutex<Held>,
}

impl Link {
    /// Starts both threads. Each report that is sent to the result goes out at once.
    pub fn start(
        settings: &Settings,
        client: &Client,
        held: Held,
        report: NodeReport,
    ) -> Result<Sender<NodeReport>, AgentError> {
        let link = Arc::new(Self {
            client: client.clone(),
            route: format!("/v1/agents/{}", segment(&settings.node)),
            ports: settings.ports.clone(),
            held: Mutex::new(held),
        });
        let (reports, changes) = mpsc::channel();
        let (poller, meter) = (Arc::clone(&link), Meter::new()?);
        thread::spawn(move || poller.keep_polling());
        thread::spawn(move || link.keep_beating(report, &changes, meter));
        Ok(reports)
    }

    fn keep_polling(&self) {
        let mut retry = Retry::new("assignments");
        loop {
            let asked = Instant::now();
            let pause = match self.poll() {
                Ok(()) => {
                    retry.succeeded();
                    SHORTEST_PAUSE.saturating_sub(asked.elapsed())
                }
                Err(trouble) => retry.failed(&trouble, LONGEST_PAUSE),
            };
            thread::sleep(pause);
        }
    }

    fn poll(&self) -> Result<(), Trouble> {
        let revision = self.held.lock().confirmed_revision();
        self.fetch(revision, if revision.is_some() { POLL_WAIT } else { Duration::ZERO })
    }

    fn fetch(&self, revision: Option<u64>, wait: Duration) -> Result<(), Trouble> {
        let after = revision.unwrap_or(0);
        let path = format!("{}/assignments?after={after}&wait={}", self.route, wait.as_secs());
        let offered = self.client.within(wait + PATIENCE).get(&path)?;
        Ok(self.held.lock().offer(offered, revision)?)
    }

    fn keep_beating(
        &self,
        mut report: NodeReport,
        changes: &Receiver<NodeReport>,
        mut meter: Meter,
    ) {
        let (mut retry, mut pace) = (Retry::new("heartbeats"), LONGEST_PAUSE);
        loop {
            report = changes.try_iter().last().unwrap_or(report);
            let sent = Instant::now();
            match self.beat(&report, &mut meter) {
                Ok(answer) => {
                    retry.succeeded();
                    pace = Duration::from_millis(answer.heartbeat_every_ms).max(SHORTEST_PAUSE);
                    self.catch_up(answer.revision);
                    match changes.recv_timeout(pace.saturating_sub(sent.elapsed())) {
                        Ok(changed) => report = changed,
                        Err(RecvTimeoutError::Timeout) => {}
                        Err(RecvTimeoutError::Disconnected) => return,
                    }
                }
                Err(trouble) => thread::sleep(retry.failed(&trouble, pace.min(LONGEST_PAUSE))),
            }
        }
    }

    fn beat(&self, report: &NodeReport, meter: &mut Meter) -> Result<HeartbeatAnswer, Trouble> {
        let groups = report.workers.iter().filter_map(|(_, group)| *group).collect();
        let reading = meter.read(&groups);
        let workers = report.workers.iter().map(|(worker, group)| WorkerReport {
            used: group.and_then(|group| reading.groups.get(&group).copied()),
            ..worker.clone()
        });
        let heartbeat = Heartbeat {
            revision: report.revision,
            ports: self.ports.clone(),
            used: reading.node,
            workers: workers.collect(),
        };
        Ok(self.client.within(PATIENCE).post(&format!("{}/heartbeat", self.route), &heartbeat)?)
    }

    /// Fetches news that the poll is missing, as it does while it backs off or waits on a frozen
    /// server. Logging any trouble is left to the poll.
    fn catch_up(&self, latest: u64) {
        let revision = self.held.lock().confirmed_revision();
        if revision < Some(latest) {
            _ = self.fetch(revision, Duration::ZERO);
        }
    }
}

/// Backs off from a run of failures, and logs it without flooding.
struct Retry {
    request: &'static str,
    backoff: Backoff,
    logged: Option<(String, Instant)>,
}

impl Retry {
    fn new(request: &'static str) -> Self {
        Self { request, backoff: Backoff::default(), logged: None }
    }

    fn succeeded(&mut self) {
        if self.logged.is_some() {
            info!("{} are getting through again", self.request);
            *self = Self::new(self.request);
        }
    }

    /// Returns how long to pause.
    fn failed(&mut self, trouble: &Trouble, longest: Duration) -> Duration {
        let error = trouble.to_string();
        if self.logged.as_ref().is_none_or(|(last, at)| *last != error || at.elapsed() > REMINDER) {
            warn!(error, "{} are not getting through; the workers carry on", self.request);
            self.logged = Some((error, Instant::now()));
        }
        self.backoff.next_pause(longest)
    }
}
