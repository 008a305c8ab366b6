//! A bound on the work that rules may ask for, counted in dates tried.

use crate::rule::Rule;
use crate::{Cause, Error};

const PER_RULE: usize = 1_000_000;
const PER_CALENDAR: usize = 50 * PER_RULE;

/// An occurrence and a rule take memory as well as time.
pub(crate) const OCCURRENCE: usize = 10;
pub(crate) const RULE: usize = 100;

#[derive(Default)]
pub(crate) struct Budget {
    spent: usize,
    spent_before_rule: usize,
}

impl Budget {
    pub(crate) fn begin_rule(&mut self) {
        self.spent_before_rule = self.spent;
    }

    pub(crate) fn spend(&mut self, work: usize, rule: &Rule) -> Result<(), Error> {
        self.spent += work;
        if self.spent - self.spent_before_rule > PER_RULE {
            Err(Cause::RuleTooDense(rule.text.clone()).at(rule.line))
        } else if self.spent > PER_CALENDAR {
            Err(Cause::TooManyRules(rule.text.clone()).at(rule.line))
        } else {
            Ok(())
        }
    }
}
