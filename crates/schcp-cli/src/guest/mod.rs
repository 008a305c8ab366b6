//! The commands of a person who books. They keep files, ask and tell, and `schcp-client` decides.

mod allow;
mod allowance_file;
mod book;
mod booking_file;
mod details;
mod display;
mod list;
mod manage;
mod mcp;
mod meet;
mod misuse;
mod options;
mod person;
mod report;
mod revoke;
mod saved;
mod slots;
mod sync;

pub(crate) use self::allow::Allow;
pub(crate) use self::book::Book;
pub(crate) use self::booking_file::MAX_BOOKING_FILE_BYTES;
pub(crate) use self::display::{contract_lines, explain_failure, member_lines, place, print_slots};
pub(crate) use self::manage::{Cancel, Move, Show};
pub(crate) use self::mcp::Mcp;
pub(crate) use self::meet::Meet;
pub(crate) use self::options::{Common, Window, choose_service, target};
pub(crate) use self::person::agrees;
pub(crate) use self::revoke::Revoke;
pub(crate) use self::slots::Slots;
pub(crate) use self::sync::Sync;
