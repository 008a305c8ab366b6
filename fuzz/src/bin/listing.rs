//! Any claims, once the host has signed them, pass as a list or a revocation only where a second
//! reading says that they answer the request.
//!
//! The input is `CLAIMS\nNUMBERS`. Each two numbers choose a receipt and an offer from the vectors.
#![no_main]

use std::collections::BTreeSet;
use std::sync::LazyLock;

use canonical_jose::{PrivateKey, Sha256Digest};
use fuzz::{KEYS, cases, segment, text};
use schcp_contracts::{Holdings, HostKeys, ListPage, Revocation};
use schcp_types::{ListReply, ListRequest, RevokeRequest, Timestamp, parse_body};
use serde_json::{Value, from_value, json};

static HOST_KEY: LazyLock<&PrivateKey> = LazyLock::new(|| &KEYS[3]);
static LISTS: LazyLock<Vec<Value>> = LazyLock::new(|| cases("extensions", "lists"));
static REVOKING: LazyLock<Value> =
    LazyLock::new(|| cases("extensions", "revocations")[0]["request"].clone());

static HOST: LazyLock<HostKeys> = LazyLock::new(|| {
    let host = &LISTS[0]["host"];
    let id = text(&host["id"]).parse().unwrap();
    let endpoint = text(&host["endpoint"]).parse().unwrap();
    HostKeys::new(id, endpoint, &[HOST_KEY.public_key().to_jwk()]).unwrap()
});

/// Every receipt and offer in the vectors' lists, sorted.
static TOKENS: LazyLock<Vec<String>> = LazyLock::new(|| {
    let mut tokens = BTreeSet::new();
    for page in LISTS.iter().flat_map(|case| case["pages"].as_array().unwrap()) {
        for booking in page["reply"]["bookings"].as_array().into_iter().flatten() {
            tokens.extend(["receipt", "offer"].map(|name| text(&booking[name]).to_owned()));
        }
    }
    tokens.into_iter().collect()
});

fn signed(kind: &str, claims: &str) -> String {
    let header = json!({ "alg": "EdDSA", "typ": kind, "kid": HOST_KEY.public_key().thumbprint() });
    HOST_KEY.sign_segments(header.to_string().as_bytes(), claims.as_bytes())
}

fn claims_of(token: &str) -> Value {
    serde_json::from_slice(&segment(token, 1)).unwrap()
}

fn as_list(claims: &str, chosen: &[&str]) {
    let asked = &LISTS[0]["pages"][0]["request"];
    let request: ListRequest = from_value(asked.clone()).unwrap();
    let list = signed("schcp-list+jwt", claims);
    let pairs = chosen.chunks_exact(2);
    let bookings: Vec<_> =
        pairs.map(|pair| json!({ "receipt": pair[0], "offer": pair[1] })).collect();
    let reply = json!({ "list": list, "bookings": bookings }).to_string();
    let Ok(reply) = parse_body::<ListReply>(reply.as_bytes()) else { return };
    let Ok(page) = ListPage::verify(&reply, &request, &HOST) else { return };

    let claims = claims_of(&list);
    assert_eq!(claims["iss"], LISTS[0]["host"]["id"]);
    for member in ["principal", "challenge", "bookings", "after", "limit"] {
        assert_eq!(claims["request"][member], asked[member]);
    }
    let named = claims["bookings"].as_array().unwrap();
    assert_eq!(named.len(), bookings.len());
    let mut ids = BTreeSet::new();
    for (entry, sent) in named.iter().zip(&bookings) {
        let receipt = claims_of(text(&sent["receipt"]));
        assert_eq!(entry["receipt_sha256"], Sha256Digest::of(text(&sent["receipt"])).to_string());
        assert_eq!(receipt["offer_sha256"], Sha256Digest::of(text(&sent["offer"])).to_string());
        assert_eq!(receipt["sub"], asked["principal"]);
        ids.insert(text(&receipt["booking"]["booking_id"]).to_owned());
    }
    if let Ok(whole) = Holdings::of_pages(vec![page]) {
        assert!(claims["next"].is_null(), "a part passed for the whole");
        assert_eq!(whole.bookings.len(), ids.len());
    }
}

fn as_revocation(claims: &str) {
    let request: RevokeRequest = from_value(REVOKING.clone()).unwrap();
    let signed = signed("schcp-revocation+jwt", claims);
    let Ok(token) = signed.parse() else { return };
    if Revocation::verify(&token, &request, &HOST).is_ok() {
        let claims = claims_of(&signed);
        assert_eq!(claims["iss"], LISTS[0]["host"]["id"]);
        assert_eq!(claims["sub"], REVOKING["principal"]);
        assert_eq!(claims["agent"], REVOKING["agent"]);
        assert!(text(&claims["until"]).parse::<Timestamp>().unwrap() >= request.until);
    }
}

libfuzzer_sys::fuzz_target!(|input: &str| {
    let (claims, numbers) = input.split_once('\n').unwrap_or((input, ""));
    let numbers = numbers.split(' ').filter_map(|number| number.parse::<usize>().ok());
    let chosen: Vec<_> = numbers.map(|number| TOKENS[number % TOKENS.len()].as_str()).collect();
    as_list(claims, &chosen);
    as_revocation(claims);
});
