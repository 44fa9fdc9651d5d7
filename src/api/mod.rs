//! What goes over the wire, for the service and its clients alike. Fields are only ever added,
//! and then with a default, so that a client can still read an older server.

mod agent;
mod change;
mod error;
mod event;
mod node;
mod page;
mod rollout;
mod status;
mod topology;

pub(crate) use agent::*;
pub(crate) use change::*;
pub(crate) use error::*;
pub(crate) use event::*;
pub(crate) use node::*;
pub(crate) use page::*;
pub(crate) use rollout::*;
pub(crate) use status::*;
pub(crate) use topology::*;

/// The longest that a request may ask to be held, in seconds.
pub(crate) const MAX_WAIT_SECONDS: f64 = 25.0;

/// The time that has passed, as `schedule_ms` gives it.
pub(crate) fn milliseconds_since(started: std::time::Instant) -> f64 {
    started.elapsed().as_micros() as f64 / 1000.0
}

/// What both ends use for TLS.
#[expect(deprecated, reason = "ring lacks post-quantum key exchange, but builds far sooner")]
pub(crate) fn cryptography() -> std::sync::Arc<rustls::crypto::CryptoProvider> {
    rustls::crypto::ring::default_provider().into()
}
