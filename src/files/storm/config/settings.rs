//! Typed values out of Storm's configuration. A message names a key, and never quotes its value.

use serde_json::{Map, Value};

use super::{ComponentDescription, Conversion, Description, Spot};
use crate::model::limits::MAX_AMOUNT;
use crate::model::{Amount, SpecPart};

/// The configuration of a topology or of one component.
#[derive(Clone, Copy)]
pub(super) struct Settings<'d> {
    own: &'d Map<String, Value>,
    defaults: Option<&'d Map<String, Value>>,
    component: Option<(usize, &'d str)>,
}

impl<'d> Settings<'d> {
    pub fn of_topology(description: &'d Description) -> Self {
        Self { own: &description.config, defaults: Some(&description.defaults), component: None }
    }

    pub fn of_component(index: usize, component: &'d ComponentDescription) -> Self {
        Self { own: &component.config, defaults: None, component: Some((index, &component.id)) }
    }

    /// A null hides the cluster's value, as any other value would.
    pub fn get(self, key: &str) -> Option<&'d Value> {
        self.own.get(key).or_else(|| self.defaults?.get(key)).filter(|value| !value.is_null())
    }

    pub fn spot(self, key: &str) -> Spot {
        let part = self.component.map_or(SpecPart::Whole, |(index, _)| SpecPart::Component(index));
        Spot::Key(part, key.to_owned())
    }

    pub fn subject(self, key: &str) -> String {
        self.component.map_or(format!("`{key}`"), |(_, id)| format!("`{key}` of `{id}`"))
    }
}

/// Storm takes numbers in quotes too.
pub(super) fn number(value: &Value) -> Option<f64> {
    value.as_f64().or_else(|| value.as_str()?.trim().parse().ok())
}

pub(super) fn count(value: &Value) -> Option<u32> {
    number(value).filter(|&number| f64::from(number as u32) == number).map(|number| number as u32)
}

pub(super) fn amount(value: &Value) -> Option<Amount> {
    Amount::from_f64(number(value)?)
}

pub(super) fn name(value: &Value) -> Option<String> {
    value.as_str().map(str::to_owned).or_else(|| value.as_number().map(ToString::to_string))
}

/// A list of names, or one alone.
pub(super) fn names(value: &Value) -> Option<Vec<String>> {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice).iter().map(name).collect()
}

impl Conversion<'_> {
    /// The value of a key, or an error if it is not what is `wanted`.
    pub(super) fn read<'v, T>(
        &mut self,
        settings: Settings<'v>,
        key: &str,
        wanted: &str,
        convert: impl FnOnce(&'v Value) -> Option<T>,
    ) -> Option<T> {
        let converted = convert(settings.get(key)?);
        if converted.is_none() {
            let message = format!("{} is not {wanted}", settings.subject(key));
            self.error(settings.spot(key), &message, "correct the value, or remove the key");
        }
        converted
    }

    pub(super) fn count(&mut self, settings: Settings<'_>, key: &str) -> Option<u32> {
        self.read(settings, key, "a whole number, 0 or more", count)
    }

    pub(super) fn positive(&mut self, settings: Settings<'_>, key: &str) -> Option<u32> {
        self.read(settings, key, "a whole number above 0", |value| {
            count(value).filter(|&it| it > 0)
        })
    }

    pub(super) fn amount(&mut self, settings: Settings<'_>, key: &str) -> Option<Amount> {
        self.read(settings, key, &format!("a number from 0 to {MAX_AMOUNT}"), amount)
    }

    pub(super) fn names(&mut self, settings: Settings<'_>, key: &str) -> Vec<String> {
        self.read(settings, key, "a list of names", names).unwrap_or_default()
    }

    pub(super) fn flag(&mut self, settings: Settings<'_>, key: &str) -> bool {
        let flag = |value: &Value| value.as_bool().or_else(|| value.as_str()?.parse().ok());
        self.read(settings, key, "true or false", flag) == Some(true)
    }
}
