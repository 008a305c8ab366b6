//! Races, retries, restarts and two nodes on one database.

use std::pin::pin;

use futures_util::future::join_all;
use http::Request;
use schcp_types::{Duration, Reason};
use serde_json::json;
use tokio::time::timeout;

use crate::listing::own_key;
use crate::world::*;

crate::on_both_stores!(
    of_200_guests_racing_for_a_slot_exactly_one_books,
    two_staff_take_two_of_three_simultaneous_holds,
    a_replay_is_refused_on_another_node_and_after_a_restart,
    simultaneous_retries_under_one_key_make_one_booking,
    a_node_whose_clock_is_behind_cannot_double_book,
    a_failing_store_is_a_503_that_keeps_nothing,
    a_database_from_a_newer_release_is_left_alone,
    a_database_at_the_first_version_is_brought_up_to_date,
);

fn two_nodes(database: &Database, top: &str) -> [Node; 2] {
    [Node::new(database, top), Node::new(database, top)]
}

async fn of_200_guests_racing_for_a_slot_exactly_one_books(database: Database) {
    let nodes = two_nodes(&database, "");
    let mut agents = Vec::new();
    for guest in 0..200 {
        agents.push(nodes[guest % 2].agent(&guest.to_string()).await);
    }
    let (booked, lost): (Vec<_>, Vec<_>) =
        join_all(agents.iter().map(|agent| book(agent, "10:00")))
            .await
            .into_iter()
            .partition(Result::is_ok);
    assert_eq!(
        (booked.len(), lost.into_iter().map(refused).collect::<Vec<_>>()),
        (1, vec![Reason::SlotTaken; 199])
    );
    assert_eq!(database.run("SELECT kind FROM occupancy"), "booking");
}

async fn two_staff_take_two_of_three_simultaneous_holds(database: Database) {
    let nodes = two_nodes(&database, "resources = [{ id = 'a' }, { id = 'b' }]");
    let agents = [nodes[0].agent("1").await, nodes[1].agent("2").await, nodes[0].agent("3").await];
    let lost: Vec<_> = join_all(agents.iter().map(|agent| hold(agent, "10:00")))
        .await
        .into_iter()
        .filter(Result::is_err)
        .map(refused)
        .collect();
    assert_eq!(
        (lost, database.run("SELECT resource FROM occupancy ORDER BY 1")),
        (vec![Reason::SlotTaken], "ab".into())
    );
}

async fn a_replay_is_refused_on_another_node_and_after_a_restart(database: Database) {
    let [first, second] = two_nodes(&database, "");
    let booked = book(&first.agent("person").await, "10:00").await.unwrap();
    let read = format!("GET /bookings/{}", booked.booking().booking_id);
    let (answered, refused) = (
        first.request(&read, Some(&first.mandate("person")), None, ""),
        first.request(&read, None, None, ""),
    );
    assert_eq!(first.call(answered.clone()).await.status, 200);
    assert_eq!(first.call(refused.clone()).await.reason(), Reason::MandateMissing);
    assert_eq!(second.call(answered.clone()).await.reason(), Reason::ReplayedNonce);

    drop((first, second));
    let restarted = Node::new(&database, "");
    restarted.wait(Duration::seconds(300));
    restarted.server.tidy().await.unwrap();
    for request in [answered, refused] {
        assert_eq!(restarted.call(request).await.reason(), Reason::ReplayedNonce);
    }
    assert_eq!(
        restarted.agent("person").await.read(&booked).await.unwrap().booking(),
        booked.booking()
    );
}

async fn simultaneous_retries_under_one_key_make_one_booking(database: Database) {
    let nodes = two_nodes(&database, "");
    let offer = hold(&nodes[0].agent("person").await, "10:00").await.unwrap();
    let (confirm, body) = (
        format!("POST /holds/{}/confirm", offer.claims().hold_id),
        json!({ "offer_sha256": offer.sha256() }).to_string(),
    );
    let send = async |node: &Node, person, line: &str, body: &str| {
        node.call(node.request(line, Some(&node.mandate(person)), Some("key"), body)).await
    };

    let replies =
        join_all(nodes.iter().cycle().take(20).map(|node| send(node, "person", &confirm, &body)))
            .await;
    assert!(replies.iter().all(|reply| reply.status == 201 && reply.body == replies[0].body));
    assert_eq!(
        replies
            .iter()
            .filter(|reply| reply
                .headers
                .get("idempotent-replayed")
                .is_some_and(|flag| flag == "true"))
            .count(),
        19
    );
    assert_eq!(
        database.run("SELECT id FROM records WHERE kind = 'booking'"),
        replies[0].json()["booking"]["booking_id"]
    );

    let holding = json!({ "service_id": "oil", "start": at("12:00") }).to_string();
    assert_eq!(
        send(&nodes[1], "person", &confirm, &format!("{body} ")).await.reason(),
        Reason::IdempotencyConflict
    );
    assert_eq!(
        send(&nodes[1], "person", "POST /holds", &body).await.reason(),
        Reason::IdempotencyConflict
    );
    assert_eq!(send(&nodes[1], "another", "POST /holds", &holding).await.status, 201);

    nodes[0].wait(Duration::seconds(86_399));
    nodes[0].server.tidy().await.unwrap();
    assert_eq!(send(&nodes[0], "person", &confirm, &body).await.body, replies[0].body);
}

