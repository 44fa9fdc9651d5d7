//! How large, how slow and how frequent requests may be.

use std::hash::{BuildHasher, Hash, RandomState};
use std::net::{IpAddr, Ipv6Addr};
use std::num::NonZeroU32;
use std::time::Duration;

use governor::clock::Clock;
use governor::{DefaultKeyedRateLimiter, Quota, RateLimiter};

/// The routes, and all below them, whose bodies hold a whole cluster or plan.
const SNAPSHOT_ROUTES: [&str; 2] = ["/v1/schedule", "/v1/plans"];

/// A rate of 0 is no limit.
#[derive(Clone, Copy, Debug)]
pub(crate) struct RequestLimits {
    pub body_bytes: usize,
    pub snapshot_bytes: usize,
    /// For a request's headers to arrive. It also closes idle connections.
    pub header_time: Duration,
    /// From the headers until the response starts.
    pub request_time: Duration,
    pub caller_per_second: u32,
    pub node_per_second: u32,
    pub failures_per_minute: u32,
}

impl RequestLimits {
    /// The most bytes in a body, with the flag that sets it.
    pub(super) fn body(&self, path: &str) -> (usize, &'static str) {
        let is_below = |route: &&str| {
            path.strip_prefix(route).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
        };
        if SNAPSHOT_ROUTES.iter().any(is_below) {
            (self.snapshot_bytes, "--max-snapshot")
        } else {
            (self.body_bytes, "--max-body")
        }
    }
}

/// A rate for each key. Keys are hashed into 65,536 buckets, so made-up ones cannot fill memory;
/// the hash is seeded at random, so nobody can choose whose bucket to share.
pub(super) struct Throttle {
    buckets: Option<DefaultKeyedRateLimiter<u16>>,
    hasher: RandomState,
}

impl Throttle {
    /// `per` is the period, as in `Quota::per_second`. All of a period's requests may come at once.
    pub fn new(requests: u32, per: fn(NonZeroU32) -> Quota) -> Self {
        let buckets = NonZeroU32::new(requests).map(per).map(RateLimiter::keyed);
        Self { buckets, hasher: RandomState::new() }
    }

    /// Counts a request, or says how long it must wait.
    pub fn admit(&self, key: impl Hash) -> Result<(), Duration> {
        let Some(buckets) = &self.buckets else { return Ok(()) };
        let verdict = buckets.check_key(&(self.hasher.hash_one(key) as u16));
        verdict.map_err(|until| until.wait_time_from(buckets.clock().now()))
    }
}

/// What one machine cannot change at will: its IPv4 address, or its IPv6 /64.
pub(super) fn network(peer: IpAddr) -> IpAddr {
    match peer.to_canonical() {
        IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into(),
        address => address,
    }
}
