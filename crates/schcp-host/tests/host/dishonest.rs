//! The client against a host, or a network, that cannot be trusted.

use std::sync::Mutex;

use canonical_jose::{JwsHeader, Sha256Digest, UnverifiedJws};
use public_http::{Request, Response, Sending, Transport};
use schcp_client::{Agent, Error};
use schcp_contracts::Fault;
use schcp_types::{Constraints, Reason};
use serde_json::{Value, json};

use crate::world::*;

/// The real host, with its answers on one route edited.
struct Edited<F>(Node, &'static str, F);

impl<F: Fn(&mut Value) + Send + Sync + 'static> Transport for Edited<F> {
    fn send(&self, request: Request) -> Sending<'_> {
        Box::pin(async move {
            let is_edited = request.url.path().ends_with(self.1);
            let response = self.0.send(request).await?;
            let mut body = serde_json::from_slice(&response.body.bytes(1 << 20).await?).unwrap();
            if is_edited {
                self.2(&mut body);
            }
            Ok(Response { body: axum::body::Bytes::from(body.to_string()).into(), ..response })
        })
    }
}

/// Edits a token's claims and signs them again with the named key.
fn resign(token: &mut Value, signer: &str, edit: impl Fn(&mut Value)) {
    let jws = UnverifiedJws::parse(token.as_str().unwrap()).unwrap();
    let mut claims = serde_json::from_slice(jws.unverified_payload()).unwrap();
    edit(&mut claims);
    let header: JwsHeader = jws.unverified_header().clone();
    *token = key(signer).sign_jws(&header, claims.to_string().as_bytes()).into();
}

/// A hold and its offer, altered alike so that they still agree.
fn altered_hold(changes: Value) -> impl Fn(&mut Value) {
    move |hold| {
        for (name, value) in changes.as_object().unwrap() {
            resign(&mut hold["offer"], "host", |claims| claims[name] = value.clone());
            hold.get_mut(name).into_iter().for_each(|member| *member = value.clone());
        }
        hold["offer_sha256"] = json!(Sha256Digest::of(hold["offer"].as_str().unwrap()));
    }
}

#[track_caller]
fn fault<T: std::fmt::Debug>(outcome: Result<T, Error>) -> Fault {
    match outcome {
        Err(Error::Rejected(rejection)) => rejection.fault,
        other => panic!("expected a rejection, got {other:?}"),
    }
}

async fn lied_to(
    node: &Node,
    route: &'static str,
    edit: impl Fn(&mut Value) + Send + Sync + 'static,
) -> Agent {
    node.agent_through(Edited(node.clone(), route, edit), "person").await
}

#[tokio::test]
async fn an_offer_that_is_not_what_was_asked_is_rejected_and_released() {
    let database = Database::sqlite();
    let node = Node::new(&database, "");
    for changes in [
        json!({ "slot": { "start": at("11:00"), "end": at("12:00") } }),
        json!({ "slot": { "start": at("10:00"), "end": at("10:05") } }),
        json!({ "service_id": "visit" }),
        json!({ "place": { "kind": "elsewhere", "name": "A field" } }),
        json!({ "sub": schcp_types::PrincipalId(key("stranger").public_key().thumbprint()) }),
    ] {
        assert_eq!(
            fault(hold(&lied_to(&node, "/holds", altered_hold(changes)).await, "10:00").await),
            Fault::TermsMismatch
        );
    }
    let forged =
        lied_to(&node, "/holds", |hold| resign(&mut hold["offer"], "stranger", |_| ())).await;
    assert_eq!(fault(hold(&forged, "10:00").await), Fault::BadSignature);

    let dear = json!({ "amount": "500.00", "currency": "CAD" });
    let raised = lied_to(
        &node,
        "/holds",
        altered_hold(json!({ "total": dear, "lines": [{ "label": "All", "amount": dear }] })),
    )
    .await;
    let capped = node.grant(
        EVERY_SCOPE,
        Constraints { max_price: "120 CAD".parse().ok(), ..Constraints::default() },
    );
    let outcome =
        hold(&raised.with_mandate(capped.sign(&key("person")).unwrap()).unwrap(), "10:00").await;
    assert!(
        matches!(&outcome, Err(Error::NotAllowed(refusal)) if refusal.is(Reason::PriceLimit)),
        "{outcome:?}"
    );
    assert_eq!(database.run("SELECT owner FROM occupancy"), "");
}

#[tokio::test]
async fn a_receipt_or_a_list_on_other_terms_is_rejected() {
    let database = Database::sqlite();
    let node = Node::new(&database, "capacity = 9");
    let receipt = |pointer: &'static str, value: Value| {
        move |reply: &mut Value| {
            resign(&mut reply["receipt"], "host", |claims| {
                *claims.pointer_mut(pointer).unwrap() = value.clone()
            })
        }
    };
    for (pointer, value) in [
        ("/booking/total/amount", "999.00"),
        ("/consent/approved", "offer"),
        ("/booking/status", "cancelled"),
    ] {
        assert_eq!(
            fault(
                book(&lied_to(&node, "/confirm", receipt(pointer, value.into())).await, "10:00")
                    .await
            ),
            Fault::TermsMismatch,
            "{pointer}"
        );
    }
    let booked = book(&node.agent("person").await, "10:00").await.unwrap();
    for (pointer, value) in [
        ("/booking/sequence", json!(0)),
        ("/booking/status", json!("confirmed")),
        ("/retention", json!("P900D")),
    ] {
        assert_eq!(
            fault(lied_to(&node, "/cancel", receipt(pointer, value)).await.cancel(&booked).await),
            Fault::TermsMismatch,
            "{pointer}"
        );
    }
    for (more_from, window) in
        [(at("10:00"), at("10:00")..at("10:30")), (at("23:00"), at("10:00")..at("12:00"))]
    {
        let endless =
            lied_to(&node, "/availability", move |page| page["more_from"] = json!(more_from)).await;
        assert_eq!(
            fault(endless.slots(&"oil".parse().unwrap(), window).await),
            Fault::TermsMismatch
        );
    }
}

#[tokio::test]
async fn a_lost_reply_is_retried_under_the_same_key_with_a_new_signature() {
    struct Lossy(Node, Mutex<Vec<String>>);
    impl Transport for Lossy {
        fn send(&self, request: Request) -> Sending<'_> {
            let key =
                request.headers.get("idempotency-key").map(|key| key.to_str().unwrap().to_owned());
            let mut seen = self.1.lock().unwrap();
            let is_lost = key.as_ref().is_some_and(|key| !seen.contains(key));
            seen.extend(key);
            Box::pin(async move {
                self.0.send(request).await.and_then(|reply| {
                    if is_lost { Err(public_http::Error::Timeout) } else { Ok(reply) }
                })
            })
        }
    }
    let database = Database::sqlite();
    let node = Node::new(&database, "capacity = 9");
    book(&node.agent_through(Lossy(node.clone(), Mutex::default()), "person").await, "10:00")
        .await
        .unwrap();
    assert_eq!(database.run("SELECT kind FROM records ORDER BY 1"), "bookinghold");
}
