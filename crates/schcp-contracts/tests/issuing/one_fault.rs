//! Each rule of spec §6 holds alone: every case here differs from a sound one in one thing.

use canonical_jose::Sha256Digest;
use schcp_contracts::Fault::{
    Inconsistent, NotAgreed, TermsMismatch, WebhookMismatch, WrongBooking, WrongHost,
};
use schcp_contracts::{AcceptedOffer, ListPage, News, Rejection};

use super::*;

fn fault<T>(outcome: Result<T, Rejection>) -> Option<Fault> {
    outcome.err().map(|rejection| rejection.fault)
}

fn hash() -> Sha256Digest {
    Sha256Digest::of("something else")
}

fn money() -> Value {
    json!({ "amount": "1.00", "currency": "CAD" })
}

fn elsewhere() -> Value {
    json!({ "kind": "elsewhere", "name": "The beach" })
}

fn meeting(acceptance: Option<&Token>) -> Value {
    json!({ "meeting_id": "m", "revision": 1, "contract_sha256": hash(), "acceptance": acceptance })
}

/// The first offer's receipt, with `booking` and then `claims` changed.
fn altered(booking: Value, claims: Value) -> Result<Receipt, Rejection> {
    let sound = receipt(&offer(json!({})), json!({}));
    let booking: Booking = typed(json!(sound.booking()), booking);
    let matching = ReceiptClaims {
        offer_sha256: booking.offer_sha256,
        contract_sha256: booking.meeting.as_ref().map(|meeting| meeting.contract_sha256),
        booking,
        ..sound.claims().clone()
    };
    Receipt::issue(typed(json!(matching), claims), &key(HOST))
}

fn with(booking: Value) -> Receipt {
    altered(booking, json!({})).unwrap()
}

fn change(changes: Value) -> Offer {
    let prev = offer(json!({})).sha256();
    offer(typed(
        json!({ "kind": "change", "booking_id": "b", "prev": prev, "slot": slot(7) }),
        changes,
    ))
}

fn waiting(changes: Value) -> Value {
    let sound = json!({
        "awaiting_host": true, "slot": slot(7), "offer_sha256": change(json!({})).sha256(),
        "answer_by": slot(2).start, "consent": consent("m"),
    });
    typed(sound, changes)
}

fn webhook(kind: &str, reason: Option<Reason>, receipt: &Receipt) -> Webhook {
    let refusal = reason.map(|reason| Refusal::new(reason, "no"));
    let sent =
        json!({ "id": "w", "type": format!("booking.{kind}"), "booking": receipt.booking() });
    typed(sent, json!({ "receipt": receipt.token(), "refusal": refusal }))
}

#[test]
fn an_offer_is_consistent() {
    let sound = offer(json!({}));
    for changes in [
        json!({ "booking_id": "b" }),
        json!({ "prev": hash() }),
        json!({ "exp": sound.claims().iat }),
    ] {
        let issued = Offer::issue(typed(json!(sound.claims()), changes.clone()), &key(HOST));
        assert_eq!(fault(issued), Some(Inconsistent), "{changes}");
    }
}

#[test]
fn a_hold_or_proposal_agrees_with_its_offer() {
    let (first, second, current) = (offer(json!({})), change(json!({})), with(json!({})));
    let repeat = |offer: &Offer, rest| {
        let sent = json!({ "offer": offer.token(), "offer_sha256": offer.sha256(), "slot": offer.claims().slot, "expires_at": slot(1).start });
        typed::<Value>(sent, rest)
    };
    let hold = |offer: &Offer, changes| {
        let rest = json!({ "hold_id": "h", "status": "held", "service_id": "coffee", "place": offer.claims().place });
        fault(Offer::verify_hold(&typed(repeat(offer, rest), changes), &host()))
    };
    let proposal = |offer: &Offer, changes| {
        let sent = typed(repeat(offer, json!({ "booking_id": "b", "sequence": 0 })), changes);
        fault(Offer::verify_proposal(&sent, &current, &host()))
    };
    assert_eq!((hold(&first, json!({})), proposal(&second, json!({}))), (None, None));
    let both = json!({ "offer_sha256": hash(), "slot": slot(8), "expires_at": slot(2).start, "price": money(), "total": money() });
    for (name, value) in both.as_object().unwrap() {
        assert_eq!(hold(&first, json!({ name: value })), Some(TermsMismatch), "{name}");
        assert_eq!(proposal(&second, json!({ name: value })), Some(TermsMismatch), "{name}");
    }
    assert_eq!(hold(&first, json!({ "service_id": "tea" })), Some(TermsMismatch));
    assert_eq!(hold(&first, json!({ "place": elsewhere() })), Some(TermsMismatch));
    assert_eq!(hold(&second, json!({})), Some(TermsMismatch));
    assert_eq!(proposal(&second, json!({ "booking_id": "c" })), Some(TermsMismatch));
    for changes in [
        json!({ "sub": person(9) }),
        json!({ "service_id": "tea" }),
        json!({ "place": elsewhere() }),
    ] {
        assert_eq!(proposal(&change(changes.clone()), json!({})), Some(TermsMismatch), "{changes}");
    }
}

