//! Why a lock or a tool list cannot be used.

use canonical_jose::{JsonError, Thumbprint};
use crawlcheck_guard::{Code, Refusal};
use serde::Serialize;

use crate::{MAX_NAME_BYTES, MAX_TOOLS};

/// Why a lock or a tool list cannot be used.
#[derive(Debug, Clone, thiserror::Error)]
#[non_exhaustive]
pub enum LockError {
    /// It is malformed, or not authentic.
    #[error("{}", .0.reason())]
    Refused(Refusal),
    /// It does not hold all the tools.
    #[error("it is partial: {0}")]
    Partial(PartialTools),
    /// An operator's signature is missing, or does not hold.
    #[error(transparent)]
    Operator(#[from] OperatorFault),
    /// The list has more than [`MAX_TOOLS`], or a name longer than [`MAX_NAME_BYTES`].
    #[error("it has over {MAX_TOOLS} tools, or a name of over {MAX_NAME_BYTES} bytes")]
    TooLarge,
}

/// What shows that a lock or a tool list leaves tools out.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum PartialTools {
    /// The list is one page of several.
    #[error("it has a cursor to a next page; join all the pages")]
    MorePages,
    /// The lock does not list as many tools as it says.
    #[error("it counts {stated} tools, but lists {listed}")]
    WrongCount {
        /// Its `count`.
        stated: usize,
        /// The number that it lists.
        listed: usize,
    },
    /// The lock's tools are not those that its digest was made from.
    #[error("its tools do not hash to its tools_sha256")]
    DigestMismatch,
}

/// What is wrong with an operator's signature on a lock.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum OperatorFault {
    /// Operator keys were given, and the lock has no operator's signature.
    #[error("no operator has signed it")]
    Missing,
    /// It is signed by a key that was not given.
    #[error("it is signed by the operator key {0}, which is not among the keys given")]
    UnknownKey(Thumbprint),
    /// The lock is not the one that was signed.
    #[error("it was changed after the operator signed it")]
    Altered,
    /// The signature is incomplete, unreadable or false, for this cause.
    #[error("operator_signature: {0}")]
    Invalid(String),
}

impl LockError {
    /// The stable code.
    pub fn code(&self) -> LockCode {
        let code = match self {
            Self::Partial(_) => return LockCode::ListPartial,
            Self::Refused(refusal) => refusal.code(),
            Self::Operator(OperatorFault::Missing) => Code::Unsigned,
            Self::Operator(OperatorFault::UnknownKey(_)) => Code::KeyUnknown,
            Self::Operator(OperatorFault::Altered) => Code::DigestMismatch,
            Self::Operator(OperatorFault::Invalid(_)) => Code::SignatureInvalid,
            Self::TooLarge => Code::TooLarge,
        };
        LockCode::Refused(code)
    }
}

/// A [`LockError`]'s stable code. As text it is in snake case, such as `list_partial`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum LockCode {
    /// The lock or the list leaves tools out.
    ListPartial,
    /// One of the guard's own codes.
    #[serde(untagged)]
    Refused(Code),
}

serde_plain::derive_display_from_serialize!(LockCode);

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
