//! One fetch's way through its redirects, which a guard and an observer take alike (spec §8).

use std::time::Duration;

use http::header::{CONTENT_LENGTH, HOST, TRANSFER_ENCODING};
use public_http::{Body, Client, Deadline, Error, Response};
use url::Origin;

use super::cookies::Cookies;
use super::fetch::Fetch;
use super::redirect::Hop;
use crate::refusal::require;
use crate::{Code, Permit, Refusal, Request};

/// A fetch under way.
pub(super) struct Chain {
    fetch: Fetch,
    first_origin: Origin,
    cookies: Cookies,
    redirects: usize,
}

impl Chain {
    pub(super) fn start(fetch: Fetch) -> Result<Self, Refusal> {
        // These could select another site than the one asked about, or cut the body short.
        for name in [HOST, CONTENT_LENGTH, TRANSFER_ENCODING] {
            require!(
                !fetch.hop.headers.contains_key(&name),
                UrlRefused,
                "the {name} header is the guard's to set"
            );
        }
        let first_origin = fetch.hop.url.as_url().origin();
        Ok(Self { fetch, first_origin, cookies: Cookies::default(), redirects: 0 })
    }

    /// The hop that is to be asked about and sent.
    pub(super) fn hop(&self) -> &Hop {
        &self.fetch.hop
    }

    /// What to ask CrawlCheck about this hop.
    pub(super) fn question(&self) -> Request {
        let Hop { method, url, .. } = self.hop();
        Request::url(*method, url.clone())
            .with_action(self.fetch.action.unwrap_or(method.default_action()))
            .allow_warn(self.fetch.allow_warn)
    }

    /// This hop's request, once the caller has kept its receipt.
    pub(super) fn request(&self, permit: Option<Permit>) -> Result<public_http::Request, Refusal> {
        if let Some(permit) = &permit
            && let Err(cause) = (self.fetch.keep)(permit)
        {
            let reason = format!("cannot keep the receipt: {cause}");
            return Err(Refusal::new(Code::ReceiptNotKept, reason));
        }
        let mut request = self.hop().request(permit, &self.first_origin);
        self.cookies.add_to(&mut request.headers, &request.url);
        Ok(request)
    }

    /// Takes what came of sending this hop. Returns the response if it is the last, and otherwise
    /// moves on to the hop that it redirects to.
    pub(super) fn advance<B>(
        &mut self,
        outcome: Result<http::Response<B>, Error>,
    ) -> Result<Option<http::Response<B>>, Refusal> {
        let response = outcome.map_err(|error| self.no_answer(error))?;
        let Some(next) = self.hop().redirected(response.status(), response.headers())? else {
            return Ok(Some(response));
        };
        let most = self.fetch.max_redirects;
        require!(self.redirects < most, TooManyRedirects, "more than {most} redirects");
        self.redirects += 1;
        self.cookies.keep(self.fetch.hop.url.as_url(), response.headers());
        self.fetch.hop = next;
        Ok(None)
    }

    fn no_answer(&self, error: Error) -> Refusal {
        let code = match error {
            Error::NotPublic { .. } => Code::AddressNotPublic,
            Error::Timeout => Code::Timeout,
            _ => Code::SiteUnreachable,
        };
        Refusal::new(code, format!("no answer from {}: {error}", self.hop().url.domain()))
    }
}

/// Sends one hop. The caller limits the time for the head, and [`with_body_deadline`] for the body.
pub(super) async fn send_to_site(
    sites: &Client,
    request: public_http::Request,
) -> Result<http::Response<Body>, Error> {
    let no_deadline = Deadline::after(Duration::MAX);
    let answer = sites.send(request, no_deadline).await?;
    let mut response = http::Response::new(answer.body);
    *response.status_mut() = answer.status;
    *response.headers_mut() = answer.headers;
    Ok(response)
}

/// The last response, whose body must end by the fetch's deadline unless it has a time of its own.
pub(super) fn with_body_deadline(
    response: http::Response<Body>,
    deadline: Deadline,
    body_timeout: Option<Duration>,
) -> Response {
    let (head, mut body) = response.into_parts();
    body.set_deadline(body_timeout.map_or(deadline, Deadline::after));
    Response { status: head.status, headers: head.headers, body }
}
