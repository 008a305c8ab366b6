//! Whether a resolve answer is in CrawlCheck's transparency log, as it claims (spec §5.4).

use canonical_jose::{Json, JsonError, Sha256Digest, Sha256Hasher};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::refusal::require;
use crate::{Code, Refusal};

const LOG_ID: &str = "crawlcheck-resolve-log-v1";

/// RFC 9162 §2.1.1 hashes leaves and inner nodes under different first bytes.
const LEAF_PREFIX: [u8; 1] = [0];
const NODE_PREFIX: [u8; 1] = [1];

/// What a verified resolve answer shows of its place in the log.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Inclusion {
    /// Its proof leads to a signed log head.
    Proven {
        /// The batch that the head closes.
        batch: u64,
    },
    /// It has no proof. A new answer waits up to 30 minutes for one.
    Unproven,
}

/// The path from one leaf of a Merkle tree to its root (RFC 9162 §2.1.3).
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct InclusionProof {
    /// The leaf's place, from zero.
    pub index: u64,
    /// The number of leaves in the tree.
    pub size: u64,
    /// The sibling at each level, from the leaf upwards.
    pub path: Vec<Sha256Digest>,
}

impl InclusionProof {
    /// The root that the path leads to from `leaf`, unless it does not fit a tree of this size.
    pub fn root(&self, leaf: Sha256Digest) -> Option<Sha256Digest> {
        if self.index >= self.size {
            return None;
        }
        let mut siblings = self.path.iter();
        let mut node = leaf;
        let mut place = self.index;
        let mut last_place = self.size - 1;
        while last_place > 0 {
            if place % 2 == 1 {
                node = parent(siblings.next()?, &node);
            } else if place < last_place {
                node = parent(&node, siblings.next()?);
            }
            // Otherwise it is the odd one out on its level, and moves up unchanged.
            place /= 2;
            last_place /= 2;
        }
        siblings.next().is_none().then_some(node)
    }
}

fn parent(left: &Sha256Digest, right: &Sha256Digest) -> Sha256Digest {
    Sha256Digest::of([&NODE_PREFIX[..], left.as_bytes(), right.as_bytes()].concat())
}

/// Checks the answer's `transparency` member. Its log head must be authenticated already.
pub(crate) fn check_inclusion(answer: &Json<'_>) -> Result<Inclusion, Refusal> {
    let Some(claim) = answer.get("transparency") else {
        return Ok(Inclusion::Unproven);
    };
    let is_included = claim.get("state").and_then(Json::as_str) == Some("included");
    if !is_included && claim.get("leaf_hash").is_none() {
        return Ok(Inclusion::Unproven);
    }

    let leaf = leaf_of(answer)?;
    require!(
        claim.read_member("leaf_hash") == Ok(Some(leaf)),
        LeafMismatch,
        "the answer's log leaf is {leaf}, not its leaf_hash"
    );
    if !is_included {
        return Ok(Inclusion::Unproven);
    }
    match claim.read::<Claim>() {
        Ok(claim) => claim.check(leaf),
        Err(cause) => Err(Refusal::new(Code::InclusionInvalid, format!("transparency: {cause}"))),
    }
}

#[derive(Deserialize)]
struct Claim {
    batch: u64,
    batch_size: u64,
    index: u64,
    path: Vec<Sha256Digest>,
    sth: Head,
}

#[derive(Deserialize)]
struct Head {
    batch: u64,
    batch_size: u64,
    batch_root: Sha256Digest,
}

impl Claim {
    fn check(self, leaf: Sha256Digest) -> Result<Inclusion, Refusal> {
        let Self { batch, batch_size, index, path, sth: head } = self;
        require!(
            batch == head.batch && batch_size == head.batch_size,
            InclusionInvalid,
            "the proof is for batch {batch} of {batch_size} leaves, and the log head for batch {} of {}",
            head.batch,
            head.batch_size
        );
        let proof = InclusionProof { index, size: batch_size, path };
        require!(
            proof.root(leaf) == Some(head.batch_root),
            InclusionInvalid,
            "the proof does not lead to the root in the log head"
        );
        Ok(Inclusion::Proven { batch })
    }
}

/// The hash of what the log keeps of an answer: its decisions, and what they rest on.
fn leaf_of(answer: &Json<'_>) -> Result<Sha256Digest, JsonError> {
    let mut actions = Map::new();
    for (name, action) in answer.get("actions").and_then(Json::members).into_iter().flatten() {
        let mut doubts: Vec<&str> = action.read_member("doubts")?.unwrap_or_default();
        sort_as_utf16(&mut doubts);
        let decision = scalar(action, &["decision"])?;
        actions.insert(name.into(), json!({ "decision": decision, "doubts": doubts }));
    }

    let mut pending_fields = Vec::new();
    let pending = nested(answer, &["high_risk_fields", "pending"]).and_then(Json::as_array);
    for change in pending.unwrap_or_default() {
        pending_fields.extend(change.read_member::<&str>("field")?);
    }
    sort_as_utf16(&mut pending_fields);

    let is_suspected = scalar(answer, &["impersonation", "verdict"])? == "suspected";
    let logged = json!({
        "log": LOG_ID,
        "domain": scalar(answer, &["domain"])?,
        "status": scalar(answer, &["status"])?,
        "actions": actions,
        "report": scalar(answer, &["evidence", "report"])?,
        "observed_at": scalar(answer, &["freshness", "observed_at"])?,
        "incident": scalar(answer, &["incident", "since"])?,
        "impersonation": is_suspected.then_some("suspected"),
        "high_risk_pending": pending_fields,
    });

    let mut hasher = Sha256Hasher::default();
    hasher.update(LEAF_PREFIX);
    Json::parse(logged.to_string().as_bytes())?.write_canonical(&mut |piece| hasher.update(piece));
    Ok(hasher.finish())
}

fn nested<'j>(json: &'j Json<'j>, path: &[&str]) -> Option<&'j Json<'j>> {
    path.iter().try_fold(json, |inner, name| inner.get(name))
}

/// The value at `path`, or null if it is absent or empty.
fn scalar(json: &Json<'_>, path: &[&str]) -> Result<Value, JsonError> {
    match nested(json, path) {
        Some(value) if value.as_str() != Some("") => value.read(),
        _ => Ok(Value::Null),
    }
}

/// The service sorts text as JavaScript does.
fn sort_as_utf16(texts: &mut [&str]) {
    texts.sort_by(|left, right| left.encode_utf16().cmp(right.encode_utf16()));
}
