//! The client against servers on loopback.

use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use axum::Router;
use axum::body::Body;
use axum::response::{IntoResponse, Redirect};
use futures_util::stream::{self, StreamExt};
use public_http::{Client, Deadline, Error, Request, Response, Route, RouteError};
use url::Url;

/// Serves the test pages, and counts the requests that arrive.
async fn server() -> (Url, Arc<AtomicUsize>) {
    let requests = Arc::new(AtomicUsize::new(0));
    let count = requests.clone();
    let pages = Router::new().fallback(move |request: axum::extract::Request| async move {
        count.fetch_add(1, Ordering::SeqCst);
        let endless = stream::repeat(Ok::<_, Infallible>(&[b'x'; 1024][..]));
        match request.uri().path() {
            "/moved" => Redirect::to("/").into_response(),
            "/agent" => format!("{:?}", request.headers().get("user-agent")).into_response(),
            "/endless" => Body::from_stream(endless).into_response(),
            "/stalls" => {
                Body::from_stream(endless.take(1).chain(stream::pending())).into_response()
            }
            _ => format!("{:?} {}", request.headers()["host"], request.uri()).into_response(),
        }
    });
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap()).parse().unwrap();
    tokio::spawn(axum::serve(listener, pages).into_future());
    (url, requests)
}

async fn get(client: &Client, url: &str) -> Result<Response, Error> {
    client.send(Request::get(url.parse().unwrap()), Deadline::after(Duration::from_secs(30))).await
}

async fn get_trusted(path: &str) -> Response {
    let (url, _) = server().await;
    let client = Client::builder().trust(&url).build().unwrap();
    get(&client, url.join(path).unwrap().as_str()).await.unwrap()
}

#[tokio::test]
async fn a_private_address_is_never_dialled_however_it_is_spelt() {
    let (url, requests) = server().await;
    let (other, _) = server().await;
    let client = Client::builder().trust(&other).build().unwrap();
    for host in ["127.0.0.1", "127.1", "0x7f.0.0.1", "2130706433", "[::ffff:7f00:1]", "localhost"] {
        let outcome = get(&client, &format!("http://{host}:{}/", url.port().unwrap())).await;
        assert!(matches!(outcome, Err(Error::NotPublic { .. })), "{host}: {outcome:?}");
    }
    assert_eq!(requests.load(Ordering::SeqCst), 0);
}

#[tokio::test]
async fn a_route_keeps_the_host_path_and_query() {
    let (url, _) = server().await;
    let route = Route::new("Shop.Example.", url.as_str()).unwrap();
    let client = Client::builder().route(route).build().unwrap();
    let response = get(&client, "https://shop.example:8443//a%2Fb?q=x%20y").await.unwrap();
    assert_eq!(response.body.bytes(99).await.unwrap(), br#""shop.example:8443" //a%2Fb?q=x%20y"#);
}

#[tokio::test]
async fn a_proxy_carries_names_but_not_private_addresses() {
    let (url, _) = server().await;
    let client = Client::builder().proxy(url.clone()).build().unwrap();
    let response = get(&client, "http://shop.example/a").await.unwrap();
    assert_eq!(response.body.bytes(99).await.unwrap(), br#""shop.example" http://shop.example/a"#);
    assert!(matches!(get(&client, url.as_str()).await, Err(Error::NotPublic { .. })));
}

#[tokio::test]
async fn a_redirect_comes_back_unfollowed() {
    assert_eq!(get_trusted("/moved").await.status, 303);
}

#[tokio::test]
async fn a_body_stops_at_its_limit_declared_or_not() {
    for path in ["/", "/endless"] {
        assert_eq!(get_trusted(path).await.body.bytes(5).await, Err(Error::TooLarge { limit: 5 }));
    }
}

#[tokio::test]
async fn a_body_takes_no_more_memory_than_its_limit() {
    let chunks = stream::repeat(Ok(bytes::Bytes::from("abc"))).take(33);
    let bytes = public_http::Body::from_stream(chunks, None).bytes(100).await.unwrap();
    assert_eq!((bytes.len(), bytes.capacity()), (99, 100));
}

#[tokio::test]
async fn a_body_stops_at_the_deadline_fast_or_slow() {
    for path in ["/stalls", "/endless"] {
        let mut body = get_trusted(path).await.body;
        body.set_deadline(Deadline::after(Duration::from_millis(50)));
        assert_eq!(body.bytes(usize::MAX).await, Err(Error::Timeout));
    }
}

#[tokio::test]
async fn other_schemes_and_credentials_are_refused() {
    let client = Client::builder().build().unwrap();
    for url in ["file:///notes.txt", "http://user:pw@localhost/"] {
        assert_eq!(get(&client, url).await.unwrap_err(), Error::UnsupportedUrl);
    }
}

#[test]
fn a_bad_route_names_its_fault() {
    assert_eq!("shop.example".parse::<Route>(), Err(RouteError::Form));
    assert_eq!("a b=http://localhost".parse::<Route>(), Err(RouteError::Domain("a b".into())));
    assert_eq!("shop.example=http://localhost/path".parse::<Route>(), Err(RouteError::Origin));
}

#[tokio::test]
async fn a_request_names_a_program_even_if_none_was_given() {
    let agent = get_trusted("/agent").await.body.bytes(100).await.unwrap();
    let expected = concat!("Some(\"public-http/", env!("CARGO_PKG_VERSION"), "\")");
    assert_eq!(String::from_utf8(agent).unwrap(), expected);
}
