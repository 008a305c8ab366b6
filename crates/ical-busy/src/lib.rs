#![doc = include_str!("../README.md")]

mod budget;
mod calendar;
mod component;
mod error;
mod event;
mod expand;
mod extent;
mod feed;
mod flaw;
mod free_busy;
mod invitation;
mod line;
mod moment;
mod nesting;
mod place;
mod reader;
mod rule;
mod rule_text;
mod series;
mod status;
mod time;
mod zone;
mod zone_names;
mod zone_table;

pub use calendar::{Calendar, Report};
pub use error::{Cause, Error, MAX_BYTES};
pub use feed::{Event, Feed, Status};
pub use flaw::Flaw;
pub use iana_zones::Tz;
pub use invitation::Invitation;
pub use reader::Reader;
