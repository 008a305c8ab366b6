//! The options that several commands share, and the guard that they describe.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Context;
use clap::Args;
use cli_support::{ask, can_ask};
use crawlcheck_guard::{Code, Guard, GuardBuilder, MAX_RECEIPT_BYTES, Method, Refusal, Template};
use url::Url;

/// How to reach CrawlCheck.
#[derive(Args)]
#[command(next_help_heading = "Reaching CrawlCheck")]
pub(crate) struct Service {
    /// Use this service, and trust its keys: https, or http on loopback [default: https://crawlcheck.io]
    #[arg(long, value_name = "URL")]
    pub(crate) base: Option<Url>,
    /// Give up after this long; a person's time to confirm does not count
    #[arg(long, value_name = "SECONDS", default_value = "30", value_parser = seconds)]
    timeout: Duration,
    /// Send requests through this HTTP proxy
    #[arg(long, value_name = "URL")]
    proxy: Option<Url>,
}

impl Service {
    pub(crate) fn builder(self) -> GuardBuilder {
        let mut builder = Guard::builder().timeout(self.timeout);
        if let Some(base) = self.base {
            builder = builder.base(base);
        }
        if let Some(proxy) = self.proxy {
            builder = builder.proxy(proxy);
        }
        builder
    }
}

/// What informs the decision, and which decisions proceed.
#[derive(Args)]
#[command(next_help_heading = "Deciding")]
#[command(after_help = "An API key is read from the environment variable CRAWLCHECK_API_KEY.")]
pub(crate) struct Deciding {
    /// Proceed on a warn decision
    #[arg(long)]
    pub(crate) allow_warn: bool,
    /// Confirm a require_confirmation decision; otherwise a terminal is asked and a script is refused
    #[arg(long)]
    yes: bool,
    /// The crawler token to match against robots.txt, such as GPTBot
    #[arg(long, value_name = "TOKEN")]
    agent: Option<String>,
    /// One of CrawlCheck's ready-made policies, such as safe_citation
    #[arg(long, value_name = "NAME")]
    template: Option<Template>,
    /// A JSON policy that tightens the decision
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,
}

impl Deciding {
    pub(crate) fn guard(self, mut builder: GuardBuilder) -> anyhow::Result<Guard> {
        // Not a flag, which other users of the machine could read.
        if let Some(key) = std::env::var("CRAWLCHECK_API_KEY").ok().filter(|key| !key.is_empty()) {
            builder = builder.api_key(key.parse()?);
        }
        if let Some(agent) = self.agent {
            builder = builder.agent(agent);
        }
        if let Some(template) = self.template {
            builder = builder.template(template);
        }
        if let Some(path) = self.policy {
            let policy = canonical_jose::from_slice(
                cli_support::read_text(&path, MAX_RECEIPT_BYTES)?.as_bytes(),
            );
            builder = builder
                .policy(policy.with_context(|| format!("{} is not a policy", path.display()))?);
        }

        let guard = builder.build()?;
        Ok(if self.yes {
            guard.with_confirmation(|_| async { true })
        } else if can_ask() {
            guard.with_confirmation(|pending| {
                let question =
                    format!("CrawlCheck wants a person to confirm {}. Proceed?", pending.request());
                async { tokio::task::spawn_blocking(|| ask(question)).await.unwrap_or(false) }
            })
        } else {
            guard
        })
    }
}

/// What to add to a refusal, where a flag would change it.
pub(crate) fn hint(refusal: &Refusal) -> &'static str {
    match refusal.code() {
        Code::ConfirmationMissing => " (run it at a terminal, or pass --yes)",
        Code::DecisionWarn => " (pass --allow-warn to proceed)",
        _ => "",
    }
}

pub(crate) fn seconds(text: &str) -> anyhow::Result<Duration> {
    let duration = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    duration
        .filter(|duration| !duration.is_zero())
        .context("expected a number of seconds above zero")
}

pub(crate) fn method(text: &str) -> anyhow::Result<Method> {
    Ok(text.to_uppercase().parse()?)
}
