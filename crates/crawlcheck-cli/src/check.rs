//! `crawlcheck check`

use std::path::PathBuf;

use agent_support::{Confirming, GuardOptions, hint};
use anyhow::{Context, ensure};

use clap::Args;
use cli_support::{Exit, print_json, print_line, warn};
use crawlcheck_guard::{Action, Decision, Permit, Receipt, Refusal};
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
        let allow_warn = self.options.allow_warn;
        let request = self
            .domain
            .parse()
            .map_err(Into::into)
            .and_then(|domain| self.operation.request(domain, self.action));
        let outcome = match request {
            Ok(request) => {
                self.confirming
                    .confirming(&self.options.guard(|builder| builder)?)
                    .check(&request.allow_warn(allow_warn))
                    .await
            }
            Err(error) => Err(error.downcast::<Refusal>()?),
        };
        let receipt =
            outcome.as_ref().map_or_else(Refusal::receipt, |permit| Some(permit.receipt()));
        match (&self.save, receipt) {
            (Some(path), Some(receipt)) => std::fs::write(path, receipt.as_bytes())
                .with_context(|| format!("cannot write {}", path.display()))?,
            (Some(path), None) => {
                warn(format_args!("no sound receipt arrived, so {} is unchanged", path.display()))
            }
            (None, _) => {}
        }
        match &outcome {
            _ if self.json => print_json(&Answer::new(&outcome, receipt))?,
            Ok(permit) => print_line(format_args!(
                "proceed: {}, by receipt {}",
                permit.request(),
                permit.receipt().digest()
            ))?,
            Err(refusal) => print_line(format_args!("refused: {refusal}{}", hint(refusal)))?,
        }
        Ok(outcome.is_ok().into())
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
        Self {
            proceed: refusal.is_none(),
            code: refusal.map_or("ok".into(), |refusal| refusal.code().to_string()),
            reason: refusal.map(Refusal::reason),
            retry_after_s: refusal
                .and_then(Refusal::retry_after)
                .map(|wait| wait.as_secs_f64().ceil() as u64),
            decision: receipt.and_then(Receipt::decision),
            receipt: receipt.map(Receipt::to_one_line),
        }
    }
}
