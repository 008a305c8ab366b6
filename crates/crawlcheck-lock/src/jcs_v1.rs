//! The `jcs_v1` digests, of each tool and of the whole list (spec §11).
//!
//! A definition is hashed as it is walked, so that a large one is never copied.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use canonical_jose::{Json, Sha256Digest, Sha256Hasher};
use serde::{Deserialize, Serialize};

use crate::tools::Definition;

const ALGORITHM: &str = "jcs-v1";
const SPEC: &str = "https://crawlcheck.io/spec/mcp-lockfile#jcs-v1";

/// A tool's contract is these members, and its extras are all the rest.
const CONTRACT_MEMBERS: [&str; 4] = ["name", "description", "inputSchema", "outputSchema"];

/// CrawlCheck's digest of a tool's extras looks no deeper.
const EXTRAS_DEPTH: usize = 12;

/// The whole list's digest takes in this much of one tool's extras, and of all tools' together.
const MAX_EXTRAS_BYTES: usize = 16_384;
const MAX_TOTAL_EXTRAS_BYTES: usize = 262_144;

/// A lock's `jcs_v1` member.
///
/// Only the rows are compared, because large extras can change without moving `extras_sha256`. The
/// other members are for CrawlCheck's SDKs, which without them fall back to weaker digests.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Block {
    #[serde(skip_serializing_if = "Option::is_none")]
    alg: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    spec: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) count: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tools_sha256: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    extras_sha256: Option<String>,
    pub(crate) tools: Vec<Row>,
}

impl Block {
    pub(crate) fn of(tools: &[Definition<'_>]) -> Self {
        let mut rows: Vec<_> = tools.iter().map(Row::of).collect();
        rows.sort();
        Self {
            alg: Some(ALGORITHM.into()),
            spec: Some(SPEC.into()),
            count: Some(tools.len()),
            tools_sha256: Some(contracts_digest(tools)),
            extras_sha256: Some(extras_digest(tools)),
            tools: rows,
        }
    }
}

/// One tool's two digests.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Row {
    pub(crate) name: String,
    pub(crate) contract: Sha256Digest,
    pub(crate) extras: Sha256Digest,
}

impl Row {
    pub(crate) fn of(tool: &Definition<'_>) -> Self {
        let mut contract = Sha256Hasher::default();
        write_contract(tool, &mut |piece| contract.update(piece));
        let mut extras = Sha256Hasher::default();
        write_extras(tool, &mut |piece| extras.update(piece));
        Self { name: tool.name.into(), contract: contract.finish(), extras: extras.finish() }
    }
}

