//! What a verifier has already worked out.

use canonical_jose::{PublicKey, Sha256Digest};
use http::{HeaderMap, Request};
use quick_cache::Weighter;
use quick_cache::sync::Cache;
use schcp_types::{Refusal, Timestamp};

use crate::request::{decode_key, verify_with};
use crate::{Chain, Mandate, SignedRequest, TargetUri};

const KEYS: usize = 4096;
const MANDATE_BYTES: u64 = 4 << 20;

/// Agents' decoded keys, and mandates whose signatures hold, since an agent sends both many times.
///
/// Strangers can fill it, so it keeps at most 4,096 keys and 4 MiB of mandates. It holds no
/// verdict that depends on the host, the request or the time.
#[derive(Debug)]
pub struct Recent {
    keys: Cache<[u8; 32], PublicKey>,
    chains: Cache<Sha256Digest, (Chain, usize), ByLength>,
}

impl Default for Recent {
    fn default() -> Self {
        Self { keys: Cache::new(KEYS), chains: Cache::with_weighter(KEYS, MANDATE_BYTES, ByLength) }
    }
}

impl Recent {
    /// As [`verify_request`](crate::verify_request). The request's own signature is always checked.
    pub fn verify_request<B: AsRef<[u8]>>(
        &self,
        request: &Request<B>,
        target: &TargetUri,
        now: Timestamp,
    ) -> Result<SignedRequest, Refusal> {
        verify_with(request, target, now, |bytes| match self.keys.get(bytes) {
            Some(key) => Ok(key),
            None => decode_key(bytes).inspect(|key| self.keys.insert(*bytes, key.clone())),
        })
    }

    /// As [`Mandate::verify_signatures`], on a request's mandate. Give it to [`Verifier::admit`](crate::Verifier::admit).
    pub fn chain(&self, headers: &HeaderMap) -> Result<Chain, Refusal> {
        let text = Mandate::header_text(headers)?;
        let id = Sha256Digest::of(&*text);
        if let Some((chain, _)) = self.chains.get(&id) {
            return Ok(chain);
        }
        text.parse::<Mandate>()?
            .verify_signatures()
            .inspect(|chain| self.chains.insert(id, (chain.clone(), text.len())))
    }
}

#[derive(Clone)]
struct ByLength;

impl Weighter<Sha256Digest, (Chain, usize)> for ByLength {
    fn weight(&self, _: &Sha256Digest, (_, length): &(Chain, usize)) -> u64 {
        *length as u64
    }
}
