//! What Prometheus and a load balancer see.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use public_http::{Deadline, Request};
use rustix::process::Resource;
use schcp_client::Client;
use tokio::net::TcpListener;

use crate::desk::Serving;
use crate::guests::{guest, holding, http};
use crate::shop::{PATIENCE, Shop};

/// A node, and the URL of its metrics' listener.
fn serve(shop: &Shop, options: &str) -> (Serving, String) {
    let mut command = shop.command(&format!("--metrics 127.0.0.1:0 --log off{options}"));
    let mut process = command.stdout(Stdio::piped()).spawn().unwrap();
    let lines = BufReader::new(process.stdout.as_mut().unwrap()).lines().map(Result::unwrap);
    let last_word = |line: String| line.rsplit(' ').next().unwrap().to_owned();
    let words: Vec<_> = lines.take(3).map(last_word).collect();
    let resolve = format!("--resolve shop.example={}", words[0]);
    (Serving { process, resolve }, words[2].replace("/metrics", ""))
}

async fn get(listener: &str, path: &str) -> (u16, String) {
    let request = Request::get(format!("https://node.example{path}").parse().unwrap());
    let http = http(&format!("node.example={listener}"));
    let response = http.send(request, Deadline::after(PATIENCE)).await.unwrap();
    let body = response.body.bytes(usize::MAX).await.unwrap();
    (response.status.as_u16(), String::from_utf8(body).unwrap())
}

async fn probes(listener: &str) -> [u16; 3] {
    let status = async |path| get(listener, path).await.0;
    [status("/livez").await, status("/healthz").await, status("/readyz").await]
}

#[tokio::test(flavor = "multi_thread")]
async fn metrics_count_requests_and_name_no_host() {
    let shop = Shop::on_sqlite().await;
    let (node, metrics) = serve(&shop, "");
    let guest = guest(&Client::new(http(&node.resolve))).await;
    guest.hold(&holding(0)).await.unwrap();
    guest.hold(&holding(0)).await.unwrap_err();

    let (status, text) = get(&metrics, "/metrics").await;
    assert_eq!(status, 200);
    for line in [
        r#"schcp_requests_total{route="hold",status="201"} 1"#,
        r#"schcp_requests_total{route="hold",status="409"} 1"#,
        r#"schcp_request_duration_seconds_count{route="hold"} 2"#,
        "schcp_hosts 1.0",
        "schcp_store_up 1.0",
        "schcp_webhook_backlog 0.0",
        "schcp_calendar_age_seconds 0.0",
    ] {
        assert!(text.lines().any(|own| own == line), "{line} is not in {text}");
    }
    assert!(!text.contains("shop") && text.contains("\nschcp_store_queue "), "{text}");
    assert_eq!(get(&format!("http://{}", node.address()), "/metrics").await.0, 404);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_node_is_alive_while_it_is_not_ready() {
    let shop = Shop::on_sqlite().await;
    let calendar = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let with_calendar = "calendars = ['https://calendar.example/work.ics']";
    shop.desk.write("host.toml", &format!("{with_calendar}\n{}", shop.desk.read("host.toml")));
    let route = format!(" --resolve calendar.example=http://{}", calendar.local_addr().unwrap());
    let (node, metrics) = serve(&shop, &route);
    assert_eq!(probes(&metrics).await, [200, 200, 503]);

    drop(calendar);
    while probes(&metrics).await != [200; 3] {
        tokio::time::sleep(std::time::Duration::from_millis(20)).await;
    }
    node.limit(Resource::Fsize, Some(0));
    assert_eq!(probes(&format!("http://{}", node.address())).await, [200, 503, 503]);
}
