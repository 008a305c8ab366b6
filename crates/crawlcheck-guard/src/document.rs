//! Any signed CrawlCheck document: its integrity (spec §4) and its issuer (spec §5).

use canonical_jose::{Json, Jwk, Sha256Digest, Signature, Thumbprint};
use serde::Deserialize;

use crate::inclusion::check_inclusion;
use crate::keys::{Purpose, Signing};
use crate::refusal::require;
use crate::time::AnyTime;
use crate::{Acceptance, Code, Inclusion, Keys, Refusal, Timestamp};

/// The longest document that is read: 32 MiB.
pub const MAX_DOCUMENT_BYTES: usize = 32 << 20;

pub(crate) const DECISION: &str = "crawlcheck-decision";
const RESOLVE_ANSWER: &str = "crawlcheck-resolve";
const LOG_HEAD: &str = "crawlcheck-log-sth";

/// The signed members that say when a document was made.
const TIMES: [&str; 8] = [
    "decided_at",
    "answered_at",
    "sealed_at",
    "generated_at",
    "issued_at",
    "at",
    "created_at",
    "approved_at",
];

/// What is signed for a document whose digest is `digest`.
pub fn signing_message(digest: &Sha256Digest) -> String {
    format!("crawlcheck-data-v1\n{digest}")
}

/// A JSON object that claims to come from CrawlCheck.
///
/// ```
/// use crawlcheck_guard::{Code, Keys, Unverified};
///
/// let document = Unverified::parse(br#"{"kind": "crawlcheck-resolve", "v": 1}"#)?;
/// let outcome = document.verify(&Keys::production(), "2026-12-01T12:00:00Z".parse()?);
/// assert_eq!(outcome.unwrap_err().code(), Code::Unsigned);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct Unverified<'a> {
    pub(crate) source: &'a [u8],
    pub(crate) json: Json<'a>,
}

impl<'a> Unverified<'a> {
    /// Parses a document of at most [`MAX_DOCUMENT_BYTES`].
    ///
    /// # Errors
    ///
    /// [`Code::TooLarge`], or [`Code::Malformed`] if it is not an I-JSON object.
    pub fn parse(source: &'a [u8]) -> Result<Self, Refusal> {
        Self::parse_within(source, MAX_DOCUMENT_BYTES)
    }

    /// Requires version 1 of the `expected` kind, such as `crawlcheck-mcp-lock`.
    ///
    /// # Errors
    ///
    /// [`Code::WrongKind`] or [`Code::WrongVersion`].
    pub fn of_kind(self, expected: &str) -> Result<Self, Refusal> {
        require!(kind(&self.json) == Some(expected), WrongKind, "the document is not a {expected}");
        require!(self.json.read_member("v") == Ok(Some(1)), WrongVersion, "v is not 1");
        Ok(self)
    }

    /// Leaves out a top-level member that was added after signing, such as a countersignature.
    pub fn without_member(mut self, name: &str) -> Self {
        self.json.remove(name);
        self
    }

    /// Checks the digest, the signature, and that the signing policy accepts the keys. For a
    /// resolve answer, it also checks any proof of inclusion in the log.
    ///
    /// # Errors
    ///
    /// A code of [`Check::Integrity`](crate::Check::Integrity) or
    /// [`Check::Issuer`](crate::Check::Issuer), or [`Code::Malformed`] for a time that cannot be read.
    pub fn verify(self, keys: &Keys, now: Timestamp) -> Result<Verified<'a>, Refusal> {
        let proof = authenticate(&self.json, keys, now)?;
        let inclusion = match kind(&self.json) {
            Some(RESOLVE_ANSWER) => Some(check_inclusion(&self.json)?),
            _ => None,
        };
        Ok(Verified { json: self.json, proof, inclusion })
    }

    pub(crate) fn parse_within(source: &'a [u8], limit: usize) -> Result<Self, Refusal> {
        require!(source.len() <= limit, TooLarge, "the document is over {} MiB", limit >> 20);
        let json = match Json::parse(source) {
            Ok(json) => json,
            Err(error) if error.is_too_large() => return Err(error.into()),
            Err(error) => {
                return Err(Refusal::new(Code::Malformed, format!("not valid JSON: {error}")));
            }
        };
        require!(json.member_count().is_some(), Malformed, "the document is not a JSON object");
        Ok(Self { source, json })
    }
}

/// A document that CrawlCheck signed. Being authentic does not make it permission to act.
#[derive(Debug)]
pub struct Verified<'a> {
    pub(crate) json: Json<'a>,
    pub(crate) proof: Proof,
    inclusion: Option<Inclusion>,
}

impl<'a> Verified<'a> {
    /// Its `kind`, such as `crawlcheck-mcp-lock`.
    pub fn kind(&self) -> Option<&str> {
        kind(&self.json)
    }

    /// Its digest.
    pub fn digest(&self) -> Sha256Digest {
        self.proof.digest
    }

    /// The key that signed it.
    pub fn signer(&self) -> Thumbprint {
        self.proof.signer
    }

    /// The rule under which the signing policy accepted that key.
    pub fn acceptance(&self) -> Acceptance {
        self.proof.acceptance
    }

    /// For a resolve answer, whether it proves that it is in CrawlCheck's log.
    pub fn inclusion(&self) -> Option<Inclusion> {
        self.inclusion
    }

