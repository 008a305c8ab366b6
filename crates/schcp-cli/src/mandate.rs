//! `schcp mandate`

use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use canonical_jose::{Sha256Digest, Thumbprint};
use clap::Args;
use cli_support::{Exit, print_json, print_line, read_text, warn};
use schcp_auth::{Grant, Mandate};
use schcp_types::{
    Audience, BookingId, Constraints, Duration, Endpoint, List, MAX_BODY_BYTES, Money, PrincipalId,
    Scope, ServiceId, Timestamp, TokenId, UnixTime,
};

use crate::home::OwnKey;
use crate::{key_file, system};

#[derive(Args)]
pub(crate) struct MandateCommand {
    #[command(flatten)]
    key: OwnKey,
    /// The agent: its id, its thumbprint, or a file with its key
    #[arg(long, allow_hyphen_values = true)]
    agent: String,
    /// The endpoint at which it holds; may be repeated
    #[arg(long, value_name = "URL", required_unless_present = "any_host")]
    aud: Vec<Endpoint>,
    /// Hold at any host that accepts a wildcard
    #[arg(long, conflicts_with = "aud")]
    any_host: bool,
    /// From hold, book, reschedule, cancel, delegate [default: hold,book; with --offer, book; with --booking, reschedule,cancel]
    #[arg(long, value_delimiter = ',')]
    scope: Vec<Scope>,
    /// How long it lasts; a child ends with its parent at the latest
    #[arg(long, value_name = "DURATION", default_value = "PT1H")]
    ttl: Duration,
    /// The highest total, such as '120.00 CAD'
    #[arg(long, value_name = "MONEY")]
    max_price: Option<Money>,
    /// Only this service; may be repeated
    #[arg(long, value_name = "ID")]
    service: Vec<ServiceId>,
    /// Nothing that starts before this time
    #[arg(long, value_name = "TIME")]
    not_before: Option<Timestamp>,
    /// Nothing that ends after this time
    #[arg(long, value_name = "TIME")]
    not_after: Option<Timestamp>,
    /// Only this booking, which makes a management mandate; may be repeated
    #[arg(long, value_name = "ID")]
    booking: Vec<BookingId>,
    /// Only the offer with this hash, which makes a closed mandate
    #[arg(long, value_name = "SHA256")]
    offer: Option<Sha256Digest>,
    /// Delegate the mandate in this file; --key is then the delegating agent's
    #[arg(long, value_name = "FILE")]
    parent: Option<PathBuf>,
    /// Print {mandate, jti, expires_at}
    #[arg(long)]
    json: bool,
}

impl MandateCommand {
    pub(crate) fn run(self) -> anyhow::Result<Exit> {
        let key = key_file::read_private(&self.key.path()?)?;
        let json = self.json;
        let parent = self.parent.as_deref().map(read_mandate).transpose()?;
        let mut grant = self.into_grant()?;
        // A child ends with its parent. A parent that does not verify is refused by `delegate`.
        if let Some(parent) = &parent
            && let Ok(chain) = parent.verify_signatures()
        {
            for link in chain.links() {
                grant.expires = grant.expires.min(link.exp.instant());
            }
        }

        let id = grant.id.clone();
        let expires = UnixTime::from(grant.expires).instant();
        let made = match &parent {
            Some(parent) => grant.delegate(parent, &key),
            None => grant.sign(&key),
        };
        match made {
            Ok(mandate) if json => print_json(
                &serde_json::json!({ "mandate": mandate.to_string(), "jti": id, "expires_at": expires }),
            )?,
            Ok(mandate) => print_line(mandate)?,
            Err(refusal) => {
                warn(format_args!("a host would refuse this mandate: {refusal}"));
                return Ok(Exit::No);
            }
        }
        Ok(Exit::Yes)
    }

    fn into_grant(self) -> anyhow::Result<Grant> {
        if let (Some(from), Some(to)) = (self.not_before, self.not_after) {
            ensure!(from <= to, "--not-before is later than --not-after");
        }
        ensure!(
            !self.scope.contains(&Scope::Hold) || (self.booking.is_empty() && self.offer.is_none()),
            "a mandate with --booking or --offer can never hold, so leave hold out of --scope"
        );
        for bare in self.aud.iter().filter(|endpoint| endpoint.path().is_empty()) {
            warn(format_args!(
                "--aud must be exactly the host's endpoint, which is often {bare}/schcp."
            ));
        }
        let audience = match &self.aud[..] {
            [] => Audience::wildcard(),
            [endpoint] => endpoint.into(),
            many => {
                let endpoints: Vec<_> = many.iter().map(Endpoint::to_string).collect();
                Audience::Many(endpoints.try_into().context("--aud")?)
            }
        };
        let scope = if !self.scope.is_empty() {
            self.scope
        } else if !self.booking.is_empty() {
            vec![Scope::Reschedule, Scope::Cancel]
        } else if self.offer.is_some() {
            vec![Scope::Book]
        } else {
            vec![Scope::Hold, Scope::Book]
        };
        let now = system::now();
        Ok(Grant {
            id: TokenId::from_random(system::random()?),
            agent: agent(&self.agent)?,
            audience,
            scope: scope.try_into().context("--scope")?,
            constraints: Constraints {
                max_price: self.max_price,
                services: List::optional(self.service).context("--service")?,
                not_before: self.not_before,
                not_after: self.not_after,
                bookings: List::optional(self.booking).context("--booking")?,
                offer_sha256: self.offer,
            },
            issued: now,
            expires: now + self.ttl,
        })
    }
}

/// The agent that `--agent` names.
pub(crate) fn agent(text: &str) -> anyhow::Result<Thumbprint> {
    if let Ok(PrincipalId(thumbprint)) = text.parse() {
        return Ok(thumbprint);
    }
    if let Ok(thumbprint) = text.parse() {
        return Ok(thumbprint);
    }
    let key = key_file::read_public(text.as_ref())
        .context("--agent is not an id, a thumbprint or a key file")?;
    Ok(key.thumbprint())
}

pub(crate) fn read_mandate(path: &Path) -> anyhow::Result<Mandate> {
    let text = read_text(path, MAX_BODY_BYTES)?;
    let unwrapped: String = text.split_whitespace().collect();
    unwrapped.parse().with_context(|| format!("{} is not a mandate", path.display()))
}
