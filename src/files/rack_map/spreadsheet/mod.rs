//! CSV from a spreadsheet or from NetBox.

mod header;
mod sizes;

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;
use std::sync::Arc;

use csv::StringRecord;

use super::reading::{MAX_NAMES, MapFile, Reading, Spot};
use super::{Entry, Facts, host_list, is_address, word_list};
use crate::files::Diagnostic;
use crate::files::hosts::is_host_name;
use crate::files::reader::Complaint;
use crate::model::limits::MAX_SLOTS_PER_NODE;
use crate::model::{Amount, Keyword, NodeState, excess};
use header::{Field, Header, field_of, rows};

/// A role with one of these words is not a server's.
const EQUIPMENT: &str = "switch router pdu ups panel firewall console spine leaf tor patch \
                         power cable shelf wireless ap modem balancer ats";
const PLACES: [(Field, &str); 2] = [(Field::Site, "site"), (Field::Location, "location")];

pub(super) fn has_header(text: &str) -> bool {
    Header::find(text).is_some()
}

/// Whether two words are the titles of columns, and not a host and its rack.
pub(super) fn are_titles(host: &str, rack: &str) -> bool {
    let field = |title| field_of(title).map(|(field, ..)| field);
    rack.get(..4).is_some_and(|start| start.eq_ignore_ascii_case("rack"))
        && field(rack) == Some(Field::Rack)
        && matches!(field(host), Some(Field::Host | Field::Address))
}

struct Sheet {
    header: Header,
    cpu_unit: &'static str,
    memory_unit: &'static str,
    /// Hosts, by what is to be said of them.
    remarks: BTreeMap<String, Vec<String>>,
}

pub(super) fn read(reading: &mut Reading<'_>, file: &Rc<MapFile>) {
    let Some(header) = Header::find(&file.text) else {
        let fix = "add a row that names the columns, such as `host,rack,cores,memory_gb`";
        return reading.fail(Diagnostic::error(file.whole(), "no header row was found", fix));
    };
    let mut unit = |field, likely| unit_of(reading, file, &header, field, likely);
    let cpu_unit = unit(Field::Cpu, sizes::likely_cpu_unit as fn(&[f64]) -> &'static str);
    let memory_unit = unit(Field::Memory, sizes::likely_memory_unit);
    let body = body(file, &header);
    let mut sheet = Sheet { header, cpu_unit, memory_unit, remarks: BTreeMap::new() };
    for (count, (at, row)) in body.enumerate() {
        if let Some(fault) = excess("rows", count as u64 + 1, MAX_NAMES) {
            return reading.error(&at, fault);
        }
        match sheet.read_row(reading, &at, &row) {
            _ if reading.is_hopeless() => return,
            Ok(()) => {}
            Err(wrong) => reading.error(&at, wrong),
        }
    }
    PLACES.into_iter().for_each(|(_, label)| reading.tell_racks_apart(label));
    let remarks = sheet.remarks.iter();
    reading
        .notices
        .extend(remarks.map(|(remark, hosts)| format!("{remark}: {}", host_list(hosts))));
    let unused = sheet.header.unused_titles();
    if !unused.is_empty() {
        reading.notices.push(format!("columns left out: {}", word_list(unused)));
    }
}

/// The rows below the header, but for empty ones, comments and the header's repeats.
fn body<'f>(
    file: &'f Rc<MapFile>,
    header: &Header,
) -> impl Iterator<Item = (Spot, StringRecord)> + use<'f> {
    let records = rows(&file.text, header.separator).into_records().map_while(Result::ok);
    let titles = header.titles.clone();
    records.skip(header.row + 1).filter_map(move |row| {
        let is_comment = row.get(0)?.starts_with("# ") || row.len() == 1 && row[0].starts_with('#');
        let is_data = row.iter().any(|cell| !cell.is_empty()) && row != titles && !is_comment;
        let rest = file.text.get(row.position()?.byte() as usize..)?;
        is_data.then(|| (file.spot_of(rest.trim_start_matches(['\r', '\n'])), row))
    })
}

