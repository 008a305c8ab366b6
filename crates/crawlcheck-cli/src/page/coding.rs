//! Content codings, undone within a limit so that a small body cannot fill the memory.

use std::io::{self, Read};

use flate2::read::{MultiGzDecoder, ZlibDecoder};
use ruzstd::decoding::StreamingDecoder;

use super::{MAX_PAGE_BYTES, cut_short};

/// The value of `Accept-Encoding`.
pub(crate) const ACCEPTED_CODINGS: &str = "gzip, deflate, br, zstd";

const MAX_CODINGS: usize = 4;

/// RFC 9659 §3.
const MAX_ZSTD_WINDOW: u64 = 8 << 20;

/// The first byte of large-window Brotli, which is not RFC 7932's and may need a gibibyte.
const LARGE_WINDOW_BROTLI: u8 = 0x11;

/// Undoes each of `codings`, a `Content-Encoding`. What stops short is kept, and noted in `gaps`.
pub(super) fn decode(
    mut bytes: Vec<u8>,
    codings: &str,
    gaps: &mut Vec<String>,
) -> Result<Vec<u8>, String> {
    let codings = codings.to_ascii_lowercase();
    let mut codings: Vec<_> = codings.split(',').map(str::trim).collect();
    codings.retain(|coding| !matches!(*coding, "" | "identity"));
    if bytes.is_empty() {
        return Ok(bytes);
    }
    if codings.len() > MAX_CODINGS {
        return Err(format!("the body has more than {MAX_CODINGS} content codings"));
    }

    for coding in codings.into_iter().rev() {
        let mut decoded = Vec::new();
        if let Err(cause) = undo(coding, &bytes, &mut decoded) {
            let fault = format!("the content coding {coding:?} cannot be undone: {cause}");
            if decoded.is_empty() {
                return Err(fault);
            }
            gaps.push(fault);
        }
        if decoded.len() > MAX_PAGE_BYTES {
            decoded.truncate(MAX_PAGE_BYTES);
            gaps.push(cut_short());
        }
        bytes = decoded;
    }
    Ok(bytes)
}

fn undo(coding: &str, mut bytes: &[u8], decoded: &mut Vec<u8>) -> io::Result<()> {
    match coding {
        "gzip" | "x-gzip" => append(MultiGzDecoder::new(bytes), decoded),
        "deflate" => append(ZlibDecoder::new(bytes), decoded),
        "br" if bytes.first() == Some(&LARGE_WINDOW_BROTLI) => {
            Err(io::Error::other("its window is too large"))
        }
        "br" => append(brotli_decompressor::Decompressor::new(bytes, 32 << 10), decoded),
        "zstd" => {
            while !bytes.is_empty() && decoded.len() <= MAX_PAGE_BYTES {
                let frame = StreamingDecoder::new_with_max_window_size(&mut bytes, MAX_ZSTD_WINDOW);
                append(frame.map_err(io::Error::other)?, decoded)?;
            }
            Ok(())
        }
        _ => Err(io::Error::other("it is not a known one")),
    }
}

/// Stops one byte past the limit, so that the caller can tell that there was more.
fn append(decoder: impl Read, decoded: &mut Vec<u8>) -> io::Result<()> {
    let room = MAX_PAGE_BYTES + 1 - decoded.len();
    decoder.take(room as u64).read_to_end(decoded).map(drop)
}
