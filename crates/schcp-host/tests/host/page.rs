//! The owner's page through its wire: here, who can reach it.
//!
//! Taps, layout and colours are tested in a browser, with the program.

mod acting;
mod browser;
mod salon;
mod showing;

use schcp_types::{Duration, OwnerAction};

use self::browser::Browser;
use crate::world::{Database, ENDPOINT, Node, Reply, book, id};

crate::on_both_stores!(
    only_a_link_from_the_owner_signs_in,
    a_second_tap_on_sign_in_works_for_that_browser_alone,
    another_site_cannot_press_a_button,
);

fn owned_by(database: &Database, owner: &str) -> Node {
    Node::new(database, &format!("approval = 'host'\nowner = '{}'", id(owner)))
}

async fn send(node: &Node, line: &str, headers: &[(&str, &str)], body: &str) -> Reply {
    let (method, url) = line.split_once(' ').unwrap();
    let url = if url == "page" { format!("{ENDPOINT}/owner/page") } else { url.into() };
    let request = headers
        .iter()
        .fold(http::Request::builder().method(method).uri(url), |request, (name, value)| {
            request.header(*name, value.as_bytes())
        });
    node.call(request.body(body.to_owned()).unwrap()).await
}

async fn link(node: &Node) -> String {
    node.server
        .act(&"shop".parse().unwrap(), OwnerAction::SignIn)
        .await
        .unwrap()
        .url
        .unwrap()
        .to_string()
}

async fn sign_in(node: &Node, link: &str) -> Option<String> {
    let reply = send(node, &format!("POST {link}"), &[], "").await;
    let cookie = reply.headers.get("set-cookie")?.to_str().unwrap();
    assert!(
        cookie.ends_with("Path=/schcp/owner; Max-Age=2592000; Secure; HttpOnly; SameSite=Lax"),
        "{cookie}"
    );
    cookie.split(';').next().map(Into::into)
}

async fn only_a_link_from_the_owner_signs_in(database: Database) {
    let node = owned_by(&database, "owner");
    let opens = async |node: &Node, cookie: &str| {
        send(node, "GET page", &[("cookie", cookie)], "").await.status
    };
    let (first, stale) = (link(&node).await, link(&node).await);
    assert_eq!(
        send(&node, &format!("GET {first}"), &[], "").await.status,
        200,
        "a preview does not spend it"
    );
    let cookie = sign_in(&node, &first).await.unwrap();
    assert_eq!(sign_in(&node, &first).await, None);
    let code_as_session = format!("__Secure-schcp-owner={}", stale.rsplit('/').next().unwrap());
    assert_eq!(
        [
            opens(&node, &cookie).await,
            opens(&node, "a=b").await,
            opens(&node, &code_as_session).await
        ],
        [200, 403, 403]
    );
    assert!(
        !database.run("SELECT id || data FROM records").contains(cookie.split('=').nth(1).unwrap())
    );

    assert_eq!(opens(&node, &format!("city=Montréal; {cookie}")).await, 200);
    assert_eq!(send(&node, "DELETE page", &[("cookie", &cookie)], "").await.status, 405);

    node.wait(Duration::minutes(10));
    assert_eq!(sign_in(&node, &stale).await, None);
    assert_eq!(opens(&owned_by(&database, "a new owner"), &cookie).await, 403);
    let aged = owned_by(&database, "owner");
    aged.wait(Duration::days(30));
    assert_eq!(opens(&aged, &cookie).await, 403);
    let unused = link(&node).await;
    node.server.act(&"shop".parse().unwrap(), OwnerAction::SignOut).await.unwrap();
    assert_eq!(opens(&node, &cookie).await, 403);
    assert_eq!(sign_in(&node, &unused).await, None);
}

