//! The guarded fetch: no request leaves without a permit of its own (spec §8).

use std::time::Duration;

use bytes::Bytes;
use http::header::{HOST, HeaderMap, HeaderName, HeaderValue};
use public_http::{Deadline, Error, Response};
use url::Origin;

use super::Guard;
use super::redirect::Hop;
use crate::refusal::require;
use crate::{Action, Code, Method, Permit, Receipt, Refusal, Request, SiteUrl};

/// The most redirects that a fetch follows.
pub const MAX_REDIRECTS: usize = 10;

/// The header that tells a site which receipt permitted the request.
pub const RECEIPT_HEADER: HeaderName = HeaderName::from_static("crawlcheck-receipt");

/// A request for [`Guard::fetch`].
#[derive(Debug, Clone)]
#[must_use]
pub struct Fetch {
    first: Hop,
    action: Option<Action>,
    allow_warn: bool,
    max_redirects: usize,
    body_timeout: Duration,
}

impl Fetch {
    /// A request with no headers and no body.
    pub fn new(method: Method, url: SiteUrl) -> Self {
        Self {
            first: Hop { method, url, headers: HeaderMap::new(), body: Bytes::new() },
            action: None,
            allow_warn: false,
            max_redirects: MAX_REDIRECTS,
            body_timeout: Duration::from_secs(600),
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
}

/// The last response of a fetch, whatever its status, with the body still to be read.
#[derive(Debug)]
pub struct Fetched {
    /// The URL that answered.
    pub url: SiteUrl,
    /// Its response.
    pub response: Response,
    /// The receipt for each request sent, in order.
    pub receipts: Vec<Receipt>,
}

/// A fetch that stopped short.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{refusal}")]
pub struct FetchRefusal {
    /// Why it stopped.
    pub refusal: Refusal,
    /// The receipt for each hop that was permitted before then, in order.
    pub receipts: Vec<Receipt>,
}

impl Guard {
    /// Requests a URL and follows its redirects, asking CrawlCheck before every hop.
    pub async fn fetch(&self, fetch: Fetch) -> Result<Fetched, FetchRefusal> {
        let mut receipts = Vec::new();
        match self.follow(fetch, &mut receipts).await {
            Ok((url, response)) => Ok(Fetched { url, response, receipts }),
            Err(refusal) => Err(FetchRefusal { refusal, receipts }),
        }
    }

    async fn follow(
        &self,
        fetch: Fetch,
        receipts: &mut Vec<Receipt>,
    ) -> Result<(SiteUrl, Response), Refusal> {
        let Fetch { first: mut hop, action, allow_warn, max_redirects, body_timeout } = fetch;
        require!(
            !hop.headers.contains_key(HOST),
            UrlRefused,
            "a Host header could reach a site other than the one asked about"
        );
        let start = hop.url.as_url().origin();
        let mut deadline = Deadline::after(self.shared.timeout);

        for _ in 0..=max_redirects {
            let request = Request::url(hop.method, hop.url.clone())
                .with_action(action.unwrap_or(hop.method.default_action()))
                .allow_warn(allow_warn);
            let permit = self.check_by(&request, &mut deadline).await?;
            receipts.push(permit.receipt().clone());

            let mut response = self.send(&hop, permit, &start, deadline).await?;
            let url = hop.url.clone();
            match hop.redirected(response.status, &response.headers)? {
                Some(next) => hop = next,
                None => {
                    response.body.set_deadline(Deadline::after(body_timeout));
                    return Ok((url, response));
                }
            }
        }
        Err(Refusal::new(Code::TooManyRedirects, format!("more than {max_redirects} redirects")))
    }

    async fn send(
        &self,
        hop: &Hop,
        permit: Permit,
        start: &Origin,
        deadline: Deadline,
    ) -> Result<Response, Refusal> {
        let mut headers = hop.visible_headers(start);
        headers.insert(RECEIPT_HEADER, permit.receipt_header().try_into().expect("ASCII text"));
        let request = public_http::Request {
            method: hop.method.into(),
            url: hop.url.as_url().clone(),
            headers,
            body: hop.body.clone(),
        };
        self.shared.sites.send(request, deadline).await.map_err(|error| {
            let code = match error {
                Error::NotPublic { .. } => Code::AddressNotPublic,
                Error::Timeout => Code::Timeout,
                _ => Code::SiteUnreachable,
            };
            Refusal::new(code, format!("no answer from {}: {error}", hop.url.domain()))
        })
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
