//! What holds after every round, whatever the owners, classes, sizes, cells and arrivals.

use rackwise::model::{Amount, ClusterSpec, FairOrder, Owner, Rate, Topology};
use rackwise::scheduler::{Claim, Hold, Outcome, Snapshot};
use rstest::rstest;

use super::world::{FIRM, OWNERS, World, cell, runs, size, spec};
use crate::random_rounds::Generator;

const SEEDS: u64 = 20;
const ARRIVALS: usize = 6;

/// Checks each round of each random world, and gives the number of evictions seen.
fn each_round(
    order: FairOrder,
    adjust: impl Fn(&mut ClusterSpec),
    mut check: impl FnMut(&mut World, &Snapshot, &Outcome),
) -> usize {
    let mut evictions = 0;
    for seed in 0..SEEDS {
        let mut world = World::random(seed, order, &adjust);
        for _ in 0..ARRIVALS {
            world.churn();
            let (before, outcome) = world.round();
            evictions += outcome.report.preempted;
            check(&mut world, &before, &outcome);
        }
    }
    evictions
}

fn is_firm(topology: &Topology) -> bool {
    topology.spec().class.as_deref() == Some(FIRM)
}

#[rstest]
fn guarantees_hold(
    #[values(FairOrder::DominantShare, FairOrder::Scarcity, FairOrder::Guarantee, FairOrder::Fifo)]
    order: FairOrder,
) {
    let mut claims = 0;
    let check = |world: &mut World, before: &Snapshot, outcome: &Outcome| {
        let is_covered = |it: &Topology| {
            outcome.report.topologies.iter().any(|row| row.name == it.name() && row.guaranteed)
        };
        for (topology, row) in world.now.topologies.iter().zip(&outcome.report.topologies) {
            let (owner, guarantee) = (&row.owner, world.guarantee(&row.owner));
            let is_own = |it: &Topology| it.spec().owner == *owner;
            assert!(world.held(|it| is_own(it) && is_covered(it)) <= guarantee, "{world}");
            if let Some(eviction) = &row.eviction {
                claims += usize::from(eviction.claim == Claim::Guarantee);
                let demand: u32 =
                    before.topologies.iter().filter(|it| is_own(it)).map(|it| size(it)).sum();
                assert!(demand > guarantee, "{} was evicted: {world}", row.name);
            }
            if row.cell.is_some() || world.held_by(owner) + size(topology) > guarantee {
                continue;
            }
            for cell in world.now.cluster.cells().iter().map(|cell| cell.name.as_str()) {
                let yields = |it: &Topology| !is_own(it) && !is_firm(it) && !is_covered(it);
                let room = world.free_beside(cell)
                    + world.held(|it| world.cell_of(it) == Some(cell) && yields(it));
                assert!(room < size(topology), "{} waits: {world}", row.name);
            }
        }
    };
    each_round(order, |_| {}, check);
    assert!(claims > 5, "only {claims} evictions for a guarantee");
}

#[rstest]
fn every_eviction_is_needed(
    #[values(FairOrder::DominantShare, FairOrder::Scarcity, FairOrder::Guarantee, FairOrder::Fifo)]
    order: FairOrder,
) {
    let check = |world: &mut World, before: &Snapshot, outcome: &Outcome| {
        for (topology, row) in world.now.topologies.iter().zip(&outcome.report.topologies) {
            let workers = |snapshot: &Snapshot| {
                snapshot.running.topology(&row.name).map_or(Vec::new(), |it| it.workers.clone())
            };
            let (old, new) = (workers(before), workers(&world.now));
            let cell = |node: &str| row.cell.as_deref() == Some(&node[..1]);
            assert!(new.iter().all(|worker| cell(&worker.node)), "{} is split: {world}", row.name);
            let Some(eviction) = &row.eviction else {
                assert!(old.is_empty() || old == new, "{} moved: {world}", row.name);
                continue;
            };
            assert!(!is_firm(topology), "{} is not preemptible: {world}", row.name);
            let by = outcome.report.topologies.iter().find(|it| it.name == eviction.by).unwrap();
            assert!(by.started, "{} went in vain for {}: {world}", row.name, by.name);
            let could_stay =
                cell(&old[0].node) || world.free_beside(&old[0].node) >= size(topology);
            let is_one_node =
                world.now.cluster.node_id(&format!("{}0", &old[0].node[..1])).is_none();
            assert!(!(could_stay && is_one_node), "{} could have stayed: {world}", row.name);
            let stranded = row.cell.is_none() && could_stay;
            assert!(!stranded, "{} has room: {world}", row.name);
        }
    };
    assert!(each_round(order, |_| {}, check) > 20);
}

#[rstest]
fn an_unchanged_cluster_stays_unchanged(
    #[values(FairOrder::DominantShare, FairOrder::Scarcity, FairOrder::Guarantee, FairOrder::Fifo)]
    order: FairOrder,
) {
    let mut checked = 0;
    let check = |world: &mut World, _: &Snapshot, _: &Outcome| {
        checked += 1;
        let shown = world.to_string();
        for round in 0..if checked % ARRIVALS == 0 { 10 } else { 1 } {
            let (_, outcome) = world.round();
            assert_eq!(outcome.plan.unwrap().waves.len(), 0, "round {round}: {shown}then {world}");
        }
    };
    assert!(each_round(order, |_| {}, check) > 20);
}

