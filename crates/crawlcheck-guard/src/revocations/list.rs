//! A signed revocation list, full or delta, and how it changes what is held (spec §10).

use std::collections::BTreeMap;

use canonical_jose::Json;
use chrono::TimeDelta;
use serde::Deserialize;
use serde::de::IgnoredAny;
use url::Host;

use super::{PartialList, RevocationError, Revocations, name_in};
use crate::refusal::require;
use crate::time::Rfc3339;
use crate::{Code, Keys, Refusal, Timestamp, Unverified};

/// Where the list is read, under CrawlCheck's origin. `?since=TIME` asks for a delta.
pub const REVOCATIONS_PATH: &str = "/api/v1/revocations";

/// The longest list that is read: 64 MiB.
pub const MAX_REVOCATION_BYTES: usize = 64 << 20;

/// How far ahead a list may be dated. Holding a later one would make honest lists look stale.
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
    ///
    /// # Errors
    ///
    /// A code of checks 1 to 3, or [`Code::NotYetValid`] if it is dated over 5 minutes ahead.
    pub fn verify(source: &[u8], keys: &Keys, now: Timestamp) -> Result<Self, Refusal> {
        let document = Unverified::parse_within(source, MAX_REVOCATION_BYTES)?;
        let verified = document.of_kind("crawlcheck-revocations")?.verify(keys, now)?;
        let body: Body<'_> = verified.json.read()?;
        let Rfc3339(generated_at) = body.generated_at;
        require!(
            generated_at - now <= MAX_AHEAD,
            NotYetValid,
            "the list is dated {generated_at}; it is {now}"
        );

        // One entry at a time, so that a long list is not held a second time beside its JSON.
        let entries = verified.json.get("revoked").and_then(Json::as_array).unwrap_or_default();
        let mut revoked = Vec::with_capacity(body.revoked.len());
        for (index, entry) in entries.iter().enumerate() {
            let entry: Revoked<'_> = entry.read().map_err(|cause| {
                Refusal::new(Code::Malformed, format!("revoked.{index}: {cause}"))
            })?;
            revoked.push(entry.into_line()?);
        }
        revoked.sort_unstable();
        for pair in revoked.windows(2) {
            let domain = name_in(&pair[0]);
            require!(domain != name_in(&pair[1]), Malformed, "{domain} is listed twice");
        }

        let mut cleared = Vec::new();
        for entry in body.cleared.unwrap_or_default() {
            cleared.push(host_name(entry.domain)?);
        }

        let since = body.since.map(|time| time.0);
        let is_full_list = since.is_none();
        Ok(Self {
            generated_at,
            since,
            is_complete: body.delta_complete.unwrap_or(is_full_list),
            total: body.active_total,
            revoked,
            cleared,
        })
    }
}

impl Revocations {
    /// What is held once `list` is applied.
    ///
    /// # Errors
    ///
    /// [`RevocationError::Stale`] if `list` is older than what is held, and
    /// [`RevocationError::Partial`] if it leaves something out.
    pub fn updated(&self, list: &RevocationList) -> Result<Self, RevocationError> {
        if let Some(held) = self.as_of
            && list.generated_at < held
        {
            return Err(RevocationError::Stale { generated: list.generated_at, held });
        }
        if !list.is_complete {
            return Err(RevocationError::Partial(PartialList::Incomplete));
        }
        if self.as_of == Some(list.generated_at) {
            return Ok(self.clone());
        }

        // A full list starts from nothing, and a delta from what is held.
        let mut entries = BTreeMap::new();
        if let Some(since) = list.since {
            let follows_held = self.as_of.is_some_and(|held| since <= held);
            if !follows_held {
                return Err(RevocationError::Partial(PartialList::Gap { since }));
            }
            entries = self.lines.lines().map(|line| (name_in(line), line)).collect();
        }
        for name in &list.cleared {
            entries.remove(name.as_str());
        }
        for line in &list.revoked {
            entries.insert(name_in(line), line.as_str());
        }

        let actual = entries.len();
        if let Some(stated) = list.total
            && stated != actual
        {
            return Err(RevocationError::Partial(PartialList::WrongCount { stated, actual }));
        }

        let mut lines = String::new();
        for line in entries.into_values() {
            lines.push_str(line);
            lines.push('\n');
        }
        Ok(Self::new(list.generated_at, lines))
    }
}

#[derive(Deserialize)]
struct Body<'a> {
    generated_at: Rfc3339,
    since: Option<Rfc3339>,
    delta_complete: Option<bool>,
    active_total: Option<usize>,
    revoked: Vec<IgnoredAny>,
    #[serde(borrow)]
    cleared: Option<Vec<Cleared<'a>>>,
}

#[derive(Deserialize)]
struct Revoked<'a> {
    domain: &'a str,
    actions: Vec<&'a str>,
    causes: Option<Vec<&'a str>>,
}

impl Revoked<'_> {
    fn into_line(self) -> Result<String, Refusal> {
        let name = host_name(self.domain)?;
        // Escaped, so that a tab or a line break cannot start another field or entry.
        let actions = self.actions.join(",").escape_default().to_string();
        let causes = self.causes.unwrap_or_default().join(",").escape_default().to_string();
        Ok([name, actions, causes].join("\t"))
    }
}

#[derive(Deserialize)]
struct Cleared<'a> {
    domain: &'a str,
}

/// Looser than a [`Domain`](crate::Domain), so that one odd name cannot hold up the whole list.
fn host_name(listed: &str) -> Result<String, Refusal> {
    match Host::parse(listed.trim_end_matches('.')) {
        Ok(host) => Ok(host.to_string()),
        Err(cause) => {
            let reason = format!("{listed:?} is not a host name: {cause}");
            Err(Refusal::new(Code::Malformed, reason))
        }
    }
}
