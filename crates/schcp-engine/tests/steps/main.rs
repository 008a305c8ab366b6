//! Each step refuses all that spec §5 says it must, with no store or gate in front of it.

mod authorize;
mod bookings;
mod by_owner;
mod meetings;
mod principal;

use canonical_jose::{PrivateKey, Sha256Digest};
use schcp_auth::{
    Grant, Nonce, SignedRequest, VerifiedMandate, Verifier, sign_request, verify_request,
};
use schcp_engine::{BookingRecord, Busy, Call, HoldRecord, Host, ProposalRecord};
use schcp_types::{Audience, Duration, PrincipalId, Refusal, Timestamp};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

fn key(name: &str) -> PrivateKey {
    PrivateKey::from_seed(Sha256Digest::of(name).as_bytes())
}

fn id(name: &str) -> PrincipalId {
    PrincipalId(key(name).public_key().thumbprint())
}

fn typed<T: DeserializeOwned>(value: Value) -> T {
    serde_json::from_value(value).unwrap()
}

/// A time on one day, in UTC. Everything is asked at 08:00, unless a test says otherwise.
fn at(time: &str) -> Timestamp {
    format!("2027-06-07T{time}:00Z").parse().unwrap()
}

#[track_caller]
fn reason<T>(outcome: Result<T, Refusal>) -> String {
    outcome.err().expect("a refusal").reason.as_str().into()
}

fn signed_by(name: &str, now: Timestamp) -> SignedRequest {
    let mut request = http::Request::get("https://h.example/schcp").body("").unwrap();
    sign_request(&mut request, &key(name), now, &Nonce::from_random([0; 16])).unwrap();
    verify_request(&request, &request.uri().try_into().unwrap(), now).unwrap()
}

/// A host, and what its guest brings to a request.
struct Desk {
    host: Host,
    mandate: VerifiedMandate,
    now: Timestamp,
    top: &'static str,
}

impl Desk {
    fn new(top: &'static str) -> Self {
        Self::with(top, json!(["hold", "book", "reschedule", "cancel"]), at("08:00"))
    }

    /// The same host, as another person comes to it with the same scope.
    fn as_person(&self, person: &str) -> Self {
        let scope = json!(self.mandate.chain().links()[0].scope);
        Self::of(person, self.top, scope, self.now)
    }

    fn with(top: &'static str, scope: Value, now: Timestamp) -> Self {
        Self::of("guest", top, scope, now)
    }

    fn of(person: &str, top: &'static str, scope: Value, now: Timestamp) -> Self {
        let file = format!(
            "{top}\nid = 'h'\nname = 'H'\nurl = 'https://h.example'\ntimezone = 'UTC'\nowner = '{}'
            max_hold = 'PT10M'\nhours = {{ mon-sun = '08:00-18:00' }}
            [[services]]\nid = 'hour'\nname = 'Hour'\nduration = 'PT1H'\nmin_notice = 'PT0S'\nlocation = 'elsewhere'
            [[services]]\nid = 'visit'\nname = 'Visit'\nduration = 'PT1H'\nmin_notice = 'PT0S'\nlocation = 'guest'",
            id("owner")
        );
        let host = Host::new(file.parse().unwrap(), key("host"), Vec::new()).unwrap();
        let (endpoint, agent) = (host.config().endpoint(), id("agent").0);
        let grant = Grant {
            id: "m".parse().unwrap(),
            agent,
            audience: Audience::One(endpoint.to_string()),
            scope: typed(scope),
            constraints: Default::default(),
            issued: now,
            expires: now + Duration::days(1),
        };
        let verifier = Verifier { endpoint, allow_wildcard: false };
        let signed = signed_by("agent", now);
        let mandate = verifier.verify(&grant.sign(&key(person)).unwrap(), &signed, now).unwrap();
        Self { host, mandate, now, top }
    }

    fn at(&self, time: &str) -> Self {
        Self { now: at(time), ..Self::new(self.top) }
    }

    /// The same, under a mandate that allows no step.
    fn powerless(&self) -> Self {
        Self::with(self.top, json!(["delegate"]), self.now)
    }

    fn call(&self) -> Call<'_> {
        Call { mandate: &self.mandate, now: self.now, random: [0; 16] }
    }

    fn hold_at(&self, service: &str, place: Value) -> Result<HoldRecord, Refusal> {
        let request = json!({ "service_id": service, "start": at("10:00"), "place": place });
        self.host.hold(&typed(request), &Busy::default(), Ok(()), self.call())
    }

    fn hold(&self) -> HoldRecord {
        self.hold_at("hour", json!({ "kind": "elsewhere", "name": "The park" })).unwrap()
    }

    fn confirm(&self, held: HoldRecord, meeting: Value) -> Result<BookingRecord, Refusal> {
        let request = json!({ "offer_sha256": held.hold.offer_sha256, "meeting": meeting });
        Ok(self.host.confirm(held, typed(request), &[], Ok(()), self.call())?.1)
    }

    fn cancel(&self, record: &BookingRecord) -> Result<BookingRecord, Refusal> {
        Ok(self.host.cancel(record.clone(), &typed(json!({})), self.call())?.record)
    }

    fn propose(&self, record: &BookingRecord, time: &str) -> Result<ProposalRecord, Refusal> {
        let request = typed(json!({ "start": at(time) }));
        let (_, update) =
            self.host.propose(record.clone(), &request, &Busy::default(), Ok(()), self.call())?;
        Ok(update.record.proposal.unwrap())
    }

    /// `record` with a change offer for `time`.
    fn offered(&self, record: &BookingRecord, time: &str) -> BookingRecord {
        BookingRecord { proposal: Some(self.propose(record, time).unwrap()), ..record.clone() }
    }
}
