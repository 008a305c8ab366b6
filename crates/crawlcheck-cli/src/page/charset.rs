//! The character encoding that a response declares. Nothing is guessed.

use encoding_rs::{Encoding, UTF_8, WINDOWS_1252};
use scraper::node::Element;

use super::{Kind, html};

/// HTML asks for a declaration within 1,024 bytes, but browsers honour later ones.
const HEAD_BYTES: usize = 16 << 10;

/// What `Content-Type` declares, or else the document itself, or else UTF-8.
pub(super) fn declared(content_type: &str, kind: Kind, bytes: &[u8]) -> &'static Encoding {
    if let Some(encoding) = named_after("charset", content_type) {
        return encoding;
    }
    // Every byte is a character in this encoding, and a declaration is in ASCII.
    let head = &bytes[..bytes.len().min(HEAD_BYTES)];
    let (head, _) = WINDOWS_1252.decode_without_bom_handling(head);
    let inside = match kind {
        Kind::Html => in_meta(&head).or_else(|| in_xml_declaration(&head)),
        Kind::Xml => in_xml_declaration(&head),
        Kind::Text | Kind::Binary | Kind::Other => None,
    };
    // A document whose declaration could be read as ASCII is not in UTF-16, whatever it says.
    inside.map_or(UTF_8, Encoding::output_encoding)
}

fn in_meta(head: &str) -> Option<&'static Encoding> {
    let document = html::parse(head, &mut Vec::new());
    html::elements(&document, "meta").find_map(declared_by)
}

fn declared_by(meta: &Element) -> Option<&'static Encoding> {
    if let Some(label) = meta.attr("charset") {
        return Encoding::for_label_no_replacement(label.as_bytes());
    }
    if !meta.attr("http-equiv")?.eq_ignore_ascii_case("content-type") {
        return None;
    }
    named_after("charset", meta.attr("content")?)
}

fn in_xml_declaration(head: &str) -> Option<&'static Encoding> {
    let (declaration, _) = head.trim_start().strip_prefix("<?xml")?.split_once("?>")?;
    named_after("encoding", declaration)
}

/// The encoding in `parameter=label`, where the label may be quoted.
fn named_after(parameter: &str, text: &str) -> Option<&'static Encoding> {
    let text = text.to_ascii_lowercase();
    let (_, rest) = text.split_once(parameter)?;
    let value = rest.trim_start().strip_prefix('=')?.trim_start_matches([' ', '"', '\'']);
    let label = value.split([' ', '"', '\'', ';', ',']).next()?;
    Encoding::for_label_no_replacement(label.as_bytes())
}
