//! Slurm's `topology.conf`. A leaf switch, a block or a ring is a rack.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::rc::Rc;

use petgraph::algo::toposort;
use petgraph::graph::{DiGraph, NodeIndex};

use super::host_list;
use super::reading::{MAX_NAMES, MapFile, Reading, Spot};
use crate::files::Severity;
use crate::files::disk::resolved;
use crate::files::reader::Complaint;
use crate::model::excess;

const MAX_INCLUDES: usize = 2_000;
const MAX_INCLUDE_DEPTH: usize = 16;
const NAME_KEYS: [&str; 3] = ["switchname", "blockname", "ringname"];

#[derive(Default)]
struct Tree {
    /// With where each is defined, and the switches below it.
    switches: BTreeMap<String, (Spot, Vec<String>)>,
    /// The files being read, outermost first.
    open: Vec<PathBuf>,
    includes: usize,
    /// Keys that say nothing about racks.
    left_out: BTreeSet<String>,
}

pub(super) fn is_statement(line: &str) -> bool {
    let key = line.split_once('=').map_or("", |(key, _)| key.trim());
    NAME_KEYS.iter().any(|name| name.eq_ignore_ascii_case(key))
        || included(line).is_some_and(|path| !path.contains(char::is_whitespace))
}

fn included(line: &str) -> Option<&str> {
    let (word, path) = line.split_once(char::is_whitespace)?;
    word.eq_ignore_ascii_case("include").then(|| path.trim().trim_matches('"'))
}

pub(super) fn read(reading: &mut Reading<'_>, file: &Rc<MapFile>) {
    let mut tree = Tree::default();
    tree.read_file(reading, file);
    tree.check(reading);
    let upper = tree.switches.iter().filter(|(_, (_, below))| !below.is_empty());
    let upper: Vec<_> = upper.map(|(name, _)| name).collect();
    if !upper.is_empty() {
        let upper = host_list(&upper);
        reading.notices.push(format!("the switches above the leaves are left out: {upper}"));
    }
    if !tree.left_out.is_empty() {
        reading.notices.push(format!("keys left out: {}", super::word_list(&tree.left_out)));
    }
}

impl Tree {
    fn read_file(&mut self, reading: &mut Reading<'_>, file: &Rc<MapFile>) {
        self.open.push(resolved(&file.path).unwrap_or_default());
        let mut lines = file.text.lines().map(|it| it.split('#').next().unwrap_or(it).trim_end());
        while let Some(first) = lines.next().filter(|_| !reading.is_hopeless()) {
            let mut statement = first.to_owned();
            while statement.ends_with('\\') {
                statement.pop();
                statement += lines.next().unwrap_or_default();
            }
            let at = file.spot_of(first);
            match included(statement.trim()) {
                Some(path) => self.include(reading, file, &at, path),
                None if statement.trim().is_empty() => {}
                None => {
                    let result = self.read_statement(reading, &at, &statement);
                    result.unwrap_or_else(|wrong| reading.error(&at, wrong));
                }
            }
        }
        self.open.pop();
    }

    fn include(&mut self, reading: &mut Reading<'_>, from: &MapFile, at: &Spot, name: &str) {
        let path = from.path.with_file_name("").join(name);
        self.includes += 1;
        let fault = excess("included files", self.includes as u64, MAX_INCLUDES)
            .or_else(|| excess("levels of includes", self.open.len() as u64, MAX_INCLUDE_DEPTH));
        if resolved(&path).is_ok_and(|path| self.open.contains(&path)) {
            let message = format!("`{name}` includes itself, directly or through other files");
            reading.error(at, Complaint::new(message, "remove this line"));
        } else if let Some(fault) = fault {
            reading.error(at, fault);
        } else if path.exists() && !path.is_file() {
            let message = format!("`{name}` is not an ordinary file");
            reading.error(at, Complaint::new(message, "name a file of switches"));
        } else {
            match reading.open(&path) {
                Ok(file) => self.read_file(reading, &file),
                Err(report) => reading.fail(report),
            }
        }
    }

