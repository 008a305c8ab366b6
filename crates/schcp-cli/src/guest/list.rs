//! `schcp show` with no reference: every booking and meeting, with news of those still to come.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Context;
use cli_support::{Exit, print_json, print_line, warn};
use futures_util::future::{join, join_all};
use schcp_client::{Booker, Client, Organizer, Standing};
use schcp_types::{Timestamp, Zone};
use serde_json::{Value, json};

use super::booking_file::BookingFile;
use super::meet::{self, MeetingFile};
use super::options::Common;
use super::saved::{Record, SavedFile};
use super::{person, report};
use crate::local_time::show_slot;
use crate::{key_file, system};

/// How long a list waits for all the hosts together.
const PATIENCE: Duration = Duration::from_secs(3);

/// Whether a list has news of one of its files.
pub(super) enum News {
    NotAsked,
    Heard,
    /// For this cause.
    Unheard(String),
}

pub(super) struct Listed<F> {
    pub(super) file: F,
    pub(super) news: News,
}

impl Listed<BookingFile> {
    pub(super) fn as_json(&self) -> Value {
        self.marked(report::as_json(&self.file), "booking")
    }

    pub(super) fn start(&self) -> Timestamp {
        self.file.record.booking.terms().slot.start
    }
}

impl<F> Listed<F> {
    pub(super) fn new(file: F) -> Self {
        Self { file, news: News::NotAsked }
    }

    fn marked(&self, mut json: Value, kind: &str) -> Value {
        json["kind"] = json!(kind);
        json["heard_now"] = json!(matches!(self.news, News::Heard));
        if let News::Unheard(cause) = &self.news {
            json["could_not_ask"] = json!(cause);
        }
        json
    }

    /// What ends a line about something that may have changed since it was last heard of.
    fn age(&self, has_ended: bool, heard_at: Option<Timestamp>, zone: Zone) -> String {
        let last_heard = report::last_heard(heard_at, zone);
        match self.news {
            News::Unheard(_) => format!(" ({last_heard}; the host could not be asked)"),
            News::NotAsked if !has_ended => format!(" ({last_heard})"),
            News::NotAsked | News::Heard => String::new(),
        }
    }
}

/// Asks the hosts about `listed`, which are all this booker's. [`save_news`] then saves it.
pub(super) async fn ask_about(booker: &Booker, mut listed: Vec<&mut Listed<BookingFile>>) {
    let bookings = listed.iter_mut().map(|listed| &mut listed.file.record.booking).collect();
    let outcomes = booker.refresh_all(bookings, PATIENCE).await;
    for (listed, outcome) in listed.into_iter().zip(outcomes) {
        listed.news = match outcome {
            Ok(()) => News::Heard,
            Err(error) => News::Unheard(error.to_string()),
        };
    }
}

/// Returns what could not be saved.
pub(super) fn save_news<R: Record>(
    listed: &mut [Listed<SavedFile<R>>],
    save: fn(&mut SavedFile<R>) -> anyhow::Result<()>,
) -> Vec<anyhow::Error> {
    let asked = listed.iter_mut().filter(|listed| !matches!(listed.news, News::NotAsked));
    asked.filter_map(|listed| listed.file.merge(save).err()).collect()
}

/// No if the host's account of anything still to come is not the person's.
pub(super) async fn print_list(common: &Common, key: Option<&Path>) -> anyhow::Result<Exit> {
    let zone = common.zone()?;
    let mut exit = Exit::Yes;
    let mut bookings = readable(BookingFile::all()?, &mut exit);
    let mut meetings = readable(MeetingFile::all()?, &mut exit);
    bookings.sort_by_key(Listed::start);
    ask_hosts(&mut bookings, &mut meetings, common, key).await;

    let mut unsaved = save_news(&mut bookings, BookingFile::keep);
    unsaved.extend(save_news(&mut meetings, MeetingFile::write));
    if let Some(error) = unsaved.first() {
        warn(format_args!("This is the hosts' latest word, but it is not all saved: {error:#}"));
    }
    let news = bookings.iter().map(|it| &it.news).chain(meetings.iter().map(|it| &it.news));
    warn_of_silence(news);

    let mut rows: Vec<_> = bookings.iter().map(|listed| booking_row(listed, zone)).collect();
    let meeting_rows = meetings.iter().map(|listed| meeting_row(listed, zone));
    for row in meeting_rows {
        rows.extend(or_warn(row, &mut exit));
    }
    rows.sort_by(|one, other| (one.start, &one.text).cmp(&(other.start, &other.text)));

    if common.json {
        print_json(&Vec::from_iter(rows.iter().map(|row| &row.json)))?;
    } else if rows.is_empty() {
        print_line("You have no bookings here.")?;
    } else {
        rows.iter().flat_map(|row| &row.text).try_for_each(print_line)?;
    }
    Ok(exit.max(rows.iter().all(|row| !row.needs_attention).into()))
}

fn readable<F>(files: Vec<anyhow::Result<F>>, exit: &mut Exit) -> Vec<Listed<F>> {
    files.into_iter().filter_map(|file| or_warn(file, exit)).map(Listed::new).collect()
}

pub(super) fn or_warn<T>(read: anyhow::Result<T>, exit: &mut Exit) -> Option<T> {
    if let Err(error) = &read {
        warn(format_args!("error: {error:#}"));
        *exit = Exit::Unreadable;
    }
    read.ok()
}

/// Each cause once, however many bookings it kept unheard.
fn warn_of_silence<'a>(news: impl Iterator<Item = &'a News>) {
    let mut causes = BTreeSet::new();
    for news in news {
        if let News::Unheard(cause) = news {
            causes.insert(cause);
        }
    }
    causes.into_iter().for_each(warn);
}

