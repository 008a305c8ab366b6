#![doc = include_str!("../README.md")]

mod call;
mod options;
mod person;
mod refused;
mod server;

pub use options::{Confirming, GuardOptions, Service, Store, hint, seconds};
pub use person::Person;
pub use refused::Refused;
pub use server::{Effect, Server};
