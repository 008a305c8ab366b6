//! What an owner hears: recent changes, their webhook, and that a notice could not be sent.

mod mail;

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use axum::body::Bytes;
use public_http::{Client, Request, Response, Sending, Transport};
use schcp_auth::verify_request;
use schcp_client::Agent;
use schcp_contracts::Receipt;
use schcp_engine::{ChangeKind, HostConfig, Medium, Notice, OwnerNews, Topic};
use schcp_host::Settings;
use schcp_types::{Booking, Duration, Guest, OwnerAction, OwnerBooking};

use crate::world::{Database, Node, at, book, hold, host, host_file, id, key};

crate::on_both_stores!(
    each_step_of_a_booking_is_a_recent_change,
    what_the_owner_does_by_hand_is_told_too,
    a_change_names_no_guest_and_goes_with_its_booking,
    the_owners_webhook_is_signed_and_tried_until_it_is_taken,
    a_stale_calendar_is_reported_once_among_nodes,
    mail_with_no_server_is_shown_and_goes_with_its_booking,
);

const HOOK: &str = "https://desk.example/s3cret";
const BY_WEBHOOK: &str = "notify = { webhook = 'https://desk.example/s3cret' }";

/// The owner's receiver, and the server of a calendar at `cal.example`.
#[derive(Clone, Default)]
struct Servers {
    posted: Arc<Mutex<Vec<http::Request<Bytes>>>>,
    receiver_is_down: Arc<AtomicBool>,
    calendar_is_down: Arc<AtomicBool>,
}

impl Servers {
    fn settings(&self) -> Settings {
        Settings::default().with_outbound(Client::with_transport(self.clone()))
    }

    /// What `node` now posts, once its signature is checked.
    async fn notices_from(&self, node: &Node) -> Vec<Notice> {
        node.server.catch_up().await.unwrap();
        let mut notices = Vec::new();
        for request in std::mem::take(&mut *self.posted.lock().unwrap()) {
            let signed = verify_request(&request, &HOOK.parse().unwrap(), node.now()).unwrap();
            assert_eq!(signed.agent(), key("host").public_key().thumbprint());
            notices.push(serde_json::from_slice(request.body()).unwrap());
        }
        notices
    }
}

impl Transport for Servers {
    fn send(&self, sent: Request) -> Sending<'_> {
        let mut is_down = &self.calendar_is_down;
        if sent.url.domain() != Some("cal.example") {
            assert_eq!(sent.url.as_str(), HOOK);
            let mut request = http::Request::post(HOOK).body(sent.body).unwrap();
            *request.headers_mut() = sent.headers;
            self.posted.lock().unwrap().push(request);
            is_down = &self.receiver_is_down;
        }
        let status = if is_down.load(Ordering::SeqCst) { 503 } else { 200 };
        let response = Response {
            status: status.try_into().unwrap(),
            headers: Default::default(),
            body: Bytes::from("BEGIN:VCALENDAR\nEND:VCALENDAR\n").into(),
        };
        Box::pin(async { Ok(response) })
    }
}

fn approving() -> String {
    format!("approval = 'host'\nowner = '{}'", id("owner"))
}

async fn news(node: &Node) -> OwnerNews {
    node.server.news(&"shop".parse().unwrap()).await.unwrap()
}

/// The recent changes, oldest first, each with its times.
async fn story(node: &Node) -> Vec<String> {
    let clock_time = |slot: schcp_types::Slot| slot.start.to_string()[11..16].to_owned();
    let mut lines = Vec::new();
    for change in news(node).await.changes.iter().rev() {
        let from = change.moved_from.map(|from| format!(" from {}", clock_time(from)));
        let from = from.unwrap_or_default();
        lines.push(format!("{} {}{from}", change.headline(), clock_time(change.slot)));
    }
    lines
}

/// Answers the question that the latest change has left waiting.
async fn answer(node: &Node, yes: bool) {
    let entry = news(node).await.changes.remove(0).entry;
    let booking_id = entry.booking.booking_id;
    let terms = entry.question.unwrap().terms;
    let action = if yes {
        OwnerAction::Approve { booking_id, terms }
    } else {
        OwnerAction::Decline { booking_id, terms }
    };
    node.server.act(&"shop".parse().unwrap(), action).await.unwrap();
}

async fn book_as(agent: &Agent, guest: Guest) -> Receipt {
    agent.confirm(&hold(agent, "10:00").await.unwrap(), Some(guest)).await.unwrap()
}

fn named(name: &str) -> Guest {
    Guest { name: Some(name.parse().unwrap()), ..Guest::default() }
}

async fn move_to(agent: &Agent, booked: &Receipt, time: &str) -> Receipt {
    let offer = agent.propose_change(booked, at(time)).await.unwrap();
    agent.accept_change(booked, &offer).await.unwrap()
}

