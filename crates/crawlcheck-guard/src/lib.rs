#![doc = include_str!("../README.md")]

mod audit;
#[cfg(feature = "client")]
mod client;
mod document;
mod file_error;
mod inclusion;
mod keys;
mod operation;
mod permit;
mod preflight;
mod receipt;
mod refusal;
mod request;
mod revocations;
mod secrets;
mod site;
mod time;

pub use audit::AuditEntry;
#[cfg(feature = "client")]
pub use client::{
    ApiKey, BuildError, DEFAULT_BASE, Fetch, FetchRefusal, Fetched, Guard, GuardBuilder,
    GuardedHop, MAX_REDIRECTS, Observation, ObservedFetch, ObservedHop, Observer, ObserverStopped,
    RECEIPT_HEADER, SAFE_HEADERS,
};
pub use document::{MAX_DOCUMENT_BYTES, Unverified, Verified, signing_message};
pub use file_error::FileError;
pub use inclusion::{Inclusion, InclusionProof};
pub use keys::{Acceptance, DIRECTORY_PATH, Directory, Keys, ROTATION_PATH, Rotation};
pub use operation::{Method, Operation, ToolCall};
pub use permit::{Pending, Permit, Verdict};
pub use preflight::{McpServer, Nonce, NonceError, OnWarn, PREFLIGHT_PATH, Policy, Template};
pub use receipt::{Decision, MAX_RECEIPT_BYTES, Receipt};
pub use refusal::{Check, Code, Refusal};
pub use request::{Action, Request};
pub use revocations::{
    MAX_REVOCATION_BYTES, PartialList, REVOCATIONS_PATH, Revocation, RevocationCode,
    RevocationError, RevocationList, Revocations, StoreError, StoreFault,
};
pub use site::{Domain, SiteUrl};
pub use time::Timestamp;

// What this API names from other crates, so that a program needs no other dependency.
pub use canonical_jose::{self, Json, Sha256Digest, Thumbprint};
#[cfg(feature = "client")]
pub use http::{self, HeaderName, HeaderValue, StatusCode};
#[cfg(feature = "client")]
pub use public_http::{self, Body, Response, Route};
pub use url::Url;
