//! `extensions.json`

use schcp_contracts::{Holdings, ListPage, Revocation};
use schcp_types::{DiscoveryDocument, ListRequest, RevokeRequest, UnixTime};
use serde::Deserialize;
use serde_json::{Value, json};

use super::contracts::{body, guest_outcome, host};
use super::{Output, host_outcome, input};

#[derive(Deserialize)]
struct Exchange {
    request: ListRequest,
    reply: Value,
}

pub(super) fn list(case: &Value) -> Output {
    let host = host(case)?;
    let exchanges: Vec<Exchange> = input(case, "pages")?;
    let verify = |page: &Exchange| ListPage::verify(&body(&page.reply)?, &page.request, &host);
    let pages: Result<Vec<_>, _> = exchanges.iter().map(verify).collect();
    let holdings = pages.and_then(Holdings::of_pages);
    Ok(guest_outcome(holdings.map(summary)))
}

fn summary(holdings: Holdings) -> Value {
    let holds: Vec<_> = holdings.holds.iter().map(|hold| &hold.hold_id).collect();
    let mut bookings = Vec::new();
    for listed in &holdings.bookings {
        let booking_id = &listed.receipt.booking().booking_id;
        let mut booking = json!({ "booking_id": booking_id, "with_offer": listed.offer.is_some() });
        if let Some(made_by) = listed.made_by {
            booking["made_by"] = json!(made_by);
        }
        bookings.push(booking);
    }
    json!({ "holds": holds, "bookings": bookings })
}

pub(super) fn revoke_request(case: &Value) -> Output {
    let request: RevokeRequest = input(case, "request")?;
    let now = input::<UnixTime>(case, "now")?.instant();
    let checked = request.check(input(case, "signer")?, now);
    Ok(host_outcome(checked.map(|()| json!({}))))
}

pub(super) fn revocation(case: &Value) -> Output {
    let token = input(case, "revocation")?;
    let verified = Revocation::verify(&token, &input(case, "request")?, &host(case)?);
    Ok(guest_outcome(verified.map(|revocation| json!({ "until": revocation.claims().until }))))
}

pub(super) fn details(case: &Value) -> Output {
    let document: DiscoveryDocument = body(&case["document"])?;
    let missing = document.missing_details(Some(&input(case, "guest")?));
    Ok(guest_outcome(Ok(json!({ "missing": missing }))))
}
