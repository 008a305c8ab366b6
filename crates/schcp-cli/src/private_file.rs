//! Files that only their owner can read, and that appear whole or not at all.

use std::fs::{File, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

const TEMPORARY_SUFFIX: &str = ".tmp";

/// Fails if the file exists.
pub(crate) fn create(path: &Path, bytes: &[u8]) -> io::Result<()> {
    create_with(path, |file| file.write_all(bytes))
}

/// The same, for what is too large to hold in memory.
pub(crate) fn create_with(
    path: &Path,
    fill: impl FnOnce(&mut NamedTempFile) -> io::Result<()>,
) -> io::Result<()> {
    // Temporary files are made with mode 0600.
    let mut file = NamedTempFile::new_in(folder_of(path))?;
    fill(&mut file)?;
    file.as_file().sync_all()?;
    file.persist_noclobber(path)?;
    sync_folder(path)
}

/// The sole right to write one file, so that no two runs each write back what they read before
/// the other's change. It ends when this is dropped, or the process dies.
pub(crate) struct Locked {
    path: PathBuf,
    /// A folder that cannot be written has no lock, and its files can still be read.
    lock: io::Result<File>,
}

impl Locked {
    /// Waits for any other run that has the file.
    pub(crate) async fn wait_for(path: &Path) -> Self {
        let lock_path = path.to_owned();
        let waiting = tokio::task::spawn_blocking(move || {
            let lock = open_lock(&lock_path)?;
            lock.lock().map(|()| lock)
        });
        Self::new(path, waiting.await.unwrap_or_else(|cause| Err(cause.into())))
    }

    /// `None` if another run has the file.
    pub(crate) fn if_free(path: &Path) -> Option<Self> {
        let lock = match open_lock(path) {
            Ok(lock) => match lock.try_lock() {
                Ok(()) => Ok(lock),
                Err(TryLockError::WouldBlock) => return None,
                Err(TryLockError::Error(cause)) => Err(cause),
            },
            Err(cause) => Err(cause),
        };
        Some(Self::new(path, lock))
    }

    pub(crate) fn write(&self, bytes: &[u8]) -> io::Result<()> {
        self.check_held()?;
        let mut builder = tempfile::Builder::new();
        let name = temporary_name(&self.path);
        let mut file = builder.prefix(&name).rand_bytes(0).tempfile_in(folder_of(&self.path))?;
        file.as_file_mut().write_all(bytes)?;
        file.as_file().sync_all()?;
        file.persist(&self.path)?;
        sync_folder(&self.path)
    }

    pub(crate) fn remove(&self) -> io::Result<()> {
        self.check_held()?;
        std::fs::remove_file(&self.path)
    }

    fn new(path: &Path, lock: io::Result<File>) -> Self {
        if lock.is_ok() {
            // Only a run that was killed can have left one. If it stays, the next write says why.
            let _ = std::fs::remove_file(folder_of(path).join(temporary_name(path)));
        }
        Self { path: path.into(), lock }
    }

    fn check_held(&self) -> io::Result<()> {
        match &self.lock {
            Ok(_) => Ok(()),
            Err(cause) => Err(io::Error::new(cause.kind(), format!("cannot lock it: {cause}"))),
        }
    }
}

/// Removes what runs that were killed while writing a [`Locked`] file have left in `folder`.
pub(crate) fn sweep(folder: &Path) {
    for entry in folder.read_dir().into_iter().flatten().flatten() {
        let name = entry.file_name();
        let name = name.to_str().and_then(|name| name.strip_prefix('.'));
        if let Some(name) = name.and_then(|name| name.strip_suffix(TEMPORARY_SUFFIX)) {
            // Taking the lock removes it, and a run that still has the lock is still writing.
            Locked::if_free(&folder.join(name));
        }
    }
}

fn open_lock(path: &Path) -> io::Result<File> {
    // Windows cannot lock a file that is open only for appending.
    File::options().create(true).read(true).append(true).open(path.with_extension("lock"))
}

/// One name for each file, so that kills cannot pile them up.
fn temporary_name(path: &Path) -> String {
    format!(".{}{TEMPORARY_SUFFIX}", path.file_name().unwrap_or_default().display())
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| *folder != "").unwrap_or(".".as_ref())
}

fn sync_folder(path: &Path) -> io::Result<()> {
    if cfg!(unix) { File::open(folder_of(path))?.sync_all() } else { Ok(()) }
}
