//! `rackwise events` and `rackwise rounds`

use std::io::{self, BufRead, Write};
use std::thread;
use std::time::Duration;

use anyhow::Context;
use serde_json::json;

use super::service::{Service, name, to_the_second};
use crate::api::{ErrorCode, Event};
use crate::cli::arguments::Format;
use crate::cli::view::write_line;
use crate::cli::{Exit, output};
use crate::client::{Client, ClientError, with_query};

const RECONNECT_PAUSE: Duration = Duration::from_millis(500);

#[derive(clap::Args)]
pub(in crate::cli) struct Arguments {
    /// Keep printing events as they happen; in JSON, one object a line
    #[arg(short, long)]
    follow: bool,
    /// Only this kind, such as submitted, placed, preempted or node_lost
    #[arg(long, value_name = "KIND", value_parser = name)]
    kind: Option<String>,
    /// Only those about this topology, node, rollout or plan
    #[arg(long, value_name = "NAME", value_parser = name)]
    subject: Option<String>,
    /// How many of the latest to show
    #[arg(long, value_name = "N", default_value_t = 50)]
    limit: usize,
    #[command(flatten)]
    service: Service,
}

#[derive(clap::Args)]
pub(in crate::cli) struct Rounds {
    /// How many of the latest to show
    #[arg(long, value_name = "N", default_value_t = 20)]
    limit: usize,
    #[command(flatten)]
    service: Service,
}

pub(super) fn rounds(Rounds { limit, service }: &Rounds) -> anyhow::Result<Exit> {
    let rounds = latest(&service.client()?, "/v1/rounds", *limit)?;
    service.printing.show(&json!({ "rounds": rounds }), |out| write_events(out, &rounds))?;
    Ok(Exit::Done)
}

pub(super) fn run(arguments: &Arguments) -> anyhow::Result<Exit> {
    let Arguments { limit, service, .. } = arguments;
    let (client, path) = (service.client()?, arguments.filtered("/v1/events"));
    if arguments.follow {
        output::exit_once_unread();
        // The newest is where the stream starts, even if none is to be shown.
        let events = latest(&client, &path, (*limit).max(1))?;
        if *limit == 0 || events.iter().try_fold(true, |_, event| arguments.print(event))? {
            arguments.follow(&client, events.last().map_or(0, |event| event.id))?;
        }
    } else {
        let events = latest(&client, &path, *limit)?;
        service.printing.show(&json!({ "events": events }), |out| write_events(out, &events))?;
    }
    Ok(Exit::Done)
}

/// Oldest first.
fn latest(client: &Client, path: &str, most: usize) -> Result<Vec<Event>, ClientError> {
    let mut events = client.list(path, most)?;
    events.reverse();
    Ok(events)
}

impl Arguments {
    fn filtered(&self, route: &str) -> String {
        with_query(route, &[("kind", self.kind.as_deref()), ("subject", self.subject.as_deref())])
    }

    /// Prints what comes after an event, until nobody reads it or the service refuses.
    fn follow(&self, client: &Client, mut last: u64) -> anyhow::Result<()> {
        let route = self.filtered("/v1/events/stream");
        let mut is_away = false;
        loop {
            match client.stream(&with_query(&route, &[("after", Some(&last.to_string()))])) {
                Ok(mut stream) => {
                    is_away = false;
                    while let Some(data) = next_data(&mut stream) {
                        let event: Event = serde_json::from_str(&data)
                            .context("the service sent something that is not an event")?;
                        self.warn_of_gap(last, event.id);
                        if event.id > last && !self.print(&event)? {
                            return Ok(());
                        }
                        last = last.max(event.id);
                    }
                }
                Err(error) if !may_pass(&error) => return Err(error.into()),
                Err(_) if is_away => {}
                Err(error) => {
                    is_away = true;
                    output::note_text(format_args!("warning: {error}\nstill trying"));
                }
            }
            thread::sleep(RECONNECT_PAUSE);
        }
    }

    /// Numbers are consecutive, unless a filter skips some.
    fn warn_of_gap(&self, last: u64, next: u64) {
        let missed = next.saturating_sub(last).saturating_sub(1);
        if missed > 0 && self.kind.is_none() && self.subject.is_none() {
            output::note(format_args!(
                "warning: events that the history no longer holds: {missed}"
            ));
        }
    }

    /// Whether anybody still reads.
    fn print(&self, event: &Event) -> anyhow::Result<bool> {
        let mut is_read = false;
        output::print(|out| {
            match self.service.printing.format {
                Format::Json => output::write_escaped(out, &serde_json::to_string(event)?)?,
                Format::Table => write_events(out, std::slice::from_ref(event))?,
            }
            out.flush().map(|()| is_read = true)
        })?;
        Ok(is_read)
    }
}

fn may_pass(error: &ClientError) -> bool {
    use ErrorCode::{NotLeader, RateLimited, Timeout, Unavailable};
    error.is_silence()
        || matches!(error.code(), Some(NotLeader | RateLimited | Timeout | Unavailable))
}

/// The data of the next server-sent event. One that the end of the stream cuts short is dropped.
fn next_data(stream: &mut impl BufRead) -> Option<String> {
    let mut data = String::new();
    for line in stream.lines() {
        let line = line.ok()?;
        if line.is_empty() && !data.is_empty() {
            return Some(data);
        }
        data.extend(line.strip_prefix("data:"));
    }
    None
}

/// A line each. Columns have a least width, so that a followed stream mostly lines up too.
fn write_events(out: &mut dyn Write, events: &[Event]) -> io::Result<()> {
    let width = |least: usize, of: fn(&Event) -> &str| {
        events.iter().map(|event| of(event).chars().count()).fold(least, usize::max)
    };
    let (actors, subjects) = (width(8, |event| &event.actor), width(16, |event| &event.subject));
    for Event { id, at, actor, kind, subject, message, why, .. } in events {
        let at = to_the_second(*at);
        let message = message.lines().map(str::trim).collect::<Vec<_>>().join(" ");
        let why = why.as_ref().map(|why| format!(" (why: {why})")).unwrap_or_default();
        let line = format!(
            "{id:>5}  {at}  {actor:<actors$}  {kind:<21}  {subject:<subjects$}  {message}{why}"
        );
        write_line(out, line)?;
    }
    Ok(())
}
