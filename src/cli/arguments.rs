//! Argument types that several commands share.

use clap::ValueEnum;
use clap::builder::{PossibleValue, TypedValueParser};

use crate::model::Keyword;
use crate::model::limits::MAX_NETWORK_COST;

/// The value of `--format`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
pub(super) enum Format {
    /// For people
    #[default]
    Table,
    /// One JSON object, for scripts
    Json,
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

/// Parses a share from 0 to 1, or a percentage.
pub(super) fn share(text: &str) -> Result<f64, &'static str> {
    let (number, whole) = text.trim().strip_suffix('%').map_or((text, 1.0), |text| (text, 100.0));
    let share = number.trim().parse().map(|number: f64| number / whole).ok();
    share.filter(|share| (0.0..=1.0).contains(share)).ok_or("give 0 to 1, as in 0.25, or 25%")
}

/// Parses a network cost.
pub(super) fn cost(text: &str) -> Result<f64, &'static str> {
    let cost = text.trim().parse().ok().filter(|cost| (0.0..=MAX_NETWORK_COST).contains(cost));
    cost.ok_or("give a network cost from 0 to 4, as in 0.05")
}
