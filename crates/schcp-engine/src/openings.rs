//! When one resource can be booked: its own hours, within the host's.

use std::ops::Range;

use chrono::NaiveDate;
use schcp_types::Timestamp;

use crate::config::{Resource, ServiceConfig};
use crate::hours::local_date;
use crate::{HostConfig, ResourceId};

impl HostConfig {
    /// The parts of the host's openings on `date` in which `resource` works. Starts step from each.
    pub(crate) fn openings(&self, resource: &Resource, date: NaiveDate) -> Vec<Range<Timestamp>> {
        let zone = self.timezone().0;
        let of_host = self.hours.on(date, zone);
        let Some(hours) = &resource.hours else {
            return of_host.collect();
        };
        // A shift from the night before, or from the next morning, can meet an opening of this date.
        let nearby = [date.pred_opt(), Some(date), date.succ_opt()];
        let shifts: Vec<_> =
            nearby.into_iter().flatten().flat_map(|date| hours.on(date, zone)).collect();

        let mut openings = Vec::new();
        for opening in of_host {
            for shift in &shifts {
                let both = opening.start.max(shift.start)..opening.end.min(shift.end);
                if !both.is_empty() {
                    openings.push(both);
                }
            }
        }
        openings
    }

    /// When the host is open in `window`, or else when `resource` works then, earliest first.
    ///
    /// An opening that reaches into the window is given whole. The cost grows with the window.
    pub fn open_in(
        &self,
        window: &Range<Timestamp>,
        resource: Option<&ResourceId>,
    ) -> Vec<Range<Timestamp>> {
        let zone = self.timezone().0;
        let resource = resource.and_then(|id| self.position_of(id));
        let first = local_date(window.start, zone);
        let last = local_date(window.end, zone);

        let mut open = Vec::new();
        for date in first.pred_opt().unwrap_or(first).iter_days().take_while(|&date| date <= last) {
            match resource {
                Some(position) => open.extend(self.openings(&self.resources[position], date)),
                None => open.extend(self.hours.on(date, zone)),
            }
        }
        open.retain(|opening| opening.start < window.end && window.start < opening.end);
        open.sort_by_key(|opening| opening.start);
        open
    }

    /// Whether each of the service's lists has an opening, on any date, that is long enough for it.
    pub(crate) fn has_room_for(&self, service: &ServiceConfig) -> bool {
        service.needs.iter().all(|need| self.has_room_in(need, service))
    }

    fn has_room_in(&self, need: &[usize], service: &ServiceConfig) -> bool {
        let ordinary_week = NaiveDate::from_ymd_opt(1971, 1, 4).expect("a date");
        self.resources_in(need).any(|resource| {
            // Hours repeat each week, from the start of each range of special dates.
            let own_dates = resource.hours.iter().flat_map(|hours| &hours.dates);
            let special = self.hours.dates.iter().chain(own_dates).map(|(dates, _)| *dates.start());
            let weeks = [ordinary_week].into_iter().chain(special);
            let mut dates = weeks.flat_map(|first| first.iter_days().take(8));
            dates.any(|date| {
                let openings = self.openings(resource, date);
                openings.iter().any(|opening| opening.start + service.takes <= opening.end)
            })
        })
    }
}
