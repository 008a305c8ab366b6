#![doc = include_str!("../README.md")]

mod bookings;
mod busy;
mod config;
mod holds;
mod host;
mod hours;
mod records;
mod schedule;

pub use busy::{Busy, MAX_OCCUPIED, Occupied};
pub use config::{ConfigError, HostConfig, ResourceId};
pub use host::{Call, Host};
pub use records::{BookingRecord, HoldRecord, ProposalRecord};
pub use schedule::{NotFree, Schedule};
