//! A booking's life.

use schcp_client::Error;
use schcp_engine::Host;
use schcp_host::Settings;
use schcp_types::{
    Approved, BookingStatus, Constraints, Duration, Guest, HoldRequest, OwnerAction, Place,
    PlaceKind, Reason, Remedy,
};
use serde_json::json;

use crate::world::*;

crate::on_both_stores!(
    a_booking_is_held_confirmed_moved_and_cancelled,
    a_hold_ends_when_released_or_expired,
    a_host_can_need_the_person_to_sign_each_offer,
    an_open_ended_visit_needs_an_address_and_cannot_move,
    a_long_window_comes_in_pages,
    old_receipts_verify_after_a_key_rotation,
    personal_details_are_erased_when_retention_ends,
);

async fn a_booking_is_held_confirmed_moved_and_cancelled(database: Database) {
    let agent = Node::new(&database, "").agent("person").await;
    let untouched = free(&agent).await;
    let offer = hold(&agent, "11:30").await.unwrap();
    let lines: Vec<_> =
        offer.claims().lines.as_deref().unwrap().iter().map(|line| line.amount.amount()).collect();
    assert_eq!(
        (lines.join(" "), offer.claims().total),
        ("89.00 0.50 11.64".into(), "101.14 CAD".parse().ok())
    );

    assert_eq!(agent.find(&offer).await, Ok(None));
    let booked = agent.confirm(&offer, None).await.unwrap();
    assert_eq!(agent.find(&offer).await.unwrap().unwrap().booking(), booked.booking());
    assert_eq!(
        (booked.booking().sequence, booked.claims().consent.approved),
        (0, Approved::Limits)
    );
    assert_eq!(free(&agent).await, "10:00 10:15 10:30 12:30 12:45 13:00");
    assert_eq!(refused(agent.release(&offer).await), Reason::HoldConfirmed);
    assert_eq!(refused(agent.propose_change(&booked, at("11:30")).await), Reason::SlotNotOffered);

    // A later proposal replaces the earlier one, and may overlap the booking itself.
    let replaced = agent.propose_change(&booked, at("13:00")).await.unwrap();
    assert_eq!(free(&agent).await, "10:00 10:15 10:30");
    let change = agent.propose_change(&booked, at("11:45")).await.unwrap();
    assert_eq!(refused(agent.accept_change(&booked, &replaced).await), Reason::ContractMismatch);
    let moved = agent.accept_change(&booked, &change).await.unwrap();
    assert_eq!(
        (moved.booking().sequence, moved.booking().event.start.to_string()),
        (1, "2027-06-07T11:45:00".into())
    );
    assert_eq!(free(&agent).await, "10:00 10:15 10:30 10:45 12:45 13:00");

    agent.propose_change(&moved, at("10:00")).await.unwrap();
    let cancelled = agent.cancel(&moved).await.unwrap();
    assert_eq!(
        (cancelled.booking().status, cancelled.booking().sequence),
        (BookingStatus::Cancelled, 2)
    );
    assert_eq!(agent.cancel(&cancelled).await.unwrap().booking(), cancelled.booking());
    assert_eq!(refused(agent.propose_change(&cancelled, at("10:00")).await), Reason::BookingEnded);
    assert_eq!(free(&agent).await, untouched);
}

async fn a_hold_ends_when_released_or_expired(database: Database) {
    let node = Node::new(&database, "");
    let (first, second) = (node.agent("first").await, node.agent("second").await);
    let released = hold(&first, "10:00").await.unwrap();
    assert_eq!(refused(hold(&second, "10:45").await), Reason::SlotTaken);
    assert_eq!((first.release(&released).await, first.release(&released).await), (Ok(()), Ok(())));
    assert_eq!(refused(first.confirm(&released, None).await), Reason::HoldReleased);

    let expired = hold(&second, "10:45").await.unwrap();
    node.wait(Duration::seconds(599));
    assert_eq!(refused(hold(&first, "10:00").await), Reason::SlotTaken);
    node.wait(Duration::seconds(1));
    assert_eq!(refused(second.confirm(&expired, None).await), Reason::HoldExpired);

    let booked = book(&first, "10:00").await.unwrap();
    let change = first.propose_change(&booked, at("12:00")).await.unwrap();
    node.wait(Duration::minutes(10));
    assert_eq!(refused(first.accept_change(&booked, &change).await), Reason::HoldExpired);
    node.wait(at("10:00").since(node.now()));
    assert_eq!(refused(first.propose_change(&booked, at("12:00")).await), Reason::BookingStarted);
}

async fn a_host_can_need_the_person_to_sign_each_offer(database: Database) {
    let node = Node::new(&database, "closed_mandate = 'always'");
    let agent = node.agent("person").await;
    let approved = |error: Error| {
        let Error::Refused(refusal) = error else { panic!("{error}") };
        let Remedy::ApproveOffer { offer_sha256 } = refusal.remedies[0] else {
            panic!("{refusal}")
        };
        assert!(refusal.is(Reason::OfferApprovalRequired));
        let closed = Constraints { offer_sha256: Some(offer_sha256), ..Constraints::default() };
        agent.with_mandate(node.grant(EVERY_SCOPE, closed).sign(&key("person")).unwrap()).unwrap()
    };
    // Each retry is under the same idempotency key, so the 403 cannot have been stored.
    let offer = hold(&agent, "10:00").await.unwrap();
    let booked = approved(agent.confirm(&offer, None).await.unwrap_err())
        .confirm(&offer, None)
        .await
        .unwrap();
    let change = agent.propose_change(&booked, at("12:00")).await.unwrap();
    let moved = approved(agent.accept_change(&booked, &change).await.unwrap_err())
        .accept_change(&booked, &change)
        .await
        .unwrap();
    assert_eq!(
        [booked, moved].map(|receipt| receipt.claims().consent.approved),
        [Approved::Offer; 2]
    );
}

