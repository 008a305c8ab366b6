//! The client against a host that cannot be trusted.

use canonical_jose::Sha256Digest;
use schcp_client::{Agent, Error};
use schcp_contracts::Fault;
use schcp_types::{AvailabilityRequest, Constraints, Reason};
use serde_json::{Value, json};

use crate::lies::{fault, lied_to, resign};
use crate::shop::{EVERY_SCOPE, Shop, at, book, hold, key, refused};

/// A hold and its offer, altered alike so that they still agree.
fn altered_hold(changes: Value) -> impl Fn(&mut Value) {
    move |hold| {
        for (name, value) in changes.as_object().unwrap() {
            resign(&mut hold["offer"], "host", |claims| claims[name] = value.clone());
            hold.get_mut(name).into_iter().for_each(|member| *member = value.clone());
        }
        hold["offer_sha256"] = json!(Sha256Digest::of(hold["offer"].as_str().unwrap()));
    }
}

#[tokio::test]
async fn an_offer_that_is_not_what_was_asked_is_rejected_and_released() {
    let shop = Shop::new("");
    for changes in [
        json!({ "slot": { "start": at("11:00"), "end": at("12:00") } }),
        json!({ "slot": { "start": at("10:00"), "end": at("10:05") } }),
        json!({ "service_id": "visit" }),
        json!({ "place": { "kind": "elsewhere", "name": "A field" } }),
        json!({ "sub": schcp_types::PrincipalId(key("stranger").public_key().thumbprint()) }),
    ] {
        assert_eq!(
            fault(hold(&lied_to(&shop, "/holds", altered_hold(changes)).await, "10:00").await),
            Fault::TermsMismatch
        );
    }
    let forged =
        lied_to(&shop, "/holds", |hold| resign(&mut hold["offer"], "stranger", |_| ())).await;
    assert_eq!(fault(hold(&forged, "10:00").await), Fault::BadSignature);

    let dear = json!({ "amount": "500.00", "currency": "CAD" });
    let raised = lied_to(
        &shop,
        "/holds",
        altered_hold(json!({ "total": dear, "lines": [{ "label": "All", "amount": dear }] })),
    )
    .await;
    let limits = Constraints { max_price: "120 CAD".parse().ok(), ..Constraints::default() };
    let capped = raised.with_mandate(shop.mandate("capped", EVERY_SCOPE, limits)).unwrap();
    let outcome = hold(&capped, "10:00").await;
    assert!(
        matches!(&outcome, Err(Error::NotAllowed(refusal)) if refusal.is(Reason::PriceLimit)),
        "{outcome:?}"
    );
    // The slot has one place, so each of those holds was released.
    hold(&shop.agent().await, "10:00").await.unwrap();
}

#[tokio::test]
async fn a_hold_or_a_change_offer_in_another_state_is_rejected() {
    let shop = Shop::new("capacity = 9");
    let in_state = |status| {
        lied_to(&shop, "", move |hold| {
            hold.get_mut("status").into_iter().for_each(|member| *member = json!(status))
        })
    };
    assert_eq!(fault(hold(&in_state("released").await, "10:00").await), Fault::TermsMismatch);
    let honest = shop.agent().await;
    let offer = hold(&honest, "10:00").await.unwrap();
    assert_eq!(fault(in_state("held").await.release(&offer).await), Fault::TermsMismatch);

    let other_service =
        lied_to(&shop, "/holds", altered_hold(json!({ "service_id": "tyres" }))).await;
    assert_eq!(fault(hold(&other_service, "10:00").await), Fault::TermsMismatch);

    let booked = book(&honest, "10:00").await.unwrap();
    let later = altered_hold(json!({ "slot": { "start": at("13:00"), "end": at("14:00") } }));
    let proposal =
        lied_to(&shop, "/change-offer", later).await.propose_change(&booked, at("12:00")).await;
    assert_eq!(fault(proposal), Fault::TermsMismatch);

    let (change, another) = (
        honest.propose_change(&booked, at("12:00")).await.unwrap(),
        book(&honest, "15:00").await.unwrap(),
    );
    assert_eq!(fault(honest.accept_change(&another, &change).await), Fault::WrongBooking);
}

#[tokio::test]
async fn a_page_of_other_slots_is_rejected() {
    let shop = Shop::new("");
    let request = AvailabilityRequest {
        service_id: "oil".parse().unwrap(),
        from: at("10:00"),
        to: at("12:00"),
    };
    let slot = |start, end| json!({ "start": at(start), "end": at(end) });
    for changes in [
        json!({ "service_id": "visit" }),
        json!({ "slots": [slot("10:15", "11:15"), slot("10:00", "11:00")] }),
        json!({ "slots": [slot("10:00", "11:00"), slot("10:00", "11:00")] }),
        json!({ "slots": [slot("09:45", "10:45")] }),
        json!({ "slots": [slot("11:15", "12:15")] }),
        json!({ "slots": [], "more_from": at("10:00") }),
        json!({ "more_from": at("23:00") }),
    ] {
        let members = changes.as_object().unwrap().clone();
        let edit = move |page: &mut Value| page.as_object_mut().unwrap().extend(members.clone());
        let page = lied_to(&shop, "/availability", edit).await.availability(&request).await;
        assert_eq!(fault(page), Fault::TermsMismatch, "{changes}");
    }
}

#[tokio::test]
async fn an_agent_keeps_to_its_mandate_though_the_host_would_not_hold_it_to_that() {
    let shop = Shop::new("");
    let limits = Constraints { max_price: "120 CAD".parse().ok(), ..Constraints::default() };
    let capped = shop.mandate("capped", EVERY_SCOPE, limits);
    let dear = json!({ "amount": "500.00", "currency": "CAD" });
    let raise =
        || altered_hold(json!({ "total": dear, "lines": [{ "label": "All", "amount": dear }] }));
    let is_over_limit =
        |error| matches!(error, Error::NotAllowed(refusal) if refusal.is(Reason::PriceLimit));

    let agent =
        lied_to(&shop, "/change-offer", raise()).await.with_mandate(capped.clone()).unwrap();
    let booked = book(&agent, "10:00").await.unwrap();
    assert!(is_over_limit(agent.propose_change(&booked, at("12:00")).await.unwrap_err()));
    let offer = hold(&lied_to(&shop, "/holds", raise()).await, "14:00").await.unwrap();
    assert!(is_over_limit(agent.confirm(&offer, None).await.unwrap_err()));

    let stranger = Agent::new(shop.client(shop.clone()), shop.host().await, key("stranger"));
    assert_eq!(refused(stranger.with_mandate(capped).map(drop)), Reason::WrongHolder);
}
