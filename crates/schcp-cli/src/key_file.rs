//! Key files: a private Ed25519 JWK (RFC 8037), readable by its owner alone.

use std::path::Path;

use anyhow::Context;
use canonical_jose::{Json, Jwk, PrivateJwk, PrivateKey};

use zeroize::Zeroizing;

use crate::{private_file, system};

const MAX_BYTES: usize = 16 << 10;

/// Makes a key at `path`. The file appears whole or not at all, and never replaces another.
pub(crate) fn create(path: &Path) -> anyhow::Result<PrivateKey> {
    write(path, PrivateKey::from_seed(&Zeroizing::new(system::random()?)))
}

pub(crate) fn write(path: &Path, key: PrivateKey) -> anyhow::Result<PrivateKey> {
    let key = PrivateJwk(key);

    // Sized up front, so that no copy of the secret is left behind by growing.
    let mut text = Zeroizing::new(Vec::with_capacity(256));
    serde_json::to_writer_pretty(&mut *text, &key)?;
    text.push(b'\n');
    private_file::create(path, &text)
        .with_context(|| format!("cannot write a new key to {}", path.display()))?;
    Ok(key.0)
}

pub(crate) fn read_private(path: &Path) -> anyhow::Result<PrivateKey> {
    read(path, "a private Ed25519 JWK, as `schcp keygen` writes", |json| {
        Ok(json.read::<PrivateJwk>()?.0)
    })
}

pub(crate) fn read_public(path: &Path) -> anyhow::Result<Jwk> {
    read(path, "an Ed25519 JWK", public_half)
}

/// The public half of a public or private JWK.
pub(crate) fn public_half(json: &Json<'_>) -> anyhow::Result<Jwk> {
    Ok(match json.get("d") {
        Some(_) => json.read::<PrivateJwk>()?.0.public_key().to_jwk(),
        None => json.read::<Jwk>()?.public_key()?.to_jwk(),
    })
}

fn read<T>(path: &Path, what: &str, read: fn(&Json<'_>) -> anyhow::Result<T>) -> anyhow::Result<T> {
    let text = Zeroizing::new(cli_support::read_text(path, MAX_BYTES)?);
    let key = Json::parse(text.as_bytes()).map_err(Into::into).and_then(|json| read(&json));
    key.with_context(|| format!("{} is not {what}", path.display()))
}
