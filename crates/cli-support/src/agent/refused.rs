//! A refusal as a model reads it.

use crawlcheck_guard::{Check, Code, FetchRefusal, Refusal};
use serde::Serialize;

/// Why a tool did not do what was asked, and what to do about it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Refused {
    /// The stable code.
    pub code: String,
    /// What happened.
    pub reason: String,
    /// What the caller can do next.
    pub remedy: String,
}

impl Refused {
    /// A refusal from its three parts.
    pub fn new(code: impl ToString, reason: impl ToString, remedy: impl ToString) -> Self {
        Self { code: code.to_string(), reason: reason.to_string(), remedy: remedy.to_string() }
    }

    /// A refusal under one of the guard's codes, with the remedy that goes with it.
    pub fn by_code(code: Code, reason: impl ToString) -> Self {
        Self::new(code, reason, remedy(code))
    }

    /// The call's arguments are at fault.
    pub fn invalid_arguments(reason: impl ToString) -> Self {
        Self::new("invalid_arguments", reason, "Correct the arguments and call again.")
    }

    /// The same refusal, after the requests that [`FetchRefusal::effects`] describes were sent.
    pub fn after(mut self, effects: &str) -> Self {
        if !effects.is_empty() {
            self.reason += effects;
            self.remedy = "A request may have had its effect. Find out before repeating it.".into();
        }
        self
    }
}

impl From<Refusal> for Refused {
    fn from(refusal: Refusal) -> Self {
        Self::by_code(refusal.code(), refusal.reason())
    }
}

impl From<FetchRefusal> for Refused {
    fn from(stopped: FetchRefusal) -> Self {
        let effects = stopped.effects();
        Self::from(stopped.refusal).after(&effects)
    }
}

fn remedy(code: Code) -> &'static str {
    match code {
        Code::Revoked | Code::DecisionBlock | Code::DecisionUnsupported | Code::DecisionUnknown => {
            "Do not reach this site another way. Use another site, or tell the person."
        }
        Code::DecisionWarn => {
            "Use another site, or tell the person: they can start this server with --allow-warn."
        }
        Code::ConfirmationMissing => {
            "This client cannot ask the person. They can do it themselves, or use a client with MCP elicitation."
        }
        Code::ConfirmationDeclined => "The person did not agree. Do not try again unless they ask.",
        Code::Expired => "Call again for a new decision. If that expires too, the clock is wrong.",
        Code::RateLimited => {
            "Wait for as long as the reason says, or else a minute, and call again."
        }
        Code::UrlRefused | Code::AddressNotPublic => {
            "Use an http or https URL on a public domain name, with no credentials and no Host header."
        }
        Code::TooManyRedirects | Code::SiteUnreachable => "Check the URL, or try the site later.",
        Code::ReceiptNotKept => "Tell the person that the audit trail cannot be written.",
        _ if code.check() == Check::FailClosed => {
            "Nothing may proceed without an answer. Try later."
        }
        _ => "CrawlCheck's answer cannot be trusted. Do not proceed, and tell the person.",
    }
}
