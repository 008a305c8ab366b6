//! Locks against CrawlCheck's own fixtures, which are read from `PUBLIC_TEST_DATA`.

use std::io::Read;

use base64::prelude::{BASE64_STANDARD, Engine};
use canonical_jose::{Jwk, PrivateJwk};
use crawlcheck_guard::{Directory, Rotation};
use crawlcheck_lock::{
    Code, Keys, Lock, LockCode, PrivateKey, PublicKey, Timestamp, Tools, sign_as_operator,
};
use flate2::read::ZlibDecoder;
use serde_json::{Value, json};

fn fixture(name: &str) -> Value {
    let data = std::env::var("PUBLIC_TEST_DATA").expect("set PUBLIC_TEST_DATA");
    serde_json::from_slice(&std::fs::read(format!("{data}/crawlcheck/{name}.json")).unwrap())
        .unwrap()
}

fn bytes(value: &Value) -> Vec<u8> {
    value.to_string().into()
}

fn now() -> Timestamp {
    "2027-01-01T00:00:00Z".parse().unwrap()
}

fn public_key(jwk: &Value) -> PublicKey {
    serde_json::from_value::<Jwk>(jwk.clone()).unwrap().public_key().unwrap()
}

fn tools_of(case: &Value) -> Vec<u8> {
    if let Some(text) = case["tools_json"].as_str() {
        return text.into();
    }
    let packed = BASE64_STANDARD.decode(case["tools_json_deflate_b64"].as_str().unwrap()).unwrap();
    let mut text = Vec::new();
    ZlibDecoder::new(&packed[..]).read_to_end(&mut text).unwrap();
    text
}

/// The order of a block's rows means nothing.
fn with_sorted_rows(block: &Value) -> Value {
    let mut block = block.clone();
    block["tools"].as_array_mut().unwrap().sort_by_key(Value::to_string);
    block
}

#[test]
#[ignore = "needs PUBLIC_TEST_DATA"]
fn each_jcs_v1_block_is_crawlchecks() {
    let file = fixture("mcp-tool-digests");
    let made = |tools| json!(Lock::new(tools, None, now()));
    let mut compared = 0;
    for case in file["cases"].as_array().unwrap() {
        let name = &case["name"];
        let parsed = Tools::parse(&tools_of(case));
        // A lone surrogate is not I-JSON, so we refuse what CrawlCheck repairs.
        if case["expect"]["tools_sha256"].is_null() || name == "lone_surrogates" {
            assert_eq!(parsed.unwrap_err().code(), LockCode::Refused(Code::Malformed), "{name}");
            continue;
        }
        let ours = &made(parsed.unwrap())["jcs_v1"];
        assert_eq!(with_sorted_rows(ours), with_sorted_rows(&case["expect"]), "{name}");
        compared += 1;
    }
    assert_eq!(compared, 27);

    let live = &file["live"];
    let ours = made(Tools::parse(&bytes(&live["tools"])).unwrap());
    assert_eq!(ours["tools_sha256"], live["lock_tools_sha256"]);
    assert_eq!(with_sorted_rows(&ours["jcs_v1"]), with_sorted_rows(&live["lock_jcs_v1"]));
}

#[test]
#[ignore = "needs PUBLIC_TEST_DATA"]
fn the_operators_lock_passes_under_its_key_alone_and_we_sign_it_alike() {
    let file = fixture("operator-signed-lock");
    let operator = &file["operator"];
    let source = bytes(&operator["signed_lock"]);

    let lock = Lock::verify_operator(&source, &[public_key(&operator["publicKey"])]).unwrap();
    assert!(lock.compare(&Tools::parse(&bytes(&file["tools_v1"])).unwrap()).is_empty());
    let under_another = Lock::verify_operator(&source, &[public_key(&operator["other_publicKey"])]);
    let under_none = Lock::verify(&source, &Keys::production(), now());
    for outcome in [under_another, under_none] {
        assert_eq!(outcome.unwrap_err().code(), LockCode::Refused(Code::KeyUnknown));
    }

    let PrivateJwk(key) = serde_json::from_value(operator["privateKey"].clone()).unwrap();
    let mut unsigned = operator["signed_lock"].clone();
    unsigned.as_object_mut().unwrap().remove("operator_signature");
    let ours = sign_as_operator(&bytes(&unsigned), &key).unwrap();
    assert_eq!(serde_json::from_str::<Value>(&ours).unwrap(), operator["signed_lock"]);
}

#[test]
#[ignore = "needs PUBLIC_TEST_DATA"]
fn the_production_lock_holds_when_countersigned_and_is_no_operators_word() {
    let directory = Directory::parse(&bytes(&fixture("production-key-directory"))).unwrap();
    let keys = Keys::new(directory, &Rotation::default());
    let live = Tools::parse(&bytes(&fixture("mcp-tool-digests")["live"]["tools"])).unwrap();
    let operator = PrivateKey::from_seed(&[1; 32]);
    let operators = [operator.public_key().clone()];

    let mut lock = fixture("production-signed-lock");
    let plain = bytes(&lock);
    let countersigned = sign_as_operator(&plain, &operator).unwrap().into_bytes();
    lock["parts"] = json!({ "added": "after signing" });
    for source in [&plain, &countersigned, &bytes(&lock)] {
        assert!(Lock::verify(source, &keys, now()).unwrap().compare(&live).is_empty());
    }
    Lock::verify_operator(&countersigned, &operators).unwrap();
    let unapproved = Lock::verify_operator(&plain, &operators).unwrap_err();
    assert_eq!(unapproved.code(), LockCode::Refused(Code::Unsigned));

    lock["server"]["url"] = "https://other.example/mcp".into();
    let altered = Lock::verify(&bytes(&lock), &keys, now()).unwrap_err();
    assert_eq!(altered.code(), LockCode::Refused(Code::DigestMismatch));
}
