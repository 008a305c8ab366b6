//! A list or a revocation is the principal's own, whatever the store or the caller has checked.

use canonical_jose::UnverifiedJws;
use schcp_engine::RecordPage;

use super::*;

const SHOP: &str = "phone = '555'";

#[test]
fn a_list_drops_what_is_anothers_or_was_not_asked_for() {
    let desk = Desk::new(SHOP);
    let booked = desk.confirm(desk.hold(), Value::Null).unwrap();
    let released = desk.host.release(desk.hold(), desk.call()).unwrap();
    let page = RecordPage {
        holds: vec![desk.hold(), released],
        bookings: vec![desk.cancel(&booked).unwrap(), booked],
        next: None,
    };
    let list = |principal, signer, which| {
        let request = json!({ "principal": id(principal), "challenge": "c", "bookings": which });
        desk.host.list(typed(request), &signed_by(signer, desk.now), page.clone(), desk.now)
    };

    for (principal, which, expected) in
        [("guest", "all", (1, 2)), ("guest", "not_ended", (1, 1)), ("stranger", "all", (0, 0))]
    {
        let reply = list(principal, principal, which).unwrap();
        let signed = UnverifiedJws::parse(reply.list.as_str()).unwrap();
        let claims: Value = serde_json::from_slice(signed.unverified_payload()).unwrap();
        let holds = claims["holds"].as_array().map_or(0, Vec::len);
        assert_eq!((holds, reply.bookings.len()), expected, "{principal} {which}");
    }
    assert_eq!(reason(list("guest", "agent", "all")), "not_the_principal");
}

#[test]
fn only_the_principal_revokes() {
    let desk = Desk::new(SHOP);
    let request = json!({ "principal": id("guest"), "agent": id("other").0, "until": at("12:00") });
    let outcome = desk.host.revoke(&typed(request), &signed_by("agent", desk.now), None, desk.now);
    assert_eq!(reason(outcome), "not_the_principal");
}
