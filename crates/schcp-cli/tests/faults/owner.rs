//! What an owner is told when they restore a backup, edit the host file or block time.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use crate::desk::{Desk, Run, Serving};
use crate::shop::{new_postgres_database, run, slot};

/// A shop with two staff, whose owner is the person at this desk.
fn shop() -> Desk {
    let desk = Desk::new();
    assert_eq!(desk.run("keygen host.jwk").status, 0);
    assert_eq!(desk.run("keygen friend.jwk").status, 0);
    let owner = desk.run("id").out;
    let file = format!(
        "id = 'shop'\nname = 'Shop'\nurl = 'https://shop.example'\ntimezone = 'UTC'\nphone = '555'
        owner = '{}'\nhours = {{ mon-sun = '08:00-18:00' }}\nresources = [{{ id = 'a' }}, {{ id = 'b' }}]
        services = [{{ id = 'trim', name = 'Trim', duration = 'PT1H' }}]",
        owner.trim()
    );
    desk.write("host.toml", &file);
    desk
}

#[track_caller]
fn succeeds(desk: &Desk, host: &Serving, line: &str) -> Run {
    let run = desk.run(&format!("{line} {}", host.resolve));
    assert_eq!(run.status, 0, "{run:?}");
    run
}

fn serve(desk: &Desk, database: &str) -> Serving {
    let mut command = desk.command("serve host.toml --listen 127.0.0.1:0");
    command.env("SCHCP_DB", database);
    Serving::spawn(desk, command)
}

/// What `serve` prints between its two opening lines and its commands to try.
fn findings(desk: &Desk) -> String {
    let mut command = desk.command("serve host.toml --listen 127.0.0.1:0");
    let mut process = command.stdout(Stdio::piped()).spawn().unwrap();
    let lines = BufReader::new(process.stdout.take().unwrap()).lines().map(Result::unwrap);
    let banner: Vec<_> = lines.take_while(|line| !line.starts_with("To try it")).collect();
    drop(Serving { process, resolve: String::new() });
    // Scripts read the address from the first line.
    assert!(banner[0].starts_with("Serving"), "{banner:?}");
    banner[2..].join("\n")
}

async fn get(url: &str, forwarded_for: Option<&str>) -> u16 {
    let url: url::Url = url.trim().parse().unwrap();
    let http = public_http::Client::builder().trust(&url).build().unwrap();
    let mut request = public_http::Request::get(url);
    if let Some(address) = forwarded_for {
        request.headers.insert("x-forwarded-for", address.parse().unwrap());
    }
    let deadline = public_http::Deadline::after(crate::shop::PATIENCE);
    http.send(request, deadline).await.unwrap().status.as_u16()
}

/// Makes a contact and a feed URL, has `back_up` called, ends both and books. Returns the feed's path.
fn a_day_with_a_backup(desk: &Desk, host: &Serving, back_up: impl FnOnce()) -> String {
    let friend = desk.run("id --key friend.jwk").out;
    let mut add = desk.command(&format!("host contacts add host.toml Friend {}", host.resolve));
    run(add.arg(friend.trim()));
    let feed = succeeds(desk, host, "host feed host.toml").out;
    back_up();
    succeeds(desk, host, "host contacts remove host.toml Friend");
    succeeds(desk, host, "host feed host.toml --renew");
    succeeds(desk, host, &format!("book shop.example --yes --at {}", slot(0)));
    feed[feed.find("/schcp/").unwrap()..].into()
}

#[track_caller]
fn assert_lists_the_changes(desk: &Desk, out: &str) {
    let (back, lost) = out.split_once("are lost:").unwrap_or_else(|| panic!("{out}"));
    assert!(back.contains("are back:\n  shop: the contact Friend"), "{out}");
    // The guest's file is named for the reference.
    let (_, reference) = lost.split_once("shop: the confirmed booking ").expect(out);
    let reference = reference.split(',').next().unwrap();
    assert!(desk.0.path().join(format!("home/bookings/{reference}.json")).exists(), "{out}");
}

#[tokio::test]
async fn a_sqlite_restore_replaces_the_served_file_and_ends_every_secret() {
    let desk = shop();
    let host = serve(&desk, "schcp.db");
    let feed = a_day_with_a_backup(&desk, &host, || {
        run(&mut desk.command("host backup monday.db"));
    });
    let refused = desk.run("host restore monday.db");
    assert!(refused.status == 2 && refused.err.contains("it is being served"), "{refused:?}");
    // Killed, so its latest writes are still in the log beside the file.
    drop(host);

    let restored = run(&mut desk.command("host restore monday.db"));
    assert_lists_the_changes(&desk, &restored);
    let host = serve(&desk, "schcp.db");
    assert_eq!(get(&format!("http://{}{feed}", host.address()), None).await, 404);
    assert!(succeeds(&desk, &host, "host bookings host.toml").out.contains("Nothing is booked"));

    let mut words = restored.split_whitespace();
    let aside = words.find(|word| word.contains("schcp.db.replaced-")).unwrap();
    let old = serve(&desk, aside.trim_end_matches('.'));
    assert!(succeeds(&desk, &old, "host bookings host.toml").out.contains("confirmed: Trim"));
}

