//! What a guest knows and does after an answer is lost, at hosts with either kind of booking id.

use std::sync::Mutex;

use schcp_client::{Booker, Booking, Error, Standing};
use schcp_types::BookingStatus::{Cancelled, Confirmed, Declined};
use schcp_types::{Duration, Reason};
use serde_json::{Value, json};

use crate::lies::{Edited, Refusing};
use crate::network::{Fate, Network};
use crate::other_ids::Ids;
use crate::shop::{Shop, at, refused, stored};

struct Scene {
    shop: Shop,
    network: Network,
    person: Booker,
    booking: Booking,
}

/// A guest that has restarted after its confirmation met `fate`.
async fn unanswered(ids: Ids, fate: Fate) -> Scene {
    let shop = Shop::new("");
    let network = Network::new(ids.at(&shop));
    let person = shop.person_through(network.clone());
    let mut booking = shop.decide(&person, "10:00").await;
    network.once("/confirm", fate);
    assert!(matches!(booking.confirm(&person).await, Err(Error::NoAnswer(_))));
    assert_eq!(booking.standing(), Standing::Unanswered);
    Scene { booking: stored(&booking), shop, network, person }
}

#[tokio::test]
async fn a_booking_that_was_made_is_found_as_it_is_now() {
    for ids in Ids::BOTH {
        let Scene { shop, person, mut booking, .. } = unanswered(ids, Fate::AnswerLost).await;
        let mut late = booking.clone();
        booking.refresh(&person).await.unwrap();
        assert_eq!(booking.standing(), Standing::Booked(Confirmed), "{ids:?}");
        let hold_id = booking.first_offer().unwrap().claims().hold_id.clone();
        assert_eq!(booking.id() == Some(&hold_id.clone().into()), ids == Ids::OfTheHold);

        // The host's stored answer still says confirmed.
        shop.cancel(hold_id.into()).await;
        let cancelled = Standing::Booked(Cancelled);
        assert_eq!(late.confirm(&person).await, Err(Error::Standing(cancelled)), "{ids:?}");
    }
}

#[tokio::test]
async fn refreshing_never_books_and_resuming_does() {
    for ids in Ids::BOTH {
        let Scene { shop, person, mut booking, .. } = unanswered(ids, Fate::RequestLost).await;
        booking.refresh(&person).await.unwrap();
        assert_eq!(booking.standing(), Standing::Unanswered);
        assert!(shop.view().await.bookings.is_empty());
        booking.resume(&person).await.unwrap();
        assert_eq!(booking.standing(), Standing::Booked(Confirmed));
    }
}

#[tokio::test]
async fn it_was_never_booked_only_if_the_host_says_that_the_hold_ended() {
    for ids in Ids::BOTH {
        let Scene { shop, person, mut booking, .. } = unanswered(ids, Fate::RequestLost).await;
        let mut late = booking.clone();
        shop.wait(Duration::minutes(30)).await;
        booking.refresh(&person).await.unwrap();
        assert_eq!(booking.standing(), Standing::NeverBooked);

        shop.wait(Duration::days(3)).await;
        assert_eq!(late.cancel(&person).await, Err(Error::Standing(Standing::Untraceable)));
    }
}

#[tokio::test]
async fn a_booking_whose_answer_the_host_no_longer_repeats_is_never_called_unbooked() {
    let expected = [Standing::Booked(Confirmed), Standing::Untraceable];
    for (ids, expected) in Ids::BOTH.into_iter().zip(expected) {
        let Scene { shop, person, mut booking, .. } = unanswered(ids, Fate::AnswerLost).await;
        shop.wait(Duration::days(3)).await;
        let mut resumed = booking.clone();
        booking.refresh(&person).await.unwrap();
        resumed.resume(&person).await.unwrap();
        assert_eq!([booking.standing(), resumed.standing()], [expected; 2]);
    }
}

#[tokio::test]
async fn cancelling_ends_the_booking_or_else_the_hold_before_a_late_confirmation_arrives() {
    let outcomes =
        [(Fate::AnswerLost, Standing::Booked(Cancelled)), (Fate::Delayed, Standing::NeverBooked)];
    for ids in Ids::BOTH {
        for (fate, expected) in outcomes {
            let Scene { shop, network, person, mut booking } = unanswered(ids, fate).await;
            booking.cancel(&person).await.unwrap();
            network.flush().await;
            assert_eq!(booking.standing(), expected);
            assert!(shop.view().await.bookings.is_empty());
        }
    }
}

