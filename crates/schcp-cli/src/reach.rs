//! The options that say how other machines are reached.

use std::collections::BTreeMap;

use anyhow::{Context, ensure};
use clap::Args;
use http::HeaderValue;
use public_http::{Client, ClientBuilder, Deadline, Request, Route};
use schcp_types::Duration;
use url::Url;

use crate::trace::Traced;

const USER_AGENT: &str = concat!("schcp/", env!("CARGO_PKG_VERSION"));
const MAX_DOMAIN_MAP_BYTES: usize = 1 << 20;

/// For a guest or a runner, which may show what it sends.
#[derive(Args)]
pub(crate) struct Reach {
    #[command(flatten)]
    network: Network,
    /// Show each request (>) and answer (<) on standard error
    #[arg(long)]
    pub(crate) trace: bool,
}

/// For a host, whose calendars' URLs and passwords must never be shown.
#[derive(Args)]
pub(crate) struct Network {
    #[command(flatten)]
    routes: Routes,
    /// Send requests through this HTTP proxy
    #[arg(long, value_name = "URL")]
    proxy: Option<Url>,
}

#[derive(Args)]
pub(crate) struct Routes {
    /// Dial URL for DOMAIN, even at a private address; may be repeated
    #[arg(long, value_name = "DOMAIN=URL")]
    resolve: Vec<Route>,
    /// Take more such routes from this URL, which serves {"DOMAIN": "URL", …}
    #[arg(long, value_name = "URL")]
    dns: Option<Url>,
}

impl Reach {
    /// As [`Network::http`].
    pub(crate) async fn http(&self, earlier: Vec<Route>) -> anyhow::Result<(Client, Vec<Route>)> {
        let (client, routes) = self.network.http(earlier).await?;
        let client = if self.trace { Client::with_transport(Traced(client)) } else { client };
        Ok((client, routes))
    }
}

impl Network {
    pub(crate) fn is_given(&self) -> bool {
        !self.routes.resolve.is_empty() || self.routes.dns.is_some() || self.proxy.is_some()
    }

    /// A client, and the routes that it uses. Those given now outrank the `earlier` ones.
    pub(crate) async fn http(&self, earlier: Vec<Route>) -> anyhow::Result<(Client, Vec<Route>)> {
        let routes = self.routes.after(earlier).await?;
        Ok((http_client(&routes, self.proxy.as_ref())?, routes))
    }
}

impl Routes {
    /// The `earlier` routes, and then those given now, which outrank them.
    pub(crate) async fn after(&self, earlier: Vec<Route>) -> anyhow::Result<Vec<Route>> {
        let mut routes = earlier;
        if let Some(url) = &self.dns {
            routes.extend(domain_map(url).await.context("cannot read the domain map at --dns")?);
        }
        routes.extend(self.resolve.clone());
        Ok(routes)
    }
}

pub(crate) fn http_client(routes: &[Route], proxy: Option<&Url>) -> anyhow::Result<Client> {
    let mut builder = client_builder();
    for route in routes {
        builder = builder.route(route.clone());
    }
    if let Some(proxy) = proxy {
        builder = builder.proxy(proxy.clone());
    }
    Ok(builder.build()?)
}

fn client_builder() -> ClientBuilder {
    Client::builder().user_agent(HeaderValue::from_static(USER_AGENT))
}

async fn domain_map(url: &Url) -> anyhow::Result<Vec<Route>> {
    let http = client_builder().trust(url).build()?;
    let deadline = Deadline::after(Duration::seconds(15).into());
    let response = http.send(Request::get(url.clone()), deadline).await?;
    ensure!(response.status.is_success(), "it answered {}", response.status);
    let body = response.body.bytes(MAX_DOMAIN_MAP_BYTES).await?;
    let map: BTreeMap<String, String> = canonical_jose::from_slice(&body)?;
    map.iter().map(|(domain, origin)| Ok(Route::new(domain, origin)?)).collect()
}