fn visit(address: Option<&str>) -> HoldRequest {
    let place = address.map(|address| Place {
        kind: PlaceKind::Guest,
        name: None,
        address: address.parse().ok(),
    });
    HoldRequest { service_id: "visit".parse().unwrap(), start: at("10:00"), ttl: None, place }
}

async fn an_open_ended_visit_needs_an_address_and_cannot_move(database: Database) {
    let agent = Node::new(&database, "").agent("person").await;
    assert_eq!(refused(agent.hold(&visit(None)).await), Reason::InvalidPlace);
    let booked = agent
        .confirm(&agent.hold(&visit(Some("'); DROP TABLE records; --"))).await.unwrap(), None)
        .await
        .unwrap();
    assert_eq!((booked.booking().slot.end, booked.booking().total), (None, None));
    assert!(free(&agent).await.starts_with("11:00"));
    assert_eq!(refused(agent.propose_change(&booked, at("12:00")).await), Reason::NotMovable);
}

async fn a_long_window_comes_in_pages(database: Database) {
    let agent = Node::new(&database, "").agent("person").await;
    let slots = agent
        .slots(&"oil".parse().unwrap(), at("00:00")..at("00:00") + Duration::days(30))
        .await
        .unwrap();
    assert_eq!(slots.len(), 30 * 37);
}

async fn old_receipts_verify_after_a_key_rotation(database: Database) {
    let before = Node::new(&database, "");
    let booked = book(&before.agent("person").await, "10:00").await.unwrap();

    let rotated = Host::new(
        host_file("").parse().unwrap(),
        key("next"),
        vec![key("host").public_key().to_jwk()],
    )
    .unwrap();
    let after = Node::with(&database, [rotated], Settings::default());
    let agent = after.agent("person").await;
    assert_eq!(
        schcp_contracts::Receipt::verify(booked.token(), agent.host().keys()).as_ref(),
        Ok(&booked)
    );

    // An agent that knows only the old key reads discovery again when it meets the new one.
    let stale = schcp_client::Agent::new(
        after.client(after.clone()),
        before.agent("person").await.host().clone(),
        key("agent"),
    );
    let again = stale.with_mandate(after.mandate("person")).unwrap().read(&booked).await.unwrap();
    assert!(again.booking() == booked.booking() && again.token() != booked.token());
}

async fn personal_details_are_erased_when_retention_ends(database: Database) {
    let node = Node::new(&database, "");
    let agent = node.agent("person").await;
    let guest = Guest { email: "private@example.com".parse().ok(), ..Guest::default() };
    let booked = agent
        .confirm(&agent.hold(&visit(Some("1 Private Road"))).await.unwrap(), Some(guest))
        .await
        .unwrap();

    node.wait((at("10:00") + Duration::days(2) - Duration::seconds(1)).since(node.now()));
    node.server.tidy().await.unwrap();
    assert!(
        agent.read(&booked).await.is_ok() && database.calendar().contains("private@example.com")
    );

    node.wait(Duration::seconds(1));
    assert_eq!(refused(agent.read(&booked).await), Reason::UnknownBooking);
    node.wait(Duration::minutes(11));
    node.server.tidy().await.unwrap();
    assert_eq!(
        database.calendar()
            + &database.run("SELECT id FROM answers UNION ALL SELECT id FROM nonces"),
        ""
    );

    if let Database::Sqlite(folder) = &database {
        for file in folder.path().read_dir().unwrap() {
            let bytes = std::fs::read(file.unwrap().path()).unwrap();
            assert!(!String::from_utf8_lossy(&bytes).to_lowercase().contains("private"));
        }
    }
}

#[tokio::test]
async fn an_answer_is_202_exactly_when_something_waits() {
    for (approval, statuses) in [("", [201, 200, 200]), ("approval = 'host'", [202, 202, 200])] {
        let database = Database::sqlite();
        let node = Node::new(&database, &format!("{approval}\nowner = '{}'", id("owner")));
        let (guest, mandate) = (node.agent("person").await, node.mandate("person"));
        let post = async |route: String, body: serde_json::Value| {
            let line = format!("POST {route}");
            node.call(node.request(&line, Some(&mandate), None, &body.to_string())).await.status
        };
        let offer = hold(&guest, "10:00").await.unwrap();
        let (hold_id, terms) = (&offer.claims().hold_id, offer.sha256());
        let confirmed =
            post(format!("/holds/{hold_id}/confirm"), json!({ "offer_sha256": terms })).await;
        if !approval.is_empty() {
            let approve = OwnerAction::Approve { booking_id: hold_id.clone().into(), terms };
            node.server.act(&"shop".parse().unwrap(), approve).await.unwrap();
        }
        let booked = guest.find(&offer).await.unwrap().unwrap();
        let change = guest.propose_change(&booked, at("12:00")).await.unwrap();
        let change =
            json!({ "sequence": booked.booking().sequence, "offer_sha256": change.sha256() });
        let changed = post(format!("/bookings/{hold_id}/change"), change).await;
        let cancelled = post(format!("/bookings/{hold_id}/cancel"), json!({})).await;
        assert_eq!([confirmed, changed, cancelled], statuses);
    }
}