/// The unit that a column's title names, or else the one that its numbers suggest, with a notice.
fn unit_of(
    reading: &mut Reading<'_>,
    file: &Rc<MapFile>,
    header: &Header,
    field: Field,
    likely: fn(&[f64]) -> &'static str,
) -> &'static str {
    let Some(column) = header.columns.get(&field) else { return "" };
    column.unit.unwrap_or_else(|| {
        let numbers = body(file, header).take(MAX_NAMES).filter_map(|(_, row)| {
            let (digits, unit) = sizes::split_unit(header.cell(&row, field)?);
            let is_bare = unit.is_empty() && !is_total(header, &row);
            sizes::number(digits, true, header.separator).ok().filter(|_| is_bare)
        });
        let numbers: Vec<_> = numbers.collect();
        let (unit, title) = (likely(&numbers), &column.title);
        if !numbers.is_empty() {
            let choices = if field == Field::Cpu { "cores or points" } else { "MB or GB" };
            reading.notices.push(format!(
                "the column `{title}` names no unit and was read as {unit}; to choose, add \
                 {choices} to its title"
            ));
        }
        unit
    })
}

fn is_total(header: &Header, row: &StringRecord) -> bool {
    let first = row.iter().find(|cell| !cell.is_empty()).unwrap_or_default().to_lowercase();
    let is_word = ["total", "totals", "sum", "subtotal", "grand total"];
    is_word.contains(&first.trim_end_matches(':'))
        && (header.cell(row, Field::Rack).is_none() || header.cell(row, Field::Host).is_none())
}

impl Sheet {
    fn read_row(
        &mut self,
        reading: &mut Reading<'_>,
        at: &Spot,
        row: &StringRecord,
    ) -> Result<(), Complaint> {
        if row.iter().skip(self.header.titles.len()).any(|cell| !cell.is_empty()) {
            let fix = "put quotes around a cell that holds the separator, or name the column";
            return Err(Complaint::new("this row has more cells than the header", fix));
        }
        if self.hides_rows(row) {
            let message =
                "a quoted cell here runs over lines that look like rows, which are not read";
            reading.warn(at, Complaint::new(message, "close its quote on this line, or remove it"));
        }
        let [name, address, rack, role] = [Field::Host, Field::Address, Field::Rack, Field::Role]
            .map(|field| self.header.cell(row, field));
        let address = address.and_then(|it| it.split('/').next()).filter(|it| is_address(it));
        let name = name.or(address);
        if !is_wanted(role, &reading.options.roles) {
            let role = role.unwrap_or_default();
            let remark = format!("left out for the role `{role}` (--role chooses the roles)");
            self.remark(remark, name.unwrap_or("(no name)"));
            return Ok(());
        }
        let is_note = row.iter().filter(|cell| !cell.is_empty()).count() == 1
            && name.is_some_and(|name| !is_host_name(name) && !name.contains('['));
        let Some(name) = name.filter(|_| !is_note && !is_total(&self.header, row)) else {
            let fix = "give it a name, or remove it";
            reading.warn(at, Complaint::new("this row is skipped: it names no host", fix));
            return Ok(());
        };
        // An inventory also lists spares and the like, under names that are descriptions.
        if name.contains(' ') && !name.contains(['[', ',']) {
            let message = format!("this row is skipped: `{name}` is not a host name");
            reading.warn(
                at,
                Complaint::new(message, "write its name without spaces, if it is a node"),
            );
            return Ok(());
        }
        let facts = Arc::new(self.facts_of(name, row)?);
        let mut machines = vec![[name].into_iter().chain(address).map(String::from).collect()];
        if name.contains('[') {
            machines = reading.expand(at, name).into_iter().map(|host| vec![host]).collect();
        }
        for names in machines {
            let (rack, facts) = (rack.map(String::from), Arc::clone(&facts));
            reading.add_entry(at, Entry { names, rack, facts });
        }
        Ok(())
    }

