//! The verifier alone: the signing policy, limits and names.

use canonical_jose::{Json, Sha256Digest};
use crawlcheck_conformance::issuer::{Question, sign, test_key, test_keys};
use crawlcheck_guard::Acceptance::{Bound, ExpectedPurpose};
use crawlcheck_guard::{
    Acceptance, Action, Code, Decision, Directory, Domain, Keys, MAX_DOCUMENT_BYTES,
    MAX_RECEIPT_BYTES, McpServer, Method, Nonce, OnWarn, Policy, Receipt, Request, Revocations,
    Rotation, SiteUrl, Template, Timestamp, ToolCall, Unverified,
};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

fn now() -> Timestamp {
    "2026-12-01T12:00:00Z".parse().unwrap()
}

fn parse_keys(directory: &Value) -> Keys {
    Keys::new(Directory::parse(directory.to_string().as_bytes()).unwrap(), &Rotation::default())
}

/// Test keys named for their purposes, each with its `nbf` or none.
fn keys(entries: &[(&str, Value)]) -> Keys {
    let entry = |(purpose, start): &(&str, Value)| {
        let mut entry = json!(test_key(purpose).public_key().to_jwk());
        entry["crawlcheck_purpose"] = json!(purpose);
        entry["nbf"] = start.clone();
        entry
    };
    let other_types = [
        json!({ "kty": "RSA", "n": "AQ", "e": "AQAB" }),
        json!({ "kty": "OKP", "crv": "X25519", "x": "AQ" }),
    ];
    parse_keys(&json!({ "keys": entries.iter().map(entry).chain(other_types).collect::<Vec<_>>() }))
}

fn verify(keys: &Keys, signer: &str, body: Value) -> Result<Acceptance, Code> {
    let text = serde_json::to_vec(&sign(&test_key(signer), body)).unwrap();
    let verified = Unverified::parse(&text).and_then(|document| document.verify(keys, now()));
    verified.map(|document| document.acceptance()).map_err(|refusal| refusal.code())
}

fn decision(at: &str, evidence_key: &str) -> Value {
    let kid = test_key(evidence_key).public_key().thumbprint();
    json!({ "kind": "crawlcheck-decision", "decided_at": at, "resolve": { "kid": kid } })
}

#[test]
fn an_undated_directory_is_lenient_only_before_the_purposes_separated() {
    let undated =
        keys(&[("documents", json!(null)), ("decisions", json!(null)), ("log heads", json!(null))]);
    let signed = |signer, at| verify(&undated, signer, decision(at, "documents"));
    assert_eq!(signed("documents", "2026-11-09T16:59:59Z"), Ok(ExpectedPurpose));
    assert_eq!(signed("log heads", "2026-11-09T16:59:59Z"), Err(Code::KeyWrongPurpose));
    assert_eq!(signed("documents", "2026-11-09T17:00:00Z"), Err(Code::KeyWrongPurpose));

    let dated = keys(&[("documents", json!(0)), ("decisions", json!(null))]);
    assert_eq!(
        verify(&dated, "documents", decision("2026-11-01T00:00:00Z", "documents")),
        Err(Code::KeyWrongPurpose)
    );
}

#[test]
fn an_older_key_signs_only_what_it_is_bound_to() {
    let keys = keys(&[("requests", json!(0)), ("documents", json!(1_790_812_800_000_u64))]);
    let at = "2026-10-20T00:00:00Z";
    assert_eq!(verify(&keys, "requests", decision(at, "requests")), Ok(Bound));
    assert_eq!(verify(&keys, "requests", decision(at, "documents")), Err(Code::KeyWrongPurpose));
    assert_eq!(
        verify(&keys, "requests", decision("2026-09-30T00:00:00Z", "documents")),
        Err(Code::RelatedKeyNotYetActive)
    );

    let answer = |head: Value| {
        verify(
            &keys,
            "requests",
            json!({ "kind": "crawlcheck-resolve", "answered_at": at, "transparency": { "sth": head } }),
        )
    };
    let head =
        |kind, at| json!(sign(&test_key("requests"), json!({ "kind": kind, "sealed_at": at })));
    assert_eq!(answer(head("crawlcheck-log-sth", "2026-09-30T00:00:00Z")), Ok(Bound));
    assert_eq!(answer(head("crawlcheck-log-sth", at)), Err(Code::RelatedKeyWrongPurpose));
    assert_eq!(answer(head("crawlcheck-resolve", "2026-09-30T00:00:00Z")), Err(Code::WrongKind));
    let mut backdated = head("crawlcheck-log-sth", at);
    backdated["sealed_at"] = json!("2026-09-30T00:00:00Z");
    assert_eq!(answer(backdated), Err(Code::DigestMismatch));
}

