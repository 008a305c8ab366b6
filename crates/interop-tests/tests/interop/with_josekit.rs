//! josekit re-checks the vectors' tokens, verifies what we sign, and signs what we verify.

use std::collections::BTreeSet;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use canonical_jose::{Jwk, KeyHint, PrivateJwk, PrivateKey, UnverifiedJws};
use josekit::jwk::alg::ed::EdKeyPair;
use josekit::jws::alg::eddsa::EddsaJwsVerifier;
use josekit::jws::{EdDSA, JwsHeader};
use josekit::jwt::{self, JwtPayload};
use schcp_auth::Mandate;
use schcp_types::{MandateClaims, Reason};
use serde_json::{Value, json};

use crate::files::{items, seed, text, vectors};

/// Tokens whose signature must not verify, by the vectors' own account of them.
const FORGED: [&str; 12] = [
    "acceptances: own/bad-signature",
    "mandates: bad-signature",
    "mandates: header/alg-none",
    "mandates: header/crit",
    "mandates: header/jwk-padded",
    "mandates: header/no-jwk",
    "mandates: segment-padded",
    "mandates: tampered-payload",
    "meetings: tampered-payload",
    "moves: rejected/another-key-under-the-hosts-kid",
    "offers: signed-by-another-key",
    "offers: tampered-payload",
];

pub(crate) fn segment(token: &str, index: usize) -> Value {
    let bytes = BASE64_URL_SAFE_NO_PAD.decode(token.split('.').nth(index).unwrap()).unwrap();
    serde_json::from_slice(&bytes).unwrap()
}

/// Every token in `value`, with those that travel inside another.
pub(crate) fn tokens_in(value: &Value) -> Vec<String> {
    match value {
        Value::String(text) if text.starts_with("eyJ") => text
            .split(',')
            .flat_map(|token| tokens_in(&segment(token, 1)).into_iter().chain([token.into()]))
            .collect(),
        Value::Array(items) => items.iter().flat_map(tokens_in).collect(),
        Value::Object(members) => members.values().flat_map(tokens_in).collect(),
        _ => Vec::new(),
    }
}

pub(crate) fn cases(file: &str) -> Vec<Value> {
    vectors(file)
        .as_object()
        .unwrap()
        .values()
        .filter_map(Value::as_array)
        .flatten()
        .cloned()
        .collect()
}

fn their_jwk(jwk: &Value) -> Option<josekit::jwk::Jwk> {
    josekit::jwk::Jwk::from_bytes(jwk.to_string()).ok()
}

fn their_verifier(jwk: &Value) -> Option<EddsaJwsVerifier> {
    EdDSA.verifier_from_jwk(&their_jwk(jwk)?).ok()
}

fn they_verify(token: &str, jwk: &Value) -> Option<JwtPayload> {
    Some(jwt::decode_with_verifier(token, &their_verifier(jwk)?).ok()?.0)
}

fn we_verify(token: &str, jwk: &Value) -> Option<()> {
    let key = serde_json::from_value::<Jwk>(jwk.clone()).ok()?.public_key().ok()?;
    UnverifiedJws::parse(token).ok()?.verify(&key).ok().map(drop)
}

#[test]
fn exactly_the_forged_tokens_fail_for_both() {
    let keys = vectors("keys");
    let (mut theirs, mut ours, mut count) = (BTreeSet::new(), BTreeSet::new(), 0);
    for file in ["http-signatures", "mandates", "offers", "meetings", "acceptances", "moves"] {
        for case in cases(file) {
            for token in tokens_in(&case) {
                let header = segment(&token, 0);
                let named = items(&keys["keys"])
                    .iter()
                    .map(|key| &key["expect"])
                    .find(|key| key["thumbprint"] == header["kid"]);
                let jwk = named.map_or(&header["jwk"], |key| &key["public_jwk"]);
                let id = format!("{file}: {}", text(&case["name"]));
                theirs.extend(
                    their_verifier(jwk)
                        .and_then(|key| josekit::jws::deserialize_compact(&token, &key).ok())
                        .is_none()
                        .then(|| id.clone()),
                );
                ours.extend(we_verify(&token, jwk).is_none().then_some(id));
                count += 1;
            }
        }
    }
    assert!(count > 300);
    assert_eq!(Vec::from_iter(ours), FORGED);
    assert_eq!(Vec::from_iter(theirs), FORGED);
}

/// The one case in which josekit 0.10.3 is known to be wrong for SchCP: it keeps the last of two
/// claims with one name, so another verifier could read a different mandate from the same token.
#[test]
fn josekit_accepts_a_claim_given_twice() {
    let case =
        cases("mandates").into_iter().find(|case| case["name"] == "claims/given-twice").unwrap();
    let token = text(&case["mandate"]);
    assert!(they_verify(token, &segment(token, 0)["jwk"]).is_some());
    assert!(
        token
            .parse::<Mandate>()
            .unwrap()
            .verify_signatures()
            .unwrap_err()
            .is(Reason::MandateMalformed)
    );
}

#[test]
fn openssl_derives_the_same_keys_and_thumbprints() {
    for key in items(&vectors("keys")["keys"]) {
        // A PKCS #8 Ed25519 key is this prefix and the seed (RFC 8410 §7).
        let der =
            hex::decode(format!("302e020100300506032b657004220420{}", text(&key["seed"]))).unwrap();
        let derived = EdKeyPair::from_der(der).unwrap().to_jwk_public_key();
        assert_eq!(derived.parameter("x"), key["expect"]["public_jwk"].get("x"));

        let digest = canonical_jose::Sha256Digest::of(text(&key["expect"]["thumbprint_input"]));
        assert_eq!(BASE64_URL_SAFE_NO_PAD.encode(digest.as_bytes()), key["expect"]["thumbprint"]);
    }
}

#[test]
fn each_verifies_what_the_other_signs() {
    let key = PrivateKey::from_seed(&seed("principal"));
    let sound = text(&cases("mandates")[0]["mandate"]).to_owned();
    let (header, claims) = (segment(&sound, 0), segment(&sound, 1));
    let typed: MandateClaims = serde_json::from_value(claims.clone()).unwrap();

    let ours = key.sign_jwt(&typed, KeyHint::Jwk).unwrap();
    assert_eq!(json!(they_verify(&ours, &header["jwk"]).unwrap().claims_set()), claims);

    let signer = EdDSA.signer_from_jwk(&their_jwk(&json!(PrivateJwk(key))).unwrap()).unwrap();
    let mut their_header = JwsHeader::new();
    their_header.set_token_type("schcp-mandate+jwt");
    their_header.set_jwk(their_jwk(&header["jwk"]).unwrap());
    let theirs = jwt::encode_with_signer(
        &JwtPayload::from_map(claims.as_object().unwrap().clone()).unwrap(),
        &their_header,
        &signer,
    )
    .unwrap();
    assert_eq!(theirs.parse::<Mandate>().unwrap().verify_signatures().unwrap().links(), [typed]);
}
