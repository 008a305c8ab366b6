#![doc = include_str!("../README.md")]

mod decimal;
mod duration;
mod money;
#[cfg(feature = "schemars")]
mod schema;

pub use duration::{Duration, DurationError};
pub use money::{Currency, Money, MoneyError, Percent};
