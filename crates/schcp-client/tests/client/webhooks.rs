//! A booking that hears from its host, late, twice or falsely.

use schcp_auth::{Nonce, sign_request};
use schcp_client::{Booking, Error, Standing};
use schcp_contracts::{Fault, MoveState, News, Receipt};
use schcp_types::BookingStatus::Confirmed;
use schcp_types::{Duration, Reason, Refusal};
use serde_json::json;

use crate::lies::fault;
use crate::shop::{Shop, at, key, move_to, stored};

/// The host's receipt for `booking` as it is now.
pub(crate) async fn current(shop: &Shop, booking: &Booking) -> Receipt {
    shop.agent().await.booking(booking.id().unwrap()).await.unwrap()
}

pub(crate) async fn news(
    shop: &Shop,
    id: &str,
    kind: &str,
    why: Option<Reason>,
    receipt: &Receipt,
) -> News {
    let webhook = json!({
        "id": id,
        "type": format!("booking.{kind}"),
        "booking": receipt.booking(),
        "receipt": receipt.token(),
        "refusal": why.map(|reason| Refusal::new(reason, "no")),
    });
    News::verify(&serde_json::from_value(webhook).unwrap(), shop.host().await.keys()).unwrap()
}

#[tokio::test]
async fn a_webhook_counts_once_and_never_over_a_later_receipt() {
    let shop = Shop::new("approval = 'host'");
    let agent = shop.agent().await;
    let person = shop.person();
    let mut booking = shop.book(&person, "10:00").await;
    shop.answer(true).await;
    let approved = news(&shop, "1", "confirmed", None, &current(&shop, &booking).await).await;
    let mut early = stored(&booking);
    early.hear(&agent, &approved).unwrap();
    assert_eq!(early.standing(), Standing::Booked(Confirmed));

    move_to(&mut booking, &person, "12:00").await.unwrap();
    assert_eq!(move_to(&mut booking, &person, "14:00").await, Err(Error::MoveWaits));
    booking.hear(&agent, &approved).unwrap();
    assert_eq!(booking.last_waiting_move(), Some(MoveState::Waiting));

    shop.answer(true).await;
    let moved = news(&shop, "2", "change_approved", None, &current(&shop, &booking).await).await;
    booking.hear(&agent, &moved).unwrap();
    assert_eq!(booking.last_waiting_move(), Some(MoveState::Moved));
    assert_eq!(booking.terms().slot.start, at("12:00"));

    let mut early = stored(&early);
    let same_id = news(&shop, "1", "change_approved", None, moved.receipt()).await;
    early.hear(&agent, &same_id).unwrap();
    assert_eq!(early.standing(), Standing::Booked(Confirmed));
    // The copy that never asked for the move is not told that it agreed to one.
    early.hear(&agent, &moved).unwrap();
    assert_eq!(early.dispute().unwrap().fault, Fault::NotAgreed);
    let mut other = shop.book(&person, "16:00").await;
    assert_eq!(fault(other.hear(&agent, &moved)), Fault::WrongBooking);
}

#[tokio::test]
async fn a_webhook_that_misnames_a_moves_outcome_is_rejected_and_keeps_its_id_free() {
    let shop = Shop::new("approval = 'host'");
    let agent = shop.agent().await;
    let mut booking = shop.book(&shop.person(), "10:00").await;
    shop.answer(true).await;
    move_to(&mut booking, &shop.person(), "12:00").await.unwrap();
    shop.cancel(booking.id().unwrap().clone()).await;
    let dropped = current(&shop, &booking).await;

    let false_news = news(&shop, "1", "change_approved", None, &dropped).await;
    assert_eq!(fault(booking.hear(&agent, &false_news)), Fault::WebhookMismatch);
    let why = Some(Reason::BookingCancelled);
    let true_news = news(&shop, "1", "change_declined", why, &dropped).await;
    booking.hear(&agent, &true_news).unwrap();
    assert_eq!(booking.last_waiting_move(), Some(MoveState::Dropped));
}

#[tokio::test]
async fn a_webhook_under_a_withdrawn_key_is_believed_for_an_hour_at_most() {
    let shop = Shop::new("");
    let agent = shop.agent().await;
    let receipt = current(&shop, &shop.book(&shop.person(), "10:00").await).await;
    let body = json!({
        "id": "1", "type": "booking.confirmed", "booking": receipt.booking(), "receipt": receipt.token(),
    });
    let receive = async || {
        let url = "https://guest.example/hook";
        let mut request = http::Request::post(url).body(body.to_string()).unwrap();
        sign_request(&mut request, &key("host"), shop.now(), &Nonce::from_random([0; 16])).unwrap();
        agent.receive(&url.parse().unwrap(), &request).await
    };
    shop.replace_key("next");
    receive().await.unwrap();
    shop.wait(Duration::minutes(60)).await;
    assert_eq!(fault(receive().await), Fault::UnknownKey);
}
