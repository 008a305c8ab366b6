//! One connection to PostgreSQL, which sends many statements in one round trip.

use std::collections::HashMap;
use std::error::Error;
use std::pin::Pin;
use std::rc::Rc;
use std::time::{Duration, Instant};

use futures_util::future::{LocalBoxFuture, MaybeDone, maybe_done, poll_immediate};
use futures_util::{FutureExt, TryStreamExt};
use tokio::runtime::Runtime;
use tokio_postgres::Client;
use tokio_postgres::types::{ToSql, Type};

use super::database::{Database, Path};
use crate::store::StoreError;
use crate::store::sql::{Connection, EachRow, Param, Row, Session};

/// Each statement must see what the lock's last holder wrote, whatever the server's default is.
const BEGIN: &str = "BEGIN ISOLATION LEVEL READ COMMITTED";

/// A connection that answered this recently is taken to be alive.
const JUST_NOW: Duration = Duration::from_millis(5);

/// No node may keep another waiting for long, a commit must be on disk, and a restore, which needs
/// the last lock exclusively, must find this node in its way.
macro_rules! settings {
    ($is_local:literal, $lock:literal) => {
        concat!(
            "SELECT set_config('lock_timeout', '10s', ",
            $is_local,
            "),
            set_config('idle_in_transaction_session_timeout', '10s', ",
            $is_local,
            "),
            CASE WHEN current_setting('synchronous_commit') = 'off'
                THEN set_config('synchronous_commit', 'on', ",
            $is_local,
            ") END, ",
            $lock,
            "(hashtextextended('schcp served ' || current_schema(), 0))"
        )
    };
}
const FOR_THE_SESSION: &str = settings!("false", "pg_advisory_lock_shared");
const FOR_THE_TRANSACTION: &str = settings!("true", "pg_advisory_xact_lock_shared");

pub(super) const LOCK: &str = "SELECT pg_advisory_xact_lock(hashtextextended($1, 0))";
pub(super) const TRY_LOCK_IN_SCHEMA: &str =
    "SELECT pg_try_advisory_xact_lock(hashtextextended($1 || ' ' || current_schema(), 0))";

/// A statement with its parameters, which can wait to be sent.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Statement {
    params: Vec<Value>,
    sql: &'static str,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Value {
    Integer(Option<i64>),
    Text(String),
}

/// What a statement gave.
#[derive(Default)]
pub(super) struct Outcome {
    pub(super) rows: Vec<tokio_postgres::Row>,
    pub(super) changed: u64,
}

pub(super) struct Link {
    client: Rc<Client>,
    /// The statements whose outcomes have not been taken yet, in order.
    under_way: Vec<MaybeDone<LocalBoxFuture<'static, Result<Outcome, tokio_postgres::Error>>>>,
    /// Drives the connection, while a call here waits for it.
    runtime: Runtime,
    path: Path,
    prepared: HashMap<&'static str, tokio_postgres::Statement>,
    last_answered: Instant,
}

impl Statement {
    pub(super) fn new(sql: &'static str, params: &[Param<'_>]) -> Result<Self, StoreError> {
        let mut values = Vec::with_capacity(params.len());
        for param in params {
            values.push(match *param {
                Param::Integer(integer) => Value::Integer(Some(integer)),
                Param::Null => Value::Integer(None),
                // The server would refuse it too, and fail every job in the transaction.
                Param::Text(text) if text.contains('\0') => {
                    return Err(StoreError::new("PostgreSQL keeps no NUL in a text"));
                }
                Param::Text(text) => Value::Text(text.into()),
            });
        }
        Ok(Self { sql, params: values })
    }

    pub(super) fn plain(sql: &'static str) -> Self {
        Self { sql, params: Vec::new() }
    }

    fn typed_params(&self) -> impl ExactSizeIterator<Item = (&(dyn ToSql + Sync), Type)> {
        self.params.iter().map(|value| -> (&(dyn ToSql + Sync), Type) {
            match value {
                Value::Integer(integer) => (integer, Type::INT8),
                Value::Text(text) => (text, Type::TEXT),
            }
        })
    }
}

impl Outcome {
    pub(super) fn for_each_row(&self, each: EachRow<'_>) -> Result<(), StoreError> {
        self.rows.iter().try_for_each(|row| each(row))
    }

    /// The one truth value that the statement selected.
    pub(super) fn is_true(&self) -> Result<bool, StoreError> {
        let row = self.rows.first().ok_or_else(|| StoreError::new("a query gave no row"))?;
        Ok(row.try_get(0)?)
    }
}

