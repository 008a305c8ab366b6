//! What the next hop is and what it may carry, as plain functions (spec §8).

use bytes::Bytes;
use http::StatusCode;
use http::header::{self, HeaderMap, HeaderName};
use public_http::Request;
use url::Origin;

use crate::refusal::require;
use crate::{Code, Method, Permit, Refusal, SiteUrl};

/// The header that tells a site which receipt permitted the request.
pub const RECEIPT_HEADER: HeaderName = HeaderName::from_static("crawlcheck-receipt");

/// The caller's headers that any origin may see.
pub const SAFE_HEADERS: [HeaderName; 6] = [
    header::ACCEPT,
    header::ACCEPT_ENCODING,
    header::ACCEPT_LANGUAGE,
    header::CACHE_CONTROL,
    header::PRAGMA,
    header::USER_AGENT,
];

/// Headers that describe a body, and are dropped with it.
const BODY_HEADERS: [HeaderName; 4] = [
    header::CONTENT_ENCODING,
    header::CONTENT_LANGUAGE,
    header::CONTENT_LOCATION,
    header::CONTENT_TYPE,
];

/// One request of a fetch.
#[derive(Debug, Clone)]
pub(super) struct Hop {
    pub(super) method: Method,
    pub(super) url: SiteUrl,
    pub(super) headers: HeaderMap,
    pub(super) body: Bytes,
}

impl Hop {
    /// The next hop, if the response to this one is a redirect.
    pub(super) fn redirected(
        &self,
        status: StatusCode,
        headers: &HeaderMap,
    ) -> Result<Option<Self>, Refusal> {
        if !matches!(status.as_u16(), 301 | 302 | 303 | 307 | 308) {
            return Ok(None);
        }
        let Some(location) = headers.get(header::LOCATION) else {
            return Ok(None);
        };
        let location = str::from_utf8(location.as_bytes())
            .map_err(|_| Refusal::new(Code::UrlRefused, "the Location header is not UTF-8"))?;
        let url = self.url.join(location).map_err(|refusal| refusal.related("the redirect"))?;

        // As browsers do (the Fetch standard's HTTP-redirect fetch).
        let becomes_get = match status.as_u16() {
            301 | 302 => self.method == Method::Post,
            303 => self.method != Method::Head,
            _ => false,
        };
        let mut next = Self { url, ..self.clone() };
        if becomes_get {
            next.method = Method::Get;
            next.body = Bytes::new();
            for name in BODY_HEADERS {
                next.headers.remove(name);
            }
        }
        let downgrade =
            self.url.as_url().scheme() == "https" && next.url.as_url().scheme() == "http";
        require!(
            !downgrade || next.body.is_empty(),
            UrlRefused,
            "the redirect would send the request's body without encryption"
        );
        Ok(Some(next))
    }

    /// The request to send. Away from the first origin, it carries only the safe headers.
    /// Only an observer sends one with no permit.
    pub(super) fn request(&self, permit: Option<Permit>, first_origin: &Origin) -> Request {
        let is_first_origin = self.url.as_url().origin() == *first_origin;
        let mut headers = HeaderMap::new();
        for (name, value) in &self.headers {
            if is_first_origin || SAFE_HEADERS.contains(name) {
                headers.append(name.clone(), value.clone());
            }
        }
        match permit {
            Some(permit) => headers
                .insert(RECEIPT_HEADER, permit.receipt_header().try_into().expect("ASCII text")),
            None => headers.remove(RECEIPT_HEADER),
        };
        Request {
            method: self.method.into(),
            url: self.url.as_url().clone(),
            headers,
            body: self.body.clone(),
        }
    }
}
