#![doc = include_str!("../README.md")]

mod agent;
mod client;
mod discovery;
mod error;
#[cfg(feature = "guard")]
mod guarded;
mod organizer;
mod owner;

pub use agent::Agent;
pub use client::Client;
pub use discovery::{Host, Target};
pub use error::Error;
pub use organizer::{
    Calendar, CalendarState, Draft, Invitee, Meeting, Organizer, Plan, Revision, Setback, Stage,
};
pub use owner::{Owner, RuleTerms};
