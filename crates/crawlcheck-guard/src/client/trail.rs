//! The file that a guard adds its decisions to (spec §12).

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use super::guard::blocking;
use crate::{AuditEntry, Code, Permit, Refusal, Request, Timestamp};

pub(super) struct Trail(PathBuf);

impl Trail {
    pub(super) fn new(path: &Path) -> io::Result<Self> {
        open(path)?;
        std::path::absolute(path).map(Self)
    }

    /// Passes `outcome` on once it is on disk. A permit that cannot be recorded is withdrawn.
    pub(super) async fn record(
        &self,
        request: &Request,
        outcome: Result<Permit, Refusal>,
        at: Timestamp,
    ) -> Result<Permit, Refusal> {
        let (path, entry) = (self.0.clone(), AuditEntry::new(request, outcome.as_ref(), at));
        let Err(cause) = blocking(move || append(&path, &entry)).await else {
            return outcome;
        };
        let fault = format!("cannot add to the audit trail {}: {cause}", self.0.display());
        Err(match outcome {
            Ok(permit) => Refusal::new(Code::ReceiptNotKept, fault).with_receipt(permit.receipt()),
            Err(refusal) => refusal.also(&fault),
        })
    }
}

/// Opened anew for each entry, so that the trail can be rotated under a running guard.
fn append(path: &Path, entry: &AuditEntry) -> io::Result<()> {
    let mut file = open(path)?;
    file.lock()?;
    let mut last = [b'\n'];
    if file.metadata()?.len() > 0 {
        file.seek(SeekFrom::End(-1))?;
        file.read_exact(&mut last)?;
    }
    // A line that a crash cut short must not take this one with it.
    let start = if last == [b'\n'] { "" } else { "\n" };
    file.write_all(format!("{start}{}\n", serde_json::to_string(entry)?).as_bytes())?;
    file.sync_data()
}

fn open(path: &Path) -> io::Result<File> {
    let mut options = File::options();
    // URLs can hold tokens.
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    let file = options.create(true).read(true).append(true).open(path)?;
    if file.metadata()?.is_file() { Ok(file) } else { Err(io::Error::other("not a regular file")) }
}
