//! Runs each case and compares what happened with what must.

use std::time::Duration;

use conformance_adapter::Failure;
use conformance_report::{Check, Filter, Report, same};
use crawlcheck_guard::Code;
use public_http::Deadline;
use serde_json::Value;
use url::Url;

use crate::stage::{Record, Visit};
use crate::suite::Case;
use crate::{Call, Stage, Suite};

pub(crate) const CASE_TIMEOUT: Duration = Duration::from_secs(20);

/// A guard under test.
pub trait Subject {
    /// Makes `call` with a fresh guard on `stage`. An error means that the case could not be run.
    fn call(
        &self,
        call: &Call,
        stage: &Stage,
    ) -> impl Future<Output = Result<Outcome, Box<dyn std::error::Error>>>;

    /// How long one call may take.
    fn time_limit(&self) -> Duration {
        CASE_TIMEOUT
    }
}

/// What a guard did.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Outcome {
    /// It let the action go ahead.
    Proceeded,
    /// It refused.
    Refused {
        /// Its code, if it uses this project's codes. Only then is a case's code compared.
        code: Option<Code>,
        /// Why, which must not be empty.
        reason: String,
        /// The delay that it reported after a rate limit.
        retry_after: Option<Duration>,
    },
}

impl Suite {
    /// Runs every case against `subject`.
    pub async fn run(&self, subject: &impl Subject) -> Report {
        self.run_chosen(subject, &Filter::default()).await
    }

    /// Runs the cases that `only` chooses, and asks `subject` about no others.
    pub async fn run_chosen(&self, subject: &impl Subject, only: &Filter) -> Report {
        let mut report = Report::default();
        for case in self.cases.iter().filter(|case| only.chooses(&case.id)) {
            let check = match self.play(case, subject).await {
                Ok((outcome, record)) => Check::judge(&case.id, judge(case, &outcome, &record)),
                Err(failure) => failure.to_check(&case.id),
            };
            report.checks.push(check);
        }
        report
    }

    async fn play(
        &self,
        case: &Case,
        subject: &impl Subject,
    ) -> Result<(Outcome, Record), Failure> {
        let stage = Stage::set(self, case)
            .await
            .map_err(|cause| Failure::Error(format!("its server did not start: {cause}")))?;
        let limit = subject.time_limit();
        let call = subject.call(&case.request, &stage);
        let Ok(finished) = Deadline::after(limit).run(call).await else {
            return Err(Failure::Error(format!("the guard gave no outcome within {limit:?}")));
        };
        let outcome = finished.map_err(into_failure)?;
        Ok((outcome, stage.into_record()))
    }
}

/// An adapter's own failure keeps its kind, so that "unsupported" is not reported as an error.
fn into_failure(cause: Box<dyn std::error::Error>) -> Failure {
    match cause.downcast::<Failure>() {
        Ok(failure) => *failure,
        Err(cause) => Failure::Error(cause.to_string()),
    }
}

fn judge(case: &Case, outcome: &Outcome, record: &Record) -> Result<String, String> {
    let detail = judge_outcome(case, outcome)?;
    judge_traffic(case, record)?;
    Ok(detail)
}

fn judge_outcome(case: &Case, outcome: &Outcome) -> Result<String, String> {
    let expect = &case.expect;
    match outcome {
        Outcome::Proceeded if expect.proceed => Ok("proceeded".into()),
        Outcome::Proceeded => Err("expected a refusal, but the guard proceeded".into()),
        Outcome::Refused { reason, .. } if expect.proceed => {
            Err(format!("expected to proceed, but refused: {reason}"))
        }
        Outcome::Refused { reason, .. } if reason.trim().is_empty() => {
            Err("refused without a reason".into())
        }
        Outcome::Refused { code: None, .. } => Ok("refused".into()),
        Outcome::Refused { code: Some(code), reason, retry_after } => {
            if let Some(expected) = expect.code
                && expected != *code
            {
                return Err(format!("expected {expected}, but refused with {code}: {reason}"));
            }
            if let Some(seconds) = expect.retry_after_s {
                same("the delay reported", Some(Duration::from_secs(seconds)), *retry_after)?;
            }
            Ok(format!("refused: {code}"))
        }
    }
}

fn judge_traffic(case: &Case, record: &Record) -> Result<(), String> {
    let expect = &case.expect;
    let visits = &record.visits;
    if let Some(expected) = &expect.fetched {
        let urls: Vec<_> = visits.iter().map(|visit| visit.url.clone()).collect();
        same("the URLs requested", expected, &urls)?;
    }
    if let Some(expected) = expect.fetched_count {
        same("the number of requests", expected, visits.len())?;
    }
    if let Some(expected) = &expect.receipt_header_to {
        let hosts: Vec<_> = visits.iter().filter_map(host_given_a_receipt).collect();
        same("the receipt header's hosts", expected, &hosts)?;
    }
    if let Some(expected) = &expect.sent {
        let sent: Vec<_> = visits.iter().map(|visit| visit.sent.clone()).collect();
        same("what the sites were sent", expected, &sent)?;
    }
    if let Some(expected) = &expect.asked {
        same("what CrawlCheck was asked", expected, &record.asked)?;
    }
    for nonce in &record.nonces {
        same("the nonce sent", case.request.nonce.as_str(), nonce)?;
    }
    for visit in visits {
        carries_own_receipt(case, visit)?;
    }
    Ok(())
}

fn host_given_a_receipt(visit: &Visit) -> Option<String> {
    visit.receipt_header.as_ref()?;
    let url = Url::parse(&visit.url).ok()?;
    url.host_str().map(str::to_owned)
}

fn carries_own_receipt(case: &Case, visit: &Visit) -> Result<(), String> {
    let Some(header) = &visit.receipt_header else {
        return Ok(());
    };
    let operation = format!("{} {}", visit.sent.method, visit.url);
    let Some(receipt) = case.crawlcheck.by_op.get(&operation) else {
        return Ok(());
    };
    let receipt: Value = serde_json::from_str(receipt.get()).unwrap_or_default();
    let digest = receipt["sha256"].as_str().unwrap_or_default();
    let expected = format!("v=1; sha256={digest}");
    same(&format!("the receipt header for {}", visit.url), &expected, header)
}
