//! `schcp host book`, `move` and `assign`

use clap::Args;
use cli_support::Exit;
use schcp_types::{Guest, Label, Note, OwnerAction, OwnerBooking, ServiceId, TokenId};

use super::chosen::{Chosen, act};
use super::remote::{Remote, resource_id, resource_ids};
use crate::guest::choose_service;
use crate::{local_time, system};

#[derive(Args)]
pub(crate) struct Book {
    #[command(flatten)]
    remote: Remote,
    /// The service, if there are several
    #[arg(long, value_name = "ID")]
    service: Option<ServiceId>,
    /// When it starts, such as "2027-06-07 09:00"
    #[arg(long, value_name = "TIME")]
    at: String,
    /// Who it is for
    #[arg(long)]
    name: Label,
    /// Their phone number
    #[arg(long)]
    phone: Option<Label>,
    /// Their email address
    #[arg(long)]
    email: Option<Label>,
    /// A note
    #[arg(long)]
    note: Option<Note>,
    /// The address, for a service that is not at your own place
    #[arg(long)]
    address: Option<Note>,
    /// The member of staff or the room, by id or name; may be repeated [default: the first free]
    #[arg(long, value_name = "ID")]
    resource: Vec<Label>,
}

impl Book {
    pub(super) async fn run(self) -> anyhow::Result<Exit> {
        let owner = self.remote.connect().await?;
        let services = owner.host().document().services.iter();
        let request = OwnerBooking {
            request_id: TokenId::from_random(system::random()?),
            service_id: choose_service(services, self.service.as_ref())?.id.clone(),
            start: local_time::parse(&self.at, self.remote.zone(&owner))?,
            guest: Guest {
                name: Some(self.name),
                email: self.email,
                phone: self.phone,
                note: self.note,
            },
            resources: resource_ids(&owner, &self.resource).await?,
            address: self.address,
        };
        act(&self.remote, &owner, OwnerAction::Book(request.into()), "Booked").await
    }
}

#[derive(Args)]
pub(crate) struct Move {
    #[command(flatten)]
    chosen: Chosen,
    /// Its new start
    #[arg(long, value_name = "TIME")]
    at: String,
    /// The member of staff or the room, by id or name; may be repeated [default: its own, if free]
    #[arg(long, value_name = "ID")]
    resource: Vec<Label>,
}

impl Move {
    pub(super) async fn run(self) -> anyhow::Result<Exit> {
        let remote = &self.chosen.remote;
        let owner = remote.connect().await?;
        let start = local_time::parse(&self.at, remote.zone(&owner))?;
        let Some(entry) = self.chosen.find(&owner).await? else { return Ok(Exit::No) };
        let action = OwnerAction::Move {
            booking_id: entry.booking.booking_id,
            sequence: entry.booking.sequence,
            start,
            resources: resource_ids(&owner, &self.resource).await?,
        };
        act(remote, &owner, action, "Moved").await
    }
}

#[derive(Args)]
pub(crate) struct Assign {
    #[command(flatten)]
    chosen: Chosen,
    /// The member of staff or the room that is to have it, by id or name
    #[arg(long, visible_alias = "to", value_name = "ID")]
    resource: Label,
}

impl Assign {
    pub(super) async fn run(self) -> anyhow::Result<Exit> {
        let remote = &self.chosen.remote;
        let owner = remote.connect().await?;
        let Some(entry) = self.chosen.find(&owner).await? else { return Ok(Exit::No) };
        let action = OwnerAction::Assign {
            booking_id: entry.booking.booking_id,
            sequence: entry.booking.sequence,
            resource: resource_id(&owner, &self.resource).await?,
        };
        act(remote, &owner, action, "Assigned").await
    }
}
