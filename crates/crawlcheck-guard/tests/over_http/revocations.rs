//! Syncing, holding and storing revocations, and the audit trail.

use std::collections::VecDeque;
use std::fs;
use std::path::Path;
use std::sync::{Arc, Mutex};

use bytes::Bytes;
use chrono::{TimeDelta, Utc};
use crawlcheck_conformance::issuer::{RevocationNotice, directory, sign, test_key, test_keys};
use crawlcheck_guard::{
    Action, BuildError, Code, DIRECTORY_PATH, Directory, Guard, Keys, REVOCATIONS_PATH,
    ROTATION_PATH, Request, RevocationCode, RevocationList, Revocations, Rotation, Timestamp,
};
use public_http::{Client, Response, Sending, Transport};
use serde_json::{Value, json};

/// Answers with the lists in its queue, and notes each one's query. Any preflight is a failure.
#[derive(Clone, Default)]
struct Script {
    lists: Arc<Mutex<VecDeque<Value>>>,
    queries: Arc<Mutex<Vec<String>>>,
}

impl Transport for Script {
    fn send(&self, request: public_http::Request) -> Sending<'_> {
        let body = match request.url.path() {
            DIRECTORY_PATH => json!(directory()),
            ROTATION_PATH => json!({ "compromised": [] }),
            REVOCATIONS_PATH => {
                self.queries.lock().unwrap().push(request.url.query().unwrap_or_default().into());
                self.lists.lock().unwrap().pop_front().unwrap()
            }
            other => panic!("{other} was requested"),
        };
        let body = Bytes::from(body.to_string()).into();
        Box::pin(async {
            Ok(Response { status: Default::default(), headers: Default::default(), body })
        })
    }
}

impl Script {
    fn guard(&self, store: &Path) -> Result<Guard, BuildError> {
        let client = Client::with_transport(self.clone());
        Guard::builder().service_client(client).revocation_store(store).build()
    }

    /// The names held after a sync that is answered with `lists`, or its code.
    async fn sync(&self, guard: &Guard, lists: &[Value]) -> String {
        *self.lists.lock().unwrap() = lists.iter().cloned().collect();
        guard
            .sync_revocations()
            .await
            .map_or_else(|fault| fault.code().to_string(), |held| names(&held))
    }
}

fn names(held: &Revocations) -> String {
    held.iter().map(|entry| entry.domain).collect::<Vec<_>>().join(" ")
}

fn minute(number: i64) -> Timestamp {
    "2026-06-01T00:00:00Z".parse::<Timestamp>().unwrap() + TimeDelta::minutes(number)
}

fn body(at: i64, domains: &str, edit: Value) -> Value {
    let domains = domains.split_whitespace().map(|name| name.parse().unwrap()).collect();
    let mut body = json!(RevocationNotice::full(domains, minute(at)).body());
    body.as_object_mut().unwrap().extend(edit.as_object().unwrap().clone());
    body
}

fn list(at: i64, domains: &str, edit: Value) -> Value {
    json!(sign(&test_key("documents"), body(at, domains, edit)))
}

fn full(at: i64, domains: &str) -> Value {
    list(at, domains, json!({}))
}

fn request(domain: &str, action: Action) -> Request {
    Request::site(domain.parse().unwrap(), action)
}

#[tokio::test]
async fn a_delta_is_applied_kept_and_refused_with_no_request() {
    let (script, folder) = (Script::default(), tempfile::tempdir().unwrap());
    let store = folder.path().join("new/store");
    let guard = script.guard(&store).unwrap();
    assert_eq!(script.sync(&guard, &[full(1, "b.example a.example")]).await, "a.example b.example");
    let delta =
        json!({ "since": minute(1), "cleared": [{ "domain": "a.example" }], "active_total": 2 });
    assert_eq!(script.sync(&guard, &[list(2, "c.example", delta)]).await, "b.example c.example");
    assert_eq!(*script.queries.lock().unwrap(), ["", "since=2026-06-01T00%3A01%3A00.000Z"]);

    let next_run = script.guard(&store).unwrap();
    let refusal = next_run.check(&request("pay.c.example", Action::Transact)).await.unwrap_err();
    assert_eq!(refusal.code(), Code::Revoked);
}

