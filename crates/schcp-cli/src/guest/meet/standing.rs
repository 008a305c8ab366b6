//! Advancing a meeting, and saying where it stands.

use std::time::Duration;

use clap::Args;
use cli_support::{Exit, print_json, print_line, warn};
use schcp_client::{Meeting, Organizer, Stage};
use schcp_contracts::Contract;
use serde_json::{Value, json};

use super::drafts::DraftFile;
use super::file::MeetingFile;
use crate::guest::display::place;
use crate::guest::list::or_warn;
use crate::guest::options::Common;
use crate::local_time::{show, show_slot};
use crate::system;

/// Each pause between two looks at a meeting is this much longer than the last.
pub(crate) const PAUSE_STEP: Duration = Duration::from_millis(500);
pub(crate) const LONGEST_PAUSE: Duration = Duration::from_secs(15);

#[derive(Args)]
pub(super) struct Following {
    /// Keep asking until it is settled
    #[arg(long)]
    wait: bool,
    #[command(flatten)]
    pub(super) common: Common,
}

impl Following {
    /// Advances it, and says where it stands.
    pub(super) async fn follow(
        &self,
        organizer: &Organizer,
        file: MeetingFile,
    ) -> anyhow::Result<Exit> {
        let file = self.advance(organizer, file).await?;
        print(&file, &self.common)?;
        Ok(stands(&file.record.meeting).into())
    }

    pub(super) async fn advance(
        &self,
        organizer: &Organizer,
        mut file: MeetingFile,
    ) -> anyhow::Result<MeetingFile> {
        let reference = file.reference();
        let mut pause = Duration::ZERO;
        loop {
            organizer.advance(&mut file.record.meeting).await?;
            file.write()?;
            if !self.wait || file.record.meeting.stage().is_settled() {
                return Ok(file);
            }
            if pause.is_zero() {
                warn(format_args!(
                    "Waiting. If this is stopped, `schcp meet resume {reference}` goes on."
                ));
            }
            // Unlocked during the pause, so that another run can cancel or revise.
            drop(file);
            pause = (pause + PAUSE_STEP).min(LONGEST_PAUSE);
            tokio::time::sleep(pause).await;
            file = MeetingFile::open_named(&reference).await?;
        }
    }
}

/// True unless its latest terms were given up, or a member has left.
pub(super) fn stands(meeting: &Meeting) -> bool {
    meeting.setback().is_none() && meeting.stage() != Stage::Cancelling && meeting.is_whole()
}

pub(super) fn print(file: &MeetingFile, common: &Common) -> anyhow::Result<()> {
    if common.json {
        return Ok(print_json(&as_json(file)?)?);
    }
    let meeting = &file.record.meeting;
    let reference = file.reference();
    let zone = common.zone()?;
    let asked = meeting.contract()?;
    let asked = asked.claims();
    let standing = meeting.standing_contract()?;
    let terms = standing.claims();
    print_line(format_args!("Meeting {reference} {}: {}", stage(meeting), terms.title))?;
    print_line(format_args!("  When   {}", show_slot(terms.slot, zone)))?;
    print_line(format_args!("  Where  {}", place(&terms.place)))?;
    if meeting.is_being_revised() {
        let when = show_slot(asked.slot, zone);
        print_line(format_args!("The revision is {} on {when}", asked.title))?;
    }
    for calendar in meeting.calendars() {
        print_line(format_args!("  {} {}", calendar.name, calendar.state))?;
    }
    let is_revision = meeting.is_being_revised() || meeting.stage() == Stage::Confirmed;
    let what = if is_revision { "The revision" } else { "It" };
    if let Some(why) = meeting.setback() {
        print_line(format_args!("{what} was given up: {why}."))?;
    }
    if meeting.stage() == Stage::Asking && meeting.setback().is_none() {
        let deadline = show(asked.deadline, zone);
        print_line(format_args!("{what} lapses at {deadline} unless it is committed."))?;
    }
    Ok(ways_on(file).iter().try_for_each(print_line)?)
}

