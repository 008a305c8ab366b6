//! One host's crowd, lock or size must not become another's trouble, nor bend its own rules.

use std::pin::pin;

use futures_util::future::join_all;
use schcp_client::Agent;
use schcp_engine::Host;
use schcp_host::{Limits, Settings};
use schcp_types::{AvailabilityRequest, Duration, Reason, Timestamp};

use crate::world::*;

crate::on_both_stores!(
    a_crowd_at_overlapping_times_gets_no_two_that_overlap,
    a_crowd_of_one_person_gets_no_more_than_their_quota,
    a_crowd_at_one_address_gets_no_more_than_its_quota,
    pages_of_a_full_year_stop_early_and_miss_no_slot,
);

async fn crowd(node: &Node, people: impl Iterator<Item = usize>) -> Vec<Agent> {
    let mut agents = Vec::new();
    for person in people {
        agents.push(node.agent(&person.to_string()).await);
    }
    agents
}

/// Holds each `apart` from the last, all at once. Returns the starts that were held, and checks the refusals.
async fn rush(agents: &[Agent], apart: Duration, refusal: Reason) -> Vec<Timestamp> {
    let starts = std::iter::successors(Some(at("08:00")), |&start| Some(start + apart));
    let holding = agents.iter().zip(starts).map(async |(agent, start)| {
        let service_id = "oil".parse().unwrap();
        agent.hold(&schcp_types::HoldRequest { service_id, start, ttl: None, place: None }).await
    });
    let mut held = Vec::new();
    for outcome in join_all(holding).await {
        match outcome {
            Ok(offer) => held.push(offer.claims().slot.start),
            Err(error) => assert!(error.is_refusal(refusal), "{error}"),
        }
    }
    held
}

fn node_with(database: &Database, limits: Limits) -> Node {
    Node::with(database, [host("")], Settings::default().with_limits(limits))
}

async fn a_crowd_at_overlapping_times_gets_no_two_that_overlap(database: Database) {
    let node = node_with(&database, Limits::NONE);
    let held = rush(&crowd(&node, 0..37).await, Duration::minutes(15), Reason::SlotTaken).await;
    assert!(held.len() >= 6, "{held:?}");
    assert!(held.is_sorted_by(|&one, &next| one + Duration::minutes(60) <= next), "{held:?}");
}

async fn a_crowd_of_one_person_gets_no_more_than_their_quota(database: Database) {
    let node = node_with(&database, Limits::NONE.with_holds_per_principal(3));
    let agents = crowd(&node, [0; 30].into_iter()).await;
    assert_eq!(rush(&agents, Duration::days(1), Reason::TooManyHolds).await.len(), 3);
}

async fn a_crowd_at_one_address_gets_no_more_than_its_quota(database: Database) {
    let node = node_with(&database, Limits::NONE.with_holds_per_address(4));
    let agents = crowd(&node, 0..30).await;
    assert_eq!(rush(&agents, Duration::days(1), Reason::TooManyHolds).await.len(), 4);
}

async fn pages_of_a_full_year_stop_early_and_miss_no_slot(database: Database) {
    // Days that are full of rows a minute long, and then of rows an hour long, with an hour left free now and then.
    let node = node_with(&database, Limits::NONE);
    let day = |number| at("08:00") + Duration::days(number);
    let free = [day(3), day(7) + Duration::minutes(9 * 60), day(20), day(44), day(59)];
    let mut rows = Vec::new();
    for number in 0..60 {
        let length = if number < 4 { 1 } else { 60 };
        for minute in (0..600).step_by(length as usize) {
            let start = day(number) + Duration::minutes(minute);
            if !free.iter().any(|&free| (free..free + Duration::minutes(60)).contains(&start)) {
                let starts = start.unix_millis();
                let ends = (start + Duration::minutes(length)).unix_millis();
                rows.push(format!(
                    "('shop', {starts}, '{starts}', 'booking', {ends}, '', {ends}, '', '')"
                ));
            }
        }
    }
    database.run(&format!(
        "INSERT INTO occupancy (host, starts, owner, kind, ends, resource, lapses, principal, address) VALUES {}",
        rows.join(", ")
    ));

    let guest = node.agent("guest").await;
    let mut request =
        AvailabilityRequest { service_id: "oil".parse().unwrap(), from: day(0), to: day(60) };
    let mut found = Vec::new();
    let mut days_covered = Vec::new();
    loop {
        let page = guest.availability(&request).await.unwrap();
        found.extend(page.slots.iter().map(|free| free.slot.start));
        let until = page.more_from.unwrap_or(request.to);
        days_covered.push(until.since(request.from).as_millis() / Duration::days(1).as_millis());
        let Some(more_from) = page.more_from else { break };
        request.from = more_from;
    }
    assert_eq!(found, free);
    // A week, however heavy; then as far as 300 rows reach, which is just under 30 days; then the rest.
    assert_eq!(days_covered, [7, 29, 23]);
}

#[tokio::test]
#[ignore = "needs SCHCP_TEST_POSTGRES"]
async fn guests_who_wait_for_locked_hosts_hold_up_no_other() {
    // Locks are shared by all tests, so these hosts have names of their own.
    let names: Vec<_> = (0..12).map(|number| format!("stalled{number}")).collect();
    let named = |name: &String| -> Host {
        host(&format!("id = '{name}'\nurl = 'https://{name}.example/{name}'"))
    };
    let database = Database::postgres();
    let settings = Settings::default().with_limits(Limits::NONE);
    let node = Node::with(&database, names.iter().map(named), settings);
    let mut agents = Vec::new();
    for name in &names {
        let client = node.client(node.clone());
        let host = client.discover(&format!("{name}.example").parse().unwrap()).await.unwrap();
        let there = Node { endpoint: host.document().endpoint.to_string(), ..node.clone() };
        agents.push(
            Agent::new(client, host, key("agent")).with_mandate(there.mandate("guest")).unwrap(),
        );
    }
    let (healthy, stalled) = agents.split_first().unwrap();

    let sql = "SELECT pg_advisory_lock(hashtextextended('stalled' || n, 0)) FROM generate_series(1, 11) n";
    let other_node = database.locking(sql).await;

    let times = ["09:00", "11:00", "13:00"];
    let holds = stalled.iter().flat_map(|agent| times.map(|time| hold(agent, time)));
    let mut waiting = pin!(join_all(holds));
    let others = async {
        for time in times {
            book(healthy, time).await.unwrap();
        }
        // Looking needs no lock.
        assert!(free(&stalled[0]).await.starts_with("10:00"));
        node.server.tidy().await.unwrap();
    };
    tokio::select! {
        biased;
        _ = &mut waiting => panic!("the others had to wait until the locked hosts' guests gave up"),
        () = others => {}
    }
    other_node.release().await;
    assert!(waiting.await.iter().all(Result::is_ok));
}
