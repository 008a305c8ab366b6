//! A real host with hooks around it, and a watch on what it really holds.

use std::collections::{BTreeMap, BTreeSet};
use std::future::pending;
use std::sync::{Arc, Mutex, MutexGuard};

use bytes::Bytes;
use canonical_jose::{PrivateKey, Sha256Digest, UnverifiedJws};
use conformance_report::Status;
use http::{HeaderMap, Method, StatusCode};
use public_http::{Client, Error, Request, Response, Sending, Transport};
use schcp_auth::{Grant, Nonce, header, sign_request, verify_request};
use schcp_conformance::runner::{Depth, Outcome, Runner, Simulation};
use schcp_sim::{Resident, Settings, World};
use schcp_types::{Audience, Duration, Scope, Timestamp};
use serde_json::Value;

pub(crate) const SHOP: &str = "maple-street-auto";
pub(crate) const DENTIST: &str = "harbour-dental";
pub(crate) const STUDIO: &str = "lakeside-studio";
pub(crate) const WORKSHOP: &str = "corner-workshop";
pub(crate) const BARBER: &str = "birch-barbers";
pub(crate) const CAFE: &str = "juniper-cafe";
pub(crate) const COBBLER: &str = "market-cobbler";
pub(crate) const PERSON: &str = "person-a";

/// A Tuesday.
pub(crate) fn now() -> Timestamp {
    "2027-06-01T12:00:00Z".parse().unwrap()
}

pub(crate) fn key(name: &str) -> PrivateKey {
    PrivateKey::from_seed(Sha256Digest::of(name).as_bytes())
}

pub(crate) async fn world() -> World {
    World::new(Settings::default().with_clock(Arc::new(now))).await.unwrap()
}

pub(crate) fn runner(transport: impl Transport) -> Runner {
    let runner = Runner::new(Client::with_transport(transport));
    Runner { clock: Some(Arc::new(now)), depth: Depth::Core, ..runner }
}

pub(crate) fn ids(outcome: &Outcome, status: Status) -> Vec<&str> {
    let checks = outcome.report.checks.iter().filter(|check| check.status == status);
    checks.map(|check| check.id.as_str()).collect()
}

#[track_caller]
pub(crate) fn detail<'a>(outcome: &'a Outcome, id: &str, status: Status) -> &'a str {
    let check = outcome.report.checks.iter().find(|check| check.id == id).unwrap();
    assert_eq!(check.status, status, "{check:?}");
    &check.detail
}

/// A request on its way to the real host and, once `forward` has run, the answer.
pub(crate) struct Exchange {
    pub(crate) request: Request,
    pub(crate) status: StatusCode,
    pub(crate) headers: HeaderMap,
    pub(crate) body: Value,
    pub(crate) wrapped: Wrapped,
}

impl Exchange {
    /// Whether the request's path ends so.
    pub(crate) fn is(&self, end: &str) -> bool {
        self.request.url.path().ends_with(end)
    }

    pub(crate) fn is_release(&self) -> bool {
        self.request.method == Method::DELETE
    }

    pub(crate) fn refused(&self, reason: &str) -> bool {
        self.body["reason"] == reason
    }

    /// Whether the request before was to the same URL.
    pub(crate) fn is_repeat(&self) -> bool {
        self.wrapped
            .watch()
            .requests
            .iter()
            .nth_back(1)
            .is_some_and(|it| it.url == self.request.url)
    }

    /// Whether the signature would hold at the same path on `domain`.
    pub(crate) fn verifies_at(&self, domain: &str) -> bool {
        let target = format!("https://{domain}{}", self.request.url.path()).parse().unwrap();
        verify_request(&self.as_http(), &target, now()).is_ok()
    }

    fn as_http(&self) -> http::Request<Bytes> {
        let Request { method, url, headers, body } = self.request.clone();
        let mut request =
            http::Request::builder().method(method).uri(url.as_str()).body(body).unwrap();
        *request.headers_mut() = headers;
        request
    }

    pub(crate) fn sent(&self) -> Value {
        serde_json::from_slice(&self.request.body).unwrap_or_default()
    }

