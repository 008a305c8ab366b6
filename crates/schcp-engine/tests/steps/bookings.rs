//! Holds, bookings and moves.

use schcp_types::{BookingStatus, HoldStatus};

use super::*;

const SHOP: &str = "phone = '555'";
const APPROVING: &str = "phone = '555'\napproval = 'host'";

impl Desk {
    fn book(&self) -> BookingRecord {
        self.confirm(self.hold(), Value::Null).unwrap()
    }

    fn change(&self, record: &BookingRecord) -> Result<BookingRecord, Refusal> {
        let offer =
            record.proposal.as_ref().map_or(Sha256Digest::of(""), |it| it.proposal.offer_sha256);
        let request = json!({ "sequence": record.booking.sequence, "offer_sha256": offer });
        Ok(self.host.change(record.clone(), &typed(request), self.call())?.record)
    }
}

#[test]
fn a_place_is_of_the_services_kind_and_says_where() {
    let desk = Desk::new(SHOP);
    assert!(desk.hold_at("hour", json!({ "kind": "elsewhere", "address": "1 Road" })).is_ok());
    for (service, place) in [
        ("hour", json!({ "kind": "elsewhere" })),
        ("hour", json!({ "kind": "guest", "address": "1 Road" })),
        ("visit", json!({ "kind": "guest", "name": "Home" })),
        ("visit", json!({ "kind": "elsewhere", "address": "1 Road" })),
    ] {
        assert_eq!(reason(desk.hold_at(service, place.clone())), "invalid_place", "{place}");
    }
}

#[test]
fn every_step_needs_its_scope() {
    let desk = Desk::new(SHOP);
    let (powerless, booked) = (desk.powerless(), desk.offered(&desk.book(), "12:00"));
    let reasons = [
        reason(powerless.hold_at("hour", json!({ "kind": "elsewhere", "name": "Here" }))),
        reason(powerless.host.release(desk.hold(), powerless.call())),
        reason(powerless.confirm(desk.hold(), Value::Null)),
        reason(powerless.propose(&booked, "14:00")),
        reason(powerless.change(&booked)),
        reason(powerless.cancel(&booked)),
    ];
    assert_eq!(reasons, ["scope_missing"; 6]);
}

#[test]
fn only_a_hold_that_is_held_is_confirmed() {
    let (desk, late) = (Desk::new(SHOP), Desk::new(SHOP).at("08:10"));
    let released = desk.host.release(desk.hold(), desk.call()).unwrap();
    assert_eq!(reason(desk.confirm(released, Value::Null)), "hold_released");
    assert_eq!(reason(late.confirm(desk.hold(), Value::Null)), "hold_expired");
    assert_eq!(
        late.host.release(desk.hold(), late.call()).unwrap().hold.status,
        HoldStatus::Expired
    );
}

#[test]
fn only_a_final_booking_that_has_not_started_moves() {
    let (desk, approving) = (Desk::new(SHOP), Desk::new(APPROVING));
    let booked = desk.offered(&desk.book(), "12:00");
    for (desk, record, expected) in [
        (&desk, desk.cancel(&booked).unwrap(), "booking_ended"),
        (&desk, approving.book(), "booking_not_final"),
        (&desk.at("10:00"), booked.clone(), "booking_started"),
        (&approving, approving.change(&booked).unwrap(), "change_pending"),
    ] {
        assert_eq!(
            [reason(desk.propose(&record, "14:00")), reason(desk.change(&record))],
            [expected; 2]
        );
    }
    assert_eq!(reason(desk.propose(&booked, "10:00")), "slot_not_offered");
    assert_eq!(reason(desk.at("08:10").change(&booked)), "hold_expired");
    let other = typed(json!({ "sequence": 0, "offer_sha256": booked.booking.offer_sha256 }));
    assert_eq!(reason(desk.host.change(booked, &other, desk.call())), "contract_mismatch");
}

#[test]
fn a_change_offer_keeps_the_retention_that_was_agreed() {
    let booked = Desk::new("phone = '555'\nretention = 'P2D'").book();
    let offer = Desk::new("phone = '555'\nretention = 'P9D'").propose(&booked, "12:00").unwrap();
    let offer = canonical_jose::UnverifiedJws::parse(offer.proposal.offer.as_str()).unwrap();
    let claims: Value = serde_json::from_slice(offer.unverified_payload()).unwrap();
    assert_eq!(claims["retention"], "P2D");
}

#[test]
fn the_owner_answers_only_what_was_asked_and_what_has_ended_stays_so() {
    let desk = Desk::new(APPROVING);
    let (host, now, waiting) = (&desk.host, desk.now, desk.book());
    let (terms, other) = (waiting.booking.offer_sha256, Sha256Digest::of("other terms"));
    assert_eq!(reason(host.approve(waiting.clone(), other, now)), "nothing_waits");
    assert_eq!(reason(host.decline(waiting.clone(), other, now)), "nothing_waits");

    let declined = host.decline(waiting.clone(), terms, now).unwrap().record;
    assert_eq!(declined.booking.status, BookingStatus::Declined);
    assert_eq!(reason(desk.cancel(&declined)), "booking_ended");
    assert_eq!(reason(host.cancel_as_owner(declined, None, now)), "booking_ended");

    let cancelled = desk.cancel(&waiting).unwrap();
    assert_eq!(desk.cancel(&cancelled).unwrap(), cancelled);
    let again = host.cancel_as_owner(cancelled.clone(), None, now).unwrap();
    assert_eq!((again.record, again.news.len()), (cancelled, 0));
}
