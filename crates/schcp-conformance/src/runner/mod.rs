//! The runner: 28 checks of a host that it knows only through the wire.

mod catalogue;
mod checks;
mod cleanup;
mod ledger;
mod reply;
mod schema;
mod session;
mod wire;

use std::pin::pin;

use canonical_jose::PrivateKey;
use conformance_report::{Check, Evidence, Filter, NoSuchCheck, Report, Status};
use schcp_client::{Client, Target};
use schcp_types::{Duration, ServiceId};

use self::catalogue::{AUTHORIZATION, DOCUMENT, REFUSALS, Rule, STEPS};
use self::checks::discovery;
use self::session::Session;
use self::wire::{Wire, clipped, random};

/// How to run the checks. [`Runner::new`] has the defaults.
#[derive(Clone)]
pub struct Runner {
    /// The transport, and with its routes the resolver. Signatures always cover the public URL.
    pub http: public_http::Client,
    /// The clock to sign by, in place of the system's.
    pub clock: Option<Clock>,
    /// The time allowed for each request: 10 s.
    pub timeout: std::time::Duration,
    /// The key that signs requests, in place of a fresh one.
    pub agent_key: Option<PrivateKey>,
    /// The key that signs mandates, in place of a fresh one. A contact's enables the meeting checks.
    pub principal_key: Option<PrivateKey>,
    /// The service to book, in place of the first of fixed length at the host's own place.
    pub service: Option<ServiceId>,
    /// Whether to leave out every check that writes.
    pub dry_run: bool,
    /// How far ahead to book at the least: 48 hours. A longer `min_notice` outranks it.
    pub lead: Duration,
    /// The checks to run. Those that they build on run too, and are reported if they fail.
    pub only: Filter,
}

/// A source of the time.
pub type Clock = std::sync::Arc<dyn Fn() -> schcp_types::Timestamp + Send + Sync>;

/// What a run found, and what became of all that it made.
#[derive(Debug, Clone, Default)]
pub struct Outcome {
    /// The checks.
    pub report: Report,
    /// A pass for each hold released or booking cancelled, and a failure for each that may remain.
    pub cleanup: Vec<Check>,
    /// Whether it was stopped before its last check.
    pub interrupted: bool,
}

impl Outcome {
    /// Whether it ran to its end, no check failed and nothing remains at the host.
    pub fn succeeded(&self) -> bool {
        let is_clean = self.cleanup.iter().all(|item| item.status == Status::Pass);
        self.report.succeeded() && is_clean && !self.interrupted
    }
}

/// Why a run could not begin. Nothing was written.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum SetupError {
    /// The filter names no check.
    #[error(transparent)]
    NoSuchCheck(#[from] NoSuchCheck),
    /// The host does not list the service that was asked for. It lists these.
    #[error("the host has no such service; it has {}", .0.iter().map(ServiceId::as_str).collect::<Vec<_>>().join(", "))]
    NoSuchService(Vec<ServiceId>),
    /// No fresh key could be made.
    #[error("the system gave no randomness: {0}")]
    NoRandomness(#[from] getrandom::Error),
}

/// Every check's id, in the order in which they run.
pub fn check_ids() -> impl Iterator<Item = &'static str> + Clone {
    catalogue::rules().map(|rule| rule.id)
}

/// How a report names a target: as the arguments of `schcp conform`.
pub fn target_name(target: &Target) -> String {
    match target {
        Target::Domain(domain) => domain.to_string(),
        Target::Listing(url) => url.to_string(),
        Target::AtOperator(domain, id) => format!("{domain} --host {id}"),
    }
}

impl Runner {
    /// A full run through `http`, as a new guest.
    pub fn new(http: public_http::Client) -> Self {
        Self {
            http,
            clock: None,
            timeout: std::time::Duration::from_secs(10),
            agent_key: None,
            principal_key: None,
            service: None,
            dry_run: false,
            lead: Duration::days(2),
            only: Filter::default(),
        }
    }

