//! The bookings that the host files, as they now are, leave without what they need.

use schcp_engine::BookingRecord;
use schcp_types::{HostId, Stranded};

use super::Server;
use super::ledger::Ledger;
use crate::StoreError;
use crate::store::{Kind, Stay};

pub(super) const MAX_STRANDED: usize = 500;

/// What an operator should know of a store before serving it with these host files.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Review {
    /// Each host that has stranded bookings, with the first 500 of them.
    pub stranded: Vec<(HostId, Vec<Stranded>)>,
    /// Each host id that is not served here, with how many bookings it has to come.
    pub unserved: Vec<(HostId, u64)>,
}

impl Server {
    /// Compares the bookings to come with the host files.
    ///
    /// # Errors
    ///
    /// If the store cannot be read.
    pub async fn review(&self) -> Result<Review, StoreError> {
        let now = (self.0.settings.clock)();
        let mut review = Review::default();
        for (id, count) in self.0.store.read_all(move |tx| tx.hosts_with_bookings(now)).await? {
            if self.0.tenant(&id).is_none() {
                review.unserved.push((id, count.unsigned_abs()));
                continue;
            }
            let stranded = self.stranded(&id).await?;
            if !stranded.is_empty() {
                review.stranded.push((id, stranded));
            }
        }
        Ok(review)
    }

    /// The first 500 bookings to come that the host `id`, as it now is, leaves without what they need.
    ///
    /// # Errors
    ///
    /// If the store cannot be read.
    pub async fn stranded(&self, id: &HostId) -> Result<Vec<Stranded>, StoreError> {
        let Some(tenant) = self.0.tenant(id) else { return Ok(Vec::new()) };
        let clock = self.0.settings.clock.clone();
        let now = clock();
        let stranded = self.0.store.read(id, move |tx| {
            let stays = tx.stays(tenant.host.config().id(), now)?;
            Ledger::new(tx, &tenant, &clock, now).stranded(&stays)
        });
        stranded.await
    }
}

impl Ledger<'_, '_> {
    /// The stranded bookings among all of this host's `stays`.
    pub(super) fn stranded(&mut self, stays: &[Stay]) -> Result<Vec<Stranded>, StoreError> {
        let claims: Vec<_> = stays.iter().map(|stay| stay.claim.clone()).collect();
        let mut stranded = Vec::new();
        for (stay, loss) in stays.iter().zip(self.host.config().stranded(&claims)) {
            let Some(loss) = loss.filter(|_| stay.kind != Kind::Hold) else { continue };
            let record: Option<BookingRecord> =
                self.tx.record(self.id, Kind::Booking, &stay.holder, self.now)?;
            let Some(record) = record else { continue };
            let kept =
                if stay.kind == Kind::Proposal { record.second_time() } else { record.own_time() };
            let Some(slot) = kept.map(|kept| kept.slot) else { continue };

            let resource = loss.resource.and_then(|id| self.host.config().named(&id));
            stranded.push(Stranded {
                entry: self.entry_of(record)?,
                slot,
                resource: resource.map(|resource| resource.name.to_string()),
                cause: loss.cause,
            });
            if stranded.len() == MAX_STRANDED {
                break;
            }
        }
        Ok(stranded)
    }
}
