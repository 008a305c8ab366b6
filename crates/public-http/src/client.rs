//! The client: one request, one response, within a deadline.

use std::fmt;
use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http::{HeaderMap, Method, StatusCode};
use tokio::time::Instant;
use url::Url;

use crate::{Body, ClientBuilder, Error};

/// Sends requests. Clones share their connections.
#[derive(Clone)]
pub struct Client(Arc<dyn Transport>);

impl Client {
    /// Starts a client that uses the network.
    pub fn builder() -> ClientBuilder {
        ClientBuilder::default()
    }

    /// A client on another transport, which then answers for the addresses that it dials.
    pub fn with_transport(transport: impl Transport) -> Self {
        Self(Arc::new(transport))
    }

    /// Whether `url` is exempt from the rule of public addresses, by a route or by trust.
    pub fn is_exempt(&self, url: &Url) -> bool {
        self.0.is_exempt(url)
    }

    /// Sends `request`. `deadline` also covers reading the response's body.
    ///
    /// It is sent again only if an HTTP/2 server says that it did not process it, twice at most.
    ///
    /// # Errors
    ///
    /// [`Error::UnsupportedUrl`] if the URL has credentials or is not http or https,
    /// [`Error::NotPublic`] if it leads to a private address, and [`Error::Timeout`] at the
    /// deadline. Also if the connection fails. A status such as 404 is not an error.
    pub async fn send(&self, request: Request, deadline: Deadline) -> Result<Response, Error> {
        let url = &request.url;
        let has_credentials = !url.username().is_empty() || url.password().is_some();
        if has_credentials || !matches!(url.scheme(), "http" | "https") {
            return Err(Error::UnsupportedUrl);
        }
        let mut response = deadline.run(self.0.send(request)).await??;
        response.body.set_deadline(deadline);
        Ok(response)
    }
}

impl fmt::Debug for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Client").finish_non_exhaustive()
    }
}

/// Carries one request and never follows a redirect.
pub trait Transport: Send + Sync + 'static {
    /// Sends `request`, and resolves once the response's head has arrived.
    fn send(&self, request: Request) -> Sending<'_>;

    /// Whether it was told that `url` may be at a private address.
    fn is_exempt(&self, _url: &Url) -> bool {
        false
    }
}

/// The future that a [`Transport`] returns.
pub type Sending<'a> = Pin<Box<dyn Future<Output = Result<Response, Error>> + Send + 'a>>;

/// A request, with its URL already parsed so that what is checked is what is dialled.
#[derive(Debug, Clone)]
pub struct Request {
    /// The method.
    pub method: Method,
    /// The public URL, whatever route carries it.
    pub url: Url,
    /// The headers.
    pub headers: HeaderMap,
    /// The body, which may be empty.
    pub body: Bytes,
}

impl Request {
    /// A request with no headers and no body.
    pub fn new(method: Method, url: Url) -> Self {
        Self { method, url, headers: HeaderMap::new(), body: Bytes::new() }
    }

    /// A GET request.
    pub fn get(url: Url) -> Self {
        Self::new(Method::GET, url)
    }
}

/// Fails unless the URI is an absolute URL.
impl<B: Into<Bytes>> TryFrom<http::Request<B>> for Request {
    type Error = Error;

    fn try_from(request: http::Request<B>) -> Result<Self, Error> {
        let (head, body) = request.into_parts();
        let url = head.uri.to_string().parse().map_err(|_| Error::UnsupportedUrl)?;
        Ok(Self { method: head.method, url, headers: head.headers, body: body.into() })
    }
}

/// A response whose body is still to be read.
#[derive(Debug)]
pub struct Response {
    /// The status, which may be a redirect or an error.
    pub status: StatusCode,
    /// The headers.
    pub headers: HeaderMap,
    /// The body.
    pub body: Body,
}

/// The moment by which a whole job must be done, however many requests it takes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Deadline(Instant);

impl Deadline {
    /// The deadline `duration` from now.
    pub fn after(duration: Duration) -> Self {
        // Longer would overflow the clock on some systems, and means the same.
        const YEAR: Duration = Duration::from_secs(365 * 86_400);
        Self(Instant::now() + duration.min(YEAR))
    }

    /// The time left, or zero.
    pub fn remaining(self) -> Duration {
        self.0.saturating_duration_since(Instant::now())
    }

    /// Runs `work`, and drops it at the deadline.
    ///
    /// # Errors
    ///
    /// [`Error::Timeout`] if the deadline comes first.
    pub async fn run<T>(self, work: impl Future<Output = T>) -> Result<T, Error> {
        // Tokio polls before it looks at the clock, so work that is always ready would never end.
        if self.remaining().is_zero() {
            return Err(Error::Timeout);
        }
        tokio::time::timeout_at(self.0, work).await.map_err(|_| Error::Timeout)
    }
}