#[rstest]
fn shares_converge_to_the_weights(
    #[values(FairOrder::DominantShare, FairOrder::Scarcity)] order: FairOrder,
) {
    for seed in 0..SEEDS {
        let mut random = Generator::new(seed);
        let (weights, scale) = (OWNERS.map(|_| random.number(1..=3)), random.number(1..=2));
        let capacity = scale * weights.iter().sum::<u32>();
        let first = random.number(1..=capacity - 1);
        let mut cluster =
            ClusterSpec::new("even", vec![cell("x", first), cell("y", capacity - first)]);
        cluster.scheduling.fairness.order = order;
        for (name, weight) in OWNERS.into_iter().zip(weights) {
            let mut owner = Owner::new(name);
            owner.weight = f64::from(weight);
            cluster.owners.push(owner);
        }
        let mut world = World::new(seed, cluster);
        for index in 0..capacity {
            world.submit(spec(format!("first-{index}"), random.pick(&["a", "a", "a", "b"]), 1));
        }
        world.round();
        for (owner, index) in OWNERS.iter().flat_map(|it| (0..capacity).map(move |n| (it, n))) {
            world.submit(spec(format!("{owner}-{index}"), owner, 1));
        }
        world.round();
        assert_eq!(OWNERS.map(|it| world.held_by(it)), weights.map(|it| it * scale), "{world}");
    }
}

#[rstest]
fn limits_are_never_passed(
    #[values(FairOrder::DominantShare, FairOrder::Guarantee, FairOrder::Fifo)] order: FairOrder,
) {
    let adjust = |cluster: &mut ClusterSpec| {
        cluster.cells.iter_mut().for_each(|cell| cell.pool = "p".to_owned());
        let limits = &mut cluster.scheduling.limits;
        limits.owner.insert("cpu".to_owned(), 0.5);
        limits.round.insert("cpu".to_owned(), 0.4);
        (limits.rate, limits.owner_rate) = (Some(Rate::new(1.0, 3)), Some(Rate::new(1.0, 2)));
    };
    let mut holds = [0; 3];
    let check = |world: &mut World, _: &Snapshot, outcome: &Outcome| {
        let rows = || world.now.topologies.iter().zip(&outcome.report.topologies);
        let started = || rows().filter(|(_, row)| row.started);
        for owner in OWNERS {
            let most = world.guarantee(owner).max(world.capacity("") / 2);
            assert!(world.held_by(owner) <= most, "{owner} is over its limit: {world}");
            assert!(started().filter(|(_, row)| row.owner == owner).count() <= 2, "{world}");
        }
        assert!(started().count() <= 3, "{world}");
        let sizes = || started().map(|(topology, _)| size(topology));
        let but_one = sizes().sum::<u32>() - sizes().max().unwrap_or(0);
        assert!(f64::from(but_one) < 0.4 * f64::from(world.capacity("")), "{world}");
        for (_, row) in rows() {
            holds[0] += u32::from(matches!(row.hold, Some(Hold::OwnerLimit { .. })));
            holds[1] += u32::from(matches!(row.hold, Some(Hold::RoundLimit { .. })));
            holds[2] += u32::from(matches!(row.hold, Some(Hold::Rate { .. })));
        }
    };
    each_round(order, adjust, check);
    assert!(holds.iter().all(|&count| count > 5), "{holds:?}");
}

#[test]
fn without_preemption_nothing_stops() {
    let adjust = |cluster: &mut ClusterSpec| {
        let preemption = &mut cluster.scheduling.preemption;
        (preemption.urgency, preemption.fair_share) = (false, false);
    };
    let check = |world: &mut World, before: &Snapshot, _: &Outcome| {
        let mut ran = before.topologies.iter().filter(|it| runs(before, it));
        assert!(ran.all(|it| runs(&world.now, it)), "{world}");
    };
    assert_eq!(each_round(FairOrder::DominantShare, adjust, check), 0);
}

/// Executors of several sizes leave fragments, so that the totals no longer say what fits.
#[rstest]
fn the_less_important_never_displace_the_more(#[values(true, false)] preemption: bool) {
    let mut left_out = 0;
    for seed in 0..SEEDS {
        let racks = ["x", "y", "z"].map(|name| cell(name, 4)).map(|mut rack| {
            rack.cell = None;
            rack
        });
        let mut cluster = ClusterSpec::new("full", racks.into());
        cluster.scheduling.preemption.urgency = preemption;
        let mut world = World::new(seed, cluster);
        for priority in 0..8 {
            let mut spec = spec(format!("t{}", 9 - priority), "a", world.random.number(1..=2));
            spec.components[0].request.cpu = Amount::whole(50 * world.random.number(1..=7));
            spec.priority = priority;
            world.submit(spec);
        }
        let (before, _) = world.round();
        // With the less important gone and the more important where they are, it must still not fit.
        for (at, topology) in before.topologies.iter().enumerate() {
            if runs(&world.now, topology) {
                continue;
            }
            left_out += 1;
            let mut alone = World::new(seed, ClusterSpec::new("full", vec![cell("x", 1)]));
            alone.now = world.now.clone();
            alone.now.topologies.truncate(at + 1);
            alone.round();
            assert!(!runs(&alone.now, topology), "{} was displaced: {world}", topology.name());
        }
    }
    assert!(left_out > 20);
}
