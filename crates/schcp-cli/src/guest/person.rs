//! The person's key, and the mandates and approvals that they give.

use std::fs::DirBuilder;
use std::path::{Path, PathBuf};

use anyhow::Context;
use canonical_jose::PrivateKey;
use clap::Args;
use cli_support::{ask, can_ask, warn};
use schcp_auth::Grant;
use schcp_client::{Agent, Client, Host};
use schcp_contracts::Offer;
use schcp_types::{Approved, ClosedMandate, Constraints, Duration, Money, Scope, TokenId};
use zeroize::Zeroizing;

use crate::{key_file, system};

/// Where the person's key and receipts are: `SCHCP_HOME`, or else the system's place for such data.
pub(super) fn home() -> anyhow::Result<PathBuf> {
    let home = std::env::var_os("SCHCP_HOME")
        .map(PathBuf::from)
        .or_else(|| Some(dirs::data_dir()?.join("schcp")));
    home.context("there is no home folder; set SCHCP_HOME")
}

pub(super) fn make_folder(path: &Path) -> anyhow::Result<()> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path).with_context(|| format!("cannot make {}", path.display()))
}

/// The key file given, or the person's usual one, which is made the first time.
pub(super) fn key_path(given: Option<PathBuf>) -> anyhow::Result<PathBuf> {
    if let Some(path) = given {
        return Ok(std::path::absolute(path)?);
    }
    let path = std::path::absolute(home()?.join("me.jwk"))?;
    if !path.exists() {
        make_folder(&home()?)?;
        // Another run may have made it meanwhile, which will do as well.
        key_file::create(&path)
            .map(drop)
            .or_else(|error| if path.exists() { Ok(()) } else { Err(error) })?;
        warn(format_args!(
            "Made your key, {}. You need it to move or cancel what you book.",
            path.display()
        ));
    }
    Ok(path)
}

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
        let (offer_sha256, max_price) =
            ((approved == Approved::Offer).then(|| offer.sha256()), offer.claims().total);
        self.grant(
            offer.sha256().to_string().parse()?,
            scope,
            Constraints { offer_sha256, max_price, ..Constraints::default() },
        )
    }

    fn grant(&self, id: TokenId, scope: Scope, constraints: Constraints) -> anyhow::Result<Agent> {
        let (now, audience) = (system::now(), (&self.host().document().endpoint).into());
        let scope = schcp_types::List::of(scope);
        let grant = Grant {
            id,
            agent: self.agent.thumbprint(),
            audience,
            scope,
            constraints,
            issued: now,
            expires: now + Duration::minutes(15),
        };
        Ok(self.agent.with_mandate(grant.sign(&self.key)?)?)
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
    /// What the person signs, if they agree. A receipt says `offer` only if they saw it or the host insists.
    pub(super) async fn seek(
        &self,
        question: String,
        offer: &Offer,
        host: &Host,
    ) -> Option<Approved> {
        if self.yes {
            if self.max_price.is_none() && !is_as_advertised(offer, host) {
                warn(
                    "This price is above the one that the host advertises. Pass --max-price to agree to it.",
                );
                return None;
            }
            let insists = host.document().policies.closed_mandate == ClosedMandate::Always;
            return Some(if insists { Approved::Offer } else { Approved::Limits });
        }
        if !can_ask() {
            warn("There is no terminal to ask at. Pass --yes to agree to these terms.");
            return None;
        }
        // Ctrl-C is a no, so that the caller still lets the slot go.
        tokio::select! {
            biased;
            Ok(()) = tokio::signal::ctrl_c() => None,
            answer = async { tokio::task::spawn_blocking(|| ask(question)).await } => answer.unwrap_or(false).then_some(Approved::Offer),
        }
    }
}

fn is_as_advertised(offer: &Offer, host: &Host) -> bool {
    let advertised =
        host.document().service(&offer.claims().service_id).and_then(|service| service.price);
    offer.claims().price.is_none_or(|price| {
        advertised.is_some_and(|most| price.compare(most).is_ok_and(|order| order.is_le()))
    })
}