#[test]
fn a_receipt_is_consistent() {
    assert_eq!(fault(altered(json!({}), json!({ "contract_sha256": hash() }))), Some(Inconsistent));
    let own = offer(json!({})).sha256();
    for booking in [
        json!({ "proposal": waiting(json!({ "offer_sha256": own })) }),
        json!({ "proposal": waiting(json!({ "slot": slot(6) })) }),
        json!({ "proposal": waiting(json!({})), "status": "cancelled" }),
    ] {
        assert_eq!(fault(altered(booking.clone(), json!({}))), Some(Inconsistent), "{booking}");
    }
}

#[test]
fn a_receipt_keeps_to_its_offer_and_to_the_one_before() {
    let (first, earlier) = (offer(json!({})), with(json!({})));
    let both = |receipt: Receipt| {
        (fault(receipt.stands_on(&first, &consent("m"))), fault(receipt.follows(&earlier)))
    };
    assert_eq!(both(with(json!({}))), (None, None));
    let booking = json!({ "service_id": "tea", "place": elsewhere(), "slot": slot(8), "price": money(), "total": money() });
    let claims = json!({ "retention": "P1D", "consent": consent("another") });
    let mismatch = (Some(TermsMismatch), Some(TermsMismatch));
    for (name, value) in booking.as_object().unwrap() {
        assert_eq!(both(with(json!({ name: value }))), mismatch, "{name}");
    }
    for (name, value) in claims.as_object().unwrap() {
        assert_eq!(both(altered(json!({}), json!({ name: value })).unwrap()), mismatch, "{name}");
    }
    let strangers = altered(json!({}), json!({ "sub": person(9) })).unwrap();
    assert_eq!(both(strangers), (Some(WrongBooking), Some(WrongBooking)));

    let moved = change(json!({}));
    let another = receipt(&moved, json!({ "booking_id": "c", "sequence": 1 }));
    assert_eq!(fault(another.stands_on(&moved, &consent("m"))), Some(WrongBooking));
    assert_eq!(fault(another.follows(&earlier)), Some(WrongBooking));
    for (sequence, expected) in [(0, Some(TermsMismatch)), (1, None)] {
        let cancelled = with(json!({ "status": "cancelled", "sequence": sequence }));
        for later in [cancelled, receipt(&moved, json!({ "sequence": sequence }))] {
            assert_eq!(fault(later.follows(&earlier)), expected);
        }
    }
    assert_eq!(fault(earlier.follows(&with(json!({ "sequence": 1 })))), Some(TermsMismatch));
}

