//! What is issued here verifies, and fits together. The vectors hold the cases for verifying alone.

mod one_fault;

use canonical_jose::PrivateKey;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use schcp_contracts::{
    Acceptance, Asked, Contract, Fault, HostKeys, MoveState, Offer, PendingMove, Receipt, Rule,
};
use schcp_types::*;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

const HOST: u8 = 200;
const ORGANIZER: u8 = 0;
const OWNER: u8 = 1;

fn key(seed: u8) -> PrivateKey {
    PrivateKey::from_seed(&[seed; 32])
}

fn person(seed: u8) -> PrincipalId {
    PrincipalId(key(seed).public_key().thumbprint())
}

fn now() -> Timestamp {
    "2027-06-01T12:00:00Z".parse().unwrap()
}

fn slot(day: u16) -> Slot {
    Slot {
        start: now() + Duration::days(day),
        end: Some(now() + Duration::days(day) + Duration::minutes(60)),
    }
}

fn endpoint(seed: u8) -> String {
    format!("https://calendars.platform.example/people/member-number-{seed}/schcp")
}

fn host() -> HostKeys {
    HostKeys::new(
        "cal".parse().unwrap(),
        endpoint(OWNER).parse().unwrap(),
        &[key(HOST).public_key().to_jwk()],
    )
    .unwrap()
    .owned_by(Some(person(OWNER)))
}

fn typed<T: DeserializeOwned>(mut base: Value, changes: Value) -> T {
    base.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    serde_json::from_value(base).unwrap()
}

fn offer(changes: Value) -> Offer {
    let claims = json!({
        "iss": "cal", "sub": person(ORGANIZER), "iat": UnixTime::from(now()), "exp": UnixTime::from(slot(1).start), "kind": "booking",
        "host": { "name": "A calendar", "endpoint": endpoint(OWNER), "owner": person(OWNER) },
        "hold_id": "h", "service_id": "coffee", "slot": slot(6), "place": { "kind": "elsewhere", "name": "The park" }, "retention": "P30D",
    });
    Offer::verify(Offer::issue(typed(claims, changes), &key(HOST)).unwrap().token(), &host())
        .unwrap()
}

fn consent(mandate: &str) -> Consent {
    Consent { approved: Approved::Limits, mandate: mandate.parse().unwrap() }
}

fn receipt(offer: &Offer, changes: Value) -> Receipt {
    let (terms, name): (_, Label) = (offer.claims(), "b".parse().unwrap());
    let event = Event::new(
        name.clone(),
        name,
        terms.slot,
        "UTC".parse().unwrap(),
        BookingStatus::Confirmed,
        0,
        now(),
    );
    let booking = json!({
        "booking_id": "b", "status": "confirmed", "sequence": 0, "service_id": terms.service_id, "slot": terms.slot,
        "place": terms.place, "offer_sha256": offer.sha256(), "event": event,
    });
    let claims = ReceiptClaims {
        iss: terms.iss.clone(),
        sub: terms.sub,
        iat: terms.iat,
        booking: typed(booking, changes),
        offer_sha256: offer.sha256(),
        contract_sha256: None,
        consent: consent("m"),
        retention: terms.retention,
    };
    Receipt::verify(Receipt::issue(claims, &key(HOST)).unwrap().token(), &host()).unwrap()
}

fn contract(size: u8, changes: Value) -> Contract {
    let offer = offer(json!({}));
    let member = |seed| {
        let calendar = json!({ "endpoint": endpoint(seed), "service_id": "coffee", "offer_sha256": offer.sha256() });
        json!({ "name": person(seed), "display_name": "A member with a fairly long name", "calendar": calendar })
    };
    let claims = json!({
        "iss": person(ORGANIZER), "iat": UnixTime::from(now()), "meeting_id": "m", "revision": 1, "title": "Coffee", "slot": slot(6),
        "place": offer.claims().place, "deadline": slot(2).start, "members": (0..size).map(member).collect::<Vec<_>>(),
    });
    Contract::verify(Contract::issue(typed(claims, changes), &key(ORGANIZER)).unwrap().token())
        .unwrap()
}

fn rule(seed: u8) -> Rule {
    let claims = json!({
        "iss": person(seed), "iat": 0, "exp": UnixTime::from(slot(9).start), "jti": "r", "cnf": { "jkt": person(HOST).0 },
        "timezone": "UTC", "organizers": (0..10).map(person).collect::<Vec<_>>(), "services": (1..10).map(|n| format!("service-number-{n}")).chain(["coffee".into()]).collect::<Vec<_>>(),
    });
    Rule::issue(typed(claims, json!({})), &key(seed)).unwrap()
}

#[test]
fn a_receipt_stands_only_on_its_own_offer_and_consent() {
    let (offer, other) = (offer(json!({})), offer(json!({ "hold_id": "other" })));
    let fault = |receipt: Receipt, offer, mandate| {
        receipt.stands_on(offer, &consent(mandate)).map_err(|rejection| rejection.fault)
    };
    assert_eq!(fault(receipt(&offer, json!({})), &offer, "m"), Ok(()));
    assert_eq!(fault(receipt(&offer, json!({})), &other, "m"), Err(Fault::TermsMismatch));
    assert_eq!(fault(receipt(&offer, json!({})), &offer, "another"), Err(Fault::TermsMismatch));
    assert_eq!(
        fault(receipt(&offer, json!({ "slot": slot(7) })), &offer, "m"),
        Err(Fault::TermsMismatch)
    );

    let unsummed = OfferClaims { total: "1 CAD".parse().ok(), ..offer.claims().clone() };
    assert_eq!(Offer::issue(unsummed, &key(HOST)).unwrap_err().fault, Fault::Inconsistent);
}

