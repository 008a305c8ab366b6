//! The file that a guard adds its decisions to (spec §12).

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use super::blocking::blocking;
use crate::{AuditEntry, Code, Refusal};

pub(super) struct Trail {
    path: PathBuf,
}

impl Trail {
    /// Opens the file once, so that a bad path is reported before the first decision.
    pub(super) fn new(path: &Path) -> io::Result<Self> {
        open(path)?;
        Ok(Self { path: std::path::absolute(path)? })
    }

    /// Returns once `entry` is on disk.
    pub(super) async fn record(&self, entry: AuditEntry) -> Result<(), Refusal> {
        let path = self.path.clone();
        blocking(move || append(&path, &entry)).await.map_err(|cause| {
            let reason = format!("cannot add to the audit trail {}: {cause}", self.path.display());
            Refusal::new(Code::ReceiptNotKept, reason)
        })
    }
}

/// Opened anew for each entry, so that the trail can be rotated under a running guard.
fn append(path: &Path, entry: &AuditEntry) -> io::Result<()> {
    let mut file = open(path)?;
    file.lock()?;

    let mut line = Vec::new();
    // A crash may have cut the last line short. Ending it keeps this entry readable.
    if ends_mid_line(&mut file)? {
        line.push(b'\n');
    }
    serde_json::to_writer(&mut line, entry)?;
    line.push(b'\n');

    let length = file.metadata()?.len();
    let written = file.write_all(&line).and_then(|()| file.sync_data());
    if written.is_err() {
        // A full disk takes part of a line. If that cannot be taken back, readers pass over it.
        let _ = file.set_len(length);
    }
    written
}

fn ends_mid_line(file: &mut File) -> io::Result<bool> {
    if file.metadata()?.len() == 0 {
        return Ok(false);
    }
    let mut last_byte = [0];
    file.seek(SeekFrom::End(-1))?;
    file.read_exact(&mut last_byte)?;
    Ok(last_byte != [b'\n'])
}

fn open(path: &Path) -> io::Result<File> {
    let mut options = File::options();
    // Only the owner may read it, because URLs can hold tokens.
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    let file = options.create(true).read(true).append(true).open(path)?;
    if !file.metadata()?.is_file() {
        return Err(io::Error::other("not a regular file"));
    }
    Ok(file)
}
