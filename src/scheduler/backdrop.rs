//! The books that one round leaves, so that the next need count only the topologies that changed.
//!
//! A running topology that stays on the books is a *bystander*: the round's snapshot leaves it out,
//! and sees it only as room that is taken and as part of its owner's sums.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::round::Round;
use super::tenancy::{Bystanders, Stake, Tenancy};
use crate::model::{Cluster, NodeId, TopologyPlacement};
use crate::placement::{Audit, Bundle, Ledger, TopologyId};

/// Empty, it makes a round count everything.
#[derive(Clone, Debug, Default)]
pub(super) struct Backdrop {
    /// By cell. A round takes them out, and hands them back.
    pub ledgers: BTreeMap<usize, Ledger>,
    pub audit: Audit,
    pub bystanders: Bystanders,
    residents: FxHashMap<String, Resident>,
}

/// Where a running topology is on the books.
#[derive(Clone, Debug)]
struct Resident {
    cell: usize,
    id: TopologyId,
    stake: Stake,
    must_spread: bool,
}

/// What a finished round leaves of one cell.
pub(super) struct Legacy {
    cell: usize,
    ledger: Ledger,
    residents: Vec<(String, Resident)>,
}

impl Round<'_> {
    /// Closes the accounts of the members that do not run here.
    pub(super) fn leave(self, tenancy: &Tenancy<'_>) -> Legacy {
        let Self { cell, mut ledger, members, .. } = self;
        let mut residents = Vec::new();
        for member in members {
            if member.draft.workers().is_empty() {
                ledger.close(member.id);
                continue;
            }
            let stake = tenancy.stake(member.tenant, cell);
            let must_spread = member.shape().must_spread();
            let resident = Resident { cell, id: member.id, stake, must_spread };
            residents.push((member.name().to_owned(), resident));
        }
        Legacy { cell, ledger, residents }
    }
}

impl Backdrop {
    pub fn inherit(&mut self, legacy: Legacy) {
        self.ledgers.insert(legacy.cell, legacy.ledger);
        for (name, resident) in legacy.residents {
            self.bystanders.add(&resident.stake);
            self.residents.insert(name, resident);
        }
    }

    /// Takes a topology off the books, if it is on them.
    pub fn release(&mut self, cluster: &Cluster, entry: &TopologyPlacement) {
        if let Some(Resident { cell, id, stake, .. }) = self.residents.remove(&entry.name) {
            self.ledgers.entry(cell).and_modify(|ledger| ledger.close(id));
            self.audit.forget(cluster, entry);
            self.bystanders.remove(&stake);
        }
    }

    pub fn bystanders_without(&self, names: &BTreeSet<String>) -> Bystanders {
        let mut bystanders = self.bystanders.clone();
        let residents = names.iter().filter_map(|name| self.residents.get(name));
        residents.for_each(|resident| bystanders.remove(&resident.stake));
        bystanders
    }

    /// `cluster` is the whole one, in which these nodes have their new states already.
    pub fn restate(&mut self, cluster: &Arc<Cluster>, nodes: &[NodeId]) {
        for (&cell, ledger) in &mut self.ledgers {
            if nodes.iter().any(|&node| cluster.rack(cluster.rack_of(node)).cell() == cell) {
                ledger.restate(cluster.only_cell(cell));
            }
        }
    }

    /// The topologies with a worker on a node of the whole cluster.
    pub fn running_on(&self, node: NodeId) -> impl Iterator<Item = String> {
        self.audit.tenants(node).map(|(name, ..)| name.to_owned())
    }

    /// The topologies whose validity depends on which nodes are active. Their order is arbitrary.
    pub fn spread_out(&self) -> impl Iterator<Item = String> {
        self.residents.iter().filter(|(_, it)| it.must_spread).map(|(name, _)| name.clone())
    }

    /// What a node offers to the topologies in `names`, beside all the others.
    pub fn left_to(&self, names: &FxHashSet<&str>, cluster: &Cluster, node: NodeId) -> Bundle {
        let mut left = Bundle::offered_by(&cluster.node(node).machine, cluster);
        for (_, charge, workers) in self.audit.tenants(node).filter(|it| !names.contains(it.0)) {
            left -= &Bundle::of(charge, cluster);
            left.slots -= workers as i64;
        }
        left
    }
}
