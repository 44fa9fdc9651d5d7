//! The stream of what happened.

use std::io::{self, Write};

use serde::Serialize;

use crate::model::keywords;

keywords! {
    pub(crate) enum EventKind {
        Submitted = "submitted",
        Placed = "placed",
        Running = "running",
        Succeeded = "succeeded",
        Preempted = "preempted",
        Failed = "failed",
        Terminated = "terminated",
        Cancelled = "cancelled",
        Scaled = "scaled",
        Moved = "moved",
        Degraded = "degraded",
        Recovered = "recovered",
        NodeDown = "node_down",
        NodeSilent = "node_silent",
        NodeLagging = "node_lagging",
        NodeUp = "node_up",
        Rebalanced = "rebalanced",
    }
}

#[derive(Clone, Copy, Serialize)]
pub(crate) struct Event<'a> {
    /// Since the start.
    pub seconds: f64,
    pub event: EventKind,
    pub topology: Option<&'a str>,
    pub owner: Option<&'a str>,
    pub node: Option<&'a str>,
    pub detail: Option<&'a str>,
}

pub(crate) enum EventLog<W: Write> {
    JsonLines(W),
    Csv(Box<csv::Writer<W>>),
}

impl<W: Write> EventLog<W> {
    pub fn csv(out: W) -> Self {
        Self::Csv(Box::new(csv::Writer::from_writer(out)))
    }

    pub fn write(&mut self, event: Event<'_>) -> io::Result<()> {
        match self {
            Self::JsonLines(out) => {
                serde_json::to_writer(&mut *out, &event)?;
                writeln!(out)
            }
            Self::Csv(out) => {
                let texts = [event.topology, event.owner, event.node, event.detail]
                    .map(|it| it.map(as_text));
                let [topology, owner, node, detail] = texts.each_ref().map(Option::as_deref);
                Ok(out.serialize(Event { topology, owner, node, detail, ..event })?)
            }
        }
    }

    pub fn flush(&mut self) -> io::Result<()> {
        match self {
            Self::JsonLines(out) => out.flush(),
            Self::Csv(out) => out.flush(),
        }
    }
}

/// A spreadsheet would run a cell that begins like a formula.
fn as_text(text: &str) -> String {
    if text.starts_with(['=', '+', '-', '@']) { format!("'{text}") } else { text.to_owned() }
}
