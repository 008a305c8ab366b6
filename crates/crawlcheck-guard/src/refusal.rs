//! The one table of refusal codes.

use std::time::Duration;

use canonical_jose::JsonError;
use serde::{Deserialize, Serialize};

use crate::Receipt;

/// Why the guard does not proceed: a stable code, and a reason for people.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{code}: {reason}")]
pub struct Refusal {
    code: Code,
    reason: String,
    retry_after: Option<Duration>,
    receipt: Option<Receipt>,
}

impl Refusal {
    /// The stable code.
    pub fn code(&self) -> Code {
        self.code
    }

    /// The reason. Its wording may change.
    pub fn reason(&self) -> &str {
        &self.reason
    }

    /// With [`Code::RateLimited`], how long to wait before asking again.
    pub fn retry_after(&self) -> Option<Duration> {
        self.retry_after
    }

    /// The receipt, if CrawlCheck did sign one and a later check refused.
    pub fn receipt(&self) -> Option<&Receipt> {
        self.receipt.as_ref()
    }

    pub(crate) fn new(code: Code, reason: impl Into<String>) -> Self {
        Self { code, reason: reason.into(), retry_after: None, receipt: None }
    }

    pub(crate) fn with_receipt(self, receipt: &Receipt) -> Self {
        Self { receipt: Some(receipt.clone()), ..self }
    }

    #[cfg(feature = "client")]
    pub(crate) fn with_retry_after(self, retry_after: Option<Duration>) -> Self {
        Self { retry_after, ..self }
    }

    #[cfg(feature = "client")]
    pub(crate) fn with_further_reason(self, fault: &str) -> Self {
        Self { reason: format!("{}; also, {fault}", self.reason), ..self }
    }

    /// The same fault, found in `what`: another document or a redirect that this one refers to.
    pub(crate) fn related(self, what: &str) -> Self {
        let code = match self.code {
            Code::KeyUnknown => Code::RelatedKeyUnknown,
            Code::KeyCompromised => Code::RelatedKeyCompromised,
            Code::KeyNotYetActive => Code::RelatedKeyNotYetActive,
            Code::KeyRetired => Code::RelatedKeyRetired,
            Code::KeyExpired => Code::RelatedKeyExpired,
            Code::KeyWrongPurpose => Code::RelatedKeyWrongPurpose,
            other => other,
        };
        Self::new(code, format!("{what}: {}", self.reason))
    }
}

impl From<JsonError> for Refusal {
    fn from(error: JsonError) -> Self {
        let code = if error.is_too_large() { Code::TooLarge } else { Code::Malformed };
        Self::new(code, error.to_string())
    }
}

/// Refuses with a code and a formatted reason unless the condition holds.
macro_rules! require {
    ($condition:expr, $code:ident, $($reason:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::Refusal::new($crate::Code::$code, format!($($reason)+)));
        }
    };
}
pub(crate) use require;

