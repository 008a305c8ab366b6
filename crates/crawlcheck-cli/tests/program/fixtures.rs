//! The files that each release left behind, in `tests/fixtures`, which every later one must open whole.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use crate::Desk;

#[test]
fn those_of_each_release_open_whole() {
    let kept = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures");
    let entries = kept.read_dir().unwrap().map(|entry| entry.unwrap().path());
    let releases: Vec<_> = entries.filter(|path| path.is_dir()).collect();
    assert!(!releases.is_empty());
    for release in releases {
        opens_whole(&release);
    }
}

fn opens_whole(release: &Path) {
    let desk = Desk::new();
    for entry in release.read_dir().unwrap().map(Result::unwrap) {
        fs::copy(entry.path(), desk.folder.path().join(entry.file_name())).unwrap();
    }

    // A store names its service. Listing it sends that no request.
    let list = "revocations list --base http://127.0.0.1:4700 --revocations revocations --json";
    let listed: Value = serde_json::from_str(&desk.run(list).out).unwrap();
    let actions = ["connect", "transact"];
    assert_eq!(
        listed["revoked"],
        json!([{ "domain": "revoked.example", "actions": actions, "causes": ["owner_incident"] }])
    );

    let trail = desk.run("verify trail.jsonl --directory directory.json");
    assert_eq!(trail.status, 0, "{trail:?}");
    assert!(trail.out.contains("proceeded with read on good.example"), "{trail:?}");
    assert!(trail.out.contains("refused read on blocked.example with decision_block"), "{trail:?}");

    let check = "lock check tools.lock tools.json --unsigned";
    assert_eq!(desk.codes(check), (0, "ok".into()));
    desk.write("tools.json", desk.read("tools.json").replace("Adds", "Sends"));
    assert_eq!(desk.codes(check), (1, "tools_changed".into()));
}
