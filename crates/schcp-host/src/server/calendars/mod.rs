//! An owner's other calendars, kept fresh in the background. What is not known is never free.

mod caldav;
mod download;
mod error;
mod fetcher;
mod login;
mod read;
mod reading;
mod roster;
mod turns;
mod watched;

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use schcp_engine::{Blocked, HostConfig};
use schcp_types::{CalendarStatus, Duration, Reason, Refusal, Remedy, Timestamp};

pub use self::error::CalendarError;
pub(super) use self::fetcher::Fetcher;
pub(super) use self::read::{Scope, read_once};
pub use self::reading::Reading;
use self::watched::{Plan, Watched};
use super::news::owner_channels;

/// How the calendars of all of a server's hosts stand, for monitoring.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct CalendarFigures {
    /// How many there are.
    pub count: usize,
    /// Those with no copy that counts, whose first reading has not ended. Their hosts answer 503.
    pub untried: usize,
    /// Those that have been tried, and have no copy that counts. None of their time is offered.
    pub stale: usize,
    /// The age of the oldest copy in hand.
    pub oldest_reading: std::time::Duration,
}

/// One host's calendars. With none, it allocates nothing.
pub(super) struct Calendars {
    watched: Vec<Arc<Watched>>,
    fetcher: Arc<Fetcher>,
}

impl Calendars {
    /// Events whose UIDs end in `own_uid_suffix` are the host's own bookings, and are left out.
    ///
    /// A calendar that `fetcher` already watches keeps its reading, so replacing a host does not
    /// interrupt it.
    pub(super) fn new(config: &HostConfig, own_uid_suffix: String, fetcher: &Arc<Fetcher>) -> Self {
        let scope = Scope::new(config, own_uid_suffix);
        let mut watched = Vec::new();
        for source in &config.calendars {
            watched.push(fetcher.watch(Plan {
                host: config.id().clone(),
                source: source.clone(),
                scope: scope.clone(),
                refresh: config.refresh,
                owner_channels: owner_channels(config),
            }));
        }
        Self { watched, fetcher: fetcher.clone() }
    }

    /// What they keep from guests, or `TryAgain` while one has no copy and has not been tried.
    pub(super) fn blocked(&self) -> Result<Vec<Blocked>, Refusal> {
        let instant = self.fetcher.now().instant;
        let all = self.watched.iter().map(|watched| watched.blocked(instant));
        all.collect::<Option<_>>().ok_or_else(|| {
            Refusal::new(
                Reason::TryAgain,
                "the host has just started, and is reading its calendars",
            )
            .with_remedy(Remedy::Retry { after: Duration::seconds(1) })
        })
    }

    /// What the owner is told of each, with its busy times in `window`.
    pub(super) fn status(&self, window: &Range<Timestamp>) -> Vec<CalendarStatus> {
        let now = self.fetcher.now();
        let mut all: Vec<_> = self.watched.iter().map(|it| it.status(window, now)).collect();
        number_namesakes(&mut all);
        all
    }
}

/// A URL is shown only as its domain, so the second calendar at one provider is "domain #2".
fn number_namesakes(calendars: &mut [CalendarStatus]) {
    let mut counts = HashMap::new();
    for calendar in calendars {
        let count = counts.entry(calendar.name.clone()).or_insert(0);
        *count += 1;
        if *count > 1 {
            calendar.name = format!("{} #{count}", calendar.name);
        }
    }
}
