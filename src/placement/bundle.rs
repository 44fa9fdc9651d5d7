//! Resources as dense columns, for accounting.

use std::ops::{AddAssign, SubAssign};

use smallvec::SmallVec;

use crate::model::{Amount, CPU, Cluster, MEMORY, Machine, Resources};

/// Amounts of everything that a node offers: free, charged or total.
#[derive(Debug, Default)]
pub(crate) struct Bundle {
    pub cpu: Amount,
    pub memory: Amount,
    pub slots: i64,
    /// By column of `Cluster::custom_resources`. Missing columns hold nothing.
    custom: SmallVec<[Amount; 2]>,
}

/// One resource of a bundle.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Column {
    Cpu,
    Memory,
    Custom(usize),
}

impl Column {
    /// `None` for what no node offers.
    pub fn named(name: &str, cluster: &Cluster) -> Option<Self> {
        match name {
            CPU => Some(Self::Cpu),
            MEMORY => Some(Self::Memory),
            _ => {
                cluster.custom_resources().iter().position(|known| known == name).map(Self::Custom)
            }
        }
    }

    pub fn of(self, bundle: &Bundle) -> Amount {
        match self {
            Self::Cpu => bundle.cpu,
            Self::Memory => bundle.memory,
            Self::Custom(column) => bundle.custom(column),
        }
    }
}

impl Bundle {
    pub fn new(cpu: Amount, memory: Amount, slots: i64) -> Self {
        Self { cpu, memory, slots, custom: SmallVec::new() }
    }

    /// Without slots, and without what no node offers.
    pub fn of(resources: &Resources, cluster: &Cluster) -> Self {
        let custom = cluster.custom_resources().iter().map(|name| resources.custom(name)).collect();
        Self { cpu: resources.cpu, memory: resources.memory_mb, slots: 0, custom }
    }

    pub fn offered_by(machine: &Machine, cluster: &Cluster) -> Self {
        Self { slots: machine.ports.len() as i64, ..Self::of(&machine.capacity, cluster) }
    }

    pub fn custom(&self, column: usize) -> Amount {
        self.custom.get(column).copied().unwrap_or_default()
    }

    pub fn add_custom(&mut self, column: usize, amount: Amount) {
        if self.custom.len() <= column {
            self.custom.resize(column + 1, Amount::ZERO);
        }
        self.custom[column] += amount;
    }

    /// Whether there is at least `need` of everything.
    #[inline]
    pub fn covers(&self, need: &Self) -> bool {
        self.cpu >= need.cpu
            && self.memory >= need.memory
            && self.slots >= need.slots
            && need.custom.iter().enumerate().all(|(column, &amount)| self.custom(column) >= amount)
    }

    pub fn is_overdrawn(&self) -> bool {
        self.slots < 0
            || [self.cpu, self.memory].iter().chain(&self.custom).any(|&a| a < Amount::ZERO)
    }

    /// The largest fraction of `whole` that this takes of any one resource, slots aside.
    pub fn dominant_share(&self, whole: &Self) -> f64 {
        let custom = self.custom.iter().zip(&whole.custom).map(|(own, all)| own.share_of(*all));
        custom.fold(self.cpu.share_of(whole.cpu).max(self.memory.share_of(whole.memory)), f64::max)
    }

    /// How many times this fits in `space`, as a fraction.
    #[inline]
    pub fn times_in(&self, space: &Self) -> f64 {
        let mut times =
            if self.slots > 0 { space.slots as f64 / self.slots as f64 } else { f64::MAX };
        let mut limit = |need: Amount, has: Amount| {
            if need > Amount::ZERO {
                times = times.min(has.share_of(need));
            }
        };
        limit(self.cpu, space.cpu);
        limit(self.memory, space.memory);
        self.custom.iter().enumerate().for_each(|(at, &need)| limit(need, space.custom(at)));
        times
    }

    /// Raises each amount to `other`'s, where that is more.
    pub fn raise_to(&mut self, other: &Self) {
        (self.cpu, self.memory) = (self.cpu.max(other.cpu), self.memory.max(other.memory));
        self.slots = self.slots.max(other.slots);
        for (column, &amount) in other.custom.iter().enumerate() {
            self.add_custom(column, (amount - self.custom(column)).max(Amount::ZERO));
        }
    }

    /// One of `parts` equal shares, rounded down.
    pub fn split(&self, parts: u32) -> Self {
        Self {
            cpu: self.cpu.split(parts),
            memory: self.memory.split(parts),
            slots: self.slots / i64::from(parts.max(1)),
            custom: self.custom.iter().map(|amount| amount.split(parts)).collect(),
        }
    }

    /// The same amounts by name, without the slots.
    pub fn to_resources(&self, cluster: &Cluster) -> Resources {
        let names = cluster.custom_resources().iter().cloned();
        let mut resources = Resources::new(self.cpu, self.memory);
        resources.custom = names.enumerate().map(|(at, name)| (name, self.custom(at))).collect();
        resources
    }
}

/// The derived one would clone the columns one by one.
impl Clone for Bundle {
    #[inline]
    fn clone(&self) -> Self {
        Self { custom: SmallVec::from_slice(&self.custom), ..*self }
    }
}

impl PartialEq for Bundle {
    fn eq(&self, other: &Self) -> bool {
        self.covers(other) && other.covers(self)
    }
}

impl AddAssign<&Self> for Bundle {
    fn add_assign(&mut self, other: &Self) {
        self.cpu += other.cpu;
        self.memory += other.memory;
        self.slots += other.slots;
        for (column, &amount) in other.custom.iter().enumerate() {
            self.add_custom(column, amount);
        }
    }
}

impl SubAssign<&Self> for Bundle {
    fn sub_assign(&mut self, other: &Self) {
        self.cpu -= other.cpu;
        self.memory -= other.memory;
        self.slots -= other.slots;
        for (column, &amount) in other.custom.iter().enumerate() {
            self.add_custom(column, -amount);
        }
    }
}
