//! What the real `schcp serve` must survive. Every process and socket is the test's own, on loopback.
#![cfg(target_os = "linux")]

mod backend;
mod backup;
mod crowds;
#[expect(dead_code, reason = "the other test program uses more of it")]
#[path = "../program/desk.rs"]
mod desk;
mod fixtures;
mod guests;
mod kills;
mod limits;
mod load;
mod managed;
mod monitoring;
mod nginx;
mod outages;
mod owner;
mod reload;
mod shop;
