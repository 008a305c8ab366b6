//! An audit trail with secrets in its URLs, or on a disk that fills.

use crate::Desk;

const CHECK: &str = "check good.example read --base BASE --audit trail";
const VERIFY: &str = "verify trail --online --base BASE";

#[test]
fn a_trail_holds_no_secret_and_verifies_against_the_whole_url() {
    let desk = Desk::new();
    let url = "https://good.example/?api_key=hunter2&door=hunter3&page=2";
    let checked = desk.run(&format!("{CHECK} --url {url} --secret-param door"));
    assert_eq!(checked.status, 0);
    assert!(checked.out.contains("?api_key=hidden&door=hidden&page=2"), "{checked:?}");
    assert!(!desk.read("trail").contains("hunter"));
    assert_eq!(desk.codes(VERIFY), (0, "ok".into()));

    let audit = |rest: &str| desk.codes(&format!("{VERIFY} --act good.example:read --url {rest}"));
    let named = format!("{url} --secret-param door");
    assert_eq!(audit(&named), (0, "ok".into()));
    for other in [url, &named.replace("hunter2", "hunter4"), &named.replace("page=2", "page=3")] {
        assert_eq!(audit(other), (1, "operation_mismatch".into()), "{other}");
    }
}

#[test]
fn a_torn_line_is_noted_and_the_rest_of_the_trail_verifies() {
    let desk = Desk::new();
    desk.run(CHECK);
    let entry = desk.read("trail");
    for (before, codes) in [("", "torn_entry ok"), (entry.as_str(), "ok torn_entry ok")] {
        desk.write("trail", format!("{before}{}", &entry[..300]));
        desk.run(CHECK);
        assert_eq!(desk.codes(VERIFY), (0, codes.into()));
    }
}

#[cfg(unix)]
#[test]
fn an_entry_that_does_not_fit_refuses_and_leaves_no_part_of_itself() {
    let desk = Desk::new();
    let run = desk.run_limited("-f 1", CHECK);
    assert!(run.status == 1 && run.out.contains("receipt_not_kept"), "{run:?}");
    assert_eq!(desk.read("trail"), "");
}
