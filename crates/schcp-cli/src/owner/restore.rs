//! `schcp host restore`

use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};
use clap::Args;
use cli_support::{Exit, print_line};
use schcp_host::{Item, Restored, Store};
use schcp_types::{HostId, Zone};

use super::Database;
use crate::local_time::{self, show_slot, show_span};
use crate::system;

#[derive(Args)]
#[command(
    after_help = "For PostgreSQL, fill an empty database with pg_restore, and then run this \
    on it with no FILE. The guide to deploying has the steps."
)]
pub(crate) struct Restore {
    /// The SQLite backup, which is left as it is
    file: Option<PathBuf>,
    /// The database that the host is served from: a SQLite file, or postgres://… [default: schcp.db]
    #[arg(long, value_name = "URL", env = "SCHCP_DB", hide_env_values = true)]
    db: Option<String>,
    /// On PostgreSQL, the database that was replaced, to list what differs from it
    #[arg(long, value_name = "URL", conflicts_with = "file")]
    replaced: Option<String>,
    /// The zone to show times in [default: this machine's]
    #[arg(long)]
    zone: Option<Zone>,
}

impl Restore {
    pub(crate) async fn run(self) -> anyhow::Result<Exit> {
        let zone = local_time::own_zone(self.zone)?;
        let database = match &self.db {
            Some(location) => Database::parse(location)?,
            None => database_here()?,
        };
        let cannot = || format!("cannot restore {database}");
        let (changes, was_compared) = match (&database, &self.file) {
            (Database::Sqlite(path), Some(backup)) => sqlite(backup, path).await,
            (Database::Postgres(url), None) => postgres(url, self.replaced.as_deref()).await,
            (Database::Sqlite(_), None) => bail!("name the backup to restore"),
            (Database::Postgres(_), Some(_)) => {
                bail!("load a PostgreSQL dump with pg_restore, and then run this with no FILE")
            }
        }
        .with_context(cannot)?;

        print_line(
            "Every browser is signed out, and every feed URL has ended. `schcp host page` and `schcp host feed` give new ones.",
        )?;
        if changes.ends_mandates {
            print_line(
                "Which assistants guests had revoked since the backup is lost, so all mandates signed before now are refused. Guests allow their assistants again with `schcp allow`.",
            )?;
        }
        if !was_compared {
            print_line(
                "There was no database to compare with, so what came after the backup cannot be listed.",
            )?;
            list(
                "These are in force. Remove any that you had removed since:",
                &changes.brought_back,
                zone,
            )?;
        } else if changes.brought_back.is_empty() && changes.lost.is_empty() {
            print_line("No contact, rule, block or booking to come differs.")?;
        } else {
            list("These had been removed or changed, and are back:", &changes.brought_back, zone)?;
            list("These came after the backup, and are lost:", &changes.lost, zone)?;
        }
        Ok(Exit::Yes)
    }
}

/// In any other folder, a restore would seem to succeed while the served database stays as it was.
fn database_here() -> anyhow::Result<Database> {
    let is_hosts = |path: PathBuf| {
        path.ends_with("schcp.db") || path.extension().is_some_and(|extension| extension == "toml")
    };
    ensure!(
        std::fs::read_dir(".")?.flatten().any(|entry| is_hosts(entry.path())),
        "there is no schcp.db or host file here; run this beside the host files, or give --db"
    );
    Database::parse("schcp.db")
}

async fn sqlite(backup: &Path, database: &Path) -> anyhow::Result<(Restored, bool)> {
    ensure!(backup.is_file(), "there is no file {}", backup.display());
    let restored = Store::restore_sqlite(backup, database, system::now()).await?;
    print_line(format_args!("Restored {} to {}", backup.display(), database.display()))?;
    match restored.set_aside {
        Some(aside) => print_line(format_args!(
            "The replaced database is kept as {}. It holds guests' details, so expire it.",
            aside.display()
        )),
        None => print_line(
            "There was no database there. It must be beside the host files, or what `serve --db` names.",
        ),
    }?;
    Ok((restored.changes, restored.was_compared))
}

async fn postgres(url: &str, replaced: Option<&str>) -> anyhow::Result<(Restored, bool)> {
    let now = system::now();
    let mut inventory = None;
    if let Some(replaced) = replaced {
        let store = Store::postgres_alone(replaced).context("--replaced")?;
        inventory = Some(store.inventory(now).await.context("--replaced")?);
    }
    let changes = Store::postgres_alone(url)?.finish_restore(inventory, now).await?;
    Ok((changes, replaced.is_some()))
}

fn list(heading: &str, items: &[(HostId, Item)], zone: Zone) -> std::io::Result<()> {
    if !items.is_empty() {
        print_line(heading)?;
    }
    for (host, item) in items {
        let what = match item {
            Item::Contact(known) => format!("the contact {}, {}", known.name, known.principal),
            Item::Rule(id) => format!("the rule {id}"),
            Item::Block(block) => {
                format!("the block {}, {}", block.id, show_span(&block.time, zone))
            }
            Item::Booking { first_offer, booking } => format!(
                "the {} booking {:.8}, {} on {}",
                booking.status,
                first_offer.to_string(),
                booking.event.title,
                show_slot(booking.slot, zone)
            ),
        };
        print_line(format_args!("  {host}: {what}"))?;
    }
    Ok(())
}
