//! Finds the documents in a file: one, an array of them, or JSON Lines.

use std::io::{self, BufRead, BufReader, Cursor, Read};

use crawlcheck_guard::{AuditEntry, MAX_DOCUMENT_BYTES};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;

/// Enough to keep every core busy, and little enough that memory stays flat.
const BATCH_BYTES: usize = 1 << 20;

/// A short line counts as this long, which caps the number of pieces in a batch.
const MIN_PIECE_BYTES: usize = 1024;

/// More signed documents than this do not fit in a piece, since each is over 400 bytes.
const MAX_DOCUMENTS: usize = 100_000;

/// Whole JSON values, still as bytes: a line of JSON Lines, or all of any other file.
pub(crate) struct Piece {
    /// The line's number, in JSON Lines.
    line: Option<usize>,
    bytes: Vec<u8>,
}

/// A document and its place.
pub(crate) struct Document<'a> {
    pub(crate) line: Option<usize>,
    /// Its number within its piece, if the piece has several.
    pub(crate) item: Option<usize>,
    pub(crate) text: Result<&'a str, Damage>,
}

/// What stands where a document should.
pub(crate) enum Damage {
    /// The piece stops being JSON here.
    NotJson(serde_json::Error),
    /// An audit trail's entry that was never finished.
    Torn,
    /// The piece has more than `limit` values, so none of them is looked at.
    TooMany { limit: usize },
}

impl Piece {
    pub(crate) fn documents(&self) -> impl Iterator<Item = Document<'_>> {
        let texts = self.texts();
        let several = texts.len() > 1;
        texts.into_iter().zip(1..).map(move |(text, item)| Document {
            line: self.line,
            item: several.then_some(item),
            text,
        })
    }

    fn texts(&self) -> Vec<Result<&str, Damage>> {
        let too_many = || vec![Err(Damage::TooMany { limit: MAX_DOCUMENTS })];
        let mut texts = Vec::new();
        for value in serde_json::Deserializer::from_slice(&self.bytes).into_iter::<&RawValue>() {
            match value.map(RawValue::get) {
                Ok(array) if array.starts_with('[') => {
                    // Counted first, which takes no memory.
                    if items::<IgnoredAny>(array).len() > MAX_DOCUMENTS {
                        return too_many();
                    }
                    texts.extend(items::<&RawValue>(array).into_iter().map(|item| Ok(item.get())));
                }
                Ok(text) => texts.push(Ok(text)),
                Err(_) if self.line.is_some() && AuditEntry::is_torn(&self.bytes) => {
                    texts.push(Err(Damage::Torn));
                }
                Err(cause) => texts.push(Err(Damage::NotJson(cause))),
            }
            if texts.len() > MAX_DOCUMENTS {
                return too_many();
            }
        }
        texts
    }
}

fn items<'a, T: Deserialize<'a>>(array: &'a str) -> Vec<T> {
    serde_json::from_str(array).expect("an array that has just parsed")
}

/// Pieces to be verified together. There are none at the end of the file.
#[derive(Default)]
pub(crate) struct Batch {
    pub(crate) pieces: Vec<Piece>,
    /// What stopped the reading after those pieces, if anything did.
    pub(crate) error: Option<io::Error>,
}

/// Reads a file as pieces. It is JSON Lines if its first line is a whole value, or if it is not
/// JSON as a whole and a later line is an object.
pub(crate) struct Pieces<R> {
    /// What was read before the file turned out to be JSON Lines.
    read_ahead: Cursor<Vec<u8>>,
    reader: BufReader<R>,
    lines_read: usize,
    is_json_lines: bool,
}

impl<R: Read> Pieces<R> {
    pub(crate) fn new(reader: BufReader<R>) -> Self {
        Self { read_ahead: Cursor::default(), reader, lines_read: 0, is_json_lines: false }
    }

    pub(crate) fn next_batch(&mut self) -> Batch {
        let mut batch = Batch::default();
        let mut size = 0;
        loop {
            match self.next_piece() {
                Ok(Some(piece)) => {
                    size += piece.bytes.len().max(MIN_PIECE_BYTES);
                    batch.pieces.push(piece);
                }
                Ok(None) => break,
                Err(error) => {
                    batch.error = Some(error);
                    break;
                }
            }
            // With nothing buffered, the next read may block on a pipe. Do not wait for it.
            if size >= BATCH_BYTES || !self.has_buffered() {
                break;
            }
        }
        batch
    }

    fn has_buffered(&self) -> bool {
        !self.reader.buffer().is_empty()
            || self.read_ahead.position() < self.read_ahead.get_ref().len() as u64
    }

    fn next_piece(&mut self) -> io::Result<Option<Piece>> {
        // One byte over the limit is allowed, so reading all of it shows a piece to be too long.
        let source = (&mut self.read_ahead).chain(&mut self.reader);
        let mut reader = source.take(MAX_DOCUMENT_BYTES as u64 + 1);

        // Read through the first line that is not blank.
        let mut bytes = Vec::new();
        loop {
            let line_start = bytes.len();
            let length = reader.read_until(b'\n', &mut bytes)?;
            let is_too_long = reader.limit() == 0;
            if length == 0 && !is_too_long {
                return Ok(None);
            }
            self.lines_read += 1;
            let is_blank = bytes[line_start..].trim_ascii().is_empty();
            if is_too_long || !is_blank {
                break;
            }
        }

        if !self.is_json_lines && is_one_value(&bytes) {
            self.is_json_lines = true;
        }
        if !self.is_json_lines {
            // This is a value over several lines, or else JSON Lines with a damaged first line.
            let first_line_end = bytes.len();
            reader.read_to_end(&mut bytes)?;
            let mut later_lines = bytes[first_line_end..].split(|&byte| byte == b'\n');
            if later_lines.any(is_object) && !is_json(&bytes) {
                self.read_ahead = Cursor::new(bytes.split_off(first_line_end));
                self.is_json_lines = true;
                return Ok(Some(Piece { line: Some(self.lines_read), bytes }));
            }
        }

        if reader.limit() == 0 {
            let limit = MAX_DOCUMENT_BYTES >> 20;
            let reason = format!("over {limit} MiB in one piece; put many documents in JSON Lines");
            return Err(io::Error::other(reason));
        }
        let line = self.is_json_lines.then_some(self.lines_read);
        Ok(Some(Piece { line, bytes }))
    }
}

/// An indented object does not count, because it is part of a larger value.
fn is_object(line: &[u8]) -> bool {
    line.starts_with(b"{") && is_one_value(line)
}

fn is_one_value(bytes: &[u8]) -> bool {
    serde_json::from_slice::<IgnoredAny>(bytes).is_ok()
}

/// Whether `bytes` is any number of whole values.
fn is_json(bytes: &[u8]) -> bool {
    let mut values = serde_json::Deserializer::from_slice(bytes).into_iter::<IgnoredAny>();
    values.all(|value| value.is_ok())
}
