//! The options that the guest's commands share.

use std::collections::BTreeMap;
use std::ops::Range;

use anyhow::{Context, bail, ensure};
use clap::Args;
use public_http::{Deadline, Request, Route};
use schcp_client::{Client, Host, Target};
use schcp_types::{Duration, HostId, Service, ServiceId, Timestamp, Zone};
use url::Url;

use crate::local_time;

const MAX_DOMAIN_MAP_BYTES: usize = 1 << 20;

/// Which host, and which of its services.
#[derive(Args)]
pub(super) struct Destination {
    /// The host's domain, its listing's URL, or its operator's domain with --host
    target: Target,
    /// The host's id at that operator
    #[arg(long, value_name = "ID")]
    host: Option<HostId>,
    /// The service, if there are several
    #[arg(long, value_name = "ID")]
    service: Option<ServiceId>,
}

impl Destination {
    pub(super) async fn find(self, client: &Client) -> anyhow::Result<(Host, Service)> {
        let target = match (self.target, self.host) {
            (Target::Domain(operator), Some(id)) => Target::AtOperator(operator, id),
            (_, Some(_)) => bail!("--host goes with an operator's domain, not a URL"),
            (target, None) => target,
        };
        let host = client.discover(&target).await?;
        let service =
            choose_service(host.document().services.iter(), self.service.as_ref())?.clone();
        Ok((host, service))
    }
}

pub(crate) fn choose_service<'a>(
    services: impl Iterator<Item = &'a Service>,
    id: Option<&ServiceId>,
) -> anyhow::Result<&'a Service> {
    let services: Vec<_> = services.collect();
    let chosen =
        services.iter().find(|service| id.map_or(services.len() == 1, |id| service.id == *id));
    chosen.copied().with_context(|| {
        let listed: Vec<_> =
            services.iter().map(|service| format!("{} ({})", service.id, service.name)).collect();
        format!("choose a --service from: {}", listed.join(", "))
    })
}

#[derive(Args)]
pub(crate) struct Window {
    /// From this date or time, such as 2027-06-07 or "2027-06-07 09:00" [default: now]
    #[arg(long, value_name = "TIME")]
    from: Option<String>,
    /// Until this time, or the start of this date [default: a week after --from]
    #[arg(long, value_name = "TIME")]
    to: Option<String>,
}

impl Window {
    pub(crate) fn resolve(&self, zone: Zone, now: Timestamp) -> anyhow::Result<Range<Timestamp>> {
        let from = self.from.as_deref().map_or(Ok(now), |time| local_time::parse(time, zone))?;
        let to = self
            .to
            .as_deref()
            .map_or(Ok(from + Duration::days(7)), |time| local_time::parse(time, zone))?;
        ensure!(from < to, "--to must be after --from");
        Ok(from..to)
    }
}

/// How to reach hosts, and how to show times.
#[derive(Args)]
pub(super) struct Common {
    /// Read and show times in this zone [default: this machine's]
    #[arg(long)]
    zone: Option<Zone>,
    /// Dial URL for DOMAIN, even at a private address; may be repeated
    #[arg(long, value_name = "DOMAIN=URL")]
    resolve: Vec<Route>,
    /// Take more such routes from this URL, which serves {"DOMAIN": "URL", …}
    #[arg(long, value_name = "URL")]
    dns: Option<Url>,
    /// Send requests through this HTTP proxy
    #[arg(long, value_name = "URL")]
    proxy: Option<Url>,
    /// Print JSON
    #[arg(long)]
    pub(super) json: bool,
}

impl Common {
    pub(super) fn zone(&self) -> anyhow::Result<Zone> {
        local_time::own_zone(self.zone)
    }

    /// A client, and the routes that it uses. Those given now outrank the `earlier` ones.
    pub(super) async fn client(&self, earlier: Vec<Route>) -> anyhow::Result<(Client, Vec<Route>)> {
        let mut routes = earlier;
        if let Some(url) = &self.dns {
            routes.extend(domain_map(url).await.context("cannot read the domain map at --dns")?);
        }
        routes.extend(self.resolve.clone());
        let mut builder = routes
            .iter()
            .cloned()
            .fold(public_http::Client::builder(), |builder, route| builder.route(route));
        if let Some(proxy) = &self.proxy {
            builder = builder.proxy(proxy.clone());
        }
        Ok((Client::new(builder.build()?), routes))
    }
}

async fn domain_map(url: &Url) -> anyhow::Result<Vec<Route>> {
    let http = public_http::Client::builder().trust(url).build()?;
    let response =
        http.send(Request::get(url.clone()), Deadline::after(Duration::seconds(15).into())).await?;
    ensure!(response.status.is_success(), "it answered {}", response.status);
    let map: BTreeMap<String, String> =
        canonical_jose::from_slice(&response.body.bytes(MAX_DOMAIN_MAP_BYTES).await?)?;
    map.iter().map(|(domain, origin)| Ok(Route::new(domain, origin)?)).collect()
}
