//! Pipelines of 3 to 14 components whose measured rates differ by orders of magnitude.
//!
//! Most need several workers and many need several nodes, so no strategy can keep every stream
//! local. Each rate is drawn on its own, whatever the stream's grouping and the width of its ends.

use super::dice::Dice;
use super::pipeline::{Appetite, pipeline};
use super::{Case, fleet};

const FILL: f64 = 0.85;
const RACKS: u32 = 4;

pub fn case(seed: u64, nodes: u32) -> Case {
    let mut dice = Dice::new(seed);
    let cluster = fleet::cluster(&format!("rates-{seed}"), nodes, nodes.div_ceil(RACKS));
    fleet::filled(cluster, FILL, |name, wanted| {
        let components = dice.between(3, 14);
        let widths: Vec<u32> =
            (0..components).map(|_| dice.pick(&[1, 2, 3, 4, 6, 8, 12, 16])).collect();
        let appetite = if dice.chance(50) { Appetite::Balanced } else { wanted };
        let mut topology = pipeline(&mut dice, name, &widths, appetite);
        for stream in &mut topology.streams {
            stream.rate = Some(dice.rate());
        }
        topology
    })
}
