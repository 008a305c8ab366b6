//! PostgreSQL as it is offered: behind a pooler, with TLS, and with settings of its own.

use std::net::{TcpListener, TcpStream};
use std::os::unix::fs::PermissionsExt;
use std::process::{Child, Command, Stdio};

use url::Url;

use crate::desk::{Desk, Serving};
use crate::guests::{Street, guest, holding};
use crate::shop::{Shop, run, until};

/// PgBouncer in transaction mode, with fewer sessions than a node has connections.
pub(crate) struct Pooler {
    process: Child,
    pub(crate) url: String,
    _desk: Desk,
}

impl Pooler {
    pub(crate) async fn before(database: &str) -> Self {
        let mut url = Url::parse(database).unwrap();
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let desk = Desk::new();
        let settings = format!(
            "[databases]\n* = host={} port={} user={}\n[pgbouncer]\nlisten_addr = 127.0.0.1
listen_port = {port}\nunix_socket_dir =\nauth_type = any\npool_mode = transaction
default_pool_size = 5\nserver_round_robin = 1\n",
            url.host_str().unwrap(),
            url.port().unwrap_or(5432),
            url.username()
        );
        desk.write("pgbouncer.ini", &settings);
        std::fs::set_permissions(&desk.0, PermissionsExt::from_mode(0o755)).unwrap();

        let mut command = Command::new("/usr/sbin/pgbouncer");
        if rustix::process::geteuid().is_root() {
            command.args(["--user", "nobody"]);
        }
        command.arg(desk.0.path().join("pgbouncer.ini")).stderr(Stdio::null());
        let process = command.spawn().expect("this needs PgBouncer");
        until("PgBouncer listens", || TcpStream::connect(("127.0.0.1", port)).is_ok()).await;
        url.set_port(Some(port)).unwrap();
        Self { process, url: url.into(), _desk: desk }
    }
}

impl Drop for Pooler {
    fn drop(&mut self) {
        self.process.kill().unwrap();
        self.process.wait().unwrap();
    }
}

fn psql(url: &str, sql: &str) -> String {
    run(Command::new("psql").args([url, "-At", "-c", sql])).trim().into()
}

/// What `serve` says as it refuses to start.
fn refusal(shop: &Shop, url: &str) -> String {
    let output = shop.command("--log off").env("SCHCP_DB", url).output().unwrap();
    assert_eq!(output.status.code(), Some(2), "{output:?}");
    String::from_utf8(output.stderr).unwrap()
}

