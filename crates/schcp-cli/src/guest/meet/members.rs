//! Who is to meet.

use std::str::FromStr;

use anyhow::Context;
use clap::Args;
use futures_util::future::try_join_all;
use schcp_client::{Client, Invitee, Target};
use schcp_types::ServiceId;

use crate::guest::choose_service;

#[derive(Args)]
pub(super) struct Members {
    /// Each calendar's domain or listing URL, your own too; add #SERVICE to choose one there
    #[arg(value_name = "CALENDAR", required = true)]
    calendars: Vec<Named>,
    /// The service, at each calendar that has it
    #[arg(long, value_name = "ID")]
    service: Option<ServiceId>,
}

#[derive(Clone)]
struct Named(Target, Option<ServiceId>);

impl FromStr for Named {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> anyhow::Result<Self> {
        Ok(match text.split_once('#') {
            Some((target, service)) => Self(target.parse()?, Some(service.parse()?)),
            None => Self(text.parse()?, None),
        })
    }
}

impl Members {
    pub(super) async fn find(&self, client: &Client) -> anyhow::Result<Vec<Invitee>> {
        let invitees = try_join_all(self.calendars.iter().map(async |Named(target, own)| {
            let host = client.discover(target).await?;
            let document = host.document();
            let shared = self.service.as_ref().filter(|id| document.service(id).is_some());
            let service = choose_service(document.services.iter(), own.as_ref().or(shared));
            let service_id =
                service.with_context(|| format!("at {}", document.host.name))?.id.clone();
            anyhow::Ok(Invitee { host, service_id })
        }))
        .await?;
        let unused = self
            .service
            .as_ref()
            .filter(|id| invitees.iter().all(|invitee| invitee.service_id != **id));
        unused.map_or(Ok(invitees), |id| {
            Err(anyhow::anyhow!("no calendar here has the service {id}"))
        })
    }
}
