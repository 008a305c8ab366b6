//! The program, run as its users run it.

mod adapter;
mod booking;
mod busy;
mod conform;
mod desk;
mod mcp;
mod page;
mod people;
mod tools;
