//! The commands of whoever runs a host.

mod init;
mod serve;
mod slots;

use std::path::Path;

use anyhow::Context;
use clap::Subcommand;
use cli_support::{Exit, read_text};
use schcp_engine::HostConfig;
use schcp_host::Store;

pub(crate) use self::init::Init;
pub(crate) use self::serve::Serve;

const MAX_HOST_FILE_BYTES: usize = 1 << 20;

#[derive(Subcommand)]
pub(crate) enum HostCommand {
    /// Preview the slots that a host file gives, or ask why a time is not free
    Slots(slots::Slots),
}

impl HostCommand {
    pub(crate) async fn run(self) -> anyhow::Result<Exit> {
        match self {
            Self::Slots(slots) => slots.run().await,
        }
    }
}

fn read_host_file(path: &Path) -> anyhow::Result<HostConfig> {
    read_text(path, MAX_HOST_FILE_BYTES)?.parse().with_context(|| path.display().to_string())
}

/// A PostgreSQL URL, or a SQLite file with or without `sqlite://`.
fn open_store(location: &str) -> anyhow::Result<Store> {
    match location.split_once("://") {
        // Not repeated in the error, since it may hold a password.
        Some(("postgres" | "postgresql", _)) => {
            Store::postgres(location).context("cannot open the PostgreSQL database")
        }
        None | Some(("sqlite", _)) => {
            let path = location.trim_start_matches("sqlite://").trim_start_matches("sqlite:");
            anyhow::ensure!(
                !matches!(path, "" | ":memory:"),
                "bookings must outlast the process, so --db needs a file"
            );
            Store::sqlite(path.as_ref()).with_context(|| format!("cannot open the database {path}"))
        }
        Some((scheme, _)) => {
            anyhow::bail!("--db takes a SQLite file or a postgres:// URL, not {scheme}://")
        }
    }
}