    /// A signed top-level member. Nothing under `signature` is signed, so it is not offered.
    pub fn get(&self, name: &str) -> Option<&Json<'a>> {
        if name == "signature" {
            return None;
        }
        self.json.get(name)
    }
}

/// What verifying a document established.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Proof {
    pub(crate) digest: Sha256Digest,
    pub(crate) signer: Thumbprint,
    pub(crate) acceptance: Acceptance,
}

pub(crate) fn kind<'j>(document: &'j Json<'_>) -> Option<&'j str> {
    document.get("kind")?.as_str()
}

fn authenticate(document: &Json<'_>, keys: &Keys, now: Timestamp) -> Result<Proof, Refusal> {
    let (digest, signer) = check_integrity(document, keys)?;
    let at = signing_time(document)?.unwrap_or(now);
    let signing = |purpose| Signing { signer, purpose, at, now };

    let acceptance = match kind(document) {
        Some(DECISION) => accept_decision(document, keys, signing(Purpose::Decisions))?,
        Some(RESOLVE_ANSWER) => accept_resolve_answer(document, keys, signing(Purpose::Documents))?,
        Some(LOG_HEAD) => keys.accept(signing(Purpose::LogHeads), None)?,
        _ => keys.accept(signing(Purpose::Documents), None)?,
    };
    Ok(Proof { digest, signer, acceptance })
}

/// A decision names the key that signed its resolve answer, and that key must be usable too.
fn accept_decision(
    decision: &Json<'_>,
    keys: &Keys,
    signing: Signing,
) -> Result<Acceptance, Refusal> {
    let answer_kid = decision.get("resolve").and_then(resolve_kid);
    let acceptance = keys.accept(signing, answer_kid)?;
    if let Some(kid) = answer_kid {
        keys.could_sign(kid, signing.at, signing.now)
            .map_err(|fault| fault.related("its resolve answer"))?;
    }
    Ok(acceptance)
}

/// The key id in a decision's `resolve` member, unless it is absent or empty.
pub(crate) fn resolve_kid<'j>(resolve: &'j Json<'_>) -> Option<&'j str> {
    let kid = resolve.get("kid")?.as_str()?;
    if kid.is_empty() { None } else { Some(kid) }
}

/// A resolve answer may embed a signed log head, which must be authentic too.
fn accept_resolve_answer(
    answer: &Json<'_>,
    keys: &Keys,
    signing: Signing,
) -> Result<Acceptance, Refusal> {
    let Some(head) = answer.get("transparency").and_then(|log| log.get("sth")) else {
        return keys.accept(signing, None);
    };
    let acceptance = keys.accept(signing, signature_kid(head))?;
    authenticate_log_head(head, keys, signing.now)
        .map_err(|fault| fault.related("its log head"))?;
    Ok(acceptance)
}

fn signature_kid<'j>(document: &'j Json<'_>) -> Option<&'j str> {
    document.get("signature")?.get("kid")?.as_str()
}

fn authenticate_log_head(head: &Json<'_>, keys: &Keys, now: Timestamp) -> Result<Proof, Refusal> {
    require!(kind(head) == Some(LOG_HEAD), WrongKind, "it is not a {LOG_HEAD}");
    authenticate(head, keys, now)
}

/// Checks the digest and the signature, and returns the digest and the key that signed it.
fn check_integrity(
    document: &Json<'_>,
    keys: &Keys,
) -> Result<(Sha256Digest, Thumbprint), Refusal> {
    #[derive(Deserialize)]
    struct Envelope<'a> {
        alg: Option<&'a str>,
        kid: &'a str,
        message: &'a str,
        sig: Signature,
        key: EnvelopeKey,
    }
    #[derive(Deserialize)]
    struct EnvelopeKey {
        jwk: Jwk,
    }
    fn invalid(cause: impl std::fmt::Display) -> Refusal {
        Refusal::new(Code::SignatureInvalid, format!("signature: {cause}"))
    }

    let unsigned = || Refusal::new(Code::Unsigned, "the document has no sha256 or no signature");
    let claimed = document.get("sha256").ok_or_else(unsigned)?;
    let envelope = document.get("signature").ok_or_else(unsigned)?;
    let digest = document.sha256_without(&["sha256", "signature"]);
    require!(
        claimed.read() == Ok(digest),
        DigestMismatch,
        "the document hashes to {digest}, not to its sha256: it was changed after signing"
    );

    let envelope: Envelope<'_> = envelope.read().map_err(invalid)?;
    let signer = envelope.key.jwk.thumbprint();
    require!(
        envelope.kid.parse() == Ok(signer),
        KidMismatch,
        "kid is not the key's thumbprint, {signer}"
    );
    if envelope.alg.is_some_and(|alg| alg != "Ed25519") {
        return Err(invalid("alg is not Ed25519"));
    }
    if envelope.message != signing_message(&digest) {
        return Err(invalid("message is not the one for this digest"));
    }
    let key = keys.decode(signer, &envelope.key.jwk).map_err(invalid)?;
    key.verify(envelope.message.as_bytes(), &envelope.sig).map_err(invalid)?;
    Ok((digest, signer))
}

/// The latest time in the signed body. `signature.signed_at` is unsigned, so it is ignored.
fn signing_time(document: &Json<'_>) -> Result<Option<Timestamp>, Refusal> {
    let mut latest = None;
    for name in TIMES {
        if let Some(AnyTime(time)) = document.read_member(name)? {
            latest = latest.max(Some(time));
        }
    }
    Ok(latest)
}
