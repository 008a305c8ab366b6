//! The events that share a UID, and the time that they take together.

use std::collections::BTreeMap;
use std::iter;
use std::ops::{ControlFlow, Range};

use crate::Error;
use crate::budget::Budget;
use crate::component::Component;
use crate::event::Entry;
use crate::time::{DAY, Instant, Length, Local};
use crate::zone::Zones;

#[derive(Debug, Clone)]
pub(crate) struct Series {
    /// For errors in expanding; a series with no rule has none.
    name: Option<String>,
    /// One as a rule, but some feeds give unrelated events one UID.
    originals: Vec<Entry>,
    /// The events that stand in for an instance, by its start.
    replacements: BTreeMap<Instant, Vec<Entry>>,
    /// Sorted. Each holds until the next.
    changes: Vec<Change>,
}

/// How the instances from one on are placed.
#[derive(Debug, Clone, Copy)]
struct Change {
    from: Instant,
    /// On the wall clock.
    shift: i64,
    length: Length,
    is_busy: bool,
}

impl Series {
    pub(crate) fn read(events: &[&Component], zones: &mut Zones) -> Result<Self, Error> {
        let (mut name, mut originals, mut moved) = (None, Vec::with_capacity(1), Vec::new());
        for event in events {
            let entry = Entry::read(event, zones).map_err(|error| error.in_event(event.name()))?;
            if name.is_none() && !entry.rules.is_empty() {
                name = event.name();
            }
            match entry.replaces.clone() {
                Some(replaces) => moved.push((replaces.instance, entry)),
                None => keep_latest(&mut originals, entry),
            }
        }
        let mut replacements = BTreeMap::new();
        for (instance, mut entry) in moved {
            let original = originals.first().unwrap_or(&entry);
            let instance = original.start.instance(&instance);
            if original.start.is_date == entry.start.is_date {
                entry.length = entry.length.or(original.length);
            }
            keep_latest(
                replacements.entry(instance).or_insert_with(|| Vec::with_capacity(1)),
                entry,
            );
        }
        let changes = replacements.iter().filter_map(|(&from, entries)| {
            let entry =
                entries.iter().find(|it| it.replaces.as_ref().is_some_and(|it| it.and_future))?;
            let zone = &originals.first()?.start.zone;
            let shift = zone.local(entry.start.instant()) - zone.local(from);
            Some(Change { from, shift, length: entry.length(), is_busy: entry.is_busy })
        });
        Ok(Self { changes: changes.collect(), name, originals, replacements })
    }

    /// Gives `add` every span that overlaps `window`, and perhaps others.
    pub(crate) fn expand(
        &self,
        window: &Range<Instant>,
        budget: &mut Budget,
        add: &mut impl FnMut(Range<Instant>),
    ) -> Result<(), Error> {
        let originals = self.originals.iter().map(|entry| (entry, &self.changes[..]));
        let replacements = self.replacements.values().flatten().map(|entry| (entry, &[][..]));
        originals
            .chain(replacements)
            .try_for_each(|(entry, changes)| self.expand_entry(entry, changes, window, budget, add))
            .map_err(|error| error.in_event(self.name.clone()))
    }

    fn expand_entry(
        &self,
        entry: &Entry,
        changes: &[Change],
        window: &Range<Instant>,
        budget: &mut Budget,
        add: &mut impl FnMut(Range<Instant>),
    ) -> Result<(), Error> {
        let (zone, first) = (&entry.start.zone, entry.start.instant());
        let unchanged =
            Change { from: Instant::MIN, shift: 0, length: entry.length(), is_busy: entry.is_busy };
        let mut place = |local: Local, instance: Instant, own_length: Option<Length>| {
            let is_this_replacement = entry.replaces.is_some() && instance == first;
            let is_gone = entry.excluded.binary_search(&instance).is_ok()
                || !is_this_replacement && self.replacements.contains_key(&instance);
            let begun = changes.partition_point(|change| change.from <= instance);
            let Change { shift, length, is_busy, .. } =
                *changes[..begun].last().unwrap_or(&unchanged);
            if is_busy && !is_gone {
                let start = if shift == 0 { instance } else { zone.instant(local + shift) };
                add(start..own_length.unwrap_or(length).end(start, local + shift, zone));
            }
        };
        place(entry.start.local, first, None);
        for &(instance, length) in &entry.added {
            place(zone.local(instance), instance, length);
        }
        for rule in &entry.rules {
            budget.begin_rule();
            let ends = changes.iter().map(|next| next.from).chain([Instant::MAX]);
            for (change, end) in iter::once(&unchanged).chain(changes).zip(ends) {
                // A day's margin covers any clock change within a length or a shift.
                let from =
                    change.from.max(window.start - change.shift - change.length.roughly() - DAY);
                let to =
                    if change.is_busy { end.min(window.end - change.shift + DAY) } else { from };
                rule.expand(&entry.start, from..to, budget, |local, instance| {
                    place(local, instance, None);
                    ControlFlow::Continue(())
                })?;
            }
        }
        Ok(())
    }
}

/// Keeps the entries with the highest `SEQUENCE`.
fn keep_latest(kept: &mut Vec<Entry>, entry: Entry) {
    let latest = kept.first().map_or(entry.sequence, |first| first.sequence);
    if entry.sequence > latest {
        kept.clear();
    }
    if entry.sequence >= latest {
        kept.push(entry);
    }
}
