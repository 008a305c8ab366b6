//! What a guard remembers between checks, on an in-process CrawlCheck and a paused clock.

mod fetching;
mod observing;
mod sites;

use std::sync::{Arc, Mutex};
use std::time::Duration;

use bytes::Bytes;
use chrono::Utc;
use crawlcheck_conformance::issuer::{Question, published, sign, test_key};
use crawlcheck_guard::{
    Action, Code, DIRECTORY_PATH, Decision, Fetch, Guard, GuardBuilder, Method, OnWarn,
    PREFLIGHT_PATH, Policy, REVOCATIONS_PATH, ROTATION_PATH, Request, RevocationCode, Template,
};
use http::{HeaderMap, StatusCode};
use public_http::{Client, Response, Sending, Transport};
use serde_json::{Value, json};
use tokio::time::sleep;

const MINUTE: Duration = Duration::from_secs(60);

struct World {
    signer: &'static str,
    published: Vec<&'static str>,
    decision: Decision,
    rotation: (u16, Value),
    retry_after: Option<String>,
    /// The one path that `retry_after` applies to, if not all.
    limited_path: Option<&'static str>,
    latency: Duration,
    directory_hangs: bool,
    seen: Vec<public_http::Request>,
}

#[derive(Clone)]
struct Service(Arc<Mutex<World>>);

impl Transport for Service {
    fn send(&self, request: public_http::Request) -> Sending<'_> {
        let mut world = self.0.lock().unwrap();
        let mut headers = HeaderMap::new();
        let (status, body) = match (request.url.path(), &world.retry_after) {
            (path, Some(delay)) if world.limited_path.is_none_or(|limited| limited == path) => {
                headers.insert("retry-after", delay.parse().unwrap());
                (429, json!({}))
            }
            (PREFLIGHT_PATH, _) => {
                let question: Question = serde_json::from_slice(&request.body).unwrap();
                (
                    200,
                    json!(sign(
                        &test_key(world.signer),
                        question.answer(world.decision, Utc::now())
                    )),
                )
            }
            (DIRECTORY_PATH, _) => {
                let deciders =
                    world.published.iter().map(|name| published(&test_key(name), "decisions"));
                let keys: Vec<_> =
                    deciders.chain([published(&test_key("documents"), "documents")]).collect();
                (200, json!({ "keys": keys }))
            }
            (ROTATION_PATH, _) => world.rotation.clone(),
            _ => {
                headers.insert("location", "/last".parse().unwrap());
                (if request.url.path() == "/last" { 200 } else { 302 }, json!("a page"))
            }
        };
        let hangs = world.directory_hangs && request.url.path() == DIRECTORY_PATH;
        let latency = if hangs { 60 * MINUTE } else { world.latency };
        world.seen.push(request);
        let (status, body) =
            (StatusCode::from_u16(status).unwrap(), Bytes::from(body.to_string()).into());

        Box::pin(async move {
            sleep(latency).await;
            Ok(Response { status, headers, body })
        })
    }
}

impl Service {
    fn new() -> Self {
        Self(Arc::new(Mutex::new(World {
            signer: "decisions",
            published: vec!["decisions"],
            decision: Decision::Allow,
            rotation: (404, json!({})),
            retry_after: None,
            limited_path: None,
            latency: Duration::from_millis(10),
            directory_hangs: false,
            seen: Vec::new(),
        })))
    }

    fn builder(&self) -> GuardBuilder {
        let client = Client::with_transport(self.clone());
        Guard::builder().service_client(client.clone()).site_client(client)
    }

    fn with_guard() -> (Self, Guard) {
        let service = Self::new();
        let guard = service.builder().build().unwrap();
        (service, guard)
    }

    fn world(&self) -> std::sync::MutexGuard<'_, World> {
        self.0.lock().unwrap()
    }

    fn count(&self, path: &str) -> usize {
        self.world().seen.iter().filter(|request| request.url.path() == path).count()
    }
}

fn reading() -> Request {
    Request::site("good.example".parse().unwrap(), Action::Read)
}

async fn check(guard: &Guard) -> Result<(), Code> {
    guard.check(&reading()).await.map(drop).map_err(|refusal| refusal.code())
}

async fn check_from_32_tasks(guard: &Guard) -> Vec<Result<(), Code>> {
    let tasks = (0..32)
        .map(|_| guard.clone())
        .map(|guard| tokio::spawn(async move { check(&guard).await }));
    futures_util::future::try_join_all(tasks).await.unwrap()
}

fn compromised(key: &str) -> (u16, Value) {
    (200, json!({ "compromised": [{ "thumbprint": test_key(key).public_key().thumbprint() }] }))
}

