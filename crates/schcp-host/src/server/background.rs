//! What a host does when nobody is asking: deadlines, webhooks, mail, calendars and erasure.

use schcp_types::Duration;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, sleep_until, timeout, timeout_at};

use super::outbox::Sender;
use super::per_host::PerHost;
use super::{CalendarFigures, Server, Shared};
use crate::StoreError;

const TICK: Duration = Duration::seconds(1);
const TIDY_EVERY: Duration = Duration::minutes(1);

impl Server {
    /// Does for ever what [`catch_up`](Self::catch_up), [`tidy`](Self::tidy) and
    /// [`refresh_calendars`](Self::refresh_calendars) do once.
    ///
    /// [`serve`](Self::serve) runs it. Whoever mounts a router must run it too.
    pub async fn keep_up(self) {
        let report = |outcome: Result<(), StoreError>| {
            outcome.unwrap_or_else(|error| tracing::error!(%error, "cannot do what is due"))
        };
        let tidying = async {
            loop {
                report(self.tidy().await);
                sleep(TIDY_EVERY.into()).await;
            }
        };
        let lapsing = async {
            let mut lapses = PerHost::new();
            loop {
                let next_tick = Instant::now() + TICK.into();
                report(self.0.find_overdue(&mut lapses).await);
                while let Ok(Some(lapsed)) = timeout_at(next_tick, lapses.next()).await {
                    report(lapsed);
                }
                sleep_until(next_tick).await;
            }
        };
        let sending = async {
            let mut sender = Sender::new(self.0.clone());
            loop {
                let next_tick = Instant::now() + TICK.into();
                report(send_until(&mut sender, next_tick).await);
                sleep_until(next_tick).await;
            }
        };
        let calling_backends = async {
            let mut in_flight = JoinSet::new();
            let mut leases = PerHost::new();
            loop {
                let next_tick = Instant::now() + TICK.into();
                let now = (self.0.settings.clock)();
                report(self.0.find_backend_work(now, &mut leases).await);
                while let Ok(Some(leased)) = timeout_at(next_tick, leases.next()).await {
                    report(leased.map(|leased| self.0.start_calls(leased, &mut in_flight)));
                }
                pause(&mut in_flight).await;
            }
        };
        let reading = self.0.fetcher.keep_fresh(TICK);
        tokio::join!(tidying, lapsing, sending, calling_backends, reading);
    }

    /// Reads each of the owners' calendars that is new, has changed on disk, or is due again.
    pub async fn refresh_calendars(&self) {
        self.0.fetcher.refresh_all().await;
    }

    /// How those calendars stand on this node.
    pub fn calendar_figures(&self) -> CalendarFigures {
        self.0.fetcher.figures()
    }

    /// Applies the deadlines that have come, and tries once each webhook, mail and call to a backend that is due.
    ///
    /// # Errors
    ///
    /// If the store fails.
    pub async fn catch_up(&self) -> Result<(), StoreError> {
        let mut lapses = PerHost::new();
        self.0.find_overdue(&mut lapses).await?;
        while let Some(lapsed) = lapses.next().await {
            lapsed?;
        }

        let mut sender = Sender::new(self.0.clone());
        sender.look().await?;
        while sender.advance().await? || sender.wait_for_an_attempt().await {}

        // What fails is put off until after this, so each is tried once.
        let due_by = (self.0.settings.clock)();
        loop {
            let mut in_flight = JoinSet::new();
            let mut leases = PerHost::new();
            self.0.find_backend_work(due_by, &mut leases).await?;
            while let Some(leased) = leases.next().await {
                self.0.start_calls(leased?, &mut in_flight);
            }
            if in_flight.join_all().await.is_empty() {
                return Ok(());
            }
        }
    }

    /// Erases all that is due: personal details past their retention, old answers, holds and nonces.
    ///
    /// After the clock has jumped, or the store was long unserved, it erases nothing for an hour.
    ///
    /// # Errors
    ///
    /// If the store fails.
    pub async fn tidy(&self) -> Result<(), StoreError> {
        let Shared { store, timekeeper, rates, .. } = &*self.0;
        rates.forget_idle();
        self.0.compare_clocks().await?;
        if let Some(now) = timekeeper.trusted_now() {
            store.run(move |tx| tx.forget_nonces(now)).await?;
            store.run(move |tx| tx.sweep_queues(now)).await?;
            while store.run(move |tx| tx.sweep(now)).await? > 0 {}
        }
        store.scrub().await;
        Ok(())
    }
}

impl Shared {
    pub(super) async fn compare_clocks(&self) -> Result<(), StoreError> {
        let timekeeper = self.timekeeper.clone();
        self.store.run(move |tx| timekeeper.compare(tx)).await
    }
}

/// Sends what is due now, until that is done or it is time to look again.
async fn send_until(sender: &mut Sender, next_tick: Instant) -> Result<(), StoreError> {
    sender.look().await?;
    loop {
        let has_advanced = sender.advance().await?;
        if next_tick <= Instant::now() {
            return Ok(());
        }
        if !has_advanced && timeout_at(next_tick, sender.wait_for_an_attempt()).await != Ok(true) {
            return Ok(());
        }
    }
}

/// Waits for a tick, or until half the tasks have ended. So a slow one holds up no other, and a
/// backlog is taken from the store in batches.
async fn pause(in_flight: &mut JoinSet<()>) {
    if in_flight.is_empty() {
        return sleep(TICK.into()).await;
    }
    let half = in_flight.len() / 2;
    let half_ended = async {
        while in_flight.len() > half {
            in_flight.join_next().await;
        }
    };
    // Either way, it is time to look again.
    let _ = timeout(TICK.into(), half_ended).await;
    while in_flight.try_join_next().is_some() {}
}
