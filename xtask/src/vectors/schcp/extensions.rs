//! `extensions.json`

use serde_json::{Value, json};

use super::cast::*;
use super::discovery::document;
use super::{accept, case, patched, refuse, reject};

const YEAR: i64 = 366 * DAY;

pub(crate) fn file() -> Value {
    json!({
        "description": "The optional extensions of §10; host is what discovery gave. \
            lists: whether a guest takes the list that these pages make, each a request and its reply, and what it then has. \
            with_offer is whether it has a booking's offer, and made_by is absent where the list has none. \
            revoke_requests: whether a host takes request, signed by the key whose thumbprint is signer, at now. \
            revocations: whether a guest that sent request can rely on the token in revocation. \
            details: what the host of document asks for and guest lacks, as name and then one of phone, email and phone_or_email.",
        "lists": super::lists::cases(),
        "revoke_requests": revoke_requests(),
        "revocations": revocations(),
        "details": details(),
    })
}

fn revoke_request(changes: Value) -> Value {
    let sound = json!({ "principal": principal("principal"), "agent": thumbprint("agent"), "until": at(YEAR) });
    patched(sound, changes)
}

fn revoke_requests() -> Vec<Value> {
    let sent = |name, signer, changes, expect| {
        let request = revoke_request(changes);
        let inputs = json!({ "request": request, "signer": thumbprint(signer), "now": NOW });
        case(name, "§10.3", inputs, expect)
    };
    let until = |seconds| json!({ "until": at(seconds) });
    let taken = || accept(json!({}));
    let invalid = || refuse(400, "INVALID_REQUEST", "invalid_revocation");
    let forbidden = || refuse(403, "NOT_PERMITTED", "not_the_principal");
    vec![
        sent("sound", "principal", json!({}), taken()),
        sent("signer/the-agent", "agent", json!({}), forbidden()),
        sent("signer/another-agent", "sub-agent", json!({}), forbidden()),
        sent("signer/before-until", "stranger", until(0), forbidden()),
        sent("own-key", "principal", json!({ "agent": thumbprint("principal") }), invalid()),
        sent("until/now", "principal", until(0), invalid()),
        sent("until/in-a-second", "principal", until(1), taken()),
        sent("until/3660-days", "principal", until(3660 * DAY), taken()),
        sent("until/past-3660-days", "principal", until(3660 * DAY + 1), invalid()),
    ]
}

fn revocations() -> Vec<Value> {
    let claims = |changes| {
        let sound = json!({
            "iss": HOST_ID, "sub": principal("principal"), "iat": NOW,
            "agent": thumbprint("agent"), "until": at(YEAR),
        });
        patched(sound, changes)
    };
    let read = |name, token: String, expect| {
        let request = revoke_request(json!({}));
        let inputs = json!({ "host": host(), "request": request, "revocation": token });
        case(name, "§10.3", inputs, expect)
    };
    let signed =
        |name, changes, expect| read(name, host_signed("revocation", &claims(changes)), expect);
    let mismatch = || reject("terms_mismatch");
    let sound = claims(json!({}));
    let shorter = host_signed("revocation", &claims(json!({ "until": at(DAY) })));
    let by_a_stranger = sign("stranger", &kid_header("revocation", "stranger"), &sound);
    vec![
        signed("sound", json!({}), accept(json!({ "until": at(YEAR) }))),
        signed(
            "longer",
            json!({ "until": at(2 * YEAR) }),
            accept(json!({ "until": at(2 * YEAR) })),
        ),
        signed("shorter", json!({ "until": at(YEAR - 1) }), mismatch()),
        signed("another-agent", json!({ "agent": thumbprint("sub-agent") }), mismatch()),
        signed("another-principal", json!({ "sub": principal("stranger") }), mismatch()),
        signed("another-host", json!({ "iss": "another-shop" }), reject("wrong_host")),
        signed("no-until", json!({ "until": null }), reject("invalid_claims")),
        read("typ-of-a-receipt", host_signed("receipt", &sound), reject("wrong_type")),
        read("by-a-stranger", by_a_stranger, reject("unknown_key")),
        read("tampered", tampered(&shorter, &sound), reject("bad_signature")),
    ]
}

fn details() -> Vec<Value> {
    let at_host = |name, host: Value, guest: Value, missing: &[&str]| {
        let inputs = json!({ "document": document(host), "guest": guest });
        case(name, "§10.4", inputs, accept(json!({ "missing": missing })))
    };
    let asking = |asks_for| json!({ "capabilities": ["guest_details"], "asks_for": asks_for });
    let name = || asking(json!({ "name": true }));
    let phone = || asking(json!({ "phone": true }));
    let email = || asking(json!({ "email": true }));
    let either = || asking(json!({ "phone": true, "email": true }));
    let all = asking(json!({ "name": true, "phone": true, "email": true }));
    let nothing = || json!({});
    let with_phone = || json!({ "phone": "555-0100" });
    let with_email = || json!({ "email": "guest@example.com" });
    vec![
        at_host("all", all, nothing(), &["name", "phone_or_email"]),
        at_host("no-extension", nothing(), nothing(), &[]),
        at_host("not-listed", json!({ "asks_for": { "name": true } }), nothing(), &[]),
        at_host("unknown-member", asking(json!({ "birthday": true })), nothing(), &[]),
        at_host("name/missing", name(), with_phone(), &["name"]),
        at_host("name/given", name(), json!({ "name": "A guest" }), &[]),
        at_host("name/false", asking(json!({ "name": false })), nothing(), &[]),
        at_host("reach/phone-given", phone(), with_phone(), &[]),
        at_host("reach/email-for-a-phone", phone(), with_email(), &["phone"]),
        at_host("reach/phone-for-an-email", email(), with_phone(), &["email"]),
        at_host("reach/either-by-phone", either(), with_phone(), &[]),
        at_host("reach/either-by-email", either(), with_email(), &[]),
    ]
}
