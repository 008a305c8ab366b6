//! `crawlcheck revocations`

use std::path::Path;

use anyhow::Context;
use clap::Subcommand;
use cli_support::agent::Store;
use cli_support::{Exit, print_json, print_line, warn};
use crawlcheck_guard::{Domain, Guard, Revocation};
use serde_json::json;

#[derive(Subcommand)]
pub(crate) enum Revocations {
    /// Verify and store CrawlCheck's list; check, fetch and mcp then refuse what it lists
    Sync {
        /// Print one JSON object
        #[arg(long)]
        json: bool,
        #[command(flatten)]
        store: Store,
    },
    /// Print what is stored, with no request
    List {
        /// Only the entries that cover this site
        domain: Option<Domain>,
        /// Print one JSON object
        #[arg(long)]
        json: bool,
        #[command(flatten)]
        store: Store,
    },
}

impl Revocations {
    pub(crate) async fn run(self) -> anyhow::Result<Exit> {
        let (Self::Sync { store, .. } | Self::List { store, .. }) = &self;
        let path =
            store.path().context("there is no home folder; name a store with --revocations")?;
        let guard = store.builder().build()?;
        match &self {
            Self::Sync { json, .. } => sync(&guard, &path, *json).await,
            Self::List { domain, json, .. } => list(&guard, &path, domain.as_ref(), *json),
        }
    }
}

async fn sync(guard: &Guard, path: &Path, json: bool) -> anyhow::Result<Exit> {
    let fault = guard.sync_revocations().await.err();
    let held = guard.revocations();
    let count = held.iter().len();
    let code = match &fault {
        Some(fault) => fault.code().to_string(),
        None => "ok".into(),
    };

    if json {
        print_json(&json!({
            "synced": fault.is_none(),
            "code": code,
            "count": count,
            "as_of": held.as_of(),
            "reason": fault.as_ref().map(ToString::to_string),
        }))?;
    } else if let Some(fault) = &fault {
        print_line(format_args!("not synced: {code}: {fault}"))?;
    } else {
        print_line(format_args!("synced: {count} revoked, stored in {}", path.display()))?;
    }
    Ok(fault.is_none().into())
}

fn list(guard: &Guard, path: &Path, domain: Option<&Domain>, json: bool) -> anyhow::Result<Exit> {
    let held = guard.revocations();
    let as_of = held.as_of().with_context(|| {
        format!("nothing is stored in {}; run crawlcheck revocations sync", path.display())
    })?;
    let entries: Vec<_> = match domain {
        Some(domain) => held.covering(domain).collect(),
        None => held.iter().collect(),
    };

    if json {
        print_json(&json!({ "as_of": as_of, "revoked": entries }))?;
        return Ok(Exit::Yes);
    }
    for Revocation { domain, actions, causes } in &entries {
        print_line(format_args!("{domain} {} {}", actions.join(","), causes.join(",")))?;
    }
    warn(format_args!("{} listed, as of {as_of}", entries.len()));
    Ok(Exit::Yes)
}
