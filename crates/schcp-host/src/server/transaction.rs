//! Each route as one transaction: read, ask the engine, write. A refusal comes before any write.

use std::net::IpAddr;

use canonical_jose::Sha256Digest;
use schcp_auth::VerifiedMandate;
use schcp_engine::{BookingRecord, Busy, Call, HoldRecord, Host, Occupied};
use schcp_types::{
    BookingId, ChangeOfferRequest, Duration, HoldId, HoldRequest, HostId, Reason, Refusal, Remedy,
    ServiceId, Timestamp, parse_body, require,
};

use super::Limits;
use super::directory::Tenant;
use super::route::Write;
use crate::StoreError;
use crate::answer::Answer;
use crate::store::{Kind, Occupant, Tx};

/// What ties a retry to its first answer (spec §9.1).
#[derive(Debug, Clone, Copy)]
pub(super) struct Retry {
    pub(super) id: Sha256Digest,
    pub(super) fingerprint: Sha256Digest,
}

/// A refusal is an answer, and commits. A failure rolls back.
enum Stop {
    Refused(Refusal),
    Failed(StoreError),
}

impl From<Refusal> for Stop {
    fn from(refusal: Refusal) -> Self {
        Self::Refused(refusal)
    }
}

impl From<StoreError> for Stop {
    fn from(error: StoreError) -> Self {
        Self::Failed(error)
    }
}

fn settle<T>(outcome: Result<T, Stop>) -> Result<Result<T, Refusal>, StoreError> {
    match outcome {
        Ok(value) => Ok(Ok(value)),
        Err(Stop::Refused(refusal)) => Ok(Err(refusal)),
        Err(Stop::Failed(error)) => Err(error),
    }
}

pub(super) struct Transaction<'a, 'c> {
    tx: &'a mut Tx<'c>,
    tenant: &'a Tenant,
    host: &'a Host,
    id: &'a HostId,
    mandate: &'a VerifiedMandate,
    principal: String,
    address: String,
    limits: Limits,
    now: Timestamp,
}

impl<'a, 'c> Transaction<'a, 'c> {
    pub(super) fn new(
        tx: &'a mut Tx<'c>,
        tenant: &'a Tenant,
        mandate: &'a VerifiedMandate,
        address: IpAddr,
        limits: Limits,
        now: Timestamp,
    ) -> Self {
        let (host, principal) = (&tenant.host, mandate.principal().0.to_string());
        Self {
            tx,
            tenant,
            host,
            id: host.config().id(),
            mandate,
            principal,
            address: address.to_string(),
            limits,
            now,
        }
    }

    pub(super) fn read(
        mut self,
        id: &BookingId,
    ) -> Result<Result<BookingRecord, Refusal>, StoreError> {
        settle(self.booking(id))
    }

    pub(super) fn write(
        mut self,
        write: &Write,
        body: &[u8],
        retry: Option<Retry>,
    ) -> Result<Answer, StoreError> {
        let contact = self.tenant.gate.contact.as_ref();
        match retry.map(|retry| self.tx.answer(retry.id, retry.fingerprint)).transpose()?.flatten()
        {
            Some((mut answer, true)) => {
                answer.replayed = true;
                return Ok(answer);
            }
            Some((_, false)) => {
                return Ok(Answer::refusal(
                    Refusal::new(
                        Reason::IdempotencyConflict,
                        "this key was used for another request",
                    ),
                    contact,
                ));
            }
            None => {}
        }
        let answer = settle(self.perform(write, body))?
            .unwrap_or_else(|refusal| Answer::refusal(refusal, contact));
        if let Some(retry) = retry.filter(|_| !matches!(answer.status, 401 | 403 | 429 | 500..)) {
            self.tx.keep_answer(retry.id, retry.fingerprint, &answer, self.now)?;
        }
        Ok(answer)
    }

