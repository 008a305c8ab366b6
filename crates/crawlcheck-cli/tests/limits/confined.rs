//! Running a program with little memory, on input that is exactly at a limit and then past it.
//!
//! The same test of `schcp` uses this file too.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::thread;

use tempfile::TempDir;

pub(crate) const KIB: usize = 1 << 10;
pub(crate) const MIB: usize = 1 << 20;

/// Linux counts all of a process's heap and stacks against `ulimit -d`.
const CAP: usize = 256 * MIB;

/// A program and an empty folder to run it in.
pub(crate) struct Confined {
    program: &'static str,
    folder: TempDir,
}

/// An exit status, and words that come with it.
pub(crate) type Outcome<'a> = (i32, &'a str);

impl Confined {
    pub(crate) fn new(program: &'static str) -> Self {
        Self { program, folder: tempfile::tempdir().unwrap() }
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub(crate) fn write(&self, name: &str, text: &str) {
        fs::write(self.path(name), text).unwrap();
    }

    pub(crate) fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub(crate) fn command(&self, line: &str) -> Command {
        let mut shell = Command::new("sh");
        shell.args([
            "-c",
            &format!(r#"ulimit -d {} && exec "$0" {line}"#, CAP / KIB),
            self.program,
        ]);
        shell.current_dir(&self.folder).env("HOME", self.folder.path());
        shell.env("SCHCP_HOME", self.path("home")).env_remove("SCHCP_DB");
        shell.env_remove("XDG_STATE_HOME").env_remove("CRAWLCHECK_REVOCATIONS");
        // Each thread's stack counts, and their number would depend on the machine.
        shell.env("TOKIO_WORKER_THREADS", "2").env("RAYON_NUM_THREADS", "2");
        shell
    }

    #[track_caller]
    pub(crate) fn expect(&self, line: &str, (status, words): Outcome<'_>) {
        let output = self.command(line).output().unwrap();
        let said = String::from_utf8([output.stderr, output.stdout].concat()).unwrap();
        let is_so = output.status.code() == Some(status) && said.contains(words);
        assert!(is_so, "{line}: wanted {status} and {words:?}, got {}: {said:.600}", output.status);
    }

    /// Runs `line` with the file `name` padded to `limit` bytes, to one more, and to twice the cap.
    #[track_caller]
    pub(crate) fn around_file_limit(&self, line: &str, name: &str, limit: usize, words: [&str; 2]) {
        let [taken, refused] = words;
        let text = self.read(name);
        self.write(name, &padded(&text, limit));
        self.expect(line, (0, taken));
        self.write(name, &padded(&text, limit + 1));
        self.expect(line, (2, refused));

        // The rest is a hole, which takes no disk.
        let file = File::options().write(true).open(self.path(name)).unwrap();
        file.set_len(2 * CAP as u64).unwrap();
        self.expect(line, (2, refused));
        self.write(name, &text);
    }

    /// Starts a server whose first line ends with its URL.
    pub(crate) fn serve(&self, line: &str) -> Server {
        let mut command = self.command(line);
        let mut process = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let banner = BufReader::new(process.stdout.as_mut().unwrap()).lines().next();
        let address = banner.unwrap().unwrap().rsplit("http://").next().unwrap().to_owned();
        Server { process, address }
    }
}

/// It is killed when dropped.
pub(crate) struct Server {
    process: Child,
    address: String,
}

impl Server {
    pub(crate) fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// The URL of a proxy for it, which changes each answer for a path that ends with `route`.
    pub(crate) fn changing(
        &self,
        route: &'static str,
        change: impl Fn(&str) -> String + Send + 'static,
    ) -> String {
        let address = self.address.clone();
        listen(move |request, guest| {
            let (first_line, rest) = request.split_once("\r\n").unwrap();
            let mut server = TcpStream::connect(&address)?;
            write!(server, "{first_line}\r\nconnection: close\r\n{rest}")?;
            let answer = io::read_to_string(server)?;
            if !first_line.split([' ', '?']).nth(1).unwrap().ends_with(route) {
                return guest.write_all(answer.as_bytes());
            }
            // With no length stated, the limit has to hold while the body is read.
            let (head, body) = answer.split_once("\r\n\r\n").unwrap();
            let kept = head.lines().filter(|line| !line.starts_with("content-length:"));
            let head = kept.collect::<Vec<_>>().join("\r\n");
            guest.write_all(format!("{head}\r\n\r\n{}", change(body)).as_bytes())
        })
    }

    /// The same, with each such answer padded to `size` bytes.
    pub(crate) fn padding(&self, route: &'static str, size: usize) -> String {
        self.changing(route, move |body| padded(body, size))
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.process.kill().unwrap();
        self.process.wait().unwrap();
    }
}

/// Answers one request on each connection to a new port on loopback, and returns its URL.
pub(crate) fn listen(
    answer: impl Fn(&str, &mut TcpStream) -> io::Result<()> + Send + 'static,
) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    thread::spawn(move || {
        for mut socket in listener.incoming().map(Result::unwrap) {
            // A program hangs up on what is past its limit.
            let _ = read_request(&socket).and_then(|request| answer(&request, &mut socket));
        }
    });
    url
}

fn read_request(socket: &TcpStream) -> io::Result<String> {
    let mut reader = BufReader::new(socket);
    let mut request = String::new();
    while !request.ends_with("\r\n\r\n") {
        if reader.read_line(&mut request)? == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
    }
    let length = request.lines().find_map(|line| line.strip_prefix("content-length: "));
    let length = length.map_or(0, |length| length.parse().unwrap());
    reader.take(length).read_to_string(&mut request)?;
    Ok(request)
}

/// `text` with spaces at the end of its last line, to make `size` bytes.
pub(crate) fn padded(text: &str, size: usize) -> String {
    let text = text.trim_end();
    text.to_owned() + &" ".repeat(size - text.len())
}

/// A JSON `object` with one more member, which makes it `depth` deep.
pub(crate) fn nested(object: &str, depth: usize) -> String {
    let inner = depth - 1;
    format!(r#"{{"deep":{}{},{}"#, "[".repeat(inner), "]".repeat(inner), &object[1..])
}
