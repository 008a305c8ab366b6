//! Calling a host's backend: for a guest who waits, and in the background for what is left to do.

use std::sync::Arc;

use schcp_engine::{Busy, MAX_SLOTS, NotFree};
use schcp_types::{
    Availability, AvailabilityRequest, Duration, Reason, Refusal, Remedy, Timestamp,
};
use tokio::sync::Semaphore;
use tokio::task::JoinSet;

use super::Shared;
use super::ledger::Verdict;
use super::per_host::PerHost;
use super::tenant::Tenant;
use crate::backend::{AnyBackend, BackendCall};
use crate::store::{Change, Lease};
use crate::{BackendError, ReservationId, SlotQuery, StoreError};

/// How long to wait after a failure.
const RETRY_AFTER: Duration = Duration::seconds(1);
const MAX_BACKGROUND_CALLS: usize = 64;

/// A host's backend, as its server holds it.
pub(super) struct Attached {
    backend: Box<dyn AnyBackend>,
    /// Room for background calls to it, so that one that hangs holds up no other host.
    room: Arc<Semaphore>,
}

impl Attached {
    pub(super) fn new(backend: Box<dyn AnyBackend>) -> Self {
        Self { backend, room: Semaphore::new(MAX_BACKGROUND_CALLS).into() }
    }

    fn spawn(&self, in_flight: &mut JoinSet<()>, call: impl Future<Output = ()> + Send + 'static) {
        let room = self.room.clone().try_acquire_owned();
        in_flight.spawn(async move {
            call.await;
            drop(room);
        });
    }
}

/// The calls to one host's backend that this node has taken on.
pub(super) struct Leased {
    tenant: Arc<Tenant>,
    releases: Vec<ReservationId>,
    changes: Vec<Change>,
}

impl Shared {
    /// The answer to an availability query, given what the store says is `busy`.
    pub(super) async fn availability(
        &self,
        tenant: &Tenant,
        request: &AvailabilityRequest,
        busy: Busy,
        now: Timestamp,
    ) -> Result<Availability, Refusal> {
        let busy = busy.and(tenant.blocked()?);
        let Some(Attached { backend, .. }) = &tenant.backend else {
            return tenant.host.availability(request, &busy, now);
        };
        let starts = tenant.host.schedule_for(request, now)?.starts_for(request.from..request.to);
        let mut free = Vec::new();
        if !starts.is_empty() {
            let service_id = request.service_id.clone();
            let query = SlotQuery { service_id, starts, most: MAX_SLOTS + 1 };
            free =
                self.in_time(tenant, backend.list(&query)).await.map_err(|_| backend_failed())?;
        }
        tenant.host.availability_among(request, free, &busy, now)
    }

    /// It is an error if the backend's answer is not known.
    pub(super) async fn ask_backend(
        &self,
        tenant: &Tenant,
        call: &BackendCall,
    ) -> Result<Verdict, Refusal> {
        let Attached { backend, .. } = tenant.backend.as_ref().ok_or_else(backend_failed)?;
        match self.in_time(tenant, backend.call(call)).await {
            Ok(()) => Ok(Verdict::Done),
            Err(BackendError::Taken) => Ok(Verdict::Refused(NotFree::Taken.into())),
            Err(BackendError::NotOffered) => Ok(Verdict::Refused(NotFree::NotOffered.into())),
            Err(BackendError::Failed(_)) => Err(backend_failed()),
        }
    }

    /// Has the backend release a reservation, and notes whether that is still to do.
    pub(super) async fn release(&self, tenant: &Tenant, id: ReservationId) {
        let is_done = self.is_done(tenant, BackendCall::Release(id.clone())).await;
        let host = tenant.host.config().id().clone();
        let later = (self.settings.clock)() + RETRY_AFTER;
        // If this fails, the release is still due, and is made again.
        let _ = self
            .store
            .run(move |tx| match is_done {
                true => tx.forget_reservation(&host, &id),
                false => tx.put_off_release(&host, &id, later),
            })
            .await;
    }

    /// Adds the leasing of what was due by `due_by`, at each backend which this node has.
    pub(super) async fn find_backend_work(
        self: &Arc<Self>,
        due_by: Timestamp,
        leases: &mut PerHost<Result<Leased, StoreError>>,
    ) -> Result<(), StoreError> {
        if !self.directory().has_backends() {
            return Ok(());
        }
        // If this node dies during a call, another may make it after this.
        let leased_until = (self.settings.clock)() + self.settings.backend_timeout + RETRY_AFTER;

        for host in self.store.run(move |tx| tx.hosts_with_backend_work(due_by)).await? {
            let Some(tenant) = self.tenant(&host) else { continue };
            let Some(attached) = &tenant.backend else { continue };
            // Half for each kind, so that neither keeps the other waiting.
            let most = attached.room.available_permits() / 2;
            let lease = Lease { host: host.clone(), most, due_by, until: leased_until };
            leases.add(host, self.clone().lease_calls(tenant, lease));
        }
        Ok(())
    }

    async fn lease_calls(
        self: Arc<Self>,
        tenant: Arc<Tenant>,
        lease: Lease,
    ) -> Result<Leased, StoreError> {
        let is_clock_trusted = self.timekeeper.trusted_now().is_some();
        let host = lease.host.clone();
        let leased = self.store.run_locked(&host, move |tx| {
            if is_clock_trusted {
                tx.expire_reservations(&lease.host, lease.due_by)?;
            }
            let releases = tx.lease_releases(&lease)?;
            let changes = tx.lease_changes(&lease)?;
            Ok(Leased { tenant, releases, changes })
        });
        leased.await
    }

    pub(super) fn start_calls(self: &Arc<Self>, leased: Leased, in_flight: &mut JoinSet<()>) {
        let Leased { tenant, releases, changes } = leased;
        let Some(attached) = &tenant.backend else { return };
        for id in releases {
            let shared = self.clone();
            let releasing_at = tenant.clone();
            attached.spawn(in_flight, async move { shared.release(&releasing_at, id).await });
        }
        for change in changes {
            attached.spawn(in_flight, self.clone().tell(tenant.clone(), change));
        }
    }

    async fn tell(self: Arc<Self>, tenant: Arc<Tenant>, change: Change) {
        let is_done =
            self.is_done(&tenant, BackendCall::Changed(change.entry.clone().into())).await;
        let again = (!is_done).then(|| (self.settings.clock)() + RETRY_AFTER);
        let host = tenant.host.config().id().clone();
        // If this fails, the lease ends, and the backend is told again.
        let _ = self.store.run(move |tx| tx.end_telling(&host, &change, again)).await;
    }

    async fn is_done(&self, tenant: &Tenant, call: BackendCall) -> bool {
        matches!(self.ask_backend(tenant, &call).await, Ok(Verdict::Done))
    }

    async fn in_time<T>(
        &self,
        tenant: &Tenant,
        call: impl Future<Output = Result<T, BackendError>>,
    ) -> Result<T, BackendError> {
        let answer = tokio::time::timeout(self.settings.backend_timeout.into(), call).await;
        let answer = answer.unwrap_or_else(|elapsed| Err(elapsed.into()));
        if let Err(BackendError::Failed(error)) = &answer {
            tracing::error!(host = tenant.host.config().id().as_str(), %error, "the backend failed");
        }
        answer
    }
}

pub(super) fn backend_failed() -> Refusal {
    let message = "the host cannot reach its booking system; retry under the same idempotency key";
    Refusal::new(Reason::TryAgain, message).with_remedy(Remedy::Retry { after: RETRY_AFTER })
}