#[test]
fn a_document_is_judged_at_its_latest_time_or_else_now() {
    let keys = keys(&[("requests", json!(0)), ("documents", json!("2026-10-01T00:00:00Z"))]);
    let (before, after) = ("2026-09-01T00:00:00Z", "2026-11-01T00:00:00Z");
    assert_eq!(verify(&keys, "requests", json!({ "at": before })), Ok(ExpectedPurpose));
    assert_eq!(
        verify(&keys, "requests", json!({ "at": before, "issued_at": after })),
        Err(Code::KeyWrongPurpose)
    );
    assert_eq!(verify(&keys, "requests", json!({})), Err(Code::KeyWrongPurpose));
    assert_eq!(verify(&Keys::production(), "documents", json!({})), Err(Code::KeyUnknown));
}

#[test]
fn an_approved_tool_list_must_be_confirmed_by_the_receipt() {
    let (approved, other) = (Sha256Digest::of("approved"), Sha256Digest::of("other"));
    let server =
        McpServer::new("https://a.example/mcp".parse().unwrap()).with_tools_sha256(approved);
    let request =
        Request::site("a.example".parse().unwrap(), Action::Connect).with_mcp_server(server);
    let question: Question =
        serde_json::from_slice(&request.preflight_body(&Nonce::from_random([0; 16]))).unwrap();
    let audit = |assessed: Value| {
        let mut body = json!(question.answer(Decision::Allow, now()));
        body["assessed"] = assessed;
        let text = serde_json::to_vec(&sign(&test_key("decisions"), body)).unwrap();
        let receipt = Receipt::verify(&text, &test_keys(), now()).unwrap();
        receipt.audit(&request, None, now()).map_err(|refusal| refusal.code())
    };
    assert_eq!(audit(json!({ "expected_tools_sha256": approved, "matches": true })), Ok(()));
    assert_eq!(
        audit(json!({ "expected_tools_sha256": other, "matches": true })),
        Err(Code::ToolsChanged)
    );
    assert_eq!(audit(json!(null)), Err(Code::ToolsChanged));
}

#[test]
fn a_damaged_key_file_is_refused_whole() {
    let key = json!(test_key("documents").public_key().to_jwk());
    let mut misdated = key.clone();
    misdated["nbf"] = json!("soon");
    let curveless = json!({ "keys": [{ "kty": "OKP", "x": key["x"] }] });
    let typeless = json!({ "keys": [{ "crv": "Ed25519", "x": key["x"] }] });
    for directory in [
        json!({}),
        curveless,
        typeless,
        json!({ "keys": [key, key] }),
        json!({ "keys": [misdated] }),
    ] {
        assert_eq!(
            Directory::parse(directory.to_string().as_bytes()).unwrap_err().code(),
            Code::Malformed
        );
    }
    assert_eq!(
        Rotation::parse(br#"{"compromised":[{"kid":"x"}]}"#).unwrap_err().code(),
        Code::Malformed
    );
}

#[test]
fn a_document_whose_tree_would_fill_memory_is_too_large() {
    let nested = format!("{{\"a\":[{}0]}}", "[[0]],".repeat(3_000_000));
    assert!(nested.len() < MAX_DOCUMENT_BYTES);
    assert_eq!(Unverified::parse(nested.as_bytes()).unwrap_err().code(), Code::TooLarge);
}

#[test]
fn sizes_stop_exactly_at_their_limits() {
    let padded = |length| format!("{{}}{}", " ".repeat(length - 2)).into_bytes();
    let receipt =
        |length| Receipt::verify(&padded(length), &Keys::production(), now()).unwrap_err().code();
    assert_eq!(
        [MAX_RECEIPT_BYTES, MAX_RECEIPT_BYTES + 1].map(receipt),
        [Code::WrongKind, Code::TooLarge]
    );
    assert_eq!(
        Unverified::parse(&padded(MAX_DOCUMENT_BYTES + 1)).unwrap_err().code(),
        Code::TooLarge
    );
}

#[test]
fn names_are_normalised_or_refused() {
    for (typed, normal) in [
        (" HTTPS://WWW.A.Example./x?y ", "a.example"),
        ("www.example", "www.example"),
        ("a.example:80#x", "a.example"),
    ] {
        assert_eq!(typed.parse::<Domain>().unwrap().as_str(), normal);
    }
    for typed in [
        "",
        "example",
        "a..example",
        "a_b.example",
        "[::1]",
        "1.2.3.4.",
        "a.internal",
        "me@a.example",
        "a.example..",
    ] {
        assert_eq!(typed.parse::<Domain>().unwrap_err().code(), Code::UrlRefused, "{typed}");
    }
    assert!(
        !"https://user:hunter2@a.example"
            .parse::<SiteUrl>()
            .unwrap_err()
            .reason()
            .contains("hunter2")
    );
}

#[test]
fn only_get_and_head_default_to_reading() {
    for name in ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"] {
        let reads = name.parse::<Method>().unwrap().default_action() == Action::Read;
        assert_eq!(reads, matches!(name, "GET" | "HEAD"), "{name}");
    }
}

