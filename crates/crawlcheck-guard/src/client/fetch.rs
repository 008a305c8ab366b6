//! The guarded fetch: no request leaves without a permit of its own (spec §8).

use std::sync::Arc;
use std::time::Duration;
use std::{fmt, io};

use bytes::Bytes;
use http::StatusCode;
use http::header::{CONTENT_LENGTH, HOST, HeaderMap, HeaderName, HeaderValue, TRANSFER_ENCODING};
use http::response::Parts;
use public_http::{Deadline, Error, Response};

use super::Guard;
use super::redirect::Hop;
use crate::refusal::require;
use crate::{Action, Code, Method, Permit, Receipt, Refusal, Request, SiteUrl};

/// The most redirects that a fetch follows.
pub const MAX_REDIRECTS: usize = 10;

/// The header that tells a site which receipt permitted the request.
pub const RECEIPT_HEADER: HeaderName = HeaderName::from_static("crawlcheck-receipt");

/// A request for [`Guard::fetch`].
#[derive(Clone)]
#[must_use]
pub struct Fetch {
    first: Hop,
    action: Option<Action>,
    allow_warn: bool,
    max_redirects: usize,
    body_timeout: Duration,
    keep: Arc<Keep>,
}

type Keep = dyn Fn(&Permit) -> io::Result<()> + Send + Sync;

impl Fetch {
    /// A request with no headers and no body.
    pub fn new(method: Method, url: SiteUrl) -> Self {
        Self {
            first: Hop { method, url, headers: HeaderMap::new(), body: Bytes::new() },
            action: None,
            allow_warn: false,
            max_redirects: MAX_REDIRECTS,
            body_timeout: Duration::from_secs(600),
            keep: Arc::new(|_| Ok(())),
        }
    }

    /// A GET request.
    pub fn get(url: SiteUrl) -> Self {
        Self::new(Method::Get, url)
    }

    /// Adds a header. Apart from six harmless ones, headers go only to the first URL's origin.
    pub fn header(mut self, name: HeaderName, mut value: HeaderValue) -> Self {
        value.set_sensitive(true);
        self.first.headers.append(name, value);
        self
    }

    /// The request's body.
    pub fn body(mut self, body: impl Into<Bytes>) -> Self {
        self.first.body = body.into();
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

    /// The time allowed for reading the last response's body. The default is 10 minutes.
    pub fn body_timeout(self, body_timeout: Duration) -> Self {
        Self { body_timeout, ..self }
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
            .field("method", &self.first.method)
            .field("url", &self.first.url)
            .finish_non_exhaustive()
    }
}

/// One request that a fetch was permitted to send, and set out to.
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
    pub refusal: Refusal,
    /// Each request before then with its receipt, in order.
    pub hops: Vec<GuardedHop>,
}

impl FetchRefusal {
    /// A clause for each request with an effect that was sent, to follow the reason.
    pub fn effects(&self) -> String {
        let with_effects =
            self.hops.iter().filter(|hop| hop.method.default_action() != Action::Read);
        let clause = |GuardedHop { method, url, status, .. }: &GuardedHop| match status {
            Some(status) => format!("; already sent: {method} {url} ({status})"),
            None => format!("; perhaps sent: {method} {url}"),
        };
        with_effects.map(clause).collect()
    }
}

impl Guard {
    /// Requests a URL and follows its redirects, asking CrawlCheck before every hop.
    pub async fn fetch(&self, fetch: Fetch) -> Result<Fetched, FetchRefusal> {
        let body_timeout = fetch.body_timeout;
        let send = |request| async {
            // The fetch's own deadline covers the head.
            let Response { status, headers, body } =
                self.shared.sites.send(request, Deadline::after(Duration::MAX)).await?;
            let mut response = http::Response::new(body);
            (*response.status_mut(), *response.headers_mut()) = (status, headers);
            Ok(response)
        };
        let Fetched { url, response, hops } = self.fetch_through(fetch, send).await?;
        let (Parts { status, headers, .. }, mut body) = response.into_parts();
        body.set_deadline(Deadline::after(body_timeout));
        Ok(Fetched { url, response: Response { status, headers, body }, hops })
    }

    /// As [`fetch`](Self::fetch), with each permitted request carried by `send`.
    ///
    /// `send` must follow no redirect, and answers for the addresses that it dials and for the
    /// time that a body takes.
    pub async fn fetch_through<B, Sent: Future<Output = Result<http::Response<B>, Error>>>(
        &self,
        fetch: Fetch,
        send: impl FnMut(public_http::Request) -> Sent,
    ) -> Result<Fetched<http::Response<B>>, FetchRefusal> {
        let mut hops = Vec::new();
        match self.follow(fetch, send, &mut hops).await {
            Ok((url, response)) => Ok(Fetched { url, response, hops }),
            Err(refusal) => Err(FetchRefusal { refusal, hops }),
        }
    }

    async fn follow<B, Sent: Future<Output = Result<http::Response<B>, Error>>>(
        &self,
        fetch: Fetch,
        mut send: impl FnMut(public_http::Request) -> Sent,
        hops: &mut Vec<GuardedHop>,
    ) -> Result<(SiteUrl, http::Response<B>), Refusal> {
        let Fetch { first: mut hop, action, allow_warn, max_redirects, keep, .. } = fetch;
        // These could select another site than the one asked about, or cut the body short.
        for name in [HOST, CONTENT_LENGTH, TRANSFER_ENCODING] {
            require!(
                !hop.headers.contains_key(&name),
                UrlRefused,
                "the {name} header is the guard's to set"
            );
        }
        let start = hop.url.as_url().origin();
        let mut deadline = Deadline::after(self.shared.timeout);

        for _ in 0..=max_redirects {
            let (method, url) = (hop.method, hop.url.clone());
            let request = Request::url(method, url.clone())
                .with_action(action.unwrap_or(method.default_action()))
                .allow_warn(allow_warn);
            let permit = self.check_by(&request, &mut deadline).await?;
            keep(&permit).map_err(|cause| {
                Refusal::new(Code::ReceiptNotKept, format!("cannot keep the receipt: {cause}"))
            })?;

            let receipt = permit.receipt().clone();
            let response = deadline.run(send(hop.request(permit, &start))).await.flatten();
            let status = response.as_ref().ok().map(http::Response::status);
            hops.push(GuardedHop { method, url: url.clone(), receipt, status });
            let response = response.map_err(|error| no_answer(&url, error))?;
            match hop.redirected(response.status(), response.headers())? {
                Some(next) => hop = next,
                None => return Ok((url, response)),
            }
        }
        Err(Refusal::new(Code::TooManyRedirects, format!("more than {max_redirects} redirects")))
    }
}

fn no_answer(url: &SiteUrl, error: Error) -> Refusal {
    let code = match error {
        Error::NotPublic { .. } => Code::AddressNotPublic,
        Error::Timeout => Code::Timeout,
        _ => Code::SiteUnreachable,
    };
    Refusal::new(code, format!("no answer from {}: {error}", url.domain()))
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
