//! A mock CrawlCheck, sites on loopback, and the program as a child that speaks MCP.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::{Child, ChildStdin, Command, Output, Stdio};
use std::sync::{Arc, Mutex, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use crawlcheck_conformance::Mock;
use crawlcheck_guard::PREFLIGHT_PATH;
use serde_json::{Value, json};
use tempfile::TempDir;

pub(crate) const PROGRAM: &str = env!("CARGO_BIN_EXE_crawlcheck");

/// Only a failing test waits this long.
const PATIENCE: Duration = Duration::from_secs(60);

#[track_caller]
pub(crate) fn wait_until(condition: impl Fn() -> bool) {
    let started = Instant::now();
    while !condition() {
        assert!(started.elapsed() < PATIENCE, "it never happened");
        thread::sleep(Duration::from_millis(5));
    }
}

#[derive(Debug, Clone)]
pub(crate) struct Request {
    /// The request line and the headers.
    pub(crate) head: String,
    pub(crate) body: String,
}

impl Request {
    pub(crate) fn path(&self) -> &str {
        self.head.split(' ').nth(1).unwrap()
    }

    pub(crate) fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap_or_default()
    }

    pub(crate) fn header(&self, name: &str) -> Option<&str> {
        self.head.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(": "))
    }

    fn read(stream: &TcpStream) -> Option<Self> {
        let mut reader = BufReader::new(stream);
        let mut request = Self { head: String::new(), body: String::new() };
        while !request.head.ends_with("\r\n\r\n") {
            reader.read_line(&mut request.head).ok().filter(|&read| read > 0)?;
        }
        let length = request.header("content-length").map_or(0, |length| length.parse().unwrap());
        reader.take(length).read_to_string(&mut request.body).ok()?;
        Some(request)
    }
}

/// An HTTP server that takes one request on each connection, and remembers it.
pub(crate) struct Site {
    pub(crate) url: String,
    requests: Arc<Mutex<Vec<Request>>>,
}

impl Site {
    pub(crate) fn new(answer: impl Fn(&Request, &mut TcpStream) + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let requests = Arc::<Mutex<Vec<_>>>::default();
        let seen = requests.clone();
        let serve = Arc::new(move |mut stream: TcpStream| {
            if let Some(request) = Request::read(&stream) {
                seen.lock().unwrap().push(request.clone());
                answer(&request, &mut stream);
            }
        });
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let serve = serve.clone();
                thread::spawn(move || serve(stream));
            }
        });
        Self { url, requests }
    }

    pub(crate) fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }
}

/// Writes a response that ends when the connection does. Each of `headers` ends with CRLF.
pub(crate) fn respond(stream: &mut TcpStream, status: u16, headers: &str, body: impl AsRef<[u8]>) {
    let _ = write!(stream, "HTTP/1.1 {status} \r\nconnection: close\r\n{headers}\r\n");
    let _ = stream.write_all(body.as_ref());
}

/// Blocks until the other end closes the connection.
pub(crate) fn wait_for_close(stream: &mut TcpStream) {
    let _ = stream.read(&mut [0]);
}

pub(crate) struct World {
    pub(crate) mock: Mock,
    /// Stands in front of the mock. It never answers a preflight about `slow.example`.
    pub(crate) service: Site,
    /// How many of those preflights have had their connections closed.
    pub(crate) abandoned: Arc<Mutex<usize>>,
    pub(crate) folder: TempDir,
}

impl World {
    pub(crate) fn new() -> Self {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        let starting = Mock::start(([127, 0, 0, 1], 0).into(), Default::default());
        let mock = runtime.block_on(starting).unwrap();
        thread::spawn(move || runtime.block_on(std::future::pending::<()>()));

        let address = mock.url().authority().to_owned();
        let abandoned = Arc::<Mutex<usize>>::default();
        let count = abandoned.clone();
        let service = Site::new(move |request, stream| {
            if request.json()["domain"] == "slow.example" {
                wait_for_close(stream);
                *count.lock().unwrap() += 1;
            } else if let Ok(mut mock) = TcpStream::connect(&address) {
                let head = request.head.trim_end();
                let _ = write!(mock, "{head}\r\nconnection: close\r\n\r\n{}", request.body);
                let _ = std::io::copy(&mut mock, stream);
            }
        });
        Self { mock, service, abandoned, folder: tempfile::tempdir().unwrap() }
    }

    /// The words of `line`, in which `BASE` is the mock and `SITE` sends four names to `site`.
    pub(crate) fn words(&self, line: &str, site: &Site) -> Vec<String> {
        let route = |name| format!("--resolve {name}.example={}", site.url);
        let routes = ["good", "blocked", "confirm", "slow"].map(route).join(" ");
        let line = line.replace("SITE", &routes).replace("PROGRAM", PROGRAM);
        let line = line.replace("BASE", &format!("--base {}", self.service.url));
        line.split(' ').map(String::from).collect()
    }

