//! Shows a placement with its figures, as a table or as the placement JSON.

mod health;
mod json;
mod plan;
mod round;
mod table;
mod text;

use std::sync::Arc;

pub(super) use health::write_health;
pub(super) use json::{Explained, write_json};
pub(super) use plan::write_plan;
pub(super) use round::{evicted_for, write_round};
pub(super) use table::{write_reasons, write_workers};
pub(super) use text::{write_line, write_list, write_section};

use super::Exit;
use crate::model::{Cluster, Placement, Topology, TopologyPlacement};
use crate::placement::{Score, TopologyScore, score};

/// A placement and its score.
pub(super) struct View<'a> {
    placement: &'a Placement,
    score: Score,
}

impl<'a> View<'a> {
    pub fn new(cluster: &Cluster, topologies: &[Arc<Topology>], placement: &'a Placement) -> Self {
        Self { placement, score: score(cluster, topologies, placement) }
    }

    pub fn score(&self) -> &Score {
        &self.score
    }

    pub fn exit(&self) -> Exit {
        let is_whole = self.score.summary.placed == self.placement.topologies.len();
        if is_whole { Exit::Done } else { Exit::Incomplete }
    }

    fn entries(&self) -> impl Iterator<Item = (&TopologyPlacement, &TopologyScore)> {
        self.placement.topologies.iter().zip(&self.score.topologies)
    }
}
