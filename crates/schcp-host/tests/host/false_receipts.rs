//! The client against a host that signs receipts for what was not agreed.

use canonical_jose::Sha256Digest;
use schcp_client::Agent;
use schcp_contracts::Fault::{TermsMismatch, UnknownKey, WrongBooking};
use schcp_contracts::{Contract, Offer};
use schcp_engine::Host;
use schcp_host::Settings;
use schcp_types::{Duration, MeetingClaims, Reason};
use serde_json::{Value, json};

use crate::lies::{Edited, fault, lied_to, receipt_saying};
use crate::town::{ORGANIZER, Town};
use crate::world::{Database, Node, book, hold, host_file, id, key, refused};

#[tokio::test]
async fn a_receipt_on_other_terms_is_rejected() {
    let database = Database::sqlite();
    let node = Node::new(&database, "capacity = 9");
    let saying = |route, changes| lied_to(&node, route, receipt_saying("host", changes));
    for changes in [
        json!({ "/booking/total/amount": "999.00" }),
        json!({ "/consent/approved": "offer" }),
        json!({ "/booking/status": "cancelled" }),
    ] {
        let booked = book(&saying("/confirm", changes.clone()).await, "10:00").await;
        assert_eq!(fault(booked), TermsMismatch, "{changes}");
    }

    let booked = book(&node.agent("person").await, "10:00").await.unwrap();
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
    let database = Database::sqlite();
    let node = Node::new(&database, "");
    let honest = node.agent("person").await;
    let offer = hold(&honest, "10:00").await.unwrap();
    assert!(honest.find(&offer).await.unwrap().is_none());
    let booked = honest.confirm(&offer, None).await.unwrap();
    assert_eq!(honest.find(&offer).await.unwrap().unwrap().booking(), booked.booking());

    let dearer = receipt_saying("host", json!({ "/booking/total/amount": "999.00" }));
    assert_eq!(fault(lied_to(&node, "", dearer).await.find(&offer).await), TermsMismatch);
    node.wait(Duration::days(400));
    assert_eq!(refused(honest.find(&offer).await), Reason::MandateExpired);
}

#[tokio::test]
async fn a_receipt_for_another_contract_or_stage_of_a_meeting_is_rejected() {
    let town = Town::new(Database::sqlite(), &["two"]).await;
    town.accept_by_rule("two").await;
    let (meeting, node, host) =
        (town.propose(&["two"]).await, town.node("two"), town.host("two").await);
    let token = serde_json::from_value(json!(meeting)["calendars"][0]["offers"][0].take()).unwrap();
    let (offer, contract) =
        (Offer::verify(&token, host.keys()).unwrap(), meeting.contract().unwrap());
    let saying = |changes: Value| {
        let client = node.client(Edited(node.clone(), "", receipt_saying("two's host", changes)));
        Agent::new(client, host.clone(), key("agent"))
            .with_mandate(node.mandate(ORGANIZER))
            .unwrap()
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
    let revised = Contract::issue(revised, &key(ORGANIZER)).unwrap();
    let other_revision = saying(json!({ "/booking/meeting_revision/contract_sha256": other }));
    assert_eq!(fault(other_revision.revise(&confirmed, &revised).await), TermsMismatch);
    honest.revise(&confirmed, &revised).await.unwrap();
}

#[tokio::test]
async fn a_new_key_counts_only_if_discovery_still_names_the_same_host() {
    let database = Database::sqlite();
    let before = Node::new(&database, "");
    let known = before.agent("person").await;
    let booked = book(&known, "10:00").await.unwrap();
    let rotated = Host::new(host_file("").parse().unwrap(), key("next"), Vec::new()).unwrap();
    let after = Node::with(&database, [rotated], Settings::default());

    let moved = |document: &mut Value| document["endpoint"] = json!("https://shop.example/other");
    let client = after.client(Edited(after.clone(), "/scheduling.json", moved));
    let agent = Agent::new(client, known.host().clone(), key("agent"));
    let agent = agent.with_mandate(after.mandate("person")).unwrap();
    assert_eq!(fault(agent.read(&booked).await), UnknownKey);
}
