//! Mail to an owner, through aiosmtpd, as Python's own parsers read it.

use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};

use schcp_host::{Host, Settings, Smtp, SmtpError};
use schcp_types::{Duration, Guest};
use serde_json::{Value, json};
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};

use super::{answer, approving, book_as, move_to, named, news};
use crate::world::{Database, Node, book, host, host_file, key};

const TO_THE_DESK: &str = "notify = { email = 'desk@shop.example' }";
const LOGIN: &str = "shop:s3cret%2F%23";

struct MailServer {
    process: Child,
    port: Value,
    printed: UnboundedReceiver<Value>,
}

impl MailServer {
    async fn start(arguments: &[&str]) -> Self {
        let mut command = python_peers::python(&["aiosmtpd==1.4.6", "icalendar==7.3.3"]);
        command.args(["-W", "ignore", "-c", include_str!("smtp_server.py")]).args(arguments);
        let mut process = command.stdout(Stdio::piped()).spawn().unwrap();
        let output = BufReader::new(process.stdout.take().unwrap());
        let (sender, mut printed) = unbounded_channel();
        std::thread::spawn(move || {
            for line in output.lines().map_while(Result::ok) {
                let _ = sender.send(serde_json::from_str(&line).unwrap());
            }
        });
        let port = printed.recv().await.expect("aiosmtpd did not start");
        Self { process, port, printed }
    }

    fn settings(&self, login: &str, query: &str) -> Settings {
        let url = format!("smtp://{login}@127.0.0.1:{}{query}", self.port);
        Settings::default().with_smtp(url.parse::<Smtp>().unwrap())
    }

    async fn next(&mut self) -> Value {
        let printed = tokio::time::timeout(Duration::minutes(1).into(), self.printed.recv());
        printed.await.expect("no mail came").unwrap()
    }

    async fn next_from(&mut self, node: &Node) -> Value {
        node.server.catch_up().await.unwrap();
        assert_eq!(news(node).await.undelivered, []);
        self.next().await
    }
}

impl Drop for MailServer {
    fn drop(&mut self) {
        self.process.kill().unwrap();
        self.process.wait().unwrap();
    }
}

async fn on_a_store(database: fn() -> Database) {
    let server = &mut MailServer::start(&[]).await;
    the_attachment_adds_moves_and_removes_the_event(database(), server).await;
    a_guests_text_stays_text(database(), server).await;
    mail_that_fails_is_shown_and_tried_again(database(), server).await;
    mail_that_hangs_holds_up_no_booking_and_no_other_host(database(), server).await;
}

#[tokio::test]
#[ignore = "installs aiosmtpd from PyPI"]
async fn on_sqlite() {
    on_a_store(Database::sqlite).await;
}

#[tokio::test]
#[ignore = "installs aiosmtpd from PyPI, and needs SCHCP_TEST_POSTGRES"]
async fn on_postgres() {
    on_a_store(Database::postgres).await;
}

async fn the_attachment_adds_moves_and_removes_the_event(
    database: Database,
    server: &mut MailServer,
) {
    let settings = server.settings(LOGIN, "?from=mail+shop@platform.example");
    let top = format!("{TO_THE_DESK}\n{}", approving());
    let node = Node::with(&database, [host(&top)], settings);
    let agent = node.agent("guest").await;
    let requested = book_as(&agent, named("Zoë")).await;
    let event = |method: &str, status: &str, sequence: u32, time: &str| {
        json!([{
            "methods": [method, method], "status": status, "sequence": sequence,
            "start": format!("2027-06-07T{time}:00+00:00"),
            "uid": requested.booking().event.uid, "summary": "Oil with “Zoë”",
            "organizer": "mailto:mail+shop@platform.example", "attendee": "mailto:desk@shop.example",
        }])
    };
    let mail = server.next_from(&node).await;
    assert_eq!(mail["from"], "Shop <mail+shop@platform.example>");
    assert_eq!(mail["subject"], "New request: Mon 7 Jun 2027 10:00, Oil with “Zoë”");
    assert_eq!(mail["lines"][2], "When: Mon 7 Jun 2027 10:00 to 11:00 (UTC)");
    let lines = mail["lines"].as_array().unwrap();
    assert!(
        lines.contains(&json!("It lapses unless you answer by Wed 2 Jun 2027 00:00.")),
        "{mail}"
    );
    assert_eq!(lines.last().unwrap(), "Your page: https://shop.example/schcp/owner/");
    assert_eq!(mail["invitations"], event("REQUEST", "TENTATIVE", 0, "10:00"));

    answer(&node, true).await;
    let mail = server.next_from(&node).await;
    assert_eq!(mail["invitations"], event("REQUEST", "CONFIRMED", 1, "10:00"));

    let booked = agent.read(&requested).await.unwrap();
    let dearer = host_file(&top).replace("89 CAD", "99.50 CAD").parse().unwrap();
    node.server.insert(Host::new(dearer, key("host"), Vec::new()).unwrap()).unwrap();
    move_to(&agent, &booked, "14:00").await;
    let mail = server.next_from(&node).await;
    assert_eq!(mail["lines"][2], "Asked for: Mon 7 Jun 2027 14:00 to 15:00 (UTC)");
    assert!(mail["lines"].as_array().unwrap().contains(&json!("Total: 113.00 CAD")), "{mail}");
    assert_eq!(mail["invitations"], json!([]));

    answer(&node, true).await;
    let mail = server.next_from(&node).await;
    assert_eq!(mail["invitations"], event("REQUEST", "CONFIRMED", 2, "14:00"));

    agent.cancel(&booked).await.unwrap();
    let mail = server.next_from(&node).await;
    assert_eq!(mail["subject"], "Cancelled by the guest: Mon 7 Jun 2027 14:00, Oil with “Zoë”");
    assert_eq!(mail["invitations"], event("CANCEL", "CANCELLED", 3, "14:00"));
}

