//! An MCP client that speaks to `schcp mcp` line by line.

use std::io::{BufRead, BufReader, Lines, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::{Value, json};

use crate::relay::{Garage, HOST};

/// An MCP client that can leave a call unanswered.
pub(crate) struct Model {
    server: Child,
    answers: Lines<BufReader<ChildStdout>>,
    last_id: u64,
}

impl Model {
    /// With one mandate, made with these options, unless there are none.
    pub(crate) fn start(garage: &Garage, mandate: &str) -> Self {
        garage.desk.run("keygen agent.jwk");
        std::fs::create_dir_all(garage.desk.0.path().join("mandates")).unwrap();
        if !mandate.is_empty() {
            let line = format!("mandate --agent agent.jwk --aud https://{HOST}/schcp {mandate}");
            garage.desk.write("mandates/first", &garage.desk.run(&line).out);
        }
        Self::run(garage.command("mcp --key agent.jwk --mandate mandates"))
    }

    pub(crate) fn run(mut command: Command) -> Self {
        let mut server = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let answers = BufReader::new(server.stdout.take().unwrap()).lines();
        let mut model = Self { server, answers, last_id: 0 };
        let client = json!({ "name": "test", "version": "1" });
        let hello =
            json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client });
        model.request("initialize", hello);
        model.send(json!({ "method": "notifications/initialized" }));
        model
    }

    pub(crate) fn call(&mut self, tool: &str, arguments: Value) -> Value {
        let result = self.request("tools/call", json!({ "name": tool, "arguments": arguments }));
        result["structuredContent"].clone()
    }

    pub(crate) fn hold(&mut self, start: &str) -> Value {
        self.call("hold", json!({ "host": HOST, "start": start }))
    }

    pub(crate) fn book(&mut self, start: &str) -> Value {
        let held = self.hold(start);
        self.call("book", json!({ "offer_sha256": held["offer_sha256"] }))
    }

    /// Cancels the call while its first request, which only reads, is on its way to the host.
    pub(crate) fn call_and_cancel(&mut self, garage: &Garage, tool: &str, arguments: Value) {
        let gate = garage.stop_at("/scheduling.json");
        let id = self.begin("tools/call", json!({ "name": tool, "arguments": arguments }));
        gate.wait_for_request();
        self.send(json!({ "method": "notifications/cancelled", "params": { "requestId": id } }));
        // Messages are read in order, so the server now has the cancellation.
        self.request("ping", json!({}));
    }

    fn request(&mut self, method: &str, params: Value) -> Value {
        let id = self.begin(method, params);
        let mut answers = self.answers.by_ref().map(|line| line.unwrap().parse::<Value>().unwrap());
        answers.find(|answer| answer["id"] == id).unwrap()["result"].take()
    }

    fn begin(&mut self, method: &str, params: Value) -> u64 {
        self.last_id += 1;
        self.send(json!({ "id": self.last_id, "method": method, "params": params }));
        self.last_id
    }

    fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = json!("2.0");
        writeln!(self.server.stdin.as_mut().unwrap(), "{message}").unwrap();
    }
}

impl Drop for Model {
    fn drop(&mut self) {
        self.server.kill().unwrap();
        self.server.wait().unwrap();
    }
}

#[track_caller]
pub(crate) fn text<'a>(result: &'a Value, member: &str) -> &'a str {
    result[member].as_str().unwrap_or_else(|| panic!("no {member} in {result}"))
}
