//! How long a copy counts: through failures, restarts, wrong clocks and other hosts' hanging URLs.

use schcp_engine::Host;
use schcp_types::{Duration, Reason};

use super::service::{Service, answer};
use super::{BEFORE_NOON, FROM_URL, busy_every_day, later, status};
use crate::world::{Database, Node, at, free, hold, host, refused};

crate::on_both_stores!(a_copy_counts_for_six_hours_also_across_a_restart);

const HOUR: i64 = 3_600_000;

/// A node that has read its calendar once, from a service that fails from then on.
async fn failing_after_one_reading(database: &Database, top: &str) -> (Service, Node) {
    let service = Service::default();
    service.answers(200, &busy_every_day("1200"));
    let node = service.node(database, top).await;
    service.answers(500, "");
    (service, node)
}

async fn a_copy_counts_for_six_hours_also_across_a_restart(database: Database) {
    let (service, first) = failing_after_one_reading(&database, FROM_URL).await;
    let read_at = first.now();
    first.wait(Duration::minutes(6 * 60 - 1));
    let restarted = service.restart(&first, &database, FROM_URL, 0).await;
    for node in [&first, &restarted] {
        assert_eq!(free(&node.agent("guest").await).await, BEFORE_NOON);
        assert_eq!(status(node).await.counts_until, Some(read_at + Duration::minutes(6 * 60)));
    }

    first.wait(Duration::minutes(1));
    let too_late = service.restart(&first, &database, FROM_URL, 0).await;
    for node in [&first, &restarted, &too_late] {
        assert_eq!(refused(hold(&node.agent("guest").await, "10:00").await), Reason::SlotTaken);
        let status = status(node).await;
        assert_eq!((status.read_at, status.stale_copy), (None, Some(read_at)));
    }

    service.answers(200, &busy_every_day("1200"));
    assert_eq!(later(&first).await, BEFORE_NOON);
}

#[tokio::test]
async fn stale_after_sets_the_time_and_a_long_refresh_does_not_outlast_it() {
    let top =
        "refresh = 'P1D'\ncalendars = [{ url='https://cal.example/a.ics', stale_after='PT1H' }]";
    let database = Database::sqlite();
    let service = Service::default();
    service.answers(200, &busy_every_day("1200"));
    let node = service.node(&database, top).await;
    node.wait(Duration::minutes(25));
    assert_eq!(later(&node).await, BEFORE_NOON);

    service.answers(500, "");
    node.wait(Duration::minutes(50));
    assert_eq!(later(&node).await, BEFORE_NOON);
    assert_eq!(later(&node).await, "");
}

#[tokio::test]
async fn setting_the_clock_neither_ages_a_copy_nor_revives_one() {
    let database = Database::sqlite();
    let (_service, node) = failing_after_one_reading(&database, FROM_URL).await;
    let read_at = node.now();
    node.set_skew(48 * HOUR);
    node.wait(Duration::minutes(5));
    node.server.refresh_calendars().await;
    assert_eq!(status(&node).await.read_at, Some(read_at));

    node.set_skew(-6 * HOUR);
    node.wait(Duration::minutes(7 * 60));
    node.server.refresh_calendars().await;
    assert_eq!(status(&node).await.read_at, None);
}

#[tokio::test]
async fn a_stored_copy_from_the_future_is_not_fresh_even_when_its_date_comes() {
    let database = Database::sqlite();
    let (service, first) = failing_after_one_reading(&database, FROM_URL).await;
    service.answers(200, &busy_every_day("1200"));
    service.restart(&first, &database, FROM_URL, 7 * HOUR).await;

    service.answers(500, "");
    let node = service.restart(&first, &database, FROM_URL, 0).await;
    assert_eq!(later(&node).await, "");
    node.wait(Duration::minutes(7 * 60));
    assert_eq!(later(&node).await, "");
}

#[tokio::test]
async fn a_node_that_cannot_read_a_calendar_takes_another_nodes_newer_copy() {
    let database = Database::sqlite();
    let (_service, node) = failing_after_one_reading(&database, FROM_URL).await;
    node.wait(Duration::minutes(7 * 60));
    let working = Service::default();
    working.answers(200, &busy_every_day("1200"));
    working.restart(&node, &database, FROM_URL, 0).await;
    assert_eq!(later(&node).await, BEFORE_NOON);
}

