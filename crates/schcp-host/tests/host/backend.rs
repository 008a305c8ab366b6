//! A host whose time is kept by a booking system of the implementer's own.

mod diary;

use schcp_host::Settings;
use schcp_types::{BookingStatus, Duration, Entry, OwnerAction, Reason};
use serde_json::{Value, json};

use self::diary::{Diary, Fault};
use crate::world::*;

crate::on_both_stores!(
    a_booking_is_held_confirmed_moved_and_cancelled_in_the_backend,
    the_backend_hears_of_each_change_in_order_and_can_answer,
    no_receipt_says_confirmed_unless_the_backend_has,
    nothing_stays_reserved_that_the_host_has_forgotten,
    a_retry_under_one_key_gets_one_reservation,
    the_backend_is_asked_only_for_what_the_host_allows,
    what_the_backend_refuses_is_neither_booked_nor_left_on_record,
    a_reservation_that_is_being_released_is_not_used_again,
    a_reservation_that_another_node_has_released_is_not_relied_on,
    a_host_with_no_backend_keeps_nothing_for_one,
);

fn shop(database: &Database, top: &str) -> (Node, Diary) {
    let backend_timeout = Duration::from_millis(300).unwrap();
    let node = Node::with(
        database,
        [host(top)],
        Settings::default().with_backend_timeout(backend_timeout),
    );
    let diary = Diary::new(&node);
    node.server.insert_with_backend(host(top), diary.clone()).unwrap();
    (node, diary)
}

fn node_with_own_clock(database: &Database, diary: &Diary) -> Node {
    let node = Node::new(database, "");
    node.server.insert_with_backend(host(""), diary.clone()).unwrap();
    node
}

fn approving() -> String {
    format!("approval = 'host'\nowner = '{}'", id("owner"))
}

/// One try at a write, with no retry.
async fn post(node: &Node, path: &str, key: &str, body: Value) -> Reply {
    let mandate = node.mandate("guest");
    node.call(node.request(&format!("POST {path}"), Some(&mandate), Some(key), &body.to_string()))
        .await
}

async fn try_hold(node: &Node, time: &str) -> Reply {
    post(node, "/holds", time, json!({ "service_id": "oil", "start": at(time) })).await
}

async fn try_confirm(node: &Node, hold: &Value) -> Reply {
    let path = format!("/holds/{}/confirm", hold["hold_id"].as_str().unwrap());
    post(node, &path, &path, json!({ "offer_sha256": hold["offer_sha256"] })).await
}

async fn later(node: &Node, minutes: u32) {
    node.wait(Duration::minutes(minutes));
    node.server.catch_up().await.unwrap();
}

async fn answer(node: &Node, entry: Entry, yes: bool) -> Result<(), schcp_types::Refusal> {
    let booking_id = entry.booking.booking_id;
    let terms = entry.question.unwrap().terms;
    let action = match yes {
        true => OwnerAction::Approve { booking_id, terms },
        false => OwnerAction::Decline { booking_id, terms },
    };
    node.server.act(&"shop".parse().unwrap(), action).await.map(drop)
}

async fn a_booking_is_held_confirmed_moved_and_cancelled_in_the_backend(database: Database) {
    let (node, diary) = shop(&database, "");
    let guest = node.agent("guest").await;
    assert_eq!(free(&guest).await, "10:00 10:30 11:00 11:30 12:00 12:30 13:00");
    assert_eq!(refused(hold(&guest, "10:15").await), Reason::SlotNotOffered);

    let offer = hold(&guest, "10:00").await.unwrap();
    assert_eq!(diary.entries(), "10:00 reserved");
    assert_eq!(refused(hold(&node.agent("other").await, "10:30").await), Reason::SlotTaken);
    let booked = guest.confirm(&offer, None).await.unwrap();
    assert_eq!(diary.entries(), "10:00 confirmed");
    assert_eq!(database.run("SELECT id FROM reservations"), "", "or it would be released later");

    guest.propose_change(&booked, at("12:00")).await.unwrap();
    let offer = guest.propose_change(&booked, at("10:30")).await.unwrap();
    assert_eq!(diary.entries(), "10:00 confirmed, 10:30 reserved");
    let moved = guest.accept_change(&booked, &offer).await.unwrap();
    assert_eq!(diary.entries(), "10:30 confirmed");

    guest.release(&hold(&guest, "13:00").await.unwrap()).await.unwrap();
    later(&node, 120).await;
    assert_eq!(diary.entries(), "10:30 confirmed");
    guest.cancel(&moved).await.unwrap();
    assert_eq!((diary.entries(), database.run("SELECT id FROM reservations")), Default::default());
}

