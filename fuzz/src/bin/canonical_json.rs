//! We accept what json-syntax reads as I-JSON, and write it as serde_json_canonicalizer does.
#![no_main]

use canonical_jose::{Json, MAX_DEPTH, Sha256Digest};
use json_syntax::{Parse, Value as Syntax};
use serde_json::{Map, Number, Value};

fn i_json(value: &Syntax, depth: usize) -> Option<Value> {
    Some(match value {
        Syntax::Null => Value::Null,
        Syntax::Boolean(value) => (*value).into(),
        Syntax::Number(number) => Number::from_f64(number.as_str().parse().ok()?)?.into(),
        Syntax::String(text) => text.as_str().into(),
        _ if depth == MAX_DEPTH => return None,
        Syntax::Array(items) => {
            items.iter().map(|item| i_json(item, depth + 1)).collect::<Option<_>>()?
        }
        Syntax::Object(object) => {
            let members =
                object.iter().map(|it| Some((it.key.to_string(), i_json(&it.value, depth + 1)?)));
            let members: Map<_, _> = members.collect::<Option<_>>()?;
            (members.len() == object.len()).then_some(members)?.into()
        }
    })
}

fn theirs(bytes: &[u8]) -> Option<String> {
    let (value, _) = Syntax::parse_str(str::from_utf8(bytes).ok()?).ok()?;
    Some(serde_json_canonicalizer::to_string(&i_json(&value, 0)?).unwrap())
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let ours = Json::parse(bytes).ok();
    let canonical = ours.as_ref().map(Json::to_canonical);
    assert_eq!(canonical, theirs(bytes));
    if let (Some(ours), Some(canonical)) = (ours, canonical) {
        assert_eq!(ours.sha256(), Sha256Digest::of(&canonical));
        assert_eq!(Json::parse(canonical.as_bytes()).unwrap(), ours);
    }
});
