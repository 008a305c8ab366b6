//! One or many hosts behind a router.
//!
//! A signed request goes through `pipeline`, `endpoint`, `guest` and `ledger`, in that order.

mod answer;
mod availability;
mod backend_calls;
mod background;
mod calendars;
mod connections;
mod deadlines;
mod directory;
mod endpoint;
mod feed;
mod guest;
mod health;
mod idempotency;
mod ledger;
mod limits;
mod listen;
mod listing;
#[cfg(feature = "metrics")]
mod metrics;
mod news;
mod occupancy;
mod operators;
mod outbound;
mod outbox;
mod owner;
mod page;
mod per_host;
mod pipeline;
mod quotas;
mod reservations;
mod revoking;
mod route;
mod secrets;
mod settings;
mod stranded;
mod tenant;
mod timekeeper;
mod webhooks;
mod writing;

use std::ops::Range;
use std::sync::{Arc, Once, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};
use std::time::Instant;

use axum::Router;
use axum::extract::Request;
use axum::routing::any;
use schcp_engine::{Busy, CalendarSource, Host, HostConfig};
use schcp_types::{HostId, OwnerAction, OwnerOutcome, OwnerQuery, OwnerView, Refusal, Timestamp};

use self::answer::unknown_route;
pub use self::calendars::{CalendarError, CalendarFigures, Reading};
use self::calendars::{Fetcher, Scope};
use self::directory::Directory;
pub use self::directory::SetupError;
pub use self::limits::Limits;
use self::limits::Rates;
#[cfg(feature = "mail")]
pub use self::news::{Smtp, SmtpError};
use self::outbound::Outbound;
pub use self::outbox::{Backlog, Backlogs};
pub use self::settings::Settings;
pub use self::stranded::Review;
use self::tenant::Tenant;
pub use self::timekeeper::MonotonicClock;
use self::timekeeper::Timekeeper;
use crate::{Backend, Store, StoreError};

/// Hosts and their store. Clones share them. The [crate's page](crate) has an example.
#[derive(Clone)]
pub struct Server(Arc<Shared>);

struct Shared {
    directory: RwLock<Directory>,
    store: Store,
    settings: Settings,
    rates: Arc<Rates>,
    timekeeper: Arc<Timekeeper>,
    outbound: Outbound,
    fetcher: Arc<Fetcher>,
    told_of_proxy: Once,
    started: Instant,
    #[cfg(feature = "metrics")]
    metrics: metrics::Metrics,
}

impl Server {
    /// Serves `hosts`, whose time is kept in `store`. There may be none yet.
    ///
    /// # Errors
    ///
    /// If two have one id or one URL, or a document would be over its size limit.
    pub fn new(
        hosts: impl IntoIterator<Item = Host>,
        store: Store,
        settings: Settings,
    ) -> Result<Self, SetupError> {
        let outbound = Outbound::new(settings.outbound.clone());
        let server = Self(Arc::new(Shared {
            directory: RwLock::default(),
            rates: Rates::new(&settings.limits).into(),
            timekeeper: Timekeeper::new(settings.clock.clone(), settings.monotonic.clone()).into(),
            fetcher: Fetcher::new(store.clone(), outbound.clone(), &settings),
            told_of_proxy: Once::new(),
            started: (settings.monotonic)(),
            #[cfg(feature = "metrics")]
            metrics: metrics::Metrics::new(),
            outbound,
            store,
            settings,
        }));
        for host in hosts {
            let id = host.config().id();
            if server.0.tenant(id).is_some() {
                return Err(SetupError::SameId(id.clone()));
            }
            server.insert(host)?;
        }
        Ok(server)
    }

    /// Adds a host, or replaces the one with its id, even while serving. Its bookings stay.
    ///
    /// A request that is under way finishes with the host as it was. See [`review`](Self::review)
    /// for the bookings that a replacement strands.
    ///
    /// # Errors
    ///
    /// If another host has its URL, or a document would be over its size limit. Nothing has then changed.
    pub fn insert(&self, host: Host) -> Result<(), SetupError> {
        let tenant = Tenant::new(host, None, &self.0.fetcher);
        self.0.directory_mut().insert(tenant)
    }

    /// The same for a host whose time is kept by `backend`, in place of its hours and resources.
    ///
    /// The store still keeps the protocol's own records. Bookings that the host made without a
    /// backend are not handed over, so give it a new id if it has any to come.
    ///
    /// # Errors
    ///
    /// As [`insert`](Self::insert).
    pub fn insert_with_backend(&self, host: Host, backend: impl Backend) -> Result<(), SetupError> {
        let host = host.with_backend(backend.places_per_week());
        let tenant = Tenant::new(host, Some(Box::new(backend)), &self.0.fetcher);
        self.0.directory_mut().insert(tenant)
    }