async fn the_backend_hears_of_each_change_in_order_and_can_answer(database: Database) {
    let (node, diary) = shop(&database, &approving());
    let guest = node.agent("guest").await;
    let last_heard = || diary.state().heard.last().unwrap().clone();
    let waiting = book(&guest, "10:00").await.unwrap();
    later(&node, 120).await;
    assert_eq!(refused(hold(&guest, "10:00").await), Reason::SlotTaken, "it outlasts its hold");

    answer(&node, last_heard(), true).await.unwrap();
    assert_eq!(diary.entries(), "10:00 confirmed");
    let confirmed = guest.read(&waiting).await.unwrap();
    let offer = guest.propose_change(&confirmed, at("12:00")).await.unwrap();
    guest.accept_change(&confirmed, &offer).await.unwrap();

    // The move must not overtake the approval, which the backend fails to hear of at first.
    diary.state().faults.push_back(Fault::Fails);
    later(&node, 0).await;
    assert_eq!(diary.state().heard.len(), 1);
    later(&node, 1).await;
    assert_eq!(diary.entries(), "10:00 confirmed, 12:00 reserved");
    answer(&node, last_heard(), false).await.unwrap();
    assert_eq!(diary.entries(), "10:00 confirmed");

    let cancel = OwnerAction::Cancel { booking_id: waiting.booking().booking_id.clone() };
    node.server.act(&"shop".parse().unwrap(), cancel).await.unwrap();
    book(&guest, "14:00").await.unwrap();
    later(&node, 0).await;
    later(&node, 24 * 60).await;
    assert_eq!(diary.entries(), "");

    let heard = diary.state().heard.clone();
    let at_ten = heard.iter().filter(|entry| entry.booking.slot.start == at("10:00"));
    let story: Vec<_> =
        at_ten.map(|entry| (entry.booking.status, entry.question.is_some())).collect();
    use BookingStatus::*;
    let expected = [
        (PendingHost, true),
        (Confirmed, false),
        (Confirmed, true),
        (Confirmed, false),
        (Cancelled, false),
    ];
    assert_eq!(story, expected);
    assert_eq!(last_heard().booking.status, Lapsed);
}

async fn no_receipt_says_confirmed_unless_the_backend_has(database: Database) {
    let (node, diary) = shop(&database, "");
    let held = try_hold(&node, "10:00").await.json();
    let read = format!("GET /bookings/{}", held["hold_id"].as_str().unwrap());
    for fault in [Fault::Fails, Fault::LosesAnswer, Fault::Hangs] {
        diary.state().faults.push_back(fault);
        assert_eq!(try_confirm(&node, &held).await.reason(), Reason::TryAgain, "{fault:?}");
        let reading = node.request(&read, Some(&node.mandate("guest")), None, "");
        assert_eq!(node.call(reading).await.reason(), Reason::UnknownBooking);
    }
    assert_eq!(try_confirm(&node, &held).await.json()["booking"]["status"], "confirmed");

    // The same when it is the shop that approves.
    let node = node.restarted(&database, "", 0);
    node.server.insert_with_backend(host(&approving()), diary.clone()).unwrap();
    let guest = node.agent("guest").await;
    let waiting = book(&guest, "12:00").await.unwrap();
    later(&node, 0).await;
    let entry = diary.state().heard.iter().find(|entry| entry.question.is_some()).unwrap().clone();
    diary.state().faults.push_back(Fault::Fails);
    assert!(answer(&node, entry, true).await.unwrap_err().is(Reason::TryAgain));
    assert_eq!(guest.read(&waiting).await.unwrap().booking().status, BookingStatus::PendingHost);
    assert_eq!(diary.entries(), "10:00 confirmed, 12:00 reserved");
}

async fn nothing_stays_reserved_that_the_host_has_forgotten(database: Database) {
    let (node, diary) = shop(&database, "");
    let guest = node.agent("guest").await;
    let booked = book(&guest, "08:00").await.unwrap();
    later(&node, 0).await;

    // A reservation and a confirmation whose answers are lost, and a release that fails.
    let held = try_hold(&node, "12:00").await.json();
    diary.state().faults.extend([Fault::LosesAnswer, Fault::Hangs, Fault::Fails]);
    assert_eq!(try_hold(&node, "10:00").await.reason(), Reason::TryAgain);
    assert_eq!(try_confirm(&node, &held).await.reason(), Reason::TryAgain);
    guest.cancel(&booked).await.unwrap();
    assert_eq!(diary.entries(), "08:00 confirmed, 10:00 reserved, 12:00 confirmed");

    let node = node.restarted(&database, "", 0);
    node.server.insert_with_backend(host(""), diary.clone()).unwrap();
    later(&node, 1).await;
    assert_eq!(diary.entries(), "10:00 reserved, 12:00 confirmed", "the guest may still retry");
    node.set_skew(86_400_000);
    later(&node, 0).await;
    assert_eq!(
        diary.entries(),
        "10:00 reserved, 12:00 confirmed",
        "a wrong clock releases nothing"
    );
    node.set_skew(0);
    later(&node, 0).await;
    later(&node, 60).await;
    assert_eq!((diary.entries(), database.run("SELECT id FROM reservations")), Default::default());
    assert_eq!(try_confirm(&node, &held).await.reason(), Reason::HoldExpired);
}

