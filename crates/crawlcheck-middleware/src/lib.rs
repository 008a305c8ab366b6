#![doc = include_str!("../README.md")]

mod layer;

use std::sync::Arc;

use crawlcheck_guard::{FetchRefusal, Guard, SAFE_HEADERS};
use http::HeaderName;
use http::header::{CONTENT_LENGTH, HOST, TRANSFER_ENCODING};
use public_http::PublicResolver;
use reqwest::{Proxy, Url, redirect, retry};
use reqwest_middleware::{ClientWithMiddleware, Middleware};

use crate::layer::Layer;

/// Builds a client whose every hop is guarded.
#[must_use]
pub struct GuardedBuilder {
    guard: Guard,
    client: reqwest::ClientBuilder,
    stack: Vec<Arc<dyn Middleware>>,
    allow_warn: bool,
}

impl GuardedBuilder {
    /// Puts `guard` in front of the client that `client` describes.
    pub fn new(guard: Guard, client: reqwest::ClientBuilder) -> Self {
        Self { guard, client, stack: Vec::new(), allow_warn: false }
    }

    /// Adds middleware, which runs in the order added and before the guard.
    pub fn with(mut self, middleware: impl Middleware) -> Self {
        self.stack.push(Arc::new(middleware));
        self
    }

    /// Whether a `warn` decision proceeds. By default it does not.
    pub fn allow_warn(self, allow_warn: bool) -> Self {
        Self { allow_warn, ..self }
    }

    /// Builds the client.
    pub fn build(self) -> Result<ClientWithMiddleware, BuildError> {
        let Self { guard, client, mut stack, allow_warn } = self;
        let mut private = default_headers(&client).ok_or(BuildError::UnknownDefaults)?;
        private.retain(|name| !SAFE_HEADERS.contains(name));
        let reserved = [HOST, CONTENT_LENGTH, TRANSFER_ENCODING];
        if let Some(name) = reserved.into_iter().find(|name| private.contains(name)) {
            return Err(BuildError::ReservedHeader(name));
        }
        let client = client
            .redirect(redirect::Policy::none())
            .retry(retry::never())
            .dns_resolver(PublicResolver)
            // Any proxy turns the proxy variables off, where `no_proxy` would drop the caller's too.
            .proxy(Proxy::custom(|_| None::<Url>))
            .build()?;
        stack.push(Arc::new(Layer { guard, allow_warn, private }));
        Ok(ClientWithMiddleware::new(client, stack))
    }
}

/// The guard's refusal, if that is what `error` is.
pub fn refusal(error: &reqwest_middleware::Error) -> Option<&FetchRefusal> {
    match error {
        reqwest_middleware::Error::Middleware(error) => error.downcast_ref(),
        reqwest_middleware::Error::Reqwest(_) => None,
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
    /// The default headers cannot be listed, so they could not be kept from other origins.
    #[error("this release of reqwest does not show a builder's default headers")]
    UnknownDefaults,
}

/// reqwest adds these after all middleware, and names them nowhere but in `Debug`.
fn default_headers(client: &reqwest::ClientBuilder) -> Option<Vec<HeaderName>> {
    let shown = format!("{client:#?}");
    let (_, rest) = shown.split_once("\n    default_headers: {\n")?;
    let entries = rest.lines().take_while(|line| line.trim() != "},");
    entries.map(|line| line.split('"').nth(1)?.parse().ok()).collect()
}
