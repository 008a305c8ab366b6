//! A principal stops an agent (spec §10.3).

use std::sync::Arc;

use axum::Router;
use axum::routing::post;
use schcp_auth::Grant;
use schcp_client::{Agent, Error};
use schcp_contracts::Revocation;
use schcp_host::{Gate, Limits, Settings, Store};
use schcp_types::{
    BookingStatus, Constraints, Contact, Duration, Limited, Listed, OwnerAction, Reason, Scope,
};
use serde_json::json;

use crate::listing::own_key;
use crate::world::*;

crate::on_both_stores!(
    a_stolen_agent_is_refused_everywhere_and_its_bookings_are_cancelled,
    new_revocations_are_limited_by_address_but_never_for_a_guest_with_a_booking,
    a_revocation_is_kept_to_its_end_with_no_id_and_then_erased,
    a_former_contact_can_stop_the_agent_that_booked,
    routes_behind_the_layer_refuse_a_revoked_agent_too,
);

async fn revoke(node: &Node, person: &str, agent: &str, days: u16) -> Result<Revocation, Error> {
    let person = own_key(node, node.clone(), person).await;
    person.revoke(id(agent).0, node.now() + Duration::days(days)).await
}

/// Why the usual agent of `person` is refused, if it is.
async fn refusal_of_agent(node: &Node, person: &str) -> Option<Reason> {
    let agent = node.agent(person).await;
    let slots = agent.slots(&"oil".parse().unwrap(), at("10:00")..at("11:00")).await;
    slots.is_err().then(|| refused(slots))
}

/// An agent to which the usual one has delegated.
async fn child_of_agent(node: &Node) -> Agent {
    let root = node.grant(&[Scope::Hold, Scope::Book, Scope::Delegate], Constraints::default());
    let child = Grant { id: "child".parse().unwrap(), agent: id("child").0, ..root.clone() };
    let root = root.sign(&key("person")).unwrap();
    let mandate = child.delegate(&root, &key("agent")).unwrap();
    own_key(node, node.clone(), "child").await.with_mandate(mandate).unwrap()
}

async fn a_stolen_agent_is_refused_everywhere_and_its_bookings_are_cancelled(database: Database) {
    let node = Node::new(&database, "");
    let other_node = node.restarted(&database, "", 0);
    let person = own_key(&node, node.clone(), "person").await;
    let scope = EVERY_SCOPE.to_vec().try_into().unwrap();
    let person = person
        .granted_by(&key("person"), "own".parse().unwrap(), scope, Constraints::default())
        .unwrap();
    let own = book(&person, "08:00").await.unwrap();

    let thief = other_node.agent("person").await;
    let child = child_of_agent(&other_node).await;
    let held = hold(&thief, "09:00").await.unwrap();
    book(&child, "10:00").await.unwrap();
    for time in ["11:00", "12:00", "13:00"] {
        book(&thief, time).await.unwrap();
    }
    assert_eq!(refused(hold(&person, "16:00").await), Reason::TooManyBookings);

    revoke(&node, "person", "agent", 365).await.unwrap();
    assert_eq!(refused(thief.confirm(&held, None).await), Reason::MandateRevoked);
    assert_eq!(refused(thief.cancel(&own).await), Reason::MandateRevoked);
    assert_eq!(refused(hold(&child, "16:00").await), Reason::MandateRevoked);
    let restarted = node.restarted(&database, "", 0);
    assert_eq!(refusal_of_agent(&restarted, "person").await, Some(Reason::MandateRevoked));
    assert_eq!(refusal_of_agent(&restarted, "another person").await, None);

    let found = person.list(Listed::NotEnded).await.unwrap();
    person.release_hold(&found.holds[0].hold_id).await.unwrap();
    for listed in found.bookings.iter().filter(|it| it.made_by.unwrap().involves(id("agent").0)) {
        let cancelled = person.cancel(&listed.receipt).await.unwrap();
        assert_eq!(cancelled.booking().status, BookingStatus::Cancelled);
    }
    let left = person.list(Listed::NotEnded).await.unwrap();
    assert_eq!((left.holds.len(), left.bookings.len()), (0, 1));
    assert_eq!(left.bookings[0].receipt.booking(), own.booking());
    book(&person, "09:00").await.unwrap();
}

async fn new_revocations_are_limited_by_address_but_never_for_a_guest_with_a_booking(
    database: Database,
) {
    let limits = Limits::default().with_revocations_per_address(2);
    let node = Node::with(&database, [host("")], Settings::default().with_limits(limits));
    // A thief may have cancelled it.
    let agent = node.agent("guest").await;
    agent.cancel(&book(&agent, "10:00").await.unwrap()).await.unwrap();

    revoke(&node, "first", "agent", 30).await.unwrap();
    revoke(&node, "second", "agent", 30).await.unwrap();
    let error = revoke(&node, "third", "agent", 30).await.unwrap_err();
    assert!(error.is_refusal(Reason::TooManyRevocations), "{error}");
    assert_eq!(error.refusal().unwrap().details.as_ref().unwrap().limit, Some(Limited::Address));
    assert_eq!(refusal_of_agent(&node, "third").await, None);
    assert_eq!(refusal_of_agent(&node, "first").await, Some(Reason::MandateRevoked));

    revoke(&node, "first", "agent", 60).await.expect("a longer one is not a new one");
    revoke(&node, "guest", "agent", 30).await.expect("this one has a booking");
    let elsewhere = Node { peer: ([192, 0, 2, 2], 1).into(), ..node.clone() };
    revoke(&elsewhere, "fourth", "agent", 30).await.unwrap();
    node.wait(Duration::days(1));
    revoke(&node, "third", "agent", 30).await.unwrap();
}

