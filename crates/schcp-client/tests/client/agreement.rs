//! What a host signs never changes what the guest agreed to.

use canonical_jose::Sha256Digest;
use schcp_client::{Booker, Booking, DiscoveryError, Error, RequestError, Standing, Terms};
use schcp_contracts::Fault;
use schcp_types::BookingStatus::{Cancelled, Confirmed, Declined, PendingHost};
use schcp_types::Duration;
use serde_json::{Value, json};

use crate::lies::{Edited, fault, lied_to, receipt_saying, told};
use crate::shop::{Shop, at, book, id, key, move_to, stored};

/// 15:00 for 999 CAD, under an offer that the guest never saw.
fn unseen_offer() -> Value {
    let unseen = Sha256Digest::of("an offer that was never shown");
    json!({
        "/offer_sha256": unseen,
        "/booking/offer_sha256": unseen,
        "/booking/sequence": 1,
        "/booking/slot": { "start": at("15:00"), "end": at("16:00") },
        "/booking/total/amount": "999.00",
    })
}

fn summary(terms: &Terms) -> String {
    format!("{} for {}", &terms.slot.start.to_string()[11..16], terms.total.unwrap())
}

fn hosts_version(booking: &Booking) -> String {
    summary(&booking.dispute().unwrap().current.into())
}

#[tokio::test]
async fn terms_that_were_never_agreed_are_reported_every_time_until_they_are_accepted() {
    let shop = Shop::new("");
    let mut booking = shop.book(&shop.person(), "10:00").await;
    let agreed = booking.receipt().unwrap().clone();
    let misled = told(&shop, "", unseen_offer());
    for _ in 0..3 {
        booking.refresh(&misled).await.unwrap();
        booking = stored(&booking);
        assert_eq!(booking.standing(), Standing::Changed);
        assert_eq!(summary(&booking.terms()), "10:00 for 56.50 CAD");
        assert_eq!(hosts_version(&booking), "15:00 for 999.00 CAD");
        assert_eq!((booking.receipt(), booking.agreed_receipt()), (None, Some(&agreed)));
    }
    let changed = Err(Error::Standing(Standing::Changed));
    assert_eq!(booking.confirm(&misled).await, changed);
    assert_eq!(move_to(&mut booking, &misled, "12:00").await, changed);

    assert_eq!(booking.accept(Sha256Digest::of("another version")), Err(Error::Outdated));
    booking.accept(booking.dispute().unwrap().version).unwrap();
    booking.refresh(&misled).await.unwrap();
    let booking = stored(&booking);
    assert_eq!(booking.standing(), Standing::Booked(Confirmed));
    assert_eq!(summary(&booking.terms()), "15:00 for 999.00 CAD");
    assert_eq!(json!(booking)["receipts"][0], json!(agreed.token()));
}

#[tokio::test]
async fn an_agent_that_reads_such_terms_gets_both_receipts() {
    let shop = Shop::new("");
    let booked = book(&shop.agent().await, "10:00").await.unwrap();
    let misled = lied_to(&shop, "", receipt_saying("host", unseen_offer())).await;
    let Err(Error::Changed { agreed, current }) = misled.read(&booked).await else { panic!() };
    assert_eq!(*agreed, booked);
    assert_eq!(summary(&Terms::from(&*current)), "15:00 for 999.00 CAD");
}

#[tokio::test]
async fn an_agent_reads_a_move_that_waited_only_if_its_price_is_the_same() {
    let shop = Shop::new("approval = 'host'");
    let agent = shop.agent().await;
    let pending = book(&agent, "10:00").await.unwrap();
    shop.answer(true).await;
    let booked = agent.read(&pending).await.unwrap();
    let offer = agent.propose_change(&booked, at("12:00")).await.unwrap();
    let waiting = agent.accept_change(&booked, &offer).await.unwrap();
    assert!(matches!(agent.read(&booked).await, Err(Error::Changed { .. })));
    shop.answer(true).await;

    assert_eq!(agent.read(&waiting).await.unwrap().booking().slot.start, at("12:00"));
    let dearer = receipt_saying("host", json!({ "/booking/total/amount": "999.00" }));
    let outcome = lied_to(&shop, "", dearer).await.read(&waiting).await;
    assert!(matches!(outcome, Err(Error::Changed { .. })), "{outcome:?}");
}

