#![doc = include_str!("../README.md")]

mod error;
pub mod gate;
mod jcs_v1;
mod lock;
mod operator;
mod tools;

// What this API names from other crates, so that a program needs no other dependency.
pub use canonical_jose::{Json, PrivateKey, PublicKey, Thumbprint};
pub use crawlcheck_guard::{Code, Keys, Refusal, Sha256Digest, Timestamp, ToolCall, Url};

pub use error::{LockCode, LockError, OperatorFault, PartialTools};
pub use lock::{Changes, Lock, ToolVerdict};
pub use operator::sign_as_operator;
pub use tools::{MAX_NAME_BYTES, MAX_TOOLS, Tools, next_cursor};
