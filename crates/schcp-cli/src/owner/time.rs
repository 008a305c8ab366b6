//! `schcp host block`, `unblock`, `calendars`, `feed` and `page`

use anyhow::Context;
use clap::Args;
use cli_support::{Exit, print_json, print_line, warn};
use schcp_types::{Booking, CalendarStatus, HeldSlot, Label, OwnerAction, Timestamp, Zone};
use serde_json::json;
use url::Url;

use super::remote::Remote;
use crate::guest::Window;
use crate::local_time::{self, show, show_slot, show_span};
use crate::system;

#[derive(Args)]
pub(crate) struct Block {
    #[command(flatten)]
    remote: Remote,
    /// From this time, or the start of this date
    #[arg(long, value_name = "TIME")]
    from: String,
    /// Until this time, or the start of this date
    #[arg(long, value_name = "TIME")]
    to: String,
    /// A note, for you alone
    #[arg(long)]
    note: Option<Label>,
}

impl Block {
    pub(super) async fn run(self) -> anyhow::Result<Exit> {
        let owner = self.remote.connect().await?;
        let zone = self.remote.zone(&owner);
        let from = local_time::parse(&self.from, zone)?;
        let to = local_time::parse(&self.to, zone)?;
        let outcome = owner.act(&OwnerAction::Block { from, to, note: self.note }).await?;
        let block = outcome.block.context("the host named no block")?;
        if self.remote.common.json { print_json(&block) } else { print_block(&block, zone) }?;
        let view = owner.view(from..to).await?;
        if !(view.bookings.is_empty() && view.held.is_empty()) {
            warn("What is already booked or held then stays:");
        }
        for entry in &view.bookings {
            let Booking { slot, event, status, .. } = &entry.booking;
            let when = show_slot(*slot, zone);
            let reference = entry.reference();
            warn(format_args!(
                "  {reference}  {when}  {status}: {}, with {}",
                event.title,
                entry.who()
            ));
        }
        for HeldSlot { service_id, slot, until } in &view.held {
            let when = show_slot(*slot, zone);
            let until = show(*until, zone);
            warn(format_args!(
                "  {when}  held: {service_id}, which can still become a booking until {until}"
            ));
        }
        Ok(Exit::Yes)
    }
}

#[derive(Args)]
pub(crate) struct Unblock {
    #[command(flatten)]
    remote: Remote,
    /// The reference that `block` printed; without one, list them
    reference: Option<String>,
}

impl Unblock {
    pub(super) async fn run(self) -> anyhow::Result<Exit> {
        let owner = self.remote.connect().await?;
        let zone = self.remote.zone(&owner);
        if let Some(reference) = self.reference {
            owner.act(&OwnerAction::Unblock { id: reference.trim().parse()? }).await?;
            warn("That time is no longer blocked.");
            return Ok(Exit::Yes);
        }
        let blocks = owner.view(system::now()..Timestamp::MAX).await?.blocks;
        if self.remote.common.json {
            print_json(&blocks)?;
        } else if blocks.is_empty() {
            print_line("No time is blocked.")?;
        } else {
            for block in &blocks {
                print_block(block, zone)?;
            }
        }
        Ok(Exit::Yes)
    }
}

fn print_block(block: &schcp_types::Block, zone: Zone) -> std::io::Result<()> {
    let note = block.note.as_ref().map(|note| format!(": {note}")).unwrap_or_default();
    print_line(format_args!("{}  {} is blocked{note}", block.id, show_span(&block.time, zone)))
}

#[derive(Args)]
pub(crate) struct Calendars {
    #[command(flatten)]
    remote: Remote,
    #[command(flatten)]
    window: Window,
}

impl Calendars {
    pub(super) async fn run(self) -> anyhow::Result<Exit> {
        let owner = self.remote.connect().await?;
        let zone = self.remote.zone(&owner);
        let window = self.window.resolve(zone, system::now())?;
        let calendars = owner.view(window).await?.calendars;
        if self.remote.common.json {
            print_json(&calendars)?;
        } else if calendars.is_empty() {
            print_line("The host file names no calendars.")?;
        } else {
            for calendar in &calendars {
                print_calendar(calendar, zone)?;
            }
        }
        Ok((!calendars.iter().any(CalendarStatus::is_failing)).into())
    }
}

fn print_calendar(calendar: &CalendarStatus, zone: Zone) -> std::io::Result<()> {
    print_line(calendar.standing(|time| show(time, zone)))?;
    for note in calendar.notes(|time| show(time, zone)) {
        print_line(note)?;
    }
    for time in &calendar.busy {
        print_line(format_args!("    {}", show_span(time, zone)))?;
    }
    Ok(())
}

/// Tells the owner on standard error of whatever costs them time in `calendar`.
pub(super) fn warn_of_trouble(calendar: &CalendarStatus, zone: Zone) {
    if calendar.is_failing() {
        warn(calendar.standing(|time| show(time, zone)));
    }
    for note in calendar.notes(|time| show(time, zone)) {
        warn(note);
    }
}

#[derive(Args)]
pub(crate) struct Feed {
    #[command(flatten)]
    remote: Remote,
    /// Make a new URL, and end the old one
    #[arg(long)]
    renew: bool,
}

impl Feed {
    pub(super) async fn run(self) -> anyhow::Result<Exit> {
        let hint =
            "Subscribe to this in your calendar program. Whoever has it can read your bookings.";
        print_url(&self.remote, OwnerAction::Feed { renew: self.renew }, hint).await
    }
}

#[derive(Args)]
pub(crate) struct Page {
    #[command(flatten)]
    remote: Remote,
    /// Sign every browser out instead
    #[arg(long)]
    sign_out: bool,
}

impl Page {
    pub(super) async fn run(self) -> anyhow::Result<Exit> {
        if self.sign_out {
            self.remote.connect().await?.act(&OwnerAction::SignOut).await?;
            warn("Every browser is signed out.");
            return Ok(Exit::Yes);
        }
        print_url(
            &self.remote,
            OwnerAction::SignIn,
            "Open this within 10 minutes. It signs one browser in.",
        )
        .await
    }
}

async fn print_url(remote: &Remote, action: OwnerAction, hint: &str) -> anyhow::Result<Exit> {
    let owner = remote.connect().await?;
    let outcome = owner.act(&action).await?;
    let public = outcome.url.context("the host gave no URL")?.to_url();
    // A browser knows nothing of --resolve.
    let (_, routes) = remote.common.client(Vec::new()).await?;
    let local = routes.iter().rev().find_map(|route| route.applied_to(&public));
    let url = match local {
        Some(local) => naming_its_host(local, public.host_str().unwrap_or_default()),
        None => public,
    };
    if remote.common.json {
        print_json(&json!({ "url": url }))?;
    } else {
        warn(hint);
        print_line(url)?;
    }
    Ok(Exit::Yes)
}

/// Several hosts can share a local address, so the path says which is meant.
fn naming_its_host(mut local: Url, domain: &str) -> Url {
    if let Some((endpoint, rest)) = local.path().rsplit_once("/owner/") {
        let path = format!("{endpoint}/owner/at/{domain}/{rest}");
        local.set_path(&path);
    }
    local
}
