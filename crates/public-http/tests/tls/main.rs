//! The client against an HTTP/2 server on loopback, with a self-signed certificate for shop.example.
#![cfg(target_os = "linux")]

use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use bytes::Bytes;
use h2::Reason;
use http::Method;
use public_http::{Client, Deadline, Error, Request, Route};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio::net::TcpListener;
use tokio_rustls::TlsAcceptor;

const CERTIFICATE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/tls/shop.example.pem");

/// Whether this process trusts the certificate. If not, runs `test` in one that does, because the
/// trusted roots come from the environment.
fn trusts_certificate_or_reruns(test: &str) -> bool {
    if std::env::var("SSL_CERT_FILE").is_ok_and(|file| file == CERTIFICATE) {
        return true;
    }
    let mut rerun = Command::new(std::env::current_exe().unwrap());
    let output = rerun.args(["--exact", test]).env("SSL_CERT_FILE", CERTIFICATE).output().unwrap();
    let report = String::from_utf8_lossy(&output.stdout);
    assert!(report.contains("1 passed; 0 failed"), "{report}");
    false
}

fn acceptor() -> TlsAcceptor {
    let certificate = CertificateDer::from_pem_file(CERTIFICATE).unwrap();
    let key = PrivateKeyDer::from_pem_slice(include_bytes!("test-key.pem")).unwrap();
    let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
    let mut config = rustls::ServerConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_no_client_auth()
        .with_single_cert(vec![certificate], key)
        .unwrap();
    config.alpn_protocols = vec![b"h2".to_vec()];
    Arc::new(config).into()
}

/// Resets its first streams for these reasons, and answers the rest with their URI. Returns its
/// origin and a count of the streams.
async fn server(resets: Vec<Reason>) -> (String, Arc<AtomicUsize>) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let origin = format!("https://{}", listener.local_addr().unwrap());
    let streams = Arc::new(AtomicUsize::new(0));
    let count = streams.clone();
    tokio::spawn(async move {
        let (socket, _) = listener.accept().await.unwrap();
        let Ok(socket) = acceptor().accept(socket).await else {
            return;
        };
        let mut connection = h2::server::handshake(socket).await.unwrap();
        while let Some(Ok((request, mut reply))) = connection.accept().await {
            if let Some(&reason) = resets.get(count.fetch_add(1, Ordering::SeqCst)) {
                reply.send_reset(reason);
                continue;
            }
            let mut body = reply.send_response(http::Response::new(()), false).unwrap();
            body.send_data(Bytes::from(request.uri().to_string()), true).unwrap();
        }
    });
    (origin, streams)
}

async fn post(domain: &str, origin: &str) -> Result<String, Error> {
    let client = Client::builder().route(Route::new(domain, origin).unwrap()).build()?;
    let request = Request::new(Method::POST, format!("https://{domain}/a?b").parse().unwrap());
    let response = client.send(request, Deadline::after(Duration::from_secs(30))).await?;
    Ok(String::from_utf8(response.body.bytes(99).await?).unwrap())
}

#[tokio::test]
async fn a_route_to_an_address_wants_the_domains_certificate() {
    if !trusts_certificate_or_reruns("a_route_to_an_address_wants_the_domains_certificate") {
        return;
    }
    let (origin, _) = server(Vec::new()).await;
    assert_eq!(post("shop.example", &origin).await.unwrap(), "https://shop.example/a?b");

    let (origin, _) = server(Vec::new()).await;
    let error = post("other.example", &origin).await.unwrap_err().to_string();
    assert!(error.contains(r#"not valid for name "other.example""#), "{error}");
}

#[tokio::test]
async fn only_a_refused_stream_is_sent_again_and_twice_at_most() {
    if !trusts_certificate_or_reruns("only_a_refused_stream_is_sent_again_and_twice_at_most") {
        return;
    }
    for (resets, is_answered, sent) in [
        (vec![Reason::REFUSED_STREAM], true, 2),
        (vec![Reason::REFUSED_STREAM; 3], false, 3),
        (vec![Reason::INTERNAL_ERROR], false, 1),
    ] {
        let (origin, streams) = server(resets).await;
        let outcome = post("shop.example", &origin).await;
        assert_eq!((outcome.is_ok(), streams.load(Ordering::SeqCst)), (is_answered, sent));
    }
}
