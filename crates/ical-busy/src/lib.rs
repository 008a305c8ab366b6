#![doc = include_str!("../README.md")]

mod budget;
mod calendar;
mod component;
mod error;
mod event;
mod expand;
mod feed;
mod line;
mod rule;
mod series;
mod time;
mod zone;

pub use calendar::{Calendar, MAX_BYTES};
pub use error::{Cause, Error};
pub use feed::{Event, Feed, Status};
pub use iana_zones::Tz;
