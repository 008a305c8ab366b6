//! `crawlcheck check`

use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use clap::Args;
use cli_support::agent::{Confirming, GuardOptions, hint};
use cli_support::{Exit, print_json, print_line, warn};
use crawlcheck_guard::{Action, Decision, Permit, Receipt, Refusal, Request};
use serde::Serialize;
use serde_json::value::RawValue;

use crate::operation::Operation;

#[derive(Args)]
pub(crate) struct Check {
    /// The site, such as example.com
    domain: String,
    /// read, cite, connect, transact or administer
    action: Action,
    #[command(flatten)]
    operation: Operation,
    /// Save the signed receipt, whatever it decides
    #[arg(long, value_name = "FILE")]
    save: Option<PathBuf>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    confirming: Confirming,
    #[command(flatten)]
    options: GuardOptions,
}

impl Check {
    pub(crate) async fn run(self) -> anyhow::Result<Exit> {
        ensure!(
            self.save.as_ref().is_none_or(|path| *path != *"-"),
            "--save needs a file; --json prints the receipt"
        );
        let outcome = match self.request() {
            Ok(request) => {
                let guard = self.options.guard(|builder| builder)?;
                self.confirming.confirming(&guard).check(&request).await
            }
            // A name or URL that cannot be guarded is a refusal. Anything else is a usage error.
            Err(error) => Err(error.downcast::<Refusal>()?),
        };
        let receipt = match &outcome {
            Ok(permit) => Some(permit.receipt()),
            Err(refusal) => refusal.receipt(),
        };

        if let Some(path) = &self.save {
            save(receipt, path)?;
        }
        if self.json {
            print_json(&Answer::new(&outcome, receipt))?;
        } else {
            print_line(describe(&outcome))?;
        }
        Ok(outcome.is_ok().into())
    }

    fn request(&self) -> anyhow::Result<Request> {
        let domain = self.domain.parse()?;
        let request = self.operation.request(domain, self.action)?;
        Ok(request.allow_warn(self.options.allow_warn))
    }
}

fn save(receipt: Option<&Receipt>, path: &Path) -> anyhow::Result<()> {
    let Some(receipt) = receipt else {
        warn(format_args!("no sound receipt arrived, so {} is unchanged", path.display()));
        return Ok(());
    };
    std::fs::write(path, receipt.as_bytes())
        .with_context(|| format!("cannot write {}", path.display()))
}

fn describe(outcome: &Result<Permit, Refusal>) -> String {
    match outcome {
        Ok(permit) => {
            let request = permit.request().without_secrets();
            format!("proceed: {request}, by receipt {}", permit.receipt().digest())
        }
        Err(refusal) => format!("refused: {refusal}{}", hint(refusal)),
    }
}

#[derive(Serialize)]
struct Answer<'a> {
    proceed: bool,
    code: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    retry_after_s: Option<u64>,
    decision: Option<Decision>,
    receipt: Option<Box<RawValue>>,
}

impl<'a> Answer<'a> {
    fn new(outcome: &'a Result<Permit, Refusal>, receipt: Option<&Receipt>) -> Self {
        let refusal = outcome.as_ref().err();
        let code = match refusal {
            Some(refusal) => refusal.code().to_string(),
            None => "ok".into(),
        };
        let retry_after = refusal.and_then(Refusal::retry_after);
        Self {
            proceed: refusal.is_none(),
            code,
            reason: refusal.map(Refusal::reason),
            retry_after_s: retry_after.map(|wait| wait.as_secs_f64().ceil() as u64),
            decision: receipt.and_then(Receipt::decision),
            receipt: receipt.map(Receipt::to_one_line),
        }
    }
}