/// Defines [`Check`] and [`Code`] from one table, so that each code is under exactly one check.
macro_rules! checks {
    ($(#[$check_doc:meta] $check:ident { $(#[$code_doc:meta] $code:ident,)+ })+) => {
        /// The twelve checks, in the order of the specification.
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
        pub enum Check {
            $(#[$check_doc] $check,)+
        }

        impl Check {
            /// Every check.
            pub const ALL: &[Self] = &[$(Self::$check),+];
        }

        /// A refusal's stable code. As text it is in snake case, such as `key_unknown`.
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
        #[serde(rename_all = "snake_case")]
        #[non_exhaustive]
        pub enum Code {
            $($(#[$code_doc] $code,)+)+
        }

        impl Code {
            /// Every code.
            pub const ALL: &[Self] = &[$($(Self::$code,)+)+];

            /// The check that this code is listed under.
            pub fn check(self) -> Check {
                match self {
                    $($(Self::$code)|+ => Check::$check,)+
                }
            }
        }
    };
}

checks! {
    /// 1. The answer is a decision of version 1.
    KindAndVersion {
        /// The text is longer than its limit, or has too many values to hold.
        TooLarge,
        /// Not an I-JSON object, or a member that a check reads has the wrong form.
        Malformed,
        /// Not the kind of document expected.
        WrongKind,
        /// `v` is not the number 1.
        WrongVersion,
    }
    /// 2. The digest and the signature hold.
    Integrity {
        /// `sha256` or `signature` is absent.
        Unsigned,
        /// The document does not hash to its `sha256`.
        DigestMismatch,
        /// `signature.kid` is not the thumbprint of the key beside it.
        KidMismatch,
        /// The signature is incomplete, unreadable or false.
        SignatureInvalid,
        /// A resolve answer does not hash to the log leaf that it names.
        LeafMismatch,
        /// A resolve answer's proof does not lead from its leaf to its log head.
        InclusionInvalid,
    }
    /// 3. CrawlCheck's signing policy accepts every key involved.
    Issuer {
        /// The signing key is neither published nor retired.
        KeyUnknown,
        /// The signing key is listed as compromised.
        KeyCompromised,
        /// The document is dated before its key's start.
        KeyNotYetActive,
        /// The document is dated after its key stopped signing.
        KeyRetired,
        /// The signing key is past its `exp`.
        KeyExpired,
        /// The signing key is not the one for this kind of document.
        KeyWrongPurpose,
        /// As `key_unknown`, for the resolve answer or log head that the document refers to.
        RelatedKeyUnknown,
        /// As `key_compromised`, for what the document refers to.
        RelatedKeyCompromised,
        /// As `key_not_yet_active`, for what the document refers to.
        RelatedKeyNotYetActive,
        /// As `key_retired`, for what the document refers to.
        RelatedKeyRetired,
        /// As `key_expired`, for what the document refers to.
        RelatedKeyExpired,
        /// As `key_wrong_purpose`, for the log head in a resolve answer.
        RelatedKeyWrongPurpose,
    }
    /// 4. The receipt is for this domain.
    SameDomain {
        /// The receipt is for another domain.
        DomainMismatch,
    }
    /// 5. The receipt is for this action.
    SameAction {
        /// The receipt is for another action.
        ActionMismatch,
    }
    /// 6. The receipt answers this request.
    ThisRequest {
        /// The receipt has another nonce, or none.
        NonceMismatch,
    }
    /// 7. The receipt is for this operation.
    SameOperation {
        /// The receipt is for another operation, or none.
        OperationMismatch,
        /// The MCP server's tools are not the ones expected.
        ToolsChanged,
    }
    /// 8. The receipt is current.
    InTime {
        /// A time is absent, or the lifetime is negative or longer than the action allows.
        LifetimeInvalid,
        /// The receipt has expired.
        Expired,
        /// The receipt was decided in the future.
        NotYetValid,
    }
    /// 9. The receipt names its evidence.
    BoundToEvidence {
        /// The receipt names no resolve answer.
        EvidenceUnbound,
    }
    /// 10. The decision permits acting.
    Decision {
        /// The revocations held list this domain and action, so nothing was asked.
        Revoked,
        /// The decision is `warn`, and the caller did not opt in.
        DecisionWarn,
        /// The decision is `block`.
        DecisionBlock,
        /// The decision is `unsupported`.
        DecisionUnsupported,
        /// The decision is absent, or none that this guard knows.
        DecisionUnknown,
        /// A person must confirm, and none can be asked.
        ConfirmationMissing,
        /// The person said no.
        ConfirmationDeclined,
    }
    /// 11. Without an answer, nothing proceeds.
    FailClosed {
        /// CrawlCheck could not be reached.
        ServiceUnreachable,
        /// CrawlCheck answered with a status other than 2xx or 429.
        ServiceError,
        /// CrawlCheck answered 429, or its `Retry-After` has not passed.
        RateLimited,
        /// The key directory or the rotation record could not be read.
        KeysUnavailable,
        /// The deadline passed.
        Timeout,
        /// The system gave no randomness for a nonce.
        NonceUnavailable,
    }
    /// 12. Each hop of a fetch is safe to ask about and to request.
    EveryHop {
        /// Not http(s) to a public domain name, or not a request that can be guarded.
        UrlRefused,
        /// The site's name resolves to no public address.
        AddressNotPublic,
        /// More redirects than the limit.
        TooManyRedirects,
        /// The caller could not keep the receipt, so the request was not sent.
        ReceiptNotKept,
        /// The request was permitted, but the site gave no answer.
        SiteUnreachable,
    }
}

serde_plain::derive_display_from_serialize!(Code);
