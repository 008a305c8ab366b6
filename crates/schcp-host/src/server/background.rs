//! What a host does when nobody is asking: deadlines, webhooks and erasure.

use std::sync::Arc;

use http::header::CONTENT_TYPE;
use public_http::Deadline;
use schcp_auth::{Nonce, header, sign_request};
use schcp_types::{Duration, VERSION};
use tokio::task::JoinSet;
use tokio::time::sleep;

use super::ledger::{Ledger, random, settle};
use super::{Server, Shared};
use crate::StoreError;
use crate::store::Delivery;

const TICK: Duration = Duration::seconds(1);
const TIDY_EVERY: Duration = Duration::minutes(1);
const ATTEMPT_TIMEOUT: Duration = Duration::seconds(10);
/// If a node dies during an attempt, the next comes after this.
const LEASE: Duration = Duration::seconds(30);
const LONGEST_WAIT: Duration = Duration::minutes(60);
const MAX_IN_FLIGHT: usize = 128;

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
        let sending = async {
            let mut in_flight = JoinSet::new();
            loop {
                report(self.0.start_what_is_due(&mut in_flight).await);
                // A slow receiver holds up its own event and no other.
                tokio::select! {
                    () = sleep(TICK.into()) => {}
                    Some(_) = in_flight.join_next() => while in_flight.try_join_next().is_some() {},
                }
            }
        };
        let reading = async {
            let mut under_way = JoinSet::new();
            loop {
                while under_way.try_join_next().is_some() {}
                self.0.start_reading(&mut under_way);
                sleep(TICK.into()).await;
            }
        };
        tokio::join!(tidying, sending, reading);
    }

    /// Applies the deadlines that have come, and tries each webhook that is due once.
    pub async fn catch_up(&self) -> Result<(), StoreError> {
        loop {
            let mut in_flight = JoinSet::new();
            self.0.start_what_is_due(&mut in_flight).await?;
            if in_flight.join_all().await.is_empty() {
                return Ok(());
            }
        }
    }

    /// Erases all that is due: personal details past their retention, old answers, holds and nonces.
    pub async fn tidy(&self) -> Result<(), StoreError> {
        let now = (self.0.settings.clock)();
        self.0.rates.forget_idle();
        while self.0.store.run(move |tx| tx.sweep(now)).await? > 0 {}
        self.0.store.scrub().await;
        Ok(())
    }
}

impl Shared {
    async fn start_what_is_due(
        self: &Arc<Self>,
        in_flight: &mut JoinSet<()>,
    ) -> Result<(), StoreError> {
        let lapsed = self.lapse_overdue().await;
        let (room, now) = (MAX_IN_FLIGHT - in_flight.len(), (self.settings.clock)());
        for delivery in self.store.run(move |tx| tx.lease_due(room, now, now + LEASE)).await? {
            in_flight.spawn(self.clone().deliver(delivery));
        }
        lapsed
    }

    async fn lapse_overdue(&self) -> Result<(), StoreError> {
        let now = (self.settings.clock)();
        loop {
            let overdue = self.store.run(move |tx| tx.overdue(now)).await?;
            if overdue.is_empty() {
                return Ok(());
            }
            for (host, id) in overdue {
                let (tenant, clock) =
                    (self.directory.tenant(&host).cloned(), self.settings.clock.clone());
                let lapse = move |tx: &mut crate::store::Tx<'_>| {
                    tx.lock(&host)?;
                    let read = tenant
                        .as_ref()
                        .map(|tenant| Ledger::new(tx, tenant, clock().max(now)).booking(&id));
                    match read.map(settle).transpose()? {
                        Some(Ok(_)) => Ok(()),
                        // Its host is not served here, and it must not hold up the others.
                        _ => tx.put_off(&host, &id, now + TIDY_EVERY),
                    }
                };
                self.store.run(lapse).await?;
            }
        }
    }

    async fn deliver(self: Arc<Self>, delivery: Delivery) {
        let outcome = self.send(&delivery).await;
        let wait = Duration::seconds(1 << delivery.attempts.min(20)).min(LONGEST_WAIT);
        let again = (!outcome.is_some_and(|status| status.is_success()))
            .then(|| (self.settings.clock)() + wait);
        // If this fails the lease ends, and the event is sent again.
        let _ = self.store.run(move |tx| tx.end_attempt(&delivery.id, again)).await;
        // Neither the URL nor the cause, which can name its host: both are the guest's details.
        tracing::info!(
            host = delivery.host.as_str(),
            route = "webhook",
            status = outcome.map(|status| status.as_u16()),
            attempt = delivery.attempts + 1
        );
    }

    async fn send(&self, delivery: &Delivery) -> Option<http::StatusCode> {
        let host = &self.directory.tenant(&delivery.host)?.host;
        let request = http::Request::post(delivery.url.to_url().as_str())
            .header(CONTENT_TYPE, "application/json")
            .header(header::VERSION, VERSION);
        let mut request = request.body(delivery.body.clone()).ok()?;
        sign_request(
            &mut request,
            host.key(),
            (self.settings.clock)(),
            &Nonce::from_random(random().ok()?),
        )
        .ok()?;
        let http = self
            .outbound()
            .inspect_err(|error| tracing::error!(%error, "cannot make requests"))
            .ok()?;
        let sent = http.send(request.try_into().ok()?, Deadline::after(ATTEMPT_TIMEOUT.into()));
        sent.await.ok().map(|response| response.status)
    }
}