#[tokio::test]
async fn a_copy_stored_by_0_1_0_counts() {
    let database = Database::sqlite();
    let (service, first) = failing_after_one_reading(&database, FROM_URL).await;
    let id = canonical_jose::Sha256Digest::of("https://cal.example/private-s3cret/basic.ics");
    let old = r#"{"read_at":"2027-06-01T00:00:00Z","known_until":"2028-07-05T00:00:00Z",
        "busy":[{"start":"2027-06-07T15:00:00Z","end":"2027-06-07T16:00:00Z"}]}"#;
    database.run(&format!("UPDATE records SET data = '{old}' WHERE id = '{id}'"));
    let node = service.restart(&first, &database, FROM_URL, 0).await;
    assert_eq!(status(&node).await.busy, [at("15:00")..at("16:00")]);
}

/// The shop, after `hosts` others that each have `each` calendars at `/hangs`.
fn shop_among(hosts: usize, each: usize) -> Vec<Host> {
    let mut all = vec![host(FROM_URL)];
    for other in 0..hosts {
        let urls: Vec<_> = (0..each).map(|n| format!("https://cal.example/hangs?{n}")).collect();
        all.push(host(&format!(
            "id = 'h{other}'\nurl = 'https://h{other}.example'\ncalendars = {urls:?}"
        )));
    }
    all
}

/// Starts a refresh, which never ends, and waits until the shop has a copy.
async fn refresh_until_the_shop_has_a_copy(node: &Node) {
    let has_copy = async {
        while status(node).await.read_at.is_none() {
            tokio::task::yield_now().await;
        }
    };
    tokio::select! {
        () = node.server.refresh_calendars() => panic!("the others' turns came first"),
        () = has_copy => {}
    }
}

#[tokio::test]
async fn hanging_urls_do_not_keep_another_host_from_being_read() {
    for (hosts, each) in [(24, 1), (2, 200)] {
        let database = Database::sqlite();
        let service = Service::default();
        service.handles(|request| match request.url.path() {
            "/hangs" => None,
            _ => answer(200, &[], busy_every_day("1200")),
        });
        let node = Node::with(&database, shop_among(hosts, each), service.settings());
        refresh_until_the_shop_has_a_copy(&node).await;
        assert_eq!(free(&node.agent("guest").await).await, BEFORE_NOON);
    }
}

#[tokio::test]
async fn a_restarted_host_serves_its_stored_copy_while_every_fetch_hangs() {
    let database = Database::sqlite();
    let (service, _first) = failing_after_one_reading(&database, FROM_URL).await;
    service.handles(|_| None);
    let node = Node::with(&database, shop_among(10, 32), service.settings());
    refresh_until_the_shop_has_a_copy(&node).await;
    assert_eq!(free(&node.agent("guest").await).await, BEFORE_NOON);
}

#[tokio::test]
async fn more_hanging_urls_than_places_make_way_for_every_healthy_one() {
    const HANGING: usize = 300;
    const HEALTHY: usize = 700;
    let database = Database::sqlite();
    let service = Service::default();
    service.handles(|request| match request.url.path() {
        "/hangs" => None,
        _ => answer(200, &[], "BEGIN:VCALENDAR\nEND:VCALENDAR\n"),
    });
    let mut hosts = Vec::new();
    for number in 0..HANGING + HEALTHY {
        let path = if number < HANGING { "hangs" } else { "answers" };
        let identity = format!("id = 'h{number}'\nurl = 'https://h{number}.example'");
        hosts.push(host(&format!("{identity}\ncalendars = ['https://cal.example/{path}']")));
    }
    let node = Node::with(&database, hosts, service.settings());
    let background = tokio::spawn(node.server.clone().keep_up());
    while node.server.calendar_figures().untried > HANGING {
        tokio::time::sleep(std::time::Duration::from_millis(20)).await;
    }
    assert_eq!(node.server.calendar_figures().stale, 0, "some waited for others to time out");
    background.abort();
}

#[tokio::test]
async fn the_background_comes_round_to_each_of_more_calendars_than_one_tick_visits() {
    let database = Database::sqlite();
    let service = Service::default();
    service.handles(|_| answer(200, &[], "BEGIN:VCALENDAR\nEND:VCALENDAR\n"));
    let node = Node::with(&database, shop_among(30, 20), service.settings());
    let background = tokio::spawn(node.server.clone().keep_up());
    let all_are_read = async {
        for _refresh in 0..2 {
            loop {
                let figures = node.server.calendar_figures();
                if figures.untried == 0 && figures.oldest_reading.is_zero() {
                    break;
                }
                tokio::time::sleep(std::time::Duration::from_millis(20)).await;
            }
            assert_eq!(service.requests().len(), 601);
            node.wait(Duration::minutes(5));
        }
    };
    tokio::time::timeout(Duration::minutes(1).into(), all_are_read).await.unwrap();
    background.abort();
}
