//! Reaching another MCP server: a command over its standard input and output, or a URL over HTTP.

mod events;
mod process;
mod routing;
mod streamable;

use std::ffi::OsString;
use std::time::Duration;

use anyhow::{Context, bail};
use clap::Args;
use cli_support::warn;
use crawlcheck_lock::Tools;
use crawlcheck_lock::gate::{Message, Survey, Surveyed};
use public_http::Route;
use serde_json::Value;
use tokio::sync::mpsc;
use url::Url;

/// How long a server has to end once its input has closed.
const GRACE: Duration = Duration::from_secs(5);

/// Long enough for `npx` or `uvx` to download a server first.
const TIME_TO_LIST: Duration = Duration::from_secs(120);

#[derive(Args)]
#[command(next_help_heading = "Reaching the MCP server")]
pub(crate) struct Target {
    /// A header for a server at a URL, as 'Name: value'; CRAWLCHECK_MCP_TOKEN gives a bearer token
    #[arg(short = 'H', long, conflicts_with = "command")]
    header: Vec<String>,
    /// Dial URL for DOMAIN, even at a private address; may be repeated
    #[arg(long, value_name = "DOMAIN=URL", conflicts_with = "command")]
    resolve: Vec<Route>,
    /// The command that starts the server; without one, the server's URL is dialled
    #[arg(last = true)]
    command: Vec<OsString>,
}

/// An open connection to a server.
pub(crate) struct Upstream {
    /// Unbounded, so that a server that writes before it reads cannot block both sides.
    outgoing: Option<mpsc::UnboundedSender<Outgoing>>,
    incoming: mpsc::Receiver<Incoming>,
    process: Option<process::Process>,
}

/// A message, and what HTTP sends beside it.
pub(crate) struct Outgoing {
    pub(crate) message: Message,
    /// The value of `CrawlCheck-Receipt`.
    pub(crate) receipt: Option<String>,
    /// For a tool call, the tool's input schema. Otherwise null.
    pub(crate) input_schema: Value,
}

pub(crate) enum Incoming {
    Message(Message),
    /// The stream of notifications broke, so some may have been missed.
    Interrupted,
    /// The server has gone, for this reason.
    Ended(String),
}

impl Target {
    /// Fails unless there is a command to start or a `url` to dial.
    pub(crate) fn open(&self, url: Option<&Url>, proxy: Option<&Url>) -> anyhow::Result<Upstream> {
        let (outgoing, to_send) = mpsc::unbounded_channel();
        let (received, incoming) = mpsc::channel(16);
        let process = match (self.command.split_first(), url) {
            (Some((program, arguments)), _) => {
                Some(process::start(program, arguments, to_send, received)?)
            }
            (None, Some(url)) => {
                tokio::spawn(streamable::Endpoint::new(self, url, proxy, received)?.serve(to_send));
                None
            }
            (None, None) => bail!("name the server: give its command after --, or --server URL"),
        };
        Ok(Upstream { outgoing: Some(outgoing), incoming, process })
    }

    /// The server's whole tool list. Their names are printed, for the person who approves them.
    pub(crate) async fn read_tools(&self, url: Option<&Url>) -> anyhow::Result<Tools> {
        let mut upstream = self.open(url, None)?;
        let outcome = tokio::time::timeout(TIME_TO_LIST, upstream.survey()).await;
        upstream.close().await;
        let outcome = outcome.context("the server did not list its tools in time")?;
        outcome.context("cannot read the server's tools")
    }
}

impl Upstream {
    pub(crate) fn send(&self, outgoing: impl Into<Outgoing>) {
        if let Some(sender) = &self.outgoing {
            // If the server has gone, `receive` says so.
            let _ = sender.send(outgoing.into());
        }
    }

    pub(crate) async fn receive(&mut self) -> Incoming {
        self.incoming.recv().await.unwrap_or_else(|| Incoming::Ended("the server ended".into()))
    }

    /// Sends nothing more, which asks the server to end. Returns the time that it has for that.
    pub(crate) fn finish_sending(&mut self) -> Duration {
        self.outgoing = None;
        GRACE
    }

    /// Ends the session, and stops a server of our own that is still running.
    pub(crate) async fn close(mut self) {
        self.finish_sending();
        match self.process {
            Some(process) => process.stop().await,
            None => {
                let ended = async { while self.incoming.recv().await.is_some() {} };
                let _ = tokio::time::timeout(GRACE, ended).await;
            }
        }
    }

    async fn survey(&mut self) -> anyhow::Result<Tools> {
        let (mut survey, first) = Survey::start();
        self.send(first);
        loop {
            let message = match self.receive().await {
                Incoming::Message(message) => message,
                Incoming::Interrupted => continue,
                Incoming::Ended(reason) => bail!(reason),
            };
            match survey.server_sent(message)? {
                Surveyed::Send(messages) => messages.into_iter().for_each(|one| self.send(one)),
                Surveyed::Done { tools, names } => {
                    warn(format_args!("the server's tools are {names:?}"));
                    return Ok(tools);
                }
            }
        }
    }
}

impl From<Message> for Outgoing {
    fn from(message: Message) -> Self {
        Self { message, receipt: None, input_schema: Value::Null }
    }
}

/// The messages in one line or event from `sender`. What is not JSON-RPC goes no further.
pub(crate) fn messages(source: &[u8], sender: &str) -> Vec<Message> {
    if source.trim_ascii().is_empty() {
        return Vec::new();
    }
    Message::parse(source).unwrap_or_else(|cause| {
        warn(format_args!("dropped what the {sender} sent, which is not JSON-RPC: {cause}"));
        Vec::new()
    })
}
