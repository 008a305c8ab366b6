//! Signatures, digests and currencies against published examples and tables.

use canonical_jose::{PrivateJwk, PublicKey};
use http::{HeaderMap, HeaderName, Method};
use schcp_auth::{Message, MessageSignature, content_digest};
use schcp_types::Reason;
use schcp_units::{Currency, MoneyError};
use serde_json::Value;

use crate::files::{items, json, public, text};

fn key(jwk: &Value) -> PublicKey {
    serde_json::from_value::<PrivateJwk>(jwk.clone()).unwrap().0.public_key().clone()
}

/// The example's `signature`, `signature_input` and so on, as headers.
fn headers(example: &Value, members: &[&str]) -> HeaderMap {
    let header = |member: &&str| {
        Some((
            member.replace('_', "-").parse().unwrap(),
            example[*member].as_str()?.parse().unwrap(),
        ))
    };
    members.iter().filter_map(header).collect()
}

#[test]
#[ignore = "needs PUBLIC_TEST_DATA"]
fn rfc_9421s_ed25519_example_has_our_base_and_verifies() {
    let example = &json(&public("http-signatures/rfc-examples.json"))["rfc9421"];
    let mut headers = headers(example, &["signature", "signature_input"]);
    for line in items(&example["request"]["headers"]) {
        headers
            .append(text(&line[0]).parse::<HeaderName>().unwrap(), text(&line[1]).parse().unwrap());
    }
    let target = text(&example["request"]["target_uri"]).parse().unwrap();
    let message = Message { method: &Method::POST, target: &target, headers: &headers };
    let signature = &MessageSignature::all(&headers).unwrap()[0];

    assert_eq!(signature.label(), example["label"]);
    assert_eq!(signature.base(&message).unwrap().as_str(), example["signature_base"]);
    assert_eq!(signature.verify(&message, &key(&example["key"])), Ok(()));
    let as_get = Message { method: &Method::GET, ..message };
    assert!(
        signature.verify(&as_get, &key(&example["key"])).unwrap_err().is(Reason::InvalidSignature)
    );
}

#[test]
#[ignore = "needs PUBLIC_TEST_DATA"]
fn web_bot_auths_signatures_verify() {
    for version in ["v1", "v2"] {
        for example in
            items(&json(&public(&format!("http-signatures/web-bot-auth-{version}-ed25519.json"))))
        {
            let headers = headers(example, &["signature", "signature_input", "signature_agent"]);
            let signature = &MessageSignature::all(&headers).unwrap()[0];
            let verify = |url: &str| {
                signature.verify(
                    &Message {
                        method: &Method::GET,
                        target: &url.parse().unwrap(),
                        headers: &headers,
                    },
                    &key(&example["key"]),
                )
            };
            assert_eq!(
                verify(text(&example["target_url"])),
                Ok(()),
                "{version} {}",
                example["label"]
            );
            assert!(verify("https://other.example/").unwrap_err().is(Reason::InvalidSignature));
        }
    }
}

#[test]
#[ignore = "needs PUBLIC_TEST_DATA"]
fn rfc_9530s_digests_are_ours() {
    for example in items(&json(&public("http-signatures/rfc-examples.json"))["rfc9530"]) {
        let (body, field) = (text(&example["body"]).as_bytes(), text(&example["field_value"]));
        assert!(field.ends_with(content_digest::of(body).to_str().unwrap()), "{}", example["name"]);
        let headers =
            HeaderMap::from_iter([(schcp_auth::header::CONTENT_DIGEST, field.parse().unwrap())]);
        assert_eq!(content_digest::verify(&headers, body), Ok(()));
    }
}

#[test]
#[ignore = "needs PUBLIC_TEST_DATA"]
fn every_iso_4217_currency_has_its_exponent() {
    let table = json(&public("iso4217/minor-units.json"));
    assert!(table.as_object().unwrap().len() > 150);
    for (code, exponent) in table.as_object().unwrap() {
        let ours = code.parse().map(|currency: Currency| u64::from(currency.exponent()));
        assert_eq!(ours, exponent.as_u64().ok_or(MoneyError::UnknownCurrency), "{code}");
    }
}
