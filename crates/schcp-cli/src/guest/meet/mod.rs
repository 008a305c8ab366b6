//! `schcp meet`

mod drafts;
mod file;
mod members;
mod settle;
mod standing;

use clap::{Args, Subcommand};
use cli_support::{Exit, print_json, warn};
use schcp_client::{Commitments, Draft, Meeting, Organizer, Plan, Revision};
use schcp_types::{
    AvailableSlot, Duration, Label, Note, Place, PlaceKind, Slot, Timestamp, UnixTime, Zone,
};

use self::drafts::Sign;
pub(super) use self::drafts::{DraftFile, DraftRecord};
pub(super) use self::file::MeetingFile;
use self::file::MeetingRecord;
pub(super) use self::members::Members;
use self::settle::{Again, Close, Resume};
use self::standing::{Following, list};
pub(super) use self::standing::{LONGEST_PAUSE, PAUSE_STEP, as_json, stage};
use super::booking_file::BookingFile;
use super::display::{contract_lines, print_slots, show_terms};
use super::options::{Common, Window};
use super::person::Agreement;
use crate::home::OwnKey;
use crate::{key_file, local_time, system};

const USUAL_PATIENCE: Duration = Duration::days(2);

#[derive(Subcommand)]
pub(crate) enum Meet {
    /// List the times that are free at every calendar, and clear of your own bookings
    Slots(Slots),
    /// Hold a time at every calendar, and ask each member
    New(Box<New>),
    /// Read and sign a meeting that your assistant drafted
    Sign(Sign),
    /// See who has answered; commit if all have accepted, or cancel if it cannot happen
    Resume(Resume),
    /// Ask the members about a new time or title
    Revise(Revise),
    /// Ask the same members to a new meeting, without any who dropped out
    Again(Box<Again>),
    /// Cancel it at every calendar
    Cancel(Saved),
    /// Cancel it where that can be done, and give up on a host that is gone for good
    Close(Close),
    /// List the meetings that you organize, as last seen
    List(Common),
}

impl Meet {
    pub(crate) async fn run(self) -> anyhow::Result<Exit> {
        match self {
            Self::Slots(slots) => slots.run().await,
            Self::New(new) => new.run().await,
            Self::Sign(sign) => sign.run().await,
            Self::Resume(resume) => resume.run().await,
            Self::Revise(revise) => revise.run().await,
            Self::Again(again) => again.run().await,
            Self::Cancel(saved) => saved.cancel().await,
            Self::Close(close) => close.run().await,
            Self::List(common) => list(&common),
        }
    }
}

#[derive(Args)]
pub(crate) struct Slots {
    #[command(flatten)]
    members: Members,
    #[command(flatten)]
    window: Window,
    #[command(flatten)]
    key: OwnKey,
    #[command(flatten)]
    common: Common,
}

impl Slots {
    async fn run(self) -> anyhow::Result<Exit> {
        let zone = self.common.zone()?;
        let (client, _) = self.common.client(Vec::new()).await?;
        let window = self.window.resolve(zone, client.now())?;
        let invitees = self.members.find(&client).await?;
        let organizer = Organizer::new(client, key_file::read_private(&self.key.path()?)?)?;
        let mut slots = organizer.common_slots(&invitees, window).await?;
        let commitments = commitments()?;
        slots.retain(|&slot| !commitments.clashes_with(slot));
        let free: Vec<_> =
            slots.iter().map(|&slot| AvailableSlot { slot, price: None, total: None }).collect();
        if self.common.json { print_json(&slots) } else { print_slots(&free, zone) }?;
        Ok(Exit::Yes)
    }
}

#[derive(Args)]
pub(crate) struct New {
    #[command(flatten)]
    members: Members,
    /// What the meeting is
    #[arg(long)]
    title: Label,
    /// The start, such as "2027-06-07 09:00" [default: the first common time, an hour or more ahead]
    #[arg(long, value_name = "TIME")]
    at: Option<String>,
    #[command(flatten)]
    venue: Venue,
    /// Let no rule answer for a person
    #[arg(long)]
    person_required: bool,
    #[command(flatten)]
    key: OwnKey,
    #[command(flatten)]
    asking: Asking,
    #[command(flatten)]
    following: Following,
}

impl New {
    async fn run(self) -> anyhow::Result<Exit> {
        let common = &self.following.common;
        let zone = common.zone()?;
        let asked = self.at.as_deref().map(|time| local_time::parse(time, zone)).transpose()?;
        let (client, routes) = common.client(Vec::new()).await?;
        let invitees = self.members.find(&client).await?;
        let key = self.key.path()?;
        let organizer = Organizer::new(client, key_file::read_private(&key)?)?;

        let soon = system::now() + Duration::minutes(60);
        let start = match asked {
            Some(start) => Some(start),
            None => {
                let free =
                    organizer.common_slots(&invitees, soon..soon + Duration::days(30)).await?;
                let commitments = commitments()?;
                free.iter().find(|&&slot| !commitments.clashes_with(slot)).map(|slot| slot.start)
            }
        };
        let Some(start) = start else {
            warn(
                "No time is free for everyone in the next 30 days. `schcp meet slots` can look further.",
            );
            return Ok(Exit::No);
        };
        let plan = Plan::new(self.title, start, self.asking.deadline(start, zone)?)
            .with_place(self.venue.place())
            .with_person_required(self.person_required);
        let draft = organizer.draft(&invitees, plan).await?;
        warn_of_clash(draft.contract()?.claims().slot)?;
        let Some(meeting) = agree(&self.asking.agreement, draft, zone).await? else {
            return Ok(Exit::No);
        };
        let record = MeetingRecord { agent: None, meeting };
        let file = MeetingFile::create_for(record, &routes, key).await?;
        self.following.follow(&organizer, file).await
    }
}

