//! The ways in which a case ends with no output.

use std::process::ExitStatus;
use std::time::Duration;

use conformance_report::{Check, Status};

/// Why a case has no output to judge.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Failure {
    /// The implementation does not do this, for the reason given.
    #[error("unsupported: {0}")]
    Unsupported(String),
    /// The implementation could not run the case, for the reason given.
    #[error("cannot run the case: {0}")]
    Error(String),
    /// The program could not be started.
    #[error("cannot start {0}")]
    NotStarted(String),
    /// The program ended before it had written a whole line.
    #[error("the adapter ended without a reply ({0})")]
    Ended(ExitStatus),
    /// The program wrote no whole line in this time.
    #[error("the adapter gave no reply within {0:?}")]
    TimedOut(Duration),
    /// What the program wrote is not a reply to the request.
    #[error("the adapter broke the protocol: {0}")]
    Protocol(String),
}

impl Failure {
    /// The check for a case that ended so: a skip if it is unsupported, and otherwise a failure.
    pub fn to_check(&self, id: impl Into<String>) -> Check {
        let mut check = Check::judge(id, Err(self.to_string()));
        if let Self::Unsupported(_) = self {
            check.status = Status::Skip;
        }
        check
    }
}
