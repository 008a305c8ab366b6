//! `schcp host approve`, `decline`, `accept` and `cancel`

use anyhow::ensure;
use clap::Args;
use cli_support::{Exit, print_json, print_line, warn};
use schcp_client::Owner;
use schcp_types::{Entry, OwnerAction, Question};
use serde_json::json;

use super::chosen::{Chosen, act, report};
use super::listing::{entry_lines, headline};
use crate::guest::{agrees, contract_lines};
use crate::local_time;

pub(super) async fn approve(chosen: Chosen) -> anyhow::Result<Exit> {
    let owner = chosen.remote.connect().await?;
    let Some(entry) = chosen.find(&owner).await? else { return Ok(Exit::No) };
    if entry.was_approved_as(&chosen.typed()) {
        warn("That had been done already.");
        return report(&chosen.remote, &owner, &entry, "Approved");
    }
    let Some(question) = question_seen(&chosen, &owner, &entry) else { return Ok(Exit::No) };
    ensure!(
        !question.kind.needs_signature(),
        "a meeting needs your signature: use `schcp host accept`"
    );
    let action =
        OwnerAction::Approve { booking_id: entry.booking.booking_id, terms: question.terms };
    act(&chosen.remote, &owner, action, "Approved").await
}

pub(super) async fn decline(chosen: Chosen) -> anyhow::Result<Exit> {
    let owner = chosen.remote.connect().await?;
    let Some(entry) = chosen.find(&owner).await? else { return Ok(Exit::No) };
    let Some(question) = question_seen(&chosen, &owner, &entry) else { return Ok(Exit::No) };
    let action =
        OwnerAction::Decline { booking_id: entry.booking.booking_id, terms: question.terms };
    act(&chosen.remote, &owner, action, "Declined").await
}

/// The question that waits in `entry`, if what the owner typed names it. Otherwise they are told why not.
fn question_seen(chosen: &Chosen, owner: &Owner, entry: &Entry) -> Option<Question> {
    let typed = chosen.typed();
    let zone = chosen.remote.zone(owner);
    if entry.question.is_none() {
        warn(format_args!("Nothing waits for you under {typed}:"));
        warn(headline(entry, zone));
        return None;
    }
    if !entry.is_answered_by(&typed) {
        warn(format_args!("{typed} does not name what now waits, so nothing was answered:"));
        entry_lines(owner, entry, zone).iter().for_each(warn);
        return None;
    }
    entry.question
}

#[derive(Args)]
pub(crate) struct Cancel {
    #[command(flatten)]
    chosen: Chosen,
    /// Cancel it only if it still starts at this time
    #[arg(long, value_name = "TIME")]
    at: Option<String>,
}

impl Cancel {
    pub(super) async fn run(self) -> anyhow::Result<Exit> {
        let remote = &self.chosen.remote;
        let owner = remote.connect().await?;
        let zone = remote.zone(&owner);
        let Some(entry) = self.chosen.find(&owner).await? else { return Ok(Exit::No) };
        if let Some(at) = &self.at
            && local_time::parse(at, zone)? != entry.booking.slot.start
        {
            warn("It does not start then, so nothing was cancelled:");
            warn(headline(&entry, zone));
            return Ok(Exit::No);
        }
        let booking = entry.booking;
        let action = OwnerAction::CancelAsSeen {
            booking_id: booking.booking_id,
            sequence: booking.sequence,
        };
        act(remote, &owner, action, "Cancelled").await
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
        let owner = self.chosen.remote.connect().await?;
        let Some(entry) = self.chosen.find(&owner).await? else { return Ok(Exit::No) };
        let Some(question) = question_seen(&self.chosen, &owner, &entry) else {
            return Ok(Exit::No);
        };
        ensure!(question.kind.needs_signature(), "that is not a meeting: use `schcp host approve`");
        let contract = owner.contract(&entry)?;
        warn(format_args!("{}, from {}", contract.claims().title, entry.who()));
        contract_lines(&contract, self.chosen.remote.zone(&owner)).iter().for_each(warn);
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
