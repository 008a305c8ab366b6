//! Bookings that the owner makes, moves and reassigns.

use schcp_engine::Placement;
use schcp_types::{Label, OwnerBooking};

use super::*;

fn salon() -> Host {
    let file = "id = 'h'\nname = 'H'\nurl = 'https://h.example'\ntimezone = 'UTC'\nphone = '555'
        hours = { mon-sun = '08:00-18:00' }\nresources = [{ id = 'ana' }, { id = 'ben' }]
        services = [{ id = 'cut', name = 'Cut', duration = 'PT1H' }]";
    Host::new(file.parse().unwrap(), key("host"), Vec::new()).unwrap()
}

/// Books Ana at 10:00, but for `changes` to the request.
fn book(host: &Host, changes: Value, now: &str) -> Result<BookingRecord, Refusal> {
    let mut request = json!({
        "request_id": "r", "service_id": "cut", "start": at("10:00"), "guest": { "name": "Al" },
        "resources": ["ana"],
    });
    request.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    let request: OwnerBooking = typed(request);
    host.book_as_owner("b".parse().unwrap(), &request, &Busy::default(), at(now))
}

#[test]
fn an_owners_booking_is_at_a_whole_second_that_has_not_passed_and_at_the_services_place() {
    let host = salon();
    book(&host, json!({}), "10:59").unwrap();
    assert_eq!(reason(book(&host, json!({}), "11:00")), "slot_not_offered");
    let fraction = json!({ "start": "2027-06-07T10:00:00.500Z" });
    assert_eq!(reason(book(&host, fraction, "08:00")), "slot_not_offered");
    assert_eq!(reason(book(&host, json!({ "address": "1 Road" }), "08:00")), "invalid_place");
}

#[test]
fn the_owner_changes_only_a_booking_that_stands_as_they_saw_it() {
    let host = salon();
    let booked = book(&host, json!({}), "08:00").unwrap();
    let cancelled = host.cancel_as_owner(booked.clone(), None, at("08:00")).unwrap().record;
    let with_backend = salon().with_backend(40);
    let ben: [Label; 1] = ["ben".parse().unwrap()];
    let to = Placement { start: at("12:00"), resources: &ben };
    let busy = Busy::default();

    for (host, record, sequence, now, expected) in [
        (&host, &booked, 1, "08:00", "stale_sequence"),
        (&host, &booked, 0, "11:00", "booking_over"),
        (&host, &cancelled, 1, "11:00", "booking_ended"),
        (&with_backend, &booked, 0, "08:00", "kept_by_backend"),
    ] {
        let moved = host.move_as_owner(record.clone(), sequence, to, &busy, at(now));
        let assigned = host.assign(record.clone(), sequence, &ben[0], &busy, at(now));
        assert_eq!([reason(moved), reason(assigned)], [expected; 2]);
    }

    let same_time = Placement { start: at("10:00"), ..to };
    let moved = host.move_as_owner(booked, 0, same_time, &busy, at("08:00")).unwrap().record;
    assert_eq!(moved.occupied.unwrap().joined_ids(), "ben");
}

#[test]
fn an_open_ended_booking_is_over_when_the_time_kept_for_it_ends() {
    let host = salon();
    let mut booking = book(&host, json!({}), "08:00").unwrap().booking;
    booking.slot.end = None;
    assert_eq!(["10:59", "11:00"].map(|now| host.is_over(&booking, at(now))), [false, true]);
}

#[test]
fn assigning_the_same_resource_again_changes_nothing_even_from_a_stale_page() {
    let host = salon();
    let booked = book(&host, json!({}), "08:00").unwrap();
    let ana = "ana".parse().unwrap();
    let again = host.assign(booked.clone(), 7, &ana, &Busy::default(), at("08:00")).unwrap();
    assert_eq!(again.record.occupied, booked.occupied);
}

#[test]
fn an_owner_may_name_a_resource_twice_and_is_told_which_there_are() {
    let host = salon();
    let twice = book(&host, json!({ "resources": ["ben", "ben"] }), "08:00").unwrap();
    assert_eq!(twice.occupied.unwrap().joined_ids(), "ben");

    let unknown = book(&host, json!({ "resources": ["cy"] }), "08:00").unwrap_err();
    assert_eq!(unknown.reason.as_str(), "unsuitable_resource");
    assert_eq!(unknown.message, "there is no resource cy; the ids are ana, ben");
}

#[test]
fn an_owners_booking_at_a_guests_place_keeps_the_address() {
    let host = Desk::new("phone = '555'").host;
    let visit = json!({ "service_id": "visit", "resources": [], "address": "1 Road" });
    let booked = book(&host, visit, "08:00").unwrap();
    assert_eq!(json!(booked.booking.place), json!({ "kind": "guest", "address": "1 Road" }));
}
