//! What an observer goes on from, and what still stops it (spec §8.1).

use std::fs;

use chrono::Utc;
use crawlcheck_conformance::issuer::{RevocationNotice, sign, test_key, test_keys};
use crawlcheck_guard::{
    Action, AuditEntry, Code, DEFAULT_BASE, Decision, Observer, PREFLIGHT_PATH, RECEIPT_HEADER,
    Refusal, RevocationList, Revocations, Unverified,
};
use http::header::{AUTHORIZATION, HOST};

use crate::sites::{Sites, get, through};
use crate::{MINUTE, Service, reading};

#[tokio::test(start_paused = true)]
async fn it_goes_on_from_each_decision_asks_nobody_and_marks_the_trail() {
    let service = Service::new();
    let (sites, builder) = Sites::behind(&service);
    let folder = tempfile::tempdir().unwrap();
    let trail = folder.path().join("trail");
    let guard = builder.audit_trail(&trail).build().unwrap();
    let observer =
        Observer::new(&guard.with_confirmation(|_| async { panic!("a person was asked") }));

    let cases = [
        (Decision::Allow, None),
        (Decision::Block, Some(Code::DecisionBlock)),
        (Decision::RequireConfirmation, Some(Code::ConfirmationMissing)),
    ];
    for (decision, code) in cases {
        service.world().decision = decision;
        let fetched = observer.fetch(get("https://good.example/")).await.unwrap();
        assert_eq!(fetched.first_refusal().map(Refusal::code), code);
        assert_eq!(fetched.hops[0].observation.receipt().unwrap().decision(), Some(decision));
        assert_eq!(fetched.response.body.bytes(9).await.unwrap(), b"page");
    }
    let shown = sites.header(RECEIPT_HEADER);
    assert!(shown[0].starts_with("v=1; sha256=") && shown[1..] == ["-", "-"], "{shown:?}");

    let mut recorded = Vec::new();
    for line in fs::read_to_string(trail).unwrap().lines() {
        assert!(line.contains(r#""observed":true"#));
        let document = Unverified::parse(line.as_bytes()).unwrap();
        let entry = AuditEntry::read(&document).unwrap().unwrap();
        let receipt = entry.verify(&test_keys(), Utc::now()).unwrap().unwrap();
        assert_eq!(entry.refused(), None);
        recorded.push((receipt.decision().unwrap(), entry.would_refuse()));
    }
    assert_eq!(recorded, cases);
}

#[tokio::test(start_paused = true)]
async fn a_silent_crawlcheck_stops_nothing_and_the_header_rules_still_hold() {
    let service = Service::new();
    service.world().latency = 60 * MINUTE;
    let (sites, builder) = Sites::behind(&service);
    let observer = Observer::new(&builder.build().unwrap());

    let fetch = through(&[("https://good.example/", &[]), ("https://other.example/", &[])]);
    let fetch = fetch.header(AUTHORIZATION, "secret".parse().unwrap());
    let fetched = observer.fetch(fetch).await.unwrap();
    assert_eq!(fetched.first_refusal().unwrap().code(), Code::Timeout);
    assert_eq!(fetched.response.body.bytes(9).await.unwrap(), b"page");
    assert_eq!(sites.header(AUTHORIZATION), ["secret", "-"]);
}

#[tokio::test(start_paused = true)]
async fn the_url_rules_and_revocations_still_refuse() {
    let notice = RevocationNotice::full(vec!["good.example".parse().unwrap()], Utc::now());
    let list = serde_json::to_vec(&sign(&test_key("documents"), notice.body())).unwrap();
    let list = RevocationList::verify(&list, &test_keys(), Utc::now()).unwrap();
    let held = Revocations::default().updated(&list).unwrap();
    let folder = tempfile::tempdir().unwrap();
    let store = folder.path().join("store");
    fs::write(&store, held.to_stored(DEFAULT_BASE)).unwrap();

    let service = Service::new();
    let (sites, builder) = Sites::behind(&service);
    let observer = Observer::new(&builder.revocation_store(store).build().unwrap());
    let revoked = observer.check(&reading().with_action(Action::Connect)).await.unwrap_err();
    assert_eq!((revoked.code(), service.count(PREFLIGHT_PATH)), (Code::Revoked, 0));

    let page = || get("https://good.example/");
    for (fetch, code, hops) in [
        (page().with_action(Action::Transact), Code::Revoked, 0),
        (page().header(HOST, "other.example".parse().unwrap()), Code::UrlRefused, 0),
        (get("https://good.example/?to=http://localhost/"), Code::UrlRefused, 1),
    ] {
        let stopped = observer.fetch(fetch).await.unwrap_err();
        assert_eq!((stopped.refusal.code(), stopped.hops.len()), (code, hops));
    }
    assert_eq!(sites.urls().len(), 1);
}
