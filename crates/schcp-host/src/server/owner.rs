//! What an owner sees and does, inside one transaction.

use std::collections::HashMap;
use std::iter::successors;
use std::ops::Range;

use schcp_engine::{BookingRecord, MAX_OCCUPIED, Occupied, ResourceId, Update};
use schcp_types::{
    Block, BookingId, Duration, KnownPerson, Label, OwnerAction, OwnerOutcome, OwnerQuery,
    OwnerReason, OwnerView, PrincipalId, Refusal, Timestamp, TokenId, require,
};
use serde::Serialize;

use super::ledger::{Ledger, Stop, random, times};
use crate::StoreError;
use crate::store::{Kind, Occupant};

const MAX_WAITING: usize = 500;
const MAX_BOOKINGS: usize = 2000;
const MAX_CONTACTS: i64 = 10_000;
const MAX_RULES: i64 = 20;
const MAX_BLOCKS: i64 = 1000;
const LONGEST_BLOCK: Duration = Duration::days(366);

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

    pub(super) fn view(&mut self, query: OwnerQuery) -> Result<OwnerView, StoreError> {
        self.view_up_to(query, MAX_BOOKINGS)
    }

    pub(super) fn view_up_to(
        &mut self,
        OwnerQuery { from, to }: OwnerQuery,
        most: usize,
    ) -> Result<OwnerView, StoreError> {
        let (host, now) = (self.host, self.now);
        let waiting = self.tx.waiting(self.id, MAX_WAITING, now)?;
        let near = if from < to {
            self.tx.bookings_near(self.id, &(from..to), most, now)?
        } else {
            Vec::new()
        };
        let mut contacts: Vec<KnownPerson> = self.tx.records(self.id, Kind::Contact, now)?;
        contacts.sort_by(|a, b| a.name.cmp(&b.name));

        let mut blocks: Vec<Block> = self.tx.records(self.id, Kind::Block, now)?;
        blocks.retain(|block| block.time.start < to && from < block.time.end);
        blocks.sort_by_key(|block| block.time.start);

        let names: HashMap<_, _> =
            contacts.iter().map(|known| (known.principal, &known.name)).collect();
        let entry = |record| {
            let record = host.lapse(record, now).record;
            let known_as = names.get(&record.principal).map(|&name| name.clone());
            host.entry(record, known_as)
        };
        Ok(OwnerView {
            has_more: waiting.len() == MAX_WAITING || near.len() == most,
            waiting: waiting
                .into_iter()
                .map(entry)
                .filter(|entry| entry.question.is_some())
                .collect(),
            bookings: near
                .into_iter()
                .map(entry)
                .filter(|entry| {
                    !entry.booking.status.has_ended() && entry.booking.slot.overlaps(&(from..to))
                })
                .collect(),
            rules: self.tx.records(self.id, Kind::Rule, now)?,
            calendars: self
                .tenant
                .calendars
                .iter()
                .map(|calendar| calendar.status(&(from..to)))
                .collect(),
            blocks,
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
                let id = principal.0.to_string();
                self.list(
                    (Kind::Contact, &id),
                    &KnownPerson { principal, name },
                    Timestamp::MAX,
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
            OwnerAction::Block { from, to, note } => self.block(from..to, note),
            OwnerAction::Unblock { id } => {
                let block: Option<Block> =
                    self.tx.record(self.id, Kind::Block, id.as_str(), now)?;
                for occupied in block.iter().flat_map(pieces) {
                    self.tx.vacate(
                        self.id,
                        Occupant { kind: Kind::Block, owner: id.as_str(), occupied: &occupied },
                    )?;
                }
                self.unlist(Kind::Block, id.as_str())
            }
            OwnerAction::Feed { renew } => {
                Ok(OwnerOutcome { url: Some(self.feed_url(renew)?), ..OwnerOutcome::default() })
            }
            OwnerAction::SignIn => {
                Ok(OwnerOutcome { url: Some(self.sign_in_link()?), ..OwnerOutcome::default() })
            }
            OwnerAction::SignOut => {
                Ok(self.sign_out_everywhere().map(|()| OwnerOutcome::default())?)
            }
        }
    }

    fn block(&mut self, time: Range<Timestamp>, note: Option<Label>) -> Result<OwnerOutcome, Stop> {
        require!(time.start < time.end, InvalidWindow, "the end must be after the start");
        require!(self.now < time.end, InvalidWindow, "that time has passed");
        require!(
            time.end <= time.start + LONGEST_BLOCK,
            InvalidWindow,
            "a block lasts 366 days at most"
        );
        // An owner types it, and only the owner's key reaches it.
        let id: TokenId =
            format!("{:.12}", TokenId::from_random(random()?)).parse().map_err(StoreError::new)?;
        let block = Block { id, time, note };
        self.list(
            (Kind::Block, block.id.as_str()),
            &block,
            block.time.end + Duration::days(7),
            MAX_BLOCKS,
        )?;
        for occupied in pieces(&block) {
            let occupant =
                Occupant { kind: Kind::Block, owner: block.id.as_str(), occupied: &occupied };
            // A buffer can reach back into a block that has just ended.
            self.tx.occupy(self.id, occupant, occupied.time.end + Duration::days(1), "", "")?;
        }
        Ok(OwnerOutcome { block: Some(block), ..OwnerOutcome::default() })
    }

    fn decide(
        &mut self,
        id: &BookingId,
        decide: impl FnOnce(BookingRecord) -> Result<Update, Refusal>,
    ) -> Result<OwnerOutcome, Stop> {
        let before = self.booking(id)?;
        let after = self.save(times(&before), decide(before.clone())?, "")?;
        Ok(OwnerOutcome { booking: Some(after.booking), ..OwnerOutcome::default() })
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

/// A block as rows that are no longer than any other.
fn pieces(block: &Block) -> impl Iterator<Item = Occupied> {
    let starts = successors(Some(block.time.start), |&start| Some(start + MAX_OCCUPIED));
    starts.take_while(|start| *start < block.time.end).map(|start| Occupied {
        resource: ResourceId(String::new()),
        time: start..block.time.end.min(start + MAX_OCCUPIED),
    })
}
