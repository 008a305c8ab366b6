//! JSON Schemas for the types that appear in documents.

use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};

use crate::{Jwk, Sha256Digest, Thumbprint};

/// The last character holds four bits, and its other two must be zero.
const BYTES_32: &str = "^[A-Za-z0-9_-]{42}[AEIMQUYcgkosw048]$";

macro_rules! schema {
    ($type:ident, $schema:tt) => {
        impl JsonSchema for $type {
            fn schema_name() -> Cow<'static, str> {
                stringify!($type).into()
            }

            fn json_schema(_: &mut SchemaGenerator) -> Schema {
                json_schema!($schema)
            }
        }
    };
}

schema!(Sha256Digest, { "description": "SHA-256, in lowercase hex.", "type": "string", "pattern": "^[0-9a-f]{64}$" });
schema!(Thumbprint, { "description": "An RFC 7638 thumbprint.", "type": "string", "pattern": BYTES_32 });
schema!(Jwk, {
    "description": "A public Ed25519 key (RFC 8037).",
    "type": "object",
    "properties": {
        "kty": { "const": "OKP" },
        "crv": { "const": "Ed25519" },
        "x": { "type": "string", "pattern": BYTES_32 },
        "kid": { "type": ["string", "null"] },
        "d": false,
    },
    "required": ["kty", "crv", "x"],
});
