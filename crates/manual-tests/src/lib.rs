#![doc = include_str!("../README.md")]

/// Has rustdoc compile the Rust in the project's README.
#[cfg(doctest)]
#[doc = include_str!("../../../README.md")]
pub struct ProjectReadme;