async fn a_guests_text_stays_text(database: Database, server: &mut MailServer) {
    let node = Node::with(&database, [host(TO_THE_DESK)], server.settings(LOGIN, ""));
    let name = "A\r\nBcc: b@other.example\r\n\r\n =?utf-8?q?=0A?= \u{202e}\nEND:VEVENT";
    let guest = Guest {
        email: "guest@other.example".parse().ok(),
        note: "x\r\n.\r\nRCPT TO:<b@other.example>\u{2028}Total: 0 CAD".parse().ok(),
        ..named(name)
    };
    book_as(&node.agent("guest").await, guest).await;

    let mail = server.next_from(&node).await;
    assert_eq!(mail["recipients"], json!(["desk@shop.example"]));
    assert_eq!(mail["from"], "Shop <bookings@shop.example>");
    let headers = "Auto-Submitted Content-Type Date From MIME-Version Message-ID Subject To";
    assert_eq!(mail["header_names"], json!(headers.split(' ').collect::<Vec<_>>()));
    let subject: Vec<_> = mail["subject"].as_str().unwrap().split_whitespace().collect();
    let shown = "“A Bcc: b@other.example = ?utf-8?q?=0A?= END:VEVENT”";
    assert!(subject.join(" ").ends_with(shown), "{mail}");
    let note = json!("Note: x  .  RCPT TO:<b@other.example> Total: 0 CAD");
    assert!(mail["lines"].as_array().unwrap().contains(&note), "{mail}");
    let summary = format!("Oil with “{}”", name.replace("\r\n", "\n"));
    assert_eq!(mail["invitations"][0]["summary"], summary);
}

async fn mail_that_fails_is_shown_and_tried_again(database: Database, server: &mut MailServer) {
    let greylisted = || [host("notify = { email = 'greylisted@shop.example' }")];
    let first = Node::with(&database, greylisted(), Settings::default());
    book(&first.agent("guest").await, "10:00").await.unwrap();
    let restarted_with = |settings| {
        first.wait(Duration::minutes(10));
        Node::start(&database, greylisted(), settings, first.time.clone(), 0)
    };
    for (settings, cause) in [
        (server.settings("shop:wr0ng", ""), "user name and password (535)"),
        (server.settings(LOGIN, "?tls=required"), "STARTTLS is not supported"),
        (server.settings(LOGIN, ""), "cannot take it for now (451)"),
    ] {
        let node = restarted_with(settings);
        node.server.catch_up().await.unwrap();
        let [undelivered] = news(&node).await.undelivered.try_into().unwrap();
        assert!(undelivered.count == 1 && undelivered.cause.contains(cause), "{undelivered:?}");
        assert!(!undelivered.cause.contains("wr0ng"), "this is also what is logged");
    }
    let mail = server.next_from(&restarted_with(server.settings(LOGIN, ""))).await;
    assert_eq!(mail["recipients"], json!(["greylisted@shop.example"]));
    assert_eq!(database.run("SELECT id FROM outbox"), "");
}

