use std::borrow::Cow;
use std::collections::BTreeMap;
use std::time::Duration;

use toml::Spanned;
use toml::de::DeValue;

use super::number::{parse_megabytes, parse_number, parse_ratio};
use super::time::{parse_duration, parse_time};
use super::{Complaint, KeyId, Origin, Reader, Table};
use crate::files::Severity;
use crate::model::limits::{MAX_AMOUNT, MAX_CUSTOM_RESOURCES};
use crate::model::{Amount, Keyword, Time, excess, name_fault, range_fault};

/// A value in the document. Each getter returns `None` only after noting what is wrong.
#[derive(Clone)]
pub(in crate::files) struct Value<'r, 'd> {
    reader: &'r Reader<'d>,
    /// The key of a [`Table`] that it is found under, at any depth.
    owner: KeyId,
    /// The nearest key, for messages.
    key: &'d str,
    content: &'d Spanned<DeValue<'d>>,
}

impl<'r, 'd> Value<'r, 'd> {
    pub(super) fn new(
        reader: &'r Reader<'d>,
        owner: KeyId,
        content: &'d Spanned<DeValue<'d>>,
    ) -> Self {
        Self { reader, key: owner.1, owner, content }
    }

    /// Notes an error in this value.
    pub fn reject<T>(&self, complaint: impl Into<Complaint>) -> Option<T> {
        self.reader.note(Severity::Error, self.content.span(), complaint.into());
        self.reader.mark_unread(self.owner.clone());
        None
    }

    /// Notes an error if there is one.
    pub fn unless(&self, complaint: Option<impl Into<Complaint>>) -> Option<()> {
        complaint.map_or(Some(()), |complaint| self.reject(complaint))
    }

    pub fn warn(&self, complaint: Complaint) {
        self.reader.note(Severity::Warning, self.content.span(), complaint);
    }

    fn expected<T>(&self, kind: &str, fix: impl Into<String>) -> Option<T> {
        let found = match self.content.get_ref() {
            DeValue::String(text) => format!("{text:?}"),
            DeValue::Integer(number) => number.to_string(),
            DeValue::Float(number) => number.to_string(),
            DeValue::Boolean(flag) => flag.to_string(),
            DeValue::Datetime(_) => "a date".to_owned(),
            DeValue::Array(_) => "a list".to_owned(),
            DeValue::Table(_) => "a table".to_owned(),
        };
        self.reject(Complaint::new(format!("`{}` takes {kind}, not {found}", self.key), fix))
    }

