//! What `verify` says of one document, as text and as JSON.

use std::fmt;

use canonical_jose::{Sha256Digest, Thumbprint};
use cli_support::Exit;
use crawlcheck_guard::{Acceptance, Code, Receipt};
use serde::Serialize;

/// A finding, with the place of its document.
#[derive(Serialize)]
pub(crate) struct Line<'a> {
    pub(crate) file: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) line: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) item: Option<usize>,
    #[serde(flatten)]
    pub(crate) finding: Finding,
}

impl fmt::Display for Line<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.file)?;
        if let Some(line) = self.line {
            write!(f, ":{line}")?;
        }
        if let Some(item) = self.item {
            write!(f, " item {item}")?;
        }
        let Finding { status, code, reason, .. } = &self.finding;
        match status {
            Status::Accepted => write!(f, ": accepted: {reason}"),
            Status::Noted => write!(f, ": noted: {reason}"),
            Status::Refused | Status::NotJson => write!(f, ": refused: {code}: {reason}"),
        }
    }
}

#[derive(Serialize)]
pub(crate) struct Finding {
    #[serde(skip)]
    status: Status,
    accepted: bool,
    code: String,
    reason: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    sha256: Option<Sha256Digest>,
    #[serde(skip_serializing_if = "Option::is_none")]
    kid: Option<Thumbprint>,
}

enum Status {
    Accepted,
    /// An audit trail's record of a refusal that had no receipt, or a line that was never finished.
    Noted,
    Refused,
    NotJson,
}

impl Finding {
    pub(crate) fn accepted(
        code: Acceptance,
        reason: String,
        sha256: Sha256Digest,
        kid: Thumbprint,
    ) -> Self {
        Self {
            status: Status::Accepted,
            accepted: true,
            code: code.to_string(),
            reason,
            sha256: Some(sha256),
            kid: Some(kid),
        }
    }

    pub(crate) fn accepted_receipt(receipt: &Receipt, reason: String) -> Self {
        Self::accepted(receipt.acceptance(), reason, receipt.digest(), receipt.signer())
    }

    pub(crate) fn no_receipt(reason: String) -> Self {
        Self::not_accepted(Status::Noted, "no_receipt".into(), reason)
    }

    pub(crate) fn torn() -> Self {
        let reason = "an entry was cut short as it was written, so nothing proceeded on it";
        Self::not_accepted(Status::Noted, "torn_entry".into(), reason.into())
    }

    pub(crate) fn refused(code: Code, reason: String) -> Self {
        Self::not_accepted(Status::Refused, code.to_string(), reason)
    }

    pub(crate) fn not_json(cause: &serde_json::Error) -> Self {
        let reason = format!("not valid JSON: {cause}");
        Self::not_accepted(Status::NotJson, Code::Malformed.to_string(), reason)
    }

    /// The exit status that it calls for. What is only noted neither passes nor fails.
    pub(crate) fn exit(&self) -> Option<Exit> {
        match self.status {
            Status::Accepted => Some(Exit::Yes),
            Status::Noted => None,
            Status::Refused => Some(Exit::No),
            Status::NotJson => Some(Exit::Unreadable),
        }
    }

    fn not_accepted(status: Status, code: String, reason: String) -> Self {
        Self { status, accepted: false, code, reason, sha256: None, kid: None }
    }
}