#[test]
fn a_move_is_followed_from_proposal_to_outcome() {
    let first = offer(json!({}));
    let change = offer(
        json!({ "kind": "change", "booking_id": "b", "prev": first.sha256(), "slot": slot(7) }),
    );
    let proposal = json!({
        "booking_id": "b", "sequence": 0, "slot": slot(7), "expires_at": slot(1).start, "offer": change.token(), "offer_sha256": change.sha256(),
    });
    let verify = |changes| {
        Offer::verify_proposal(
            &typed(proposal.clone(), changes),
            &receipt(&first, json!({})),
            &host(),
        )
    };
    assert_eq!(verify(json!({})).as_ref(), Ok(&change));
    assert_eq!(verify(json!({ "slot": slot(8) })).unwrap_err().fault, Fault::TermsMismatch);

    let waiting = json!({ "awaiting_host": true, "slot": slot(7), "offer_sha256": change.sha256(), "answer_by": slot(2).start, "consent": consent("m") });
    let keep = |changes| PendingMove::new(&change, "m".parse().unwrap(), &receipt(&first, changes));
    assert_eq!(keep(json!({})).unwrap_err().fault, Fault::TermsMismatch);
    assert_eq!(
        keep(json!({ "proposal": waiting }))
            .unwrap()
            .read(&receipt(&change, json!({ "sequence": 1 }))),
        Ok(MoveState::Moved)
    );
}

#[test]
fn a_calendar_takes_only_its_guests_contract_on_its_own_terms() {
    let (held, other) = (offer(json!({})), offer(json!({ "hold_id": "other" })));
    let join = |contract: Contract, offer: &Offer| {
        contract.member_for(offer.claims(), offer.sha256()).cloned()
    };
    assert_eq!(
        join(contract(2, json!({})), &held).unwrap().name,
        MemberName::Person(person(OWNER))
    );
    assert!(join(contract(2, json!({})), &other).unwrap_err().is(Reason::ContractMismatch));
    assert!(
        join(contract(2, json!({ "slot": slot(7) })), &held)
            .unwrap_err()
            .is(Reason::ContractMismatch)
    );
    assert!(
        join(contract(2, json!({})), &offer(json!({ "sub": person(9) })))
            .unwrap_err()
            .is(Reason::MeetingInvalid)
    );
}

#[test]
fn fifty_members_and_their_rules_fit_the_limits_and_all_must_accept() {
    let contract = contract(50, json!({}));
    let by_rule = |asked: Asked| {
        let seed = (0..50).find(|&seed| person(seed) == asked.person).unwrap();
        Acceptance::by_rule(&asked, &rule(seed), &key(HOST), now()).unwrap().token().clone()
    };
    let commit = CommitRequest {
        contract_sha256: contract.sha256(),
        acceptances: contract.asks(now()).map(by_rule).collect(),
    };
    let mut tokens =
        parse_body::<CommitRequest>(&serde_json::to_vec(&commit).unwrap()).unwrap().acceptances;
    assert_eq!(contract.all_accepted(&tokens, now()).unwrap().len(), 49);

    let refusal = contract.all_accepted(&tokens[1..], now()).unwrap_err();
    assert!(refusal.is(Reason::AwaitingMembers));
    assert_eq!(refusal.details.unwrap().awaiting.unwrap(), [MemberName::Person(person(OWNER))]);
    tokens[0] = tokens[1].clone();
    assert!(contract.all_accepted(&tokens, now()).unwrap_err().is(Reason::AcceptanceInvalid));
}

#[test]
fn no_yes_is_issued_that_would_be_refused() {
    let contract = contract(2, json!({ "person_required": true }));
    let asked = |at| contract.asks(at).next().unwrap();
    assert!(
        Acceptance::by_rule(&asked(now()), &rule(OWNER), &key(HOST), now())
            .unwrap_err()
            .is(Reason::PersonRequired)
    );
    assert!(
        Acceptance::by_person(&asked(now()), &key(9), now())
            .unwrap_err()
            .is(Reason::AcceptanceInvalid)
    );
    assert!(
        Acceptance::by_person(&asked(slot(3).start), &key(OWNER), slot(3).start)
            .unwrap_err()
            .is(Reason::AcceptanceInvalid)
    );

    let asked = Asked::of_offer(&offer(json!({})), now()).unwrap();
    let yes = Acceptance::by_person(&asked, &key(OWNER), now()).unwrap();
    assert_eq!(Acceptance::verify(yes.token(), &asked), Ok(yes));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(512), ..Default::default() })]

    #[test]
    fn signed_claims_with_a_changed_byte_never_panic_and_keep_their_rules(at: prop::sample::Index, byte in 0x20..0x7f_u8) {
        let mut payload = serde_json::to_vec(contract(3, json!({})).claims()).unwrap();
        *at.get_mut(&mut payload) = byte;
        let header = json!({ "alg": "EdDSA", "typ": "schcp-meeting+jwt", "jwk": key(ORGANIZER).public_key().to_jwk() });
        match Contract::verify(&key(ORGANIZER).sign_segments(header.to_string().as_bytes(), &payload).parse().unwrap()) {
            Ok(contract) => prop_assert_eq!((contract.claims().iss, contract.asks(now()).count()), (person(ORGANIZER), 2)),
            Err(refusal) => prop_assert!(refusal.is(Reason::MeetingInvalid)),
        }
    }
}
