#![doc = include_str!("../README.md")]

mod adapter;
pub mod issuer;
pub mod jose_vectors;
mod mock;
mod reference;
mod runner;
mod server;
mod stage;
mod suite;

pub use adapter::AdaptedGuard;
pub use mock::{Decisions, Mock};
pub use reference::ReferenceGuard;
pub use runner::{Outcome, Subject};
pub use stage::Stage;
pub use suite::{Call, Suite, SuiteError};
