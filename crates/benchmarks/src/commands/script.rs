//! A script: steps as data, each with what its answer must say.

use std::fs;
use std::path::Path;

use anyhow::{Context, ensure};
use regex::Regex;
use serde::Deserialize;

use super::desk::{Answer, Desk};
use super::table::{Sample, Timings};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Script {
    /// Done once, before anything is timed.
    #[serde(default)]
    setup: Vec<Step>,
    /// Done in every round.
    step: Vec<Step>,
}

/// Any text in a step may have a `$VARIABLE`. [`Desk::new`] sets the first ones.
#[derive(Deserialize)]
pub(super) struct Step {
    #[serde(flatten)]
    action: Action,
    /// A pattern that the answer must have. Each named group becomes a variable.
    says: String,
    /// The least number of times that it must have it.
    times: Option<String>,
    /// The name of its row. A step with none only leads up to another.
    row: Option<String>,
    /// What it grows with, if anything.
    size: Option<String>,
    /// How many times to do a step of the setup.
    repeat: Option<String>,
    /// A file to keep its standard output in.
    save: Option<String>,
    /// It takes seconds, so it is timed once and left out of a smoke run.
    #[serde(default)]
    slow: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Action {
    /// A command line, which must exit with 0.
    Run(String),
    /// One that never ends. It is timed until it prints what `says` has, and then stopped.
    Start(String),
    /// One that is an MCP server. It is timed until it has listed its tools, and then left running.
    Connect(String),
    /// A tool of that server, and its arguments in JSON.
    Call(String),
    /// A method, a URL and perhaps a form. The answer is the status and the body.
    Request(String),
}

impl Script {
    pub(super) fn read(name: &str) -> anyhow::Result<Self> {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("src/commands/scripts");
        let text = fs::read_to_string(folder.join(name).with_extension("toml"))?;
        toml::from_str(&text).with_context(|| format!("the script {name}"))
    }

    pub(super) fn prepare(&self, desk: &mut Desk<'_>) -> anyhow::Result<()> {
        for step in &self.setup {
            for _ in 0..count(desk, step.repeat.as_deref())? {
                step.perform(desk)?;
            }
        }
        Ok(())
    }

    pub(super) fn time(
        &self,
        desk: &mut Desk<'_>,
        with_slow_steps: bool,
        timings: &mut Timings,
    ) -> anyhow::Result<()> {
        for step in self.step.iter().filter(|step| with_slow_steps || !step.slow) {
            let answer = step.perform(desk)?;
            timings.offered.extend(answer.offered);
            if let Some(row) = &step.row {
                let size = step.size.as_deref().map(|size| desk.expand(size)).transpose()?;
                timings.add(row, Sample { subject: answer.subject, size, took: answer.took });
            }
        }
        desk.disconnect();
        Ok(())
    }
}

impl Step {
    fn perform(&self, desk: &mut Desk<'_>) -> anyhow::Result<Answer> {
        let pattern = Regex::new(&desk.expand(&self.says)?)?;
        let line = desk.expand(self.action.line())?;
        let answer = match self.action {
            Action::Run(_) => desk.run(&line, self.save.as_deref()),
            Action::Start(_) => desk.start(&line, &pattern),
            Action::Connect(_) => desk.connect(&line),
            Action::Call(_) => desk.call(&line),
            Action::Request(_) => desk.request(&line),
        };
        let answer = answer.with_context(|| line.clone())?;

        let text = &answer.text;
        let wanted = count(desk, self.times.as_deref())?;
        let found = pattern.find_iter(text).take(wanted).count();
        ensure!(
            found == wanted,
            "{line}\nsaid {pattern} {found} times, not {wanted}:\n{text:.2000}"
        );
        if let Some(groups) = pattern.captures(text) {
            for name in pattern.capture_names().flatten() {
                desk.set(name, &groups[name]);
            }
        }
        Ok(answer)
    }
}

impl Action {
    fn line(&self) -> &str {
        match self {
            Self::Run(line)
            | Self::Start(line)
            | Self::Connect(line)
            | Self::Call(line)
            | Self::Request(line) => line,
        }
    }
}

/// The number in `text`, or else 1.
fn count(desk: &mut Desk<'_>, text: Option<&str>) -> anyhow::Result<usize> {
    Ok(desk.expand(text.unwrap_or("1"))?.parse()?)
}
