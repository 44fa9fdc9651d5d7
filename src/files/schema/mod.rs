//! JSON Schemas of our own files, for editors.
//!
//! A new kind of file takes a variant of [`SchemaKind`] and a function that gives its [`Schema`].
//! `tests/it/schema.rs` holds each table's keys to those that its reader asks for.

mod access;
mod builder;
mod cluster;
mod policy;
mod printed;
mod state;
mod topology;
mod workload;

use builder::Schema;
use serde_json::Value;

use crate::model::keywords;

keywords! {
    /// A kind of file that has a schema.
    pub(crate) enum SchemaKind {
        Cluster = "cluster",
        Topology = "topology",
        State = "state",
        Placement = "placement",
        Plan = "plan",
        Workload = "workload",
        Agent = "agent",
        Tokens = "tokens",
    }
}

impl SchemaKind {
    /// Its schema in draft 7, which is the one that editors share.
    pub fn schema(self) -> Value {
        let schema: Schema = match self {
            Self::Cluster => cluster::file(),
            Self::Topology => topology::file(),
            Self::State => state::file(),
            Self::Placement => printed::placement(),
            Self::Plan => printed::plan(),
            Self::Workload => workload::file(),
            Self::Agent => access::agent(),
            Self::Tokens => access::tokens(),
        };
        schema
            .with("$schema", "http://json-schema.org/draft-07/schema#")
            .with("title", format!("rackwise {self} file"))
            .into_json()
    }
}
