//! What takes up one day, and whose time it takes.

use std::ops::Range;

use schcp_engine::HostConfig;
use schcp_types::{Block, Entry, HeldSlot, NamedResource, OwnerView, ServiceId, Slot, Timestamp};

pub(super) struct Agenda<'a> {
    pub(super) day: Range<Timestamp>,
    /// Earliest first.
    pub(super) items: Vec<Item<'a>>,
    pub(super) columns: Vec<Column<'a>>,
}

/// One resource's day or, where the host file lists none, the host's.
pub(super) struct Column<'a> {
    pub(super) resource: Option<&'a NamedResource>,
    /// `None` if its hours are not known.
    pub(super) open: Option<Vec<Range<Timestamp>>>,
    pub(super) items: Vec<Item<'a>>,
}

#[derive(Clone)]
pub(super) struct Item<'a> {
    /// The part of its time that is on this day.
    pub(super) time: Range<Timestamp>,
    pub(super) what: What<'a>,
}

#[derive(Clone, Copy)]
pub(super) enum What<'a> {
    Booking(&'a Entry),
    /// The time that a booking waits to move to.
    Move(&'a Entry),
    Held(&'a HeldSlot),
    Block(&'a Block),
    /// Busy in another calendar, which bars one resource or all.
    Busy {
        calendar: &'a str,
        resource: Option<&'a str>,
    },
}

impl<'a> Agenda<'a> {
    pub(super) fn new(view: &'a OwnerView, config: &'a HostConfig, day: Range<Timestamp>) -> Self {
        let mut items = Vec::new();
        for Item { time, what } in all_items(view, config) {
            items.extend(overlap(&time, &day).map(|time| Item { time, what }));
        }
        items.sort_by_key(|item| item.time.start);

        let on_day = |open: &[Range<Timestamp>]| {
            open.iter().filter_map(|time| overlap(time, &day)).collect()
        };
        let mut columns = Vec::new();
        for hours in &view.resources {
            let resource = &hours.resource;
            let own = items.iter().filter(|item| item.what.takes(resource)).cloned().collect();
            let open = view.open.is_some().then(|| on_day(&hours.open));
            columns.push(Column { resource: Some(resource), open, items: own });
        }
        if columns.is_empty() {
            let open = view.open.as_deref().map(on_day);
            columns.push(Column { resource: None, open, items: items.clone() });
            return Self { day, items, columns };
        }
        // An edit to the host file can leave a booking with no resource that it lists.
        let mut strays = items.clone();
        strays.retain(|item| !view.resources.iter().any(|it| item.what.takes(&it.resource)));
        strays.retain(|item| !item.what.is_away());
        if !strays.is_empty() {
            columns.push(Column { resource: None, open: None, items: strays });
        }
        Self { day, items, columns }
    }

    /// From the first opening or item to the last. Time away that runs through midnight adds none.
    pub(super) fn extent(&self) -> Option<Range<Timestamp>> {
        let mut times = Vec::new();
        for column in &self.columns {
            times.extend(column.open.iter().flatten());
        }
        for Item { time, what } in &self.items {
            let reaches_midnight = time.start == self.day.start || time.end == self.day.end;
            if !(what.is_away() && reaches_midnight) {
                times.push(time);
            }
        }
        let start = times.iter().map(|time| time.start).min()?;
        let end = times.iter().map(|time| time.end).max()?;
        Some(start..end)
    }
}

impl What<'_> {
    /// Whether it is the owner's own time, which a booking may lie over.
    pub(super) fn is_away(self) -> bool {
        matches!(self, Self::Block(_) | Self::Busy { .. })
    }

    /// Whether it waits for someone's answer.
    pub(super) fn waits(self) -> bool {
        match self {
            Self::Booking(entry) => entry.booking.status.waits(),
            Self::Move(_) => true,
            Self::Held(_) | Self::Block(_) | Self::Busy { .. } => false,
        }
    }

    fn takes(self, resource: &NamedResource) -> bool {
        let has_it = |resources: &[NamedResource]| resources.iter().any(|it| it.id == resource.id);
        match self {
            Self::Booking(entry) => has_it(&entry.resources),
            Self::Move(entry) => has_it(&entry.asked_resources),
            Self::Held(held) => has_it(&held.resources),
            Self::Block(block) => block.resource.as_ref().is_none_or(|it| it.id == resource.id),
            Self::Busy { resource: id, .. } => id.is_none_or(|id| id == resource.id.as_str()),
        }
    }
}

fn all_items<'a>(view: &'a OwnerView, config: &'a HostConfig) -> Vec<Item<'a>> {
    let kept = |slot: Slot, service: &ServiceId| {
        slot.start..slot.end.unwrap_or(slot.start + config.keep(service))
    };
    let mut items = Vec::new();
    for entry in &view.bookings {
        let time = kept(entry.booking.slot, &entry.booking.service_id);
        items.push(Item { time, what: What::Booking(entry) });
    }
    for entry in &view.moves {
        let Some(question) = entry.question else { continue };
        let time = kept(question.slot, &entry.booking.service_id);
        items.push(Item { time, what: What::Move(entry) });
    }
    for held in &view.held {
        items.push(Item { time: kept(held.slot, &held.service_id), what: What::Held(held) });
    }
    for block in &view.blocks {
        items.push(Item { time: block.time.clone(), what: What::Block(block) });
    }
    for status in &view.calendars {
        let what = What::Busy { calendar: &status.name, resource: status.resource.as_deref() };
        items.extend(status.busy.iter().map(|time| Item { time: time.clone(), what }));
    }
    items
}

pub(super) fn overlap(a: &Range<Timestamp>, b: &Range<Timestamp>) -> Option<Range<Timestamp>> {
    let shared = a.start.max(b.start)..a.end.min(b.end);
    (!shared.is_empty()).then_some(shared)
}
