//! One calendar as this node last saw it: which copy counts, for how long, and when to try again.
//!
//! Every interval is on the monotonic clock, so setting the time neither ages a copy nor revives one.

use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant, SystemTime};

use schcp_engine::{Blocked, CalendarLocation, CalendarSource};
use schcp_types::{CalendarStatus, HostId, Timestamp};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::fetcher::stored_id;
use super::read::Versioned;
use super::reading::unread_status;
use super::turns::Lanes;
use super::{CalendarError, CalendarFigures, Reading, Scope};
use crate::store::Channel;

const RETRY_EVERY: Duration = Duration::from_secs(60);

/// Both clocks, read together.
#[derive(Clone, Copy)]
pub(super) struct Now {
    pub(super) time: Timestamp,
    pub(super) instant: Instant,
}

/// All that decides how a calendar is read.
#[derive(PartialEq, Eq)]
pub(super) struct Plan {
    pub(super) host: HostId,
    pub(super) source: CalendarSource,
    pub(super) scope: Scope,
    pub(super) refresh: schcp_types::Duration,
    /// How its owner is told if it goes stale.
    pub(super) owner_channels: Vec<Channel>,
}

impl Plan {
    /// Whether a reading under one is true under the other.
    pub(super) fn reads_as(&self, other: &Self) -> bool {
        self.scope.zone == other.scope.zone && stored_id(&self.source) == stored_id(&other.source)
    }
}

/// When a file was changed, and its length.
pub(super) type FileStamp = Option<(SystemTime, u64)>;

pub(super) struct Watched {
    pub(super) plan: Plan,
    /// Shared with its host's other calendars.
    pub(super) host_lanes: Arc<Lanes>,
    state: Mutex<State>,
    /// Its one permit is held while it is being read.
    idle: Arc<Semaphore>,
}

#[derive(Default)]
struct State {
    last_good: Option<GoodCopy>,
    /// `None` until the first attempt has ended.
    last_attempt: Option<LastAttempt>,
    /// The date of the stored copy that was last written or judged. Judged again later, one
    /// from the future or from before the clock was set back would look younger than it is.
    stored_at: Option<Timestamp>,
    has_logged_stale: bool,
    has_told_owner: bool,
}

struct GoodCopy {
    content: Arc<Versioned>,
    blocked: Blocked,
    stale_at: Instant,
}

struct LastAttempt {
    error: Option<CalendarError>,
    next_at: Instant,
    file_stamp: FileStamp,
}

impl State {
    fn fresh_copy(&self, instant: Instant) -> Option<&GoodCopy> {
        self.last_good.as_ref().filter(|copy| instant < copy.stale_at)
    }

    fn error(&self) -> Option<&CalendarError> {
        self.last_attempt.as_ref()?.error.as_ref()
    }
}

impl Watched {
    pub(super) fn new(plan: Plan, host_lanes: Arc<Lanes>) -> Self {
        Self { plan, host_lanes, state: Mutex::default(), idle: Arc::new(Semaphore::new(1)) }
    }

    /// Starts from what was known under an `earlier` plan, and is still due to be read at once.
    pub(super) fn take_over_from(&self, earlier: &Self, instant: Instant) {
        let known = earlier.state();
        let mut state = self.state();
        if let Some(copy) = &known.last_good {
            // With no version it is fetched whole, as it must be if the horizon has grown.
            let content = Versioned { reading: copy.content.reading.clone(), version: None };
            let stale_at = copy.stale_at + self.stale_after() - earlier.stale_after();
            state.last_good = Some(self.good_copy(content.into(), stale_at));
        }
        if let Some(error) = known.error() {
            let error = Some(error.clone());
            state.last_attempt = Some(LastAttempt { error, next_at: instant, file_stamp: None });
        }
        state.stored_at = known.stored_at;
    }

    /// `None` while there is no copy that counts, and the first attempt may still bring one.
    pub(super) fn blocked(&self, instant: Instant) -> Option<Blocked> {
        let state = self.state();
        if let Some(copy) = state.fresh_copy(instant) {
            return Some(copy.blocked.clone());
        }
        state.last_attempt.as_ref()?;
        let all_time = Timestamp::from_unix_millis(0)..Timestamp::MAX;
        Some(Blocked::new(self.plan.source.resource.clone(), [all_time]))
    }

    pub(super) fn status(&self, window: &Range<Timestamp>, now: Now) -> CalendarStatus {
        let Plan { source, scope, .. } = &self.plan;
        let state = self.state();
        let error = state.error().map(ToString::to_string);
        let Some(copy) = state.fresh_copy(now.instant) else {
            let stale_copy = state.last_good.as_ref().map(|copy| copy.content.reading.read_at);
            return CalendarStatus { error, stale_copy, ..unread_status(source) };
        };
        let left = (copy.stale_at - now.instant).as_millis() as i64;
        CalendarStatus {
            error,
            counts_until: Some(Timestamp::from_unix_millis(now.time.unix_millis() + left)),
            ..copy.content.reading.status(source, now.time + scope.horizon, window)
        }
    }

    pub(super) fn count_in(&self, figures: &mut CalendarFigures, instant: Instant) {
        let state = self.state();
        figures.count += 1;
        match (state.fresh_copy(instant), &state.last_attempt) {
            (Some(_), _) => {}
            (None, Some(_)) => figures.stale += 1,
            (None, None) => figures.untried += 1,
        }
        if let Some(copy) = &state.last_good {
            let age = (instant + self.stale_after()).saturating_duration_since(copy.stale_at);
            figures.oldest_reading = figures.oldest_reading.max(age);
        }
    }

