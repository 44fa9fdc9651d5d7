//! One request for each of several topologies. A refusal of one does not hold up the others.

use serde::Serialize;

use super::{exit_of, gravest};
use crate::api::{ApiError, ErrorCode, TopologySummary};
use crate::cli::{Exit, output};
use crate::client::ClientError;
use crate::wording::some_of;

#[derive(Default, Serialize)]
pub(super) struct Batch {
    /// Those that the service took.
    pub topologies: Vec<TopologySummary>,
    refused: Vec<Refused>,
    /// Those from the first that got no answer of its own.
    unfinished: Vec<String>,
    #[serde(skip)]
    exits: Vec<Exit>,
}

#[derive(Serialize)]
struct Refused {
    name: String,
    error: ApiError,
}

impl Batch {
    /// It is an error only if nothing at all was answered.
    pub fn send<T>(
        items: &[T],
        name: impl Fn(&T) -> &String,
        send: impl Fn(&T) -> Result<TopologySummary, ClientError>,
    ) -> Result<Self, ClientError> {
        let mut batch = Self::default();
        for (index, item) in items.iter().enumerate() {
            let error = match send(item) {
                Ok(topology) => {
                    batch.topologies.push(topology);
                    continue;
                }
                Err(error) if index == 0 && !is_its_own(&error) => return Err(error),
                Err(error) => error,
            };
            batch.exits.push(exit_of(&error));
            let (subject, message) = (format!("`{}`", name(item)), error.to_string());
            match message.contains(&subject) {
                true => output::note_text(format_args!("error: {message}")),
                false => output::note_text(format_args!("error: {subject}: {message}")),
            }
            match (is_its_own(&error), error) {
                (true, ClientError::Refused(error)) => {
                    batch.refused.push(Refused { name: name(item).clone(), error });
                }
                _ => {
                    batch.unfinished = items[index..].iter().map(|it| name(it).clone()).collect();
                    output::note_text(format_args!("not done: {}", some_of(&batch.unfinished)));
                    break;
                }
            }
        }
        Ok(batch)
    }

    pub fn exit(&self) -> Exit {
        gravest(self.exits.iter().copied())
    }
}

/// Whether the next topology may fare better.
fn is_its_own(error: &ClientError) -> bool {
    use ErrorCode::{Conflict, Forbidden, Invalid, NeverFits, NotFound, TooLarge};
    matches!(error.code(), Some(Conflict | Forbidden | Invalid | NeverFits | NotFound | TooLarge))
}
