#![doc = include_str!("../README.md")]

mod authorization;
mod body;
mod booking;
mod calendar_status;
mod discovery;
mod event;
mod hold;
mod ical;
mod key_set;
mod listing;
mod mandate;
mod meeting;
mod operator;
mod owner;
mod reason;
mod refusal;
#[cfg(feature = "axum")]
mod response;
mod revocation;
mod schema;
mod service;
mod slot;
mod value;
mod webhook;

pub use authorization::{Authorization, AuthorizationError};
pub use body::{Body, MAX_BODY_BYTES, parse_body};
pub use booking::*;
pub use calendar_status::*;
pub use discovery::*;
pub use event::*;
pub use hold::*;
pub use listing::*;
pub use mandate::*;
pub use meeting::*;
pub use operator::*;
pub use owner::*;
pub use reason::{Code, Reason};
pub use refusal::{Details, Limited, Refusal, Remedy};
pub use revocation::*;
pub use schcp_units::{Duration, Money};
pub use schema::json_schema;
pub use service::*;
pub use slot::*;
pub use value::*;
pub use webhook::{Webhook, WebhookType};
