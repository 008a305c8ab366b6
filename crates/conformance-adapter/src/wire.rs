//! The lines that pass between a runner and an adapter.

use std::io::{self, BufRead, Read};

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// The longest line that either end reads, with its line feed.
pub const MAX_LINE_BYTES: usize = 1 << 20;

pub(crate) const VERSION: u32 = 1;

/// It has no case name, because a name such as `expired` gives the outcome away.
#[derive(Serialize, Deserialize)]
pub(crate) struct Request<I> {
    pub(crate) v: u32,
    pub(crate) id: u64,
    pub(crate) op: String,
    pub(crate) input: I,
}

/// Exactly one of the optional members is present.
#[derive(Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Reply {
    pub(crate) id: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) output: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) unsupported: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) error: Option<String>,
}

/// The next line with its line feed, or whatever came before the end of the input.
pub(crate) fn read_line(input: &mut impl BufRead) -> io::Result<Vec<u8>> {
    let mut line = Vec::new();
    input.take(MAX_LINE_BYTES as u64 + 1).read_until(b'\n', &mut line)?;
    if line.len() > MAX_LINE_BYTES {
        let limit = MAX_LINE_BYTES >> 20;
        return Err(io::Error::other(format!("a line is over the limit of {limit} MiB")));
    }
    Ok(line)
}
