//! Adds and removes tokens. The rest of the file stays as its authors wrote it.

use std::fs::{self, File};
use std::io;
use std::path::Path;

use super::{Entry, Grant, PREFIX, hash, is_comment_or_blank, parse};
use crate::files::atomic::write_privately;
use crate::files::disk::{read_text, resolved};
use crate::files::{MAX_TOML_BYTES, Report};
use crate::model::Speller;
use crate::wording::hexadecimal;

const HEADING: &str = "# Who may call the rackwise service. Only the hashes of tokens are kept.\n";

/// Why a token file was left as it was.
#[derive(Debug, thiserror::Error)]
pub(crate) enum EditError {
    #[error(transparent)]
    File(#[from] Report),
    #[error("{0}")]
    Refused(String),
    #[error(transparent)]
    Disk(#[from] io::Error),
    #[error("the system gave no random bytes: {0}")]
    Random(getrandom::Error),
}

/// Makes a token, stores its hash in the file, which need not exist, and returns the token.
pub(crate) fn add(path: &Path, grant: Grant) -> Result<String, EditError> {
    if let Some(complaint) = grant.complaint() {
        return Err(EditError::Refused(complaint.to_string()));
    }
    let _lock = lock(path)?;
    let text = if fs::exists(path)? { read_text(path, MAX_TOML_BYTES)? } else { String::new() };
    let text = if text.trim().is_empty() { HEADING } else { &text };
    let mut entries = parse(&path.to_string_lossy(), text)?;
    if entries.iter().any(|entry| entry.grant.name == grant.name) {
        let message =
            format!("there is a token `{}` already; remove it, or use another name", grant.name);
        return Err(EditError::Refused(message));
    }
    let mut secret = [0; 32];
    getrandom::fill(&mut secret).map_err(EditError::Random)?;
    let token = format!("{PREFIX}{}", hexadecimal(&secret));
    let entry = Entry { hash: hash(token.as_bytes()), grant };
    let edited = format!("{}\n{}", text.trim_end(), format_entry(&entry));
    entries.push(entry);
    save(path, edited, &entries)?;
    Ok(token)
}

/// Removes the token of this name, and returns what it granted.
pub(crate) fn remove(path: &Path, name: &str) -> Result<Grant, EditError> {
    let _lock = lock(path)?;
    let text = read_text(path, MAX_TOML_BYTES)?;
    let mut entries = parse(&path.to_string_lossy(), &text)?;
    let names = || entries.iter().map(|entry| entry.grant.name.as_str());
    let Some(position) = names().position(|own| own == name) else {
        let fix = match Speller::default().near(name, names()) {
            Some(near) => format!("did you mean `{near}`?"),
            None => "`rackwise token list` shows the names".to_owned(),
        };
        return Err(EditError::Refused(format!("there is no token `{name}`; {fix}")));
    };
    let removed = entries.remove(position);
    save(path, without_table(&text, position), &entries)?;
    Ok(removed.grant)
}

/// Locks the folder, since the file itself is replaced.
fn lock(path: &Path) -> io::Result<File> {
    let path = resolved(path)?;
    let folder = File::open(path.parent().unwrap_or(&path))?;
    folder.lock()?;
    Ok(folder)
}

/// Saves the edited text if it means `entries`. A file laid out in another way is written afresh.
fn save(path: &Path, edited: String, entries: &[Entry]) -> io::Result<()> {
    let text = match parse("", &edited) {
        Ok(meant) if meant == entries => edited,
        _ => HEADING.to_owned() + &entries.iter().map(format_entry).collect::<String>(),
    };
    write_privately(path, text.as_bytes())
}

/// The text without the keys of one `[[tokens]]` table. Comments on lines of their own stay.
fn without_table(text: &str, position: usize) -> String {
    let (mut headers, mut kept) = (0, String::new());
    for line in text.split_inclusive('\n') {
        headers += usize::from(line.trim_start().starts_with("[["));
        let is_comment = is_comment_or_blank(line) && !line.trim().is_empty();
        if headers != position + 1 || is_comment {
            kept.push_str(line);
        }
    }
    kept
}

fn format_entry(Entry { hash, grant }: &Entry) -> String {
    let Grant { name, role, owners, classes, node } = grant;
    let quoted = |text: &String| toml::Value::from(text.as_str());
    let mut text = format!("\n[[tokens]]\nname = {}\nrole = \"{role}\"\n", quoted(name));
    for (key, names) in [("owners", owners), ("classes", classes)] {
        if !names.is_empty() {
            text +=
                &format!("{key} = {}\n", toml::Value::Array(names.iter().map(quoted).collect()));
        }
    }
    text.extend(node.iter().map(|node| format!("node = {}\n", quoted(node))));
    text + &format!("sha256 = \"{}\"\n", hexadecimal(hash))
}
