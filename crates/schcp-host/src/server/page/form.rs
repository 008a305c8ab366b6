//! What the page's buttons ask for. A session reaches these actions and no others.

use std::fmt::Display;
use std::str::FromStr;

use chrono::{Days, NaiveDate, NaiveTime};
use schcp_types::{Guest, Label, OwnerAction, OwnerBooking, Reason, Refusal, Timestamp, Zone};
use serde::Deserialize;

use super::screen::read_date;

/// The fields of any form, as they were typed, so that a refused form can show them again.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Form {
    pub(super) token: String,
    pub(super) action: String,
    nonce: String,
    id: String,
    terms: String,
    sequence: String,
    /// The block to lift, in the words that the owner saw.
    pub(super) seen: String,
    pub(super) service: String,
    pub(super) resource: String,
    pub(super) date: String,
    pub(super) time: String,
    pub(super) last_date: String,
    pub(super) until: String,
    pub(super) name: String,
    pub(super) phone: String,
    pub(super) email: String,
    pub(super) address: String,
    pub(super) note: String,
}

impl Form {
    pub(super) fn owner_action(&self, zone: Zone) -> Result<OwnerAction, Refusal> {
        let booking_id = || required("booking", &self.id);
        let terms = || required("terms", &self.terms);
        let sequence = || required("sequence", &self.sequence);
        Ok(match self.action.as_str() {
            "approve" => OwnerAction::Approve { booking_id: booking_id()?, terms: terms()? },
            "decline" => OwnerAction::Decline { booking_id: booking_id()?, terms: terms()? },
            "cancel" => {
                OwnerAction::CancelAsSeen { booking_id: booking_id()?, sequence: sequence()? }
            }
            "assign" => OwnerAction::Assign {
                booking_id: booking_id()?,
                sequence: sequence()?,
                resource: required("resource", &self.resource)?,
            },
            "move" => OwnerAction::Move {
                booking_id: booking_id()?,
                sequence: sequence()?,
                start: self.start(zone)?,
                resources: self.resource()?.into_iter().collect(),
            },
            "book" => OwnerAction::Book(self.booking(zone)?.into()),
            "block" => self.block(zone)?,
            "unblock" => OwnerAction::Unblock { id: required("block", &self.id)? },
            _ => return Err(unreadable("the page has no such action")),
        })
    }

    fn booking(&self, zone: Zone) -> Result<OwnerBooking, Refusal> {
        Ok(OwnerBooking {
            request_id: required("nonce", &self.nonce)?,
            service_id: required("service", &self.service)?,
            start: self.start(zone)?,
            guest: Guest {
                name: Some(required("name", &self.name)?),
                email: optional("email address", &self.email)?,
                phone: optional("phone number", &self.phone)?,
                note: optional("note", &self.note)?,
            },
            resources: self.resource()?.into_iter().collect(),
            address: optional("address", &self.address)?,
        })
    }

    /// A time that is left empty means the start of the first day, or the end of the last.
    fn block(&self, zone: Zone) -> Result<OwnerAction, Refusal> {
        let first_date = date(&self.date)?;
        let last_date = if self.last_date.is_empty() { first_date } else { date(&self.last_date)? };
        // When the clocks go back an hour is repeated, and both occurrences are blocked.
        let from = match self.time.as_str() {
            "" => zone.start_of(first_date),
            time => local_time(first_date, time, zone)?.earliest,
        };
        let to = match self.until.as_str() {
            "" => zone.start_of(last_date + Days::new(1)),
            time => local_time(last_date, time, zone)?.latest,
        };
        let note = optional("note", &self.note)?;
        Ok(match self.resource()? {
            Some(resource) => OwnerAction::BlockResource { resource, from, to, note },
            None => OwnerAction::Block { from, to, note },
        })
    }

    fn start(&self, zone: Zone) -> Result<Timestamp, Refusal> {
        Ok(local_time(date(&self.date)?, &self.time, zone)?.earliest)
    }

    fn resource(&self) -> Result<Option<Label>, Refusal> {
        optional("resource", &self.resource)
    }
}

fn optional<T: FromStr<Err: Display>>(name: &str, text: &str) -> Result<Option<T>, Refusal> {
    match text.trim() {
        "" => Ok(None),
        text => match text.parse() {
            Ok(value) => Ok(Some(value)),
            Err(why) => Err(unreadable(format_args!("the {name} cannot be used: {why}"))),
        },
    }
}

fn required<T: FromStr<Err: Display>>(name: &str, text: &str) -> Result<T, Refusal> {
    optional(name, text)?.ok_or_else(|| unreadable(format_args!("the {name} is missing")))
}

fn date(text: &str) -> Result<NaiveDate, Refusal> {
    read_date(text).ok_or_else(|| unreadable("give a date, such as 2027-06-07"))
}

/// The instants that a local time can mean. They differ only when the clocks go back.
struct LocalTime {
    earliest: Timestamp,
    latest: Timestamp,
}

fn local_time(date: NaiveDate, text: &str, zone: Zone) -> Result<LocalTime, Refusal> {
    let time = NaiveTime::parse_from_str(text, "%R")
        .map_err(|_| unreadable("give a time, such as 14:30"))?;
    let instants = date.and_time(time).and_local_timezone(zone.0);
    let (Some(earliest), Some(latest)) = (instants.earliest(), instants.latest()) else {
        return Err(unreadable(format_args!("the clocks skip {text} on {date} in {zone}")));
    };
    Ok(LocalTime { earliest: earliest.into(), latest: latest.into() })
}

fn unreadable(why: impl ToString) -> Refusal {
    Refusal::new(Reason::InvalidBody, why)
}
