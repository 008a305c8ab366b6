//! `content-digest.json`

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use sha2::{Digest, Sha256, Sha512};

use super::{accept, case, refuse};

pub(super) fn sha256(body: &str) -> String {
    format!("sha-256=:{}:", BASE64_STANDARD.encode(Sha256::digest(body)))
}

pub(super) fn sha512(body: &str) -> String {
    format!("sha-512=:{}:", BASE64_STANDARD.encode(Sha512::digest(body)))
}

pub(crate) fn file() -> Value {
    let body = r#"{"service_id":"oil-change","start":"2027-06-07T13:00:00Z"}"#;
    let spaced = "{\n  \"start\": \"2027-06-07T13:00:00Z\",\n  \"service_id\": \"oil-change\"\n}";
    let digests = [
        ("empty", ""),
        ("empty-object", "{}"),
        ("json", body),
        ("same-json-reserialised", spaced),
        ("non-ascii", r#"{"note":"Café 予約 😀"}"#),
        ("same-text-escaped", r#"{"note":"Caf\u00e9 \u4e88\u7d04 \ud83d\ude00"}"#),
    ]
    .map(|(name, body)| {
        case(name, "§3.2", json!({ "body": body }), json!({ "content_digest": sha256(body) }))
    });

    let bad = |reason| refuse(401, "BAD_SIGNATURE", reason);
    let verification = [
        ("sha-256", sha256(body), accept(json!({}))),
        ("sha-512-first", format!("{}, {}", sha512(body), sha256(body)), accept(json!({}))),
        (
            "unknown-algorithm-beside",
            format!("{}, crc32c=:AAAAAA==:", sha256(body)),
            accept(json!({})),
        ),
        ("other-serialisation", sha256(spaced), bad("digest_mismatch")),
        ("sha-512-alone", sha512(body), bad("digest_mismatch")),
        (
            "wrong-sha-512-beside",
            format!("{}, {}", sha512(spaced), sha256(body)),
            bad("digest_mismatch"),
        ),
        ("not-a-byte-sequence", sha256(body).replace(':', "\""), bad("digest_mismatch")),
        ("not-a-dictionary", sha256(body).replace("sha", "SHA"), bad("malformed_signature")),
    ]
    .map(|(name, header, expect)| {
        case(name, "§3.2", json!({ "body": body, "content_digest": header }), expect)
    });

    json!({
        "description": "Content-Digest (RFC 9530). body is the exact text, to be encoded as UTF-8. \
            digests: the header that a sender writes. verification: what a host answers to this header with this body.",
        "digests": digests,
        "verification": verification,
    })
}
