use std::fmt;
use std::iter::Sum;
use std::ops::{Add, AddAssign, Mul, Neg, Sub, SubAssign};

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::limits::MAX_AMOUNT;

const SCALE: i64 = 1_000_000;

/// A quantity of a resource, exact to a millionth, so that freeing returns just what was charged.
///
/// Sums and products saturate: a demand too large to count is also too large to fit.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Amount(i64);

impl Amount {
    /// Nothing.
    pub const ZERO: Self = Self(0);

    /// The least that is more than nothing.
    pub(crate) const LEAST: Self = Self(1);

    /// A whole number of CPU points, MB or custom units.
    pub const fn whole(units: u32) -> Self {
        Self(units as i64 * SCALE)
    }

    /// The nearest amount, or `None` for a negative number, NaN or one above 2<sup>25</sup>, the
    /// most that a node may offer or an executor ask for.
    pub fn from_f64(units: f64) -> Option<Self> {
        (0.0..=f64::from(MAX_AMOUNT)).contains(&units).then(|| Self::rounded(units))
    }

    /// The nearest amount to a computed figure, which may exceed the limit on input.
    pub(crate) fn rounded(units: f64) -> Self {
        Self((units * SCALE as f64).round() as i64)
    }

    /// The amount as a float, for ratios and display.
    pub fn to_f64(self) -> f64 {
        self.0 as f64 / SCALE as f64
    }

    /// This amount as a fraction of `whole`; 0 when `whole` is nothing.
    #[inline]
    pub fn share_of(self, whole: Self) -> f64 {
        if whole.0 > 0 { self.0 as f64 / whole.0 as f64 } else { 0.0 }
    }

    /// How many times `each` fits in this amount. Nothing fits without end.
    #[inline]
    pub(crate) fn holds(self, each: Self) -> u32 {
        if each.0 <= 0 {
            return u32::MAX;
        }
        u32::try_from(self.0.max(0) / each.0).unwrap_or(u32::MAX)
    }

    /// How many times `each` must be taken to make up this amount.
    #[inline]
    pub(crate) fn needs(self, each: Self) -> u32 {
        match self.0 {
            ..=0 => 0,
            _ if self <= each => 1,
            _ => Self(self.0 - 1).holds(each).saturating_add(1),
        }
    }

    /// One of `parts` equal shares, rounded down.
    pub(crate) fn split(self, parts: u32) -> Self {
        Self(self.0 / i64::from(parts.max(1)))
    }
}

impl Add for Amount {
    type Output = Self;
    #[inline]
    fn add(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }
}

impl Sub for Amount {
    type Output = Self;
    #[inline]
    fn sub(self, other: Self) -> Self {
        Self(self.0.saturating_sub(other.0))
    }
}

impl Neg for Amount {
    type Output = Self;
    #[inline]
    fn neg(self) -> Self {
        Self(self.0.saturating_neg())
    }
}

impl Mul<u32> for Amount {
    type Output = Self;
    #[inline]
    fn mul(self, times: u32) -> Self {
        Self(self.0.saturating_mul(i64::from(times)))
    }
}

impl AddAssign for Amount {
    #[inline]
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl SubAssign for Amount {
    #[inline]
    fn sub_assign(&mut self, other: Self) {
        *self = *self - other;
    }
}

impl Sum for Amount {
    fn sum<I: Iterator<Item = Self>>(amounts: I) -> Self {
        amounts.fold(Self::ZERO, Add::add)
    }
}

impl fmt::Display for Amount {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.to_f64(), f)
    }
}

impl fmt::Debug for Amount {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// A total may be above the limit on input, and a balance below zero, so the range is not checked
/// here. A cluster or a topology checks that of every amount in its spec.
impl<'de> Deserialize<'de> for Amount {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        f64::deserialize(deserializer).map(Self::rounded)
    }
}

impl Serialize for Amount {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if self.0 % SCALE == 0 {
            serializer.serialize_i64(self.0 / SCALE)
        } else {
            serializer.serialize_f64(self.to_f64())
        }
    }
}
