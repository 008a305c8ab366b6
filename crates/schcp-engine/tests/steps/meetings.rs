//! A meeting at the owner's calendar, which the guest organizes.

use schcp_contracts::{Acceptance, Contract, Rule};
use schcp_types::{BookingStatus, UnixTime};

use super::*;

const CALENDAR: &str = "kind = 'person'";

/// Names `offer`, for an hour from `start`, with `changes` to its claims.
fn contract(offer: Sha256Digest, start: &str, changes: Value) -> Contract {
    let calendar = json!({ "endpoint": "https://h.example/schcp", "service_id": "hour", "offer_sha256": offer });
    let mut claims = json!({
        "iss": id("guest"), "iat": UnixTime::from(at("08:00")), "meeting_id": "m", "revision": 1,
        "title": "Talk", "slot": { "start": at(start), "end": at(start) + Duration::minutes(60) },
        "place": { "kind": "elsewhere", "name": "The park" }, "deadline": at("09:00"),
        "members": [{ "name": id("guest") }, { "name": id("owner"), "calendar": calendar }],
    });
    claims.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    Contract::issue(typed(claims), &key("guest")).unwrap()
}

fn yes(contract: &Contract, time: &str) -> Value {
    let asked = contract.asks(at(time)).next().unwrap();
    json!(Acceptance::by_person(&asked, &key("owner"), at(time)).unwrap().token())
}

/// The terms of the change offer in `record`, as revision number `revision`.
fn moving(record: &BookingRecord, start: &str, revision: u32) -> Contract {
    contract(
        record.proposal.as_ref().unwrap().proposal.offer_sha256,
        start,
        json!({ "revision": revision }),
    )
}

impl Desk {
    fn join(&self, changes: Value) -> Result<(BookingRecord, Contract), Refusal> {
        let contract = contract(self.hold().hold.offer_sha256, "10:00", changes);
        Ok((self.confirm(self.hold(), json!(contract.token()))?, contract))
    }

    fn accept(&self, record: &BookingRecord, yes: Value) -> Result<BookingRecord, Refusal> {
        let request = typed(json!({ "acceptance": yes }));
        Ok(self.host.accept(record.clone(), &request, self.as_person("owner").call())?.record)
    }

    fn commit(
        &self,
        record: &BookingRecord,
        contract: &Contract,
    ) -> Result<BookingRecord, Refusal> {
        let request = json!({ "contract_sha256": contract.sha256(), "acceptances": [yes(contract, "08:00")] });
        Ok(self.host.commit(record.clone(), &typed(request), self.call())?.record)
    }

    fn revise(
        &self,
        record: &BookingRecord,
        contract: &Contract,
    ) -> Result<BookingRecord, Refusal> {
        let request = json!({ "sequence": record.booking.sequence, "meeting": contract.token() });
        Ok(self.host.revise(record.clone(), &typed(request), &[], self.call())?.record)
    }
}

fn confirmed() -> (Desk, BookingRecord, Contract) {
    let desk = Desk::new(CALENDAR);
    let (record, contract) = desk.join(json!({})).unwrap();
    let record = desk.commit(&record, &contract).unwrap();
    (desk, record, contract)
}

#[test]
fn a_contract_is_taken_only_on_this_offer_and_in_its_time() {
    let desk = Desk::new(CALENDAR);
    let dated = |seconds| json!({ "iat": UnixTime::from(desk.now + Duration::seconds(seconds)) });
    assert!(desk.join(dated(60)).is_ok());
    assert_eq!(reason(desk.join(dated(61))), "meeting_invalid");
    assert_eq!(reason(desk.at("09:00").join(json!({}))), "deadline_passed");
    let place = json!({ "place": { "kind": "elsewhere", "name": "The beach" } });
    assert_eq!(reason(desk.join(place)), "contract_mismatch");

    let shop = Desk::new("phone = '555'\nmeetings = false");
    let (held, calendar) = (shop.hold(), contract(Sha256Digest::of(""), "10:00", json!({})));
    let mut members = json!(calendar.claims().members);
    let mut own = members[1].clone();
    (own["name"], own["business"]) = ("urn:schcp:host:h".into(), true.into());
    own["calendar"]["offer_sha256"] = json!(held.hold.offer_sha256);
    members[1]["calendar"]["endpoint"] = "https://owner.example/schcp".into();
    let members = json!({ "members": [members[0], members[1], own] });
    let joined = Desk::new("phone = '555'\nmeetings = true").join(members.clone());
    assert_eq!(joined.unwrap().0.booking.status, BookingStatus::Tentative);
    assert_eq!(reason(shop.join(members)), "meeting_invalid");
}

