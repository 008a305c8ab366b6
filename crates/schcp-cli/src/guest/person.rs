//! The person's key, and the mandates and approvals that they give.

use std::path::Path;

use canonical_jose::PrivateKey;
use clap::Args;
use cli_support::{ask, can_ask, warn};
use schcp_client::{Agent, Client, Host};
use schcp_contracts::Offer;
use schcp_types::{Approved, ClosedMandate, Constraints, List, Money, Scope, TokenId};
use zeroize::Zeroizing;

use crate::{key_file, system};

/// An agent with no mandate, and a key for this run alone.
pub(super) fn new_agent(client: Client, host: Host) -> anyhow::Result<Agent> {
    Ok(Agent::new(client, host, PrivateKey::from_seed(&Zeroizing::new(system::random()?))))
}

/// A person at one host.
pub(super) struct Person {
    key: PrivateKey,
    agent: Agent,
}

impl Person {
    pub(super) fn new(key: &Path, agent: Agent) -> anyhow::Result<Self> {
        Ok(Self { key: key_file::read_private(key)?, agent })
    }

    pub(super) fn host(&self) -> &Host {
        self.agent.host()
    }

    pub(super) fn allow(&self, scope: Scope, constraints: Constraints) -> anyhow::Result<Agent> {
        self.grant(TokenId::from_random(system::random()?), scope, constraints)
    }

    pub(super) async fn release(&self, offer: &Offer) -> anyhow::Result<()> {
        Ok(self.allow(Scope::Hold, Constraints::default())?.release(offer).await?)
    }

    /// The mandate's id comes from the offer, so that a retry in a later run matches the first receipt.
    pub(super) fn accept(
        &self,
        scope: Scope,
        offer: &Offer,
        approved: Approved,
    ) -> anyhow::Result<Agent> {
        let insists = self.host().document().policies.closed_mandate == ClosedMandate::Always;
        let (offer_sha256, max_price) = (
            (insists || approved == Approved::Offer).then(|| offer.sha256()),
            offer.claims().total,
        );
        self.grant(
            offer.sha256().to_string().parse()?,
            scope,
            Constraints { offer_sha256, max_price, ..Constraints::default() },
        )
    }

    fn grant(&self, id: TokenId, scope: Scope, constraints: Constraints) -> anyhow::Result<Agent> {
        Ok(self.agent.granted_by(&self.key, id, List::of(scope), constraints)?)
    }
}

/// How the person agrees to terms.
#[derive(Args)]
pub(super) struct Agreement {
    /// Agree to the terms without being asked
    #[arg(long, short)]
    yes: bool,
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
        let totals: Vec<_> = offers.iter().filter_map(|(offer, _)| offer.claims().total).collect();
        if let Some(most) = self.max_price.filter(|_| !totals.is_empty())
            && !Money::sum(totals)
                .and_then(|total| total.compare(most))
                .is_ok_and(|order| order.is_le())
        {
            warn(format_args!("The total is not within {most}."));
            return None;
        }
        if !self.yes {
            return agrees(question).await.then_some(Approved::Offer);
        }
        if self.max_price.is_none()
            && !offers.iter().all(|(offer, host)| is_as_advertised(offer, host))
        {
            warn(
                "This price is above the one that the host advertises. Pass --max-price to agree to it.",
            );
            return None;
        }
        Some(Approved::Limits)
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

fn is_as_advertised(offer: &Offer, host: &Host) -> bool {
    let advertised =
        host.document().service(&offer.claims().service_id).and_then(|service| service.price);
    offer.claims().price.is_none_or(|price| {
        advertised.is_some_and(|most| price.compare(most).is_ok_and(|order| order.is_le()))
    })
}
