//! The person's key, and the approvals that they give.

use std::path::Path;

use clap::Args;
use cli_support::{ask, can_ask, warn};
use schcp_client::{Booker, Client, Host, PriceObjection};
use schcp_contracts::Offer;
use schcp_types::{Approved, Money};

use crate::key_file;

/// The person whose key is in this file.
pub(super) fn booker(client: Client, key: &Path) -> anyhow::Result<Booker> {
    Ok(Booker::for_person(client, key_file::read_private(key)?)?)
}

/// How the person agrees to terms.
#[derive(Args)]
pub(super) struct Agreement {
    /// Agree to the terms without being asked
    #[arg(long, short)]
    pub(super) yes: bool,
    /// Refuse a total above this, such as '120.00 CAD'
    #[arg(long, value_name = "MONEY")]
    pub(super) max_price: Option<Money>,
}

impl Agreement {
    /// What the person has agreed to, if they do. It is `Offer` only if they were asked.
    pub(super) async fn seek(
        &self,
        question: String,
        offers: &[(&Offer, &Host)],
    ) -> Option<Approved> {
        let approved = if self.yes { Approved::Limits } else { Approved::Offer };
        match PriceObjection::find(offers, self.max_price, approved) {
            Some(PriceObjection::AboveLimit(limit)) => {
                warn(format_args!("The total is not within {limit}."));
                None
            }
            Some(PriceObjection::AboveAdvertised) => {
                warn(
                    "This price is above the one that the host advertises. Pass --max-price to agree to it.",
                );
                None
            }
            None => (self.yes || agrees(question).await).then_some(approved),
        }
    }
}

/// Asks the person at the terminal.
pub(crate) async fn agrees(question: String) -> bool {
    if !can_ask() {
        warn("There is no terminal to ask at. Pass --yes to agree to these terms.");
        return false;
    }
    // Ctrl-C is a no, so that the caller still lets the slot go.
    tokio::select! {
        biased;
        Ok(()) = tokio::signal::ctrl_c() => false,
        answer = async { tokio::task::spawn_blocking(|| ask(question)).await } => answer.unwrap_or(false),
    }
}

/// What the person types at the terminal, unless that is nothing.
pub(super) async fn typed(question: String) -> Option<String> {
    warn(question);
    let reading = tokio::task::spawn_blocking(|| std::io::stdin().lines().next());
    let line = reading.await.ok()??.ok()?;
    Some(line.trim().to_owned()).filter(|answer| !answer.is_empty())
}
