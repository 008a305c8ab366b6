//! Copying a SQLite store while it is in use.

use std::path::{Path, absolute};

use rusqlite::{Connection, OpenFlags};

use super::{Store, StoreError};

impl Store {
    /// Copies the SQLite store at `from`, as it stood at one moment, into the empty file `to`.
    ///
    /// A host may be serving it. Nothing is migrated, and syncing `to` is left to the caller.
    pub fn copy_sqlite(from: &Path, to: &Path) -> Result<(), StoreError> {
        // Absolute, so that neither name is taken for a URI.
        let [from, to] = [from, to].map(|path| absolute(path).map_err(StoreError::new));
        let source = Connection::open_with_flags(from?, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
        let is_ours = "SELECT 1 FROM sqlite_schema WHERE name = 'schcp_migrations'";
        if !source.prepare(is_ours)?.exists([])? {
            return Err(StoreError::new("it is not a host's database"));
        }
        source.execute("VACUUM INTO CAST($1 AS TEXT)", [to?.as_os_str().as_encoded_bytes()])?;
        Ok(())
    }
}
