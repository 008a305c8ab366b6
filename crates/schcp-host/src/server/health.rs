//! What a supervisor or a load balancer asks of a node.

use axum::response::{IntoResponse, Response};
use schcp_types::{Duration, Reason, Refusal, Remedy};

use super::Shared;
use super::answer::Answer;

/// A node waits no longer than this for its calendars, or one URL that hangs would keep all its hosts away.
const WARM_UP: Duration = Duration::seconds(10);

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
        if matches!(probe, Probe::Ready) && self.is_warming_up() {
            let refusal = Refusal::new(Reason::TryAgain, "the calendars are still being read");
            return Err(refusal.with_remedy(Remedy::Retry { after: Duration::seconds(1) }));
        }
        if !matches!(probe, Probe::Live) {
            self.store.run(|tx| tx.ping()).await?;
        }
        Ok(Answer::json(200, &serde_json::json!({ "status": "ok" })).into_response())
    }

    fn is_warming_up(&self) -> bool {
        let running_for = (self.settings.monotonic)().saturating_duration_since(self.started);
        running_for < WARM_UP.into() && self.fetcher.figures().untried > 0
    }
}
