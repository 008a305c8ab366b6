//! The file of what an assistant is allowed at one host, and the assistant's own key.

use std::path::PathBuf;

use anyhow::ensure;
use canonical_jose::{Sha256Digest, Thumbprint};
use public_http::Route;
use schcp_client::Allowance;
use serde::{Deserialize, Serialize};

use super::saved::{Record, SavedFile};
use crate::home::{self, OwnKey};
use crate::key_file;

pub(super) type AllowanceFile = SavedFile<AllowanceRecord>;

#[derive(Serialize, Deserialize)]
pub(super) struct AllowanceRecord {
    pub(super) allowance: Allowance,
}

impl Record for AllowanceRecord {
    const FOLDER: &str = "allowed";
    const NOUN: &str = "permission";
    const MAX_BYTES: usize = 1 << 20;

    fn from_json(text: &str) -> serde_json::Result<Self> {
        serde_json::from_str(text)
    }
}

impl AllowanceFile {
    /// Writes `allowance` in place of any that its assistant had at that host, and says if it did.
    pub(super) async fn save(
        mut allowance: Allowance,
        routes: &[Route],
        key: PathBuf,
    ) -> anyhow::Result<bool> {
        home::make_folder(&home::path(AllowanceRecord::FOLDER)?)?;
        let parties =
            format!("{} {} {}", allowance.principal(), allowance.assistant(), allowance.endpoint());
        let path = Self::path_of(&format!("{:.16}", Sha256Digest::of(parties).to_string()))?;
        let lock = Self::lock(&path).await?;
        let earlier = Self::read(&path).ok();
        if let Some(earlier) = &earlier {
            allowance.replace(&earlier.record.allowance);
        }
        Self::overwrite(path, lock, AllowanceRecord { allowance }, routes, key)?;
        Ok(earlier.is_some())
    }

    /// The routes by which the person reached the hosts that they allowed, the latest last.
    pub(super) fn all_routes() -> Vec<Route> {
        let mut files: Vec<_> = Self::all().into_iter().flatten().flatten().collect();
        files.sort_by_key(|file| (file.record.allowance.signed_at(), file.reference()));
        let mut routes: Vec<Route> = Vec::new();
        for route in files.iter().flat_map(|file| file.routes().unwrap_or_default()) {
            routes.retain(|earlier| *earlier != route);
            routes.push(route);
        }
        routes
    }
}

/// The assistant's key, if one has been made.
pub(super) fn assistant() -> anyhow::Result<Option<Thumbprint>> {
    let path = home::path(home::ASSISTANT_KEY)?;
    if !path.exists() {
        return Ok(None);
    }
    Ok(Some(key_file::read_public(&path)?.thumbprint()))
}

/// Whether this is the key of the person's assistant, now or earlier.
pub(super) fn is_assistant(key: Thumbprint) -> anyhow::Result<bool> {
    let mut allowances = AllowanceFile::all()?.into_iter().flatten();
    let was_allowed = allowances.any(|file| file.record.allowance.assistant() == key);
    Ok(was_allowed || assistant().is_ok_and(|current| current == Some(key)))
}

/// The file of the person's own key, for what no other key can do. A host would take a new key or
/// an assistant's for another person with no bookings, and its answer would mislead.
pub(super) fn persons_own(key: &OwnKey) -> anyhow::Result<PathBuf> {
    let path = key.existing_path()?;
    ensure!(
        !is_assistant(key_file::read_public(&path)?.thumbprint())?,
        "{} is an assistant's key, and only your own key can do this",
        path.display()
    );
    Ok(path)
}
