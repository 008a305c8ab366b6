//! Calendars that real programs wrote.

use std::path::PathBuf;
use std::{env, fs};

use ical_busy::Calendar;
use serde_json::Value;

use crate::Span;

#[test]
#[ignore = "needs PUBLIC_TEST_DATA"]
fn each_gives_the_times_that_another_reader_found() {
    let folder =
        PathBuf::from(env::var_os("PUBLIC_TEST_DATA").expect("PUBLIC_TEST_DATA")).join("ical");
    let read = |name: &str| fs::read(folder.join(name)).unwrap();
    let span = |pair: &Value| -> Span {
        let (start, end) = serde_json::from_value(pair.clone()).unwrap();
        start..end
    };
    let expected: Value = serde_json::from_slice(&read("expected-busy.json")).unwrap();
    let cases = expected["files"].as_array().unwrap();
    assert_eq!(cases.len(), 16);
    for case in cases {
        let (name, zone) = (case["file"].as_str().unwrap(), case["zone"].as_str().unwrap());
        let busy = Calendar::parse(&read(name), crate::zone(zone))
            .and_then(|calendar| calendar.busy(span(&case["window"])));
        assert_eq!(
            busy,
            Ok(case["merged"].as_array().unwrap().iter().map(span).collect()),
            "{name}"
        );
    }
}
