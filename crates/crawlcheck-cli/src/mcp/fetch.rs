//! The `fetch` tool.

use std::collections::BTreeMap;
use std::sync::Arc;

use cli_support::agent::{Person, Refused};
use crawlcheck_guard::{Fetch, Method, Operation, Pending, Sha256Digest, SiteUrl};
use http::header::{ACCEPT_ENCODING, CONTENT_TYPE, LINK, LOCATION, RANGE, RETRY_AFTER};
use http::{HeaderMap, HeaderName, HeaderValue};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Tools;
use crate::asker::{Arrived, Asker, Observed};
use crate::operation;
use crate::page::{self, ACCEPTED_CODINGS, Content, Form, Page};

pub(super) const DESCRIPTION: &str = "Requests a URL and returns the response as text, with HTML \
    as Markdown. A long one comes 20,000 characters at a time: call again with its next_offset as \
    offset. CrawlCheck is asked before the request and before each redirect: to read for GET and \
    HEAD, and otherwise to transact.";

/// More than this at once would crowd everything else out of a model's context.
const REPLY_CHARACTERS: usize = 20_000;
const MAX_HEADER_CHARACTERS: usize = 4_000;

/// The response headers that tell a model what to do next.
const SHOWN_HEADERS: [HeaderName; 3] = [LINK, LOCATION, RETRY_AFTER];

/// There is no `action`: a model could otherwise pass a purchase off as reading.
#[derive(Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Arguments {
    /// The http or https URL.
    url: String,
    /// GET, HEAD, POST, PUT, PATCH, DELETE or OPTIONS. The default is GET, or POST with a body.
    method: Option<String>,
    /// Request headers. They are not passed on to another origin.
    headers: Option<BTreeMap<String, String>>,
    /// The request's body.
    body: Option<String>,
    /// Return HTML as its source, and not as Markdown.
    raw: Option<bool>,
    /// Go on from this character of the response already fetched. Nothing is sent to the site.
    offset: Option<usize>,
}

/// One part of a response.
#[derive(Serialize)]
pub(super) struct Reply {
    #[serde(flatten)]
    head: Head,
    #[serde(flatten)]
    part: Part,
}

#[derive(Clone, Serialize)]
struct Head {
    url: SiteUrl,
    status: u16,
    content_type: Option<String>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    headers: BTreeMap<String, String>,
    /// Why even all the parts together are not the whole body.
    #[serde(skip_serializing_if = "Option::is_none")]
    incomplete: Option<String>,
    receipts_sha256: Vec<Sha256Digest>,
    #[serde(skip_serializing_if = "Option::is_none")]
    observed: Option<Observed>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Part {
    Text {
        body: String,
        total_characters: usize,
        #[serde(skip_serializing_if = "Option::is_none")]
        next_offset: Option<usize>,
    },
    Binary {
        binary: bool,
        size: u64,
    },
}

/// A request, and all that came of it.
pub(super) struct Exchange {
    sent: Sent,
    head: Head,
    content: Content,
}

/// A call's arguments, once they have been checked.
#[derive(Clone)]
struct Sent {
    method: Method,
    url: SiteUrl,
    headers: Option<BTreeMap<String, String>>,
    body: Option<String>,
    form: Form,
}

pub(super) async fn fetch(
    tools: Tools,
    arguments: Arguments,
    person: Person,
) -> Result<Reply, Refused> {
    let sent = Sent::new(arguments.clone())?;
    if let Some(offset @ 1..) = arguments.offset {
        let kept = tools.pages.newest(|exchange| exchange.is_meant_by(&arguments, &sent));
        return kept.ok_or_else(not_kept)?.reply(offset);
    }

    let exchange = person.until_cancelled(request(&tools, sent, &person)).await?;
    let reply = exchange.reply(0);
    tools.pages.keep(Arc::new(exchange));
    reply
}

async fn request(tools: &Tools, sent: Sent, person: &Person) -> Result<Exchange, Refused> {
    let fetch = sent.to_fetch()?.allow_warn(tools.allow_warn);
    let shown = sent.clone();
    let guard = person.confirming_with(&tools.guard, move |pending| shown.details(pending));
    let Arrived { url, response, receipts, observed } =
        Asker::new(guard, tools.observe).fetch(fetch).await?;

    let page = Page::read(&response.headers, response.body, url.as_url(), sent.form).await;
    let mut headers = BTreeMap::new();
    for name in SHOWN_HEADERS {
        if let Some(value) = shown_header(&response.headers, name.clone()) {
            headers.insert(name.to_string(), value);
        }
    }
    let head = Head {
        url,
        status: response.status.as_u16(),
        content_type: shown_header(&response.headers, CONTENT_TYPE),
        headers,
        incomplete: (!page.gaps.is_empty()).then(|| page.gaps.join("; ")),
        receipts_sha256: receipts,
        observed,
    };
    Ok(Exchange { sent, head, content: page.content })
}

fn shown_header(headers: &HeaderMap, name: HeaderName) -> Option<String> {
    let mut value = page::header(headers, name)?;
    if let Some((end, _)) = value.char_indices().nth(MAX_HEADER_CHARACTERS) {
        value.replace_range(end.., "…");
    }
    Some(value)
}

fn not_kept() -> Refused {
    Refused::new(
        "page_not_kept",
        "no response to this request is kept, and an offset never sends one",
        "Call with no offset to make the request, unless it has already had its effect.",
    )
}

impl Exchange {
    /// Roughly the memory that it takes.
    pub(super) fn size(&self) -> usize {
        let sent = self.sent.body.as_ref().map_or(0, String::len);
        match &self.content {
            Content::Text(text) => sent + text.len(),
            Content::Binary { .. } => sent,
        }
    }