#[test]
fn a_move_is_in_one_of_its_states() {
    let (to, shown) = (change(json!({})), with(json!({ "proposal": waiting(json!({})) })));
    let keep = |offer, receipt| PendingMove::new(offer, "m".parse().unwrap(), receipt);
    let pending = keep(&to, &shown).unwrap();
    assert_eq!(PendingMove::shown_by(&to, &shown), Ok(Some(pending.clone())));
    let refused = |offer| json!({ "offer_sha256": offer, "reason": "host_declined" });
    let lapsed = json!({ "offer_sha256": to.sha256(), "reason": "host_did_not_answer" });
    let declined = with(json!({ "change_refused": refused(to.sha256()) }));
    assert_eq!(fault(keep(&to, &declined)), Some(TermsMismatch));
    let astray = change(json!({ "prev": hash() }));
    let for_astray =
        with(json!({ "proposal": waiting(json!({ "offer_sha256": astray.sha256() })) }));
    assert_eq!(fault(keep(&astray, &for_astray)), Some(TermsMismatch));

    let strangers = altered(json!(shown.booking()), json!({ "sub": person(9) })).unwrap();
    assert_eq!(fault(pending.read(&strangers)), Some(WrongBooking));
    let unfinished = receipt(&to, json!({ "sequence": 1, "status": "pending_host" }));
    assert_eq!(fault(pending.read(&unfinished)), Some(TermsMismatch));
    for booking in [
        json!({ "proposal": waiting(json!({})), "service_id": "tea" }),
        json!({ "proposal": waiting(json!({})), "place": elsewhere() }),
        json!({ "proposal": waiting(json!({})), "slot": slot(8) }),
        json!({ "proposal": waiting(json!({})), "sequence": 1 }),
        json!({ "proposal": waiting(json!({ "slot": slot(8) })) }),
        json!({ "change_refused": refused(hash()) }),
        json!({ "change_refused": refused(to.sha256()), "sequence": 1 }),
        json!({ "change_refused": refused(to.sha256()), "status": "cancelled" }),
        json!({ "change_refused": lapsed, "sequence": 1 }),
        json!({ "status": "cancelled" }),
        json!({ "status": "cancelled", "sequence": 1, "change_refused": refused(hash()) }),
        json!({ "sequence": 1 }),
    ] {
        assert_eq!(fault(pending.read(&with(booking.clone()))), Some(TermsMismatch), "{booking}");
    }
    let approved = webhook("confirmed", None, &declined);
    assert_eq!(fault(pending.read_webhook(&approved, &host())), Some(WebhookMismatch));
}

#[test]
fn a_webhook_says_only_what_its_receipt_shows() {
    let no = Some(Reason::HostDeclined);
    let refused = json!({ "offer_sha256": hash(), "reason": "host_declined" });
    let (yes, asked) = (meeting(Some(offer(json!({})).token())), meeting(None));
    for (kind, reason, booking, agrees) in [
        ("accepted", None, json!({ "meeting": yes }), true),
        ("accepted", None, json!({ "meeting": yes, "meeting_revision": asked }), false),
        ("declined", no, json!({ "meeting": yes }), true),
        ("declined", no, json!({}), false),
        ("declined", no, json!({ "meeting": yes, "meeting_revision": asked }), false),
        ("change_approved", None, json!({}), true),
        ("change_approved", None, json!({ "proposal": waiting(json!({})) }), false),
        ("change_approved", None, json!({ "change_refused": refused }), false),
        ("cancelled", None, json!({}), false),
    ] {
        let news = News::verify(&webhook(kind, reason, &with(booking.clone())), &host());
        assert_eq!(fault(news), (!agrees).then_some(WebhookMismatch), "{kind} {booking}");
    }

    let (first, second) = (with(json!({})), with(json!({ "sequence": 1 })));
    let news = |receipt| News::verify(&webhook("confirmed", None, receipt), &host()).unwrap();
    let pairs = [(&first, &second), (&first, &first), (&second, &first)];
    assert_eq!(pairs.map(|(sent, held)| news(sent).is_older_than(held)), [true, false, false]);
}

#[test]
fn a_contract_names_this_calendar_and_bounds_its_answers() {
    let (held, sound) = (offer(json!({})), contract(2, json!({})));
    let refusal = |changes| {
        let claims: OfferClaims = typed(json!(held.claims()), changes);
        sound.member_for(&claims, held.sha256()).unwrap_err()
    };
    let moved = json!({ "name": "A calendar", "endpoint": endpoint(9), "owner": person(OWNER) });
    assert!(refusal(json!({ "host": moved })).is(Reason::MeetingInvalid));
    assert!(refusal(json!({ "service_id": "tea" })).is(Reason::ContractMismatch));
    assert!(refusal(json!({ "place": elsewhere() })).is(Reason::ContractMismatch));

    let minute = Duration::seconds(60);
    for asked in [sound.asks(now()).next().unwrap(), Asked::of_offer(&held, now()).unwrap()] {
        assert_eq!((asked.not_before, asked.not_after), (now() - minute, now() + minute));
    }
}

