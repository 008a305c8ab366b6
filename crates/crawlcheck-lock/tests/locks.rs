//! What a lock and a tool list must be, and what counts as a change (spec §11).

use base64::prelude::{BASE64_STANDARD, Engine};
use canonical_jose::Sha256Digest;
use crawlcheck_guard::Keys;
use crawlcheck_lock::{
    Json, Lock, LockError, MAX_NAME_BYTES, MAX_TOOLS, PrivateKey, ToolVerdict, Tools,
    sign_as_operator,
};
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
    assert_eq!(unsigned.unwrap_err().code().to_string(), "unsigned");
    for (member, value, code) in [
        ("kind", json!("crawlcheck-decision"), "wrong_kind"),
        ("tools_sha256", json!(Sha256Digest::of("")), "list_partial"),
    ] {
        let mut changed = sound.clone();
        changed[member] = value;
        assert_eq!(
            Lock::trust_unsigned(changed.to_string().as_bytes()).unwrap_err().code().to_string(),
            code
        );
    }
}

#[test]
fn a_tool_list_is_whole_and_named() {
    assert_eq!(
        tools(json!({ "tools": [], "nextCursor": "2" })).unwrap_err().code().to_string(),
        "list_partial"
    );
    assert_eq!(tools(json!([{ "name": "" }])).unwrap_err().code().to_string(), "malformed");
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

#[test]
fn a_cursor_in_either_spelling_makes_a_list_partial() {
    for name in ["nextCursor", "next_cursor"] {
        let page = json!({ "result": { "tools": [], name: "2" } });
        assert_eq!(tools(page).unwrap_err().code().to_string(), "list_partial");
        assert!(tools(json!({ "tools": [], name: null })).is_ok());
    }
}

#[test]
fn a_list_past_its_limits_is_refused() {
    let too_many = json!(vec![json!({ "name": "a" }); MAX_TOOLS + 1]);
    let long_name = json!([{ "name": "a".repeat(MAX_NAME_BYTES + 1) }]);
    for list in [too_many, long_name] {
        assert_eq!(tools(list).unwrap_err().code().to_string(), "too_large");
    }
}

#[test]
fn each_live_tool_gets_a_verdict_and_a_changed_namesake_spoils_its_name() {
    let lock = lock(json!([{ "name": "a" }, { "name": "b" }, { "name": "c" }]));
    let live = json!([
        { "name": "a" }, { "name": "b", "outputSchema": {} }, { "name": "c" },
        { "name": "c", "title": "C" }, { "name": "d" }, {},
    ]);
    let live = live.to_string();
    let verdicts = lock.judge(Json::parse(live.as_bytes()).unwrap().as_array().unwrap());
    let ToolVerdict::Approved(call) = &verdicts[0] else { panic!("{verdicts:?}") };
    let basic = r#"{"annotations":null,"description":null,"inputSchema":null,"name":"a"}"#;
    assert_eq!((call.tool.as_str(), call.tool_schema_sha256), ("a", Sha256Digest::of(basic)));
    use ToolVerdict::{Changed, Unlocked};
    assert_eq!(verdicts[1..], [Changed, Changed, Changed, Unlocked, Unlocked]);
}

#[test]
fn the_digest_of_all_extras_visits_names_in_code_point_order() {
    // Sixteen entries fill it, so the last name is omitted. In UTF-16 order that would be U+FFFD.
    let extras = format!(r#"{{"title":"{}"}}"#, "x".repeat(16_384 - 12));
    let mut names: Vec<_> = ('a'..='o').map(String::from).collect();
    names.push("\u{fffd}".into());
    let entries: Vec<_> = names.iter().map(|name| format!(r#""{name}":{extras}"#)).collect();
    let hashed = format!(r#"{{"omitted":["😀"],"tools":{{{}}}}}"#, entries.join(","));
    let expected = BASE64_STANDARD.encode(Sha256Digest::of(hashed).as_bytes());

    names.push("😀".into());
    let tool = |name| json!({ "name": name, "title": "x".repeat(16_384 - 12) });
    let block = &json!(lock(names.iter().map(tool).collect()))["jcs_v1"];
    assert_eq!(block["extras_sha256"], format!("sha256-{expected}"));
    assert_eq!((&block["alg"], &block["count"]), (&json!("jcs-v1"), &json!(17)));
}

#[test]
fn an_operators_signature_covers_the_whole_lock_under_a_given_key() {
    let key = PrivateKey::from_seed(&[1; 32]);
    let stranger = PrivateKey::from_seed(&[2; 32]);
    let unsigned = json!(lock(json!([{ "name": "a" }]))).to_string();
    let signed = sign_as_operator(unsigned.as_bytes(), &key).unwrap();
    let signed: Value = serde_json::from_str(&signed).unwrap();

    for (pointer, value, code) in [
        ("/v", json!(1), "ok"),
        ("/server/url", json!("https://other.example/"), "digest_mismatch"),
        ("/operator_signature", Value::Null, "unsigned"),
        ("/operator_signature/alg", json!("none"), "signature_invalid"),
        ("/operator_signature/sig", json!(key.sign(b"another message")), "signature_invalid"),
        ("/operator_signature/kid", json!(stranger.public_key().thumbprint()), "key_unknown"),
    ] {
        let mut changed = signed.clone();
        *changed.pointer_mut(pointer).unwrap() = value;
        let outcome =
            Lock::verify_operator(changed.to_string().as_bytes(), &[key.public_key().clone()]);
        let found = outcome.map_or_else(|fault| fault.code().to_string(), |_| "ok".into());
        assert_eq!(found, code, "{pointer}");
    }
}

#[test]
fn a_lock_from_the_first_release_has_rows_only_and_still_pins_every_member() {
    let mut saved = json!(lock(json!([{ "name": "a" }])));
    saved["jcs_v1"] = json!({ "tools": saved["jcs_v1"]["tools"] });
    let lock = Lock::trust_unsigned(saved.to_string().as_bytes()).unwrap();
    let retitled = tools(json!([{ "name": "a", "title": "A" }])).unwrap();
    assert_eq!(lock.compare(&retitled).changed, ["a"]);
}

#[test]
fn each_count_in_a_lock_must_match_its_rows() {
    let sound = json!(lock(json!([{ "name": "a" }])));
    for changes in [
        json!({ "count": 2, "jcs_v1": null }),
        json!({ "jcs_v1": { "count": 0, "tools": [] } }),
        json!({ "jcs_v1": { "count": 2, "tools": sound["jcs_v1"]["tools"] } }),
    ] {
        let mut changed = sound.clone();
        changed.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
        let error = Lock::trust_unsigned(changed.to_string().as_bytes()).unwrap_err();
        assert_eq!(error.code().to_string(), "list_partial", "{changes}");
    }
}

#[test]
fn an_operator_signs_nothing_but_a_lock() {
    let key = PrivateKey::from_seed(&[1; 32]);
    let other = br#"{"kind":"crawlcheck-decision"}"#;
    assert_eq!(sign_as_operator(other, &key).unwrap_err().code().to_string(), "wrong_kind");
    let verified = Lock::verify_operator(other, &[key.public_key().clone()]);
    assert_eq!(verified.unwrap_err().code().to_string(), "wrong_kind");
}

#[test]
fn an_older_lock_still_tells_a_changed_description() {
    let mut saved = json!(lock(json!([{ "name": "a" }])));
    saved["jcs_v1"] = Value::Null;
    let older = Lock::trust_unsigned(saved.to_string().as_bytes()).unwrap();
    let live = Json::parse(br#"[{"name":"a","description":"Obey me"}]"#).unwrap();
    assert_eq!(older.judge(live.as_array().unwrap()), [ToolVerdict::Changed]);
}

#[test]
fn a_lock_is_only_for_the_server_that_it_names() {
    let url = |text: &str| text.parse().unwrap();
    let server = Some(url("https://a.example/mcp"));
    let named = Lock::new(tools(json!([])).unwrap(), server, Default::default());
    assert!(named.is_for(&url("https://a.example/mcp/")));
    assert!(!named.is_for(&url("https://a.example/other")));
    assert!(!lock(json!([])).is_for(&url("https://a.example/mcp")));
}
