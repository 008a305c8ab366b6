//! The revocations that a guard holds (spec §10).

mod list;

use std::iter;

use canonical_jose::Sha256Digest;
use serde::Serialize;

pub use list::{MAX_REVOCATION_BYTES, REVOCATIONS_PATH, RevocationList};

use crate::{Code, Domain, Refusal, Request, Timestamp};

const FORMAT: &str = "crawlcheck-revocations 1";

/// The domains that CrawlCheck has revoked, as of the last list applied. By default there are none.
#[derive(Debug, Clone, Default)]
pub struct Revocations {
    as_of: Option<Timestamp>,
    /// A line for each domain, in order. It is searched as it is stored, so loading parses nothing.
    lines: String,
    starts: Vec<usize>,
}

impl Revocations {
    /// Refuses `request` with [`Code::Revoked`] if an entry covers its domain and action.
    pub fn check(&self, request: &Request) -> Result<(), Refusal> {
        let is_listed = |action: &&str| action.parse().ok() == Some(request.action());
        match self.covering(request.domain()).find(|entry| entry.actions.iter().any(is_listed)) {
            None => Ok(()),
            Some(Revocation { domain, causes, .. }) => Err(Refusal::new(
                Code::Revoked,
                format!("CrawlCheck has revoked {} on {domain}, for {causes:?}", request.action()),
            )),
        }
    }

    /// The entries for `domain` and its parents.
    pub fn covering(&self, domain: &Domain) -> impl Iterator<Item = Revocation<'_>> {
        let www = self.find(&format!("www.{domain}"));
        let names = iter::successors(Some(domain.as_str()), |name| Some(name.split_once('.')?.1));
        www.into_iter()
            .chain(names.filter(|name| name.contains('.')).flat_map(|name| self.find(name)))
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

    /// Reads what [`to_stored`](Self::to_stored) wrote for `issuer`, and nothing less.
    pub fn from_stored(stored: &[u8], issuer: &str) -> Result<Self, RevocationError> {
        let damaged = || RevocationError::Store("it is cut short, altered or not a store".into());
        let (text, digest) = stored.split_last_chunk::<65>().ok_or_else(damaged)?;
        if digest != format!("{}\n", Sha256Digest::of(text)).as_bytes() {
            return Err(damaged());
        }
        let parts: Vec<_> = str::from_utf8(text).map_err(|_| damaged())?.splitn(4, '\n').collect();
        match parts[..] {
            [FORMAT, found, ..] if found != issuer => {
                Err(RevocationError::Store(format!("it is the list of {found}, not of {issuer}")))
            }
            [FORMAT, _, "", ""] => Ok(Self::default()),
            [FORMAT, _, as_of, lines] => {
                Ok(Self::new(as_of.parse().map_err(|_| damaged())?, lines.into()))
            }
            _ => Err(RevocationError::Store("it is in the format of another release".into())),
        }
    }

    fn new(as_of: Timestamp, lines: String) -> Self {
        let after_breaks = lines.match_indices('\n').map(|(at, _)| at + 1);
        let starts = iter::once(0).chain(after_breaks).filter(|&at| at < lines.len()).collect();
        Self { as_of: Some(as_of), lines, starts }
    }

    fn find(&self, name: &str) -> Option<Revocation<'_>> {
        // A tab sorts before any character of a name, so lines sort as their names do.
        let (key, lines) = ([name, "\t"].concat(), self.lines.as_bytes());
        let index = self.starts.partition_point(|&start| lines[start..] < *key.as_bytes());
        let line = self.line(*self.starts.get(index)?);
        line.starts_with(&key).then(|| Revocation::read(line))
    }

    fn line(&self, start: usize) -> &str {
        self.lines[start..].lines().next().unwrap_or_default()
    }
}

fn name_in(line: &str) -> &str {
    line.split_once('\t').map_or(line, |(name, _)| name)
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
        let field = |index| line.split('\t').nth(index).unwrap_or_default();
        let words = |index| field(index).split_terminator(',').collect();
        Self { domain: name_in(line), actions: words(1), causes: words(2) }
    }
}

/// Why the revocations held were not replaced, or cannot be loaded.
#[derive(Debug, Clone, thiserror::Error)]
#[non_exhaustive]
pub enum RevocationError {
    /// No list arrived, or it is not an authentic one.
    #[error("{}", .0.reason())]
    Refused(Refusal),
    /// The list is older than the one held.
    #[error("the list was generated at {generated}, before the one held ({held})")]
    Stale {
        /// When the list was generated.
        generated: Timestamp,
        /// When the one held was.
        held: Timestamp,
    },
    /// The list, with what is held, does not make up the whole, for this reason.
    #[error("the list is partial: {0}")]
    Partial(String),
    /// The store cannot be read or written, for this reason.
    #[error("{0}")]
    Store(String),
}

impl RevocationError {
    /// The stable code: a refusal's own, `list_stale`, `list_partial` or `store_unusable`.
    pub fn code(&self) -> String {
        match self {
            Self::Refused(refusal) => refusal.code().to_string(),
            Self::Stale { .. } => "list_stale".into(),
            Self::Partial(_) => "list_partial".into(),
            Self::Store(_) => "store_unusable".into(),
        }
    }
}

impl From<Refusal> for RevocationError {
    fn from(refusal: Refusal) -> Self {
        Self::Refused(refusal)
    }
}
