//! Parse, canonicalise and hash.

use anyhow::ensure;
use canonical_jose::{Json, Sha256Digest};
use serde_json::{Value, json};

use crate::guard::Exchange;
use crate::timing::{Row, Timer, side};

type Canonicalise = fn(&Value) -> serde_json::Result<Vec<u8>>;

const PEERS: [(&str, Canonicalise); 3] = [
    ("serde_jcs", serde_jcs::to_vec),
    ("serde_json_canonicalizer", serde_json_canonicalizer::to_vec),
    ("json-canon", json_canon::to_vec),
];

pub(crate) fn run(timer: &Timer) -> anyhow::Result<Vec<Row>> {
    let small = compare(&timer.finer(), &Exchange::new()?.receipt)?;
    Ok(vec![small, compare(timer, &list_of_about(1_000_000))?])
}

fn compare(timer: &Timer, text: &str) -> anyhow::Result<Row> {
    let expected = Json::parse(text.as_bytes())?.sha256();
    let agreed = move |digest| {
        ensure!(digest == expected, "the digests differ");
        Ok(())
    };
    let peers = PEERS.map(|(name, canonicalise)| {
        (name, side(move || agreed(Sha256Digest::of(canonicalise(&serde_json::from_str(text)?)?))))
    });
    let name = format!("canonical-json, {:.1} KB", text.len() as f64 / 1e3);
    timer.compare(&name, 5.0, side(move || agreed(Json::parse(text.as_bytes())?.sha256())), peers)
}

/// Like a long revocation list, with some doubles, escapes and text outside ASCII.
fn list_of_about(bytes: usize) -> String {
    let entry = |index: usize| {
        json!({
            "domain": format!("site-{index}.example"),
            "state": "revoked",
            "actions": ["connect", "transact"],
            "since": "2026-12-01T12:00:00.000Z",
            "score": index as f64 / 7.0,
            "observers": index % 13,
            "note": if index.is_multiple_of(8) { "said \"fermé\"\nat the door" } else { "no further detail" },
        })
    };
    let count = bytes / entry(1001).to_string().len();
    json!({ "kind": "list", "revoked": (0..count).map(entry).collect::<Vec<_>>() }).to_string()
}
