//! Failures that are expected for now.

use std::collections::BTreeSet;

use crate::{Check, Filter, Report, Status};

/// Checks that are known to fail. The list can only shrink, since a stale entry fails the run.
///
/// As text, each line is `ID` or `ID @ TARGET`, and `#` starts a comment.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct KnownFailures(BTreeSet<(String, Option<String>)>);

impl From<&str> for KnownFailures {
    fn from(text: &str) -> Self {
        let entries = text.lines().filter_map(|line| line.split('#').next()).map(str::trim);
        let entry = |entry: &str| match entry.split_once('@') {
            Some((id, target)) => (id.trim().into(), Some(target.trim().into())),
            None => (entry.into(), None),
        };
        Self(entries.filter(|entry| !entry.is_empty()).map(entry).collect())
    }
}

impl KnownFailures {
    /// Skips each listed check that failed. One that passed fails instead, as does an entry that
    /// names no check although `filter` chooses it.
    pub fn apply(&self, mut report: Report, filter: &Filter) -> Report {
        let mut unmet = self.0.clone();
        for check in &mut report.checks {
            let entries = [None, check.target.clone()].map(|target| (check.id.clone(), target));
            if !entries.iter().any(|entry| self.0.contains(entry)) {
                continue;
            }
            unmet.retain(|entry| !entries.contains(entry));
            (check.status, check.detail) = match check.status {
                Status::Fail => (Status::Skip, format!("a known failure: {}", check.detail)),
                Status::Pass => (Status::Fail, "it passes: take it off the known failures".into()),
                Status::Skip => continue,
            };
        }
        let unmet = unmet.into_iter().filter(|(id, _)| filter.chooses(id));
        report.checks.extend(unmet.map(|(id, target)| Check {
            target,
            ..Check::judge(id, Err("it is a known failure, but the run has no such check".into()))
        }));
        report
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use Status::{Fail, Pass, Skip};

    fn statuses(file: &str, filter: &[&str]) -> Vec<Status> {
        let at = |target: &str, check| Check { target: Some(target.into()), ..check };
        let report = Report::from_iter([
            at("x", Check::judge("a", Err("no".into()))),
            at("y", Check::judge("a", Ok("yes".into()))),
            Check::skip("b", "not here"),
        ]);
        let filter = Filter(filter.iter().map(|&pattern| pattern.into()).collect());
        let report = KnownFailures::from(file).apply(report, &filter);
        report.checks.iter().map(|check| check.status).collect()
    }

    #[test]
    fn a_listed_failure_is_excused_and_a_stale_or_misspelt_entry_fails() {
        assert_eq!(statuses("# for now\r\n\r\n a @ x  # why\r\nb", &[]), [Skip, Pass, Skip]);
        assert_eq!(statuses("a", &[]), [Skip, Fail, Skip]);
        assert_eq!(statuses("c", &[]), [Fail, Pass, Skip, Fail]);
        assert_eq!(statuses("c", &["a"]), [Fail, Pass, Skip]);
    }
}
