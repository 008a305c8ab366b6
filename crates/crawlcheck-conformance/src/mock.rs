//! A local stand-in for CrawlCheck.

use std::collections::{BTreeMap, HashMap};
use std::fmt::Display;
use std::io;
use std::net::SocketAddr;
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError};

use axum::Router;
use axum::body::Bytes;
use axum::extract::State;
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use canonical_jose::PrivateKey;
use chrono::{SubsecRound, TimeDelta, Utc};
use crawlcheck_guard::{
    Action, DIRECTORY_PATH, Decision, Domain, PREFLIGHT_PATH, RECEIPT_HEADER, REVOCATIONS_PATH,
    ROTATION_PATH, Timestamp,
};
use crawlcheck_lock::{Lock, Tools};
use http::header::CONTENT_TYPE;
use http::{HeaderMap, StatusCode, Uri};
use serde::Serialize;
use serde_json::json;
use url::{Url, form_urlencoded};

use crate::issuer::{self, Question, RevocationNotice};
use crate::server::Server;

/// Signs real receipts, revocation lists and MCP locks with test keys, and stands in for a site
/// on every other path.
///
/// It stops listening when dropped.
#[derive(Debug)]
pub struct Mock(Server, Shared);

impl Mock {
    /// Listens on `address`.
    pub async fn start(address: SocketAddr, decisions: Decisions) -> io::Result<Self> {
        let started = Utc::now().trunc_subsecs(3);
        let world = World { decisions, revoked: BTreeMap::new(), started, latest: started };
        let shared = Shared(Arc::new(Mutex::new(world)));
        let router = Router::new()
            .route(PREFLIGHT_PATH, post(preflight))
            .route(DIRECTORY_PATH, get(async || json(issuer::directory())))
            .route(ROTATION_PATH, get(async || json(json!({ "retired": [], "compromised": [] }))))
            .route(REVOCATIONS_PATH, get(revocations))
            .route("/api/v1/mcp/lock", post(lock))
            .fallback(page)
            .with_state(shared.clone());
        Ok(Self(Server::start(address, router).await?, shared))
    }

    /// Decides so for `domain` from now on, whatever the action.
    pub fn decide(&self, domain: Domain, decision: Decision) {
        self.1.world().decisions.0.insert(domain, decision);
    }

    /// Lists `domain` as revoked for `connect` and `transact`. Its preflights are not affected.
    pub fn revoke(&self, domain: Domain) {
        self.1.world().list(domain, true);
    }

    /// Takes `domain` off the revocation list.
    pub fn lift(&self, domain: Domain) {
        self.1.world().list(domain, false);
    }

    /// The base URL to give a guard.
    pub fn url(&self) -> &Url {
        &self.0.url
    }
}

/// What a [`Mock`] decides, by domain.
///
/// An unlisted domain whose first label is `blocked`, `warn`, `confirm` or `unsupported` gets
/// that decision. Otherwise `transact` needs confirmation, `administer` is blocked, and the
/// other actions are allowed.
#[derive(Debug, Clone, Default)]
pub struct Decisions(pub HashMap<Domain, Decision>);

impl Decisions {
    fn on(&self, question: &Question) -> Decision {
        let first_label = question.domain.as_str().split('.').next();
        let unlisted = match (first_label, question.action) {
            (Some("blocked"), _) | (_, Action::Administer) => Decision::Block,
            (Some("unsupported"), _) => Decision::Unsupported,
            (Some("confirm"), _) | (_, Action::Transact) => Decision::RequireConfirmation,
            (Some("warn"), _) => Decision::Warn,
            _ => Decision::Allow,
        };
        self.0.get(&question.domain).copied().unwrap_or(unlisted)
    }
}

#[derive(Debug, Clone)]
struct Shared(Arc<Mutex<World>>);

impl Shared {
    fn world(&self) -> MutexGuard<'_, World> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[derive(Debug)]
struct World {
    decisions: Decisions,
    /// Whether each domain is listed, and since when that has been so.
    revoked: BTreeMap<Domain, (bool, Timestamp)>,
    started: Timestamp,
    latest: Timestamp,
}

impl World {
    fn list(&mut self, domain: Domain, is_revoked: bool) {
        self.revoked.insert(domain, (is_revoked, self.latest));
    }

    fn notice(&mut self, since: Option<Timestamp>) -> RevocationNotice {
        // No two lists share a millisecond, so a change is in every delta that needs it.
        self.latest = Utc::now().trunc_subsecs(3).max(self.latest + TimeDelta::milliseconds(1));
        let changed =
            self.revoked.iter().filter(|(_, (_, at))| since.is_none_or(|since| *at >= since));
        let those = |wanted| {
            let those = changed.clone().filter(|(_, (is_revoked, _))| *is_revoked == wanted);
            those.map(|(domain, _)| domain.clone()).collect()
        };
        RevocationNotice {
            generated_at: self.latest,
            since,
            revoked: those(true),
            cleared: if since.is_some() { those(false) } else { Vec::new() },
            active_total: self.revoked.values().filter(|(is_revoked, _)| *is_revoked).count(),
            delta_complete: since.is_none_or(|since| since > self.started),
        }
    }
}

async fn preflight(State(shared): State<Shared>, body: Bytes) -> Response {
    static KEY: LazyLock<PrivateKey> = LazyLock::new(|| issuer::test_key("decisions"));
    canonical_jose::from_slice(&body).map_or_else(invalid, |question: Question| {
        let decision = shared.world().decisions.on(&question);
        json(issuer::sign(&KEY, question.answer(decision, Utc::now())))
    })
}

async fn revocations(State(shared): State<Shared>, uri: Uri) -> Response {
    let since = parameter(&uri, "since").map(|since| since.parse()).transpose();
    since.map_or_else(invalid, |since| document(shared.world().notice(since).body()))
}

async fn lock(uri: Uri, body: Bytes) -> Response {
    let server = parameter(&uri, "url").map(|url| url.parse()).transpose();
    match (Tools::parse(&body), server) {
        (Ok(tools), Ok(server)) => document(Lock::new(tools, server, Utc::now())),
        (Err(cause), _) => invalid(cause),
        (_, Err(cause)) => invalid(cause),
    }
}

fn parameter(uri: &Uri, wanted: &str) -> Option<String> {
    let mut pairs = form_urlencoded::parse(uri.query()?.as_bytes());
    pairs.find(|(name, _)| name == wanted).map(|(_, value)| value.into())
}

fn document(body: impl Serialize) -> Response {
    json(issuer::sign(&issuer::test_key("documents"), body))
}

fn invalid(cause: impl Display) -> Response {
    let error = json!({ "error": { "code": "invalid_request", "message": cause.to_string() } });
    (StatusCode::UNPROCESSABLE_ENTITY, json(error)).into_response()
}

async fn page(headers: HeaderMap) -> String {
    match headers.get(RECEIPT_HEADER) {
        Some(receipt) => format!("A page on the mock site, requested with receipt {receipt:?}.\n"),
        None => "A page on the mock site, requested with no receipt.\n".into(),
    }
}

fn json(body: impl Serialize) -> Response {
    ([(CONTENT_TYPE, "application/json")], json!(body).to_string()).into_response()
}
