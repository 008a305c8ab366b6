//! Reading every page of a server's `tools/list`.

use std::collections::HashSet;

use canonical_jose::Json;
use serde_json::value::RawValue;

use super::message::{Id, Members, Message, Outcome};
use crate::{MAX_TOOLS, next_cursor};

pub(super) const LIST: &str = "tools/list";
pub(super) const LIST_CHANGED: &str = "notifications/tools/list_changed";

const MAX_PAGES: usize = 1000;
const MAX_LIST_BYTES: usize = 8 << 20;

/// A list that changes while it is read is read again, but not for ever.
const MAX_ATTEMPTS: u32 = 3;

/// Why a server's tools could not be read.
#[derive(Debug, Clone, thiserror::Error)]
#[non_exhaustive]
pub enum ListFault {
    /// The server answered with this JSON-RPC error.
    #[error("the server answered {0}")]
    Refused(Box<RawValue>),
    /// The answer is not a list of named tools in strict JSON, for this reason.
    #[error("the list is malformed: {0}")]
    Malformed(String),
    /// A cursor came twice, or there are over 1,000 pages.
    #[error("the list's pages do not end")]
    Endless,
    /// The pages come to over 8 MiB, or to more tools than a lock can hold.
    #[error("the list is over {} MiB or {MAX_TOOLS} tools", MAX_LIST_BYTES >> 20)]
    TooLarge,
    /// Two tools have this name, so a call could reach either.
    #[error("two tools are named {0:?}")]
    RepeatedName(String),
    /// The server did not answer in time.
    #[error("the server did not list its tools in time")]
    Timeout,
}

/// One reading of the list, under way.
#[derive(Debug)]
pub(super) struct Listing {
    /// Tells this listing's requests from those of one that was given up.
    serial: u64,
    meta: Members,
    requests: u32,
    attempts: u32,
    has_changed: bool,
    pages: Pages,
}

#[derive(Debug, Default)]
struct Pages {
    definitions: Vec<Box<RawValue>>,
    cursors: HashSet<String>,
    bytes: usize,
}

pub(super) enum Progress {
    Ask(Message),
    Done(Listed),
}

/// A whole list.
pub(super) struct Listed {
    pub(super) definitions: Vec<Box<RawValue>>,
    /// What the last page says beside its tools, such as how long it may be cached.
    pub(super) about: Members,
    /// Whether the server announced a change even during the last attempt.
    pub(super) is_stale: bool,
}

impl Listing {
    /// A listing whose requests carry `meta`, and its first request.
    pub(super) fn start(serial: u64, meta: Members) -> (Self, Message) {
        let pages = Pages::default();
        let mut listing =
            Self { serial, meta, requests: 0, attempts: 1, has_changed: false, pages };
        let request = listing.request(None);
        (listing, request)
    }

    /// The id of the request that is with the server.
    pub(super) fn awaited(&self) -> Id {
        Id::Text(format!("crawlcheck-list-{}-{}", self.serial, self.requests))
    }

    pub(super) fn note_change(&mut self) {
        self.has_changed = true;
    }

    /// Takes the response to the awaited request.
    pub(super) fn advance(&mut self, outcome: Outcome) -> Result<Progress, ListFault> {
        if self.has_changed && self.attempts < MAX_ATTEMPTS {
            self.has_changed = false;
            self.attempts += 1;
            self.pages = Pages::default();
            return Ok(Progress::Ask(self.request(None)));
        }
        let result = outcome.map_err(ListFault::Refused)?;
        if let Some(cursor) = self.pages.add(&result)? {
            return Ok(Progress::Ask(self.request(Some(cursor))));
        }
        Ok(Progress::Done(Listed {
            definitions: std::mem::take(&mut self.pages.definitions),
            about: Members::of(&result).only(&["resultType", "ttlMs", "cacheScope", "_meta"]),
            is_stale: self.has_changed,
        }))
    }

    fn request(&mut self, cursor: Option<String>) -> Message {
        let mut params = Members::default();
        if let Some(cursor) = cursor {
            params.set("cursor", &cursor);
        }
        if !self.meta.is_empty() {
            params.set("_meta", &self.meta);
        }
        self.requests += 1;
        Message::request(self.awaited(), LIST, &params)
    }
}

impl Pages {
    /// Keeps a page's tools, and returns the cursor of the next page.
    fn add(&mut self, result: &RawValue) -> Result<Option<String>, ListFault> {
        self.bytes += result.get().len();
        if self.bytes > MAX_LIST_BYTES {
            return Err(ListFault::TooLarge);
        }
        let page = strict(result)?;
        let Some(tools) = Members::of(result).get::<Vec<Box<RawValue>>>("tools") else {
            return Err(ListFault::Malformed("it has no array of tools".into()));
        };
        self.definitions.extend(tools);
        if self.definitions.len() > MAX_TOOLS {
            return Err(ListFault::TooLarge);
        }

        let cursor = match next_cursor(&page).map(Json::as_str) {
            None | Some(Some("")) => return Ok(None),
            Some(Some(cursor)) => cursor,
            Some(None) => return Err(ListFault::Malformed("its cursor is not text".into())),
        };
        let is_new = self.cursors.insert(cursor.into());
        if !is_new || self.cursors.len() >= MAX_PAGES {
            return Err(ListFault::Endless);
        }
        Ok(Some(cursor.into()))
    }
}

impl Listed {
    /// The definitions as they will be hashed, each with a name of its own.
    pub(super) fn parse(&self) -> Result<Vec<Json<'_>>, ListFault> {
        let mut names = HashSet::new();
        let mut parsed = Vec::new();
        for definition in &self.definitions {
            let tool = strict(definition)?;
            let Some(name) = tool.get("name").and_then(Json::as_str) else {
                return Err(ListFault::Malformed("a tool has no name".into()));
            };
            if !names.insert(name.to_owned()) {
                return Err(ListFault::RepeatedName(name.into()));
            }
            parsed.push(tool);
        }
        Ok(parsed)
    }
}

fn strict(json: &RawValue) -> Result<Json<'_>, ListFault> {
    Json::parse(json.get().as_bytes()).map_err(|cause| ListFault::Malformed(cause.to_string()))
}