    /// Puts `host` in the place of the host `old` in one step, so that it can take over that one's URL.
    ///
    /// Bookings belong to an id, and do not pass to another.
    ///
    /// # Errors
    ///
    /// As [`insert`](Self::insert).
    pub fn replace(&self, old: &HostId, host: Host) -> Result<(), SetupError> {
        if old == host.config().id() {
            return self.insert(host);
        }
        let tenant = Tenant::new(host, None, &self.0.fetcher);
        self.0.directory_mut().replace(old, tenant)
    }

    /// Stops serving a host, and says whether there was one. Its records stay until their retention ends.
    pub fn remove(&self, id: &HostId) -> bool {
        self.0.directory_mut().remove(id)
    }

    /// Everything at its public path: the well-known documents, listings, endpoints, and the probes
    /// `/livez`, `/healthz` and `/readyz`.
    pub fn router(&self) -> Router {
        let shared = self.0.clone();
        everything(move |request| shared.clone().handle(request))
    }

    /// One host's routes with no prefix, to nest wherever its endpoint's requests arrive.
    ///
    /// `None` if there is no such host. The router follows the host when it is replaced or removed.
    pub fn endpoint_router(&self, id: &HostId) -> Option<Router> {
        self.0.tenant(id)?;
        let shared = self.0.clone();
        let id = id.clone();
        Some(everything(move |request| shared.clone().handle_for(id.clone(), request)))
    }

    /// What the owner of the host `id` sees. The caller answers for who is asking.
    ///
    /// # Errors
    ///
    /// `unknown_route` if there is no such host, and `try_again` if the store fails.
    pub async fn view(&self, id: &HostId, query: OwnerQuery) -> Result<OwnerView, Refusal> {
        let tenant = self.0.tenant(id).ok_or_else(unknown_route)?;
        self.0.in_ledger(&tenant, move |ledger| ledger.view(query)).await
    }

    /// Acts as the owner of the host `id`: approves, declines, cancels, blocks time and so on.
    ///
    /// The caller answers for who is asking. The guest is sent any webhook, and a [`Backend`] is
    /// called as for a guest, so hold no lock that it needs.
    ///
    /// ```no_run
    /// # use schcp_host::types::{Entry, HostId, OwnerAction, Refusal};
    /// # async fn approve(server: schcp_host::Server, shop: HostId, entry: Entry) -> Result<(), Refusal> {
    /// // `entry` came from `Backend::changed`, or from `Server::view`.
    /// if let Some(question) = entry.question {
    ///     let booking_id = entry.booking.booking_id;
    ///     server.act(&shop, OwnerAction::Approve { booking_id, terms: question.terms }).await?;
    /// }
    /// # Ok(())
    /// # }
    /// ```
    ///
    /// # Errors
    ///
    /// `unknown_route` if there is no such host, `unknown_booking`, `nothing_waits` if the question
    /// was answered or has lapsed, and `try_again` if the store or the backend fails.
    pub async fn act(&self, id: &HostId, action: OwnerAction) -> Result<OwnerOutcome, Refusal> {
        let tenant = self.0.tenant(id).ok_or_else(unknown_route)?;
        self.0.write(&tenant, move |ledger| ledger.act(action.clone())).await
    }
}

impl Shared {
    fn tenant(&self, id: &HostId) -> Option<Arc<Tenant>> {
        self.directory().tenant(id).cloned()
    }

    fn directory(&self) -> RwLockReadGuard<'_, Directory> {
        self.directory.read().unwrap_or_else(PoisonError::into_inner)
    }

    fn directory_mut(&self) -> RwLockWriteGuard<'_, Directory> {
        self.directory.write().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Reading {
    /// Reads `source` as far ahead as `host` can be booked, leaving out the host's own bookings.
    ///
    /// `http` is called only for a URL.
    ///
    /// # Errors
    ///
    /// If the calendar cannot be fetched, or is no whole calendar.
    pub async fn of(
        source: &CalendarSource,
        host: &HostConfig,
        http: impl FnOnce() -> Result<public_http::Client, public_http::Error>,
        now: Timestamp,
    ) -> Result<Self, CalendarError> {
        let scope = Scope::new(host, host.endpoint().uid_suffix());
        calendars::read_once(source, &scope, http, now).await
    }
}

impl Store {
    /// What holds and bookings take up at `host` during `window`, for an owner's preview.
    ///
    /// # Errors
    ///
    /// If the store cannot be read.
    pub async fn busy(
        &self,
        host: HostId,
        window: Range<Timestamp>,
        now: Timestamp,
    ) -> Result<Busy, StoreError> {
        self.read(&host.clone(), move |tx| tx.busy(&host, &window, None, now)).await
    }
}

fn everything<F: Future<Output = axum::response::Response> + Send + 'static>(
    handle: impl Fn(Request) -> F + Clone + Send + Sync + 'static,
) -> Router {
    Router::new().route("/{*route}", any(handle.clone())).fallback(handle)
}
