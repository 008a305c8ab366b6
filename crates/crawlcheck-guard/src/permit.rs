//! Check 10: what a decision lets the caller do.

use crate::refusal::require;
use crate::secrets::Mask;
use crate::{Code, Decision, Receipt, Refusal, Request, Timestamp};

/// The outcome of a receipt that passed every check.
#[derive(Debug)]
#[must_use]
pub enum Verdict {
    /// The action may go ahead.
    Proceed(Permit),
    /// A person must confirm first.
    Confirm(Pending),
}

impl Verdict {
    /// The permit, where there is no person to ask.
    ///
    /// # Errors
    ///
    /// [`Code::ConfirmationMissing`] if a person must confirm.
    pub fn without_confirmation(self) -> Result<Permit, Refusal> {
        match self {
            Self::Proceed(permit) => Ok(permit),
            Self::Confirm(pending) => {
                let request = pending.request().masked(Mask::Word);
                let reason = format!("a person must confirm {request}, and none can be asked");
                Err(Refusal::new(Code::ConfirmationMissing, reason).with_receipt(pending.receipt()))
            }
        }
    }

    pub(crate) fn of(receipt: &Receipt, request: &Request) -> Result<Self, Refusal> {
        let permit = || Permit { receipt: receipt.clone(), request: request.clone() };
        let refuse = |code, verb: &str| {
            let request = request.masked(Mask::Word);
            let reason = match receipt.reason_codes() {
                [] => format!("CrawlCheck {verb} {request}"),
                codes => format!("CrawlCheck {verb} {request}, for {codes:?}"),
            };
            Err(Refusal::new(code, reason))
        };
        match receipt.decision() {
            Some(Decision::Allow) => Ok(Self::Proceed(permit())),
            Some(Decision::Warn) if request.allow_warn => Ok(Self::Proceed(permit())),
            Some(Decision::RequireConfirmation) => Ok(Self::Confirm(Pending(permit()))),
            Some(Decision::Warn) => refuse(Code::DecisionWarn, "warns against"),
            Some(Decision::Block) => refuse(Code::DecisionBlock, "blocks"),
            Some(Decision::Unsupported) => refuse(Code::DecisionUnsupported, "cannot decide on"),
            None => refuse(Code::DecisionUnknown, "gave an unknown decision on"),
        }
    }
}

/// Permission to carry out one request, now.
///
/// Only the guard's checks make one. It cannot be built, parsed or copied:
///
/// ```compile_fail,E0599
/// fn twice(permit: crawlcheck_guard::Permit) { permit.clone(); }
/// ```
///
/// ```compile_fail,E0277
/// serde_json::from_str::<crawlcheck_guard::Permit>("{}");
/// ```
#[derive(Debug)]
pub struct Permit {
    receipt: Receipt,
    request: Request,
}

impl Permit {
    /// What is permitted.
    pub fn request(&self) -> &Request {
        &self.request
    }

    /// The receipt that permits it.
    pub fn receipt(&self) -> &Receipt {
        &self.receipt
    }

    /// The value of the `CrawlCheck-Receipt` header, for the permitted site alone.
    pub fn receipt_header(&self) -> String {
        format!("v=1; sha256={}", self.receipt.digest())
    }
}

/// A request that waits for a person's answer.
#[derive(Debug)]
pub struct Pending(Permit);

impl Pending {
    /// What the person is asked to confirm.
    pub fn request(&self) -> &Request {
        &self.0.request
    }

    /// The receipt that asks for confirmation.
    pub fn receipt(&self) -> &Receipt {
        &self.0.receipt
    }

    /// Takes the person's answer. People are slow, so the receipt's time is checked again.
    ///
    /// # Errors
    ///
    /// [`Code::ConfirmationDeclined`], or [`Code::Expired`] if the answer came too late.
    pub fn resolve(self, confirmed: bool, now: Timestamp) -> Result<Permit, Refusal> {
        match self.check_answer(confirmed, now) {
            Ok(()) => Ok(self.0),
            Err(refusal) => Err(refusal.with_receipt(self.receipt())),
        }
    }

    fn check_answer(&self, confirmed: bool, now: Timestamp) -> Result<(), Refusal> {
        let request = self.request().masked(Mask::Word);
        require!(confirmed, ConfirmationDeclined, "the person declined {request}");
        self.receipt().in_time(self.request().action(), now)
    }
}
