#![doc = include_str!("../README.md")]

mod authorize;
mod bookings;
mod busy;
mod by_owner;
mod config;
mod entry;
mod holds;
mod host;
mod hours;
mod meetings;
mod moves;
mod news;
mod notices;
mod openings;
mod owner;
mod principal;
mod records;
mod rota;
mod schedule;
mod seating;
mod share;
mod starts;
mod stranded;

pub use authorize::{Call, unknown_booking, unknown_hold};
pub use busy::{Blocked, Busy, Claim, MAX_OCCUPIED, Occupied, Purpose};
pub use by_owner::Placement;
pub use config::{
    CalendarLocation, CalendarLogin, CalendarSource, ConfigError, EmailAddress, HostBuilder,
    HostConfig, NotAnEmailAddress, Notify, OpeningHours, ResourceBuilder, ResourceId,
    ServiceBuilder,
};
pub use entry::{Search, mark_blocked};
pub use host::{Host, MAX_SLOTS, success_status};
pub use news::{Happening, Update};
pub use notices::{Actor, Change, ChangeKind, Medium, Notice, OwnerNews, Topic, Undelivered};
pub use principal::RecordPage;
pub use records::{BookingRecord, HoldRecord, Kept, ProposalRecord, RevisionRecord};
pub use schcp_units::Percent;
pub use schedule::{NotFree, Schedule};
pub use stranded::Loss;
