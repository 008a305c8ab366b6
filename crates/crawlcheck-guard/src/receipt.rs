//! A decision receipt and the checks that scope it (spec §6).

use std::sync::Arc;

use canonical_jose::{Json, JsonError, Sha256Digest, Thumbprint};
use chrono::TimeDelta;
use serde::{Deserialize, Serialize};

use crate::document::{DECISION, Proof, resolve_kid};
use crate::operation::Echo;
use crate::refusal::require;
use crate::secrets::Mask;
use crate::time::Rfc3339;
use crate::{
    Acceptance, Action, Code, Domain, Keys, McpServer, Nonce, Refusal, Request, Timestamp,
    Unverified, Verdict,
};

/// The longest preflight reply that is read: 1 MiB.
pub const MAX_RECEIPT_BYTES: usize = 1 << 20;

const MAX_CLOCK_SKEW_SECONDS: f64 = 300.0;

/// CrawlCheck takes a receipt's two times from separate readings of its clock.
const LIFETIME_TOLERANCE: TimeDelta = TimeDelta::seconds(1);

/// A decision that CrawlCheck signed, not yet compared with any request. Clones are cheap.
///
/// With your own HTTP client and clock, a check takes these steps:
///
/// ```
/// use crawlcheck_guard::{Action, Nonce, Receipt, Request};
/// # use crawlcheck_conformance::issuer::{Question, sign, test_key, test_keys};
/// # let now = "2026-12-01T12:00:00Z".parse()?;
/// # let keys = test_keys();
/// # let random_bytes = [7; 16];
/// # let post_to_crawlcheck = |body: Vec<u8>| {
/// #     let question: Question = serde_json::from_slice(&body)?;
/// #     let answer = question.answer(crawlcheck_guard::Decision::Allow, now);
/// #     serde_json::to_vec(&sign(&test_key("decisions"), answer))
/// # };
///
/// let request = Request::site("good.example".parse()?, Action::Read);
/// let nonce = Nonce::from_random(random_bytes);
/// let reply = post_to_crawlcheck(request.preflight_body(&nonce))?;
///
/// let receipt = Receipt::verify(&reply, &keys, now)?;
/// let permit = receipt.check(&request, &nonce, now)?.without_confirmation()?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug, Clone)]
pub struct Receipt(Arc<Contents>);

/// Two receipts are equal if what was signed is.
impl PartialEq for Receipt {
    fn eq(&self, other: &Self) -> bool {
        self.digest() == other.digest()
    }
}

impl Eq for Receipt {}

impl Receipt {
    /// Checks 1 to 3: kind and version, integrity, issuer.
    ///
    /// # Errors
    ///
    /// The first of those checks that fails. [`Code::check`] says which it was.
    pub fn verify(reply: &[u8], keys: &Keys, now: Timestamp) -> Result<Self, Refusal> {
        let document = Unverified::parse_within(reply, MAX_RECEIPT_BYTES)?;
        let verified = document.of_kind(DECISION)?.verify(keys, now)?;
        let contents = Contents::read(reply, &verified.json, verified.proof)?;
        Ok(Self(Arc::new(contents)))
    }

    /// Checks 4 to 10 for the request that was sent with `nonce`.
    ///
    /// # Errors
    ///
    /// The first of those checks that fails. The refusal carries this receipt.
    pub fn check(
        self,
        request: &Request,
        nonce: &Nonce,
        now: Timestamp,
    ) -> Result<Verdict, Refusal> {
        let with_receipt = |refusal: Refusal| refusal.with_receipt(&self);
        self.in_scope(request, Some(nonce), now).map_err(with_receipt)?;
        Verdict::of(&self, request).map_err(with_receipt)
    }

    /// Whether a saved receipt would let `request` proceed with no person to ask.
    ///
    /// The nonce may be left out, so a replay could pass, and this never yields a permit. The
    /// receipt may name the URL whole, or with its secrets hidden as a guard hides them.
    ///
    /// # Errors
    ///
    /// As for [`check`](Self::check), or [`Code::ConfirmationMissing`].
    pub fn audit(
        &self,
        request: &Request,
        nonce: Option<&Nonce>,
        now: Timestamp,
    ) -> Result<(), Refusal> {
        if self.names_whole(request) {
            self.in_scope(&Request { secrets: None, ..request.clone() }, nonce, now)?;
        } else {
            self.in_scope(request, nonce, now)?;
        }
        Verdict::of(self, request)?.without_confirmation()?;
        Ok(())
    }

