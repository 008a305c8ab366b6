//! `schcp sync`

use std::path::PathBuf;

use anyhow::Context;
use clap::Args;
use cli_support::{Exit, print_json, print_line};
use public_http::Route;
use schcp_client::{Principal, Synced, Target};
use schcp_types::{HostId, Listed as Which, Zone};
use serde_json::json;

use super::allowance_file::{AllowanceFile, is_assistant, persons_own};
use super::booking_file::{BookingFile, BookingRecord};
use super::list::{Listed, News, booking_row, or_warn};
use super::meet::MeetingFile;
use super::options::{Common, target};
use crate::home::OwnKey;
use crate::key_file;
use crate::local_time::{show, show_slot};

#[derive(Args)]
pub(crate) struct Sync {
    /// The host's domain, its listing's URL, or its operator's domain with --host
    #[arg(value_name = "HOST")]
    target: Target,
    /// The host's id at that operator
    #[arg(long, value_name = "ID")]
    host: Option<HostId>,
    #[command(flatten)]
    key: OwnKey,
    #[command(flatten)]
    common: Common,
}

impl Sync {
    pub(crate) async fn run(self) -> anyhow::Result<Exit> {
        let zone = self.common.zone()?;
        let key = persons_own(&self.key)?;
        let target = target(self.target, self.host)?;
        let visit = Visit::to(&target, key, AllowanceFile::all_routes(), &self.common).await?;

        let mut exit = Exit::Yes;
        let mut files = visit.saved_bookings(&mut exit)?;
        let known = files.len();
        let synced = visit.sync(Which::All, &mut files).await?;
        let added = files.len() - known;
        files.sort_by_key(|file| file.record.booking.terms().slot.start);

        let mut rows = Vec::new();
        for file in files {
            let made_by = synced.made_by(&file.record.booking).copied();
            let is_from_elsewhere = !file.record.booking.is_agreed_here();
            let mut row = booking_row(&Listed { file, news: News::Heard }, zone);
            if let Some(made_by) = made_by.filter(|_| is_from_elsewhere) {
                let agent = made_by.delegated_by.unwrap_or(made_by.agent);
                let whose = if is_assistant(agent)? { "your assistant's key" } else { "the key" };
                row.text.push(format!("          made with {whose} {agent}"));
            }
            row.json["made_by"] = json!(made_by);
            exit = exit.max((!row.needs_attention).into());
            rows.push(row);
        }
        if self.common.json {
            let bookings = Vec::from_iter(rows.iter().map(|row| &row.json));
            print_json(&json!({ "added": added, "bookings": bookings, "holds": synced.holds }))?;
            return Ok(exit);
        }
        rows.iter().flat_map(|row| &row.text).try_for_each(print_line)?;
        print_holds(&synced, zone)?;
        let name = &visit.principal.host().document().host.name;
        print_line(format_args!("Bookings at {name}: {}, of which {added} new here.", rows.len()))?;
        Ok(exit)
    }
}

fn print_holds(synced: &Synced, zone: Zone) -> anyhow::Result<()> {
    for hold in &synced.holds {
        let when = show_slot(hold.slot, zone);
        let until = show(hold.expires_at, zone);
        print_line(format_args!("          {when}  held until {until}: {}", hold.service_id))?;
    }
    Ok(())
}

/// The person at one host, and how the files that come of it can reach it again.
pub(super) struct Visit {
    pub(super) principal: Principal,
    routes: Vec<Route>,
    key: PathBuf,
}

impl Visit {
    pub(super) async fn to(
        target: &Target,
        key: PathBuf,
        earlier_routes: Vec<Route>,
        common: &Common,
    ) -> anyhow::Result<Self> {
        let person = key_file::read_private(&key)?;
        let (client, routes) = common.client(earlier_routes).await?;
        let host = client.discover(target).await?;
        Ok(Self { principal: Principal::new(client, host, person)?, routes, key })
    }

    /// The files of the person's bookings at this host.
    pub(super) fn saved_bookings(&self, exit: &mut Exit) -> anyhow::Result<Vec<BookingFile>> {
        let readable = BookingFile::all()?.into_iter().filter_map(|file| or_warn(file, exit));
        Ok(readable.filter(|file| self.principal.owns(&file.record.booking)).collect())
    }

    /// Brings `files` up to date with the host's list, and adds one for each booking that had none.
    pub(super) async fn sync(
        &self,
        which: Which,
        files: &mut Vec<BookingFile>,
    ) -> anyhow::Result<Synced> {
        let mut meetings = Vec::new();
        for file in MeetingFile::all()?.into_iter().flatten() {
            let contract = file.record.meeting.standing_contract();
            meetings.extend(contract.map(|contract| contract.claims().meeting_id.clone()));
        }
        let known = files.iter_mut().map(|file| &mut file.record.booking).collect();
        let synced = self.principal.sync(which, known, &meetings).await;
        let name = &self.principal.host().document().host.name;
        let synced = synced.with_context(|| format!("nothing was fetched from {name}"))?;

        for file in files.iter_mut() {
            file.merge(BookingFile::keep)?;
        }
        files.retain(|file| !file.record.booking.standing().is_unbooked());
        for booking in &synced.found {
            let agent = synced.made_by(booking).map(|made_by| made_by.agent);
            let record = BookingRecord { agent, booking: booking.clone() };
            let file = BookingFile::create_for(record, &self.routes, self.key.clone()).await?;
            files.push(file.unlocked());
        }
        Ok(synced)
    }
}
