//! What an assistant can do under an allowance, and for how long.

use schcp_client::{
    Allowance, AllowanceError, AllowanceLimits, AllowanceState, Booker, Commitments, Mandates,
    Standing,
};
use schcp_types::{BookingStatus, Duration, List, Reason, Slot};

use crate::shop::{Shop, at, id, key, move_to, refused};

fn limits(max_price: Option<&str>) -> AllowanceLimits {
    let max_price = max_price.map(|price| price.parse().unwrap());
    AllowanceLimits { lasts: Duration::days(2), max_price, services: None }
}

async fn sign(shop: &Shop, limits: &AllowanceLimits) -> Result<Allowance, AllowanceError> {
    Allowance::sign(&key("person"), id("agent").0, &shop.host().await, limits, shop.now())
}

fn assistant(shop: &Shop, allowance: &Allowance) -> Booker {
    let stored = serde_json::to_string(allowance).unwrap();
    let mut mandates = Mandates::new(key("agent"));
    mandates.add_allowance(&serde_json::from_str(&stored).unwrap());
    Booker::for_agent(shop.client(shop.clone()), mandates)
}

#[tokio::test]
async fn it_can_still_show_and_cancel_once_its_right_to_book_has_ended() {
    let shop = Shop::new("");
    let allowance = sign(&shop, &limits(Some("60 CAD"))).await.unwrap();
    let assistant = assistant(&shop, &allowance);
    let mut booking = shop.book(&assistant, "09:00").await;

    shop.wait(Duration::days(2)).await;
    assert_eq!(refused(shop.hold(&assistant, "11:00").await), Reason::MandateExpired);
    assert_eq!(refused(move_to(&mut booking, &assistant, "11:00").await), Reason::MandateExpired);
    booking.refresh(&assistant).await.unwrap();
    booking.cancel(&assistant).await.unwrap();
    assert_eq!(booking.standing(), Standing::Booked(BookingStatus::Cancelled));
    assert!(allowance.constraints().not_after.unwrap() < allowance.cancels_until());
}

#[tokio::test]
async fn limits_that_are_missing_or_allow_nothing_are_not_signed() {
    let shop = Shop::new("");
    let price = "50 CAD".parse().unwrap();
    let error = async |limits| sign(&shop, &limits).await.unwrap_err();
    assert_eq!(error(limits(None)).await, AllowanceError::CeilingNeeded(price));

    let only = |id: &str| Some(List::of(id.parse().unwrap()));
    for ceiling in ["49.99 CAD", "100 USD"] {
        let oil = AllowanceLimits { services: only("oil"), ..limits(Some(ceiling)) };
        let ceiling = ceiling.parse().unwrap();
        assert_eq!(error(oil).await, AllowanceError::CeilingTooLow { ceiling, lowest: price });
    }
    let tyres = AllowanceLimits { services: only("tyres"), ..limits(None) };
    assert_eq!(error(tyres).await, AllowanceError::UnknownService("tyres".parse().unwrap()));
    for lasts in [Duration::ZERO, Duration::days(367)] {
        let limits = AllowanceLimits { lasts, ..limits(Some("60 CAD")) };
        assert_eq!(error(limits).await, AllowanceError::Length);
    }
}

#[tokio::test]
async fn a_host_that_starts_to_charge_is_not_agreed_with() {
    let shop = Shop::new("");
    shop.edit_file("price = '50 CAD'\ntaxes = [{ label = 'HST', percent = 13 }]", "");
    let allowance = sign(&shop, &limits(None)).await.unwrap();
    shop.book(&assistant(&shop, &allowance), "09:00").await;

    shop.edit_file("50 CAD", "50 USD");
    assert_eq!(
        refused(shop.hold(&assistant(&shop, &allowance), "11:00").await),
        Reason::PriceLimit
    );
}

#[tokio::test]
async fn a_booking_clashes_with_what_overlaps_it_until_it_is_cancelled() {
    let shop = Shop::new("");
    let mut booking = shop.book(&shop.person(), "10:00").await;
    let mut commitments = Commitments::default();
    commitments.add_booking(&booking);
    for (start, end, clashes) in [
        ("09:00", Some("10:00"), false),
        ("09:30", Some("10:30"), true),
        ("11:00", Some("12:00"), false),
        ("09:00", None, false),
        ("09:30", None, true),
    ] {
        let slot = Slot { start: at(start), end: end.map(at) };
        assert_eq!(commitments.clashes_with(slot), clashes, "{slot:?}");
    }

    booking.cancel(&shop.person()).await.unwrap();
    let mut commitments = Commitments::default();
    commitments.add_booking(&booking);
    assert!(!commitments.clashes_with(booking.terms().slot));
}

#[tokio::test]
async fn an_allowance_is_for_its_own_assistant_and_services_until_it_is_withdrawn() {
    let shop = Shop::new("");
    let host = shop.host().await;
    let services = Some(List::of("visit".parse().unwrap()));
    let visits = AllowanceLimits { services, ..limits(Some("60 CAD")) };
    let own = Allowance::sign(&key("person"), id("person").0, &host, &visits, shop.now());
    assert_eq!(own.unwrap_err(), AllowanceError::PersonsOwnKey);
    let allowance = sign(&shop, &visits).await.unwrap();
    let outcome = shop.hold(&assistant(&shop, &allowance), "10:00").await;
    assert_eq!(refused(outcome), Reason::ServiceLimit);

    let mut withdrawn = sign(&shop, &limits(Some("60 CAD"))).await.unwrap();
    withdrawn.withdraw();
    let limits = limits(Some("60 CAD"));
    let anothers = Allowance::sign(&key("person"), id("other").0, &host, &limits, shop.now());
    for allowance in [withdrawn, anothers.unwrap()] {
        let outcome = shop.hold(&assistant(&shop, &allowance), "10:00").await;
        assert_eq!(refused(outcome), Reason::MandateMissing);
    }
}

#[tokio::test]
async fn an_allowance_is_outstanding_until_a_revocation_outlasts_all_that_it_replaced() {
    let shop = Shop::new("");
    let longer = AllowanceLimits { lasts: Duration::days(366), ..limits(Some("60 CAD")) };
    let earlier = sign(&shop, &longer).await.unwrap();
    let shorter = AllowanceLimits { lasts: Duration::seconds(1), ..longer };
    let mut allowance = sign(&shop, &shorter).await.unwrap();
    assert_eq!(allowance.books_until(), shop.now() + Duration::seconds(1));
    allowance.replace(&earlier);

    allowance.note_revoked(allowance.cancels_until());
    assert_eq!(allowance.state(), AllowanceState::Withdrawn);
    assert!(allowance.is_outstanding(allowance.cancels_until()));
    assert!(!allowance.is_outstanding(earlier.cancels_until()));

    allowance.note_revoked(earlier.cancels_until());
    allowance.withdraw();
    assert_eq!(allowance.state(), AllowanceState::Revoked);
    assert!(!allowance.is_outstanding(shop.now()));
}
