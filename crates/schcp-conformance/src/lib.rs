#![doc = include_str!("../README.md")]

pub mod runner;
pub mod vectors;
