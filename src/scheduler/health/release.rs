//! Opens blacklisted hosts, as few as will do, to a topology that does not fit without them.

use std::collections::{BTreeMap, BTreeSet};
use std::iter::successors;

use super::{Health, ReleasedHost};
use crate::model::{Exclusion, NodeId, NodeState};
use crate::placement::{Draft, Room, Style};
use crate::scheduler::round::Round;
use crate::scheduler::tenancy::Tenancy;

/// Up to this many hosts are each tested by placing the topology again without them.
const HOSTS_RETRIED: usize = 16;

/// The blacklisted hosts of one cell that could take work.
#[derive(Default)]
pub(in crate::scheduler) struct Blacklist {
    /// Each host's nodes that only the blacklist keeps work off. Hosts are in name order.
    hosts: Vec<Vec<NodeId>>,
    /// The hosts released so far, each with the member that it was for.
    released: BTreeSet<(usize, usize)>,
}

impl Blacklist {
    /// Closes the room's unhealthy nodes.
    pub fn impose(health: &Health, room: &mut Room) -> Self {
        let cluster = std::sync::Arc::clone(room.cluster());
        let mut hosts: BTreeMap<&str, Vec<NodeId>> = BTreeMap::new();
        for (node, exclusion) in health.exclusions(&cluster) {
            room.set_exclusion(node, Some(exclusion));
            if exclusion == Exclusion::Blacklisted && room.state(node) == NodeState::Active {
                hosts.entry(&cluster.node(node).host).or_default().push(node);
            }
        }
        Self { hosts: hosts.into_values().collect(), ..Self::default() }
    }
}

impl Round<'_> {
    /// As `preempt`, but blacklisted hosts are used before anything is evicted.
    pub(in crate::scheduler) fn release_or_preempt(
        &mut self,
        index: usize,
        tenancy: &mut Tenancy<'_>,
    ) -> Option<(Draft, Vec<usize>)> {
        if self.blacklist.hosts.is_empty() {
            return self.preempt(index, tenancy);
        }
        let all: Vec<usize> = (0..self.blacklist.hosts.len()).collect();
        let (draft, victims) = self.with_open(&all, |round| {
            let in_free_room = round
                .has_totals_for(index)
                .then(|| round.searches.place(&round.members[index].bid(), &round.room).ok());
            in_free_room
                .flatten()
                .map(|draft| (draft, Vec::new()))
                .or_else(|| round.preempt(index, tenancy))
        })?;
        let draft = self.spare_hosts(index, draft);
        let used = self.hosts_used(index, &draft);
        self.blacklist.released.extend(used.into_iter().map(|host| (host, index)));
        Some((draft, victims))
    }

    /// The releases whose hosts still have the workers that they were released for.
    pub(in crate::scheduler) fn releases(&self) -> impl Iterator<Item = ReleasedHost> {
        self.blacklist.released.iter().filter_map(|&(host, index)| {
            let (nodes, member) = (&self.blacklist.hosts[host], &self.members[index]);
            member.draft.by_node().any(|(node, _)| nodes.contains(&node)).then(|| ReleasedHost {
                host: self.room.cluster().node(nodes[0]).host.clone(),
                topology: member.name().to_owned(),
            })
        })
    }

    fn has_totals_for(&self, index: usize) -> bool {
        self.room.free_in_all().covers(&self.members[index].bid().demand(&self.room))
    }

    /// Looks for a draft on fewer hosts: the best few, and then its own without each in turn.
    fn spare_hosts(&mut self, index: usize, mut draft: Draft) -> Draft {
        let (best, used) = (self.best_hosts(), self.hosts_used(index, &draft).len());
        let counts = successors(Some(0), |&count| Some((count * 2).max(1)));
        let mut counts = counts.take_while(|&count| count <= used && used > 0);
        if let Some(found) = counts.find_map(|count| self.place_on(index, &best[..count])) {
            draft = found;
        }
        let mut used = self.hosts_used(index, &draft);
        let worst = best.iter().rev().filter(|host| used.contains(host)).take(HOSTS_RETRIED);
        for host in worst.copied().collect::<Vec<usize>>() {
            let others: Vec<usize> = used.iter().copied().filter(|&other| other != host).collect();
            if let Some(found) = self.place_on(index, &others) {
                (used, draft) = (self.hosts_used(index, &found), found);
            }
        }
        draft
    }

    /// Those released already come first, and then the roomiest.
    fn best_hosts(&self) -> Vec<usize> {
        let Blacklist { hosts, released } = &self.blacklist;
        let is_new = |host: usize| released.range((host, 0)..(host + 1, 0)).next().is_none();
        let room = |host: usize| {
            let open = hosts[host].iter().filter(|&&node| self.room.free(node).slots > 0);
            open.map(|&node| self.room.roominess(node)).sum::<f64>()
        };
        let mut best: Vec<usize> = (0..hosts.len()).collect();
        best.sort_by(|&a, &b| is_new(a).cmp(&is_new(b)).then(room(b).total_cmp(&room(a))));
        best
    }

    /// The blacklisted hosts on which a draft has workers that the member does not have yet.
    fn hosts_used(&self, index: usize, draft: &Draft) -> Vec<usize> {
        let kept = self.members[index].draft.keeps(draft.workers());
        let new = draft.workers().iter().zip(kept).filter(|(_, is_kept)| !is_kept);
        let nodes: BTreeSet<NodeId> = new.map(|(worker, _)| worker.node).collect();
        let hosts = &self.blacklist.hosts;
        (0..hosts.len()).filter(|&host| hosts[host].iter().any(|it| nodes.contains(it))).collect()
    }

    fn place_on(&mut self, index: usize, hosts: &[usize]) -> Option<Draft> {
        self.with_open(hosts, |round| {
            let bid = round.has_totals_for(index).then(|| round.members[index].bid())?;
            bid.insist(&round.room, &Style::default()).ok()
        })
    }

    fn with_open<T>(&mut self, hosts: &[usize], action: impl FnOnce(&mut Self) -> T) -> T {
        let set = |round: &mut Self, exclusion| {
            for &node in hosts.iter().flat_map(|&host| &round.blacklist.hosts[host]) {
                round.room.set_exclusion(node, exclusion);
            }
        };
        set(self, None);
        let result = action(self);
        set(self, Some(Exclusion::Blacklisted));
        result
    }
}
