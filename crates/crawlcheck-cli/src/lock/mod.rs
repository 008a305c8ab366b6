//! `crawlcheck lock`

mod check;
mod make;
mod sign;
mod trust;

use std::fs;
use std::io::{self, Write};
use std::path::Path;

use anyhow::{Context, ensure};
use clap::Subcommand;
use cli_support::{Exit, read_text};
use crawlcheck_guard::MAX_DOCUMENT_BYTES;
use crawlcheck_lock::Tools;

pub(crate) use trust::{LockTrust, explain};

#[derive(Subcommand)]
pub(crate) enum Lock {
    /// Make an unsigned lock that approves a tool list
    Make(Box<make::Make>),
    /// Verify a lock, and name the tools that were added, removed or changed
    Check(Box<check::Check>),
    /// Make an operator's key for signing locks, and print its public half
    Keygen(sign::Keygen),
    /// Sign a lock as its operator, to show that you approved it
    Sign(sign::Sign),
}

impl Lock {
    pub(crate) async fn run(self) -> anyhow::Result<Exit> {
        match self {
            Self::Make(make) => make.run().await,
            Self::Check(check) => check.run().await,
            Self::Keygen(keygen) => keygen.run(),
            Self::Sign(sign) => sign.run(),
        }
    }
}

fn read_tools(path: &Path) -> anyhow::Result<Tools> {
    let text = read_text(path, MAX_DOCUMENT_BYTES)?;
    Tools::parse(text.as_bytes())
        .with_context(|| format!("{} is not a whole tool list", path.display()))
}

/// Replaces the file at `path` in one step, or prints the lock if `path` is `-`.
fn write_lock(mut text: String, path: &Path) -> anyhow::Result<()> {
    text.push('\n');
    ensure!(
        text.len() <= MAX_DOCUMENT_BYTES,
        "the lock would be over {} MiB, and could not be read back",
        MAX_DOCUMENT_BYTES >> 20
    );
    if path == "-" {
        return Ok(io::stdout().write_all(text.as_bytes())?);
    }
    let cannot_write = || format!("cannot write {}", path.display());
    let draft = path.with_added_extension("new");
    fs::write(&draft, text).with_context(cannot_write)?;
    fs::rename(draft, path).with_context(cannot_write)
}
