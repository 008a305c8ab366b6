//! What a confirmation or a move sends when it is tried again, and what a refusal then proves.

use std::sync::Arc;

use schcp_client::{Booker, Booking, Error, Offered, Standing};
use schcp_contracts::Fault;
use schcp_types::BookingStatus::Confirmed;
use schcp_types::{Duration, Reason};
use serde_json::json;

use crate::lies::{Refusing, fault, told};
use crate::network::{Fate, Network};
use crate::shop::{Shop, at, refused, stored};

/// A refusal that says nothing about the hold or the booking.
const BESIDE_THE_POINT: Reason = Reason::ScopeMissing;

fn connected() -> (Shop, Network, Booker) {
    let shop = Shop::new("");
    let network = Network::new(Arc::new(shop.clone()));
    let person = shop.person_through(network.clone());
    (shop, network, person)
}

async fn offer_for(booking: &mut Booking, person: &Booker, time: &str) -> Offered {
    booking.propose_move(person, at(time)).await.unwrap().unwrap()
}

#[tokio::test]
async fn a_first_try_is_one_request() {
    let (shop, network, person) = connected();
    let mut booking = shop.book(&person, "10:00").await;
    let id = booking.id().unwrap().to_string();
    assert_eq!(network.count(&id), 0);

    for (time, is_agreed_first) in [("12:00", false), ("14:00", true)] {
        let offered = offer_for(&mut booking, &person, time).await;
        let reads = network.count(&id);
        if is_agreed_first {
            booking.agree_to(&person, &offered).unwrap();
        }
        booking.move_to(&person, &offered).await.unwrap();
        assert_eq!(network.count(&id), reads, "{time}");
    }
}

#[tokio::test]
async fn a_first_confirmation_that_finds_no_hold_booked_nothing() {
    for reason in [Reason::HoldExpired, Reason::UnknownHold] {
        let shop = Shop::new("");
        let mut booking = shop.decide(&shop.person(), "10:00").await;
        let refusing = shop.person_through(Refusing(shop.clone(), "/confirm", reason));
        assert_eq!(refused(booking.confirm(&refusing).await), reason);
        assert_eq!(booking.standing(), Standing::NeverBooked);
    }
}

#[tokio::test]
async fn a_confirmation_is_not_answered_by_a_booking_that_has_ended() {
    let shop = Shop::new("");
    let mut booking = shop.decide(&shop.person(), "10:00").await;
    let misled = told(&shop, "/confirm", json!({ "/booking/status": "declined" }));
    assert_eq!(fault(booking.confirm(&misled).await), Fault::TermsMismatch);
    assert_eq!(booking.standing(), Standing::Unanswered);
}

#[tokio::test]
async fn a_later_refusal_does_not_settle_a_confirmation_that_got_no_answer() {
    let (shop, network, person) = connected();
    let mut booking = shop.decide(&person, "10:00").await;
    network.once("/confirm", Fate::Delayed);
    booking.confirm(&person).await.unwrap_err();

    let refusals = Network::new(Arc::new(Refusing(shop.clone(), "/confirm", BESIDE_THE_POINT)));
    let refusing = shop.person_through(refusals.clone());
    assert_eq!(refused(booking.refresh(&refusing).await), BESIDE_THE_POINT);
    assert_eq!(refusals.count("confirm"), 1, "a refresh sends only its probe");
    assert_eq!(refused(booking.confirm(&refusing).await), BESIDE_THE_POINT);
    assert_eq!(booking.standing(), Standing::Unanswered);

    network.flush().await;
    booking.refresh(&person).await.unwrap();
    assert_eq!(booking.standing(), Standing::Booked(Confirmed));
}

#[tokio::test]
async fn a_move_is_sent_again_only_if_it_was_not_made() {
    for (fate, sent) in [(Fate::AnswerLost, 1), (Fate::RequestLost, 2)] {
        let (shop, network, person) = connected();
        let mut booking = shop.book(&person, "10:00").await;
        let offered = offer_for(&mut booking, &person, "12:00").await;
        network.once("/change", fate);
        assert!(matches!(booking.move_to(&person, &offered).await, Err(Error::NoAnswer(_))));

        booking.move_to(&person, &offered).await.unwrap();
        assert_eq!(booking.terms().slot.start, at("12:00"));
        assert_eq!(network.count("change"), sent, "{fate:?}");
    }
}

#[tokio::test]
async fn a_move_that_got_no_answer_outlasts_a_refusal_and_keeps_out_another_offer() {
    let (shop, network, person) = connected();
    let mut booking = shop.book(&person, "10:00").await;
    let earlier = offer_for(&mut booking, &person, "12:00").await;
    let offered = offer_for(&mut booking, &person, "14:00").await;
    // Until something is sent, the guest may change their mind.
    booking.agree_to(&person, &earlier).unwrap();
    booking.agree_to(&person, &offered).unwrap();
    network.once("/change", Fate::Delayed);
    booking.move_to(&person, &offered).await.unwrap_err();
    assert_eq!(booking.agree_to(&person, &earlier), Err(Error::Outdated));

    let refusing = shop.person_through(Refusing(shop.clone(), "/change", BESIDE_THE_POINT));
    assert_eq!(refused(booking.move_to(&refusing, &offered).await), BESIDE_THE_POINT);
    assert_eq!(stored(&booking).unanswered_move(), Some(offered.offer()));
}

#[tokio::test]
async fn agreeing_again_stores_nothing_more() {
    let (shop, _, person) = connected();
    let mut booking = shop.book(&person, "10:00").await;
    let offered = offer_for(&mut booking, &person, "12:00").await;
    booking.agree_to(&person, &offered).unwrap();
    let once = json!(booking);
    booking.agree_to(&person, &offered).unwrap();
    assert_eq!(json!(booking), once);
}

#[tokio::test]
async fn a_change_offer_in_its_last_minute_is_replaced() {
    let (shop, _, person) = connected();
    let mut booking = shop.book(&person, "10:00").await;
    let first = offer_for(&mut booking, &person, "12:00").await;
    let lasts = first.offer().claims().exp.instant().since(shop.now());
    shop.wait(Duration::seconds((lasts.as_millis() / 1000 - 61).try_into().unwrap())).await;
    assert_eq!(offer_for(&mut booking, &person, "12:00").await.offer(), first.offer());
    shop.wait(Duration::seconds(1)).await;
    assert_ne!(offer_for(&mut booking, &person, "12:00").await.offer(), first.offer());
}
