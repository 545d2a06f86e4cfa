//! Rate limits: for each key, and for each address only where there is no valid key.

use std::hash::Hash;
use std::net::{IpAddr, Ipv6Addr};
use std::num::NonZeroU32;
use std::sync::atomic::{AtomicU32, Ordering};

use actix_web::HttpRequest;
use governor::clock::Clock;
use governor::{DefaultKeyedRateLimiter, Quota};
use hotpod_app::settings::Proxy;
use hotpod_app::{Failure, Result};

const CHECKS_BETWEEN_SWEEPS: u32 = 1 << 16;

pub struct Limiter<K: Hash + Eq + Clone> {
    buckets: DefaultKeyedRateLimiter<K>,
    per_minute: NonZeroU32,
    checks: AtomicU32,
}

impl<K: Hash + Eq + Clone> Limiter<K> {
    /// None, for no limit, when `per_minute` is 0.
    pub fn new(per_minute: u32) -> Option<Self> {
        let per_minute = NonZeroU32::new(per_minute)?;
        let buckets = DefaultKeyedRateLimiter::keyed(Quota::per_minute(per_minute));
        Some(Self { buckets, per_minute, checks: AtomicU32::new(1) })
    }

    pub fn check(&self, client: &K, called: &str) -> Result<()> {
        if self.checks.fetch_add(1, Ordering::Relaxed).is_multiple_of(CHECKS_BETWEEN_SWEEPS) {
            self.buckets.retain_recent();
        }
        self.buckets.check_key(client).map_err(|refused| {
            let wait = refused.wait_time_from(self.buckets.clock().now());
            Failure::too_fast(
                wait,
                format!("this {called} may make {} requests a minute", self.per_minute),
            )
        })
    }
}

/// The client's address: the nearest hop that is not one of our own proxies. An IPv6 client counts
/// as its whole /64, which it can usually pick from at will.
pub fn client_address(http: &HttpRequest, proxies: &[Proxy]) -> IpAddr {
    let is_proxy = |address| proxies.iter().any(|proxy| proxy.has(address));
    let mut address =
        http.peer_addr().map_or(Ipv6Addr::UNSPECIFIED.into(), |peer| peer.ip().to_canonical());
    if is_proxy(address) {
        let lines =
            http.headers().get_all("x-forwarded-for").filter_map(|value| value.to_str().ok());
        let mut hops: Vec<&str> = lines.flat_map(|line| line.split(',')).collect();
        while is_proxy(address)
            && let Some(Ok(hop)) = hops.pop().map(|hop| hop.trim().parse::<IpAddr>())
        {
            address = hop.to_canonical();
        }
    }
    match address {
        IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into(),
        address => address,
    }
}