#[test]
fn a_yes_names_its_person_and_comes_at_most_a_minute_before_its_rule() {
    let asked = contract(2, json!({})).asks(now()).next().unwrap();
    let claims =
        AcceptanceClaims { iss: person(9), iat: now().into(), accepts: asked.accepts, rule: None };
    let misnamed = key(OWNER).sign_jwt(&claims, canonical_jose::KeyHint::Jwk).unwrap();
    assert!(
        Acceptance::verify(&misnamed.parse().unwrap(), &asked)
            .unwrap_err()
            .is(Reason::AcceptanceInvalid)
    );

    let by_rule_made_in = |seconds| {
        let iat = (now() + Duration::seconds(seconds)).into();
        let rule = Rule::issue(RuleClaims { iat, ..rule(OWNER).claims().clone() }, &key(OWNER));
        Acceptance::by_rule(&asked, &rule.unwrap(), &key(HOST), now())
    };
    assert!(by_rule_made_in(60).is_ok());
    assert!(by_rule_made_in(61).unwrap_err().is(Reason::AcceptanceInvalid));
}

#[test]
fn a_move_that_was_seen_to_wait_may_go_on_waiting_only_as_it_was() {
    let shown = with(json!({ "proposal": waiting(json!({})) }));
    assert_eq!(fault(shown.continues(&shown, None)), None);
    let another = change(json!({ "slot": slot(8) }));
    let accepted = AcceptedOffer { offer: &another, consent: &consent("m") };
    assert_eq!(fault(shown.continues(&shown, Some(accepted))), None);

    let changes = json!({ "offer_sha256": hash(), "slot": slot(8), "consent": consent("another") });
    for (name, value) in changes.as_object().unwrap() {
        let later = with(json!({ "proposal": waiting(json!({ name: value })) }));
        assert_eq!(fault(later.continues(&shown, None)), Some(NotAgreed), "{name}");
    }
}

#[test]
fn a_move_is_complete_only_as_it_waited_and_at_the_same_price() {
    let shown = with(json!({ "proposal": waiting(json!({})) }));
    let moved =
        json!({ "offer_sha256": change(json!({})).sha256(), "slot": slot(7), "sequence": 1 });
    assert!(with(moved.clone()).completes_move(&shown));
    assert!(!with(moved.clone()).completes_move(&with(json!({}))));

    let next = waiting(json!({ "offer_sha256": hash(), "slot": slot(8) }));
    let changes = json!({ "offer_sha256": hash(), "slot": slot(8), "price": money(), "total": money(), "proposal": next });
    for (name, value) in changes.as_object().unwrap() {
        let later = with(typed(moved.clone(), json!({ name: value })));
        assert!(!later.completes_move(&shown), "{name}");
    }
    let misstated = altered(moved, json!({ "consent": consent("another") })).unwrap();
    assert!(!misstated.completes_move(&shown));
}

#[test]
fn only_a_meeting_is_tentative() {
    for (meeting, expected) in [(meeting(None), None), (Value::Null, Some(TermsMismatch))] {
        let tentative = with(json!({ "status": "tentative", "meeting": meeting }));
        assert_eq!(fault(tentative.follows(&tentative)), expected);
    }
}

#[test]
fn a_kept_offer_is_still_this_hosts() {
    let claims = typed(json!(offer(json!({})).claims()), json!({ "iss": "other" }));
    let others = Offer::issue(claims, &key(HOST)).unwrap();
    assert_eq!(fault(Offer::verify_kept(others.token(), &host())), Some(WrongHost));
}

#[test]
fn a_listed_booking_is_the_principals_and_comes_with_its_own_offer() {
    let request = json!({ "principal": person(ORGANIZER), "challenge": "c", "bookings": "all" });
    let page = |receipt: &Receipt, offer: &Offer| {
        let claims = json!({
            "iss": "cal", "iat": 0, "request": request, "holds": [], "next": "more",
            "bookings": [{ "receipt_sha256": receipt.token().sha256() }],
        });
        let list = ListPage::issue(&typed(claims, json!({})), &key(HOST)).unwrap();
        let tokens =
            BookingTokens { receipt: receipt.token().clone(), offer: offer.token().clone() };
        let reply = ListReply { list, bookings: vec![tokens] };
        ListPage::verify(&reply, &typed(request.clone(), json!({})), &host())
    };
    let own = offer(json!({}));
    let booked = receipt(&own, json!({}));
    assert_eq!(page(&booked, &own).unwrap().next().unwrap().as_str(), "more");

    let strangers = offer(json!({ "sub": person(9) }));
    assert_eq!(fault(page(&receipt(&strangers, json!({})), &strangers)), Some(WrongBooking));
    // An offer under an unknown key cannot be compared with the receipt, but for its hash.
    let unknown = Offer::issue(own.claims().clone(), &key(9)).unwrap();
    assert_eq!(fault(page(&booked, &unknown)), Some(TermsMismatch));
}
