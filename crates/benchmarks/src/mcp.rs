//! MCP calls as a client sees them: elapsed time from request to response, over stdio.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::Instant;

use anyhow::{Context, ensure};
use axum::Router;
use axum::response::Html;
use axum::routing::get;
use crawlcheck_conformance::{Decisions, Mock};
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::net::TcpListener;
use tokio::runtime::Runtime;

use crate::process::program;
use crate::timing::{Row, Side, Timer, median};

/// Ten model-made pages, which a test also compares for the text that is kept.
const PAGES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../crawlcheck-cli/tests/agent/pages");

/// The time that `crawlcheck gate` adds to a call to a local server.
pub(crate) fn gate(timer: &Timer) -> anyhow::Result<Vec<Row>> {
    let web = Web::start()?;
    let lock = web.folder.path().join("lock");
    let before_server = |arguments: &[&str]| -> anyhow::Result<Command> {
        let server = web.our_server()?;
        let mut command = Command::new(server.get_program());
        command.args(arguments).arg(&lock).arg("--");
        command.arg(server.get_program()).args(server.get_args());
        Ok(command)
    };
    let made = before_server(&["lock", "make", "--out"])?.output()?;
    ensure!(made.status.success(), "{}", String::from_utf8_lossy(&made.stderr));

    let mut direct = Client::start(web.our_server()?)?;
    let mut gated = Client::start(before_server(&["gate", "--unsigned", "--lock"])?)?;
    // Reading on in a page needs no network, so little but the gate varies.
    let url = "https://good.example/0";
    let read_on = json!({ "url": url, "offset": 1 });
    direct.fetch(&json!({ "url": url }))?;
    gated.fetch(&json!({ "url": url }))?;
    let mut direct_times = Vec::new();
    let mut gated_times = Vec::new();
    for _ in 0..timer.size(2000, 3) {
        direct_times.push(direct.fetch(&read_on)?);
        gated_times.push(gated.fetch(&read_on)?);
    }

    let direct_us = median(direct_times) * 1e6;
    let added_us = median(gated_times) * 1e6 - direct_us;
    Ok(vec![Row {
        name: "mcp-gate".into(),
        peer: "a budget of 1 ms",
        ratio: 1000.0 / added_us.max(1.0),
        target: Some(1.0),
        detail: format!("adds {added_us:.0} µs to a call of {direct_us:.0} µs"),
    }])
}

/// The `fetch` tool, with its preflight, against the official server, which asks nobody.
pub(crate) fn fetch(timer: &Timer) -> anyhow::Result<Vec<Row>> {
    let web = Web::start()?;
    let ours = web.each_page(Client::start(web.our_server()?)?, "https://good.example")?;
    let theirs = web.each_page(Client::start(python_peers::mcp_server_fetch())?, &web.site)?;
    Ok(vec![timer.compare("mcp-fetch", 10.0, ours, [("mcp-server-fetch 2026.10.24", theirs)])?])
}

/// A mock CrawlCheck and a site, on loopback. The site has the pages at `/0`, `/1` and so on.
struct Web {
    mock: Mock,
    site: String,
    pages: usize,
    folder: TempDir,
    _runtime: Runtime,
}

impl Web {
    fn start() -> anyhow::Result<Self> {
        let mut paths = Vec::new();
        for entry in Path::new(PAGES).read_dir()? {
            paths.push(entry?.path());
        }
        paths.sort();
        let mut router = Router::new();
        for (number, path) in paths.iter().enumerate() {
            router = router.route(&format!("/{number}"), get(Html(std::fs::read(path)?)));
        }

        let runtime = Runtime::new()?;
        let mock =
            runtime.block_on(Mock::start(([127, 0, 0, 1], 0).into(), Decisions::default()))?;
        let listener = runtime.block_on(TcpListener::bind("127.0.0.1:0"))?;
        let site = format!("http://{}", listener.local_addr()?);
        runtime.spawn(axum::serve(listener, router).into_future());
        Ok(Self { mock, site, pages: paths.len(), folder: TempDir::new()?, _runtime: runtime })
    }

    fn our_server(&self) -> anyhow::Result<Command> {
        let mut server = Command::new(program("crawlcheck")?);
        server.args(["mcp", "--base", self.mock.url().as_str()]);
        server.arg("--resolve").arg(format!("good.example={}", self.site));
        server.arg("--revocations").arg(self.folder.path().join("revocations"));
        Ok(server)
    }

    /// A side whose figure is the mean time to fetch a page from `origin`, once it is warm.
    fn each_page(&self, mut client: Client, origin: &str) -> anyhow::Result<Side<'static>> {
        let arguments = |number| json!({ "url": format!("{origin}/{number}") });
        let calls: Vec<_> = (0..self.pages).map(arguments).collect();
        client.fetch(&calls[0])?;
        Ok(Box::new(move |_| {
            let mut seconds = 0.0;
            for call in &calls {
                seconds += client.fetch(call)?;
            }
            Ok(seconds / calls.len() as f64)
        }))
    }
}

/// An MCP client with no handshake, as from 2026-07-28.
struct Client {
    server: Child,
    output: BufReader<ChildStdout>,
    calls: u64,
}

impl Client {
    fn start(mut command: Command) -> anyhow::Result<Self> {
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut server = command.spawn()?;
        let output = BufReader::new(server.stdout.take().context("no pipe")?);
        Ok(Self { server, output, calls: 0 })
    }

    /// The seconds that a call to `fetch` takes. It fails unless a page comes back.
    fn fetch(&mut self, arguments: &Value) -> anyhow::Result<f64> {
        self.calls += 1;
        let meta = json!({
            "io.modelcontextprotocol/protocolVersion": "2026-07-28",
            "io.modelcontextprotocol/clientCapabilities": {},
            "io.modelcontextprotocol/clientInfo": { "name": "benchmarks", "version": "1" },
        });
        let params = json!({ "name": "fetch", "arguments": arguments, "_meta": meta });
        let request =
            json!({ "jsonrpc": "2.0", "id": self.calls, "method": "tools/call", "params": params });
        let request = format!("{request}\n");

        let mut response = String::new();
        let started = Instant::now();
        self.server.stdin.as_mut().context("no pipe")?.write_all(request.as_bytes())?;
        self.output.read_line(&mut response)?;
        let seconds = started.elapsed().as_secs_f64();

        let result = &serde_json::from_str::<Value>(&response)?["result"];
        let text = result["content"][0]["text"].as_str().unwrap_or_default();
        ensure!(result["isError"] != true && text.len() > 400, "no page came back: {response}");
        Ok(seconds)
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        // This closes its input first, which ends it.
        let _ = self.server.wait();
    }
}
