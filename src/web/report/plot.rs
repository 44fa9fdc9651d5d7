//! Lines over time.

use std::io;

use maud::{Markup, PreEscaped, html};
use plotters::prelude::*;

use crate::web::parts::{card, count, nothing};
use crate::wording::unit_of_time;

const SIZE: (u32, u32) = (620, 230);
/// As many as the style sheet can tell apart, by colour and by dashes.
pub(super) const MOST_LINES: usize = 6;

pub(super) struct Line {
    pub label: String,
    /// Seconds since the start, and the value then; the line breaks where there is none.
    pub points: Vec<(f64, Option<f64>)>,
}

pub(super) fn plot(title: &str, lines: &[Line]) -> Markup {
    let body = html! {
        // plotters is given numbers only, so no name can get into its markup.
        @if let Ok(svg) = draw(lines) {
            div.plot role="img" aria-label=(title) { (PreEscaped(svg)) }
        } @else { (nothing("It could not be drawn.")) }
        ul.legend {
            @for (index, line) in lines.iter().enumerate() {
                li {
                    svg.sample aria-hidden="true" {
                        polyline points="0,5 26,5" stroke={ "#00000" (index + 1) } {}
                    }
                    span.name { (line.label) }
                }
            }
        }
    };
    card(title, body)
}

/// Each line's colour is only its number, by which the style sheet finds it and themes it.
fn draw(lines: &[Line]) -> Result<String, DrawingAreaErrorKind<io::Error>> {
    let points = lines.iter().flat_map(|line| &line.points);
    let end = points.clone().map(|point| point.0).fold(1.0, f64::max);
    let top = points.filter_map(|point| point.1).fold(0.0, f64::max);
    let (unit, unit_name) = unit_of_time(end);
    let mut svg = String::new();
    let area = SVGBackend::with_string(&mut svg, SIZE).into_drawing_area();
    let mut chart = ChartBuilder::on(&area)
        .margin(8)
        .margin_right(22)
        .x_label_area_size(22)
        .y_label_area_size(52)
        .build_cartesian_2d(0.0..end / unit, 0.0..if top > 0.0 { top * 1.05 } else { 1.0 })?;
    chart
        .configure_mesh()
        .max_light_lines(0)
        .x_labels(8)
        .y_labels(6)
        .x_label_formatter(&|&time| format!("{} {unit_name}", label(time)))
        .y_label_formatter(&|&value| label(value))
        .draw()?;
    for (number, line) in (1..).zip(lines) {
        for stretch in line.points.split(|point| point.1.is_none()).filter(|it| !it.is_empty()) {
            let stretch = stretch.iter().filter_map(|&(time, value)| Some((time / unit, value?)));
            chart.draw_series(LineSeries::new(stretch, RGBColor(0, 0, number)))?;
        }
    }
    area.present()?;
    drop((chart, area));
    Ok(svg)
}

fn label(value: f64) -> String {
    if value >= 1000.0 { count(value.round()) } else { ((value * 1e4).round() / 1e4).to_string() }
}
