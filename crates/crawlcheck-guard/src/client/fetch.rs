//! The guarded fetch: no request leaves without a permit of its own (spec §8).

use std::sync::Arc;
use std::time::Duration;
use std::{fmt, io};

use bytes::Bytes;
use http::StatusCode;
use http::header::{HeaderMap, HeaderName, HeaderValue};
use public_http::{Deadline, Error, Response};

use super::chain::{Chain, send_to_site, with_body_deadline};
use super::guard::Guard;
use super::redirect::Hop;
use crate::{Action, Code, Method, Permit, Receipt, Refusal, SiteUrl};

/// The most redirects that a fetch follows.
pub const MAX_REDIRECTS: usize = 10;

/// A request for [`Guard::fetch`].
#[derive(Clone)]
#[must_use]
pub struct Fetch {
    pub(super) hop: Hop,
    pub(super) action: Option<Action>,
    pub(super) allow_warn: bool,
    pub(super) max_redirects: usize,
    pub(super) body_timeout: Option<Duration>,
    pub(super) keep: Arc<Keep>,
}

/// Saves a hop's receipt before its request is sent.
type Keep = dyn Fn(&Permit) -> io::Result<()> + Send + Sync;

impl Fetch {
    /// A request with no headers and no body.
    pub fn new(method: Method, url: SiteUrl) -> Self {
        Self {
            hop: Hop { method, url, headers: HeaderMap::new(), body: Bytes::new() },
            action: None,
            allow_warn: false,
            max_redirects: MAX_REDIRECTS,
            body_timeout: None,
            keep: Arc::new(|_| Ok(())),
        }
    }

    /// A GET request.
    pub fn get(url: SiteUrl) -> Self {
        Self::new(Method::Get, url)
    }

    /// Adds a header. It goes only to the first URL's origin, unless it is one of the
    /// [`SAFE_HEADERS`](crate::SAFE_HEADERS).
    pub fn header(mut self, name: HeaderName, mut value: HeaderValue) -> Self {
        value.set_sensitive(true);
        self.hop.headers.append(name, value);
        self
    }

    /// The request's body.
    pub fn body(mut self, body: impl Into<Bytes>) -> Self {
        self.hop.body = body.into();
        self
    }

    /// Asks for this action on every hop, in place of each method's default.
    pub fn with_action(self, action: Action) -> Self {
        Self { action: Some(action), ..self }
    }

    /// Whether a `warn` decision proceeds. By default it does not.
    pub fn allow_warn(self, allow_warn: bool) -> Self {
        Self { allow_warn, ..self }
    }

    /// Follows fewer redirects than [`MAX_REDIRECTS`].
    pub fn max_redirects(self, most: usize) -> Self {
        Self { max_redirects: most.min(MAX_REDIRECTS), ..self }
    }

    /// Gives the last response's body this much time of its own, as a long download needs.
    ///
    /// By default it must end within the guard's [timeout](crate::GuardBuilder::timeout).
    pub fn body_timeout(self, body_timeout: Duration) -> Self {
        Self { body_timeout: Some(body_timeout), ..self }
    }

    /// Shows `keep` each hop's permit before its request leaves. If it fails, nothing is sent.
    pub fn keep_receipts(
        self,
        keep: impl Fn(&Permit) -> io::Result<()> + Send + Sync + 'static,
    ) -> Self {
        Self { keep: Arc::new(keep), ..self }
    }
}

impl fmt::Debug for Fetch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Fetch")
            .field("method", &self.hop.method)
            .field("url", &self.hop.url)
            .finish_non_exhaustive()
    }
}

/// One permitted request that a fetch sent, or tried to send.
#[derive(Debug, Clone)]
pub struct GuardedHop {
    /// Its method.
    pub method: Method,
    /// Its URL.
    pub url: SiteUrl,
    /// The receipt that permitted it.
    pub receipt: Receipt,
    /// The site's answer. Without one, the request may or may not have arrived.
    pub status: Option<StatusCode>,
}

/// The last response of a fetch, whatever its status, with the body still to be read.
#[derive(Debug)]
pub struct Fetched<R = Response> {
    /// The URL that answered.
    pub url: SiteUrl,
    /// Its response.
    pub response: R,
    /// Each request with its receipt, in order.
    pub hops: Vec<GuardedHop>,
}

/// A fetch that stopped short. Earlier hops have had their effect, so look before retrying.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{refusal}{}", self.effects())]
pub struct FetchRefusal {
    /// Why it stopped.
    #[source]
    pub refusal: Refusal,
    /// Each request before then with its receipt, in order.
    pub hops: Vec<GuardedHop>,
}

impl FetchRefusal {
    /// Whether the last request was permitted, and its site then gave no answer.
    ///
    /// Otherwise the guard stopped it, and [`Refusal::code`] says why. [`Code::Timeout`] can be either.
    pub fn is_site_failure(&self) -> bool {
        let is_unanswered = self.hops.last().is_some_and(|hop| hop.status.is_none());
        is_unanswered && self.refusal.code() != Code::AddressNotPublic
    }

