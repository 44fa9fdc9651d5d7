//! Java's properties files.

use std::path::Path;

use encoding_rs::{Encoding, UTF_8, WINDOWS_1252};

use crate::files::Report;
use crate::files::disk::read_bytes;

const MAX_BYTES: u64 = 16 << 20;
const BLANKS: [char; 3] = [' ', '\t', '\u{c}'];

/// One entry, with its escapes resolved.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Property {
    pub key: String,
    pub value: String,
    /// Where it starts, counted from 1.
    pub line: usize,
}

/// Reads a file of Unicode, or else of Latin-1, which is Java's own encoding for these.
pub(crate) fn read(path: &Path) -> Result<Vec<Property>, Report> {
    let bytes = read_bytes(path, MAX_BYTES)?;
    let encoding: &Encoding = if str::from_utf8(&bytes).is_ok() { UTF_8 } else { WINDOWS_1252 };
    Ok(parse(&encoding.decode(&bytes).0))
}

/// Every entry in order, repeated keys included; in Java the last of those wins.
pub(crate) fn parse(text: &str) -> Vec<Property> {
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
    let mut lines = text.split(['\n', '\r']).map(|line| line.trim_start_matches(BLANKS)).zip(1..);
    let mut properties = Vec::new();
    while let Some((mut piece, line)) = lines.next() {
        if piece.is_empty() || piece.starts_with(['#', '!']) {
            continue;
        }
        let mut entry = String::new();
        while (piece.len() - piece.trim_end_matches('\\').len()) % 2 == 1 {
            entry += &piece[..piece.len() - 1];
            piece = lines.next().map_or("", |(next, _)| next);
        }
        entry += piece;
        let (key, value) = split(&entry);
        properties.push(Property { key: unescape(key), value: unescape(value), line });
    }
    properties
}

fn split(entry: &str) -> (&str, &str) {
    let mut escaped = false;
    let end = entry.find(|letter| {
        let ends = !escaped && (letter == '=' || letter == ':' || BLANKS.contains(&letter));
        escaped = !escaped && letter == '\\';
        ends
    });
    let (key, rest) = entry.split_at(end.unwrap_or(entry.len()));
    let rest = rest.trim_start_matches(BLANKS);
    (key, rest.strip_prefix(['=', ':']).unwrap_or(rest).trim_start_matches(BLANKS))
}

/// Works in UTF-16, since two `\u` escapes may make one character.
fn unescape(mut text: &str) -> String {
    let mut units = Vec::new();
    while let Some((before, after)) = text.split_once('\\') {
        units.extend(before.encode_utf16());
        let code = after.strip_prefix('u').and_then(|digits| digits.get(..4));
        if let Some(unit) = code.and_then(|digits| u16::from_str_radix(digits, 16).ok()) {
            units.push(unit);
            text = &after[5..];
            continue;
        }
        let (letter, rest) = after.split_at(after.ceil_char_boundary(1));
        let meant = match letter {
            "t" => "\t",
            "n" => "\n",
            "r" => "\r",
            "f" => "\u{c}",
            other => other,
        };
        units.extend(meant.encode_utf16());
        text = rest;
    }
    String::from_utf16_lossy(&units) + text
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    #[rstest]
    #[case::equals("a = b c ", "a", "b c ", 1)]
    #[case::colon("# x\\\n! y\n\n a:b=c", "a", "b=c", 4)]
    #[case::blank("a \"b\"", "a", "\"b\"", 1)]
    #[case::bare("a", "a", "", 1)]
    #[case::escaped_key("fe80\\:\\:1=x", "fe80::1", "x", 1)]
    #[case::continued("a=b,\\\r\n   #c\\", "a", "b,#c", 1)]
    #[case::escapes("a=\\u00e9\\ud83d\\ude00\\t\\\\", "a", "é😀\t\\", 1)]
    fn reads_one(#[case] text: &str, #[case] key: &str, #[case] value: &str, #[case] line: usize) {
        let expected = super::Property { key: key.into(), value: value.into(), line };
        assert_eq!(super::parse(text), [expected]);
    }
}