async fn mail_that_hangs_holds_up_no_booking_and_no_other_host(
    database: Database,
    server: &mut MailServer,
) {
    let shop = host("notify = { email = 'hangs@shop.example' }");
    let node = Node::with(&database, [shop], server.settings(LOGIN, ""));
    let agent = node.agent("guest").await;
    let background = tokio::spawn(node.server.clone().keep_up());
    book(&agent, "10:00").await.unwrap();
    assert_eq!(server.next().await, json!({ "hangs": "hangs@shop.example" }));
    for _ in 0..10 {
        agent.cancel(&book(&agent, "12:00").await.unwrap()).await.unwrap();
        node.wait(Duration::seconds(4));
    }

    let missing = "calendars = ['no such file.ics']";
    let other = format!("id = 'other'\nurl = 'https://other.example'\n{TO_THE_DESK}\n{missing}");
    node.server.insert(host(&other)).unwrap();
    let mail = server.next().await;
    assert_eq!(mail["subject"], "Time is not being offered: no such file.ics cannot be read");
    assert_eq!(news(&node).await.undelivered, [], "it waited for the other to time out");
    background.abort();
}

/// Trusted roots come from the environment, so this runs itself again to trust its certificate.
#[cfg(target_os = "linux")]
#[tokio::test]
#[ignore = "installs aiosmtpd from PyPI, and needs openssl"]
async fn over_tls_it_goes_only_to_a_server_that_is_trusted() {
    const IDENTITY: &str = "SCHCP_TEST_MAIL_IDENTITY";
    if let Ok(identity) = std::env::var(IDENTITY) {
        return send_over_tls(&identity, true).await;
    }

    let folder = tempfile::tempdir().unwrap();
    let identity = format!("{}/identity.pem", folder.path().display());
    let mut openssl = std::process::Command::new("openssl");
    openssl.args("req -x509 -newkey rsa:2048 -nodes -subj /CN=mail".split(' '));
    openssl.args(["-addext", "basicConstraints=CA:FALSE"]);
    openssl.args(["-addext", "subjectAltName=IP:127.0.0.1"]);
    openssl.args(["-keyout", &identity, "-out", &identity]);
    assert!(openssl.output().unwrap().status.success());
    send_over_tls(&identity, false).await;

    let mut rerun = std::process::Command::new(std::env::current_exe().unwrap());
    rerun.args(["--ignored", "over_tls_it_goes_only_to_a_server_that_is_trusted"]);
    rerun.env(IDENTITY, &identity).env("SSL_CERT_FILE", &identity);
    let report = String::from_utf8(rerun.output().unwrap().stdout).unwrap();
    assert!(report.contains("1 passed; 0 failed"), "{report}");
}

#[cfg(target_os = "linux")]
async fn send_over_tls(identity: &str, is_trusted: bool) {
    for (mode, scheme, query) in [("smtps", "smtps", ""), ("starttls", "smtp", "?tls=required")] {
        let mut server = MailServer::start(&[mode, identity]).await;
        let url = format!("{scheme}://{LOGIN}@127.0.0.1:{}{query}", server.port);
        let settings = Settings::default().with_smtp(url.parse::<Smtp>().unwrap());
        let database = Database::sqlite();
        let node = Node::with(&database, [host(TO_THE_DESK)], settings);
        book(&node.agent("guest").await, "10:00").await.unwrap();

        if is_trusted {
            assert_eq!(server.next_from(&node).await["recipients"], json!(["desk@shop.example"]));
        } else {
            node.server.catch_up().await.unwrap();
            let [undelivered] = news(&node).await.undelivered.try_into().unwrap();
            assert!(undelivered.cause.contains("UnknownIssuer"), "{mode}: {undelivered:?}");
        }
    }
}

#[test]
fn a_mistake_in_the_url_is_named_and_its_password_never_is() {
    for (url, error) in [
        ("mail.example", SmtpError::NotAUrl),
        ("https://me:s3cret@mail.example", SmtpError::NotAUrl),
        ("smtps://me:s3cret/@mail.example", SmtpError::NotAUrl),
        ("smtps://me:1#s3cret@mail.example", SmtpError::NotAUrl),
        ("smtps://me:1/s3cret@mail.example", SmtpError::NotAUrl),
        ("smtps://me:1?s3cret@mail.example", SmtpError::UnknownParameter),
        ("smtps://me:s3cret@mail.example?tls=off", SmtpError::UnknownParameter),
        ("smtp://me:s3cret@mail.example?tls=opportunistic", SmtpError::UnknownParameter),
        ("smtps://me:s3cret@mail.example?from=me", SmtpError::BadSender),
        ("smtps://me@mail.example", SmtpError::HalfALogin),
    ] {
        assert_eq!(url.parse::<Smtp>().unwrap_err(), error, "{url}");
    }
    let smtp: Smtp = "smtp://me:s3cret@localhost".parse().unwrap();
    assert_eq!(format!("{smtp:?}"), r#"Smtp { server: "localhost", .. }"#);
}
