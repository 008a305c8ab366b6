//! Just enough of MCP over standard input and output: a client, and a server to put behind a gate.

use std::fs;
use std::io::{self, BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};

use anyhow::{Context, ensure};
use serde_json::{Value, json};

const VERSION: &str = "2025-06-18";

/// A server, which is stopped when this is dropped.
pub(super) struct Session {
    process: Child,
    input: ChildStdin,
    output: BufReader<ChildStdout>,
    last_id: u32,
}

impl Session {
    pub(super) fn open(mut server: Command) -> anyhow::Result<Self> {
        let mut process = server.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let input = process.stdin.take().context("no pipe")?;
        let output = BufReader::new(process.stdout.take().context("no pipe")?);
        let mut session = Self { process, input, output, last_id: 0 };

        let client = json!({ "name": "benchmarks", "version": "1" });
        let hello = json!({ "protocolVersion": VERSION, "capabilities": {}, "clientInfo": client });
        session.ask("initialize", hello)?;
        session.send(&json!({ "jsonrpc": "2.0", "method": "notifications/initialized" }))?;
        Ok(session)
    }

    pub(super) fn tools(&mut self) -> anyhow::Result<Vec<String>> {
        let listed = self.ask("tools/list", json!({}))?;
        let tools = listed["tools"].as_array().context("no tools")?;
        Ok(tools.iter().filter_map(|tool| tool["name"].as_str()).map(String::from).collect())
    }

    /// The structured result, unless it is an error.
    pub(super) fn call(&mut self, tool: &str, arguments: Value) -> anyhow::Result<Value> {
        let mut result = self.ask("tools/call", json!({ "name": tool, "arguments": arguments }))?;
        ensure!(result["isError"] != true, "{result}");
        Ok(result["structuredContent"].take())
    }

    fn ask(&mut self, method: &str, params: Value) -> anyhow::Result<Value> {
        self.last_id += 1;
        let id = self.last_id;
        self.send(&json!({ "jsonrpc": "2.0", "id": id, "method": method, "params": params }))?;
        loop {
            let mut line = String::new();
            ensure!(self.output.read_line(&mut line)? > 0, "the server has ended");
            let mut message: Value = serde_json::from_str(&line)?;
            if message["id"] == id {
                ensure!(message["error"].is_null(), "{message}");
                return Ok(message["result"].take());
            }
        }
    }

    fn send(&mut self, message: &Value) -> io::Result<()> {
        self.input.write_all(format!("{message}\n").as_bytes())
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        // It may have ended already, which is all that is wanted.
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}

/// Lists the tools in the file at `path`, each of which returns its arguments, until the input ends.
pub(crate) fn serve_tools(path: &Path) -> anyhow::Result<()> {
    let tools: Value = serde_json::from_slice(&fs::read(path)?)?;
    for line in io::stdin().lines() {
        let request: Value = serde_json::from_str(&line?)?;
        let Some(id) = request.get("id") else { continue };
        let mut reply = json!({ "jsonrpc": "2.0", "id": id });
        match request["method"].as_str() {
            Some("initialize") => {
                reply["result"] = json!({
                    "protocolVersion": VERSION,
                    "capabilities": { "tools": { "listChanged": true } },
                    "serverInfo": { "name": "benchmarks", "version": "1" },
                });
            }
            Some("tools/list") => reply["result"] = tools.clone(),
            Some("tools/call") => {
                let arguments = &request["params"]["arguments"];
                reply["result"] = json!({ "content": [], "structuredContent": arguments });
            }
            _ => reply["error"] = json!({ "code": -32601, "message": "no such method" }),
        }
        io::stdout().write_all(format!("{reply}\n").as_bytes())?;
    }
    Ok(())
}
