//! The suite file: CrawlCheck's format, with this project's optional additions.

use std::collections::{BTreeMap, BTreeSet};

use crawlcheck_guard::{Action, Code, Method, Nonce, Operation, Timestamp};
use serde::{Deserialize, Deserializer, de};
use serde_json::Value;
use serde_json::value::RawValue;

const KIND: &str = "crawlcheck-guard-acceptance";

/// A guard suite, ready to [run](Self::run).
#[derive(Debug, Deserialize)]
pub struct Suite {
    pub(crate) directory: Box<RawValue>,
    pub(crate) rotation: Option<Box<RawValue>>,
    pub(crate) cases: Vec<Case>,
}

impl Suite {
    /// Reads a suite file.
    ///
    /// # Errors
    ///
    /// If it is not a guard suite of version 1, or has no cases.
    pub fn parse(text: &str) -> Result<Self, SuiteError> {
        #[derive(Deserialize)]
        struct Label {
            kind: Option<String>,
            v: Option<u32>,
        }
        let label: Label = serde_json::from_str(text)?;
        if label.kind.as_deref() != Some(KIND) || label.v != Some(1) {
            return Err(SuiteError::WrongKind);
        }
        let suite: Self = serde_json::from_str(text)?;
        if suite.cases.is_empty() {
            return Err(SuiteError::Empty);
        }
        Ok(suite)
    }
}

/// Why a file is not a suite.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum SuiteError {
    /// It is not JSON of the suite's shape.
    #[error("not a guard suite: {0}")]
    Shape(serde_json::Error),
    /// It is some other file, or a later version.
    #[error("not a guard suite: expected kind {KIND:?} and v 1")]
    WrongKind,
    /// It has no cases.
    #[error("the suite has no cases")]
    Empty,
}

impl From<serde_json::Error> for SuiteError {
    fn from(error: serde_json::Error) -> Self {
        Self::Shape(error)
    }
}

/// What a case asks of the guard. Names and URLs are as typed, because reading them is tested too.
#[derive(Debug, Clone, Deserialize)]
#[non_exhaustive]
pub struct Call {
    /// For a check, the site.
    pub domain: Option<String>,
    /// For a check, the operation, if any.
    pub operation: Option<Operation>,
    /// For a fetch, the first URL.
    pub url: Option<String>,
    /// For a fetch, the method, if not GET.
    pub method: Option<Method>,
    /// For a fetch, the caller's headers.
    #[serde(default)]
    pub headers: BTreeMap<String, String>,
    /// For a fetch, the body.
    #[serde(default)]
    pub body: String,
    /// For a fetch, the most redirects to follow.
    pub max_hops: Option<usize>,
    /// The action. A fetch may leave it to the guard's default.
    pub action: Option<Action>,
    /// Whether the caller opts in to `warn`.
    #[serde(default)]
    pub allow_warn: bool,
    /// The person's answer, or `None` where there is no person.
    pub confirm: Option<bool>,
    /// The time once the person has answered, if later than `now`.
    pub confirmed_at: Option<Timestamp>,
    /// The nonce to send.
    pub nonce: Nonce,
    /// The time.
    pub now: Timestamp,
    /// What an adapter is sent: the file's own members, with no URL or scope list tidied.
    #[serde(skip)]
    pub(crate) written: Value,
}

fn as_written<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Call, D::Error> {
    let written = Value::deserialize(deserializer)?;
    let call = Call::deserialize(&written).map_err(de::Error::custom)?;
    Ok(Call { written, ..call })
}

#[derive(Debug, Clone, Deserialize)]
pub(crate) struct Case {
    pub(crate) id: String,
    #[serde(deserialize_with = "as_written")]
    pub(crate) request: Call,
    pub(crate) crawlcheck: Reply,
    pub(crate) directory: Option<Reply>,
    pub(crate) rotation: Option<Reply>,
    #[serde(default)]
    pub(crate) sites: BTreeMap<String, Page>,
    pub(crate) expect: Expect,
}

/// Bodies stay raw, so that the guard is sent exactly what the file holds.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Reply {
    pub(crate) status: Option<u16>,
    pub(crate) headers: BTreeMap<String, String>,
    pub(crate) body: Option<Box<RawValue>>,
    pub(crate) text: Option<String>,
    pub(crate) unreachable: bool,
    /// In a preflight's reply: the bare rotation record for this case, as CrawlCheck's suite gives it.
    pub(crate) rotation: Option<Box<RawValue>>,
    pub(crate) by_op: BTreeMap<String, Box<RawValue>>,
    pub(crate) by_domain: BTreeMap<String, Box<RawValue>>,
}

#[derive(Debug, Clone, Deserialize)]
pub(crate) struct Page {
    pub(crate) status: u16,
    pub(crate) location: Option<String>,
    #[serde(default)]
    pub(crate) body: String,
}

/// Unknown members are refused, because an expectation that is not understood must not count as met.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Expect {
    pub(crate) proceed: bool,
    pub(crate) fetched: Option<Vec<String>>,
    pub(crate) fetched_count: Option<usize>,
    pub(crate) receipt_header_to: Option<Vec<String>>,
    pub(crate) code: Option<Code>,
    pub(crate) retry_after_s: Option<u64>,
    pub(crate) asked: Option<Vec<String>>,
    pub(crate) sent: Option<Vec<Sent>>,
}

/// What of the caller's request reached a site.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
pub(crate) struct Sent {
    pub(crate) method: String,
    pub(crate) headers: BTreeSet<String>,
    pub(crate) body: String,
}
