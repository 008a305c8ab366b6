//! A person compares their bookings with the host's list, and finds what an agent did.

use std::sync::Arc;

use public_http::Transport;
use schcp_client::{Booker, Booking, Error, Principal, Standing};
use schcp_contracts::Fault;
use schcp_types::BookingStatus::{Cancelled, Confirmed};
use schcp_types::{Capability, Duration, Listed, Reason};
use serde_json::{Value, json};

use crate::lies::{Edited, fault, resign};
use crate::network::{Fate, Network};
use crate::shop::{Shop, at, book, hold, id, key, move_to, refused};

async fn principal(shop: &Shop, transport: impl Transport) -> Principal {
    Principal::new(shop.client(transport), shop.host().await, key("person")).unwrap()
}

#[tokio::test]
async fn a_list_updates_what_is_known_and_adds_only_the_rest() {
    let shop = Shop::new("");
    let network = Network::new(Arc::new(shop.clone()));
    let person = shop.person_through(network.clone());
    let mut cancelled = shop.book(&person, "08:00").await;
    shop.cancel(cancelled.id().unwrap().clone()).await;
    let mut unanswered = shop.decide(&person, "10:00").await;
    network.once("/confirm", Fate::AnswerLost);
    unanswered.confirm(&person).await.unwrap_err();
    let mut held = shop.decide(&person, "12:00").await;
    let stranger = Booker::for_person(shop.client(shop.clone()), key("stranger")).unwrap();
    let mut strangers = shop.book(&stranger, "14:00").await;
    let unknown = book(&shop.agent().await, "16:00").await.unwrap();

    let principal = principal(&shop, shop.clone()).await;
    let known = vec![&mut cancelled, &mut unanswered, &mut held, &mut strangers];
    let mut synced = principal.sync(Listed::NotEnded, known, &[]).await.unwrap();
    let standings = [&cancelled, &unanswered, &held].map(Booking::standing);
    let expected = [Standing::Booked(Cancelled), Standing::Booked(Confirmed), Standing::Held];
    assert_eq!(standings, expected);

    let [found] = &mut synced.found[..] else { panic!("{synced:?}") };
    assert_eq!(found.id(), Some(&unknown.booking().booking_id));
    assert!(unanswered.is_agreed_here() && !found.is_agreed_here());
    move_to(found, &person, "17:00").await.unwrap();
    assert!(found.is_agreed_here());
}

#[tokio::test]
async fn a_booking_at_another_endpoint_is_not_this_principals() {
    let shop = Shop::new("");
    let booking = shop.book(&shop.person(), "10:00").await;
    assert!(principal(&shop, shop.clone()).await.owns(&booking));
    shop.edit_file("shop.example", "other.example");
    let client = shop.client(shop.clone());
    let other = client.discover(&"other.example".parse().unwrap()).await.unwrap();
    assert!(!Principal::new(client, other, key("person")).unwrap().owns(&booking));
}

#[tokio::test]
async fn a_list_that_leaves_out_a_booking_to_come_is_rejected() {
    let shop = Shop::new("");
    let mut booking = shop.book(&shop.person(), "10:00").await;
    let emptied = |reply: &mut Value| {
        reply["bookings"] = json!([]);
        resign(&mut reply["list"], "host", |claims| claims["bookings"] = json!([]));
    };
    let misled = principal(&shop, Edited(shop.clone(), "/list", emptied)).await;
    let outcome = misled.sync(Listed::All, vec![&mut booking], &[]).await;
    assert_eq!(fault(outcome), Fault::Inconsistent);

    shop.wait(at("11:01").since(shop.now())).await;
    misled.sync(Listed::All, vec![&mut booking], &[]).await.expect("that one is over");
}

#[tokio::test]
async fn only_what_an_agent_made_is_its_work_and_only_its_holds_are_released() {
    let shop = Shop::new("");
    let agent = shop.agent().await;
    let mut own = shop.book(&shop.person(), "08:00").await;
    let mut own_hold = shop.decide(&shop.person(), "10:00").await;
    book(&agent, "12:00").await.unwrap();
    let agents_hold = hold(&agent, "14:00").await.unwrap();

    let principal = principal(&shop, shop.clone()).await;
    let synced = principal.sync(Listed::NotEnded, vec![&mut own], &[]).await.unwrap();
    assert!(synced.is_work_of(&synced.found[0], id("agent").0));
    assert!(!synced.is_work_of(&own, id("agent").0));
    assert_eq!(principal.release_holds_of(&synced, id("agent").0).await, Ok(1));
    assert_eq!(refused(agent.confirm(&agents_hold, None).await), Reason::HoldReleased);
    own_hold.confirm(&shop.person()).await.unwrap();
}

#[tokio::test]
async fn a_person_does_not_accept_an_offer_that_was_made_to_another() {
    let shop = Shop::new("");
    let offered = shop.hold(&shop.person(), "10:00").await.unwrap();
    let stranger = Booker::for_person(shop.client(shop.clone()), key("stranger")).unwrap();
    let outcome = Booking::new(&stranger, &offered, Default::default());
    assert_eq!(outcome.unwrap_err(), Error::OtherPrincipal(id("person")));
}

#[tokio::test]
async fn a_host_that_has_stopped_listing_is_not_asked_once_its_document_is_stale() {
    let shop = Shop::new("");
    let without = |document: &mut Value| document["capabilities"] = json!([]);
    let principal = principal(&shop, Edited(shop.clone(), "/scheduling.json", without)).await;
    shop.wait(Duration::minutes(60)).await;
    let outcome = principal.sync(Listed::All, Vec::new(), &[]).await;
    assert_eq!(outcome.unwrap_err(), Error::Unsupported(Capability::Listing));
}
