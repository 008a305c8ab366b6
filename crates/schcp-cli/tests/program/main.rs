//! The program, run as its users run it.

mod adapter;
mod assistant;
mod assistant_meetings;
mod booking;
mod busy;
mod conform;
mod desk;
mod kept;
mod mcp;
mod mcp_bookings;
mod model;
mod page;
mod people;
mod relay;
mod salon;
mod stolen;
mod tools;
mod truth;
