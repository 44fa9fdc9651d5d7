use std::sync::Arc;

use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};
use rstest::rstest;

use super::*;
use crate::model::{
    Ackers, Amount, Cluster, ClusterSpec, Component, Domain, Machine, Node, RackSpec, Request,
    Resources, SharedMemory, Spread, Topology, TopologySpec,
};
use crate::placement::draft::DraftWorker;
use crate::placement::room::Room;
use crate::placement::shape::Shape;
use crate::placement::{Cause, Verdict};

const STEPS: u64 = 2_000_000;

/// Fills the nodes in order with the parts in order, which is easy to beat.
struct FirstFit;

impl Strategy for FirstFit {
    fn fill(&self, sketch: &mut Sketch<'_>) {
        for part in 0..sketch.shape.parts.len() {
            sketch.room.cluster().node_ids().for_each(|node| fill_node(sketch, node, part));
        }
    }
}

fn node(index: usize, slots: u16, cpu: u32, memory: u32) -> Node {
    let capacity = Resources::new(Amount::whole(cpu), Amount::whole(memory));
    Node::new(format!("n{index}"), Machine::new(capacity, slots))
}

fn room(nodes: &[Node], rack_size: usize, min_cpu: u32) -> Room {
    let rack =
        |(index, nodes): (usize, &[Node])| RackSpec::new(format!("r{index}"), nodes.to_vec());
    let mut spec =
        ClusterSpec::new("test", nodes.chunks(rack_size).enumerate().map(rack).collect());
    spec.scheduling.min_worker_cpu = Amount::whole(min_cpu);
    Room::new(Arc::new(Cluster::new(spec).unwrap()))
}

/// Components `c0`, `c1`… of the given executors, CPU and heap, with no ackers.
fn topology(components: &[(u32, u32, u32)], heap_cap: u32) -> TopologySpec {
    let mut spec = TopologySpec::new("test");
    (spec.ackers, spec.max_worker_heap_mb) = (Ackers::Count(0), Amount::whole(heap_cap));
    for (index, &(count, cpu, heap)) in components.iter().enumerate() {
        let mut component = Component::spout(format!("c{index}"), count);
        component.request = Request::new(Amount::whole(cpu), Amount::whole(heap));
        spec.components.push(component);
    }
    spec
}

fn keep_apart(spec: &mut TopologySpec, a: usize, b: usize) {
    spec.rules.incompatible.push((format!("c{a}"), format!("c{b}")));
}

fn shape(spec: TopologySpec, room: &Room) -> Shape {
    Shape::new(Arc::new(Topology::new(spec).unwrap()), room.cluster())
}

/// Adds the draft's executors one by one, so that each is checked.
fn assert_valid(shape: &Shape, room: &Room, draft: &Draft) {
    let job = Job::new(shape, room);
    let within = shape.rules().within_one.as_ref();
    let within = within.and_then(|domain| room.cluster().place_of(draft.workers()[0].node, domain));
    let terms = job.terms(within, Leniency::Ignored);
    let mut sketch = job.sketch(&terms);
    for worker in draft.workers() {
        let site = sketch.site(worker.node);
        let vacancy = sketch.vacancy(site);
        for (part, count) in worker.counts.iter() {
            assert!(count <= sketch.left(part) && sketch.try_add(vacancy, part, count));
        }
    }
    assert!(sketch.is_complete());
}

/// Tries every worker for every executor, with no bound and no symmetry, until `accept` agrees.
fn enumerate(sketch: &mut Sketch<'_>, accept: &dyn Fn(&Sketch<'_>) -> bool) -> bool {
    let Some((part, _)) = sketch.all_left().next() else { return accept(sketch) };
    sketch.room.cluster().node_ids().any(|node| {
        let site = sketch.site(node);
        let vacancy = sketch.vacancy(site);
        let workers: Vec<_> = occupied(sketch, node).map(|(at, _)| at).chain([vacancy]).collect();
        workers.into_iter().any(|worker| {
            sketch.try_add(worker, part, 1) && {
                let found = enumerate(sketch, accept);
                sketch.remove(worker, part, 1);
                found
            }
        })
    })
}

fn has_placement(job: &Job<'_>, accept: &dyn Fn(&Sketch<'_>) -> bool) -> bool {
    let cluster = job.room.cluster();
    let places: Vec<_> = match (&job.shape.rules().within_one, job.running.first()) {
        (Some(domain), Some(worker)) => vec![cluster.place_of(worker.node, domain)],
        (Some(domain), None) => cluster.node_ids().map(|n| cluster.place_of(n, domain)).collect(),
        (None, _) => vec![None],
    };
    let terms = places.into_iter().map(|place| job.terms(place, Leniency::Ignored));
    terms.into_iter().any(|terms| enumerate(&mut job.sketch(&terms), accept))
}

