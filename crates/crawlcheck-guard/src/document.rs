//! Any signed CrawlCheck document: its integrity (spec §4) and its issuer (spec §5).

use canonical_jose::{Json, Jwk, Sha256Digest, Signature, Thumbprint};
use serde::Deserialize;

use crate::keys::{Purpose, Signing};
use crate::refusal::require;
use crate::time::AnyTime;
use crate::{Acceptance, Code, Keys, Refusal, Timestamp};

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
#[derive(Debug)]
pub struct Unverified<'a> {
    pub(crate) source: &'a [u8],
    pub(crate) json: Json<'a>,
}

impl<'a> Unverified<'a> {
    /// Parses a document of at most [`MAX_DOCUMENT_BYTES`].
    pub fn parse(source: &'a [u8]) -> Result<Self, Refusal> {
        Self::parse_within(source, MAX_DOCUMENT_BYTES)
    }

    /// Requires version 1 of the `expected` kind, such as `crawlcheck-mcp-lock`.
    pub fn of_kind(self, expected: &str) -> Result<Self, Refusal> {
        require!(kind(&self.json) == Some(expected), WrongKind, "the document is not a {expected}");
        require!(self.json.read_member("v") == Ok(Some(1)), WrongVersion, "v is not 1");
        Ok(self)
    }

    /// Checks the digest, the signature, and that the signing policy accepts the keys.
    pub fn verify(self, keys: &Keys, now: Timestamp) -> Result<Verified<'a>, Refusal> {
        let proof = prove(&self.json, keys, now)?;
        Ok(Verified { json: self.json, proof })
    }

    pub(crate) fn parse_within(source: &'a [u8], limit: usize) -> Result<Self, Refusal> {
        require!(source.len() <= limit, TooLarge, "the document is over {} MiB", limit >> 20);
        let json = Json::parse(source)
            .map_err(|error| Refusal::new(Code::Malformed, format!("not valid JSON: {error}")))?;
        require!(json.member_count().is_some(), Malformed, "the document is not a JSON object");
        Ok(Self { source, json })
    }
}

/// A document that CrawlCheck signed. Being authentic does not make it permission to act.
#[derive(Debug)]
pub struct Verified<'a> {
    pub(crate) json: Json<'a>,
    pub(crate) proof: Proof,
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

    /// A signed top-level member. Nothing under `signature` is signed, so it is not offered.
    pub fn get(&self, name: &str) -> Option<&Json<'a>> {
        self.json.get(name).filter(|_| name != "signature")
    }
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Proof {
    pub(crate) digest: Sha256Digest,
    pub(crate) signer: Thumbprint,
    pub(crate) acceptance: Acceptance,
}

pub(crate) fn kind<'j>(document: &'j Json<'_>) -> Option<&'j str> {
    document.get("kind")?.as_str()
}

fn prove(document: &Json<'_>, keys: &Keys, now: Timestamp) -> Result<Proof, Refusal> {
    let (digest, signer) = integrity(document, keys)?;
    let at = signing_time(document)?.unwrap_or(now);
    let signing = |purpose| Signing { signer, purpose, at, now };

    let acceptance = match kind(document) {
        Some(DECISION) => {
            let answer_key = document.get("resolve").and_then(|resolve| resolve.get("kid"));
            let answer_key = answer_key.and_then(Json::as_str).filter(|kid| !kid.is_empty());
            let acceptance = keys.accept(signing(Purpose::Decisions), answer_key)?;
            if let Some(kid) = answer_key {
                keys.could_sign(kid, at, now)
                    .map_err(|fault| fault.related("its resolve answer"))?;
            }
            acceptance
        }
        Some(RESOLVE_ANSWER) => {
            let head = document.get("transparency").and_then(|log| log.get("sth"));
            let head_key = head.and_then(|head| head.get("signature")?.get("kid")?.as_str());
            let acceptance = keys.accept(signing(Purpose::Documents), head_key)?;
            if let Some(head) = head {
                prove_head(head, keys, now).map_err(|fault| fault.related("its log head"))?;
            }
            acceptance
        }
        Some(LOG_HEAD) => keys.accept(signing(Purpose::LogHeads), None)?,
        _ => keys.accept(signing(Purpose::Documents), None)?,
    };
    Ok(Proof { digest, signer, acceptance })
}

fn prove_head(head: &Json<'_>, keys: &Keys, now: Timestamp) -> Result<Proof, Refusal> {
    require!(kind(head) == Some(LOG_HEAD), WrongKind, "it is not a {LOG_HEAD}");
    prove(head, keys, now)
}

fn integrity(document: &Json<'_>, keys: &Keys) -> Result<(Sha256Digest, Thumbprint), Refusal> {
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

    let (Some(claimed), Some(envelope)) = (document.get("sha256"), document.get("signature"))
    else {
        return Err(Refusal::new(Code::Unsigned, "the document has no sha256 or no signature"));
    };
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

/// The latest time in the signed body. `signature.signed_at` is unsigned, so it has no say.
fn signing_time(document: &Json<'_>) -> Result<Option<Timestamp>, Refusal> {
    TIMES.into_iter().try_fold(None, |latest, name| {
        Ok(latest.max(document.read_member(name)?.map(|AnyTime(time)| time)))
    })
}
