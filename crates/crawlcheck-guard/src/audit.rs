//! One line of an audit trail: what a guard decided, with the receipt (spec §12).

use canonical_jose::Json;
use chrono::SubsecRound;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::document::kind;
use crate::refusal::require;
use crate::secrets::Mask;
use crate::{
    Action, Code, Decision, Domain, Keys, MAX_RECEIPT_BYTES, Operation, Permit, Receipt, Refusal,
    Request, Timestamp, Unverified, Verdict,
};

const KIND: &str = "crawlcheck-guard-audit";

/// How every entry begins when it is serialised.
const OPENING: &str = r#"{"kind":"crawlcheck-guard-audit""#;

/// Room for the longest receipt, and for its operation again in the request and the reason.
const MAX_ENTRY_BYTES: usize = 4 * MAX_RECEIPT_BYTES;

/// A guard's record of one decision. Only the receipt in it is signed.
#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AuditEntry {
    kind: String,
    v: u8,
    at: Timestamp,
    domain: Domain,
    action: Action,
    operation: Option<Operation>,
    proceed: bool,
    code: Option<Code>,
    reason: Option<String>,
    allow_warn: bool,
    confirmed: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    observed: bool,
    receipt: Option<Box<RawValue>>,
}

impl AuditEntry {
    /// The record of `outcome`, to be serialised as one line. It holds no secret from the URL.
    pub fn new(request: &Request, outcome: Result<&Permit, &Refusal>, at: Timestamp) -> Self {
        let receipt = match outcome {
            Ok(permit) => Some(permit.receipt()),
            Err(refusal) => refusal.receipt(),
        };
        let refusal = outcome.err();
        let decision = receipt.and_then(Receipt::decision);
        let masked = request.masked(receipt.map_or(Mask::Word, Receipt::mask));
        Self {
            kind: KIND.into(),
            v: 1,
            at: at.trunc_subsecs(3),
            domain: request.domain.clone(),
            action: request.action,
            operation: masked.operation.clone(),
            proceed: outcome.is_ok(),
            code: refusal.map(Refusal::code),
            reason: refusal.map(|refusal| refusal.reason().into()),
            allow_warn: request.allow_warn,
            confirmed: outcome.is_ok() && decision == Some(Decision::RequireConfirmation),
            observed: false,
            receipt: receipt.map(Receipt::to_one_line),
        }
    }

    /// The same record as an observer's, which may have gone on in spite of a refusal.
    #[cfg(feature = "client")]
    pub(crate) fn by_observer(self, went_on: bool) -> Self {
        Self { observed: true, proceed: went_on, ..self }
    }

    /// Whether `line` is the start of an entry, cut short by a crash or a full disk.
    ///
    /// Nothing proceeded on such a line, because a permit waits until its entry is whole.
    pub fn is_torn(line: &[u8]) -> bool {
        let line = line.trim_ascii();
        let opening = OPENING.as_bytes();
        if !line.starts_with(opening) {
            return !line.is_empty() && opening.starts_with(line);
        }
        serde_json::from_slice::<IgnoredAny>(line).is_err_and(|cause| cause.is_eof())
    }

    /// Reads `document` as an entry, or gives `None` if it is of another kind.
    ///
    /// # Errors
    ///
    /// [`Code::WrongVersion`], [`Code::TooLarge`] or [`Code::Malformed`], if it is of this kind
    /// but cannot be read.
    pub fn read(document: &Unverified<'_>) -> Result<Option<Self>, Refusal> {
        if kind(&document.json) != Some(KIND) {
            return Ok(None);
        }
        require!(document.json.read_member("v") == Ok(Some(1)), WrongVersion, "v is not 1");
        require!(
            document.source.len() <= MAX_ENTRY_BYTES,
            TooLarge,
            "the audit entry is over {} MiB",
            MAX_ENTRY_BYTES >> 20
        );
        let entry: Self = serde_json::from_slice(document.source).map_err(|cause| {
            Refusal::new(Code::Malformed, format!("not an audit entry: {cause}"))
        })?;
        let is_consistent = match entry.code {
            None => entry.proceed,
            Some(_) => !entry.proceed || entry.observed,
        };
        require!(is_consistent, Malformed, "proceed contradicts code");
        Ok(Some(entry))
    }

    /// Verifies the receipt and, if the guard proceeded, that it permitted that at the time.
    ///
    /// A refusal may have no receipt, and then there is nothing to verify. That includes one that
    /// an observer went on from.
    ///
    /// # Errors
    ///
    /// The first check that the receipt fails, or [`Code::Unsigned`] if the guard proceeded
    /// without one.
    pub fn verify(&self, keys: &Keys, now: Timestamp) -> Result<Option<Receipt>, Refusal> {
        let was_permitted = self.code.is_none();
        let Some(text) = self.unverified_receipt() else {
            require!(!was_permitted, Unsigned, "the entry proceeded with no receipt");
            return Ok(None);
        };
        let receipt = Receipt::verify(text.as_bytes(), keys, now)?;
        if was_permitted {
            let request = self.request();
            receipt.in_scope(&request, None, self.at)?;
            let verdict = Verdict::of(&receipt, &request)?;
            if !self.confirmed {
                verdict.without_confirmation()?;
            }
        }
        Ok(Some(receipt))
    }

    /// What was asked, as CrawlCheck saw it: with any secret in the URL hidden.
    pub fn request(&self) -> Request {
        let site = Request::site(self.domain.clone(), self.action);
        Request {
            operation: self.operation.clone(),
            allow_warn: self.allow_warn,
            secrets: None,
            ..site
        }
    }

    /// When the guard decided.
    pub fn at(&self) -> Timestamp {
        self.at
    }

    /// The code that it refused with, unless it proceeded.
    pub fn refused(&self) -> Option<Code> {
        if self.proceed { None } else { self.code }
    }

    /// The code that a guard would have refused with, where an observer went on.
    pub fn would_refuse(&self) -> Option<Code> {
        if self.proceed { self.code } else { None }
    }

    /// The receipt's JSON, if there is one.
    pub fn unverified_receipt(&self) -> Option<&str> {
        self.receipt.as_deref().map(RawValue::get)
    }
}

impl Receipt {
    /// The receipt's JSON in canonical form, to embed in a line of other JSON.
    pub fn to_one_line(&self) -> Box<RawValue> {
        let json = Json::parse(self.as_bytes()).expect("a verified receipt parses");
        RawValue::from_string(json.to_canonical()).expect("canonical JSON is JSON")
    }
}