/// What the organizer can do next.
fn ways_on(file: &MeetingFile) -> Vec<String> {
    let meeting = &file.record.meeting;
    let command = |verb: &str| format!("`schcp meet {verb} {}`", file.reference());
    let resume = command("resume");
    let has_dropouts = !meeting.dropouts().is_empty();
    let has_unreachable = !meeting.unreachable().is_empty();

    let mut lines = Vec::new();
    match (meeting.stage(), meeting.setback()) {
        (Stage::Asking, None) if file.record.agent.is_some() => lines.push(format!(
            "Your assistant's server commits it after the last yes, while it runs. So does {resume}."
        )),
        (Stage::Asking, None) => lines.push(format!(
            "{resume} commits it after the last yes. With --wait, that keeps asking."
        )),
        (Stage::Asking | Stage::Cancelling, _) => {
            lines.push(format!("Run {resume} until every calendar has heard."))
        }
        (Stage::Confirmed, _) if has_dropouts => {
            lines.push("It still stands for the others, and needs nothing more to go ahead.".into());
            lines.push(format!("{} with --at asks them to another time.", command("again")));
            lines.push(format!("{} calls it off.", command("cancel")));
        }
        (Stage::Cancelled, Some(_)) if has_dropouts => {
            lines.push(format!("{} asks the others without them.", command("again")))
        }
        (Stage::Cancelled, Some(_)) => lines.push(format!("{} asks them again.", command("again"))),
        (Stage::Confirmed | Stage::Cancelled, _) => {}
    }
    if meeting.stage() == Stage::Cancelled && (has_unreachable || !meeting.is_whole()) {
        lines.push(
            "Where it was refused or not heard, that calendar's owner must cancel it.".into(),
        );
    } else if has_unreachable {
        lines.push(format!("If a host is gone for good, {} ends the meeting.", command("close")));
    }
    lines
}

/// A meeting's file, and the terms that it is listed under.
struct Listed {
    file: MeetingFile,
    contract: Contract,
}

impl Listed {
    fn of(file: MeetingFile) -> anyhow::Result<Self> {
        let contract = file.record.meeting.standing_contract()?;
        Ok(Self { file, contract })
    }
}

pub(super) fn list(common: &Common) -> anyhow::Result<Exit> {
    let mut files = Vec::new();
    let mut exit = Exit::Yes;
    for file in MeetingFile::all()? {
        match file.and_then(Listed::of) {
            Ok(listed) => files.push(listed),
            Err(error) => {
                warn(format_args!("error: {error:#}"));
                exit = Exit::Unreadable;
            }
        }
    }
    for draft in DraftFile::all()? {
        or_warn(draft, &mut exit);
    }
    files.sort_by_key(|listed| listed.contract.claims().slot.start);
    if common.json {
        let rows: anyhow::Result<Vec<_>> =
            files.iter().map(|listed| as_json(&listed.file)).collect();
        print_json(&rows?)?;
        return Ok(exit);
    }
    let drafts = DraftFile::waiting()?;
    for file in &drafts {
        let draft = &file.record.draft;
        print_line(format_args!(
            "{}  {}  {} waits for `{}`",
            file.reference(),
            show_slot(draft.slot(), common.zone()?),
            draft.plan().title,
            file.sign_command()
        ))?;
    }
    if files.is_empty() && drafts.is_empty() {
        print_line("You organize no meetings here.")?;
    }
    for Listed { file, contract } in files {
        let when = show_slot(contract.claims().slot, common.zone()?);
        let title = &contract.claims().title;
        print_line(format_args!(
            "{}  {when}  {title} {}",
            file.reference(),
            stage(&file.record.meeting)
        ))?;
    }
    Ok(exit)
}

pub(crate) fn stage(meeting: &Meeting) -> &'static str {
    let is_doomed = meeting.obstacle(system::now()).is_some();
    match meeting.stage() {
        Stage::Asking if is_doomed && meeting.is_being_revised() => {
            "has a revision that has failed"
        }
        Stage::Asking if is_doomed => "has failed",
        Stage::Asking if meeting.is_being_revised() => "stands, while its revision waits",
        Stage::Asking => "waits",
        Stage::Confirmed if !meeting.is_whole() => "has lost a member",
        Stage::Confirmed => "is confirmed",
        Stage::Cancelling => "is being cancelled",
        Stage::Cancelled if !meeting.unreachable().is_empty() => "is closed",
        Stage::Cancelled => "is cancelled",
    }
}

pub(crate) fn as_json(file: &MeetingFile) -> anyhow::Result<Value> {
    let meeting = &file.record.meeting;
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
