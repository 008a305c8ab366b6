//! The client against a host that signs receipts for what was not agreed.

use canonical_jose::Sha256Digest;
use schcp_client::{Agent, Client, Invitee, Organizer, Plan};
use schcp_contracts::Fault::{TermsMismatch, UnknownKey, WrongBooking};
use schcp_contracts::{Contract, Offer};
use schcp_sim::{Settings, World};
use schcp_types::{Approved, Constraints, Duration, MeetingClaims, Place, PlaceKind, Reason};
use serde_json::{Value, json};

use crate::lies::{Edited, fault, lied_to, receipt_saying};
use crate::shop::{EVERY_SCOPE, Shop, at, book, hold, id, key, refused};

#[tokio::test]
async fn a_receipt_on_other_terms_is_rejected() {
    let shop = Shop::new("capacity = 9");
    let saying = |route, changes| lied_to(&shop, route, receipt_saying("host", changes));
    for changes in [
        json!({ "/booking/total/amount": "999.00" }),
        json!({ "/consent/approved": "offer" }),
        json!({ "/booking/status": "cancelled" }),
    ] {
        let booked = book(&saying("/confirm", changes.clone()).await, "10:00").await;
        assert_eq!(fault(booked), TermsMismatch, "{changes}");
    }

    let booked = book(&shop.agent().await, "10:00").await.unwrap();
    let dearer = saying("", json!({ "/booking/total/amount": "999.00" })).await;
    assert_eq!(fault(dearer.read(&booked).await), TermsMismatch);
    for changes in [json!({ "/booking/booking_id": "other" }), json!({ "/sub": id("stranger") })] {
        let read = saying("", changes).await.booking(&booked.booking().booking_id).await;
        assert_eq!(fault(read), WrongBooking);
    }
    for changes in [
        json!({ "/booking/sequence": 0 }),
        json!({ "/booking/status": "confirmed" }),
        json!({ "/retention": "P900D" }),
    ] {
        let cancelled = saying("/cancel", changes.clone()).await.cancel(&booked).await;
        assert_eq!(fault(cancelled), TermsMismatch, "{changes}");
    }
}

#[tokio::test]
async fn a_booking_is_found_only_on_its_offers_terms_and_missing_only_if_the_host_says_so() {
    let shop = Shop::new("");
    let honest = shop.agent().await;
    let offer = hold(&honest, "10:00").await.unwrap();
    assert!(honest.find(&offer).await.unwrap().is_none());
    let booked = honest.confirm(&offer, None).await.unwrap();
    assert_eq!(honest.find(&offer).await.unwrap().unwrap().booking(), booked.booking());

    let dearer = receipt_saying("host", json!({ "/booking/total/amount": "999.00" }));
    assert_eq!(fault(lied_to(&shop, "", dearer).await.find(&offer).await), TermsMismatch);
    shop.wait(Duration::days(400)).await;
    assert_eq!(refused(honest.find(&offer).await), Reason::MandateExpired);
}

