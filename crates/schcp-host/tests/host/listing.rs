//! A principal's list of their own holds and bookings (spec §10.2).

use std::collections::BTreeSet;

use axum::body::Bytes;
use public_http::{Request, Sending, Transport};
use schcp_client::{Agent, Error};
use schcp_contracts::{Fault, Holdings};
use schcp_host::{Limits, Settings};
use schcp_types::{BookingId, BookingStatus, Capability, Duration, Listed, MadeBy, Reason};
use serde_json::{Value, json};

use crate::world::*;

crate::on_both_stores!(
    a_list_has_all_that_is_the_principals_over_its_pages,
    a_list_follows_deadlines_and_retention,
    bookings_of_the_last_release_are_listed,
    an_agent_gets_no_list,
);

/// An agent with the principal's own key, whose requests go by `transport`.
pub(crate) async fn own_key(node: &Node, transport: impl Transport, person: &str) -> Agent {
    let client = node.client(transport);
    let host = client.discover(&"shop.example".parse().unwrap()).await.unwrap();
    Agent::new(client, host, key(person))
}

async fn list(node: &Node, person: &str, which: Listed) -> Holdings {
    own_key(node, node.clone(), person).await.list(which).await.unwrap()
}

fn booking_ids(holdings: &Holdings) -> BTreeSet<BookingId> {
    holdings.bookings.iter().map(|it| it.receipt.booking().booking_id.clone()).collect()
}

async fn a_list_has_all_that_is_the_principals_over_its_pages(database: Database) {
    let settings = Settings::default().with_limits(Limits::NONE);
    let node = Node::with(&database, [host("capacity = 100")], settings);
    let agent = node.agent("person").await;
    let mut held = BTreeSet::new();
    let mut standing = BTreeSet::new();
    // The holds fill one page and begin the next, and the bookings reach into a third.
    for _ in 0..26 {
        held.insert(hold(&agent, "10:00").await.unwrap().claims().hold_id.clone());
        standing.insert(book(&agent, "12:00").await.unwrap().booking().booking_id.clone());
    }
    let cancelled = agent.cancel(&book(&agent, "14:00").await.unwrap()).await.unwrap();
    agent.release(&hold(&agent, "14:00").await.unwrap()).await.unwrap();
    let other = node.agent("other").await;
    hold(&other, "10:00").await.unwrap();
    book(&other, "12:00").await.unwrap();

    let not_ended = list(&node, "person", Listed::NotEnded).await;
    assert_eq!(not_ended.holds.iter().map(|it| it.hold_id.clone()).collect::<BTreeSet<_>>(), held);
    assert_eq!(booking_ids(&not_ended), standing);
    let made_by = Some(MadeBy { agent: id("agent").0, delegated_by: None });
    assert!(not_ended.holds.iter().all(|it| it.made_by == made_by));
    assert!(not_ended.bookings.iter().all(|it| it.made_by == made_by && it.offer.is_some()));

    standing.insert(cancelled.booking().booking_id.clone());
    assert_eq!(booking_ids(&list(&node, "person", Listed::All).await), standing);
    assert_eq!(list(&node, "stranger", Listed::All).await, Holdings::default());
}

async fn a_list_follows_deadlines_and_retention(database: Database) {
    let node = Node::new(&database, &format!("approval = 'host'\nowner = '{}'", id("owner")));
    let agent = node.agent("person").await;
    let pending = book(&agent, "10:00").await.unwrap();
    hold(&agent, "12:00").await.unwrap();

    node.wait(pending.booking().answer_by.unwrap().since(node.now()));
    assert_eq!(list(&node, "person", Listed::NotEnded).await, Holdings::default());
    let all = list(&node, "person", Listed::All).await;
    assert_eq!(all.bookings[0].receipt.booking().status, BookingStatus::Lapsed);
    assert!(database.calendar().contains(r#""status":"lapsed""#));

    node.wait(Duration::days(2));
    assert_eq!(list(&node, "person", Listed::All).await, Holdings::default());
}

async fn bookings_of_the_last_release_are_listed(database: Database) {
    let booked = book(&Node::new(&database, "").agent("person").await, "10:00").await.unwrap();
    database.undo_migration_3();
    let made_by = format!(r#""made_by":{{"agent":"{}"}},"#, id("agent").0);
    database.run(&format!("UPDATE records SET data = replace(data, '{made_by}', '')"));

    let listed = list(&Node::new(&database, ""), "person", Listed::NotEnded).await.bookings;
    assert_eq!(listed.len(), 1);
    assert_eq!(listed[0].receipt.booking(), booked.booking());
    assert_eq!(listed[0].made_by, None);
}

async fn an_agent_gets_no_list(database: Database) {
    let node = Node::new(&database, "");
    let agent = node.agent("person").await;
    book(&agent, "10:00").await.unwrap();
    let unsent = agent.list(Listed::All).await;
    assert!(matches!(unsent, Err(Error::NotAllowed(why)) if why.is(Reason::NotThePrincipal)));

    let mut body = json!({ "principal": id("person"), "challenge": "c", "bookings": "all" });
    for mandate in [None, Some(node.mandate("person"))] {
        let request = node.request("POST /list", mandate.as_ref(), None, &body.to_string());
        assert_eq!(node.call(request).await.reason(), Reason::NotThePrincipal);
    }
    body["principal"] = json!(id("agent"));
    body["after"] = json!("nowhere");
    let request = node.request("POST /list", None, None, &body.to_string());
    assert_eq!(node.call(request).await.reason(), Reason::InvalidBody);
}

/// A node whose answers at one path are changed on their way.
struct Changing {
    node: Node,
    path_end: &'static str,
    change: fn(&mut Value),
}

impl Transport for Changing {
    fn send(&self, request: Request) -> Sending<'_> {
        Box::pin(async move {
            let is_changed = request.url.path().ends_with(self.path_end);
            let mut response = self.node.send(request).await?;
            if is_changed {
                let bytes = response.body.bytes(usize::MAX).await?;
                let mut body = serde_json::from_slice(&bytes).unwrap();
                (self.change)(&mut body);
                response.body = Bytes::from(body.to_string()).into();
            }
            Ok(response)
        })
    }
}

#[tokio::test]
async fn a_guest_takes_no_partial_list_and_asks_no_host_that_lacks_the_extensions() {
    let database = Database::sqlite();
    let node = Node::new(&database, "");
    book(&node.agent("person").await, "10:00").await.unwrap();
    let through = async |path_end, change| {
        own_key(&node, Changing { node: node.clone(), path_end, change }, "person").await
    };

    let person = through("/list", |reply: &mut Value| reply["bookings"] = json!([])).await;
    let partial = person.list(Listed::All).await;
    assert!(matches!(partial, Err(Error::Rejected(why)) if why.fault == Fault::TermsMismatch));

    let person = through(".json", |document| document["capabilities"] = json!([])).await;
    assert_eq!(person.list(Listed::All).await, Err(Error::Unsupported(Capability::Listing)));
    let revoked = person.revoke(id("agent").0, at("10:00")).await;
    assert_eq!(revoked, Err(Error::Unsupported(Capability::Revoking)));
}
