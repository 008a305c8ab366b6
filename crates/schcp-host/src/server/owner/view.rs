//! What an owner sees.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use schcp_engine::{BookingRecord, Host, mark_blocked};
use schcp_types::{
    Block, BookingId, Duration, Entry, HeldSlot, KnownPerson, Label, OwnerQuery, OwnerView,
    PrincipalId, QuestionKind, ResourceHours, Timestamp,
};

use crate::StoreError;
use crate::server::ledger::{Ledger, TxError};
use crate::server::stranded::MAX_STRANDED;
use crate::store::{Kind, Stay};

const MAX_WAITING: usize = 500;
const MAX_BOOKINGS: usize = 5000;
/// How much of a window has its opening hours worked out.
const HOURS_SHOWN: Duration = Duration::days(62);

/// What turns many records into entries, with no query for each.
pub(in crate::server) struct Entries<'a> {
    host: &'a Host,
    now: Timestamp,
    contacts: HashMap<PrincipalId, Label>,
    blocks: Vec<Block>,
}

impl Entries<'_> {
    pub(in crate::server) fn of(&self, record: BookingRecord) -> Entry {
        let record = self.host.lapse(record, self.now).record;
        let known_as = self.known_as(&record).cloned();
        let mut entry = self.host.entry(record, known_as);
        mark_blocked(&mut entry, &self.blocks);
        entry
    }

    /// Those of `records` that stand, and whose slots overlap `window`.
    pub(in crate::server) fn standing_in(
        &self,
        window: &Range<Timestamp>,
        records: Vec<BookingRecord>,
    ) -> Vec<Entry> {
        let mut entries: Vec<_> = records.into_iter().map(|record| self.of(record)).collect();
        entries.retain(|it| !it.booking.status.has_ended() && it.booking.slot.overlaps(window));
        entries
    }

    /// What the owner calls the guest of `record`, if they are a contact.
    pub(super) fn known_as(&self, record: &BookingRecord) -> Option<&Label> {
        self.contacts.get(&record.principal)
    }

    fn contacts_by_name(self) -> Vec<KnownPerson> {
        let known = |(principal, name)| KnownPerson { principal, name };
        let mut contacts: Vec<_> = self.contacts.into_iter().map(known).collect();
        contacts.sort_by_cached_key(|known| (known.name.clone(), known.principal.to_string()));
        contacts
    }
}

impl<'a> Ledger<'a, '_> {
    pub(in crate::server) fn view(&mut self, query: OwnerQuery) -> Result<OwnerView, StoreError> {
        let window = query.from..query.to;
        let entries = self.entries()?;
        let waiting = self.tx.waiting(self.id, MAX_WAITING, self.now)?;
        let mut near = Vec::new();
        if !window.is_empty() {
            near = self.tx.bookings_near(self.id, &window, MAX_BOOKINGS, self.now)?;
        }
        let stays = self.tx.stays(self.id, self.now)?;

        let mut view = OwnerView {
            has_more: waiting.len() == MAX_WAITING || near.len() == MAX_BOOKINGS,
            waiting: waiting.into_iter().map(|record| entries.of(record)).collect(),
            bookings: entries.standing_in(&window, near),
            stranded: self.stranded(&stays)?,
            rules: self.tx.records(self.id, Kind::Rule, self.now)?,
            calendars: self.tenant.calendars.status(&window),
            blocks: entries.blocks.clone(),
            blocks_to_come: entries.blocks.clone(),
            contacts: entries.contacts_by_name(),
            ..OwnerView::default()
        };
        view.waiting.retain(|entry| entry.question.is_some());
        view.moves =
            view.waiting.iter().filter(|it| asks_to_move_to(&window, it)).cloned().collect();
        view.blocks.retain(|block| block.time.start < window.end && window.start < block.time.end);
        view.blocks_to_come.retain(|block| self.now < block.time.end);
        self.add_held(&mut view, stays, &window);
        self.add_hours(&mut view, &window);
        view.has_more |= view.stranded.len() == MAX_STRANDED;
        Ok(view)
    }

    /// One booking, in any status.
    pub(in crate::server) fn entry(&mut self, id: &BookingId) -> Result<Entry, TxError> {
        let record = self.booking(id)?;
        Ok(self.entry_of(record)?)
    }

    pub(in crate::server) fn entry_of(
        &mut self,
        record: BookingRecord,
    ) -> Result<Entry, StoreError> {
        let known_as = self.contact(record.principal)?.map(|known| known.name);
        let mut entry = self.host.entry(record, known_as);
        if entry.question.is_some() {
            mark_blocked(&mut entry, &self.blocks()?);
        }
        Ok(entry)
    }

    pub(in crate::server) fn entries(&mut self) -> Result<Entries<'a>, StoreError> {
        let contacts: Vec<KnownPerson> = self.tx.records(self.id, Kind::Contact, self.now)?;
        Ok(Entries {
            host: self.host,
            now: self.now,
            contacts: contacts.into_iter().map(|known| (known.principal, known.name)).collect(),
            blocks: self.blocks()?,
        })
    }

    /// Adds the holds and the change offers, apart from those that have become waiting moves.
    fn add_held(&self, view: &mut OwnerView, stays: Vec<Stay>, window: &Range<Timestamp>) {
        let moving: HashSet<_> =
            view.moves.iter().map(|it| it.booking.booking_id.as_str()).collect();
        for Stay { kind, holder, until, claim } in stays {
            let Some(purpose) = claim.purpose else { continue };
            let is_held = kind != Kind::Booking && !moving.contains(holder.as_str());
            if is_held && purpose.slot.overlaps(window) {
                view.held.push(HeldSlot {
                    service_id: purpose.service_id,
                    slot: purpose.slot,
                    until,
                    resources: self.host.resources_taken(Some(&claim.occupied)),
                });
            }
        }
        view.has_more |= view.held.len() > MAX_BOOKINGS;
        view.held.truncate(MAX_BOOKINGS);
    }

    fn add_hours(&self, view: &mut OwnerView, window: &Range<Timestamp>) {
        let config = self.host.config();
        let shown = window.start..window.end.min(window.start + HOURS_SHOWN);
        view.open = (!config.has_backend()).then(|| config.open_in(&shown, None));
        for resource in config.resources() {
            let open = config.open_in(&shown, Some(&(&resource.id).into()));
            view.resources.push(ResourceHours { resource, open });
        }
    }
}

fn asks_to_move_to(window: &Range<Timestamp>, entry: &Entry) -> bool {
    let Some(question) = entry.question else { return false };
    let is_change = matches!(question.kind, QuestionKind::Move | QuestionKind::Revision);
    is_change && question.slot != entry.booking.slot && question.slot.overlaps(window)
}
