//! A world as records in the store: one JSON document for each row of each table.
//!
//! These documents outlive releases. A field may be added with a default; no other change is safe.

use std::collections::HashSet;
use std::sync::Arc;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Table, World};
use crate::store::{Change, Contents, Record};

const GENERAL: &str = "general";

/// Gives a macro the kind and the field of each stored table.
macro_rules! each_table {
    ($visit:ident) => {
        $visit!("topology", topologies);
        $visit!("crew", crews);
        $visit!("departure", departures);
        $visit!("history", histories);
        $visit!("node", nodes);
        $visit!("rollout", rollouts);
        $visit!("plan", plans);
        $visit!("rack_file", cluster_files);
    };
}

#[derive(Debug, thiserror::Error)]
#[error(
    "the stored {kind} `{key}` cannot be read: {cause}\nNothing has been changed. If a later \
     release wrote it, run that release; otherwise restore a backup"
)]
pub(crate) struct Unreadable {
    kind: String,
    key: String,
    cause: serde_json::Error,
}

impl World {
    /// What to store to get from `earlier` to this.
    pub(in crate::service) fn changes_since(
        &self,
        earlier: &Self,
    ) -> serde_json::Result<Vec<Change>> {
        let mut changes = Vec::new();
        macro_rules! write_table {
            ($kind:literal, $table:ident) => {
                write($kind, &self.$table, &earlier.$table, &mut changes)?
            };
        }
        each_table!(write_table);
        if self.general != earlier.general {
            let value = Some(serde_json::to_string(&self.general)?);
            changes.push(Change { kind: GENERAL, key: GENERAL.to_owned(), value });
        }
        Ok(changes)
    }

    /// This world, caught up with the store.
    pub(in crate::service) fn with(&self, contents: &Contents) -> Result<Self, Unreadable> {
        let mut world = self.clone();
        macro_rules! read_table {
            ($kind:literal, $table:ident) => {
                read($kind, &mut world.$table, contents)?
            };
        }
        each_table!(read_table);
        if let Some(record) = contents.changed.iter().find(|record| record.kind == GENERAL) {
            world.general = Arc::new(decode(record)?);
        }
        (world.revision, world.read_at) = (contents.revision, contents.revision);
        world.last_event = contents.last_event;
        world.epoch += 1;
        world.derive_cluster(self);
        world.derive_work(self);
        Ok(world)
    }
}

fn write<T: Serialize>(
    kind: &'static str,
    table: &Table<T>,
    earlier: &Table<T>,
    changes: &mut Vec<Change>,
) -> serde_json::Result<()> {
    for difference in table.since(earlier) {
        let value = difference.after.map(serde_json::to_string).transpose()?;
        changes.push(Change { kind, key: difference.key.to_string(), value });
    }
    Ok(())
}

fn read<T: DeserializeOwned>(
    kind: &str,
    table: &mut Table<T>,
    contents: &Contents,
) -> Result<(), Unreadable> {
    let live = contents.keys.iter().filter(|(own, _)| own == kind);
    let live: HashSet<&str> = live.map(|(_, key)| key.as_str()).collect();
    table.retain(|key| live.contains(key));
    for record in contents.changed.iter().filter(|record| record.kind == kind) {
        table.put(&record.key, decode::<T>(record)?);
    }
    Ok(())
}

fn decode<T: DeserializeOwned>(Record { kind, key, value }: &Record) -> Result<T, Unreadable> {
    serde_json::from_str(value).map_err(|cause| Unreadable {
        kind: kind.clone(),
        key: key.clone(),
        cause,
    })
}
