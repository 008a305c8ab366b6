#![doc = include_str!("../README.md")]

mod loopback;
mod residents;
mod world;

pub use loopback::Loopback;
pub use residents::Resident;
pub use schcp_host::{Limits, Settings};
pub use world::{Error, World};
