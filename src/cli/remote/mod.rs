//! The commands that talk to a running service.

mod connection;

pub(super) use connection::ConnectionArguments;
