//! Which view a link leads to. An address is the query of the dashboard's URL.

use std::fmt::{self, Display};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;

use crate::model::keywords;

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');

keywords! {
    #[derive(Default)]
    pub(crate) enum View {
        #[default]
        Racks = "racks",
        Rack = "rack",
        Node = "node",
        Topologies = "topologies",
        Topology = "topology",
        Waiting = "waiting",
        Remedies = "remedies",
        Owners = "owners",
        Changes = "changes",
        Plan = "plan",
        Rollout = "rollout",
        Events = "events",
        Search = "search",
        /// Stands for an address that cannot be read.
        Unknown = "unknown",
    }
}

keywords! {
    /// What the colour of a node stands for.
    #[derive(Default)]
    pub(crate) enum Colour {
        #[default]
        Cpu = "cpu",
        Memory = "memory",
        Slots = "slots",
        Load = "load",
    }
}

keywords! {
    /// The order of the topologies. All figures go from the highest down.
    #[derive(Default)]
    pub(crate) enum Sort {
        #[default]
        Name = "name",
        Owner = "owner",
        Status = "status",
        Executors = "executors",
        Workers = "workers",
        Cpu = "cpu",
        Memory = "memory",
        Cost = "cost",
    }
}

/// Each view takes what it needs of these. Empty text and 0 are the same as nothing.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub(crate) struct Address {
    pub view: View,
    /// Of a rack, a node or a topology; or the subject of events.
    pub name: String,
    /// Of a plan or a rollout; or the event that the history starts before.
    pub id: u64,
    pub owner: String,
    pub kind: String,
    pub search: String,
    pub colour: Colour,
    pub sort: Sort,
    /// From 1.
    pub page: usize,
}

impl Address {
    pub fn of(view: View) -> Self {
        Self { view, ..Self::default() }
    }

    pub(super) fn named(view: View, name: &str) -> Self {
        Self { name: name.to_owned(), ..Self::of(view) }
    }

    pub(super) fn numbered(view: View, id: u64) -> Self {
        Self { id, ..Self::of(view) }
    }
}

/// A relative URL, so that the dashboard also works below a proxy's prefix.
impl Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "?view={}", self.view)?;
        let Self { name, owner, kind, search, .. } = self;
        for (key, text) in [("name", name), ("owner", owner), ("kind", kind), ("search", search)] {
            if !text.is_empty() {
                write!(f, "&{key}={}", encoded(text))?;
            }
        }
        let others: [(&str, bool, &dyn Display); 4] = [
            ("id", self.id > 0, &self.id),
            ("colour", self.colour != Colour::default(), &self.colour),
            ("sort", self.sort != Sort::default(), &self.sort),
            ("page", self.page > 1, &self.page),
        ];
        let mut given = others.into_iter().filter(|&(_, is_given, _)| is_given);
        given.try_for_each(|(key, _, value)| write!(f, "&{key}={value}"))
    }
}

pub(super) fn encoded(text: &str) -> impl Display {
    utf8_percent_encode(text, RESERVED)
}