    fn read_statement(
        &mut self,
        reading: &mut Reading<'_>,
        at: &Spot,
        statement: &str,
    ) -> Result<(), Complaint> {
        let wrong = |message: &str| {
            Complaint::new(message, "write `SwitchName=s1 Nodes=n[01-20]`, or `Switches=s[1-4]`")
        };
        let (mut name, mut nodes, mut below, mut is_switch) = (None, None, None, false);
        for (key, value) in pairs(statement).ok_or_else(|| wrong("this is not `Key=value`"))? {
            let known = match key.to_ascii_lowercase().as_str() {
                "nodes" => &mut nodes,
                "switches" => &mut below,
                "linkspeed" | "blocksizes" => {
                    self.left_out.insert(key.to_owned());
                    continue;
                }
                lower if NAME_KEYS.contains(&lower) => {
                    is_switch = lower == NAME_KEYS[0];
                    &mut name
                }
                _ => return Err(wrong(&format!("unknown key `{key}`"))),
            };
            if known.replace(value).is_some() {
                return Err(wrong(&format!("`{key}` is given twice")));
            }
        }
        let name = match (name, nodes, below) {
            (None, None, None) => return Ok(()),
            (None, ..) => return Err(wrong("this line names no switch, block or ring")),
            (_, Some(_), Some(_)) => return Err(wrong("a switch has nodes or switches, not both")),
            (_, None, None) if is_switch => return Err(wrong("this switch has nothing below it")),
            (Some(name), ..) => name,
        };
        let mut expand = |list: Option<&str>| -> Vec<String> {
            list.into_iter().flat_map(patterns).flat_map(|it| reading.expand(at, it)).collect()
        };
        let (nodes, below) = (expand(nodes), expand(below));
        nodes.iter().for_each(|host| reading.add(at, &[host], name));
        if let Some((earlier, _)) = self.switches.insert(name.to_owned(), (at.clone(), below)) {
            let twice = Complaint::new(format!("`{name}` is defined twice"), "join the two lines");
            reading.note(Severity::Error, at, &twice, Some(&earlier));
        }
        excess("switches", self.switches.len() as u64, MAX_NAMES)
            .map_or(Ok(()), |it| Err(it.into()))
    }

    /// Refuses what Slurm refuses: an undefined switch, and a cycle.
    fn check(&self, reading: &mut Reading<'_>) {
        let mut graph = DiGraph::<_, ()>::new();
        let ids: BTreeMap<&String, NodeIndex> = self
            .switches
            .iter()
            .map(|(name, (at, _))| (name, graph.add_node((name, at))))
            .collect();
        for (name, (at, below)) in &self.switches {
            let undefined: Vec<_> = below.iter().filter(|it| !ids.contains_key(it)).collect();
            if !undefined.is_empty() {
                let message = format!("`{name}` has undefined switches: {}", host_list(&undefined));
                reading.error(at, Complaint::new(message, "define them, or remove them here"));
            }
            for &lower in below.iter().filter_map(|it| ids.get(it)) {
                graph.add_edge(ids[name], lower, ());
            }
        }
        if let Err(cycle) = toposort(&graph, None) {
            let (name, at) = graph[cycle.node_id()];
            let fix = "remove it from the `Switches` of those below it";
            reading.error(at, Complaint::new(format!("`{name}` is below itself"), fix));
        }
    }
}

/// `Key=value` words. There may be spaces around the sign, and quotes around the value.
fn pairs(statement: &str) -> Option<Vec<(&str, &str)>> {
    let (mut pairs, mut rest) = (Vec::new(), statement.trim());
    while !rest.is_empty() {
        let (key, after) = rest.split_once('=')?;
        let after = after.trim_start();
        let (value, after) = match after.strip_prefix('"') {
            Some(quoted) => quoted.split_once('"')?,
            None => after.split_at(value_end(after)),
        };
        pairs.push((key.trim(), Some(value).filter(|value| !value.is_empty())?));
        rest = after.trim_start();
    }
    Some(pairs)
}

/// The first space that does not follow a comma, as the indent of a continued list does.
fn value_end(text: &str) -> usize {
    let mut in_list = false;
    let ends = |character: char| {
        in_list = character == ',' || in_list && character.is_whitespace();
        character.is_whitespace() && !in_list
    };
    text.find(ends).unwrap_or(text.len())
}

/// Splits a host list at the commas and spaces outside brackets.
fn patterns(list: &str) -> impl Iterator<Item = &str> {
    let mut is_inside = false;
    let pieces = list.split(move |character: char| {
        is_inside = character == '[' || is_inside && character != ']';
        !is_inside && (character == ',' || character.is_whitespace())
    });
    pieces.filter(|piece| !piece.is_empty())
}
