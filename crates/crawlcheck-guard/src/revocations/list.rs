//! A signed revocation list, full or delta, and how it changes what is held (spec §10).

use std::collections::BTreeMap;

use chrono::TimeDelta;
use serde::Deserialize;
use url::Host;

use super::{RevocationError, Revocations, name_in};
use crate::refusal::require;
use crate::time::Rfc3339;
use crate::{Code, Keys, Refusal, Timestamp, Unverified};

/// Where the list is read, under CrawlCheck's origin. `?since=TIME` asks for a delta.
pub const REVOCATIONS_PATH: &str = "/api/v1/revocations";

/// The longest list that is read: 64 MiB.
pub const MAX_REVOCATION_BYTES: usize = 64 << 20;

/// A list from further ahead would make every honest one look stale.
const MAX_AHEAD: TimeDelta = TimeDelta::minutes(5);

/// A revocation list that CrawlCheck signed.
#[derive(Debug)]
pub struct RevocationList {
    generated_at: Timestamp,
    since: Option<Timestamp>,
    is_complete: bool,
    total: Option<usize>,
    /// As the lines of a [`Revocations`].
    revoked: Vec<String>,
    cleared: Vec<String>,
}

impl RevocationList {
    /// Checks the list's kind, integrity, issuer and form.
    pub fn verify(source: &[u8], keys: &Keys, now: Timestamp) -> Result<Self, Refusal> {
        #[derive(Deserialize)]
        struct Body<'a> {
            generated_at: Rfc3339,
            since: Option<Rfc3339>,
            delta_complete: Option<bool>,
            active_total: Option<usize>,
            #[serde(borrow)]
            revoked: Vec<Revoked<'a>>,
            cleared: Option<Vec<Cleared<'a>>>,
        }
        #[derive(Deserialize)]
        struct Revoked<'a> {
            domain: &'a str,
            actions: Vec<&'a str>,
            causes: Option<Vec<&'a str>>,
        }
        #[derive(Deserialize)]
        struct Cleared<'a> {
            domain: &'a str,
        }

        let document = Unverified::parse_within(source, MAX_REVOCATION_BYTES)?
            .of_kind("crawlcheck-revocations")?
            .verify(keys, now)?;
        let body: Body<'_> = document.json.read()?;
        let Rfc3339(generated_at) = body.generated_at;
        require!(
            generated_at - now <= MAX_AHEAD,
            NotYetValid,
            "the list is dated {generated_at}; it is {now}"
        );
        let line = |Revoked { domain, actions, causes }| {
            let words = |words: Vec<&str>| words.join(",").escape_default().to_string();
            Ok(format!(
                "{}\t{}\t{}",
                name(domain)?,
                words(actions),
                words(causes.unwrap_or_default())
            ))
        };
        let mut revoked =
            body.revoked.into_iter().map(line).collect::<Result<Vec<_>, Refusal>>()?;
        revoked.sort_unstable();
        for pair in revoked.windows(2) {
            let domain = name_in(&pair[0]);
            require!(domain != name_in(&pair[1]), Malformed, "{domain} is listed twice");
        }
        let cleared = body.cleared.into_iter().flatten().map(|entry| name(entry.domain));
        Ok(Self {
            generated_at,
            since: body.since.map(|Rfc3339(time)| time),
            is_complete: body.delta_complete.unwrap_or(body.since.is_none()),
            total: body.active_total,
            revoked,
            cleared: cleared.collect::<Result<_, _>>()?,
        })
    }
}

impl Revocations {
    /// What is held once `list` is applied, unless it is older or leaves something out.
    pub fn updated(&self, list: &RevocationList) -> Result<Self, RevocationError> {
        let partial = |reason| Err(RevocationError::Partial(reason));
        let mut entries = BTreeMap::new();
        match (self.as_of, list.since) {
            (Some(held), _) if list.generated_at < held => {
                return Err(RevocationError::Stale { generated: list.generated_at, held });
            }
            _ if !list.is_complete => return partial("delta_complete is not true".into()),
            (Some(held), _) if list.generated_at == held => return Ok(self.clone()),
            (_, None) => {}
            (Some(held), Some(since)) if since <= held => {
                entries = self.lines.lines().map(|line| (name_in(line), line)).collect();
            }
            (_, Some(since)) => return partial(format!("it lacks the changes before {since}")),
        }
        for name in &list.cleared {
            entries.remove(name.as_str());
        }
        entries.extend(list.revoked.iter().map(|line| (name_in(line), line.as_str())));
        if let Some(total) = list.total.filter(|&total| total != entries.len()) {
            return partial(format!("it counts {total} domains, but gives {}", entries.len()));
        }
        Ok(Self::new(
            list.generated_at,
            entries.into_values().flat_map(|line| [line, "\n"]).collect(),
        ))
    }
}

/// Looser than a [`Domain`](crate::Domain), so that one odd name cannot hold up the whole list.
fn name(listed: &str) -> Result<String, Refusal> {
    Host::parse(listed.trim_end_matches('.')).map(|host| host.to_string()).map_err(|cause| {
        Refusal::new(Code::Malformed, format!("{listed:?} is not a host name: {cause}"))
    })
}
