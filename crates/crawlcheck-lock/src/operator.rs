//! An operator's signature: the word of whoever runs the agent that they approved a lock (spec §11.2).

use std::collections::BTreeMap;

use canonical_jose::{Json, JsonError, PrivateKey, PublicKey, Signature, Thumbprint};
use serde::de::Error;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::{Lock, LockError, OperatorFault};

pub(crate) const MEMBER: &str = "operator_signature";
const ALGORITHM: &str = "Ed25519";

/// The lock in `source` with `key`'s signature, which replaces any other operator's.
///
/// Every other member stays as it is, so CrawlCheck's own signature still holds.
///
/// ```
/// use crawlcheck_lock::{Lock, PrivateKey, Tools, sign_as_operator};
///
/// # let secret_seed = [7; 32];
/// let key = PrivateKey::from_seed(&secret_seed);
/// let lock = Lock::new(Tools::parse(br#"[{"name": "search"}]"#)?, None, Default::default());
/// let signed = sign_as_operator(&serde_json::to_vec(&lock)?, &key)?;
/// Lock::verify_operator(signed.as_bytes(), &[key.public_key().clone()])?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Errors
///
/// As for [`Lock::trust_unsigned`].
pub fn sign_as_operator(source: &[u8], key: &PrivateKey) -> Result<String, LockError> {
    Lock::trust_unsigned(source)?;
    let message = message_for(&Json::parse(source)?);
    let signature = OperatorSignature {
        v: 1,
        alg: ALGORITHM.into(),
        kid: key.public_key().thumbprint(),
        sig: key.sign(message.as_bytes()),
        message,
    };
    let signature = serde_json::value::to_raw_value(&signature).expect("plain data");

    let mut members: BTreeMap<String, &RawValue> =
        serde_json::from_slice(source).map_err(JsonError::custom)?;
    members.insert(MEMBER.into(), &signature);
    Ok(serde_json::to_string_pretty(&members).expect("JSON serialises"))
}

/// Requires that one of `keys` signed `lock`.
pub(crate) fn check(lock: &Json<'_>, keys: &[PublicKey]) -> Result<(), OperatorFault> {
    let signature: OperatorSignature = match lock.get(MEMBER) {
        Some(signature) => signature.read().map_err(invalid)?,
        None => return Err(OperatorFault::Missing),
    };
    if signature.v != 1 || signature.alg != ALGORITHM {
        return Err(invalid("v is not 1, or alg is not Ed25519"));
    }
    let Some(key) = keys.iter().find(|key| key.thumbprint() == signature.kid) else {
        return Err(OperatorFault::UnknownKey(signature.kid));
    };
    if signature.message != message_for(lock) {
        return Err(OperatorFault::Altered);
    }
    key.verify(signature.message.as_bytes(), &signature.sig).map_err(invalid)
}

#[derive(Serialize, Deserialize)]
struct OperatorSignature {
    v: u8,
    alg: String,
    kid: Thumbprint,
    message: String,
    sig: Signature,
}

fn message_for(lock: &Json<'_>) -> String {
    format!("crawlcheck-lock-operator-v1\n{}", lock.sha256_without(&[MEMBER]))
}

fn invalid(cause: impl ToString) -> OperatorFault {
    OperatorFault::Invalid(cause.to_string())
}
