//! `schcp revoke`

mod bookings;

use std::path::PathBuf;

use anyhow::{Context, ensure};
use canonical_jose::Thumbprint;
use clap::Args;
use cli_support::{Exit, can_ask, print_json, print_line, warn};
use futures_util::future::join_all;
use schcp_client::{Allowance, AllowanceState, Error, Target};
use schcp_contracts::Revocation;
use schcp_types::{Duration, HostId, Timestamp, UnixTime, Zone};
use serde::Serialize;

use super::allowance_file::{AllowanceFile, assistant, persons_own};
use super::display::{explain_failure, host_argument};
use super::list::or_warn;
use super::meet::MeetingFile;
use super::options::{Common, target};
use super::person::agrees;
use super::sync::Visit;
use crate::home::OwnKey;
use crate::local_time::{self, show};
use crate::{key_file, mandate, system};

/// Not every mandate for a key is on record here, so by default it outlasts any that is likely.
const USUAL_LENGTH: Duration = Duration::days(3650);

#[derive(Args)]
pub(crate) struct Revoke {
    /// The host's domain or listing URL [default: every host that you allowed]
    #[arg(value_name = "HOST")]
    target: Option<Target>,
    /// The host's id, if HOST is its operator's domain
    #[arg(long, value_name = "ID", requires = "target")]
    host: Option<HostId>,
    /// The agent: its id, its thumbprint, or a file with its key [default: your assistant]
    #[arg(long, value_name = "FILE|ID", allow_hyphen_values = true)]
    agent: Option<String>,
    /// Until this date or time [default: for ten years]
    #[arg(long, value_name = "TIME")]
    until: Option<String>,
    /// Also cancel all that it booked, without being asked
    #[arg(long, short)]
    yes: bool,
    #[command(flatten)]
    key: OwnKey,
    #[command(flatten)]
    common: Common,
}

/// One agent to stop at one host.
struct Stop {
    target: Target,
    agent: Thumbprint,
    /// The person's key file.
    key: PathBuf,
}

/// A host that was found, and what it said to the revocation.
struct Answer {
    visit: Visit,
    revoked: Result<Revocation, Error>,
}

/// What came of a [`Stop`].
#[derive(Serialize)]
struct Outcome {
    host: String,
    agent: Thumbprint,
    /// None if the host does not refuse the agent.
    revoked_until: Option<Timestamp>,
    /// The references of the agent's bookings.
    cancelled: Vec<String>,
    kept: Vec<String>,
    #[serde(skip)]
    exit: Exit,
}

impl Revoke {
    pub(crate) async fn run(self) -> anyhow::Result<Exit> {
        let zone = self.common.zone()?;
        let until = match &self.until {
            Some(time) => local_time::parse(time, zone)?,
            None => UnixTime::from(system::now() + USUAL_LENGTH).instant(),
        };
        ensure!(system::now() < until, "--until must be in the future");
        let mut exit = Exit::Yes;
        let stops = self.stops(&mut exit)?;

        // Every host is told before any question is asked, since the agent may be at work.
        let revoking = stops.iter().map(|stop| self.revoke(stop, until));
        let answers = join_all(revoking).await;
        let mut outcomes = Vec::new();
        for (stop, answer) in stops.iter().zip(answers) {
            let mut outcome = Outcome::of(stop);
            if let Err(error) = self.follow_up(stop, answer, &mut outcome, zone).await {
                let error = error.context(format!("at {}", outcome.host));
                outcome.exit = explain_failure(error).unwrap_or_else(|error| {
                    warn(format_args!("error: {error:#}"));
                    Exit::Unreadable
                });
            }
            exit = exit.max(outcome.exit);
            outcomes.push(outcome);
        }
        warn_of_what_is_left(&stops)?;
        if self.common.json {
            print_json(&outcomes)?;
        }
        Ok(exit)
    }

    /// Whom to stop where: as the options say, and otherwise as the person's files do.
    fn stops(&self, exit: &mut Exit) -> anyhow::Result<Vec<Stop>> {
        let named_agent = self.agent.as_deref().map(mandate::agent).transpose()?;
        if let Some(named) = &self.target {
            let target = target(named.clone(), self.host.clone())?;
            let key = persons_own(&self.key)?;
            let agent = match named_agent {
                Some(agent) => agent,
                None => {
                    assistant()?.context("you have no assistant here; name one with --agent")?
                }
            };
            return Ok(vec![Stop { target, agent, key }]);
        }

        let current = assistant()?;
        let mut stops: Vec<Stop> = Vec::new();
        for file in AllowanceFile::all()? {
            let Some(file) = or_warn(file, exit) else { continue };
            let allowance = &file.record.allowance;
            let target = Target::Listing(allowance.source().clone());
            let agent = named_agent.unwrap_or(allowance.assistant());
            // A key that was just revoked is gone over again, since its bookings may still stand.
            let is_spent = !allowance.is_outstanding(system::now());
            let is_done = is_spent && agent == allowance.assistant() && Some(agent) != current;
            let is_listed = stops
                .iter()
                .any(|stop| stop.target == target && stop.agent == agent && stop.key == file.key());
            if !is_done && !is_listed {
                let key =
                    if self.key.is_given() { persons_own(&self.key)? } else { file.key().into() };
                stops.push(Stop { target, agent, key });
            }
        }
        ensure!(
            !stops.is_empty(),
            "you have allowed nothing; to stop an agent at a host, name the host"
        );
        Ok(stops)
    }

