//! A host that is replaced while it is served keeps what is known of its calendars.

use schcp_types::Reason;

use super::service::Service;
use super::{BEFORE_NOON, busy_every_day, status};
use crate::world::{Database, Node, free, host, host_file, key};

const CALENDAR: &str = "calendars = ['https://cal.example/a.ics']";

async fn node_answered(status: u16, database: &Database) -> (Service, Node) {
    let service = Service::default();
    service.answers(status, &busy_every_day("1200"));
    let node = service.node(database, CALENDAR).await;
    service.requests();
    (service, node)
}

fn replace(node: &Node, file: &str) {
    let host = schcp_engine::Host::new(file.parse().unwrap(), key("host"), Vec::new());
    node.server.insert(host.unwrap()).unwrap();
}

#[tokio::test]
async fn a_reading_outlives_any_edit_that_leaves_it_true() {
    let file = host_file(CALENDAR);
    for (edited, is_read_again) in [
        (file.replace("'555'", "'556'"), false),
        (file.replace("step =", "horizon = 'P700D'\nstep ="), true),
        (format!("refresh = 'PT1H'\n{file}"), true),
        (format!("notify = {{ email = 'desk@shop.example' }}\n{file}"), true),
        (host_file(&format!("resources = [{{ id = 'a', {CALENDAR} }}]")), true),
        (host_file("calendars = [{ url='https://cal.example/a.ics', stale_after='PT1H' }]"), true),
    ] {
        let database = Database::sqlite();
        let (service, node) = node_answered(200, &database).await;
        replace(&node, &edited);
        assert_eq!(free(&node.agent("guest").await).await, BEFORE_NOON, "{edited}");
        node.server.refresh_calendars().await;
        assert_eq!(!service.requests().is_empty(), is_read_again, "{edited}");
        assert_eq!(node.server.calendar_figures().count, 1);
    }
}

#[tokio::test]
async fn a_calendar_that_was_failing_still_is() {
    let database = Database::sqlite();
    let (_service, node) = node_answered(404, &database).await;
    node.server.insert(host(&format!("refresh = 'PT1H'\n{CALENDAR}"))).unwrap();
    assert_eq!(free(&node.agent("guest").await).await, "");
    assert_eq!(status(&node).await.error.unwrap(), "it answered 404 Not Found");
}

#[tokio::test]
async fn another_calendar_or_another_zone_must_be_read_first() {
    let file = host_file(CALENDAR);
    for edited in [file.replace("a.ics", "b.ics"), file.replace("'UTC'", "'Asia/Tokyo'")] {
        let database = Database::sqlite();
        let (_service, node) = node_answered(200, &database).await;
        replace(&node, &edited);
        let query =
            r#"{"service_id":"oil","from":"2027-06-07T00:00:00Z","to":"2027-06-08T00:00:00Z"}"#;
        let reply = node.call(node.request("POST /availability", None, None, query)).await;
        assert_eq!(reply.reason(), Reason::TryAgain);
        assert_eq!(node.server.calendar_figures().untried, 1);
    }
}