#[tokio::test]
async fn an_entry_covers_its_actions_and_subdomains_however_it_is_spelled() {
    let (script, folder) = (Script::default(), tempfile::tempdir().unwrap());
    let store = folder.path().join("store");
    let entry = |domain| json!({ "domain": domain, "actions": ["transact", "later"], "causes": ["a\n\tb"] });
    let listed = ["A.Example.", "www.b.example", "bücher.example", "odd_name.example", "example"];
    let edit = json!({ "revoked": listed.map(entry), "active_total": 5 });
    script.sync(&script.guard(&store).unwrap(), &[list(1, "", edit)]).await;
    let held = script.guard(&store).unwrap().revocations();
    assert_eq!(held.iter().len(), 5);
    for (domain, action, is_revoked) in [
        ("x.y.a.example", Action::Transact, true),
        ("www.b.example", Action::Transact, true),
        ("xn--bcher-kva.example", Action::Transact, true),
        ("a.example", Action::Connect, false),
        ("aa.example", Action::Transact, false),
        ("a.example.org", Action::Transact, false),
    ] {
        let code = held.check(&request(domain, action)).err().map(|refusal| refusal.code());
        assert_eq!(code, is_revoked.then_some(Code::Revoked), "{action} on {domain}");
    }
}

#[tokio::test]
async fn a_forged_stale_or_partial_list_changes_nothing() {
    let (script, folder) = (Script::default(), tempfile::tempdir().unwrap());
    let store = folder.path().join("store");
    let guard = script.guard(&store).unwrap();
    script.sync(&guard, &[full(5, "a.example")]).await;
    let before = fs::read(&store).unwrap();

    let signed_by = |name| json!(sign(&test_key(name), body(6, "", json!({}))));
    let mut emptied = full(6, "a.example");
    emptied["revoked"] = json!([]);
    for (bad, code) in [
        (emptied, "digest_mismatch"),
        (body(6, "", json!({})), "unsigned"),
        (signed_by("stranger"), "key_unknown"),
        (signed_by("decisions"), "key_wrong_purpose"),
        (list(6, "", json!({ "kind": "crawlcheck-mcp-lock" })), "wrong_kind"),
        (list(6, "", json!({ "revoked": null })), "malformed"),
        (full(6, "b.example b.example"), "malformed"),
        (list(6, "", json!({ "generated_at": Utc::now() + TimeDelta::hours(1) })), "not_yet_valid"),
        (full(4, ""), "list_stale"),
        (list(6, "", json!({ "active_total": 1 })), "list_partial"),
        (list(7, "", json!({ "since": minute(6), "active_total": 1 })), "list_partial"),
        (
            list(7, "", json!({ "since": minute(5), "active_total": 1, "delta_complete": false })),
            "list_partial",
        ),
    ] {
        assert_eq!(script.sync(&guard, &[bad.clone(), bad.clone()]).await, code, "{bad}");
        assert_eq!(names(&guard.revocations()), "a.example");
        assert_eq!(fs::read(&store).unwrap(), before);
    }

    let gap = list(7, "", json!({ "since": minute(6) }));
    assert_eq!(script.sync(&guard, &[gap, full(8, "b.example")]).await, "b.example");
    assert_eq!(script.queries.lock().unwrap().last().unwrap(), "");
}

#[tokio::test]
async fn a_store_is_never_rolled_back_nor_read_in_part() {
    let (script, folder) = (Script::default(), tempfile::tempdir().unwrap());
    let store = folder.path().join("store");
    let (first, second) = (script.guard(&store).unwrap(), script.guard(&store).unwrap());
    script.sync(&first, &[full(2, "a.example b.example")]).await;
    assert_eq!(script.sync(&second, &[full(1, "")]).await, "a.example b.example");

    let whole = fs::read(&store).unwrap();
    let read = |bytes| Revocations::from_stored(bytes, "https://crawlcheck.io");
    assert_eq!(names(&read(&whole).unwrap()), "a.example b.example");
    for length in 0..whole.len() {
        assert_eq!(read(&whole[..length]).unwrap_err().code(), RevocationCode::StoreUnusable);
    }
    fs::write(&store, &whole[..whole.len() / 2]).unwrap();
    let Err(BuildError::Store(error)) = script.guard(&store) else { panic!("the store was used") };
    assert_eq!(error.fault(), &crawlcheck_guard::StoreFault::Damaged);
    assert_eq!(error.path(), Some(store.as_path()));
    assert_eq!(script.sync(&first, &[full(3, "c.example")]).await, "store_unusable");
    assert_eq!(names(&first.revocations()), "c.example");
}

