//! Advancing a meeting, and saying where it stands.

use std::time::Duration;

use clap::Args;
use cli_support::{Exit, print_json, print_line, warn};
use schcp_client::{Meeting, Organizer, Stage};
use serde_json::{Value, json};

use super::file::MeetingFile;
use crate::guest::display::place;
use crate::guest::options::Common;
use crate::local_time::{show, show_slot};

const LONGEST_PAUSE: Duration = Duration::from_secs(15);

#[derive(Args)]
pub(super) struct Following {
    /// Keep asking until it is settled
    #[arg(long)]
    wait: bool,
    #[command(flatten)]
    pub(super) common: Common,
}

impl Following {
    /// Yes unless its latest terms were given up.
    pub(super) async fn follow(
        &self,
        organizer: &Organizer,
        file: MeetingFile,
    ) -> anyhow::Result<Exit> {
        let meeting = self.advance(organizer, file).await?;
        Ok((meeting.setback().is_none() && meeting.stage() != Stage::Cancelling).into())
    }

    pub(super) async fn follow_cancellation(
        &self,
        organizer: &Organizer,
        file: MeetingFile,
    ) -> anyhow::Result<Exit> {
        Ok((self.advance(organizer, file).await?.stage() == Stage::Cancelled).into())
    }

    async fn advance(
        &self,
        organizer: &Organizer,
        mut file: MeetingFile,
    ) -> anyhow::Result<Meeting> {
        let (reference, mut pause) = (file.reference(), Duration::ZERO);
        loop {
            organizer.advance(&mut file.meeting).await?;
            file.write()?;
            if !self.wait || file.meeting.stage().is_settled() {
                self.print(&file)?;
                return Ok(file.meeting);
            }
            if pause.is_zero() {
                warn(format_args!(
                    "Waiting. If this is stopped, `schcp meet resume {reference}` goes on."
                ));
            }
            drop(file);
            pause = (pause + Duration::from_millis(500)).min(LONGEST_PAUSE);
            tokio::time::sleep(pause).await;
            file = MeetingFile::open(&reference)?;
        }
    }

    fn print(&self, file: &MeetingFile) -> anyhow::Result<()> {
        if self.common.json {
            return Ok(print_json(&as_json(file)?)?);
        }
        let (meeting, reference, zone) = (&file.meeting, file.reference(), self.common.zone()?);
        let contract = meeting.contract()?;
        let terms = contract.claims();
        print_line(format_args!("Meeting {reference} {}: {}", stage(meeting), terms.title))?;
        print_line(format_args!("  When   {}", show_slot(terms.slot, zone)))?;
        print_line(format_args!("  Where  {}", place(&terms.place)))?;
        for calendar in meeting.calendars() {
            print_line(format_args!("  {} {}", calendar.name, calendar.state))?;
        }
        match (meeting.stage(), meeting.setback()) {
            (Stage::Confirmed, Some(why)) => {
                print_line(format_args!("It stands as it was. The revision was given up: {why}."))?
            }
            (_, Some(why)) => print_line(format_args!("It was given up: {why}."))?,
            _ => {}
        }
        match meeting.stage() {
            Stage::Asking => print_line(format_args!(
                "It lapses at {} unless `schcp meet resume {reference}` commits it. With --wait, that keeps asking.",
                show(terms.deadline, zone)
            ))?,
            Stage::Cancelling => print_line(format_args!(
                "Run `schcp meet resume {reference}` until every calendar has heard."
            ))?,
            Stage::Confirmed | Stage::Cancelled => {}
        }
        Ok(())
    }
}

pub(super) fn list(common: &Common) -> anyhow::Result<Exit> {
    let (mut files, mut exit) = (Vec::new(), Exit::Yes);
    for file in MeetingFile::all()? {
        match file.and_then(|file| Ok((file.meeting.contract()?, file))) {
            Ok(both) => files.push(both),
            Err(error) => {
                warn(format_args!("error: {error:#}"));
                exit = Exit::Unreadable;
            }
        }
    }
    files.sort_by_key(|(contract, _)| contract.claims().slot.start);
    if common.json {
        print_json(
            &files.iter().map(|(_, file)| as_json(file)).collect::<anyhow::Result<Vec<_>>>()?,
        )?;
        return Ok(exit);
    }
    if files.is_empty() {
        print_line("You organize no meetings here.")?;
    }
    for (contract, file) in files {
        let (when, title) =
            (show_slot(contract.claims().slot, common.zone()?), &contract.claims().title);
        print_line(format_args!("{}  {when}  {title} {}", file.reference(), stage(&file.meeting)))?;
    }
    Ok(exit)
}

fn stage(meeting: &Meeting) -> &'static str {
    match meeting.stage() {
        Stage::Asking if meeting.is_being_revised() => "stands, while its revision waits",
        Stage::Asking => "waits",
        Stage::Confirmed => "is confirmed",
        Stage::Cancelling => "is being cancelled",
        Stage::Cancelled => "is cancelled",
    }
}

fn as_json(file: &MeetingFile) -> anyhow::Result<Value> {
    let meeting = &file.meeting;
    let calendars = meeting.calendars().iter().map(|calendar| {
        json!({ "name": calendar.name, "endpoint": calendar.endpoint, "state": calendar.state, "receipt": calendar.receipt })
    });
    Ok(json!({
        "reference": file.reference(),
        "stage": meeting.stage(),
        "setback": meeting.setback(),
        "contract": meeting.contract()?.claims(),
        "calendars": calendars.collect::<Vec<_>>(),
    }))
}
