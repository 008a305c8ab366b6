#![doc = include_str!("../README.md")]

mod answer;
#[cfg(feature = "engine")]
mod backend;
mod clock;
mod gate;
mod incoming;
mod layer;
mod nonces;
#[cfg(feature = "engine")]
mod server;
#[cfg(feature = "engine")]
mod store;

pub use axum;
#[cfg(feature = "engine")]
pub use backend::{Backend, BackendError, ReservationId, SlotQuery, Wanted};
pub use canonical_jose::{self, Jwk, PrivateJwk, PrivateKey};
#[cfg(feature = "engine")]
pub use chrono;
pub use clock::{Clock, system_clock};
pub use gate::{Caller, Gate};
pub use layer::{GateLayer, GateService};
pub use nonces::{MemoryNonces, Nonces};
#[cfg(feature = "engine")]
pub use public_http;
pub use schcp_auth as auth;
#[cfg(feature = "engine")]
pub use schcp_engine::{
    self as engine, ConfigError, Host, HostBuilder, HostConfig, OpeningHours, ResourceBuilder,
    ServiceBuilder,
};
pub use schcp_types as types;
#[cfg(feature = "engine")]
pub use server::{
    Backlog, Backlogs, CalendarError, CalendarFigures, Limits, MonotonicClock, Reading, Review,
    Server, Settings, SetupError,
};
#[cfg(feature = "mail")]
pub use server::{Smtp, SmtpError};
#[cfg(feature = "engine")]
pub use store::{Inventory, Item, Restored, RestoredFile, Store, StoreError};
