//! Files that only their owner can read, and that appear whole or not at all.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

use tempfile::{NamedTempFile, PersistError};

/// Fails if the file exists.
pub(crate) fn create(path: &Path, bytes: &[u8]) -> io::Result<()> {
    create_with(path, |file| file.write_all(bytes))
}

/// The same, for what is too large to hold in memory.
pub(crate) fn create_with(
    path: &Path,
    fill: impl FnOnce(&mut NamedTempFile) -> io::Result<()>,
) -> io::Result<()> {
    write(path, fill, |file| file.persist_noclobber(path))
}

pub(crate) fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    write(path, |file| file.write_all(bytes), |file| file.persist(path))
}

fn write(
    path: &Path,
    fill: impl FnOnce(&mut NamedTempFile) -> io::Result<()>,
    persist: impl FnOnce(NamedTempFile) -> Result<File, PersistError>,
) -> io::Result<()> {
    let folder = path.parent().filter(|folder| *folder != "").unwrap_or(".".as_ref());
    // Temporary files are made with mode 0600.
    let mut file = NamedTempFile::new_in(folder)?;
    fill(&mut file)?;
    file.as_file().sync_all()?;
    persist(file)?;
    if cfg!(unix) { File::open(folder)?.sync_all() } else { Ok(()) }
}
