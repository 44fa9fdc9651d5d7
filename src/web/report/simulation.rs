//! The report of a simulation: plots over time, and the figures of one run or of several.

use std::slice::from_ref;

use maud::{Markup, html};

use super::plot::{Line, MOST_LINES, plot};
use super::round::{Recorded, racks};
use super::{Origin, document};
use crate::scheduler::HealthReport;
use crate::simulator::{Contender, Period, Recording, Trial, measures};
use crate::web::Scene;
use crate::web::parts::{card, figure_column, nothing, table, text_column, tile};
use crate::web::sheet::{Medium, Sheet};
use crate::web::views::summary;
use crate::wording::{counted, percent, span};

type Gauge = fn(&Period) -> Option<f64>;

/// The measures that head the report of one run.
const HEADLINES: [&str; 6] = [
    "submitted",
    "wait_p95_seconds",
    "cpu_utilisation",
    "network_cost",
    "forced_restarts",
    "preemptions",
];

/// Each plot's title and lines. A comparison has only the first line of each, once for each run.
const PLOTS: [(&str, &[(&str, Gauge)]); 7] = [
    (
        "Reserved, %",
        &[("CPU", |it| Some(100.0 * it.cpu)), ("memory", |it| Some(100.0 * it.memory))],
    ),
    (
        "Topologies",
        &[
            ("waiting", |it| Some(it.waiting)),
            ("running", |it| Some(it.running)),
            ("degraded", |it| Some(it.degraded)),
        ],
    ),
    ("Network cost", &[("mean", |it| it.network_cost)]),
    (
        "Restarts so far",
        &[
            ("all", |it| Some((it.counts.forced_restarts + it.counts.chosen_restarts) as f64)),
            ("chosen", |it| Some(it.counts.chosen_restarts as f64)),
        ],
    ),
    ("Preemptions so far", &[("all", |it| Some(it.counts.preemptions as f64))]),
    ("Nodes down", &[("mean", |it| Some(it.nodes_down))]),
    ("Power, kW", &[("mean", |it| Some(it.watts / 1000.0))]),
];

/// Each contender's trials follow one another, `seeds` of them; the first of each has a recording.
pub(crate) fn of_simulation(
    origin: &Origin,
    workload: &str,
    trials: &[Trial],
    seeds: usize,
) -> String {
    let sections = match trials {
        [only] => vec![
            ("summary", "Summary", headlines(only)),
            (
                "plots",
                "Over time",
                only.recording.as_ref().map(|it| plots_of_one(only, it)).unwrap_or_default(),
            ),
            ("figures", "Owners", card("Figures by owner", by_owner(only))),
            ("end", "At the end", only.recording.as_ref().map(at_the_end).unwrap_or_default()),
        ],
        _ => vec![
            ("figures", "Comparison", card("Comparison", comparison(trials, seeds))),
            ("plots", "Over time", plots_of_several(trials, seeds)),
        ],
    };
    document(origin, workload, &sections)
}

fn headlines(trial: &Trial) -> Markup {
    let measures = measures(from_ref(trial));
    html! {
        p { (trial.headline()) }
        dl.tiles {
            @for measure in measures.iter().filter(|it| HEADLINES.contains(&&*it.key)) {
                (tile(&measure.label, measure.cell(&trial.summary.overall), ""))
            }
        }
    }
}

fn line(label: &str, recording: &Recording, gauge: impl Fn(&Period) -> Option<f64>) -> Line {
    let points = recording.periods.iter().map(|period| (period.seconds, gauge(period))).collect();
    Line { label: label.to_owned(), points }
}

