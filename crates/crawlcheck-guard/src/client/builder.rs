//! A guard's settings.

use std::path::PathBuf;
use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use chrono::Utc;
use http::HeaderValue;
use public_http::{Client, ClientBuilder, Route};
use url::Url;

use super::guard::{Guard, Shared};
use super::issuer::{Clock, Issuer};
use super::service::Service;
use super::store::Store;
use super::sync::RevocationCache;
use super::trail::Trail;
use crate::preflight::Context;
use crate::secrets::SecretNames;
use crate::{FileError, Nonce, Policy, StoreError, Template, Timestamp};

/// CrawlCheck's production origin.
pub const DEFAULT_BASE: &str = "https://crawlcheck.io";

const USER_AGENT: &str = concat!("crawlcheck-guard/", env!("CARGO_PKG_VERSION"));

impl Guard {
    /// Starts a guard for the production service.
    ///
    /// ```
    /// use std::time::Duration;
    ///
    /// use crawlcheck_guard::{Guard, OnWarn, Policy};
    ///
    /// let guard = Guard::builder()
    /// #   .base("http://127.0.0.1:4700".parse()?)
    ///     .agent("ExampleBot")
    ///     .policy(Policy::default().with_on_warn(OnWarn::Block))
    ///     .timeout(Duration::from_secs(10))
    ///     .build()?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn builder() -> GuardBuilder {
        GuardBuilder::new()
    }
}

/// Builds a [`Guard`].
#[must_use]
pub struct GuardBuilder {
    base: Option<Url>,
    api_key: Option<ApiKey>,
    timeout: Duration,
    defaults: Context,
    secrets: SecretNames,
    network: ClientBuilder,
    service_client: Option<Client>,
    site_client: Option<Client>,
    clock: Clock,
    fixed_nonce: Option<Nonce>,
    store: Option<PathBuf>,
    trail: Option<PathBuf>,
}

impl GuardBuilder {
    fn new() -> Self {
        Self {
            base: None,
            api_key: None,
            timeout: Duration::from_secs(30),
            defaults: Context::default(),
            secrets: SecretNames::default(),
            network: Client::builder().user_agent(HeaderValue::from_static(USER_AGENT)),
            service_client: None,
            site_client: None,
            clock: Arc::new(Utc::now),
            fixed_nonce: None,
            store: None,
            trail: None,
        }
    }

    /// Asks this service in place of [`DEFAULT_BASE`], and trusts the keys that it publishes.
    ///
    /// It must be https, or http on loopback. It may be at a private address.
    pub fn base(mut self, base: Url) -> Self {
        self.base = Some(base);
        self
    }

    /// The API key, which is sent with preflights and nowhere else.
    pub fn api_key(mut self, api_key: ApiKey) -> Self {
        self.api_key = Some(api_key);
        self
    }

