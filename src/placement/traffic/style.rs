//! The choices that make one construction differ from another.

use crate::placement::dice::Dice;

/// An executor is bulky above this share of a node: at most two fit, and waste comes easily.
pub(crate) const BULKY_SHARE: f64 = 0.4;

#[derive(Clone, Debug)]
pub(crate) struct Style {
    /// Use up each node, even if its last worker is a poor one.
    pub thrifty: bool,
    /// Put bulky executors first on the nodes, in any rack, where they waste least.
    pub skim: bool,
    /// The share of each node's most wanted resource that is left to topologies of the opposite
    /// bent for as long as other nodes remain.
    pub holdback: f64,
    /// Leave a worker's last room empty rather than spend executors that would gain elsewhere.
    pub trim: bool,
    /// How much more than the least possible charge a node or rack must have free to be trusted
    /// with all that is left.
    pub margin: f64,
    /// Visit racks and nodes in random order. It needs `noise`.
    pub wanders: bool,
    /// Perturbs the worth of each part.
    pub noise: Option<Dice>,
}

impl Default for Style {
    fn default() -> Self {
        Self {
            thrifty: false,
            skim: false,
            holdback: 0.0,
            trim: true,
            margin: 0.05,
            wanders: false,
            noise: None,
        }
    }
}

impl Style {
    /// The styles for packing a round, from the one that costs least to those that waste least.
    pub fn ever_tighter() -> impl Iterator<Item = Self> {
        let tight =
            |holdback| Self { thrifty: true, skim: true, trim: false, holdback, ..Self::default() };
        let gentle = [Self::default(), Self { skim: true, holdback: 0.15, ..Self::default() }];
        gentle.into_iter().chain([0.15, 0.3, 0.0, 0.15, 0.3, 0.15, 0.5, 0.0].map(tight))
    }

    /// A variation on this style, for trying again.
    pub fn varied(&self, mut dice: Dice) -> Self {
        Self {
            thrifty: dice.chance(30),
            trim: dice.chance(60),
            margin: dice.pick(&[0.0, 0.05, 0.15, 0.4]),
            noise: Some(dice),
            ..self.clone()
        }
    }
}