async fn each_step_of_a_booking_is_a_recent_change(database: Database) {
    let node = Node::new(&database, &format!("{}\nanswer_within = 'PT2H'", approving()));
    let agent = node.agent("guest").await;
    let lapse = async || {
        node.wait(Duration::minutes(121));
        node.server.catch_up().await.unwrap();
    };
    book(&agent, "08:00").await.unwrap();
    answer(&node, false).await;
    book(&agent, "09:00").await.unwrap();
    lapse().await;

    let requested = book(&agent, "10:00").await.unwrap();
    answer(&node, true).await;
    let booked = agent.read(&requested).await.unwrap();
    agent.propose_change(&booked, at("11:00")).await.unwrap();
    move_to(&agent, &booked, "12:00").await;
    answer(&node, false).await;
    move_to(&agent, &booked, "13:00").await;
    lapse().await;
    move_to(&agent, &booked, "14:00").await;
    answer(&node, true).await;
    agent.cancel(&booked).await.unwrap();
    agent.cancel(&booked).await.unwrap();

    let expected = [
        "New request 08:00",
        "Declined by you 08:00",
        "New request 09:00",
        "Request lapsed 09:00",
        "New request 10:00",
        "Approved by you 10:00",
        "Request to move 12:00 from 10:00",
        "Request to move declined by you 12:00 from 10:00",
        "Request to move 13:00 from 10:00",
        "Request to move lapsed 13:00 from 10:00",
        "Request to move 14:00 from 10:00",
        "Moved 14:00 from 10:00",
        "Cancelled by the guest 14:00",
    ];
    assert_eq!(story(&node).await, expected);
    assert_eq!(database.run("SELECT id FROM outbox"), "", "nobody asked to be told");
}

async fn what_the_owner_does_by_hand_is_told_too(database: Database) {
    let servers = Servers::default();
    let top = format!("{BY_WEBHOOK}\nresources = [{{ id = 'a' }}, {{ id = 'b' }}]");
    let node = Node::with(&database, [host(&top)], servers.settings());
    let act = async |action| {
        let outcome = node.server.act(&"shop".parse().unwrap(), action).await.unwrap();
        assert_eq!(servers.notices_from(&node).await.len(), 1);
        outcome.booking.unwrap()
    };
    let caller = OwnerBooking {
        request_id: "one".parse().unwrap(),
        service_id: "oil".parse().unwrap(),
        start: at("10:00"),
        guest: named("Guest One"),
        resources: Vec::new(),
        address: None,
    };
    let Booking { booking_id, sequence, .. } = act(OwnerAction::Book(caller.into())).await;
    let resource = "b".parse().unwrap();
    let Booking { booking_id, sequence, .. } =
        act(OwnerAction::Assign { booking_id, sequence, resource }).await;
    let start = at("12:00");
    let moved = act(OwnerAction::Move { booking_id, sequence, start, resources: Vec::new() }).await;
    act(OwnerAction::Cancel { booking_id: moved.booking_id }).await;

    let expected = [
        "Booked by you 10:00",
        "Reassigned 10:00",
        "Moved 12:00 from 10:00",
        "Cancelled by you 12:00",
    ];
    assert_eq!(story(&node).await, expected);
}

async fn a_change_names_no_guest_and_goes_with_its_booking(database: Database) {
    let node = Node::new(&database, "");
    let agent = node.agent("guest").await;
    let cancelled = book_as(&agent, named("Guest One")).await;
    agent.cancel(&cancelled).await.unwrap();
    book(&agent, "12:00").await.unwrap();
    assert_eq!(news(&node).await.changes[1].entry.who(), "“Guest One”");
    let stored = database.run("SELECT data FROM news");
    let principal = id("guest").0.to_string();
    assert!(stored.contains("cancelled"), "{stored}");
    assert!(!stored.contains("Guest One") && !stored.contains(&principal), "{stored}");

    // The retention is two days, from the cancellation or from the slot's end.
    node.wait(Duration::days(2));
    assert_eq!(story(&node).await, ["New booking 12:00"]);
    node.server.tidy().await.unwrap();
    assert_eq!(database.run("SELECT 'x' FROM news"), "x");

    node.wait(Duration::days(5));
    node.server.tidy().await.unwrap();
    assert_eq!(database.run("SELECT 'x' FROM news"), "", "a week is no longer recent");
    assert!(database.calendar().contains("booking"));
}

