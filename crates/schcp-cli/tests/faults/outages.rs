//! A disk that fills, and a database that goes away or falls silent. The host is never restarted.

use public_http::{Deadline, Request};
use rustix::process::Resource;
use tokio::io::copy_bidirectional;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use url::Url;

use crate::desk::Serving;
use crate::guests::{Street, http};
use crate::load::Load;
use crate::shop::{PATIENCE, Shop};

async fn health(node: &Serving) -> u16 {
    let request = Request::get("https://shop.example/healthz".parse().unwrap());
    http(&node.resolve).send(request, Deadline::after(PATIENCE)).await.unwrap().status.as_u16()
}

#[tokio::test(flavor = "multi_thread")]
async fn a_full_disk_is_a_503_until_there_is_room() {
    let (shop, street) = (Shop::on_sqlite().await, Street::default());
    let node = street.add(shop.serve());
    let mut load = Load::start(&street).await;

    // The first limit cuts a write in the middle of a page. The second stops the log too.
    for most in [300_001, 0] {
        node.limit(Resource::Fsize, Some(most));
        load.sees(30, |tally| tally.unavailable).await;
        if most == 0 {
            assert_eq!(health(&node).await, 503);
        }
        node.limit(Resource::Fsize, None);
        load.sees(20, |tally| tally.answered).await;
        assert_eq!(health(&node).await, 200);
    }
    assert_eq!(load.audit(&shop).await.unanswered, 0);
    assert!(shop.desk.read("log").contains("the store failed"));
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs SCHCP_TEST_POSTGRES"]
async fn a_database_that_is_away_is_a_503_until_it_is_back() {
    away_and_back(Shop::on_postgres().await).await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs SCHCP_TEST_POSTGRES and PgBouncer"]
async fn so_is_a_pooler_that_is_away() {
    away_and_back(Shop::behind_a_pooler().await).await;
}

async fn away_and_back(shop: Shop) {
    let street = Street::default();
    let (link, through) = relay(&shop.database).await;
    let mut serve = shop.command("--no-limits");
    serve.env("SCHCP_DB", through.as_str());
    let node = street.add(Serving::spawn(&shop.desk, serve));
    let mut load = Load::start(&street).await;

    for state in [Link::Cut, Link::Cut, Link::Cut, Link::Cut, Link::Cut, Link::Silent] {
        load.sees(15, |tally| tally.answered).await;
        link.send_replace(state);
        let (status, ()) = tokio::join!(health(&node), load.sees(3, |tally| tally.unavailable));
        assert_eq!(status, 503);
        link.send_replace(Link::Up);
    }
    load.sees(15, |tally| tally.answered).await;
    assert_eq!(health(&node).await, 200);
    assert_eq!(load.audit(&shop).await.unanswered, 0);
}

#[derive(Clone, Copy, PartialEq)]
enum Link {
    Up,
    /// Every connection is closed, and so is each new one.
    Cut,
    /// Connections stay open and carry nothing, as to a server that hangs. They close when it is back.
    Silent,
}

/// A switch, and the URL of the same database through it.
async fn relay(database: &str) -> (watch::Sender<Link>, Url) {
    let (mut url, (link, state)) = (Url::parse(database).unwrap(), watch::channel(Link::Up));
    let server = url.socket_addrs(|| Some(5432)).unwrap()[0];
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    url.set_host(Some("127.0.0.1")).unwrap();
    url.set_port(Some(listener.local_addr().unwrap().port())).unwrap();
    tokio::spawn(async move {
        loop {
            let (mut near, mut state) = (listener.accept().await.unwrap().0, state.clone());
            let mut far = TcpStream::connect(server).await.unwrap();
            near.set_nodelay(true).and(far.set_nodelay(true)).unwrap();
            tokio::spawn(async move {
                tokio::select! {
                    biased;
                    _ = state.wait_for(|&link| link != Link::Up) => {}
                    _ = copy_bidirectional(&mut near, &mut far) => {}
                }
                drop(state.wait_for(|&link| link != Link::Silent).await);
            });
        }
    });
    (link, url)
}
