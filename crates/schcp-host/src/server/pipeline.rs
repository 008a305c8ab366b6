//! A request from the wire to the document, page or endpoint that it is for.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Instant;

use axum::body::Bytes;
use axum::extract::Request;
use axum::response::{IntoResponse, Response};
use http::Method;
use http::header::{CACHE_CONTROL, CONTENT_TYPE, HOST};
use http::uri::Authority;
use schcp_auth::header;
use schcp_types::{HostId, Refusal, VERSION};

use super::Shared;
use super::answer::{refuse, refuse_method, unknown_route};
use super::directory::Target;
use super::health::Probe;
use super::limits::{client_address, untrusted_proxy};
use super::page::Unsigned;
use super::route::SignedRoute;
use super::tenant::Tenant;

impl Shared {
    /// Serves a request at its public path.
    pub(super) async fn handle(self: Arc<Self>, request: Request) -> Response {
        let started = Instant::now();
        let address = self.address_of(&request);
        let domain = named_domain(&request);
        let target = self.directory().find(&domain, request.uri().path());
        let (name, outcome) = match (target, Probe::at(request.uri().path())) {
            (Some(Target::Endpoint { tenant, prefix }), _) => {
                return self.at_endpoint(&tenant, prefix, request, address).await;
            }
            (Some(Target::Document(_)), _)
                if !matches!(*request.method(), Method::GET | Method::HEAD) =>
            {
                ("document", Ok(refuse_method(&Method::GET, self.directory().contact(&domain))))
            }
            (Some(Target::Document(json)), _) => ("document", self.document(json, address)),
            (None, Some(probe)) => ("probe", self.health(probe, address).await),
            (None, None) => ("unknown", Err(unknown_route())),
        };
        let response =
            outcome.unwrap_or_else(|refusal| refuse(refusal, self.directory().contact(&domain)));
        self.counted(response, name, started)
    }

    /// Serves a request whose path is already under the endpoint of `host`.
    pub(super) async fn handle_for(self: Arc<Self>, host: HostId, request: Request) -> Response {
        let address = self.address_of(&request);
        match self.tenant(&host) {
            Some(tenant) => self.at_endpoint(&tenant, 0, request, address).await,
            None => refuse(unknown_route(), self.directory().contact(&named_domain(&request))),
        }
    }

    /// `prefix` is how much of the path is the endpoint's own.
    async fn at_endpoint(
        &self,
        tenant: &Arc<Tenant>,
        prefix: usize,
        request: Request,
        address: IpAddr,
    ) -> Response {
        let started = Instant::now();
        let contact = tenant.gate.contact.as_ref();
        let path = &request.uri().path()[prefix..];

        if let Some((route, name)) = Unsigned::at(path) {
            let response = self.unsigned(tenant, route, request, address).await;
            return self.logged(response, tenant, name, started);
        }
        let Some(route) = SignedRoute::at(path, tenant.host.discovery()) else {
            return self.logged(refuse(unknown_route(), contact), tenant, "unknown", started);
        };
        let name = route.name();
        if request.method() != route.method() {
            return self.logged(refuse_method(&route.method(), contact), tenant, name, started);
        }
        let response = match self.answer(tenant, route, request, prefix, address).await {
            Ok(answer) => answer.into_response(),
            Err(refusal) => refuse(refusal, contact),
        };
        self.logged(response, tenant, name, started)
    }

    fn address_of(&self, request: &Request) -> IpAddr {
        let trusted = &self.settings.trusted_proxies;
        if let Some(peer) = untrusted_proxy(request, trusted) {
            self.told_of_proxy.call_once(|| warn_of_proxy(peer));
        }
        client_address(request, trusted)
    }

    fn document(&self, json: Bytes, address: IpAddr) -> Result<Response, Refusal> {
        self.rates.address.spend(&address)?;
        let headers = [
            (CONTENT_TYPE, "application/json"),
            // So that a guest that meets a new key gets it by asking again.
            (CACHE_CONTROL, "no-cache"),
            (header::VERSION, VERSION),
        ];
        Ok((headers, json).into_response())
    }

    async fn health(&self, probe: Probe, address: IpAddr) -> Result<Response, Refusal> {
        // Guests behind a proxy that is not trusted share an address, and must not get the node restarted.
        if !matches!(probe, Probe::Live) {
            self.rates.address.spend(&address)?;
        }
        self.probe(probe).await
    }

    /// Logs no id, key, address, token or body, since a log outlives any retention.
    fn logged(
        &self,
        response: Response,
        tenant: &Tenant,
        route: &'static str,
        started: Instant,
    ) -> Response {
        let refusal = response.extensions().get::<Refusal>();
        tracing::info!(
            host = tenant.host.config().id().as_str(),
            route,
            status = response.status().as_u16(),
            reason = refusal.map(|refusal| refusal.reason.as_str()),
            micros = started.elapsed().as_micros() as u64,
        );
        self.counted(response, route, started)
    }

    #[cfg_attr(not(feature = "metrics"), expect(unused_variables))]
    fn counted(&self, response: Response, route: &'static str, started: Instant) -> Response {
        #[cfg(feature = "metrics")]
        self.metrics.count(route, response.status(), started.elapsed());
        response
    }
}

fn warn_of_proxy(peer: IpAddr) {
    // A public address may be a guest's own.
    let shown = if public_http::is_public(peer) { "ADDRESS".into() } else { peer.to_string() };
    tracing::warn!(
        "X-Forwarded-For came from a peer that is not trusted, so all guests behind it share one \
         address's limits. If it is your proxy, serve with --trusted-proxy {shown}"
    );
}

/// The domain in `Host`, or else in the URI. It is empty if there is neither.
///
/// A local address names no domain, so a link to an owner's page can: `…/owner/at/DOMAIN/page`.
fn named_domain(request: &Request) -> String {
    if let Some((_, named)) = request.uri().path().rsplit_once("/owner/at/")
        && let Some((domain, _)) = named.split_once('/')
    {
        return domain.to_owned();
    }
    let header = request.headers().get(HOST);
    let authority = header.and_then(|host| Authority::try_from(host.as_bytes()).ok());
    let domain = authority.as_ref().map(Authority::host).or(request.uri().host());
    domain.unwrap_or_default().to_ascii_lowercase()
}
