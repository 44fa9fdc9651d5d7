//! Hadoop's lookup tables: `TableMapping`, scripts' data files, and Ambari's and Cloudera's maps.

use std::rc::Rc;

use super::reading::{MAX_NAMES, MapFile, Reading, Spot};
use super::{is_address, is_subnet, spreadsheet};
use crate::files::Diagnostic;
use crate::files::reader::Complaint;

pub(super) const AMBARI_SECTION: &str = "[network_topology]";
/// Names and addresses on one line of a data file.
const MAX_ALIASES: usize = 16;

fn looks_like_host(word: &str) -> bool {
    word.chars().all(|it| it.is_alphanumeric() || "._-:".contains(it))
        && word.starts_with(|it: char| it.is_alphanumeric() || it == ':')
        && (!word.ends_with(':') || is_address(word))
}

fn table_line(line: &str) -> Option<(&str, &str)> {
    let mut words = line.split_whitespace();
    words.next().zip(words.next()).filter(|_| words.next().is_none())
}

pub(super) fn is_table_line(line: &str) -> bool {
    table_line(line).is_some_and(|(host, _)| looks_like_host(host) || is_subnet(host))
}

pub(super) fn read_table(reading: &mut Reading<'_>, file: &Rc<MapFile>) {
    for line in file.lines(&['#']) {
        let at = file.spot_of(line);
        match table_line(line) {
            _ if reading.is_hopeless() => return,
            Some((host, rack)) if spreadsheet::are_titles(host, rack) => {}
            Some((host, rack)) => reading.add(&at, &[host], rack),
            None => {
                let fix = "write `host rack` and nothing else; if a script reads this file, use \
                           --as hadoop-data (`format` under [rack_map])";
                let message = "this line is skipped, as Hadoop skips it: it is not two columns";
                reading.warn(&at, Complaint::new(message, fix));
            }
        }
    }
}

/// A machine's names, and its rack: the word that starts with a slash, or else the last.
pub(super) fn data_line(line: &str) -> Option<(Vec<&str>, &str)> {
    let content = line.split('#').next()?;
    let words = content.split(|it: char| it.is_whitespace() || ",;".contains(it));
    let mut names: Vec<_> = words.filter(|it| !it.is_empty()).take(MAX_ALIASES + 2).collect();
    let path = names.iter().position(|word| word.starts_with('/'));
    let rack = names.remove(path.or(names.len().checked_sub(1))?);
    // Any two words could be a host and a rack, but more than that must look the part.
    let is_plausible = path.is_some()
        || names.iter().any(|name| is_address(name)) && names.len() <= 3 && !is_address(rack)
        || is_table_line(content);
    let is_one_machine = || {
        let mut stems = names.iter().filter(|it| !is_address(it)).map(|it| it.split('.').next());
        names.iter().any(|name| is_address(name))
            || stems.next().is_some_and(|first| stems.all(|stem| stem == first))
    };
    let are_hosts = names.len() <= MAX_ALIASES && names.iter().all(|name| looks_like_host(name));
    (is_plausible && are_hosts && is_one_machine()).then_some((names, rack))
}

pub(super) fn read_data(reading: &mut Reading<'_>, file: &Rc<MapFile>) {
    for line in file.lines(&['#']) {
        let at = file.spot_of(line);
        match data_line(line) {
            _ if reading.is_hopeless() => return,
            Some((names, rack)) if spreadsheet::are_titles(names[0], rack) => {}
            Some((names, rack)) => reading.add(&at, &names, rack),
            None => {
                let message = "this line is skipped: it is not one machine and its rack";
                reading.warn(&at, Complaint::new(message, "write `address name rack`"));
            }
        }
    }
}

pub(super) fn read_ambari(reading: &mut Reading<'_>, file: &Rc<MapFile>) {
    let (mut is_inside, mut pairs) = (true, Vec::new());
    for line in file.lines(&['#', ';']) {
        let at = file.spot_of(line);
        if pairs.len() > MAX_NAMES || reading.is_hopeless() {
            break;
        } else if line.starts_with('[') {
            is_inside = line.eq_ignore_ascii_case(AMBARI_SECTION);
            if !is_inside {
                reading.notices.push(format!("the section {line} is left out"));
            }
        } else if is_inside {
            let pair = line.split_once('=').or_else(|| line.rsplit_once(':'));
            let rack = |rest| str::split(rest, " ;").next().unwrap_or_default().trim();
            match pair.map(|(host, rest)| (host.trim(), rack(rest))) {
                Some((host, rack)) if !rack.is_empty() => pairs.push((at, host, rack)),
                _ => reading.error(&at, Complaint::new("no rack is given", "write `host=/rack`")),
            }
        }
    }
    add_linked(reading, pairs);
}

pub(super) fn read_cloudera(reading: &mut Reading<'_>, file: &Rc<MapFile>) {
    let text = file.text.trim_start();
    let document = match parse_xml(text) {
        Ok(document) => document,
        Err(error) => {
            let fix = "correct it, or copy topology.map again; it may have been cut off";
            let message = format!("not a valid XML map: {error}");
            return reading.fail(Diagnostic::error(file.whole(), &message, fix));
        }
    };
    let mut pairs = Vec::new();
    for node in document.descendants().filter(|node| node.has_tag_name("node")) {
        let at = file.spot_of(&text[node.range()]);
        match node.attribute("name").zip(node.attribute("rack")) {
            Some((host, rack)) => pairs.push((at, host.trim(), rack.trim())),
            None => {
                let fix = "write <node name=\"host\" rack=\"/rack\"/>";
                reading.error(&at, Complaint::new("this node lacks `name` or `rack`", fix));
            }
        }
    }
    add_linked(reading, pairs);
}

fn parse_xml(text: &str) -> Result<roxmltree::Document<'_>, roxmltree::Error> {
    let options =
        roxmltree::ParsingOptions { nodes_limit: 3 * MAX_NAMES as u32, ..Default::default() };
    roxmltree::Document::parse_with_options(text, options)
}

/// Both tools write a machine's name and then its address.
fn add_linked(reading: &mut Reading<'_>, pairs: Vec<(Spot, &str, &str)>) {
    let mut pairs = pairs.into_iter().peekable();
    while let Some((at, host, rack)) = pairs.next() {
        match pairs.next_if(|next| !is_address(host) && is_address(next.1) && next.2 == rack) {
            Some((_, address, _)) => reading.add(&at, &[host, address], rack),
            None => reading.add(&at, &[host], rack),
        }
    }
}