#[test]
fn a_tools_digest_covers_four_members() {
    let definition =
        Json::parse(br#"{"name":"t","title":"ignored","input_schema":{"b":1,"a":2}}"#).unwrap();
    let covered =
        r#"{"annotations":null,"description":null,"inputSchema":{"a":2,"b":1},"name":"t"}"#;
    assert_eq!(
        ToolCall::from_definition(&definition).unwrap().tool_schema_sha256,
        Sha256Digest::of(covered)
    );
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(54), ..Default::default() })]

    #[test]
    fn a_changed_receipt_is_refused_or_still_the_same_one(at: prop::sample::Index, byte: u8) {
        let question = Question { domain: "a.example".parse().unwrap(), action: Action::Read, nonce: None, operation: None };
        let mut text = serde_json::to_vec(&sign(&test_key("decisions"), question.answer(Decision::Block, now()))).unwrap();
        let keys = test_keys();
        let original = Receipt::verify(&text, &keys, now()).unwrap();
        let untouched = text.clone();
        *at.get_mut(&mut text) = byte;

        // Nothing under `signature` is signed, so a change there may go unnoticed.
        let signed_part = |text: &[u8]| {
            let json = Json::parse(text).ok()?;
            Some(json.sha256_without(&["signature"]))
        };
        match Receipt::verify(&text, &keys, now()) {
            Ok(changed) => {
                prop_assert_eq!(signed_part(&text), signed_part(&untouched));
                prop_assert_eq!(changed.digest(), original.digest());
                prop_assert_eq!(changed.decision(), Some(Decision::Block));
            }
            Err(refusal) => prop_assert_ne!(text, untouched, "{}", refusal),
        }
    }

    #[test]
    fn a_url_on_a_public_name_is_accepted(
        www in r"(www\.)?",
        name in r"([a-bA1]{1,8}\.){1,2}example",
        rest in r"\.?(:8443)?/[/#?a-b\.]{0,5}",
    ) {
        let url: SiteUrl = format!("https://{www}{name}{rest}").parse()?;
        prop_assert_eq!(url.domain().as_str(), name.to_lowercase());
        prop_assert_eq!(url.to_string().parse(), Ok(url));
    }

    #[test]
    fn a_site_url_is_its_own_normal_form(text in r"https?://(www\.)?[a-bA1ü@:\\%\.\[]{1,8}(\.example\.?)?[/#?a-b\.]{0,5}") {
        match text.parse::<SiteUrl>() {
            Ok(url) => {
                prop_assert_eq!(url.to_string().parse::<SiteUrl>().unwrap(), url.clone());
                prop_assert!(url.as_url().domain().unwrap().ends_with(url.domain().as_str()));
            }
            Err(refusal) => {
                prop_assert_eq!(refusal.code(), Code::UrlRefused);
                prop_assert!(!is_plainly_a_site(&text), "{refusal}");
            }
        }
    }
}

/// Whether `url` is one ASCII label under `.example`, which nothing can be wrong with.
fn is_plainly_a_site(url: &str) -> bool {
    let (_, after_scheme) = url.split_once("://").unwrap();
    let host = after_scheme.split(['/', '?', '#']).next().unwrap();
    let Some(label) = host.strip_suffix(".example") else {
        return false;
    };
    label.chars().all(|character| character.is_ascii_alphanumeric())
}

