//! A host's answer, read loosely at first so that a wrong one can still be followed up.

use canonical_jose::JsonError;
use conformance_report::Evidence;
use http::{HeaderMap, HeaderName, StatusCode};
use schcp_types::{Code, Reason};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::schema::{self, Defined};
use super::{Verdict, ensure};

#[derive(Clone)]
pub(super) struct Reply {
    pub(super) status: StatusCode,
    pub(super) evidence: Evidence,
    headers: HeaderMap,
    body: Result<Value, String>,
}

impl Reply {
    pub(super) fn new(
        status: StatusCode,
        headers: HeaderMap,
        body: &[u8],
        evidence: Evidence,
    ) -> Self {
        let not_json = |cause: JsonError| format!("the body is not I-JSON: {cause}");
        Self { status, evidence, headers, body: canonical_jose::from_slice(body).map_err(not_json) }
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

    /// The code with its status, and the reason where the check names one.
    pub(super) fn expect_code(&self, code: Code, reason: Option<Reason>) -> Verdict<()> {
        let holds = self.status == code.status()
            && self.at::<Code>("/code").is_ok_and(|given| given == code)
            && reason.is_none_or(|reason| self.is(reason));
        let reason = reason.map(|reason| format!(" ({reason})")).unwrap_or_default();
        self.expect(holds, &format!("{} {code}{reason}", code.status()))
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
