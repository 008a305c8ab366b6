//! A token verifies only if the vectors hold it. `HEADER\nPAYLOAD` is signed first, to get further.
#![no_main]

use canonical_jose::{Jwk, UnverifiedJws};
use fuzz::{KEYS, is_genuine, segment, text};
use serde_json::Value;

fn as_sent(token: &str) {
    let Ok(jws) = UnverifiedJws::parse(token) else { return };
    let header = jws.unverified_header();
    let own = header.jwk.as_ref().map(Jwk::public_key).and_then(Result::ok);
    let mut known = KEYS.iter().map(|key| key.public_key());
    let named = known.find(|key| header.kid == Some(key.thumbprint().to_string()));
    if jws.verify(own.as_ref().or(named).unwrap_or(KEYS[0].public_key())).is_ok() {
        assert!(is_genuine(token), "forged: {token}");
    }
}

fn signed(header: &str, payload: &str) {
    let token = KEYS[0].sign_segments(header.as_bytes(), payload.as_bytes());
    let Ok(jws) = UnverifiedJws::parse(&token) else { return };
    let verified = jws.verify(KEYS[0].public_key()).unwrap();
    assert_eq!(verified.payload(), payload.as_bytes());

    let theirs = match serde_json::from_slice::<Value>(&segment(&token, 0)) {
        // serde_json stops one level short of our limit.
        Err(error) if error.to_string().contains("recursion") => return,
        theirs => theirs.unwrap(),
    };
    assert_eq!(text(&theirs["alg"]), "EdDSA");
    assert!(theirs["crit"].is_null() && theirs["jwk"].get("d").is_none());
    let ours = serde_json::to_value(verified.header()).unwrap();
    for member in ["/typ", "/kid", "/jwk/kty", "/jwk/crv", "/jwk/x"] {
        assert_eq!(ours.pointer(member), theirs.pointer(member).filter(|value| !value.is_null()));
    }
}

libfuzzer_sys::fuzz_target!(|input: &str| match input.split_once('\n') {
    Some((header, payload)) => signed(header, payload),
    None => as_sent(input),
});
