//! A host that is a process of its own, behind a relay that can lose, delay and rewrite its answers.

use std::sync::{Arc, Mutex, mpsc};

use axum::body::{Body, to_bytes};
use axum::extract::Request;
use axum::response::Response;
use canonical_jose::{PrivateJwk, Sha256Digest, UnverifiedJws};
use public_http::Deadline;
use serde_json::{Value, json};
use tokio::runtime::Runtime;
use tokio::sync::oneshot;

use crate::desk::{Desk, Run, Serving, json};

pub(crate) const HOST: &str = "maplestreetauto.example";

/// What the relay does with requests whose path contains some text.
enum Meddling {
    Rewrite(Box<dyn Fn(&mut Value) + Send>),
    /// The host is not asked, and this is the answer.
    Answer(u16, Value),
    /// The host is asked, and the guest gets nothing that it can read.
    LoseAnswer,
    /// The first such request waits at a [`Gate`].
    Stop(Option<(mpsc::Sender<()>, oneshot::Receiver<()>)>),
}

struct Relay {
    host: public_http::Client,
    meddling: Option<(&'static str, Meddling)>,
    paths: Vec<String>,
}

/// Holds one request back until it is dropped.
pub(crate) struct Gate {
    arrived: mpsc::Receiver<()>,
    _open: oneshot::Sender<()>,
}

impl Gate {
    pub(crate) fn wait_for_request(&self) {
        self.arrived.recv_timeout(std::time::Duration::from_secs(60)).unwrap();
    }
}

/// The garage of `schcp init`, open all week, and a person who books there.
pub(crate) struct Garage {
    pub(crate) desk: Desk,
    /// The option that reaches it through the relay.
    pub(crate) resolve: String,
    serving: Serving,
    relay: Arc<Mutex<Relay>>,
    _runtime: Runtime,
}

impl Garage {
    pub(crate) fn open() -> Self {
        let desk = Desk::new();
        assert_eq!(desk.run("init").status, 0);
        let file =
            desk.read("host.toml").replace("mon-fri", "mon-sun").replace("\nsat =", "\n# sat =");
        desk.write("host.toml", &file.replace("America/Toronto", "Europe/Berlin"));
        let serving = Serving::start(&desk, "host.toml --no-limits");
        let relay = Relay { host: reaching(&serving), meddling: None, paths: Vec::new() };
        let relay = Arc::new(Mutex::new(relay));

        let runtime = Runtime::new().unwrap();
        let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let resolve = format!("--resolve {HOST}=http://{}", listener.local_addr().unwrap());
        let shared = relay.clone();
        let router = axum::Router::new().fallback(move |request| pass_on(shared.clone(), request));
        runtime.spawn(async { axum::serve(listener, router).await });
        Self { desk, resolve, serving, relay, _runtime: runtime }
    }

    pub(crate) fn restart(&mut self, options: &str) {
        self.serving = Serving::start(&self.desk, &format!("host.toml --no-limits{options}"));
        self.relay.lock().unwrap().host = reaching(&self.serving);
    }

    pub(crate) fn edit_host_file(&mut self, old: &str, new: &str) {
        self.desk.write("host.toml", &self.desk.read("host.toml").replace(old, new));
        self.restart("");
    }

    pub(crate) fn command(&self, line: &str) -> std::process::Command {
        self.desk.command(&format!("{line} {}", self.resolve))
    }

    pub(crate) fn run(&self, line: &str) -> Run {
        self.desk.run(&format!("{line} {}", self.resolve))
    }

    /// Returns the reference.
    pub(crate) fn book(&self, start: &str) -> String {
        let booked = json(self.run(&format!("book {HOST} --yes --json --at {start}")));
        booked["reference"].as_str().unwrap().into()
    }

    /// What its owner sees.
    pub(crate) fn bookings(&self) -> Vec<Value> {
        let line = format!("host bookings host.toml --json --to {}", at(30, "00:00"));
        let listed = json(self.desk.run(&format!("{line} {}", self.serving.resolve)));
        listed.as_array().unwrap().clone()
    }

    pub(crate) fn cancel_as_owner(&self, index: usize) {
        let reference = self.bookings()[index]["reference"].as_str().unwrap().to_owned();
        let line = format!("host cancel host.toml {reference} {}", self.serving.resolve);
        assert_eq!(self.desk.run(&line).status, 0);
    }

    pub(crate) fn file(&self, reference: &str) -> Value {
        serde_json::from_str(&self.desk.read(&format!("home/bookings/{reference}.json"))).unwrap()
    }

    /// How many requests so far were for a path with this end.
    pub(crate) fn count(&self, route: &str) -> usize {
        self.relay.lock().unwrap().paths.iter().filter(|path| path.ends_with(route)).count()
    }

    pub(crate) fn behave(&self) {
        self.relay.lock().unwrap().meddling = None;
    }

