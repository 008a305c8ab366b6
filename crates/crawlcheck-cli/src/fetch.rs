//! `crawlcheck fetch`

use std::fs::File;
use std::io::{self, IsTerminal, Read, Write};
use std::time::Duration;

use anyhow::Context;
use clap::Args;
use cli_support::agent::{Confirming, GuardOptions, hint, seconds};
use cli_support::{Exit, Progress, print_line, warn};
use crawlcheck_guard::{Action, GuardBuilder, MAX_DOCUMENT_BYTES, Method, SiteUrl};
use http::HeaderMap;
use public_http::{Body, Response, Route};

use crate::asker::{Arrived, Asker, Observing, Stopped};
use crate::operation::{default_method, headers, method};
use crate::page::{Content, Form, Page};

#[derive(Args)]
pub(crate) struct Fetch {
    /// The http or https URL
    url: String,
    /// The method [default: GET, or POST with --data]
    #[arg(short = 'X', long, value_parser = method)]
    method: Option<Method>,
    /// A header, as 'Name: value'; it goes only to the first URL's origin
    #[arg(short = 'H', long)]
    header: Vec<String>,
    /// The request's body: text, @FILE, or @- for standard input
    #[arg(short, long)]
    data: Option<String>,
    /// Print the status and the response's headers before the body
    #[arg(short, long)]
    include: bool,
    /// The action to ask for [default: read for GET and HEAD, otherwise transact]
    #[arg(long)]
    action: Option<Action>,
    /// Dial URL for DOMAIN, even at a private address; may be repeated
    #[arg(long, value_name = "DOMAIN=URL")]
    resolve: Vec<Route>,
    /// Stop at a body longer than this
    #[arg(long, value_name = "BYTES")]
    max_size: Option<u64>,
    /// Give the body this long to arrive [default: what is left of --timeout]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    body_timeout: Option<Duration>,
    #[command(flatten)]
    observing: Observing,
    #[command(flatten)]
    confirming: Confirming,
    #[command(flatten)]
    options: GuardOptions,
}

impl Fetch {
    pub(crate) async fn run(self) -> anyhow::Result<Exit> {
        let fetch = match self.url.parse() {
            Ok(url) => self.request(url)?,
            Err(refusal) => return Ok(failed(format_args!("refused: {refusal}"))),
        };

        let routed = |builder| self.resolve.into_iter().fold(builder, GuardBuilder::route);
        let guard = self.options.guard(routed)?;
        let asker = Asker::new(self.confirming.confirming(&guard), self.observing.observe);
        let Arrived { url, mut response, .. } = match asker.fetch(fetch).await {
            Ok(arrived) => arrived,
            Err(Stopped { refusal, effects }) => {
                return Ok(failed(format_args!("refused: {refusal}{effects}{}", hint(&refusal))));
            }
        };
        if self.include {
            print_head(&response)?;
        }

        let domain = url.domain();
        response.body.set_limit(self.max_size.unwrap_or(u64::MAX));
        let printed = if io::stdout().is_terminal() {
            print_text(&response.headers, response.body, &url).await
        } else {
            print_bytes(response.body).await
        };
        match printed {
            Ok(()) => {}
            Err(BodyError::Write(cause)) => return Err(cause.into()),
            Err(BodyError::Read(cause)) => {
                return Ok(failed(format_args!("the body from {domain} is incomplete: {cause}")));
            }
        }
        if response.status.as_u16() >= 400 {
            return Ok(failed(format_args!("{domain} answered {}", response.status)));
        }
        Ok(Exit::Yes)
    }

    fn request(&self, url: SiteUrl) -> anyhow::Result<crawlcheck_guard::Fetch> {
        let method = self.method.unwrap_or(default_method(self.data.is_some()));
        let mut fetch =
            crawlcheck_guard::Fetch::new(method, url).allow_warn(self.options.allow_warn);
        if let Some(timeout) = self.body_timeout {
            fetch = fetch.body_timeout(timeout);
        }
        if let Some(data) = &self.data {
            fetch = fetch.body(read_data(data)?);
        }
        if let Some(action) = self.action {
            fetch = fetch.with_action(action);
        }
        for (name, value) in &headers(&self.header)? {
            fetch = fetch.header(name.clone(), value.clone());
        }
        Ok(fetch)
    }
}

fn read_data(data: &str) -> anyhow::Result<Vec<u8>> {
    let source: Box<dyn Read> = match data.strip_prefix('@') {
        None => return Ok(data.into()),
        Some("-") => Box::new(io::stdin()),
        Some(path) => Box::new(File::open(path).with_context(|| format!("cannot read {path}"))?),
    };
    let mut bytes = Vec::new();
    source
        .take(MAX_DOCUMENT_BYTES as u64 + 1)
        .read_to_end(&mut bytes)
        .with_context(|| format!("cannot read {data}"))?;
    anyhow::ensure!(
        bytes.len() <= MAX_DOCUMENT_BYTES,
        "the body is over {} MiB",
        MAX_DOCUMENT_BYTES >> 20
    );
    Ok(bytes)
}

/// The status and the headers, and then a blank line.
fn print_head(response: &Response) -> io::Result<()> {
    print_line(format_args!("HTTP {}", response.status))?;
    for (name, value) in &response.headers {
        print_line(format_args!("{name}: {}", String::from_utf8_lossy(value.as_bytes())))?;
    }
    print_line("")
}

enum BodyError {
    Read(String),
    Write(io::Error),
}

/// For a terminal: the text, with its control characters escaped.
async fn print_text(headers: &HeaderMap, body: Body, url: &SiteUrl) -> Result<(), BodyError> {
    let page = Page::read(headers, body, url.as_url(), Form::Source).await;
    match page.content {
        Content::Text(text) => {
            for line in text.lines() {
                print_line(line.replace('\t', "    ")).map_err(BodyError::Write)?;
            }
        }
        Content::Binary { size } => {
            warn(format_args!("the body is {size} bytes that are not text; send it to a file"));
        }
    }
    if page.gaps.is_empty() { Ok(()) } else { Err(BodyError::Read(page.gaps.join("; "))) }
}

/// For a file or a pipe: the exact bytes, as they arrive.
async fn print_bytes(mut body: Body) -> Result<(), BodyError> {
    let mut out = io::stdout();
    let progress = Progress::bytes();
    while let Some(chunk) = body.chunk().await.map_err(unread)? {
        out.write_all(&chunk).map_err(BodyError::Write)?;
        out.flush().map_err(BodyError::Write)?;
        progress.add(chunk.len());
    }
    Ok(())
}

fn unread(cause: public_http::Error) -> BodyError {
    BodyError::Read(match cause {
        public_http::Error::Timeout => format!("{cause} (--body-timeout gives it longer)"),
        _ => cause.to_string(),
    })
}

fn failed(why: impl std::fmt::Display) -> Exit {
    warn(why);
    Exit::No
}
