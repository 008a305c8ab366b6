//! The `lists` of `extensions.json`

use serde_json::{Value, json};

use super::cast::*;
use super::offers::{START, booking_offer, change_offer, receipt_claims};
use super::{accept, case, patched, reject};

/// One request and its answer, before the host signs it.
#[derive(Clone)]
struct Page {
    request: Value,
    holds: Vec<Value>,
    /// Each a receipt and an offer.
    bookings: Vec<Value>,
    next: Option<&'static str>,
}

impl Page {
    fn of(holds: &[&str], bookings: &[&str]) -> Self {
        Self {
            request: json!({ "principal": principal("principal"), "challenge": "list-1", "bookings": "all" }),
            holds: holds.iter().copied().map(hold).collect(),
            bookings: bookings.iter().map(|id| booking(id, json!({}))).collect(),
            next: None,
        }
    }

    fn with_booking(tokens: Value) -> Self {
        Self { bookings: vec![tokens], ..Self::of(&[], &[]) }
    }

    fn asked(self, changes: Value) -> Self {
        Self { request: patched(self.request, changes), ..self }
    }

    fn claims(&self) -> Value {
        let entry = |tokens: &Value| {
            let receipt = tokens["receipt"].as_str().expect("a token");
            json!({ "receipt_sha256": hash(receipt), "made_by": made_by() })
        };
        let bookings: Vec<_> = self.bookings.iter().map(entry).collect();
        let claims = json!({
            "iss": HOST_ID, "iat": NOW + 60, "request": self.request, "holds": self.holds, "bookings": bookings,
        });
        patched(claims, json!({ "next": self.next }))
    }

    fn signed(&self) -> Value {
        self.claiming(json!({}))
    }

    fn claiming(&self, changes: Value) -> Value {
        self.with_token(host_signed("list", &patched(self.claims(), changes)))
    }

    fn with_token(&self, list: String) -> Value {
        json!({ "request": self.request, "reply": { "list": list, "bookings": self.bookings } })
    }

    /// Signed as it is, and then sent with other bookings.
    fn sent_with(&self, bookings: &[Value]) -> Value {
        patched(self.signed(), json!({ "reply": { "bookings": bookings } }))
    }
}

fn made_by() -> Value {
    json!({ "agent": thumbprint("sub-agent"), "delegated_by": thumbprint("agent") })
}

fn hold(id: &str) -> Value {
    json!({
        "hold_id": id, "service_id": "oil-change", "slot": hour_at(START + DAY),
        "expires_at": at(600), "made_by": made_by(),
    })
}

fn booking(id: &str, changes: Value) -> Value {
    let claims = patched(receipt_claims(json!({ "booking": { "booking_id": id } })), changes);
    json!({ "receipt": host_signed("receipt", &claims), "offer": booking_offer() })
}

/// Booking b-1, whose receipt names `offer`.
fn standing_on(offer: &str) -> Value {
    let names = json!({ "offer_sha256": hash(offer), "booking": { "offer_sha256": hash(offer) } });
    patched(booking("b-1", names), json!({ "offer": offer }))
}

fn list(name: &str, pages: &[Value], expect: Value) -> Value {
    case(name, "§10.2", json!({ "host": host(), "pages": pages }), expect)
}

fn has(holds: &[&str], bookings: &[&str]) -> Value {
    let entry = |id| json!({ "booking_id": id, "with_offer": true, "made_by": made_by() });
    let bookings: Vec<_> = bookings.iter().map(entry).collect();
    accept(json!({ "holds": holds, "bookings": bookings }))
}

fn mismatch() -> Value {
    reject("terms_mismatch")
}

pub(super) fn cases() -> Vec<Value> {
    [tokens(), requests(), receipts(), offers(), paging()].concat()
}

fn tokens() -> Vec<Value> {
    let page = Page::of(&["h-2"], &["b-1"]);
    let claims = page.claims();
    let with_token = |name, token, fault| list(name, &[page.with_token(token)], reject(fault));
    let claiming = |name, changes, fault| list(name, &[page.claiming(changes)], reject(fault));
    let without_its_hold = patched(claims.clone(), json!({ "holds": [] }));
    let edited = tampered(&host_signed("list", &claims), &without_its_hold);
    let by_a_stranger = sign("stranger", &kid_header("list", "stranger"), &claims);

    let no_agent =
        json!({ "bookings": [{ "receipt_sha256": claims["bookings"][0]["receipt_sha256"] }] });
    let with_no_agent = json!({ "bookings": [{ "booking_id": "b-1", "with_offer": true }] });
    vec![
        list("sound", &[page.signed()], has(&["h-2"], &["b-1"])),
        list("empty", &[Page::of(&[], &[]).signed()], has(&[], &[])),
        list("no-agent", &[page.claiming(no_agent)], patched(has(&["h-2"], &[]), with_no_agent)),
        with_token("token/hold-removed", edited, "bad_signature"),
        with_token("token/by-a-stranger", by_a_stranger, "unknown_key"),
        with_token("token/typ-of-a-receipt", host_signed("receipt", &claims), "wrong_type"),
        claiming("token/another-host", json!({ "iss": "another-shop" }), "wrong_host"),
        claiming("token/no-holds", json!({ "holds": null }), "invalid_claims"),
    ]
}

