//! Numbers as spreadsheets write them, in the units that their columns name or suggest.

use crate::files::reader::{Complaint, parse_megabytes};
use crate::model::Amount;

/// The unit of a column of CPU whose title names none.
pub(super) fn likely_cpu_unit(numbers: &[f64]) -> &'static str {
    let are_few = numbers.iter().all(|&number| number <= 512.0);
    let are_round = numbers.iter().all(|&number| number >= 100.0 && number % 50.0 == 0.0);
    if are_few && !are_round { "cores" } else { "points" }
}

/// The same for memory.
pub(super) fn likely_memory_unit(numbers: &[f64]) -> &'static str {
    let are_few = numbers.iter().all(|&number| number <= 2048.0);
    if are_few && numbers.iter().any(|&number| number < 1024.0) { "GB" } else { "MB" }
}

/// A cell's number and the unit after it, which may be empty.
pub(super) fn split_unit(cell: &str) -> (&str, &str) {
    let digits = cell.trim_end_matches(|it: char| it.is_alphabetic() || it == '%');
    (digits.trim(), &cell[digits.len()..])
}

pub(super) fn cpu(cell: &str, column_unit: &str, separator: u8) -> Result<Amount, Complaint> {
    let (digits, unit) = split_unit(cell);
    let scale = match if unit.is_empty() { column_unit } else { unit }.to_lowercase().as_str() {
        "points" | "percent" | "pcore" | "%" => 1.0,
        "cores" | "core" | "vcpu" | "vcpus" | "cpus" => 100.0,
        "m" => 0.1,
        _ => return Err(not_a_number(cell)),
    };
    amount(cell, number(digits, scale <= 1.0, separator)? * scale)
}

pub(super) fn memory(cell: &str, column_unit: &str, separator: u8) -> Result<Amount, Complaint> {
    let (digits, unit) = split_unit(cell);
    let unit = if unit.is_empty() { column_unit } else { unit };
    let scale = parse_megabytes(&format!("1{unit}")).map_err(|_| not_a_number(cell))?;
    amount(cell, number(digits, scale <= 1.0, separator)? * scale)
}

pub(super) fn amount(cell: &str, number: f64) -> Result<Amount, Complaint> {
    Amount::from_f64(number).ok_or_else(|| {
        Complaint::new(format!("`{cell}` is negative or too large"), "check the value and its unit")
    })
}

/// Reads either decimal mark, and thousands in any grouping. `1,024` is a thousand and more in a
/// unit that `is_small`, of which no machine has so few; in another it is refused as ambiguous.
pub(super) fn number(text: &str, is_small: bool, separator: u8) -> Result<f64, Complaint> {
    let plain = text.replace(|it: char| it.is_whitespace() || "'’_".contains(it), "");
    let Some(last) = plain.rfind(['.', ',']) else { return finite(text, &plain) };
    let (whole, mark, rest) = (&plain[..last], &plain[last..=last], &plain[last + 1..]);
    let mut groups = whole.split(['.', ',']);
    let first = groups.next().unwrap_or_default();
    if groups.any(|group| group.len() != 3) {
        return Err(not_a_number(text));
    }
    let is_group = rest.len() == 3 && rest.bytes().all(|it| it.is_ascii_digit());
    let may_be_thousands = is_group && (1..=3).contains(&first.len()) && !first.starts_with('0');
    let is_thousands = match (whole.contains(mark), whole.len() > first.len()) {
        (true, _) if !is_group => return Err(not_a_number(text)),
        (true, _) => true,
        (false, has_other_mark) if has_other_mark || !may_be_thousands => false,
        _ if mark == "." && separator == b',' => false,
        _ if is_small => true,
        _ => {
            let message =
                format!("`{text}` is ambiguous: `{mark}` can mark thousands or a fraction");
            return Err(Complaint::new(
                message,
                "write it without thousands, or with two decimals",
            ));
        }
    };
    let point = if is_thousands { "" } else { "." };
    finite(text, &format!("{}{point}{rest}", whole.replace(['.', ','], "")))
}

fn finite(text: &str, plain: &str) -> Result<f64, Complaint> {
    plain.parse().ok().filter(|number: &f64| number.is_finite()).ok_or_else(|| not_a_number(text))
}

fn not_a_number(cell: &str) -> Complaint {
    let fix = "write a number, empty the cell, or rename a column that holds something else";
    Complaint::new(format!("`{cell}` is not a number in a known unit"), fix)
}
