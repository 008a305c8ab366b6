//! `crawlcheck gate`

mod relay;
mod vetter;

use std::path::PathBuf;

use anyhow::bail;
use chrono::Utc;
use clap::Args;
use cli_support::agent::{GuardOptions, hint};
use cli_support::{Exit, read_text, warn};
use crawlcheck_guard::{Code, Keys, MAX_DOCUMENT_BYTES, Refusal};
use crawlcheck_lock::Lock;
use crawlcheck_lock::gate::Remote;
use url::Url;

use crate::asker::Observing;
use crate::lock::{LockTrust, explain};
use crate::upstream::Target;
use relay::Relay;
use vetter::{Site, Vetter};

#[derive(Args)]
// The gate always asks under safe_mcp_tool.
#[command(mut_arg("template", |template| template.hide(true).conflicts_with("lock")))]
pub(crate) struct Gate {
    /// The lock that holds the approved tools
    #[arg(long, value_name = "FILE")]
    lock: PathBuf,
    /// Require a lock that was made for this server [default: the one that the lock names]
    #[arg(long, value_name = "URL")]
    server: Option<Url>,
    /// Read the keys from CrawlCheck now, in place of the pinned production ids
    #[arg(long)]
    online: bool,
    /// Ask the person before each call to a tool that may destroy something
    #[arg(long, conflicts_with = "observe")]
    confirm_destructive: bool,
    /// Confirm a require_confirmation decision on connecting; calls are still put to the person
    #[arg(long)]
    confirm_connection: bool,
    #[command(flatten)]
    trust: LockTrust,
    #[command(flatten)]
    target: Target,
    #[command(flatten)]
    observing: Observing,
    #[command(flatten)]
    options: GuardOptions,
}

impl Gate {
    pub(crate) async fn run(self) -> anyhow::Result<Exit> {
        match self.serve().await {
            Err(error) if error.is::<NotStarted>() => {
                warn(format_args!("refused: {error}"));
                Ok(Exit::No)
            }
            outcome => outcome,
        }
    }

    async fn serve(self) -> anyhow::Result<Exit> {
        let lock = self.read_lock().await?;
        let site = self.connect(&lock).await?;

        let service = &self.options.store.service;
        let upstream = self.target.open(lock.server(), service.proxy.as_ref())?;
        let mut random = [0; 16];
        getrandom::fill(&mut random)?;
        let observe = self.observing.observe;
        let gate = if observe {
            crawlcheck_lock::gate::Gate::observing(lock, random)
        } else {
            crawlcheck_lock::gate::Gate::new(lock, random)
        };
        let vetter = Vetter { site, confirm_destructive: self.confirm_destructive };
        Relay::new(gate, upstream, vetter, service.timeout, observe).run().await
    }

    async fn read_lock(&self) -> anyhow::Result<Lock> {
        let text = read_text(&self.lock, MAX_DOCUMENT_BYTES)?;
        let verifier = self.trust.verifier()?;
        let service = &self.options.store.service;
        let is_online = self.online || service.base.is_some();
        let issuer = is_online.then(|| service.builder().build()).transpose()?;
        let keys = async || match &issuer {
            Some(issuer) => issuer.keys().await,
            None => Ok(Keys::production().into()),
        };

        let lock = verifier.verify(text.as_bytes(), keys, Utc::now()).await.map_err(|fault| {
            NotStarted(format!("{}: {}: {}", fault.code(), self.lock.display(), explain(&fault)))
        })?;
        if self.server.as_ref().is_some_and(|server| !lock.is_for(server)) {
            let server = lock.server().map_or("an unnamed server", Url::as_str);
            bail!(NotStarted(format!("server_mismatch: the lock is for {server}")));
        }
        Ok(lock)
    }

    /// Asks CrawlCheck about the lock's server. Nothing is asked about one on this machine.
    async fn connect(&self, lock: &Lock) -> anyhow::Result<Option<Site>> {
        let Some(remote) = Remote::of(lock).map_err(NotStarted::from)? else {
            return Ok(None);
        };
        let site = Site {
            remote,
            guard: self.options.syncing_guard(|builder| builder)?,
            allow_warn: self.options.allow_warn,
            observe: self.observing.observe,
            confirm_connection: self.confirm_connection,
            connection: Default::default(),
        };
        site.connect().await.map_err(NotStarted::from)?;
        Ok(Some(site))
    }
}

/// A refusal of the lock or of the connection, where any other error is one of usage.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct NotStarted(String);

impl From<Refusal> for NotStarted {
    fn from(refusal: Refusal) -> Self {
        let hint = match refusal.code() {
            Code::ConfirmationMissing => " (pass --confirm-connection to confirm it)",
            _ => hint(&refusal),
        };
        Self(format!("{refusal}{hint}"))
    }
}
