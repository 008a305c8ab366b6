//! Reaching one's own running host.

use std::path::Path;

use anyhow::bail;
use clap::Args;
use public_http::Route;
use schcp_client::{Owner, Target};
use schcp_types::{HostId, Label, OwnerView, Timestamp, Zone};

use super::{local, read_host_file};
use crate::guest::{Common, target};
use crate::home::OwnKey;
use crate::key_file;

#[derive(Args)]
pub(crate) struct Remote {
    /// Your host: its domain, its listing's URL, or its host file, which finds it on this machine
    #[arg(value_name = "HOST")]
    target: String,
    /// The host's id, if HOST is its operator's domain
    #[arg(long, value_name = "ID")]
    host: Option<HostId>,
    #[command(flatten)]
    key: OwnKey,
    #[command(flatten)]
    pub(super) common: Common,
}

impl Remote {
    pub(super) async fn connect(&self) -> anyhow::Result<Owner> {
        let target = match self.host_file() {
            Some(file) => Target::Listing(read_host_file(file)?.discovery_url()),
            None => target(self.target.parse()?, self.host.clone())?,
        };
        let (client, _) = self.common.client(self.local_routes()?).await?;
        let host = client.discover(&target).await?;
        Ok(Owner::new(client, host, key_file::read_private(&self.key.path()?)?))
    }

    /// The routes to the `schcp serve` on this machine that has the host file, if one was named.
    pub(super) fn local_routes(&self) -> anyhow::Result<Vec<Route>> {
        let Some(file) = self.host_file() else { return Ok(Vec::new()) };
        let Some(address) = local::address_serving(file) else { return Ok(Vec::new()) };
        let mut routes = Vec::new();
        for domain in read_host_file(file)?.named_domains() {
            routes.push(Route::new(&domain, &format!("http://{address}"))?);
        }
        Ok(routes)
    }

    /// An owner thinks in their host's zone, wherever they run this.
    pub(super) fn zone(&self, owner: &Owner) -> Zone {
        self.common.zone.unwrap_or(owner.host().document().host.timezone)
    }

    /// The owner, and their view with no bookings in it.
    pub(super) async fn lists(&self) -> anyhow::Result<(Owner, OwnerView)> {
        let owner = self.connect().await?;
        let view = lists(&owner).await?;
        Ok((owner, view))
    }

    fn host_file(&self) -> Option<&Path> {
        let path = Path::new(&self.target);
        path.extension().is_some_and(|extension| extension == "toml").then_some(path)
    }
}

async fn lists(owner: &Owner) -> anyhow::Result<OwnerView> {
    let never = Timestamp::from_unix_millis(0);
    Ok(owner.view(never..never).await?)
}

/// The id of the resource that the owner means by `typed`.
pub(super) async fn resource_id(owner: &Owner, typed: &Label) -> anyhow::Result<Label> {
    resource_in(&lists(owner).await?, typed)
}

/// The same for any number.
pub(super) async fn resource_ids(owner: &Owner, typed: &[Label]) -> anyhow::Result<Vec<Label>> {
    let mut ids = Vec::new();
    for one in typed {
        ids.push(resource_id(owner, one).await?);
    }
    Ok(ids)
}

/// The id of the resource in `view` that has `typed` as its id, or as its name in any case.
fn resource_in(view: &OwnerView, typed: &Label) -> anyhow::Result<Label> {
    let all: Vec<_> = view.resources.iter().map(|hours| &hours.resource).collect();
    if all.iter().any(|resource| resource.id == *typed) {
        return Ok(typed.clone());
    }
    let wanted = typed.as_str().trim().to_lowercase();
    let named: Vec<_> = all.iter().filter(|it| it.name.as_str().to_lowercase() == wanted).collect();
    let ids: Vec<_> = all.iter().map(|resource| resource.id.as_str()).collect();
    match &named[..] {
        [only] => Ok(only.id.clone()),
        [] if all.is_empty() => bail!("the host file lists no [[resources]]"),
        [] => bail!("there is no resource {typed}; the ids are {}", ids.join(", ")),
        _ => bail!("several resources are called {typed}; give one of the ids {}", ids.join(", ")),
    }
}
