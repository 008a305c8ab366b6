//! Spent nonces, by which a request is taken only once (spec §3.2).

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::{Mutex, PoisonError};

use canonical_jose::Sha256Digest;
use schcp_auth::{SignedRequest, VerifiedMandate};
use schcp_types::{Endpoint, Reason, Refusal, Timestamp};

/// Where spent nonces are kept: [`MemoryNonces`], a `Store`, or a table of your own.
pub trait Nonces: Send + Sync + 'static {
    /// Spends the request's nonce, atomically, and says whether it was new.
    ///
    /// Keep it until [`SignedRequest::replayable_until`], for that [`SignedRequest::agent`] alone.
    fn spend(
        &self,
        request: &SignedRequest,
        now: Timestamp,
    ) -> impl Future<Output = Result<bool, Refusal>> + Send;

    /// Refuses with `mandate_revoked` if the principal has revoked any link's agent at `endpoint`.
    ///
    /// The default refuses nothing, which is right unless the host lists `revoking` (spec §10.3).
    fn refuse_if_revoked(
        &self,
        _endpoint: &Endpoint,
        _mandate: &VerifiedMandate,
        _now: Timestamp,
    ) -> impl Future<Output = Result<(), Refusal>> + Send {
        std::future::ready(Ok(()))
    }
}

pub(crate) fn replayed() -> Refusal {
    let message = "this nonce was already used: sign the request again with a new one";
    Refusal::new(Reason::ReplayedNonce, message)
}

/// A nonce, as it is kept: per agent, and of one size.
pub(crate) fn nonce_key(request: &SignedRequest) -> Sha256Digest {
    Sha256Digest::of(format!("{} {}", request.agent(), request.nonce().as_str()))
}

/// Nonces in memory, for one process. It forgets them at a restart, so it refuses whatever was
/// signed before it began. Only a request dated ahead of the clock could be replayed across one.
#[derive(Debug)]
pub struct MemoryNonces {
    began: Timestamp,
    /// Past this many live nonces, requests are refused for a while.
    capacity: usize,
    spent: Mutex<Spent>,
}

#[derive(Debug, Default)]
struct Spent {
    keys: HashSet<Sha256Digest>,
    /// By the minute in which their requests go stale.
    by_minute: BTreeMap<i64, Vec<Sha256Digest>>,
    /// The minutes of the last year whose nonces are gone. If the clock goes back to one, its requests are refused.
    forgotten: BTreeSet<i64>,
}

impl Spent {
    fn forget_before(&mut self, minute: i64) {
        while let Some(oldest) = self.by_minute.first_entry().filter(|it| *it.key() < minute) {
            self.forgotten.insert(*oldest.key());
            for key in oldest.remove() {
                self.keys.remove(&key);
            }
        }
        while self.forgotten.len() > 366 * 1440 {
            self.forgotten.pop_first();
        }
    }
}

fn minute_of(time: Timestamp) -> i64 {
    time.unix_millis() / 60_000
}

impl MemoryNonces {
    /// An empty store that begins at `now`.
    pub fn new(now: Timestamp) -> Self {
        Self {
            began: schcp_types::UnixTime::from(now).instant(),
            capacity: 1 << 20,
            spent: Mutex::default(),
        }
    }
}

impl Nonces for MemoryNonces {
    async fn spend(&self, request: &SignedRequest, now: Timestamp) -> Result<bool, Refusal> {
        let mut spent = self.spent.lock().unwrap_or_else(PoisonError::into_inner);
        spent.forget_before(minute_of(now));
        if spent.keys.len() >= self.capacity {
            return Err(Refusal::new(Reason::TryAgain, "the host is too busy"));
        }
        let minute = minute_of(request.replayable_until());
        let key = nonce_key(request);
        let is_unknowable = request.created() < self.began || spent.forgotten.contains(&minute);
        if is_unknowable || !spent.keys.insert(key) {
            return Ok(false);
        }
        spent.by_minute.entry(minute).or_default().push(key);
        Ok(true)
    }
}

#[tokio::test]
async fn a_nonce_is_spent_once_and_a_full_store_refuses_until_it_ages() {
    use schcp_auth::{Nonce, sign_request, verify_request};
    use schcp_types::Duration;

    let began = Timestamp::from_unix_millis(0);
    let url = "https://shop.example/schcp/mine";
    let nonces = MemoryNonces { capacity: 2, ..MemoryNonces::new(began) };
    let spend = async |nonce: u8, second: u32| {
        let now = began + Duration::seconds(second);
        let key = canonical_jose::PrivateKey::from_seed(&[1; 32]);
        let mut request = http::Request::get(url).body("").unwrap();
        sign_request(&mut request, &key, now, &Nonce::from_random([nonce; 16])).unwrap();
        let signed = verify_request(&request, &url.parse().unwrap(), now).unwrap();
        nonces.spend(&signed, now).await.map_err(|refusal| refusal.is(Reason::TryAgain))
    };
    assert_eq!([spend(1, 0).await, spend(1, 1).await], [Ok(true), Ok(false)]);
    assert_eq!([spend(2, 1).await, spend(3, 2).await], [Ok(true), Err(true)]);
    assert_eq!(spend(3, 360).await, Ok(true));
    assert_eq!(spend(1, 0).await, Ok(false), "the clock has gone back");

    // A request every ten minutes for two weeks.
    for count in 2..2016 {
        assert_eq!(spend(4, count * 600).await, Ok(true));
    }
    assert_eq!(spend(1, 0).await, Ok(false), "the clock has gone far back");
}
