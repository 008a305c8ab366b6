//! `meetings.json`

use serde_json::{Value, json};

use super::cast::*;
use super::{accept, case, patched, refuse};

/// Saturday 5 June 2027 at 14:00 in Toronto.
pub(super) const START: i64 = 4 * DAY + 6 * HOUR;

pub(crate) fn file() -> Value {
    json!({
        "description": "Meeting contracts, signed by their organizer. contracts: the outcome of verifying the contract itself, \
            with no calendar and no clock; contract_sha256 is the SHA-256 of the exact token. The members' offer hashes are placeholders. \
            revisions: whether revised may replace current. Both verify. confirmed_start is given if the meeting is confirmed.",
        "contracts": contracts(),
        "revisions": revisions(),
    })
}

fn person(name: &str) -> Value {
    let calendar = json!({ "endpoint": format!("https://{name}.example/schcp"), "service_id": "playdate", "offer_sha256": hash(name) });
    json!({ "name": principal(name), "calendar": calendar })
}

fn three() -> [Value; 3] {
    ["principal", "member-2", "member-3"].map(person)
}

fn claims(changes: Value) -> Value {
    let playdate = json!({
        "iss": principal("principal"),
        "iat": NOW,
        "meeting_id": "playdate-1",
        "revision": 1,
        "title": "Playdate",
        "slot": { "start": at(START), "open_end": true },
        "place": { "kind": "elsewhere", "name": "The park" },
        "deadline": at(DAY),
        "members": three(),
    });
    patched(playdate, changes)
}

/// The three-person playdate, with `changes`.
pub(super) fn contract(changes: Value) -> String {
    self_signed("meeting", "principal", &claims(changes))
}

fn invalid() -> Value {
    refuse(400, "INVALID_REQUEST", "meeting_invalid")
}

fn contracts() -> Vec<Value> {
    let [organizer, second, third] = three();
    let cafe = json!({
        "name": "urn:schcp:host:corner-cafe",
        "business": true,
        "calendar": { "endpoint": "https://corner-cafe.example/schcp", "service_id": "table", "offer_sha256": hash("table") },
    });
    let coffee = |members: Value| {
        let (slot, place) = (
            json!({ "end": at(START + HOUR), "open_end": null }),
            json!({ "name": "Corner Café" }),
        );
        contract(
            json!({ "meeting_id": "coffee-1", "title": "Coffee", "slot": slot, "place": place, "members": members }),
        )
    };
    let among = |members: Value| contract(json!({ "members": members }));
    let changed = |member: &Value, changes| patched(member.clone(), changes);

    let valid = [
        ("three-people-open-ended", contract(json!({}))),
        ("two-people-fixed-length", coffee(json!([organizer, second]))),
        ("cafe-as-a-member", coffee(json!([organizer, second, cafe]))),
        ("organizer-without-a-calendar", among(json!([{ "name": organizer["name"] }, second]))),
        ("deadline-at-the-start", contract(json!({ "deadline": at(START) }))),
    ];
    let refused = [
        ("one-member", among(json!([organizer]))),
        ("organizer-not-a-member", among(json!([second, third]))),
        (
            "same-person-twice",
            among(json!([organizer, second, changed(&third, json!({ "name": second["name"] }))])),
        ),
        (
            "two-members-one-calendar",
            among(json!([
                organizer,
                second,
                changed(
                    &third,
                    json!({ "calendar": { "endpoint": second["calendar"]["endpoint"] } })
                )
            ])),
        ),
        ("member-without-a-calendar", among(json!([organizer, { "name": second["name"] }]))),
        ("end-and-open-end", contract(json!({ "slot": { "end": at(START + HOUR) } }))),
        ("deadline-after-the-start", contract(json!({ "deadline": at(START + 1) }))),
        ("deadline-not-after-iat", contract(json!({ "deadline": at(0) }))),
        ("iss-not-the-signing-key", self_signed("meeting", "member-2", &claims(json!({})))),
        (
            "tampered-payload",
            tampered(&contract(json!({})), &claims(json!({ "title": "Moving day" }))),
        ),
        ("wrong-typ", self_signed("offer", "principal", &claims(json!({})))),
        (
            "business-named-by-a-principal",
            coffee(json!([organizer, second, changed(&cafe, json!({ "name": third["name"] }))])),
        ),
        (
            "person-named-by-a-host-id",
            coffee(json!([organizer, second, changed(&cafe, json!({ "business": null }))])),
        ),
        ("organizer-and-business-only", coffee(json!([organizer, cafe]))),
    ];
    let valid = valid
        .map(|(name, token)| (name, accept(json!({ "contract_sha256": hash(&token) })), token));
    let refused = refused.map(|(name, token)| (name, invalid(), token));
    valid
        .into_iter()
        .chain(refused)
        .map(|(name, expect, token)| {
            case(name, "§4.2, §5.12", json!({ "contract": token }), expect)
        })
        .collect()
}

fn revisions() -> Vec<Value> {
    let [organizer, second, third] = three();
    let next_day = |changes| {
        patched(
            json!({ "revision": 2, "iat": NOW + HOUR, "slot": { "start": at(START + DAY) } }),
            changes,
        )
    };
    let revised = |changes| contract(next_day(changes));
    let late = || revised(json!({ "deadline": at(START + 1) }));
    let moved_calendar =
        patched(third.clone(), json!({ "calendar": { "endpoint": "https://other.example" } }));
    let taken_over =
        self_signed("meeting", "member-2", &claims(next_day(json!({ "iss": second["name"] }))));
    let (confirmed, yes) = (Some(START), || accept(json!({})));
    [
        ("later-time", revised(json!({})), confirmed, yes()),
        ("members-reordered", revised(json!({ "revision": 5, "members": [third, organizer, second] })), confirmed, yes()),
        ("deadline-at-the-current-start", revised(json!({ "deadline": at(START) })), confirmed, yes()),
        ("late-deadline-while-unconfirmed", late(), None, yes()),
        ("deadline-after-the-current-start", late(), confirmed, invalid()),
        ("same-revision", revised(json!({ "revision": 1 })), confirmed, invalid()),
        ("another-meeting", revised(json!({ "meeting_id": "playdate-2" })), confirmed, invalid()),
        ("another-organizer", taken_over, confirmed, invalid()),
        ("member-left-out", revised(json!({ "members": [organizer, second] })), confirmed, invalid()),
        ("member-on-another-calendar", revised(json!({ "members": [organizer, second, moved_calendar] })), confirmed, invalid()),
    ]
    .map(|(name, token, start, expect)| case(name, "§5.12", json!({ "current": contract(json!({})), "revised": token, "confirmed_start": start.map(at) }), expect))
    .into()
}
