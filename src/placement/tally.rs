//! Counts executors against quotas while a topology is being placed.

use rustc_hash::FxHashMap;

use super::misfit::Misfit;
use super::nesting::Allowance;
use super::terms::Terms;
use crate::model::{Cluster, Domain, NodeId};

/// A quota and one place of its domain.
type QuotaPlace<'a> = (usize, &'a str);

#[derive(Clone, Debug)]
pub(crate) struct Tally<'a> {
    terms: &'a Terms,
    cluster: &'a Cluster,
    held: FxHashMap<QuotaPlace<'a>, u32>,
    /// By quota and group: the places that hold more than `each`.
    extras_used: FxHashMap<QuotaPlace<'a>, u32>,
    /// Set when this tally sees only a piece of the topology: what that piece held at the start.
    ceilings: Option<FxHashMap<QuotaPlace<'a>, u32>>,
}

impl<'a> Tally<'a> {
    pub fn new(terms: &'a Terms, cluster: &'a Cluster) -> Self {
        let extras_used = FxHashMap::default();
        Self { terms, cluster, held: FxHashMap::default(), extras_used, ceilings: None }
    }

    /// From now on no place that other pieces of the topology may share gains executors.
    pub fn freeze(&mut self) {
        self.ceilings = Some(self.held.clone());
    }

    #[inline]
    pub fn check(&self, node: NodeId, part: usize, count: u32) -> Result<(), Misfit> {
        for &quota in self.terms.quotas_of(part) {
            let cell = self.cell(quota, node).ok_or(Misfit::NoPlace { quota })?;
            let held = self.held.get(&cell).copied().unwrap_or(0);
            if held.saturating_add(count) > self.most(cell, node, held) {
                return Err(Misfit::Quota { quota });
            }
        }
        Ok(())
    }

    #[inline]
    pub fn add(&mut self, node: NodeId, part: usize, count: u32) {
        self.change(node, part, |held| held + count);
    }

    #[inline]
    pub fn remove(&mut self, node: NodeId, part: usize, count: u32) {
        self.change(node, part, |held| held - count);
    }

    /// What the node's place holds against a quota.
    pub fn held(&self, quota: usize, node: NodeId) -> u32 {
        self.cell(quota, node).and_then(|cell| self.held.get(&cell)).copied().unwrap_or(0)
    }

    fn most(&self, cell: QuotaPlace<'a>, node: NodeId, held: u32) -> u32 {
        let quota = &self.terms.quotas[cell.0];
        let shared = quota.domain != Domain::Node || quota.extras > 0 || quota.nesting.is_some();
        if let Some(ceilings) = self.ceilings.as_ref().filter(|_| shared) {
            return ceilings.get(&cell).copied().unwrap_or(0);
        }
        let Allowance { group, each, extras } = quota.allowance(self.cluster, node);
        let used = self.extras_used.get(&(cell.0, group)).copied().unwrap_or(0);
        each.saturating_add(u32::from(used - u32::from(held > each) < extras))
    }

    #[inline]
    fn change(&mut self, node: NodeId, part: usize, update: impl Fn(u32) -> u32) {
        for &quota in self.terms.quotas_of(part) {
            if let Some(cell) = self.cell(quota, node) {
                let Allowance { group, each, .. } =
                    self.terms.quotas[quota].allowance(self.cluster, node);
                let held = self.held.entry(cell).or_default();
                let used = self.extras_used.entry((quota, group)).or_default();
                *used -= u32::from(*held > each);
                *held = update(*held);
                *used += u32::from(*held > each);
            }
        }
    }

    fn cell(&self, quota: usize, node: NodeId) -> Option<QuotaPlace<'a>> {
        Some((quota, self.cluster.place_of(node, &self.terms.quotas[quota].domain)?))
    }
}