fn plots_of_one(trial: &Trial, recording: &Recording) -> Markup {
    let mut owners: Vec<_> = trial.summary.owners.iter().enumerate().collect();
    let total =
        |owner: usize| recording.periods.iter().map(|it| it.cpu_by_owner[owner]).sum::<f64>();
    owners.sort_by(|a, b| total(b.0).total_cmp(&total(a.0)));
    let of_owners = owners.iter().take(MOST_LINES).map(|&(position, it)| {
        line(&it.owner, recording, |period| Some(100.0 * period.cpu_by_owner[position]))
    });
    html! {
        div.plots {
            @for (title, gauges) in PLOTS {
                @let lines = gauges.iter().map(|(label, gauge)| line(label, recording, gauge));
                (plot(title, &lines.collect::<Vec<_>>()))
            }
            (plot("CPU reserved by the largest owners, %", &of_owners.collect::<Vec<_>>()))
        }
        @if let Some(first) = recording.periods.first() {
            p.quiet {
                "Each point is a count so far, or the mean of the " (span(first.seconds))
                " before it."
            }
        }
    }
}

fn plots_of_several(trials: &[Trial], seeds: usize) -> Markup {
    let recorded = || trials.iter().filter_map(|trial| Some((trial, trial.recording.as_ref()?)));
    let lines = |gauge: Gauge| -> Vec<Line> {
        let label = |trial: &Trial| format!("{}, {}", trial.cluster, trial.strategy);
        recorded().take(MOST_LINES).map(|(trial, it)| line(&label(trial), it, gauge)).collect()
    };
    html! {
        div.plots {
            @for (title, gauges) in PLOTS {
                @let (label, gauge) = gauges[0];
                (plot(&format!("{title} ({label})"), &lines(gauge)))
            }
        }
        @if seeds > 1 { (nothing("The plots are of the first seed.")) }
        @if recorded().count() > MOST_LINES {
            (nothing(&format!("Only the first {MOST_LINES} columns are plotted.")))
        }
    }
}

fn by_owner(trial @ Trial { summary, .. }: &Trial) -> Markup {
    let headings = summary.owners.iter().map(|it| figure_column(&it.owner));
    let shares = html! {
        @for it in &summary.owners {
            td.figure { @for (pool, share) in &it.shares {
                div {
                    @if it.shares.len() > 1 { (pool) ": " }
                    (percent(share.actual)) " of " (percent(share.fair))
                }
            } }
        }
    };
    let rows = html! {
        @for measure in &measures(from_ref(trial)) {
            tr {
                th scope="row" { (measure.label) }
                td.figure { (measure.cell(&summary.overall)) }
                @for it in &summary.owners { td.figure { (measure.cell(&it.figures)) } }
            }
        }
        tr { th scope="row" { "Actual share, of the fair one" } td {} (shares) }
    };
    table([text_column("Figure"), figure_column("All")].into_iter().chain(headings), rows)
}

fn comparison(trials: &[Trial], seeds: usize) -> Markup {
    let contenders = &Contender::all(trials, seeds);
    let heading = |it: &Contender<'_>| {
        html! {
            th.figure scope="col" { span.name { (it.cluster) } br; (it.strategy) }
        }
    };
    let rows = html! {
        @for measure in &measures(trials) {
            tr {
                th scope="row" { (measure.label) }
                @for contender in contenders { td.figure { (contender.cell(measure)) } }
            }
        }
    };
    html! {
        (table([text_column("Figure")].into_iter().chain(contenders.iter().map(heading)), rows))
        @if seeds > 1 {
            (nothing(&format!("The mean of {}, ± one standard deviation.", counted(seeds, "seed"))))
        }
    }
}

fn at_the_end(Recording { end, .. }: &Recording) -> Markup {
    let scene = Scene::new(end.cluster.clone(), &end.topologies, end.running.clone());
    let health = HealthReport::default();
    let gauges = Recorded::new(&end.state, &health);
    let sheet = Sheet { scene: &scene, gauges: &gauges, medium: Medium::Report(&[]) };
    html! {
        @if !scene.residents.is_empty() {
            h2.part { "At the end" } (summary::cluster(&scene)) (racks(&sheet))
        }
    }
}
