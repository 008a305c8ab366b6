//! What the calendars of all of a server's hosts share, and one refresh from start to end.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use canonical_jose::Sha256Digest;
use schcp_engine::{CalendarLocation, CalendarSource, Topic};
use schcp_types::{Duration, Timestamp};
use tokio::sync::{Notify, Semaphore};
use tokio::task::JoinSet;

use super::read::{Attempt, Versioned};
use super::roster::Roster;
use super::turns::{Pace, ServerLanes, Turn};
use super::watched::{Now, Plan, Watched};
use super::{CalendarError, CalendarFigures, Reading};
use crate::server::news::enqueue_notices;
use crate::server::outbound::Outbound;
use crate::server::{MonotonicClock, Settings};
use crate::store::{Kind, Tx};
use crate::{Clock, Store, StoreError};

/// So that ten thousand calendars that start together leave the store's queue to guests.
const MAX_TRANSACTIONS: usize = 64;
/// For how long the store remembers that an owner was told of a stale calendar.
const TOLD_FOR: Duration = Duration::days(366);

/// A server has one, which outlives its hosts.
pub(in crate::server) struct Fetcher {
    store: Store,
    transactions: Semaphore,
    outbound: Outbound,
    clock: Clock,
    monotonic: MonotonicClock,
    lanes: ServerLanes,
    roster: Mutex<Roster>,
    has_newcomers: Notify,
}

impl Fetcher {
    pub(in crate::server) fn new(
        store: Store,
        outbound: Outbound,
        settings: &Settings,
    ) -> Arc<Self> {
        Arc::new(Self {
            store,
            transactions: Semaphore::new(MAX_TRANSACTIONS),
            outbound,
            clock: settings.clock.clone(),
            monotonic: settings.monotonic.clone(),
            lanes: ServerLanes::new(),
            roster: Mutex::default(),
            has_newcomers: Notify::new(),
        })
    }

    /// Looks at every calendar once, and waits for those that are due to be read.
    pub(in crate::server) async fn refresh_all(self: &Arc<Self>) {
        let mut under_way = JoinSet::new();
        let all = self.roster().all();
        self.start_what_is_due(all, &mut under_way);
        under_way.join_all().await;
    }

    /// Reads each new calendar at once, and looks at some of the others every `tick`, for ever.
    pub(in crate::server) async fn keep_fresh(self: &Arc<Self>, tick: Duration) {
        let mut under_way = JoinSet::new();
        let mut ticks = tokio::time::interval(tick.into());
        ticks.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
        loop {
            let calendars = tokio::select! {
                () = self.has_newcomers.notified() => self.roster().take_newcomers(),
                _ = ticks.tick() => self.roster().next_visits(),
            };
            while under_way.try_join_next().is_some() {}
            self.start_what_is_due(calendars, &mut under_way);
        }
    }

    pub(in crate::server) fn figures(&self) -> CalendarFigures {
        let all = self.roster().all();
        let instant = self.now().instant;
        let mut figures = CalendarFigures::default();
        for watched in all {
            watched.count_in(&mut figures, instant);
        }
        figures
    }

    pub(super) fn now(&self) -> Now {
        Now { time: (self.clock)(), instant: (self.monotonic)() }
    }

    pub(super) fn watch(&self, plan: Plan) -> Arc<Watched> {
        let watched = self.roster().watch(plan, self.now().instant);
        self.has_newcomers.notify_one();
        watched
    }

    /// Starts a task for each that needs one, so that a slow one holds up no other.
    fn start_what_is_due(self: &Arc<Self>, calendars: Vec<Arc<Watched>>, tasks: &mut JoinSet<()>) {
        let instant = self.now().instant;
        for watched in calendars {
            watched.log_if_stale(instant);
            let Some(claim) = watched.claim() else { continue };
            let is_due = watched.is_due(instant);
            if !is_due && !watched.owner_is_to_be_told(instant) {
                continue;
            }
            let fetcher = self.clone();
            tasks.spawn(async move {
                if is_due {
                    fetcher.refresh(&watched).await;
                } else {
                    // Another node may have a newer copy.
                    fetcher.load_stored(&watched).await;
                }
                fetcher.tell_owner_if_stale(&watched).await;
                drop(claim);
            });
        }
    }

    async fn refresh(&self, watched: &Watched) {
        // Before the wait for a turn, so that a restarted host serves at once. A file is quick to
        // read, and may have changed while the host was down.
        if watched.is_untried() && is_url(&watched.plan.source) {
            self.load_stored(watched).await;
        }
        let pace = if watched.is_failing() { Pace::Failing } else { Pace::Healthy };
        if self.fetch(watched, pace).await.is_err() {
            // Only a fetch in the healthy lane ever has to make way.
            let _ = self.fetch(watched, Pace::Slow).await;
        }
    }

