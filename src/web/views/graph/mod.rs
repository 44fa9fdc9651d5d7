//! A topology as a drawing, with each stream coloured by how far its tuples travel.

mod layout;

use maud::{Markup, html};

use super::reach;
use crate::model::{Component, Role, Topology};
use crate::placement::NetworkCost;
use crate::web::parts::{cores, memory, nothing};
use crate::wording::{counted, percent};
use layout::{BOX_HEIGHT, Layout};

/// Beyond these a drawing is of no use.
const MOST_COMPONENTS: usize = 200;
const MOST_STREAMS: usize = 800;
const MOST_LETTERS: usize = 22;
const LETTER_WIDTH: f64 = 7.9;
const NARROWEST_BOX: f64 = 112.0;
const GAP: f64 = 76.0;
const MARGIN: f64 = 14.0;
/// A wider drawing scrolls, as it would be too small to read if it were shrunk to fit.
const WIDEST_SHRUNK: f64 = 1900.0;
const ARROW: f64 = 8.0;

/// `costs` has each stream's cost and rate, if the topology runs in full.
pub(super) fn draw(topology: &Topology, costs: Option<&[(NetworkCost, f64)]>) -> Markup {
    let spec = topology.spec();
    if spec.components.len() > MOST_COMPONENTS || spec.streams.len() > MOST_STREAMS {
        return nothing("It is too large to draw here; `rackwise graph` prints it for Graphviz.");
    }
    let letters = spec.components.iter().map(|it| it.id.chars().count().min(MOST_LETTERS)).max();
    let box_width = (letters.unwrap_or(0) as f64 * LETTER_WIDTH + 24.0).max(NARROWEST_BOX).round();
    let drawing = Drawing { layout: Layout::of(topology), box_width };
    let width = drawing.left(drawing.layout.columns) - GAP + MARGIN;
    let height = (drawing.layout.height + 2.0 * MARGIN).round();
    let busiest = topology.flows().map(|flow| flow.rate).fold(f64::MIN_POSITIVE, f64::max);
    let streams = spec.streams.iter().zip(topology.flows());
    html! {
        div.graph.scroll tabindex="0" role="group" aria-label="The components and their streams" {
            svg.fits[width <= WIDEST_SHRUNK] width=(width) height=(height)
                viewBox={ "0 0 " (width) " " (height) } {
                @for (index, (stream, flow)) in streams.enumerate() {
                    @let network = costs.map(|costs| costs[index].0);
                    @let (line, arrow) = drawing.stream(index, flow.to);
                    @let thickness = 1.25 + 2.75 * (flow.rate / busiest).sqrt();
                    g.stream.(reach::class(network.map(NetworkCost::reach))) {
                        title {
                            (stream.from) " → " (stream.to) " (" (stream.grouping) ")"
                            @if let Some(network) = network { (travel(network)) }
                        }
                        path d=(line) stroke-width=(format!("{thickness:.1}")) {}
                        path.arrow d=(arrow) {}
                    }
                }
                @for (index, component) in spec.components.iter().enumerate() {
                    (drawing.component(index, component))
                }
            }
        }
    }
}

fn travel(network: NetworkCost) -> String {
    let [worker, node, rack] =
        [network.cross_worker, network.cross_node, network.cross_rack].map(percent);
    format!(": {worker} of its tuples leave their worker, {node} their node, {rack} their rack")
}

struct Drawing {
    layout: Layout,
    box_width: f64,
}

impl Drawing {
    fn left(&self, column: usize) -> f64 {
        MARGIN + column as f64 * (self.box_width + GAP)
    }

    /// The middle of a spot's left edge.
    fn at(&self, spot: usize) -> (f64, f64) {
        let spot = &self.layout.spots[spot];
        (self.left(spot.column), (spot.y + MARGIN).round())
    }

    fn component(&self, index: usize, component: &Component) -> Markup {
        let ((x, y), request) = (self.at(index), &component.request);
        let (middle, is_spout) = (x + self.box_width / 2.0, component.role == Role::Spout);
        let executors = counted(component.executors() as usize, "executor");
        html! {
            g.component.spout[is_spout] {
                title {
                    (component.id) ", a " (component.role) ": " (executors) " of "
                    (cores(request.cpu)) " and " (memory(request.heap_mb + request.off_heap_mb))
                }
                rect x=(x) y=(y - BOX_HEIGHT / 2.0) width=(self.box_width) height=(BOX_HEIGHT)
                    rx=(if is_spout { BOX_HEIGHT / 2.0 } else { 6.0 }) {}
                text x=(middle) y=(y - 3.0) { (shortened(&component.id)) }
                text.quiet x=(middle) y=(y + 13.0) { (executors) }
            }
        }
    }

    /// The paths of a stream's line, and of the arrowhead at its receiver.
    fn stream(&self, index: usize, receiver: usize) -> (String, String) {
        let route = &self.layout.routes[index];
        if route.len() == 1 {
            let (x, y) = self.at(receiver);
            let (x, y) = (x + self.box_width / 2.0, y - BOX_HEIGHT / 2.0);
            let arrow = format!("M{} {y}l-4.5 -{ARROW}h9z", x + 12.0);
            return (format!("M{} {y}c0 -22 24 -22 24 -{ARROW}", x - 12.0), arrow);
        }
        let last = route.len() - 1;
        let mut points: Vec<(f64, f64)> = route.iter().map(|&spot| self.at(spot)).collect();
        points[0] = (points[0].0 + self.box_width, self.port(index, |it| [it[0], it[1]]));
        points[last].1 = self.port(index, |it| [it[it.len() - 1], it[it.len() - 2]]);
        let (end, back) = if route[0] == receiver { (0, ARROW) } else { (last, -ARROW) };
        let arrow = format!("M{} {}l{back} -4.5v9z", points[end].0, points[end].1);
        points[end].0 += back;
        let (mut x, mut y) = points[0];
        let mut line = format!("M{x} {y}");
        for (position, &(to_x, to_y)) in points.iter().enumerate().skip(1) {
            let middle = (x + to_x) / 2.0;
            line += &format!("C{middle} {y} {middle} {to_y} {to_x} {to_y}");
            (x, y) = (to_x + self.box_width, to_y);
            if position < last {
                line += &format!("H{x}");
            }
        }
        (line, arrow)
    }

    /// Where a stream meets a box. Those on one side of it fan out in the order of where they go.
    /// `end` picks that box of a route, and the spot next to it.
    fn port(&self, index: usize, end: impl Fn(&[usize]) -> [usize; 2]) -> f64 {
        let [component, next] = end(&self.layout.routes[index]);
        let routes = self.layout.routes.iter().enumerate().filter(|(_, route)| route.len() > 1);
        let fan =
            routes.map(|(other, route)| (other, end(route))).filter(|it| it.1[0] == component);
        let fan: Vec<(f64, usize)> =
            fan.map(|(other, [_, next])| (self.at(next).1, other)).collect();
        let above = fan.iter().filter(|&&other| other < (self.at(next).1, index)).count();
        let step = (BOX_HEIGHT * 0.6 / fan.len() as f64).min(10.0);
        (self.at(component).1 + step * (above as f64 - (fan.len() - 1) as f64 / 2.0)).round()
    }
}

/// Names often differ only at their ends, so the middle is what goes.
fn shortened(name: &str) -> String {
    let letters: Vec<char> = name.chars().collect();
    if letters.len() <= MOST_LETTERS {
        return name.to_owned();
    }
    let kept = (MOST_LETTERS - 1) / 2;
    letters[..kept].iter().chain(&['…']).chain(&letters[letters.len() - kept..]).collect()
}
