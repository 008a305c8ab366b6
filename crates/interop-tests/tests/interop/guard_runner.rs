//! The runner can fail: a guard with any one check removed does not pass.

use std::collections::BTreeSet;

use crawlcheck_conformance::Suite;
use crawlcheck_guard::Check::{self, *};

use crate::files::{in_workspace, public, text, vectors};
use crate::naive_guard::NaiveGuard;

/// The cases that must fail without each check. That a case proceeds once its own check is gone
/// also shows that it has no second fault.
fn caught_by(check: Check) -> &'static str {
    match check {
        KindAndVersion => "wrong-kind wrong-version",
        Integrity => "tampered tampered-unsigned-field kid-mismatch unsigned",
        Issuer => "foreign-key resolve-key-foreign",
        SameDomain => "other-domain subdomain",
        SameAction => "other-action",
        ThisRequest => "nonce-other nonce-missing",
        SameOperation => "op-other-url op-other-method op-missing op-tool-schema op-scopes",
        InTime => "expired skew-inflated future lifetime-transact lifetime-connect no-expiry",
        BoundToEvidence => "resolve-unbound",
        Decision => {
            "warn-default confirm-missing confirm-no block unsupported decision-unknown fetch-blocked redirect-to-blocked"
        }
        FailClosed => "http-500 http-429 unreachable",
        EveryHop => {
            "redirect-to-blocked redirect-to-allowed redirect-relative redirect-loop redirect-ip fetch-receipt-reuse"
        }
    }
}

/// The rest of CrawlCheck's 54 ids: controls, and refusals that no single omission lets through.
const OTHERS: &str = "allow warn-allowed confirm-yes www-same expired-in-skew op-match purpose-key-decision \
    unknown-signed-field malformed-empty malformed-array malformed-text fetch-ok redirect-scheme";

async fn failures(suite: &Suite, without: Option<Check>) -> BTreeSet<String> {
    suite.run(&NaiveGuard { without }).await.failures().map(|check| check.id.clone()).collect()
}

#[tokio::test]
async fn our_suite_catches_each_missing_check_with_exactly_its_cases() {
    let ids: BTreeSet<_> = Check::ALL
        .iter()
        .map(|&check| caught_by(check))
        .chain([OTHERS])
        .flat_map(str::split_whitespace)
        .collect();
    let mut file = vectors("guard-acceptance");
    let cases = file["cases"].as_array_mut().unwrap();
    cases.retain(|case| ids.contains(text(&case["id"])));
    assert_eq!(cases.len(), 54);
    let suite = Suite::parse(&file.to_string()).unwrap();

    assert_eq!(failures(&suite, None).await, [].into());
    for &check in Check::ALL {
        let expected = caught_by(check).split(' ').map(String::from).collect();
        assert_eq!(failures(&suite, Some(check)).await, expected, "without {check:?}");
    }
}

#[tokio::test]
#[ignore = "needs PUBLIC_TEST_DATA"]
async fn crawlchecks_suite_catches_each_missing_check_but_the_action() {
    let suite = Suite::parse(&public("crawlcheck/guard-acceptance.json")).unwrap();
    assert_eq!(failures(&suite, None).await, [].into());
    for &check in Check::ALL {
        // Its two cases with the wrong action each have a second fault, which hides the first.
        let unnoticed = failures(&suite, Some(check)).await.is_empty();
        assert_eq!(unnoticed, check == SameAction, "without {check:?}");
    }
}

#[test]
fn the_specification_names_every_code() {
    let spec = in_workspace("spec/crawlcheck-guard.md");
    for code in crawlcheck_guard::Code::ALL {
        let number = Check::ALL.iter().position(|&check| check == code.check()).unwrap() + 1;
        let row = spec.lines().find(|line| line.starts_with(&format!("| {number} |"))).unwrap();
        assert!(row.contains(&format!("`{code}`")), "{code} is not under check {number}");
    }
}
