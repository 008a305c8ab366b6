//! The file that keeps revocations between runs (spec §10).

use std::fmt::Display;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::PathBuf;

use crate::{RevocationError, Revocations};

#[derive(Clone)]
pub(super) struct Store {
    pub(super) path: PathBuf,
    pub(super) issuer: String,
}

impl Store {
    /// Only a file that does not exist is empty.
    pub(super) fn load(&self) -> Result<Revocations, RevocationError> {
        match fs::read(&self.path) {
            Ok(stored) => Revocations::from_stored(&stored, &self.issuer).map_err(|fault| {
                self.unusable(format_args!("{fault}; move it away and sync again"))
            }),
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(Revocations::default()),
            Err(cause) => Err(self.unusable(cause)),
        }
    }

    /// Stores `next`, unless another process has stored something newer, which is returned.
    pub(super) fn save(&self, next: &Revocations) -> Result<Option<Revocations>, RevocationError> {
        let _lock = self.lock().map_err(|cause| self.unusable(cause))?;
        let stored = self.load()?;
        if stored.as_of() >= next.as_of() {
            return Ok(Some(stored));
        }
        self.replace(&next.to_stored(&self.issuer)).map_err(|cause| self.unusable(cause))?;
        Ok(None)
    }

    fn lock(&self) -> io::Result<File> {
        self.path.parent().map(fs::create_dir_all).transpose()?;
        let lock = File::create(self.path.with_added_extension("lock"))?;
        lock.lock().map(|()| lock)
    }

    /// A crash leaves the old file or the new one, each whole.
    fn replace(&self, text: &str) -> io::Result<()> {
        let draft = self.path.with_added_extension("new");
        let mut file = File::create(&draft)?;
        file.write_all(text.as_bytes())?;
        file.sync_all()?;
        fs::rename(draft, &self.path)?;
        #[cfg(unix)]
        self.path.parent().map(|folder| File::open(folder)?.sync_all()).transpose()?;
        Ok(())
    }

    fn unusable(&self, cause: impl Display) -> RevocationError {
        let path = self.path.display();
        RevocationError::Store(format!("cannot use the revocation store {path}: {cause}"))
    }
}