#[test]
fn every_step_needs_its_scope_and_a_booking_that_has_not_ended() {
    let desk = Desk::new(CALENDAR);
    let (waiting, first) = desk.join(json!({})).unwrap();
    let second = contract(waiting.booking.offer_sha256, "10:00", json!({ "revision": 2 }));
    for (desk, record, expected) in [
        (&desk.powerless(), &waiting, "scope_missing"),
        (&desk, &desk.cancel(&waiting).unwrap(), "booking_ended"),
    ] {
        let outcomes = [
            desk.accept(record, yes(&first, "08:00")),
            desk.commit(record, &first),
            desk.revise(record, &second),
        ];
        assert_eq!(outcomes.map(reason), [expected; 3]);
    }
    assert_eq!(reason(desk.commit(&waiting, &second)), "contract_mismatch");
}

#[test]
fn a_yes_is_signed_once_and_while_the_meeting_waits() {
    let desk = Desk::new(CALENDAR);
    let (waiting, contract) = desk.join(json!({})).unwrap();
    assert_eq!(
        reason(desk.host.approve(waiting.clone(), contract.sha256(), desk.now)),
        "person_required"
    );
    let accepted = desk.accept(&waiting, yes(&contract, "08:00")).unwrap();
    assert_eq!(accepted.booking.status, BookingStatus::Tentative);
    assert_eq!(desk.accept(&accepted, yes(&contract, "08:01")).unwrap(), accepted);
    assert_eq!(
        reason(desk.host.decline(accepted.clone(), contract.sha256(), desk.now)),
        "nothing_waits"
    );

    let committed = desk.commit(&accepted, &contract).unwrap();
    assert_eq!(desk.commit(&committed, &contract).unwrap(), committed);
    assert_eq!(reason(desk.accept(&committed, yes(&contract, "08:00"))), "meeting_invalid");

    let offered = desk.offered(&committed, "12:00");
    let second = moving(&offered, "12:00", 2);
    let revised =
        desk.accept(&desk.revise(&offered, &second).unwrap(), yes(&second, "08:00")).unwrap();
    assert_eq!(revised.booking.status, BookingStatus::Confirmed);
    assert_eq!(reason(desk.host.decline(revised, second.sha256(), desk.now)), "nothing_waits");
}