    /// A clause for each request with an effect that was sent, to follow the reason.
    pub fn effects(&self) -> String {
        self.hops.iter().filter_map(|hop| effect(hop.method, &hop.url, hop.status)).collect()
    }
}

/// The clause for a request that was sent, unless it only reads.
pub(super) fn effect(method: Method, url: &SiteUrl, status: Option<StatusCode>) -> Option<String> {
    if method.default_action() == Action::Read {
        return None;
    }
    match status {
        Some(status) => Some(format!("; already sent: {method} {url} ({status})")),
        None => Some(format!("; perhaps sent: {method} {url}")),
    }
}

impl Guard {
    /// Requests a URL and follows its redirects, asking CrawlCheck before every hop.
    ///
    /// Cookies that a redirect sets go back to its origin until the fetch ends.
    ///
    /// ```
    /// use crawlcheck_guard::{Fetch, Guard, HeaderValue, Route, StatusCode, http::header};
    ///
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), Box<dyn std::error::Error>> {
    /// # let mock = crawlcheck_conformance::Mock::start(([127, 0, 0, 1], 0).into(), Default::default()).await?;
    /// # let route = Route::new("good.example", mock.url().as_str())?;
    /// # let guard = Guard::builder().base(mock.url().clone()).route(route).build()?;
    /// let fetch = Fetch::get("https://good.example/".parse()?)
    ///     .header(header::ACCEPT, HeaderValue::from_static("text/plain"));
    /// let fetched = guard.fetch(fetch).await?;
    /// assert_eq!(fetched.response.status, StatusCode::OK);
    ///
    /// let page = fetched.response.body.bytes(1 << 20).await?;
    /// assert!(!page.is_empty());
    /// # Ok(())
    /// # }
    /// ```
    ///
    /// # Errors
    ///
    /// A [`FetchRefusal`] if a hop is refused or its site gives no answer. An error status from
    /// the site, such as 404, is a response like any other.
    pub async fn fetch(&self, fetch: Fetch) -> Result<Fetched, FetchRefusal> {
        let body_timeout = fetch.body_timeout;
        let mut deadline = self.shared.issuer.deadline();
        let mut hops = Vec::new();
        let send = |request| send_to_site(&self.shared.sites, request);
        match self.follow(fetch, send, &mut deadline, &mut hops).await {
            Ok((url, response)) => {
                let response = with_body_deadline(response, deadline, body_timeout);
                Ok(Fetched { url, response, hops })
            }
            Err(refusal) => Err(FetchRefusal { refusal, hops }),
        }
    }

    /// As [`fetch`](Self::fetch), with each permitted request carried by `send`.
    ///
    /// `send` must follow no redirect, dial only public addresses, and limit the time that a
    /// body takes.
    ///
    /// # Errors
    ///
    /// As for [`fetch`](Self::fetch). An error from `send` counts as no answer from the site.
    pub async fn fetch_through<B, Sent: Future<Output = Result<http::Response<B>, Error>>>(
        &self,
        fetch: Fetch,
        send: impl FnMut(public_http::Request) -> Sent,
    ) -> Result<Fetched<http::Response<B>>, FetchRefusal> {
        let mut deadline = self.shared.issuer.deadline();
        let mut hops = Vec::new();
        match self.follow(fetch, send, &mut deadline, &mut hops).await {
            Ok((url, response)) => Ok(Fetched { url, response, hops }),
            Err(refusal) => Err(FetchRefusal { refusal, hops }),
        }
    }

    async fn follow<B, Sent: Future<Output = Result<http::Response<B>, Error>>>(
        &self,
        fetch: Fetch,
        mut send: impl FnMut(public_http::Request) -> Sent,
        deadline: &mut Deadline,
        hops: &mut Vec<GuardedHop>,
    ) -> Result<(SiteUrl, http::Response<B>), Refusal> {
        let mut chain = Chain::start(fetch)?;
        loop {
            let permit = self.check_within(&chain.question(), deadline).await?;
            let receipt = permit.receipt().clone();
            let request = chain.request(Some(permit))?;

            let outcome = deadline.run(send(request)).await.flatten();
            let status = outcome.as_ref().ok().map(http::Response::status);
            let url = chain.hop().url.clone();
            hops.push(GuardedHop { method: chain.hop().method, url: url.clone(), receipt, status });
            if let Some(response) = chain.advance(outcome)? {
                return Ok((url, response));
            }
        }
    }
}

impl From<Method> for http::Method {
    fn from(method: Method) -> Self {
        match method {
            Method::Get => Self::GET,
            Method::Head => Self::HEAD,
            Method::Post => Self::POST,
            Method::Put => Self::PUT,
            Method::Patch => Self::PATCH,
            Method::Delete => Self::DELETE,
            Method::Options => Self::OPTIONS,
        }
    }
}

impl TryFrom<&http::Method> for Method {
    type Error = Refusal;

    fn try_from(method: &http::Method) -> Result<Self, Refusal> {
        method.as_str().parse().map_err(|_| {
            Refusal::new(Code::UrlRefused, format!("CrawlCheck does not decide on {method}"))
        })
    }
}
