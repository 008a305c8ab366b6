//! Verifies a file's documents on all cores, and prints a line for each, in order.

use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;

use anyhow::anyhow;
use canonical_jose::Json;
use cli_support::{Exit, Progress, printable};
use crawlcheck_guard::{
    AuditEntry, Code, Inclusion, Keys, Nonce, Receipt, Refusal, Request, Timestamp, Unverified,
};
use rayon::prelude::*;

use crate::documents::{Batch, Damage, Document, Piece, Pieces};
use crate::finding::{Finding, Line};

/// Lines are printed in order, so this many wait in memory at once.
const LINES_HELD: usize = 1024;

/// Longer documents are verified one at a time, so that memory does not grow with the cores.
const MAX_PARALLEL_BYTES: usize = 128 << 10;

const NOT_PERMISSION: &str = "(--act checks if it permits acting)";

pub(crate) enum FileError {
    /// The file cannot be read. Other files are still verified.
    Input(anyhow::Error),
    /// The results cannot be printed, which ends the run.
    Output(io::Error),
}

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
    /// Prints a line for each document in a file, and returns the worst exit status among them.
    pub(crate) fn file(
        &self,
        path: &Path,
        out: &mut (impl Write + Send),
    ) -> Result<Exit, FileError> {
        let reader = cli_support::open(path).map_err(FileError::Input)?;
        let mut pieces = Pieces::new(reader);
        let file = path.to_string_lossy();
        let progress = Progress::counting("documents");

        let mut count = 0;
        let mut worst = None;
        let mut batch = pieces.next_batch();
        loop {
            let mut printed = Ok(Vec::new());
            let mut next = Batch::default();
            // The next batch is read meanwhile, so that no core waits for the file.
            rayon::in_place_scope(|scope| {
                scope.spawn(|_| printed = self.print(&file, &batch.pieces, out));
                if batch.error.is_none() && !batch.pieces.is_empty() {
                    next = pieces.next_batch();
                }
            });
            let exits = printed.map_err(FileError::Output)?;
            progress.add(exits.len());
            count += exits.len();
            for exit in exits {
                worst = worst.max(exit);
            }

            if let Some(cause) = batch.error {
                return Err(FileError::Input(anyhow!("cannot read {file}: {cause}")));
            }
            if next.pieces.is_empty() && next.error.is_none() {
                break;
            }
            batch = next;
        }

        if count == 0 {
            return Err(FileError::Input(anyhow!("{file} holds no documents")));
        }
        // A trail that holds only entries with no receipt proves nothing.
        Ok(worst.unwrap_or(Exit::No))
    }

    /// Prints a line for each document, and returns each one's [exit status](Finding::exit).
    fn print(
        &self,
        file: &str,
        pieces: &[Piece],
        out: &mut impl Write,
    ) -> io::Result<Vec<Option<Exit>>> {
        let documents: Vec<_> = pieces.par_iter().flat_map_iter(Piece::documents).collect();
        let mut exits = Vec::with_capacity(documents.len());
        for documents in documents.chunks(LINES_HELD) {
            let short_ones: Vec<_> = documents
                .par_iter()
                .map(|document| is_short(document).then(|| self.render(file, document)))
                .collect();
            for (document, rendered) in documents.iter().zip(short_ones) {
                let line = rendered.unwrap_or_else(|| self.render(file, document));
                exits.push(line.exit);
                writeln!(out, "{}", line.text)?;
            }
        }
        out.flush()?;
        Ok(exits)
    }

    fn render(&self, file: &str, document: &Document<'_>) -> Rendered {
        let finding = match &document.text {
            Ok(text) => {
                self.verify(text.as_bytes()).unwrap_or_else(|refusal| self.refused(&refusal))
            }
            Err(Damage::NotJson(cause)) => Finding::not_json(cause),
            Err(Damage::Torn) => Finding::torn(),
            Err(Damage::TooMany { limit }) => {
                let reason =
                    format!("over {limit} values in one piece; put many documents in JSON Lines");
                Finding::refused(Code::TooLarge, reason)
            }
        };
        let exit = finding.exit();
        let line = Line { file, line: document.line, item: document.item, finding };
        let text = if self.json {
            serde_json::to_string(&line).expect("plain data")
        } else {
            printable(line)
        };
        Rendered { text, exit }
    }

    fn refused(&self, refusal: &Refusal) -> Finding {
        let mut reason = refusal.reason().to_owned();
        if self.pinned && matches!(refusal.code(), Code::KeyUnknown | Code::RelatedKeyUnknown) {
            reason += " (for a newer key, give --online or --directory)";
        }
        Finding::refused(refusal.code(), reason)
    }

    fn verify(&self, text: &[u8]) -> Result<Finding, Refusal> {
        let keys = self.keys.as_ref().map_err(Refusal::clone)?;
        let document = Unverified::parse(text)?;
        let entry = AuditEntry::read(&document)?;

        // --act and --nonce are about a receipt: this document, or the one in a trail's entry.
        if self.request.is_some() || self.nonce.is_some() {
            let receipt = match entry.as_ref().and_then(AuditEntry::unverified_receipt) {
                Some(embedded) => embedded.as_bytes(),
                None => text,
            };
            return self.verify_receipt(receipt, keys);
        }
        match entry {
            Some(entry) => self.verify_entry(&entry, keys),
            None => self.verify_document(document, keys),
        }
    }

    fn verify_document(&self, document: Unverified<'_>, keys: &Keys) -> Result<Finding, Refusal> {
        let document = document.verify(keys, self.now)?;
        let kind = document.kind().unwrap_or("document");
        let member = |name| document.get(name).and_then(Json::as_str);
        let reason = if let Some(decision) = member("decision")
            && let Some(action) = member("action")
            && let Some(domain) = member("domain")
        {
            format!("an authentic {kind}: {decision} for {action} on {domain} {NOT_PERMISSION}")
        } else {
            match document.inclusion() {
                Some(Inclusion::Proven { batch }) => {
                    format!("an authentic {kind}, proven to be in batch {batch} of the log")
                }
                Some(_) => format!("an authentic {kind}, with no proof that it is in the log"),
                None => format!("an authentic {kind}"),
            }
        };
        Ok(Finding::accepted(document.acceptance(), reason, document.digest(), document.signer()))
    }

    fn verify_receipt(&self, text: &[u8], keys: &Keys) -> Result<Finding, Refusal> {
        let receipt = Receipt::verify(text, keys, self.now)?;
        if let Some(request) = &self.request {
            receipt.audit(request, self.nonce.as_ref(), self.now)?;
            let mut reason = format!("permits {} on {}", request.action(), request.domain());
            if let Some(operation) = receipt.describe_operation() {
                reason += &format!(", only for {operation}");
            }
            return Ok(Finding::accepted_receipt(&receipt, reason));
        }

        if let Some(nonce) = &self.nonce {
            receipt.answers(nonce)?;
        }
        let decision = match receipt.decision() {
            Some(decision) => decision.to_string(),
            None => "something unknown".into(),
        };
        let reason = format!("carries the nonce, and decides {decision} {NOT_PERMISSION}");
        Ok(Finding::accepted_receipt(&receipt, reason))
    }

    fn verify_entry(&self, entry: &AuditEntry, keys: &Keys) -> Result<Finding, Refusal> {
        let at = entry.at();
        let request = entry.request();
        let event = if let Some(code) = entry.refused() {
            format!("at {at} the guard refused {request} with {code}")
        } else if let Some(code) = entry.would_refuse() {
            format!("at {at} an observer went on with {request}, which a guard refuses with {code}")
        } else {
            format!("at {at} the guard proceeded with {request}")
        };
        let Some(receipt) = entry.verify(keys, self.now)? else {
            return Ok(Finding::no_receipt(format!("{event}; there is no receipt to verify")));
        };
        let reason = match entry.refused().or(entry.would_refuse()) {
            None => format!("{event}; the receipt permitted it"),
            Some(_) => format!("{event}; the receipt is authentic"),
        };
        Ok(Finding::accepted_receipt(&receipt, reason))
    }
}

fn is_short(document: &Document<'_>) -> bool {
    match document.text {
        Ok(text) => text.len() <= MAX_PARALLEL_BYTES,
        Err(_) => true,
    }
}

/// A document's line, ready to print.
struct Rendered {
    text: String,
    exit: Option<Exit>,
}
