//! Where the service listens, whom it lets in, and its limits.

use std::net::{Ipv4Addr, SocketAddr};
use std::path::PathBuf;
use std::time::Duration;

use crate::files::{parse_duration, parse_megabytes};
use crate::front::{FrontSettings, RequestLimits};

/// One request a nanosecond is the finest that can be counted; this is well below.
const RATES: std::ops::RangeInclusive<i64> = 0..=100_000_000;

#[derive(clap::Args)]
#[command(next_help_heading = "Access")]
pub(super) struct ListenArguments {
    /// The address and port to listen on. Any but loopback needs --tokens; port 0 takes a free one
    #[arg(long, value_name = "ADDRESS:PORT", default_value = "127.0.0.1:7700")]
    #[arg(value_parser = address)]
    listen: SocketAddr,
    /// Ask every caller for a token from this file, which `rackwise token add` writes
    #[arg(long, value_name = "FILE")]
    tokens: Option<PathBuf>,
    /// Serve HTTPS with this certificate chain, in PEM
    #[arg(long, value_name = "FILE", requires = "tls_key")]
    tls_cert: Option<PathBuf>,
    /// The certificate's private key, in PEM
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,
    /// The largest request body
    #[arg(long, value_name = "SIZE", default_value = "8MiB", value_parser = size)]
    max_body: usize,
    /// The same for /v1/schedule and /v1/plans
    #[arg(long, value_name = "SIZE", default_value = "64MiB", value_parser = size)]
    max_snapshot: usize,
    /// How long a connection may take to send a request's headers, or stay idle
    #[arg(long, value_name = "DURATION", default_value = "30s", value_parser = wait)]
    header_timeout: Duration,
    /// How long a request may take until its response starts. Agents wait up to 25s for theirs
    #[arg(long, value_name = "DURATION", default_value = "60s", value_parser = wait)]
    request_timeout: Duration,
    /// Requests a second from each caller; 0 for no limit
    #[arg(long, value_name = "N", default_value_t = 10_000)]
    #[arg(value_parser = clap::value_parser!(u32).range(RATES))]
    rate_limit: u32,
    /// Requests a second from the agent of each node; 0 for no limit
    #[arg(long, value_name = "N", default_value_t = 200)]
    #[arg(value_parser = clap::value_parser!(u32).range(RATES))]
    node_rate_limit: u32,
    /// Requests a minute without a valid token from each address; 0 for no limit
    #[arg(long, value_name = "N", default_value_t = 60)]
    #[arg(value_parser = clap::value_parser!(u32).range(RATES))]
    failure_limit: u32,
}

impl ListenArguments {
    pub(super) fn settings(&self) -> FrontSettings {
        FrontSettings {
            listen: self.listen,
            tokens: self.tokens.clone(),
            tls: self.tls_cert.clone().zip(self.tls_key.clone()),
            limits: RequestLimits {
                body_bytes: self.max_body,
                snapshot_bytes: self.max_snapshot,
                header_time: self.header_timeout,
                request_time: self.request_timeout,
                caller_per_second: self.rate_limit,
                node_per_second: self.node_rate_limit,
                failures_per_minute: self.failure_limit,
            },
        }
    }
}

/// A port alone, or after `localhost:`, is on 127.0.0.1.
fn address(text: &str) -> Result<SocketAddr, &'static str> {
    let text = text.trim();
    let port = text.strip_prefix("localhost:").unwrap_or(text).parse::<u16>();
    port.map(|port| (Ipv4Addr::LOCALHOST, port).into())
        .or_else(|_| text.parse())
        .map_err(|_| "give an IP address and a port, as in 127.0.0.1:7700 or [::]:7700")
}

fn size(text: &str) -> Result<usize, &'static str> {
    let bytes = parse_megabytes(text).ok().map(|megabytes| (megabytes * 1024.0 * 1024.0) as usize);
    bytes
        .filter(|bytes| (1 << 10..=1 << 30).contains(bytes))
        .ok_or("give 1KiB to 1GiB, as in 16MiB")
}

fn wait(text: &str) -> Result<Duration, &'static str> {
    let sensible = Duration::from_millis(1)..=Duration::from_hours(24);
    parse_duration(text)
        .ok()
        .filter(|wait| sensible.contains(wait))
        .ok_or("give 1ms to 24h, as in 90s")
}
