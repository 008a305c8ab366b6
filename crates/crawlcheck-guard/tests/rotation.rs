//! The dates in a rotation record, in each form that CrawlCheck's SDKs read (spec §5.1).

use chrono::TimeDelta;
use crawlcheck_conformance::issuer::{directory, sign, test_key};
use crawlcheck_guard::{Code, Directory, Keys, Rotation, Timestamp, Unverified};
use serde_json::{Value, json};

/// Verifies a document signed `at`, under a key whose retirement has these `dates`.
fn verify(mut dates: Value, at: Timestamp) -> Result<(), Code> {
    let key = test_key("old");
    dates["thumbprint"] = json!(key.public_key().thumbprint());
    dates["purpose"] = "documents".into();
    let rotation = Rotation::parse(json!({ "retired": [dates] }).to_string().as_bytes()).unwrap();
    let directory = Directory::parse(json!(directory()).to_string().as_bytes()).unwrap();
    let document = json!(sign(&key, json!({ "at": at }))).to_string();
    let outcome = Unverified::parse(document.as_bytes())
        .unwrap()
        .verify(&Keys::new(directory, &rotation), at);
    outcome.map(drop).map_err(|refusal| refusal.code())
}

fn midnight() -> Timestamp {
    "2026-10-05T00:00:00Z".parse().unwrap()
}

#[test]
fn each_form_gives_the_same_instant() {
    for stop in [
        json!("2026-10-05"),
        json!(" 2026-10-05Z "),
        json!("2026-10-05T00:00"),
        json!("2026-10-05 00:00:00"),
        json!("2026-10-05T00:00:00.000"),
        json!("2026-10-05T02:00+0200"),
        json!("2026-10-04T19:00:00-05:00"),
        json!(1_791_158_400_u64),
        json!(1_791_158_400_000_u64),
    ] {
        let dates = json!({ "stopped_signing_at": stop });
        assert_eq!(verify(dates.clone(), midnight()), Ok(()), "{stop}");
        let later = midnight() + TimeDelta::milliseconds(1);
        assert_eq!(verify(dates, later), Err(Code::KeyRetired), "{stop}");
    }
}

#[test]
fn an_unreadable_date_costs_only_its_own_key() {
    for stop in [
        json!(""),
        json!("last week"),
        json!("2026-13-45"),
        json!("2026-10-05 or so"),
        json!("2026-10-05?"),
        json!(true),
        json!({}),
    ] {
        let alone = json!({ "stopped_signing_at": stop });
        assert_eq!(verify(alone, midnight()), Err(Code::KeyRetired), "{stop}");
        let with_another = json!({ "stopped_signing_at": stop, "retired_at": "2026-10-05" });
        assert_eq!(verify(with_another, midnight()), Ok(()), "{stop}");
    }
}
