//! Running work in a transaction, and a write in as many as its backend makes it take.

use std::sync::Arc;

use futures_util::future::join_all;
use schcp_types::{Refusal, Timestamp};

use super::Shared;
use super::backend_calls::backend_failed;
use super::ledger::{Asked, Dealings, Ledger, TxError};
use super::tenant::Tenant;
use crate::StoreError;
use crate::backend::BackendCall;

/// A write needs at most two calls, and has to repeat them if its booking changes meanwhile.
const MAX_BACKEND_CALLS: usize = 4;

/// A write, which starts from the top each time that it is run.
type Write<T> = Box<dyn Fn(&mut Ledger<'_, '_>) -> Result<T, TxError> + Send>;

/// A write that has been run, and how far it got.
pub(super) struct Attempt<T> {
    write: Write<T>,
    /// Each run has the time of the first, so that it asks the backend for the same thing.
    now: Timestamp,
    dealings: Dealings,
    outcome: Outcome<T>,
}

enum Outcome<T> {
    Done(T),
    Refused(Refusal),
    NeedsBackend(Box<BackendCall>),
}

impl<T> Outcome<T> {
    /// Only a failure of the store rolls the transaction back.
    fn of(result: Result<T, TxError>) -> Result<Self, StoreError> {
        match result {
            Ok(value) => Ok(Self::Done(value)),
            Err(TxError::Refused(refusal)) => Ok(Self::Refused(refusal)),
            Err(TxError::NeedsBackend(call)) => Ok(Self::NeedsBackend(call)),
            Err(TxError::Failed(error)) => Err(error),
        }
    }

    fn into_result(self) -> Result<T, Refusal> {
        match self {
            Self::Done(value) => Ok(value),
            Self::Refused(refusal) => Err(refusal),
            Self::NeedsBackend(_) => Err(backend_failed()),
        }
    }
}

impl Ledger<'_, '_> {
    /// Locks the host and runs `write`. Give the result to [`Shared::finish_write`].
    pub(super) fn begin_write<T>(
        &mut self,
        write: impl Fn(&mut Ledger<'_, '_>) -> Result<T, TxError> + Send + 'static,
    ) -> Result<Attempt<T>, StoreError> {
        self.lock()?;
        if self.tenant.backend.is_some() {
            // Its reads name a reservation with a random id, which would be another at each start.
            self.tx.run_straight_through()?;
        }
        self.attempt(Box::new(write))
    }

    fn attempt<T>(&mut self, write: Write<T>) -> Result<Attempt<T>, StoreError> {
        let outcome = Outcome::of(write(self))?;
        if !matches!(outcome, Outcome::NeedsBackend(_)) {
            self.abandon_unused_reservations()?;
        }
        Ok(Attempt { write, now: self.now, dealings: std::mem::take(&mut self.dealings), outcome })
    }
}

impl Shared {
    /// Runs `work` on a host's records in one transaction, and returns once that is durable.
    ///
    /// It may be stopped at any statement and started again, so it must have no other effect.
    pub(super) async fn transact<T: Send + 'static>(
        &self,
        tenant: &Arc<Tenant>,
        now: Timestamp,
        work: impl Fn(&mut Ledger<'_, '_>) -> Result<T, TxError> + Send + 'static,
    ) -> Result<T, Refusal> {
        let own = tenant.clone();
        let clock = self.settings.clock.clone();
        let outcome = self.store.run_restartable(tenant.host.config().id(), move |tx| {
            Outcome::of(work(&mut Ledger::new(tx, &own, &clock, now)))
        });
        outcome.await?.into_result()
    }

    /// The same under the host's lock, for work that is run once.
    async fn transact_locked<T: Send + 'static>(
        &self,
        tenant: &Arc<Tenant>,
        now: Timestamp,
        work: impl FnOnce(&mut Ledger<'_, '_>) -> Result<T, TxError> + Send + 'static,
    ) -> Result<T, Refusal> {
        let own = tenant.clone();
        let clock = self.settings.clock.clone();
        let outcome = self.store.run_locked(tenant.host.config().id(), move |tx| {
            Outcome::of(work(&mut Ledger::new(tx, &own, &clock, now)))
        });
        outcome.await?.into_result()
    }

    /// The same as of the present, for work that cannot be refused and needs no backend.
    pub(super) async fn in_ledger<T: Send + 'static>(
        &self,
        tenant: &Arc<Tenant>,
        work: impl FnOnce(&mut Ledger<'_, '_>) -> Result<T, StoreError> + Send + 'static,
    ) -> Result<T, Refusal> {
        let locked = |ledger: &mut Ledger<'_, '_>| {
            ledger.lock()?;
            Ok(work(ledger)?)
        };
        self.transact_locked(tenant, (self.settings.clock)(), locked).await
    }

    /// Runs a write from start to end.
    pub(super) async fn write<T: Send + 'static>(
        &self,
        tenant: &Arc<Tenant>,
        write: impl Fn(&mut Ledger<'_, '_>) -> Result<T, TxError> + Send + 'static,
    ) -> Result<T, Refusal> {
        let now = (self.settings.clock)();
        let attempt =
            self.transact_locked(tenant, now, |ledger| Ok(ledger.begin_write(write)?)).await?;
        self.finish_write(tenant, attempt).await
    }

    /// Asks the backend whatever the write needs, outside any transaction, and runs it again.
    ///
    /// At a host with no backend, the first run was the only one.
    pub(super) async fn finish_write<T: Send + 'static>(
        &self,
        tenant: &Arc<Tenant>,
        mut attempt: Attempt<T>,
    ) -> Result<T, Refusal> {
        for _ in 0..MAX_BACKEND_CALLS {
            let Attempt { write, now, mut dealings, outcome: Outcome::NeedsBackend(call) } =
                attempt
            else {
                break;
            };
            let verdict = self.ask_backend(tenant, &call).await?;
            dealings.asked.push(Asked { call: *call, verdict });
            let again = self.transact_locked(tenant, now, move |ledger| {
                ledger.dealings = dealings;
                Ok(ledger.attempt(write)?)
            });
            attempt = again.await?;
        }
        // So that the time is free by when the guest hears so. What fails is tried again in the background.
        let Attempt { dealings, outcome, .. } = attempt;
        join_all(dealings.freed.into_iter().map(|id| self.release(tenant, id))).await;
        outcome.into_result()
    }
}
