//! What is asked, and whether it may be asked twice.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use ureq::http::Method;

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');

/// The last segments of the POST routes that come to the same when they are repeated.
const REPEATABLE_POSTS: [&str; 8] =
    ["heartbeat", "scale", "cordon", "drain", "uncordon", "plans", "apply", "schedule"];

pub(super) struct Request<'a> {
    pub method: Method,
    pub path: &'a str,
    pub content_type: Option<&'static str>,
    pub body: &'a [u8],
}

impl<'a> Request<'a> {
    pub fn new(method: Method, path: &'a str) -> Self {
        Self { method, path, content_type: None, body: &[] }
    }

    pub fn with_body(self, content_type: &'static str, body: &'a [u8]) -> Self {
        Self { content_type: Some(content_type), body, ..self }
    }

    /// Whether it may be sent again when nobody knows if it took effect.
    pub fn is_repeatable(&self) -> bool {
        let route = self.path.split_once('?').map_or(self.path, |(route, _)| route);
        match (&self.method, &route.split('/').collect::<Vec<_>>()[..]) {
            (&Method::GET | &Method::PUT, _) => true,
            (&Method::DELETE, ["", "v1", "topologies", _, "pin"]) => true,
            (&Method::POST, [.., last]) => REPEATABLE_POSTS.contains(last),
            _ => false,
        }
    }
}

/// A name as one segment of a path, or as a value in a query.
pub(crate) fn segment(name: &str) -> String {
    utf8_percent_encode(name, RESERVED).to_string()
}

/// Adds the parameters that have a value.
pub(crate) fn with_query(path: &str, parameters: &[(&str, Option<&str>)]) -> String {
    let given = parameters.iter().filter_map(|&(key, value)| Some((key, value?)));
    given.fold(path.to_owned(), |path, (key, value)| {
        let separator = if path.contains('?') { '&' } else { '?' };
        format!("{path}{separator}{key}={}", segment(value))
    })
}