    /// A quote that is left open takes the rows below it into its cell.
    fn hides_rows(&self, row: &StringRecord) -> bool {
        let separator = char::from(self.header.separator);
        let mut lines = row.iter().flat_map(|cell| cell.lines().skip(1));
        lines.any(|line| line.split(separator).count() >= self.header.titles.len())
    }

    fn facts_of(&mut self, name: &str, row: &StringRecord) -> Result<Facts, Complaint> {
        let (cell, separator) = (|field| self.header.cell(row, field), self.header.separator);
        let cpu = cell(Field::Cpu).map(|it| sizes::cpu(it, self.cpu_unit, separator));
        let memory = cell(Field::Memory).map(|it| sizes::memory(it, self.memory_unit, separator));
        let gpus =
            cell(Field::Gpu).map(|it| sizes::amount(it, sizes::number(it, true, separator)?));
        let gpus = gpus.transpose()?.filter(|&count| count != Amount::ZERO);
        let label = |(field, label): (_, &str)| {
            let words: Vec<_> = cell(field)?.split_whitespace().collect();
            Some((label.to_owned(), words.join(" ")))
        };
        let status = cell(Field::Status);
        let facts = Facts {
            cpu: cpu.transpose()?,
            memory_mb: memory.transpose()?,
            slots: cell(Field::Slots).map(|it| slots(it, separator)).transpose()?,
            resources: gpus.map(|count| ("gpu".to_owned(), count)).into_iter().collect(),
            labels: PLACES.into_iter().filter_map(label).collect(),
            taints: BTreeSet::new(),
            state: status.and_then(state_of).unwrap_or_default(),
        };
        match status.map(|status| (status, state_of(status))) {
            None | Some((_, Some(NodeState::Active))) => {}
            Some((status, _)) => {
                self.remark(format!("the status `{status}` was read as {}", facts.state), name);
            }
        }
        Ok(facts)
    }

    fn remark(&mut self, remark: String, host: &str) {
        self.remarks.entry(remark).or_default().push(host.to_owned());
    }
}

fn is_wanted(role: Option<&str>, chosen: &[String]) -> bool {
    let role = role.unwrap_or_default().to_lowercase();
    if !chosen.is_empty() {
        return chosen.iter().any(|it| it.to_lowercase() == role);
    }
    let is_equipment = |word: &str| {
        let forms = [Some(word), word.strip_suffix('s'), word.strip_suffix("es")];
        EQUIPMENT.split_whitespace().any(|known| forms.contains(&Some(known)))
    };
    !role.split(|it: char| !it.is_alphanumeric()).any(is_equipment)
}

fn slots(cell: &str, separator: u8) -> Result<u16, Complaint> {
    let number = sizes::number(cell, true, separator)?;
    if number.fract() == 0.0 && (0.0..=MAX_SLOTS_PER_NODE as f64).contains(&number) {
        return Ok(number as u16);
    }
    let fix = format!("write a whole number from 0 to {MAX_SLOTS_PER_NODE}");
    Err(Complaint::new(format!("`{cell}` is not a number of slots"), fix))
}

fn state_of(status: &str) -> Option<NodeState> {
    NodeState::from_word(status).or(match status.to_lowercase().as_str() {
        "up" | "online" | "ready" | "ok" | "in service" | "production" => Some(NodeState::Active),
        "planned" | "staged" | "inventory" | "maintenance" | "spare" => Some(NodeState::Cordoned),
        "decommissioning" => Some(NodeState::Draining),
        "offline" | "failed" | "down" | "inactive" | "retired" | "decommissioned" => {
            Some(NodeState::Dead)
        }
        _ => None,
    })
}
