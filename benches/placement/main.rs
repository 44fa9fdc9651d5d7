//! Measures the quality and the speed of placement. Run `cargo bench -- --help` for the options.

mod cases;
mod comparison;
mod process;
mod suites;
mod table;

use std::path::PathBuf;

use anyhow::{Result, bail};
use clap::Parser;
use rackwise::placement::Effort;

use suites::{SUITES, Suite};

const EFFORTS: [Effort; 3] = [Effort::Fast, Effort::Normal, Effort::Thorough];

/// Compares each effort of `traffic` with `resource-aware` in proximity order.
#[derive(Parser)]
#[command(bin_name = "cargo bench --", after_help = suites::help())]
struct Arguments {
    /// Suites, and folders that hold cluster.toml, topologies/ and perhaps storm.json
    /// [default: every suite]
    #[arg(value_name = "SUITE_OR_FOLDER")]
    subjects: Vec<String>,
    /// Measure only these efforts, separated by commas
    #[arg(long, value_delimiter = ',', value_parser = effort_named)]
    effort: Vec<Effort>,
    /// Run the suites on this case folder instead of their own cases
    #[arg(long, value_name = "FOLDER")]
    on: Option<PathBuf>,
    /// Write the suites' cases as folders in DIR, and measure nothing
    #[arg(long, value_name = "DIR")]
    write: Option<PathBuf>,
    /// Passed by `cargo bench`, and not by `cargo test`.
    #[arg(long, hide = true)]
    bench: bool,
    #[command(flatten)]
    load: suites::service::Load,
}

impl Arguments {
    fn efforts<'a>(&'a self, default: &'a [Effort]) -> &'a [Effort] {
        if self.effort.is_empty() { default } else { &self.effort }
    }

    fn selection(&self) -> Result<(Vec<&'static Suite>, Vec<PathBuf>)> {
        let (mut suites, mut folders) = (Vec::new(), Vec::new());
        if self.subjects.is_empty() && self.bench {
            suites.extend(SUITES);
        }
        for subject in &self.subjects {
            let folder = PathBuf::from(subject);
            match SUITES.iter().find(|suite| suite.name == subject) {
                Some(suite) => suites.push(suite),
                None if !folder.is_dir() => {
                    bail!("`{subject}` is neither a suite nor a folder\n\n{}", suites::help())
                }
                None if self.write.is_some() => bail!("--write takes suites, not `{subject}`"),
                None => folders.push(folder),
            }
        }
        Ok((suites, folders))
    }
}

fn effort_named(word: &str) -> Result<Effort, &'static str> {
    let named = EFFORTS.into_iter().find(|effort| effort.to_string() == word);
    named.ok_or("use fast, normal or thorough")
}

fn main() -> Result<()> {
    let arguments = Arguments::parse();
    let (suites, folders) = arguments.selection()?;
    for suite in suites {
        let cases = match &arguments.on {
            Some(folder) => vec![comparison::read_case(folder)?],
            None => (suite.cases)(),
        };
        if let Some(parent) = &arguments.write {
            for case in &cases {
                case.write(&parent.join(case.name()))?;
            }
            println!("{}: wrote {} cases in {}", suite.name, cases.len(), parent.display());
        } else {
            println!("\n{}: {}", suite.name, suite.about);
            (suite.measure)(&cases, arguments.efforts(suite.efforts), &arguments)?;
        }
    }
    comparison::of_folders(&folders, arguments.efforts(&EFFORTS))
}