async fn the_owners_webhook_is_signed_and_tried_until_it_is_taken(database: Database) {
    let servers = Servers::default();
    servers.receiver_is_down.store(true, Ordering::SeqCst);
    let node = Node::with(&database, [host(BY_WEBHOOK)], servers.settings());
    let booked_at = node.now();
    let booked = book_as(&node.agent("guest").await, named("Guest One")).await;
    let refused = servers.notices_from(&node).await;
    let [Notice { topic: Topic::Change(change), .. }] = &refused[..] else { panic!("{refused:?}") };
    assert_eq!(change.kind, ChangeKind::Booked);
    assert_eq!(change.entry.booking, *booked.booking());
    assert_eq!(change.entry.guest, named("Guest One"));

    node.wait(Duration::minutes(1));
    let [undelivered] = news(&node).await.undelivered.try_into().unwrap();
    assert_eq!(undelivered.medium, Medium::Webhook);
    assert_eq!(undelivered.since, booked_at);
    assert_eq!(undelivered.cause, "its receiver answered 503 Service Unavailable");
    let backlogs = node.server.backlogs().await.unwrap();
    assert_eq!((backlogs.webhooks.count, backlogs.mail.count), (1, 0));
    assert_eq!(backlogs.webhooks.oldest, Duration::minutes(1));

    servers.receiver_is_down.store(false, Ordering::SeqCst);
    let time = node.time.clone();
    let restarted = Node::start(&database, [host(BY_WEBHOOK)], servers.settings(), time, 0);
    assert_eq!(servers.notices_from(&restarted).await, refused);
    assert_eq!(news(&restarted).await.undelivered, []);
    assert_eq!(restarted.server.backlogs().await.unwrap(), Default::default());
}

async fn a_stale_calendar_is_reported_once_among_nodes(database: Database) {
    let servers = Servers::default();
    let top = format!("{BY_WEBHOOK}\ncalendars = ['https://cal.example/a.ics']");
    let first = Node::with(&database, [host(&top)], servers.settings());
    let start = || Node::start(&database, [host(&top)], servers.settings(), first.time.clone(), 0);
    let second = start();
    let notices_after = async |minutes, other: &Node| {
        first.wait(Duration::minutes(minutes));
        tokio::join!(first.server.refresh_calendars(), other.server.refresh_calendars());
        first.server.tidy().await.unwrap();
        servers.notices_from(&first).await
    };

    for _outage in 0..2 {
        servers.calendar_is_down.store(false, Ordering::SeqCst);
        assert_eq!(notices_after(5, &second).await, []);
        let read_at = first.now();
        servers.calendar_is_down.store(true, Ordering::SeqCst);
        assert_eq!(notices_after(359, &second).await, [], "its copy still counts");

        let [notice] = notices_after(1, &second).await.try_into().unwrap();
        let Topic::StaleCalendar(calendar) = notice.topic else { panic!("{notice:?}") };
        assert_eq!((calendar.name.as_str(), calendar.stale_copy), ("cal.example", Some(read_at)));
        let figures = first.server.calendar_figures();
        assert_eq!((figures.count, figures.untried, figures.stale), (1, 0, 1));
        assert_eq!(figures.oldest_reading, std::time::Duration::from_secs(360 * 60));

        assert_eq!(notices_after(60, &start()).await, [], "a restart does not say it again");
    }
}

async fn mail_with_no_server_is_shown_and_goes_with_its_booking(database: Database) {
    let node = Node::new(&database, "notify = { email = 'desk@shop.example' }");
    let agent = node.agent("guest").await;
    agent.cancel(&book_as(&agent, named("Guest One")).await).await.unwrap();
    node.server.catch_up().await.unwrap();
    let [undelivered] = news(&node).await.undelivered.try_into().unwrap();
    assert_eq!(
        undelivered.sentence(|time| time.to_string()),
        "2 messages could not be mailed to you since 2027-06-01T00:00:00Z: this server was \
         started with no mail server (--smtp). Each is tried again for up to a week."
    );

    node.wait(Duration::days(2));
    node.server.tidy().await.unwrap();
    assert_eq!(database.run("SELECT body FROM outbox"), "");
}

#[test]
fn a_mistake_in_notify_names_its_line_and_its_fix() {
    for (notify, fix) in [
        ("'desk@shop.example'", "a table such as"),
        ("{ mail = 'desk@shop.example' }", "unknown field `mail`"),
        ("{ email = 'desk' }", "one bare email address"),
        ("{ email = 'Desk <desk@shop.example>' }", "one bare email address"),
        ("{ email = 'a@shop.example,b@shop.example' }", "one bare email address"),
        (r#"{ email = "a@shop.example\r\nBcc: b@shop.example" }"#, "one bare email address"),
        ("{ webhook = 'http://desk.example/' }", "an https URL"),
    ] {
        let error = host_file(&format!("notify = {notify}")).parse::<HostConfig>().unwrap_err();
        assert!(error.line == 1 && error.fix.contains(fix), "{error}");
    }
    assert!(!format!("{:?}", host(BY_WEBHOOK).config()).contains("s3cret"));
}
