//! A node's figures in Prometheus's text format. No label names a host, a guest or a booking.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::time::Duration;

use axum::Router;
use axum::extract::Request;
use axum::response::{IntoResponse, Response};
use http::StatusCode;
use http::header::CONTENT_TYPE;
use prometheus_client::encoding::{EncodeLabelSet, text};
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::Histogram;
use prometheus_client::registry::Registry;

use super::answer::refuse;
use super::health::Probe;
use super::{Server, Shared, everything};

const MEDIA_TYPE: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";
/// In seconds.
const BUCKETS: [f64; 12] =
    [0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 10.0];

/// What is counted as requests pass. The rest is measured when it is asked for.
pub(super) struct Metrics {
    requests: Family<Answered, Counter>,
    latency: Family<Route, Histogram, fn() -> Histogram>,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, EncodeLabelSet)]
struct Answered {
    route: &'static str,
    status: u16,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, EncodeLabelSet)]
struct Route {
    route: &'static str,
}

impl Metrics {
    pub(super) fn new() -> Self {
        Self {
            requests: Family::default(),
            latency: Family::new_with_constructor(|| Histogram::new(BUCKETS)),
        }
    }

    pub(super) fn count(&self, route: &'static str, status: StatusCode, took: Duration) {
        self.requests.get_or_create(&Answered { route, status: status.as_u16() }).inc();
        self.latency.get_or_create(&Route { route }).observe(took.as_secs_f64());
    }
}

impl Server {
    /// `/metrics` for Prometheus, with `/livez`, `/healthz` and `/readyz`.
    ///
    /// It asks for no credentials and has no rate limit, so keep it from the public.
    pub fn metrics_router(&self) -> Router {
        let shared = self.0.clone();
        everything(move |request| shared.clone().monitor(request))
    }
}

impl Shared {
    async fn monitor(self: Arc<Self>, request: Request) -> Response {
        let path = request.uri().path();
        if let Some(probe) = Probe::at(path) {
            return self.probe(probe).await.unwrap_or_else(|refusal| refuse(refusal, None));
        }
        if path != "/metrics" {
            return StatusCode::NOT_FOUND.into_response();
        }
        let mut body = String::new();
        text::encode(&mut body, &self.registry().await).expect("a string takes any text");
        ([(CONTENT_TYPE, MEDIA_TYPE)], body).into_response()
    }

    async fn registry(&self) -> Registry {
        let mut registry = Registry::with_prefix("schcp");
        let Metrics { requests, latency } = &self.metrics;
        registry.register("requests", "Requests answered", requests.clone());
        registry.register("request_duration_seconds", "Time to answer", latency.clone());

        let mut gauge = |name: &str, help: &str, value: f64| {
            let gauge = Gauge::<f64, AtomicU64>::default();
            gauge.set(value);
            registry.register(name, help, gauge);
        };
        let hosts = self.directory().len();
        gauge("hosts", "Hosts that this node serves", hosts as f64);
        gauge("store_queue", "Jobs that wait for the store", self.store.queued() as f64);

        let calendars = self.fetcher.figures();
        gauge("calendars", "Owners' calendars", calendars.count as f64);
        gauge("calendars_untried", "Calendars not yet read once", calendars.untried as f64);
        gauge("calendars_stale", "Calendars whose reading is stale", calendars.stale as f64);
        let age = calendars.oldest_reading.as_secs_f64();
        gauge("calendar_age_seconds", "Age of the oldest calendar reading", age);

        // A store that hangs must not take the other figures with it, just when they are needed.
        let backlogs = tokio::time::timeout(Duration::from_secs(2), self.backlogs()).await;
        let backlogs = backlogs.ok().and_then(Result::ok);
        gauge("store_up", "Whether the store answered", f64::from(backlogs.is_some()));
        let Some(backlogs) = backlogs else { return registry };
        for (name, backlog) in [("webhook", backlogs.webhooks), ("mail", backlogs.mail)] {
            gauge(
                &format!("{name}_backlog"),
                "Not yet delivered, on all nodes",
                backlog.count as f64,
            );
            let age = Duration::from(backlog.oldest).as_secs_f64();
            gauge(&format!("{name}_backlog_age_seconds"), "Age of the oldest of them", age);
        }
        registry
    }
}
