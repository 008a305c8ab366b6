//! An answer on its way to the wire.

use axum::response::{IntoResponse, Response};
use http::header::{ALLOW, CONTENT_TYPE};
use http::{HeaderValue, Method, StatusCode};
use schcp_auth::header;
use schcp_types::{Availability, Contact, Reason, Refusal};
use serde::Serialize;

use crate::answer::{add_protocol_headers, with_contact};
use crate::store::StoredAnswer;

/// Enough for one with a price.
const BYTES_FOR_A_SLOT: usize = 170;

pub(super) enum Answer {
    Fresh(StoredAnswer),
    /// The answer that an earlier request under the same idempotency key got.
    Replayed(StoredAnswer),
}

impl Answer {
    pub(super) fn json(status: u16, body: &impl Serialize) -> Self {
        Self::Fresh(StoredAnswer::json(status, body))
    }

    /// The same with room made first, since growing a long body costs as much as writing it.
    pub(super) fn slots(status: u16, page: &Availability) -> Self {
        let mut json = Vec::with_capacity((page.slots.len() + 2) * BYTES_FOR_A_SLOT);
        serde_json::to_writer(&mut json, page).expect("every body has a JSON form");
        let body = String::from_utf8(json).expect("JSON is UTF-8");
        Self::Fresh(StoredAnswer { status, body })
    }
}

impl IntoResponse for Answer {
    fn into_response(self) -> Response {
        let is_replayed = matches!(self, Self::Replayed(_));
        let (Self::Fresh(answer) | Self::Replayed(answer)) = self;
        let status =
            StatusCode::from_u16(answer.status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
        let json = [(CONTENT_TYPE, HeaderValue::from_static("application/json"))];
        let mut response = (status, json, answer.body).into_response();
        add_protocol_headers(response.headers_mut());
        if is_replayed {
            response
                .headers_mut()
                .insert(header::IDEMPOTENT_REPLAYED, HeaderValue::from_static("true"));
        }
        response
    }
}

pub(super) fn refuse(refusal: Refusal, contact: Option<&Contact>) -> Response {
    let mut response = with_contact(refusal, contact).into_response();
    add_protocol_headers(response.headers_mut());
    response
}

/// RFC 9110 §15.5.6: a 405 names the method that would do.
pub(super) fn refuse_method(takes: &Method, contact: Option<&Contact>) -> Response {
    let refusal = Refusal::new(Reason::WrongMethod, format_args!("this route takes {takes}"));
    let mut response = refuse(refusal, contact);
    let allowed = HeaderValue::from_str(takes.as_str()).expect("a method is a token");
    response.headers_mut().insert(ALLOW, allowed);
    response
}

pub(super) fn unknown_route() -> Refusal {
    Refusal::new(Reason::UnknownRoute, "there is no such route or host here")
}
