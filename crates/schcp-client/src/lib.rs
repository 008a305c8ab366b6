#![doc = include_str!("../README.md")]

mod agent;
mod allowance;
mod booker;
mod booking;
mod client;
mod commitments;
mod discovery;
mod error;
#[cfg(feature = "guard")]
mod guarded;
mod organizer;
mod owner;
mod principal;

pub use agent::Agent;
pub use allowance::{Allowance, AllowanceError, AllowanceLimits, AllowanceState};
pub use booker::{
    Booker, Mandates, Offered, Permission, PlaceError, PriceObjection, UnusableMandate, place_for,
};
pub use booking::{Booking, BookingDetails, Dispute, Standing, Terms};
pub use client::Client;
pub use commitments::Commitments;
pub use discovery::{Host, Target};
pub use error::{DiscoveryError, Error, MeetingError, NoAnswerError, RequestError};
pub use organizer::{
    Attendee, Calendar, CalendarState, Draft, Invitee, Meeting, Organizer, Plan, PreparedHold,
    Revision, Setback, Stage, UnsignedMeeting,
};
pub use owner::{Owner, RuleTerms};
pub use principal::{Principal, Synced};

// So that a program needs no other of this project's crates.
pub use canonical_jose::{self, PrivateJwk, PrivateKey};
pub use {public_http, schcp_auth as auth, schcp_contracts as contracts, schcp_types as types};
