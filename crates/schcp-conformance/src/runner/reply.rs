//! A host's answer, read loosely at first so that a wrong one can still be followed up.

use std::time::Duration;

use conformance_report::Evidence;
use http::header::RETRY_AFTER;
use http::{HeaderMap, HeaderName, StatusCode};
use schcp_auth::header;
use schcp_types::{Code, Reason};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::request::Signed;
use super::schema::{self, Defined};
use super::verdict::{Verdict, ensure};

/// For a 429 that gives no number of seconds.
const DEFAULT_WAIT: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub(super) struct Reply {
    /// The request that it answers.
    pub(super) sent: Signed,
    pub(super) status: StatusCode,
    pub(super) evidence: Evidence,
    headers: HeaderMap,
    body: Result<Value, String>,
}

impl Reply {
    pub(super) fn new(sent: Signed, response: http::Response<Vec<u8>>, evidence: Evidence) -> Self {
        let (head, body) = response.into_parts();
        let body = canonical_jose::from_slice(&body)
            .map_err(|cause| format!("the body is not I-JSON: {cause}"));
        let mut reply = Self { sent, status: head.status, evidence, headers: head.headers, body };
        if reply.has_code(Code::BadSignature) {
            reply.evidence.signed = Some(reply.sent.base.clone());
        }
        reply
    }

    pub(super) fn json(&self) -> Verdict<&Value> {
        Ok(self.body.as_ref()?)
    }

    /// The member at a JSON Pointer, whatever the rest of the body is like.
    pub(super) fn at<T: DeserializeOwned>(&self, pointer: &str) -> Verdict<T> {
        let member = self.json()?.pointer(pointer).ok_or(format!("the body has no {pointer}"))?;
        Ok(T::deserialize(member).map_err(|cause| format!("{pointer}: {cause}"))?)
    }

    /// The whole body, which must fit its schema.
    pub(super) fn valid<T: Defined>(&self) -> Verdict<T> {
        schema::read(self.json()?)
    }

    pub(super) fn is(&self, reason: Reason) -> bool {
        self.at::<Reason>("/reason").is_ok_and(|given| given == reason)
    }

    fn has_code(&self, code: Code) -> bool {
        self.at::<Code>("/code").is_ok_and(|given| given == code)
    }

    pub(super) fn is_past_quota(&self) -> bool {
        let quotas = [Reason::TooManyHolds, Reason::TooManyBookings, Reason::TooManyRevocations];
        quotas.into_iter().any(|reason| self.is(reason))
    }

    /// Whether it says that the quota is that of a `principal`, or of an `address`.
    pub(super) fn is_quota_of(&self, whose: &str) -> bool {
        self.at::<String>("/details/limit").is_ok_and(|given| given == whose)
    }

    pub(super) fn is_replayed(&self) -> bool {
        self.header(&header::IDEMPOTENT_REPLAYED) == Some("true")
    }

    /// How long to wait before sending the request again. Waiting would not free a quota.
    pub(super) fn asks_to_wait(&self) -> Option<Duration> {
        let seconds = self.header(&RETRY_AFTER).and_then(|seconds| seconds.parse().ok());
        let asked = seconds.map(Duration::from_secs);
        match self.status.as_u16() {
            429 if !self.is_past_quota() => Some(asked.unwrap_or_default().max(DEFAULT_WAIT)),
            503 => asked,
            _ => None,
        }
    }

    pub(super) fn header(&self, name: &HeaderName) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    pub(super) fn expect_header(&self, name: &HeaderName, expected: &str) -> Verdict<()> {
        let given = self.header(name).unwrap_or("no such header");
        ensure(given == expected, format_args!("expected {name}: {expected}, got {given}"))
    }

    pub(super) fn expect_status(&self, statuses: &[u16]) -> Verdict<()> {
        let expected: Vec<_> = statuses.iter().map(u16::to_string).collect();
        self.expect(statuses.contains(&self.status.as_u16()), &expected.join(" or "))
    }

    /// The code with its status, whatever the reason.
    pub(super) fn expect_code(&self, code: Code) -> Verdict<()> {
        let holds = self.status == code.status() && self.has_code(code);
        self.expect(holds, &format!("{} {code}", code.status()))
    }

    pub(super) fn expect_reason(&self, reason: Reason) -> Verdict<()> {
        self.expect_any_of(&[reason])
    }

    /// For where the specification leaves a choice of reasons.
    pub(super) fn expect_any_of(&self, reasons: &[Reason]) -> Verdict<()> {
        let is_given =
            |&reason: &Reason| self.is(reason) && self.expect_code(reason.code()).is_ok();
        let name =
            |reason: &Reason| format!("{} {} ({reason})", reason.code().status(), reason.code());
        let expected: Vec<_> = reasons.iter().map(name).collect();
        self.expect(reasons.iter().any(is_given), &expected.join(" or "))
    }

    fn expect(&self, holds: bool, expected: &str) -> Verdict<()> {
        ensure(holds, format_args!("expected {expected}, got {}", self.summary()))
    }

    pub(super) fn summary(&self) -> String {
        let status = self.status.as_u16();
        match (self.at::<String>("/code"), self.at::<String>("/reason"), &self.body) {
            _ if self.status.is_redirection() => {
                format!("{status}, a redirect, which no guest follows")
            }
            (Ok(code), Ok(reason), _) => format!("{status} {code} ({reason})"),
            (Ok(code), ..) => format!("{status} {code}"),
            (.., Err(not_json)) => format!("{status}, and {not_json}"),
            _ => status.to_string(),
        }
    }
}