async fn books(shop: &Shop, serve: Command, slot: u32) -> Serving {
    let street = Street::default();
    let node = street.add(Serving::spawn(&shop.desk, serve));
    let guest = guest(&street.client()).await;
    guest.confirm(&guest.hold(&holding(slot)).await.unwrap(), None).await.unwrap();
    node
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs SCHCP_TEST_POSTGRES and PgBouncer"]
async fn behind_a_pooler_no_request_fails_and_no_session_is_changed() {
    let shop = Shop::behind_a_pooler().await;
    let street = Street::default();
    let nodes = [street.add(shop.serve()), street.add(shop.serve())];
    let mut load = crate::load::Load::start(&street).await;
    load.sees(200, |tally| tally.answered).await;
    assert_eq!(load.audit(&shop).await.unavailable, 0);

    let restore = shop.desk.command("host restore").env("SCHCP_DB", &shop.database).output();
    let said = String::from_utf8(restore.unwrap().stderr).unwrap();
    assert!(said.contains("it is being served"), "{said}");

    drop(nodes);
    let left_behind =
        "SELECT current_setting('lock_timeout'), (SELECT COUNT(*) FROM pg_prepared_statements),
        (SELECT COUNT(*) FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid())";
    for _ in 0..5 {
        assert_eq!(psql(&shop.database, left_behind), "0|0|0");
    }
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs SCHCP_TEST_POSTGRES and PgBouncer"]
async fn a_lax_database_gets_the_same_isolation_and_durability() {
    for shop in [Shop::on_postgres().await, Shop::behind_a_pooler().await] {
        let name = Url::parse(&shop.database).unwrap().path()[1..].to_owned();
        let server = std::env::var("SCHCP_TEST_POSTGRES").unwrap();
        psql(&server, &format!("ALTER DATABASE {name} SET synchronous_commit = off"));
        psql(
            &server,
            &format!("ALTER DATABASE {name} SET default_transaction_isolation = 'repeatable read'"),
        );
        drop(shop.serve());
        shop.sql(
            "ALTER TABLE occupancy ADD COLUMN written_with TEXT
            DEFAULT current_setting('transaction_isolation') || ', ' || current_setting('synchronous_commit')",
        );
        books(&shop, shop.command("--log warn"), 0).await;
        assert_eq!(
            psql(&shop.database, "SELECT written_with FROM occupancy"),
            "read committed, on"
        );
    }
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs SCHCP_TEST_POSTGRES and SCHCP_TEST_POSTGRES_ROOT"]
async fn tls_is_verified_as_each_mode_says() {
    let shop = Shop::on_postgres().await;
    let root = std::env::var("SCHCP_TEST_POSTGRES_ROOT").expect("as .ci/with-postgres sets it");
    // The certificate names localhost, and not its address.
    let by_address = &shop.database;
    let by_name = &by_address.replace("127.0.0.1", "localhost");

    let believed = [
        format!("{by_name}?sslmode=verify-full&sslrootcert={root}"),
        format!("{by_address}?sslmode=verify-ca&sslrootcert={root}"),
    ];
    for (slot, url) in (0..).zip(believed) {
        let mut serve = shop.command("--log warn");
        serve.env("SCHCP_DB", format!("{url}&application_name=tls{slot}"));
        let _node = books(&shop, serve, slot).await;
        let encrypted = format!(
            "SELECT bool_and(ssl) FROM pg_stat_ssl JOIN pg_stat_activity USING (pid) WHERE application_name = 'tls{slot}'"
        );
        assert_eq!(psql(by_address, &encrypted), "t");
    }

    let other = shop.desk.0.path().join("other.pem").display().to_string();
    let make = "req -x509 -newkey ed25519 -nodes -keyout /dev/null -subj /CN=other -out";
    run(Command::new("openssl").args(make.split(' ')).arg(&other));
    for (url, cause) in [
        (format!("{by_address}?sslmode=verify-full&sslrootcert={root}"), "not valid for name"),
        (format!("{by_name}?sslmode=verify-ca&sslrootcert={other}"), "UnknownIssuer"),
        (format!("{by_name}?sslmode=require"), "UnknownIssuer"),
        (format!("{by_name}?sslmode=verify-ca&sslrootcert=nowhere.pem"), "nowhere.pem is missing"),
    ] {
        let said = refusal(&shop, &url);
        assert!(said.contains(cause), "{url}: {said}");
    }
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs SCHCP_TEST_POSTGRES and SCHCP_TEST_POSTGRES_ROOT"]
async fn the_variables_that_psql_reads_are_enough() {
    let shop = Shop::on_postgres().await;
    let url = Url::parse(&shop.database).unwrap();
    let mut serve = shop.command("--log warn");
    serve.envs([
        ("SCHCP_DB", "postgres://"),
        ("PGHOST", "localhost"),
        ("PGPORT", &url.port().unwrap().to_string()),
        ("PGUSER", url.username()),
        ("PGDATABASE", &url.path()[1..]),
        ("PGSSLMODE", "verify-full"),
        ("PGSSLROOTCERT", &std::env::var("SCHCP_TEST_POSTGRES_ROOT").unwrap()),
    ]);
    books(&shop, serve, 0).await;
    assert_eq!(psql(&shop.database, "SELECT kind FROM occupancy"), "booking");
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs SCHCP_TEST_POSTGRES"]
async fn a_database_that_is_not_utf8_is_refused_untouched() {
    let shop = Shop::on_postgres().await;
    for encoding in ["LATIN1", "SQL_ASCII"] {
        let name = format!("encoded{}", fastrand::u64(..));
        shop.sql(&format!("CREATE DATABASE {name} ENCODING '{encoding}' TEMPLATE template0"));
        let url = Url::parse(&shop.database).unwrap().join(&name).unwrap();
        let said = refusal(&shop, url.as_str());
        assert!(said.contains(&format!("its encoding is {encoding}, not UTF8")), "{said}");
        assert_eq!(psql(url.as_str(), "SELECT to_regclass('records') IS NULL"), "t");
    }
}
