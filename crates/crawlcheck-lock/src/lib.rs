#![doc = include_str!("../README.md")]

mod lock;
mod tools;

use canonical_jose::JsonError;
use crawlcheck_guard::Refusal;

pub use lock::{Changes, Lock};
pub use tools::Tools;

/// Why a lock or a tool list cannot be used.
#[derive(Debug, Clone, thiserror::Error)]
#[non_exhaustive]
pub enum LockError {
    /// It is malformed, or not authentic.
    #[error("{}", .0.reason())]
    Refused(Refusal),
    /// It does not hold all the tools, for this reason.
    #[error("it is partial: {0}")]
    Partial(String),
}

impl LockError {
    /// The stable code: a refusal's own, or `list_partial`.
    pub fn code(&self) -> String {
        match self {
            Self::Refused(refusal) => refusal.code().to_string(),
            Self::Partial(_) => "list_partial".into(),
        }
    }
}

impl From<Refusal> for LockError {
    fn from(refusal: Refusal) -> Self {
        Self::Refused(refusal)
    }
}

impl From<JsonError> for LockError {
    fn from(error: JsonError) -> Self {
        Self::Refused(error.into())
    }
}
