//! Strict parsing, the canonical form and typed reading.

use std::collections::BTreeMap;

use canonical_jose::{Json, MAX_DEPTH, Sha256Digest, from_slice};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde::Deserialize;

fn canonical(text: &str) -> String {
    Json::parse(text.as_bytes()).unwrap().to_canonical()
}

#[track_caller]
fn assert_refused(text: impl AsRef<[u8]>, cause: &str) {
    let error = Json::parse(text.as_ref()).unwrap_err().to_string();
    assert!(error.contains(cause), "{error}");
}

#[test]
fn numbers_are_doubles_in_ecmascript_form() {
    for (sent, written) in [
        ("1.0", "1"),
        ("-0", "0"),
        ("-0.0", "0"),
        ("1e-6", "0.000001"),
        ("1e-7", "1e-7"),
        ("1000000000000000000000", "1e+21"),
        ("9007199254740993", "9007199254740992"),
        ("-9223372036854775809", "-9223372036854776000"),
        ("1.5777777777770001", "1.5777777777770001"),
        ("1e-400", "0"),
    ] {
        assert_eq!(canonical(sent), written);
    }
}

#[test]
fn only_quotes_backslashes_and_controls_are_escaped() {
    assert_eq!(
        canonical(r#""\u0041\/\u001F\u007f\b\f\n\r\t\"\\\u2028""#),
        "\"A/\\u001f\u{7f}\\b\\f\\n\\r\\t\\\"\\\\\u{2028}\""
    );
}

#[test]
fn a_document_cannot_imitate_serde_jsons_private_markers() {
    for text in [
        r#"{"$serde_json::private::Number":"1.0"}"#,
        r#"{"$serde_json::private::RawValue":"1.0"}"#,
        r#"{"":""}"#,
    ] {
        assert_eq!(canonical(text), text);
    }
}

#[test]
fn what_is_not_i_json_is_refused_with_its_cause() {
    assert_refused(r#"{"a":1,"b":2,"\u0061":3}"#, "duplicate member \"a\"");
    assert_refused(r#"[{"x":{"a":1,"a":1}}]"#, "duplicate member");
    assert_refused(r#""\ud800""#, "escape");
    assert_refused("9".repeat(400), "out of range");
    assert_refused(b"\"\xff\"", "utf-8");
    assert_refused("\u{feff}{}", "expected value");
    assert_refused("{} {}", "trailing");
}

#[test]
fn nesting_stops_exactly_at_the_limit() {
    for (open, close) in [("[", "]"), ("{\"a\":", "}")] {
        let nested = |depth| format!("{}1.5{}", open.repeat(depth), close.repeat(depth));
        assert_eq!(canonical(&nested(MAX_DEPTH)), nested(MAX_DEPTH));
        assert_refused(nested(MAX_DEPTH + 1), "deeper than 128");
        assert_refused(nested(100_000), "deeper than 128");
    }
}

#[test]
fn members_are_left_out_of_a_digest_at_the_top_level_only() {
    let json = Json::parse(br#"{"sig":1,"b":{"sig":2},"a":null}"#).unwrap();
    assert_eq!(json.sha256_without(&["sig", "a"]), Sha256Digest::of(r#"{"b":{"sig":2}}"#));
}

#[test]
fn typed_reading_takes_one_spelling_and_names_the_place() {
    #[derive(Debug, PartialEq, Deserialize)]
    enum Colour {
        Red,
    }
    #[derive(Debug, PartialEq, Deserialize)]
    struct Item {
        count: u64,
        colour: Option<Colour>,
    }
    let read = |text: &str| from_slice::<Vec<Item>>(text.as_bytes()).map_err(|e| e.to_string());

    let red = Item { count: 2, colour: Some(Colour::Red) };
    assert_eq!(read(r#"[{"count":2.0,"colour":"Red"}]"#), Ok(vec![red]));
    assert!(read(r#"[[2,"Red"]]"#).unwrap_err().starts_with("0: invalid type: array"));
    assert!(read(r#"[{"count":2,"colour":{"Red":null}}]"#).unwrap_err().starts_with("0.colour:"));
    assert!(read(r#"[{"count":9007199254740992}]"#).unwrap_err().starts_with("0.count:"));
    assert!(from_slice::<(u8, u8)>(b"[1,2,3]").unwrap_err().to_string().contains("length 3"));
}

fn fits_doubles(value: &serde_json::Value) -> bool {
    match value {
        serde_json::Value::Number(number) => number.as_f64().is_some(),
        serde_json::Value::Array(items) => items.iter().all(fits_doubles),
        serde_json::Value::Object(members) => members.values().all(fits_doubles),
        _ => true,
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(8785), ..Default::default() })]

    #[test]
    fn names_sort_by_utf16_code_unit(
        names in prop::collection::btree_set("[a\"\u{d7ff}\u{e000}\u{ffff}\u{10000}😀é]{0,3}", 0..8)
    ) {
        let object: BTreeMap<_, _> = names.iter().map(|name| (name, 0)).collect();
        let mut sorted: Vec<_> = names.iter().collect();
        sorted.sort_by_key(|name| name.encode_utf16().collect::<Vec<_>>());
        let members: Vec<_> = sorted.iter().map(|name| format!("{}:0", serde_json::json!(name))).collect();
        let expected = format!("{{{}}}", members.join(","));
        prop_assert_eq!(canonical(&serde_json::to_string(&object).unwrap()), expected);
    }

    #[test]
    fn every_double_comes_back(number in any::<u64>().prop_map(f64::from_bits)) {
        prop_assume!(number.is_finite());
        prop_assert_eq!(canonical(&format!("{number:e}")).parse::<f64>().unwrap(), number);
    }

    #[test]
    fn whatever_parses_has_a_fixed_canonical_form(
        text in r#"(\[|\]|\{"a":|\}|,|"[b\\nu0]*"|-?[0-9]{1,22}(e[0-9]{1,3})?|null){1,5}"#
    ) {
        let parsed = Json::parse(text.as_bytes());
        // These texts are too short to repeat a member, so serde_json refuses the same ones,
        // except that with `arbitrary_precision` it takes a number beyond a double.
        let is_json = serde_json::from_str::<serde_json::Value>(&text).is_ok_and(|value| fits_doubles(&value));
        prop_assert_eq!(parsed.is_ok(), is_json);
        if let Ok(json) = parsed {
            let once = json.to_canonical();
            prop_assert_eq!(json.sha256(), Sha256Digest::of(&once));
            prop_assert_eq!(canonical(&once), once);
        }
    }
}

#[test]
fn an_error_quotes_only_the_start_of_a_long_value() {
    let long = "é".repeat(10_000);
    let twice = format!(r#"{{"{long}":1,"{long}":2}}"#);
    let not_a_number = format!(r#"{{"{long}":"{long}"}}"#);
    for text in [twice, not_a_number] {
        let outcome =
            canonical_jose::from_slice::<std::collections::BTreeMap<String, u8>>(text.as_bytes());
        let error = outcome.unwrap_err();
        assert!(error.to_string().len() < 1100 && !error.is_too_large(), "{error}");
    }
}

#[test]
fn too_many_values_are_too_large_and_no_other_fault_is() {
    let many = format!("[{}0]", "0,".repeat(3 << 20));
    let error = Json::parse(many.as_bytes()).map(drop).unwrap_err();
    assert!(error.is_too_large() && error.to_string().contains("128 MiB"), "{error}");
    assert!(!Json::parse(b"[0,").unwrap_err().is_too_large());
}

#[test]
fn a_digest_of_pieces_is_that_of_the_whole() {
    let mut hasher = canonical_jose::Sha256Hasher::default();
    hasher.update("a");
    hasher.update("bc");
    assert_eq!(hasher.finish(), Sha256Digest::of("abc"));
}
