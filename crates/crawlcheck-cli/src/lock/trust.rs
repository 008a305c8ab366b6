//! The options that say whose signature a lock must carry.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Context;
use canonical_jose::{Jwk, PublicKey};
use clap::Args;
use cli_support::read_text;
use crawlcheck_guard::{Code, Keys, Refusal, Timestamp};
use crawlcheck_lock::{Lock, LockError, OperatorFault};

pub(super) const MAX_KEY_BYTES: usize = 64 << 10;

#[derive(Args)]
pub(crate) struct LockTrust {
    /// Trust the lock with no signature, as one from lock make needs
    #[arg(long)]
    unsigned: bool,
    /// Require the lock to be signed with this public JWK; if repeated, with any one of them
    #[arg(long, value_name = "FILE", conflicts_with = "unsigned")]
    operator_key: Vec<PathBuf>,
}

impl LockTrust {
    /// Reads any key files.
    pub(crate) fn verifier(&self) -> anyhow::Result<Verifier> {
        if self.unsigned {
            return Ok(Verifier::Nobody);
        }
        if self.operator_key.is_empty() {
            return Ok(Verifier::CrawlCheck);
        }
        let mut keys = Vec::new();
        for path in &self.operator_key {
            keys.push(read_public_key(path)?);
        }
        Ok(Verifier::Operators(keys))
    }
}

/// Who must have signed a lock.
pub(crate) enum Verifier {
    Nobody,
    CrawlCheck,
    Operators(Vec<PublicKey>),
}

impl Verifier {
    /// Reads a lock. `crawlcheck_keys` is called only if CrawlCheck's signature decides.
    pub(crate) async fn verify(
        &self,
        source: &[u8],
        crawlcheck_keys: impl AsyncFnOnce() -> Result<Arc<Keys>, Refusal>,
        now: Timestamp,
    ) -> Result<Lock, LockError> {
        match self {
            Self::Nobody => Lock::trust_unsigned(source),
            Self::CrawlCheck => Lock::verify(source, &*crawlcheck_keys().await?, now),
            Self::Operators(keys) => Lock::verify_operator(source, keys),
        }
    }
}

/// Why a lock was refused, with the option that would change that.
pub(crate) fn explain(fault: &LockError) -> String {
    match fault {
        LockError::Refused(refusal) if refusal.code() == Code::Unsigned => {
            "the lock is not signed; pass --unsigned if it is your own".into()
        }
        LockError::Operator(OperatorFault::UnknownKey(_)) => {
            format!("{fault}; if you trust that key, name its file with --operator-key")
        }
        _ => fault.to_string(),
    }
}

fn read_public_key(path: &Path) -> anyhow::Result<PublicKey> {
    let not_a_key = || format!("{} is not a public Ed25519 JWK", path.display());
    let text = read_text(path, MAX_KEY_BYTES)?;
    let jwk: Jwk = canonical_jose::from_slice(text.as_bytes()).with_context(not_a_key)?;
    jwk.public_key().with_context(not_a_key)
}
