//! One case's CrawlCheck and sites, served on loopback, with a record of what they were sent.

use std::collections::BTreeSet;
use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use axum::Router;
use axum::extract::State;
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use crawlcheck_guard::{DIRECTORY_PATH, PREFLIGHT_PATH, RECEIPT_HEADER, ROTATION_PATH};
use http::{HeaderMap, Method, StatusCode};
use public_http::{Client, Deadline, Sending, Transport};
use serde_json::Value;
use serde_json::value::RawValue;
use tokio::net::TcpSocket;
use url::Url;

use crate::runner::CASE_TIMEOUT;
use crate::server::{Server, url_of};
use crate::suite::{Case, Reply, Sent, Suite};

const LOOPBACK: SocketAddr = SocketAddr::new(std::net::IpAddr::V4(Ipv4Addr::LOCALHOST), 0);
const SITE_PATH: &str = "/site";
const MOVED_PATH: &str = "/moved";

/// Where a guard under test finds one case's CrawlCheck and sites.
#[derive(Debug)]
pub struct Stage {
    base: Url,
    sites: Client,
    sites_url: Url,
    scene: Arc<Scene>,
    _server: Server,
    /// Bound but not listening: it refuses connections, and no other program can take its port.
    _closed_port: TcpSocket,
}

impl Stage {
    /// CrawlCheck's base URL.
    pub fn base(&self) -> &Url {
        &self.base
    }

    /// The client for sites. It delivers every URL to loopback, so a faulty guard is recorded
    /// and never dials what the case names.
    pub fn sites(&self) -> &Client {
        &self.sites
    }

    /// Where a guard in another process sends what is meant for a site, with `?url=` and its URL.
    pub(crate) fn sites_url(&self) -> &Url {
        &self.sites_url
    }

    pub(crate) async fn set(suite: &Suite, case: &Case) -> io::Result<Self> {
        let directory = match &case.directory {
            Some(reply) => reply.clone(),
            None => reply_with(Some(&suite.directory)),
        };
        let rotation = match &case.rotation {
            Some(reply) => reply.clone(),
            None => reply_with(case.crawlcheck.rotation.as_deref().or(suite.rotation.as_deref())),
        };
        // A case may redirect the preflight here, to a receipt that a guard must not go and get.
        let moved = reply_with(case.crawlcheck.body.as_deref());
        let scene = Arc::new(Scene { case: case.clone(), record: Mutex::default() });
        let router = Router::new()
            .route(PREFLIGHT_PATH, post(preflight))
            .route(DIRECTORY_PATH, get(async move || respond(&directory, None)))
            .route(ROTATION_PATH, get(async move || respond(&rotation, None)))
            .route(MOVED_PATH, axum::routing::any(async move || respond(&moved, None)))
            .route(SITE_PATH, axum::routing::any(site))
            .with_state(scene.clone());
        let server = Server::start(LOOPBACK, router).await?;

        let closed_port = TcpSocket::new_v4()?;
        closed_port.bind(LOOPBACK)?;
        let base = if case.crawlcheck.unreachable {
            url_of(closed_port.local_addr()?)?
        } else {
            server.url.clone()
        };
        let sites_url = server.url.join(SITE_PATH).map_err(io::Error::other)?;
        let sites = site_client(&sites_url).map_err(io::Error::other)?;
        Ok(Self { base, sites, sites_url, scene, _server: server, _closed_port: closed_port })
    }

    pub(crate) fn into_record(self) -> Record {
        std::mem::take(&mut self.scene.record())
    }
}

/// A 200 with `body`, or a 404 if there is none.
fn reply_with(body: Option<&RawValue>) -> Reply {
    Reply { body: body.map(RawValue::to_owned), ..Reply::default() }
}

/// What the stage's handlers share.
#[derive(Debug)]
struct Scene {
    case: Case,
    record: Mutex<Record>,
}