    /// Reads a calendar and notes the outcome. It is an error only if it had to make way first.
    async fn fetch(&self, watched: &Watched, pace: Pace) -> Result<(), CalendarError> {
        let Plan { source, scope, .. } = &watched.plan;
        let mut turn = Turn::default();
        if is_url(source) {
            turn = Turn::wait(&watched.host_lanes, &self.lanes, pace).await;
        }
        let began = self.now();
        let file_stamp = watched.file_stamp();
        let earlier = watched.last_good();
        let attempt = Attempt { source, scope, earlier: earlier.as_deref(), now: began.time };
        match attempt.run(|| self.outbound.client(), turn).await {
            Ok(content) => {
                let content = Arc::new(content);
                watched.succeeded(content.clone(), began.instant, file_stamp);
                self.keep(watched, content).await;
            }
            Err(error) if error == CalendarError::made_way() => return Err(error),
            Err(error) => {
                // Another node may have had more luck.
                self.load_stored(watched).await;
                watched.failed(error, self.now().instant, file_stamp);
            }
        }
        Ok(())
    }

    /// The store reports its own failure, and the calendar itself is tried all the same.
    async fn load_stored(&self, watched: &Watched) {
        let host = watched.plan.host.clone();
        let id = stored_id(&watched.plan.source);
        let time = self.now().time;
        let stored = self.transact(move |tx| tx.record(&host, Kind::Calendar, &id, time));
        if let Ok(Some(reading)) = stored.await {
            watched.consider_stored(reading, self.now());
        }
    }

    /// The store reports its own failure, and this node has its copy meanwhile.
    async fn keep(&self, watched: &Watched, content: Arc<Versioned>) {
        let host = watched.plan.host.clone();
        let id = stored_id(&watched.plan.source);
        let read_at = content.reading.read_at;
        let kept = self.transact(move |tx| {
            let reading = &content.reading;
            tx.keep_record(&host, Kind::Calendar, &id, reading, reading.known_until)
        });
        if kept.await.is_ok() {
            watched.was_stored(read_at);
        }
    }

    /// Every node sees a calendar go stale. The store notes the last good copy that the owner was
    /// told of, so they hear once for each.
    async fn tell_owner_if_stale(&self, watched: &Watched) {
        let now = self.now();
        if !watched.owner_is_to_be_told(now.instant) {
            return;
        }
        let topic = Topic::StaleCalendar(watched.status(&(now.time..now.time), now).into());
        let host = watched.plan.host.clone();
        let channels = watched.plan.owner_channels.clone();
        let id = stored_id(&watched.plan.source);
        let told = self.transact(move |tx| {
            let note_id = format!("{id} stale");
            if !tx.try_lock_outbox(&host)? {
                return Ok(false);
            }
            let stored: Option<Reading> = tx.record(&host, Kind::Calendar, &id, now.time)?;
            let note = ToldStale { last_read_at: stored.map(|reading| reading.read_at) };
            if tx.record(&host, Kind::Calendar, &note_id, now.time)? == Some(note) {
                return Ok(true);
            }
            tx.keep_record(&host, Kind::Calendar, &note_id, &note, now.time + TOLD_FOR)?;
            enqueue_notices(tx, &host, &channels, &topic, now.time)?;
            Ok(true)
        });
        // If the store fails, or another node has the outbox, the next visit tries again.
        if told.await == Ok(true) {
            watched.owner_was_told();
        }
    }

    async fn transact<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Tx<'_>) -> Result<T, StoreError> + Send + 'static,
    ) -> Result<T, StoreError> {
        let _room = self.transactions.acquire().await;
        self.store.run(work).await
    }

    fn roster(&self) -> MutexGuard<'_, Roster> {
        self.roster.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The store's note that an owner was told of a stale calendar.
#[derive(Clone, Copy, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
struct ToldStale {
    /// When its last good copy was read, if it has ever had one.
    last_read_at: Option<Timestamp>,
}

fn is_url(source: &CalendarSource) -> bool {
    matches!(source.location, CalendarLocation::Url(_))
}

/// One URL can show each user another calendar, and `email` changes what is busy in it.
pub(super) fn stored_id(source: &CalendarSource) -> String {
    let mut name = match &source.location {
        CalendarLocation::File(path) => path.as_os_str().as_encoded_bytes().to_vec(),
        CalendarLocation::Url(url) => url.as_str().into(),
    };
    if let Some(login) = &source.login {
        name.extend(format!("\nusername {}", login.username).bytes());
    }
    if let Some(email) = &source.email {
        name.extend(format!("\nemail {email}").bytes());
    }
    Sha256Digest::of(name).to_string()
}
