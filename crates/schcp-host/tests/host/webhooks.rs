//! Which node sends a webhook, and where it may go.

mod backlog;

use std::sync::{Arc, Mutex};

use public_http::Route;
use schcp_client::Agent;
use schcp_host::Settings;
use schcp_types::{Duration, OwnerAction};
use tokio::net::TcpListener;

use crate::world::*;

crate::on_both_stores!(
    a_node_leaves_the_webhooks_and_deadlines_of_other_hosts_alone,
    a_route_to_a_server_that_a_host_file_names_carries_no_webhook,
    a_webhook_put_off_by_a_clock_far_ahead_is_not_stuck,
);

/// One server on loopback, to which every domain in these tests is routed.
struct Receiver {
    origin: String,
    /// The domain and path of each request.
    requests: Arc<Mutex<Vec<String>>>,
}

impl Receiver {
    async fn answering(status: http::StatusCode) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let origin = format!("http://{}", listener.local_addr().unwrap());
        let requests = Arc::<Mutex<Vec<_>>>::default();
        let seen = requests.clone();
        let take = move |request: axum::extract::Request| async move {
            let domain = request.headers()["host"].to_str().unwrap();
            seen.lock().unwrap().push(format!("{domain}{}", request.uri()));
            (status, "BEGIN:VCALENDAR\nEND:VCALENDAR\n")
        };
        tokio::spawn(axum::serve(listener, axum::Router::new().fallback(take)).into_future());
        Self { origin, requests }
    }

    fn node(&self, database: &Database, tops: &[&str]) -> Node {
        let mut http = public_http::Client::builder();
        for domain in ["desk.example", "guest.example", "nas.example", "shop.example"] {
            http = http.route(Route::new(domain, &self.origin).unwrap());
        }
        let settings = Settings::default().with_outbound(http.build().unwrap());
        Node::with(database, tops.iter().map(|top| host(top)), settings)
    }

    fn take(&self) -> Vec<String> {
        std::mem::take(&mut self.requests.lock().unwrap())
    }
}

async fn listening_at(node: &Node, url: &str) -> Agent {
    node.agent("guest").await.with_webhook(url.parse().unwrap())
}

async fn cause_a_webhook(node: &Node, url: &str) {
    let booked = book(&listening_at(node, url).await, "10:00").await.unwrap();
    let cancel = OwnerAction::Cancel { booking_id: booked.booking().booking_id.clone() };
    node.server.act(&"shop".parse().unwrap(), cancel).await.unwrap();
}

async fn a_node_leaves_the_webhooks_and_deadlines_of_other_hosts_alone(database: Database) {
    let receiver = Receiver::answering(http::StatusCode::OK).await;
    let approving = format!("approval = 'host'\nowner = '{}'", id("owner"));
    let shop = receiver.node(&database, &[&approving]);
    let other = receiver.node(&database, &["id = 'other'\nurl = 'https://other.example'"]);
    cause_a_webhook(&shop, "https://guest.example/cancelled").await;
    book(&listening_at(&shop, "https://guest.example/lapsed").await, "12:00").await.unwrap();

    for node in [&shop, &other] {
        node.wait(Duration::days(1));
    }
    other.server.catch_up().await.unwrap();
    assert_eq!(receiver.take(), [""; 0]);
    shop.server.catch_up().await.unwrap();
    let mut sent = receiver.take();
    sent.sort();
    assert_eq!(sent, ["guest.example/cancelled", "guest.example/lapsed"]);

    other.wait(Duration::days(30));
    other.server.tidy().await.unwrap();
    assert_eq!(database.calendar(), "", "erasure covers the whole store");
}

async fn a_route_to_a_server_that_a_host_file_names_carries_no_webhook(database: Database) {
    let receiver = Receiver::answering(http::StatusCode::OK).await;
    let neighbour =
        "id = 'other'\nurl = 'https://other.example'\ncalendars = ['https://nas.example/work.ics']";
    let owner =
        "id = 'third'\nurl = 'https://third.example'\nnotify.webhook = 'https://desk.example/'";
    let node = receiver.node(&database, &["", neighbour, owner]);
    node.server.refresh_calendars().await;
    assert_eq!(receiver.take(), ["nas.example/work.ics"]);

    for url in [
        "https://nas.example/admin/reboot",
        "https://NAS.example:8443/admin",
        "https://shop.example/internal",
        "https://desk.example/",
        "https://guest.example/hook",
    ] {
        cause_a_webhook(&node, url).await;
    }
    node.server.catch_up().await.unwrap();
    assert_eq!(receiver.take(), ["guest.example/hook"]);
}

async fn a_webhook_put_off_by_a_clock_far_ahead_is_not_stuck(database: Database) {
    let receiver = Receiver::answering(http::StatusCode::UNAUTHORIZED).await;
    let node = receiver.node(&database, &[""]);
    cause_a_webhook(&node, "https://guest.example/hook").await;
    for skew in [86_400_000, 0] {
        node.set_skew(skew);
        node.server.catch_up().await.unwrap();
        assert_eq!(receiver.take(), ["guest.example/hook"], "{skew}");
    }
}
