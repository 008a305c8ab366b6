//! `schcp host waiting`, `bookings`, `approve`, `decline`, `accept` and `cancel`

use std::io;

use anyhow::{bail, ensure};
use clap::Args;
use cli_support::{Exit, print_json, print_line, warn};
use schcp_client::Owner;
use schcp_types::{Booking, Duration, Entry, OwnerAction, Question, QuestionKind, Timestamp, Zone};
use serde_json::json;

use super::remote::Remote;
use crate::guest::{Window, agrees, contract_lines, place};
use crate::local_time::{show, show_slot};
use crate::system;

pub(super) async fn waiting(remote: Remote) -> anyhow::Result<Exit> {
    let (owner, view) = remote.lists().await?;
    list(&remote, &owner, &view.waiting, view.has_more, "Nothing waits for you.")
}

#[derive(Args)]
pub(crate) struct Bookings {
    #[command(flatten)]
    remote: Remote,
    #[command(flatten)]
    window: Window,
}

impl Bookings {
    pub(super) async fn run(self) -> anyhow::Result<Exit> {
        let window = self.window.resolve(self.remote.common.zone()?, system::now())?;
        let owner = self.remote.connect().await?;
        let view = owner.view(window).await?;
        list(&self.remote, &owner, &view.bookings, view.has_more, "Nothing is booked then.")
    }
}

#[derive(Args)]
pub(crate) struct Chosen {
    #[command(flatten)]
    remote: Remote,
    /// The reference that `waiting` or `bookings` printed
    reference: String,
}

impl Chosen {
    pub(super) async fn approve(self) -> anyhow::Result<Exit> {
        let Some((owner, entry, Question { kind, terms, .. })) = self.question().await? else {
            return Ok(Exit::No);
        };
        ensure!(!kind.needs_signature(), "a meeting needs your signature: use `schcp host accept`");
        self.act(
            &owner,
            OwnerAction::Approve { booking_id: entry.booking.booking_id, terms },
            "Approved",
        )
        .await
    }

    pub(super) async fn decline(self) -> anyhow::Result<Exit> {
        let Some((owner, entry, Question { terms, .. })) = self.question().await? else {
            return Ok(Exit::No);
        };
        self.act(
            &owner,
            OwnerAction::Decline { booking_id: entry.booking.booking_id, terms },
            "Declined",
        )
        .await
    }

    pub(super) async fn cancel(self) -> anyhow::Result<Exit> {
        let owner = self.remote.connect().await?;
        let view = owner
            .view(system::now() - Duration::days(1)..Timestamp::from_unix_millis(i64::MAX))
            .await?;
        let booking_id = match self.among(view.bookings)? {
            Some(entry) => entry.booking.booking_id,
            // A booking's full id reaches one that the list was too long to hold.
            None => self.reference.trim().parse()?,
        };
        self.act(&owner, OwnerAction::Cancel { booking_id }, "Cancelled").await
    }

    async fn question(&self) -> anyhow::Result<Option<(Owner, Entry, Question)>> {
        let (owner, view) = self.remote.lists().await?;
        let found = self
            .among(view.waiting)?
            .and_then(|entry| Some((owner, entry.clone(), entry.question?)));
        if found.is_none() {
            warn(format_args!(
                "Nothing waits for you under {}. `schcp host waiting` lists what does.",
                self.reference
            ));
        }
        Ok(found)
    }

    fn among(&self, entries: Vec<Entry>) -> anyhow::Result<Option<Entry>> {
        let typed = self.reference.trim().to_lowercase();
        let mut matching = entries
            .into_iter()
            .filter(|entry| typed.len() >= 6 && reference(entry).starts_with(&typed));
        match (matching.next(), matching.next()) {
            (_, Some(_)) => bail!("more than one reference starts with {typed}"),
            (only, None) => Ok(only),
        }
    }

    async fn act(&self, owner: &Owner, action: OwnerAction, done: &str) -> anyhow::Result<Exit> {
        let outcome = owner.act(&action).await?;
        outcome.booking.iter().try_for_each(|booking| self.report(booking, done))?;
        Ok(Exit::Yes)
    }

