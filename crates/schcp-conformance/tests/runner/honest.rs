//! Hosts that keep the rules: what passes, and each reason to skip.

use std::collections::BTreeSet;
use std::future::pending;

use conformance_report::{Filter, Status};
use schcp_conformance::runner::{Depth, Outcome, Runner, SetupError, catalogue};
use serde_json::json;

use crate::wrapped::*;

#[tokio::test]
async fn the_simulated_world_has_no_failure_and_passes_every_core_check_somewhere() {
    let world = world().await;
    let outcome = runner(world.clone()).run_each(world.targets(), pending()).await.unwrap();
    assert!(outcome.succeeded(), "{:#?}", outcome.report.failures().collect::<Vec<_>>());
    let core = catalogue().filter(|check| check.depth == Depth::Core).map(|check| check.id);
    assert_eq!(BTreeSet::from_iter(ids(&outcome, Status::Pass)), core.collect());
    assert_eq!(outcome.report.checks.len(), 28 * world.residents().len());

    for (target, id, status, says) in [
        ("platform.example --host", "discovery.authorization", Status::Pass, "operator-asserted"),
        ("https://platform.example/m/", "discovery.authorization", Status::Pass, "two-sided"),
        ("harbourdental", "change.accept", Status::Pass, "approved by offer"),
        ("lakesidestudio", "confirm.receipt", Status::Pass, "202 pending_host"),
        ("person-a", "meeting.commit", Status::Pass, "202 pending_host"),
        ("person-c", "meeting.commit", Status::Pass, "202 tentative"),
        ("person-a", "auth.replay", Status::Pass, "403 NOT_PERMITTED (not_a_contact), then 401"),
        ("person-a", "availability.signed", Status::Skip, "contacts-only"),
        ("person-a", "hold.offer", Status::Skip, "contacts-only"),
        ("maple", "availability.open-end", Status::Skip, "no open-ended service"),
        ("maple", "access.contacts", Status::Skip, "a public host"),
        ("maple", "confirm.approval-required", Status::Skip, "never needs a closed mandate"),
        ("junipercafe", "meeting.checks", Status::Skip, "not a person's calendar"),
        ("junipercafe", "hold.mandate-limit", Status::Skip, "no price"),
        ("platform.example --host", "hold.mandate-limit", Status::Skip, "zero"),
        ("cornerworkshop", "hold.release", Status::Skip, "no fixed-length service"),
        ("lakesidestudio", "change.offer-chain", Status::Skip, "pending_host"),
        ("lakesidestudio", "cancel.free", Status::Skip, "pending_host"),
    ] {
        let mut checks = outcome.report.checks.iter().filter(|check| check.id == id);
        let check = checks.find(|it| it.target.as_ref().unwrap().starts_with(target)).unwrap();
        assert!(check.status == status && check.detail.contains(says), "{check:?}");
    }
}

#[track_caller]
fn assert_skips(outcome: &Outcome, id: &str, says: &str) {
    assert!(outcome.succeeded(), "{outcome:#?}");
    let detail = detail(outcome, id, Status::Skip);
    assert!(detail.contains(says), "{detail}");
}

#[tokio::test]
async fn few_slots_skip_what_needs_more() {
    for (count, id, says) in
        [(1, "change.accept", "single available"), (0, "hold.offer", "no slot")]
    {
        let host = Wrapped::new(
            SHOP,
            after!(|x| {
                x.body
                    .get_mut("slots")
                    .and_then(|it| it.as_array_mut())
                    .map(|it| it.truncate(count))
            }),
        );
        assert_skips(&host.await.run().await, id, says);
    }
}

#[tokio::test]
async fn a_calendar_holds_nothing_for_a_stranger_or_its_owner() {
    let host = Wrapped::honest(PERSON).await;
    let owner = Some(host.resident.owner_key.clone());
    for (principal_key, says) in
        [(None, "contact list"), (Some(key("stranger")), "contact list"), (owner, "is the owner")]
    {
        let outcome = host.run_as(Runner { principal_key, ..host.runner() }).await;
        assert_skips(&outcome, "meeting.checks", says);
        assert_skips(&outcome, "meeting.commit", says);
    }
    assert!(host.watch().requests.iter().all(|request| !request.url.path().contains("/holds")));
}

#[tokio::test]
async fn a_named_service_is_booked_as_far_as_it_can_be() {
    let with = |host: &Wrapped, id: &str| Runner { service: id.parse().ok(), ..host.runner() };
    let host = Wrapped::honest(WORKSHOP).await;
    let outcome = host.run_as(with(&host, "bench")).await;
    assert_skips(&outcome, "change.accept", "open-ended booking cannot be moved");
    detail(&outcome, "cancel.free", Status::Pass);

    let error = with(&host, "sofa").run(&host.resident.target, pending()).await.unwrap_err();
    assert_eq!(error.to_string(), "the host has no such service; it has bench");

    let host = Wrapped::honest(PERSON).await;
    detail(&host.run_as(with(&host, "playdate")).await, "meeting.commit", Status::Pass);

    let host = Wrapped::new(
        SHOP,
        after!(|x| if x.is("/scheduling.json") {
            x.body["services"][0]["location"] = json!("guest");
        }),
    )
    .await;
    assert_skips(&host.run_as(with(&host, "oil-change")).await, "hold.offer", "needs a place");
}

#[tokio::test]
async fn a_filter_runs_only_what_the_chosen_checks_need() {
    let only = |host: &Wrapped, id: &str| Runner { only: Filter(vec![id.into()]), ..host.runner() };
    let host = Wrapped::honest(DENTIST).await;
    assert_eq!(
        host.run_as(only(&host, "auth")).await.report.tally(),
        "6 passed, 0 failed, 0 skipped"
    );
    assert_eq!(host.watch().most_taken, 0);

    let outcome = host.run_as(only(&host, "change.accept")).await;
    assert_eq!(
        (ids(&outcome, Status::Pass), outcome.report.checks.len()),
        (vec!["change.accept"], 1)
    );
    host.assert_left_clean(&outcome);

    let error = only(&host, "chang").run(&host.resident.target, pending()).await.unwrap_err();
    assert!(matches!(error, SetupError::NoSuchCheck(_)));

    let host = Wrapped::new(SHOP, after!(|x| x.body = json!({}))).await;
    assert_eq!(ids(&host.run_as(only(&host, "auth")).await, Status::Fail), ["discovery.document"]);
}

#[tokio::test]
async fn a_host_with_every_extension_passes_their_checks_and_one_with_none_skips_them() {
    let only = Filter(["listing", "revoking", "details"].map(String::from).into());
    let host = Wrapped::honest(COBBLER).await;
    let runner = Runner { only: only.clone(), ..host.runner_at(Depth::Thorough) };
    let outcome = host.run_as(runner).await;
    assert_eq!(outcome.report.tally(), "13 passed, 0 failed, 0 skipped", "{outcome:#?}");
    let asked = detail(&outcome, "details.published", Status::Pass);
    assert!(asked.contains("a name, a phone number or an email address"), "{asked}");

    let host = Wrapped::new(
        COBBLER,
        after!(|x| if x.is("/scheduling.json") {
            x.body["capabilities"] = json!([]);
        }),
    )
    .await;
    let outcome = host.run_as(Runner { only, ..host.runner_at(Depth::Thorough) }).await;
    assert_eq!(outcome.report.tally(), "0 passed, 0 failed, 13 skipped", "{outcome:#?}");
}
