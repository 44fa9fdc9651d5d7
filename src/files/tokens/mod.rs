//! The token file: who may call the service, and as what.

mod edit;

use std::collections::BTreeSet;
use std::path::Path;

use rustc_hash::FxHashSet;
use serde::Serialize;
use sha2::{Digest, Sha256};

pub(crate) use edit::{EditError, add, remove};

use super::disk::read_text;
use super::reader::{Complaint, Document, Table, Value};
use super::{MAX_TOML_BYTES, Report, Severity};
use crate::model::{Fault, keywords};

/// Whoever calls a service that has no tokens. No token may take this name.
pub(crate) const LOCAL: &str = "local";
/// Starts every token, so that one can be recognised where it should not be.
const PREFIX: &str = "rackwise_";

keywords! {
    /// What a token is for.
    pub(crate) enum Role {
        Viewer = "viewer",
        Operator = "operator",
        Admin = "admin",
        Agent = "agent",
    }
}

/// What the holder of a token may do.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub(crate) struct Grant {
    pub name: String,
    pub role: Role,
    pub owners: BTreeSet<String>,
    pub classes: BTreeSet<String>,
    pub node: Option<String>,
}

impl Grant {
    /// What keeps the keys from fitting together.
    fn complaint(&self) -> Option<Complaint> {
        let Self { name, role, owners, classes, node } = self;
        let (message, fix) = match role {
            _ if name == LOCAL => ("has the name kept for callers without a token", "rename it"),
            Role::Operator if owners.is_empty() => (
                "is an operator's, but has no owners",
                "name the owners whose topologies it may change",
            ),
            Role::Agent if node.is_none() => {
                ("is an agent's, but has no node", "name the node or host that it speaks for")
            }
            _ if *role != Role::Operator && !(owners.is_empty() && classes.is_empty()) => (
                "has owners or classes, which limit only an operator",
                "remove them, or change the role",
            ),
            _ if *role != Role::Agent && node.is_some() => {
                ("has a node, which limits only an agent", "remove it, or change the role")
            }
            _ => return None,
        };
        Some(Complaint::new(format!("token `{name}` {message}"), fix))
    }
}

/// The SHA-256 of a token. Tokens are long and random, so it needs no salt and no stretching.
pub(crate) type TokenHash = [u8; 32];

/// One `[[tokens]]` table.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Entry {
    pub hash: TokenHash,
    pub grant: Grant,
}

pub(crate) fn hash(token: &[u8]) -> TokenHash {
    Sha256::digest(token).into()
}

pub(crate) fn read(path: &Path) -> Result<Vec<Entry>, Report> {
    parse(&path.to_string_lossy(), &read_text(path, MAX_TOML_BYTES)?)
}

fn parse(name: &str, text: &str) -> Result<Vec<Entry>, Report> {
    // Deleting the last table must revoke it. A blank file is more likely half written.
    // Under line endings that TOML lacks, the heading would pass for a comment that runs to the
    // end.
    let mut lines = text.split(['\n', '\r', '\u{85}', '\u{2028}', '\u{2029}']);
    if !text.trim().is_empty() && lines.all(is_comment_or_blank) {
        return Ok(Vec::new());
    }
    let text = without_tokens(text);
    Ok(Document::parse(name, &text)?.read(read_entries, |entries, _| Some(entries))?.value)
}

fn is_comment_or_blank(line: &str) -> bool {
    line.trim_start().chars().next().is_none_or(|first| first == '#')
}

/// Hides any token that was pasted into the file, since messages quote its lines.
fn without_tokens(text: &str) -> String {
    const DIGITS_THAT_TELL: usize = 32;
    let mut pieces = text.split(PREFIX);
    let mut hidden = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let digits = piece.bytes().take_while(u8::is_ascii_hexdigit).count();
        let secret = if digits < DIGITS_THAT_TELL { 0 } else { digits };
        hidden.extend([PREFIX, &"*".repeat(secret), &piece[secret..]]);
    }
    hidden
}

fn read_entries(file: &mut Table<'_, '_>) -> Vec<Entry> {
    let (mut names, mut hashes) = (FxHashSet::default(), FxHashSet::default());
    let mut entries = Vec::new();
    file.each("tokens", |table| entries.extend(read_entry(table, &mut names, &mut hashes)));
    entries
}

fn read_entry(
    table: &mut Table<'_, '_>,
    names: &mut FxHashSet<String>,
    hashes: &mut FxHashSet<TokenHash>,
) -> Option<Entry> {
    let name = table.require("name", "\"deploy\"", |value| {
        let name = value.name()?;
        let is_taken = !names.insert(name.clone());
        value.unless(is_taken.then(|| Fault::Duplicate { kind: "token", name: name.clone() }))?;
        Some(name)
    });
    let role = table.require("role", "\"viewer\"", Value::keyword);
    let hash = table.require("sha256", "\"<64 hexadecimal digits>\"", |value| {
        let hash = read_hash(value)?;
        let repeated =
            || Complaint::new("this hash is listed twice", "give each name its own token");
        value.unless((!hashes.insert(hash)).then(repeated))?;
        Some(hash)
    });
    let owners = table.get("owners", Value::names).unwrap_or_default();
    let classes = table.get("classes", Value::names).unwrap_or_default();
    let node = table.get("node", Value::name);
    let grant = Grant { name: name?, role: role?, owners, classes, node };
    if let Some(complaint) = grant.complaint() {
        table.complain(Severity::Error, complaint);
    }
    Some(Entry { hash: hash?, grant })
}

fn read_hash(value: &Value<'_, '_>) -> Option<TokenHash> {
    let text = value.text()?;
    let digits: Option<Vec<u32>> = text.chars().map(|digit| digit.to_digit(16)).collect();
    match digits.filter(|digits| digits.len() == 2 * size_of::<TokenHash>()) {
        Some(digits) => {
            Some(std::array::from_fn(|at| (digits[2 * at] * 16 + digits[2 * at + 1]) as u8))
        }
        None => value.reject(Complaint::new(
            "this is not a SHA-256 hash",
            "write the 64 hexadecimal digits of the token's hash, never the token; \
             `rackwise token add` does so",
        )),
    }
}