async fn a_retry_under_one_key_gets_one_reservation(database: Database) {
    let (node, diary) = shop(&database, "");
    diary.state().faults.extend([Fault::LosesAnswer, Fault::Fails, Fault::Hangs]);
    for _ in 0..3 {
        assert_eq!(try_hold(&node, "10:00").await.reason(), Reason::TryAgain);
        node.wait(Duration::seconds(2));
    }
    let together = futures_util::future::join_all((0..5).map(|_| try_hold(&node, "10:00"))).await;
    assert!(together.iter().all(|reply| reply.status == 201 && reply.body == together[0].body));
    assert_eq!(diary.entries(), "10:00 reserved");

    // The backend's refusal is the request's answer, and is stored like any other.
    assert_eq!(try_hold(&node, "10:30").await.reason(), Reason::SlotTaken);
    later(&node, 10).await;
    assert_eq!(try_hold(&node, "10:30").await.reason(), Reason::SlotTaken);
}

async fn the_backend_is_asked_only_for_what_the_host_allows(database: Database) {
    let (node, diary) = shop(&database, "");
    let block = OwnerAction::Block { from: at("13:00"), to: at("14:00"), note: None };
    node.server.act(&"shop".parse().unwrap(), block).await.unwrap();
    let guest = node.agent("guest").await;
    assert_eq!(free(&guest).await, "10:00 10:30 11:00 11:30 12:00");
    let mut booked = Vec::new();
    for time in ["08:00", "09:00", "10:00"] {
        booked.push(book(&guest, time).await.unwrap());
    }

    // Any call from here on would fail, and show as a 503.
    diary.state().faults.push_back(Fault::Fails);
    let other = node.agent("other").await;
    assert_eq!(refused(hold(&other, "11:00").await), Reason::TooManyBookings, "a third of 9");
    let elsewhere = Node { peer: ([192, 0, 2, 2], 1).into(), ..node.clone() };
    assert_eq!(try_hold(&elsewhere, "13:00").await.reason(), Reason::SlotTaken);
    let cancel = format!("POST /bookings/{}/cancel", booked[0].booking().booking_id);
    let by_stranger = node.request(&cancel, Some(&node.mandate("other")), None, "{}");
    assert_eq!(node.call(by_stranger).await.reason(), Reason::UnknownBooking);
    assert_eq!(diary.state().faults.len(), 1);
}

async fn what_the_backend_refuses_is_neither_booked_nor_left_on_record(database: Database) {
    let (node, diary) = shop(&database, "");
    assert_eq!(try_hold(&node, "10:15").await.reason(), Reason::SlotNotOffered);
    assert_eq!(database.run("SELECT id FROM reservations"), "");

    let held = try_hold(&node, "10:00").await.json();
    diary.lose_everything();
    assert_eq!(try_confirm(&node, &held).await.reason(), Reason::HoldExpired);
}

async fn a_reservation_that_is_being_released_is_not_used_again(database: Database) {
    let (node, diary) = shop(&database, "");
    let held = try_hold(&node, "12:00").await.json();
    diary.state().faults.push_back(Fault::LosesAnswer);
    assert_eq!(try_hold(&node, "10:00").await.reason(), Reason::TryAgain);

    // A node whose clock is ahead finds both due, and its calls to release them fail.
    let ahead = node_with_own_clock(&database, &diary);
    diary.state().faults.extend([Fault::Fails, Fault::Fails]);
    later(&ahead, 0).await;
    later(&ahead, 60).await;
    assert_eq!(diary.state().faults.len(), 0);

    assert_eq!(try_hold(&node, "10:00").await.reason(), Reason::TryAgain);
    assert_eq!(try_confirm(&node, &held).await.reason(), Reason::HoldExpired);
    assert_eq!(diary.entries(), "10:00 reserved, 12:00 reserved");
}

async fn a_reservation_that_another_node_has_released_is_not_relied_on(database: Database) {
    let (node, diary) = shop(&database, "");
    let ahead = node_with_own_clock(&database, &diary);
    let held = try_hold(&node, "12:00").await.json();
    later(&ahead, 0).await;

    diary.state().faults.push_back(Fault::AnswersLate);
    let releasing = diary.answer_late(later(&ahead, 60));
    let (overtaken, ()) = tokio::join!(try_hold(&node, "10:00"), releasing);
    assert_eq!(diary.entries(), "");
    assert_eq!(overtaken.reason(), Reason::TryAgain);

    // A call to the backend would fail, and show as a 503.
    diary.state().faults.push_back(Fault::Fails);
    assert_eq!(try_confirm(&node, &held).await.reason(), Reason::HoldExpired);
}

async fn a_host_with_no_backend_keeps_nothing_for_one(database: Database) {
    let node = Node::new(&database, "");
    let guest = node.agent("guest").await;
    hold(&guest, "12:00").await.unwrap();
    guest.cancel(&book(&guest, "10:00").await.unwrap()).await.unwrap();
    assert_eq!(
        database.run("SELECT host FROM reservations UNION ALL SELECT host FROM changes"),
        ""
    );
}
