//! `keys.json`

use serde_json::{Value, json};

use super::case;
use super::cast::{NAMES, jwk, principal, seed, thumbprint, thumbprint_input};

pub(crate) fn file() -> Value {
    let keys = NAMES.map(|name| {
        let expect = json!({
            "public_jwk": jwk(name),
            "thumbprint_input": thumbprint_input(name),
            "thumbprint": thumbprint(name),
            "principal_id": principal(name),
        });
        case(name, "§3.2, §3.3", json!({ "seed": seed(name) }), expect)
    });
    let rfc_8037 = case(
        "rfc-8037",
        "RFC 8037 Appendix A",
        json!({
            "private_jwk": {
                "kty": "OKP",
                "crv": "Ed25519",
                "d": "nWGxne_9WmC6hEr0kuwsxERJxWl7MmkZcDusAxyuf2A",
                "x": "11qYAYKxCrfVS_7TyWQHOg7hcvPapiMlrwIaaPcHURo",
            },
            "payload": "Example of Ed25519 signing",
        }),
        json!({
            "thumbprint": "kPrK_qmxVWaYVA9wwBF6Iuo3vVzz7TxHCTwXBygrS4k",
            "jws": "eyJhbGciOiJFZERTQSJ9.RXhhbXBsZSBvZiBFZDI1NTE5IHNpZ25pbmc.\
                hgyY0il_MGCjP0JzlnLWG1PPOt7-09PGcvMg3AIbQR6dWbhijcNR4ki4iylGjg5BhVsPt9g7sVvpAr_MuM0KAg",
        }),
    );
    json!({
        "description": "The public test keys that every other file uses. seed is the 32-byte Ed25519 private key in hex: \
            the SHA-256 of 'schcp test key: NAME'. thumbprint is the SHA-256 of thumbprint_input in unpadded base64url. \
            An anchor's jws has the header {\"alg\":\"EdDSA\"}.",
        "keys": keys,
        "anchors": [rfc_8037],
    })
}
