//! What was found out about one thing.

use std::fmt::Display;
use std::io;

use cli_support::print_line;
use serde::Serialize;
use serde_json::Value;

#[derive(Serialize)]
pub(super) struct Finding {
    kind: String,
    pub(super) verdict: Verdict,
    detail: String,
    #[serde(serialize_with = "as_object")]
    facts: Vec<(&'static str, String)>,
    #[serde(skip_serializing_if = "Option::is_none")]
    claims: Option<Value>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Verdict {
    Valid,
    Invalid,
    Unchecked,
}

impl Finding {
    pub(super) fn new(kind: impl Display, verdict: Verdict, detail: impl Display) -> Self {
        Self {
            kind: kind.to_string(),
            verdict,
            detail: detail.to_string(),
            facts: Vec::new(),
            claims: None,
        }
    }

    pub(super) fn judged(kind: impl Display, outcome: anyhow::Result<impl Display>) -> Self {
        match outcome {
            Ok(detail) => Self::new(kind, Verdict::Valid, detail),
            Err(cause) => Self::new(kind, Verdict::Invalid, cause),
        }
    }

    pub(super) fn fact(mut self, name: &'static str, value: impl Display) -> Self {
        self.facts.push((name, value.to_string()));
        self
    }

    pub(super) fn with_claims(self, claims: Option<Value>) -> Self {
        Self { claims, ..self }
    }

    pub(super) fn print(&self) -> io::Result<()> {
        let verdict = format!("{:?}", self.verdict).to_uppercase();
        print_line(format_args!("{}: {verdict}: {}", self.kind, self.detail))?;
        let claims = self.claims.iter().map(|claims| ("claims", format!("{claims:#}")));
        for (name, value) in self.facts.iter().cloned().chain(claims) {
            // Only text that this program laid out has line breaks: JSON and headers hold none.
            for (index, line) in value.lines().enumerate() {
                print_line(format_args!("  {:<16}{line}", if index == 0 { name } else { "" }))?;
            }
        }
        Ok(())
    }
}

fn as_object<S: serde::Serializer>(
    facts: &[(&str, String)],
    serializer: S,
) -> Result<S::Ok, S::Error> {
    serializer.collect_map(facts.iter().map(|(name, value)| (name.replace(' ', "_"), value)))
}