    fn perform(&mut self, write: &Write, body: &[u8]) -> Result<Answer, Stop> {
        let mut random = [0; 16];
        getrandom::fill(&mut random).map_err(StoreError::new)?;
        let call = Call { mandate: self.mandate, now: self.now, random };
        match write {
            Write::Hold => self.hold(&parse_body(body)?, call),
            Write::Release(id) => {
                require!(body.is_empty(), InvalidBody, "this route takes no body");
                let record = self.host.release(self.held(id)?, call)?;
                self.end_hold(&record)?;
                Ok(Answer::json(200, &record.hold))
            }
            Write::Confirm(id) => {
                let (request, held) = (parse_body(body)?, self.held(id)?);
                let (held, record) =
                    self.host.confirm(held, request, self.quota(Kind::Booking)?, call)?;
                let reply = self.host.reply(&record, self.now)?;
                self.take_over(Kind::Hold, id.as_str(), &held.occupied)?;
                self.keep_hold(&held)?;
                self.keep_booking(&record, Some(self.address.clone()))?;
                Ok(Answer::json(201, &reply))
            }
            Write::Propose(id) => self.propose(id, &parse_body(body)?, call),
            Write::Change(id) => {
                let (request, before) = (parse_body(body)?, self.booking(id)?);
                let after = self.host.change(before.clone(), &request, call)?;
                let reply = self.host.reply(&after, self.now)?;
                before.proposal.iter().try_for_each(|kept| {
                    self.take_over(Kind::Proposal, id.as_str(), &kept.occupied)
                })?;
                // It still counts against the address that booked it, or moving would shed the count.
                let address = self.vacate(Kind::Booking, id, before.occupied.as_ref())?;
                self.keep_booking(&after, address.or_else(|| Some(self.address.clone())))?;
                Ok(Answer::json(200, &reply))
            }
            Write::Cancel(id) => {
                let (request, before) = (parse_body(body)?, self.booking(id)?);
                let after = self.host.cancel(before.clone(), &request, call)?;
                let reply = self.host.reply(&after, self.now)?;
                self.vacate(Kind::Booking, id, before.occupied.as_ref())?;
                self.vacate(
                    Kind::Proposal,
                    id,
                    before.proposal.as_ref().map(|kept| &kept.occupied),
                )?;
                self.keep_booking(&after, None)?;
                Ok(Answer::json(200, &reply))
            }
        }
    }

    fn hold(&mut self, request: &HoldRequest, call: Call<'_>) -> Result<Answer, Stop> {
        let busy = self.busy(&request.service_id, request.start, "")?;
        let record = self.host.hold(request, &busy, self.quota(Kind::Hold)?, call)?;
        self.claim(
            Kind::Hold,
            record.hold.hold_id.as_str(),
            &record.occupied,
            record.hold.expires_at,
        )?;
        self.keep_hold(&record)?;
        Ok(Answer::json(201, &record.hold))
    }

    fn propose(
        &mut self,
        id: &BookingId,
        request: &ChangeOfferRequest,
        call: Call<'_>,
    ) -> Result<Answer, Stop> {
        let mut record = self.booking(id)?;
        let busy = self.busy(&record.booking.service_id, request.start, id.as_str())?;
        let kept = self.host.propose(&record, request, &busy, call)?;
        self.vacate(Kind::Proposal, id, record.proposal.as_ref().map(|earlier| &earlier.occupied))?;
        self.claim(Kind::Proposal, id.as_str(), &kept.occupied, kept.proposal.expires_at)?;
        let answer = Answer::json(201, &record.proposal.insert(kept).proposal);
        self.keep_booking(&record, None)?;
        Ok(answer)
    }

    /// To anyone but their principal, holds and bookings do not exist.
    fn held(&mut self, id: &HoldId) -> Result<HoldRecord, Stop> {
        let record: Option<HoldRecord> =
            self.tx.record(self.id, Kind::Hold, id.as_str(), self.now)?;
        let own = record.filter(|record| record.principal == self.mandate.principal());
        Ok(own.ok_or_else(|| Refusal::new(Reason::UnknownHold, "there is no such hold"))?)
    }

    fn booking(&mut self, id: &BookingId) -> Result<BookingRecord, Stop> {
        let record: Option<BookingRecord> =
            self.tx.record(self.id, Kind::Booking, id.as_str(), self.now)?;
        let own = record.filter(|record| record.principal == self.mandate.principal());
        Ok(own.ok_or_else(|| Refusal::new(Reason::UnknownBooking, "there is no such booking"))?)
    }