#[tokio::test(start_paused = true)]
async fn tasks_that_start_cold_share_one_read_of_the_keys() {
    let (service, guard) = Service::with_guard();
    assert_eq!(check_from_32_tasks(&guard).await, [Ok(()); 32]);
    assert_eq!(
        [DIRECTORY_PATH, ROTATION_PATH, PREFLIGHT_PATH].map(|path| service.count(path)),
        [1, 1, 32]
    );

    sleep(10 * MINUTE).await;
    assert_eq!(check_from_32_tasks(&guard).await, [Ok(()); 32]);
    assert_eq!(service.count(DIRECTORY_PATH), 2);
}

#[tokio::test(start_paused = true)]
async fn they_share_its_failure_too_and_the_next_check_tries_again() {
    let (service, guard) = Service::with_guard();
    service.world().rotation.0 = 500;
    assert_eq!(check_from_32_tasks(&guard).await, [Err(Code::KeysUnavailable); 32]);
    assert_eq!(service.count(ROTATION_PATH), 1);

    service.world().rotation.0 = 404;
    assert_eq!(check(&guard).await, Ok(()));
}

#[tokio::test(start_paused = true)]
async fn a_key_published_mid_run_costs_one_more_read_even_without_the_rotation_record() {
    let (service, guard) = Service::with_guard();
    assert_eq!(check(&guard).await, Ok(()));
    service.world().published.push("new");
    service.world().signer = "new";
    service.world().rotation.0 = 500;
    sleep(MINUTE).await;
    assert_eq!(check_from_32_tasks(&guard).await, [Ok(()); 32]);
    assert_eq!(service.count(DIRECTORY_PATH), 2);

    // The held record is as old as it was: its ten minutes end on time.
    sleep(9 * MINUTE).await;
    assert_eq!(check(&guard).await, Err(Code::KeysUnavailable));
}

#[tokio::test(start_paused = true)]
async fn unknown_keys_cause_at_most_one_early_read_in_30_seconds() {
    let (service, guard) = Service::with_guard();
    service.world().signer = "stranger";
    for _ in 0..61 {
        assert_eq!(check(&guard).await, Err(Code::KeyUnknown));
        sleep(Duration::from_millis(900)).await;
    }
    assert_eq!(service.count(DIRECTORY_PATH), 1 + 2);
}

#[tokio::test(start_paused = true)]
async fn a_compromise_is_never_forgotten() {
    let (service, guard) = Service::with_guard();
    service.world().rotation = compromised("decisions");
    for next in [(404, json!({})), compromised("stranger"), (404, json!({}))] {
        assert_eq!(check(&guard).await, Err(Code::KeyCompromised));
        service.world().rotation = next;
        sleep(11 * MINUTE).await;
    }
    assert_eq!(service.count(ROTATION_PATH), 3);
}

#[tokio::test(start_paused = true)]
async fn a_compromise_counts_at_once_even_while_the_directory_hangs() {
    let (service, guard) = Service::with_guard();
    assert_eq!(check(&guard).await, Ok(()));
    service.world().rotation = compromised("decisions");
    service.world().directory_hangs = true;
    service.world().signer = "stranger";
    sleep(MINUTE).await;
    tokio::time::timeout(Duration::from_secs(1), check(&guard))
        .await
        .expect_err("the caller gives up");

    service.world().rotation = (404, json!({}));
    service.world().directory_hangs = false;
    service.world().signer = "decisions";
    assert_eq!(check(&guard).await, Err(Code::KeyCompromised));
}

#[tokio::test(start_paused = true)]
async fn a_fetch_that_stops_says_what_it_had_already_sent() {
    let (service, guard) = Service::with_guard();
    let fetch = Fetch::new(Method::Post, "https://good.example/pay".parse().unwrap())
        .keep_receipts(|permit| match permit.request().action() {
            Action::Read => Err(std::io::Error::other("the disk is full")),
            _ => Ok(()),
        });
    let stopped = guard.fetch(fetch).await.unwrap_err();
    assert_eq!((stopped.refusal.code(), service.count("/last")), (Code::ReceiptNotKept, 0));
    assert!(
        stopped.to_string().ends_with("already sent: POST https://good.example/pay (302 Found)"),
        "{stopped}"
    );
}

#[tokio::test(start_paused = true)]
async fn nothing_is_asked_until_retry_after_has_passed() {
    let (service, guard) = Service::with_guard();
    service.world().retry_after = Some("30".into());
    let delay = async || {
        let refusal = guard.check(&reading()).await.unwrap_err();
        (refusal.code(), refusal.retry_after().unwrap().as_secs())
    };
    assert_eq!(delay().await, (Code::RateLimited, 30));
    service.world().retry_after = None;
    sleep(Duration::from_secs(29)).await;
    assert_eq!(delay().await, (Code::RateLimited, 1));
    assert_eq!(service.count(PREFLIGHT_PATH), 1);
    sleep(Duration::from_secs(1)).await;
    assert_eq!(check(&guard).await, Ok(()));

    service.world().retry_after = Some("Fri, 31 Dec 9999 23:59:59 GMT".into());
    assert_eq!(delay().await, (Code::RateLimited, 86_400));
}

