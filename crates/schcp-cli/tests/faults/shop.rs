//! A host in a folder of its own, its database, and the receiver of its webhooks.

use std::process::Command;
use std::sync::{Arc, LazyLock, Mutex};
use std::time::{Duration, Instant};

use axum::body::Bytes;
use canonical_jose::{PrivateKey, Sha256Digest};
use rustix::process::{Pid, Resource, Rlimit, getrlimit, prlimit};
use schcp_types::{PrincipalId, Timestamp, Webhook, parse_body};
use tokio::net::TcpListener;

use crate::desk::{Desk, Serving};
use crate::managed::Pooler;

pub(crate) const ENDPOINT: &str = "https://shop.example/schcp";
pub(crate) const SLOTS_A_DAY: u32 = 120;

/// Far more than anything takes, so that only a hang reaches it.
pub(crate) const PATIENCE: Duration = Duration::from_secs(120);

pub(crate) struct Shop {
    pub(crate) desk: Desk,
    /// What `--db` would name.
    pub(crate) database: String,
    pub(crate) inbox: Inbox,
    _pooler: Option<Pooler>,
}

impl Shop {
    pub(crate) async fn on_sqlite() -> Self {
        let desk = Desk::new();
        assert_eq!(desk.run("keygen host.jwk").status, 0);
        let owner = PrincipalId(key("agent").public_key().thumbprint());
        let file = format!(
            "id = 'shop'\nname = 'Shop'\nurl = 'https://shop.example'\ntimezone = 'UTC'\nphone = '555'
            owner = '{owner}'\napproval = 'host'\nmax_hold = 'PT1H'\nhours = {{ mon-sun = '08:00-18:00' }}
            services = [{{ id = 'trim', name = 'Trim', duration = 'PT5M', horizon = 'P730D' }}]"
        );
        desk.write("host.toml", &file);
        let database = desk.0.path().join("schcp.db").display().to_string();
        Self { desk, database, inbox: Inbox::open().await, _pooler: None }
    }

    pub(crate) async fn on_postgres() -> Self {
        Self { database: new_postgres_database(), ..Self::on_sqlite().await }
    }

    pub(crate) async fn behind_a_pooler() -> Self {
        let pooler = Pooler::before(&new_postgres_database()).await;
        Self { database: pooler.url.clone(), _pooler: Some(pooler), ..Self::on_sqlite().await }
    }

    pub(crate) fn is_on_postgres(&self) -> bool {
        self.database.starts_with("postgres")
    }

    pub(crate) fn command(&self, options: &str) -> Command {
        let line = format!("serve host.toml --listen 127.0.0.1:0 {} {options}", self.inbox.resolve);
        let mut command = self.desk.command(&line);
        command.env("SCHCP_DB", &self.database);
        command
    }

    pub(crate) fn serve(&self) -> Serving {
        Serving::spawn(&self.desk, self.command("--no-limits"))
    }

    /// Runs SQL behind the host's back.
    pub(crate) fn sql(&self, sql: &str) {
        if self.is_on_postgres() {
            run(Command::new("psql").args([&self.database, "-c", sql]));
        } else {
            rusqlite::Connection::open(&self.database).unwrap().execute_batch(sql).unwrap();
        }
    }
}

pub(crate) fn new_postgres_database() -> String {
    let server = std::env::var("SCHCP_TEST_POSTGRES")
        .expect("set SCHCP_TEST_POSTGRES, as .ci/with-postgres does");
    let name = format!("faults{}", fastrand::u64(..));
    run(Command::new("psql").args([&server, "-c", &format!("CREATE DATABASE {name}")]));
    url::Url::parse(&server).unwrap().join(&name).unwrap().into()
}

/// Takes every webhook.
pub(crate) struct Inbox {
    pub(crate) resolve: String,
    received: Arc<Mutex<Vec<Bytes>>>,
}

impl Inbox {
    pub(crate) const URL: &str = "https://guest.example/hook";

    pub(crate) async fn open() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let resolve = format!("--resolve guest.example=http://{}", listener.local_addr().unwrap());
        let inbox = Self { resolve, received: Arc::default() };
        let received = inbox.received.clone();
        let take = move |body: Bytes| async move { received.lock().unwrap().push(body) };
        tokio::spawn(axum::serve(listener, axum::Router::new().fallback(take)).into_future());
        inbox
    }

    /// What has come since the last call.
    pub(crate) fn take(&self) -> Vec<Webhook> {
        self.received.lock().unwrap().drain(..).map(|body| parse_body(&body).unwrap()).collect()
    }
}

impl Serving {
    pub(crate) fn address(&self) -> &str {
        self.resolve.rsplit("http://").next().unwrap()
    }

    /// Moves a soft limit of the running process, which needs no privilege. `None` lifts it.
    pub(crate) fn limit(&self, resource: Resource, most: Option<u64>) {
        let maximum = getrlimit(resource).maximum;
        let limit = Rlimit { current: most.or(maximum), maximum };
        prlimit(Some(Pid::from_child(&self.process)), resource, limit).unwrap();
    }

    /// The most memory that it has ever had resident.
    pub(crate) fn peak_mebibytes(&self) -> u64 {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.process.id()));
        let mut words = status.as_ref().unwrap().split_whitespace();
        words.find(|&word| word == "VmHWM:").expect("the host has died");
        words.next().unwrap().parse::<u64>().unwrap() >> 10
    }
}

pub(crate) fn key(name: &str) -> PrivateKey {
    PrivateKey::from_seed(Sha256Digest::of(name).as_bytes())
}

pub(crate) fn now() -> Timestamp {
    chrono::Utc::now().into()
}

/// The start of the shop's slots, numbered from the day after tomorrow.
pub(crate) fn slot(number: u32) -> Timestamp {
    static TODAY: LazyLock<i64> = LazyLock::new(|| now().unix_millis() / 86_400_000);
    let day = *TODAY + 2 + i64::from(number / SLOTS_A_DAY);
    let minute = 8 * 60 + 5 * i64::from(number % SLOTS_A_DAY);
    Timestamp::from_unix_millis((day * 1440 + minute) * 60_000)
}

/// A number from the environment, for a longer run than the usual one.
pub(crate) fn setting(name: &str) -> Option<u32> {
    std::env::var(name).ok().map(|text| text.parse().expect(name))
}

pub(crate) async fn until(what: &str, mut is_so: impl FnMut() -> bool) {
    let started = Instant::now();
    while !is_so() {
        assert!(started.elapsed() < PATIENCE, "waited in vain until {what}");
        tokio::time::sleep(Duration::from_millis(5)).await;
    }
}

#[track_caller]
pub(crate) fn run(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    assert!(output.status.success(), "{command:?}: {output:?}");
    String::from_utf8(output.stdout).unwrap()
}
