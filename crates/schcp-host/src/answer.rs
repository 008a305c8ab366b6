//! An answer on its way to the wire, or to the store for replaying.

use axum::response::{IntoResponse, Response};
use http::header::{ALLOW, CACHE_CONTROL, CONTENT_TYPE, RETRY_AFTER, WWW_AUTHENTICATE};
use http::{HeaderValue, Method, StatusCode};
use schcp_auth::header;
use schcp_types::{Contact, Duration, ReasonName, Refusal, Remedy, VERSION};
use serde::Serialize;

#[derive(Debug, Clone)]
pub(crate) struct Answer {
    pub(crate) status: u16,
    pub(crate) body: String,
    pub(crate) replayed: bool,
    /// RFC 9110 §15.5.6: a 405 names the method that would do.
    pub(crate) allow: Option<Method>,
    #[cfg_attr(not(feature = "engine"), expect(dead_code, reason = "only the whole host logs"))]
    pub(crate) reason: Option<ReasonName>,
    retry_after: Option<Duration>,
}

impl Answer {
    pub(crate) fn new(status: u16, body: String) -> Self {
        Self { status, body, replayed: false, allow: None, reason: None, retry_after: None }
    }

    pub(crate) fn json(status: u16, body: &impl Serialize) -> Self {
        Self::new(status, serde_json::to_string(body).expect("every body has a JSON form"))
    }

    /// Spec §9.2: a refusal always says how to reach a person.
    pub(crate) fn refusal(mut refusal: Refusal, contact: Option<&Contact>) -> Self {
        refusal.remedies.extend(contact.cloned().map(Remedy::Contact));
        Self {
            retry_after: refusal.retry_after(),
            reason: Some(refusal.reason.clone()),
            ..Self::json(refusal.code.status(), &refusal)
        }
    }
}

impl IntoResponse for Answer {
    fn into_response(self) -> Response {
        let status = StatusCode::from_u16(self.status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
        let always = [
            (CONTENT_TYPE, "application/json"),
            (CACHE_CONTROL, "no-store"),
            (header::VERSION, VERSION),
        ];
        let mut response = (
            status,
            always.map(|(name, value)| (name, HeaderValue::from_static(value))),
            self.body,
        )
            .into_response();
        let headers = response.headers_mut();
        headers.extend(
            self.replayed
                .then_some((header::IDEMPOTENT_REPLAYED, HeaderValue::from_static("true"))),
        );
        headers.extend(
            (self.status == 401).then_some((WWW_AUTHENTICATE, HeaderValue::from_static("SchCP"))),
        );
        headers.extend(self.allow.and_then(|method| Some((ALLOW, method.as_str().parse().ok()?))));
        headers.extend(
            self.retry_after.map(|wait| (RETRY_AFTER, wait.as_millis().div_ceil(1000).into())),
        );
        response
    }
}
