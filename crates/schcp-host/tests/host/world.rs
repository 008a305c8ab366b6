//! A database, nodes on it, a clock to move, and guests.

use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use axum::Router;
use axum::body::{Body, Bytes, to_bytes};
use axum::extract::ConnectInfo;
use canonical_jose::{PrivateKey, Sha256Digest};
use http::{HeaderMap, Request};
use public_http::{Sending, Transport};
use schcp_auth::{Grant, Mandate, Nonce, sign_request};
use schcp_client::{Agent, Client, Error};
use schcp_contracts::{Offer, Receipt};
use schcp_engine::Host;
use schcp_host::{Clock, MonotonicClock, Server, Settings, Store};
use schcp_types::{
    Constraints, Duration, HoldRequest, PrincipalId, Reason, Refusal, Remedy, Scope, Timestamp,
    TokenId, parse_body,
};
use serde_json::Value;
use tempfile::TempDir;
use tokio::task::spawn_blocking;
use tower::ServiceExt;

pub(crate) const ENDPOINT: &str = "https://shop.example/schcp";
pub(crate) const EVERY_SCOPE: &[Scope] =
    &[Scope::Hold, Scope::Book, Scope::Reschedule, Scope::Cancel];

/// Open every day from 08:00 to 18:00 UTC. `top` adds to the host's own settings.
pub(crate) fn host_file(top: &str) -> String {
    let identity =
        if top.contains("url =") { "" } else { "id = 'shop'\nurl = 'https://shop.example'" };
    format!(
        "{top}\n{identity}\nname = 'Shop'\ntimezone = 'UTC'\nphone = '555'\nretention = 'P2D'\nhours = {{ mon-sun = '08:00-18:00' }}
        [[services]]\nid = 'oil'\nname = 'Oil'\nduration = 'PT1H'\nstep = 'PT15M'\nprice = '89 CAD'
        fees = [{{ label = 'Disposal', amount = '0.50 CAD' }}]\ntaxes = [{{ label = 'HST', percent = 13 }}]
        [[services]]\nid = 'visit'\nname = 'Visit'\nduration = 'open'\nlocation = 'guest'"
    )
}

pub(crate) fn key(name: &str) -> PrivateKey {
    PrivateKey::from_seed(Sha256Digest::of(name).as_bytes())
}

pub(crate) fn id(name: &str) -> PrincipalId {
    PrincipalId(key(name).public_key().thumbprint())
}

pub(crate) fn host(top: &str) -> Host {
    Host::new(host_file(top).parse().unwrap(), key("host"), Vec::new()).unwrap()
}

/// A time on Monday 7 June 2027, six days after the clock starts.
pub(crate) fn at(time: &str) -> Timestamp {
    format!("2027-06-07T{time}:00Z").parse().unwrap()
}

fn unique() -> [u8; 16] {
    static NEXT: AtomicI64 = AtomicI64::new(0);
    ((i128::from(std::process::id()) << 64) + i128::from(NEXT.fetch_add(1, Ordering::Relaxed)))
        .to_be_bytes()
}

pub(crate) enum Database {
    Sqlite(TempDir),
    Postgres(String),
}

/// Another session, which keeps its locks until they are released.
pub(crate) struct Locks(postgres::Client);

impl Locks {
    pub(crate) async fn release(self) {
        spawn_blocking(move || drop(self.0)).await.unwrap();
    }
}

impl Database {
    pub(crate) fn sqlite() -> Self {
        Self::Sqlite(tempfile::tempdir().unwrap())
    }

    pub(crate) fn postgres() -> Self {
        let url = std::env::var("SCHCP_TEST_POSTGRES")
            .expect("set SCHCP_TEST_POSTGRES, as .ci/with-postgres does");
        let schema = format!("test_{}", TokenId::from_random(unique()));
        let database = Self::Postgres(format!(
            "{url}?application_name={schema}&options=-csearch_path%3D{schema}"
        ));
        database.run(&format!("CREATE SCHEMA {schema}"));
        database
    }

