//! Domains and URLs that CrawlCheck can vouch for (spec §3).

use std::fmt;
use std::str::FromStr;

use url::Url;

use crate::refusal::require;
use crate::{Code, Refusal};

/// Names that are reserved for one machine or one network.
const LOCAL_SUFFIXES: [&str; 4] = [".localhost", ".local", ".internal", ".home.arpa"];

/// A site's name in normal form: lowercase ASCII, with no leading `www.`, port or final dot.
///
/// It parses from a name or a URL, such as `Bücher.example` or `https://www.a.example/page`.
#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Domain(String);

impl Domain {
    /// The name.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for Domain {
    type Err = Refusal;

    fn from_str(text: &str) -> Result<Self, Refusal> {
        let text = text.trim();
        let url = if text.contains("://") {
            SiteUrl::from_str(text)?
        } else {
            SiteUrl::from_str(&format!("https://{text}"))?
        };
        Ok(url.domain)
    }
}

impl fmt::Display for Domain {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

serde_plain::derive_serialize_from_display!(Domain);
serde_plain::derive_deserialize_from_fromstr!(Domain, "a domain name");

/// An http or https URL on a public domain name, with no credentials or fragment.
///
/// It is parsed once, and this same value is asked about and dialled.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SiteUrl {
    url: Url,
    domain: Domain,
}

impl SiteUrl {
    /// The URL.
    pub fn as_url(&self) -> &Url {
        &self.url
    }

    /// The site that it is on.
    pub fn domain(&self) -> &Domain {
        &self.domain
    }

    /// Resolves a reference, such as a `Location` header, against this URL.
    ///
    /// # Errors
    ///
    /// [`Code::UrlRefused`] if the result is not a `SiteUrl`.
    pub fn join(&self, reference: &str) -> Result<Self, Refusal> {
        let joined = self.url.join(reference).map_err(unreadable)?;
        Self::try_from(joined)
    }

    pub(crate) fn with_query(&self, query: &str) -> Self {
        let mut changed = self.clone();
        changed.url.set_query(Some(query));
        changed
    }
}

impl TryFrom<Url> for SiteUrl {
    type Error = Refusal;

    // Refusals never quote the URL, which may hold a password or a token.
    fn try_from(mut url: Url) -> Result<Self, Refusal> {
        let scheme = url.scheme();
        require!(matches!(scheme, "http" | "https"), UrlRefused, "{scheme}: is not http or https");
        require!(
            url.username().is_empty() && url.password().is_none(),
            UrlRefused,
            "the URL holds a user name or password; send credentials in a header"
        );
        let host = url.host_str().unwrap_or_default();
        let name = host.strip_suffix('.').unwrap_or(host).to_owned();
        if name != host {
            url.set_host(Some(&name)).map_err(unreadable)?;
        }
        require!(url.domain().is_some(), UrlRefused, "{name} is an address, not a domain name");
        require!(is_site_name(&name), UrlRefused, "{name:?} is not a public domain name");

        url.set_fragment(None);
        let domain = Domain(without_www(&name).to_owned());
        Ok(Self { url, domain })
    }
}

impl FromStr for SiteUrl {
    type Err = Refusal;

    fn from_str(text: &str) -> Result<Self, Refusal> {
        Url::parse(text).map_err(unreadable)?.try_into()
    }
}

impl fmt::Display for SiteUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.url.fmt(f)
    }
}

serde_plain::derive_serialize_from_display!(SiteUrl);
serde_plain::derive_deserialize_from_fromstr!(SiteUrl, "an http or https URL");

/// Drops a leading `www.`, unless only a top-level domain would be left.
fn without_www(name: &str) -> &str {
    match name.strip_prefix("www.") {
        Some(rest) if rest.contains('.') => rest,
        _ => name,
    }
}

fn is_site_name(name: &str) -> bool {
    name.len() <= 253 && name.contains('.') && name.split('.').all(is_label) && !is_local(name)
}

fn is_label(label: &str) -> bool {
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'-';
    (1..=63).contains(&label.len()) && label.bytes().all(is_allowed)
}

fn is_local(name: &str) -> bool {
    LOCAL_SUFFIXES.iter().any(|suffix| name.ends_with(suffix) || name == &suffix[1..])
}

fn unreadable(error: url::ParseError) -> Refusal {
    Refusal::new(Code::UrlRefused, format!("not a valid http or https URL: {error}"))
}
