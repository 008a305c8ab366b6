//! `Content-Digest` (RFC 9530), over the body's exact bytes.

use base64::prelude::{BASE64_STANDARD, Engine};
use http::{HeaderMap, HeaderValue};
use schcp_types::{Refusal, require};
use sha2::{Digest, Sha256, Sha512};

use crate::{fields, header};

/// The header's value for `body`: `sha-256=:…:`.
pub fn of(body: &[u8]) -> HeaderValue {
    format!("sha-256=:{}:", BASE64_STANDARD.encode(Sha256::digest(body)))
        .try_into()
        .expect("base64 is ASCII")
}

/// Checks that the header has the body's `sha-256`, and that any `sha-512` beside it is right too.
pub fn verify(headers: &HeaderMap, body: &[u8]) -> Result<(), Refusal> {
    let digests = fields::dictionary(headers, header::CONTENT_DIGEST.as_str())?.unwrap_or_default();
    let sent = |algorithm| digests.get(algorithm).map(fields::byte_sequence);
    require!(sent("sha-256").is_some(), DigestMismatch, "Content-Digest has no sha-256");
    require!(
        sent("sha-256") == Some(Some(&Sha256::digest(body)[..]))
            && sent("sha-512").is_none_or(|sent| sent == Some(&Sha512::digest(body)[..])),
        DigestMismatch,
        "Content-Digest is not that of the body that arrived"
    );
    Ok(())
}
