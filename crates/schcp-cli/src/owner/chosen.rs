//! The one booking that a command is about, and saying what became of it.

use anyhow::{Context, bail};
use clap::Args;
use cli_support::{Exit, print_json, print_line, warn};
use schcp_client::Owner;
use schcp_types::{Entry, OwnerAction};
use serde_json::json;

use super::listing::{headline, in_brackets};
use super::remote::Remote;
use crate::local_time::show_slot;

/// Fewer characters than this could match a reference by a slip of the hand.
const SHORTEST_REFERENCE: usize = 6;

#[derive(Args)]
pub(crate) struct Chosen {
    #[command(flatten)]
    pub(super) remote: Remote,
    /// The reference that `waiting` or `bookings` printed, which the guest has too
    reference: String,
}

impl Chosen {
    /// The booking, or `None` once the owner has been told that there is none.
    pub(super) async fn find(&self, owner: &Owner) -> anyhow::Result<Option<Entry>> {
        let typed = self.typed();
        let typed = typed.split('-').next().unwrap_or_default();
        let mut entries = Vec::new();
        if typed.len() >= SHORTEST_REFERENCE {
            entries = owner.find(typed.parse().context("that is no reference")?).await?.entries;
        }
        entries.retain(|entry| entry.has_reference(typed));
        if entries.len() > 1 {
            for entry in &entries {
                let line = headline(entry, self.remote.zone(owner));
                warn(format_args!("{line}; its id is {}", entry.booking.booking_id));
            }
            bail!("more than one reference starts with {typed}; give the id in its place");
        }
        if entries.is_empty() {
            warn(format_args!(
                "Nothing is booked under {}. `schcp host bookings` lists what is.",
                self.reference
            ));
        }
        Ok(entries.pop())
    }

    /// The reference as it was typed, in lower case.
    pub(super) fn typed(&self) -> String {
        self.reference.trim().to_lowercase()
    }
}

/// Does `action`, and names the guest and the time after `done`, such as `Approved`.
pub(super) async fn act(
    remote: &Remote,
    owner: &Owner,
    action: OwnerAction,
    done: &str,
) -> anyhow::Result<Exit> {
    let outcome = owner.act(&action).await?;
    let entry = outcome.entry.context("the host named no booking")?;
    if outcome.repeated {
        warn("That had been done already.");
    }
    report(remote, owner, &entry, done)
}

pub(super) fn report(
    remote: &Remote,
    owner: &Owner,
    entry: &Entry,
    done: &str,
) -> anyhow::Result<Exit> {
    let booking = &entry.booking;
    if remote.common.json {
        print_json(&json!({ "reference": entry.reference(), "booking": booking, "entry": entry }))?;
        return Ok(Exit::Yes);
    }
    print_line(format_args!(
        "{done}. {} on {} is {}. It is {}, with {}{}.",
        booking.event.title,
        show_slot(booking.slot, remote.zone(owner)),
        booking.status,
        entry.reference(),
        entry.who(),
        in_brackets(&entry.resources)
    ))?;
    Ok(Exit::Yes)
}
