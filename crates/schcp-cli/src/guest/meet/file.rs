//! A meeting's file, which is written before each step that could not be resumed without it.

use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};

use cli_support::read_text;
use public_http::Route;
use schcp_client::Meeting;
use serde::{Deserialize, Serialize};

use crate::{home, private_file};

const FOLDER: &str = "meetings";
const FORMAT: u32 = 1;
const MAX_BYTES: usize = 64 << 20;

#[derive(Serialize, Deserialize)]
pub(super) struct MeetingFile {
    format: u32,
    /// The `--resolve` routes that reached its hosts.
    routes: Vec<String>,
    /// The organizer's key file.
    pub(super) key: PathBuf,
    pub(super) meeting: Meeting,
    #[serde(skip)]
    path: PathBuf,
    /// Two runs must not each write back what they read before the other's change.
    #[serde(skip)]
    _lock: Option<File>,
}

impl MeetingFile {
    pub(super) fn create(meeting: Meeting, routes: &[Route], key: PathBuf) -> anyhow::Result<Self> {
        home::make_folder(&home::path(FOLDER)?)?;
        let path = home::path(FOLDER)?
            .join(format!("{:.8}.json", meeting.contract()?.claims().meeting_id));
        let routes = routes.iter().map(Route::to_string).collect();
        let file = Self { format: FORMAT, routes, key, meeting, _lock: Some(lock(&path)?), path };
        private_file::create(&file.path, &serde_json::to_vec_pretty(&file)?)
            .with_context(|| file.cannot_write())?;
        Ok(file)
    }

    /// Waits for any other run that has it open.
    pub(super) fn open(reference: &str) -> anyhow::Result<Self> {
        let path = home::path(FOLDER)?.join(format!("{}.json", reference.trim()));
        ensure!(
            path.is_file(),
            "there is no meeting {reference} here; `schcp meet list` lists yours"
        );
        let _lock = Some(lock(&path)?);
        Ok(Self { _lock, ..Self::read(&path)? })
    }

    /// One damaged file does not hide the others.
    pub(super) fn all() -> anyhow::Result<Vec<anyhow::Result<Self>>> {
        Ok(home::files(FOLDER)?.iter().map(|path| Self::read(path)).collect())
    }

    pub(super) fn reference(&self) -> String {
        self.path.file_stem().unwrap_or_default().to_string_lossy().into()
    }

    pub(super) fn routes(&self) -> anyhow::Result<Vec<Route>> {
        self.routes.iter().map(|route| Ok(route.parse()?)).collect()
    }

    pub(super) fn write(&self) -> anyhow::Result<()> {
        private_file::replace(&self.path, &serde_json::to_vec_pretty(self)?)
            .with_context(|| self.cannot_write())
    }

    fn read(path: &Path) -> anyhow::Result<Self> {
        let file: Self = serde_json::from_str(&read_text(path, MAX_BYTES)?)
            .with_context(|| format!("{} is not a meeting's file", path.display()))?;
        ensure!(
            file.format == FORMAT,
            "{} is from a newer release; upgrade this program",
            path.display()
        );
        Ok(Self { path: path.into(), ..file })
    }

    fn cannot_write(&self) -> String {
        format!("cannot write {}", self.path.display())
    }
}

fn lock(path: &Path) -> anyhow::Result<File> {
    let file =
        File::create(path.with_extension("lock")).and_then(|file| file.lock().map(|()| file));
    file.with_context(|| format!("cannot lock {}", path.display()))
}
