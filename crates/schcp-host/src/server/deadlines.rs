//! Applying the deadlines that have come while nobody asked for their bookings.

use std::sync::Arc;

use schcp_types::Timestamp;

use super::Shared;
use super::ledger::{Ledger, TxError};
use super::per_host::PerHost;
use super::tenant::Tenant;
use crate::StoreError;
use crate::store::Tx;

impl Shared {
    /// Adds the work of each host that has a booking overdue.
    ///
    /// Until the clock is trusted, a deadline is applied only for a request, whose signer's clock agrees.
    pub(super) async fn find_overdue(
        self: &Arc<Self>,
        lapses: &mut PerHost<Result<(), StoreError>>,
    ) -> Result<(), StoreError> {
        if !self.timekeeper.has_compared() {
            self.compare_clocks().await?;
        }
        let Some(now) = self.timekeeper.trusted_now() else { return Ok(()) };
        for host in self.store.run(move |tx| tx.hosts_with_overdue(now)).await? {
            // Any other is left to the nodes that serve it.
            let Some(tenant) = self.tenant(&host) else { continue };
            lapses.add(host, self.clone().lapse_overdue(tenant, now));
        }
        Ok(())
    }

    async fn lapse_overdue(
        self: Arc<Self>,
        tenant: Arc<Tenant>,
        now: Timestamp,
    ) -> Result<(), StoreError> {
        loop {
            let own = tenant.clone();
            let clock = self.settings.clock.clone();
            let lapse = move |tx: &mut Tx<'_>| Ledger::new(tx, &own, &clock, now).lapse_some();
            if self.store.run_locked(tenant.host.config().id(), lapse).await? == 0 {
                return Ok(());
            }
        }
    }
}

impl Ledger<'_, '_> {
    /// Returns how many deadlines it applied. The host must be locked.
    fn lapse_some(&mut self) -> Result<usize, StoreError> {
        let mut applied = 0;
        for id in self.tx.overdue(self.id, self.now)? {
            // Reading a booking applies its deadline.
            match self.booking(&id) {
                Ok(_) => applied += 1,
                Err(TxError::Failed(error)) => return Err(error),
                Err(TxError::Refused(_) | TxError::NeedsBackend(_)) => {}
            }
        }
        Ok(applied)
    }
}