impl Link {
    pub(super) fn connect(database: &Database) -> Result<Self, StoreError> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let (client, path) = runtime.block_on(database.connect())?;
        let mut link = Self {
            client: Rc::new(client),
            under_way: Vec::new(),
            runtime,
            path,
            prepared: HashMap::new(),
            last_answered: Instant::now(),
        };
        if path == Path::Direct {
            link.script(FOR_THE_SESSION)?;
        }
        Ok(link)
    }

    /// Runs the statements in order, in one round trip. After one has failed, the rest do nothing.
    pub(super) fn send(&mut self, statements: Vec<Statement>) -> Result<Vec<Outcome>, StoreError> {
        let count = statements.len();
        self.enqueue(statements)?;
        let mut outcomes = self.wait()?;
        Ok(outcomes.split_off(outcomes.len() - count))
    }

    /// The same with no wait, so that the server works while this thread does. If a statement
    /// fails, so does the next call that waits.
    pub(super) fn post(&mut self, statements: Vec<Statement>) -> Result<(), StoreError> {
        self.enqueue(statements)?;
        // This gives the connection's task its turn to write.
        self.runtime.block_on(tokio::task::yield_now());
        Ok(())
    }

    fn send_one(&mut self, sql: &'static str, params: &[Param<'_>]) -> Result<Outcome, StoreError> {
        let mut outcomes = self.send(vec![Statement::new(sql, params)?])?;
        Ok(outcomes.pop().unwrap_or_default())
    }

    fn enqueue(&mut self, statements: Vec<Statement>) -> Result<(), StoreError> {
        if self.path == Path::Direct {
            self.prepare(&statements)?;
        }
        self.runtime.block_on(async {
            for statement in statements {
                let prepared = self.prepared.get(statement.sql).cloned();
                let running = run(self.client.clone(), statement, prepared);
                let mut outcome = maybe_done(running.boxed_local());
                // The driver queues a statement when its future is first polled, which fixes their order.
                poll_immediate(&mut outcome).await;
                self.under_way.push(outcome);
            }
        });
        Ok(())
    }

    /// The outcomes of all that is under way.
    fn wait(&mut self) -> Result<Vec<Outcome>, StoreError> {
        let under_way = std::mem::take(&mut self.under_way);
        let mut outcomes = Vec::with_capacity(under_way.len());
        self.runtime.block_on(async {
            for mut outcome in under_way {
                (&mut outcome).await;
                outcomes.push(Pin::new(&mut outcome).take_output().expect("it has ended")?);
            }
            Ok::<_, StoreError>(())
        })?;
        self.last_answered = Instant::now();
        Ok(outcomes)
    }

    fn prepare(&mut self, statements: &[Statement]) -> Result<(), StoreError> {
        for statement in statements {
            if !self.prepared.contains_key(statement.sql) {
                // The driver reads no answer while earlier ones are left unread.
                self.wait()?;
                let types: Vec<_> = statement.typed_params().map(|(_, kind)| kind).collect();
                let preparing = self.client.prepare_typed(statement.sql, &types);
                self.prepared.insert(statement.sql, self.runtime.block_on(preparing)?);
            }
        }
        Ok(())
    }
}

async fn run(
    client: Rc<Client>,
    statement: Statement,
    prepared: Option<tokio_postgres::Statement>,
) -> Result<Outcome, tokio_postgres::Error> {
    let params = statement.typed_params();
    let rows = match prepared {
        Some(prepared) => client.query_raw(&prepared, params.map(|(value, _)| value)).await?,
        None => client.query_typed_raw(statement.sql, params).await?,
    };
    let mut rows = std::pin::pin!(rows);
    let mut outcome = Outcome::default();
    while let Some(row) = rows.try_next().await? {
        outcome.rows.push(row);
    }
    outcome.changed = rows.rows_affected().unwrap_or(0);
    Ok(outcome)
}

impl Session for Link {
    fn begin(&mut self) -> Result<(), StoreError> {
        let is_alive = self.last_answered.elapsed() < JUST_NOW;
        let mut statements = vec![Statement::plain(BEGIN)];
        if self.path == Path::Pooled {
            // A pooler lends its session for one transaction, so nothing may be left in it.
            statements.push(Statement::plain(FOR_THE_TRANSACTION));
        }
        self.enqueue(statements)?;
        // Waiting finds a dead connection while there is still time to make another. Under load
        // these leave with the transaction's first statements instead, which saves a round trip.
        if !is_alive {
            self.wait()?;
        }
        Ok(())
    }

    fn commit(&mut self) -> Result<(), StoreError> {
        self.send_one("COMMIT", &[]).map(drop)
    }

    fn script(&mut self, sql: &str) -> Result<(), StoreError> {
        self.wait()?;
        Ok(self.runtime.block_on(self.client.batch_execute(sql))?)
    }
}

impl Connection for Link {
    fn execute(&mut self, sql: &'static str, params: &[Param<'_>]) -> Result<u64, StoreError> {
        Ok(self.send_one(sql, params)?.changed)
    }

    fn query(
        &mut self,
        sql: &'static str,
        params: &[Param<'_>],
        each: EachRow<'_>,
    ) -> Result<(), StoreError> {
        self.send_one(sql, params)?.for_each_row(each)
    }

    fn lock(&mut self, name: &str) -> Result<(), StoreError> {
        self.send_one(LOCK, &[Param::Text(name)]).map(drop)
    }

    fn try_lock(&mut self, name: &str) -> Result<bool, StoreError> {
        self.send_one(TRY_LOCK_IN_SCHEMA, &[Param::Text(name)])?.is_true()
    }

    fn is_alone(&mut self) -> Result<bool, StoreError> {
        if !self.try_lock("schcp served")? {
            return Ok(false);
        }
        // A node behind a pooler has the lock only during a transaction, and begins one each second.
        self.script("SELECT pg_sleep(2)")?;
        let nobody_waits = "SELECT NOT EXISTS (SELECT 1 FROM pg_locks
            WHERE NOT granted AND pg_backend_pid() = ANY (pg_blocking_pids(pid)))";
        self.send_one(nobody_waits, &[])?.is_true()
    }
}

impl Row for tokio_postgres::Row {
    fn integer(&self, column: usize) -> Result<i64, StoreError> {
        Ok(self.try_get(column)?)
    }

    fn text(&self, column: usize) -> Result<&str, StoreError> {
        Ok(self.try_get(column)?)
    }
}

impl From<tokio_postgres::Error> for StoreError {
    fn from(error: tokio_postgres::Error) -> Self {
        // A server error's detail can quote a row, so only its message is kept.
        match (error.as_db_error(), error.source()) {
            (Some(from_server), _) => Self::new(from_server.message()),
            (None, Some(cause)) => Self::new(format_args!("{error}: {cause}")),
            (None, None) => Self::new(error),
        }
    }
}