async fn ask_hosts(
    bookings: &mut [Listed<BookingFile>],
    meetings: &mut [Listed<MeetingFile>],
    common: &Common,
    key: Option<&Path>,
) {
    let now = system::now();
    let mut clients = Clients { common, by_routes: HashMap::new() };

    // Bookings that have the same key and routes share a booker, and so what it has discovered.
    let mut groups: BTreeMap<(PathBuf, Vec<String>), Vec<_>> = BTreeMap::new();
    for listed in bookings.iter_mut().filter(|it| it.file.record.booking.may_have_news(now)) {
        let key = key.unwrap_or(listed.file.key()).to_owned();
        groups.entry((key, listed.file.route_texts().into())).or_default().push(listed);
    }
    let mut booking_reads = Vec::new();
    for ((key, _), mut group) in groups {
        let client = clients.reaching(&group[0].file).await;
        match client.and_then(|client| person::booker(client, &key)) {
            Ok(booker) => booking_reads.push(async move { ask_about(&booker, group).await }),
            Err(error) => group.iter_mut().for_each(|listed| listed.news = unheard(&error)),
        }
    }

    let mut meeting_reads = Vec::new();
    for listed in meetings.iter_mut().filter(|it| it.file.record.meeting.is_to_come(now)) {
        let client = clients.reaching(&listed.file).await;
        meeting_reads.push(async move {
            listed.news = match ask_about_meeting(client, key, &mut listed.file).await {
                Ok(()) => News::Heard,
                Err(error) => unheard(&error),
            };
        });
    }
    join(join_all(booking_reads), join_all(meeting_reads)).await;
}

async fn ask_about_meeting(
    client: anyhow::Result<Client>,
    key: Option<&Path>,
    file: &mut MeetingFile,
) -> anyhow::Result<()> {
    let person = key_file::read_private(key.unwrap_or(file.key()))?;
    let organizer = Organizer::new(client?.with_attempts(2), person)?;
    let asking = tokio::time::timeout(PATIENCE, organizer.refresh(&mut file.record.meeting));
    Ok(asking.await.ok().context("a calendar did not answer in time")??)
}

fn unheard(error: &anyhow::Error) -> News {
    News::Unheard(format!("{error:#}"))
}

/// One client for each set of routes that files remember.
struct Clients<'a> {
    common: &'a Common,
    by_routes: HashMap<Vec<String>, Client>,
}

impl Clients<'_> {
    async fn reaching(&mut self, file: &SavedFile<impl Record>) -> anyhow::Result<Client> {
        if let Some(client) = self.by_routes.get(file.route_texts()) {
            return Ok(client.clone());
        }
        let (client, _) = self.common.client(file.routes()?).await?;
        self.by_routes.insert(file.route_texts().into(), client.clone());
        Ok(client)
    }
}

pub(super) struct Row {
    start: Timestamp,
    pub(super) text: Vec<String>,
    pub(super) json: Value,
    pub(super) needs_attention: bool,
}

pub(super) fn booking_row(listed: &Listed<BookingFile>, zone: Zone) -> Row {
    let booking = &listed.file.record.booking;
    let reference = listed.file.reference();
    let standing = booking.standing();
    let state = match standing {
        Standing::Booked(status) => status.to_string(),
        Standing::Held | Standing::Unanswered => "unanswered".into(),
        Standing::NeverBooked => "never booked".into(),
        Standing::Untraceable => "never answered, and untraceable".into(),
        Standing::Changed => "changed without your agreement here".into(),
        Standing::Contradicted => "not as the host signed it before".into(),
        Standing::Missing => "no longer known to the host".into(),
        Standing::Erased => "over".into(),
    };
    let when = show_slot(booking.terms().slot, zone);
    let age = listed.age(standing.has_ended(), booking.heard_at(), zone);
    let mark = if booking.is_agreed_here() { "" } else { " (not agreed on this device)" };
    let title = report::title(booking);
    let mut text = vec![format!("{reference}  {when}  {state}: {title}{mark}{age}")];

    let indent = " ".repeat(reference.len() + 2);
    if let Some(dispute) = booking.dispute() {
        text.push(format!(
            "{indent}{}  {}",
            report::own_side(booking),
            report::agreed_version(booking, zone)
        ));
        text.push(format!(
            "{indent}The host has   {}",
            report::hosts_version(booking, dispute, zone)
        ));
    }
    if standing.is_at_odds() || standing == Standing::Unanswered {
        text.push(format!("{indent}`schcp show {reference}` says more"));
    }
    let needs_attention = standing.is_at_odds() && booking.is_to_come(system::now());
    Row { start: listed.start(), text, json: listed.as_json(), needs_attention }
}

fn meeting_row(listed: &Listed<MeetingFile>, zone: Zone) -> anyhow::Result<Row> {
    let meeting = &listed.file.record.meeting;
    let contract = meeting.standing_contract();
    let contract = contract.with_context(|| listed.file.path().display().to_string())?;
    let terms = contract.claims();
    let has_ended = meeting.stage() == schcp_client::Stage::Cancelled;
    let line = format!(
        "{}  {}  meeting: {} {}{}",
        listed.file.reference(),
        show_slot(terms.slot, zone),
        terms.title,
        meet::stage(meeting),
        listed.age(has_ended, meeting.heard_at(), zone)
    );
    let mut json = listed.marked(meet::as_json(&listed.file)?, "meeting");
    json["heard_at"] = json!(meeting.heard_at());
    Ok(Row { start: terms.slot.start, text: vec![line], json, needs_attention: false })
}
