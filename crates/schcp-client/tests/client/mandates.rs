//! Which mandate an agent sends, and the least that it asks for.

use std::sync::Arc;

use canonical_jose::UnverifiedJws;
use schcp_auth::Mandate;
use schcp_client::{
    Booker, Booking, Error, Mandates, Permission, PriceObjection, Standing, UnusableMandate,
};
use schcp_contracts::Fault;
use schcp_types::BookingStatus::Confirmed;
use schcp_types::{Approved, Constraints, Duration, Reason, Scope};
use serde_json::{Value, json};

use crate::lies::{Edited, fault, receipt_saying};
use crate::network::{Fate, Network};
use crate::shop::{EVERY_SCOPE, Shop, at, key, move_to, refused, stored};

fn mandates(given: &[&Mandate]) -> Mandates {
    let mut mandates = Mandates::new(key("agent"));
    given.iter().for_each(|&mandate| mandates.add(mandate.clone()).unwrap());
    mandates
}

fn agent(shop: &Shop, given: &[&Mandate]) -> Booker {
    Booker::for_agent(shop.client(shop.clone()), mandates(given))
}

fn up_to(shop: &Shop, id: &str, limit: &str) -> Mandate {
    let limits = Constraints { max_price: limit.parse().ok(), ..Constraints::default() };
    shop.mandate(id, EVERY_SCOPE, limits)
}

fn granting(shop: &Shop, permission: Permission) -> Mandate {
    shop.mandate("granted", &permission.scope, permission.constraints)
}

#[tokio::test]
async fn an_older_mandate_is_used_when_the_tax_takes_the_total_past_the_newest() {
    let shop = Shop::new("");
    let older = up_to(&shop, "older", "60 CAD");
    shop.wait(Duration::seconds(1)).await;
    let newer = up_to(&shop, "newer", "55 CAD");
    assert_eq!(refused(shop.hold(&agent(&shop, &[&newer]), "10:00").await), Reason::PriceLimit);

    let both = agent(&shop, &[&older, &newer]);
    let mut booking = shop.book(&both, "10:00").await;
    move_to(&mut booking, &both, "12:00").await.unwrap();
    assert_eq!(booking.receipt().unwrap().claims().consent.mandate.as_str(), "older");
}

#[tokio::test]
async fn an_offer_that_needs_approval_stays_held_until_a_closed_mandate_comes() {
    let shop = Shop::new("closed_mandate = 'always'");
    let open = up_to(&shop, "open", "60 CAD");
    let unapproved = agent(&shop, &[&open]);
    let mut booking = shop.decide(&unapproved, "10:00").await;
    assert_eq!(refused(booking.confirm(&unapproved).await), Reason::OfferApprovalRequired);
    assert_eq!(booking.standing(), Standing::Held);
    let closed = granting(&shop, Permission::to_accept(booking.first_offer().unwrap()));
    booking.confirm(&agent(&shop, &[&open, &closed])).await.unwrap();
    assert_eq!(booking.receipt().unwrap().claims().consent.approved, Approved::Offer);

    let offered = booking.propose_move(&unapproved, at("12:00")).await.unwrap().unwrap();
    let outcome = booking.move_to(&unapproved, &offered).await;
    assert_eq!(refused(outcome), Reason::OfferApprovalRequired);
    assert!(booking.unanswered_move().is_none());
    // The same offer is made again, so the approval holds.
    let closed = granting(&shop, Permission::to_accept(offered.offer()));
    move_to(&mut stored(&booking), &agent(&shop, &[&open, &closed]), "12:00").await.unwrap();
}

#[tokio::test]
async fn a_lost_answer_is_recognised_under_a_newer_mandate() {
    let shop = Shop::new("");
    let network = Network::new(Arc::new(shop.clone()));
    let first = up_to(&shop, "first", "60 CAD");
    let client = shop.client(network.clone()).with_attempts(1);
    let before = Booker::for_agent(client, mandates(&[&first]));
    let mut booking = shop.decide(&before, "10:00").await;
    network.once("/confirm", Fate::AnswerLost);
    booking.confirm(&before).await.unwrap_err();

    let mut booking = stored(&booking);
    booking.confirm(&agent(&shop, &[&up_to(&shop, "second", "60 CAD")])).await.unwrap();
    assert_eq!(booking.receipt().unwrap().claims().consent.mandate.as_str(), "first");
}

