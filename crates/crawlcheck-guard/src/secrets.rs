//! Keeping the credentials in a URL's query from CrawlCheck, which stores its receipts (spec §3).

use canonical_jose::Sha256Digest;
use url::form_urlencoded;

use crate::SiteUrl;

/// Names that are credentials only as a whole: `code` is one, and `country_code` is not.
const WHOLE_NAMES: [&str; 9] = [
    "appid",
    "authcode",
    "code",
    "codeverifier",
    "hdnts",
    "samlresponse",
    "session",
    "sid",
    "ticket",
];

/// Words that make a credential of a name that ends in one: `api_key`, but not `monkey`.
const LAST_WORDS: [&str; 8] = ["auth", "hmac", "jwt", "key", "otp", "pass", "pwd", "sig"];

/// Endings that make a credential of a name, whether or not they start a word.
const ENDINGS: [&str; 18] = [
    "accessid",
    "accesskey",
    "accesskeyid",
    "apikey",
    "appkey",
    "assertion",
    "authkey",
    "authorization",
    "credential",
    "credentials",
    "passwd",
    "password",
    "secret",
    "secretkey",
    "sessid",
    "sessionid",
    "signature",
    "token",
];

/// How many times a value is decoded in search of a query inside it.
const MAX_NESTING: usize = 3;

/// Which query parameters hold secrets. By default, those with the names above.
#[derive(Debug, Clone, Default)]
pub(crate) struct SecretNames {
    /// The caller's own names, in lowercase.
    added: Vec<String>,
}

/// What takes the place of a secret.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Mask<'a> {
    /// The SHA-256 of this nonce and the secret, which ties a receipt to the one URL.
    Digest { nonce: &'a str },
    /// The word `hidden`, where there is no receipt to tie.
    Word,
}

impl SecretNames {
    pub(crate) fn add(&mut self, name: &str) {
        self.added.push(name.to_lowercase());
    }

    #[cfg(feature = "client")]
    pub(crate) fn extend(&mut self, other: &Self) {
        self.added.extend_from_slice(&other.added);
    }

    /// `url` with each secret masked. Every other byte stays, because robots rules match on them.
    pub(crate) fn hide(&self, url: &SiteUrl, mask: Mask<'_>) -> SiteUrl {
        let Some(query) = url.as_url().query() else {
            return url.clone();
        };
        let mut parameters = Vec::new();
        for parameter in query.split('&') {
            match parameter.split_once('=') {
                Some((name, value)) if self.is_secret(parameter, MAX_NESTING) => {
                    parameters.push(format!("{name}={}", mask.applied_to(value)));
                }
                _ => parameters.push(parameter.to_owned()),
            }
        }
        url.with_query(&parameters.join("&"))
    }

    /// Whether `parameter`, a `name=value` as it is written in a query, holds a secret.
    fn is_secret(&self, parameter: &str, nesting: usize) -> bool {
        let Some((name, value)) = form_urlencoded::parse(parameter.as_bytes()).next() else {
            return false;
        };
        if value.is_empty() {
            return false;
        }
        if is_credential_name(&name) || self.added.contains(&name.to_lowercase()) {
            return true;
        }
        // A redirect to a login page carries the first URL as a value, with its query inside.
        nesting > 0
            && value.split(['?', '&', ';', '#']).any(|inner| self.is_secret(inner, nesting - 1))
    }
}

impl Mask<'_> {
    fn applied_to(self, secret: &str) -> String {
        match self {
            Self::Digest { nonce } => Sha256Digest::of([nonce, secret].concat()).to_string(),
            Self::Word => "hidden".into(),
        }
    }
}

fn is_credential_name(name: &str) -> bool {
    let mut letters = name.to_ascii_lowercase();
    letters.retain(|character| character.is_ascii_alphanumeric());
    WHOLE_NAMES.contains(&letters.as_str())
        || LAST_WORDS.contains(&last_word(name).as_str())
        || ENDINGS.iter().any(|ending| letters.ends_with(ending))
}

/// The last word of `api_key`, `API-KEY`, `apiKey` or `api[key]`, in lowercase.
fn last_word(name: &str) -> String {
    let mut parts = name.rsplit(|character: char| !character.is_ascii_alphanumeric());
    let part = parts.find(|part| !part.is_empty()).unwrap_or_default();
    let is_hump = |pair: &[u8]| pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase();
    match part.as_bytes().windows(2).rposition(is_hump) {
        Some(before_hump) => part[before_hump + 1..].to_ascii_lowercase(),
        None => part.to_ascii_lowercase(),
    }
}
