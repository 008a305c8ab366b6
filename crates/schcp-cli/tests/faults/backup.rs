//! A backup taken under load, and restored as docs/deploying.md says.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use crate::desk::Desk;
use crate::guests::Street;
use crate::load::{GUESTS, Load, replay};
use crate::shop::{Shop, new_postgres_database, run};

#[tokio::test(flavor = "multi_thread")]
async fn sqlite_restores_whole() {
    restores_whole(Shop::on_sqlite().await, |shop| {
        run(&mut shop.desk.command("host backup copy.db"));
        let copy = shop.desk.0.path().join("copy.db");
        assert_eq!(copy.metadata().unwrap().permissions().mode() & 0o777, 0o600);
        copy.display().to_string()
    })
    .await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs SCHCP_TEST_POSTGRES"]
async fn postgres_restores_whole() {
    restores_whole(Shop::on_postgres().await, |shop| {
        let (dump, restored) = (shop.desk.0.path().join("schcp.dump"), new_postgres_database());
        run(Command::new("pg_dump").args(["--format=custom", &shop.database, "--file"]).arg(&dump));
        let options = ["--single-transaction", "--no-owner", "--dbname", &restored];
        run(Command::new("pg_restore").args(options).arg(&dump));
        restored
    })
    .await;
}

async fn restores_whole(mut shop: Shop, copy: impl Fn(&Shop) -> String) {
    let street = Street::default();
    let node = street.add(shop.serve());
    let mut load = Load::start(&street).await;
    load.sees(80, |tally| tally.answered).await;

    let finished = load.story.finished.lock().unwrap().clone();
    let exchanges = street.traffic().exchanges.clone();
    let backup = copy(&shop);
    let most = load.story.finished.lock().unwrap().len() - finished.len() + GUESTS;
    load.sees(20, |tally| tally.answered).await;
    load.stop().await;
    assert_eq!(street.traffic().tally.unavailable, 0, "the backup got in a guest's way");
    street.kill(node);

    if shop.is_on_postgres() {
        // With nothing to compare, a restore would refuse the guests' mandates.
        let replaced = std::mem::replace(&mut shop.database, backup);
        let mut restore = shop.desk.command("host restore --replaced");
        run(restore.arg(replaced).env("SCHCP_DB", &shop.database));
    } else {
        run(shop.desk.command("host restore").arg(backup));
    }
    let _restored = street.add(shop.serve());
    assert!(!finished.is_empty() && load.story.find(&finished).await <= most);
    replay(&street, &exchanges).await;
}

#[test]
fn a_backup_replaces_nothing_and_copies_only_a_hosts_database() {
    let desk = Desk::new();
    let refuses = |line: &str, cause: &str| {
        let run = desk.run(&format!("host backup {line}"));
        assert!(run.status == 2 && run.err.contains(cause), "{run:?}");
    };
    refuses("copy.db", "schcp.db does not exist");
    refuses("copy.db --db postgres://127.0.0.1/shop", "pg_dump");
    desk.write("empty.db", "");
    refuses("copy.db --db empty.db", "not a host's database");
    desk.write("notes.txt", "Some text that is no database at all.");
    refuses("copy.db --db notes.txt", "not a database");

    drop(schcp_host::Store::sqlite(&desk.0.path().join("schcp.db")).unwrap());
    refuses("empty.db", "never replaces");
    refuses("schcp.db", "never replaces");
    refuses("nowhere/copy.db", "No such file or directory");
    assert_eq!((desk.read("empty.db"), fs::read_dir(&desk.0).unwrap().count()), (String::new(), 4));
}