    /// For an unknown service nothing is busy, and the engine refuses in its own order.
    fn busy(
        &mut self,
        service: &ServiceId,
        start: Timestamp,
        except: &str,
    ) -> Result<Busy, StoreError> {
        let schedule = self.host.config().schedule(service, self.now);
        schedule.map_or(Ok(Busy::default()), |schedule| {
            self.tx.busy(self.id, &schedule.reach_of(start), except, self.now)
        })
    }

    fn quota(&mut self, kind: Kind) -> Result<Result<(), Refusal>, StoreError> {
        let limits = self.limits;
        let (most, reason, what) = match kind {
            Kind::Hold => (
                [limits.holds_per_principal, limits.holds_per_address],
                Reason::TooManyHolds,
                "holds; release one",
            ),
            _ => (
                [limits.bookings_per_principal, limits.bookings_per_address],
                Reason::TooManyBookings,
                "bookings to come",
            ),
        };
        if most == [u32::MAX; 2] {
            return Ok(Ok(()));
        }
        let live = self.tx.live(self.id, kind, &self.principal, &self.address, self.now)?;
        let frees_at = live
            .into_iter()
            .zip(most)
            .filter(|&((count, _), most)| count >= most.into())
            .map(|((_, first), _)| first)
            .max();
        Ok(frees_at.map_or(Ok(()), |time| {
            let after = time.since(self.now).max(Duration::seconds(1));
            Err(Refusal::new(reason, format_args!("this person or address has too many {what}"))
                .with_remedy(Remedy::Retry { after }))
        }))
    }

    fn claim(
        &mut self,
        kind: Kind,
        owner: &str,
        occupied: &Occupied,
        until: Timestamp,
    ) -> Result<(), StoreError> {
        self.tx.clear_lapsed(self.id, &occupied.time, self.now)?;
        self.tx.occupy(
            self.id,
            Occupant { kind, owner, occupied },
            until,
            &self.principal,
            &self.address,
        )
    }

    /// Frees kept time for a booking to take, unless a node with a faster clock has let it lapse.
    fn take_over(&mut self, kind: Kind, owner: &str, occupied: &Occupied) -> Result<(), Stop> {
        require!(
            self.tx.vacate(self.id, Occupant { kind, owner, occupied })?.is_some(),
            HoldExpired,
            "the offer has expired"
        );
        Ok(())
    }

    fn vacate(
        &mut self,
        kind: Kind,
        id: &BookingId,
        occupied: Option<&Occupied>,
    ) -> Result<Option<String>, StoreError> {
        occupied.map_or(Ok(None), |occupied| {
            self.tx.vacate(self.id, Occupant { kind, owner: id.as_str(), occupied })
        })
    }

    fn end_hold(&mut self, record: &HoldRecord) -> Result<(), StoreError> {
        self.tx.vacate(
            self.id,
            Occupant {
                kind: Kind::Hold,
                owner: record.hold.hold_id.as_str(),
                occupied: &record.occupied,
            },
        )?;
        self.keep_hold(record)
    }

    fn keep_hold(&mut self, record: &HoldRecord) -> Result<(), StoreError> {
        self.tx.keep_record(
            self.id,
            Kind::Hold,
            record.hold.hold_id.as_str(),
            record,
            record.erase_at(),
        )
    }

    /// With an `address` to count it against, the booking also takes up its time.
    fn keep_booking(
        &mut self,
        record: &BookingRecord,
        address: Option<String>,
    ) -> Result<(), StoreError> {
        let owner = record.booking.booking_id.as_str();
        if let (Some(occupied), Some(address)) = (&record.occupied, address) {
            self.tx.occupy(
                self.id,
                Occupant { kind: Kind::Booking, owner, occupied },
                occupied.time.end,
                &self.principal,
                &address,
            )?;
        }
        self.tx.keep_record(self.id, Kind::Booking, owner, record, record.erase_at())
    }
}
