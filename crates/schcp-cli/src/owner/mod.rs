//! The commands of whoever runs a host.

mod answers;
mod backup;
mod banner;
mod blocks;
mod busy;
mod by_hand;
mod chosen;
mod init;
mod listing;
mod lists;
mod local;
mod remote;
#[cfg(unix)]
mod resources;
mod restore;
mod serve;
mod slots;
mod time;

use std::fmt;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use clap::Subcommand;
use cli_support::{Exit, read_text, warn};
use schcp_engine::HostConfig;
use schcp_host::Store;

pub(crate) use self::init::Init;
pub(crate) use self::serve::Serve;

const MAX_HOST_FILE_BYTES: usize = 1 << 20;

#[derive(Subcommand)]
pub(crate) enum HostCommand {
    /// Preview the slots that a host file gives, or ask why a time is not free
    Slots(slots::Slots),
    /// List what waits for your answer
    Waiting(remote::Remote),
    /// List what is booked
    Bookings(listing::Bookings),
    /// Say yes to a booking or a move
    Approve(chosen::Chosen),
    /// Sign your yes to a meeting
    Accept(answers::Accept),
    /// Say no to a booking, a move or a meeting
    Decline(chosen::Chosen),
    /// Call a booking off
    Cancel(answers::Cancel),
    /// Book someone who has called or walked in
    Book(by_hand::Book),
    /// Move a booking that you made
    Move(by_hand::Move),
    /// Give a booking to another member of staff, or another room
    Assign(by_hand::Assign),
    /// Keep some time from guests
    Block(blocks::Block),
    /// Offer blocked time again, or list what is blocked
    Unblock(blocks::Unblock),
    /// Show what the running host has read from your other calendars
    Calendars(time::Calendars),
    /// Print the secret URL of your bookings as an iCalendar feed
    Feed(time::Feed),
    /// Print a link that signs a browser in to your page
    Page(time::Page),
    /// Who may see and book a contacts-only host
    #[command(subcommand)]
    Contacts(lists::Contacts),
    /// Which meetings your calendar accepts for you
    #[command(subcommand)]
    Rules(lists::Rules),
    /// Show the busy times that an iCalendar file gives
    Busy(busy::Busy),
    /// Copy a SQLite database whole, even while it is served
    Backup(backup::Backup),
    /// Put a backup in the database's place, while it is not served
    Restore(restore::Restore),
}

impl HostCommand {
    pub(crate) async fn run(self) -> anyhow::Result<Exit> {
        match self {
            Self::Slots(slots) => slots.run().await,
            Self::Waiting(remote) => listing::waiting(remote).await,
            Self::Bookings(bookings) => bookings.run().await,
            Self::Approve(chosen) => answers::approve(chosen).await,
            Self::Accept(accept) => accept.run().await,
            Self::Decline(chosen) => answers::decline(chosen).await,
            Self::Cancel(cancel) => cancel.run().await,
            Self::Book(book) => book.run().await,
            Self::Move(moving) => moving.run().await,
            Self::Assign(assign) => assign.run().await,
            Self::Block(block) => block.run().await,
            Self::Unblock(unblock) => unblock.run().await,
            Self::Calendars(calendars) => calendars.run().await,
            Self::Feed(feed) => feed.run().await,
            Self::Page(page) => page.run().await,
            Self::Contacts(contacts) => contacts.run().await,
            Self::Rules(rules) => rules.run().await,
            Self::Busy(busy) => busy.run(),
            Self::Backup(backup) => backup.run(),
            Self::Restore(restore) => restore.run().await,
        }
    }
}

fn read_host_file(path: &Path) -> anyhow::Result<HostConfig> {
    let config: HostConfig = read_text(path, MAX_HOST_FILE_BYTES)?
        .parse()
        .with_context(|| path.display().to_string())?;
    Ok(config.in_folder(std::path::absolute(path)?.parent().unwrap_or(path)))
}

fn report_unbookable(path: &Path, config: &HostConfig) {
    for service in config.unbookable() {
        warn(format_args!("{}: {service}", path.display()));
    }
}

/// What `--db` names. It has no `Debug`, since a URL may hold a password.
enum Database {
    Sqlite(PathBuf),
    Postgres(String),
}

impl Database {
    /// Anything doubtful is refused: taken for a file's name, it would open an empty calendar.
    fn parse(text: &str) -> anyhow::Result<Self> {
        if text.starts_with("postgres://") || text.starts_with("postgresql://") {
            return Ok(Self::Postgres(text.into()));
        }
        let path = text.trim_start_matches("sqlite://").trim_start_matches("sqlite:");
        // The only colon that a path may have is a Windows drive's.
        let is_plain = !path.is_empty()
            && !path.contains('=')
            && path.rfind(':').is_none_or(|colon| colon == 1);
        ensure!(is_plain, "--db takes the path of a SQLite file, or a postgres:// URL");
        Ok(Self::Sqlite(path.into()))
    }

    fn is_new(&self) -> bool {
        matches!(self, Self::Sqlite(path) if !path.exists())
    }

    fn open(&self) -> anyhow::Result<Store> {
        match self {
            Self::Sqlite(path) => Store::sqlite(path),
            Self::Postgres(url) => Store::postgres(url),
        }
        .with_context(|| format!("cannot open {self}"))
    }
}

impl fmt::Display for Database {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Sqlite(path) => write!(f, "the database {}", path.display()),
            Self::Postgres(_) => f.write_str("the PostgreSQL database"),
        }
    }
}
