//! What a lock and a tool list must be, and what counts as a change (spec §11).

use canonical_jose::Sha256Digest;
use crawlcheck_guard::Keys;
use crawlcheck_lock::{Lock, LockError, Tools};
use serde_json::{Value, json};

fn tools(list: Value) -> Result<Tools, LockError> {
    Tools::parse(list.to_string().as_bytes())
}

fn lock(list: Value) -> Lock {
    Lock::new(tools(list).unwrap(), None, Default::default())
}

#[test]
fn a_lock_is_whole_and_of_its_kind_and_is_verified_only_if_signed() {
    let sound = json!(lock(json!([{ "name": "a" }])));
    let unsigned =
        Lock::verify(sound.to_string().as_bytes(), &Keys::production(), Default::default());
    assert_eq!(unsigned.unwrap_err().code(), "unsigned");
    for (member, value, code) in [
        ("kind", json!("crawlcheck-decision"), "wrong_kind"),
        ("tools_sha256", json!(Sha256Digest::of("")), "list_partial"),
    ] {
        let mut changed = sound.clone();
        changed[member] = value;
        assert_eq!(Lock::trust_unsigned(changed.to_string().as_bytes()).unwrap_err().code(), code);
    }
}

#[test]
fn a_tool_list_is_whole_and_named() {
    assert_eq!(
        tools(json!({ "tools": [], "nextCursor": "2" })).unwrap_err().code(),
        "list_partial"
    );
    assert_eq!(tools(json!([{ "name": "" }])).unwrap_err().code(), "malformed");
}

#[test]
fn an_added_or_removed_tool_is_a_change() {
    let changes =
        |name| lock(json!([{ "name": "a" }])).compare(&tools(json!([{ "name": name }])).unwrap());
    assert!(changes("a").is_empty() && !changes("b").is_empty());
    assert_eq!([changes("b").added, changes("b").removed], [["b"], ["a"]]);
}

#[test]
fn extras_count_to_twelve_levels_down() {
    let differ = |levels, one: &str, other: &str| {
        let list = |text: &str| {
            let wrap =
                |inner, level| if level % 2 == 0 { json!([inner]) } else { json!({ "a": inner }) };
            json!([{ "name": "t", "extra": (1..levels).fold(json!(text), wrap) }])
        };
        !lock(list(one)).compare(&tools(list(other)).unwrap()).changed.is_empty()
    };
    assert_eq!([1, 12, 13].map(|levels| differ(levels, "x", "y")), [true, true, false]);
    assert!(!differ(1, "\0", "\u{fffd}"));
}
