//! One or many hosts behind a router.

mod background;
mod directory;
mod endpoint;
mod guest;
mod ledger;
mod limits;
mod listen;
mod owner;
mod pipeline;
mod route;

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use axum::Router;
use axum::extract::Request;
use axum::routing::any;
use ipnet::IpNet;
use schcp_engine::{Busy, Host};
use schcp_types::{HostId, OwnerAction, OwnerOutcome, OwnerQuery, OwnerView, Refusal, Timestamp};

use self::directory::Directory;
pub use self::directory::SetupError;
use self::ledger::{Ledger, settle};
pub use self::limits::Limits;
use self::limits::Rates;
use crate::{Clock, Store, StoreError, system_clock};

/// What an operator sets for a whole server.
#[derive(Clone)]
pub struct Settings {
    /// How much one guest may take.
    pub limits: Limits,
    /// The proxies whose `X-Forwarded-For` is believed. By default, none.
    pub trusted_proxies: Vec<IpNet>,
    /// The time.
    pub clock: Clock,
    /// What sends webhooks. By default, a client that dials only public addresses.
    pub outbound: Option<public_http::Client>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            limits: Limits::default(),
            trusted_proxies: Vec::new(),
            clock: system_clock(),
            outbound: None,
        }
    }
}

/// Hosts and their store. Clones share them.
#[derive(Clone)]
pub struct Server(Arc<Shared>);

struct Shared {
    directory: Directory,
    store: Store,
    rates: Arc<Rates>,
    settings: Settings,
    default_outbound: OnceLock<Option<public_http::Client>>,
}

impl Server {
    /// Serves `hosts`, which need ids and URLs of their own.
    pub fn new(
        hosts: impl IntoIterator<Item = Host>,
        store: Store,
        settings: Settings,
    ) -> Result<Self, SetupError> {
        Ok(Self(Arc::new(Shared {
            directory: Directory::new(hosts)?,
            store,
            rates: Rates::new(&settings.limits).into(),
            settings,
            default_outbound: OnceLock::new(),
        })))
    }

    /// Everything at its public path: the well-known documents, listings, endpoints and `/healthz`.
    pub fn router(&self) -> Router {
        let shared = self.0.clone();
        everything(move |request| shared.clone().handle(None, request))
    }

    /// One host's routes with no prefix, to nest wherever its endpoint's requests arrive.
    pub fn endpoint_router(&self, id: &HostId) -> Option<Router> {
        let (shared, tenant) = (self.0.clone(), self.0.directory.tenant(id)?.clone());
        Some(everything(move |request| shared.clone().handle(Some(tenant.clone()), request)))
    }

    /// What the owner of the host `id` sees. The caller answers for who is asking.
    pub async fn view(&self, id: &HostId, query: OwnerQuery) -> Result<OwnerView, Refusal> {
        let (tenant, now) = (
            self.0.directory.tenant(id).ok_or_else(route::unknown)?.clone(),
            (self.0.settings.clock)(),
        );
        Ok(self.0.store.run(move |tx| Ledger::new(tx, &tenant, now).view(query)).await?)
    }

    /// Acts as the owner of the host `id`. The caller answers for who is asking.
    pub async fn act(&self, id: &HostId, action: OwnerAction) -> Result<OwnerOutcome, Refusal> {
        let (tenant, clock) = (
            self.0.directory.tenant(id).ok_or_else(route::unknown)?.clone(),
            self.0.settings.clock.clone(),
        );
        self.0.store.run(move |tx| settle(Ledger::locked(tx, &tenant, &clock)?.act(action))).await?
    }
}

impl Store {
    /// What holds and bookings take up at `host` during `window`, for an owner's preview.
    pub async fn busy(
        &self,
        host: HostId,
        window: Range<Timestamp>,
        now: Timestamp,
    ) -> Result<Busy, StoreError> {
        self.run(move |tx| tx.busy(&host, &window, "", now)).await
    }
}

fn everything<F: Future<Output = axum::response::Response> + Send + 'static>(
    handle: impl Fn(Request) -> F + Clone + Send + Sync + 'static,
) -> Router {
    Router::new().route("/{*route}", any(handle.clone())).fallback(handle)
}
