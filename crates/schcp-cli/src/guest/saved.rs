//! The file of a booking or a meeting: the library's record of it, and how to reach its hosts again.

use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use cli_support::read_text;
use public_http::Route;
use serde::{Deserialize, Serialize};

use crate::home;
use crate::private_file::{self, Locked};

const FORMAT: u32 = 1;

/// What one kind of file holds.
pub(crate) trait Record: Serialize + Sized {
    /// Its folder in the person's home.
    const FOLDER: &str;
    /// What it is called in messages.
    const NOUN: &str;
    const MAX_BYTES: usize;

    /// Reads it from the whole file. Reading it as a flattened member would lose a fault's line.
    fn from_json(text: &str) -> serde_json::Result<Self>;
}

#[derive(Serialize)]
pub(crate) struct SavedFile<R> {
    format: u32,
    /// The `--resolve` routes that reached its hosts.
    routes: Vec<String>,
    /// The person's key file.
    key: PathBuf,
    #[serde(flatten)]
    pub(super) record: R,
    #[serde(skip)]
    path: PathBuf,
    /// The text that was last read or written.
    #[serde(skip)]
    on_disk: String,
    /// None for a file that was only [read](Self::read).
    #[serde(skip)]
    lock: Option<Locked>,
}

impl<R: Record> SavedFile<R> {
    /// Where the file with this reference is, or would be.
    pub(super) fn path_of(reference: &str) -> anyhow::Result<PathBuf> {
        Ok(home::path(R::FOLDER)?.join(format!("{reference}.json")))
    }

    /// Takes the right to make or write the file at `path`, waiting for any other run that has it.
    pub(super) async fn lock(path: &Path) -> anyhow::Result<Locked> {
        private_file::sweep(&home::path(R::FOLDER)?);
        Ok(Locked::wait_for(path).await)
    }

    /// Writes a new file, whose lock is held.
    pub(super) fn create(
        path: PathBuf,
        lock: Locked,
        record: R,
        routes: &[Route],
        key: PathBuf,
    ) -> anyhow::Result<Self> {
        ensure!(!path.exists(), "{} exists already", path.display());
        Self::overwrite(path, lock, record, routes, key)
    }

    /// Writes a file, whose lock is held, in place of any that is there.
    pub(super) fn overwrite(
        path: PathBuf,
        lock: Locked,
        record: R,
        routes: &[Route],
        key: PathBuf,
    ) -> anyhow::Result<Self> {
        let routes = routes.iter().map(Route::to_string).collect();
        let lock = Some(lock);
        let mut file =
            Self { format: FORMAT, routes, key, record, path, on_disk: String::new(), lock };
        file.write()?;
        Ok(file)
    }

    /// Reads a file in order to change it. No other run can until this is dropped.
    pub(super) async fn open(path: &Path) -> anyhow::Result<Self> {
        // No lock is made beside something that is not one of these files.
        Self::read(path)?;
        let lock = Self::lock(path).await?;
        Ok(Self::read(path)?.locked_by(lock))
    }

    /// The same, unless another run has it.
    pub(super) fn open_if_free(path: &Path) -> anyhow::Result<Option<Self>> {
        match Locked::if_free(path) {
            Some(lock) => Ok(Some(Self::read(path)?.locked_by(lock))),
            None => Ok(None),
        }
    }

    /// Reads a file with no lock, so another run may change it at any time.
    pub(super) fn read(path: &Path) -> anyhow::Result<Self> {
        #[derive(Deserialize)]
        struct Version {
            format: u32,
        }
        #[derive(Deserialize)]
        struct Access {
            routes: Vec<String>,
            key: PathBuf,
        }
        let text = read_text(path, R::MAX_BYTES)?;
        let not_one = || format!("{} is not a {}'s file", path.display(), R::NOUN);
        let version: Version = serde_json::from_str(&text).with_context(not_one)?;
        ensure!(
            version.format == FORMAT,
            "{} is from a newer release; upgrade this program",
            path.display()
        );
        let Access { routes, key } = serde_json::from_str(&text).with_context(not_one)?;
        let record = R::from_json(&text).with_context(not_one)?;
        let path = path.into();
        Ok(Self { format: FORMAT, routes, key, record, path, on_disk: text, lock: None })
    }

    /// Reads every file of this kind, with no lock. One that is damaged does not hide the others.
    pub(super) fn all() -> anyhow::Result<Vec<anyhow::Result<Self>>> {
        private_file::sweep(&home::path(R::FOLDER)?);
        Ok(home::files(R::FOLDER)?.iter().map(|path| Self::read(path)).collect())
    }

    pub(super) fn locked_by(self, lock: Locked) -> Self {
        Self { lock: Some(lock), ..self }
    }

    /// Lets other runs have the file.
    pub(super) fn unlocked(self) -> Self {
        Self { lock: None, ..self }
    }

    /// The short name that commands take.
    pub(super) fn reference(&self) -> String {
        self.path.file_stem().unwrap_or_default().to_string_lossy().into()
    }

    pub(super) fn path(&self) -> &Path {
        &self.path
    }

    pub(super) fn key(&self) -> &Path {
        &self.key
    }

    pub(super) fn route_texts(&self) -> &[String] {
        &self.routes
    }

    pub(super) fn routes(&self) -> anyhow::Result<Vec<Route>> {
        self.routes.iter().map(|route| Ok(route.parse()?)).collect()
    }

    pub(super) fn write(&mut self) -> anyhow::Result<()> {
        let text = serde_json::to_string_pretty(self)?;
        if text != self.on_disk {
            let written = self.held_lock()?.write(text.as_bytes());
            written.with_context(|| format!("cannot write {}", self.path.display()))?;
            self.on_disk = text;
        }
        Ok(())
    }

    pub(super) fn remove(&self) -> anyhow::Result<()> {
        let removed = self.held_lock()?.remove();
        removed.with_context(|| format!("cannot remove {}", self.path.display()))
    }

    /// Saves news of a file that was only [read](Self::read), and waits for nobody. If another run
    /// has changed the file since, that run knows more, so its version takes this one's place.
    pub(super) fn merge(
        &mut self,
        save: fn(&mut Self) -> anyhow::Result<()>,
    ) -> anyhow::Result<()> {
        let lock = Locked::if_free(&self.path);
        if !self.path.exists() {
            return Ok(());
        }
        if read_text(&self.path, R::MAX_BYTES)? != self.on_disk {
            *self = Self::read(&self.path)?;
            return Ok(());
        }
        self.lock = lock;
        let saved = if self.lock.is_some() { save(self) } else { Ok(()) };
        self.lock = None;
        saved
    }

    fn held_lock(&self) -> anyhow::Result<&Locked> {
        self.lock.as_ref().with_context(|| format!("{} is not locked", self.path.display()))
    }
}
