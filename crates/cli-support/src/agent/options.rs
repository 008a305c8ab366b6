//! The command-line options that describe a guard.

use std::path::PathBuf;
use std::time::Duration;

use crate::{ask, can_ask, read_text, warn};
use anyhow::{Context, bail, ensure};
use clap::Args;
use crawlcheck_guard::{
    Code, DEFAULT_BASE, Guard, GuardBuilder, MAX_RECEIPT_BYTES, Refusal, Template,
};
use url::Url;

use super::person::question;

const SYNC_INTERVAL: Duration = Duration::from_secs(60);

/// How to reach CrawlCheck.
#[derive(Args)]
#[command(next_help_heading = "Reaching CrawlCheck")]
pub struct Service {
    /// Use this service, and trust its keys: https, or http on loopback [default: https://crawlcheck.io]
    #[arg(long, value_name = "URL")]
    #[allow(rustdoc::bare_urls, reason = "this is also the help text")]
    pub base: Option<Url>,
    /// Give up after this long; a person's time to confirm does not count
    #[arg(long, value_name = "SECONDS", default_value = "30", value_parser = seconds)]
    pub timeout: Duration,
    /// Send requests through this HTTP proxy
    #[arg(long, value_name = "URL")]
    pub proxy: Option<Url>,
}

impl Service {
    /// A guard for this service, with nothing else set.
    pub fn builder(&self) -> GuardBuilder {
        let mut builder = Guard::builder().timeout(self.timeout);
        if let Some(base) = &self.base {
            builder = builder.base(base.clone());
        }
        if let Some(proxy) = &self.proxy {
            builder = builder.proxy(proxy.clone());
        }
        builder
    }
}

/// A service, and where its revocations are kept.
#[derive(Args)]
pub struct Store {
    /// The revocation store [default: one for each service, in the user's state folder]
    #[arg(long, value_name = "FILE", env = "CRAWLCHECK_REVOCATIONS")]
    revocations: Option<PathBuf>,
    /// The service.
    #[command(flatten)]
    pub service: Service,
}

impl Store {
    /// The store's file, unless none is named and the user has no home.
    pub fn path(&self) -> Option<PathBuf> {
        if let Some(named) = &self.revocations {
            return Some(named.clone());
        }
        let base = self.service.base.as_ref().map_or(DEFAULT_BASE, Url::as_str);
        let name = base.trim_end_matches('/').replace("://", "-").replace([':', '/'], "-");
        let folder = dirs::state_dir().or_else(dirs::data_local_dir)?;
        Some(folder.join("crawlcheck").join(name + ".revocations"))
    }

    /// A guard for the service, holding what the store holds.
    pub fn builder(&self) -> GuardBuilder {
        let builder = self.service.builder();
        match self.path() {
            Some(path) => builder.revocation_store(path),
            None => builder,
        }
    }
}

/// Everything about a guard but who confirms.
#[derive(Args)]
#[command(next_help_heading = "Deciding")]
#[command(after_help = "An API key is read from the environment variable CRAWLCHECK_API_KEY.")]
pub struct GuardOptions {
    /// Proceed on a warn decision
    #[arg(long)]
    pub allow_warn: bool,
    /// The crawler token to match against robots.txt, such as GPTBot
    #[arg(long, value_name = "TOKEN")]
    agent: Option<String>,
    /// One of CrawlCheck's ready-made policies, such as safe_citation
    #[arg(long, value_name = "NAME")]
    template: Option<Template>,
    /// A JSON policy that tightens the decision
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,
    /// Hide this query parameter's value from CrawlCheck, like api_key's or token's; may be repeated
    #[arg(long, value_name = "NAME")]
    secret_param: Vec<String>,
    /// Add each decision and its receipt to this file, which crawlcheck verify reads
    #[arg(long, value_name = "FILE")]
    audit: Option<PathBuf>,
    /// The service and its revocations.
    #[command(flatten)]
    pub store: Store,
}

