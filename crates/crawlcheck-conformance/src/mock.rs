//! A local stand-in for CrawlCheck.

use std::collections::{BTreeMap, HashMap};
use std::error::Error;
use std::io;
use std::net::SocketAddr;
use std::str::FromStr;
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError};

use axum::Router;
use axum::body::Bytes;
use axum::extract::State;
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use canonical_jose::{PrivateKey, Sha256Digest};
use chrono::{SubsecRound, TimeDelta, Utc};
use crawlcheck_guard::{
    Action, DIRECTORY_PATH, Decision, Domain, PREFLIGHT_PATH, RECEIPT_HEADER, REVOCATIONS_PATH,
    ROTATION_PATH, Timestamp,
};
use crawlcheck_lock::{Lock, Tools};
use http::header::CONTENT_TYPE;
use http::{HeaderMap, StatusCode, Uri};
use serde::{Deserialize, Serialize};
use serde_json::json;
use url::{Url, form_urlencoded};

use crate::issuer::{self, Question, RevocationNotice};
use crate::server::Server;

/// Signs real receipts, revocation lists and MCP locks with test keys, and stands in for a site
/// on every other path.
///
/// It stops listening when dropped.
#[derive(Debug)]
pub struct Mock {
    server: Server,
    shared: Shared,
}

impl Mock {
    /// Listens on `address`.
    ///
    /// # Errors
    ///
    /// If it cannot listen there.
    pub async fn start(address: SocketAddr, decisions: Decisions) -> io::Result<Self> {
        let started = Utc::now().trunc_subsecs(3);
        let world = World { decisions, listings: BTreeMap::new(), started, latest: started };
        let shared = Shared(Arc::new(Mutex::new(world)));
        let router = Router::new()
            .route(PREFLIGHT_PATH, post(preflight))
            .route(DIRECTORY_PATH, get(async || json(issuer::directory())))
            .route(ROTATION_PATH, get(async || json(json!({ "retired": [], "compromised": [] }))))
            .route(REVOCATIONS_PATH, get(revocations))
            .route("/api/v1/mcp/lock", post(lock))
            .fallback(page)
            .with_state(shared.clone());
        let server = Server::start(address, router).await?;
        Ok(Self { server, shared })
    }

    /// Decides so for `domain` from now on, whatever the action.
    pub fn decide(&self, domain: Domain, decision: Decision) {
        self.shared.world().decisions.0.insert(domain, decision);
    }

    /// Lists `domain` as revoked for `connect` and `transact`. Its preflights are not affected.
    pub fn revoke(&self, domain: Domain) {
        self.shared.world().set_status(domain, Status::Revoked);
    }

    /// Takes `domain` off the revocation list.
    pub fn lift(&self, domain: Domain) {
        self.shared.world().set_status(domain, Status::Lifted);
    }

    /// The base URL to give a guard.
    pub fn url(&self) -> &Url {
        &self.server.url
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
        if let Some(&decision) = self.0.get(&question.domain) {
            return decision;
        }
        // The strictest rule that matches the name or the action wins.
        let first_label = question.domain.as_str().split('.').next();
        match (first_label, question.action) {
            (Some("blocked"), _) | (_, Action::Administer) => Decision::Block,
            (Some("unsupported"), _) => Decision::Unsupported,
            (Some("confirm"), _) | (_, Action::Transact) => Decision::RequireConfirmation,
            (Some("warn"), _) => Decision::Warn,
            _ => Decision::Allow,
        }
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
    listings: BTreeMap<Domain, Listing>,
    /// A delta from before this cannot be complete.
    started: Timestamp,
    /// When the last list was generated.
    latest: Timestamp,
}

#[derive(Debug)]
struct Listing {
    status: Status,
    changed_at: Timestamp,
}

#[derive(Debug, PartialEq, Eq)]
enum Status {
    Revoked,
    Lifted,
}

impl World {
    fn set_status(&mut self, domain: Domain, status: Status) {
        self.listings.insert(domain, Listing { status, changed_at: self.latest });
    }

    /// The changes since `since`, or else the full list.
    fn notice(&mut self, since: Option<Timestamp>) -> RevocationNotice {
        // No two lists share a millisecond, so a change is in every delta that needs it.
        let now = Utc::now().trunc_subsecs(3);
        self.latest = now.max(self.latest + TimeDelta::milliseconds(1));

        let mut notice = RevocationNotice {
            generated_at: self.latest,
            since,
            revoked: Vec::new(),
            cleared: Vec::new(),
            active_total: 0,
            delta_complete: since.is_none_or(|since| since > self.started),
        };
        for (domain, listing) in &self.listings {
            if listing.status == Status::Revoked {
                notice.active_total += 1;
            }
            if since.is_some_and(|since| listing.changed_at < since) {
                continue;
            }
            match listing.status {
                Status::Revoked => notice.revoked.push(domain.clone()),
                Status::Lifted if since.is_some() => notice.cleared.push(domain.clone()),
                Status::Lifted => {}
            }
        }
        notice
    }
}

async fn preflight(State(shared): State<Shared>, body: Bytes) -> Result<Response, Invalid> {
    static KEY: LazyLock<PrivateKey> = LazyLock::new(|| issuer::test_key("decisions"));
    let question: Question = canonical_jose::from_slice(&body)?;
    let decision = shared.world().decisions.on(&question);
    let mut answer = json!(question.answer(decision, Utc::now()));
    // The mock reads no MCP server, and takes the caller's word for its tools.
    let AboutServer { mcp } = canonical_jose::from_slice(&body)?;
    if let Some(approved) = mcp.and_then(|server| server.tools_sha256) {
        answer["assessed"] = json!({ "expected_tools_sha256": approved, "matches": true });
    }
    Ok(json(issuer::sign(&KEY, answer)))
}

/// A preflight's `mcp` member.
#[derive(Deserialize)]
struct AboutServer {
    mcp: Option<ApprovedTools>,
}

#[derive(Deserialize)]
struct ApprovedTools {
    tools_sha256: Option<Sha256Digest>,
}

async fn revocations(State(shared): State<Shared>, uri: Uri) -> Result<Response, Invalid> {
    let since = parameter(&uri, "since")?;
    let notice = shared.world().notice(since);
    Ok(signed_document(notice.body()))
}

async fn lock(uri: Uri, body: Bytes) -> Result<Response, Invalid> {
    let tools = Tools::parse(&body)?;
    let server = parameter(&uri, "url")?;
    Ok(signed_document(Lock::new(tools, server, Utc::now())))
}

/// The query parameter `wanted`, parsed, if it is there.
fn parameter<T: FromStr>(uri: &Uri, wanted: &str) -> Result<Option<T>, T::Err> {
    let query = uri.query().unwrap_or_default();
    for (name, value) in form_urlencoded::parse(query.as_bytes()) {
        if name == wanted {
            return value.parse().map(Some);
        }
    }
    Ok(None)
}

fn signed_document(body: impl Serialize) -> Response {
    json(issuer::sign(&issuer::test_key("documents"), body))
}

/// A request that cannot be read, which is answered with 422.
struct Invalid {
    message: String,
}

impl<E: Error> From<E> for Invalid {
    fn from(cause: E) -> Self {
        Self { message: cause.to_string() }
    }
}

impl IntoResponse for Invalid {
    fn into_response(self) -> Response {
        let error = json!({ "error": { "code": "invalid_request", "message": self.message } });
        (StatusCode::UNPROCESSABLE_ENTITY, json(error)).into_response()
    }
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
