//! `crawlcheck verify`

use std::io::{self, BufWriter};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, anyhow, ensure};
use chrono::{DateTime, Utc};
use clap::Args;
use cli_support::{Exit, read_text, warn};
use crawlcheck_guard::{
    Action, Directory, Domain, Keys, MAX_DOCUMENT_BYTES, Nonce, Refusal, Rotation, Timestamp,
};

use crate::judge::Judge;
use crate::operation::Operation;
use crate::options::Service;

#[derive(Args)]
pub(crate) struct Verify {
    /// A signed document, an array of them, or JSON Lines; - is standard input
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Also require a current receipt that permits this, such as example.com:read
    #[arg(long, value_name = "DOMAIN:ACTION", value_parser = act)]
    act: Option<(Domain, Action)>,
    #[command(flatten)]
    operation: Operation,
    /// With --act, accept a warn decision
    #[arg(long, requires = "act")]
    allow_warn: bool,
    /// Also require a receipt that carries this nonce
    #[arg(long)]
    nonce: Option<Nonce>,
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
    /// Print a line of JSON for each document
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    service: Service,
}

impl Verify {
    pub(crate) async fn run(self) -> anyhow::Result<Exit> {
        ensure!(self.online || self.service.base.is_none(), "--base is used only with --online");
        ensure!(
            self.act.is_some() || !self.operation.is_named(),
            "--url and --tool are used only with --act"
        );
        let request =
            self.act.map(|(domain, action)| self.operation.request(domain, action)).transpose()?;
        let keys = match &self.directory {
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
        };
        let judge = Judge {
            keys,
            now: self.now.unwrap_or_else(Utc::now),
            request: request.map(|request| request.allow_warn(self.allow_warn)),
            nonce: self.nonce,
            json: self.json,
        };

        let mut out = BufWriter::new(io::stdout());
        let mut worst = Exit::Yes;
        for path in &self.files {
            let exit = judge.file(path, &mut out)?.unwrap_or_else(|unreadable| {
                warn(format_args!("error: {unreadable:#}"));
                Exit::Unreadable
            });
            worst = worst.max(exit);
        }
        Ok(worst)
    }
}

fn saved<T>(path: &Path, what: &str, parse: fn(&[u8]) -> Result<T, Refusal>) -> anyhow::Result<T> {
    parse(read_text(path, MAX_DOCUMENT_BYTES)?.as_bytes())
        .map_err(|refusal| anyhow!("{} is not a {what}: {}", path.display(), refusal.reason()))
}

fn act(text: &str) -> anyhow::Result<(Domain, Action)> {
    let (domain, action) =
        text.rsplit_once(':').context("expected DOMAIN:ACTION, such as example.com:read")?;
    Ok((domain.parse()?, action.parse()?))
}

fn time(text: &str) -> anyhow::Result<Timestamp> {
    let time = DateTime::parse_from_rfc3339(text.trim());
    Ok(time.context("expected a time with its offset, such as 2026-12-01T12:00:00Z")?.to_utc())
}