    pub(crate) fn command(&self, line: &str, site: &Site) -> Command {
        let mut command = Command::new(PROGRAM);
        command.args(self.words(line, site)).current_dir(&self.folder);
        command.env("HOME", self.folder.path()).env_remove("XDG_STATE_HOME");
        command
    }

    pub(crate) fn run(&self, line: &str, site: &Site) -> Run {
        self.command(line, site).output().unwrap().into()
    }

    /// An MCP session with the program, after the handshake.
    pub(crate) fn session(&self, line: &str, site: &Site) -> Session {
        let mut session = Session::start(self.command(line, site));
        let params = json!({
            "protocolVersion": "2025-11-25",
            "capabilities": { "elicitation": {} },
            "clientInfo": { "name": "test", "version": "1" },
        });
        let answer = session.request("initialize", params);
        assert!(answer["result"].is_object(), "{answer}");
        session.send(json!({ "method": "notifications/initialized" }));
        session
    }

    pub(crate) fn preflights(&self) -> Vec<Value> {
        let requests = self.service.requests();
        let preflights = requests.iter().filter(|request| request.path() == PREFLIGHT_PATH);
        preflights.map(Request::json).collect()
    }
}

#[derive(Debug)]
pub(crate) struct Run {
    pub(crate) status: i32,
    pub(crate) out: String,
    pub(crate) err: String,
}

impl From<Output> for Run {
    fn from(output: Output) -> Self {
        Self {
            status: output.status.code().unwrap(),
            out: String::from_utf8_lossy(&output.stdout).into(),
            err: String::from_utf8_lossy(&output.stderr).into(),
        }
    }
}

/// The client's end of MCP over standard input and output.
pub(crate) struct Session {
    child: Child,
    input: ChildStdin,
    output: mpsc::Receiver<Value>,
    last_id: u64,
}

impl Session {
    pub(crate) fn start(mut command: Command) -> Self {
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        let lines = BufReader::new(child.stdout.take().unwrap()).lines();
        let (sender, output) = mpsc::channel();
        thread::spawn(move || {
            for line in lines.map_while(Result::ok) {
                let _ = sender.send(serde_json::from_str(&line).unwrap());
            }
        });
        Self { input: child.stdin.take().unwrap(), child, output, last_id: 0 }
    }

    pub(crate) fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        self.input.write_all(format!("{message}\n").as_bytes()).unwrap();
    }

    pub(crate) fn receive(&mut self) -> Value {
        self.output.recv_timeout(PATIENCE).expect("a message from the program")
    }

    /// Sends a request, and returns its id.
    pub(crate) fn begin(&mut self, method: &str, params: Value) -> u64 {
        self.last_id += 1;
        self.send(json!({ "id": self.last_id, "method": method, "params": params }));
        self.last_id
    }

    /// Sends a request, and returns the next message.
    pub(crate) fn request(&mut self, method: &str, params: Value) -> Value {
        self.begin(method, params);
        self.receive()
    }

    /// What a tool returns, or its refusal.
    pub(crate) fn call(&mut self, tool: &str, arguments: Value) -> Value {
        content(&self.request("tools/call", json!({ "name": tool, "arguments": arguments })))
    }

    /// Answers the form in `question`, and returns what the call then gives.
    pub(crate) fn answer(&mut self, question: &Value, proceed: bool) -> Value {
        let result = json!({ "action": "accept", "content": { "proceed": proceed } });
        self.send(json!({ "id": question["id"], "result": result }));
        content(&self.receive())
    }

    pub(crate) fn cancel(&mut self, id: u64) {
        self.send(json!({ "method": "notifications/cancelled", "params": { "requestId": id } }));
    }

    /// Closes the program's input, and waits for it to end.
    pub(crate) fn end(self) -> Run {
        drop(self.input);
        self.child.wait_with_output().unwrap().into()
    }
}

/// The JSON in a tool result's text.
#[track_caller]
pub(crate) fn content(response: &Value) -> Value {
    let text = response["result"]["content"][0]["text"].as_str();
    serde_json::from_str(text.unwrap_or_else(|| panic!("{response}"))).unwrap()
}

/// The `params` of a request under MCP 2026-07-28, which has no handshake.
pub(crate) fn stateless(mut params: Value) -> Value {
    params["_meta"] = json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": { "elicitation": {} },
        "io.modelcontextprotocol/clientInfo": { "name": "test", "version": "1" },
    });
    params
}

/// `call` again, with a yes to the question that `asked` holds.
pub(crate) fn with_yes(mut call: Value, asked: &Value) -> Value {
    call["requestState"] = asked["result"]["requestState"].clone();
    let yes = json!({ "action": "accept", "content": { "proceed": true } });
    call["inputResponses"] = json!({ "confirmation": yes });
    stateless(call)
}
