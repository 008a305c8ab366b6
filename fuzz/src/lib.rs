//! What the targets share: the vectors, their keys, and a second reading of numbers and tokens.

use std::sync::LazyLock;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use canonical_jose::PrivateKey;
use serde_json::Value;

/// The time at which the vectors are set.
pub const NOW: i64 = 1_811_851_200;
/// The host that they are addressed to.
pub const ENDPOINT: &str = "https://maplestreetauto.example/schcp";

/// The keys that sign the vectors: first the principal's, then the agent's.
pub static KEYS: LazyLock<Vec<PrivateKey>> = LazyLock::new(|| {
    let key = |case: &Value| {
        let byte = |at: usize| u8::from_str_radix(&text(&case["seed"])[2 * at..][..2], 16).unwrap();
        PrivateKey::from_seed(&std::array::from_fn(byte))
    };
    cases("keys", "keys").iter().map(key).collect()
});

/// Every vector file. A fuzzer cannot sign, so any token that is not in here is forged.
pub static VECTORS: LazyLock<String> = LazyLock::new(|| {
    let files = std::fs::read_dir(FOLDER).unwrap();
    files.filter_map(|file| std::fs::read_to_string(file.unwrap().path()).ok()).collect()
});

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../vectors");

/// One section of a vector file.
pub fn cases(file: &str, section: &str) -> Vec<Value> {
    let file = std::fs::read(format!("{FOLDER}/{file}.json")).unwrap();
    serde_json::from_slice::<Value>(&file).unwrap()[section].as_array().unwrap().clone()
}

/// The text of what must be a string.
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

/// Whether `token` is, whole, one that the vectors hold.
pub fn is_genuine(token: &str) -> bool {
    let goes_on = |c: char| c.is_ascii_alphanumeric() || "-_".contains(c);
    VECTORS.match_indices(token).any(|(at, _)| !VECTORS[at + token.len()..].starts_with(goes_on))
}

/// The bytes of a token's `nth` segment.
pub fn segment(token: &str, nth: usize) -> Vec<u8> {
    BASE64_URL_SAFE_NO_PAD.decode(token.split('.').nth(nth).unwrap()).unwrap()
}

/// `whole.fraction` in units of 10^-`places`, saturating.
pub fn scaled(whole: &str, fraction: &str, places: usize) -> u128 {
    format!("0{whole}{fraction:0<places$}").parse().unwrap_or(u128::MAX)
}

/// 2^53 - 1.
pub const MAX: u128 = (1 << 53) - 1;