    async fn revoke(&self, stop: &Stop, until: Timestamp) -> anyhow::Result<Answer> {
        let routes = AllowanceFile::all_routes();
        let visit = Visit::to(&stop.target, stop.key.clone(), routes, &self.common).await?;
        let revoked = visit.principal.revoke(stop.agent, until).await;
        Ok(Answer { visit, revoked })
    }

    /// Records and tells the host's answer, and then deals with what the agent booked.
    async fn follow_up(
        &self,
        stop: &Stop,
        answer: anyhow::Result<Answer>,
        outcome: &mut Outcome,
        zone: Zone,
    ) -> anyhow::Result<()> {
        let not_revoked = "the agent is NOT revoked; run this again";
        let Answer { visit, revoked } = match answer {
            Ok(answer) => answer,
            Err(error) => {
                let is_there = |it: &Allowance| host_argument(it.source()) == outcome.host;
                change_allowances(stop, is_there, Allowance::withdraw).await?;
                return Err(error.context(not_revoked));
            }
        };
        let document = visit.principal.host().document();
        let name = &document.host.name;
        let is_there = |allowance: &Allowance| *allowance.endpoint() == document.endpoint;
        match revoked {
            Ok(revocation) => {
                let until = revocation.claims().until;
                outcome.revoked_until = Some(until);
                self.say(format!(
                    "{name} refuses the key {} until {}.",
                    stop.agent,
                    show(until, zone)
                ))?;
                change_allowances(stop, is_there, |it| it.note_revoked(until)).await?;
            }
            Err(Error::Unsupported(_)) => {
                outcome.exit = Exit::No;
                warn(format_args!(
                    "{name} lacks the revoking extension, so the agent is NOT revoked there. \
                    A copy of its key and mandate works until the mandate ends."
                ));
                let question = format!("Stop your own assistant from using {name}?");
                if self.consents(question).await {
                    change_allowances(stop, is_there, Allowance::withdraw).await?;
                }
            }
            Err(error) => {
                change_allowances(stop, is_there, Allowance::withdraw).await?;
                return Err(error).context(not_revoked);
            }
        }
        self.clear_up(&visit, outcome, zone).await
    }

    async fn consents(&self, question: String) -> bool {
        self.yes || (can_ask() && agrees(question).await)
    }

    fn say(&self, line: String) -> std::io::Result<()> {
        if self.common.json { Ok(()) } else { print_line(line) }
    }
}

impl Outcome {
    fn of(stop: &Stop) -> Self {
        let host = match &stop.target {
            Target::Domain(domain) => domain.to_string(),
            Target::Listing(source) => host_argument(source),
            Target::AtOperator(operator, id) => format!("{operator} --host {id}"),
        };
        Self {
            host,
            agent: stop.agent,
            revoked_until: None,
            cancelled: Vec::new(),
            kept: Vec::new(),
            exit: Exit::Yes,
        }
    }
}

/// Applies `change` to what the person allowed the agent at the host that `is_there` picks.
async fn change_allowances(
    stop: &Stop,
    is_there: impl Fn(&Allowance) -> bool,
    change: impl Fn(&mut Allowance),
) -> anyhow::Result<()> {
    let person = key_file::read_public(&stop.key)?.thumbprint();
    for file in AllowanceFile::all()?.into_iter().flatten() {
        let allowance = &file.record.allowance;
        let is_theirs = allowance.principal().0 == person && allowance.assistant() == stop.agent;
        if is_theirs && is_there(allowance) {
            let mut file = AllowanceFile::open(file.path()).await?;
            change(&mut file.record.allowance);
            file.write()?;
        }
    }
    Ok(())
}

/// Says where the agents can still book, and which meetings they can no longer carry.
fn warn_of_what_is_left(stops: &[Stop]) -> anyhow::Result<()> {
    let now = system::now();
    let is_stopped = |agent| stops.iter().any(|stop| stop.agent == agent);
    let mut still_allowed = Vec::new();
    for file in AllowanceFile::all()?.into_iter().flatten() {
        let allowance = &file.record.allowance;
        let is_given = allowance.state() == AllowanceState::Given && allowance.is_outstanding(now);
        if is_given && is_stopped(allowance.assistant()) {
            still_allowed.push(host_argument(allowance.source()));
        }
    }
    if !still_allowed.is_empty() {
        let hosts = still_allowed.join(", ");
        warn(format_args!(
            "It is still allowed at {hosts}. `schcp revoke --yes` stops it everywhere, and cancels what it booked."
        ));
    }
    for file in MeetingFile::all()?.into_iter().flatten() {
        if file.record.agent.is_some_and(is_stopped) && file.record.meeting.needs_advancing(now) {
            let reference = file.reference();
            warn(format_args!(
                "It can no longer carry the meeting {reference}: run `schcp meet resume {reference} --wait`."
            ));
        }
    }
    Ok(())
}