fn requests() -> Vec<Value> {
    let page = Page::of(&["h-2"], &["b-1"]);
    let answering =
        |name, changes| list(name, &[page.claiming(json!({ "request": changes }))], mismatch());
    let limited = |limit: u8| page.clone().asked(json!({ "limit": limit })).signed();
    vec![
        answering("request/old-challenge", json!({ "challenge": "list-0" })),
        answering("request/another-principal", json!({ "principal": principal("stranger") })),
        answering("request/fewer-bookings", json!({ "bookings": "not_ended" })),
        answering("request/a-later-page", json!({ "after": "page-2" })),
        list("request/at-the-limit", &[limited(2)], has(&["h-2"], &["b-1"])),
        list("request/past-the-limit", &[limited(1)], mismatch()),
    ]
}

fn receipts() -> Vec<Value> {
    let page = Page::of(&[], &["b-1", "b-2"]);
    let sent = |name, ids: &[&str]| {
        list(name, &[page.sent_with(&Page::of(&[], ids).bookings)], mismatch())
    };
    let one =
        |name, tokens, fault| list(name, &[Page::with_booking(tokens).signed()], reject(fault));
    let forged = sign("stranger", &kid_header("receipt", "host"), receipt_claims(json!({})));
    let forged = json!({ "receipt": forged, "offer": booking_offer() });
    let anothers = booking("b-1", json!({ "sub": principal("stranger") }));
    vec![
        sent("receipts/one-left-out", &["b-1"]),
        sent("receipts/one-added", &["b-1", "b-2", "b-3"]),
        sent("receipts/one-replaced", &["b-1", "b-3"]),
        sent("receipts/in-another-order", &["b-2", "b-1"]),
        one("receipt/forged", forged, "bad_signature"),
        one("receipt/another-principals", anothers, "wrong_booking"),
    ]
}

fn offers() -> Vec<Value> {
    let one = |name, tokens, expect| list(name, &[Page::with_booking(tokens).signed()], expect);
    let signed_by_a_stranger_as = |kid| {
        let claims = super::offers::booking_claims(json!({}));
        standing_on(&sign("stranger", &kid_header("offer", kid), claims))
    };
    let another = patched(booking("b-1", json!({})), json!({ "offer": change_offer() }));
    let with_no_offer = json!([{ "booking_id": "b-1", "with_offer": false, "made_by": made_by() }]);
    let with_no_offer = accept(json!({ "holds": [], "bookings": with_no_offer }));
    vec![
        one("offer/not-the-receipts", another, mismatch()),
        one("offer/other-terms", standing_on(&change_offer()), mismatch()),
        one("offer/forged", signed_by_a_stranger_as("host"), reject("bad_signature")),
        one("offer/withdrawn-key", signed_by_a_stranger_as("stranger"), with_no_offer),
    ]
}

fn paging() -> Vec<Value> {
    let first = |holds, bookings| Page { next: Some("page-2"), ..Page::of(holds, bookings) };
    let second = |holds, bookings| Page::of(holds, bookings).asked(json!({ "after": "page-2" }));
    let two = |name, first: Page, second: Page, expect| {
        list(name, &[first.signed(), second.signed()], expect)
    };
    let last = || second(&[], &["b-1"]);
    let twice = || reject("inconsistent");
    let in_a_loop = Page { next: Some("page-2"), ..second(&[], &[]) };
    let in_a_loop = [first(&[], &[]).signed(), in_a_loop.signed(), last().signed()];
    vec![
        two("pages/two", first(&["h-2"], &["b-0"]), last(), has(&["h-2"], &["b-0", "b-1"])),
        two("pages/first-empty", first(&[], &[]), last(), has(&[], &["b-1"])),
        two("pages/booking-twice", first(&[], &["b-1"]), last(), twice()),
        two("pages/hold-twice", first(&["h-2"], &[]), second(&["h-2"], &[]), twice()),
        list("pages/no-last", &[first(&["h-2"], &[]).signed()], mismatch()),
        list("pages/in-a-loop", &in_a_loop, mismatch()),
    ]
}
