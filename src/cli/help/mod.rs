//! What the commands' own definitions lack: groups, examples, completions and the man page.

pub(super) mod completions;
mod examples;
pub(super) mod man;
#[cfg(test)]
mod tests;

use clap::{Command, CommandFactory};

use super::Cli;

/// Each heading, and the names of its commands.
const GROUPS: &[(&str, &[&str])] = &[
    ("Prepare files", &["init", "validate", "import", "schema"]),
    ("Place and move", &["schedule", "rebalance", "apply", "score"]),
    ("Ask questions", &["explain", "graph", "shares", "cluster", "what-if", "simulate"]),
    ("Run a service", &["serve", "agent", "token", "backup", "restore"]),
    ("Watch a service", &["status", "placement", "nodes", "events", "rounds"]),
    ("Change a service's topologies", &["submit", "scale", "kill", "cancel", "pin", "unpin"]),
    (
        "Maintain a service's cluster",
        &["plan", "rollout", "cordon", "uncordon", "drain", "nightly", "repair", "forget-agent"],
    ),
    ("Set up your shell", &["completions", "man"]),
];

const FIRST_STEPS: &str = "rackwise init
rackwise schedule --cluster racks/example.toml topologies/
rackwise help schedule";

/// The command line as users meet it.
pub(super) fn command() -> Command {
    let root = Cli::command();
    let template = format!(
        "{{about}}\n\n{{usage-heading}} {{usage}}\n\n{}{}\n{{options}}{{after-help}}",
        listing(&root),
        heading(&root, "Options")
    );
    let name = root.get_name().to_owned();
    let root = root.help_template(template).mut_subcommands(|it| with_examples(it, &name));
    ending_with(root, FIRST_STEPS)
}

/// The groups, with the commands themselves.
fn groups(root: &Command) -> impl Iterator<Item = (&str, impl Iterator<Item = &Command>)> {
    GROUPS
        .iter()
        .map(|(title, names)| (*title, names.iter().filter_map(|name| root.find_subcommand(name))))
}

fn listing(root: &Command) -> String {
    let width = root.get_subcommands().map(|it| it.get_name().len()).max().unwrap_or_default();
    let literal = root.get_styles().get_literal();
    let line = |command: &Command| {
        let (name, about) = (command.get_name(), command.get_about().unwrap_or_default());
        format!("  {literal}{name:width$}{literal:#}  {about}\n")
    };
    let group = |(title, commands)| {
        format!("{}\n{}\n", heading(root, title), Iterator::map(commands, line).collect::<String>())
    };
    groups(root).map(group).collect()
}

fn with_examples(command: Command, parent: &str) -> Command {
    let path = format!("{parent} {}", command.get_name());
    let examples = examples::of(&path).collect::<Vec<_>>().join("\n\n");
    ending_with(command.mut_subcommands(|it| with_examples(it, &path)), &examples)
}

/// Puts examples before what a command says of its exit status.
fn ending_with(command: Command, examples: &str) -> Command {
    let mut ending = heading(&command, "Examples");
    ending.extend(
        examples.lines().map(|line| format!("\n  {line}").trim_end_matches(' ').to_owned()),
    );
    ending.extend(command.get_after_help().map(|status| format!("\n\n{status}")));
    command.after_help(ending)
}

fn heading(command: &Command, title: &str) -> String {
    let style = command.get_styles().get_header();
    format!("{style}{title}:{style:#}")
}
