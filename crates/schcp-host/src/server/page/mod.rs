//! What an owner reaches without signing: their page by a session, and their feed by its secret.

mod cookies;
mod form;
mod render;
mod route;
mod session;
mod week;

use std::net::IpAddr;
use std::sync::Arc;

use axum::body::Bytes;
use axum::extract::Request;
use axum::response::{IntoResponse, Redirect, Response};
use canonical_jose::Sha256Digest;
use http::header::{
    ALLOW, CACHE_CONTROL, CONTENT_SECURITY_POLICY, CONTENT_TYPE, REFERRER_POLICY,
    X_CONTENT_TYPE_OPTIONS,
};
use http::{HeaderMap, Method, StatusCode};
use ical_busy::Feed;
use schcp_types::{MAX_BODY_BYTES, OwnerQuery, Refusal, TokenId};

use self::form::{Form, Intent};
use self::render::Page;
use self::route::Route;
pub(super) use self::route::Unsigned;
use self::session::form_token;
use self::week::Week;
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
            visit.serve(unsigned.route).await
        };
        let response = match outcome.await {
            Ok(response) => response,
            Err(refusal) => {
                let notice = render::notice(base, "That did not work", &refusal.message);
                (status_of(&refusal), notice).into_response()
            }
        };
        let headers = [
            (CONTENT_SECURITY_POLICY, PAGE_POLICY),
            (CACHE_CONTROL, "no-store"),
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
            Route::Style => {
                let content_type = [(CONTENT_TYPE, "text/css; charset=utf-8")];
                Ok((content_type, include_str!("page.css")).into_response())
            }
            Route::Feed(secret) => self.feed(secret).await,
            Route::Enter(None) => self.refuse_link().await,
            Route::Enter(Some(code)) if is_post => self.sign_in(code).await,
            Route::Enter(Some(_)) => self.offer_sign_in(),
            Route::Page => match self.session().await? {
                Some(session) if is_post => self.submit(session).await,
                Some(session) => self.show(&session, None).await,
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
        let feed = self.shared.in_ledger(self.tenant, move |ledger| {
            if !ledger.is_feed_secret(&secret)? {
                return Ok(None);
            }
            ledger.feed().map(Some)
        });
        let feed = feed.await?.ok_or_else(unknown_route)?;
        Ok(([(CONTENT_TYPE, Feed::MEDIA_TYPE)], feed.to_string()).into_response())
    }

    async fn submit(&self, session: TokenId) -> Result<Response, Refusal> {
        let form: Form = serde_urlencoded::from_bytes(self.request.body()).unwrap_or_default();
        if Sha256Digest::of(&form.token) != Sha256Digest::of(form_token(&session)) {
            return Ok(from_elsewhere(""));
        }
        let refusal = match form.intent(self.tenant.host.config().timezone()) {
            Ok(Intent::SignOut) => return self.sign_out(session).await,
            Ok(Intent::Act(action)) => {
                self.shared.write(self.tenant, move |ledger| ledger.act(action.clone())).await.err()
            }
            Err(refusal) => Some(refusal),
        };
        match refusal {
            Some(refusal) => self.show(&session, Some(refusal)).await,
            None => {
                let monday = self.week().monday;
                let page = format!("page?week={monday}&done={}", form.action);
                Ok(Redirect::to(&page).into_response())
            }
        }
    }

    async fn show(&self, session: &TokenId, refusal: Option<Refusal>) -> Result<Response, Refusal> {
        let week = self.week();
        let query = OwnerQuery { from: week.time().start, to: week.time().end };
        let view = self.shared.in_ledger(self.tenant, move |ledger| ledger.view(query)).await?;
        let page = Page {
            view: &view,
            config: self.tenant.host.config(),
            name: &self.tenant.host.discovery().host.name,
            token: &form_token(session),
            done: parameter(&self.request, "done").and_then(|action| form::done(&action)),
            problem: refusal.as_ref().map(|refusal| refusal.message.as_str()),
            week,
        };
        let status = refusal.as_ref().map_or(StatusCode::OK, status_of);
        Ok((status, page.render()).into_response())
    }

    fn week(&self) -> Week {
        let asked = parameter(&self.request, "week").and_then(|date| date.parse().ok());
        Week::around(asked, self.tenant.host.config().timezone(), (self.shared.settings.clock)())
    }
}

/// What tells one showing of a form from another.
fn nonce() -> Result<TokenId, Refusal> {
    Ok(TokenId::from_random(random()?))
}

fn is_cross_origin(headers: &HeaderMap) -> bool {
    headers.get("sec-fetch-site").is_some_and(|site| site != "same-origin")
}

fn parameter(request: &http::Request<Bytes>, name: &str) -> Option<String> {
    let pairs: Vec<(String, String)> = serde_urlencoded::from_str(request.uri().query()?).ok()?;
    pairs.into_iter().find(|(key, _)| key == name).map(|(_, value)| value)
}

fn from_elsewhere(base: &str) -> Response {
    let why = "That request did not come from this page. Open the page again, and try once more.";
    (StatusCode::FORBIDDEN, render::notice(base, "Nothing was changed", why)).into_response()
}

fn status_of(refusal: &Refusal) -> StatusCode {
    StatusCode::from_u16(refusal.code.status()).unwrap_or(StatusCode::BAD_REQUEST)
}
