//! Signing a browser in and out.

use axum::response::{IntoResponse, Redirect, Response};
use canonical_jose::Sha256Digest;
use http::StatusCode;
use schcp_types::{Refusal, TokenId};
use serde::Deserialize;

use super::cookies::Cookie;
use super::html::alone;
use super::{Visit, nonce};
use crate::store::Kind;

#[derive(Deserialize)]
struct SignInForm {
    nonce: TokenId,
}

impl Visit<'_> {
    /// Only a POST spends a link's code, so that a preview of the link does not.
    pub(super) fn offer_sign_in(&self) -> Result<Response, Refusal> {
        let name = &self.tenant.host.discovery().host.name;
        Ok(alone::confirm_sign_in(name, &nonce()?).into_response())
    }

    /// Exchanges a link's code for a session cookie.
    pub(super) async fn sign_in(&self, code: TokenId) -> Result<Response, Refusal> {
        let nonce = match serde_urlencoded::from_bytes(self.request.body()) {
            Ok(SignInForm { nonce }) => nonce,
            Err(_) => nonce()?,
        };
        let session = session_for(&code, &nonce);
        let cookie = Cookie::SESSION.set(&self.cookie_path, session.as_str());
        let entered =
            self.shared.in_ledger(self.tenant, move |ledger| ledger.enter(&code, &session));
        if !entered.await? {
            return self.refuse_link().await;
        }
        Ok((cookie, Redirect::to("../page")).into_response())
    }

    /// A browser that is signed in already has no need of the link.
    pub(super) async fn refuse_link(&self) -> Result<Response, Refusal> {
        if self.session().await?.is_some() {
            return Ok(Redirect::to("../page").into_response());
        }
        Ok(self.signed_out("../", "This link has been used, or is too old"))
    }

    pub(super) async fn sign_out(&self, session: TokenId) -> Result<Response, Refusal> {
        self.shared.in_ledger(self.tenant, move |ledger| ledger.leave(&session)).await?;
        Ok((Cookie::SESSION.clear(&self.cookie_path), Redirect::to("page")).into_response())
    }

    /// The browser's session, if it is signed in.
    pub(super) async fn session(&self) -> Result<Option<TokenId>, Refusal> {
        let cookie = Cookie::SESSION.read(self.request.headers());
        let Some(Ok(session)) = cookie.map(str::parse::<TokenId>) else { return Ok(None) };
        let looked_up = self.shared.in_ledger(self.tenant, move |ledger| {
            Ok(ledger.is_issued(Kind::Session, &session)?.then_some(session.clone()))
        });
        looked_up.await
    }

    pub(super) fn signed_out(&self, base: &str, title: &str) -> Response {
        let page = alone::signed_out(base, title, self.tenant.host.config());
        (StatusCode::FORBIDDEN, page).into_response()
    }
}

/// The CSRF token. Another site can make a browser send the cookie, but cannot read this from the page.
pub(super) fn form_token(session: &TokenId) -> String {
    Sha256Digest::of(format!("form {session}")).to_string()
}

/// A second tap drops the answer to the first, cookie and all, so one form always gives one session.
/// Only that browser has the form's nonce: to anyone else who has the link, it is spent.
fn session_for(code: &TokenId, nonce: &TokenId) -> TokenId {
    let digest = Sha256Digest::of(format!("session {code} {nonce}"));
    digest.to_string().parse().expect("a digest is an id")
}
