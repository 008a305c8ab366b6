//! Verifies a file's documents on all cores, and prints a line for each, in order.

use std::fmt;
use std::io::{self, Write};
use std::mem;
use std::path::Path;
use std::sync::Arc;

use anyhow::anyhow;
use canonical_jose::{Json, Sha256Digest, Thumbprint};
use cli_support::{Exit, Progress, printable};
use crawlcheck_guard::{
    Acceptance, AuditEntry, Code, Keys, Nonce, Receipt, Refusal, Request, Timestamp, Unverified,
};
use rayon::prelude::*;
use serde::Serialize;

use crate::documents::{Document, Piece, Pieces};

/// Lines are printed in order, so this many wait in memory at once.
const LINES_HELD: usize = 1024;

const NO_RECEIPT: &str = "no_receipt";

pub(crate) struct Judge {
    /// Without keys, every document is refused for the same reason.
    pub(crate) keys: Result<Arc<Keys>, Refusal>,
    /// Whether the keys are those built into this release.
    pub(crate) pinned: bool,
    pub(crate) now: Timestamp,
    pub(crate) request: Option<Request>,
    pub(crate) nonce: Option<Nonce>,
    pub(crate) json: bool,
}

impl Judge {
    /// The outer error is a failure to print, which ends the run. The inner one ends this file.
    pub(crate) fn file(
        &self,
        path: &Path,
        out: &mut (impl Write + Send),
    ) -> io::Result<anyhow::Result<Exit>> {
        let mut pieces = match cli_support::open(path) {
            Ok(reader) => Pieces::new(reader),
            Err(error) => return Ok(Err(error)),
        };
        let file = path.to_string_lossy();
        let (mut worst, mut any, progress) = (None, false, Progress::counting("documents"));
        let (mut batch, mut read) = pieces.next_batch();
        while !batch.is_empty() {
            let (current, mut printed) = (mem::take(&mut batch), Ok(Vec::new()));
            // The next batch is read meanwhile, so that no core waits for the file.
            rayon::in_place_scope(|scope| {
                scope.spawn(|_| printed = self.print(&file, &current, out));
                if read.is_ok() {
                    (batch, read) = pieces.next_batch();
                }
            });
            let exits = printed?;
            progress.add(exits.len());
            any |= !exits.is_empty();
            worst = exits.into_iter().fold(worst, Ord::max);
        }
        Ok(match read {
            Err(cause) => Err(anyhow!("cannot read {file}: {cause}")),
            // Unsigned entries alone prove nothing.
            Ok(()) if any => Ok(worst.unwrap_or(Exit::No)),
            Ok(()) => Err(anyhow!("{file} holds no documents")),
        })
    }

    fn print(
        &self,
        file: &str,
        batch: &[Piece],
        out: &mut impl Write,
    ) -> io::Result<Vec<Option<Exit>>> {
        let documents: Vec<_> = batch.par_iter().flat_map_iter(Piece::documents).collect();
        let mut exits = Vec::with_capacity(documents.len());
        for documents in documents.chunks(LINES_HELD) {
            let lines: Vec<_> =
                documents.par_iter().map(|document| self.line(file, document)).collect();
            for (exit, line) in lines {
                exits.push(exit);
                writeln!(out, "{line}")?;
            }
        }
        out.flush().map(|()| exits)
    }

    /// There is no exit status for a trail's refusal with no receipt, which is neither proof nor fault.
    fn line(&self, file: &str, document: &Document<'_>) -> (Option<Exit>, String) {
        let (exit, finding) =
            match document.text.as_ref().map(|text| self.document(text.as_bytes())) {
                Ok(Ok(finding)) => (finding.accepted.then_some(Exit::Yes), finding),
                Ok(Err(refusal)) => (Some(Exit::No), self.refused(&refusal)),
                Err(cause) => (
                    Some(Exit::Unreadable),
                    Finding::refused(Code::Malformed, format!("not valid JSON: {cause}")),
                ),
            };
        let line = Line { file, line: document.line, item: document.item, finding };
        (
            exit,
            if self.json {
                serde_json::to_string(&line).expect("plain data")
            } else {
                printable(line)
            },
        )
    }

    fn refused(&self, refusal: &Refusal) -> Finding {
        let mut reason = refusal.reason().to_owned();
        if self.pinned && matches!(refusal.code(), Code::KeyUnknown | Code::RelatedKeyUnknown) {
            reason += " (for a newer key, give --online or --directory)";
        }
        Finding::refused(refusal.code(), reason)
    }

