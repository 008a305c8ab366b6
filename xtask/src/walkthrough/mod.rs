//! `spec/walkthrough.md`. As with the vectors, the answers are written from the specification.

mod http;

use serde_json::{Value, json};

use self::http::{block, decoded, exchange, fetch};
use crate::vectors::patched;
use crate::vectors::schcp::cast::*;
use crate::vectors::schcp::draft::{Draft, draft, parameters};

/// Of the hold, and then of the booking.
const ID: &str = "6f1c2a9be4d0473c8a55e09d17b3c842";
const MANDATE_ID: &str = "mandate-1";
const PHONE: &str = "+1-416-555-0100";

/// Monday 7 June 2027 at 09:00 in Toronto. This and the times below are seconds after [`NOW`].
const START: i64 = 6 * DAY + HOUR;
const ASKED_AT: i64 = 0;
const HELD_AT: i64 = 10;
const HELD_UNTIL: i64 = HELD_AT + 300;
const CONFIRMED_AT: i64 = 20;
const REFUSED_AT: i64 = 30;
const CANCELLED_AT: i64 = 120;

pub(crate) fn page() -> String {
    let parts = [
        ("principal", thumbprint("principal")),
        ("agent", thumbprint("agent")),
        ("host", thumbprint("host")),
        ("discover", discover()),
        ("availability", availability()),
        ("signature base", signature_base()),
        ("mandate", decoded(&mandate())),
        ("hold", hold()),
        ("offer", decoded(&offer())),
        ("confirm", confirm()),
        ("receipt", decoded(&receipt(&confirmed(), CONFIRMED_AT))),
        ("refusal", refusal()),
        ("cancel", cancel()),
    ];
    let mut page = include_str!("page.md").to_owned();
    for (name, text) in parts {
        page = page.replace(&["{{", name, "}}"].concat(), &text);
    }
    page
}

fn discover() -> String {
    let document = json!({
        "schcp": "0.4",
        "host": {
            "id": HOST_ID, "name": "Maple Street Auto", "kind": "business",
            "domain": "maplestreetauto.example", "timezone": "America/Toronto", "contact": { "phone": PHONE },
        },
        "endpoint": ENDPOINT,
        "keys": [patched(jwk("host"), json!({ "kid": thumbprint("host") }))],
        "capabilities": ["webhooks", "listing", "revoking", "meetings"],
        "services": [{
            "id": "oil-change", "name": "Oil change", "duration": "PT1H", "location": "host",
            "price": cad("89.00"), "min_notice": "PT2H", "horizon": "P60D",
        }],
        "policies": {
            "access": "public", "closed_mandate": "never", "approval": "automatic",
            "max_hold": "PT10M", "retention": "P90D",
        },
    });
    fetch("https://maplestreetauto.example/.well-known/scheduling.json", &document)
}

fn query() -> Draft {
    let body = json!({
        "service_id": "oil-change", "from": "2027-06-07T09:00:00-04:00", "to": "2027-06-07T11:00:00-04:00",
    });
    draft("POST", "/availability", &format!("{body:#}"))
}

fn availability() -> String {
    let priced = |slot| patched(slot, json!({ "price": cad("89.00"), "total": cad("100.57") }));
    let answer = json!({
        "service_id": "oil-change", "timezone": "America/Toronto", "as_of": at(ASKED_AT),
        "slots": [priced(hour_at(START)), priced(hour_at(START + HOUR))],
    });
    exchange(&query().sign_with("agent", &signed_at(ASKED_AT)), "200 OK", &answer)
}

fn signature_base() -> String {
    let request = query();
    let (base, _) = request.base(&request.usual_components(), &signed_at(ASKED_AT));
    block("text", &base)
}

fn mandate() -> String {
    let claims = json!({
        "iss": principal("principal"), "sub": principal("principal"), "aud": ENDPOINT,
        "iat": NOW, "exp": NOW + HOUR, "jti": MANDATE_ID,
        "cnf": { "jkt": thumbprint("agent") },
        "scope": ["hold", "book", "cancel"],
        "constraints": { "max_price": cad("120.00") },
    });
    self_signed("mandate", "principal", &claims)
}