    /// Whether a call that goes on means this exchange. It need repeat only the URL, as it was
    /// asked for or as it answered, but all that it does repeat must match.
    fn is_meant_by(&self, given: &Arguments, read: &Sent) -> bool {
        let sent = &self.sent;
        (read.url == sent.url || read.url == self.head.url)
            && (given.method.is_none() || read.method == sent.method)
            && (given.headers.is_none() || read.headers == sent.headers)
            && (given.body.is_none() || read.body == sent.body)
            && (given.raw.is_none() || read.form == sent.form)
    }

    fn reply(&self, offset: usize) -> Result<Reply, Refused> {
        let part = match &self.content {
            Content::Text(text) => Part::of(text, offset)?,
            &Content::Binary { size } => Part::Binary { binary: true, size },
        };
        Ok(Reply { head: self.head.clone(), part })
    }
}

impl Part {
    fn of(text: &str, offset: usize) -> Result<Self, Refused> {
        let total_characters = text.chars().count();
        if offset > total_characters {
            let reason = format!("the response has only {total_characters} characters");
            return Err(Refused::invalid_arguments(reason));
        }
        let body = text.chars().skip(offset).take(REPLY_CHARACTERS).collect();
        let next_offset = Some(offset + REPLY_CHARACTERS).filter(|&next| next < total_characters);
        Ok(Self::Text { body, total_characters, next_offset })
    }
}

impl Sent {
    fn new(arguments: Arguments) -> Result<Self, Refused> {
        let Arguments { url, method, headers, body, raw, offset: _ } = arguments;
        let method = match &method {
            Some(name) => operation::method(name).map_err(Refused::invalid_arguments)?,
            None => operation::default_method(body.is_some()),
        };
        let form = if raw == Some(true) { Form::Source } else { Form::Markdown };
        Ok(Self { method, url: url.parse()?, headers, body, form })
    }

    fn to_fetch(&self) -> Result<Fetch, Refused> {
        let mut fetch = Fetch::new(self.method, self.url.clone());
        if let Some(body) = &self.body {
            fetch = fetch.body(body.clone());
        }
        let mut may_compress = self.method != Method::Head;
        for (name, value) in self.headers.iter().flatten() {
            let invalid =
                || Refused::invalid_arguments(format!("header {name:?} is not valid HTTP"));
            let header_name: HeaderName = name.parse().map_err(|_| invalid())?;
            let header_value = value.parse().map_err(|_| invalid())?;
            // A range of compressed bytes could not be undone.
            may_compress &= header_name != ACCEPT_ENCODING && header_name != RANGE;
            fetch = fetch.header(header_name, header_value);
        }
        if may_compress {
            fetch = fetch.header(ACCEPT_ENCODING, HeaderValue::from_static(ACCEPTED_CODINGS));
        }
        Ok(fetch)
    }

    /// The headers and the whole body that would go with the hop that `pending` is about.
    fn details(&self, pending: &Pending) -> String {
        let Some(Operation::Http { method, url }) = pending.request().operation() else {
            return String::new();
        };
        let mut details = String::new();
        if let Some(headers) = &self.headers
            && url.as_url().origin() == self.url.as_url().origin()
        {
            details += &format!("Its headers are {headers:?}. ");
        }
        // A redirect keeps the body exactly when it keeps the method.
        if let Some(body) = &self.body
            && *method == self.method
        {
            details += &format!("Its body, of {} bytes, is: {body} ", body.len());
        }
        details
    }
}
