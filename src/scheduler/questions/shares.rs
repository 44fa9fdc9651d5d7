//! Each owner's standing as things are, before any round.

use crate::scheduler::cells::Cells;
use crate::scheduler::tenancy::Tenancy;
use crate::scheduler::{OwnerReport, Snapshot};

pub(crate) fn present_shares(snapshot: &Snapshot, seed: u64) -> Vec<OwnerReport> {
    Tenancy::new(snapshot, &Cells::new(snapshot), seed).owners()
}
