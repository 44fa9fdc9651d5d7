//! Where a store is.

use std::fmt;
use std::path::PathBuf;

/// It never shows a password, even from a malformed URL.
#[derive(Clone, PartialEq, Eq)]
pub(crate) enum Location {
    Folder(PathBuf),
    Postgres(String),
}

/// What follows the scheme, if that is one of PostgreSQL's.
pub(super) fn after_scheme(url: &str) -> Option<&str> {
    let (scheme, rest) = url.split_once("://")?;
    ["postgres", "postgresql"].iter().any(|ours| scheme.eq_ignore_ascii_case(ours)).then_some(rest)
}

/// The host, port and database, unless they cannot be told from a password.
fn public_part(url: &str) -> Option<&str> {
    let rest = after_scheme(url)?;
    let (credentials, rest) = rest.rsplit_once('@').unwrap_or(("", rest));
    let public = rest.split(['?', '#']).next()?;
    let host = public.split('/').next()?;
    let port = host.rsplit(']').next()?.split_once(':').map(|(_, port)| port);
    let is_doubtful = credentials.contains('?')
        || public.contains('=')
        || port.is_some_and(|port| port.parse::<u16>().is_err());
    (!is_doubtful).then_some(public)
}

impl fmt::Display for Location {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Folder(path) => write!(out, "`{}`", path.display()),
            Self::Postgres(url) => match public_part(url) {
                Some(public) => write!(out, "`postgres://{public}`"),
                None => out.write_str("the PostgreSQL database"),
            },
        }
    }
}

impl fmt::Debug for Location {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, out)
    }
}
