//! Keys, JWKs and compact JWS, anchored on RFC 8037 Appendix A.

use canonical_jose::{
    Json, Jwk, JwsError, JwsHeader, KeyError, PrivateJwk, PrivateKey, PublicKey, Thumbprint,
    UnverifiedJws, from_slice,
};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

const D: &str = "nWGxne_9WmC6hEr0kuwsxERJxWl7MmkZcDusAxyuf2A";
const X: &str = "11qYAYKxCrfVS_7TyWQHOg7hcvPapiMlrwIaaPcHURo";
const TOKEN: &str = "eyJhbGciOiJFZERTQSJ9.RXhhbXBsZSBvZiBFZDI1NTE5IHNpZ25pbmc.\
    hgyY0il_MGCjP0JzlnLWG1PPOt7-09PGcvMg3AIbQR6dWbhijcNR4ki4iylGjg5BhVsPt9g7sVvpAr_MuM0KAg";

fn private_jwk(x: &str) -> String {
    format!(r#"{{"kty":"OKP","crv":"Ed25519","x":"{x}","d":"{D}"}}"#)
}

fn key() -> PrivateKey {
    from_slice::<PrivateJwk>(private_jwk(X).as_bytes()).unwrap().0
}

fn verify(token: &str) -> Result<Vec<u8>, JwsError> {
    Ok(UnverifiedJws::parse(token)?.verify(key().public_key())?.payload().to_vec())
}

#[test]
fn rfc_8037_is_reproduced_byte_for_byte() {
    let payload = b"Example of Ed25519 signing";
    assert_eq!(key().sign_jws(&JwsHeader::default(), payload), TOKEN);
    assert_eq!(verify(TOKEN).unwrap(), payload);
    assert_eq!(serde_json::to_string(&PrivateJwk(key())).unwrap(), private_jwk(X));

    let thumbprint = key().public_key().thumbprint();
    assert_eq!(thumbprint.to_string(), "kPrK_qmxVWaYVA9wwBF6Iuo3vVzz7TxHCTwXBygrS4k");
    let jwk = private_jwk(X);
    assert_eq!(Thumbprint::of_jwk(&Json::parse(jwk.as_bytes()).unwrap()), Ok(thumbprint));
}

#[test]
fn a_secret_is_neither_printed_nor_taken_as_public() {
    let printed = format!("{:?}", PrivateJwk(key()));
    assert!(!printed.contains(D) && !printed.contains("157, 97"), "{printed}");
    let error = from_slice::<Jwk>(private_jwk(X).as_bytes()).unwrap_err();
    assert!(error.to_string().contains("private key"), "{error}");
}

#[test]
fn a_private_jwk_must_hold_its_own_public_half() {
    let error = from_slice::<PrivateJwk>(private_jwk(D).as_bytes()).unwrap_err();
    assert_eq!(error.to_string(), KeyError::HalvesDiffer.to_string());
}

#[test]
fn a_jwk_member_has_one_spelling() {
    for x in [format!("{X}="), X.replace('_', "/"), X.replace("URo", "URp"), X[1..].into()] {
        let jwk = format!(r#"{{"kty":"OKP","crv":"Ed25519","x":"{x}"}}"#);
        let error = from_slice::<Jwk>(jwk.as_bytes()).unwrap_err();
        assert!(error.to_string().ends_with("expected an Ed25519 key in base64url"), "{error}");
    }
}

#[test]
fn unusable_keys_are_refused() {
    let with_y = |y| PublicKey::from_bytes(&std::array::from_fn(|i| if i == 0 { y } else { 0 }));
    assert_eq!(with_y(1), Err(KeyError::SmallOrder));
    assert_eq!(with_y(2), Err(KeyError::NotOnCurve));
}

#[test]
fn each_malformed_token_names_its_fault() {
    let with_header = |header: &str| verify(&key().sign_segments(header.as_bytes(), b"x"));
    assert_eq!(with_header(r#"{"alg":"none"}"#), Err(JwsError::Algorithm));
    assert_eq!(with_header(r#"{"alg":"EdDSA","crit":["b64"]}"#), Err(JwsError::CriticalExtension));
    assert!(matches!(with_header(r#"{"alg":"none","alg":"EdDSA"}"#), Err(JwsError::Header(_))));
    assert_eq!(verify("a.b"), Err(JwsError::NotThreeSegments));
    assert_eq!(verify(&format!("{TOKEN}==")), Err(JwsError::Encoding("signature")));
    assert_eq!(verify(&TOKEN.replace("bmc.", "bmc=.")), Err(JwsError::Encoding("payload")));
    assert_eq!(verify(&TOKEN.replace(".RX", ".SX")), Err(KeyError::BadSignature.into()));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7515), ..Default::default() })]

    #[test]
    fn no_changed_token_verifies(at in 0..TOKEN.len(), replacement in "[ -~é]{0,2}") {
        prop_assert!(verify(TOKEN).is_ok());
        let mut token = TOKEN.to_owned();
        token.replace_range(at..=at, &replacement);
        prop_assert_eq!(verify(&token).is_ok(), token == TOKEN);
    }
}

#[test]
fn a_short_value_is_not_padded_out() {
    assert_eq!(
        "AAAA".parse::<canonical_jose::Signature>(),
        Err(canonical_jose::EncodingError::Base64Url(64))
    );
}

#[test]
fn a_token_points_to_its_key_as_asked_and_stops_at_its_limit() {
    use canonical_jose::{Claims, JwtError, KeyHint, UnverifiedJwt};

    #[derive(serde::Serialize, serde::Deserialize)]
    struct Note<const MOST: usize>(String);
    impl<const MOST: usize> Claims for Note<MOST> {
        const TYP: &'static str = "note";
        const MAX_BYTES: usize = MOST;
    }
    let token = key().sign_jwt(&Note::<203>("text".into()), KeyHint::Kid).unwrap();
    let header = UnverifiedJws::parse(&token).unwrap().unverified_header().clone();
    assert_eq!((header.kid, header.jwk), (Some(key().public_key().thumbprint().to_string()), None));
    assert!(UnverifiedJwt::<Note<203>>::parse(&token).is_ok());
    assert_eq!(UnverifiedJwt::<Note<202>>::parse(&token).err(), Some(JwtError::TooLarge(202)));
    let too_long = key().sign_jwt(&Note::<202>("text".into()), KeyHint::Kid);
    assert_eq!(too_long, Err(JwtError::TooLarge(202)));
}
