//! Whether a guest may take one more place (spec §7.2, §8).

use schcp_types::{
    Access, Booking, Details, Duration, HoldRequest, Limited, PrincipalId, Reason, Refusal, Remedy,
    ServiceId, Timestamp,
};

use super::ledger::{Ledger, TxError};
use super::limits::Limits;
use crate::store::{Kind, Occupant, Usage};

/// The limits on one principal at one address.
pub(super) struct Quotas<'a> {
    pub(super) limits: &'a Limits,
    pub(super) principal: PrincipalId,
    pub(super) address: &'a str,
}

/// Whether a quota is used up. The engine refuses for it at its own place in the order of spec §9.3.
pub(super) enum Quota {
    Within,
    UsedUp(Refusal),
}

impl Quota {
    pub(super) fn verdict(self) -> Result<(), Refusal> {
        match self {
            Self::Within => Ok(()),
            Self::UsedUp(refusal) => Err(refusal),
        }
    }

    fn by(
        ledger: &mut Ledger<'_, '_>,
        check: impl FnOnce(&mut Ledger<'_, '_>) -> Result<(), TxError>,
    ) -> Result<Self, TxError> {
        // Quotas are for strangers, and a contacts-only host has none.
        if ledger.host.discovery().policies.access == Access::Contacts {
            return Ok(Self::Within);
        }
        match check(ledger) {
            Ok(()) => Ok(Self::Within),
            Err(TxError::Refused(refusal)) => Ok(Self::UsedUp(refusal)),
            Err(error) => Err(error),
        }
    }
}

impl Quotas<'_> {
    /// What would be refused at confirm is refused now, before the guest is shown any terms.
    pub(super) fn for_hold(
        &self,
        ledger: &mut Ledger<'_, '_>,
        request: &HoldRequest,
    ) -> Result<Quota, TxError> {
        Quota::by(ledger, |ledger| {
            self.check_count(ledger, Count::of_holds(self.limits))?;
            self.check_count(ledger, Count::of_bookings(self.limits))?;
            self.check_share(ledger, &request.service_id, request.start, None)
        })
    }

    /// `held_from` is the address that the hold counts against.
    pub(super) fn for_confirm(
        &self,
        ledger: &mut Ledger<'_, '_>,
        hold: Occupant<'_>,
        held_from: Option<&str>,
    ) -> Result<Quota, TxError> {
        Quota::by(ledger, |ledger| {
            self.check_count(ledger, Count::of_bookings(self.limits))?;
            // Such a hold is already part of this address's share.
            if held_from == Some(self.address) {
                return Ok(());
            }
            self.check_share(ledger, hold.kept.service_id, hold.kept.slot.start, None)
        })
    }

    pub(super) fn for_move(
        &self,
        ledger: &mut Ledger<'_, '_>,
        booking: &Booking,
        start: Timestamp,
    ) -> Result<Quota, TxError> {
        let own = Some(booking.booking_id.as_str());
        Quota::by(ledger, |ledger| self.check_share(ledger, &booking.service_id, start, own))
    }

    fn check_count(&self, ledger: &mut Ledger<'_, '_>, count: Count) -> Result<(), TxError> {
        let Ledger { tx, id, now, .. } = ledger;
        if count.per_principal != u32::MAX {
            let usage =
                tx.usage_by_principal(id, count.kind, &self.principal.0.to_string(), *now)?;
            count.check(Limited::Principal, usage, *now)?;
        }
        if count.per_address != u32::MAX {
            let usage = tx.usage_by_address(id, count.kind, self.address, *now)?;
            count.check(Limited::Address, usage, *now)?;
        }
        Ok(())
    }

    /// Refuses an address that would have more than its share of some seven days.
    ///
    /// `replacing` is the booking whose place the new one takes.
    fn check_share(
        &self,
        ledger: &mut Ledger<'_, '_>,
        service: &ServiceId,
        start: Timestamp,
        replacing: Option<&str>,
    ) -> Result<(), TxError> {
        let parts = self.limits.share_per_address;
        if parts.get() == 1 {
            return Ok(());
        }
        let now = ledger.now;
        // The engine refuses an unknown service, in its own order.
        let Ok(schedule) = ledger.host.config().schedule(service, now) else { return Ok(()) };
        let mut stays =
            ledger.tx.stays_of(ledger.id, self.address, &schedule.share_reach(start), now)?;
        stays.retain(|stay| Some(stay.holder.as_str()) != replacing);
        let first_end = stays.iter().map(|stay| stay.until).min().unwrap_or(now);
        let claims: Vec<_> = stays.into_iter().map(|stay| stay.claim).collect();

        let mut blocked = ledger.tenant.blocked().unwrap_or_default();
        if !claims.is_empty() {
            blocked.extend(ledger.tx.blocks(ledger.id, now)?);
        }
        if schedule.is_within_share(start, &claims, &blocked, parts) {
            return Ok(());
        }
        let message = format_args!(
            "guests at this network address have all that one address may take of the seven days \
             around that time, which is 1/{parts} of the places; choose another week, or contact the host"
        );
        let refusal = Refusal::new(Reason::TooManyBookings, message);
        let refusal = used_up(refusal, Limited::Address, first_end.since(now));
        Err(refusal.with_remedy(Remedy::ChooseAnotherSlot).into())
    }
}

/// The limits on how many holds, or bookings, are live.
struct Count {
    kind: Kind,
    per_principal: u32,
    per_address: u32,
    reason: Reason,
    what: &'static str,
}

impl Count {
    fn of_holds(limits: &Limits) -> Self {
        Self {
            kind: Kind::Hold,
            per_principal: limits.holds_per_principal,
            per_address: limits.holds_per_address,
            reason: Reason::TooManyHolds,
            what: "holds",
        }
    }

    fn of_bookings(limits: &Limits) -> Self {
        Self {
            kind: Kind::Booking,
            per_principal: limits.bookings_per_principal,
            per_address: limits.bookings_per_address,
            reason: Reason::TooManyBookings,
            what: "bookings to come",
        }
    }

    fn check(&self, limit: Limited, usage: Usage, now: Timestamp) -> Result<(), Refusal> {
        let (who, most) = match limit {
            Limited::Principal => ("one person", self.per_principal),
            Limited::Address => ("all the guests at one network address", self.per_address),
        };
        if usage.count < most.into() {
            return Ok(());
        }
        let message = format_args!("the limit for {who} is {most} {}", self.what);
        Err(used_up(Refusal::new(self.reason, message), limit, usage.first_end.since(now)))
    }
}

fn used_up(refusal: Refusal, limit: Limited, wait: Duration) -> Refusal {
    refusal
        .with_details(Details { limit: Some(limit), ..Details::default() })
        .with_remedy(Remedy::Retry { after: wait.max(Duration::seconds(1)) })
}
