//! Pages for people. The dashboard and the reports are put together from the same `views`.
//!
//! All markup is made here, through maud, which escapes every name. The dashboard's script only
//! fetches it and calls the API; a report has no script at all.

mod address;
pub(crate) mod dashboard;
mod parts;
pub(crate) mod report;
mod scene;
mod sheet;
mod views;

pub(crate) use address::{Address, View};
pub(crate) use scene::Scene;
pub(crate) use sheet::{Gauges, NodeReading};

const STYLE: &str = concat!(
    include_str!("assets/base.css"),
    include_str!("assets/parts.css"),
    include_str!("assets/map.css"),
    include_str!("assets/drawings.css"),
);
