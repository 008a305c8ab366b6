//! Canonical JSON and thumbprints against other people's results.

use canonical_jose::{Json, Thumbprint};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::Value;

use crate::files::{items, json, public, text, vectors};

#[test]
#[ignore = "needs PUBLIC_TEST_DATA"]
fn the_rfc_8785_authors_files() {
    for name in ["arrays", "french", "structures", "unicode", "values", "weird"] {
        let input = public(&format!("jcs/input/{name}.json"));
        assert_eq!(
            Json::parse(input.as_bytes()).unwrap().to_canonical(),
            public(&format!("jcs/output/{name}.json"))
        );
    }
}

#[test]
#[ignore = "needs PUBLIC_TEST_DATA"]
fn web_bot_auths_thumbprints() {
    for case in items(&json(&public("http-signatures/jwk-thumbprints.json"))) {
        let jwk = Json::parse(text(&case["jwk"]).as_bytes()).unwrap();
        assert_eq!(hex::encode(Thumbprint::input(&jwk).unwrap()), case["precompute"]);
        assert_eq!(Thumbprint::of_jwk(&jwk).unwrap().to_string(), case["thumbprint"]);
    }
}

#[test]
fn another_canonicaliser_agrees_with_our_vectors() {
    let file = vectors("canonical-json");
    // serde_json, which it reads with, stops one level short of our limit.
    let comparable = |case: &&Value| !case["expect"].is_null() && case["name"] != "nesting/128";
    for case in items(&file["cases"]).iter().filter(comparable) {
        assert_eq!(
            serde_json_canonicalizer::pipe(text(&case["input"])).unwrap(),
            case["expect"]["canonical"]
        );
    }
}

fn any_json() -> impl Strategy<Value = Value> {
    let name = "[a-b\\x00-\\x20\"\\\\\u{7f}\u{ff5e}😀]{0,3}";
    let leaf = prop_oneof![
        any::<f64>().prop_map(Value::from),
        any::<i32>().prop_map(Value::from),
        name.prop_map(Value::from)
    ];
    leaf.prop_recursive(4, 40, 6, move |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..6).prop_map(Value::from),
            prop::collection::vec((name, inner), 0..6).prop_map(Value::from_iter),
        ]
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(8785), ..Default::default() })]

    #[test]
    fn another_canonicaliser_agrees_on_any_value(value in any_json()) {
        let ours = Json::parse(format!("{value:#}").as_bytes()).unwrap().to_canonical();
        prop_assert_eq!(ours, serde_json_canonicalizer::to_string(&value).unwrap());
    }
}