#[tokio::test]
async fn a_receipt_may_name_any_mandate_that_was_sent_and_each_is_stored_once() {
    let shop = Shop::new("");
    let network = Network::new(Arc::new(shop.clone()));
    network.choose_by(|request| match request.url.path().ends_with("/confirm") {
        true => Fate::RequestLost,
        false => Fate::Delivered,
    });
    let unheard = |mandate: &Mandate| {
        Booker::for_agent(shop.client(network.clone()).with_attempts(1), mandates(&[mandate]))
    };
    let first = unheard(&up_to(&shop, "first", "60 CAD"));
    let mut booking = shop.decide(&first, "10:00").await;
    let before = json!(booking);
    booking.confirm(&first).await.unwrap_err();
    booking.confirm(&first).await.unwrap_err();
    assert_eq!(json!(booking)["acceptance"], before["acceptance"]);

    booking.confirm(&agent(&shop, &[&up_to(&shop, "second", "60 CAD")])).await.unwrap();
    assert_eq!(booking.receipt().unwrap().claims().consent.mandate.as_str(), "second");
}

#[tokio::test]
async fn a_receipt_may_not_name_a_mandate_that_was_never_sent() {
    let shop = Shop::new("");
    let mut booking =
        shop.decide(&agent(&shop, &[&up_to(&shop, "first", "60 CAD")]), "10:00").await;
    let names_first = receipt_saying("host", json!({ "/consent/mandate": "first" }));
    let client = shop.client(Edited(shop.clone(), "/confirm", names_first));
    let second = Booker::for_agent(client, mandates(&[&up_to(&shop, "second", "60 CAD")]));
    assert_eq!(fault(booking.confirm(&second).await), Fault::TermsMismatch);
}

#[tokio::test]
async fn a_copy_from_before_the_confirmation_finds_it_under_the_mandate_now_held() {
    let shop = Shop::new("");
    let mut booking =
        shop.decide(&agent(&shop, &[&up_to(&shop, "first", "60 CAD")]), "10:00").await;
    let mut copy = stored(&booking);
    let second = agent(&shop, &[&up_to(&shop, "second", "60 CAD")]);
    booking.confirm(&second).await.unwrap();
    copy.refresh(&second).await.unwrap();
    assert_eq!(copy.standing(), Standing::Booked(Confirmed));
}

#[tokio::test]
async fn a_copy_that_recorded_no_mandate_takes_the_one_that_the_receipt_names() {
    let shop = Shop::new("");
    let first = agent(&shop, &[&up_to(&shop, "first", "60 CAD")]);
    let mut booking = shop.decide(&first, "10:00").await;
    let mut copy = json!(booking);
    *copy.pointer_mut("/acceptance/consents").unwrap() = json!([]);
    booking.confirm(&first).await.unwrap();

    let mut copy: Booking = serde_json::from_value(copy).unwrap();
    copy.refresh(&agent(&shop, &[&up_to(&shop, "second", "60 CAD")])).await.unwrap();
    assert_eq!(copy.standing(), Standing::Booked(Confirmed));
}

#[tokio::test]
async fn another_mandate_is_tried_only_where_the_first_ones_limit_is_the_cause() {
    let shop = Shop::new("");
    let given = [&up_to(&shop, "one", "60 CAD"), &up_to(&shop, "other", "70 CAD")];
    let mut booking = shop.book(&agent(&shop, &given), "10:00").await;
    let network = Network::new(Arc::new(shop.clone()));
    let both = Booker::for_agent(shop.client(network.clone()), mandates(&given));
    assert_eq!(refused(shop.hold(&both, "03:00").await), Reason::SlotNotOffered);
    assert_eq!(refused(move_to(&mut booking, &both, "03:00").await), Reason::SlotNotOffered);
    assert_eq!([network.count("holds"), network.count("change-offer")], [1, 1]);
}

#[tokio::test]
async fn one_persons_mandate_is_not_sent_for_anothers_booking() {
    let shop = Shop::new("");
    let stranger = Booker::for_person(shop.client(shop.clone()), key("stranger")).unwrap();
    let mut booking = shop.book(&stranger, "10:00").await;
    let persons_agent = agent(&shop, &[&up_to(&shop, "m", "60 CAD")]);
    assert_eq!(refused(booking.refresh(&persons_agent).await), Reason::MandateMissing);
    assert_eq!(booking.standing(), Standing::Booked(Confirmed));
}