    /// Check 6 alone: the receipt answers the request that was sent with `nonce`.
    ///
    /// # Errors
    ///
    /// [`Code::NonceMismatch`] if it has another nonce, or none.
    pub fn answers(&self, nonce: &Nonce) -> Result<(), Refusal> {
        require!(
            self.0.nonce.as_deref() == Some(nonce.as_str()),
            NonceMismatch,
            "the receipt does not carry this request's nonce, so it may be a replay"
        );
        Ok(())
    }

    /// The decision, unless it is one that this guard does not know.
    pub fn decision(&self) -> Option<Decision> {
        self.0.decision
    }

    /// The one operation that it was decided for, in words, unless it is for the whole site.
    pub fn describe_operation(&self) -> Option<String> {
        match &self.0.operation {
            Echo::Absent => None,
            operation => Some(operation.to_string()),
        }
    }

    /// CrawlCheck's codes for why it decided so.
    pub fn reason_codes(&self) -> &[String] {
        &self.0.reason_codes
    }

    /// When the receipt expires, before any clock skew.
    pub fn expires_at(&self) -> Option<Timestamp> {
        self.0.expires_at
    }

    /// The digest that identifies the receipt.
    pub fn digest(&self) -> Sha256Digest {
        self.0.proof.digest
    }

    /// The key that signed it.
    pub fn signer(&self) -> Thumbprint {
        self.0.proof.signer
    }

    /// The rule under which the signing policy accepted that key.
    pub fn acceptance(&self) -> Acceptance {
        self.0.proof.acceptance
    }

    /// The receipt's JSON as it arrived, to keep as evidence.
    pub fn as_bytes(&self) -> &[u8] {
        &self.0.source
    }

    /// Checks 4 to 9, in the order of the specification.
    pub(crate) fn in_scope(
        &self,
        request: &Request,
        nonce: Option<&Nonce>,
        now: Timestamp,
    ) -> Result<(), Refusal> {
        self.same_domain(request.domain())?;
        self.same_action(request.action())?;
        if let Some(nonce) = nonce {
            self.answers(nonce)?;
        }
        self.same_operation(request)?;
        self.same_tools(request.context.mcp.as_ref())?;
        self.in_time(request.action(), now)?;
        self.bound_to_evidence()
    }

    fn same_domain(&self, asked: &Domain) -> Result<(), Refusal> {
        let Some(named) = &self.0.domain else {
            return Err(Refusal::new(Code::DomainMismatch, "the receipt names no domain"));
        };
        // Parsing is needed only for a name that is not in normal form already.
        require!(
            named == asked.as_str() || named.parse().is_ok_and(|named: Domain| named == *asked),
            DomainMismatch,
            "the receipt is for {named:?}, not {asked}"
        );
        Ok(())
    }

    fn same_action(&self, asked: Action) -> Result<(), Refusal> {
        let Some(named) = &self.0.action else {
            return Err(Refusal::new(Code::ActionMismatch, "the receipt names no action"));
        };
        require!(
            named.parse().ok() == Some(asked),
            ActionMismatch,
            "the receipt is for {named:?}, not {asked}"
        );
        Ok(())
    }

    /// Check 6 comes first, so the nonce in the mask is the one that was sent.
    fn same_operation(&self, request: &Request) -> Result<(), Refusal> {
        let masked = request.masked(self.mask());
        if let Some(asked) = masked.operation() {
            let named = &self.0.operation;
            require!(
                asked.is_echoed_by(named),
                OperationMismatch,
                "the receipt is for {named}, not {asked}"
            );
        }
        Ok(())
    }

    /// Whether it names the operation with nothing hidden, as other clients' receipts do.
    fn names_whole(&self, request: &Request) -> bool {
        request.operation().is_some_and(|operation| operation.is_echoed_by(&self.0.operation))
    }

