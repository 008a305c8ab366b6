//! The headers that SchCP uses.

use http::HeaderName;

/// The agent's public key: its JWK's `x`.
pub const AGENT_KEY: HeaderName = HeaderName::from_static("schcp-agent-key");
/// The mandate's links, root first.
pub const MANDATE: HeaderName = HeaderName::from_static("schcp-mandate");
/// The protocol's version.
pub const VERSION: HeaderName = HeaderName::from_static("schcp-version");
/// What makes a retry safe (spec §9.1).
pub const IDEMPOTENCY_KEY: HeaderName = HeaderName::from_static("idempotency-key");
/// Marks a stored answer (spec §9.1).
pub const IDEMPOTENT_REPLAYED: HeaderName = HeaderName::from_static("idempotent-replayed");
/// RFC 9530.
pub const CONTENT_DIGEST: HeaderName = HeaderName::from_static("content-digest");
/// RFC 9421.
pub const SIGNATURE: HeaderName = HeaderName::from_static("signature");
/// RFC 9421.
pub const SIGNATURE_INPUT: HeaderName = HeaderName::from_static("signature-input");