    /// Text without the spaces around it. A whole number or a boolean reads as it is written.
    pub fn text(&self) -> Option<Cow<'d, str>> {
        match self.content.get_ref() {
            DeValue::String(text) => Some(text.trim().into()),
            DeValue::Integer(number) => Some(number.to_string().into()),
            DeValue::Boolean(flag) => Some(flag.to_string().into()),
            _ => self.expected("text", "write one value, in quotes"),
        }
    }

    /// The same, with the spaces around it.
    #[cfg(all(feature = "cli", unix))]
    pub fn verbatim(&self) -> Option<String> {
        let quoted = self.content.get_ref().as_str().map(Cow::from);
        quoted.or_else(|| self.text()).map(Cow::into_owned)
    }

    pub fn name(&self) -> Option<String> {
        let name = self.text()?;
        self.unless(name_fault(&name))?;
        Some(name.into_owned())
    }

    /// One name or a list of them.
    pub fn names<C: FromIterator<String>>(&self) -> Option<C> {
        Some(self.items().filter_map(|item| item.name()).collect())
    }

    pub fn flag(&self) -> Option<bool> {
        let word = |text: &str| text.trim().to_ascii_lowercase().parse().ok();
        let content = self.content.get_ref();
        let flag = content.as_bool().or_else(|| content.as_str().and_then(word));
        flag.or_else(|| self.expected("true or false", "write `true` or `false`"))
    }

    pub fn keyword<K: Keyword>(&self) -> Option<K> {
        let text = self.text()?;
        K::from_word(&text).or_else(|| {
            let words = || K::ALL.iter().map(|value| value.word());
            let fix = match self.reader.speller.near(&text, words()) {
                Some(near) => format!("did you mean `{near}`?"),
                None => format!("use one of {}", words().collect::<Vec<_>>().join(", ")),
            };
            self.reject(Complaint::new(format!("unknown {} `{text}`", self.key), fix))
        })
    }

    /// A number from 0 to `most`, quoted or not. Under a key that ends in `_mb` it may have a unit.
    pub fn number(&self, most: f64) -> Option<f64> {
        if self.key.ends_with("_mb") {
            self.within(self.numeric(parse_megabytes)?, most)
        } else {
            self.plain_number(most)
        }
    }

    /// The same, but never a size.
    pub fn plain_number(&self, most: f64) -> Option<f64> {
        self.within(self.numeric(parse_number)?, most)
    }

    /// A number from 0 to `most`, or a percentage such as `"25%"`.
    pub fn ratio(&self, most: f64) -> Option<f64> {
        let ratio = self.numeric(parse_ratio)?;
        self.unless(range_fault(self.key, ratio, most).map(|fault| {
            let fix = format!("{}, or a percentage in quotes, as in \"25%\"", fault.fix());
            Complaint::new(fault.to_string(), fix)
        }))?;
        Some(ratio)
    }

    /// A number from `-most` to `most`.
    pub fn signed(&self, most: f64) -> Option<f64> {
        let number = self.numeric(parse_number)?;
        let is_within = (-most..=most).contains(&number);
        is_within
            .then_some(number)
            .or_else(|| self.expected("a small number", format!("use -{most} to {most}")))
    }

    /// A ratio from 0 to 1.
    pub fn fraction(&self) -> Option<f64> {
        self.ratio(1.0)
    }

    fn within(&self, number: f64, most: f64) -> Option<f64> {
        self.unless(range_fault(self.key, number, most))?;
        Some(number)
    }

    fn numeric(&self, parse_text: fn(&str) -> Result<f64, Complaint>) -> Option<f64> {
        let parsed = match self.content.get_ref() {
            DeValue::Integer(number) if number.radix() == 10 => parse_number(number.as_str()),
            DeValue::Integer(number) => Ok(u128::from_str_radix(number.as_str(), number.radix())
                .map_or(f64::INFINITY, |whole| whole as f64)),
            DeValue::Float(number) => parse_number(number.as_str()),
            DeValue::String(text) => parse_text(text),
            DeValue::Table(_) => {
                let fix = "write a number; a name with dots needs quotes, as in \"disk.ssd\" = 1";
                return self.expected("a number", fix);
            }
            _ => return self.expected("a number", "write a number, such as 4"),
        };
        parsed.map_or_else(|complaint| self.reject(complaint), Some)
    }

    /// RFC 3339, quoted or not, or seconds since the Unix epoch.
    pub fn time(&self) -> Option<Time> {
        self.temporal("a time", "write it as in 2031-05-04T09:30:00Z", parse_time)
    }

    /// Such as `"10m"`, or a number of seconds.
    pub fn duration(&self) -> Option<Duration> {
        self.temporal("a duration", "write it as in \"10m\"", parse_duration)
    }

    fn temporal<T>(
        &self,
        kind: &str,
        fix: &str,
        parse: fn(&str) -> Result<T, Complaint>,
    ) -> Option<T> {
        let parsed = match self.content.get_ref() {
            DeValue::String(text) => parse(text),
            DeValue::Datetime(time) => parse(&time.to_string()),
            DeValue::Integer(_) | DeValue::Float(_) => {
                parse(&self.numeric(parse_number)?.to_string())
            }
            _ => return self.expected(kind, fix),
        };
        parsed.map_or_else(|complaint| self.reject(complaint), Some)
    }

    /// A whole number from 0 to `most`.
    pub fn whole(&self, most: u32) -> Option<u32> {
        let number = self.number(most.into())?;
        if number.fract() != 0.0 {
            return self.expected("a whole number", "round it up or down");
        }
        Some(number as u32)
    }

    /// Any whole number from 0 that fits 32 bits.
    pub fn count(&self) -> Option<u32> {
        self.whole(u32::MAX)
    }

    pub fn amount(&self) -> Option<Amount> {
        self.number(MAX_AMOUNT.into()).map(Amount::rounded)
    }

    /// A table of custom resources.
    pub fn amounts(&self) -> Option<BTreeMap<String, Amount>> {
        self.map("custom resources", MAX_CUSTOM_RESOURCES, Self::amount)
    }

    /// The items of a list. Any other value is a list of one.
    pub fn items(&self) -> impl ExactSizeIterator<Item = Self> + use<'r, 'd> {
        let items: &'d [_] = match self.content.get_ref() {
            DeValue::Array(items) => items,
            _ => std::slice::from_ref(self.content),
        };
        let list = self.clone();
        items.iter().map(move |content| Self { content, ..list.clone() })
    }

    #[cfg(all(feature = "cli", unix))]
    pub fn is_list(&self) -> bool {
        self.content.get_ref().is_array()
    }

    pub fn is_word(&self, word: &str) -> bool {
        matches!(self.content.get_ref(), DeValue::String(text) if text.trim().eq_ignore_ascii_case(word))
    }

    pub fn is_table(&self) -> bool {
        self.content.get_ref().is_table()
    }

    /// A table with fixed keys.
    pub fn table<T>(&self, read: impl FnOnce(&mut Table<'r, 'd>) -> T) -> Option<T> {
        Some(Table::read(self.reader, self.origin()?, read))
    }

    /// A table of at most `most` `things`, whose keys are names of the user's choice.
    pub fn map<T>(
        &self,
        things: &'static str,
        most: usize,
        read: impl Fn(&Self) -> Option<T>,
    ) -> Option<BTreeMap<String, T>> {
        let entries = self.origin()?.entries;
        self.unless(excess(things, entries.len() as u64, most))?;
        let entries = entries.iter().filter_map(|(key, content)| {
            let entry = Self { key: key.get_ref(), content, ..self.clone() };
            entry.unless(name_fault(entry.key))?;
            Some((entry.key.to_owned(), read(&entry)?))
        });
        Some(entries.collect())
    }

    fn origin(&self) -> Option<Origin<'d>> {
        match self.content.get_ref() {
            DeValue::Table(entries) => Some(Origin { span: self.content.span(), entries }),
            _ if self.reader.is_json => {
                self.expected("a table", "write it as {\"key\": value, ...}")
            }
            _ => self.expected("a table", "write it as { key = value, ... }"),
        }
    }
}
