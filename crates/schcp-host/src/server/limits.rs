//! How much one guest may take. Keys are free to make, so addresses count too (spec §7.2).

use std::hash::Hash;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::num::NonZeroU32;

use axum::extract::{ConnectInfo, Request};
use governor::clock::Clock;
use governor::{DefaultKeyedRateLimiter, Quota, RateLimiter};
use ipnet::IpNet;
use schcp_types::{Duration, HostId, PrincipalId, Reason, Refusal, Remedy};

use super::route::SignedRoute;
use crate::Caller;

/// A burst of requests may spend this many seconds' worth at once.
const BURST_SECONDS: NonZeroU32 = NonZeroU32::new(20).unwrap();
/// A burst of writes may spend this many minutes' worth, which lets a conformance run be repeated.
const BURST_MINUTES: NonZeroU32 = NonZeroU32::new(60).unwrap();

/// The most that one principal, or one address, may take. An IPv6 address counts as its /64.
///
/// Rates are per node, with bursts of 20 seconds' requests and of an hour's writes.
/// The others are per host, over all nodes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limits {
    /// Requests a second at one host. The default is 10.
    pub requests_per_principal: NonZeroU32,
    /// Requests a second. The default is 50.
    pub requests_per_address: NonZeroU32,
    /// Requests a minute that write, each of which is stored for a day. The default is 30.
    pub writes_per_address: NonZeroU32,
    /// Live holds. The default is 3.
    pub holds_per_principal: u32,
    /// Live holds. By default there is no limit but the share.
    pub holds_per_address: u32,
    /// Bookings that are still to come. The default is 5.
    pub bookings_per_principal: u32,
    /// Bookings that are still to come. By default there is no limit but the share.
    pub bookings_per_address: u32,
    /// An address holds and books at most one in this many of the places in any seven days.
    /// The default is 3, and 1 lifts it.
    pub share_per_address: NonZeroU32,
    /// New revocations a day by principals who have no booking at the host. The default is 100.
    pub revocations_per_address: u32,
}

impl Limits {
    /// No limit that real use could reach, for a benchmark or behind limits of your own.
    pub const NONE: Self = Self {
        requests_per_principal: NonZeroU32::new(10_000_000).unwrap(),
        requests_per_address: NonZeroU32::new(10_000_000).unwrap(),
        writes_per_address: NonZeroU32::new(10_000_000).unwrap(),
        holds_per_principal: u32::MAX,
        holds_per_address: u32::MAX,
        bookings_per_principal: u32::MAX,
        bookings_per_address: u32::MAX,
        share_per_address: NonZeroU32::MIN,
        revocations_per_address: u32::MAX,
    };
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            requests_per_principal: const { NonZeroU32::new(10).unwrap() },
            requests_per_address: const { NonZeroU32::new(50).unwrap() },
            writes_per_address: const { NonZeroU32::new(30).unwrap() },
            holds_per_principal: 3,
            holds_per_address: u32::MAX,
            bookings_per_principal: 5,
            bookings_per_address: u32::MAX,
            share_per_address: const { NonZeroU32::new(3).unwrap() },
            revocations_per_address: 100,
        }
    }
}

pub(super) struct Rates {
    pub(super) address: Rate<IpAddr>,
    writes: Rate<IpAddr>,
    principal: Rate<(HostId, PrincipalId)>,
}

impl Rates {
    pub(super) fn new(limits: &Limits) -> Self {
        Self {
            address: Rate::per_second(limits.requests_per_address),
            writes: Rate::per_minute(limits.writes_per_address),
            principal: Rate::per_second(limits.requests_per_principal),
        }
    }