fn hold_request(time: i64) -> Draft {
    write("/holds", json!({ "service_id": "oil-change", "start": at(START), "ttl": "PT5M" }), time)
}

fn hold() -> String {
    let answer = with_terms(
        json!({ "hold_id": ID, "status": "held" }),
        json!({ "expires_at": at(HELD_UNTIL), "offer": offer(), "offer_sha256": hash(&offer()) }),
    );
    exchange(&hold_request(HELD_AT), "201 Created", &answer)
}

fn offer() -> String {
    let parties = json!({
        "iss": HOST_ID, "sub": principal("principal"),
        "iat": NOW + HELD_AT, "exp": NOW + HELD_UNTIL, "kind": "booking",
        "host": { "name": "Maple Street Auto", "endpoint": ENDPOINT }, "hold_id": ID,
    });
    let lines = json!([
        { "label": "Oil change", "amount": cad("89.00") },
        { "label": "HST", "amount": cad("11.57") },
    ]);
    host_signed("offer", &with_terms(parties, json!({ "lines": lines, "retention": "P90D" })))
}

fn confirm() -> String {
    let body = json!({ "offer_sha256": hash(&offer()), "guest": { "note": "The blue hatchback" } });
    let request = write(&format!("/holds/{ID}/confirm"), body, CONFIRMED_AT);
    exchange(&request, "201 Created", &reply(&confirmed(), CONFIRMED_AT))
}

fn refusal() -> String {
    let answer = json!({
        "code": "SLOT_UNAVAILABLE", "reason": "slot_taken", "message": "that slot is taken",
        "remedies": [{ "type": "choose_another_slot" }, { "type": "contact", "phone": PHONE }],
    });
    exchange(&hold_request(REFUSED_AT), "409 Conflict", &answer)
}

fn cancel() -> String {
    let request = write(&format!("/bookings/{ID}/cancel"), json!({ "sequence": 0 }), CANCELLED_AT);
    exchange(&request, "200 OK", &reply(&booking("cancelled", 1, CANCELLED_AT), CANCELLED_AT))
}

fn confirmed() -> Value {
    booking("confirmed", 0, CONFIRMED_AT)
}

fn booking(status: &str, sequence: u32, changed_at: i64) -> Value {
    // The form is the host's to choose. This is the reference host's.
    let uid = format!("{ID}.{}@maplestreetauto.example", &hash(ENDPOINT)[..12]);
    let event = json!({
        "@type": "Event", "uid": uid, "updated": at(changed_at), "sequence": sequence, "title": "Oil change",
        "start": "2027-06-07T09:00:00", "timeZone": "America/Toronto", "duration": "PT1H", "status": status,
    });
    with_terms(
        json!({ "booking_id": ID, "status": status, "sequence": sequence }),
        json!({ "offer_sha256": hash(&offer()), "event": event }),
    )
}

fn reply(booking: &Value, time: i64) -> Value {
    json!({ "booking": booking, "receipt": receipt(booking, time) })
}

fn receipt(booking: &Value, time: i64) -> String {
    let claims = json!({
        "iss": HOST_ID, "sub": principal("principal"), "iat": NOW + time,
        "booking": booking, "offer_sha256": hash(&offer()),
        "consent": { "approved": "limits", "mandate": MANDATE_ID }, "retention": "P90D",
    });
    host_signed("receipt", &claims)
}

/// The members that an offer, a hold and a booking share, between two sets of their own.
fn with_terms(before: Value, after: Value) -> Value {
    let terms = json!({
        "service_id": "oil-change", "slot": hour_at(START),
        "price": cad("89.00"), "total": cad("100.57"),
        "place": { "kind": "host", "name": "Maple Street Auto" },
    });
    patched(patched(before, terms), after)
}

fn write(route: &str, body: Value, time: i64) -> Draft {
    draft("POST", route, &format!("{body:#}"))
        .set("schcp-mandate", mandate())
        .set("idempotency-key", random_looking("key", time))
        .sign_with("agent", &signed_at(time))
}

fn signed_at(time: i64) -> String {
    parameters(NOW + time, &random_looking("nonce", time), "agent")
}

fn random_looking(purpose: &str, time: i64) -> String {
    hash(&format!("{purpose} at {time}"))[..32].to_owned()
}
