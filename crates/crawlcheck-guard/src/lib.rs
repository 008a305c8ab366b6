#![doc = include_str!("../README.md")]

mod audit;
#[cfg(feature = "client")]
mod client;
mod document;
mod keys;
mod operation;
mod permit;
mod preflight;
mod receipt;
mod refusal;
mod request;
mod revocations;
mod site;
mod time;

pub use audit::AuditEntry;
#[cfg(feature = "client")]
pub use client::{
    ApiKey, BuildError, DEFAULT_BASE, Fetch, FetchRefusal, Fetched, Guard, GuardBuilder,
    GuardedHop, MAX_REDIRECTS, RECEIPT_HEADER, SAFE_HEADERS,
};
pub use document::{MAX_DOCUMENT_BYTES, Unverified, Verified, signing_message};
pub use keys::{Acceptance, DIRECTORY_PATH, Directory, Keys, ROTATION_PATH, Rotation};
pub use operation::{Method, Operation, ToolCall};
pub use permit::{Pending, Permit, Verdict};
pub use preflight::{McpServer, Nonce, NonceError, OnWarn, PREFLIGHT_PATH, Policy, Template};
pub use receipt::{Decision, MAX_RECEIPT_BYTES, Receipt};
pub use refusal::{Check, Code, Refusal};
pub use request::{Action, Request};
pub use revocations::{
    MAX_REVOCATION_BYTES, REVOCATIONS_PATH, Revocation, RevocationError, RevocationList,
    Revocations,
};
pub use site::{Domain, SiteUrl};
pub use time::Timestamp;
