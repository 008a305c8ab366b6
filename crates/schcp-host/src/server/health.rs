//! What a supervisor or a load balancer asks of a node.

use axum::response::{IntoResponse, Response};
use schcp_types::Refusal;

use super::Shared;
use super::answer::Answer;

#[derive(Clone, Copy)]
pub(super) enum Probe {
    /// The process answers. If it does not, restart it.
    Live,
    /// The store can be written.
    Store,
    /// That, and every host can answer. Until then, send guests to another node.
    Ready,
}

impl Probe {
    pub(super) fn at(path: &str) -> Option<Self> {
        match path {
            "/livez" => Some(Self::Live),
            "/healthz" => Some(Self::Store),
            "/readyz" => Some(Self::Ready),
            _ => None,
        }
    }
}

impl Shared {
    pub(super) async fn probe(&self, probe: Probe) -> Result<Response, Refusal> {
        if !matches!(probe, Probe::Live) {
            self.store.run(|tx| tx.ping()).await?;
        }
        Ok(Answer::json(200, &serde_json::json!({ "status": "ok" })).into_response())
    }
}