    /// Checks one host, then cancels and releases all that it made.
    ///
    /// To end early, resolve `stop`. Dropping the future instead would skip the cleanup.
    pub async fn run(
        &self,
        target: &Target,
        stop: impl Future<Output = ()>,
    ) -> Result<Outcome, SetupError> {
        self.only.verify(check_ids())?;
        let (mut checks, mut session) = (Vec::new(), None);
        let interrupted = tokio::select! {
            biased;
            () = stop => true,
            ended = self.check(target, &mut session, &mut checks) => ended.map(|()| false)?,
        };
        let mut cleanup = Vec::new();
        if let Some(session) = &mut session {
            cleanup = session.clean_up().await;
            if !interrupted && self.only.chooses(REFUSALS.id) {
                checks.push(judged(&REFUSALS, session.refusals_shape(), &mut session.wire));
            }
        }
        let why = match (interrupted, &session) {
            (true, _) => "the run was interrupted",
            (false, None) => "discovery failed, so there is no endpoint to use",
            (false, Some(_)) => "the host has stopped answering",
        };
        let reported = check_ids().filter_map(|id| {
            let ran = checks.iter().find(|check| check.id == id).cloned();
            let check = ran.unwrap_or_else(|| Check::skip(id, why));
            (self.only.chooses(id) || check.status == Status::Fail).then_some(check)
        });
        Ok(Outcome { report: reported.collect(), cleanup, interrupted })
    }

    /// Checks several hosts in turn, each perhaps as a principal of its own, and names each
    /// check's target.
    pub async fn run_each(
        &self,
        hosts: impl IntoIterator<Item = (Target, Option<PrivateKey>)>,
        stop: impl Future<Output = ()>,
    ) -> Result<Outcome, SetupError> {
        let (mut all, mut stop) = (Outcome::default(), pin!(stop));
        for (target, key) in hosts {
            let runner = Self { principal_key: key.or(self.principal_key.clone()), ..self.clone() };
            let outcome = runner.run(&target, stop.as_mut()).await?;
            let named = |check| Check { target: Some(target_name(&target)), ..check };
            all.report.checks.extend(outcome.report.checks.into_iter().map(named));
            all.cleanup.extend(outcome.cleanup.into_iter().map(named));
            all.interrupted = outcome.interrupted;
            if all.interrupted {
                break;
            }
        }
        Ok(all)
    }

    /// Its state is the caller's, so that it outlives an interruption.
    async fn check(
        &self,
        target: &Target,
        session: &mut Option<Session>,
        checks: &mut Vec<Check>,
    ) -> Result<(), SetupError> {
        let mut wire = Wire::new(self.http.clone(), self.timeout);
        let found = discovery::document(&mut wire, target).await;
        let (is_found, fetched) = (found.is_ok(), wire.last.clone());
        checks.push(judged(&DOCUMENT, found, &mut wire));
        if !is_found {
            return Ok(());
        }
        let (host, verdict) = match discovery::authorization(self, target).await {
            Ok((host, how)) => (Some(host), Ok(how)),
            Err(cause) => (None, Err(cause)),
        };
        wire.last = fetched;
        checks.push(judged(&AUTHORIZATION, verdict, &mut wire));
        let Some(host) = host else { return Ok(()) };

        let session = session.insert(Session::new(self.clone(), wire, host)?);
        for (rule, step) in STEPS.iter().filter(|(rule, _)| rule.is_needed(&self.only)) {
            if session.wire.has_fallen_silent() {
                break;
            }
            let verdict = match session.may_begin(rule.stage) {
                Ok(()) => step(session).await,
                Err(skip) => Err(skip),
            };
            checks.push(judged(rule, verdict, &mut session.wire));
        }
        Ok(())
    }

    fn client(&self) -> Client {
        let client = Client::new(self.http.clone()).with_timeout(self.timeout);
        self.clock.iter().cloned().fold(client, Client::with_clock)
    }
}

/// Why a check did not pass.
enum Miss {
    Fail(String),
    Skip(String),
}

/// A pass, and what was seen.
type Verdict<T = String> = Result<T, Miss>;

impl<E: ToString> From<E> for Miss {
    fn from(cause: E) -> Self {
        Self::Fail(cause.to_string())
    }
}

fn skip<T>(reason: &str) -> Verdict<T> {
    Err(Miss::Skip(reason.into()))
}

fn skip_if(condition: bool, reason: &str) -> Verdict<()> {
    if condition { skip(reason) } else { Ok(()) }
}

fn ensure(holds: bool, otherwise: impl ToString) -> Verdict<()> {
    if holds { Ok(()) } else { Err(otherwise.into()) }
}

fn fresh_key() -> Result<PrivateKey, getrandom::Error> {
    Ok(PrivateKey::from_seed(&random()?))
}

fn judged(rule: &Rule, verdict: Verdict, wire: &mut Wire) -> Check {
    let exchange = std::mem::take(&mut wire.last);
    match verdict {
        Ok(detail) => Check::judge(rule.id, Ok(detail)),
        Err(Miss::Skip(reason)) => Check::skip(rule.id, reason),
        Err(Miss::Fail(cause)) => Check {
            evidence: Evidence { rule: Some(rule.text.into()), ..exchange },
            ..Check::judge(rule.id, Err(clipped(cause)))
        },
    }
}
