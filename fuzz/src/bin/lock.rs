//! A lock approves its own tools and no tool that differs, and an operator's signature holds only
//! for the lock that they signed.
//!
//! The input is `TOOLS\nLIVE TOOLS\nOFFSET TEXT`. The text overwrites part of the signed lock.
#![no_main]

use crawlcheck_lock::{Json, Lock, ToolVerdict, Tools, sign_as_operator};
use fuzz::KEYS;
use serde_json::{Value, json};

/// What a model is told of a tool, with an empty description as good as none.
fn meaning(tool: &Value) -> String {
    let description = Some(&tool["description"]).filter(|description| *description != "");
    let told = (&tool["name"], description, &tool["inputSchema"]);
    serde_json_canonicalizer::to_string(&told).unwrap()
}

fn judge(lock: &Lock, locked: &str, live: &str) -> Option<()> {
    let changes = lock.compare(&Tools::parse(live.as_bytes()).ok()?);
    let verdicts = lock.judge(Json::parse(live.as_bytes()).unwrap().as_array()?);
    let locked: Vec<Value> = serde_json::from_str(locked).ok()?;
    let live: Vec<Value> = serde_json::from_str(live).ok()?;
    for (tool, verdict) in live.iter().zip(verdicts) {
        if changes.is_empty() || matches!(verdict, ToolVerdict::Approved(_)) {
            assert!(locked.iter().any(|approved| meaning(approved) == meaning(tool)), "{tool}");
        }
    }
    Some(())
}

fn tamper(lock: &Lock, written: &[u8], edit: &str) -> Option<()> {
    let operator = [KEYS[0].public_key().clone()];
    let mut signed = sign_as_operator(written, &KEYS[0]).unwrap().into_bytes();
    assert_eq!(json!(Lock::verify_operator(&signed, &operator).unwrap()), json!(lock));

    let (offset, text) = edit.split_once(' ')?;
    let offset = offset.parse::<usize>().ok()? % signed.len();
    signed.get_mut(offset..offset + text.len())?.copy_from_slice(text.as_bytes());
    assert_eq!(json!(Lock::verify_operator(&signed, &operator).ok()?), json!(lock));
    Some(())
}

libfuzzer_sys::fuzz_target!(|input: &str| {
    let mut lines = input.splitn(3, '\n');
    let locked = lines.next().unwrap_or_default();
    assert!(Lock::verify_operator(locked.as_bytes(), &[KEYS[0].public_key().clone()]).is_err());
    let Ok(tools) = Tools::parse(locked.as_bytes()) else { return };

    let written = serde_json::to_vec(&Lock::new(tools.clone(), None, Default::default())).unwrap();
    let lock = Lock::trust_unsigned(&written).unwrap();
    assert!(lock.compare(&tools).is_empty());
    judge(&lock, locked, lines.next().unwrap_or_default());
    tamper(&lock, &written, lines.next().unwrap_or_default());
});
