//! The options that say which keys to trust, and when.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use agent_support::Service;
use anyhow::{Context, anyhow, ensure};
use chrono::{DateTime, Utc};
use clap::Args;
use cli_support::read_text;
use crawlcheck_guard::{Directory, Keys, MAX_DOCUMENT_BYTES, Refusal, Rotation, Timestamp};

#[derive(Args)]
pub(crate) struct Trust {
    /// Read the keys from CrawlCheck now, in place of the pinned production ids
    #[arg(long, conflicts_with = "directory")]
    online: bool,
    /// Trust the keys in this saved directory, in place of the pinned production ids
    #[arg(long, value_name = "FILE")]
    directory: Option<PathBuf>,
    /// A saved rotation record to go with --directory
    #[arg(long, value_name = "FILE", requires = "directory")]
    rotation: Option<PathBuf>,
    /// Judge at this time, such as 2026-12-01T12:00:00Z
    #[arg(long, value_name = "TIME", value_parser = time)]
    now: Option<Timestamp>,
    #[command(flatten)]
    service: Service,
}

impl Trust {
    /// The inner error is CrawlCheck's failure to give its keys.
    pub(crate) async fn keys(&self) -> anyhow::Result<Result<Arc<Keys>, Refusal>> {
        ensure!(self.online || self.service.base.is_none(), "--base is used only with --online");
        Ok(match &self.directory {
            Some(directory) => {
                let rotation = self
                    .rotation
                    .as_deref()
                    .map(|path| saved(path, "rotation record", Rotation::parse));
                let directory = saved(directory, "key directory", Directory::parse)?;
                Ok(Arc::new(Keys::new(directory, &rotation.transpose()?.unwrap_or_default())))
            }
            None if self.online => self.service.builder().build()?.keys().await,
            None => Ok(Arc::new(Keys::production())),
        })
    }

    pub(crate) fn is_pinned(&self) -> bool {
        !self.online && self.directory.is_none()
    }

    pub(crate) fn now(&self) -> Timestamp {
        self.now.unwrap_or_else(Utc::now)
    }
}

fn saved<T>(path: &Path, what: &str, parse: fn(&[u8]) -> Result<T, Refusal>) -> anyhow::Result<T> {
    parse(read_text(path, MAX_DOCUMENT_BYTES)?.as_bytes())
        .map_err(|refusal| anyhow!("{} is not a {what}: {}", path.display(), refusal.reason()))
}

fn time(text: &str) -> anyhow::Result<Timestamp> {
    let time = DateTime::parse_from_rfc3339(text.trim());
    Ok(time.context("expected a time with its offset, such as 2026-12-01T12:00:00Z")?.to_utc())
}