    /// How secrets were hidden in the request that it answers.
    pub(crate) fn mask(&self) -> Mask<'_> {
        Mask::Digest { nonce: self.0.nonce.as_deref().unwrap_or_default() }
    }

    fn same_tools(&self, server: Option<&McpServer>) -> Result<(), Refusal> {
        let approved = server.and_then(|server| server.tools_sha256);
        let is_met = match self.0.tools {
            Tools::NotAssessed => approved.is_none(),
            Tools::Match(expected) => approved.is_none_or(|approved| approved == expected),
            Tools::Changed => false,
        };
        require!(
            is_met,
            ToolsChanged,
            "the receipt does not show the MCP server's tools to be the approved ones"
        );
        Ok(())
    }

    pub(crate) fn in_time(&self, action: Action, now: Timestamp) -> Result<(), Refusal> {
        let undated = || Refusal::new(Code::LifetimeInvalid, "decided_at or expires_at is absent");
        let decided = self.0.decided_at.ok_or_else(undated)?;
        let expires = self.0.expires_at.ok_or_else(undated)?;

        let lifetime = expires - decided;
        let max_lifetime = action.max_lifetime();
        require!(
            lifetime >= TimeDelta::zero() && lifetime <= max_lifetime + LIFETIME_TOLERANCE,
            LifetimeInvalid,
            "the receipt lasts {} s, and one for {action} lasts from 0 to {} s",
            lifetime.num_seconds(),
            max_lifetime.num_seconds()
        );

        let skew = self.0.skew;
        require!(now - expires <= skew, Expired, "the receipt expired at {expires}; it is {now}");
        require!(decided - now <= skew, NotYetValid, "the receipt is dated {decided}; it is {now}");
        Ok(())
    }

    fn bound_to_evidence(&self) -> Result<(), Refusal> {
        require!(
            self.0.names_evidence,
            EvidenceUnbound,
            "the receipt names no resolve answer by digest and key"
        );
        Ok(())
    }
}

/// What CrawlCheck decided.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Decision {
    /// Proceed.
    Allow,
    /// There is a stated doubt: proceed only if the caller opted in.
    Warn,
    /// Proceed only if a person confirms.
    RequireConfirmation,
    /// Do not proceed.
    Block,
    /// CrawlCheck cannot decide: do not proceed.
    Unsupported,
}

serde_plain::derive_display_from_serialize!(Decision);
serde_plain::derive_fromstr_from_deserialize!(Decision);

#[derive(Debug)]
struct Contents {
    source: Box<[u8]>,
    proof: Proof,
    domain: Option<String>,
    action: Option<String>,
    nonce: Option<String>,
    operation: Echo,
    tools: Tools,
    decided_at: Option<Timestamp>,
    expires_at: Option<Timestamp>,
    skew: TimeDelta,
    names_evidence: bool,
    decision: Option<Decision>,
    reason_codes: Vec<String>,
}

impl Contents {
    fn read(source: &[u8], json: &Json<'_>, proof: Proof) -> Result<Self, JsonError> {
        let skew = read_skew(json)?;
        // An unknown decision refuses at check 10, and reason codes only inform. So neither
        // makes the receipt malformed.
        let decision = json.read_member("decision").unwrap_or(None);
        let reason_codes = json.read_member("reason_codes").unwrap_or(None);
        Ok(Self {
            source: source.into(),
            proof,
            domain: json.read_member("domain")?,
            action: json.read_member("action")?,
            nonce: json.read_member("nonce")?,
            operation: Echo::read(json.get("operation")),
            tools: Tools::read(json.get("assessed")),
            decided_at: read_time(json, "decided_at")?,
            expires_at: read_time(json, "expires_at")?,
            skew,
            names_evidence: json.get("resolve").is_some_and(names_digest_and_key),
            decision,
            reason_codes: reason_codes.unwrap_or_default(),
        })
    }
}

fn read_time(json: &Json<'_>, name: &str) -> Result<Option<Timestamp>, JsonError> {
    let time: Option<Rfc3339> = json.read_member(name)?;
    Ok(time.map(|time| time.0))
}

fn read_skew(json: &Json<'_>) -> Result<TimeDelta, JsonError> {
    let stated: f64 = json.read_member("clock_skew_s")?.unwrap_or(0.0);
    let seconds = stated.clamp(0.0, MAX_CLOCK_SKEW_SECONDS);
    Ok(TimeDelta::milliseconds((seconds * 1e3) as i64))
}

fn names_digest_and_key(resolve: &Json<'_>) -> bool {
    let digest = resolve.read_member::<Sha256Digest>("sha256");
    matches!(digest, Ok(Some(_))) && resolve_kid(resolve).is_some()
}

/// What the receipt's `assessed` says of an MCP server's tool list.
#[derive(Debug, Clone, Copy)]
enum Tools {
    NotAssessed,
    Match(Sha256Digest),
    Changed,
}

impl Tools {
    fn read(assessed: Option<&Json<'_>>) -> Self {
        let Some(assessed) = assessed else {
            return Self::NotAssessed;
        };
        let Some(expected) = assessed.get("expected_tools_sha256") else {
            return Self::NotAssessed;
        };
        let is_match = assessed.read_member("matches") == Ok(Some(true));
        match expected.read() {
            Ok(digest) if is_match => Self::Match(digest),
            _ => Self::Changed,
        }
    }
}