#[tokio::test]
async fn a_move_from_another_device_is_not_undone_by_an_older_receipt_and_can_be_cancelled() {
    let shop = Shop::new("");
    let person = shop.person();
    let mut here = shop.book(&person, "10:00").await;
    let old = json!(here.receipt().unwrap().token());
    move_to(&mut stored(&here), &person, "12:00").await.unwrap();
    here.refresh(&person).await.unwrap();
    assert_eq!(here.standing(), Standing::Changed);

    let replay = move |reply: &mut Value| {
        reply.get_mut("receipt").into_iter().for_each(|receipt| *receipt = old.clone());
    };
    let replayed = shop.person_through(Edited(shop.clone(), "", replay));
    for _ in 0..2 {
        here.refresh(&replayed).await.unwrap();
        assert_eq!(here.standing(), Standing::Contradicted);
    }
    here.cancel(&person).await.unwrap();
    assert_eq!(stored(&here).standing(), Standing::Booked(Cancelled));
    assert!(shop.view().await.bookings.is_empty());
}

#[tokio::test]
async fn an_offer_that_was_left_or_declined_cannot_come_back() {
    let shop = Shop::new("approval = 'host'");
    let person = shop.person();
    let mut booking = shop.book(&person, "10:00").await;
    assert_eq!(booking.standing(), Standing::Booked(PendingHost));
    shop.answer(true).await;
    let on = |offer: &schcp_contracts::Offer, sequence: u32| {
        let hash = offer.sha256();
        let changes = json!({
            "/offer_sha256": hash, "/booking/offer_sha256": hash,
            "/booking/slot": offer.claims().slot, "/booking/sequence": sequence,
        });
        told(&shop, "", changes)
    };

    let declined = booking.propose_move(&person, at("12:00")).await.unwrap().unwrap();
    booking.move_to(&person, &declined).await.unwrap();
    shop.answer(false).await;
    booking.refresh(&person).await.unwrap();
    assert_eq!(booking.move_to(&person, &declined).await, Err(Error::Outdated));
    let mut misled = stored(&booking);
    misled.refresh(&on(declined.offer(), 2)).await.unwrap();
    assert_eq!(misled.standing(), Standing::Changed);

    move_to(&mut booking, &person, "14:00").await.unwrap();
    shop.answer(true).await;
    booking.refresh(&person).await.unwrap();
    assert_eq!(booking.terms().slot.start, at("14:00"));
    booking.refresh(&on(&booking.first_offer().unwrap().clone(), 3)).await.unwrap();
    assert_eq!(booking.standing(), Standing::Changed);
}

#[tokio::test]
async fn a_confirmation_answered_on_other_terms_is_rejected_and_can_be_cancelled() {
    let shop = Shop::new("");
    for changes in
        [json!({ "/booking/total/amount": "999.00" }), json!({ "/consent/approved": "offer" })]
    {
        let mut booking = shop.decide(&shop.person(), "10:00").await;
        let outcome = booking.confirm(&told(&shop, "/confirm", changes)).await;
        assert_eq!(fault(outcome), Fault::TermsMismatch);
        let mut booking = stored(&booking);
        assert_eq!(booking.standing(), Standing::Contradicted);
        booking.cancel(&shop.person()).await.unwrap();
        assert!(shop.view().await.bookings.is_empty());
    }
}

#[tokio::test]
async fn a_move_that_waits_leaves_the_sequence_alone() {
    let shop = Shop::new("approval = 'host'");
    let mut booking = shop.book(&shop.person(), "10:00").await;
    shop.answer(true).await;
    let hasty = told(&shop, "/change", json!({ "/booking/sequence": 2 }));
    assert_eq!(fault(move_to(&mut booking, &hasty, "12:00").await), Fault::TermsMismatch);
    assert_eq!(booking.receipt().unwrap().booking().sequence, 1);
}

