//! The async guard: the layer that reads the clock, draws nonces and uses the network.

mod blocking;
mod builder;
mod chain;
mod cookies;
mod fetch;
mod guard;
mod issuer;
mod key_cache;
mod observer;
mod redirect;
mod service;
mod store;
mod sync;
mod trail;

pub use builder::{ApiKey, BuildError, DEFAULT_BASE, GuardBuilder};
pub use fetch::{Fetch, FetchRefusal, Fetched, GuardedHop, MAX_REDIRECTS};
pub use guard::Guard;
pub use observer::{Observation, ObservedFetch, ObservedHop, Observer, ObserverStopped};
pub use redirect::{RECEIPT_HEADER, SAFE_HEADERS};