#[test]
fn a_damaged_database_is_replaced_and_a_damaged_backup_replaces_nothing() {
    let desk = shop();
    let host = serve(&desk, "schcp.db");
    a_day_with_a_backup(&desk, &host, || drop(run(&mut desk.command("host backup monday.db"))));
    drop(host);
    desk.write("notes.txt", "Some text that is no database at all.");
    for (backup, cause) in
        [("notes.txt", "not a database"), ("absent.db", "no file"), ("schcp.db", "itself")]
    {
        let refused = desk.run(&format!("host restore {backup}"));
        assert!(refused.status == 2 && refused.err.contains(cause), "{refused:?}");
    }
    let elsewhere = Desk::new();
    let mut restore = elsewhere.command("host restore");
    let refused = restore.arg(desk.0.path().join("monday.db")).output().unwrap();
    assert!(String::from_utf8(refused.stderr).unwrap().contains("no schcp.db or host file here"));
    assert!(!elsewhere.0.path().join("schcp.db").exists());
    let host = serve(&desk, "schcp.db");
    assert!(succeeds(&desk, &host, "host bookings host.toml").out.contains("confirmed: Trim"));
    drop(host);

    std::fs::remove_file(desk.0.path().join("schcp.db-wal")).unwrap();
    desk.write("schcp.db", "Some text that is no database at all.");
    let restored = run(&mut desk.command("host restore monday.db"));
    assert!(restored.contains("had removed since:\n  shop: the contact Friend"), "{restored}");
}

#[tokio::test]
#[ignore = "needs SCHCP_TEST_POSTGRES"]
async fn a_postgres_restore_ends_every_secret() {
    let desk = shop();
    let old = new_postgres_database();
    let new = new_postgres_database();
    let dump = desk.0.path().join("monday.dump");
    let host = serve(&desk, &old);
    let feed = a_day_with_a_backup(&desk, &host, || {
        run(Command::new("pg_dump").args(["--format=custom", &old, "--file"]).arg(&dump));
    });
    let refused = desk.run(&format!("host restore --db {old}"));
    assert!(refused.status == 2 && refused.err.contains("it is being served"), "{refused:?}");
    drop(host);

    run(Command::new("pg_restore").args(["--no-owner", "--dbname", &new]).arg(&dump));
    let restored = run(&mut desk.command(&format!("host restore --db {new} --replaced {old}")));
    assert_lists_the_changes(&desk, &restored);
    let host = serve(&desk, &new);
    assert_eq!(get(&format!("http://{}{feed}", host.address()), None).await, 404);
}

#[test]
fn an_edit_that_strands_a_booking_is_reported() {
    let desk = shop();
    let host = serve(&desk, "schcp.db");
    succeeds(&desk, &host, &format!("book shop.example --yes --at {}", slot(0)));
    let blocked = format!("host block host.toml --from {} --to {}", slot(0), slot(24));
    assert!(succeeds(&desk, &host, &blocked).err.contains("confirmed: Trim, with guest"));
    drop(host);
    assert_eq!(findings(&desk), "");

    let file = desk.read("host.toml");
    desk.write("host.toml", &file.replace("id = 'a'", "id = 'a', hours = { mon = '12:00-13:00' }"));
    let cause = "trim: a is no longer available then";
    assert!(findings(&desk).contains(cause));
    let host = serve(&desk, "schcp.db");
    assert!(succeeds(&desk, &host, "host waiting host.toml").err.contains(cause));
    drop(host);

    desk.write("host.toml", &file.replace("id = 'shop'", "id = 'store'"));
    assert!(findings(&desk).contains("bookings to come (1) under the id shop"));
}

#[test]
fn a_host_file_that_cannot_work_says_why() {
    let desk = shop();
    let file = desk.read("host.toml");
    desk.write("host.toml", &file.replace("PT1H", "PT11H"));
    let preview = desk.run("host slots host.toml");
    assert!(
        preview.err.contains("host.toml: line 9") && preview.err.contains("never"),
        "{preview:?}"
    );

    let (before, after) = file.split_once("Shop").unwrap();
    let ansi = [before.as_bytes(), b"Caf\xe9", after.as_bytes()].concat();
    std::fs::write(desk.0.path().join("host.toml"), ansi).unwrap();
    let refused = desk.run("host slots host.toml");
    assert!(refused.status == 2 && refused.err.contains("line 2 is not UTF-8"), "{refused:?}");
}

#[tokio::test]
async fn a_proxy_that_was_not_named_is_logged_once() {
    let desk = shop();
    let host = serve(&desk, "schcp.db");
    let health = format!("http://{}/healthz", host.address());
    get(&health, None).await;
    assert!(!desk.read("log").contains("--trusted-proxy"));
    for guest in ["198.51.100.1", "198.51.100.2"] {
        get(&health, Some(guest)).await;
    }
    assert_eq!(desk.read("log").matches("--trusted-proxy 127.0.0.1").count(), 1);
}
