//! What the runner promises to a live host.

use std::collections::BTreeSet;
use std::future::pending;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use conformance_report::Status;
use http::{Method, StatusCode};
use public_http::Error;
use schcp_auth::{Mandate, header};
use schcp_conformance::runner::Runner;
use schcp_types::{Duration, Timestamp};
use serde_json::{Value, json};
use tokio::sync::Notify;

use crate::wrapped::*;

#[tokio::test]
async fn each_run_is_a_new_guest() {
    let host = Wrapped::honest(SHOP).await;
    let runner = runner(host.clone());
    for _ in 0..2 {
        assert!(host.run_as(runner.clone()).await.succeeded());
    }
    let watch = host.watch();
    let headers = || watch.requests.iter().map(|request| &request.headers);
    let agents = headers().filter_map(|headers| headers.get(header::AGENT_KEY));
    let mandates = headers().filter_map(|headers| Mandate::from_headers(headers).ok());
    let principals = mandates.map(|mandate| mandate.verify_signatures().unwrap().principal());
    assert_eq!(BTreeSet::from_iter(agents).len(), 2);
    assert_eq!(BTreeSet::from_iter(principals).len(), 2);
}

#[tokio::test]
async fn it_holds_briefly_and_no_sooner_than_the_lead_time_or_the_notice() {
    for (id, lead, least) in [(SHOP, None, 2), (SHOP, Some(20), 20), (DENTIST, Some(0), 3)] {
        let host = Wrapped::honest(id).await;
        let mut runner = host.runner();
        runner.lead = lead.map_or(runner.lead, Duration::days);
        let outcome = host.run_as(runner).await;
        assert!(outcome.succeeded(), "{outcome:#?}");
        host.assert_left_clean(&outcome);

        let watch = host.watch();
        assert_eq!((watch.most_taken, watch.booked.len(), outcome.cleanup.len()), (2, 1, 2));
        let bodies = watch.requests.iter().filter_map(|it| serde_json::from_slice(&it.body).ok());
        let takers: Vec<Value> = bodies.filter(|body: &Value| body["start"].is_string()).collect();
        let start = |body: &Value| body["start"].as_str().unwrap().parse::<Timestamp>().unwrap();
        let ahead = takers.iter().map(start).min().unwrap().since(now());
        assert!((Duration::days(least)..Duration::days(least + 1)).contains(&ahead), "{ahead}");
        assert!(takers.iter().all(|body| body["service_id"].is_null() || body["ttl"] == "PT5M"));
    }
}

#[tokio::test]
async fn an_offer_for_a_sooner_time_than_was_asked_for_is_not_accepted() {
    let host = Wrapped::new(SHOP, |x| {
        Box::pin(async move {
            if !x.is("/holds") {
                return x.forward().await;
            }
            x.overlook(|x| x.set_sent("start", json!("2027-06-01T18:00:00Z"))).await
        })
    })
    .await;
    let outcome = host.run().await;
    assert_eq!(ids(&outcome, Status::Fail), ["hold.offer"]);
    assert!(host.watch().booked.is_empty());
    host.assert_left_clean(&outcome);
}

