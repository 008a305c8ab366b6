//! `schcp host block` and `unblock`

use anyhow::{Context, bail};
use chrono::NaiveDate;
use clap::Args;
use cli_support::{Exit, print_json, print_line, warn};
use schcp_types::{Label, OwnerAction, OwnerView, Timestamp, TokenId, Zone};

use super::listing::{headline, in_brackets};
use super::remote::{Remote, resource_id};
use crate::local_time::{self, show, show_slot, show_span};

#[derive(Args)]
pub(crate) struct Block {
    #[command(flatten)]
    remote: Remote,
    /// From this time, or the start of this date
    #[arg(long, value_name = "TIME")]
    from: String,
    /// Until this time, or the start of this date
    #[arg(long, value_name = "TIME", required_unless_present = "through")]
    to: Option<String>,
    /// Until the end of this date, in place of --to
    #[arg(long, value_name = "DATE", conflicts_with = "to")]
    through: Option<NaiveDate>,
    /// Block only this member of staff or room, by id or name
    #[arg(long, value_name = "ID")]
    resource: Option<Label>,
    /// A note, for you alone
    #[arg(long)]
    note: Option<Label>,
}

impl Block {
    pub(super) async fn run(self) -> anyhow::Result<Exit> {
        let owner = self.remote.connect().await?;
        let zone = self.remote.zone(&owner);
        let from = local_time::parse(&self.from, zone)?;
        let to = match (&self.to, self.through.and_then(|date| date.succ_opt())) {
            (Some(to), _) => local_time::parse(to, zone)?,
            (None, day_after) => zone.start_of(day_after.context("--through is too late")?),
        };
        let day_left_out = self.to.and_then(|to| to.trim().parse::<NaiveDate>().ok());
        if let Some(date) = day_left_out.filter(|_| to <= from) {
            bail!("--to {date} ends as that day begins; to include it, write --through {date}");
        }

        let note = self.note;
        let action = match &self.resource {
            Some(typed) => {
                let resource = resource_id(&owner, typed).await?;
                OwnerAction::BlockResource { resource, from, to, note }
            }
            None => OwnerAction::Block { from, to, note },
        };
        let outcome = owner.act(&action).await?;
        let block = outcome.block.context("the host named no block")?;
        if self.remote.common.json {
            print_json(&block)?;
        } else {
            print_line(block_line(&block, zone))?;
        }
        if let Some(date) = day_left_out {
            let day = date.format("%a %F");
            warn(format_args!("{day} itself is not in this block. --through {date} includes it."));
        }
        warn_of_what_stays(&block, &owner.view(from..to).await?, zone);
        Ok(Exit::Yes)
    }
}

fn warn_of_what_stays(block: &schcp_types::Block, view: &OwnerView, zone: Zone) {
    let mut lines = Vec::new();
    for entry in &view.bookings {
        if block.covers(entry.booking.slot, &entry.resources) {
            lines.push(headline(entry, zone));
        }
    }
    for entry in &view.moves {
        if let Some(question) = entry.question.filter(|question| question.is_blocked) {
            let when = show_slot(question.slot, zone);
            lines.push(format!("{}  {when}  {} asks to move here", entry.reference(), entry.who()));
        }
    }
    for held in view.held.iter().filter(|held| block.covers(held.slot, &held.resources)) {
        lines.push(format!(
            "{}  held: {}{}, which can still become a booking until {}",
            show_slot(held.slot, zone),
            held.service_id,
            in_brackets(&held.resources),
            show(held.until, zone)
        ));
    }
    if !lines.is_empty() {
        warn("What is already booked or held then stays:");
    }
    for line in lines {
        warn(format_args!("  {line}"));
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
        match &self.reference {
            Some(reference) => self.lift(reference.trim().parse()?).await,
            None => self.list().await,
        }
    }

    async fn lift(&self, id: TokenId) -> anyhow::Result<Exit> {
        let owner = self.remote.connect().await?;
        let zone = self.remote.zone(&owner);
        let outcome = owner.act(&OwnerAction::Unblock { id: id.clone() }).await?;
        let Some(block) = outcome.block else {
            warn(format_args!("There is no block {id}. `schcp host unblock HOST` lists them."));
            return Ok(Exit::No);
        };
        let time = show_span(&block.time, zone);
        let whose = for_resource(&block);
        if outcome.still_blocked.is_empty() {
            warn(format_args!("{time} is no longer blocked{whose}."));
        } else {
            warn(format_args!("The block on {time}{whose} is lifted, but these stay:"));
        }
        for other in &outcome.still_blocked {
            warn(format_args!("  {}", block_line(other, zone)));
        }
        Ok(Exit::Yes)
    }

    async fn list(&self) -> anyhow::Result<Exit> {
        let (owner, view) = self.remote.lists().await?;
        let blocks = view.blocks_to_come;
        if self.remote.common.json {
            print_json(&blocks)?;
        } else if blocks.is_empty() {
            print_line("No time is blocked.")?;
        } else {
            for block in &blocks {
                print_line(block_line(block, self.remote.zone(&owner)))?;
            }
        }
        Ok(Exit::Yes)
    }
}

fn block_line(block: &schcp_types::Block, zone: Zone) -> String {
    let time = whole_days(block, zone).unwrap_or_else(|| show_span(&block.time, zone));
    let note = block.note.as_ref().map(|note| format!(": {note}")).unwrap_or_default();
    format!("{}  {time} is blocked{}{note}", block.id, for_resource(block))
}

/// `All of Mon 2027-06-07 through Tue 2027-06-08`, if the block runs from midnight to midnight.
fn whole_days(block: &schcp_types::Block, zone: Zone) -> Option<String> {
    let date_starting = |time: Timestamp| {
        let date = time.to_utc().with_timezone(&zone.0).date_naive();
        (zone.start_of(date) == time).then_some(date)
    };
    let first = date_starting(block.time.start)?;
    let last = date_starting(block.time.end)?.pred_opt()?;
    let mut days = format!("All of {}", first.format("%a %F"));
    if last != first {
        days += &format!(" through {}", last.format("%a %F"));
    }
    Some(days)
}

fn for_resource(block: &schcp_types::Block) -> String {
    block.resource.as_ref().map(|resource| format!(" for {}", resource.name)).unwrap_or_default()
}
