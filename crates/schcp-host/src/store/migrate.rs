//! Versioned migrations. A released one never changes: add the next.

use super::sql::{Connection, Param, Session};
use super::{StoreError, Tx, backfill};

const MIGRATIONS: [&str; 4] = [
    include_str!("migrations/1.sql"),
    include_str!("migrations/2.sql"),
    include_str!("migrations/3.sql"),
    include_str!("migrations/4.sql"),
];

/// Applies what is missing, all or nothing, one node at a time.
pub(super) fn up_to_date(connection: &mut dyn Session) -> Result<(), StoreError> {
    connection.begin()?;
    connection.lock("schcp migrations")?;
    connection
        .script("CREATE TABLE IF NOT EXISTS schcp_migrations (version BIGINT PRIMARY KEY)")?;
    let applied = applied_version(connection)?;
    if applied > MIGRATIONS.len() as i64 {
        return Err(StoreError::new(format_args!(
            "the database is at version {applied}, from a newer release; upgrade this program"
        )));
    }
    for (version, sql) in (1..).zip(MIGRATIONS) {
        if version <= applied {
            continue;
        }
        connection.script(sql)?;
        if version == 3 {
            backfill::occupancy(&mut Tx(connection))?;
        }
        if version == 4 {
            backfill::principals(&mut Tx(connection))?;
            backfill::lineage(&mut Tx(connection))?;
        }
        connection.execute(
            "INSERT INTO schcp_migrations (version) VALUES ($1)",
            &[Param::Integer(version)],
        )?;
    }
    connection.commit()
}

/// The last migration that was applied, or 0 in a new database.
fn applied_version(connection: &mut dyn Connection) -> Result<i64, StoreError> {
    let sql = "SELECT COALESCE(MAX(version), 0) FROM schcp_migrations";
    let mut version = 0;
    connection.query(sql, &[], &mut |row| {
        version = row.integer(0)?;
        Ok(())
    })?;
    Ok(version)
}
