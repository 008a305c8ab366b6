//! Finding the `schcp serve` on this machine that has a host file.
//!
//! `serve` leaves a note beside its host files, and holds a lock on it. The lock goes with the
//! process, so the note of one that was killed never sends the owner to whoever has its port now.

use std::collections::BTreeSet;
use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

const NOTE_PREFIX: &str = ".schcp-serving-";

#[derive(Serialize, Deserialize)]
struct Note {
    address: SocketAddr,
    /// The host files, and the folders of them, that it was given.
    configs: Vec<PathBuf>,
}

/// The notes of this process, which are removed when this is dropped.
pub(super) struct Announcement(Vec<(PathBuf, File)>);

impl Announcement {
    /// Says that `configs` are served on `address`. A folder that cannot be written to gets no note.
    pub(super) fn new(configs: &[PathBuf], address: SocketAddr) -> Self {
        let configs: Vec<_> = configs.iter().filter_map(|path| full_path(path).ok()).collect();
        let folders: BTreeSet<_> = configs.iter().filter_map(|path| folder_of(path)).collect();
        let note = Note { address: dialled(address), configs };

        let mut notes = Vec::new();
        for folder in folders {
            let path = folder.join(format!("{NOTE_PREFIX}{}", address.port()));
            if let Ok(file) = write_locked(&path, &note) {
                notes.push((path, file));
            }
        }
        Self(notes)
    }
}

impl Drop for Announcement {
    fn drop(&mut self) {
        for (path, _) in &self.0 {
            // One that stays behind has no lock, and so counts for nothing.
            let _ = fs::remove_file(path);
        }
    }
}

/// Where a running `schcp serve` has `host_file`, if one has.
pub(super) fn address_serving(host_file: &Path) -> Option<SocketAddr> {
    let host_file = full_path(host_file).ok()?;
    let folder = host_file.parent()?;
    for entry in folder.read_dir().ok()?.flatten() {
        if entry.file_name().to_string_lossy().starts_with(NOTE_PREFIX)
            && let Some(note) = read_live(&entry.path())
            && note.configs.iter().any(|given| *given == host_file || given == folder)
        {
            return Some(note.address);
        }
    }
    None
}

fn write_locked(path: &Path, note: &Note) -> io::Result<File> {
    // A new file, so that a link in its place is never followed.
    let _ = fs::remove_file(path);
    let mut file = File::create_new(path)?;
    file.write_all(&serde_json::to_vec(note)?)?;
    file.lock_shared()?;
    Ok(file)
}

fn read_live(path: &Path) -> Option<Note> {
    let file = File::open(path).ok()?;
    let is_held = matches!(file.try_lock(), Err(TryLockError::WouldBlock));
    serde_json::from_reader(io::BufReader::new(file)).ok().filter(|_| is_held)
}

/// The same path from any working folder. A file that is a link stays in its own folder.
fn full_path(path: &Path) -> io::Result<PathBuf> {
    let path = std::path::absolute(path)?;
    match (path.parent(), path.file_name()) {
        (Some(folder), Some(name)) if !path.is_dir() => Ok(folder.canonicalize()?.join(name)),
        _ => path.canonicalize(),
    }
}

fn folder_of(config: &Path) -> Option<PathBuf> {
    if config.is_dir() { Some(config.into()) } else { config.parent().map(PathBuf::from) }
}

/// A host that listens on every address is dialled on loopback.
fn dialled(listening: SocketAddr) -> SocketAddr {
    match listening {
        _ if !listening.ip().is_unspecified() => listening,
        SocketAddr::V4(_) => (Ipv4Addr::LOCALHOST, listening.port()).into(),
        SocketAddr::V6(_) => (Ipv6Addr::LOCALHOST, listening.port()).into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_note_counts_only_while_its_process_holds_it() {
        let folder = tempfile::tempdir().unwrap();
        let host_file = folder.path().join("host.toml");
        let announcement =
            Announcement::new(&[folder.path().into()], "0.0.0.0:81".parse().unwrap());
        assert_eq!(address_serving(&host_file), "127.0.0.1:81".parse().ok());

        // As when the process is killed: the file stays, and its lock goes.
        let (path, file) = &announcement.0[0];
        file.unlock().unwrap();
        assert!(path.exists());
        assert_eq!(address_serving(&host_file), None);
    }
}