    pub(crate) async fn forward(&mut self) -> Result<(), Error> {
        let response = self.wrapped.simulation.world().send(self.request.clone()).await?;
        (self.status, self.headers) = (response.status, response.headers);
        self.body = serde_json::from_slice(&response.body.bytes(usize::MAX).await?).unwrap();
        self.wrapped.watch().note(self);
        Ok(())
    }

    /// Mends the request and sends it again, as if the host had not minded what was wrong.
    pub(crate) async fn overlook(&mut self, mend: impl FnOnce(&mut Self)) -> Result<(), Error> {
        mend(self);
        let mut request = self.as_http();

        request.headers_mut().remove(header::IDEMPOTENCY_KEY);
        let nonce = Nonce::from_random((self.wrapped.watch().requests.len() as u128).to_be_bytes());
        sign_request(&mut request, &key("agent"), self.wrapped.now(), &nonce).unwrap();
        self.request.headers = request.headers().clone();
        self.forward().await
    }

    /// Confirms with the hold's own hash.
    pub(crate) async fn book_anyway(&mut self) -> Result<(), Error> {
        let hash = self.wrapped.watch().offer_sha256.clone();
        self.overlook(|x| x.set_sent("offer_sha256", hash)).await
    }

    pub(crate) fn set_sent(&mut self, member: &str, value: Value) {
        let mut body = self.sent();
        body[member] = value;
        self.request.body = body.to_string().into();
    }

    pub(crate) fn lift_mandate_limits(&mut self) {
        let grant = Grant {
            id: "unlimited".parse().unwrap(),
            agent: key("agent").public_key().thumbprint(),
            audience: Audience::One(format!("https://{}/schcp", self.request.url.authority())),
            scope: vec![Scope::Hold, Scope::Cancel].try_into().unwrap(),
            constraints: Default::default(),
            issued: now(),
            expires: now() + Duration::minutes(5),
        };
        grant.sign(&self.wrapped.principal()).unwrap().attach(&mut self.request.headers);
    }

    /// Changes the claims of the token in `member`, and signs them with the host's key.
    pub(crate) fn reissue(&mut self, member: &str, change: impl FnOnce(&mut Value)) {
        let token = UnverifiedJws::parse(self.body[member].as_str().unwrap()).unwrap();
        let mut claims = serde_json::from_slice(token.unverified_payload()).unwrap();
        change(&mut claims);
        let key = &self.wrapped.resident.host_key;
        let token = key.sign_jws(token.unverified_header(), claims.to_string().as_bytes());
        self.body[member] = token.into();
    }

    /// Changes the booking, in the answer and in its receipt alike.
    pub(crate) fn rebook(&mut self, change: impl Fn(&mut Value)) {
        change(&mut self.body["booking"]);
        self.reissue("receipt", |claims| change(&mut claims["booking"]));
    }
}

/// What the real host was sent, and the slots that its own answers show to be taken.
#[derive(Default)]
pub(crate) struct Watch {
    pub(crate) requests: Vec<Request>,
    /// By the id of the hold, which is also the booking's.
    pub(crate) taken: BTreeMap<String, usize>,
    pub(crate) most_taken: usize,
    pub(crate) booked: BTreeSet<String>,
    /// The path and the body of each success.
    pub(crate) successes: Vec<(String, StatusCode, Value)>,
    offer_sha256: Value,
}

impl Watch {
    fn note(&mut self, exchange: &Exchange) {
        self.requests.push(exchange.request.clone());
        if exchange.status.is_success() {
            let path = exchange.request.url.path().into();
            self.successes.push((path, exchange.status, exchange.body.clone()));
        }
        if exchange.refused("hold_expired") && exchange.is("/confirm") {
            self.taken.retain(|id, _| !exchange.request.url.path().contains(id));
        }
        let replayed = exchange.headers.contains_key(header::IDEMPOTENT_REPLAYED);
        let thing = exchange.body.get("booking").unwrap_or(&exchange.body);
        let id = thing.get("hold_id").or(thing.get("booking_id")).and_then(Value::as_str);
        let Some(id) = id.filter(|_| !replayed).map(str::to_owned) else { return };
        self.offer_sha256 = thing["offer_sha256"].clone();
        self.booked.extend(exchange.is("/confirm").then(|| id.clone()));
        match thing["status"].as_str() {
            Some("released" | "expired" | "cancelled" | "declined" | "lapsed") => {
                self.taken.remove(&id)
            }
            _ if exchange.is("/change-offer") => self.taken.insert(id, 2),
            _ if exchange.request.method == Method::GET => None,
            _ => self.taken.insert(id, 1),
        };
        self.most_taken = self.most_taken.max(self.taken.values().sum());
    }
}

