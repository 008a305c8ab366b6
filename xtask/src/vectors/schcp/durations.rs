//! `durations.json`

use serde_json::{Value, json};

use super::case;

pub(crate) fn file() -> Value {
    let accepted = [
        ("PT0S", 0_u64, "PT0S"),
        ("P0D", 0, "PT0S"),
        ("PT30S", 30_000, "PT30S"),
        ("PT0.001S", 1, "PT0.001S"),
        ("PT1.50S", 1500, "PT1.5S"),
        ("PT1M", 60_000, "PT1M"),
        ("PT05M", 300_000, "PT5M"),
        ("PT90M", 5_400_000, "PT1H30M"),
        ("PT1H", 3_600_000, "PT1H"),
        ("PT1H1S", 3_601_000, "PT1H0M1S"),
        ("PT48H", 172_800_000, "P2D"),
        ("P1D", 86_400_000, "P1D"),
        ("P1DT2H3M4.005S", 93_784_005, "P1DT2H3M4.005S"),
        ("P2W", 1_209_600_000, "P14D"),
        ("PT9007199254740.991S", (1 << 53) - 1, "P104249991DT8H59M0.991S"),
    ]
    .map(|(text, millis, canonical)| {
        (text, json!({ "milliseconds": millis, "canonical": canonical }))
    });
    let rejected = [
        "P1M",
        "P1Y",
        "P1Y2M3D",
        "P",
        "PT",
        "P1DT",
        "",
        "-PT1H",
        "+PT1H",
        "PT-1H",
        "pt1h",
        "PT1h",
        "PT1,5S",
        "PT1.5H",
        "PT.5S",
        "PT1.S",
        "P6",
        "PD",
        "P7Y4",
        "PT52M59.989333S",
        "P1H",
        "PT1D",
        "PT1M1H",
        "PT1H1H",
        "P1W1D",
        "P1WT1H",
        " PT1H",
        "PT1H ",
        "PT１H",
        "PT9007199254740.992S",
        "P99999999999999999999D",
    ]
    .map(|text| (text, json!({ "error": "invalid_duration" })));
    let case = |(text, expect): (&str, _)| {
        case(&format!("'{text}'"), "§2.1", json!({ "text": text }), expect)
    };
    json!({
        "description": "ISO 8601 durations in exact units only. A day is 24 hours and a week 7 days. \
            expect has the length and the canonical form of §2.1, or says that the text must be refused.",
        "cases": accepted.into_iter().chain(rejected).map(case).collect::<Vec<_>>(),
    })
}
