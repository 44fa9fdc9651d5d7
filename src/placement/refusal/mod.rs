//! Why a topology was not placed: typed data, put into words late.

use std::fmt;

use serde::Serialize;

use crate::model::keywords;

keywords! {
    /// How final a refusal is.
    pub enum Verdict {
        /// Proved not to fit even with no other work on the cluster and every node active.
        NeverFits = "never_fits",
        /// Proved not to fit in what is free now.
        NoRoomNow = "no_room_now",
        /// The search ran out of steps. A placement may exist.
        GaveUp = "gave_up",
    }
}

/// Why a topology was not placed.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Refusal {
    /// How final it is.
    pub verdict: Verdict,
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self.verdict {
            Verdict::NeverFits => "can never fit",
            Verdict::NoRoomNow => "no room now",
            Verdict::GaveUp => "search gave up",
        })
    }
}
