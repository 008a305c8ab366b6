//! The program, run as its users run it.

mod booking;
mod desk;
mod tools;
