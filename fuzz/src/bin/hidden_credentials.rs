//! Whatever stands around a credential in a query, it is not in what CrawlCheck is sent, and every
//! other byte is. The input is `BEFORE\nAFTER`. Nothing is sent anywhere.
#![no_main]

use canonical_jose::Sha256Digest;
use crawlcheck_guard::{Method, Nonce, Request, SiteUrl, Url};
use fuzz::text;
use serde_json::Value;

const SECRET: &str = "Zq7Secret";

/// A credential by itself, and inside a value as a login page's `next` would have it.
const PLANTED: [&str; 4] = [
    "api_key=Zq7Secret",
    "X-Amz-Signature=Zq7Secret",
    "next=%2Fa%3Ftoken%3DZq7Secret",
    "next=%2Flogin%3Fnext%3D%252Fa%253Ftoken%253DZq7Secret",
];

fn check(url: SiteUrl) {
    let nonce = Nonce::from_random([7; 16]);
    let body = Request::url(Method::Get, url.clone()).preflight_body(&nonce);
    let body = String::from_utf8(body).unwrap();
    assert!(!body.contains(SECRET), "{url} was sent as {body}");

    let body: Value = serde_json::from_str(&body).unwrap();
    let sent: Url = text(&body["operation"]["url"]).parse().unwrap();
    assert_eq!(sent.path(), url.as_url().path());
    let parameters =
        |url: &Url| Vec::from_iter(url.query().unwrap_or("").split('&').map(String::from));
    assert_eq!(parameters(&sent).len(), parameters(url.as_url()).len());
    for (sent, given) in parameters(&sent).into_iter().zip(parameters(url.as_url())) {
        if sent != given {
            let (name, value) = given.split_once('=').unwrap();
            let digest = Sha256Digest::of(format!("{}{value}", nonce.as_str()));
            assert_eq!(sent, format!("{name}={digest}"));
        }
    }
}

libfuzzer_sys::fuzz_target!(|input: &str| {
    // A URL's parser drops tabs and line ends, which could make the secret out of other text.
    if input.replace(['\t', '\r', '\n'], "").contains(SECRET) {
        return;
    }
    let (before, after) = input.split_once('\n').unwrap_or((input, ""));
    for planted in PLANTED {
        if let Ok(url) = format!("https://good.example/?{before}&{planted}{after}").parse() {
            check(url);
        }
    }
});
