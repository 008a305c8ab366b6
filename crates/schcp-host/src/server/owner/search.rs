//! Finding bookings by name, phone number or reference.

use std::sync::Arc;

use schcp_engine::Search;
use schcp_types::{Entry, Found, OwnerSearch, Refusal};

use crate::StoreError;
use crate::server::Shared;
use crate::server::ledger::Ledger;
use crate::server::tenant::Tenant;

const MAX_FOUND: usize = 100;
/// How many records are in memory at once.
const PAGE: usize = 1000;

impl Shared {
    /// A search reads every booking of the host, so it runs where it holds up no write.
    pub(in crate::server) async fn find(
        &self,
        tenant: &Arc<Tenant>,
        search: OwnerSearch,
    ) -> Result<Found, Refusal> {
        let searched = tenant.clone();
        let clock = self.settings.clock.clone();
        let found = self.store.read(tenant.host.config().id(), move |tx| {
            Ledger::new(tx, &searched, &clock, clock()).find(&search)
        });
        Ok(found.await?)
    }
}

impl Ledger<'_, '_> {
    fn find(&mut self, search: &OwnerSearch) -> Result<Found, StoreError> {
        let search = Search::new(search);
        let entries = self.entries()?;
        let mut found = Found::default();
        let mut after = None;
        loop {
            let mut page = self.tx.bookings_after(self.id, after.as_ref(), PAGE, self.now)?;
            let Some(last) = page.last() else { return Ok(found) };
            after = Some(last.booking.booking_id.clone());

            page.retain(|record| search.finds(record, entries.known_as(record)));
            found.entries.extend(page.into_iter().map(|record| entries.of(record)));
            self.keep_the_nearest(&mut found);
        }
    }

    /// Puts those to come first, earliest first, and then the others, latest first.
    fn keep_the_nearest(&self, found: &mut Found) {
        found.entries.sort_by_key(|Entry { booking, .. }| {
            let is_past = booking.status.has_ended() || self.host.is_over(booking, self.now);
            let start = booking.slot.start.unix_millis();
            (is_past, if is_past { -start } else { start })
        });
        found.has_more |= found.entries.len() > MAX_FOUND;
        found.entries.truncate(MAX_FOUND);
    }
}
