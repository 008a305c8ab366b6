//! A salon's day on the owner's page, in Chromium. `page.py` has the steps.

use python_peers::python;

use super::Nginx;
use crate::desk::{Desk, Serving};
use crate::shop::{new_postgres_database, run};

async fn run_a_salon(desk: Desk, database: &str, ip: &str, store: &str) {
    run(&mut desk.command("keygen host.jwk"));
    let owner = run(&mut desk.command("id"));
    desk.write("host.toml", &include_str!("salon.toml").replace("OWNER", owner.trim()));
    let mut serve =
        desk.command("serve host.toml --listen 127.0.0.1:0 --no-limits --trusted-proxy 127.0.0.1");
    serve.env("SCHCP_DB", database);
    let host = Serving::spawn(&desk, serve);
    let nginx = Nginx::start(&desk, &host, ip).await;

    let mut browser = python(&["playwright==1.55.0"]);
    browser
        .args(["-c", include_str!("page.py")])
        .current_dir(&desk.0)
        .env("SCHCP", env!("CARGO_BIN_EXE_schcp"))
        .env("SCHCP_HOME", desk.0.path().join("home"))
        .env("DATABASE", database)
        .env("HOST_ADDRESS", host.address())
        .env("HOST_PROCESS", host.process.id().to_string())
        .env("NGINX_ADDRESS", nginx.address.to_string())
        .env("CHECKS", include_str!("checks.js"))
        .env("SCREENSHOTS", format!("{}/page-{store}", env!("CARGO_TARGET_TMPDIR")));
    assert!(browser.status().unwrap().success());
}

#[tokio::test]
#[ignore = "needs chromium, nginx, openssl, and python3 with pip"]
async fn a_salon_runs_its_day_on_sqlite() {
    run_a_salon(Desk::new(), "schcp.db", "127.0.4.44", "sqlite").await;
}

#[tokio::test]
#[ignore = "needs SCHCP_TEST_POSTGRES, chromium, nginx, openssl, and python3 with pip"]
async fn a_salon_runs_its_day_on_postgres() {
    run_a_salon(Desk::new(), &new_postgres_database(), "127.0.4.45", "postgres").await;
}
