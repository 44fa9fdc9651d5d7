//! One topology's streams, with their measured rates.

use std::collections::BTreeMap;

use super::survey::Surveyed;
use crate::model::{Grouping, Keyword, Stream};

/// The receiver, the sender and the stream's id.
type Key<'s> = (&'s str, &'s str, &'s str);

pub(super) fn streams(surveyed: &Surveyed, window: u32, notices: &mut Vec<String>) -> Vec<Stream> {
    let rates = rates(surveyed, window);
    let mut groupings: BTreeMap<Key<'_>, Grouping> =
        rates.keys().map(|&key| (key, Grouping::Shuffle)).collect();
    for (to, vertex) in surveyed.graph.iter().flatten() {
        for edge in &vertex.inputs {
            let grouping = Grouping::from_word(&edge.grouping).unwrap_or(Grouping::Custom);
            groupings.insert((to, &edge.component, &edge.stream), grouping);
        }
    }
    let is_own = |id: &str| !id.starts_with("__") && surveyed.components.contains_key(id);
    groupings.retain(|(to, from, _), _| is_own(to) && is_own(from));
    let name = &surveyed.listed.name;
    if surveyed.graph.is_none() {
        notices.push(format!(
            "`{name}`: the UI gives no groupings, so streams are taken to shuffle, and idle ones \
             are missing"
        ));
    }
    let is_measured = groupings.keys().any(|key| rates.get(key).is_some_and(|&rate| rate > 0.0));
    if !is_measured && !groupings.is_empty() {
        notices.push(format!(
            "`{name}`: no tuples were counted, so its streams have the default rates"
        ));
    }
    let stream = |(key @ (to, from, _), grouping): (Key<'_>, Grouping)| {
        let rate = is_measured.then(|| rates.get(&key).copied().unwrap_or(0.0));
        Stream { rate, ..Stream::new(from, to, grouping) }
    };
    groupings.into_iter().map(stream).collect()
}

/// Tuples a second, as the receivers count them: senders' counts cannot be split by receiver.
fn rates(surveyed: &Surveyed, window: u32) -> BTreeMap<Key<'_>, f64> {
    let counted_for = |uptime: f64| uptime.clamp(1.0, f64::from(window));
    let mut rates = BTreeMap::new();
    for (to, page) in &surveyed.components {
        let spans: Vec<f64> = page
            .executor_stats
            .iter()
            .filter_map(|it| it.uptime_seconds.0.map(counted_for))
            .collect();
        let seconds = match spans.len() {
            0 => counted_for(surveyed.page.uptime_seconds.0.unwrap_or(f64::MAX)),
            executors => spans.iter().sum::<f64>() / executors as f64,
        };
        for input in &page.input_stats {
            let rate = input.executed.0.unwrap_or(0.0) / seconds;
            // The counts are sampled, so more digits would say nothing.
            rates.insert(
                (&**to, &*input.component, &*input.stream),
                (rate * 1000.0).ceil() / 1000.0,
            );
        }
    }
    rates
}
