//! Judges a finished placement: its validity, its unmet preferences and its figures.
//!
//! Everything here is recounted from the model. It shares no accounting with the ledger, so a
//! fault in one cannot hide the same fault in the other.

mod census;
mod eligibility;
mod preferences;
mod reach;
mod rules;
mod score;
mod spread;
mod traffic;
mod usage;
mod utilisation;
mod verify;
mod violation;

pub use preferences::UnmetPreference;
pub(crate) use reach::Reach;
pub(crate) use score::holdings;
pub use score::{Comparison, Figures, Score, Summary, TopologyScore, score};
pub use spread::Unevenness;
pub use traffic::NetworkCost;
pub(crate) use traffic::stream_costs;
pub(crate) use usage::footprint;
pub use utilisation::{Stranded, Usage, Utilisation};
pub(crate) use verify::Audit;
pub use verify::verify;
pub use violation::{Violation, ViolationKind, Violations};
