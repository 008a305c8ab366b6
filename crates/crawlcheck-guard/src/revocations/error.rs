//! Why revocations cannot be updated, loaded or stored.

use std::path::{Path, PathBuf};
use std::{fmt, io};

use serde::Serialize;

use crate::{Code, FileError, Refusal, Timestamp};

/// Why the revocations held were not replaced, or cannot be loaded.
#[derive(Debug, Clone, thiserror::Error)]
#[non_exhaustive]
pub enum RevocationError {
    /// No list arrived, or it is not an authentic one.
    #[error("{}", .0.reason())]
    Refused(Refusal),
    /// The list is older than the one held.
    #[error("the list was generated at {generated}, before the one held ({held})")]
    Stale {
        /// When the list was generated.
        generated: Timestamp,
        /// When the one held was.
        held: Timestamp,
    },
    /// The list, with what is held, does not make up the whole.
    #[error("the list is partial: {0}")]
    Partial(PartialList),
    /// The store cannot be read or written.
    #[error(transparent)]
    Store(#[from] StoreError),
}

impl RevocationError {
    /// The stable code.
    pub fn code(&self) -> RevocationCode {
        match self {
            Self::Refused(refusal) => RevocationCode::Refused(refusal.code()),
            Self::Stale { .. } => RevocationCode::ListStale,
            Self::Partial(_) => RevocationCode::ListPartial,
            Self::Store(_) => RevocationCode::StoreUnusable,
        }
    }
}

/// A [`RevocationError`]'s stable code. As text it is in snake case, such as `list_stale`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum RevocationCode {
    /// The list is older than the one held.
    ListStale,
    /// The list leaves something out.
    ListPartial,
    /// The store cannot be read or written.
    StoreUnusable,
    /// A refusal's own code.
    #[serde(untagged)]
    Refused(Code),
}

serde_plain::derive_display_from_serialize!(RevocationCode);

impl From<Refusal> for RevocationError {
    fn from(refusal: Refusal) -> Self {
        Self::Refused(refusal)
    }
}

/// What shows that a revocation list leaves something out.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum PartialList {
    /// The list does not claim to be complete.
    #[error("delta_complete is not true")]
    Incomplete,
    /// It is a delta that starts after the list held, or no list is held.
    #[error("it lacks the changes before {since}")]
    Gap {
        /// Where the delta starts.
        since: Timestamp,
    },
    /// Applying it does not give the number of domains that it states.
    #[error("it counts {stated} domains, but gives {actual}")]
    WrongCount {
        /// Its `active_total`.
        stated: usize,
        /// The number of domains once it is applied.
        actual: usize,
    },
}

/// A revocation store that cannot be used.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub struct StoreError {
    pub(crate) path: Option<PathBuf>,
    pub(crate) fault: StoreFault,
}

impl StoreError {
    /// The store's file, unless the caller gave its contents.
    pub fn path(&self) -> Option<&Path> {
        self.path.as_deref()
    }

    /// What is wrong with it.
    pub fn fault(&self) -> &StoreFault {
        &self.fault
    }
}

impl fmt::Display for StoreError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(path) = &self.path else {
            return self.fault.fmt(f);
        };
        write!(f, "cannot use the revocation store {}: {}", path.display(), self.fault)?;
        if !matches!(self.fault, StoreFault::Io(_)) {
            f.write_str("; move it away and sync again")?;
        }
        Ok(())
    }
}

/// What is wrong with a revocation store.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum StoreFault {
    /// It does not match its own digest, or cannot be parsed.
    #[error("it is cut short, altered or not a store")]
    Damaged,
    /// It was written for another service.
    #[error("it is the list of {found}, not of {expected}")]
    OtherIssuer {
        /// The service that it names.
        found: String,
        /// The service that it was read for.
        expected: String,
    },
    /// It is in a format that this release does not read.
    #[error("it is in the format of another release")]
    OtherFormat,
    /// The system could not read or write the file.
    #[error(transparent)]
    Io(FileError),
}

impl From<io::Error> for StoreFault {
    fn from(error: io::Error) -> Self {
        Self::Io(error.into())
    }
}