fn tiny_room(random: &mut ChaCha8Rng) -> Room {
    let mut size = || {
        (
            random.random_range(1..=3),
            40 * random.random_range(1..=3),
            300 * random.random_range(1..=4),
        )
    };
    let sizes = [size(), size()];
    let nodes = (0..random.random_range(2..=4)).map(|index| {
        let (slots, cpu, memory) = sizes[index / 3];
        node(index, slots, cpu, memory)
    });
    let nodes: Vec<_> = nodes.collect();
    room(&nodes, random.random_range(1..=3), [0, 0, 25][random.random_range(0..3)])
}

fn tiny_topology(random: &mut ChaCha8Rng, most_components: usize) -> TopologySpec {
    let count = random.random_range(1..=most_components);
    let mut size = |_| {
        (
            random.random_range(1..=3),
            10 * random.random_range(1..=4),
            100 * random.random_range(1..=3),
        )
    };
    let mut spec = topology(&(0..count).map(&mut size).collect::<Vec<_>>(), 500);
    spec.acker.heap_mb = Amount::whole([50, 250][random.random_range(0..2)]);
    spec.ackers =
        [Ackers::Count(0), Ackers::Count(1), Ackers::OnePerWorker][random.random_range(0..3)];
    for _ in 0..random.random_range(0..3) {
        keep_apart(&mut spec, random.random_range(0..count), random.random_range(0..count));
    }
    for component in &mut spec.components {
        match random.random_range(0..10) {
            0 => component.max_per_node = Some(1),
            1 => component.max_per_rack = Some(2),
            2 => component.spread.push(Spread::required(Domain::Rack)),
            3 => component.spread.push(Spread::required(Domain::Node)),
            _ => {}
        }
    }
    match random.random_range(0..10) {
        0 => spec.rules.one_executor_per_worker = true,
        1 => spec.rules.one_component_per_worker = true,
        2 => spec.rules.within_one = Some(Domain::Rack),
        3 => spec.rules.exclusive_nodes = true,
        4 => spec.shared_memory.push(SharedMemory {
            name: "region".to_owned(),
            components: vec!["c0".to_owned()],
            heap_mb: Amount::whole(50),
            off_heap_worker_mb: Amount::whole(50),
            off_heap_node_mb: Amount::whole(100),
        }),
        _ => {}
    }
    spec
}

/// Whether the exhaustive search alone, with no help from counting or ejection, finds a placement.
fn exhausts_to_a_placement(job: &Job<'_>) -> bool {
    job.scopes().iter().any(|scope| {
        let terms = job.terms_in(scope, Leniency::Ignored);
        let sketch = job.sketch(&terms);
        let lineup = Lineup::new(&sketch, &scope.nodes, &[job.shape]);
        let order = hardest_first(&sketch);
        Exhaustive::new(sketch, &lineup, order).advance(&mut Steps::new(STEPS)) == Progress::Found
    })
}

#[test]
fn the_search_agrees_with_plain_enumeration() {
    let (mut placed, mut refused_by_search) = (0, 0);
    for seed in 0..1_500 {
        let random = &mut ChaCha8Rng::seed_from_u64(seed);
        let room = tiny_room(random);
        let shape = shape(tiny_topology(random, 3), &room);
        let job = Job::new(&shape, &room);
        let exists = has_placement(&job, &|_| true);
        assert_eq!(exhausts_to_a_placement(&job), exists, "seed {seed}");
        match job.insist(&FirstFit, STEPS) {
            Ok(draft) => {
                assert_valid(&shape, &room, &draft);
                placed += 1;
            }
            Err(refusal) => {
                assert!(!exists && refusal.verdict == Verdict::NeverFits, "{seed}: {refusal}");
                refused_by_search += u32::from(job.disprove().is_none());
            }
        }
    }
    assert!(placed > 300 && refused_by_search > 30, "{placed} and {refused_by_search}");
}

