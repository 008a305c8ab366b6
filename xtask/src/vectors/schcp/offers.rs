//! `offers.json`

use serde_json::{Value, json};

use super::cast::*;
use super::{accept, case, patched, reject};

/// Monday 7 June 2027 at 09:00 in Toronto.
pub(super) const START: i64 = 6 * DAY + HOUR;

pub(crate) fn file() -> Value {
    json!({
        "description": "What a host signs, as a guest checks it; host is what discovery gave. A rejection names the first fault in the order of §6.3. \
            offers: offer_sha256 is the SHA-256 of the exact token, signature_valid is whether one of the host's keys signed it, \
            and expect_schema_valid is whether its payload fits OfferClaims. \
            changes: whether a change offer follows the booking in receipt. \
            holds: an answer to POST /holds, with whether it fits Hold. \
            receipts: whether a receipt stands on offer, agreed as consent says. \
            later_receipts: whether receipt can be relied on after earlier, by a guest that has since accepted the change offer in accepted, if there is one.",
        "offers": offers(),
        "changes": changes(),
        "holds": holds(),
        "receipts": receipts(),
        "later_receipts": super::later_receipts::cases(),
    })
}

pub(super) fn booking_claims(changes: Value) -> Value {
    let sound = json!({
        "iss": HOST_ID,
        "sub": principal("principal"),
        "iat": NOW,
        "exp": NOW + 600,
        "kind": "booking",
        "host": { "name": "Maple Street Auto", "endpoint": ENDPOINT },
        "hold_id": "h-1",
        "service_id": "oil-change",
        "slot": hour_at(START),
        "price": cad("89.00"),
        "total": cad("100.57"),
        "lines": [{ "label": "Oil change", "amount": cad("89.00") }, { "label": "HST", "amount": cad("11.57") }],
        "place": { "kind": "host", "address": "12 Maple Street, Toronto" },
        "retention": "P90D",
    });
    patched(sound, changes)
}

fn change_claims(changes: Value) -> Value {
    let change = json!({ "kind": "change", "hold_id": "h-2", "booking_id": "b-1", "prev": hash(&booking_offer()), "slot": hour_at(START + DAY) });
    patched(booking_claims(change), changes)
}

pub(super) fn booking_offer() -> String {
    host_signed("offer", &booking_claims(json!({})))
}

pub(super) fn change_offer() -> String {
    host_signed("offer", &change_claims(json!({})))
}

/// An open-ended, unpriced offer from one person's calendar to another person.
pub(super) fn personal_claims() -> Value {
    booking_claims(json!({
        "iss": "member-2",
        "host": { "name": "A personal calendar", "endpoint": "https://member-2.example/schcp", "owner": principal("member-2") },
        "service_id": "playdate",
        "slot": { "start": at(4 * DAY + 6 * HOUR), "end": null, "open_end": true },
        "price": null,
        "total": null,
        "lines": null,
        "place": { "kind": "elsewhere", "name": "The park", "address": null },
        "retention": "P30D",
    }))
}

/// The members of an offer that a hold and a booking repeat.
fn repeated() -> Value {
    let claims = booking_claims(json!({}));
    ["service_id", "slot", "price", "total", "place"]
        .into_iter()
        .map(|name| (name, claims[name].clone()))
        .collect()
}

/// A receipt for booking b-1, confirmed on the booking offer.
pub(super) fn receipt_claims(changes: Value) -> Value {
    let event = json!({
        "@type": "Event", "uid": "b-1@maplestreetauto.example", "updated": at(60), "sequence": 0, "title": "Oil change",
        "start": "2027-06-07T09:00:00", "timeZone": "America/Toronto", "duration": "PT1H", "status": "confirmed",
    });
    let offer = hash(&booking_offer());
    let booking =
        patched(json!({ "booking_id": "b-1", "status": "confirmed", "sequence": 0 }), repeated());
    let sound = json!({
        "iss": HOST_ID,
        "sub": principal("principal"),
        "iat": NOW + 60,
        "booking": patched(booking, json!({ "offer_sha256": offer, "event": event })),
        "offer_sha256": offer,
        "consent": { "approved": "limits", "mandate": "root-1" },
        "retention": "P90D",
    });
    patched(sound, changes)
}