impl Scene {
    fn record(&self) -> MutexGuard<'_, Record> {
        self.record.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[derive(Debug, Default)]
pub(crate) struct Record {
    /// Each preflight, as `ACTION DOMAIN` or `ACTION DOMAIN METHOD URL`.
    pub(crate) asked: Vec<String>,
    pub(crate) nonces: Vec<String>,
    pub(crate) visits: Vec<Visit>,
}

#[derive(Debug)]
pub(crate) struct Visit {
    pub(crate) url: String,
    pub(crate) receipt_header: Option<String>,
    pub(crate) sent: Sent,
}

async fn preflight(State(scene): State<Arc<Scene>>, body: String) -> Response {
    let question: Value = serde_json::from_str(&body).unwrap_or_default();
    let text = |pointer| question.pointer(pointer).and_then(Value::as_str).unwrap_or_default();
    let domain = text("/domain");
    let operation = format!("{} {}", text("/operation/method"), text("/operation/url"));
    let summary = format!("{} {domain} {operation}", text("/action"));

    let mut record = scene.record();
    record.asked.push(summary.trim_end().into());
    record.nonces.push(text("/nonce").into());

    let reply = &scene.case.crawlcheck;
    let receipt = reply.by_op.get(&operation).or(reply.by_domain.get(domain));
    respond(reply, receipt.map(AsRef::as_ref))
}

/// Answers as `reply` says, with `receipt` in place of its body if there is one.
fn respond(reply: &Reply, receipt: Option<&RawValue>) -> Response {
    let body = match receipt.or(reply.body.as_deref()) {
        Some(json) => Some(json.get()),
        None => reply.text.as_deref(),
    };
    let default_status = if body.is_some() { 200 } else { 404 };
    let status = reply.status.unwrap_or(default_status);
    let mut response =
        Response::builder().status(status).header("content-type", "application/json");
    for (name, value) in &reply.headers {
        response = response.header(name, value);
    }
    finish(response, body.unwrap_or_default())
}

async fn site(
    State(scene): State<Arc<Scene>>,
    method: Method,
    uri: http::Uri,
    headers: HeaderMap,
    body: String,
) -> Response {
    let query = url::form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes());
    let url: String = query.map(|(_, url)| url).collect();
    let page = scene.case.sites.get(&url);

    let mut callers_headers = BTreeSet::new();
    for (name, value) in &scene.case.request.headers {
        if headers.get_all(name).iter().any(|sent| sent == value) {
            callers_headers.insert(name.clone());
        }
    }
    let sent = Sent { method: method.to_string(), headers: callers_headers, body };
    let receipt_header = headers.get(RECEIPT_HEADER).and_then(|value| value.to_str().ok());
    let visit = Visit { url, receipt_header: receipt_header.map(String::from), sent };
    scene.record().visits.push(visit);

    let Some(page) = page else {
        return StatusCode::NOT_FOUND.into_response();
    };
    let mut response = Response::builder().status(page.status);
    if let Some(location) = &page.location {
        response = response.header("location", location);
    }
    finish(response, &page.body)
}

fn finish(response: http::response::Builder, body: &str) -> Response {
    match response.body(body.to_owned().into()) {
        Ok(response) => response,
        Err(cause) => (StatusCode::INTERNAL_SERVER_ERROR, cause.to_string()).into_response(),
    }
}

/// A client that delivers every URL to a stage's `sites_url`.
pub(crate) fn site_client(sites_url: &Url) -> Result<Client, public_http::Error> {
    let client = Client::builder().trust(sites_url).build()?;
    Ok(Client::with_transport(ToLoopback { client, sites_url: sites_url.clone() }))
}

struct ToLoopback {
    client: Client,
    sites_url: Url,
}

impl Transport for ToLoopback {
    fn send(&self, mut request: public_http::Request) -> Sending<'_> {
        let requested = std::mem::replace(&mut request.url, self.sites_url.clone());
        request.url.query_pairs_mut().append_pair("url", requested.as_str());
        Box::pin(self.client.send(request, Deadline::after(CASE_TIMEOUT)))
    }
}
