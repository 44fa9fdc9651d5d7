//! What went wrong, in words that name the server and the fix, and what may be tried next.

use std::io::ErrorKind;
use std::time::Duration;

use ureq::http::StatusCode;
use ureq::{Error, Timeout};

use super::request::Request;
use crate::api::{ApiError, ErrorCode};

/// Between tries, unless the server asks for more.
const PAUSE: Duration = Duration::from_millis(250);

#[derive(Debug, thiserror::Error)]
pub(crate) enum ClientError {
    /// A URL, the token or the certificates are wrong in themselves.
    #[error("{0}")]
    Setup(String),
    #[error(transparent)]
    Refused(ApiError),
    /// No server answered. There is a line for each.
    #[error("{}", reasons.join("\n"))]
    Unreachable { reasons: Vec<String> },
    /// The answer to a request that is not safe to repeat was lost.
    #[error(
        "{reason}\nThe request may have taken effect; see `rackwise events` before repeating it."
    )]
    Uncertain { reason: String },
    #[error("{server} does not answer as rackwise does: {what}; check the URL, and both versions")]
    Garbled { server: String, what: String },
}

impl ClientError {
    /// The service's reason, if it refused.
    pub fn code(&self) -> Option<ErrorCode> {
        match self {
            Self::Refused(refusal) => Some(refusal.code),
            _ => None,
        }
    }

    /// Whether no answer came.
    pub fn is_silence(&self) -> bool {
        matches!(self, Self::Unreachable { .. } | Self::Uncertain { .. })
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Next {
    GiveUp,
    Another,
    /// Another server, or after a pause any of them.
    AnotherOrLater,
    /// The same server, after this long.
    Later(Duration),
}

impl Next {
    pub fn pause(self) -> Option<Duration> {
        match self {
            Self::GiveUp | Self::Another => None,
            Self::AnotherOrLater => Some(PAUSE),
            Self::Later(pause) => Some(pause.max(PAUSE)),
        }
    }
}

pub(super) struct Failure {
    pub error: ClientError,
    pub next: Next,
}

impl Failure {
    pub fn refused(
        server: &str,
        mut refusal: ApiError,
        retry_after: Option<Duration>,
        request: &Request,
    ) -> Self {
        let next = match refusal.code {
            ErrorCode::NotLeader => Next::AnotherOrLater,
            ErrorCode::Unavailable if request.is_repeatable() => Next::AnotherOrLater,
            ErrorCode::RateLimited => Next::Later(retry_after.unwrap_or(PAUSE)),
            _ => Next::GiveUp,
        };
        let fix = match (refusal.code, &refusal.leader) {
            (ErrorCode::Unauthenticated, _) => {
                Some(format!("give a token of {server} with --token-file, or in RACKWISE_TOKEN"))
            }
            (ErrorCode::NotLeader, Some(leader)) => {
                Some(format!("{server} stands by; name {leader} too, with --server"))
            }
            (ErrorCode::NotLeader, None) => {
                Some(format!("{server} knows of no leader; see its log, and try again"))
            }
            _ => None,
        };
        refusal.message.extend(fix.map(|fix| format!("\nhelp: {fix}")));
        Self { error: ClientError::Refused(refusal), next }
    }

    pub fn no_answer(server: &str, error: &Error, request: &Request) -> Self {
        if let Some(why) = why_unsent(error) {
            return Self::silence(format!("cannot reach {server}: {why}"), true, Next::Another);
        }
        let (why, next) = match error {
            Error::Timeout(_) => {
                ("it took too long; see whether it is stuck".into(), Next::Another)
            }
            Error::Protocol(_) if server.starts_with("http:") => {
                ("it does not speak plain HTTP; try https://".into(), Next::Another)
            }
            Error::Io(error) => (format!("the connection broke: {error}"), Next::AnotherOrLater),
            other => (other.to_string(), Next::Another),
        };
        Self::silence(format!("no answer from {server}: {why}"), request.is_repeatable(), next)
    }

    /// An answer that is neither 2xx nor the service's own refusal.
    pub fn foreign(server: &str, status: StatusCode, request: &Request) -> Self {
        match status.as_u16() {
            429 => {
                let refusal = ApiError::new(ErrorCode::RateLimited, format!("{server}: {status}"));
                Self::refused(server, refusal, None, request)
            }
            502..=504 => {
                let reason = format!("no answer from {server}: a proxy before it says {status}");
                Self::silence(reason, request.is_repeatable(), Next::AnotherOrLater)
            }
            _ => Self::garbled(server, &status),
        }
    }

    pub fn garbled(server: &str, what: &impl ToString) -> Self {
        let error = ClientError::Garbled { server: server.to_owned(), what: what.to_string() };
        Self { error, next: Next::GiveUp }
    }

    /// One failure for a turn in which every server failed. A refusal says more than silence.
    pub fn of_all(failures: Vec<Self>) -> Self {
        let may_pass = failures.iter().any(|failure| failure.next == Next::AnotherOrLater);
        let next = if may_pass { Next::AnotherOrLater } else { Next::GiveUp };
        let (mut reasons, mut refused) = (Vec::new(), None);
        for failure in failures {
            match failure.error {
                ClientError::Refused(refusal) => refused = Some(refusal),
                other => reasons.push(other.to_string()),
            }
        }
        let error = match refused {
            Some(mut refusal) => {
                refusal.message.extend(reasons.iter().map(|reason| format!("\nnote: {reason}")));
                ClientError::Refused(refusal)
            }
            None => ClientError::Unreachable { reasons },
        };
        Self { error, next }
    }

    fn silence(reason: String, may_repeat: bool, next: Next) -> Self {
        match may_repeat {
            true => Self { error: ClientError::Unreachable { reasons: vec![reason] }, next },
            false => Self { error: ClientError::Uncertain { reason }, next: Next::GiveUp },
        }
    }
}

/// The reason and the fix, if the error shows that the request never left.
fn why_unsent(error: &Error) -> Option<String> {
    const UNKNOWN_HOST: &str = "its host is not known; check the name in --server";
    let why = match error {
        Error::HostNotFound | Error::Timeout(Timeout::Resolve) => UNKNOWN_HOST,
        Error::Timeout(Timeout::Connect) | Error::ConnectionFailed => {
            "it takes no connection; check the address, and any firewall"
        }
        Error::ConnectProxyFailed(why) => {
            return Some(format!("the proxy failed: {why}; to go around it, set NO_PROXY"));
        }
        Error::Rustls(error) => return why_no_handshake(error),
        Error::Io(error) => match error.kind() {
            ErrorKind::ConnectionRefused => {
                "nothing listens there; start `rackwise serve`, or give its URL with --server"
            }
            ErrorKind::HostUnreachable
            | ErrorKind::NetworkUnreachable
            | ErrorKind::AddrNotAvailable => "there is no route to it; check the address",
            // The standard library gives a failed lookup no kind of its own.
            _ if error.to_string().starts_with("failed to lookup address") => UNKNOWN_HOST,
            _ => return why_no_handshake(error.get_ref()?.downcast_ref()?),
        },
        _ => return None,
    };
    Some(why.to_owned())
}

fn why_no_handshake(error: &rustls::Error) -> Option<String> {
    match error {
        rustls::Error::InvalidCertificate(why) => Some(format!(
            "its certificate is not accepted ({why}); give its authority's certificate with --ca, \
             and use a host name that it was issued for"
        )),
        rustls::Error::InvalidMessage(rustls::InvalidMessage::InvalidContentType) => {
            Some("it does not speak TLS; try http://".into())
        }
        _ => None,
    }
}
