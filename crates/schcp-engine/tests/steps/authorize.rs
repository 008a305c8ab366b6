//! A caller that forgets to check the record's owner, the action or a deadline gets a refusal.

use schcp_auth::Route;
use schcp_types::BookingStatus;
use serde_json::{Value, json};

use super::*;

const SHOP: &str = "phone = '555'\nmeetings = true";
const APPROVING: &str = "phone = '555'\napproval = 'host'\nanswer_within = 'PT30M'";
const ANY_TOKEN: &str = "e30.e30.c2ln";

/// The reason that each step on a booking refuses `desk`'s guest for.
fn refusals(desk: &Desk, record: &BookingRecord) -> Vec<String> {
    let Desk { host, .. } = desk;
    let call = desk.call();
    let hash = record.booking.offer_sha256;
    let change = typed(json!({ "sequence": 0, "offer_sha256": hash }));
    let commit = typed(json!({ "contract_sha256": hash, "acceptances": [ANY_TOKEN] }));
    let revise = typed(json!({ "sequence": 0, "meeting": ANY_TOKEN }));
    vec![
        reason(desk.cancel(record)),
        reason(desk.propose(record, "12:00")),
        reason(host.change(record.clone(), &change, call)),
        reason(host.commit(record.clone(), &commit, call)),
        reason(host.revise(record.clone(), &revise, &[], call)),
    ]
}

#[test]
fn nothing_of_one_principal_exists_for_another() {
    let desk = Desk::new(SHOP);
    let held = desk.hold();
    let record = desk.confirm(held.clone(), Value::Null).unwrap();
    let stranger = desk.as_person("stranger");

    assert_eq!(reason(stranger.confirm(held.clone(), Value::Null)), "unknown_hold");
    assert_eq!(reason(stranger.host.release(held, stranger.call())), "unknown_hold");
    assert_eq!(refusals(&stranger, &record), ["unknown_booking"; 5]);
    let id = record.booking.booking_id.clone();
    for route in [Route::Read(id.clone()), Route::Accept(id)] {
        let reply = stranger.host.reply(&route, record.clone(), stranger.call());
        assert_eq!(reason(reply), "unknown_booking");
    }
    // Only the calendar's owner may accept, and the guest is not that.
    let accept = typed(json!({ "acceptance": ANY_TOKEN }));
    assert_eq!(reason(desk.host.accept(record, &accept, desk.call())), "unknown_booking");
}

#[test]
fn a_deadline_that_has_come_holds_though_nobody_applied_it() {
    let desk = Desk::new(APPROVING);
    let waiting = desk.confirm(desk.hold(), Value::Null).unwrap();
    let terms = waiting.booking.offer_sha256;
    let late = desk.at("08:30");

    assert_eq!(refusals(&late, &waiting), ["booking_ended"; 5]);
    assert_eq!(reason(late.host.approve(waiting.clone(), terms, late.now)), "nothing_waits");
    assert_eq!(reason(late.host.decline(waiting.clone(), terms, late.now)), "nothing_waits");
    assert_eq!(reason(late.host.cancel_as_owner(waiting.clone(), None, late.now)), "booking_ended");
    let read = Route::Read(waiting.booking.booking_id.clone());
    let reply = late.host.reply(&read, waiting, late.call()).unwrap();
    assert_eq!(reply.booking.status, BookingStatus::Lapsed);
}

#[test]
fn a_mandate_that_was_verified_earlier_or_elsewhere_does_nothing() {
    let desk = Desk::new(SHOP);
    let record = desk.confirm(desk.hold(), Value::Null).unwrap();
    let cancel = typed(json!({}));

    let tomorrow = Call { now: desk.now + Duration::days(1), ..desk.call() };
    assert_eq!(reason(desk.host.cancel(record.clone(), &cancel, tomorrow)), "mandate_expired");

    let other =
        "id = 'o'\nname = 'O'\nurl = 'https://o.example'\ntimezone = 'UTC'\nphone = '1'\nhours = {}
        services = [{ id = 'hour', name = 'Hour', duration = 'PT1H' }]";
    let other = Host::new(other.parse().unwrap(), key("other"), Vec::new()).unwrap();
    assert_eq!(reason(other.cancel(record, &cancel, desk.call())), "wrong_audience");
}
