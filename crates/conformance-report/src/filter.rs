//! Choosing checks by id.

use crate::Report;

/// Patterns that choose checks. With none, every check is chosen.
///
/// A pattern is an id, a group such as `auth` for `auth.…` or `auth/…`, or a prefix and `*`.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Filter(pub Vec<String>);

/// A pattern chooses nothing, so it is probably misspelt.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("no check has the id or group {0:?}")]
pub struct NoSuchCheck(pub String);

impl Filter {
    /// Whether it chooses the check with this id.
    pub fn chooses(&self, id: &str) -> bool {
        self.0.is_empty() || self.0.iter().any(|pattern| matches(pattern, id))
    }

    /// Fails unless each pattern chooses one of `ids`.
    pub fn verify<'a>(
        &self,
        ids: impl Iterator<Item = &'a str> + Clone,
    ) -> Result<(), NoSuchCheck> {
        let idle = self.0.iter().find(|pattern| !ids.clone().any(|id| matches(pattern, id)));
        idle.map_or(Ok(()), |pattern| Err(NoSuchCheck(pattern.clone())))
    }

    /// The chosen checks of a run that has already happened.
    pub fn apply(&self, report: Report) -> Result<Report, NoSuchCheck> {
        self.verify(report.checks.iter().map(|check| check.id.as_str()))?;
        Ok(report.checks.into_iter().filter(|check| self.chooses(&check.id)).collect())
    }
}

fn matches(pattern: &str, id: &str) -> bool {
    let pattern = pattern.trim();
    match pattern.strip_suffix('*') {
        Some(prefix) => id.starts_with(prefix),
        None => id
            .strip_prefix(pattern)
            .is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '/'])),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Check;

    #[test]
    fn a_pattern_is_an_id_a_group_or_a_prefix_and_must_choose_something() {
        let chosen = |pattern: &str| {
            let report = ["auth.stale", "author", "keys/host"].map(|id| Check::skip(id, ""));
            let report = Filter(vec![pattern.into()]).apply(Report::from_iter(report))?;
            Ok(report.checks.into_iter().map(|check| check.id).collect::<Vec<_>>().join(" "))
        };
        assert_eq!(chosen("auth"), Ok("auth.stale".into()));
        assert_eq!(chosen("auth*"), Ok("auth.stale author".into()));
        assert_eq!(chosen(" keys"), Ok("keys/host".into()));
        assert_eq!(chosen("auth.stal"), Err(NoSuchCheck("auth.stal".into())));
    }
}
