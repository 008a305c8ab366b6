//! A decision receipt and the checks that scope it (spec §6).

use std::sync::Arc;

use canonical_jose::{Json, JsonError, Sha256Digest, Thumbprint};
use chrono::TimeDelta;
use serde::{Deserialize, Serialize};

use crate::document::{DECISION, Proof};
use crate::operation::Echo;
use crate::refusal::require;
use crate::time::Rfc3339;
use crate::{
    Acceptance, Action, Code, Domain, Keys, Nonce, Operation, Refusal, Request, Timestamp,
    Unverified, Verdict,
};

/// The longest preflight reply that is read: 1 MiB.
pub const MAX_RECEIPT_BYTES: usize = 1 << 20;

const MAX_CLOCK_SKEW_SECONDS: f64 = 300.0;

/// CrawlCheck takes a receipt's two times from separate readings of its clock.
const LIFETIME_TOLERANCE: TimeDelta = TimeDelta::seconds(1);

/// A decision that CrawlCheck signed, not yet compared with any request. Clones are cheap.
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
    pub fn verify(reply: &[u8], keys: &Keys, now: Timestamp) -> Result<Self, Refusal> {
        let document = Unverified::parse_within(reply, MAX_RECEIPT_BYTES)?.of_kind(DECISION)?;
        let verified = document.verify(keys, now)?;
        Ok(Self(Arc::new(Contents::read(reply, &verified.json, verified.proof)?)))
    }

    /// Checks 4 to 10 for the request that was sent with `nonce`. The first failure refuses.
    pub fn check(
        self,
        request: &Request,
        nonce: &Nonce,
        now: Timestamp,
    ) -> Result<Verdict, Refusal> {
        self.in_scope(request, Some(nonce), now)
            .and_then(|()| Verdict::of(&self, request))
            .map_err(|refusal| refusal.with_receipt(&self))
    }

    /// Whether a saved receipt would let `request` proceed with no person to ask.
    ///
    /// The nonce may be left out, so a replay could pass, and this never yields a permit.
    pub fn audit(
        &self,
        request: &Request,
        nonce: Option<&Nonce>,
        now: Timestamp,
    ) -> Result<(), Refusal> {
        self.in_scope(request, nonce, now)?;
        Verdict::of(self, request)?.without_confirmation().map(drop)
    }

    /// Check 6 alone: the receipt answers the request that was sent with `nonce`.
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
        (!matches!(self.0.operation, Echo::Absent)).then(|| self.0.operation.to_string())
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

    pub(crate) fn in_scope(
        &self,
        request: &Request,
        nonce: Option<&Nonce>,
        now: Timestamp,
    ) -> Result<(), Refusal> {
        self.same_domain(request.domain())?;
        self.same_action(request.action())?;
        nonce.map_or(Ok(()), |nonce| self.answers(nonce))?;
        self.same_operation(request.operation())?;
        self.same_tools(request.context.mcp.as_ref().and_then(|server| server.tools_sha256))?;
        self.in_time(request.action(), now)?;
        self.bound_to_evidence()
    }

    fn same_domain(&self, asked: &Domain) -> Result<(), Refusal> {
        let named = self.0.domain.as_str();
        require!(
            named == asked.as_str() || named.parse().is_ok_and(|named: Domain| named == *asked),
            DomainMismatch,
            "the receipt is for {named:?}, not {asked}"
        );
        Ok(())
    }

    fn same_action(&self, asked: Action) -> Result<(), Refusal> {
        let named = &self.0.action;
        require!(
            named.parse().ok() == Some(asked),
            ActionMismatch,
            "the receipt is for {named:?}, not {asked}"
        );
        Ok(())
    }

    fn same_operation(&self, asked: Option<&Operation>) -> Result<(), Refusal> {
        if let Some(asked) = asked {
            let named = &self.0.operation;
            require!(
                asked.is_echoed_by(named),
                OperationMismatch,
                "the receipt is for {named}, not {asked}"
            );
        }
        Ok(())
    }

    fn same_tools(&self, approved: Option<Sha256Digest>) -> Result<(), Refusal> {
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
        let Contents { decided_at: Some(decided), expires_at: Some(expires), skew, .. } = *self.0
        else {
            return Err(Refusal::new(Code::LifetimeInvalid, "decided_at or expires_at is absent"));
        };
        let (lifetime, most) = (expires - decided, action.max_lifetime());
        require!(
            (TimeDelta::zero()..=most + LIFETIME_TOLERANCE).contains(&lifetime),
            LifetimeInvalid,
            "the receipt lasts {} s, and one for {action} lasts from 0 to {} s",
            lifetime.num_seconds(),
            most.num_seconds()
        );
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
    domain: String,
    action: String,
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
        let time = |name| json.read_member(name).map(|time| time.map(|Rfc3339(time)| time));
        let skew: f64 = json.read_member("clock_skew_s")?.unwrap_or_default();
        Ok(Self {
            source: source.into(),
            proof,
            domain: json.read_member("domain")?.unwrap_or_default(),
            action: json.read_member("action")?.unwrap_or_default(),
            nonce: json.read_member("nonce")?,
            operation: Echo::read(json.get("operation")),
            tools: Tools::read(json.get("assessed")),
            decided_at: time("decided_at")?,
            expires_at: time("expires_at")?,
            skew: TimeDelta::milliseconds((skew.clamp(0.0, MAX_CLOCK_SKEW_SECONDS) * 1e3) as i64),
            names_evidence: json.get("resolve").is_some_and(|resolve| {
                matches!(resolve.read_member::<Sha256Digest>("sha256"), Ok(Some(_)))
                    && resolve.get("kid").and_then(Json::as_str).is_some_and(|kid| !kid.is_empty())
            }),
            decision: json.read_member("decision").unwrap_or_default(),
            reason_codes: json.read_member("reason_codes").ok().flatten().unwrap_or_default(),
        })
    }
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
        let read = |assessed: &Json<'_>| {
            (assessed.read_member("expected_tools_sha256"), assessed.read_member("matches"))
        };
        match assessed.map(read) {
            None | Some((Ok(None), _)) => Self::NotAssessed,
            Some((Ok(Some(expected)), Ok(Some(true)))) => Self::Match(expected),
            Some(_) => Self::Changed,
        }
    }
}