    /// The total time for a check, or for a fetch up to the end of its last body.
    ///
    /// The default is 30 s. Time that a person takes to confirm does not count.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = timeout;
        self
    }

    /// The crawler token for requests that name none.
    pub fn agent(mut self, agent: impl Into<String>) -> Self {
        self.defaults.agent = Some(agent.into());
        self
    }

    /// The template for requests that name none.
    pub fn template(mut self, template: Template) -> Self {
        self.defaults.template = Some(template);
        self
    }

    /// The policy for requests that name none.
    pub fn policy(mut self, policy: Policy) -> Self {
        self.defaults.policy = Some(policy);
        self
    }

    /// Also hides from CrawlCheck the value of the query parameter `name`, in any letter case.
    ///
    /// Names that look like credentials, such as `api_key` or `X-Amz-Signature`, are always hidden.
    pub fn secret_parameter(mut self, name: &str) -> Self {
        self.secrets.add(name);
        self
    }

    /// Starts with the revocations in this file, if it exists, and has each sync store them there.
    pub fn revocation_store(mut self, path: impl Into<PathBuf>) -> Self {
        self.store = Some(path.into());
        self
    }

    /// Adds each decision to this file as an [`AuditEntry`](crate::AuditEntry), before acting on it.
    pub fn audit_trail(mut self, path: impl Into<PathBuf>) -> Self {
        self.trail = Some(path.into());
        self
    }

    /// Dials another origin for one domain. CrawlCheck is still asked about the public URL.
    pub fn route(mut self, route: Route) -> Self {
        self.network = self.network.route(route);
        self
    }

    /// Uses an HTTP proxy, which resolves names, and so must itself keep to public addresses.
    pub fn proxy(mut self, proxy: Url) -> Self {
        self.network = self.network.proxy(proxy);
        self
    }

    /// Reaches CrawlCheck through this client, whatever `route` and `proxy` say.
    pub fn service_client(mut self, client: Client) -> Self {
        self.service_client = Some(client);
        self
    }

    /// Reaches sites through this client, whatever `route` and `proxy` say.
    pub fn site_client(mut self, client: Client) -> Self {
        self.site_client = Some(client);
        self
    }

    /// Judges receipts by this clock in place of the system's.
    pub fn clock(mut self, clock: impl Fn() -> Timestamp + Send + Sync + 'static) -> Self {
        self.clock = Arc::new(clock);
        self
    }

    /// Sends the same nonce every time, as a test suite needs. Replayed receipts then pass.
    pub fn insecure_fixed_nonce(mut self, nonce: Nonce) -> Self {
        self.fixed_nonce = Some(nonce);
        self
    }

    /// Builds the guard. Nothing is requested until it is first used.
    ///
    /// # Errors
    ///
    /// A [`BuildError`] if the base URL is unsafe, the revocation store or the audit trail cannot
    /// be used, or HTTP cannot be set up.
    pub fn build(self) -> Result<Guard, BuildError> {
        // Only the service's client may reach a private base, so a site cannot redirect to it.
        let mut service_network = self.network.clone();
        let base = match self.base {
            Some(base) if !is_safe_base(&base) => return Err(BuildError::Base),
            Some(base) => {
                service_network = service_network.trust(&base);
                base
            }
            None => DEFAULT_BASE.parse().map_err(|_| BuildError::Base)?,
        };
        let service_client = match self.service_client {
            Some(client) => client,
            None => service_network.build()?,
        };
        let api_key = self.api_key.map(|key| key.0);
        let service = Service::new(service_client, &base, api_key, self.clock.clone());

        let store = match self.store {
            Some(path) => Some(Store::new(path, &base).map_err(BuildError::Store)?),
            None => None,
        };
        let revocations = RevocationCache::load(store).map_err(BuildError::Store)?;
        let trail = match self.trail {
            Some(path) => Some(open_trail(path)?),
            None => None,
        };
        let sites = match self.site_client {
            Some(client) => client,
            None => self.network.build()?,
        };

        let shared = Shared {
            issuer: Issuer::new(service, self.clock, self.timeout),
            sites,
            revocations,
            trail,
            defaults: self.defaults,
            secrets: self.secrets,
            fixed_nonce: self.fixed_nonce,
        };
        Ok(Guard { shared: Arc::new(shared), confirm: None })
    }
}

/// The keys come from the base too, so whoever can alter its traffic can permit anything.
fn is_safe_base(base: &Url) -> bool {
    let is_protected = match base.scheme() {
        "https" => true,
        "http" => public_http::is_loopback(base),
        _ => false,
    };
    let has_credentials = !base.username().is_empty() || base.password().is_some();
    is_protected && !has_credentials && base.query().is_none()
}

fn open_trail(path: PathBuf) -> Result<Trail, BuildError> {
    Trail::new(&path).map_err(|cause| BuildError::Trail { path, cause: cause.into() })
}

/// A CrawlCheck API key. `Debug` does not show it.
#[derive(Debug, Clone)]
pub struct ApiKey(HeaderValue);

impl FromStr for ApiKey {
    type Err = BuildError;

    fn from_str(text: &str) -> Result<Self, BuildError> {
        let mut value = HeaderValue::from_str(text.trim()).map_err(|_| BuildError::ApiKey)?;
        value.set_sensitive(true);
        Ok(Self(value))
    }
}

/// Why a guard cannot be built.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum BuildError {
    /// The base URL is not one whose answers can be trusted.
    #[error("the base URL must be https, or http on loopback, with no credentials or query")]
    Base,
    /// The API key cannot go in a header.
    #[error("the API key holds a line break or another control character")]
    ApiKey,
    /// The revocation store is damaged, unreadable or another service's.
    #[error("{0}")]
    Store(StoreError),
    /// The audit trail cannot be opened.
    #[error("cannot open the audit trail {}: {cause}", path.display())]
    Trail {
        /// Its path.
        path: PathBuf,
        /// What the system said.
        cause: FileError,
    },
    /// The HTTP client could not be set up.
    #[error("cannot set up HTTP: {0}")]
    Http(#[from] public_http::Error),
}