    pub(crate) fn open(&self) -> Result<Store, schcp_host::StoreError> {
        match self {
            Self::Sqlite(folder) => Store::sqlite(&folder.path().join("schcp.db")),
            Self::Postgres(url) => Store::postgres(url),
        }
    }

    /// Runs SQL behind the host's back, and returns what it selected as text.
    pub(crate) fn run(&self, sql: &str) -> String {
        let run = || match self {
            Self::Sqlite(folder) => {
                let connection =
                    rusqlite::Connection::open(folder.path().join("schcp.db")).unwrap();
                let mut statement = connection.prepare(sql).unwrap();
                statement
                    .query_map([], |row| row.get::<_, String>(0))
                    .unwrap()
                    .map(Result::unwrap)
                    .collect()
            }
            Self::Postgres(url) => {
                let rows = postgres::Client::connect(url, postgres::NoTls)
                    .unwrap()
                    .query(sql, &[])
                    .unwrap();
                rows.iter().map(|row| row.get::<_, String>(0)).collect()
            }
        };
        std::thread::scope(|scope| scope.spawn(run).join().unwrap())
    }

    /// Takes the locks that `sql` takes, as another node on PostgreSQL would.
    pub(crate) async fn locking(&self, sql: &'static str) -> Locks {
        let Self::Postgres(url) = self else { unreachable!() };
        let url = url.clone();
        let lock = move || {
            let mut session = postgres::Client::connect(&url, postgres::NoTls).unwrap();
            session.batch_execute(sql).unwrap();
            Locks(session)
        };
        spawn_blocking(lock).await.unwrap()
    }

    /// Leaves the tables as 0.1.0 had them.
    pub(crate) fn undo_migration_3(&self) {
        let undo = "DROP TABLE news; DROP INDEX outbox_by_lane; DROP INDEX outbox_by_age;
            ALTER TABLE outbox DROP COLUMN channel; ALTER TABLE outbox DROP COLUMN tried; ALTER TABLE outbox DROP COLUMN failure;
            DROP TABLE reservations; DROP TABLE changes; DROP TABLE clock; DROP TABLE forgotten;
            DROP TABLE revocations; DROP TABLE revokers; DROP TABLE lineage;
            DROP INDEX records_by_principal; ALTER TABLE records DROP COLUMN principal;
            ALTER TABLE occupancy DROP COLUMN service; ALTER TABLE occupancy DROP COLUMN slot_starts;
            ALTER TABLE occupancy DROP COLUMN slot_ends; DELETE FROM schcp_migrations WHERE version >= 3";
        undo.split(';').for_each(|sql| drop(self.run(sql)));
    }

    /// Every hold and booking, and the time that they take.
    pub(crate) fn calendar(&self) -> String {
        self.run(
            "SELECT data FROM records UNION ALL SELECT owner || kind FROM occupancy ORDER BY 1",
        )
    }
}

/// One server process, as far as a guest can tell.
#[derive(Clone)]
pub(crate) struct Node {
    pub(crate) server: Server,
    pub(crate) router: Router,
    pub(crate) peer: SocketAddr,
    /// The true time, which the monotonic clock follows.
    pub(crate) time: Arc<AtomicI64>,
    /// How far its own clock is from that, in milliseconds.
    pub(crate) skew: Arc<AtomicI64>,
    /// That of its first host.
    pub(crate) endpoint: String,
    pub(crate) is_person: bool,
}

impl Node {
    pub(crate) fn new(database: &Database, top: &str) -> Self {
        Self::with(database, [host(top)], Settings::default())
    }

    pub(crate) fn with(
        database: &Database,
        hosts: impl IntoIterator<Item = Host>,
        settings: Settings,
    ) -> Self {
        let time = Arc::new(AtomicI64::new((at("00:00") - Duration::days(6)).unix_millis()));
        Self::start(database, hosts, settings, time, 0)
    }

    /// Another node, started now, whose clock is wrong by `skew` milliseconds.
    pub(crate) fn restarted(&self, database: &Database, top: &str, skew: i64) -> Self {
        Self::start(database, [host(top)], Settings::default(), self.time.clone(), skew)
    }

