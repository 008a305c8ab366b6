//! The clock and randomness, which the protocol crates take as arguments.

use anyhow::Context;
use schcp_types::Timestamp;

pub(crate) fn now() -> Timestamp {
    chrono::Utc::now().into()
}

pub(crate) fn random<const N: usize>() -> anyhow::Result<[u8; N]> {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).context("the system gave no randomness")?;
    Ok(bytes)
}