    /// Charges the principal's rate and the write rate. Call it only once the nonce and the mandate
    /// are verified, so that a replay or a forgery cannot use up another's allowance.
    pub(super) fn spend_for(
        &self,
        host: &HostId,
        caller: &Caller,
        route: &SignedRoute,
        address: IpAddr,
    ) -> Result<(), Refusal> {
        if let Some(mandate) = caller.mandate_if_any() {
            self.principal.spend(&(host.clone(), mandate.principal()))?;
        }
        if route.is_strangers_write() {
            self.writes.spend(&address)?;
        }
        Ok(())
    }

    pub(super) fn forget_idle(&self) {
        self.address.forget_idle();
        self.writes.forget_idle();
        self.principal.forget_idle();
    }
}

pub(super) struct Rate<K: Hash + Eq + Clone>(DefaultKeyedRateLimiter<K>);

impl<K: Hash + Eq + Clone> Rate<K> {
    fn per_second(count: NonZeroU32) -> Self {
        let count = count.min(Limits::NONE.requests_per_address);
        let burst = count.saturating_mul(BURST_SECONDS);
        Self(RateLimiter::keyed(Quota::per_second(count).allow_burst(burst)))
    }

    fn per_minute(count: NonZeroU32) -> Self {
        let count = count.min(Limits::NONE.writes_per_address);
        let burst = count.saturating_mul(BURST_MINUTES);
        Self(RateLimiter::keyed(Quota::per_minute(count).allow_burst(burst)))
    }

    pub(super) fn spend(&self, who: &K) -> Result<(), Refusal> {
        let Err(not_until) = self.0.check_key(who) else { return Ok(()) };
        let wait = not_until.wait_time_from(self.0.clock().now());
        let after = Duration::seconds(wait.as_secs_f64().ceil() as u32);
        let refusal = Refusal::new(Reason::TooManyRequests, "too many requests");
        Err(refusal.with_remedy(Remedy::Retry { after }))
    }

    fn forget_idle(&self) {
        self.0.retain_recent();
        self.0.shrink_to_fit();
    }
}

/// The peer, if it forwards for others and is not trusted to.
pub(super) fn untrusted_proxy(request: &Request, trusted: &[IpNet]) -> Option<IpAddr> {
    let peer = peer(request);
    let forwards = request.headers().contains_key("x-forwarded-for");
    (forwards && !is_trusted(peer, trusted)).then_some(peer)
}

fn is_trusted(address: IpAddr, trusted: &[IpNet]) -> bool {
    trusted.iter().any(|proxies| proxies.contains(&address))
}

fn peer(request: &Request) -> IpAddr {
    match request.extensions().get::<ConnectInfo<SocketAddr>>() {
        Some(peer) => peer.ip().to_canonical(),
        None => Ipv4Addr::UNSPECIFIED.into(),
    }
}

/// The nearest address that is not a trusted proxy, reading `X-Forwarded-For` from the right.
///
/// The client could have forged any entry further left.
pub(super) fn client_address(request: &Request, trusted: &[IpNet]) -> IpAddr {
    let lines = request.headers().get_all("x-forwarded-for").iter().rev();
    let entries = lines.flat_map(|line| line.as_bytes().rsplit(|&byte| byte == b','));

    let mut address = peer(request);
    for entry in entries {
        if !is_trusted(address, trusted) {
            break;
        }
        let Some(forwarded_for) = parse_forwarded(entry) else { break };
        address = forwarded_for.to_canonical();
    }
    match address {
        IpAddr::V4(_) => address,
        IpAddr::V6(address) => prefix_64(address).into(),
    }
}

/// The /64 that `address` is in, which is what one subscriber usually has.
fn prefix_64(address: Ipv6Addr) -> Ipv6Addr {
    Ipv6Addr::from_bits(address.to_bits() >> 64 << 64)
}

/// One entry of `X-Forwarded-For`: an address, with or without a port.
fn parse_forwarded(entry: &[u8]) -> Option<IpAddr> {
    let text = str::from_utf8(entry).ok()?.trim();
    if let Ok(address) = text.parse() {
        return Some(address);
    }
    let with_port: SocketAddr = text.parse().ok()?;
    Some(with_port.ip())
}
