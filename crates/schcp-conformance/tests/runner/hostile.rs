//! Hosts that answer with garbage, too much, a redirect or nothing.

use std::future::pending;

use bytes::Bytes;
use conformance_report::Status;
use futures_util::stream;
use http::{HeaderMap, StatusCode};
use public_http::{Body, Request, Response, Sending, Transport};
use schcp_conformance::runner::Outcome;
use schcp_sim::World;
use tokio::time::Instant;

use crate::wrapped::{detail, ids, runner, world};

/// `None` is no answer at all.
type Answer = fn() -> Option<(u16, Body)>;

/// Gives `answer` to everything, except that a world may serve the documents.
struct Hostile(Option<World>, Answer);

impl Transport for Hostile {
    fn send(&self, request: Request) -> Sending<'_> {
        assert_eq!(request.url.domain(), Some("maplestreetauto.example"));
        if let Some(world) = self.0.as_ref().filter(|_| request.url.path().ends_with(".json")) {
            return world.send(request);
        }
        let Some((status, body)) = self.1() else { return Box::pin(pending()) };
        let location = (http::header::LOCATION, "https://elsewhere.example/".parse().unwrap());
        let (status, headers) =
            (StatusCode::from_u16(status).unwrap(), HeaderMap::from_iter([location]));
        Box::pin(async move { Ok(Response { status, headers, body }) })
    }
}

fn text(status: u16, text: impl Into<Bytes>) -> Option<(u16, Body)> {
    Some((status, text.into().into()))
}

const ANSWERS: [(Answer, &str); 9] = [
    (|| text(200, &b"\xff\x1b[2J<html>"[..]), "not I-JSON"),
    (|| text(200, ""), "not I-JSON"),
    (|| text(200, "[".repeat(60_000)), "not I-JSON"),
    (|| text(200, format!("\"{}\"", "x".repeat(60_000))), "not a valid"),
    (|| text(502, "Bad Gateway"), "got 502"),
    (|| text(307, ""), "a redirect"),
    (
        || Some((200, Body::from_stream(stream::repeat(Ok(vec![b' '; 4096].into())), None))),
        "longer than the limit",
    ),
    (|| Some((200, Body::from_stream(stream::pending(), None))), "no complete answer within 10s"),
    (|| None, "no complete answer within 10s"),
];

async fn run(host: Hostile) -> Outcome {
    let (started, target) = (Instant::now(), "maplestreetauto.example".parse().unwrap());
    let outcome = runner(host).run(&target, pending()).await.unwrap();
    // The clock is paused, so this counts deadlines and not the machine's speed.
    assert!(started.elapsed().as_secs() <= 20);
    assert_eq!((outcome.report.checks.len(), outcome.cleanup.len()), (28, 0));
    for check in outcome.report.failures() {
        assert!(check.evidence.rule.is_some() && check.evidence.request.is_some(), "{check:?}");
        assert!(check.evidence.lines().chain([check.detail.clone()]).all(|it| it.len() < 700));
    }
    outcome
}

#[tokio::test]
async fn each_fails_with_its_cause_within_the_deadline() {
    let world = world().await;
    tokio::time::pause();
    for (answer, cause) in ANSWERS {
        let outcome = run(Hostile(None, answer)).await;
        assert!(
            detail(&outcome, "discovery.document", Status::Fail).contains(cause),
            "{outcome:#?}"
        );
        assert_eq!(outcome.report.tally(), "0 passed, 1 failed, 27 skipped");

        let outcome = run(Hostile(Some(world.clone()), answer)).await;
        assert!(
            detail(&outcome, "availability.signed", Status::Fail).contains(cause),
            "{outcome:#?}"
        );
        assert_eq!(ids(&outcome, Status::Pass), ["discovery.document", "discovery.authorization"]);
    }
}
