//! The sound exchange that every case starts from, and the ways to alter it.

use chrono::{SecondsFormat, TimeDelta};
use crawlcheck_conformance::issuer::{sign, test_key};
use crawlcheck_guard::{Code, Timestamp};
use serde_json::{Value, json};

use crate::vectors::patched;

pub(super) const NONCE: &str = "suite-nonce-0001";

/// The time `seconds` after the suite's own.
pub(super) fn at(seconds: i64) -> String {
    let now: Timestamp = "2026-12-01T12:00:00Z".parse().expect("a valid time");
    (now + TimeDelta::seconds(seconds)).to_rfc3339_opts(SecondsFormat::Millis, true)
}

pub(super) fn kid(key: &str) -> String {
    test_key(key).public_key().thumbprint().to_string()
}

/// A receipt with `changes`, signed by the decisions key.
pub(super) fn receipt(changes: Value) -> Value {
    receipt_by("decisions", changes)
}

/// It lasts four minutes, which suits every action, so a change of action is one fault only.
pub(super) fn receipt_by(key: &str, changes: Value) -> Value {
    let sound = json!({
        "kind": "crawlcheck-decision",
        "v": 1,
        "domain": "good.example",
        "action": "read",
        "decision": "allow",
        "nonce": NONCE,
        "decided_at": at(-60),
        "expires_at": at(180),
        "clock_skew_s": 300,
        "resolve": { "sha256": "e".repeat(64), "kid": kid("documents") },
    });
    json!(sign(&test_key(key), patched(sound, changes)))
}

#[must_use]
pub(super) struct Case(Value);

/// A check of `read` on good.example, answered with a sound receipt.
pub(super) fn case(id: &str, title: &str) -> Case {
    Case(json!({
        "id": id,
        "title": title,
        "request": { "domain": "good.example", "action": "read", "allow_warn": false, "confirm": null, "nonce": NONCE, "now": at(0) },
        "crawlcheck": { "status": 200, "body": receipt(json!({})) },
    }))
}

impl Case {
    pub(super) fn with(self, changes: Value) -> Self {
        Self(patched(self.0, changes))
    }

    pub(super) fn asks(self, changes: Value) -> Self {
        self.with(json!({ "request": changes }))
    }

    pub(super) fn replies(mut self, reply: Value) -> Self {
        self.0["crawlcheck"] = reply;
        self
    }

    pub(super) fn body(self, body: Value) -> Self {
        self.replies(json!({ "status": 200, "body": body }))
    }

    /// Changes the receipt before it is signed.
    pub(super) fn signs(self, changes: Value) -> Self {
        self.body(receipt(changes))
    }

    /// Changes the receipt after it is signed.
    pub(super) fn tampers(self, changes: Value) -> Self {
        self.with(json!({ "crawlcheck": { "body": changes } }))
    }

    /// Changes the receipt's text, for what a JSON value cannot hold.
    pub(super) fn rewrites(self, from: &str, to: &str) -> Self {
        let text = self.0["crawlcheck"]["body"].to_string();
        assert!(text.contains(from), "{from} is not in the receipt");
        self.replies(json!({ "status": 200, "text": text.replacen(from, to, 1) }))
    }

    pub(super) fn expects(self, traffic: Value) -> Self {
        self.with(json!({ "expect": traffic }))
    }

    pub(super) fn proceeds(self) -> Value {
        self.expects(json!({ "proceed": true })).0
    }

    pub(super) fn refuses(self, code: Code) -> Value {
        self.expects(json!({ "proceed": false, "code": code })).0
    }
}
