//! What an operator sets for a whole server.

use std::num::{NonZeroU32, NonZeroUsize};
use std::sync::Arc;

use ipnet::IpNet;
use schcp_types::Duration;

use super::limits::Limits;
#[cfg(feature = "mail")]
use super::news::Smtp;
use super::timekeeper::MonotonicClock;
use crate::{Clock, system_clock};

/// What an operator sets for a whole server. Start from [`Settings::default`], and set what differs.
///
/// ```
/// use schcp_host::{Limits, Settings};
///
/// let settings = Settings::default()
///     .with_trusted_proxies(vec!["127.0.0.1/32".parse()?])
///     .with_limits(Limits::default().with_bookings_per_principal(10));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
#[non_exhaustive]
pub struct Settings {
    /// How much one guest may take.
    pub limits: Limits,
    /// How many connections [`Server::serve`](crate::Server::serve) keeps open. The default is 1,024.
    pub max_connections: NonZeroUsize,
    /// The proxies whose `X-Forwarded-For` is believed. By default, none.
    pub trusted_proxies: Vec<IpNet>,
    /// The time.
    pub clock: Clock,
    /// What intervals are measured on. A test that moves `clock` moves this too, unless it means a jump.
    pub monotonic: MonotonicClock,
    /// What sends webhooks and fetches calendars. By default, a client that dials only public addresses.
    pub outbound: Option<public_http::Client>,
    /// How long one call to a [`Backend`](crate::Backend) may take. The default is 5 s.
    pub backend_timeout: Duration,
    /// Where mail to owners is sent. With none, it waits, and their page says why.
    #[cfg(feature = "mail")]
    pub smtp: Option<Smtp>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            limits: Limits::default(),
            max_connections: const { NonZeroUsize::new(1024).unwrap() },
            trusted_proxies: Vec::new(),
            clock: system_clock(),
            monotonic: Arc::new(|| tokio::time::Instant::now().into_std()),
            outbound: None,
            backend_timeout: Duration::seconds(5),
            #[cfg(feature = "mail")]
            smtp: None,
        }
    }
}

impl Settings {
    /// Sets [`limits`](Self::limits).
    pub fn with_limits(self, limits: Limits) -> Self {
        Self { limits, ..self }
    }

    /// Sets [`max_connections`](Self::max_connections).
    pub fn with_max_connections(self, max_connections: NonZeroUsize) -> Self {
        Self { max_connections, ..self }
    }

    /// Sets [`trusted_proxies`](Self::trusted_proxies).
    pub fn with_trusted_proxies(self, trusted_proxies: Vec<IpNet>) -> Self {
        Self { trusted_proxies, ..self }
    }

    /// Sets [`clock`](Self::clock).
    pub fn with_clock(self, clock: Clock) -> Self {
        Self { clock, ..self }
    }

    /// Sets [`monotonic`](Self::monotonic).
    pub fn with_monotonic(self, monotonic: MonotonicClock) -> Self {
        Self { monotonic, ..self }
    }

    /// Sets [`outbound`](Self::outbound).
    pub fn with_outbound(self, outbound: impl Into<Option<public_http::Client>>) -> Self {
        Self { outbound: outbound.into(), ..self }
    }

    /// Sets [`backend_timeout`](Self::backend_timeout).
    pub fn with_backend_timeout(self, backend_timeout: Duration) -> Self {
        Self { backend_timeout, ..self }
    }

    /// Sets [`smtp`](Self::smtp).
    #[cfg(feature = "mail")]
    pub fn with_smtp(self, smtp: impl Into<Option<Smtp>>) -> Self {
        Self { smtp: smtp.into(), ..self }
    }
}

impl Limits {
    /// Sets [`requests_per_principal`](Self::requests_per_principal).
    pub fn with_requests_per_principal(self, requests_per_principal: NonZeroU32) -> Self {
        Self { requests_per_principal, ..self }
    }

    /// Sets [`requests_per_address`](Self::requests_per_address).
    pub fn with_requests_per_address(self, requests_per_address: NonZeroU32) -> Self {
        Self { requests_per_address, ..self }
    }

    /// Sets [`writes_per_address`](Self::writes_per_address).
    pub fn with_writes_per_address(self, writes_per_address: NonZeroU32) -> Self {
        Self { writes_per_address, ..self }
    }

    /// Sets [`holds_per_principal`](Self::holds_per_principal).
    pub fn with_holds_per_principal(self, holds_per_principal: u32) -> Self {
        Self { holds_per_principal, ..self }
    }

    /// Sets [`holds_per_address`](Self::holds_per_address).
    pub fn with_holds_per_address(self, holds_per_address: u32) -> Self {
        Self { holds_per_address, ..self }
    }

    /// Sets [`bookings_per_principal`](Self::bookings_per_principal).
    pub fn with_bookings_per_principal(self, bookings_per_principal: u32) -> Self {
        Self { bookings_per_principal, ..self }
    }

    /// Sets [`bookings_per_address`](Self::bookings_per_address).
    pub fn with_bookings_per_address(self, bookings_per_address: u32) -> Self {
        Self { bookings_per_address, ..self }
    }

    /// Sets [`share_per_address`](Self::share_per_address).
    pub fn with_share_per_address(self, share_per_address: NonZeroU32) -> Self {
        Self { share_per_address, ..self }
    }

    /// Sets [`revocations_per_address`](Self::revocations_per_address).
    pub fn with_revocations_per_address(self, revocations_per_address: u32) -> Self {
        Self { revocations_per_address, ..self }
    }
}
