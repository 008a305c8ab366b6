//! The revocations that a guard holds (spec §10).

mod error;
mod list;

use std::iter;

use canonical_jose::Sha256Digest;
use serde::Serialize;

pub use error::{PartialList, RevocationCode, RevocationError, StoreError, StoreFault};
pub use list::{MAX_REVOCATION_BYTES, REVOCATIONS_PATH, RevocationList};

use crate::{Action, Code, Domain, Refusal, Request, Timestamp};

/// The first line of a store.
const FORMAT: &str = "crawlcheck-revocations 1";

/// The last line of a store: 64 hex digits and a line feed.
const DIGEST_LINE_BYTES: usize = 65;

/// The domains that CrawlCheck has revoked, as of the last list applied. By default there are none.
#[derive(Debug, Clone, Default)]
pub struct Revocations {
    as_of: Option<Timestamp>,
    /// A sorted line for each domain: its name, actions and causes, with tabs between them.
    /// This is also the stored form, so loading parses no entry.
    lines: String,
    /// The offset of each line, for binary search.
    starts: Vec<usize>,
}

impl Revocations {
    /// Checks `request` against the list.
    ///
    /// # Errors
    ///
    /// [`Code::Revoked`] if an entry covers its domain and action.
    pub fn check(&self, request: &Request) -> Result<(), Refusal> {
        let action = request.action();
        for entry in self.covering(request.domain()) {
            if entry.lists(action) {
                let Revocation { domain, causes, .. } = entry;
                let reason = format!("CrawlCheck has revoked {action} on {domain}, for {causes:?}");
                return Err(Refusal::new(Code::Revoked, reason));
            }
        }
        Ok(())
    }

    /// The entries for `domain` and its parents.
    pub fn covering(&self, domain: &Domain) -> impl Iterator<Item = Revocation<'_>> {
        // A `Domain` has lost its `www.`, but the list may name the site with one.
        let www_entry = self.find(&format!("www.{domain}"));
        let names = iter::successors(Some(domain.as_str()), |name| parent(name));
        let entries = names.filter_map(|name| self.find(name));
        www_entry.into_iter().chain(entries)
    }

    /// Every entry, in order of name.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = Revocation<'_>> {
        self.starts.iter().map(|&start| Revocation::read(self.line(start)))
    }

    /// When the last list applied was generated.
    pub fn as_of(&self) -> Option<Timestamp> {
        self.as_of
    }

    /// The text to keep between runs, tied to `issuer` and closed by its own digest.
    pub fn to_stored(&self, issuer: &str) -> String {
        let as_of = self.as_of.map(|time| time.to_rfc3339()).unwrap_or_default();
        let text = format!("{FORMAT}\n{issuer}\n{as_of}\n{}", self.lines);
        let digest = Sha256Digest::of(&text);
        format!("{text}{digest}\n")
    }

    /// Reads what [`to_stored`](Self::to_stored) wrote for `issuer`.
    ///
    /// # Errors
    ///
    /// [`RevocationError::Store`] if it is damaged, another issuer's, or in another format.
    pub fn from_stored(stored: &[u8], issuer: &str) -> Result<Self, RevocationError> {
        Self::parse_stored(stored, issuer)
            .map_err(|fault| RevocationError::Store(StoreError { path: None, fault }))
    }

    pub(crate) fn parse_stored(stored: &[u8], issuer: &str) -> Result<Self, StoreFault> {
        let Some((text, digest_line)) = stored.split_last_chunk::<DIGEST_LINE_BYTES>() else {
            return Err(StoreFault::Damaged);
        };
        if digest_line != format!("{}\n", Sha256Digest::of(text)).as_bytes() {
            return Err(StoreFault::Damaged);
        }
        let text = str::from_utf8(text).map_err(|_| StoreFault::Damaged)?;

        let parts: Vec<&str> = text.splitn(4, '\n').collect();
        let [FORMAT, found, as_of, lines] = parts[..] else {
            return Err(StoreFault::OtherFormat);
        };
        if found != issuer {
            return Err(StoreFault::OtherIssuer { found: found.into(), expected: issuer.into() });
        }
        // It was stored before any list had been applied.
        if as_of.is_empty() && lines.is_empty() {
            return Ok(Self::default());
        }
        let as_of = as_of.parse().map_err(|_| StoreFault::Damaged)?;
        Ok(Self::new(as_of, lines.into()))
    }

    fn new(as_of: Timestamp, lines: String) -> Self {
        let mut starts = Vec::new();
        let mut offset = 0;
        for line in lines.split_inclusive('\n') {
            starts.push(offset);
            offset += line.len();
        }
        Self { as_of: Some(as_of), lines, starts }
    }

    fn find(&self, name: &str) -> Option<Revocation<'_>> {
        // A tab sorts before any character of a name, so lines sort as their names do.
        let key = [name, "\t"].concat();
        let lines = self.lines.as_bytes();
        let index = self.starts.partition_point(|&start| lines[start..] < *key.as_bytes());
        let start = *self.starts.get(index)?;
        let line = self.line(start);
        line.starts_with(&key).then(|| Revocation::read(line))
    }

    fn line(&self, start: usize) -> &str {
        self.lines[start..].lines().next().unwrap_or_default()
    }
}

/// The name without its first label, unless only a top-level domain would be left.
fn parent(name: &str) -> Option<&str> {
    let (_, parent) = name.split_once('.')?;
    parent.contains('.').then_some(parent)
}

fn name_in(line: &str) -> &str {
    match line.split_once('\t') {
        Some((name, _)) => name,
        None => line,
    }
}

/// One revoked domain. Its subdomains are revoked with it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Revocation<'a> {
    /// The name, in lowercase ASCII.
    pub domain: &'a str,
    /// The actions that are refused, which may include ones that this release does not know.
    pub actions: Vec<&'a str>,
    /// CrawlCheck's codes for why, such as `impersonation_suspected`.
    pub causes: Vec<&'a str>,
}

impl<'a> Revocation<'a> {
    fn read(line: &'a str) -> Self {
        let mut fields = line.split('\t');
        let domain = fields.next().unwrap_or(line);
        let actions = comma_separated(fields.next());
        let causes = comma_separated(fields.next());
        Self { domain, actions, causes }
    }

    fn lists(&self, action: Action) -> bool {
        self.actions.iter().any(|listed| listed.parse().ok() == Some(action))
    }
}

fn comma_separated(field: Option<&str>) -> Vec<&str> {
    match field {
        Some(field) => field.split_terminator(',').collect(),
        None => Vec::new(),
    }
}
