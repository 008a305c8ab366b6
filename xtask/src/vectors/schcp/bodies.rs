//! `bodies.json`

use serde_json::{Value, json};

use super::cast::{DAY, at, hash, principal, thumbprint};
use super::{accept, case, patched, refuse};

/// Of the right form. Whether it verifies is a later question.
const TOKEN: &str = "eyJhbGci.eyJpc3Mi.c2ln";

pub(crate) fn file() -> Value {
    let groups =
        [json_text(), numbers(), availability(), holds(), confirms(), others(), limits(), sizes()];
    json!({
        "description": "Request bodies, as a host reads them. schema names the route's body in §5 or §10.1. \
            body is exact UTF-8 text, or body_hex has the bytes. With pad_to, add spaces at the end up to that many bytes. \
            Only the body's size and shape are judged: accept says nothing of the window, the service, the place or a token's signature.",
        "requests": groups.concat(),
    })
}

fn valid(name: &str, schema: &str, body: impl ToString) -> Value {
    case(name, "§3.1", json!({ "schema": schema, "body": body.to_string() }), accept(json!({})))
}

fn invalid(name: &str, schema: &str, body: impl ToString) -> Value {
    case(name, "§3.1", json!({ "schema": schema, "body": body.to_string() }), invalid_body())
}

fn invalid_body() -> Value {
    refuse(400, "INVALID_REQUEST", "invalid_body")
}

