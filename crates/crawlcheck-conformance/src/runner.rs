//! Runs each case and compares what happened with what must.

use std::time::Duration;

use conformance_adapter::Failure;
use conformance_report::{Check, Report, same};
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
        let mut report = Report::default();
        for case in &self.cases {
            report.checks.push(match self.play(case, subject).await {
                Ok((outcome, record)) => Check::judge(&case.id, judge(case, &outcome, &record)),
                Err(failure) => failure.to_check(&case.id),
            });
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
        let outcome = Deadline::after(limit)
            .run(subject.call(&case.request, &stage))
            .await
            .map_err(|_| Failure::Error(format!("the guard gave no outcome within {limit:?}")))?
            .map_err(|cause| match cause.downcast() {
                Ok(failure) => *failure,
                Err(cause) => Failure::Error(cause.to_string()),
            })?;
        Ok((outcome, stage.into_record()))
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
            if let Some(expected) = expect.code.filter(|expected| expected != code) {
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
    fn if_stated<T: PartialEq + std::fmt::Debug>(
        what: &str,
        expected: &Option<T>,
        actual: T,
    ) -> Result<(), String> {
        expected.as_ref().map_or(Ok(()), |expected| same(what, expected, &actual))
    }
    let (expect, visits) = (&case.expect, &record.visits);
    let host = |visit: &Visit| Some(Url::parse(&visit.url).ok()?.host_str()?.to_owned());
    let with_receipt = visits.iter().filter(|visit| visit.receipt_header.is_some());

    if_stated(
        "the URLs requested",
        &expect.fetched,
        visits.iter().map(|visit| visit.url.clone()).collect(),
    )?;
    if_stated("the number of requests", &expect.fetched_count, visits.len())?;
    if_stated(
        "the receipt header's hosts",
        &expect.receipt_header_to,
        with_receipt.filter_map(host).collect(),
    )?;
    if_stated(
        "what the sites were sent",
        &expect.sent,
        visits.iter().map(|visit| visit.sent.clone()).collect(),
    )?;
    if_stated("what CrawlCheck was asked", &expect.asked, record.asked.clone())?;
    record
        .nonces
        .iter()
        .try_for_each(|nonce| same("the nonce sent", case.request.nonce.as_str(), nonce))?;
    visits.iter().try_for_each(|visit| carries_own_receipt(case, visit))
}

fn carries_own_receipt(case: &Case, visit: &Visit) -> Result<(), String> {
    let receipt = case.crawlcheck.by_op.get(&format!("{} {}", visit.sent.method, visit.url));
    let (Some(receipt), Some(header)) = (receipt, &visit.receipt_header) else {
        return Ok(());
    };
    let receipt: Value = serde_json::from_str(receipt.get()).unwrap_or_default();
    let expected = format!("v=1; sha256={}", receipt["sha256"].as_str().unwrap_or_default());
    same(&format!("the receipt header for {}", visit.url), &expected, header)
}
