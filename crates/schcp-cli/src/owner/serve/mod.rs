//! `schcp serve`

mod host_files;
mod reload;

use std::collections::BTreeSet;
use std::io::{self, IsTerminal};
use std::net::{IpAddr, SocketAddr};
use std::num::{NonZeroU32, NonZeroUsize};
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, bail};
use clap::Args;
use cli_support::{Exit, print_line, warn};
use ipnet::IpNet;
use schcp_host::{Limits, Server, Settings, Smtp};
use tokio::net::{TcpListener, TcpSocket};
use tokio::task::JoinSet;
use tracing::level_filters::LevelFilter;

use self::host_files::HostFiles;
use self::reload::Hangups;
use super::local::Announcement;
use super::{Database, banner};
use crate::reach::Network;
use crate::system::stop_signal;

#[derive(Args)]
pub(crate) struct Serve {
    /// Host files, or folders of them; SIGHUP reads them again
    #[arg(value_name = "CONFIG", default_value = "host.toml")]
    configs: Vec<PathBuf>,
    /// Only say whether every host file can be served, and name each that cannot
    #[arg(long)]
    check: bool,
    /// A SQLite file, or postgres://… for several nodes [default: schcp.db, beside the host files]
    #[arg(long, value_name = "URL", env = "SCHCP_DB", hide_env_values = true)]
    db: Option<String>,
    /// The address to serve plain HTTP on, behind a proxy that ends TLS
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:8080")]
    listen: SocketAddr,
    /// Serve /metrics for Prometheus on this address, which must not be public
    #[arg(long, value_name = "ADDR")]
    metrics: Option<SocketAddr>,
    /// Where owners' mail is sent, such as smtps://USER:PASSWORD@mail.example?from=ADDRESS
    // Text, since clap would quote a value that it cannot parse, password and all.
    #[arg(long, value_name = "URL", env = "SCHCP_SMTP", hide_env_values = true)]
    smtp: Option<String>,
    /// Believe X-Forwarded-For from this address or network; may be repeated
    #[arg(long, value_name = "CIDR", value_parser = network)]
    trusted_proxy: Vec<IpNet>,
    /// Past this many, the connection that has kept the host waiting longest is closed
    #[arg(long, value_name = "N", default_value_t = Settings::default().max_connections)]
    max_connections: NonZeroUsize,
    /// off, error, warn or info; lines go to standard error, as JSON unless that is a terminal
    #[arg(long, value_name = "LEVEL", default_value = "info")]
    log: LevelFilter,
    #[command(flatten)]
    reach: Network,
    #[command(flatten)]
    limits: LimitOptions,
}

#[derive(Args)]
#[command(next_help_heading = "Limits on one guest")]
struct LimitOptions {
    /// Requests a second
    #[arg(long, value_name = "N", default_value_t = Limits::default().requests_per_principal)]
    requests_per_principal: NonZeroU32,
    /// Requests a second
    #[arg(long, value_name = "N", default_value_t = Limits::default().requests_per_address)]
    requests_per_address: NonZeroU32,
    /// Requests a minute that write
    #[arg(long, value_name = "N", default_value_t = Limits::default().writes_per_address)]
    writes_per_address: NonZeroU32,
    /// Live holds at one host
    #[arg(long, value_name = "N", default_value_t = Limits::default().holds_per_principal)]
    holds_per_principal: u32,
    /// Live holds at one host [default: only the share]
    #[arg(long, value_name = "N")]
    holds_per_address: Option<u32>,
    /// Bookings to come at one host
    #[arg(long, value_name = "N", default_value_t = Limits::default().bookings_per_principal)]
    bookings_per_principal: u32,
    /// Bookings to come at one host [default: only the share]
    #[arg(long, value_name = "N")]
    bookings_per_address: Option<u32>,
    /// Holds and bookings take at most one in N of the places in any seven days; 1 lifts this
    #[arg(long, value_name = "N", default_value_t = Limits::default().share_per_address)]
    share_per_address: NonZeroU32,
    /// New revocations a day at one host, by people who have no booking there
    #[arg(long, value_name = "N", default_value_t = Limits::default().revocations_per_address)]
    revocations_per_address: u32,
    /// Lift all of these, as for a benchmark
    #[arg(long)]
    no_limits: bool,
}