/// The digest of the array of contracts, in order of name and then of their own text.
fn contracts_digest(tools: &[Definition<'_>]) -> String {
    let mut tools = tools.to_vec();
    tools.sort_by(|left, right| utf16_order(left.name, right.name));
    for namesakes in tools.chunk_by_mut(|left, right| left.name == right.name) {
        namesakes.sort_by_cached_key(|tool| {
            let mut text = String::new();
            write_contract(tool, &mut |piece| text.push_str(piece));
            text
        });
    }

    let mut hasher = Sha256Hasher::default();
    hasher.update("[");
    for (index, tool) in tools.iter().enumerate() {
        if index > 0 {
            hasher.update(",");
        }
        write_contract(tool, &mut |piece| hasher.update(piece));
    }
    hasher.update("]");
    in_base64(hasher.finish())
}

/// The digest of each name's extras, as far as they fit. It is empty if no tool has any.
fn extras_digest(tools: &[Definition<'_>]) -> String {
    // The map visits names in code point order. Of two tools with one name, the later wins.
    let mut with_extras = BTreeMap::new();
    for tool in tools {
        if extra_members(tool).next().is_some() {
            with_extras.insert(replace_nul(tool.name), tool);
        }
    }
    if with_extras.is_empty() {
        return String::new();
    }

    let mut omitted = Vec::new();
    let mut oversized = Vec::new();
    let mut included = Vec::new();
    let mut total = 0;
    for (name, tool) in &with_extras {
        let mut size = 0;
        write_extras(tool, &mut |piece| size += piece.len());
        if size > MAX_EXTRAS_BYTES {
            oversized.push((name.as_ref(), size.to_string()));
        } else if total + size > MAX_TOTAL_EXTRAS_BYTES {
            omitted.push(quoted(name));
        } else {
            let mut text = String::new();
            write_extras(tool, &mut |piece| text.push_str(piece));
            included.push((name.as_ref(), text));
            total += size;
        }
    }

    let mut members = vec![("tools", canonical_object(included))];
    if !oversized.is_empty() {
        members.push(("oversized", canonical_object(oversized)));
    }
    if !omitted.is_empty() {
        members.push(("omitted", format!("[{}]", omitted.join(","))));
    }
    in_base64(Sha256Digest::of(canonical_object(members)))
}

fn write_contract(tool: &Definition<'_>, sink: &mut impl FnMut(&str)) {
    let schema = |name| tool.json.get(name).filter(|schema| schema.member_count().is_some());

    sink(r#"{"description":"#);
    match tool.json.get("description") {
        Some(description) if description.as_str().is_some() => description.write_canonical(sink),
        _ => sink(r#""""#),
    }
    sink(r#","inputSchema":"#);
    match schema("inputSchema") {
        Some(schema) => schema.write_canonical(sink),
        None => sink("{}"),
    }
    sink(r#","name":"#);
    sink(&quoted(tool.name));
    if let Some(schema) = schema("outputSchema") {
        sink(r#","outputSchema":"#);
        schema.write_canonical(sink);
    }
    sink("}");
}

fn extra_members<'j>(tool: &Definition<'j>) -> impl Iterator<Item = (&'j str, &'j Json<'j>)> {
    let members = tool.json.members().into_iter().flatten();
    members.filter(|(name, _)| !CONTRACT_MEMBERS.contains(name))
}

fn write_extras(tool: &Definition<'_>, sink: &mut impl FnMut(&str)) {
    write_cleaned_object(extra_members(tool), 0, sink);
}

/// Writes what CrawlCheck hashes of an extra: no NUL, and nothing below [`EXTRAS_DEPTH`].
fn write_cleaned(value: &Json<'_>, depth: usize, sink: &mut impl FnMut(&str)) {
    if depth > EXTRAS_DEPTH {
        sink(r#""…""#);
    } else if let Some(members) = value.members() {
        write_cleaned_object(members, depth, sink);
    } else if let Some(items) = value.as_array() {
        sink("[");
        for (index, item) in items.iter().enumerate() {
            if index > 0 {
                sink(",");
            }
            write_cleaned(item, depth + 1, sink);
        }
        sink("]");
    } else if let Some(text) = value.as_str() {
        sink(&quoted(&replace_nul(text)));
    } else {
        value.write_canonical(sink);
    }
}

fn write_cleaned_object<'j>(
    members: impl Iterator<Item = (&'j str, &'j Json<'j>)>,
    depth: usize,
    sink: &mut impl FnMut(&str),
) {
    // Replacing a NUL can move a name, or make it another's. Then the later member wins.
    let mut members: Vec<_> = members.map(|(name, value)| (replace_nul(name), value)).collect();
    members.sort_by(|(left, _), (right, _)| utf16_order(left, right));

    sink("{");
    for (index, namesakes) in members.chunk_by(|(left, _), (right, _)| left == right).enumerate() {
        let (name, value) = &namesakes[namesakes.len() - 1];
        if index > 0 {
            sink(",");
        }
        sink(&quoted(name));
        sink(":");
        write_cleaned(value, depth + 1, sink);
    }
    sink("}");
}

/// The canonical object of `members`, whose values are canonical text already.
fn canonical_object(mut members: Vec<(&str, String)>) -> String {
    members.sort_by(|(left, _), (right, _)| utf16_order(left, right));
    let mut pairs = Vec::new();
    for (name, value) in members {
        pairs.push(format!("{}:{value}", quoted(name)));
    }
    format!("{{{}}}", pairs.join(","))
}

fn utf16_order(left: &str, right: &str) -> Ordering {
    left.encode_utf16().cmp(right.encode_utf16())
}

/// serde_json escapes exactly what RFC 8785 asks for.
fn quoted(text: &str) -> String {
    serde_json::to_string(text).expect("a string serialises")
}

fn replace_nul(text: &str) -> Cow<'_, str> {
    if text.contains('\0') { text.replace('\0', "\u{fffd}").into() } else { text.into() }
}

/// The two digests of the whole list are written so, unlike every other.
fn in_base64(digest: Sha256Digest) -> String {
    format!("sha256-{}", BASE64_STANDARD.encode(digest.as_bytes()))
}
