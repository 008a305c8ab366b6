//! The person's own folder and key, and `schcp id`.

use std::fs::DirBuilder;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use clap::Args;
use cli_support::{Exit, print_line, warn};
use schcp_types::PrincipalId;

use crate::key_file;

/// The person's usual key.
pub(crate) const KEY: &str = "me.jwk";

/// The key that `schcp allow` signs for, and `schcp mcp` acts with.
pub(crate) const ASSISTANT_KEY: &str = "assistant.jwk";

/// `name` in `SCHCP_HOME`, or else in the system's place for such data.
pub(crate) fn path(name: &str) -> anyhow::Result<PathBuf> {
    let home = match std::env::var_os("SCHCP_HOME") {
        Some(home) => PathBuf::from(home),
        None => dirs::data_dir().context("there is no home folder; set SCHCP_HOME")?.join("schcp"),
    };
    Ok(std::path::absolute(home.join(name))?)
}

pub(crate) fn make_folder(path: &Path) -> anyhow::Result<()> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path).with_context(|| format!("cannot make {}", path.display()))
}

/// The key file of this name, which is made the first time.
pub(crate) fn usual_key(name: &str) -> anyhow::Result<PathBuf> {
    let key = path(name)?;
    if !key.exists() {
        make_folder(&path("")?)?;
        // Another run may have made it meanwhile, which will do as well.
        if let Err(error) = key_file::create(&key)
            && !key.exists()
        {
            return Err(error);
        }
    }
    Ok(key)
}

/// The JSON files in one of its folders.
pub(crate) fn files(folder: &str) -> anyhow::Result<Vec<PathBuf>> {
    let folder = path(folder)?;
    let mut files = Vec::new();
    if !folder.exists() {
        return Ok(files);
    }
    for entry in folder.read_dir()? {
        let path = entry?.path();
        if path.extension().is_some_and(|extension| extension == "json") {
            files.push(path);
        }
    }
    Ok(files)
}

#[derive(Args)]
pub(crate) struct OwnKey {
    /// Your private key [default: one that is made and kept for you]
    #[arg(long, value_name = "FILE")]
    key: Option<PathBuf>,
}

impl OwnKey {
    /// The key file given, or the person's usual one, which is made the first time.
    pub(crate) fn path(&self) -> anyhow::Result<PathBuf> {
        let key = self.location()?;
        if !self.is_given() && !key.exists() {
            usual_key(KEY)?;
            warn(format_args!(
                "Made your key, {}. Hosts know you by it alone, so back it up.",
                key.display()
            ));
        }
        Ok(key)
    }

    /// The same, where a new key would be of no use.
    pub(crate) fn existing_path(&self) -> anyhow::Result<PathBuf> {
        let key = self.location()?;
        ensure!(
            key.exists(),
            "there is no key at {}; put yours there, or name it with --key",
            key.display()
        );
        Ok(key)
    }

    pub(crate) fn is_given(&self) -> bool {
        self.key.is_some()
    }

    fn location(&self) -> anyhow::Result<PathBuf> {
        match &self.key {
            Some(path) => Ok(std::path::absolute(path)?),
            None => path(KEY),
        }
    }

    pub(crate) fn id(&self) -> anyhow::Result<PrincipalId> {
        let jwk = key_file::read_public(&self.path()?)?;
        Ok(PrincipalId(jwk.public_key()?.thumbprint()))
    }

    pub(crate) fn print_id(self) -> anyhow::Result<Exit> {
        print_line(self.id()?)?;
        Ok(Exit::Yes)
    }
}
