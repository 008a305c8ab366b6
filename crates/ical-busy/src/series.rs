//! The events that share a UID: which of them count, and which instances they stand in for.

use std::collections::BTreeMap;

use crate::component::Component;
use crate::error::Error;
use crate::event::{Entry, Replaced};
use crate::extent::Extent;
use crate::status::Owner;
use crate::time::{HOUR, Instant};
use crate::zone_table::Zones;

#[derive(Debug, Clone, Default)]
pub(crate) struct Series {
    /// One as a rule, but some feeds give unrelated events one UID.
    pub(crate) originals: Vec<Entry>,
    /// The events that stand in for an instance, by its start.
    pub(crate) replacements: BTreeMap<Instant, Vec<Entry>>,
    /// Those of which it is not certain what they stand in for. They free nothing.
    pub(crate) unmatched: Vec<Entry>,
    /// Sorted. Each holds until the next.
    pub(crate) changes: Vec<Change>,
    /// Changes that may hold for any instance, as well as those above.
    pub(crate) possible_changes: Vec<Change>,
}

/// How the instances from one on are placed.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Change {
    pub(crate) from: Instant,
    /// On the wall clock.
    pub(crate) shift: i64,
    pub(crate) extent: Extent,
    pub(crate) is_busy: bool,
}

impl Series {
    pub(crate) fn read(
        events: &[&Component],
        owner: &Owner,
        zones: &mut Zones,
    ) -> Result<Self, Error> {
        let mut series = Self::default();
        // What is free anyway, such as a birthday, need not be read.
        if !events.iter().any(|event| owner.is_busy_with(event)) {
            return Ok(series);
        }
        let mut entries = Vec::with_capacity(events.len());
        for event in events {
            Entry::read(event, owner.is_busy_with(event), events.len() > 1, zones, &mut entries)?;
        }
        let moved: Vec<_> = entries.extract_if(.., |entry| entry.replaces.is_some()).collect();
        series.originals = entries;
        keep_latest(&mut series.originals);
        if moved.is_empty() {
            return Ok(series);
        }
        let last_start = series.originals.iter().map(Entry::last_start).max();
        for entry in moved {
            series.add_replacement(entry, last_start);
        }
        series.replacements.values_mut().for_each(keep_latest);
        series.find_changes();
        Ok(series)
    }

    pub(crate) fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.originals.iter().chain(self.replacements.values().flatten()).chain(&self.unmatched)
    }

    fn add_replacement(&mut self, mut entry: Entry, last_start: Option<Instant>) {
        let Some(replaces) = entry.replaces.clone() else { return };
        let original = self.originals.first().unwrap_or(&entry);
        let instance = original.start.certain_instance(&replaces.instance);
        let earliest = replaces.instance.instant(&original.start.zone);
        if original.start.is_date == entry.start.is_date || entry.start.spread > 0 {
            let inherited = Extent::lasting(&entry.start, original.extent().length);
            entry.given_extent.get_or_insert(inherited);
        }
        if let Some(instance) = instance {
            self.replacements.entry(instance).or_insert_with(|| Vec::with_capacity(1)).push(entry);
            return;
        }
        // It moves the rest of the series, but nobody can tell how far.
        if let Some(last_start) = last_start.filter(|_| entry.moves_others()) {
            let own = entry.extent().span_from(&entry.start);
            let slack = self.originals[0].start.slack();
            entry.somewhere.push(own.start..own.end + (last_start + slack - earliest).max(0));
        }
        self.unmatched.push(entry);
    }

    fn find_changes(&mut self) {
        let Some(original) = self.originals.first() else { return };
        let zone = &original.start.zone;
        for (&from, entries) in &self.replacements {
            for entry in entries {
                let shift = zone.local(entry.start.instant()) - zone.local(from);
                let mut extent = entry.extent();
                // The instances follow the series' clock, and it is not known when that changes.
                if !zone.is_comparable_to(&entry.start.zone) {
                    extent.lead += HOUR;
                    extent.slack += 2 * HOUR;
                }
                let change = Change { from, shift, extent, is_busy: entry.is_busy };
                let is_first = self.changes.last().is_none_or(|last| last.from != from);
                match entry.replaces.as_ref().map(|replaces| replaces.range) {
                    Some(Replaced::ThisAndFuture) if is_first => self.changes.push(change),
                    Some(Replaced::ThisAndFuture) => self.possible_changes.push(change),
                    Some(Replaced::Unclear) => {
                        self.possible_changes.push(Change { from: Instant::MIN, ..change });
                    }
                    Some(Replaced::This) | None => {}
                }
            }
        }
    }
}

/// Drops the copies that one with a higher `SEQUENCE` has outdated.
///
/// A single event does not outdate a series, unless it calls the series off: it may be an
/// instance that has lost its `RECURRENCE-ID`.
fn keep_latest(copies: &mut Vec<Entry>) {
    let [first, _, ..] = &copies[..] else { return };
    let series_start = copies.iter().find(|copy| copy.repeats()).unwrap_or(first).start.instant();
    let speaks_for_series = |copy: &&Entry| {
        let names_series = copy.start.instant() == series_start || copy.start.spread > 0;
        copy.repeats() || copy.is_cancelled && names_series
    };
    let latest = copies.iter().filter_map(|copy| copy.sequence).max();
    let latest_series = copies.iter().filter(speaks_for_series).filter_map(|it| it.sequence).max();
    copies.retain(|copy| {
        let needed = if copy.repeats() { latest_series } else { latest };
        copy.sequence.is_none() || copy.sequence >= needed
    });
}
