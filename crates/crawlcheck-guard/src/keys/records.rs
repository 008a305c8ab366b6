//! The two files in which CrawlCheck publishes its keys.

use std::collections::{BTreeMap, BTreeSet};

use canonical_jose::{Json, JsonError, Jwk, Thumbprint};
use serde::Deserialize;

use super::{Key, Purpose};
use crate::refusal::require;
use crate::time::AnyTime;
use crate::{Code, Refusal, Timestamp, Unverified};

/// Where the key directory is published, under CrawlCheck's origin.
pub const DIRECTORY_PATH: &str = "/.well-known/http-message-signatures-directory";

/// Where the rotation record is published, under CrawlCheck's origin.
pub const ROTATION_PATH: &str = "/.well-known/security-key-rotation.json";

/// The keys that CrawlCheck publishes, each under the thumbprint of its `x`, never its label.
#[derive(Debug, Clone)]
pub struct Directory(pub(super) BTreeMap<Thumbprint, Key>);

impl Directory {
    /// Parses `{"keys": […]}`. Keys of other types are passed over; a damaged entry is an error.
    pub fn parse(source: &[u8]) -> Result<Self, Refusal> {
        let json = Unverified::parse(source)?.json;
        let entries = json.get("keys").and_then(Json::as_array);
        let entries =
            entries.ok_or_else(|| Refusal::new(Code::Malformed, "it has no list of keys"))?;

        let mut keys = BTreeMap::new();
        for entry in entries {
            if !is_another_type(entry) {
                let (id, key) = published_key(entry)?;
                require!(keys.insert(id, key).is_none(), Malformed, "key {id} is listed twice");
            }
        }
        Ok(Self(keys))
    }
}

/// Only a key that says so is passed over: dropping a damaged one could promote a weaker key.
fn is_another_type(entry: &Json<'_>) -> bool {
    let text = |name| entry.get(name).and_then(Json::as_str);
    matches!(
        (text("kty"), text("crv")),
        (Some("RSA" | "EC" | "AKP"), _) | (Some("OKP"), Some("Ed448" | "X25519" | "X448"))
    )
}

fn published_key(entry: &Json<'_>) -> Result<(Thumbprint, Key), JsonError> {
    let key = Key {
        purpose: Purpose::named(entry.read_member("crawlcheck_purpose")?),
        start: first([entry.read_member("crawlcheck_signs_from")?, entry.read_member("nbf")?]),
        expiry: first([entry.read_member("exp")?]),
        ..Key::default()
    };
    Ok((entry.read::<Jwk>()?.thumbprint(), key))
}

/// The keys that CrawlCheck has retired or found compromised. The default is empty.
#[derive(Debug, Clone, Default)]
pub struct Rotation {
    pub(super) retired: BTreeMap<Thumbprint, Key>,
    pub(super) compromised: BTreeSet<Thumbprint>,
}

impl Rotation {
    /// Parses `{"retired": […], "compromised": […]}`.
    pub fn parse(source: &[u8]) -> Result<Self, Refusal> {
        let json = Unverified::parse(source)?.json;
        let retired: Option<Vec<Retired<'_>>> = json.read_member("retired")?;
        let compromised: Option<Vec<Compromised>> = json.read_member("compromised")?;
        // Some other file, read as an empty record, would hide every compromise.
        require!(
            retired.is_some() || compromised.is_some() || json.member_count() == Some(0),
            Malformed,
            "it lists neither retired nor compromised keys"
        );
        Ok(Self {
            retired: retired.into_iter().flatten().map(Retired::into_key).collect(),
            compromised: compromised.into_iter().flatten().map(|key| key.thumbprint).collect(),
        })
    }

    /// Adds the compromises that an `earlier` record knew of, so that none is forgotten.
    pub fn remember_compromises(&mut self, earlier: &Self) {
        self.compromised.extend(&earlier.compromised);
    }

    /// How many keys it lists as compromised.
    pub fn compromise_count(&self) -> usize {
        self.compromised.len()
    }
}

#[derive(Deserialize)]
struct Retired<'a> {
    thumbprint: Thumbprint,
    purpose: Option<&'a str>,
    crawlcheck_signs_from: Option<AnyTime>,
    not_before: Option<AnyTime>,
    stopped_signing_at: Option<AnyTime>,
    retired_at: Option<AnyTime>,
}

impl Retired<'_> {
    fn into_key(self) -> (Thumbprint, Key) {
        // With no stop time, nothing can be shown to come from before it.
        let stop = first([self.stopped_signing_at, self.retired_at]).unwrap_or(Timestamp::MIN_UTC);
        let key = Key {
            purpose: Purpose::named(self.purpose),
            start: first([self.crawlcheck_signs_from, self.not_before]),
            stop: Some(stop),
            ..Key::default()
        };
        (self.thumbprint, key)
    }
}

#[derive(Deserialize)]
struct Compromised {
    thumbprint: Thumbprint,
}

fn first<const N: usize>(times: [Option<AnyTime>; N]) -> Option<Timestamp> {
    times.into_iter().flatten().next().map(|AnyTime(time)| time)
}
