//! Signing a lock as its operator, and requiring that signature.

use crate::Desk;

#[test]
fn a_signed_lock_passes_under_its_operators_key_and_no_other() {
    let desk = Desk::new();
    for name in ["ours", "other"] {
        desk.write(&format!("{name}.pub"), desk.run(&format!("lock keygen {name}.key")).out);
    }
    let key = desk.read("ours.key");
    let again = desk.run("lock keygen ours.key");
    assert_eq!((again.status, desk.read("ours.key")), (2, key));
    assert_eq!(again.out, desk.read("ours.pub"));
    #[cfg(unix)]
    {
        use std::os::unix::fs::PermissionsExt;
        let file = desk.folder.path().join("ours.key").metadata().unwrap();
        assert_eq!(file.permissions().mode() & 0o777, 0o600);
    }

    desk.write("tools", r#"[{"name":"a"}]"#);
    desk.run("lock make tools --server https://a.example/mcp --out lock");
    desk.write("unsigned", desk.read("lock"));
    assert_eq!(desk.run("lock sign lock --key ours.pub").status, 2);
    assert_eq!(desk.run("lock sign lock --key ours.key").status, 0);
    desk.write("altered", desk.read("lock").replace("a.example", "b.example"));

    for (line, status, code) in [
        ("lock tools --operator-key ours.pub --server https://a.example/mcp/", 0, "ok"),
        ("lock tools --operator-key other.pub --operator-key ours.pub", 0, "ok"),
        ("lock tools --operator-key other.pub", 1, "key_unknown"),
        ("lock tools", 1, "key_unknown"),
        ("unsigned tools --operator-key ours.pub", 1, "unsigned"),
        ("altered tools --operator-key ours.pub", 1, "digest_mismatch"),
        ("lock tools --operator-key ours.key", 2, ""),
        ("lock tools --operator-key ours.pub --unsigned", 2, ""),
    ] {
        assert_eq!(desk.codes(&format!("lock check {line}")), (status, code.into()), "{line}");
    }
    assert!(desk.run("lock check lock tools").out.contains("--operator-key"));
}
