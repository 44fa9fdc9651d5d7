//! Random pipelines: mostly a chain, with branches and joins.

use rackwise::model::{Component, Grouping, Request, Stream, TopologySpec};

use super::dice::Dice;

/// Every grouping. About half of the draws prefer near receivers.
const GROUPINGS: [Grouping; 20] = {
    use Grouping::*;
    [
        Shuffle,
        Shuffle,
        Shuffle,
        Shuffle,
        Shuffle,
        Shuffle,
        Shuffle,
        LocalOrShuffle,
        LocalOrShuffle,
        None,
        Fields,
        Fields,
        Fields,
        Fields,
        Fields,
        PartialKey,
        All,
        Global,
        Direct,
        Custom,
    ]
};
/// A branch or a join reaches no further back than this many components.
const REACH: usize = 6;

/// The resource that a topology's executors mostly want.
#[derive(Clone, Copy)]
pub enum Appetite {
    Balanced,
    Cpu,
    Memory,
}

impl Appetite {
    fn request(self, dice: &mut Dice) -> Request {
        let (cpu, heap, off_heap): (&[u32], &[u32], &[u32]) = match self {
            Self::Balanced => (&[10, 20, 25, 50, 100], &[128, 256, 512, 768, 1024], &[0]),
            Self::Cpu => (&[25, 50, 100, 200], &[128, 256, 512], &[0]),
            Self::Memory => (&[10, 20, 25], &[512, 1024, 1536], &[0, 512, 2048]),
        };
        let mut request = Request::new(dice.amount(cpu), dice.amount(heap));
        request.off_heap_mb = dice.amount(off_heap);
        request
    }
}

/// A pipeline with a component of each of these widths, and no measured rates.
pub fn pipeline(dice: &mut Dice, name: &str, widths: &[u32], appetite: Appetite) -> TopologySpec {
    let mut topology = TopologySpec::new(name);
    topology.max_worker_heap_mb = dice.amount(&[2048, 4096, 8192, 16384]);
    for (index, &width) in widths.iter().enumerate() {
        let make = if index == 0 { Component::spout } else { Component::bolt };
        let mut component = make(id(index), width);
        component.request = appetite.request(dice);
        topology.components.push(component);
    }
    for receiver in 1..widths.len() {
        let earlier = |dice: &mut Dice| receiver - 1 - dice.index(receiver.min(REACH));
        let sender = if dice.chance(70) { receiver - 1 } else { earlier(dice) };
        let joined = dice.chance(25).then(|| earlier(dice)).filter(|&other| other != sender);
        for sender in [sender].into_iter().chain(joined) {
            topology.streams.push(stream(dice, sender, receiver));
        }
    }
    topology
}

/// A stream of a random grouping between the components at two positions.
pub fn stream(dice: &mut Dice, sender: usize, receiver: usize) -> Stream {
    Stream::new(id(sender), id(receiver), dice.pick(&GROUPINGS))
}

/// The id of the component at a position.
pub fn id(index: usize) -> String {
    format!("c{index}")
}
