//! SQLite.

use std::ffi::OsString;
use std::fs::{File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::config::DbConfig;
use rusqlite::types::Assign;
use rusqlite::{OpenFlags, params_from_iter};

use super::pool::{Pool, one_at_a_time};
use super::sql::{Connection, EachRow, Param, Row, Session};
use super::{Pools, StoreError, group_commit, migrate};

const BUSY_TIMEOUT: Duration = Duration::from_secs(5);

/// A host has one of them at a time, so its long reads leave the other, and a core, to other hosts.
const READERS: usize = 2;

pub(super) fn open(path: &Path) -> Result<Pools, StoreError> {
    let in_use = mark_in_use(path)?;
    migrate::up_to_date(&mut Sqlite::open(path)?)?;

    let path = std::path::absolute(path)?;
    let readers = Pool::start(READERS, {
        let path = path.clone();
        move |queue| one_at_a_time(queue, &|| Sqlite::open_to_read(&path))
    })?;
    let writer = Pool::start(1, move |queue| {
        let _kept_until_the_store_closes = &in_use;
        group_commit::serve(queue, &|| Sqlite::open(&path));
    })?;
    Ok(Pools {
        for_hosts: writer.queue.clone(),
        for_the_server: writer.queue.clone(),
        for_long_reads: readers.queue.clone(),
        all: vec![readers, writer],
    })
}

pub(super) struct Sqlite {
    connection: rusqlite::Connection,
    begin: &'static str,
}

impl Sqlite {
    pub(super) fn open(path: &Path) -> Result<Self, StoreError> {
        // An existing file is not opened here: closing that handle would drop this process's locks on it.
        match create_private(path) {
            Ok(file) => drop(file),
            Err(cause) if cause.kind() == io::ErrorKind::AlreadyExists => {}
            Err(cause) => return Err(cause.into()),
        }

        // Absolute, so that no name is taken for a URI or for a database in memory.
        let path = std::path::absolute(path).map_err(StoreError::new)?;
        let connection = rusqlite::Connection::open(path)?;
        configure(&connection)?;
        // On macOS, only fullfsync reaches the disk. Elsewhere it changes nothing.
        // Ids are random, so writes scatter. With a 16 MB cache and a 32 MB log, many writes to one
        // page reach the main file as one.
        connection.execute_batch(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA secure_delete = ON;
             PRAGMA cache_size = -16000; PRAGMA wal_autocheckpoint = 8000",
        )?;
        Ok(Self { connection, begin: "BEGIN IMMEDIATE" })
    }

    /// A connection that only reads, and so neither waits for the writer nor holds it up.
    pub(super) fn open_to_read(path: &Path) -> Result<Self, StoreError> {
        let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let connection = rusqlite::Connection::open_with_flags(path, flags)?;
        configure(&connection)?;
        connection.execute_batch("PRAGMA query_only = ON")?;
        Ok(Self { connection, begin: "BEGIN" })
    }
}

/// What the writer and the readers share.
fn configure(connection: &rusqlite::Connection) -> rusqlite::Result<()> {
    connection.busy_timeout(BUSY_TIMEOUT)?;
    connection.set_prepared_statement_cache_capacity(128);
    // Otherwise a statement is planned again whenever its limit is bound.
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
    connection.execute_batch("PRAGMA temp_store = MEMORY")
}

/// Makes a new file for personal details. SQLite gives its log files the same mode.
pub(super) fn create_private(path: &Path) -> io::Result<File> {
    private_options().create_new(true).open(path)
}

/// Marks the database as in use for as long as the file is open, which keeps a restore out.
pub(super) fn mark_in_use(database: &Path) -> Result<File, StoreError> {
    let lock = lock_file(database)?;
    match lock.try_lock_shared() {
        Ok(()) => Ok(lock),
        Err(TryLockError::WouldBlock) => Err(StoreError::new("it is being restored")),
        Err(TryLockError::Error(cause)) => Err(cause.into()),
    }
}

/// A file of its own, since SQLite's locks are lost when any handle on its file is closed.
pub(super) fn lock_file(database: &Path) -> io::Result<File> {
    let real = database.canonicalize().unwrap_or_else(|_| database.into());
    private_options().read(true).create(true).open(with_suffix(&real, "-lock"))
}

pub(super) fn with_suffix(path: &Path, suffix: &str) -> PathBuf {
    let mut name = OsString::from(path);
    name.push(suffix);
    name.into()
}

/// Options for a file that only its owner may read.
fn private_options() -> std::fs::OpenOptions {
    let mut options = File::options();
    options.write(true);
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options
}

impl Session for Sqlite {
    fn begin(&mut self) -> Result<(), StoreError> {
        self.execute(self.begin, &[]).map(drop)
    }

    fn commit(&mut self) -> Result<(), StoreError> {
        self.execute("COMMIT", &[]).map(drop)
    }

    fn script(&mut self, sql: &str) -> Result<(), StoreError> {
        // The migrations are shared with PostgreSQL, which reads this marker as a comment.
        let sql = sql.replace("/* clustered */", "WITHOUT ROWID");
        Ok(self.connection.execute_batch(&sql)?)
    }
}

impl Connection for Sqlite {
    fn execute(&mut self, sql: &'static str, params: &[Param<'_>]) -> Result<u64, StoreError> {
        let mut statement = self.connection.prepare_cached(sql)?;
        let changed_rows = statement.execute(params_from_iter(params))?;
        Ok(changed_rows as u64)
    }

    fn query(
        &mut self,
        sql: &'static str,
        params: &[Param<'_>],
        each: EachRow<'_>,
    ) -> Result<(), StoreError> {
        let mut statement = self.connection.prepare_cached(sql)?;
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

    fn try_lock(&mut self, _name: &str) -> Result<bool, StoreError> {
        Ok(true)
    }

    /// A restore works on a file that no node has yet.
    fn is_alone(&mut self) -> Result<bool, StoreError> {
        Ok(true)
    }

    fn scrub(&mut self) -> Result<(), StoreError> {
        // Waiting for a reader, such as a backup, would hold up every guest. So this gives up at once,
        // and the next scrub comes within a minute.
        self.connection.busy_timeout(Duration::ZERO)?;
        self.script("PRAGMA wal_checkpoint(TRUNCATE)")?;
        Ok(self.connection.busy_timeout(BUSY_TIMEOUT)?)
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

#[test]
fn a_commit_reaches_the_disk_on_every_system() {
    let folder = tempfile::tempdir().unwrap();
    let Sqlite { connection, .. } = Sqlite::open(&folder.path().join("schcp.db")).unwrap();
    let setting = |name| connection.query_row(name, [], |row| row.get::<_, i64>(0)).unwrap();
    assert_eq!(setting("PRAGMA synchronous"), 2);
    assert_eq!(setting("PRAGMA fullfsync"), 1);
}