    pub(crate) fn lose_answers(&self, route: &'static str) {
        self.meddle(route, Meddling::LoseAnswer);
    }

    pub(crate) fn answer(&self, route: &'static str, status: u16, body: Value) {
        self.meddle(route, Meddling::Answer(status, body));
    }

    pub(crate) fn stop_at(&self, route: &'static str) -> Gate {
        let (arriving, arrived) = mpsc::channel();
        let (open, opened) = oneshot::channel();
        self.meddle(route, Meddling::Stop(Some((arriving, opened))));
        Gate { arrived, _open: open }
    }

    /// From now on the host signs 999 CAD at `start`, under an offer that it never showed.
    pub(crate) fn sign_other_terms(&self, start: &str) {
        let key = serde_json::from_str::<PrivateJwk>(&self.desk.read("host.jwk")).unwrap().0;
        let start = format!("{start}:00+01:00").parse::<schcp_types::Timestamp>().unwrap();
        let slot = json!({ "start": start, "end": start + schcp_types::Duration::minutes(60) });
        let rewrite = move |reply: &mut Value| {
            let jws = UnverifiedJws::parse(reply["receipt"].as_str().unwrap()).unwrap();
            let mut claims: Value = serde_json::from_slice(jws.unverified_payload()).unwrap();
            claims["offer_sha256"] = json!(Sha256Digest::of("never shown"));
            claims["booking"]["offer_sha256"] = claims["offer_sha256"].clone();
            claims["booking"]["sequence"] = json!(1);
            claims["booking"]["slot"] = slot.clone();
            claims["booking"]["total"]["amount"] = json!("999.00");
            let token = key.sign_jws(jws.unverified_header(), claims.to_string().as_bytes());
            reply["receipt"] = json!(token);
        };
        self.rewrite("/bookings/", rewrite);
    }

    pub(crate) fn rewrite(&self, route: &'static str, edit: impl Fn(&mut Value) + Send + 'static) {
        self.meddle(route, Meddling::Rewrite(Box::new(edit)));
    }

    fn meddle(&self, route: &'static str, meddling: Meddling) {
        self.relay.lock().unwrap().meddling = Some((route, meddling));
    }
}

/// A time of day in Berlin, where the person and the host are, this many days from now.
pub(crate) fn at(days: u64, time: &str) -> String {
    format!("{}T{time}", chrono::Utc::now().date_naive() + chrono::Days::new(days))
}

fn reaching(serving: &Serving) -> public_http::Client {
    let route = serving.resolve.trim_start_matches("--resolve ").parse().unwrap();
    public_http::Client::builder().route(route).build().unwrap()
}

impl Relay {
    fn meddling_with(&mut self, path: &str) -> Option<&mut Meddling> {
        self.meddling.as_mut().filter(|(route, _)| path.contains(route)).map(|(_, how)| how)
    }
}

async fn pass_on(relay: Arc<Mutex<Relay>>, request: Request) -> Response {
    let (mut head, body) = request.into_parts();
    let path = head.uri.path();
    relay.lock().unwrap().paths.push(path.into());
    let stop = match relay.lock().unwrap().meddling_with(path) {
        Some(Meddling::Answer(status, body)) => return response(*status, body),
        Some(Meddling::Stop(gate)) => gate.take(),
        _ => None,
    };
    if let Some((arriving, opened)) = stop {
        arriving.send(()).unwrap();
        let _ = opened.await;
    }

    head.headers.remove(http::header::HOST);
    let request = public_http::Request {
        method: head.method,
        url: format!("https://{HOST}{path}").parse().unwrap(),
        headers: head.headers,
        body: to_bytes(body, usize::MAX).await.unwrap(),
    };
    let host = relay.lock().unwrap().host.clone();
    let deadline = Deadline::after(std::time::Duration::from_secs(60));
    let answer = host.send(request, deadline).await.unwrap();
    let mut body = serde_json::from_slice(&answer.body.bytes(1 << 20).await.unwrap()).unwrap();
    match relay.lock().unwrap().meddling_with(path) {
        Some(Meddling::LoseAnswer) => return response(502, &Value::Null),
        Some(Meddling::Rewrite(rewrite)) => rewrite(&mut body),
        _ => {}
    }
    response(answer.status.as_u16(), &body)
}

fn response(status: u16, body: &Value) -> Response {
    let mut response = Response::builder().status(status);
    if status == 502 {
        // So long that the guest gives up at once, and no test waits for its retries.
        response = response.header("retry-after", "60");
    }
    response.body(Body::from(body.to_string())).unwrap()
}

/// A refusal for one of a host's quotas, where `limit` says whose it is.
pub(crate) fn over_quota(reason: &str, limit: &str) -> Value {
    json!({
        "code": "RATE_LIMITED", "reason": reason, "message": "too many",
        "details": { "limit": limit }, "remedies": [{ "type": "retry", "after": "PT1H" }],
    })
}
