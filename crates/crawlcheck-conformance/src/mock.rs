//! A local stand-in for CrawlCheck.

use std::collections::HashMap;
use std::io;
use std::net::SocketAddr;
use std::sync::Arc;

use axum::Router;
use axum::body::Bytes;
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use chrono::Utc;
use crawlcheck_guard::{
    Action, DIRECTORY_PATH, Decision, Domain, PREFLIGHT_PATH, RECEIPT_HEADER, ROTATION_PATH,
};
use http::header::CONTENT_TYPE;
use http::{HeaderMap, StatusCode};
use serde::Serialize;
use serde_json::json;
use url::Url;

use crate::issuer::{self, Question};
use crate::server::Server;

/// Signs real receipts with a test key, and stands in for a site on every other path.
///
/// It stops listening when dropped.
#[derive(Debug)]
pub struct Mock(Server);

impl Mock {
    /// Listens on `address`.
    pub async fn start(address: SocketAddr, decisions: Decisions) -> io::Result<Self> {
        let state = Arc::new((issuer::test_key("decisions"), decisions));
        let preflight = move |body: Bytes| async move {
            let (key, decisions) = &*state;
            match canonical_jose::from_slice::<Question>(&body) {
                Ok(question) => {
                    json(issuer::sign(key, question.answer(decisions.on(&question), Utc::now())))
                }
                Err(cause) => {
                    let error = json!({ "error": { "code": "invalid_request", "message": cause.to_string() } });
                    (StatusCode::UNPROCESSABLE_ENTITY, json(error)).into_response()
                }
            }
        };
        let router = Router::new()
            .route(PREFLIGHT_PATH, post(preflight))
            .route(DIRECTORY_PATH, get(async || json(issuer::directory())))
            .route(ROTATION_PATH, get(async || json(json!({ "retired": [], "compromised": [] }))))
            .fallback(page);
        Server::start(address, router).await.map(Self)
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

async fn page(headers: HeaderMap) -> String {
    match headers.get(RECEIPT_HEADER) {
        Some(receipt) => format!("A page on the mock site, requested with receipt {receipt:?}.\n"),
        None => "A page on the mock site, requested with no receipt.\n".into(),
    }
}

fn json(body: impl Serialize) -> Response {
    ([(CONTENT_TYPE, "application/json")], json!(body).to_string()).into_response()
}
