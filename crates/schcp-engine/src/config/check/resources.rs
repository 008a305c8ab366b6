//! Checks opening hours, and the people or rooms that keep them.

use std::num::NonZeroU16;

use toml::Spanned;

use super::values::no_repeats;
use crate::config::file::{ResourceFile, Special, Weekly};
use crate::config::mistake::{Mistake, mistake};
use crate::config::{Resource, ResourceId};
use crate::hours::Hours;

/// The `[[resources]]` of a host, or the one implicit resource of a host that lists none.
pub(super) fn resources(
    files: Vec<ResourceFile>,
    host_capacity: Option<Spanned<NonZeroU16>>,
    host_hours: &Hours,
) -> Result<Vec<Resource>, Mistake> {
    let places = |capacity: Option<NonZeroU16>| capacity.map_or(1, |places| places.get().into());
    if files.is_empty() {
        // Stored bookings name the implicit resource by the empty id, which no file can give.
        let id = ResourceId(String::new());
        let capacity = places(host_capacity.map(Spanned::into_inner));
        return Ok(vec![Resource { id, name: None, capacity, hours: None, same_hours_as: 0 }]);
    }
    if let Some(capacity) = host_capacity {
        return Err(mistake(&capacity, "with [[resources]], give each its own capacity instead"));
    }
    no_repeats(files.iter().map(|file| &file.id), "resource")?;

    let mut resources: Vec<Resource> = Vec::with_capacity(files.len());
    for file in files {
        let has_own_hours = file.hours.is_some() || !file.dates.is_empty();
        let hours = if has_own_hours {
            Some(resource_hours(file.hours, file.dates, host_hours)?)
        } else {
            None
        };
        let id = ResourceId::from(file.id.get_ref());
        if id.0.contains(ResourceId::SEPARATOR) {
            return Err(mistake(&file.id, "take the control character out of this id"));
        }
        let same_hours_as = resources.iter().position(|earlier| earlier.hours == hours);
        resources.push(Resource {
            id,
            name: file.name,
            capacity: places(file.capacity),
            hours,
            same_hours_as: same_hours_as.unwrap_or(resources.len()),
        });
    }
    Ok(resources)
}

/// A weekly pattern, and the dates that differ from it.
pub(super) fn hours(weekly: Weekly, dates: Special) -> Result<Hours, Mistake> {
    let mut hours = Hours::default();
    let mut is_named = [false; 7];
    for (days, openings) in weekly {
        for &day in &days.get_ref().numbers {
            if is_named[day] {
                let fix = "a day here is also named on another line; name each day once";
                return Err(mistake(&days, fix));
            }
            is_named[day] = true;
            hours.weekly[day] = openings.0.clone();
        }
    }
    with_dates(hours, dates)
}

/// A resource with no weekly pattern of its own keeps the host's hours, apart from its own `dates`.
fn resource_hours(weekly: Option<Weekly>, dates: Special, host: &Hours) -> Result<Hours, Mistake> {
    match weekly {
        Some(weekly) => hours(weekly, dates),
        None => with_dates(host.clone(), dates),
    }
}

/// Puts `special` ahead of the dates that `hours` already has, so that it takes precedence.
fn with_dates(mut hours: Hours, special: Special) -> Result<Hours, Mistake> {
    let inherited = std::mem::take(&mut hours.dates);
    // The map is sorted by first date, so only neighbours can overlap.
    for (dates, openings) in special {
        let range = dates.get_ref().first..=dates.get_ref().last;
        if hours.dates.last().is_some_and(|(earlier, _)| earlier.end() >= range.start()) {
            let fix = "a date here is also named on another line; name each date once";
            return Err(mistake(&dates, fix));
        }
        hours.dates.push((range, openings.0));
    }
    hours.dates.extend(inherited);
    Ok(hours)
}
