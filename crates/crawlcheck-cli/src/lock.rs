//! `crawlcheck lock`

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::Context;
use chrono::{SubsecRound, Utc};
use clap::{Args, Subcommand};
use cli_support::{Exit, print_json, print_line, read_text};
use crawlcheck_guard::{Code, MAX_DOCUMENT_BYTES};
use crawlcheck_lock::{Changes, LockError, Tools};
use serde::Serialize;
use url::Url;

use crate::trust::Trust;

#[derive(Subcommand)]
pub(crate) enum Lock {
    /// Make an unsigned lock that approves a tool list
    Make {
        /// A tools/list result, or an array of tools; - is standard input
        tools: PathBuf,
        /// The server that the tools are from
        #[arg(long, value_name = "URL")]
        server: Option<Url>,
        /// Write this file, which a list that is refused leaves as it was
        #[arg(long, value_name = "FILE")]
        out: Option<PathBuf>,
    },
    /// Verify a lock, and name the tools that were added, removed or changed
    Check(Box<Check>),
}

#[derive(Args)]
pub(crate) struct Check {
    /// The lock
    lock: PathBuf,
    /// The live tools/list result, or an array of tools; - is standard input
    tools: PathBuf,
    /// Require a lock that was made for this server
    #[arg(long, value_name = "URL")]
    server: Option<Url>,
    /// Trust the lock with no signature, as one from lock make needs
    #[arg(long, conflicts_with_all = ["online", "directory"])]
    unsigned: bool,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    trust: Trust,
}

#[derive(Serialize)]
struct Answer {
    unchanged: bool,
    code: String,
    reason: String,
    #[serde(flatten)]
    changes: Option<Changes>,
}

impl Lock {
    pub(crate) async fn run(self) -> anyhow::Result<Exit> {
        match self {
            Self::Make { tools, server, out } => {
                let lock = crawlcheck_lock::Lock::new(
                    read_tools(&tools)?,
                    server,
                    Utc::now().trunc_subsecs(3),
                );
                let text = serde_json::to_string_pretty(&lock)? + "\n";
                match out.filter(|path| *path != *"-") {
                    Some(path) => replace(&path, &text)
                        .with_context(|| format!("cannot write {}", path.display()))?,
                    None => io::stdout().write_all(text.as_bytes())?,
                }
                Ok(Exit::Yes)
            }
            Self::Check(check) => {
                let answer = check.answer().await?;
                if check.json { print_json(&answer) } else { answer.print() }?;
                Ok(answer.unchanged.into())
            }
        }
    }
}

impl Check {
    async fn answer(&self) -> anyhow::Result<Answer> {
        let (text, live) = (read_text(&self.lock, MAX_DOCUMENT_BYTES)?, read_tools(&self.tools)?);
        let lock = match self.trust.keys().await? {
            _ if self.unsigned => crawlcheck_lock::Lock::trust_unsigned(text.as_bytes()),
            Ok(keys) => crawlcheck_lock::Lock::verify(text.as_bytes(), &keys, self.trust.now()),
            Err(refusal) => Err(refusal.into()),
        };
        let refused = |code, reason| Answer { unchanged: false, code, reason, changes: None };
        let lock = match lock {
            Ok(lock) => lock,
            Err(LockError::Refused(refusal)) if refusal.code() == Code::Unsigned => {
                let reason = "the lock is not signed; pass --unsigned if it is your own";
                return Ok(refused(refusal.code().to_string(), reason.into()));
            }
            Err(fault) => {
                return Ok(refused(fault.code(), format!("{}: {fault}", self.lock.display())));
            }
        };
        let server = lock.server().map_or("an unnamed server", Url::as_str);
        if self.server.as_ref().is_some_and(|wanted| Some(wanted) != lock.server()) {
            return Ok(refused("server_mismatch".into(), format!("the lock is for {server}")));
        }
        let changes = lock.compare(&live);
        let unchanged = changes.is_empty();
        let (code, are) = if unchanged {
            ("ok".into(), "are")
        } else {
            (Code::ToolsChanged.to_string(), "are not")
        };
        let reason =
            format!("the tools {are} those approved for {server} at {}", lock.approved_at());
        Ok(Answer { unchanged, code, reason, changes: Some(changes) })
    }
}

impl Answer {
    fn print(&self) -> io::Result<()> {
        let Self { unchanged, code, reason, changes } = self;
        if *unchanged {
            return print_line(format_args!("unchanged: {reason}"));
        }
        print_line(format_args!("refused: {code}: {reason}"))?;
        let Changes { added, removed, changed } = changes.clone().unwrap_or_default();
        for (how, names) in [("added", added), ("removed", removed), ("changed", changed)] {
            names.iter().try_for_each(|name| print_line(format_args!("  {how}: {name}")))?;
        }
        Ok(())
    }
}

fn read_tools(path: &Path) -> anyhow::Result<Tools> {
    Tools::parse(read_text(path, MAX_DOCUMENT_BYTES)?.as_bytes())
        .with_context(|| format!("{} is not a whole tool list", path.display()))
}

fn replace(path: &Path, text: &str) -> io::Result<()> {
    let draft = path.with_added_extension("new");
    fs::write(&draft, text)?;
    fs::rename(draft, path)
}
