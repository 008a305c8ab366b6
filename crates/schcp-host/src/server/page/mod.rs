//! What an owner reaches without signing: their page by a session, and their feed by its secret.
//!
//! A link names a `screen`, `show` reads what that needs, and `html` writes it. A `form` becomes an
//! owner's action in `submit`. The rules are the engine's, as they are for the owner's commands.

mod agenda;
mod cookies;
mod form;
mod grid;
mod html;
mod local;
mod route;
mod screen;
mod session;
mod show;
mod style;
mod submit;
mod words;

use std::net::IpAddr;
use std::sync::Arc;

use axum::body::Bytes;
use axum::extract::Request;
use axum::response::{IntoResponse, Redirect, Response};
use http::header::{
    ALLOW, CACHE_CONTROL, CONTENT_SECURITY_POLICY, CONTENT_TYPE, REFERRER_POLICY,
    X_CONTENT_TYPE_OPTIONS,
};
use http::{HeaderMap, HeaderValue, Method, StatusCode};
use ical_busy::Feed;
use schcp_types::{MAX_BODY_BYTES, Reason, Refusal, TokenId};

use self::html::alone;
use self::local::Local;
pub(super) use self::route::Unsigned;
use self::route::{Route, tidy};
use super::Shared;
use super::answer::unknown_route;
use super::ledger::random;
use super::tenant::Tenant;
use crate::incoming::read_body;

/// No script, no framing, and nothing from another origin.
const PAGE_POLICY: &str = "default-src 'none'; style-src 'self'; img-src data:; \
    form-action 'self'; frame-ancestors 'none'; base-uri 'none'";

/// One request from a browser or a calendar program.
struct Visit<'a> {
    shared: &'a Shared,
    tenant: &'a Arc<Tenant>,
    request: http::Request<Bytes>,
    cookie_path: String,
}

impl Shared {
    pub(super) async fn unsigned(
        &self,
        tenant: &Arc<Tenant>,
        unsigned: Unsigned,
        request: Request,
        address: IpAddr,
    ) -> Response {
        let base = unsigned.route.base();
        let cookie_path = format!("{}{}", tenant.gate.endpoint.path(), unsigned.folder());
        let outcome = async {
            self.rates.address.spend(&address)?;
            let request = read_body(request, MAX_BODY_BYTES).await?;
            let visit = Visit { shared: self, tenant, request, cookie_path };
            match visit.serve(unsigned.route).await {
                Err(refusal) if refusal.is(Reason::TryAgain) => Ok(visit.try_again(base, &refusal)),
                outcome => outcome,
            }
        };
        let mut response = outcome.await.unwrap_or_else(|refusal| {
            let why = format!("The host says: {}.", refusal.message);
            (status_of(&refusal), alone::notice(base, "That did not work", &why)).into_response()
        });
        response.headers_mut().entry(CACHE_CONTROL).or_insert(HeaderValue::from_static("no-store"));
        let headers = [
            (CONTENT_SECURITY_POLICY, PAGE_POLICY),
            (REFERRER_POLICY, "no-referrer"),
            (X_CONTENT_TYPE_OPTIONS, "nosniff"),
        ];
        (headers, response).into_response()
    }
}

impl Visit<'_> {
    async fn serve(&self, route: Route) -> Result<Response, Refusal> {
        let method = self.request.method();
        let is_read = matches!(*method, Method::GET | Method::HEAD);
        let is_post = method == Method::POST;
        if !(is_read || (is_post && route.has_form())) {
            let allowed = if route.has_form() { "GET, HEAD, POST" } else { "GET, HEAD" };
            return Ok((StatusCode::METHOD_NOT_ALLOWED, [(ALLOW, allowed)]).into_response());
        }
        if is_post && is_cross_origin(self.request.headers()) {
            return Ok(from_elsewhere(route.base()));
        }
        match route {
            Route::Untidy(link) => Ok(self.redirect_with_query(link)),
            Route::Style => Ok(style::response()),
            Route::Feed(secret) => self.feed(secret).await,
            Route::Enter(None) => self.refuse_link().await,
            Route::Enter(Some(code)) if is_post => self.sign_in(code).await,
            Route::Enter(Some(_)) => self.offer_sign_in(),
            Route::Page => match self.session().await? {
                Some(session) if is_post => self.submit(session).await,
                Some(session) => self.show(&session).await,
                None => Ok(self.signed_out("", "You are signed out")),
            },
        }
    }

    fn redirect_with_query(&self, mut link: String) -> Response {
        if let Some(query) = self.request.uri().query() {
            link = format!("{link}?{query}");
        }
        Redirect::to(&link).into_response()
    }

    async fn feed(&self, secret: TokenId) -> Result<Response, Refusal> {
        let feed = self.shared.in_ledger(self.tenant, move |ledger| ledger.feed_for(&secret));
        let feed = feed.await?.ok_or_else(unknown_route)?;
        Ok(([(CONTENT_TYPE, Feed::MEDIA_TYPE)], feed.to_string()).into_response())
    }

    /// The store or the backend has failed. The refusal's own words are for a guest's program.
    fn try_again(&self, base: &str, refusal: &Refusal) -> Response {
        let sent: Vec<_> = serde_urlencoded::from_bytes(self.request.body()).unwrap_or_default();
        (status_of(refusal), alone::out_of_reach(base, &sent)).into_response()
    }

    fn query(&self) -> &str {
        tidy(self.request.uri().query().unwrap_or_default())
    }

    fn local(&self) -> Local {
        Local { zone: self.tenant.host.config().timezone(), now: (self.shared.settings.clock)() }
    }
}

/// What tells one showing of a form from another.
fn nonce() -> Result<TokenId, Refusal> {
    Ok(TokenId::from_random(random()?))
}

fn is_cross_origin(headers: &HeaderMap) -> bool {
    headers.get("sec-fetch-site").is_some_and(|site| site != "same-origin")
}

fn from_elsewhere(base: &str) -> Response {
    let why = "That request did not come from this page. Open the page again, and try once more.";
    (StatusCode::FORBIDDEN, alone::notice(base, "Nothing was changed", why)).into_response()
}

fn status_of(refusal: &Refusal) -> StatusCode {
    StatusCode::from_u16(refusal.code.status()).unwrap_or(StatusCode::BAD_REQUEST)
}