#[tokio::test(start_paused = true)]
async fn the_deadline_is_for_the_whole_call_and_leaves_out_the_person() {
    let (service, guard) = Service::with_guard();
    let fetch = || Fetch::get("https://good.example/first".parse().unwrap());
    service.world().decision = Decision::RequireConfirmation;
    let guard = guard.with_confirmation(|_| async {
        sleep(2 * MINUTE).await;
        true
    });
    let fetched = guard.fetch(fetch()).await.unwrap();
    assert_eq!(
        (fetched.url.to_string(), fetched.hops.len()),
        ("https://good.example/last".into(), 2)
    );

    // Four requests of 9 s each: none is too slow alone.
    service.world().latency = Duration::from_secs(9);
    let stopped = guard.fetch(fetch()).await.unwrap_err();
    assert_eq!((stopped.refusal.code(), stopped.hops.len()), (Code::Timeout, 2));
    assert!(stopped.is_site_failure());
}

#[tokio::test(start_paused = true)]
async fn a_preflight_carries_the_settings_and_nothing_else_carries_the_api_key() {
    let service = Service::new();
    let guard = service
        .builder()
        .api_key("cc_secret".parse().unwrap())
        .agent("DefaultBot")
        .template(Template::SafeCitation)
        .policy(Policy::default().with_on_warn(OnWarn::Block))
        .build()
        .unwrap();
    guard.check(&reading().with_agent("GPTBot")).await.unwrap();
    guard.fetch(Fetch::get("https://good.example/last".parse().unwrap())).await.unwrap();
    assert!(!format!("{guard:?}").contains("cc_secret"));

    let mut bodies = Vec::new();
    for request in &service.world().seen {
        let is_preflight = request.url.path() == PREFLIGHT_PATH;
        assert_eq!(
            request.headers.contains_key("x-crawlcheck-key"),
            is_preflight,
            "{}",
            request.url
        );
        bodies.extend(serde_json::from_slice::<Value>(&request.body));
    }
    let nonce = bodies[0]["nonce"].as_str().unwrap();
    assert!(nonce.len() == 32 && bodies[1]["nonce"] != nonce);
    assert_eq!(bodies[1]["agent"], "DefaultBot");
    let expected = json!({
        "domain": "good.example", "action": "read", "nonce": nonce,
        "agent": "GPTBot", "template": "safe_citation", "policy": { "on_warn": "block" },
    });
    assert_eq!(bodies[0], expected);
}

#[tokio::test(start_paused = true)]
async fn a_rate_limit_on_the_revocation_poll_silences_only_the_poll() {
    let (service, guard) = Service::with_guard();
    service.world().retry_after = Some("86400".into());
    service.world().limited_path = Some(REVOCATIONS_PATH);
    for _ in 0..2 {
        let fault = guard.sync_revocations().await.unwrap_err();
        assert_eq!(fault.code(), RevocationCode::Refused(Code::RateLimited));
        assert_eq!(check(&guard).await, Ok(()));
    }
    assert_eq!(service.count(REVOCATIONS_PATH), 1);
}

#[tokio::test(start_paused = true)]
async fn a_dated_retry_after_is_measured_by_the_guards_clock() {
    let service = Service::new();
    let guard = service.builder().clock(|| "2020-01-01T00:00:00Z".parse().unwrap());
    service.world().retry_after = Some("Wed, 01 Jan 2020 00:02:00 GMT".into());
    let refusal = guard.build().unwrap().check(&reading()).await.unwrap_err();
    assert_eq!((refusal.code(), refusal.retry_after()), (Code::RateLimited, Some(2 * MINUTE)));
}

#[tokio::test(start_paused = true)]
async fn a_compromise_counts_even_in_a_record_that_is_otherwise_unreadable() {
    let (service, guard) = Service::with_guard();
    assert_eq!(check(&guard).await, Ok(()));

    // An unknown key has the guard read again, while the record that it holds is still fresh.
    let (status, mut record) = compromised("decisions");
    record["retired"] = json!([{ "thumbprint": "not a key id" }]);
    service.world().rotation = (status, record);
    service.world().signer = "stranger";
    sleep(MINUTE).await;
    assert_eq!(check(&guard).await, Err(Code::KeyUnknown));

    service.world().signer = "decisions";
    service.world().rotation = (404, json!({}));
    for _ in 0..2 {
        assert_eq!(check(&guard).await, Err(Code::KeyCompromised));
        sleep(11 * MINUTE).await;
    }
}