    /// The right to read it, unless it is being read.
    pub(super) fn claim(&self) -> Option<OwnedSemaphorePermit> {
        self.idle.clone().try_acquire_owned().ok()
    }

    pub(super) fn is_due(&self, instant: Instant) -> bool {
        let file_stamp = self.file_stamp();
        match &self.state().last_attempt {
            Some(last) => last.next_at <= instant || last.file_stamp != file_stamp,
            None => true,
        }
    }

    /// Of the file whose change makes it due at once: the calendar itself, or its password.
    pub(super) fn file_stamp(&self) -> FileStamp {
        let path = match &self.plan.source.location {
            CalendarLocation::File(path) => path,
            CalendarLocation::Url(_) => &self.plan.source.login.as_ref()?.password_file,
        };
        let file = path.metadata().ok()?;
        Some((file.modified().ok()?, file.len()))
    }

    pub(super) fn is_untried(&self) -> bool {
        self.state().last_attempt.is_none()
    }

    pub(super) fn is_failing(&self) -> bool {
        self.state().error().is_some()
    }

    pub(super) fn last_good(&self) -> Option<Arc<Versioned>> {
        self.state().last_good.as_ref().map(|copy| copy.content.clone())
    }

    /// Takes a copy from the store, if it will count for longer than the one in hand.
    pub(super) fn consider_stored(&self, reading: Reading, now: Now) {
        let mut state = self.state();
        let is_judged = state.stored_at.replace(reading.read_at) == Some(reading.read_at);
        if is_judged || reading.read_at > now.time || !reading.suits(&self.plan.scope) {
            return;
        }
        let age = now.time.since(reading.read_at).into();
        let stale_at = now.instant + self.stale_after().saturating_sub(age);
        let is_better = match &state.last_good {
            Some(held) => now.instant < stale_at && held.stale_at < stale_at,
            None => true,
        };
        if is_better {
            let content = Arc::new(Versioned { reading, version: None });
            state.last_good = Some(self.good_copy(content, stale_at));
            state.has_told_owner = false;
        }
    }

    pub(super) fn succeeded(&self, content: Arc<Versioned>, began: Instant, file_stamp: FileStamp) {
        let copy = self.good_copy(content, began + self.stale_after());
        let mut state = self.state();
        if state.error().is_some() {
            self.log_info("a calendar can be read again");
        }
        let flaws = copy.content.reading.flaw_count();
        let earlier_flaws = state.last_good.as_ref().map(|copy| copy.content.reading.flaw_count());
        if flaws > 0 && (earlier_flaws != Some(flaws) || state.last_attempt.is_none()) {
            self.log_warning("a calendar has flawed events; `schcp host calendars` says which");
        }
        let next_at = began + self.interval();
        state.last_attempt = Some(LastAttempt { error: None, next_at, file_stamp });
        state.last_good = Some(copy);
        state.has_logged_stale = false;
        state.has_told_owner = false;
    }

    pub(super) fn was_stored(&self, read_at: Timestamp) {
        self.state().stored_at = Some(read_at);
    }

    pub(super) fn failed(&self, error: CalendarError, ended: Instant, file_stamp: FileStamp) {
        let mut state = self.state();
        if state.error() != Some(&error) {
            // The cause can quote an event, so only the owner is shown it.
            self.log_warning("cannot read a calendar; `schcp host calendars` says why");
        }
        let next_at = ended + self.interval().min(RETRY_EVERY).max(error.pause);
        state.last_attempt = Some(LastAttempt { error: Some(error), next_at, file_stamp });
    }

    pub(super) fn log_if_stale(&self, instant: Instant) {
        let mut state = self.state();
        let is_stale = state.last_good.is_some() && state.fresh_copy(instant).is_none();
        if is_stale && state.error().is_some() && !state.has_logged_stale {
            state.has_logged_stale = true;
            self.log_warning("a calendar's last good copy is too old; its time is not offered");
        }
    }

    /// Whether it cannot be read and has no copy that counts, and this node has yet to say so.
    pub(super) fn owner_is_to_be_told(&self, instant: Instant) -> bool {
        let state = self.state();
        let is_stale = state.error().is_some() && state.fresh_copy(instant).is_none();
        is_stale && !state.has_told_owner && !self.plan.owner_channels.is_empty()
    }

    pub(super) fn owner_was_told(&self) {
        self.state().has_told_owner = true;
    }

    fn good_copy(&self, content: Arc<Versioned>, stale_at: Instant) -> GoodCopy {
        GoodCopy { blocked: content.reading.blocked(&self.plan.source), content, stale_at }
    }

    fn stale_after(&self) -> Duration {
        self.plan.source.stale_after.into()
    }

    /// However long `refresh` is, a healthy calendar is read again before its copy is stale.
    fn interval(&self) -> Duration {
        Duration::from(self.plan.refresh).min(self.stale_after() / 2)
    }

    fn log_warning(&self, message: &str) {
        tracing::warn!(host = self.plan.host.as_str(), calendar = %self.plan.source, "{message}");
    }

    fn log_info(&self, message: &str) {
        tracing::info!(host = self.plan.host.as_str(), calendar = %self.plan.source, "{message}");
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