#[tokio::test]
async fn what_a_person_signs_on_the_spot_is_limited_to_that_price_or_that_booking() {
    let shop = Shop::new("");
    let network = Network::new(Arc::new(shop.clone()));
    let (sender, sent) = std::sync::mpsc::channel();
    network.choose_by(move |request| {
        if let Some(mandate) = request.headers.get("schcp-mandate") {
            let jws = UnverifiedJws::parse(mandate.to_str().unwrap()).unwrap();
            let claims: Value = serde_json::from_slice(jws.unverified_payload()).unwrap();
            sender.send(claims["constraints"].clone()).unwrap();
        }
        Fate::Delivered
    });
    let person = shop.person_through(network);
    let mut booking = shop.book(&person, "10:00").await;
    let price = json!({ "max_price": booking.terms().total });
    assert_eq!(sent.try_iter().last(), Some(price));

    let only_this = json!({ "bookings": [booking.id()] });
    booking.propose_move(&person, at("12:00")).await.unwrap();
    booking.cancel(&person).await.unwrap();
    assert_eq!(Vec::from_iter(sent.try_iter()), vec![only_this; 4]);
}

#[tokio::test]
async fn a_permission_states_every_limit_that_its_request_allows() {
    let shop = Shop::new("");
    let mut booking = shop.book(&shop.person(), "10:00").await;
    let offered = booking.propose_move(&shop.person(), at("12:00")).await.unwrap().unwrap();
    let expected = json!({
        "offer_sha256": offered.offer().sha256(), "bookings": [booking.id()], "services": ["oil"],
        "max_price": booking.terms().total, "not_before": at("12:00"), "not_after": at("13:00"),
    });
    assert_eq!(json!(Permission::to_accept(offered.offer()).constraints), expected);
    assert_eq!(Permission::to_look(shop.now()).constraints.max_price, "0 USD".parse().ok());
}

#[tokio::test]
async fn an_offer_that_is_released_frees_its_slot() {
    let shop = Shop::new("");
    let booker = agent(&shop, &[&up_to(&shop, "m", "60 CAD")]);
    let offered = shop.hold(&booker, "10:00").await.unwrap();
    booker.release(&offered).await.unwrap();
    let mut booking = Booking::new(&booker, &offered, Default::default()).unwrap();
    assert_eq!(refused(booking.confirm(&booker).await), Reason::HoldReleased);
}

#[tokio::test]
async fn a_price_where_none_was_advertised_is_above_it() {
    let shop = Shop::new("");
    let priced = shop.host().await;
    let offered = shop.hold(&shop.person(), "10:00").await.unwrap();
    shop.edit_file("price = '50 CAD'\ntaxes = [{ label = 'HST', percent = 13 }]", "");
    let unpriced = shop.host().await;
    let objection = |host| PriceObjection::find(&[(offered.offer(), host)], None, Approved::Limits);
    assert_eq!(objection(&priced), None);
    assert_eq!(objection(&unpriced), Some(PriceObjection::AboveAdvertised));
}

#[tokio::test]
async fn each_permission_allows_its_request_and_nothing_beside_it() {
    let shop = Shop::new("");
    let host = shop.host().await;
    let oil = "oil".parse().unwrap();
    let under = |permission| agent(&shop, &[&granting(&shop, permission)]);
    let nobody = agent(&shop, &[]);
    assert_eq!(refused(shop.hold(&nobody, "10:00").await), Reason::MandateMissing);
    let looking = under(Permission::to_look(shop.now()));
    assert_eq!(refused(shop.hold(&looking, "10:00").await), Reason::WindowLimit);

    let to_book = Permission::to_book(&nobody.quote(&host, &oil, at("10:00")).await);
    assert_eq!(to_book.constraints.max_price, "56.50 CAD".parse().ok());
    let booker = under(to_book);
    assert_eq!(refused(shop.hold(&booker, "10:15").await), Reason::WindowLimit);
    let mut booking = shop.book(&booker, "10:00").await;
    assert_eq!(refused(booking.cancel(&booker).await), Reason::ScopeMissing);

    let id = booking.id().unwrap().clone();
    let reader = under(Permission::to_read(&id, shop.now()));
    booking.refresh(&reader).await.unwrap();
    assert_eq!(refused(move_to(&mut booking, &reader, "12:00").await), Reason::WindowLimit);

    // The booking's own time hides this start from the list of free slots.
    let mover = under(Permission::to_move(&id, &nobody.quote(&host, &oil, at("10:15")).await));
    assert_eq!(refused(move_to(&mut booking, &mover, "12:00").await), Reason::WindowLimit);
    move_to(&mut booking, &mover, "10:15").await.unwrap();

    let canceller = under(Permission::to_cancel(&id));
    let mut other = shop.book(&shop.person(), "15:00").await;
    assert_eq!(refused(other.cancel(&canceller).await), Reason::MandateMissing);
    booking.cancel(&canceller).await.unwrap();
}

