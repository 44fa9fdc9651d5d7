//! A remedy in words.

use std::collections::BTreeSet;
use std::fmt;

use super::{Remedy, Rule};
use crate::wording::counted;
use crate::wording::{percent, some_of};

impl fmt::Display for Remedy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let evicting = |victims: &BTreeSet<String>| match victims.len() {
            0 => String::new(),
            _ => format!(", which evicts {}", some_of(victims)),
        };
        f.write_str(&match self {
            Self::NextRound { evicts } => format!("run the next round{}", evicting(evicts)),
            Self::Wait { seconds } => {
                format!("wait {} for the rate limit's tokens", counted(*seconds as usize, "second"))
            }
            Self::RaiseOwnerLimit { owner, to } => {
                format!("raise the `limit` of owner `{owner}` to {}", percent(*to))
            }
            Self::ChangeClass { class, evicts } => {
                format!("give it class `{class}`{}", evicting(evicts))
            }
            Self::MakeRoom(offer) => {
                let moves: Vec<String> = offer.moves.iter().map(ToString::to_string).collect();
                format!("run `rebalance`, which can move {}", some_of(&moves))
            }
            Self::Activate { nodes } => {
                format!("make {} active: {}", counted(nodes.len(), "node"), some_of(nodes))
            }
            Self::RaiseHeapCap { from, to } => {
                format!("raise max_worker_heap_mb from {from} to {to}")
            }
            Self::Reduce { component, key, from, to } => {
                format!("lower {key} of `{component}` from {from} to {to}")
            }
            Self::DropRule(taint @ Rule::Taint { .. }) => format!("tolerate {taint}"),
            Self::DropRule(rule) => format!("drop {rule}"),
            Self::AddNodes { count, like } => {
                format!("add {} like {like}", counted(*count as usize, "node"))
            }
        })
    }
}