    fn document(&self, text: &[u8]) -> Result<Finding, Refusal> {
        const NOT_PERMISSION: &str = "(--act checks if it permits acting)";
        let keys = self.keys.as_ref().map_err(Refusal::clone)?;
        let document = Unverified::parse(text)?;
        let entry = AuditEntry::read(&document)?;
        if self.request.is_none() && self.nonce.is_none() {
            if let Some(entry) = entry {
                return self.entry(&entry, keys);
            }
            let document = document.verify(keys, self.now)?;
            let kind = document.kind().unwrap_or("document");
            let member = |name| document.get(name).and_then(Json::as_str);
            let reason = match (member("decision"), member("action"), member("domain")) {
                (Some(decision), Some(action), Some(domain)) => format!(
                    "an authentic {kind}: {decision} for {action} on {domain} {NOT_PERMISSION}"
                ),
                _ => format!("an authentic {kind}"),
            };
            return Ok(Finding::accepted(
                document.acceptance(),
                reason,
                document.digest(),
                document.signer(),
            ));
        }

        let text =
            entry.as_ref().and_then(AuditEntry::unverified_receipt).map_or(text, str::as_bytes);
        let receipt = Receipt::verify(text, keys, self.now)?;
        let reason = if let Some(request) = &self.request {
            receipt.audit(request, self.nonce.as_ref(), self.now)?;
            let only =
                receipt.describe_operation().map(|operation| format!(", only for {operation}"));
            format!(
                "permits {} on {}{}",
                request.action(),
                request.domain(),
                only.unwrap_or_default()
            )
        } else {
            self.nonce.iter().try_for_each(|nonce| receipt.answers(nonce))?;
            let decision = receipt
                .decision()
                .map_or("something unknown".into(), |decision| decision.to_string());
            format!("carries the nonce, and decides {decision} {NOT_PERMISSION}")
        };
        Ok(Finding::accepted(receipt.acceptance(), reason, receipt.digest(), receipt.signer()))
    }

    fn entry(&self, entry: &AuditEntry, keys: &Keys) -> Result<Finding, Refusal> {
        let (at, request) = (entry.at(), entry.request());
        let did = match entry.refused() {
            None => format!("at {at} the guard proceeded with {request}"),
            Some(code) => format!("at {at} the guard refused {request} with {code}"),
        };
        let Some(receipt) = entry.verify(keys, self.now)? else {
            let reason = format!("{did}; there is no receipt to verify");
            return Ok(Finding {
                accepted: false,
                code: NO_RECEIPT.into(),
                reason,
                sha256: None,
                kid: None,
            });
        };
        let proof = if entry.refused().is_none() { "permitted it" } else { "is authentic" };
        let reason = format!("{did}; the receipt {proof}");
        Ok(Finding::accepted(receipt.acceptance(), reason, receipt.digest(), receipt.signer()))
    }
}

#[derive(Serialize)]
struct Line<'a> {
    file: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    line: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    item: Option<usize>,
    #[serde(flatten)]
    finding: Finding,
}

impl fmt::Display for Line<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.file)?;
        self.line.iter().try_for_each(|line| write!(f, ":{line}"))?;
        self.item.iter().try_for_each(|item| write!(f, " item {item}"))?;
        match &self.finding {
            Finding { accepted: true, reason, .. } => write!(f, ": accepted: {reason}"),
            Finding { code, reason, .. } if code == NO_RECEIPT => write!(f, ": noted: {reason}"),
            Finding { code, reason, .. } => write!(f, ": refused: {code}: {reason}"),
        }
    }
}

#[derive(Serialize)]
struct Finding {
    accepted: bool,
    code: String,
    reason: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    sha256: Option<Sha256Digest>,
    #[serde(skip_serializing_if = "Option::is_none")]
    kid: Option<Thumbprint>,
}

impl Finding {
    fn accepted(code: Acceptance, reason: String, sha256: Sha256Digest, kid: Thumbprint) -> Self {
        Self {
            accepted: true,
            code: code.to_string(),
            reason,
            sha256: Some(sha256),
            kid: Some(kid),
        }
    }

    fn refused(code: Code, reason: String) -> Self {
        Self { accepted: false, code: code.to_string(), reason, sha256: None, kid: None }
    }
}