#[tokio::test]
async fn a_receipt_for_someone_else_or_a_cancellation_that_is_none_changes_nothing() {
    let shop = Shop::new("");
    let mut booking = shop.book(&shop.person(), "10:00").await;
    let strangers = told(&shop, "", json!({ "/sub": id("stranger") }));
    assert_eq!(fault(booking.refresh(&strangers).await), Fault::WrongBooking);
    let pretending = told(&shop, "/cancel", json!({ "/booking/status": "confirmed" }));
    assert_eq!(fault(booking.cancel(&pretending).await), Fault::TermsMismatch);
    assert_eq!(booking.standing(), Standing::Booked(Confirmed));
}

#[tokio::test]
async fn after_a_restore_the_guest_learns_the_hosts_time_or_that_it_has_lost_the_booking() {
    let shop = Shop::new("");
    let person = shop.person();
    let mut moved = shop.book(&person, "10:00").await;
    let mut cancelled = shop.book(&person, "08:00").await;
    shop.back_up();
    move_to(&mut moved, &person, "12:00").await.unwrap();
    cancelled.cancel(&person).await.unwrap();
    let mut lost = shop.book(&person, "15:00").await;
    shop.restore();

    moved.refresh(&person).await.unwrap();
    assert_eq!(moved.standing(), Standing::Contradicted);
    assert_eq!(summary(&moved.terms()), "12:00 for 56.50 CAD");
    assert_eq!(hosts_version(&moved), "10:00 for 56.50 CAD");
    moved.accept(moved.dispute().unwrap().version).unwrap();
    move_to(&mut moved, &person, "12:00").await.unwrap();

    cancelled.cancel(&person).await.unwrap();
    assert_eq!(shop.view().await.bookings.len(), 1);

    lost.refresh(&person).await.unwrap();
    assert_eq!((stored(&lost).standing(), lost.receipt()), (Standing::Missing, None));
    assert_eq!(lost.cancel(&person).await, Err(Error::Standing(Standing::Missing)));
}

#[tokio::test]
async fn a_booking_that_is_erased_in_time_or_read_with_another_key_is_not_lost() {
    let shop = Shop::new("approval = 'host'");
    let person = shop.person();
    let mut kept = shop.book(&person, "10:00").await;
    shop.answer(true).await;
    let mut declined = shop.book(&person, "12:00").await;
    shop.answer(false).await;
    declined.refresh(&person).await.unwrap();

    let stranger = Booker::for_person(shop.client(shop.clone()), key("stranger")).unwrap();
    assert_eq!(kept.refresh(&stranger).await, Err(Error::OtherPrincipal(id("person"))));

    shop.wait(Duration::days(10)).await;
    kept.refresh(&person).await.unwrap();
    declined.refresh(&person).await.unwrap();
    assert_eq!(
        [kept.standing(), declined.standing()],
        [Standing::Erased, Standing::Booked(Declined)]
    );
}

#[tokio::test]
async fn a_move_is_refused_once_the_booking_is_cancelled_or_moved_elsewhere() {
    let shop = Shop::new("");
    let person = shop.person();
    let mut booking = shop.book(&person, "10:00").await;
    let shown = booking.propose_move(&person, at("12:00")).await.unwrap().unwrap();
    move_to(&mut booking, &person, "14:00").await.unwrap();
    assert_eq!(booking.agree_to(&person, &shown), Err(Error::Outdated));

    let shown = booking.propose_move(&person, at("12:00")).await.unwrap().unwrap();
    stored(&booking).cancel(&person).await.unwrap();
    let cancelled = Standing::Booked(Cancelled);
    assert_eq!(booking.move_to(&person, &shown).await, Err(Error::Standing(cancelled)));
    assert_eq!(booking.standing(), cancelled);
}

