//! `crawlcheck fetch`, `mcp` and `gate`, run as an agent runs them, against servers on loopback.

mod calls;
mod gate;
mod official;
mod reading;
mod world;