#[tokio::test]
async fn a_higher_price_is_noticed() {
    let shop = Shop::new("");
    let person = shop.person();
    let advertised = shop.host().await;
    let mut booking = shop.book(&person, "10:00").await;
    let same = booking.propose_move(&person, at("12:00")).await.unwrap().unwrap();
    shop.edit_file("50 CAD", "51 CAD");
    let dearer = booking.propose_move(&person, at("14:00")).await.unwrap().unwrap();
    assert!(!booking.would_cost_more(&same) && booking.would_cost_more(&dearer));

    let offers = [(dearer.offer(), &advertised)];
    let objection =
        |limit: &str, approved| PriceObjection::find(&offers, limit.parse().ok(), approved);
    assert_eq!(objection("", Approved::Limits), Some(PriceObjection::AboveAdvertised));
    assert_eq!(objection("", Approved::Offer), None);
    assert_eq!(objection("57.63 CAD", Approved::Limits), None);
    for limit in ["57.62 CAD", "999 USD"] {
        let expected = PriceObjection::AboveLimit(limit.parse().unwrap());
        assert_eq!(objection(limit, Approved::Offer), Some(expected));
    }
    let capped = person.with_max_price("57 CAD".parse().ok());
    assert_eq!(refused(booking.move_to(&capped, &dearer).await), Reason::PriceLimit);
}

#[tokio::test]
async fn a_person_signs_the_offer_when_a_host_comes_to_ask_but_only_within_their_limits() {
    let shop = Shop::new("");
    let limits = Constraints { not_after: Some(at("13:00")), ..Constraints::default() };
    let person = shop.person().with_limits(limits);
    assert_eq!(refused(shop.hold(&person, "14:00").await), Reason::WindowLimit);
    // The person has the host's document from before it changed its policy.
    let mut moving = shop.book(&person, "08:00").await;
    let mut held = shop.decide(&person, "10:00").await;
    let mut outside = shop.decide(&shop.person(), "15:00").await;
    shop.edit_file("timezone", "closed_mandate = 'always'\ntimezone");

    held.confirm(&person).await.unwrap();
    move_to(&mut moving, &person, "12:00").await.unwrap();
    for booking in [held, moving] {
        assert_eq!(booking.receipt().unwrap().claims().consent.approved, Approved::Offer);
    }
    let outcome = outside.confirm(&person).await;
    assert!(matches!(outcome, Err(Error::NotAllowed(_))), "{outcome:?}");
    assert_eq!(refused(outcome), Reason::WindowLimit);
}

#[tokio::test]
async fn a_price_before_tax_is_not_called_a_total() {
    let shop = Shop::new("");
    let error =
        shop.hold(&agent(&shop, &[&up_to(&shop, "m", "49 CAD")]), "10:00").await.unwrap_err();
    assert!(error.to_string().contains("the price of 50.00 CAD is above"), "{error}");
}

#[test]
fn an_agent_takes_no_mandate_that_is_anothers_or_its_own_word() {
    let mandate = Shop::new("").mandate("m", &[Scope::Hold], Constraints::default());
    let add = |holder| Mandates::new(key(holder)).add(mandate.clone());
    assert_eq!(add("stranger"), Err(UnusableMandate::OtherAgent));
    assert_eq!(add("person"), Err(UnusableMandate::PersonsOwnKey));
}
