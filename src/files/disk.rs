//! Text from the disk.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use encoding_rs::{Encoding, UTF_8};

use super::{Diagnostic, Place, Report, json};

/// Reads a file of UTF-8, or of UTF-16 with a byte order mark.
pub(super) fn read_text(path: &Path, max_bytes: u64) -> Result<String, Report> {
    decode_text(&path.to_string_lossy(), &read_bytes(path, max_bytes)?)
}

pub(super) fn read_bytes(path: &Path, max_bytes: u64) -> Result<Vec<u8>, Report> {
    let bytes = read_at_most(path, max_bytes).map_err(|error| unreadable(path, &error))?;
    Ok(bytes.ok_or_else(|| too_large(&path.to_string_lossy(), max_bytes))?)
}

/// Decodes bytes as [`read_text`] does; `name` stands for them in messages.
pub(crate) fn decode_text(name: &str, bytes: &[u8]) -> Result<String, Report> {
    let (encoding, mark) = Encoding::for_bom(bytes).unwrap_or((UTF_8, 0));
    let (text, malformed) = encoding.decode_without_bom_handling(&bytes[mark..]);
    let stray = if malformed { text.find(char::REPLACEMENT_CHARACTER) } else { text.find('\0') };
    match stray {
        None => Ok(text.into_owned()),
        Some(at) => {
            let message = format!("this is not {} text", encoding.name());
            let place = Place::span(name, &text, &(at..at));
            Err(Diagnostic::error(place, &message, "save the file with the UTF-8 encoding").into())
        }
    }
}

/// The first characters of a file of more than `size` bytes. A pipe, which can be read only once,
/// has no size.
pub(super) fn start_if_larger(path: &Path, size: u64) -> Option<String> {
    const START_BYTES: u64 = 64 << 10;
    fs::metadata(path).ok().filter(|file| file.len() > size)?;
    let mut bytes = Vec::new();
    File::open(path).ok()?.take(START_BYTES).read_to_end(&mut bytes).ok()?;
    Some(UTF_8.decode(&bytes).0.into_owned())
}

/// `None` if there is more. A pipe has no size to ask for, so the read is capped as well.
fn read_at_most(path: &Path, max_bytes: u64) -> io::Result<Option<Vec<u8>>> {
    let file = File::open(path)?;
    let size = file.metadata()?.len();
    if size > max_bytes {
        return Ok(None);
    }
    let mut bytes = Vec::with_capacity(size as usize + 1);
    file.take(max_bytes + 1).read_to_end(&mut bytes)?;
    Ok((bytes.len() as u64 <= max_bytes).then_some(bytes))
}

pub(super) fn too_large(name: &str, max_bytes: u64) -> Diagnostic {
    let message = format!("the file is larger than the limit of {} MiB", max_bytes >> 20);
    Diagnostic::error(Place::file(name), &message, "check that this is the file you meant")
}

pub(super) fn unreadable(path: &Path, error: &io::Error) -> Diagnostic {
    let fix = match error.kind() {
        io::ErrorKind::NotFound if json::has_extension(path) => {
            "check the path; if nothing runs yet, `rackwise schedule --out FILE` writes the first \
             placement"
        }
        io::ErrorKind::NotFound => "check the path; `rackwise init` writes starter files",
        io::ErrorKind::IsADirectory => "name one file in this folder",
        _ => "check the path and its permissions",
    };
    let name = path.to_string_lossy();
    Diagnostic::error(Place::file(&name), &format!("cannot read `{name}`: {error}"), fix)
}

/// An absolute path with its links followed, to a file that need not exist.
pub(super) fn resolved(path: &Path) -> io::Result<PathBuf> {
    fs::canonicalize(path).or_else(|_| std::path::absolute(path))
}
