//! An owner's dealings with their own host. They are this project's, and no part of the protocol.

mod action;
mod entry;
mod view;

pub use self::action::*;
pub use self::entry::*;
pub use self::view::*;
