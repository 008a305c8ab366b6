//! What a booking makes of a receipt or a webhook that is not the answer it waited for.

use std::sync::Arc;

use schcp_client::{Booking, Standing};
use schcp_contracts::{Fault, Receipt};
use schcp_types::BookingStatus::{Cancelled, Confirmed, PendingHost};
use schcp_types::Duration;
use serde_json::{Value, json};

use crate::lies::{Edited, fault, resign, told};
use crate::network::{Fate, Network};
use crate::shop::{Shop, at, id, move_to, stored};
use crate::webhooks::{current, news};

/// A booking as its guest confirmed it, and a copy that never heard the answer.
async fn confirmed_and_copy(shop: &Shop) -> (Booking, Booking) {
    let mut booking = shop.decide(&shop.person(), "10:00").await;
    let copy = stored(&booking);
    booking.confirm(&shop.person()).await.unwrap();
    (booking, copy)
}

#[tokio::test]
async fn a_first_receipt_that_has_moved_or_waits_to_is_a_change() {
    for settings in ["", "approval = 'host'"] {
        let shop = Shop::new(settings);
        let (mut booking, mut copy) = confirmed_and_copy(&shop).await;
        shop.answer(true).await;
        move_to(&mut booking, &shop.person(), "12:00").await.unwrap();
        copy.refresh(&shop.person()).await.unwrap();
        assert_eq!(copy.standing(), Standing::Changed, "{settings}");
    }
}

#[tokio::test]
async fn a_first_receipt_on_another_offer_or_for_a_meeting_is_a_contradiction() {
    let shop = Shop::new("");
    let (_, mut copy) = confirmed_and_copy(&shop).await;
    let unseen = "0".repeat(64);
    let changes = json!({ "/offer_sha256": unseen, "/booking/offer_sha256": unseen });
    let mut on_another_offer = copy.clone();
    on_another_offer.refresh(&told(&shop, "", changes)).await.unwrap();
    assert_eq!(on_another_offer.standing(), Standing::Contradicted);

    let as_a_meeting = |reply: &mut Value| {
        let Some(receipt) = reply.get_mut("receipt") else { return };
        resign(receipt, "host", |claims| {
            claims["contract_sha256"] = json!("0".repeat(64));
            claims["booking"]["meeting"] =
                json!({ "meeting_id": "m", "revision": 1, "contract_sha256": "0".repeat(64) });
        });
    };
    copy.refresh(&shop.person_through(Edited(shop.clone(), "", as_a_meeting))).await.unwrap();
    assert_eq!(copy.standing(), Standing::Contradicted);
}

#[tokio::test]
async fn a_receipt_for_someone_else_is_not_kept() {
    let shop = Shop::new("");
    let mut booking = shop.book(&shop.person(), "10:00").await;
    let before = json!(booking);
    let mut token = json!(booking.receipt().unwrap().token());
    resign(&mut token, "host", |claims| claims["sub"] = json!(id("stranger")));
    let token = serde_json::from_value(token).unwrap();
    let strangers = Receipt::verify(&token, shop.host().await.keys()).unwrap();
    let news = news(&shop, "1", "confirmed", None, &strangers).await;
    assert_eq!(fault(booking.hear(&shop.agent().await, &news)), Fault::WrongBooking);
    assert_eq!(json!(booking), before);
}

#[tokio::test]
async fn a_move_that_got_no_answer_must_be_shown_with_the_consent_that_was_given() {
    let shop = Shop::new("");
    let network = Network::new(Arc::new(shop.clone()));
    let person = shop.person_through(network.clone());
    let mut booking = shop.book(&person, "10:00").await;
    network.once("/change", Fate::AnswerLost);
    move_to(&mut booking, &person, "12:00").await.unwrap_err();

    let mut misled = booking.clone();
    misled.refresh(&told(&shop, "", json!({ "/consent/approved": "offer" }))).await.unwrap();
    assert!(misled.standing().is_at_odds(), "{:?}", misled.standing());
    assert_eq!(misled.terms().slot.start, at("10:00"));

    booking.refresh(&person).await.unwrap();
    assert_eq!(booking.standing(), Standing::Booked(Confirmed));
    assert_eq!(json!(booking)["acceptance"], Value::Null);
}

#[tokio::test]
async fn a_move_that_is_answered_on_other_terms_is_kept_as_a_dispute() {
    let shop = Shop::new("");
    let mut booking = shop.book(&shop.person(), "10:00").await;
    let misled = told(&shop, "/change", json!({ "/booking/total/amount": "999.00" }));
    assert_eq!(fault(move_to(&mut booking, &misled, "12:00").await), Fault::TermsMismatch);
    assert_eq!(booking.dispute().unwrap().current.booking().total, "999 CAD".parse().ok());
}

