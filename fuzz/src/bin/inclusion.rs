//! A proof leads to the root that RFC 9162's recursive definition gives, and an answer is proven
//! only by such a proof.
//!
//! The input is `INDEX SIZE LENGTH`, or a resolve answer. That is signed first, with its log head,
//! and with its own leaf in place of each `LEAF`.
#![no_main]

use std::sync::LazyLock;

use canonical_jose::{PrivateKey, Sha256Digest};
use chrono::DateTime;
use crawlcheck_conformance::issuer::{sign, test_key, test_keys};
use crawlcheck_guard::{Inclusion, InclusionProof, Json, Keys, Refusal, Unverified};
use fuzz::NOW;
use regex_lite::Regex;
use serde_json::{Value, from_value, json};

static KEY: LazyLock<PrivateKey> = LazyLock::new(|| test_key("documents"));
static KEYS: LazyLock<Keys> = LazyLock::new(test_keys);
static DIGEST: LazyLock<Regex> = LazyLock::new(|| Regex::new("[0-9a-f]{64}").unwrap());

/// A tree splits at the largest power of two below its size, and a path ends with the other part.
fn root(leaf: Sha256Digest, index: u64, size: u64, path: &[Sha256Digest]) -> Option<Sha256Digest> {
    if size <= 1 {
        return (index < size && path.is_empty()).then_some(leaf);
    }
    let split = 1 << (size - 1).ilog2();
    let (&other, below) = path.split_last()?;
    let (left, right) = if index < split {
        (root(leaf, index, split, below)?, other)
    } else {
        (other, root(leaf, index - split, size - split, below)?)
    };
    Some(Sha256Digest::of([&[1][..], left.as_bytes(), right.as_bytes()].concat()))
}

fn proof(index: u64, size: u64, length: u64) {
    let leaf = Sha256Digest::of("leaf");
    let path: Vec<_> =
        (0..length % 70).map(|level| Sha256Digest::of(level.to_be_bytes())).collect();
    let expected = root(leaf, index, size, &path);
    assert_eq!(InclusionProof { index, size, path }.root(leaf), expected);
}

/// The answer's claim, and what came of verifying it.
fn verify(text: &str) -> Option<(Value, Result<Option<Inclusion>, Refusal>)> {
    Json::parse(text.as_bytes()).ok()?;
    let mut answer: Value = serde_json::from_str(text).ok().filter(Value::is_object)?;
    if let Some(head) = answer.pointer_mut("/transparency/sth").filter(|head| head.is_object()) {
        *head = json!(sign(&KEY, &*head));
    }
    let signed = serde_json::to_vec(&sign(&KEY, &answer)).unwrap();
    let now = DateTime::from_timestamp(NOW, 0).unwrap();
    let verified = Unverified::parse(&signed).and_then(|document| document.verify(&KEYS, now));
    Some((answer["transparency"].take(), verified.map(|document| document.inclusion())))
}

fn answer(text: &str) -> Option<()> {
    // A wrong leaf is refused with the right one.
    let refusal = verify(text)?.1.err()?.to_string();
    let leaf = DIGEST.find(&refusal)?.as_str();
    let (claim, outcome) = verify(&text.replace("LEAF", leaf))?;
    if let Ok(Some(Inclusion::Proven { batch })) = outcome {
        let number = |value: &Value| value.as_f64().unwrap() as u64;
        let head = &claim["sth"];
        let path: Vec<_> = from_value(claim["path"].clone()).unwrap();
        let leaf = from_value(claim["leaf_hash"].clone()).unwrap();
        let found = root(leaf, number(&claim["index"]), number(&head["batch_size"]), &path);
        assert_eq!(json!(found.unwrap()), head["batch_root"]);
        assert_eq!(batch, number(&head["batch"]));
    }
    Some(())
}

libfuzzer_sys::fuzz_target!(|input: &str| {
    let numbers: Vec<u64> = input.split(' ').map_while(|number| number.parse().ok()).collect();
    match numbers[..] {
        [index, size, length] => proof(index, size, length),
        _ => drop(answer(input)),
    }
});
