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
    ///
    /// # Errors
    ///
    /// [`Code::TooLarge`], or [`Code::Malformed`] for a damaged entry or a key that is listed twice.
    pub fn parse(source: &[u8]) -> Result<Self, Refusal> {
        let json = Unverified::parse(source)?.json;
        let Some(entries) = json.get("keys").and_then(Json::as_array) else {
            return Err(Refusal::new(Code::Malformed, "it has no list of keys"));
        };

        let mut keys = BTreeMap::new();
        for entry in entries {
            if is_another_type(entry) {
                continue;
            }
            let (id, key) = published_key(entry)?;
            let earlier = keys.insert(id, key);
            require!(earlier.is_none(), Malformed, "key {id} is listed twice");
        }
        Ok(Self(keys))
    }
}

/// Whether the entry is clearly not an Ed25519 key. A damaged entry must not be skipped, because
/// without it the policy could expect a key of a weaker purpose.
fn is_another_type(entry: &Json<'_>) -> bool {
    let key_type = entry.get("kty").and_then(Json::as_str);
    let curve = entry.get("crv").and_then(Json::as_str);
    match key_type {
        Some("RSA" | "EC" | "AKP") => true,
        Some("OKP") => matches!(curve, Some("Ed448" | "X25519" | "X448")),
        _ => false,
    }
}

fn published_key(entry: &Json<'_>) -> Result<(Thumbprint, Key), JsonError> {
    let purpose = Purpose::named(entry.read_member("crawlcheck_purpose")?);
    let signs_from: Option<AnyTime> = entry.read_member("crawlcheck_signs_from")?;
    let not_before: Option<AnyTime> = entry.read_member("nbf")?;
    let expiry: Option<AnyTime> = entry.read_member("exp")?;
    let jwk: Jwk = entry.read()?;
    let key = Key {
        purpose,
        start: signs_from.or(not_before).map(|time| time.0),
        expiry: expiry.map(|time| time.0),
        ..Key::default()
    };
    Ok((jwk.thumbprint(), key))
}

/// The keys that CrawlCheck has retired or found compromised. The default is empty.
#[derive(Debug, Clone, Default)]
pub struct Rotation {
    pub(super) retired: BTreeMap<Thumbprint, Key>,
    pub(super) compromised: BTreeSet<Thumbprint>,
}

impl Rotation {
    /// Parses `{"retired": […], "compromised": […]}`.
    ///
    /// # Errors
    ///
    /// [`Code::TooLarge`], or [`Code::Malformed`] for a damaged entry or some other kind of file.
    pub fn parse(source: &[u8]) -> Result<Self, Refusal> {
        let json = Unverified::parse(source)?.json;
        let retired: Option<Vec<Listed>> = json.read_member("retired")?;
        let compromised: Option<Vec<Listed>> = json.read_member("compromised")?;
        // Some other file, read as an empty record, would hide every compromise.
        require!(
            retired.is_some() || compromised.is_some() || json.member_count() == Some(0),
            Malformed,
            "it lists neither retired nor compromised keys"
        );

        let mut rotation = Self::default();
        for (listed, entry) in retired.unwrap_or_default().iter().zip(entries(&json, "retired")) {
            rotation.retired.insert(listed.thumbprint, retired_key(entry)?);
        }
        for listed in compromised.unwrap_or_default() {
            rotation.compromised.insert(listed.thumbprint);
        }
        Ok(rotation)
    }

    /// The compromises that can still be made out in a record that does not parse.
    #[cfg(feature = "client")]
    pub(crate) fn salvage(source: &[u8]) -> Self {
        let mut rotation = Self::default();
        if let Ok(record) = Unverified::parse(source) {
            for entry in entries(&record.json, "compromised") {
                let listed = entry.read::<Listed>();
                rotation.compromised.extend(listed.map(|listed| listed.thumbprint));
            }
        }
        rotation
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

/// An entry of either list. Without the key's id, there is no telling which key to distrust.
#[derive(Deserialize)]
struct Listed {
    thumbprint: Thumbprint,
}

fn entries<'j>(record: &'j Json<'j>, list: &str) -> &'j [Json<'j>] {
    record.get(list).and_then(Json::as_array).unwrap_or_default()
}

fn retired_key(entry: &Json<'_>) -> Result<Key, JsonError> {
    let start = first_readable_time(entry, ["crawlcheck_signs_from", "not_before"]);
    let stop = first_readable_time(entry, ["stopped_signing_at", "retired_at"]);
    Ok(Key {
        purpose: Purpose::named(entry.read_member("purpose")?),
        start,
        // With no stop time, no document can be shown to predate the retirement.
        stop: Some(stop.unwrap_or(Timestamp::MIN_UTC)),
        ..Key::default()
    })
}

/// An odd date on one retired key must not cost the whole record, and with it every check.
fn first_readable_time(entry: &Json<'_>, names: [&str; 2]) -> Option<Timestamp> {
    for name in names {
        if let Ok(Some(AnyTime(time))) = entry.read_member(name) {
            return Some(time);
        }
    }
    None
}
