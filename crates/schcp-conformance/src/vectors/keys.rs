//! `keys.json`

use canonical_jose::{Json, JwsHeader, PrivateJwk, PrivateKey, Thumbprint};
use schcp_types::PrincipalId;
use serde_json::{Value, json};

use super::{Output, input};

pub(super) fn seeded_key(case: &Value) -> Result<PrivateKey, hex::FromHexError> {
    hex::FromHex::from_hex(case["seed"].as_str().unwrap_or_default())
        .map(|seed| PrivateKey::from_seed(&seed))
}

pub(super) fn from_seed(case: &Value) -> Output {
    let key = seeded_key(case)?;
    let (jwk, thumbprint) = (json!(key.public_key().to_jwk()), key.public_key().thumbprint());
    let hashed = Thumbprint::input(&Json::parse(jwk.to_string().as_bytes())?)?;
    Ok(
        json!({ "public_jwk": jwk, "thumbprint_input": hashed, "thumbprint": thumbprint, "principal_id": PrincipalId(thumbprint) }),
    )
}

pub(super) fn anchor(case: &Value) -> Output {
    let PrivateJwk(key) = input(case, "private_jwk")?;
    let jws = key.sign_jws(&JwsHeader::default(), input::<String>(case, "payload")?.as_bytes());
    Ok(json!({ "thumbprint": key.public_key().thumbprint(), "jws": jws }))
}