fn json_text() -> Vec<Value> {
    let schema = "CancelRequest";
    let confirm =
        |name: &str| format!(r#"{{"offer_sha256":"{}","guest":{{"name":"{name}"}}}}"#, hash("x"));
    // The name is the one byte E9, which is Latin-1.
    let in_latin_1: String =
        confirm("é").chars().map(|character| format!("{:02x}", u32::from(character))).collect();
    let in_latin_1 = json!({ "schema": "ConfirmRequest", "body_hex": in_latin_1 });
    vec![
        valid("json/white-space", schema, " {\r\n\t\"sequence\" : 0 }\n"),
        valid("json/escape-in-a-name", schema, r#"{"\u0073equence":0}"#),
        valid("json/surrogate-pair", "ConfirmRequest", confirm(r"\ud83d\ude00")),
        invalid("json/lone-surrogate", "ConfirmRequest", confirm(r"\ud83d")),
        invalid("json/raw-line-feed", "ConfirmRequest", confirm("a\nb")),
        case("json/not-utf-8", "§3.1", in_latin_1, invalid_body()),
        invalid("json/byte-order-mark", schema, "\u{feff}{}"),
        invalid("json/member-twice", schema, r#"{"sequence":0,"sequence":0}"#),
        invalid("json/member-twice-by-escape", schema, r#"{"sequence":0,"\u0073equence":0}"#),
        invalid("json/member-twice-inside", "ConfirmRequest", confirm(r#"a","name":"b"#)),
        invalid("json/empty", schema, ""),
        invalid("json/null", schema, "null"),
        invalid("json/array", schema, "[]"),
        invalid("json/cut-short", schema, r#"{"sequence":0"#),
        invalid("json/two-values", schema, "{}{}"),
        invalid("json/final-comma", schema, r#"{"sequence":0,}"#),
        invalid("json/comment", schema, "{/* none */}"),
    ]
}

fn numbers() -> Vec<Value> {
    let schema = "CancelRequest";
    let sequence = |text: &str| format!(r#"{{"sequence":{text}}}"#);
    vec![
        valid("number/digits", schema, sequence("1")),
        valid("number/whole-with-a-point", schema, sequence("1.0")),
        valid("number/whole-with-an-exponent", schema, sequence("1e2")),
        valid("number/largest-sequence", schema, sequence("4294967295")),
        invalid("number/past-the-largest-sequence", schema, sequence("4294967296")),
        invalid("number/fraction", schema, sequence("1.5")),
        invalid("number/negative", schema, sequence("-1")),
        invalid("number/as-text", schema, sequence(r#""1""#)),
        invalid("number/true", schema, sequence("true")),
        invalid("number/leading-zero", schema, sequence("01")),
        invalid("number/nan", schema, sequence("NaN")),
        invalid("number/beyond-a-double", schema, sequence("1e999")),
    ]
}

fn availability() -> Vec<Value> {
    let schema = "AvailabilityRequest";
    let sound = json!({ "service_id": "oil-change", "from": at(0), "to": at(DAY) });
    let with = |changes| patched(sound.clone(), changes);
    let id = |text: &str| with(json!({ "service_id": text }));
    vec![
        valid("availability/sound", schema, &sound),
        valid("availability/offset", schema, with(json!({ "from": "2027-06-01T08:00:00-04:00" }))),
        invalid("availability/no-offset", schema, with(json!({ "from": "2027-06-01T08:00:00" }))),
        invalid("availability/time-as-a-number", schema, with(json!({ "from": 1_811_851_200 }))),
        invalid("availability/no-end", schema, with(json!({ "to": null }))),
        invalid("closed/availability", schema, with(json!({ "limit": 10 }))),
        valid("id/64-characters", schema, id(&"aZ0_-a9Z".repeat(8))),
        invalid("id/65-characters", schema, id(&"a".repeat(65))),
        invalid("id/empty", schema, id("")),
        invalid("id/with-a-point", schema, id("oil.change")),
        invalid("id/not-ascii", schema, id("café")),
        invalid("id/final-line-feed", schema, id("oil-change\n")),
    ]
}

fn holds() -> Vec<Value> {
    let schema = "HoldRequest";
    let sound = json!({ "service_id": "oil-change", "start": at(DAY) });
    let with = |changes| patched(sound.clone(), changes);
    let with_null = |member: &str| {
        let mut body = sound.clone();
        body[member] = Value::Null;
        body
    };
    let address = |length| json!({ "place": { "kind": "guest", "address": "a".repeat(length) } });
    vec![
        valid("hold/sound", schema, &sound),
        valid("hold/ttl-with-a-fraction", schema, with(json!({ "ttl": "PT90.9S" }))),
        invalid("hold/ttl-in-months", schema, with(json!({ "ttl": "P1M" }))),
        invalid("hold/ttl-as-a-number", schema, with(json!({ "ttl": 300 }))),
        invalid("hold/no-start", schema, with(json!({ "start": null }))),
        invalid("hold/place-with-no-kind", schema, with(json!({ "place": { "name": "A park" } }))),
        invalid("hold/place-of-another-kind", schema, with(json!({ "place": { "kind": "web" } }))),
        valid("null/for-ttl", schema, with_null("ttl")),
        valid("null/for-place", schema, with_null("place")),
        invalid("null/for-a-required-member", schema, with_null("start")),
        invalid("closed/hold", schema, with(json!({ "deposit": "10.00" }))),
        invalid("closed/place", schema, with(json!({ "place": { "kind": "guest", "floor": 2 } }))),
        invalid("closed/member-in-another-case", schema, with(json!({ "TTL": "PT5M" }))),
        valid("text/address-of-500", schema, with(address(500))),
        invalid("text/address-of-501", schema, with(address(501))),
    ]
}

fn confirms() -> Vec<Value> {
    let schema = "ConfirmRequest";
    let with = |changes| patched(json!({ "offer_sha256": hash("x") }), changes);
    let guest = |details| with(json!({ "guest": details }));
    let webhook = |url: &str| with(json!({ "webhook": url }));
    let details =
        json!({ "name": "Zoë", "email": "z@example.com", "phone": "555-0100", "note": "<b>\n" });
    vec![
        valid("confirm/sound", schema, with(json!({}))),
        valid("confirm/every-detail", schema, guest(details)),
        invalid("confirm/no-hash", schema, json!({})),
        invalid("confirm/short-hash", schema, json!({ "offer_sha256": hash("x")[1..] })),
        invalid("confirm/uppercase-hash", schema, json!({ "offer_sha256": "A".repeat(64) })),
        invalid("confirm/guest-as-a-list", schema, guest(json!(["Zoë"]))),
        valid("webhook/https", schema, webhook("https://guest.example/hooks?for=1")),
        invalid("webhook/http", schema, webhook("http://guest.example/hooks")),
        invalid("webhook/credentials", schema, webhook("https://me:secret@guest.example/")),
        invalid("webhook/fragment", schema, webhook("https://guest.example/hooks#1")),
        invalid("closed/confirm", schema, with(json!({ "payment": "card" }))),
        invalid("closed/guest", schema, guest(json!({ "birthday": "2000-01-01" }))),
        valid("text/name-of-120", schema, guest(json!({ "name": "a".repeat(120) }))),
        valid("text/name-of-120-emoji", schema, guest(json!({ "name": "😀".repeat(120) }))),
        invalid("text/name-of-121", schema, guest(json!({ "name": "a".repeat(121) }))),
        valid("text/note-of-500", schema, guest(json!({ "note": "é".repeat(500) }))),
        invalid("text/note-of-501", schema, guest(json!({ "note": "a".repeat(501) }))),
        invalid("text/empty", schema, guest(json!({ "name": "" }))),
        invalid("text/nul", schema, guest(json!({ "name": "a\0b" }))),
    ]
}

fn others() -> Vec<Value> {
    let revoke = json!({ "principal": principal("principal"), "agent": thumbprint("agent"), "until": at(DAY) });
    let sound = [
        ("cancel", "CancelRequest", json!({})),
        ("change-offer", "ChangeOfferRequest", json!({ "start": at(DAY) })),
        ("change", "ChangeRequest", json!({ "sequence": 0, "offer_sha256": hash("x") })),
        ("accept", "AcceptRequest", json!({ "acceptance": TOKEN })),
        ("commit", "CommitRequest", commit()),
        ("revise", "ReviseRequest", json!({ "sequence": 0, "meeting": TOKEN })),
        ("list", "ListRequest", list()),
        ("revoke", "RevokeRequest", revoke),
    ];
    let mut cases = Vec::new();
    for (route, schema, body) in sound {
        cases.push(valid(&format!("{route}/sound"), schema, &body));
        for member in body.as_object().expect("an object").keys() {
            let without = patched(body.clone(), json!({ member: null }));
            cases.push(invalid(&format!("{route}/no-{member}"), schema, without));
        }
        let with_more = patched(body, json!({ "charge": "1.00" }));
        cases.push(invalid(&format!("closed/{route}"), schema, with_more));
    }
    cases
}

fn list() -> Value {
    json!({ "principal": principal("principal"), "challenge": "list-1", "bookings": "all" })
}

fn limits() -> Vec<Value> {
    let limited = |limit: u8| patched(list(), json!({ "limit": limit }));
    vec![
        invalid("limit/0", "ListRequest", limited(0)),
        valid("limit/1", "ListRequest", limited(1)),
        valid("limit/25", "ListRequest", limited(25)),
        invalid("limit/26", "ListRequest", limited(26)),
    ]
}

fn commit() -> Value {
    json!({ "contract_sha256": hash("x"), "acceptances": [] })
}

fn sizes() -> Vec<Value> {
    let padded = |name, schema, body: Value, length: usize, expect| {
        let inputs = json!({ "schema": schema, "body": body.to_string(), "pad_to": length });
        case(name, "§8", inputs, expect)
    };
    let too_large = || refuse(413, "TOO_LARGE", "body_too_large");
    let fits = || accept(json!({}));
    let acceptance = |token: &str| json!({ "acceptance": token });
    let token_of = |length: usize| format!("a.{}.a", "a".repeat(length - 4));
    let contract_of = |length| json!({ "sequence": 0, "meeting": token_of(length) });
    vec![
        padded("size/64-kib", "CancelRequest", json!({}), 64 << 10, fits()),
        padded("size/past-64-kib", "CancelRequest", json!({}), (64 << 10) + 1, too_large()),
        padded("size/commit-of-256-kib", "CommitRequest", commit(), 256 << 10, fits()),
        padded("size/commit-past-256-kib", "CommitRequest", commit(), (256 << 10) + 1, too_large()),
        invalid("token/two-segments", "AcceptRequest", acceptance("eyJhbGci.eyJpc3Mi")),
        invalid("token/padded", "AcceptRequest", acceptance("eyJhbGci.eyJpc3Mi.c2k=")),
        valid("token/16-kib", "AcceptRequest", acceptance(&token_of(16 << 10))),
        invalid("token/past-16-kib", "AcceptRequest", acceptance(&token_of((16 << 10) + 1))),
        valid("token/contract-of-32-kib", "ReviseRequest", contract_of(32 << 10)),
        invalid("token/contract-past-32-kib", "ReviseRequest", contract_of((32 << 10) + 1)),
    ]
}