    pub(crate) fn start(
        database: &Database,
        hosts: impl IntoIterator<Item = Host>,
        settings: Settings,
        time: Arc<AtomicI64>,
        skew: i64,
    ) -> Self {
        let skew = Arc::new(AtomicI64::new(skew));
        let hosts: Vec<_> = hosts.into_iter().collect();
        let endpoint = hosts[0].discovery().endpoint.to_string();
        let is_person = hosts[0].discovery().host.owner.is_some();
        let server = Server::new(
            hosts,
            database.open().unwrap(),
            settings.with_clock(skewed_clock(&time, &skew)).with_monotonic(monotonic(&time)),
        )
        .unwrap();
        Self {
            router: server.router(),
            server,
            peer: ([192, 0, 2, 1], 1).into(),
            time,
            skew,
            endpoint,
            is_person,
        }
    }

    pub(crate) fn now(&self) -> Timestamp {
        clock(&self.time)()
    }

    pub(crate) fn set_skew(&self, millis: i64) {
        self.skew.store(millis, Ordering::SeqCst);
    }

    pub(crate) fn wait(&self, duration: Duration) {
        self.time.fetch_add(duration.as_millis() as i64, Ordering::SeqCst);
    }

    pub(crate) fn client(&self, transport: impl Transport) -> Client {
        Client::new(public_http::Client::with_transport(transport)).with_clock(clock(&self.time))
    }

    pub(crate) fn grant(&self, scope: &[Scope], constraints: Constraints) -> Grant {
        Grant {
            id: "mandate".parse().unwrap(),
            agent: key("agent").public_key().thumbprint(),
            audience: schcp_types::Audience::One(self.endpoint.clone()),
            scope: scope.to_vec().try_into().unwrap(),
            constraints,
            issued: self.now(),
            expires: self.now() + Duration::days(365),
        }
    }

    pub(crate) fn mandate(&self, person: &str) -> Mandate {
        self.grant(EVERY_SCOPE, Constraints::default()).sign(&key(person)).unwrap()
    }

    pub(crate) async fn agent(&self, person: &str) -> Agent {
        self.agent_through(self.clone(), person).await
    }

    pub(crate) async fn agent_through(&self, transport: impl Transport, person: &str) -> Agent {
        let client = self.client(transport);
        let host = client.discover(&"shop.example".parse().unwrap()).await.unwrap();
        Agent::new(client, host, key("agent")).with_mandate(self.mandate(person)).unwrap()
    }

    /// A signed request for `line`, such as `POST /holds`, with none of the client's own checks.
    pub(crate) fn request(
        &self,
        line: &str,
        mandate: Option<&Mandate>,
        idempotency_key: Option<&str>,
        body: &str,
    ) -> Request<Bytes> {
        let (method, route) = line.split_once(' ').unwrap();
        let mut request = Request::builder()
            .method(method)
            .uri(format!("{}{route}", self.endpoint))
            .body(Bytes::from(body.to_owned()))
            .unwrap();
        request.headers_mut().extend(
            idempotency_key.map(|key| (schcp_auth::header::IDEMPOTENCY_KEY, key.parse().unwrap())),
        );
        mandate.iter().for_each(|mandate| mandate.attach(request.headers_mut()));
        sign_request(&mut request, &key("agent"), self.now(), &Nonce::from_random(unique()))
            .unwrap();
        request
    }

    pub(crate) async fn call(&self, mut request: Request<impl Into<Body>>) -> Reply {
        request.extensions_mut().insert(ConnectInfo(self.peer));
        let (head, body) =
            self.router.clone().oneshot(request.map(Into::into)).await.unwrap().into_parts();
        Reply {
            status: head.status.as_u16(),
            headers: head.headers,
            body: to_bytes(body, usize::MAX).await.unwrap(),
            is_from_person: self.is_person,
        }
    }
}

fn clock(time: &Arc<AtomicI64>) -> Clock {
    let time = time.clone();
    Arc::new(move || Timestamp::from_unix_millis(time.load(Ordering::SeqCst)))
}

