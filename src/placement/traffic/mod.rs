//! The `traffic` strategy: builds workers that keep tuples near, then improves them.

mod affinity;
mod anchor;
mod anneal;
mod board;
mod construct;
mod exhaust;
mod grow;
mod improve;
mod lease;
mod merit;
mod prices;
mod propose;
mod pull;
mod regroup;
mod route;
mod style;

pub(crate) use affinity::{Affinity, LEVEL_WEIGHTS};
pub(crate) use anchor::Anchor;
pub(crate) use construct::Traffic;
pub(crate) use exhaust::exhaust;
pub(crate) use improve::{Pass, Placed, anneal_all, polish, polish_in_shifts, rebuild, rebuilt};
pub(crate) use regroup::regroup;
pub(crate) use style::{BULKY_SHARE, Style};
