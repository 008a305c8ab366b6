//! `crawlcheck lock keygen` and `crawlcheck lock sign`

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};
use canonical_jose::{PrivateJwk, PrivateKey};
use clap::Args;
use cli_support::{Exit, print_json, read_text};
use crawlcheck_guard::MAX_DOCUMENT_BYTES;
use crawlcheck_lock::sign_as_operator;
use zeroize::Zeroizing;

use super::trust::MAX_KEY_BYTES;
use super::write_lock;

#[derive(Args)]
pub(crate) struct Keygen {
    /// The new file for the private key
    #[arg(value_name = "FILE")]
    private_key: PathBuf,
}

impl Keygen {
    pub(super) fn run(self) -> anyhow::Result<Exit> {
        let path = &self.private_key;
        ensure!(*path != *"-", "the private key needs a file");
        if path.exists() {
            // The shell has emptied whatever file the output goes to, which may be the only copy.
            print_public_half(&read_key(path)?)?;
            bail!("{} exists, and is left as it is; its public half was printed", path.display());
        }
        let mut seed = Zeroizing::new([0; 32]);
        getrandom::fill(&mut *seed)?;
        let key = PrivateKey::from_seed(&seed);
        save(key.clone(), path).with_context(|| format!("cannot write {}", path.display()))?;
        print_public_half(&key)?;
        Ok(Exit::Yes)
    }
}

fn print_public_half(key: &PrivateKey) -> anyhow::Result<()> {
    Ok(print_json(&key.public_key().to_jwk().with_thumbprint_kid())?)
}

fn read_key(path: &Path) -> anyhow::Result<PrivateKey> {
    let text = Zeroizing::new(read_text(path, MAX_KEY_BYTES)?);
    let PrivateJwk(key) = canonical_jose::from_slice(text.as_bytes())
        .with_context(|| format!("{} is not a private Ed25519 JWK", path.display()))?;
    Ok(key)
}

/// Writes a new file that only its owner can read. An existing key is never replaced.
fn save(key: PrivateKey, path: &Path) -> io::Result<()> {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    let mut file = options.write(true).create_new(true).open(path)?;
    serde_json::to_writer(&mut file, &PrivateJwk(key))?;
    writeln!(file)?;
    file.sync_all()
}

#[derive(Args)]
pub(crate) struct Sign {
    /// The lock, which is signed in place; - reads standard input and prints the result
    lock: PathBuf,
    /// The private key, as a JWK, such as lock keygen makes
    #[arg(long, value_name = "FILE")]
    key: PathBuf,
}

impl Sign {
    pub(super) fn run(self) -> anyhow::Result<Exit> {
        let key = read_key(&self.key)?;
        let lock = read_text(&self.lock, MAX_DOCUMENT_BYTES)?;
        let signed = sign_as_operator(lock.as_bytes(), &key)
            .with_context(|| format!("{} is not a whole lock", self.lock.display()))?;
        write_lock(signed, &self.lock)?;
        Ok(Exit::Yes)
    }
}