pub(crate) type Hook = dyn for<'a> Fn(&'a mut Exchange) -> Hooked<'a> + Send + Sync;
pub(crate) type Hooked<'a> = futures_util::future::BoxFuture<'a, Result<(), Error>>;

/// Runs `$body` after the real host has answered, and before the runner sees the answer.
macro_rules! after {
    (|$x:ident| $body:expr) => {
        move |$x| {
            Box::pin(async move {
                $x.forward().await?;
                $body;
                Ok(())
            })
        }
    };
}
pub(crate) use after;

#[derive(Clone)]
pub(crate) struct Wrapped {
    pub(crate) simulation: Simulation,
    pub(crate) resident: Resident,
    hook: Arc<Hook>,
    watch: Arc<Mutex<Watch>>,
}

impl Wrapped {
    pub(crate) async fn new(
        id: &str,
        hook: impl for<'a> Fn(&'a mut Exchange) -> Hooked<'a> + Send + Sync + 'static,
    ) -> Self {
        let simulation = Simulation::new(Arc::new(now)).await.unwrap();
        let mut residents = simulation.world().residents().iter();
        let resident = residents.find(|it| it.id.as_str() == id).unwrap().clone();
        Self { simulation, resident, hook: Arc::new(hook), watch: Arc::default() }
    }

    pub(crate) async fn honest(id: &str) -> Self {
        Self::new(id, |x| Box::pin(x.forward())).await
    }

    pub(crate) fn watch(&self) -> MutexGuard<'_, Watch> {
        self.watch.lock().unwrap()
    }

    /// The host's time, which a thorough run moves.
    pub(crate) fn now(&self) -> Timestamp {
        self.simulation.now()
    }

    pub(crate) fn principal(&self) -> PrivateKey {
        self.resident.contact_key.clone().unwrap_or_else(|| key("principal"))
    }

    /// A runner with keys that the hooks know.
    pub(crate) fn runner(&self) -> Runner {
        self.runner_at(Depth::Core)
    }

    pub(crate) fn runner_at(&self, depth: Depth) -> Runner {
        let runner = self.simulation.runner(Client::with_transport(self.clone()));
        let agent_key = Some(key("agent"));
        Runner { agent_key, principal_key: Some(self.principal()), depth, ..runner }
    }

    pub(crate) async fn run(&self) -> Outcome {
        self.run_as(self.runner()).await
    }

    pub(crate) async fn run_as(&self, runner: Runner) -> Outcome {
        runner.run(&self.resident.target, pending()).await.unwrap()
    }

    /// The promises that hold whatever the host does, so long as it lets go when asked.
    #[track_caller]
    pub(crate) fn assert_left_clean(&self, outcome: &Outcome) {
        let watch = self.watch();
        assert!(watch.taken.is_empty(), "{:?} remain: {outcome:#?}", watch.taken);
        assert!(watch.most_taken <= 2 && watch.booked.len() <= 1, "{outcome:#?}");
        assert!(outcome.cleanup.iter().all(|item| item.status == Status::Pass), "{outcome:#?}");
        for id in &watch.booked {
            let line = format!("booking {id}");
            assert!(outcome.cleanup.iter().any(|item| item.id == line), "{outcome:#?}");
        }
    }
}

impl Transport for Wrapped {
    fn send(&self, request: Request) -> Sending<'_> {
        Box::pin(async move {
            let (status, headers, body) = Default::default();
            let mut exchange = Exchange { request, status, headers, body, wrapped: self.clone() };
            (self.hook)(&mut exchange).await?;
            let Exchange { status, headers, body, .. } = exchange;
            Ok(Response { status, headers, body: Bytes::from(body.to_string()).into() })
        })
    }
}
