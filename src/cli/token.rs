//! `rackwise token`

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Context;
use serde_json::json;

use super::arguments::{Format, Printing, keyword};
use super::columns::columns;
use super::exit::Usage;
use super::{Exit, output};
use crate::files::tokens::{self, EditError, Grant, Role};
use crate::model::name_fault;

#[derive(clap::Args)]
pub(super) struct Arguments {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Make a token, and print it this once
    Add(Addition),
    /// Show who has a token, and what it grants
    List(Shared),
    /// Revoke a token. A running service follows within a second
    Remove {
        /// The token's name
        #[arg(value_parser = name)]
        name: String,
        #[command(flatten)]
        shared: Shared,
    },
}

#[derive(clap::Args)]
struct Shared {
    /// The token file, as given to `rackwise serve`
    #[arg(long, value_name = "FILE")]
    tokens: PathBuf,
    #[command(flatten)]
    printing: Printing,
}

#[derive(clap::Args)]
struct Addition {
    /// Who the history will say made each change
    #[arg(value_parser = name)]
    name: String,
    /// What it is for
    #[arg(long, value_parser = keyword::<Role>())]
    role: Role,
    /// For an operator: an owner whose topologies it may change; may be repeated
    #[arg(long, value_parser = name)]
    owner: Vec<String>,
    /// For an operator: a priority class that it may use besides the default; may be repeated
    #[arg(long, value_parser = name)]
    class: Vec<String>,
    /// For an agent: its node, or its host
    #[arg(long, value_parser = name)]
    node: Option<String>,
    #[command(flatten)]
    shared: Shared,
}

fn name(text: &str) -> Result<String, String> {
    name_fault(text).map_or_else(|| Ok(text.trim().to_owned()), |fault| Err(fault.to_string()))
}

pub(super) fn run(arguments: &Arguments) -> anyhow::Result<Exit> {
    match &arguments.action {
        Action::Add(addition) => add(addition),
        Action::List(shared) => list(shared),
        Action::Remove { name, shared } => remove(name, shared),
    }?;
    Ok(Exit::Done)
}

fn add(Addition { name, role, owner, class, node, shared }: &Addition) -> anyhow::Result<()> {
    let [owners, classes] = [owner, class].map(|names| names.iter().cloned().collect());
    let grant = Grant { name: name.clone(), role: *role, owners, classes, node: node.clone() };
    let mut shown = json!(grant);
    let token = edited(&shared.tokens, tokens::add(&shared.tokens, grant))?;
    if shared.printing.format == Format::Json {
        shown["token"] = token.into();
        return output::print_json(&shown);
    }
    output::print(|out| writeln!(out, "{token}"))?;
    output::note(format_args!("Added `{name}`. Keep the token now: only its hash is stored."));
    Ok(())
}

fn list(shared: &Shared) -> anyhow::Result<()> {
    let grants: Vec<_> =
        tokens::read(&shared.tokens)?.into_iter().map(|entry| entry.grant).collect();
    if shared.printing.format == Format::Json {
        return output::print_json(&json!({ "tokens": grants }));
    }
    let joined = |names: BTreeSet<String>| Vec::from_iter(names).join(", ");
    let rows = grants.into_iter().map(|Grant { name, role, owners, classes, node }| {
        vec![name, role.to_string(), joined(owners), joined(classes), node.unwrap_or_default()]
    });
    let header = ["Name", "Role", "Owners", "Classes", "Node"];
    output::print(|out| writeln!(out, "{}", columns(&header, header.len(), rows)))
}

fn remove(name: &str, shared: &Shared) -> anyhow::Result<()> {
    let grant = edited(&shared.tokens, tokens::remove(&shared.tokens, name))?;
    shared.printing.show(&grant, |out| writeln!(out, "Removed `{name}`."))
}

fn edited<T>(path: &Path, result: Result<T, EditError>) -> anyhow::Result<T> {
    match result {
        Err(EditError::File(report)) => Err(report.into()),
        Err(EditError::Refused(message)) => Err(Usage(message).into()),
        other => other.with_context(|| format!("cannot change `{}`", path.display())),
    }
}
