//! The commands of a person who books. The program is their agent, with a key that lasts one run.

mod book;
mod display;
mod manage;
mod options;
mod person;
mod saved;
mod slots;

pub(crate) use self::book::Book;
pub(crate) use self::display::{explain_failure, print_slots};
pub(crate) use self::manage::{Cancel, Move, Show};
pub(crate) use self::options::{Window, choose_service};
pub(crate) use self::slots::Slots;
