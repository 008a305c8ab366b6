//! Many honest guests behind one address, and one greedy one.

use schcp_client::Error;
use schcp_engine::Host;
use schcp_host::Settings;
use schcp_types::{Duration, HoldRequest, Limited, OwnerAction, Reason, Timestamp};

use crate::world::*;

crate::on_both_stores!(
    forty_people_behind_one_address_book_forty_hours_in_a_month,
    one_address_fills_a_class_but_takes_a_third_of_any_seven_days,
    a_move_cannot_get_round_the_share,
    blocked_time_has_no_places_and_a_short_horizon_takes_none_away,
    a_persons_own_limit_comes_at_the_hold,
    holding_first_cannot_get_round_a_persons_limit,
    a_contacts_only_host_has_no_quotas,
);

/// A chair with 40 places a week, and a class of 8.
fn shop(database: &Database) -> Node {
    let file = "id = 'shop'\nname = 'Shop'\nurl = 'https://shop.example'\ntimezone = 'UTC'\nphone = '555'
        hours = { mon-fri = '09:00-17:00' }
        resources = [{ id = 'chair' }, { id = 'room', capacity = 8, hours = { wed = '10:00-11:00' } }]
        [[services]]\nid = 'cut'\nname = 'Cut'\nduration = 'PT1H'\nresources = ['chair']
        [[services]]\nid = 'class'\nname = 'Class'\nduration = 'PT1H'\nresources = ['room']
        [[services]]\nid = 'walk-in'\nname = 'Walk-in'\nduration = 'PT1H'\nresources = ['chair']\nhorizon = 'P1D'";
    let host = Host::new(file.parse().unwrap(), key("host"), Vec::new()).unwrap();
    Node::with(database, [host], Settings::default())
}

/// So many days and hours after Monday at 09:00.
fn start(days: u16, hours: u32) -> Timestamp {
    at("09:00") + Duration::days(days) + Duration::minutes(60 * hours)
}

fn limit(error: Error) -> Option<Limited> {
    assert!(error.is_refusal(Reason::TooManyBookings), "{error}");
    let refusal = error.refusal().unwrap();
    assert!(refusal.retry_after().is_some());
    refusal.details.as_ref().unwrap().limit
}

/// Books for a new person. If the host refuses, it must be at the hold, and for the address.
async fn is_booked(node: &Node, service: &str, start: Timestamp, person: impl ToString) -> bool {
    let agent = node.agent(&format!("{service} {start} {}", person.to_string())).await;
    let request =
        HoldRequest { service_id: service.parse().unwrap(), start, ttl: None, place: None };
    match agent.hold(&request).await {
        Ok(offer) => {
            agent.confirm(&offer, None).await.unwrap();
            true
        }
        Err(error) => {
            assert_eq!(limit(error), Some(Limited::Address));
            false
        }
    }
}

async fn forty_people_behind_one_address_book_forty_hours_in_a_month(database: Database) {
    let node = shop(&database);
    for day in (0..28).filter(|day| day % 7 < 5) {
        for hour in [1, 5] {
            assert!(is_booked(&node, "cut", start(day, hour), 0).await, "day {day}");
        }
    }
}

async fn one_address_fills_a_class_but_takes_a_third_of_any_seven_days(database: Database) {
    let node = shop(&database);
    let class = start(2, 1);
    let mut taken = Vec::new();
    for person in 0..8 {
        assert!(is_booked(&node, "class", class, person).await);
        taken.push(class);
    }
    // In an order that leaves gaps, so that stretches which straddle two weeks matter.
    for hour in [7, 0, 6, 1, 5, 2, 4, 3] {
        for day in [4, 7, 0, 11, 3, 8, 14, 18] {
            if is_booked(&node, "cut", start(day, hour), 0).await {
                taken.push(start(day, hour));
            }
        }
    }
    let in_week_from = |from: &Timestamp| {
        let week = *from..*from + Duration::days(7);
        taken.iter().filter(|start| week.contains(start)).count()
    };
    assert_eq!(taken.iter().map(in_week_from).max(), Some(48 / 3));

    assert!(!is_booked(&node, "cut", start(1, 0), 0).await);
    let elsewhere = Node { peer: ([192, 0, 2, 2], 1).into(), ..node };
    assert!(is_booked(&elsewhere, "cut", start(1, 0), 0).await);
}

