use clap::FromArgMatches;

use super::*;

/// Every command at any depth, after the words that call it.
fn all_commands(command: &Command, path: String) -> Vec<(String, Command)> {
    let below = |it: &Command| all_commands(it, format!("{path} {}", it.get_name()));
    let mut all: Vec<_> = command.get_subcommands().flat_map(below).collect();
    all.push((path, command.clone()));
    all
}

#[test]
fn every_command_is_in_exactly_one_group() {
    let root = Cli::command();
    let mut defined: Vec<_> = root.get_subcommands().map(Command::get_name).collect();
    let mut grouped: Vec<_> = GROUPS.iter().flat_map(|(_, names)| *names).copied().collect();
    defined.sort_unstable();
    grouped.sort_unstable();
    assert_eq!(grouped, defined);
}

#[test]
fn every_command_has_an_example_and_every_argument_has_help() {
    for (path, command) in all_commands(&command(), "rackwise".to_owned()) {
        let ending = command.get_after_help().unwrap_or_default().to_string();
        assert!(ending.contains(&format!("\n  {path}")), "`{path}` has no example");
        for argument in command.get_arguments() {
            assert!(
                argument.get_help().is_some(),
                "`{path}` says nothing of {}",
                argument.get_id()
            );
        }
    }
}

#[test]
fn every_example_parses() {
    assert_eq!(examples::of("rackwise").count(), include_str!("examples.txt").matches('#').count());
    let lines = examples::of("rackwise").map(|example| example.split_once('\n').unwrap().1);
    for line in lines.chain(FIRST_STEPS.lines()) {
        assert!(!line.contains(['"', '\'']), "this test does not read quotes: {line}");
        let words = line.split_whitespace().filter(|word| *word != "\\");
        let parsed = command()
            .try_get_matches_from(words.take_while(|word| !["|", ">"].contains(word)))
            .and_then(|matches| Cli::from_arg_matches(&matches));
        if let Err(error) = parsed {
            assert_eq!(error.kind(), clap::error::ErrorKind::DisplayHelp, "{line}\n{error}");
        }
    }
}

#[test]
fn what_cannot_be_wrapped_fits_a_narrow_terminal() {
    let listing = clap::builder::StyledStr::from(listing(&Cli::command())).to_string();
    let examples = examples::of("rackwise").flat_map(str::lines).map(|line| format!("  {line}"));
    for line in listing.lines().map(str::to_owned).chain(examples) {
        assert!(line.len() < 80, "{line}");
    }
}
