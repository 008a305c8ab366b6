//! Finds the documents in a file: one, an array of them, or JSON Lines.

use std::io::{self, BufRead, BufReader, Cursor, Read};

use crawlcheck_guard::MAX_DOCUMENT_BYTES;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;

/// Enough to keep every core busy, and little enough that memory stays flat.
const BATCH_BYTES: usize = 1 << 20;

/// Whole JSON values, still as bytes: a line of JSON Lines, or all of any other file.
pub(crate) struct Piece {
    /// The line's number, in JSON Lines.
    line: Option<usize>,
    bytes: Vec<u8>,
}

/// A document and its place. Where a piece stops being JSON, `text` says why.
pub(crate) struct Document<'a> {
    pub(crate) line: Option<usize>,
    /// Its number within its piece, if the piece has several.
    pub(crate) item: Option<usize>,
    pub(crate) text: serde_json::Result<&'a str>,
}

impl Piece {
    pub(crate) fn documents(&self) -> impl Iterator<Item = Document<'_>> {
        let mut texts = Vec::new();
        for value in serde_json::Deserializer::from_slice(&self.bytes).into_iter::<&RawValue>() {
            match value.map(RawValue::get) {
                Ok(text) if text.starts_with('[') => {
                    let items: Vec<&RawValue> =
                        serde_json::from_str(text).expect("an array that has just parsed");
                    texts.extend(items.into_iter().map(|item| Ok(item.get())));
                }
                other => texts.push(other),
            }
        }
        let several = texts.len() > 1;
        texts.into_iter().zip(1..).map(move |(text, item)| Document {
            line: self.line,
            item: several.then_some(item),
            text,
        })
    }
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

    /// The next pieces, or none at the end. An error follows the pieces that came before it.
    pub(crate) fn next_batch(&mut self) -> (Vec<Piece>, io::Result<()>) {
        let (mut batch, mut size) = (Vec::new(), 0);
        // An empty buffer may be a pipe that has paused, and what has come should not wait for it.
        while size == 0 || (size < BATCH_BYTES && self.has_buffered()) {
            match self.next_piece() {
                Ok(Some(piece)) => {
                    size += piece.bytes.len().max(1024);
                    batch.push(piece);
                }
                end => return (batch, end.map(drop)),
            }
        }
        (batch, Ok(()))
    }

    fn has_buffered(&self) -> bool {
        !self.reader.buffer().is_empty()
            || self.read_ahead.position() < self.read_ahead.get_ref().len() as u64
    }

    fn next_piece(&mut self) -> io::Result<Option<Piece>> {
        let mut bytes = Vec::new();
        let mut reader =
            (&mut self.read_ahead).chain(&mut self.reader).take(MAX_DOCUMENT_BYTES as u64 + 1);
        loop {
            let start = bytes.len();
            if reader.read_until(b'\n', &mut bytes)? == 0 && reader.limit() > 0 {
                return Ok(None);
            }
            self.lines_read += 1;
            if reader.limit() == 0 || !bytes[start..].trim_ascii().is_empty() {
                break;
            }
        }
        self.is_json_lines =
            self.is_json_lines || serde_json::from_slice::<IgnoredAny>(&bytes).is_ok();
        if !self.is_json_lines {
            let first_line = bytes.len();
            reader.read_to_end(&mut bytes)?;
            if bytes[first_line..].split(|&byte| byte == b'\n').any(is_object) && !is_json(&bytes) {
                self.read_ahead = Cursor::new(bytes.split_off(first_line));
                self.is_json_lines = true;
                return Ok(Some(Piece { line: Some(self.lines_read), bytes }));
            }
        }
        if reader.limit() == 0 {
            let limit = MAX_DOCUMENT_BYTES >> 20;
            return Err(io::Error::other(format!(
                "over {limit} MiB in one piece; put many documents in JSON Lines"
            )));
        }
        Ok(Some(Piece { line: self.is_json_lines.then_some(self.lines_read), bytes }))
    }
}

/// An indented line is part of a larger value.
fn is_object(line: &[u8]) -> bool {
    line.starts_with(b"{") && serde_json::from_slice::<IgnoredAny>(line).is_ok()
}

fn is_json(bytes: &[u8]) -> bool {
    serde_json::Deserializer::from_slice(bytes).into_iter::<IgnoredAny>().all(|value| value.is_ok())
}
