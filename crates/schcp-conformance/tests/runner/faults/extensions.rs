//! Hosts that break a rule of an extension.

use schcp_types::Reason::*;
use serde_json::{Value, json};

use super::faults;
use crate::wrapped::Exchange;

fn asks_for_details(document: &mut Value) {
    document["capabilities"] = json!(["guest_details"]);
}

/// Takes the bookings out of a page, and signs it as if it were whole.
fn leave_out_bookings(x: &mut Exchange) {
    x.body["bookings"] = json!([]);
    x.reissue("list", |list| list["bookings"] = json!([]));
}

faults! {
    "extension.routes" at SHOP saying "at a host that does not list listing":
        |x| if x.is("/scheduling.json") => x.body["capabilities"] = json!([]);

    "listing.own" at SHOP saying "made_by":
        |x| if x.is("/list") && x.body["bookings"][0].is_object() =>
            x.reissue("list", |list| list["bookings"][0]["made_by"]["agent"] = json!("A".repeat(43)));
    "listing.agent" at SHOP saying "by an agent under a mandate":
        |x| if x.refused("not_the_principal") => x.grant_as("/list");
    "listing.ended" at SHOP saying "is not among all":
        |x| if x.is("/list") => leave_out_bookings(x);
    "listing.pages" at SHOP saying "the booking is on no page":
        |x| if x.is("/list") => x.reissue("list", |list| drop(list.as_object_mut().unwrap().remove("next")));

    "revoking.agent" at SHOP saying "that a revoked agent sends again":
        |x| if x.refused("mandate_revoked") && x.is("/confirm") => x.grant_as("/confirm");
    "revoking.children" at SHOP saying "whose root's agent is revoked":
        |x| if x.refused("mandate_revoked") => x.refuse(UnknownBooking);
    "revoking.others" at SHOP saying "by the principal's other agent":
        |x| if x.refused("unknown_booking") && x.granted("/revoke") > 0 => x.refuse(MandateRevoked);
    "revoking.by-agent" at SHOP saying "by an agent with no mandate":
        |x| if x.refused("not_the_principal") && x.links().is_empty() => x.grant_as("/revoke");
    "revoking.invalid" at SHOP saying "that has already ended":
        |x| if x.refused("invalid_revocation") => x.grant_as("/revoke");
    "revoking.again" at SHOP saying "after asking for":
        |x| if x.is("/revoke") => {
            let asked = x.sent()["until"].take();
            x.reissue("revocation", |revocation| revocation["until"] = asked)
        };
    "revoking.ends" at SHOP saying "once its revocation has ended":
        |x| if x.refused("unknown_booking") && x.granted("/revoke") > 0 => x.refuse(MandateRevoked);

    "details.published" at SHOP saying "has no asks_for":
        |x| if x.is("/scheduling.json") => asks_for_details(&mut x.body);
    "details.advisory" at SHOP saying "with no details of the guest":
        |x| if x.is("/scheduling.json") || x.is("/confirm") =>
            if x.is("/confirm") { x.refuse(InvalidBody) } else { asks_for_details(&mut x.body) };
}
