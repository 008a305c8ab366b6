//! A response's body, as text that a model or a person can read.

mod charset;
mod coding;
mod html;
mod markdown;

use http::header::{CONTENT_ENCODING, CONTENT_LENGTH, CONTENT_TYPE};
use http::{HeaderMap, HeaderName};
use public_http::{Body, Error};
use url::Url;

pub(crate) use coding::ACCEPTED_CODINGS;

/// The most that is read of a body, and the most that it may expand to at each later step.
const MAX_PAGE_BYTES: usize = 8 << 20;

/// How HTML is given.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Form {
    Markdown,
    Source,
}

pub(crate) struct Page {
    pub(crate) content: Content,
    /// Each reason why the content is not all that the site has.
    pub(crate) gaps: Vec<String>,
}

pub(crate) enum Content {
    Text(String),
    Binary { size: u64 },
}

impl Page {
    /// Reads as much of `body` as arrives in time and fits. Links are resolved against `url`.
    pub(crate) async fn read(headers: &HeaderMap, body: Body, url: &Url, form: Form) -> Self {
        let content_type = header(headers, CONTENT_TYPE).unwrap_or_default();
        let codings = header(headers, CONTENT_ENCODING).unwrap_or_default();
        let length = header(headers, CONTENT_LENGTH).and_then(|length| length.parse().ok());
        if let Some(size) = length
            && codings.is_empty()
            && Kind::of(&content_type) == Kind::Binary
        {
            return Self { content: Content::Binary { size }, gaps: Vec::new() };
        }

        let mut bytes = Vec::new();
        let gap = download(body, &mut bytes).await.err();
        let size = bytes.len() as u64;
        let gaps = Vec::from_iter(gap);
        let download = Download { bytes, content_type, codings, url: url.clone(), gaps };
        // Off the runtime's thread, so that a long page holds up no other call.
        match tokio::task::spawn_blocking(move || download.into_page(form)).await {
            Ok(page) => page,
            Err(cause) => Self { content: Content::Binary { size }, gaps: vec![cause.to_string()] },
        }
    }
}

/// Every value of the header `name`, joined as HTTP joins them.
pub(crate) fn header(headers: &HeaderMap, name: HeaderName) -> Option<String> {
    let values = headers.get_all(name).iter();
    let values: Vec<_> = values.map(|value| String::from_utf8_lossy(value.as_bytes())).collect();
    (!values.is_empty()).then(|| values.join(", "))
}

/// Fills `bytes`. The error says why they are not the whole body.
async fn download(mut body: Body, bytes: &mut Vec<u8>) -> Result<(), String> {
    loop {
        match body.chunk().await {
            Ok(Some(chunk)) => bytes.extend_from_slice(&chunk),
            Ok(None) => return Ok(()),
            Err(Error::Timeout) => return Err("the site was still sending at the timeout".into()),
            Err(cause) => return Err(cause.to_string()),
        }
        if bytes.len() > MAX_PAGE_BYTES {
            bytes.truncate(MAX_PAGE_BYTES);
            return Err(cut_short());
        }
    }
}

fn cut_short() -> String {
    format!("cut at {} MiB", MAX_PAGE_BYTES >> 20)
}

struct Download {
    bytes: Vec<u8>,
    content_type: String,
    codings: String,
    url: Url,
    gaps: Vec<String>,
}

impl Download {
    fn into_page(self, form: Form) -> Page {
        let Self { bytes, content_type, codings, url, mut gaps } = self;
        let size = bytes.len() as u64;
        let bytes = match coding::decode(bytes, &codings, &mut gaps) {
            Ok(bytes) => bytes,
            Err(cause) => {
                gaps.push(cause);
                return Page { content: Content::Binary { size }, gaps };
            }
        };

        let binary = Content::Binary { size: bytes.len() as u64 };
        let kind = match Kind::of(&content_type) {
            Kind::Binary => return Page { content: binary, gaps },
            Kind::Other if content_type.is_empty() && html::has_signature(&bytes) => Kind::Html,
            kind => kind,
        };
        let declared = charset::declared(&content_type, kind, &bytes);
        let (text, encoding, has_errors) = declared.decode(&bytes);
        // Sites mislabel files, and real pages hold the odd stray byte, but not both kinds of it.
        let has_nul = text.contains('\0');
        let is_binary =
            if kind == Kind::Other { has_nul || has_errors } else { has_nul && has_errors };
        if is_binary {
            return Page { content: binary, gaps };
        }
        if has_errors {
            gaps.push(format!("bytes that are not {} are shown as \u{fffd}", encoding.name()));
        }

        let text = if kind == Kind::Html && form == Form::Markdown {
            let document = html::parse(&text, &mut gaps);
            markdown::write(&document, &url, &mut gaps)
        } else {
            text.into_owned()
        };
        Page { content: Content::Text(text), gaps }
    }
}

/// What a media type says that a body is.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Html,
    Xml,
    Text,
    Binary,
    /// It counts as text only if all of it decodes.
    Other,
}

impl Kind {
    fn of(content_type: &str) -> Self {
        let essence = content_type.split([';', ',']).next().unwrap_or_default();
        let essence = essence.trim().to_ascii_lowercase();
        let (family, subtype) = essence.split_once('/').unwrap_or_default();
        let syntax = subtype.rsplit('+').next().unwrap_or_default();
        match (family, syntax) {
            _ if matches!(subtype, "html" | "xhtml+xml") => Self::Html,
            (_, "xml") => Self::Xml,
            ("text", _) | (_, "json" | "javascript" | "yaml") => Self::Text,
            ("image" | "audio" | "video" | "font", _) | (_, "pdf" | "zip" | "gzip" | "wasm") => {
                Self::Binary
            }
            _ => Self::Other,
        }
    }
}
