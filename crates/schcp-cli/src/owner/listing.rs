//! `schcp host waiting` and `bookings`, and how a booking reads in a terminal.

use clap::Args;
use cli_support::{Exit, print_json, print_line, warn};
use schcp_client::Owner;
use schcp_types::{Entry, Found, Label, NamedResource, PlaceKind, Question, QuestionKind, Zone};
use serde_json::json;

use super::banner::stranded_line;
use super::remote::{Remote, resource_id};
use crate::guest::{Window, member_lines, place};
use crate::local_time::{show, show_slot};
use crate::system;

pub(super) async fn waiting(remote: Remote) -> anyhow::Result<Exit> {
    let (owner, view) = remote.lists().await?;
    for calendar in &view.calendars {
        super::time::warn_of_trouble(calendar, remote.zone(&owner));
    }
    if !view.stranded.is_empty() {
        warn("These bookings stand, but no longer fit the host file:");
    }
    for stranded in &view.stranded {
        let line = stranded_line(stranded, remote.zone(&owner));
        warn(format_args!("  {line}; with {}", stranded.entry.who()));
    }
    let list = List {
        entries: view.waiting,
        has_more: view.has_more,
        if_empty: "Nothing waits for you.",
        reference: Entry::answer_code,
    };
    list.print(&remote, &owner)
}

#[derive(Args)]
pub(crate) struct Bookings {
    #[command(flatten)]
    remote: Remote,
    #[command(flatten)]
    window: Window,
    /// Only those of this member of staff or room, by id or name
    #[arg(long, value_name = "ID")]
    resource: Option<Label>,
    /// Search all on record for a guest's name, their phone number or a reference
    #[arg(long, value_name = "TEXT", conflicts_with_all = ["from", "to"])]
    find: Option<Label>,
}

impl Bookings {
    pub(super) async fn run(self) -> anyhow::Result<Exit> {
        let owner = self.remote.connect().await?;
        let window = self.window.resolve(self.remote.zone(&owner), system::now())?;
        let mut list = match self.find {
            Some(text) => {
                let Found { entries, has_more } = owner.find(text).await?;
                List::of_bookings(entries, has_more, "No booking matches.")
            }
            None => {
                let view = owner.view(window).await?;
                List::of_bookings(view.bookings, view.has_more, "Nothing is booked then.")
            }
        };
        if let Some(typed) = &self.resource {
            let id = resource_id(&owner, typed).await?;
            list.entries.retain(|entry| entry.resources.iter().any(|taken| taken.id == id));
        }
        list.print(&self.remote, &owner)
    }
}

struct List {
    entries: Vec<Entry>,
    has_more: bool,
    if_empty: &'static str,
    /// What a script passes on to the next command.
    reference: fn(&Entry) -> String,
}

impl List {
    fn of_bookings(entries: Vec<Entry>, has_more: bool, if_empty: &'static str) -> Self {
        Self { entries, has_more, if_empty, reference: Entry::reference }
    }

    fn print(self, remote: &Remote, owner: &Owner) -> anyhow::Result<Exit> {
        if self.has_more {
            warn("The list was cut at its limit.");
        }
        if remote.common.json {
            let row = |entry| json!({ "reference": (self.reference)(entry), "entry": entry });
            print_json(&self.entries.iter().map(row).collect::<Vec<_>>())?;
        } else if self.entries.is_empty() {
            print_line(self.if_empty)?;
        } else {
            for entry in &self.entries {
                entry_lines(owner, entry, remote.zone(owner)).iter().try_for_each(print_line)?;
            }
        }
        Ok(Exit::Yes)
    }
}

/// `3f2a9c1e  Mon 2027-06-07 09:00 EDT to 10:00  confirmed: Cut, with “Zoë” (Ana, Room 1)`
pub(super) fn headline(entry: &Entry, zone: Zone) -> String {
    let booking = &entry.booking;
    format!(
        "{}  {}  {}: {}, with {}{}",
        entry.reference(),
        show_slot(booking.slot, zone),
        booking.status,
        booking.event.title,
        entry.who(),
        in_brackets(&entry.resources)
    )
}

/// ` (Ana, Room 1)`, or nothing.
pub(super) fn in_brackets(resources: &[NamedResource]) -> String {
    NamedResource::names(resources).map(|names| format!(" ({names})")).unwrap_or_default()
}

/// The headline, and under it all else that the owner should know.
pub(super) fn entry_lines(owner: &Owner, entry: &Entry, zone: Zone) -> Vec<String> {
    let booking = &entry.booking;
    let mut details = Vec::new();
    if booking.place.kind != PlaceKind::Host && booking.place.describe().is_some() {
        details.push(format!("Where: {}", place(&booking.place)));
    }
    details.extend(entry.details().map(|(what, text)| format!("{what}: {text}")));
    if let Ok(contract) = owner.contract(entry) {
        details.extend(member_lines(&contract));
        if entry.waits_for_organizer() {
            let deadline = show(contract.claims().deadline, zone);
            details.push(format!(
                "You have said yes. It waits for the organizer to commit it, and lapses at \
                 {deadline} otherwise."
            ));
        }
    }
    if let Some(question) = entry.question {
        details.extend(question_lines(owner, entry, question, zone));
    }
    let mut lines = vec![headline(entry, zone)];
    lines.extend(details.iter().map(|detail| format!("    {detail}")));
    lines
}

fn question_lines(owner: &Owner, entry: &Entry, question: Question, zone: Zone) -> Vec<String> {
    let when = show_slot(question.slot, zone) + &in_brackets(&entry.asked_resources);
    let mut lines = Vec::new();
    match (question.kind, owner.contract(entry)) {
        (QuestionKind::Move, _) => lines.push(format!("Asks to move it to {when}")),
        (QuestionKind::Revision, Ok(contract)) => {
            lines.push(format!("Asks to make it {} on {when}", contract.claims().title));
        }
        _ => {}
    }
    match (question.total, entry.booking.total) {
        (Some(new), Some(old)) if new != old => {
            lines.push(format!("Total: {new}, in place of {old}"))
        }
        (Some(total), _) => lines.push(format!("Total: {total}")),
        (None, Some(old)) => lines.push(format!("No total is stated, in place of {old}")),
        (None, None) => {}
    }
    if question.is_blocked {
        lines.push("That is in time that you have blocked.".into());
    }
    let yes = if question.kind.needs_signature() { "Accept" } else { "Approve" };
    let mut answer = format!("{yes} or decline by {}", show(question.answer_by, zone));
    if entry.answer_code() != entry.reference() {
        answer += &format!(", as {}", entry.answer_code());
    }
    lines.push(answer);
    lines
}
