//! Unpadded base64url, in its one canonical spelling.

use base64::display::Base64Display;
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};

/// Text that does not spell the bytes that were expected.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum EncodingError {
    /// Not this many bytes in unpadded base64url.
    #[error("expected {0} bytes in unpadded base64url")]
    Base64Url(usize),
    /// Not a SHA-256 digest in lowercase hex.
    #[error("expected 64 lowercase hex digits")]
    HexDigest,
}

pub(crate) fn display(bytes: &[u8]) -> impl std::fmt::Display {
    Base64Display::new(bytes, &BASE64_URL_SAFE_NO_PAD)
}

pub(crate) fn append(bytes: &[u8], text: &mut String) {
    BASE64_URL_SAFE_NO_PAD.encode_string(bytes, text);
}

pub(crate) fn decode(text: &str) -> Option<Vec<u8>> {
    BASE64_URL_SAFE_NO_PAD.decode(text).ok()
}

pub(crate) fn decode_array<const N: usize>(text: &str) -> Result<[u8; N], EncodingError> {
    let mut bytes = [0; N];
    match BASE64_URL_SAFE_NO_PAD.decode_slice(text, &mut bytes) {
        Ok(length) if length == N => Ok(bytes),
        _ => Err(EncodingError::Base64Url(N)),
    }
}
