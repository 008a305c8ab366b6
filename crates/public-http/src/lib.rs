#![doc = include_str!("../README.md")]

mod address;
mod body;
mod client;
mod error;
mod network;
mod route;

pub use address::{is_loopback, is_public};
pub use body::Body;
pub use client::{Client, Deadline, Request, Response, Sending, Transport};
pub use error::Error;
pub use network::{ClientBuilder, PublicResolver};
pub use route::{Route, RouteError};
