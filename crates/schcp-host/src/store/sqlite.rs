//! SQLite.

use std::fs::File;
use std::path::Path;
use std::time::Duration;

use rusqlite::params_from_iter;
use rusqlite::types::Assign;

use super::StoreError;
use super::sql::{Connection, EachRow, Param, Row};

const PATIENCE: Duration = Duration::from_secs(5);

pub(super) struct Sqlite(rusqlite::Connection);

impl Sqlite {
    pub(super) fn open(path: &Path) -> Result<Self, StoreError> {
        // It will hold personal details. SQLite gives its log files the same mode.
        let mut private = File::options();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut private, 0o600);
        // Only ever a new file: closing a second handle would drop this process's locks on it.
        match private.write(true).create_new(true).open(path) {
            Err(cause) if cause.kind() != std::io::ErrorKind::AlreadyExists => {
                return Err(StoreError::new(cause));
            }
            made => drop(made),
        }

        // Absolute, so that no name is taken for a URI or for a database in memory.
        let connection =
            rusqlite::Connection::open(std::path::absolute(path).map_err(StoreError::new)?)?;
        connection.busy_timeout(PATIENCE)?;
        connection.set_prepared_statement_cache_capacity(64);
        // Ids are random, so writes scatter. A cache of 16 MB and a log of 32 MB let them meet again.
        connection.execute_batch(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA secure_delete = ON;
             PRAGMA temp_store = MEMORY; PRAGMA cache_size = -16000; PRAGMA wal_autocheckpoint = 8000",
        )?;
        Ok(Self(connection))
    }
}

impl Connection for Sqlite {
    fn begin(&mut self) -> Result<(), StoreError> {
        self.script("BEGIN IMMEDIATE")
    }

    fn script(&mut self, sql: &str) -> Result<(), StoreError> {
        Ok(self.0.execute_batch(&sql.replace("/* clustered */", "WITHOUT ROWID"))?)
    }

    fn execute(&mut self, sql: &'static str, params: &[Param<'_>]) -> Result<u64, StoreError> {
        Ok(self.0.prepare_cached(sql)?.execute(params_from_iter(params))? as u64)
    }

    fn query(
        &mut self,
        sql: &'static str,
        params: &[Param<'_>],
        each: EachRow<'_>,
    ) -> Result<(), StoreError> {
        let mut statement = self.0.prepare_cached(sql)?;
        let mut rows = statement.query(params_from_iter(params))?;
        while let Some(row) = rows.next()? {
            each(row)?;
        }
        Ok(())
    }

    /// `BEGIN IMMEDIATE` has already locked the whole file.
    fn lock(&mut self, _name: &str) -> Result<(), StoreError> {
        Ok(())
    }

    fn scrub(&mut self) -> Result<(), StoreError> {
        // A reader, such as a backup, would hold up every guest. The next scrub comes within a minute.
        self.0.busy_timeout(Duration::ZERO)?;
        self.script("PRAGMA wal_checkpoint(TRUNCATE)")?;
        Ok(self.0.busy_timeout(PATIENCE)?)
    }
}

impl rusqlite::ToSql for Param<'_> {
    fn to_sql(&self, assign: Assign<'_>) -> rusqlite::Result<()> {
        match self {
            Self::Integer(integer) => integer.to_sql(assign),
            Self::Text(text) => text.to_sql(assign),
            Self::Null => None::<i64>.to_sql(assign),
        }
    }
}

impl Row for rusqlite::Row<'_> {
    fn integer(&self, column: usize) -> Result<i64, StoreError> {
        Ok(self.get(column)?)
    }

    fn text(&self, column: usize) -> Result<&str, StoreError> {
        self.get_ref(column)?.as_str().map_err(StoreError::new)
    }
}

impl From<rusqlite::Error> for StoreError {
    fn from(error: rusqlite::Error) -> Self {
        Self::new(error)
    }
}
