#![doc = include_str!("../README.md")]

mod adapter;
mod failure;
mod process;
mod serve;
mod wire;

pub use adapter::{Adapter, Settings};
pub use failure::Failure;
pub use serve::serve;
pub use wire::MAX_LINE_BYTES;