#[tokio::test]
async fn a_receipt_for_another_contract_or_stage_of_a_meeting_is_rejected() {
    let world = World::new(Settings::default()).await.unwrap();
    // This calendar accepts coffee by rule.
    let resident = world.residents().last().unwrap();
    let person = resident.contact_key.clone().unwrap();
    let client = Client::new(public_http::Client::with_transport(world.clone()));
    let host = client.discover(&resident.target).await.unwrap();

    let organizer = Organizer::new(client.clone(), person.clone()).unwrap();
    let invitees = [Invitee { host: host.clone(), service_id: "coffee".parse().unwrap() }];
    let from = client.now() + Duration::days(2);
    let free = organizer.common_slots(&invitees, from..from + Duration::days(2)).await.unwrap();
    let plan =
        Plan::new("Coffee".parse().unwrap(), free[0].start, client.now() + Duration::days(1))
            .with_place(Place {
                kind: PlaceKind::Elsewhere,
                name: "Park".parse().ok(),
                address: None,
            });
    let meeting = organizer.draft(&invitees, plan).await.unwrap().agree(Approved::Limits);
    let token = serde_json::from_value(json!(meeting)["calendars"][0]["offers"][0].take()).unwrap();
    let offer = Offer::verify(&token, host.keys()).unwrap();
    let contract = meeting.contract().unwrap();
    let saying = |changes: Value| {
        let edited = Edited(world.clone(), "", receipt_saying("schcp-sim host person-c", changes));
        let client = Client::new(public_http::Client::with_transport(edited));
        let scope = EVERY_SCOPE.to_vec().try_into().unwrap();
        let agent = Agent::new(client, host.clone(), key("agent"));
        agent.granted_by(&person, "m".parse().unwrap(), scope, Constraints::default()).unwrap()
    };
    let (honest, other) = (saying(json!({})), Sha256Digest::of("another contract"));
    let other_contract =
        json!({ "/contract_sha256": other, "/booking/meeting/contract_sha256": other });

    for changes in [json!({ "/booking/status": "confirmed" }), other_contract.clone()] {
        assert_eq!(fault(saying(changes).confirm_meeting(&offer, &contract).await), TermsMismatch);
    }
    let waiting = honest.confirm_meeting(&offer, &contract).await.unwrap();
    let yes = Vec::from_iter(waiting.booking().meeting.clone().unwrap().acceptance);
    for changes in [json!({ "/booking/status": "tentative" }), other_contract] {
        let committed = saying(changes).commit(&waiting, &contract, yes.clone()).await;
        assert_eq!(fault(committed), TermsMismatch);
    }
    let confirmed = honest.commit(&waiting, &contract, yes).await.unwrap();

    let revised = MeetingClaims { revision: 2, ..contract.claims().clone() };
    let revised = Contract::issue(revised, &person).unwrap();
    let other_revision = saying(json!({ "/booking/meeting_revision/contract_sha256": other }));
    assert_eq!(fault(other_revision.revise(&confirmed, &revised).await), TermsMismatch);
    let other_booking = saying(json!({ "/booking/booking_id": "other" }));
    assert_eq!(fault(other_booking.revise(&confirmed, &revised).await), WrongBooking);
    honest.revise(&confirmed, &revised).await.unwrap();

    // A second withdrawal is at the same sequence as the first, and must not get its stored answer.
    honest.revise(&confirmed, &contract).await.unwrap();
    let third = MeetingClaims { revision: 3, ..contract.claims().clone() };
    honest.revise(&confirmed, &Contract::issue(third, &person).unwrap()).await.unwrap();
    honest.revise(&confirmed, &contract).await.unwrap();
    assert_eq!(honest.read(&confirmed).await.unwrap().booking().meeting_revision, None);
}

#[tokio::test]
async fn a_new_key_counts_only_if_discovery_still_names_the_same_host() {
    let shop = Shop::new("");
    let moved = |document: &mut Value| document["endpoint"] = json!("https://shop.example/other");
    let misled = lied_to(&shop, "/scheduling.json", moved).await;
    let honest = shop.agent().await;
    let booked = book(&honest, "10:00").await.unwrap();

    shop.replace_key("next");
    assert_eq!(fault(misled.read(&booked).await), UnknownKey);
    assert_eq!(honest.read(&booked).await.unwrap().booking(), booked.booking());
}

#[tokio::test]
async fn a_withdrawn_key_is_believed_for_an_hour_at_most() {
    let shop = Shop::new("");
    let agent = shop.agent().await;
    let booked = book(&agent, "10:00").await.unwrap();
    let stolen = booked.token().clone();
    let thief = lied_to(&shop, "", move |reply| {
        reply.get_mut("receipt").into_iter().for_each(|receipt| *receipt = json!(stolen));
    });
    let thief = thief.await;

    shop.replace_key("next");
    shop.wait(Duration::minutes(59)).await;
    thief.read(&booked).await.unwrap();
    shop.wait(Duration::minutes(1)).await;
    assert_eq!(fault(thief.read(&booked).await), UnknownKey);
}

#[tokio::test]
async fn the_answer_to_a_move_must_follow_the_booking_and_stand_on_the_offer() {
    for (settings, changes) in [
        ("", json!({ "/booking/sequence": 0 })),
        ("", json!({ "/booking/total/amount": "999.00" })),
        ("", json!({ "/booking/status": "cancelled" })),
        ("approval = 'host'", json!({ "/booking/proposal/slot/start": at("12:30") })),
    ] {
        let shop = Shop::new(settings);
        let agent = lied_to(&shop, "/change", receipt_saying("host", changes.clone())).await;
        let made = book(&agent, "10:00").await.unwrap();
        shop.answer(true).await;
        let booked = agent.read(&made).await.unwrap();
        let offer = agent.propose_change(&booked, at("12:00")).await.unwrap();
        assert_eq!(fault(agent.accept_change(&booked, &offer).await), TermsMismatch, "{changes}");
    }
}