impl GuardOptions {
    /// Whether any option was given that only a guard would use.
    pub fn is_given(&self) -> bool {
        let Self { allow_warn, agent, template, policy, secret_param, audit, store } = self;
        *allow_warn
            || agent.is_some()
            || template.is_some()
            || policy.is_some()
            || !secret_param.is_empty()
            || audit.is_some()
            || store.revocations.is_some()
            || store.service.base.is_some()
    }

    /// A guard for one command, with no one to ask. `adjust` adds settings, such as routes.
    pub fn guard(
        &self,
        adjust: impl FnOnce(GuardBuilder) -> GuardBuilder,
    ) -> anyhow::Result<Guard> {
        // A mistyped name must not pass for an empty list.
        if let Some(path) = &self.store.revocations {
            ensure!(
                path.exists(),
                "there is no store at {}; run crawlcheck revocations sync",
                path.display()
            );
        }
        Ok(adjust(self.builder()?).build()?)
    }

    /// A guard for a server, which syncs its revocations now and every minute from then on.
    pub fn syncing_guard(
        &self,
        adjust: impl FnOnce(GuardBuilder) -> GuardBuilder,
    ) -> anyhow::Result<Guard> {
        let guard = adjust(self.builder()?).build()?;
        let syncing = guard.clone();
        tokio::spawn(async move {
            loop {
                if let Err(fault) = syncing.sync_revocations().await {
                    warn(format_args!("revocations not synced: {}: {fault}", fault.code()));
                }
                tokio::time::sleep(SYNC_INTERVAL).await;
            }
        });
        Ok(guard)
    }

    fn builder(&self) -> anyhow::Result<GuardBuilder> {
        let mut builder = self.store.builder();
        // Not a flag, which other users of the machine could read.
        if let Some(key) = std::env::var("CRAWLCHECK_API_KEY").ok().filter(|key| !key.is_empty()) {
            builder = builder.api_key(key.parse()?);
        }
        if let Some(agent) = &self.agent {
            builder = builder.agent(agent);
        }
        if let Some(template) = self.template {
            builder = builder.template(template);
        }
        if let Some(path) = &self.policy {
            let text = read_text(path, MAX_RECEIPT_BYTES)?;
            let policy = canonical_jose::from_slice(text.as_bytes())
                .with_context(|| format!("{} is not a policy", path.display()))?;
            builder = builder.policy(policy);
        }
        for name in &self.secret_param {
            builder = builder.secret_parameter(name);
        }
        if let Some(path) = &self.audit {
            ensure!(*path != *"-", "--audit needs a file");
            builder = builder.audit_trail(path);
        }
        Ok(builder)
    }
}

/// Who confirms, for a command at a terminal or in a script.
#[derive(Args)]
#[command(next_help_heading = "Deciding")]
pub struct Confirming {
    /// Confirm a require_confirmation decision; otherwise a terminal is asked and a script is refused
    #[arg(long)]
    pub yes: bool,
}

impl Confirming {
    /// The same guard, confirming by the flag or else by the person at the terminal.
    pub fn confirming(&self, guard: &Guard) -> Guard {
        if self.yes {
            guard.with_confirmation(|_| async { true })
        } else if can_ask() {
            guard.with_confirmation(|pending| {
                let question = question(pending);
                async { tokio::task::spawn_blocking(|| ask(question)).await.unwrap_or(false) }
            })
        } else {
            guard.without_confirmation()
        }
    }
}

/// What to add to a refusal, where a flag would change it.
pub fn hint(refusal: &Refusal) -> &'static str {
    match refusal.code() {
        Code::ConfirmationMissing => " (run it at a terminal, or pass --yes)",
        Code::DecisionWarn => " (pass --allow-warn to proceed)",
        Code::Revoked => " (crawlcheck revocations sync shows whether it has been lifted)",
        _ => "",
    }
}

/// Parses an option's number of seconds.
pub fn seconds(text: &str) -> anyhow::Result<Duration> {
    if let Ok(seconds) = text.parse()
        && let Ok(duration) = Duration::try_from_secs_f64(seconds)
        && !duration.is_zero()
    {
        return Ok(duration);
    }
    bail!("expected a number of seconds above zero")
}