#[tokio::test]
async fn a_late_webhook_changes_nothing_and_one_for_another_booking_is_never_taken_for_it() {
    let shop = Shop::new("approval = 'host'");
    let agent = shop.agent().await;
    let mut booking = shop.book(&shop.person(), "10:00").await;
    let other = shop.book(&shop.person(), "16:00").await;
    shop.answer(true).await;
    let approved = news(&shop, "1", "confirmed", None, &current(&shop, &booking).await).await;
    let others = news(&shop, "2", "confirmed", None, &current(&shop, &other).await).await;

    move_to(&mut booking, &shop.person(), "12:00").await.unwrap();
    // First while the move waits, and then once it is made.
    for _ in 0..2 {
        let before = json!(booking);
        booking.hear(&agent, &approved).unwrap();
        assert_eq!(fault(booking.hear(&agent, &others)), Fault::WrongBooking);
        assert_eq!(json!(booking), before);
        shop.answer(true).await;
        booking.refresh(&shop.person()).await.unwrap();
    }
}

#[tokio::test]
async fn no_number_of_webhooks_grows_a_stored_booking() {
    let shop = Shop::new("");
    let agent = shop.agent().await;
    let mut booking = shop.book(&shop.person(), "10:00").await;
    let receipt = current(&shop, &booking).await;
    for number in 0..110 {
        let news = news(&shop, &number.to_string(), "confirmed", None, &receipt).await;
        booking.hear(&agent, &news).unwrap();
    }
    let kept = json!(booking);
    assert_eq!(kept["webhooks_heard"].as_array().unwrap().len(), 100);
    assert_eq!(kept["earlier_keys"], json!([]));
}

#[tokio::test]
async fn the_first_and_the_latest_receipt_of_each_state_are_kept() {
    let shop = Shop::new("approval = 'host'");
    let person = shop.person();
    let mut booking = shop.book(&person, "10:00").await;
    let mut heard = vec![booking.receipt().unwrap().token().clone()];
    for second in 1..=4 {
        shop.wait(Duration::seconds(1)).await;
        if second == 2 {
            shop.answer(true).await;
        }
        // The second read gets the same receipt as the first.
        booking.refresh(&person).await.unwrap();
        booking.refresh(&person).await.unwrap();
        heard.push(booking.receipt().unwrap().token().clone());
    }
    assert_eq!(json!(booking)["receipts"], json!([heard[0], heard[1], heard[2], heard[4]]));
}

#[tokio::test]
async fn a_move_is_open_only_from_its_sending_until_it_is_declined_or_the_booking_ends() {
    let shop = Shop::new("approval = 'host'");
    let network = Network::new(Arc::new(shop.clone()));
    let person = shop.person_through(network.clone());
    let mut booking = shop.book(&person, "10:00").await;
    shop.answer(true).await;
    let offered = booking.propose_move(&person, at("12:00")).await.unwrap().unwrap();
    booking.agree_to(&person, &offered).unwrap();
    assert_eq!(booking.unanswered_move(), None);
    booking.move_to(&person, &offered).await.unwrap();
    shop.answer(false).await;
    booking.refresh(&person).await.unwrap();
    assert_eq!(booking.unanswered_move(), None);

    network.once("/change", Fate::RequestLost);
    move_to(&mut booking, &person, "14:00").await.unwrap_err();
    assert!(booking.unanswered_move().is_some());
    shop.cancel(booking.id().unwrap().clone()).await;
    booking.refresh(&person).await.unwrap();
    assert_eq!(booking.unanswered_move(), None);
}

#[tokio::test]
async fn storing_a_booking_loses_nothing_and_adds_nothing() {
    let shop = Shop::new("");
    let mut booking = shop.decide(&shop.person(), "10:00").await;
    assert_eq!(json!(stored(&booking)), json!(booking));
    booking.confirm(&shop.person()).await.unwrap();
    assert_eq!(json!(stored(&booking)), json!(booking));
}

#[tokio::test]
async fn an_outcome_that_was_never_heard_is_awaited_for_as_long_as_the_host_keeps_it() {
    let shop = Shop::new("approval = 'host'");
    let (waiting, unanswered) = confirmed_and_copy(&shop).await;
    assert_eq!(waiting.standing(), Standing::Booked(PendingHost));
    let mut confirmed = waiting.clone();
    shop.answer(true).await;
    confirmed.refresh(&shop.person()).await.unwrap();
    let held = shop.decide(&shop.person(), "08:00").await;

    let times = [at("11:00"), at("11:00") + Duration::days(2)];
    for (booking, expected) in [
        (waiting, [true, false]),
        (unanswered, [true, false]),
        (confirmed, [false, false]),
        (held, [false, false]),
    ] {
        assert_eq!(times.map(|now| booking.may_have_news(now)), expected, "{}", booking.standing());
    }
}

#[test]
fn a_standing_says_whether_to_keep_the_booking_and_whether_to_tell_the_person() {
    for (standing, is_unbooked, is_at_odds) in [
        (Standing::Held, true, false),
        (Standing::Unanswered, false, false),
        (Standing::NeverBooked, true, false),
        (Standing::Untraceable, false, true),
        (Standing::Changed, false, true),
        (Standing::Contradicted, false, true),
        (Standing::Missing, false, true),
        (Standing::Erased, false, false),
        (Standing::Booked(Cancelled), false, false),
    ] {
        assert_eq!(standing.is_unbooked(), is_unbooked, "{standing}");
        assert_eq!(standing.is_at_odds(), is_at_odds, "{standing}");
    }
}
