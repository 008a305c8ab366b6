//! The example configuration of nginx, with real TLS and a path prefix, in front of the full
//! runner and of the owner's page.

mod page;

use std::fs;
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::process::{Child, Command};

use serde_json::Value;

use crate::desk::{Desk, Serving};
use crate::shop::{run, until};

fn in_repository(path: &str) -> String {
    fs::read_to_string(format!("{}/../../{path}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

struct Nginx {
    process: Child,
    address: SocketAddr,
}

impl Nginx {
    /// nginx cannot choose a port. Give each test an `ip` of its own, so that the port stays free.
    async fn start(desk: &Desk, host: &Serving, ip: &str) -> Self {
        let folder = desk.0.path().display();
        // A route dials an address, and so the certificate must name that.
        let site_certificate = format!(
            "-keyout privkey.pem -out fullchain.pem -subj /CN=shop.example -CA ca.pem -CAkey ca.key \
            -addext basicConstraints=CA:FALSE -addext subjectAltName=DNS:shop.example,IP:{ip}"
        );
        for rest in ["-keyout ca.key -out ca.pem -subj /CN=Authority", &site_certificate] {
            let line =
                format!("req -x509 -noenc -newkey ec -pkeyopt ec_paramgen_curve:P-256 {rest}");
            run(Command::new("openssl").args(line.split(' ')).current_dir(&desk.0));
        }

        let address = TcpListener::bind((ip, 0)).unwrap().local_addr().unwrap();
        let site = in_repository("examples/deploy/nginx.conf")
            .replace("127.0.0.1:8080", host.address())
            .replace("listen 443", &format!("listen {address}"))
            .replace("/etc/ssl/shop.example", &folder.to_string());
        let temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
            .map(|name| format!("{name}_temp_path {folder}/{name};"))
            .concat();
        let top = format!("daemon off; master_process off; pid {folder}/pid; events {{}}");
        desk.write("nginx.conf", &format!("{top} http {{ access_log off; {temporary}\n{site} }}"));
        let arguments = ["-e", "stderr", "-c", &format!("{folder}/nginx.conf")];
        let process = Command::new("/usr/sbin/nginx").args(arguments).spawn().unwrap();
        let mut nginx = Self { process, address };
        until("nginx listens", || {
            assert_eq!(nginx.process.try_wait().unwrap(), None);
            TcpStream::connect(address).is_ok()
        })
        .await;
        nginx
    }
}

impl Drop for Nginx {
    fn drop(&mut self) {
        self.process.kill().unwrap();
        self.process.wait().unwrap();
    }
}

#[test]
fn the_manual_shows_the_example() {
    let example = in_repository("examples/deploy/nginx.conf");
    assert!(in_repository("docs/deploying.md").contains(&format!("```nginx\n{example}```")));
}

#[tokio::test]
#[ignore = "needs nginx and openssl"]
async fn the_full_runner_passes_behind_it() {
    let desk = Desk::new();
    let folder = desk.0.path().display();
    run(&mut desk.command("init"));
    let file = desk.read("host.toml").replace("maplestreetauto.example", "shop.example/booking");
    desk.write("host.toml", &file);
    let host = Serving::start(&desk, "host.toml --trusted-proxy 127.0.0.1");
    let nginx = Nginx::start(&desk, &host, "127.0.4.43").await;

    let conform = |rest: &str| desk.command(&format!("conform shop.example --json {rest}"));
    let through = format!("--resolve shop.example=https://{}", nginx.address);
    let statuses = |report: String| {
        let report: Value = serde_json::from_str(&report).unwrap();
        let checks = report["checks"].as_array().unwrap().iter();
        checks.map(|check| format!("{} {}", check["id"], check["status"])).collect::<Vec<_>>()
    };
    let behind = statuses(run(conform(&through).env("SSL_CERT_FILE", format!("{folder}/ca.pem"))));
    assert_eq!(behind, statuses(run(&mut conform(&host.resolve))));
    assert!(behind.contains(&r#""cancel.free" "pass""#.into()), "{behind:?}");

    let untrusted = desk.run(&format!("slots shop.example {through}"));
    assert!(untrusted.status != 0 && untrusted.err.contains("certificate"), "{untrusted:?}");
}
