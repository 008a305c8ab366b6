//! One host's hanging receiver, or its backlog, is no other host's trouble.

use std::sync::{Arc, Mutex};

use public_http::{Client, Request, Response, Sending, Transport};
use schcp_host::Settings;
use tokio::time::timeout;

use super::{cause_a_webhook, listening_at};
use crate::world::{Database, Node, book, host, id};

crate::on_both_stores!(
    hanging_receivers_do_not_delay_another_hosts_webhook,
    a_backlog_is_sent_once_and_whole,
);

/// Takes every webhook, but never answers one that is sent to `/hangs`.
#[derive(Clone, Default)]
struct Receivers {
    paths: Arc<Mutex<Vec<String>>>,
    /// The requests that hang hold a clone each.
    hanging: Arc<()>,
}

impl Receivers {
    fn count(&self, path: &str) -> usize {
        self.paths.lock().unwrap().iter().filter(|seen| *seen == path).count()
    }

    async fn until_sent(&self, path: &str, count: usize) {
        while self.count(path) < count {
            tokio::time::sleep(std::time::Duration::from_millis(5)).await;
        }
    }

    /// A node that serves the shop, and the hosts `h1` to `h{others}`.
    fn node(&self, database: &Database, others: usize) -> Node {
        let mut hosts = vec![host("")];
        for other in 1..=others {
            hosts.push(host(&format!("id = 'h{other}'\nurl = 'https://h{other}.example'")));
        }
        let settings = Settings::default().with_outbound(Client::with_transport(self.clone()));
        Node::with(database, hosts, settings)
    }
}

impl Transport for Receivers {
    fn send(&self, request: Request) -> Sending<'_> {
        self.paths.lock().unwrap().push(request.url.path().into());
        Box::pin(async move {
            if request.url.path() == "/hangs" {
                let _hanging = self.hanging.clone();
                std::future::pending::<()>().await;
            }
            let body = axum::body::Bytes::new().into();
            Ok(Response { status: http::StatusCode::OK, headers: Default::default(), body })
        })
    }
}

/// Gives the one webhook that waits, and its booking, to each of the `others`, `each` times over.
fn spread_to_others(database: &Database, others: usize, each: usize) {
    let numbers = |name: &str, last: usize| {
        format!("{name}(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM {name} WHERE n < {last})")
    };
    let with = format!("WITH RECURSIVE {}, {}", numbers("hosts", others), numbers("copies", each));
    database.run(&format!(
        "{with} INSERT INTO records (host, kind, id, erase_at, data)
        SELECT 'h' || n, kind, id, erase_at, data FROM records, hosts WHERE kind = 'booking'"
    ));
    database.run(&format!(
        "{with} INSERT INTO outbox (id, host, booking, url, body, attempts, due, erase_at)
        SELECT hosts.n || '-' || copies.n, 'h' || hosts.n, booking, url, body, 0, due, erase_at
        FROM outbox, hosts, copies"
    ));
    database.run("DELETE FROM outbox WHERE host = 'shop'");
}

async fn hanging_receivers_do_not_delay_another_hosts_webhook(database: Database) {
    let receivers = Receivers::default();
    let node = receivers.node(&database, 40);
    cause_a_webhook(&node, "https://guest.example/hangs").await;
    spread_to_others(&database, 40, 50);
    let background = tokio::spawn(node.server.clone().keep_up());
    receivers.until_sent("/hangs", 100).await;

    for _ in 0..5 {
        cause_a_webhook(&node, "https://guest.example/answers").await;
    }
    receivers.until_sent("/answers", 5).await;
    // Two clones are not requests: this test's, and the client's.
    let still_hanging = Arc::strong_count(&receivers.hanging) - 2;
    assert_eq!(still_hanging, receivers.count("/hangs"), "it waited for others to time out");
    background.abort();
}

async fn a_backlog_is_sent_once_and_whole(database: Database) {
    let receivers = Receivers::default();
    let first = receivers.node(&database, 3);
    let second = receivers.node(&database, 3);
    cause_a_webhook(&first, "https://guest.example/answers").await;
    spread_to_others(&database, 3, 150);
    tokio::try_join!(first.server.catch_up(), second.server.catch_up()).unwrap();
    assert_eq!(receivers.count("/answers"), 450);
    assert_eq!(database.run("SELECT id FROM outbox"), "");
}

/// Well under the 10 s after which a wait for a lock is given up.
const SOON: std::time::Duration = std::time::Duration::from_secs(7);

#[tokio::test]
#[ignore = "needs SCHCP_TEST_POSTGRES"]
async fn a_node_that_stalls_in_one_hosts_outbox_delays_no_others_webhook() {
    let database = Database::postgres();
    let receivers = Receivers::default();
    let healthy = receivers.node(&database, 1);
    cause_a_webhook(&healthy, "https://guest.example/stalled").await;
    spread_to_others(&database, 1, 1);

    // The first node stops at this row, in the middle of leasing it.
    let other = database.locking("BEGIN; SELECT id FROM outbox FOR UPDATE").await;
    let stalled = tokio::spawn(receivers.node(&database, 1).server.keep_up());
    let waits = "SELECT pid::text FROM pg_stat_activity WHERE wait_event = 'transactionid'
        AND application_name = current_setting('application_name')";
    while database.run(waits).is_empty() {
        tokio::time::sleep(std::time::Duration::from_millis(20)).await;
    }

    cause_a_webhook(&healthy, "https://guest.example/answers").await;
    let background = tokio::spawn(healthy.server.clone().keep_up());
    let sent = timeout(SOON, receivers.until_sent("/answers", 1)).await;
    other.release().await;
    assert!(sent.is_ok(), "it waited for the stalled node");
    receivers.until_sent("/stalled", 1).await;
    stalled.abort();
    background.abort();
}

#[tokio::test]
#[ignore = "needs SCHCP_TEST_POSTGRES"]
async fn a_locked_host_delays_no_others_deadline() {
    let database = Database::postgres();
    let receivers = Receivers::default();
    // Locks are shared by all tests, so this host has a name of its own.
    let locked = host("id = 'overdue'\nurl = 'https://overdue.example'");
    let shop = host(&format!("approval = 'host'\nowner = '{}'", id("owner")));
    let settings = Settings::default().with_outbound(Client::with_transport(receivers.clone()));
    let node = Node::with(&database, [shop, locked], settings);
    let guest = listening_at(&node, "https://guest.example/lapsed").await;
    let pending = book(&guest, "10:00").await.unwrap();
    database.run(
        "INSERT INTO records (host, kind, id, erase_at, data, due)
        SELECT 'overdue', kind, id, erase_at, data, 0 FROM records WHERE kind = 'booking'",
    );

    let other = database.locking("SELECT pg_advisory_lock(hashtextextended('overdue', 0))").await;
    let background = tokio::spawn(node.server.clone().keep_up());
    // By now the node waits for the locked host, and only then does the shop's deadline come.
    tokio::time::sleep(std::time::Duration::from_millis(500)).await;
    node.wait(pending.booking().answer_by.unwrap().since(node.now()));
    let sent = timeout(SOON, receivers.until_sent("/lapsed", 1)).await;
    background.abort();
    other.release().await;
    assert!(sent.is_ok(), "it waited for the locked host");
}
