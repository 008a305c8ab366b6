#![doc = include_str!("../README.md")]

mod base64url;
mod digest;
mod json;
mod jwk;
mod jws;
mod jwt;
mod key;
#[cfg(feature = "schemars")]
mod schema;
mod thumbprint;

pub use base64url::EncodingError;
pub use digest::{Sha256Digest, Sha256Hasher};
pub use json::{Json, JsonError, MAX_DEPTH, MAX_SAFE_INTEGER, MAX_TREE_BYTES, from_slice};
pub use jwk::{Jwk, PrivateJwk};
pub use jws::{JwsError, JwsHeader, UnverifiedJws, VerifiedJws};
pub use jwt::{Claims, JwtError, KeyHint, UnverifiedJwt};
pub use key::{KeyError, PrivateKey, PublicKey, Signature};
pub use thumbprint::{Thumbprint, ThumbprintError};
