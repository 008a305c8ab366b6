//! A guarded client's settings.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use crawlcheck_guard::Guard;
use http::header::{CONTENT_LENGTH, HOST, TRANSFER_ENCODING};
use http::{HeaderMap, HeaderName, HeaderValue};
use public_http::PublicResolver;
use reqwest::{Certificate, Proxy, Url, redirect};
use reqwest_middleware::{ClientWithMiddleware, Middleware};

use crate::layer::Layer;

/// Builds a client whose every hop is guarded.
///
/// ```
/// use std::time::Duration;
///
/// use crawlcheck_middleware::{Guard, GuardedBuilder};
///
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// # let mock = crawlcheck_conformance::Mock::start(([127, 0, 0, 1], 0).into(), Default::default()).await?;
/// # let guard = Guard::builder().base(mock.url().clone()).build()?;
/// let client = GuardedBuilder::new(guard)
/// #   .resolve("good.example", mock.url().socket_addrs(|| None)?[0])
///     .user_agent("ExampleBot/1.0")
///     .timeout(Duration::from_secs(10))
///     .build()?;
/// assert_eq!(client.get("http://good.example/").send().await?.status(), 200);
/// # Ok(())
/// # }
/// ```
#[must_use]
pub struct GuardedBuilder {
    guard: Guard,
    client: reqwest::ClientBuilder,
    /// Never given to reqwest, which would add them to every hop after the guard had run.
    default_headers: HeaderMap,
    stack: Vec<Arc<dyn Middleware>>,
    allow_warn: bool,
}

impl GuardedBuilder {
    /// Starts a client that asks `guard` before each request.
    pub fn new(guard: Guard) -> Self {
        Self {
            guard,
            client: reqwest::Client::builder(),
            default_headers: HeaderMap::new(),
            stack: Vec::new(),
            allow_warn: false,
        }
    }

    /// Adds middleware, which runs in the order added and before the guard.
    pub fn with(mut self, middleware: impl Middleware) -> Self {
        self.stack.push(Arc::new(middleware));
        self
    }

    /// Whether a `warn` decision proceeds. By default it does not.
    pub fn allow_warn(mut self, allow_warn: bool) -> Self {
        self.allow_warn = allow_warn;
        self
    }

    /// Adds these headers to each request that lacks them. Like the request's own, they go only
    /// to its first origin, apart from the [`SAFE_HEADERS`](crate::SAFE_HEADERS).
    pub fn default_headers(mut self, headers: HeaderMap) -> Self {
        self.default_headers.extend(headers);
        self
    }

    /// The `User-Agent` for requests that set none. Every origin sees it.
    pub fn user_agent<V>(mut self, value: V) -> Self
    where
        V: TryInto<HeaderValue>,
        V::Error: Into<http::Error>,
    {
        self.client = self.client.user_agent(value);
        self
    }

    /// Adds a proxy, which resolves names, and so must itself keep to public addresses.
    pub fn proxy(mut self, proxy: Proxy) -> Self {
        self.client = self.client.proxy(proxy);
        self
    }

    /// Dials `address` for `domain`, even if it is a private one.
    pub fn resolve(mut self, domain: &str, address: SocketAddr) -> Self {
        self.client = self.client.resolve(domain, address);
        self
    }

    /// The time allowed for each hop, from connecting to the end of its body.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.client = self.client.timeout(timeout);
        self
    }

    /// The time allowed for connecting.
    pub fn connect_timeout(mut self, timeout: Duration) -> Self {
        self.client = self.client.connect_timeout(timeout);
        self
    }

    /// The time allowed for each read.
    pub fn read_timeout(mut self, timeout: Duration) -> Self {
        self.client = self.client.read_timeout(timeout);
        self
    }

    /// Whether to refuse plain http. By default it is allowed.
    pub fn https_only(mut self, https_only: bool) -> Self {
        self.client = self.client.https_only(https_only);
        self
    }

    /// Trusts these root certificates as well as the system's.
    pub fn tls_certs_merge(mut self, roots: impl IntoIterator<Item = Certificate>) -> Self {
        self.client = self.client.tls_certs_merge(roots);
        self
    }

    /// Trusts these root certificates in place of the system's.
    pub fn tls_certs_only(mut self, roots: impl IntoIterator<Item = Certificate>) -> Self {
        self.client = self.client.tls_certs_only(roots);
        self
    }

    /// Builds the client.
    ///
    /// # Errors
    ///
    /// A [`BuildError`] if a default header is one that the guard sets, or reqwest refuses a
    /// setting.
    pub fn build(self) -> Result<ClientWithMiddleware, BuildError> {
        let Self { guard, client, default_headers, mut stack, allow_warn } = self;
        for name in [HOST, CONTENT_LENGTH, TRANSFER_ENCODING] {
            if default_headers.contains_key(&name) {
                return Err(BuildError::ReservedHeader(name));
            }
        }
        // Adding any proxy turns the proxy variables off. `no_proxy` would drop the caller's too.
        let unused_proxy = Proxy::custom(|_| None::<Url>);
        let client = client
            .redirect(redirect::Policy::none())
            .dns_resolver(PublicResolver)
            .proxy(unused_proxy)
            .build()?;
        stack.push(Arc::new(Layer { guard, allow_warn, default_headers }));
        Ok(ClientWithMiddleware::new(client, stack))
    }
}

/// Why a guarded client cannot be built.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum BuildError {
    /// reqwest refused the builder's settings.
    #[error(transparent)]
    Reqwest(#[from] reqwest::Error),
    /// A default header could select another site than the one asked about, or cut a body short.
    #[error("the {0} header is the guard's to set, and cannot be a default")]
    ReservedHeader(HeaderName),
}
