//! A duration is read as the grammar of spec §2.1 reads it, and survives being written.
#![no_main]

use std::sync::LazyLock;

use fuzz::{MAX, scaled};
use regex_lite::Regex;
use schcp_units::Duration;

static FORM: LazyLock<Regex> = LazyLock::new(|| {
    let time = r"T(?:(\d+)H)?(?:(\d+)M)?(?:(\d+)(?:\.(\d{1,3}))?S)?";
    Regex::new(&format!(r"^P(?:(\d+)W|(?:(\d+)D)?(?:{time})?)$")).unwrap()
});

fn millis(text: &str) -> Option<u128> {
    let parts = FORM.captures(text).filter(|_| !text.ends_with(['P', 'T']))?;
    let part = |nth| parts.get(nth).map_or("", |part| part.as_str());
    let whole = [(1, 604_800_000), (2, 86_400_000), (3, 3_600_000), (4, 60_000)]
        .map(|(nth, length)| scaled(part(nth), "", 0).saturating_mul(length));
    let sum = whole.into_iter().fold(scaled(part(5), part(6), 3), u128::saturating_add);
    (sum <= MAX).then_some(sum)
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    let ours = text.parse::<Duration>().ok();
    assert_eq!(ours.map(|duration| duration.as_millis().into()), millis(text));
    if let Some(duration) = ours {
        assert_eq!(duration.to_string().parse(), Ok(duration));
        assert_eq!(format!("{duration:#}").parse(), Ok(duration));
    }
});