async fn another_site_cannot_press_a_button(database: Database) {
    let node = owned_by(&database, "owner");
    let booking = book(&node.agent("guest").await, "10:00").await.unwrap().booking().clone();
    let cookie = sign_in(&node, &link(&node).await).await.unwrap();
    let page = send(&node, "GET page", &[("cookie", &cookie)], "").await;
    let token =
        str::from_utf8(&page.body).unwrap().split(r#"name="token" value=""#).nth(1).unwrap()[..64]
            .to_owned();
    assert!(
        page.headers["content-security-policy"]
            .to_str()
            .unwrap()
            .contains("frame-ancestors 'none'")
    );

    let (before, approve) = (
        database.calendar(),
        format!("action=approve&id={}&terms={}", booking.booking_id, booking.offer_sha256),
    );
    let press = async |cookie: &str, site: &str, body: String| {
        send(&node, "POST page", &[("cookie", cookie), ("sec-fetch-site", site)], &body)
            .await
            .status
    };
    assert_eq!(press(&cookie, "same-origin", approve.clone()).await, 403);
    assert_eq!(press(&cookie, "same-site", format!("{approve}&token={token}")).await, 403);
    assert_eq!(press("a=b", "same-origin", format!("{approve}&token={token}")).await, 403);
    assert_eq!(press(&cookie, "same-origin", format!("action=sign_in&token={token}")).await, 400);
    assert_eq!(database.calendar(), before);
    assert_eq!(press(&cookie, "same-origin", format!("{approve}&token={token}")).await, 303);
}

#[tokio::test]
async fn signing_out_ends_the_session_and_a_new_owner_ends_the_feed() {
    let database = Database::sqlite();
    let node = owned_by(&database, "owner");
    let cookie = sign_in(&node, &link(&node).await).await.unwrap();
    let cookie = [("cookie", cookie.as_str())];
    let page = send(&node, "GET page", &cookie, "").await;
    let token =
        &str::from_utf8(&page.body).unwrap().split(r#"name="token" value=""#).nth(1).unwrap()[..64];
    send(&node, "POST page", &cookie, &format!("action=sign-out&token={token}")).await;
    assert_eq!(send(&node, "GET page", &cookie, "").await.status, 403);

    let feed = node.server.act(&"shop".parse().unwrap(), OwnerAction::Feed { renew: false }).await;
    let feed = format!("GET {}", feed.unwrap().url.unwrap());
    assert_eq!(send(&node, &feed, &[], "").await.status, 200);
    assert_eq!(send(&owned_by(&database, "a new owner"), &feed, &[], "").await.status, 404);
}

#[tokio::test]
async fn guessing_at_secrets_is_held_to_a_rate() {
    use schcp_host::{Limits, Settings};

    let database = Database::sqlite();
    let limits = Limits::default().with_requests_per_address(std::num::NonZeroU32::MIN);
    let node =
        Node::with(&database, [crate::world::host("")], Settings::default().with_limits(limits));
    let guess = format!("GET {ENDPOINT}/owner/feed/guess.ics");
    let replies =
        futures_util::future::join_all((0..60).map(|_| send(&node, &guess, &[], ""))).await;
    assert_eq!(
        [replies[0].status, replies.iter().map(|reply| reply.status).max().unwrap()],
        [404, 429]
    );
}

#[tokio::test]
async fn only_a_form_takes_a_post_and_nothing_takes_another_method() {
    let database = Database::sqlite();
    let node = owned_by(&database, "owner");
    for line in ["PUT page".into(), format!("POST {ENDPOINT}/owner/page.css")] {
        assert_eq!(send(&node, &line, &[], "").await.status, 405, "{line}");
    }
}

async fn a_second_tap_on_sign_in_works_for_that_browser_alone(database: Database) {
    let node = owned_by(&database, "owner");
    let link = link(&node).await;
    let mut owner = Browser::new(&node);
    let mut other = Browser::new(&node);
    let form = owner.open(&link).await.form("Sign in");
    let others_form = other.open(&link).await.form("Sign in");

    assert_eq!(owner.tap_twice(&form).await.title(), "Today · Shop");
    let refused = other.send(&others_form).await;
    assert_eq!((refused.status, refused.title()), (403, "This link has been used, or is too old"));

    let form_again = owner.open(&link).await.form("Sign in");
    assert_eq!(owner.send(&form_again).await.title(), "Today · Shop");
}

#[tokio::test]
async fn a_link_may_end_as_a_sentence_does() {
    let database = Database::sqlite();
    let node = owned_by(&database, "owner");
    let mut browser = Browser::new(&node);
    for ending in ["/", ".", ").", "/."] {
        let link = link(&node).await;
        let form = browser.open(&format!("{link}{ending}")).await.form("Sign in");
        assert_eq!(browser.send(&form).await.title(), "Today · Shop", "{ending}");
    }
    for path in ["owner", "owner/", "owner/page/", "owner/page.", "owner/page//"] {
        let page = browser.open(&format!("{ENDPOINT}/{path}")).await;
        assert_eq!(page.url.as_str(), format!("{ENDPOINT}/owner/page"));
        assert_eq!(page.title(), "Today · Shop");
    }
    browser.open("page/?day=2027-06-09.").await.has("Wednesday 9 June 2027");

    let feed = node.server.act(&"shop".parse().unwrap(), OwnerAction::Feed { renew: false }).await;
    browser.open(&format!("{}.", feed.unwrap().url.unwrap())).await.has("BEGIN:VCALENDAR");
    let mangled = Browser::new(&node).open("enter/not%20a%20code").await;
    assert_eq!((mangled.status, mangled.title()), (403, "This link has been used, or is too old"));
}
