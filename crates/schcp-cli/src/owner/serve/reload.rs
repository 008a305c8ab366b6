//! Reading the host files again on SIGHUP, and `serve --check`.

use std::io;
use std::time::Instant;

use cli_support::{Exit, print_line, warn};
use schcp_host::{Review, Server, Settings, Store};
use schcp_types::HostId;
use tokio::task::block_in_place;

use super::host_files::HostFiles;
use crate::owner::banner;

/// SIGHUP, on a system that has it.
pub(super) struct Hangups(#[cfg(unix)] tokio::signal::unix::Signal);

impl Hangups {
    /// From now on it no longer ends the process.
    pub(super) fn catch() -> io::Result<Self> {
        Ok(Self(
            #[cfg(unix)]
            tokio::signal::unix::signal(tokio::signal::unix::SignalKind::hangup())?,
        ))
    }

    async fn next(&mut self) {
        #[cfg(unix)]
        if self.0.recv().await.is_some() {
            return;
        }
        std::future::pending().await
    }
}

pub(super) async fn on_each_hangup(mut hangups: Hangups, mut files: HostFiles, server: Server) {
    loop {
        hangups.next().await;
        let loaded = block_in_place(|| reload(&mut files, &server));
        for host in loaded {
            report_stranded(&host, &files, &server).await;
        }
    }
}

/// Returns the hosts that were added or changed.
fn reload(files: &mut HostFiles, server: &Server) -> Vec<HostId> {
    let started = Instant::now();
    let applied = match files.read() {
        Ok(changes) => files.apply(changes, server),
        Err(error) => {
            tracing::error!(error = format!("{error:#}"), "nothing was reloaded");
            return Vec::new();
        }
    };
    log_mistakes(&applied.mistakes);
    tracing::info!(
        hosts = files.len(),
        loaded = applied.loaded.len(),
        removed = applied.removed,
        mistakes = applied.mistakes.len(),
        micros = started.elapsed().as_micros() as u64,
        "reloaded"
    );
    applied.loaded
}

pub(super) fn log_mistakes(mistakes: &[anyhow::Error]) {
    for mistake in mistakes {
        tracing::error!(error = format!("{mistake:#}"), "a host file was not loaded");
    }
}

async fn report_stranded(host: &HostId, files: &HostFiles, server: &Server) {
    match server.stranded(host).await {
        Ok(stranded) if stranded.is_empty() => {}
        Ok(stranded) => {
            let mut review = Review::default();
            review.stranded.push((host.clone(), stranded));
            tracing::warn!("{}", banner::findings(&review, &files.zones()).join("\n"));
        }
        Err(error) => tracing::error!(%error, "cannot compare the bookings with the host file"),
    }
}

/// Loads the files as a start would, into a server that has no bookings and no socket.
pub(super) fn check(mut files: HostFiles) -> anyhow::Result<Exit> {
    let folder = tempfile::tempdir()?;
    let store = Store::sqlite(&folder.path().join("schcp.db"))?;
    let server = Server::new([], store, Settings::default())?;
    let changes = files.read()?;
    let mistakes = files.apply(changes, &server).mistakes;
    for mistake in &mistakes {
        warn(format_args!("{mistake:#}"));
    }
    let all = files.len() + mistakes.len();
    print_line(format_args!("Host files that can be served: {} of {all}", files.len()))?;
    Ok(if mistakes.is_empty() { Exit::Yes } else { Exit::No })
}
