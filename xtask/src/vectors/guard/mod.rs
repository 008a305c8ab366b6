//! `guard-acceptance.json`: each case is a sound exchange with at most one fault put into it.

mod case;
mod fetches;
mod keys;
mod receipts;

use serde_json::{Value, json};

pub(super) fn suite() -> Value {
    let groups = [
        receipts::decisions(),
        receipts::scope(),
        receipts::operations(),
        receipts::times(),
        receipts::integrity(),
        receipts::form(),
        receipts::service(),
        keys::issuers(),
        fetches::redirects(),
        fetches::methods(),
        fetches::headers(),
        fetches::urls(),
        fetches::secrets(),
    ];
    json!({
        "kind": "crawlcheck-guard-acceptance",
        "v": 1,
        "suite_version": "1.0.0",
        "how": "Each case serves a key directory, a preflight reply and perhaps some sites, calls a fresh guard \
                with request, and compares what it does with expect. docs/vectors.md describes every member. \
                Each test key's seed is the SHA-256 of 'crawlcheck test key: NAME'.",
        "now": case::at(0),
        "nonce": case::NONCE,
        "directory": keys::directory([]),
        "cases": groups.into_iter().flatten().collect::<Vec<_>>(),
    })
}