fn offers() -> Vec<Value> {
    let offer = |name, token: String, signature_valid: bool, schema_valid: bool, outcome| {
        let expect = patched(
            outcome,
            json!({ "offer_sha256": hash(&token), "signature_valid": signature_valid }),
        );
        patched(
            case(name, "§5.2, §6.1", json!({ "host": host(), "offer": token }), expect),
            json!({ "expect_schema_valid": schema_valid }),
        )
    };
    let valid = |name, token| offer(name, token, true, true, accept(json!({})));
    let signed = |changes| host_signed("offer", &booking_claims(changes));
    let outside_schema =
        |name, changes| offer(name, signed(changes), true, false, reject("invalid_claims"));
    let inconsistent =
        |name, changes| offer(name, signed(changes), true, true, reject("inconsistent"));
    let (sound, header) = (booking_claims(json!({})), kid_header("offer", "host"));
    let typed = |typ| sign("host", &patched(header.clone(), json!({ "typ": typ })), &sound);
    let fee = json!({ "cancellation_fee": cad("25.00") });
    let personal_host = json!({ "id": "member-2", "endpoint": "https://member-2.example/schcp", "owner": principal("member-2") });
    vec![
        valid("booking", booking_offer()),
        patched(valid("change", change_offer()), json!({ "spec": "§5.7" })),
        patched(
            valid("open-ended-unpriced", host_signed("offer", &personal_claims())),
            json!({ "spec": "§4.2", "host": personal_host }),
        ),
        valid("typ-in-full", typed("application/schcp-offer+jwt")),
        valid("typ-in-another-case", typed("Application/SchCP-Offer+JWT")),
        valid("same-claims-reserialised", sign("host", &header, format!("{sound:#}"))),
        patched(
            offer(
                "verified-with-the-wrong-key",
                booking_offer(),
                false,
                true,
                reject("unknown_key"),
            ),
            json!({ "host": { "keys": [jwk("stranger")] } }),
        ),
        offer(
            "signed-by-another-key",
            sign("stranger", &header, &sound),
            false,
            true,
            reject("bad_signature"),
        ),
        offer(
            "tampered-payload",
            tampered(&booking_offer(), &booking_claims(json!({ "slot": hour_at(DAY) }))),
            false,
            true,
            reject("bad_signature"),
        ),
        offer("wrong-typ", host_signed("receipt", &sound), true, true, reject("wrong_type")),
        offer(
            "another-host-id",
            signed(json!({ "iss": "other" })),
            true,
            true,
            reject("wrong_host"),
        ),
        offer(
            "another-endpoint",
            signed(json!({ "host": { "endpoint": "https://other.example" } })),
            true,
            true,
            reject("wrong_host"),
        ),
        offer(
            "another-owner",
            signed(json!({ "host": { "owner": principal("stranger") } })),
            true,
            true,
            reject("wrong_host"),
        ),
        outside_schema("cancellation-fee", fee.clone()),
        outside_schema("cancellation-fee-in-slot", json!({ "slot": fee })),
        outside_schema("no-retention", json!({ "retention": null })),
        outside_schema("end-and-open-end", json!({ "slot": { "open_end": true } })),
        inconsistent("lines-do-not-sum", json!({ "total": cad("100.58") })),
        inconsistent("total-without-lines", json!({ "lines": null })),
        inconsistent("price-above-total", json!({ "price": cad("100.58") })),
        inconsistent("change-without-prev", json!({ "kind": "change", "booking_id": "b-1" })),
        inconsistent("expires-when-made", json!({ "exp": NOW })),
    ]
}

fn changes() -> Vec<Value> {
    let receipt = host_signed("receipt", &receipt_claims(json!({})));
    [
        ("follows", json!({}), accept(json!({}))),
        ("another-prev", json!({ "prev": "0".repeat(64) }), reject("terms_mismatch")),
        ("another-booking", json!({ "booking_id": "b-2" }), reject("wrong_booking")),
        ("another-retention", json!({ "retention": "P900D" }), reject("terms_mismatch")),
        ("another-service", json!({ "service_id": "tires" }), reject("terms_mismatch")),
    ]
    .map(|(name, changes, expect)| case(name, "§5.7, §6.1", json!({ "host": host(), "receipt": receipt, "offer": host_signed("offer", &change_claims(changes)) }), expect))
    .into()
}

fn holds() -> Vec<Value> {
    let hold = patched(json!({ "hold_id": "h-1", "status": "held" }), repeated());
    let hold = patched(
        hold,
        json!({ "expires_at": at(600), "offer": booking_offer(), "offer_sha256": hash(&booking_offer()) }),
    );
    [
        ("valid", json!({}), true, accept(json!({}))),
        ("with-a-charge", json!({ "charge": cad("20.00") }), false, reject("malformed")),
        ("without-its-offer", json!({ "offer": null }), false, reject("malformed")),
        ("another-total", json!({ "total": cad("89.00") }), true, reject("terms_mismatch")),
        ("another-slot", json!({ "slot": hour_at(START + HOUR) }), true, reject("terms_mismatch")),
        ("another-hold-id", json!({ "hold_id": "h-9" }), true, reject("terms_mismatch")),
    ]
    .map(|(name, changes, schema_valid, expect)| {
        let case = case(
            name,
            "§5.2, §6.1",
            json!({ "host": host(), "hold": patched(hold.clone(), changes) }),
            expect,
        );
        patched(case, json!({ "expect_schema_valid": schema_valid }))
    })
    .into()
}

fn receipts() -> Vec<Value> {
    [
        ("valid", json!({}), accept(json!({}))),
        (
            "another-total",
            json!({ "booking": { "total": cad("150.00") } }),
            reject("terms_mismatch"),
        ),
        (
            "claims-the-person-signed",
            json!({ "consent": { "approved": "offer" } }),
            reject("terms_mismatch"),
        ),
        ("another-retention", json!({ "retention": "P900D" }), reject("terms_mismatch")),
        ("another-principal", json!({ "sub": principal("stranger") }), reject("wrong_booking")),
        ("two-offer-hashes", json!({ "offer_sha256": "0".repeat(64) }), reject("inconsistent")),
        (
            "a-record-field",
            json!({ "booking": { "undo_until": at(HOUR) } }),
            reject("invalid_claims"),
        ),
    ]
    .map(|(name, changes, expect)| {
        let inputs = json!({
            "host": host(),
            "offer": booking_offer(),
            "consent": { "approved": "limits", "mandate": "root-1" },
            "receipt": host_signed("receipt", &receipt_claims(changes)),
        });
        case(name, "§5.3, §6.2", inputs, expect)
    })
    .into()
}