    fn report(&self, booking: &Booking, done: &str) -> anyhow::Result<()> {
        if self.remote.common.json {
            return Ok(print_json(&json!({ "booking": booking }))?);
        }
        let (title, when) =
            (&booking.event.title, show_slot(booking.slot, self.remote.common.zone()?));
        Ok(print_line(format_args!("{done}. {title} on {when} is {}.", booking.status))?)
    }
}

#[derive(Args)]
pub(crate) struct Accept {
    #[command(flatten)]
    chosen: Chosen,
    /// Sign without being asked
    #[arg(long, short)]
    yes: bool,
}

impl Accept {
    pub(super) async fn run(self) -> anyhow::Result<Exit> {
        let Some((owner, entry, question)) = self.chosen.question().await? else {
            return Ok(Exit::No);
        };
        ensure!(question.kind.needs_signature(), "that is not a meeting: use `schcp host approve`");
        let contract = owner.contract(&entry)?;
        warn(format_args!("{}, from {}", contract.claims().title, who(&entry)));
        contract_lines(&contract, self.chosen.remote.common.zone()?).iter().for_each(warn);
        if !(self.yes || agrees("Sign your yes?".into()).await) {
            warn("Nothing was signed.");
            return Ok(Exit::No);
        }
        let receipt = owner.accept(&entry).await?;
        if self.chosen.remote.common.json {
            print_json(&json!({ "booking": receipt.booking() }))?;
        } else {
            print_line(
                "Accepted. It is final once everyone has accepted and the organizer commits it.",
            )?;
        }
        Ok(Exit::Yes)
    }
}

/// It names the terms, so an answer cannot reach a question that came after the one that was seen.
fn reference(entry: &Entry) -> String {
    format!(
        "{:.12}",
        entry.question.map_or(entry.booking.offer_sha256, |question| question.terms).to_string()
    )
}

/// A contact's name is the owner's own word. Any other is the guest's.
fn who(entry: &Entry) -> String {
    match (&entry.known_as, &entry.guest.name) {
        (Some(name), _) => format!("your contact {name}"),
        (None, Some(name)) => format!("a guest called {name}"),
        (None, None) => format!("the key {:.8}", entry.principal.0.to_string()),
    }
}

fn list(
    remote: &Remote,
    owner: &Owner,
    entries: &[Entry],
    has_more: bool,
    none: &str,
) -> anyhow::Result<Exit> {
    if has_more {
        warn("The list was cut at its limit.");
    }
    if remote.common.json {
        let rows =
            entries.iter().map(|entry| json!({ "reference": reference(entry), "entry": entry }));
        print_json(&rows.collect::<Vec<_>>())?;
    } else if entries.is_empty() {
        print_line(none)?;
    } else {
        let zone = remote.common.zone()?;
        entries.iter().try_for_each(|entry| print_entry(owner, entry, zone))?;
    }
    Ok(Exit::Yes)
}

fn print_entry(owner: &Owner, entry: &Entry, zone: Zone) -> io::Result<()> {
    let Entry { booking, guest, question, .. } = entry;
    let (when, title) = (show_slot(booking.slot, zone), &booking.event.title);
    print_line(format_args!(
        "{}  {when}  {}: {title}, with {}",
        reference(entry),
        booking.status,
        who(entry)
    ))?;
    let detail = |line: std::fmt::Arguments<'_>| print_line(format_args!("    {line}"));
    if booking.place.kind != schcp_types::PlaceKind::Host {
        detail(format_args!("Where: {}", place(&booking.place)))?;
    }
    for (what, text) in [("Email", &guest.email), ("Phone", &guest.phone)] {
        text.iter().try_for_each(|text| detail(format_args!("{what}: {text}")))?;
    }
    guest.note.iter().try_for_each(|note| detail(format_args!("Note: {note}")))?;
    let Some(Question { kind, slot, answer_by, .. }) = *question else {
        return Ok(());
    };
    match (kind, owner.contract(entry)) {
        (QuestionKind::Move, _) => {
            detail(format_args!("Asks to move it to {}", show_slot(slot, zone)))?
        }
        (QuestionKind::Revision, Ok(contract)) => detail(format_args!(
            "Asks to make it {} on {}",
            contract.claims().title,
            show_slot(slot, zone)
        ))?,
        _ => {}
    }
    let yes = if kind.needs_signature() { "Accept" } else { "Approve" };
    detail(format_args!("{yes} or decline by {}", show(answer_by, zone)))
}