#[tokio::test]
async fn a_stored_booking_opens_after_new_keys_and_stays_small_however_often_it_is_read() {
    let shop = Shop::new("");
    let person = shop.person();
    let mut booking = shop.book(&person, "10:00").await;
    for key in ["second", "third", "fourth"] {
        shop.replace_key(key);
        shop.wait(Duration::seconds(1)).await;
        booking.refresh(&person).await.unwrap();
        booking = stored(&booking);
    }
    assert_eq!(booking.standing(), Standing::Booked(Confirmed));
    assert_eq!(json!(booking)["receipts"].as_array().unwrap().len(), 2);

    let mut damaged = json!(booking);
    damaged["earlier_keys"] = json!([]);
    let error = serde_json::from_value::<Booking>(damaged).unwrap_err();
    assert!(error.to_string().starts_with("unknown_key"), "{error}");
}

/// `booking` with only the members of release 0.1.0, which kept every receipt in one list.
fn as_first_released(booking: &Booking) -> Booking {
    let mut file = json!(booking);
    let disputed = file["disputed"].as_array().unwrap().clone();
    file["receipts"].as_array_mut().unwrap().extend(disputed);
    let members = [
        "source",
        "discovery",
        "earlier_keys",
        "guest",
        "webhook",
        "approved",
        "offers",
        "receipts",
    ];
    file.as_object_mut().unwrap().retain(|name, _| members.contains(&name.as_str()));
    serde_json::from_value(file).unwrap()
}

#[tokio::test]
async fn a_first_release_file_keeps_its_waiting_move_and_gives_up_terms_that_it_adopted() {
    let shop = Shop::new("approval = 'host'");
    let person = shop.person();
    let mut unanswered = as_first_released(&shop.decide(&person, "10:00").await);
    unanswered.resume(&person).await.unwrap();
    shop.answer(true).await;
    move_to(&mut unanswered, &person, "12:00").await.unwrap();

    let mut booking = as_first_released(&unanswered);
    shop.answer(true).await;
    booking.refresh(&person).await.unwrap();
    assert_eq!(booking.standing(), Standing::Booked(Confirmed));

    let mut changes = unseen_offer();
    changes["/booking/sequence"] = json!(3);
    booking.refresh(&told(&shop, "", changes)).await.unwrap();
    let adopted = as_first_released(&booking);
    assert_eq!(adopted.standing(), Standing::Changed);
    assert_eq!(summary(&adopted.terms()), "12:00 for 56.50 CAD");
}

#[tokio::test]
async fn a_first_release_file_reopens_nothing_that_was_settled_and_settles_nothing_that_was_open() {
    let shop = Shop::new("");
    let person = shop.person();
    let mut booking = shop.book(&person, "10:00").await;
    let mut elsewhere = stored(&booking);
    move_to(&mut elsewhere, &person, "12:00").await.unwrap();
    assert_eq!(as_first_released(&elsewhere).unanswered_move(), None);
    booking.cancel(&person).await.unwrap();
    assert_eq!(as_first_released(&booking).standing(), Standing::Booked(Cancelled));

    // Its confirmation may have been sent, so a forgotten hold proves nothing.
    let mut unanswered = as_first_released(&shop.decide(&person, "14:00").await);
    shop.wait(Duration::days(3)).await;
    unanswered.resume(&person).await.unwrap();
    assert_eq!(unanswered.standing(), Standing::Untraceable);
}

#[tokio::test]
async fn a_booking_starts_from_no_change_offer_and_follows_no_other_host() {
    let shop = Shop::new("");
    let person = shop.person();
    let mut booking = shop.book(&person, "10:00").await;
    let change = booking.propose_move(&person, at("12:00")).await.unwrap().unwrap();
    let outcome = Booking::new(&person, &change, Default::default());
    assert_eq!(outcome.unwrap_err(), RequestError::ChangeOffer.into());

    // The person has the host's document for an hour.
    shop.edit_file("id = 'shop'", "id = 'other'");
    shop.wait(Duration::minutes(60)).await;
    let outcome = booking.refresh(&person).await;
    assert!(
        matches!(outcome, Err(Error::Discovery(DiscoveryError::HostChanged(_)))),
        "{outcome:?}"
    );
}
