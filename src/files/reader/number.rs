//! Numbers and sizes that are written as text.

use super::Complaint;

/// Each unit's spellings, with its size as a power of 1024 MB. As in the JVM, all are binary.
const UNITS: [(&[&str], i32); 5] = [
    (&["b"], -2),
    (&["k", "kb", "ki", "kib"], -1),
    (&["", "m", "mb", "mi", "mib"], 0),
    (&["g", "gb", "gi", "gib"], 1),
    (&["t", "tb", "ti", "tib"], 2),
];

pub(super) fn parse_number(text: &str) -> Result<f64, Complaint> {
    let text = text.trim();
    text.parse().or_else(|_| text.replace('_', "").parse()).map_err(|_| {
        if text.contains(',') {
            Complaint::new(
                format!("`{text}` is ambiguous: a comma can mark thousands or a fraction"),
                "write thousands without a separator (1024), and fractions with a point (1.5)",
            )
        } else {
            Complaint::new(format!("`{text}` is not a number"), "write a plain number, such as 400")
        }
    })
}

/// A number, or a percentage.
pub(super) fn parse_ratio(text: &str) -> Result<f64, Complaint> {
    match text.trim().strip_suffix('%') {
        Some(percent) => Ok(parse_number(percent)? / 100.0),
        None => parse_number(text),
    }
}

pub(crate) fn parse_megabytes(text: &str) -> Result<f64, Complaint> {
    let text = text.trim();
    let digits = text.trim_end_matches(char::is_alphabetic);
    let unit = text[digits.len()..].to_ascii_lowercase();
    match UNITS.iter().find(|(spellings, _)| spellings.contains(&unit.as_str())) {
        Some(&(_, power)) if !digits.is_empty() => Ok(parse_number(digits)? * 1024_f64.powi(power)),
        _ => Err(Complaint::new(
            format!("`{text}` is not a size"),
            "write a number of MB, or a number and one of B, KiB, MiB, GiB and TiB",
        )),
    }
}
