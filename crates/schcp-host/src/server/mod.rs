//! One or many hosts behind a router.

mod directory;
mod limits;
mod listen;
mod pipeline;
mod route;
mod transaction;

use std::ops::Range;
use std::sync::Arc;

use axum::Router;
use axum::extract::Request;
use axum::routing::any;
use ipnet::IpNet;
use schcp_engine::{Busy, Host};
use schcp_types::{HostId, Timestamp};

use self::directory::Directory;
pub use self::directory::SetupError;
pub use self::limits::Limits;
use self::limits::Rates;
use crate::{Clock, Store, StoreError, system_clock};

const TIDY_EVERY: std::time::Duration = std::time::Duration::from_secs(60);

/// What an operator sets for a whole server.
#[derive(Clone)]
pub struct Settings {
    /// How much one guest may take.
    pub limits: Limits,
    /// The proxies whose `X-Forwarded-For` is believed. By default, none.
    pub trusted_proxies: Vec<IpNet>,
    /// The time.
    pub clock: Clock,
}

impl Default for Settings {
    fn default() -> Self {
        Self { limits: Limits::default(), trusted_proxies: Vec::new(), clock: system_clock() }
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

    /// Erases all that is due: personal details past their retention, old answers, holds and nonces.
    pub async fn tidy(&self) -> Result<(), StoreError> {
        let now = (self.0.settings.clock)();
        self.0.rates.forget_idle();
        while self.0.store.run(move |tx| tx.sweep(now)).await? > 0 {}
        self.0.store.scrub();
        Ok(())
    }

    /// Calls [`tidy`](Self::tidy) every minute, for ever. [`serve`](Self::serve) does this itself.
    pub async fn keep_tidy(self) {
        loop {
            if let Err(error) = self.tidy().await {
                tracing::error!(%error, "cannot erase what is due");
            }
            tokio::time::sleep(TIDY_EVERY).await;
        }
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
