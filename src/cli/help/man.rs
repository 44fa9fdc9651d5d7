//! `rackwise man`: one page for every command.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};

use clap::{Arg, Command, CommandFactory};
use clap_mangen::Man;
use clap_mangen::roff::{Roff, bold, roman};

use super::{FIRST_STEPS, examples, groups};
use crate::cli::remote::CONNECTION_HEADING;
use crate::cli::{Cli, Exit, exit, flux, output};

/// The headings of options that so many commands take that they are described once.
const SHARED: [&str; 2] = [CONNECTION_HEADING, flux::HEADING];

const ENVIRONMENT: [(&str, &str); 6] = [
    ("RACKWISE_SERVER", "The service's URL, if --server is not given."),
    ("RACKWISE_TOKEN", "The token, if --token-file is not given."),
    ("RACKWISE_DATABASE", "The PostgreSQL URL, if neither --data nor --database is given."),
    ("RACKWISE_LOG_FORMAT", "The same as --log-format."),
    ("RUST_LOG", "Which logs to write, as in rackwise=debug, if --verbose is not given."),
    ("NO_COLOR", "Any value turns colour off."),
];

pub(in crate::cli) fn run() -> anyhow::Result<Exit> {
    output::print(|out| Page { out, shared: BTreeMap::new() }.write(&Cli::command()))?;
    Ok(Exit::Done)
}

struct Page<'o> {
    out: &'o mut dyn Write,
    /// For each shared heading that has been met, a command that has its options.
    shared: BTreeMap<String, Command>,
}

impl Page<'_> {
    fn write(mut self, root: &Command) -> io::Result<()> {
        self.introduction(root)?;
        for (title, commands) in groups(root) {
            self.section(title)?;
            commands.into_iter().try_for_each(|command| self.command(command, root.get_name()))?;
        }
        self.section("Options of every command")?;
        self.options(root, None)?;
        for (heading, command) in std::mem::take(&mut self.shared) {
            self.section(&format!("Options for {heading}"))?;
            self.options(&command, Some(&heading))?;
        }
        self.section("Environment")?;
        for (name, meaning) in ENVIRONMENT {
            self.put(Roff::new().control("TP", []).text([bold(name)]).text([roman(meaning)]))?;
        }
        self.section("Exit status")?;
        self.paragraph(exit::HELP.trim_start_matches("Exit status: "))
    }

    fn introduction(&mut self, root: &Command) -> io::Result<()> {
        let man = Man::new(root.clone()).title("RACKWISE").date("\"\"").manual("User Commands");
        man.render_title(self.out)?;
        // A hyphen added at the end of a line would read as part of a flag.
        self.put(Roff::new().control("nh", []).control("ad", ["l"]))?;
        man.render_name_section(self.out)?;
        self.section("Synopsis")?;
        self.usage(root, root.get_name())?;
        self.section("Description")?;
        self.about(root)?;
        self.verbatim(FIRST_STEPS)
    }

    fn command(&mut self, command: &Command, parent: &str) -> io::Result<()> {
        let path = format!("{parent} {}", command.get_name());
        if command.has_subcommands() {
            return command.get_subcommands().try_for_each(|below| self.command(below, &path));
        }
        self.put(Roff::new().control("SS", [&*path]))?;
        self.usage(command, &path)?;
        self.about(command)?;
        self.options_by_heading(command)?;
        examples::of(&path).try_for_each(|example| self.verbatim(example))?;
        let own_status = command.get_after_help().filter(|it| it.to_string() != exit::HELP);
        own_status.map_or(Ok(()), |status| self.paragraph(status))
    }

    fn about(&mut self, command: &Command) -> io::Result<()> {
        let about = command.get_long_about().or(command.get_about()).unwrap_or_default();
        for text in about.to_string().split("\n\n") {
            self.paragraph(format_args!("{}.", text.trim_end_matches('.')))?;
        }
        Ok(())
    }

    fn usage(&mut self, command: &Command, path: &str) -> io::Result<()> {
        let usage = command.clone().bin_name(path).render_usage().to_string();
        for form in usage.lines().filter_map(|line| line.split_once(path)) {
            self.put(Roff::new().text([bold(path), roman(form.1)]).control("br", []))?;
        }
        Ok(())
    }

    fn options_by_heading(&mut self, command: &Command) -> io::Result<()> {
        let headings: BTreeSet<_> = command.get_arguments().map(Arg::get_help_heading).collect();
        let (shared, own): (Vec<_>, Vec<_>) =
            headings.into_iter().partition(|it| it.is_some_and(|it| SHARED.contains(&it)));
        for heading in own {
            heading.map_or(Ok(()), |heading| self.paragraph(format_args!("{heading}:")))?;
            self.options(command, heading)?;
        }
        for heading in shared.into_iter().flatten() {
            self.shared.entry(heading.to_owned()).or_insert_with(|| command.clone());
            self.paragraph(format_args!("See also OPTIONS FOR {}.", heading.to_uppercase()))?;
        }
        Ok(())
    }

    /// A command's options under one heading, without the section that clap opens for them.
    fn options(&mut self, command: &Command, heading: Option<&str>) -> io::Result<()> {
        let only =
            command.clone().disable_help_flag(true).disable_version_flag(true).mut_args(|it| {
                let is_elsewhere = it.get_help_heading() != heading;
                with_values_in_line(it).hide(is_elsewhere)
            });
        let mut section = Vec::new();
        Man::new(only).render_options_section(&mut section)?;
        let section = String::from_utf8_lossy(&section);
        let mut lines = section.lines().skip_while(|line| !line.starts_with(".SH")).skip(1);
        lines.try_for_each(|line| writeln!(self.out, "{line}"))
    }

    fn section(&mut self, title: &str) -> io::Result<()> {
        self.put(Roff::new().control("SH", [&*title.to_uppercase()]))
    }

    fn paragraph(&mut self, text: impl ToString) -> io::Result<()> {
        self.put(Roff::new().control("PP", []).text([roman(text.to_string())]))
    }

    fn verbatim(&mut self, text: &str) -> io::Result<()> {
        let mut roff = Roff::new();
        roff.control("PP", []).control("nf", []).text([roman(text)]).control("fi", []);
        // Some formatters would print an accent, which a shell does not take for a tilde.
        self.out.write_all(roff.to_roff().replace('~', r"\(ti").as_bytes())
    }

    fn put(&mut self, roff: &Roff) -> io::Result<()> {
        self.out.write_all(roff.to_roff().as_bytes())
    }
}

/// A bullet for each value would double the page's length.
fn with_values_in_line(argument: Arg) -> Arg {
    let values = argument.get_possible_values();
    if values.is_empty() || !argument.get_action().takes_values() {
        return argument;
    }
    let names: Vec<_> = values.iter().map(|value| value.get_name()).collect();
    let help =
        format!("{} [one of: {}]", argument.get_help().unwrap_or_default(), names.join(", "));
    argument.help(help).hide_possible_values(true)
}
