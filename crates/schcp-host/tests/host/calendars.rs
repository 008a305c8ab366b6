//! An owner's other calendars, the time that they block, and their feed.

mod caldav;
mod fetching;
mod freshness;
mod host_file;
mod radicale;
mod replacing;
mod service;
mod telling;

use schcp_types::{CalendarStatus, Duration, Guest, OwnerAction, OwnerOutcome, OwnerQuery, Reason};

use self::service::Service;
use crate::world::{Database, Node, at, book, free, hold, refused};

crate::on_both_stores!(
    a_calendar_that_cannot_be_read_never_frees_time,
    blocked_time_is_not_offered_whatever_the_capacity,
    the_feed_is_secret_and_its_bookings_do_not_come_back_as_busy,
);

const FROM_URL: &str = "calendars = ['webcal://cal.example/private-s3cret/basic.ics']";
const BEFORE_NOON: &str = "10:00 10:15 10:30 10:45 11:00";

fn busy_every_day(from: &str) -> String {
    format!(
        "BEGIN:VCALENDAR\nBEGIN:VEVENT\nUID:1\nSUMMARY:Dentist\nDTSTART:20270101T{from}00\nDURATION:PT2H\nRRULE:FREQ=DAILY\nEND:VEVENT\nEND:VCALENDAR\n"
    )
}

async fn act(node: &Node, action: OwnerAction) -> OwnerOutcome {
    node.server.act(&"shop".parse().unwrap(), action).await.unwrap()
}

async fn status(node: &Node) -> CalendarStatus {
    let day = OwnerQuery { from: at("00:00"), to: at("23:59") };
    node.server.view(&"shop".parse().unwrap(), day).await.unwrap().calendars.remove(0)
}

async fn later(node: &Node) -> String {
    node.wait(Duration::minutes(5));
    node.server.refresh_calendars().await;
    free(&node.agent("guest").await).await
}

async fn a_calendar_that_cannot_be_read_never_frees_time(database: Database) {
    let service = Service::default();
    service.answers(404, "");
    let node = service.node(&database, FROM_URL).await;
    assert_eq!((later(&node).await.as_str(), status(&node).await.read_at), ("", None));

    service.answers(200, &busy_every_day("1200"));
    assert_eq!(later(&node).await, BEFORE_NOON);
    assert_eq!(refused(hold(&node.agent("guest").await, "11:15").await), Reason::SlotTaken);
    let good = status(&node).await;
    assert_eq!(
        (good.name.as_str(), &good.busy[..], &good.error),
        ("cal.example", &[at("12:00")..at("14:00")][..], &None)
    );

    let whole = busy_every_day("1000");
    for (code, body, cause) in [
        (500, "", "500"),
        (200, "<html>Sign in</html>", "VCALENDAR"),
        (200, &whole[..100], "VEVENT"),
        (302, "", "redirects"),
    ] {
        service.answers(code, body);
        assert_eq!(later(&node).await, BEFORE_NOON);
        let failing = status(&node).await;
        assert!(
            failing.read_at == good.read_at && failing.error.as_ref().unwrap().contains(cause),
            "{failing:?}"
        );
    }
    assert!(!database.calendar().contains("Dentist") && !database.calendar().contains("s3cret"));

    let node = service.restart(&node, &database, FROM_URL, 0).await;
    assert_eq!(later(&node).await, BEFORE_NOON);
}

#[tokio::test]
async fn a_clock_that_is_set_back_does_not_stop_the_reading() {
    let database = Database::sqlite();
    let service = Service::default();
    service.answers(200, &busy_every_day("0600"));
    let node = service.node(&database, FROM_URL).await;

    service.answers(200, &busy_every_day("1200"));
    node.set_skew(-3_600_000);
    node.wait(Duration::minutes(5));
    node.server.refresh_calendars().await;
    assert_eq!(status(&node).await.busy, [at("12:00")..at("14:00")]);
}

#[tokio::test]
async fn a_copy_read_under_a_clock_far_ahead_frees_nothing_today() {
    let database = Database::sqlite();
    let service = Service::default();
    service.answers(200, &busy_every_day("1200"));
    let ahead = service.node(&database, FROM_URL).await;
    ahead.set_skew(120 * 86_400_000);
    ahead.wait(Duration::minutes(5));
    ahead.server.refresh_calendars().await;

    service.answers(500, "");
    let node = service.node(&database, FROM_URL).await;
    assert_eq!(refused(hold(&node.agent("guest").await, "12:00").await), Reason::SlotTaken);
}