async fn a_revocation_is_kept_to_its_end_with_no_id_and_then_erased(database: Database) {
    let node = Node::new(&database, "");
    let stored =
        || database.run("SELECT id FROM revocations UNION ALL SELECT address FROM revokers");
    let until = revoke(&node, "person", "agent", 4).await.unwrap().claims().until;
    assert_eq!(revoke(&node, "person", "agent", 1).await.unwrap().claims().until, until);
    assert!(stored().contains("192.0.2.1") && !stored().contains(&id("person").0.to_string()));

    node.wait(until.since(node.now() + Duration::seconds(1)));
    node.server.tidy().await.unwrap();
    assert!(!stored().contains("192.0.2.1"));
    assert_eq!(refusal_of_agent(&node, "person").await, Some(Reason::MandateRevoked));

    node.wait(Duration::seconds(1));
    assert_eq!(refusal_of_agent(&node, "person").await, None);
    node.server.tidy().await.unwrap();
    assert_eq!(stored(), "");
}

async fn a_former_contact_can_stop_the_agent_that_booked(database: Database) {
    let node = Node::new(&database, &format!("access = 'contacts'\nowner = '{}'", id("owner")));
    let act = async |action| node.server.act(&"shop".parse().unwrap(), action).await.unwrap();
    let add =
        OwnerAction::AddContact { principal: id("person"), name: "A contact".parse().unwrap() };
    act(add.clone()).await;
    book(&node.agent("person").await, "10:00").await.unwrap();
    let person = own_key(&node, node.clone(), "person").await;
    assert_eq!(person.list(Listed::All).await.unwrap().bookings.len(), 1);
    // A contact's agent is let in, and then refused for what it is.
    let until = node.now() + Duration::days(1);
    let list = json!({ "principal": id("person"), "challenge": "c", "bookings": "all" });
    let revocation = json!({ "principal": id("person"), "agent": id("agent").0, "until": until });
    for (line, body) in [("POST /list", list), ("POST /revoke", revocation)] {
        let request = node.request(line, Some(&node.mandate("person")), None, &body.to_string());
        assert_eq!(node.call(request).await.reason(), Reason::NotThePrincipal);
    }

    act(OwnerAction::RemoveContact { principal: id("person") }).await;
    assert_eq!(refused(person.list(Listed::All).await), Reason::NotAContact);
    assert_eq!(refused(revoke(&node, "stranger", "agent", 30).await), Reason::NotAContact);
    revoke(&node, "person", "agent", 30).await.unwrap();
    act(add).await;
    assert_eq!(refusal_of_agent(&node, "person").await, Some(Reason::MandateRevoked));
}

async fn routes_behind_the_layer_refuse_a_revoked_agent_too(database: Database) {
    let node = Node::new(&database, "");
    revoke(&node, "person", "agent", 30).await.unwrap();

    let now = node.now();
    let contact = Contact { phone: "555".parse().ok(), url: None };
    let gate = Gate::new(ENDPOINT.parse().unwrap(), Some(contact));
    let routes = Router::new().route("/mine", post(async || "welcome"));
    let guarded = gate.layer(routes, database.open().unwrap(), Arc::new(move || now));
    let node = Node { router: Router::new().nest("/schcp", guarded), ..node };
    let call = async |person| {
        node.call(node.request("POST /mine", Some(&node.mandate(person)), None, "")).await
    };
    assert_eq!(call("person").await.reason(), Reason::MandateRevoked);
    assert_eq!(call("another person").await.body, "welcome");
}

/// A store's file, a backup of it, and a revocation that the backup lacks.
struct BackedUp {
    database: Database,
    backup: tempfile::NamedTempFile,
}

impl BackedUp {
    async fn and_then_revoked() -> Self {
        let database = Database::sqlite();
        let node = Node::new(&database, "");
        let this = Self { database, backup: tempfile::NamedTempFile::new().unwrap() };
        Store::copy_sqlite(&this.file(), this.backup.path()).unwrap();
        revoke(&node, "person", "agent", 30).await.unwrap();
        this
    }

    fn file(&self) -> std::path::PathBuf {
        let Database::Sqlite(folder) = &self.database else { unreachable!() };
        folder.path().join("schcp.db")
    }

    /// Restores at `time` on the day that a node's clock starts, and says whether that ended every mandate.
    async fn restore(&self, time: &str) -> bool {
        let now = at(time) - Duration::days(6);
        let restored = Store::restore_sqlite(self.backup.path(), &self.file(), now).await;
        restored.unwrap().changes.ends_mandates
    }
}

#[tokio::test]
async fn a_restore_carries_revocations_over() {
    let store = BackedUp::and_then_revoked().await;
    assert!(!store.restore("01:00").await);
    let node = Node::new(&store.database, "");
    assert_eq!(refusal_of_agent(&node, "person").await, Some(Reason::MandateRevoked));
    assert_eq!(refusal_of_agent(&node, "another person").await, None);
}

#[tokio::test]
async fn a_restore_that_has_lost_revocations_refuses_every_earlier_mandate() {
    for is_served_empty_first in [false, true] {
        let store = BackedUp::and_then_revoked().await;
        std::fs::remove_file(store.file()).unwrap();
        if is_served_empty_first {
            drop(store.database.open().unwrap());
        }
        assert!(store.restore("01:00").await);
        assert!(!store.restore("02:00").await, "and a second restore keeps that");

        let node = Node::new(&store.database, "");
        let thief = node.agent("person").await;
        node.wait(Duration::minutes(60));
        assert_eq!(refused(hold(&thief, "10:00").await), Reason::MandateRevoked);
        assert_eq!(refusal_of_agent(&node, "another person").await, None, "a new mandate holds");
    }
}
