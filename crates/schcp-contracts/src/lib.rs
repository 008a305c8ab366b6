#![doc = include_str!("../README.md")]

mod acceptance;
mod host_keys;
mod later_receipts;
mod listing;
mod meeting;
mod moves;
mod news;
mod offer;
mod receipt;
mod rejection;
mod revocation;

pub use acceptance::{Acceptance, Asked, Rule};
pub use host_keys::HostKeys;
pub use later_receipts::AcceptedOffer;
pub use listing::{Holdings, ListPage, ListedBooking};
pub use meeting::Contract;
pub use moves::{MoveState, MoveTerms, PendingMove};
pub use news::News;
pub use offer::Offer;
pub use receipt::Receipt;
pub use rejection::{Fault, Rejection};
pub use revocation::Revocation;