#[test]
fn a_template_and_a_policy_are_sent_under_the_names_in_the_spec() {
    let policy = Policy::default()
        .with_max_age_hours(6)
        .with_on_warn(OnWarn::RequireConfirmation)
        .with_require_entity(true)
        .with_human_approval([Action::Transact])
        .with_deny(["b.example"]);
    let request = Request::site("a.example".parse().unwrap(), Action::Read)
        .with_template(Template::SafeMcpTool)
        .with_policy(policy);
    let body = request.preflight_body(&"12345678".parse().unwrap());
    assert_eq!(
        serde_json::from_slice::<Value>(&body).unwrap(),
        json!({
            "domain": "a.example", "action": "read", "nonce": "12345678", "template": "safe_mcp_tool",
            "policy": {
                "max_age_hours": 6, "on_warn": "require_confirmation", "require_entity": true,
                "human_approval": ["transact"], "deny": ["b.example"],
            },
        })
    );
}

#[test]
fn a_log_heads_key_signs_log_heads_and_nothing_else() {
    let keys = keys(&[("documents", json!(0)), ("log heads", json!(0))]);
    let head = |signer| verify(&keys, signer, json!({ "kind": "crawlcheck-log-sth" }));
    assert_eq!(
        ["log heads", "documents"].map(head),
        [Ok(ExpectedPurpose), Err(Code::KeyWrongPurpose)]
    );
    let bound = decision("2026-12-01T00:00:00Z", "log heads");
    assert_eq!(verify(&keys, "log heads", bound), Err(Code::KeyWrongPurpose));
}

#[test]
fn a_retired_or_pinned_key_signs_only_from_its_start_and_for_its_purpose() {
    let id = test_key("old").public_key().thumbprint();
    let retired = json!({ "thumbprint": id, "not_before": "2026-02-01T00:00:00Z", "retired_at": now().to_rfc3339() });
    let rotation = Rotation::parse(json!({ "retired": [retired] }).to_string().as_bytes()).unwrap();
    let keys = Keys::new(Directory::parse(br#"{"keys":[]}"#).unwrap(), &rotation);
    let signed = |at| verify(&keys, "old", json!({ "at": at }));
    assert_eq!(signed("2026-02-01T00:00:00Z"), Ok(ExpectedPurpose));
    assert_eq!(signed("2026-01-31T23:59:59Z"), Err(Code::KeyNotYetActive));

    // Only CrawlCheck can sign with these, so what is pinned is compared with spec §5.1.
    let pinned = format!("{:?}", Keys::production());
    assert!(pinned.contains("purpose: Decisions, start: Some(2026-11-09T17:00:00Z)"), "{pinned}");
}

#[test]
fn a_verified_document_offers_only_what_is_signed() {
    let text = serde_json::to_vec(&sign(&test_key("documents"), json!({ "kind": "k" }))).unwrap();
    let verified =
        Unverified::parse(&text).unwrap().verify(&keys(&[("documents", json!(0))]), now()).unwrap();
    assert_eq!(verified.kind(), Some("k"));
    assert_eq!(["kind", "signature"].map(|name| verified.get(name).is_some()), [true, false]);
}

#[test]
fn a_unix_time_is_in_seconds_below_ten_to_the_eleventh() {
    let signed_at = |start: u64, at: &str| {
        verify(&keys(&[("documents", json!(start))]), "documents", json!({ "at": at }))
    };
    assert_eq!(signed_at(1_790_812_800, "2026-10-01T00:00:00Z"), Ok(ExpectedPurpose));
    assert_eq!(signed_at(1_790_812_800, "2026-09-30T23:59:59Z"), Err(Code::KeyNotYetActive));
    assert_eq!(signed_at(99_999_999_999, "2026-10-01T00:00:00Z"), Err(Code::KeyNotYetActive));
    assert_eq!(signed_at(100_000_000_000, "2026-10-01T00:00:00Z"), Ok(ExpectedPurpose));
}

#[test]
fn a_stored_list_keeps_its_time_though_empty_and_is_damaged_without_one() {
    let read = |as_of: &str, lines: &str| {
        let blank = Revocations::default().to_stored("issuer");
        let format = blank.lines().next().unwrap();
        let text = format!("{format}\nissuer\n{as_of}\n{lines}");
        let stored = format!("{text}{}\n", Sha256Digest::of(&text));
        Revocations::from_stored(stored.as_bytes(), "issuer").map(|held| held.as_of())
    };
    assert_eq!(read("", "").unwrap(), None);
    assert_eq!(read("2026-12-01T12:00:00Z", "").unwrap(), Some(now()));
    let undated = read("", "a.example\tread\tfraud\n").unwrap_err();
    assert!(undated.to_string().contains("cut short, altered or not a store"), "{undated}");
}
