use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};

use super::*;
use crate::files::parse_topology;
use crate::model::{Domain, Keyword, Spread};

const NAMES: [&str; 8] =
    ["plain", "a.b", "say \"hi\"", "back\\slash", "é 日本 🦀", "it's #1", "[[x]] = {", "007"];

struct Dice(ChaCha8Rng);

impl Dice {
    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.0.random_range(0..choices.len())]
    }

    fn maybe<T>(&mut self, make: impl FnOnce(&mut Self) -> T) -> Option<T> {
        self.flag().then(|| make(self))
    }

    fn some<T, C: FromIterator<T>>(&mut self, least: usize, make: impl Fn(&mut Self) -> T) -> C {
        (0..self.0.random_range(least..5)).map(|_| make(self)).collect()
    }

    fn flag(&mut self) -> bool {
        self.0.random()
    }

    fn count(&mut self) -> u32 {
        self.0.random_range(1..4)
    }

    fn name(&mut self) -> String {
        self.pick(&NAMES).to_owned()
    }

    fn amount(&mut self) -> Amount {
        Amount::rounded(self.pick(&[0.0, 0.000_001, 10.0, 33.333_333, 128.0]))
    }

    fn request(&mut self) -> Request {
        Request {
            cpu: self.amount(),
            heap_mb: self.amount(),
            off_heap_mb: self.amount(),
            custom: self.some(0, |dice| (dice.name(), dice.amount())),
            limits: CpuMemory::new(self.amount(), self.amount()),
        }
    }

    fn filter(&mut self) -> NodeFilter {
        NodeFilter {
            selector: self.some(0, |dice| (dice.name(), dice.some(1, Self::name))),
            tolerations: self.some(0, Self::name),
        }
    }

    fn component(&mut self, index: usize, usual: &Request) -> Component {
        let required = self.maybe(|_| Spread::required(Domain::Rack));
        let preferred = self.maybe(|dice| Spread::preferred(Domain::Label(dice.name())));
        Component {
            id: NAMES[index].to_owned(),
            role: if index < 2 { Role::Spout } else { Role::Bolt },
            parallelism: self.count(),
            tasks: self.maybe(Self::count),
            request: self.maybe(Self::request).unwrap_or_else(|| usual.clone()),
            max_per_node: self.maybe(Self::count),
            max_per_rack: self.maybe(Self::count),
            spread: required.into_iter().chain(preferred).collect(),
            nodes: self.filter(),
        }
    }

    fn rules(&mut self) -> Rules {
        Rules {
            one_executor_per_worker: self.flag(),
            one_component_per_worker: self.flag(),
            incompatible: self.some(0, |dice| (dice.name(), dice.name())),
            nodes: self.filter(),
            favoured_hosts: self.some(0, |dice| format!("near-{}", dice.count())),
            unfavoured_hosts: self.some(0, |dice| format!("far-{}", dice.count())),
            exclusive_nodes: self.flag(),
            within_one: self.maybe(|dice| Domain::named(dice.pick(&["rack", "host", "zone"]))),
        }
    }

    fn spec(&mut self) -> TopologySpec {
        let usual = self.request();
        let stream = |dice: &mut Self| Stream {
            rate: dice.maybe(|dice| dice.pick(&[0.0, 1e-9, 0.1 + 0.2, 12_000.0, 1e15])),
            ..Stream::new(dice.name(), dice.name(), dice.pick(Grouping::ALL))
        };
        let region = |index| SharedMemory {
            name: format!("region {index}"),
            components: self.some(1, Self::name),
            heap_mb: self.amount(),
            off_heap_worker_mb: self.amount(),
            off_heap_node_mb: self.amount(),
        };
        TopologySpec {
            shared_memory: (0..2).map(region).collect(),
            name: self.name(),
            owner: self.pick(&["default", "ops"]).to_owned(),
            priority: self.pick(&[0, 29, u32::MAX]),
            class: self.maybe(Self::name),
            pool: self.maybe(Self::name),
            cell: self.maybe(Self::name),
            max_worker_heap_mb: Amount::whole(self.pick(&[768, 2048])),
            ackers: self.pick(&[Ackers::OnePerWorker, Ackers::Count(0), Ackers::Count(3)]),
            acker: self.maybe(Self::request).unwrap_or_default(),
            components: (0..NAMES.len()).map(|index| self.component(index, &usual)).collect(),
            streams: self.some(0, stream),
            rules: self.rules(),
            pinned: self.flag(),
            strategy: StrategyChoice {
                name: self.maybe(|dice| dice.pick(Keyword::ALL)),
                executor_order: self.maybe(|dice| dice.pick(Keyword::ALL)),
                rack_order: self.maybe(|dice| dice.pick(Keyword::ALL)),
            },
        }
    }
}

#[test]
fn any_topology_reads_back_equal() {
    for seed in 0..200 {
        let topology = Topology::new(Dice(ChaCha8Rng::seed_from_u64(seed)).spec()).unwrap();
        let text = format_topology(&topology);
        assert_eq!(parse_topology("t.toml", &text).unwrap().value, topology, "{text}");
    }
}

#[test]
fn defaults_are_left_out_and_what_most_share_is_stated_once() {
    let text = r#"name = "clicks"
defaults = { heap_mb = 256 }
acker = { heap_mb = 128 }

[[spouts]]
id = "log"
parallelism = 2
cpu = 12.5

[[bolts]]
id = "parse"

[[bolts]]
id = "count"

[[streams]]
from = "log"
to = "parse"
"#;
    assert_eq!(format_topology(&parse_topology("t.toml", text).unwrap().value), text);
}