fn skewed_clock(time: &Arc<AtomicI64>, skew: &Arc<AtomicI64>) -> Clock {
    let time = time.clone();
    let skew = skew.clone();
    Arc::new(move || {
        Timestamp::from_unix_millis(time.load(Ordering::SeqCst) + skew.load(Ordering::SeqCst))
    })
}

fn monotonic(time: &Arc<AtomicI64>) -> MonotonicClock {
    let time = time.clone();
    let began = time.load(Ordering::SeqCst);
    let origin = std::time::Instant::now();
    Arc::new(move || {
        let elapsed = (time.load(Ordering::SeqCst) - began).max(0);
        origin + std::time::Duration::from_millis(elapsed as u64)
    })
}

impl Transport for Node {
    fn send(&self, sent: public_http::Request) -> Sending<'_> {
        let mut request =
            Request::builder().method(sent.method).uri(sent.url.as_str()).body(sent.body).unwrap();
        *request.headers_mut() = sent.headers;
        Box::pin(async move {
            let Reply { status, headers, body, .. } = self.call(request).await;
            Ok(public_http::Response {
                status: status.try_into().unwrap(),
                headers,
                body: body.into(),
            })
        })
    }
}

#[derive(Debug)]
pub(crate) struct Reply {
    pub(crate) status: u16,
    pub(crate) headers: HeaderMap,
    pub(crate) body: Bytes,
    is_from_person: bool,
}

impl Reply {
    pub(crate) fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap()
    }

    /// The reason, once the refusal is seen to be in the specification's shape.
    #[track_caller]
    pub(crate) fn reason(&self) -> Reason {
        let refusal: Refusal = parse_body(&self.body).unwrap_or_else(|_| panic!("{self:?}"));
        let reason: Reason = refusal.reason.as_str().parse().unwrap();
        assert_eq!(
            (self.status, refusal.code, self.headers["schcp-version"].as_bytes()),
            (reason.code().status(), reason.code(), &b"0.4"[..])
        );
        let names_contact =
            refusal.remedies.iter().any(|remedy| matches!(remedy, Remedy::Contact(_)));
        assert!(names_contact || self.is_from_person, "{refusal:?}");
        reason
    }
}

pub(crate) async fn hold(agent: &Agent, time: &str) -> Result<Offer, Error> {
    agent
        .hold(&HoldRequest {
            service_id: "oil".parse().unwrap(),
            start: at(time),
            ttl: None,
            place: None,
        })
        .await
}

pub(crate) async fn book(agent: &Agent, time: &str) -> Result<Receipt, Error> {
    agent.confirm(&hold(agent, time).await?, None).await
}

pub(crate) async fn book_at(
    agent: &Agent,
    service: &str,
    start: Timestamp,
) -> Result<Receipt, Error> {
    let request =
        HoldRequest { service_id: service.parse().unwrap(), start, ttl: None, place: None };
    agent.confirm(&agent.hold(&request).await?, None).await
}

/// The free starts from 10:00 to 14:00.
pub(crate) async fn free(agent: &Agent) -> String {
    let slots = agent.slots(&"oil".parse().unwrap(), at("10:00")..at("14:00")).await.unwrap();
    slots
        .iter()
        .map(|free| free.slot.start.to_string()[11..16].to_owned())
        .collect::<Vec<_>>()
        .join(" ")
}

/// Why the host refused.
#[track_caller]
pub(crate) fn refused<T: std::fmt::Debug>(outcome: Result<T, Error>) -> Reason {
    match outcome {
        Err(Error::Refused(refusal)) => refusal.reason.as_str().parse().unwrap(),
        other => panic!("expected the host to refuse, got {other:?}"),
    }
}

/// The code and reason of a refusal that is not in the specification's table.
#[track_caller]
pub(crate) fn coined<T: std::fmt::Debug>(outcome: Result<T, Error>) -> String {
    let error = outcome.unwrap_err();
    let refusal = error.refusal().unwrap_or_else(|| panic!("{error}"));
    format!("{} {}", refusal.code, refusal.reason)
}
