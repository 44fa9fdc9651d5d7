//! `cassandra-topology.properties`.

use std::net::SocketAddr;
use std::rc::Rc;
use std::sync::Arc;

use super::reading::{MAX_NAMES, MapFile, Reading};
use super::{Entry, Facts};
use crate::files::reader::Complaint;
use crate::files::storm::properties::{Property, parse};
use crate::model::excess;

pub(super) fn read(reading: &mut Reading<'_>, file: &Rc<MapFile>) {
    let lines: Vec<_> = file.text.lines().take(MAX_NAMES + 1).collect();
    if let Some(fault) = excess("lines", lines.len() as u64, MAX_NAMES) {
        return reading.error(&file.spot(0..0), fault);
    }
    for Property { key, value, line } in parse(&file.text) {
        let at = lines.get(line - 1).map_or(file.spot(0..0), |line| file.spot_of(line));
        let mut parts = value.split(':').map(str::trim).filter(|part| !part.is_empty());
        let (centre, rack) = parts.next().zip(parts.next()).unwrap_or_else(|| {
            let message = format!("`{key}` is put in `default:default`, as Cassandra puts it");
            reading.warn(&at, Complaint::new(message, "write `address=DC:RACK`"));
            ("default", "default")
        });
        let rack = format!("{centre}:{rack}");
        if key == "default" {
            let notice = format!("the fallback for unknown hosts, `{rack}`, is left out");
            reading.notices.push(notice);
            continue;
        }
        let host = key.parse().map_or(key, |socket: SocketAddr| socket.ip().to_string());
        let labels = [("datacenter".to_owned(), centre.to_owned())].into();
        let facts = Arc::new(Facts { labels, ..Facts::default() });
        reading.add_entry(&at, Entry { names: vec![host], rack: Some(rack), facts });
    }
}