#[rstest]
#[case::sealed(true)]
#[case::open(false)]
fn running_workers_are_kept_and_completed_whenever_they_can_be(#[case] sealed: bool) {
    let (mut completed, mut refused) = (0, 0);
    for seed in 0..1_000 {
        let random = &mut ChaCha8Rng::seed_from_u64(seed);
        let mut room = tiny_room(random);
        let shape = shape(tiny_topology(random, 3), &room);
        let Ok(whole) = Job::new(&shape, &room).insist(&FirstFit, STEPS) else { continue };
        let first = &whole.workers()[0];
        let counts = [(first.counts.entry(0).0, 1)].into_iter().collect();
        let kept = Draft::new(vec![DraftWorker { counts, ..first.clone() }]);
        room.reserve(&shape, &kept);
        let job = Job { shape: &shape, room: &room, running: kept.workers(), sealed };
        let exists = has_placement(&job, &|_| true);
        assert_eq!(exhausts_to_a_placement(&job), exists, "seed {seed}");
        match job.insist(&FirstFit, STEPS) {
            Ok(draft) => {
                assert_valid(&shape, &room.emptied(), &draft);
                assert!(!sealed || draft.workers().contains(&kept.workers()[0]), "seed {seed}");
                completed += 1;
            }
            Err(refusal) => {
                assert!(!exists && refusal.verdict == Verdict::NoRoomNow, "{seed}: {refusal}");
                refused += 1;
            }
        }
    }
    assert!(completed > 100 && (refused > 0) == sealed, "{completed} and {refused}");
}

#[test]
fn topologies_are_placed_together_whenever_they_can_be() {
    let mut needed_search = 0;
    for seed in 0..1_500 {
        let random = &mut ChaCha8Rng::seed_from_u64(seed);
        let mut room = tiny_room(random);
        let [a, b] = [2, 1].map(|components| shape(tiny_topology(random, components), &room));
        let beside = |draft: &Draft| {
            let mut beside = room.clone();
            beside.reserve(&a, draft);
            beside
        };
        let b_fits = |draft: &Draft| has_placement(&Job::new(&b, &beside(draft)), &|_| true);
        let exists = has_placement(&Job::new(&a, &room), &|sketch| b_fits(&sketch.to_draft()));
        let greedy = Job::new(&a, &room).attempt(&FirstFit).is_some_and(|draft| b_fits(&draft));
        needed_search += u32::from(exists && !greedy);
        let free = room.free_in_all().clone();
        let found = together(&[&a, &b], &mut room, STEPS);
        assert_eq!((found.is_some(), room.free_in_all()), (exists, &free), "seed {seed}");
        for (shape, draft) in [&a, &b].into_iter().zip(found.unwrap_or_default()) {
            assert_valid(shape, &room, &draft);
            room.reserve(shape, &draft);
        }
    }
    assert!(needed_search > 20, "{needed_search}");
}

/// A topology that is known to fit, as the nodes were cut to a random placement of it plus `slack`
/// percent. Components of different parity are incompatible at random, and a node has two slots.
fn planted(seed: u64, nodes: usize, slack: u32) -> (Room, Shape) {
    let random = &mut ChaCha8Rng::seed_from_u64(seed);
    let mut size = |_| (0, random.random_range(10..200), random.random_range(100..2_000));
    let mut components: Vec<(u32, u32, u32)> = (0..12).map(&mut size).collect();
    let nodes = (0..nodes).map(|index| {
        let (mut cpu, mut memory) = (0, 0);
        for _ in 0..12 {
            let component = &mut components[random.random_range(0..12)];
            component.0 += 1;
            (cpu, memory) = (cpu + component.1, memory + component.2);
        }
        node(index, 2, cpu + cpu * slack / 100, memory + memory * slack / 100)
    });
    let room = room(&nodes.collect::<Vec<_>>(), 40, 0);
    let mut spec = topology(&components, 100_000);
    for _ in 0..8 {
        keep_apart(&mut spec, 2 * random.random_range(0..6), 2 * random.random_range(0..6) + 1);
    }
    let shape = shape(spec, &room);
    (room, shape)
}

#[test]
fn a_large_tight_topology_is_placed_where_first_fit_fails() {
    let (room, shape) = planted(1, 100, 5);
    let job = Job::new(&shape, &room);
    assert!(job.attempt(&FirstFit).is_none());
    assert_valid(&shape, &room, &job.insist(&FirstFit, STEPS).unwrap());
}

#[test]
fn running_out_of_steps_is_not_called_impossible() {
    let (room, shape) = planted(1, 100, 5);
    let refusal = Job::new(&shape, &room).insist(&FirstFit, 10).unwrap_err();
    assert_eq!(refusal.verdict, Verdict::GaveUp);
    assert!(matches!(*refusal.cause, Cause::Combination { .. }));
}