#[tokio::test]
async fn a_dry_run_sends_only_discovery_and_availability() {
    for id in [SHOP, PERSON] {
        let host = Wrapped::honest(id).await;
        let outcome = host.run_as(Runner { dry_run: true, ..host.runner() }).await;
        assert!(outcome.succeeded() && outcome.cleanup.is_empty(), "{outcome:#?}");
        let checks = outcome.report.checks.iter();
        assert_eq!(checks.filter(|check| check.detail.contains("--dry-run")).count(), 16);
        for request in &host.watch().requests {
            let path = request.url.path();
            assert!(["/.well-known/scheduling.json", "/schcp/availability"].contains(&path));
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Mishap {
    RequestLost,
    ReplyLost,
    ReplyGarbled,
    Interrupted,
}

/// Brings `mishap` on each write of a full run in turn.
async fn at_every_write(id: &'static str, mishap: Mishap) {
    for nth in 0.. {
        let (writes, struck) = (Arc::new(AtomicUsize::new(0)), Arc::new(Notify::new()));
        let (counter, signal) = (writes.clone(), struck.clone());
        let host = Wrapped::new(id, move |x| {
            let is_write = x.request.method != Method::GET && !x.is("/availability");
            let strikes = is_write && counter.fetch_add(1, Ordering::SeqCst) == nth;
            let (lost, signal) = (Err(Error::Network("connection reset".into())), signal.clone());
            Box::pin(async move {
                if !(strikes && mishap == Mishap::RequestLost) {
                    x.forward().await?;
                }
                match mishap {
                    _ if !strikes => {}
                    Mishap::RequestLost | Mishap::ReplyLost => return lost,
                    Mishap::ReplyGarbled => x.body = json!("garbage"),
                    Mishap::Interrupted => {
                        signal.notify_one();
                        pending().await
                    }
                }
                Ok(())
            })
        })
        .await;
        let outcome = host.runner().run(&host.resident.target, struck.notified()).await.unwrap();
        host.assert_left_clean(&outcome);
        if writes.load(Ordering::SeqCst) <= nth {
            return assert!(nth >= 6 && outcome.succeeded(), "{outcome:#?}");
        }
        assert_eq!(outcome.interrupted, mishap == Mishap::Interrupted);
        // A meeting's cancellation is cleanup, which tries again.
        assert!(!outcome.succeeded() || id == PERSON, "write {nth}: {outcome:#?}");
    }
}

#[tokio::test]
async fn all_is_undone_after_a_lost_request() {
    at_every_write(SHOP, Mishap::RequestLost).await;
}

#[tokio::test]
async fn all_is_undone_after_a_lost_reply() {
    at_every_write(SHOP, Mishap::ReplyLost).await;
    at_every_write(PERSON, Mishap::ReplyLost).await;
}

#[tokio::test]
async fn all_is_undone_after_a_garbled_reply() {
    at_every_write(SHOP, Mishap::ReplyGarbled).await;
}

#[tokio::test]
async fn all_is_undone_after_an_interruption() {
    at_every_write(DENTIST, Mishap::Interrupted).await;
}

#[tokio::test]
async fn a_booking_is_found_even_if_no_confirm_is_ever_answered() {
    let host = Wrapped::new(
        SHOP,
        after!(|x| if x.is("/confirm") && x.status == 201 {
            return Err(Error::Network("connection reset".into()));
        }),
    )
    .await;
    let outcome = host.run().await;
    assert_eq!(
        (ids(&outcome, Status::Fail), host.watch().booked.len()),
        (vec!["confirm.receipt"], 1)
    );
    host.assert_left_clean(&outcome);
}

#[tokio::test]
async fn a_booking_with_an_id_of_its_own_is_found_by_repeating_the_confirm() {
    let host = Wrapped::new(SHOP, |x| {
        Box::pin(async move {
            match x.request.url.as_str().replace("/bookings/own-", "/bookings/") {
                url if url == x.request.url.as_str() => x.forward().await?,
                url => {
                    x.request.url = url.parse().unwrap();
                    x.overlook(Exchange::lift_mandate_limits).await?
                }
            }
            if x.status == 201
                && x.is("/confirm")
                && !x.headers.contains_key(header::IDEMPOTENT_REPLAYED)
            {
                return Err(Error::Network("connection reset".into()));
            }
            if let Some(Value::String(id)) = x.body.pointer_mut("/booking/booking_id") {
                id.insert_str(0, "own-");
            }
            Ok(())
        })
    })
    .await;
    let outcome = host.run().await;
    let last = outcome.cleanup.last().unwrap();
    assert!(last.id.starts_with("booking own-") && last.status == Status::Pass, "{last:?}");
    assert!(host.watch().taken.is_empty());
}

#[tokio::test]
async fn what_cannot_be_undone_is_named_and_fails_the_run() {
    let refusing = async |id, refuses: fn(&Exchange) -> bool| {
        let host = Wrapped::new(id, move |x| {
            Box::pin(async move {
                if !refuses(x) {
                    return x.forward().await;
                }
                let remedies = [json!({"type": "contact", "phone": "555"})];
                x.status = StatusCode::CONFLICT;
                x.body = json!({"code": "INVALID_STATE", "reason": "no", "message": "", "remedies": remedies});
                Ok(())
            })
        })
        .await;
        let outcome = host.run().await;
        let left = outcome.cleanup.iter().find(|item| item.status == Status::Fail).unwrap();
        let taken: Vec<_> = host.watch().taken.keys().cloned().collect();
        assert!(!outcome.succeeded() && taken.len() == 1 && left.id.ends_with(&taken[0]));
        outcome
    };
    // No check cancels a booking that waits, so only the cleanup fails.
    assert!(refusing(STUDIO, |x| x.is("/cancel")).await.report.succeeded());

    let outcome = refusing(SHOP, Exchange::is_release).await;
    assert!(detail(&outcome, "hold.offer", Status::Skip).contains("no more are taken"));
}
