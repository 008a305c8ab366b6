#![doc = include_str!("../README.md")]

mod agent;
mod client;
mod discovery;
mod error;

pub use agent::Agent;
pub use client::Client;
pub use discovery::{Host, Target};
pub use error::Error;
