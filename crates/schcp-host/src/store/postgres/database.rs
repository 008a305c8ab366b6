//! Reaching a database, directly or through a pooler.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use tokio_postgres::error::SqlState;
use tokio_postgres::{Client, Config, NoTls, SimpleQueryMessage};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::options::Options;
use super::tls;
use crate::store::StoreError;

const NETWORK_TIMEOUT: Duration = Duration::from_secs(10);

/// A setting sent at start-up. A pooler refuses it, drops it or applies it by `SET`, since its sessions
/// were started for other clients. So a session that had it from the client is this connection's alone.
const PROBE: &str = "-c client_min_messages=warning";
const PROBE_SOURCE: &str = "SELECT source FROM pg_settings WHERE name = 'client_min_messages'";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Path {
    /// The session lasts as long as the connection, and can keep settings and prepared statements.
    Direct,
    /// Each transaction may run in another session.
    Pooled,
}

/// It has no `Debug`, since it holds a password.
pub(super) struct Database {
    config: Config,
    tls: Option<MakeRustlsConnect>,
    refuses_probe: AtomicBool,
}

impl Database {
    pub(super) fn at(url: &str) -> Result<Self, StoreError> {
        let Options { mut config, tls } = Options::read(url, &|name| std::env::var(name).ok())?;
        if config.get_connect_timeout().is_none() {
            config.connect_timeout(NETWORK_TIMEOUT);
        }
        config.tcp_user_timeout(NETWORK_TIMEOUT).keepalives_idle(NETWORK_TIMEOUT);
        let tls = tls.as_ref().map(tls::connector).transpose()?;
        Ok(Self { config, tls, refuses_probe: AtomicBool::new(false) })
    }

    /// The connection is driven by a task on the current runtime.
    pub(super) async fn connect(&self) -> Result<(Client, Path), StoreError> {
        if !self.refuses_probe.load(Ordering::Relaxed) {
            let mut probing = self.config.clone();
            probing.options(format!("{} {PROBE}", self.config.get_options().unwrap_or_default()));
            match self.open(&probing).await {
                Ok(client) => {
                    let path = path_of(&client).await?;
                    return Ok((client, path));
                }
                Err(error) if is_refused_option(&error) => {}
                Err(error) => return Err(error.into()),
            }
        }
        let client = self.open(&self.config).await?;
        self.refuses_probe.store(true, Ordering::Relaxed);
        Ok((client, Path::Pooled))
    }

    async fn open(&self, config: &Config) -> Result<Client, tokio_postgres::Error> {
        match &self.tls {
            Some(tls) => {
                let (client, connection) = config.connect(tls.clone()).await?;
                tokio::spawn(connection);
                Ok(client)
            }
            None => {
                let (client, connection) = config.connect(NoTls).await?;
                tokio::spawn(connection);
                Ok(client)
            }
        }
    }
}

async fn path_of(client: &Client) -> Result<Path, StoreError> {
    let messages = client.simple_query(PROBE_SOURCE).await?;
    let is_from_client = messages.iter().any(|message| match message {
        SimpleQueryMessage::Row(row) => row.get(0) == Some("client"),
        _ => false,
    });
    Ok(if is_from_client { Path::Direct } else { Path::Pooled })
}

fn is_refused_option(error: &tokio_postgres::Error) -> bool {
    matches!(error.code(), Some(&SqlState::PROTOCOL_VIOLATION | &SqlState::FEATURE_NOT_SUPPORTED))
}
