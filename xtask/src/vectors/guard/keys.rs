//! Cases about who signed.

use canonical_jose::{Jwk, Signature};
use crawlcheck_conformance::issuer::{published, test_key};
use crawlcheck_guard::Code::*;
use serde_json::{Value, json};

use super::case::{Case, at, case, kid, receipt_by};
use crate::vectors::patched;

/// The suite's directory, with further entries.
pub(super) fn directory<const N: usize>(more: [Value; N]) -> Value {
    let usual = ["documents", "decisions"].map(|name| json!(published(&test_key(name), name)));
    json!({ "keys": usual.into_iter().chain(more).collect::<Vec<_>>() })
}

pub(super) fn issuers() -> Vec<Value> {
    let by = |id, title, key| case(id, title).body(receipt_by(key, json!({})));
    let second = |changes| patched(json!(published(&test_key("second"), "decisions")), changes);
    let listing =
        |case: Case, entry| case.with(json!({ "directory": { "body": directory([entry]) } }));
    let rotating = |case: Case, record| case.with(json!({ "rotation": { "body": record } }));
    let retired = |stop| json!({ "retired": [{ "thumbprint": kid("second"), "purpose": "decisions", "stopped_signing_at": at(stop) }] });
    let retired_on = |day| json!({ "retired": [{ "thumbprint": kid("second"), "purpose": "decisions", "retired_at": day }] });
    let compromised =
        |key| json!({ "compromised": [{ "thumbprint": kid(key), "compromised_since": at(3600) }] });
    let mislabelled = || second(json!({ "kid": kid("stranger") }));

    // Under the identity point, R = identity and s = 0 satisfies the plain equation for any message.
    let identity = |index| u8::from(index == 0);
    let weak = Jwk::from_bytes(std::array::from_fn(identity));
    let trivial = json!({ "kid": weak.thumbprint(), "sig": Signature(std::array::from_fn(identity)), "key": { "kid": weak.thumbprint(), "jwk": weak } });

    vec![
        case(
            "purpose-key-decision",
            "the receipt and its evidence are under different published keys",
        )
        .proceeds(),
        by("foreign-key", "a true signature by an unpublished key", "stranger").refuses(KeyUnknown),
        case("resolve-key-foreign", "the evidence is under an unpublished key")
            .signs(json!({ "resolve": { "kid": kid("stranger") } }))
            .refuses(RelatedKeyUnknown),
        by(
            "key-wrong-purpose",
            "the documents key signs while a decisions key is live",
            "documents",
        )
        .refuses(KeyWrongPurpose),
        listing(
            by("key-not-yet-active", "the key starts after the decision", "second"),
            second(json!({ "crawlcheck_signs_from": at(-59) })),
        )
        .refuses(KeyNotYetActive),
        listing(
            by("key-expired", "the key is past its exp", "second"),
            second(json!({ "exp": 1_796_126_399 })),
        )
        .refuses(KeyExpired),
        rotating(
            by("key-retired-later", "the key retired after the decision", "second"),
            retired(-60),
        )
        .proceeds(),
        rotating(
            by(
                "key-retired-backdated",
                "the key had retired, and the unsigned signed_at is set back",
                "second",
            ),
            retired(-61),
        )
        .tampers(json!({ "signature": { "signed_at": at(-3600) } }))
        .refuses(KeyRetired),
        rotating(
            by("key-retired-next-day", "a retirement date with no time, the day after", "second"),
            retired_on("2026-12-02"),
        )
        .proceeds(),
        rotating(
            by(
                "key-retired-that-day",
                "a retirement date with no time means its midnight",
                "second",
            ),
            retired_on("2026-12-01"),
        )
        .refuses(KeyRetired),
        rotating(
            case("rotation-odd-date", "another key's retirement date cannot be read"),
            retired_on("last week"),
        )
        .proceeds(),
        rotating(
            case("rotation-odd-date-compromised", "an unreadable date does not hide a compromise"),
            patched(retired_on("last week"), compromised("decisions")),
        )
        .refuses(KeyCompromised),
        rotating(
            case("key-compromised", "the key is still published, and compromised from any date"),
            compromised("decisions"),
        )
        .refuses(KeyCompromised),
        rotating(
            case("resolve-key-compromised", "the evidence is under a compromised key"),
            compromised("documents"),
        )
        .refuses(RelatedKeyCompromised),
        case(
            "rotation-500",
            "the rotation record, which lists the key as compromised, answers 500",
        )
        .with(json!({ "rotation": { "status": 500, "body": compromised("decisions") } }))
        .refuses(KeysUnavailable),
        rotating(
            case("rotation-other-file", "the rotation record is some other JSON"),
            json!({ "error": "busy" }),
        )
        .refuses(KeysUnavailable),
        case("directory-404", "there is no key directory")
            .with(json!({ "directory": { "status": 404 } }))
            .refuses(KeysUnavailable),
        listing(
            case(
                "key-small-order",
                "a published key of small order, with a signature that anyone can make",
            ),
            second(json!(weak.clone().with_thumbprint_kid())),
        )
        .tampers(json!({ "signature": trivial }))
        .refuses(SignatureInvalid),
        listing(
            by("key-label-only", "the signer's id is only the label on another key", "stranger"),
            mislabelled(),
        )
        .refuses(KeyUnknown),
        listing(
            by("key-mislabelled", "the signer is published under a wrong label", "second"),
            mislabelled(),
        )
        .proceeds(),
    ]
}