async fn a_move_cannot_get_round_the_share(database: Database) {
    let node = shop(&database);
    let mover = node.agent("mover").await;
    let within = book_at(&mover, "cut", start(3, 0)).await.unwrap();
    for place in 0..12 {
        assert!(is_booked(&node, "cut", start(place / 8, u32::from(place % 8)), 0).await);
    }
    assert!(!is_booked(&node, "cut", start(4, 0), 0).await, "13 is a third of the chair");

    let later = book_at(&mover, "cut", start(21, 0)).await.unwrap();
    let elsewhere = Node { peer: ([192, 0, 2, 2], 1).into(), ..node.clone() };
    let away = elsewhere.agent("mover").await;
    let moved_in = away.propose_change(&later, start(4, 0)).await;
    assert_eq!(limit(moved_in.unwrap_err()), Some(Limited::Address));

    let request = HoldRequest {
        service_id: "cut".parse().unwrap(),
        start: start(4, 1),
        ttl: None,
        place: None,
    };
    let held_elsewhere = away.hold(&request).await.unwrap();
    let confirmed_here = mover.confirm(&held_elsewhere, None).await;
    assert_eq!(limit(confirmed_here.unwrap_err()), Some(Limited::Address));
    mover.propose_change(&within, start(4, 0)).await.unwrap();
}

async fn a_persons_own_limit_comes_at_the_hold(database: Database) {
    let node = Node::new(&database, "capacity = 100");
    let agent = node.agent("one").await;
    for _ in 0..5 {
        book(&agent, "10:00").await.unwrap();
    }
    assert_eq!(limit(hold(&agent, "10:00").await.unwrap_err()), Some(Limited::Principal));
}

async fn holding_first_cannot_get_round_a_persons_limit(database: Database) {
    let node = Node::new(&database, "capacity = 100");
    let agent = node.agent("one").await;
    for _ in 0..4 {
        book(&agent, "10:00").await.unwrap();
    }
    let fifth = hold(&agent, "10:00").await.unwrap();
    let sixth = hold(&agent, "10:00").await.unwrap();
    agent.confirm(&fifth, None).await.unwrap();
    assert_eq!(limit(agent.confirm(&sixth, None).await.unwrap_err()), Some(Limited::Principal));
}

async fn a_contacts_only_host_has_no_quotas(database: Database) {
    let top = format!("capacity = 100\naccess = 'contacts'\nowner = '{}'", id("owner"));
    let node = Node::new(&database, &top);
    let add = OwnerAction::AddContact { principal: id("one"), name: "A contact".parse().unwrap() };
    node.server.act(&"shop".parse().unwrap(), add).await.unwrap();
    let agent = node.agent("one").await;
    for _ in 0..6 {
        book(&agent, "10:00").await.unwrap();
    }
    assert_eq!(database.run("SELECT kind FROM occupancy"), "booking".repeat(6));
}

async fn blocked_time_has_no_places_and_a_short_horizon_takes_none_away(database: Database) {
    let node = shop(&database);
    node.wait(Duration::days(6));
    for day in [0, 1, 3, 4] {
        assert!(is_booked(&node, "cut", start(day, 0), 0).await);
    }
    assert!(is_booked(&node, "walk-in", start(0, 1), 0).await);

    // Only one Monday and Tuesday are left of four weeks.
    for (from, to) in [(start(14, 0), start(28, 0)), (start(30, 0), start(42, 0))] {
        let block = OwnerAction::Block { from, to, note: None };
        node.server.act(&"shop".parse().unwrap(), block).await.unwrap();
    }
    let mut booked = 0;
    for hour in (0..8).rev() {
        for day in [29, 28] {
            booked += usize::from(is_booked(&node, "cut", start(day, hour), 0).await);
        }
    }
    assert!((2..=16 / 3).contains(&booked), "{booked}");
}
