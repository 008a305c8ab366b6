//! Reading files into a calendar.

use std::collections::HashMap;
use std::io::Read;

use encoding_rs_io::DecodeReaderBytesBuilder;
use iana_zones::Tz;

use crate::budget::Budget;
use crate::calendar::Calendar;
use crate::component::Component;
use crate::error::{Cause, Error, MAX_BYTES, MAX_EVENTS};
use crate::flaw::Flaw;
use crate::free_busy::FreeBusy;
use crate::line::contains;
use crate::nesting::parse_calendars;
use crate::series::Series;
use crate::status::Owner;
use crate::zone_table::{DefinedZones, Zones};

/// Each flaw takes far more memory than the few bytes that make it.
const MAX_FLAWED_EVENTS: usize = 100_000;

/// Reads one person's calendar, from one file or from many, as a CalDAV server gives them.
///
/// ```
/// use ical_busy::{Reader, Tz};
///
/// let invitation = "BEGIN:VCALENDAR
/// BEGIN:VEVENT
/// DTSTART:20270608T120000Z
/// DURATION:PT1H
/// ATTENDEE;PARTSTAT=DECLINED:mailto:owner@example.com
/// END:VEVENT
/// END:VCALENDAR";
/// let zone = Tz::named("Europe/Berlin").expect("an IANA name");
/// let mut reader = Reader::new(zone).with_email("owner@example.com");
/// reader.add(invitation.as_bytes())?;
///
/// let june = "2027-06-01T00:00:00Z".parse()?.."2027-07-01T00:00:00Z".parse()?;
/// assert!(reader.finish().busy(june)?.is_empty());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct Reader {
    zone: Tz,
    email: Option<String>,
    calendar: Calendar,
    bytes_read: usize,
    events_read: usize,
    flawed_events: usize,
    budget: Budget,
    defined_zones: DefinedZones,
}

impl Calendar {
    /// Reads a file of one or more `VCALENDAR`s. All-day and floating times are in `zone`.
    ///
    /// To give the owner's address, or to read several files as one, use a [`Reader`].
    ///
    /// # Errors
    ///
    /// As for [`Reader::add`].
    pub fn parse(bytes: &[u8], zone: Tz) -> Result<Self, Error> {
        let mut reader = Reader::new(zone);
        reader.add(bytes)?;
        Ok(reader.finish())
    }
}

impl Reader {
    /// A reader that takes all-day and floating times to be in `zone`.
    pub fn new(zone: Tz) -> Self {
        let calendar = Calendar {
            series: Vec::new(),
            reports: Vec::new(),
            unknown: Vec::new(),
            is_from_exchange: false,
        };
        Self {
            zone,
            email: None,
            calendar,
            bytes_read: 0,
            events_read: 0,
            flawed_events: 0,
            budget: Budget::default(),
            defined_zones: DefinedZones::new(),
        }
    }

    /// Gives the owner's address, so that the invitations that they declined are free in the
    /// files added from now on.
    #[must_use]
    pub fn with_email(self, email: impl Into<String>) -> Self {
        Self { email: Some(email.into()), ..self }
    }

    /// Reads a file of one or more `VCALENDAR`s. The limits hold for all the files together.
    ///
    /// # Errors
    ///
    /// If the file is no calendar, is cut short or is past a limit. Its busy time is then
    /// missing, so do not use what was read. A flawed event is no error: see [`Calendar::report`].
    pub fn add(&mut self, bytes: &[u8]) -> Result<(), Error> {
        self.bytes_read = self.bytes_read.saturating_add(bytes.len());
        if self.bytes_read > MAX_BYTES {
            return Err(Error::TooLarge);
        }
        let mut text = Vec::with_capacity(bytes.len());
        let mut decoder =
            DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes);
        decoder.read_to_end(&mut text).map_err(|_| Error::TooLarge)?;
        for component in parse_calendars(&text)? {
            self.add_calendar(&component)?;
        }
        Ok(())
    }

    /// All that was added, as one calendar.
    pub fn finish(self) -> Calendar {
        self.calendar
    }

    fn add_calendar(&mut self, source: &Component) -> Result<(), Error> {
        let events: Vec<_> = source.children.iter().filter(|it| it.kind == "VEVENT").collect();
        if let Some(too_many) = events.get(MAX_EVENTS - self.events_read) {
            return Err(Flaw::new(too_many.line, Cause::TooManyEvents).into_error());
        }
        self.events_read += events.len();

        let calendar = &mut self.calendar;
        let owner = Owner::of(source, self.email.as_deref());
        let mut zones = Zones::new(source, self.zone, &mut self.budget, &mut self.defined_zones);
        calendar.is_from_exchange |= source.all("PRODID").any(|it| is_exchange(it.value()));

        let mut groups = group_by_uid(&events);
        let has_events = !groups.is_empty();
        let earlier_reports = calendar.reports.len();
        for child in source.children.iter().filter(|child| child.kind == "VFREEBUSY") {
            if FreeBusy::is_report(child) {
                calendar.reports.push((child.uid(), FreeBusy::read(child, &mut zones)));
            } else {
                groups.push((child.uid(), vec![child]));
            }
        }
        calendar.series.reserve(groups.len());
        for (uid, events) in groups {
            let series = Series::read(&events, &owner, &mut zones)?;
            self.flawed_events += series.entries().filter(|it| !it.doubts.is_empty()).count();
            if self.flawed_events > MAX_FLAWED_EVENTS {
                return Err(Flaw::new(events[0].line, Cause::TooManyFlaws).into_error());
            }
            calendar.series.push((uid, series));
        }
        // A file that lists events speaks for all time, whatever its reports cover.
        if !has_events {
            let reports = calendar.reports[earlier_reports..].iter().map(|(_, report)| report);
            calendar.unknown.extend(FreeBusy::unknown_time(reports));
        }
        Ok(())
    }
}

/// A calendar's events, in the order in which their UIDs first appear. One with none stands alone.
fn group_by_uid<'a>(events: &[&'a Component<'a>]) -> Vec<(String, Vec<&'a Component<'a>>)> {
    let uids: Vec<_> = events.iter().map(|event| event.uid()).collect();

    // Each event joins the group of the first with its UID.
    let mut groups = vec![Vec::new(); events.len()];
    let mut firsts = HashMap::with_capacity(events.len());
    for (index, uid) in uids.iter().enumerate() {
        let first = if uid.is_empty() { index } else { *firsts.entry(uid).or_insert(index) };
        groups[first].push(events[index]);
    }
    uids.into_iter().zip(groups).filter(|(_, group)| !group.is_empty()).collect()
}

fn is_exchange(product: &str) -> bool {
    contains(product, "Microsoft")
        && (contains(product, "Exchange") || contains(product, "Outlook"))
}
