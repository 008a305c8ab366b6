//! Who is to meet.

use std::str::FromStr;

use anyhow::{Context, ensure};
use clap::Args;
use futures_util::future::try_join_all;
use schcp_client::{Client, Invitee, Target};
use schcp_types::ServiceId;

use crate::guest::choose_service;

#[derive(Args)]
pub(crate) struct Members {
    /// Each calendar's domain or listing URL, your own too; add #SERVICE to choose one there
    #[arg(value_name = "CALENDAR", required = true)]
    calendars: Vec<Named>,
    /// The service, at each calendar that has it
    #[arg(long, value_name = "ID")]
    service: Option<ServiceId>,
}

#[derive(Clone)]
struct Named {
    target: Target,
    service: Option<ServiceId>,
}

impl FromStr for Named {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> anyhow::Result<Self> {
        Ok(match text.split_once('#') {
            Some((target, service)) => {
                Self { target: target.parse()?, service: Some(service.parse()?) }
            }
            None => Self { target: text.parse()?, service: None },
        })
    }
}

impl Members {
    /// Each of `calendars` is as the command line takes it.
    pub(crate) fn parse(calendars: &[String], service: Option<ServiceId>) -> anyhow::Result<Self> {
        ensure!(!calendars.is_empty(), "name at least one calendar");
        let calendars = calendars.iter().map(|text| text.parse()).collect::<Result<_, _>>()?;
        Ok(Self { calendars, service })
    }

    pub(crate) async fn find(&self, client: &Client) -> anyhow::Result<Vec<Invitee>> {
        let finding = self.calendars.iter().map(|named| self.find_one(client, named));
        let invitees = try_join_all(finding).await?;
        if let Some(id) = &self.service {
            let is_used = invitees.iter().any(|invitee| invitee.service_id == *id);
            ensure!(is_used, "no calendar here has the service {id}");
        }
        Ok(invitees)
    }

    async fn find_one(&self, client: &Client, named: &Named) -> anyhow::Result<Invitee> {
        let host = client.discover(&named.target).await?;
        let document = host.document();
        let shared = self.service.as_ref().filter(|id| document.service(id).is_some());
        let wanted = named.service.as_ref().or(shared);
        let service = choose_service(document.services.iter(), wanted)
            .with_context(|| format!("at {}", document.host.name))?;
        let service_id = service.id.clone();
        Ok(Invitee { host, service_id })
    }
}