#[tokio::test]
async fn a_revocation_overtakes_a_persons_yes_until_it_is_lifted() {
    let mock = Arc::new(crate::mock().await);
    let guard = Guard::builder().base(mock.url().clone()).build().unwrap();
    guard.sync_revocations().await.unwrap();
    let (issuer, syncing) = (mock.clone(), guard.clone());
    let slow = guard.with_confirmation(move |pending| {
        issuer.revoke(pending.request().domain().clone());
        let syncing = syncing.clone();
        async move { syncing.sync_revocations().await.is_ok() }
    });
    let buy = request("shop.example", Action::Transact);
    assert_eq!(slow.check(&buy).await.unwrap_err().code(), Code::Revoked);

    mock.lift(buy.domain().clone());
    guard.sync_revocations().await.unwrap();
    let refusal = slow.without_confirmation().check(&buy).await.unwrap_err();
    assert_eq!(refusal.code(), Code::ConfirmationMissing);
}

#[tokio::test]
async fn what_cannot_be_recorded_does_not_proceed() {
    let (mock, folder) = (crate::mock().await, tempfile::tempdir().unwrap());
    let builder = Guard::builder().base(mock.url().clone());
    let guard = builder.audit_trail(folder.path().join("trail")).build().unwrap();
    let read = request("good.example", Action::Read);
    guard.check(&read).await.unwrap();
    folder.close().unwrap();
    assert_eq!(guard.check(&read).await.unwrap_err().code(), Code::ReceiptNotKept);
}

#[test]
#[ignore = "needs PUBLIC_TEST_DATA"]
fn crawlchecks_own_lists_revoke_and_lift() {
    let data = std::env::var_os("PUBLIC_TEST_DATA").expect("set PUBLIC_TEST_DATA");
    let file = fs::read(Path::new(&data).join("crawlcheck/revocations.json")).unwrap();
    let file: Value = serde_json::from_slice(&file).unwrap();
    let directory = Directory::parse(file["directory"].to_string().as_bytes()).unwrap();
    let keys = Keys::new(directory, &Rotation::default());
    let [full, delta] = ["full", "delta"].map(|name| {
        let now = "2027-01-01T00:00:00Z".parse().unwrap();
        RevocationList::verify(file[name].to_string().as_bytes(), &keys, now).unwrap()
    });
    let buy = request("shop.example", Action::Transact);

    let held = Revocations::default().updated(&full).unwrap();
    assert_eq!(names(&held), "shop.example xn--pple-43d.com");
    assert_eq!(held.check(&buy).unwrap_err().code(), Code::Revoked);
    let held = held.updated(&delta).unwrap();
    assert_eq!(names(&held), "paypa1.com xn--pple-43d.com");
    held.check(&buy).unwrap();
    assert_eq!(held.updated(&full).unwrap_err().code(), RevocationCode::ListStale);
    assert_eq!(
        Revocations::default().updated(&delta).unwrap_err().code(),
        RevocationCode::ListPartial
    );
}

#[tokio::test]
async fn a_list_as_old_as_the_one_held_changes_nothing_and_a_store_has_one_issuer() {
    let (script, folder) = (Script::default(), tempfile::tempdir().unwrap());
    let guard = script.guard(&folder.path().join("store")).unwrap();
    script.sync(&guard, &[full(1, "a.example")]).await;
    let empty = RevocationList::verify(full(1, "").to_string().as_bytes(), &test_keys(), minute(1));
    assert_eq!(names(&guard.revocations().updated(&empty.unwrap()).unwrap()), "a.example");
    for held in [&*guard.revocations(), &Revocations::default()] {
        let read = |issuer| Revocations::from_stored(held.to_stored("one").as_bytes(), issuer);
        assert_eq!(names(&read("one").unwrap()), names(held));
        assert_eq!(read("another").unwrap_err().code(), RevocationCode::StoreUnusable);
    }
}
