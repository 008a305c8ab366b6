//! `crawlcheck lock check`

use std::io;
use std::path::PathBuf;

use clap::{ArgGroup, Args};
use cli_support::{Exit, print_json, print_line, read_text};
use crawlcheck_guard::{Code, MAX_DOCUMENT_BYTES};
use crawlcheck_lock::{Changes, Lock, Tools};
use serde::Serialize;
use url::Url;

use super::{LockTrust, explain, read_tools};
use crate::trust::Trust;

#[derive(Args)]
#[command(group = ArgGroup::new("signer").args(["unsigned", "operator_key", "online", "directory"]))]
pub(crate) struct Check {
    /// The lock
    lock: PathBuf,
    /// The live tools/list result, or an array of tools; - is standard input
    tools: PathBuf,
    /// Require a lock that was made for this server
    #[arg(long, value_name = "URL")]
    server: Option<Url>,
    #[command(flatten)]
    signer: LockTrust,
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

impl Check {
    pub(super) async fn run(&self) -> anyhow::Result<Exit> {
        let live = read_tools(&self.tools)?;
        let text = read_text(&self.lock, MAX_DOCUMENT_BYTES)?;
        let verifier = self.signer.verifier()?;
        let key_source = self.trust.key_source()?;

        let keys = async || key_source.keys().await;
        let answer = match verifier.verify(text.as_bytes(), keys, self.trust.now()).await {
            Ok(lock) => self.compare(&lock, &live),
            Err(fault) => {
                let reason = format!("{}: {}", self.lock.display(), explain(&fault));
                Answer::refused(fault.code().to_string(), reason)
            }
        };
        if self.json {
            print_json(&answer)?;
        } else {
            answer.print()?;
        }
        Ok(answer.unchanged.into())
    }

    fn compare(&self, lock: &Lock, live: &Tools) -> Answer {
        let server = lock.server().map_or("an unnamed server", Url::as_str);
        if let Some(wanted) = &self.server
            && !lock.is_for(wanted)
        {
            return Answer::refused("server_mismatch".into(), format!("the lock is for {server}"));
        }

        let changes = lock.compare(live);
        let approved = format!("those approved for {server} at {}", lock.approved_at());
        if changes.is_empty() {
            return Answer {
                unchanged: true,
                code: "ok".into(),
                reason: format!("the tools are {approved}"),
                changes: Some(changes),
            };
        }
        Answer {
            unchanged: false,
            code: Code::ToolsChanged.to_string(),
            reason: format!("the tools are not {approved}"),
            changes: Some(changes),
        }
    }
}

impl Answer {
    fn refused(code: String, reason: String) -> Self {
        Self { unchanged: false, code, reason, changes: None }
    }

    fn print(&self) -> io::Result<()> {
        let Self { unchanged, code, reason, changes } = self;
        if *unchanged {
            return print_line(format_args!("unchanged: {reason}"));
        }
        print_line(format_args!("refused: {code}: {reason}"))?;
        if let Some(changes) = changes {
            print_names("added", &changes.added)?;
            print_names("removed", &changes.removed)?;
            print_names("changed", &changes.changed)?;
        }
        Ok(())
    }
}

fn print_names(label: &str, names: &[String]) -> io::Result<()> {
    for name in names {
        print_line(format_args!("  {label}: {name}"))?;
    }
    Ok(())
}
