//! A guarded fetch's deadline, cookies and secrets.

use std::error::Error;
use std::time::Duration;

use crawlcheck_guard::{Code, Decision, PREFLIGHT_PATH, Refusal};
use http::header::COOKIE;
use tokio::time::Instant;

use crate::Service;
use crate::sites::{Sites, get, through};

#[tokio::test(start_paused = true)]
async fn a_dripping_body_ends_at_the_timeout_unless_it_has_a_time_of_its_own() {
    let (_, builder) = Sites::behind(&Service::new());
    let guard = builder.timeout(Duration::from_secs(5)).build().unwrap();
    let drip = || get("https://good.example/drip");

    let started = Instant::now();
    let body = guard.fetch(drip()).await.unwrap().response.body;
    assert_eq!(body.bytes(1000).await, Err(public_http::Error::Timeout));
    assert_eq!(started.elapsed().as_secs(), 5);

    let download = drip().body_timeout(Duration::from_secs(200));
    let body = guard.fetch(download).await.unwrap().response.body;
    assert_eq!(body.bytes(1000).await.unwrap().len(), 100);
}

#[tokio::test(start_paused = true)]
async fn a_cookie_goes_back_to_its_own_origin_until_the_fetch_ends() {
    let (sites, builder) = Sites::behind(&Service::new());
    let guard = builder.build().unwrap();
    let fetch = through(&[
        ("https://good.example/", &["a=1; Domain=good.example"]),
        ("https://sub.good.example/", &["b=2; Domain=good.example"]),
        ("http://good.example/", &[]),
        ("https://good.example:8443/", &[]),
        ("https://good.example/", &["a=; Max-Age=0", "c=3; Path=/inner"]),
        ("https://good.example/", &[]),
        ("https://good.example/inner/page", &["d=4"]),
    ]);
    guard.fetch(fetch).await.unwrap();
    guard.fetch(get("https://good.example/inner/page")).await.unwrap();
    assert_eq!(sites.header(COOKIE), ["-", "-", "-", "-", "a=1", "-", "c=3", "-"]);
}

#[tokio::test(start_paused = true)]
async fn a_sites_cookie_joins_the_callers_and_replaces_its_namesake() {
    let (sites, builder) = Sites::behind(&Service::new());
    let fetch = through(&[("https://good.example/", &["id=new"]), ("https://good.example/", &[])]);
    let fetch = fetch.header(COOKIE, "id=old; idea=kept".parse().unwrap());
    builder.build().unwrap().fetch(fetch).await.unwrap();
    assert_eq!(sites.header(COOKIE), ["id=old; idea=kept", "idea=kept; id=new"]);
}

#[tokio::test(start_paused = true)]
async fn secrets_reach_the_sites_and_neither_crawlcheck_nor_the_trail_nor_a_reason() {
    let service = Service::new();
    let (sites, builder) = Sites::behind(&service);
    let folder = tempfile::tempdir().unwrap();
    let trail = folder.path().join("trail");
    let guard = builder.secret_parameter("Door").audit_trail(&trail).build().unwrap();
    let second = "https://cdn.example/f?X-Amz-Signature=hunter2";
    let first = format!("https://good.example/?page=2&door=hunter2&to={second}");

    guard.fetch(get(&first)).await.unwrap();
    assert_eq!(sites.urls(), [&first, second]);

    let mut written = String::new();
    for decision in [Decision::Block, Decision::RequireConfirmation] {
        service.world().decision = decision;
        written += &guard.fetch(get(&first)).await.unwrap_err().to_string();
    }
    let declining = guard.with_confirmation(|_| async { false });
    written += &declining.fetch(get(&first)).await.unwrap_err().to_string();
    service.world().retry_after = Some("1".into());
    written += &guard.fetch(get(&first)).await.unwrap_err().to_string();

    assert_eq!(service.count(PREFLIGHT_PATH), 6);
    for request in &service.world().seen {
        written += str::from_utf8(&request.body).unwrap();
    }
    written += &std::fs::read_to_string(trail).unwrap();
    assert!(written.contains("?page=2&door=") && !written.contains("hunter2"), "{written}");
}

#[tokio::test(start_paused = true)]
async fn a_stopped_fetch_has_its_refusal_as_its_source() {
    let (service, guard) = Service::with_guard();
    service.world().decision = Decision::Block;
    let stopped = guard.fetch(get("https://good.example/")).await.unwrap_err();
    let source = stopped.source().unwrap().downcast_ref::<Refusal>().unwrap();
    assert_eq!(source.code(), Code::DecisionBlock);
}