#[tokio::test]
async fn a_file_is_read_when_it_changes_and_bars_only_its_own_resource() {
    let (database, folder) = (Database::sqlite(), tempfile::tempdir().unwrap());
    let file = folder.path().join("staff.ics");
    std::fs::write(&file, busy_every_day("1200")).unwrap();
    let node = Node::new(
        &database,
        &format!(
            "resources = [{{ id = 'a', calendars = ['{}'] }}, {{ id = 'b' }}]",
            file.display()
        ),
    );
    let query = r#"{"service_id":"oil","from":"2027-06-07T00:00:00Z","to":"2027-06-08T00:00:00Z"}"#;
    assert_eq!(
        node.call(node.request("POST /availability", None, None, query)).await.reason(),
        Reason::TryAgain
    );

    node.server.refresh_calendars().await;
    let agent = node.agent("guest").await;
    book(&agent, "12:00").await.unwrap();
    assert_eq!(refused(hold(&agent, "12:00").await), Reason::SlotTaken);
    let utf16 = format!("\u{feff}{}", busy_every_day("0800"));
    std::fs::write(&file, utf16.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>())
        .unwrap();
    node.server.refresh_calendars().await;
    book(&agent, "12:00").await.unwrap();
    assert_eq!(status(&node).await.name, "staff.ics (a)");
}

async fn blocked_time_is_not_offered_whatever_the_capacity(database: Database) {
    let node = Node::new(&database, "capacity = 5");
    let agent = node.agent("guest").await;
    let (all, booked) = (free(&agent).await, book(&agent, "13:00").await.unwrap());
    let block = |from, to| OwnerAction::Block { from, to, note: None };
    let long = act(&node, block(at("12:00") - Duration::days(5), at("11:00"))).await.block.unwrap();
    let short = act(&node, block(at("12:15"), at("15:00"))).await.block.unwrap();
    assert_eq!(free(&agent).await, "11:00 11:15");
    assert_eq!(refused(hold(&agent, "10:45").await), Reason::SlotTaken);
    assert_eq!(agent.read(&booked).await.unwrap().booking(), booked.booking());

    for wrong in
        [block(at("12:00"), at("12:00")), block(at("12:00"), at("12:00") + Duration::days(367))]
    {
        assert!(
            node.server
                .act(&"shop".parse().unwrap(), wrong)
                .await
                .unwrap_err()
                .is(Reason::InvalidWindow)
        );
    }
    for block in [long, short] {
        act(&node, OwnerAction::Unblock { id: block.id }).await;
    }
    assert_eq!(
        (free(&agent).await, database.run("SELECT kind FROM occupancy")),
        (all, "booking".into())
    );
}

async fn the_feed_is_secret_and_its_bookings_do_not_come_back_as_busy(database: Database) {
    let service = Service::default();
    service.answers(200, &busy_every_day("1600"));
    let node = service.node(&database, &format!("capacity = 2\n{FROM_URL}")).await;
    let agent = node.agent("guest").await;
    let guest = Guest { name: "A, B; C\\D\nEND:VEVENT".parse().ok(), ..Guest::default() };
    let (all, booked) = (
        free(&agent).await,
        agent.confirm(&hold(&agent, "10:00").await.unwrap(), Some(guest)).await.unwrap(),
    );

    let url = async |renew| act(&node, OwnerAction::Feed { renew }).await.url.unwrap().to_string();
    let get = async |url: &str| node.call(http::Request::get(url).body("").unwrap()).await;
    let first = url(false).await;
    let feed = get(&first).await;
    let text = str::from_utf8(&feed.body).unwrap();
    assert_eq!(feed.headers["content-type"], "text/calendar; charset=utf-8");
    assert!(
        text.contains("SUMMARY:Oil with “A\\, B\\; C\\\\D\\nEND:VEVENT”\r\n")
            && text.contains("DTSTART:20270607T100000Z"),
        "{text}"
    );

    service.answers(200, text);
    assert_eq!((later(&node).await, status(&node).await.error), (all.clone(), None));
    service.answers(200, &text.replace("\r\n ", "").replace("@shop.example", "@other.example"));
    assert_ne!(later(&node).await, all, "another host's feed is busy time");

    agent.cancel(&booked).await.unwrap();
    assert_eq!(url(false).await, first);
    let second = url(true).await;
    assert_eq!(get(&first).await.status, 404);
    assert!(!str::from_utf8(&get(&second).await.body).unwrap().contains("VEVENT"));
}
