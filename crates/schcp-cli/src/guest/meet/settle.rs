//! `schcp meet resume`, `cancel`, `close` and `again`: bringing a meeting to an end.

use anyhow::ensure;
use clap::Args;
use cli_support::{Exit, print_json, print_line, warn};
use futures_util::future::join_all;
use schcp_client::{Organizer, Stage};

use super::drafts::DraftFile;
use super::file::{MeetingFile, MeetingRecord};
use super::standing::{Following, as_json, print, stage, stands};
use super::{Asking, Saved, Venue, agree, warn_of_clash};
use crate::guest::list::or_warn;
use crate::guest::options::Common;
use crate::{key_file, local_time, system};

#[derive(Args)]
pub(crate) struct Resume {
    /// The reference that `meet new` printed
    #[arg(required_unless_present = "all")]
    meeting: Option<String>,
    /// Every meeting that is not settled; with none, print nothing, which suits a timer
    #[arg(long, conflicts_with = "meeting")]
    all: bool,
    #[command(flatten)]
    following: Following,
}

impl Resume {
    pub(super) async fn run(self) -> anyhow::Result<Exit> {
        let Some(reference) = &self.meeting else {
            return self.resume_all().await;
        };
        let (organizer, file) = open(reference, &self.following.common).await?;
        self.following.follow(&organizer, file).await
    }

    /// All at once, so that one meeting's silent host cannot make another miss its deadline.
    async fn resume_all(&self) -> anyhow::Result<Exit> {
        let mut exit = Exit::Yes;
        let mut unsettled = Vec::new();
        for file in MeetingFile::all()? {
            let file = or_warn(file, &mut exit);
            unsettled.extend(file.filter(|it| it.record.meeting.needs_advancing(system::now())));
        }
        let advancing = unsettled.iter().map(async |file| {
            let (organizer, file) = open(&file.reference(), &self.following.common).await?;
            anyhow::Ok(self.following.advance(&organizer, file).await?.unlocked())
        });

        let mut rows = Vec::new();
        for outcome in join_all(advancing).await {
            let Some(file) = or_warn(outcome, &mut exit) else { continue };
            exit = exit.max(stands(&file.record.meeting).into());
            if self.following.common.json {
                rows.push(as_json(&file)?);
            } else {
                print(&file, &self.following.common)?;
            }
        }
        if self.following.common.json {
            print_json(&rows)?;
        }
        Ok(exit)
    }
}

/// The meeting with this reference, once no other run has it, and its organizer.
pub(super) async fn open(
    reference: &str,
    common: &Common,
) -> anyhow::Result<(Organizer, MeetingFile)> {
    let file = MeetingFile::open_named(reference).await?;
    let (client, _) = common.client(file.routes()?).await?;
    let organizer = Organizer::new(client, key_file::read_private(file.key())?)?;
    Ok((organizer, file))
}

impl Saved {
    pub(super) async fn cancel(self) -> anyhow::Result<Exit> {
        if let Some(draft) = DraftFile::open_unsigned(&self.meeting).await? {
            return draft.discard(&self.following.common).await;
        }
        let (organizer, mut file) = self.open().await?;
        file.record.meeting.call_off();
        file.write()?;
        let file = self.following.advance(&organizer, file).await?;
        print(&file, &self.following.common)?;
        let meeting = &file.record.meeting;
        Ok((meeting.stage() == Stage::Cancelled && meeting.is_whole()).into())
    }
}

#[derive(Args)]
pub(crate) struct Close {
    /// The reference that `meet new` printed
    meeting: String,
    #[command(flatten)]
    common: Common,
}

impl Close {
    pub(super) async fn run(self) -> anyhow::Result<Exit> {
        let (organizer, mut file) = open(&self.meeting, &self.common).await?;
        file.record.meeting.call_off();
        file.write()?;
        organizer.advance(&mut file.record.meeting).await?;
        file.record.meeting.close();
        file.write()?;
        print(&file, &self.common)?;
        Ok(Exit::Yes)
    }
}

#[derive(Args)]
pub(crate) struct Again {
    #[command(flatten)]
    saved: Saved,
    /// The start [default: the same]
    #[arg(long, value_name = "TIME")]
    at: Option<String>,
    #[command(flatten)]
    venue: Venue,
    #[command(flatten)]
    asking: Asking,
}

impl Again {
    pub(super) async fn run(self) -> anyhow::Result<Exit> {
        let following = &self.saved.following;
        let zone = following.common.zone()?;
        let asked = self.at.as_deref().map(|time| local_time::parse(time, zone)).transpose()?;
        let (organizer, mut old) = self.saved.open().await?;
        organizer.advance(&mut old.record.meeting).await?;
        old.write()?;

        let meeting = &old.record.meeting;
        let reference = old.reference();
        let old_start = meeting.standing_contract()?.claims().slot.start;
        let start = asked.unwrap_or(old_start);
        if !meeting.is_off() {
            ensure!(
                !meeting.dropouts().is_empty(),
                "nobody has dropped out; `schcp meet revise {reference}` changes it"
            );
            ensure!(
                start != old_start,
                "it still stands for the others at that time; give --at to move it"
            );
        }
        let mut plan = meeting.plan_again(start, self.asking.deadline(start, zone)?)?;
        if let Some(place) = self.venue.place() {
            plan = plan.with_place(place);
        }
        let invitees = organizer.find_again(&meeting.remaining()?).await?;
        let draft = organizer.draft(&invitees, plan).await?;
        warn_of_clash(draft.contract()?.claims().slot)?;
        if !meeting.is_off() {
            warn(format_args!(
                "This takes the place of the meeting {reference}, which it cancels."
            ));
        }
        let Some(meeting) = agree(&self.asking.agreement, draft, zone).await? else {
            return Ok(Exit::No);
        };

        let record = MeetingRecord { agent: None, meeting };
        let (_, routes) = following.common.client(old.routes()?).await?;
        let new = MeetingFile::create_for(record, &routes, old.key().into()).await?;
        if !old.record.meeting.is_off() {
            old.record.meeting.call_off();
            old.write()?;
            organizer.advance(&mut old.record.meeting).await?;
            old.write()?;
        }
        if !following.common.json {
            let stage = stage(&old.record.meeting);
            print_line(format_args!("Meeting {reference} {stage}."))?;
        }
        drop(old);
        following.follow(&organizer, new).await
    }
}