#[tokio::test]
async fn a_booking_that_was_called_off_is_not_made_by_resuming() {
    let Scene { shop, network, person, mut booking } =
        unanswered(Ids::OfTheHold, Fate::RequestLost).await;
    network.once("", Fate::RequestLost);
    booking.cancel(&person).await.unwrap_err();
    stored(&booking).resume(&person).await.unwrap();
    assert!(shop.view().await.bookings.is_empty());
}

#[tokio::test]
async fn a_move_whose_answer_was_lost_is_the_guests_own_whenever_it_lands() {
    for ids in Ids::BOTH {
        let shop = Shop::new("");
        let network = Network::new(ids.at(&shop));
        let person = shop.person_through(network.clone());
        let mut booking = shop.book(&person, "10:00").await;
        let offered = booking.propose_move(&person, at("12:00")).await.unwrap().unwrap();
        network.once("/change", Fate::Delayed);
        booking.move_to(&person, &offered).await.unwrap_err();

        let mut booking = stored(&booking);
        booking.refresh(&person).await.unwrap();
        assert_eq!(booking.unanswered_move(), Some(offered.offer()));
        network.flush().await;
        assert!(booking.propose_move(&person, at("12:00")).await.unwrap().is_none());
        assert_eq!(booking.standing(), Standing::Booked(Confirmed));
        assert_eq!((booking.terms().slot.start, booking.unanswered_move()), (at("12:00"), None));
    }
}

#[tokio::test]
async fn a_hold_is_released_only_when_the_host_says_so_or_has_forgotten_it() {
    let shop = Shop::new("");
    let network = Network::new(Ids::OfItsOwn.at(&shop));
    let person = shop.person_through(network.clone());
    let mut booked = shop.book(&person, "08:00").await;
    assert_eq!(booked.release(&person).await, Err(Error::Standing(Standing::Booked(Confirmed))));
    booked.cancel(&person).await.unwrap();

    let mut held = shop.decide(&person, "10:00").await;
    network.once("", Fate::RequestLost);
    assert!(matches!(held.release(&person).await, Err(Error::NoAnswer(_))));
    assert_eq!(held.standing(), Standing::Held);
    shop.wait(Duration::days(3)).await;
    held.release(&person).await.unwrap();
    assert_eq!(held.standing(), Standing::NeverBooked);

    // Nothing is left to ask the host about.
    network.choose_by(|_| Fate::RequestLost);
    held.cancel(&person).await.unwrap();
    held.refresh(&person).await.unwrap();
}

#[tokio::test]
async fn a_release_that_gets_no_answer_does_not_send_the_confirmation_again() {
    let Scene { shop, network, person, mut booking } =
        unanswered(Ids::OfTheHold, Fate::RequestLost).await;
    network.choose_by(|request| match request.method == http::Method::DELETE {
        true => Fate::RequestLost,
        false => Fate::Delivered,
    });
    assert!(matches!(booking.cancel(&person).await, Err(Error::NoAnswer(_))));
    assert_eq!(network.count("confirm"), 1);
    assert!(shop.view().await.bookings.is_empty());
}

#[tokio::test]
async fn a_refusal_to_cancel_what_has_ended_is_believed_only_with_a_receipt() {
    let shop = Shop::new("approval = 'host'");
    let mut booking = shop.book(&shop.person(), "10:00").await;
    let refusing = shop.person_through(Refusing(shop.clone(), "/cancel", Reason::BookingEnded));
    assert_eq!(refused(booking.cancel(&refusing).await), Reason::BookingEnded);

    // The owner declines just after the guest has read that it waits.
    let waiting = Mutex::new(Some(json!(booking.receipt().unwrap().token())));
    let read_too_soon = move |reply: &mut Value| {
        if let Some(receipt) = reply.get_mut("receipt")
            && let Some(earlier) = waiting.lock().unwrap().take()
        {
            *receipt = earlier;
        }
    };
    shop.answer(false).await;
    booking.cancel(&shop.person_through(Edited(shop.clone(), "", read_too_soon))).await.unwrap();
    assert_eq!(booking.standing(), Standing::Booked(Declined));
}