#[test]
fn a_revision_follows_the_latest_contract_and_names_a_live_offer() {
    let (desk, record, first) = confirmed();
    let offered = desk.offered(&record, "12:00");
    let second = moving(&offered, "12:00", 2);
    assert_eq!(reason(desk.at("10:00").revise(&offered, &second)), "booking_started");
    assert_eq!(reason(desk.at("08:10").revise(&offered, &second)), "hold_expired");
    assert_eq!(reason(desk.revise(&offered, &moving(&offered, "12:00", 1))), "meeting_invalid");
    let unknown = contract(Sha256Digest::of(""), "12:00", json!({ "revision": 3 }));
    assert_eq!(reason(desk.at("08:10").revise(&offered, &unknown)), "contract_mismatch");
    let stale = typed(json!({ "sequence": 0, "meeting": second.token() }));
    assert_eq!(
        reason(desk.host.revise(offered.clone(), &stale, &[], desk.call())),
        "stale_sequence"
    );
    let change = typed(
        json!({ "sequence": 1, "offer_sha256": offered.proposal.as_ref().unwrap().proposal.offer_sha256 }),
    );
    assert_eq!(reason(desk.host.change(offered.clone(), &change, desk.call())), "not_movable");

    let same_time = contract(record.booking.offer_sha256, "10:00", json!({ "revision": 2 }));
    assert!(desk.revise(&offered, &same_time).is_ok());
    let revised = desk.revise(&offered, &second).unwrap();
    assert_eq!(reason(desk.propose(&revised, "14:00")), "change_pending");
    assert!(desk.revise(&revised, &moving(&offered, "12:00", 3)).is_ok());
    let named = desk.revise(&revised, &unknown).unwrap_err().details.unwrap().offer_sha256;
    assert_eq!(named, Some(record.booking.offer_sha256));
    assert_eq!(desk.revise(&revised, &first).unwrap(), record);

    // Only a committed contract withdraws anything.
    let (waiting, first) = desk.join(json!({})).unwrap();
    assert_eq!(reason(desk.revise(&waiting, &first)), "meeting_invalid");
}

#[test]
fn a_rule_is_the_owners_for_this_hosts_key_and_has_not_expired() {
    let host = Desk::new(CALENDAR).host;
    let usable = |person, agent, time| {
        let exp = UnixTime::from(at("09:00"));
        let claims = json!({ "iss": id(person), "iat": 0, "exp": exp, "jti": "r", "cnf": { "jkt": id(agent).0 }, "timezone": "UTC" });
        host.usable_rule(Rule::issue(typed(claims), &key(person)).unwrap().token(), at(time))
    };
    assert!(usable("owner", "host", "08:59").is_ok());
    let unusable = [
        usable("guest", "host", "08:00"),
        usable("owner", "agent", "08:00"),
        usable("owner", "host", "09:00"),
    ];
    assert_eq!(unusable.map(reason), ["acceptance_invalid"; 3]);
}

#[test]
fn a_meeting_waits_until_its_deadline_and_only_for_an_owner_who_has_not_said_yes() {
    let (desk, record, first) = confirmed();
    let exp = UnixTime::from(at("09:00"));
    let rule = json!({ "iss": id("owner"), "iat": 0, "exp": exp, "jti": "r", "cnf": { "jkt": id("host").0 }, "timezone": "UTC" });
    let rules = [Rule::issue(typed(rule), &key("owner")).unwrap()];
    let request = json!({ "offer_sha256": record.booking.offer_sha256, "meeting": first.token() });
    let confirmed = desk.host.confirm(desk.hold(), typed(request), &rules, Ok(()), desk.call());
    let booking = confirmed.unwrap().1.booking;
    assert_eq!((booking.status, booking.answer_by), (BookingStatus::Tentative, Some(at("09:00"))));

    let second = contract(record.booking.offer_sha256, "10:00", json!({ "revision": 2 }));
    let revised = desk.revise(&record, &second).unwrap();
    let is_asked = |principal| {
        desk.host.entry(BookingRecord { principal, ..revised.clone() }, None).question.is_some()
    };
    assert_eq!([id("guest"), id("owner")].map(is_asked), [true, false]);
}

#[test]
fn a_revision_is_withdrawn_only_under_a_mandate_that_holds_and_may_reschedule() {
    let (desk, record, first) = confirmed();
    assert_eq!(reason(desk.powerless().revise(&record, &first)), "scope_missing");
    let yesterdays = Desk::with(CALENDAR, json!(["reschedule"]), desk.now - Duration::days(1));
    let late = Desk { now: desk.now, ..yesterdays };
    assert_eq!(reason(late.revise(&record, &first)), "mandate_expired");
}

#[test]
fn an_owners_plain_yes_is_never_taken_for_a_meeting() {
    let (desk, record, _) = confirmed();
    let terms = record.booking.offer_sha256;
    assert_eq!(reason(desk.host.approve(record, terms, desk.now)), "nothing_waits");
}
