//! What an owner sees and does, inside one transaction.

use std::collections::HashMap;

use schcp_engine::{BookingRecord, Update};
use schcp_types::{
    BookingId, KnownPerson, OwnerAction, OwnerOutcome, OwnerQuery, OwnerReason, OwnerView,
    PrincipalId, Refusal, Timestamp,
};
use serde::Serialize;

use super::ledger::{Ledger, Stop, times};
use crate::StoreError;
use crate::store::Kind;

const MAX_WAITING: usize = 500;
const MAX_BOOKINGS: usize = 2000;
const MAX_CONTACTS: i64 = 10_000;
const MAX_RULES: i64 = 20;

impl Ledger<'_, '_> {
    /// Spec §7.8.
    pub(super) fn is_contact(&mut self, principal: PrincipalId) -> Result<bool, StoreError> {
        if self.host.config().owner() == Some(principal) {
            return Ok(true);
        }
        let known = self.tx.record::<KnownPerson>(
            self.id,
            Kind::Contact,
            &principal.0.to_string(),
            self.now,
        );
        known.map(|known| known.is_some())
    }

    pub(super) fn view(
        &mut self,
        OwnerQuery { from, to }: OwnerQuery,
    ) -> Result<OwnerView, StoreError> {
        let (host, now) = (self.host, self.now);
        let waiting = self.tx.waiting(self.id, MAX_WAITING, now)?;
        let near = if from < to {
            self.tx.bookings_near(self.id, &(from..to), MAX_BOOKINGS, now)?
        } else {
            Vec::new()
        };
        let mut contacts: Vec<KnownPerson> = self.tx.records(self.id, Kind::Contact, now)?;
        contacts.sort_by(|a, b| a.name.cmp(&b.name));

        let names: HashMap<_, _> =
            contacts.iter().map(|known| (known.principal, &known.name)).collect();
        let entry = |record| {
            let record = host.lapse(record, now).record;
            let known_as = names.get(&record.principal).map(|&name| name.clone());
            host.entry(record, known_as)
        };
        Ok(OwnerView {
            has_more: waiting.len() == MAX_WAITING || near.len() == MAX_BOOKINGS,
            waiting: waiting
                .into_iter()
                .map(entry)
                .filter(|entry| entry.question.is_some())
                .collect(),
            bookings: near
                .into_iter()
                .map(entry)
                .filter(|entry| {
                    let (status, slot) = (entry.booking.status, entry.booking.slot);
                    !status.has_ended()
                        && slot.start < to
                        && (from <= slot.start || from < slot.end_or_start())
                })
                .collect(),
            rules: self.tx.records(self.id, Kind::Rule, now)?,
            contacts,
        })
    }

    pub(super) fn act(&mut self, action: OwnerAction) -> Result<OwnerOutcome, Stop> {
        let (host, now) = (self.host, self.now);
        match action {
            OwnerAction::Approve { booking_id, terms } => {
                self.decide(&booking_id, |record| host.approve(record, terms, now))
            }
            OwnerAction::Decline { booking_id, terms } => {
                self.decide(&booking_id, |record| host.decline(record, terms, now))
            }
            OwnerAction::Cancel { booking_id } => {
                self.decide(&booking_id, |record| host.cancel_as_owner(record, now))
            }
            OwnerAction::AddContact { principal, name } => {
                let (id, never) = (principal.0.to_string(), Timestamp::from_unix_millis(i64::MAX));
                self.list(
                    (Kind::Contact, &id),
                    &KnownPerson { principal, name },
                    never,
                    MAX_CONTACTS,
                )
            }
            OwnerAction::RemoveContact { principal } => {
                self.unlist(Kind::Contact, &principal.0.to_string())
            }
            OwnerAction::AddRule { rule } => {
                let claims = host.usable_rule(&rule, now)?.claims().clone();
                self.list((Kind::Rule, claims.jti.as_str()), &rule, claims.exp.instant(), MAX_RULES)
            }
            OwnerAction::RemoveRule { id } => self.unlist(Kind::Rule, id.as_str()),
        }
    }

    fn decide(
        &mut self,
        id: &BookingId,
        decide: impl FnOnce(BookingRecord) -> Result<Update, Refusal>,
    ) -> Result<OwnerOutcome, Stop> {
        let before = self.booking(id)?;
        let after = self.save(times(&before), decide(before.clone())?, "")?;
        Ok(OwnerOutcome { booking: Some(after.booking) })
    }

    fn list(
        &mut self,
        (kind, id): (Kind, &str),
        item: &impl Serialize,
        until: Timestamp,
        most: i64,
    ) -> Result<OwnerOutcome, Stop> {
        if self.tx.count_others(self.id, kind, id, self.now)? >= most {
            return Err(OwnerReason::ListFull
                .refusal(format_args!("the list already has {most}; remove one"))
                .into());
        }
        self.tx.keep_record(self.id, kind, id, item, until)?;
        Ok(OwnerOutcome::default())
    }

    fn unlist(&mut self, kind: Kind, id: &str) -> Result<OwnerOutcome, Stop> {
        let was_listed = self.tx.remove_record(self.id, kind, id)?;
        Ok(was_listed
            .then(OwnerOutcome::default)
            .ok_or_else(|| OwnerReason::NotListed.refusal("that is not on the list"))?)
    }
}