async fn a_node_whose_clock_is_behind_cannot_double_book(database: Database) {
    let [behind, ahead] = two_nodes(&database, "");
    let slow = behind.agent("slow").await;
    let offer = hold(&slow, "10:00").await.unwrap();
    ahead.wait(Duration::minutes(10));
    let fast = ahead.agent("fast").await;
    let taken = hold(&fast, "10:30").await.unwrap();
    assert_eq!(refused(slow.confirm(&offer, None).await), Reason::HoldExpired);
    fast.confirm(&taken, None).await.unwrap();
}

async fn a_failing_store_is_a_503_that_keeps_nothing(database: Database) {
    let node = Node::new(&database, "");
    let holding = || {
        node.request(
            "POST /holds",
            Some(&node.mandate("person")),
            Some("key"),
            &json!({ "service_id": "oil", "start": at("10:00") }).to_string(),
        )
    };
    let health = || node.call(Request::get("/healthz").body("").unwrap());

    // The hold's time is written before its record, so this fails halfway.
    database.run("ALTER TABLE records RENAME TO away");
    let (first, second, healthy) =
        tokio::join!(node.call(holding()), node.call(holding()), health());
    assert_eq!(
        (first.reason(), second.reason(), healthy.status),
        (Reason::TryAgain, Reason::TryAgain, 200)
    );
    database.run("ALTER TABLE away RENAME TO records");
    assert_eq!(database.calendar(), "");

    if let Database::Postgres(_) = database {
        database.run("SELECT pg_terminate_backend(pid, 5000)::text FROM pg_stat_activity WHERE application_name = current_setting('application_name') AND pid <> pg_backend_pid()");
    }
    assert_eq!(node.call(holding()).await.status, 201);
    database.run("ALTER TABLE schcp_migrations RENAME TO away");
    assert_eq!(health().await.reason(), Reason::TryAgain);
}

async fn a_database_from_a_newer_release_is_left_alone(database: Database) {
    drop(database.open().unwrap());
    database.run("INSERT INTO schcp_migrations (version) VALUES (99)");
    assert!(database.open().unwrap_err().to_string().contains("version 99, from a newer release"));
}

async fn a_database_at_the_first_version_is_brought_up_to_date(database: Database) {
    let booked = book(&Node::new(&database, "").agent("guest").await, "10:00").await.unwrap();
    database.undo_migration_3();
    let undo = "DROP TABLE outbox; DROP INDEX records_by_start; DROP INDEX records_waiting; DROP INDEX records_by_deadline;
        ALTER TABLE records DROP COLUMN starts; ALTER TABLE records DROP COLUMN due; DELETE FROM schcp_migrations WHERE version > 1";
    undo.split(';').for_each(|sql| drop(database.run(sql)));
    let day =
        schcp_types::OwnerQuery { from: crate::world::at("00:00"), to: crate::world::at("23:00") };
    let view = Node::new(&database, "").server.view(&"shop".parse().unwrap(), day).await.unwrap();
    assert_eq!(view.bookings[0].booking, *booked.booking());
}

#[tokio::test]
#[ignore = "needs SCHCP_TEST_POSTGRES"]
async fn a_revocation_waits_while_another_node_has_the_hosts_lock() {
    let database = Database::postgres();
    let node = Node::new(&database, "id = 'locked-for-revoking'\nurl = 'https://shop.example'");
    let person = own_key(&node, node.clone(), "person").await;

    let other = database
        .locking("SELECT pg_advisory_lock(hashtextextended('locked-for-revoking', 0))")
        .await;
    let mut revoking = pin!(person.revoke(id("agent").0, node.now() + Duration::days(1)));
    let early = timeout(std::time::Duration::from_millis(300), &mut revoking).await;
    other.release().await;
    assert!(early.is_err(), "{early:?}");
    revoking.await.unwrap();
}

#[tokio::test]
#[ignore = "needs SCHCP_TEST_POSTGRES"]
async fn a_write_or_a_lapse_waits_while_another_node_has_the_hosts_lock() {
    let database = Database::postgres();
    // Locks are shared by all tests, so this host has a name of its own.
    let top = format!(
        "id = 'locked'\nurl = 'https://shop.example'\napproval = 'host'\nowner = '{}'",
        id("owner")
    );
    let node = Node::new(&database, &top);
    let guest = node.agent("person").await;
    let pending = book(&guest, "10:00").await.unwrap();
    node.wait(pending.booking().answer_by.unwrap().since(node.now()));

    let other = database.locking("SELECT pg_advisory_lock(hashtextextended('locked', 0))").await;
    let mut read = pin!(guest.read(&pending));
    let mut write = pin!(hold(&guest, "12:00"));
    let a_while = std::time::Duration::from_millis(300);
    let early = tokio::join!(timeout(a_while, &mut read), timeout(a_while, &mut write));
    other.release().await;
    assert!(matches!(early, (Err(_), Err(_))), "{early:?}");
    assert_eq!(read.await.unwrap().booking().status, schcp_types::BookingStatus::Lapsed);
    write.await.unwrap();
}
