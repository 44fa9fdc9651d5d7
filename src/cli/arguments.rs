//! Argument types that several commands share.

use std::io::{self, Write};

use clap::ValueEnum;
use clap::builder::{PossibleValue, TypedValueParser};
use serde::Serialize;

use super::output;
use crate::model::Keyword;

/// The value of `--format`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
pub(super) enum Format {
    /// For people
    #[default]
    Table,
    /// One JSON object, for scripts
    Json,
}

#[derive(clap::Args)]
pub(super) struct Printing {
    /// How to print the result
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    pub format: Format,
}

impl Printing {
    /// Prints a result in the format that was asked for.
    pub fn show(
        &self,
        result: &impl Serialize,
        write_table: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> anyhow::Result<()> {
        match self.format {
            Format::Json => output::print_json(result),
            Format::Table => output::print(write_table),
        }
    }
}

/// Parses a keyword as files do, and lists the words in `--help`. Use it as
/// `#[arg(value_parser = keyword::<StrategyName>())]`.
pub(super) fn keyword<K: Keyword>() -> impl TypedValueParser<Value = K> {
    KeywordParser(K::ALL)
}

#[derive(Clone)]
struct KeywordParser<K: 'static>(&'static [K]);

impl<K: Keyword> TypedValueParser for KeywordParser<K> {
    type Value = K;

    fn parse_ref(
        &self,
        command: &clap::Command,
        argument: Option<&clap::Arg>,
        value: &std::ffi::OsStr,
    ) -> Result<K, clap::Error> {
        // clap's own parser words the refusal, with the near word.
        let word = value.to_str().and_then(K::from_word).map_or(value, |own| own.word().as_ref());
        clap::builder::PossibleValuesParser::new(self.0.iter().map(|own| own.word()))
            .try_map(|word| K::from_word(&word).ok_or("unknown word"))
            .parse_ref(command, argument, word)
    }

    fn possible_values(&self) -> Option<Box<dyn Iterator<Item = PossibleValue> + '_>> {
        Some(Box::new(self.0.iter().map(|own| PossibleValue::new(own.word()))))
    }
}
