//! Which of a host's rows a statement could read or change.
//!
//! On PostgreSQL, the reads of many requests are sent ahead together. A result may be used only while
//! no write since has a footprint that meets the read's. So a footprint that is too wide costs a
//! round trip, and one that is too narrow sells a slot twice.

use std::ops::Range;

use schcp_types::Timestamp;

/// One part of a footprint.
#[derive(Debug, Clone)]
#[cfg_attr(not(feature = "postgres"), expect(dead_code))]
pub(crate) enum Part<'a> {
    /// The rows that this id, principal or address names.
    Name(&'a str),
    /// The occupancy that overlaps this time.
    Time(Range<Timestamp>),
}

#[cfg(feature = "postgres")]
#[derive(Debug, Clone)]
pub(super) enum Footprint {
    /// That of a statement that declares none.
    Everything,
    Only {
        names: Vec<String>,
        times: Vec<Range<Timestamp>>,
    },
}

#[cfg(feature = "postgres")]
impl Footprint {
    pub(super) fn of(parts: &[Part<'_>]) -> Self {
        let mut names = Vec::new();
        let mut times = Vec::new();
        for part in parts {
            match part {
                Part::Name(name) => names.push((*name).to_owned()),
                Part::Time(time) => times.push(time.clone()),
            }
        }
        Self::Only { names, times }
    }

    pub(super) fn meets(&self, parts: &[Part<'_>]) -> bool {
        let Self::Only { names, times } = self else { return true };
        parts.iter().any(|part| match part {
            Part::Name(name) => names.iter().any(|own| own == name),
            Part::Time(time) => {
                times.iter().any(|own| own.start < time.end && time.start < own.end)
            }
        })
    }
}