impl Serve {
    pub(crate) async fn run(self) -> anyhow::Result<Exit> {
        let mut files = HostFiles::new(self.configs.clone());
        if self.check {
            return reload::check(files);
        }
        start_logging(self.log);
        let hangups = Hangups::catch()?;
        #[cfg(unix)]
        super::resources::outlive_file_size_limit()?;

        let changes = files.read()?;
        let Some(first_host) = changes.hosts().next() else {
            return Err(nothing_to_serve(changes.mistakes));
        };
        let database = match &self.db {
            Some(location) => Database::parse(location)?,
            None => default_database(changes.paths())?,
        };
        let listener = listen(self.listen, "--listen")?;
        let metrics = self.metrics.map(|address| listen(address, "--metrics")).transpose()?;
        let address = listener.local_addr()?;
        let _announcement = Announcement::new(&self.configs, address);
        let first_name = first_host.discovery().host.name.to_string();
        let mut suggestions = banner::suggestions(first_host, address);
        suggestions.extend(changes.paths().next().and_then(|file| banner::page(first_host, file)));
        let kept_in = banner::kept_in(&database);

        let settings = self.settings().await?;
        let server = Server::new([], database.open()?, settings)?;
        let mistakes = files.apply(changes, &server).mistakes;
        if files.len() == 0 {
            return Err(nothing_to_serve(mistakes));
        }
        reload::log_mistakes(&mistakes);

        let stopped = stop_signal()?;
        let mut beside = JoinSet::new();
        let mut lines = vec![banner::serving(&first_name, files.len(), address), kept_in];
        if let Some(metrics) = metrics {
            lines.push(format!("Metrics are at http://{}/metrics", metrics.local_addr()?));
            beside.spawn(server.clone().serve_metrics(metrics));
        }
        print_lines(lines);
        // Beside the serving, since a large store takes a while to review.
        let reviewed = server.clone();
        beside.spawn(async move {
            print_findings(&reviewed, &files).await;
            print_lines(suggestions);
            reload::on_each_hangup(hangups, files, reviewed).await;
        });
        server.serve(listener, stopped).await;
        // These have the store open too, and it must close before the process ends.
        beside.shutdown().await;
        tracing::info!("stopped");
        Ok(Exit::Yes)
    }

    async fn settings(self) -> anyhow::Result<Settings> {
        let max_connections = self.max_connections;
        #[cfg(unix)]
        let max_connections = super::resources::room_for(max_connections);

        let smtp = self.smtp.as_deref().map(str::parse::<Smtp>).transpose().context("--smtp")?;
        let mut outbound = None;
        if self.reach.is_given() {
            let (http, _) = self.reach.http(Vec::new()).await?;
            outbound = Some(http);
        }
        Ok(Settings::default()
            .with_limits(self.limits.into())
            .with_max_connections(max_connections)
            .with_trusted_proxies(self.trusted_proxy)
            .with_smtp(smtp)
            .with_outbound(outbound))
    }
}

/// Names every mistake: the last as the error, and the others before it.
fn nothing_to_serve(mut mistakes: Vec<anyhow::Error>) -> anyhow::Error {
    let last = mistakes.pop();
    for mistake in mistakes {
        warn(format_args!("{mistake:#}"));
    }
    last.unwrap_or_else(|| anyhow!("there is no .toml host file there; `schcp init` writes one"))
}

/// A store that fails for now is no reason not to serve.
async fn print_findings(server: &Server, files: &HostFiles) {
    match server.review().await {
        Ok(review) => print_lines(banner::findings(&review, &files.zones())),
        Err(error) => tracing::error!(%error, "cannot compare the bookings with the host files"),
    }
}

/// Nor is a reader that has gone.
fn print_lines(lines: Vec<String>) {
    let _ = lines.iter().try_for_each(print_line);
}

impl From<LimitOptions> for Limits {
    fn from(options: LimitOptions) -> Self {
        if options.no_limits {
            return Self::NONE;
        }
        Self::default()
            .with_requests_per_principal(options.requests_per_principal)
            .with_requests_per_address(options.requests_per_address)
            .with_writes_per_address(options.writes_per_address)
            .with_holds_per_principal(options.holds_per_principal)
            .with_holds_per_address(options.holds_per_address.unwrap_or(u32::MAX))
            .with_bookings_per_principal(options.bookings_per_principal)
            .with_bookings_per_address(options.bookings_per_address.unwrap_or(u32::MAX))
            .with_share_per_address(options.share_per_address)
            .with_revocations_per_address(options.revocations_per_address)
    }
}

fn start_logging(level: LevelFilter) {
    let logs = tracing_subscriber::fmt()
        .with_max_level(level.min(LevelFilter::INFO))
        .with_target(false)
        // Reporting a log line that a full disk has refused would panic.
        .log_internal_errors(false)
        .with_writer(io::stderr);
    if io::stderr().is_terminal() { logs.init() } else { logs.json().flatten_event(true).init() }
}

/// Beside the real host files, so that another folder or a link cannot show an empty calendar.
fn default_database<'a>(files: impl Iterator<Item = &'a Path>) -> anyhow::Result<Database> {
    let mut places = BTreeSet::new();
    for file in files {
        places.insert(file.canonicalize()?.with_file_name("schcp.db"));
    }
    match places.pop_first() {
        Some(only) if places.is_empty() => Ok(Database::Sqlite(only)),
        _ => bail!("the host files are in several folders, so name the database with --db"),
    }
}

fn listen(address: SocketAddr, option: &str) -> anyhow::Result<TcpListener> {
    bind(address)
        .with_context(|| format!("cannot listen on {address}; choose another with {option}"))
}

fn bind(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    socket.set_reuseaddr(cfg!(unix))?;
    socket.bind(address)?;
    // Room for a crowd that arrives at once.
    socket.listen(4096)
}

fn network(text: &str) -> anyhow::Result<IpNet> {
    if let Ok(network) = text.parse() {
        return Ok(network);
    }
    if let Ok(address) = text.parse::<IpAddr>() {
        return Ok(address.into());
    }
    bail!("expected an address or a network, such as 127.0.0.1 or 10.0.0.0/8")
}