#[derive(Args)]
#[command(group = clap::ArgGroup::new("change").required(true).multiple(true))]
pub(crate) struct Revise {
    #[command(flatten)]
    saved: Saved,
    /// The new start
    #[arg(long, value_name = "TIME", group = "change")]
    at: Option<String>,
    /// The new title
    #[arg(long, group = "change")]
    title: Option<Label>,
    #[command(flatten)]
    asking: Asking,
}

impl Revise {
    async fn run(self) -> anyhow::Result<Exit> {
        let zone = self.saved.following.common.zone()?;
        let start = self.at.as_deref().map(|time| local_time::parse(time, zone)).transpose()?;
        let (organizer, mut file) = self.saved.open().await?;
        // An earlier revision may be ready to settle.
        if file.record.meeting.is_being_revised() {
            organizer.advance(&mut file.record.meeting).await?;
            file.write()?;
        }
        let current = file.record.meeting.contract()?.claims().slot.start;
        let first_start = start.unwrap_or(current).min(current);
        let deadline = self.asking.deadline(first_start, zone)?;
        let revision = Revision::new(deadline).with_title(self.title).with_start(start);
        let draft = organizer.draft_revision(&file.record.meeting, revision).await?;
        let Some(meeting) = agree(&self.asking.agreement, draft, zone).await? else {
            return Ok(Exit::No);
        };
        file.record.meeting = meeting;
        file.write()?;
        self.saved.following.follow(&organizer, file).await
    }
}

#[derive(Args)]
pub(crate) struct Saved {
    /// The reference that `meet new` printed
    meeting: String,
    #[command(flatten)]
    following: Following,
}

impl Saved {
    async fn open(&self) -> anyhow::Result<(Organizer, MeetingFile)> {
        settle::open(&self.meeting, &self.following.common).await
    }
}

#[derive(Args)]
struct Asking {
    /// When it lapses unless all have accepted [default: in two days, or at the start]
    #[arg(long, value_name = "TIME")]
    answer_by: Option<String>,
    #[command(flatten)]
    agreement: Agreement,
}

impl Asking {
    fn deadline(&self, start: Timestamp, zone: Zone) -> anyhow::Result<Timestamp> {
        deadline(self.answer_by.as_deref(), start, zone)
    }
}

#[derive(Args)]
pub(super) struct Venue {
    /// The name of the place [default: the business, if one is a member]
    #[arg(long, value_name = "NAME")]
    pub(super) place: Option<Label>,
    /// The address of the place
    #[arg(long)]
    pub(super) address: Option<Note>,
}

impl Venue {
    pub(super) fn place(self) -> Option<Place> {
        let is_named = self.place.is_some() || self.address.is_some();
        let place = Place { kind: PlaceKind::Elsewhere, name: self.place, address: self.address };
        is_named.then_some(place)
    }
}

/// When a meeting at `start` lapses unless all have accepted.
pub(super) fn deadline(
    typed: Option<&str>,
    start: Timestamp,
    zone: Zone,
) -> anyhow::Result<Timestamp> {
    if let Some(time) = typed {
        return local_time::parse(time, zone);
    }
    // In whole seconds.
    let usual = UnixTime::from(system::now() + USUAL_PATIENCE).instant();
    Ok(usual.min(start))
}

/// The times that the person's saved bookings and meetings keep.
pub(super) fn commitments() -> anyhow::Result<Commitments> {
    let mut commitments = Commitments::default();
    for file in BookingFile::all()?.into_iter().flatten() {
        commitments.add_booking(&file.record.booking);
    }
    for file in MeetingFile::all()?.into_iter().flatten() {
        commitments.add_meeting(&file.record.meeting);
    }
    Ok(commitments)
}

fn warn_of_clash(slot: Slot) -> anyhow::Result<()> {
    if commitments()?.clashes_with(slot) {
        warn("This overlaps something that you have booked. `schcp show` lists it.");
    }
    Ok(())
}

/// The meeting if the person agrees to the draft, which is otherwise abandoned.
async fn agree(agreement: &Agreement, draft: Draft, zone: Zone) -> anyhow::Result<Option<Meeting>> {
    let contract = draft.contract()?;
    let offers: Vec<_> = draft.offers().collect();
    for (offer, host) in offers.iter().filter(|(offer, _)| offer.claims().total.is_some()) {
        show_terms(offer, host, zone);
    }
    warn(&contract.claims().title);
    contract_lines(&contract, zone).iter().for_each(warn);
    match agreement.seek("Ask them?".into(), &offers).await {
        Some(approved) => Ok(Some(draft.agree(approved))),
        None => {
            draft.abandon().await;
            warn("Nobody was asked.");
            Ok(None)
        }
    }
}
