//! A reader's terminal: an empty folder, the two programs, and the servers left running.

use std::collections::HashMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, thread};

use regex::{Captures, Regex};
use tempfile::TempDir;

use crate::output::{self, ID};

/// A command that keeps running.
struct Server {
    command: &'static str,
    /// Where it listens by default, and so on the page.
    address: &'static str,
    any_port: &'static str,
}

const SERVERS: [Server; 3] = [
    Server { command: "crawlcheck mock", address: "127.0.0.1:4700", any_port: "--port 0" },
    Server { command: "schcp sim", address: "127.0.0.1:4600", any_port: "--port 0" },
    Server { command: "schcp serve", address: "127.0.0.1:8080", any_port: "--listen 127.0.0.1:0" },
];

/// How long a server may take to print what the page shows.
const PATIENCE: Duration = Duration::from_secs(20);

pub(crate) struct Terminal {
    home: TempDir,
    /// The assignments so far, which each command's shell repeats.
    variables: String,
    /// The real address and id for each that the page shows.
    addresses: HashMap<&'static str, String>,
    ids: HashMap<String, String>,
    servers: Vec<Child>,
}

impl Terminal {
    pub(crate) fn new() -> Self {
        let terminal = Self {
            home: tempfile::tempdir().unwrap(),
            variables: String::new(),
            addresses: HashMap::new(),
            ids: HashMap::new(),
            servers: Vec::new(),
        };
        fs::create_dir(terminal.folder()).unwrap();
        terminal
    }

    pub(crate) fn save(&self, name: &str, contents: &str) {
        fs::write(self.folder().join(name), contents).unwrap();
    }

    /// Runs a page's command, and fails unless it prints what is `shown`.
    pub(crate) fn run(&mut self, command: &str, shown: &str) -> Result<(), String> {
        require_mock(command)?;
        let command = self.with_real_values(command)?;
        if Regex::new(r"^(export )?[A-Z_]+=\S+$").unwrap().is_match(&command) {
            self.variables += &format!("{command}\n");
            return output::compare(shown, "");
        }
        let server = SERVERS.iter().find(|server| command.starts_with(server.command));
        if let Some(server) = server
            && !command.contains("--check")
        {
            return self.start(server, &command, shown);
        }
        let finished = self.shell(&command).output().unwrap();
        let printed = self.as_on_the_page(&String::from_utf8(finished.stdout).unwrap());
        output::compare(shown, &printed)?;
        self.ids.extend(output::paired_ids(shown, &printed));
        Ok(())
    }

    fn start(&mut self, server: &Server, command: &str, shown: &str) -> Result<(), String> {
        let log = self.home.path().join(format!("server-{}.log", self.servers.len()));
        let mut shell = self.shell(&format!("exec {command} {}", server.any_port));
        self.servers.push(shell.stdout(File::create(&log).unwrap()).spawn().unwrap());

        let address_in_first_line = Regex::new(r"\A.*(127\.0\.0\.1:\d+).*\n").unwrap();
        let deadline = Instant::now() + PATIENCE;
        loop {
            let printed = String::from_utf8_lossy(&fs::read(&log).unwrap()).into_owned();
            let outcome = match address_in_first_line.captures(&printed) {
                Some(found) => {
                    self.addresses.insert(server.address, found[1].to_owned());
                    output::compare(shown, &self.as_on_the_page(&printed))
                }
                None => Err(format!("it did not say where it listens:\n{printed}")),
            };
            if outcome.is_ok() || Instant::now() > deadline {
                return outcome;
            }
            thread::sleep(Duration::from_millis(20));
        }
    }

    fn with_real_values(&self, command: &str) -> Result<String, String> {
        let address = Regex::new(r"127\.0\.0\.1:\d+").unwrap();
        for named in address.find_iter(command) {
            if !self.addresses.contains_key(named.as_str()) {
                return Err(format!("the page has started nothing on {}", named.as_str()));
            }
        }
        let command = address.replace_all(command, |named: &Captures| &self.addresses[&named[0]]);
        let real_id =
            |id: &Captures| self.ids.get(&id[0]).map_or(&id[0], String::as_str).to_owned();
        Ok(ID.replace_all(&command, real_id).into_owned())
    }

    fn as_on_the_page(&self, printed: &str) -> String {
        let mut text = printed.replace(self.real_home().to_str().unwrap(), "/home/you");
        for (on_page, real) in &self.addresses {
            text = text.replace(real, on_page);
        }
        text
    }

    /// A shell that knows nothing of the real user's keys, stores or database.
    fn shell(&self, command: &str) -> Command {
        let mut path = vec![programs()];
        path.extend(env::split_paths(&env::var_os("PATH").unwrap()));
        let mut shell = Command::new("sh");
        shell.arg("-c").arg(format!("exec 2>&1\n{}{command}", self.variables));
        shell.current_dir(self.folder()).stdin(Stdio::null());
        shell.env_clear();
        shell.env("PATH", env::join_paths(path).unwrap());
        shell.env("HOME", self.real_home());
        shell.env("TMPDIR", self.real_home());
        shell.env("SCHCP_HOME", self.real_home().join(".local/share/schcp"));
        shell.env("TZ", "America/Toronto");
        shell
    }

    /// Programs print paths with symbolic links resolved.
    fn real_home(&self) -> PathBuf {
        self.home.path().canonicalize().unwrap()
    }

    fn folder(&self) -> PathBuf {
        self.real_home().join("demo")
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        for server in &mut self.servers {
            // One that failed to start has ended already.
            let _ = server.kill();
            let _ = server.wait();
        }
    }
}

/// With no `--base`, these commands would ask the real CrawlCheck.
fn require_mock(command: &str) -> Result<(), String> {
    let asks = Regex::new(r"crawlcheck (check|fetch|mcp|gate|revocations)|--online|--guard");
    if asks.unwrap().is_match(command) && !command.contains("--base ") {
        return Err("an example must ask the mock, with --base".to_owned());
    }
    Ok(())
}

/// The folder in which Cargo puts the programs, above the one that holds this test.
fn programs() -> PathBuf {
    let this_test = env::current_exe().unwrap();
    let folder = this_test.parent().and_then(Path::parent).unwrap();
    for program in ["crawlcheck", "schcp"] {
        assert!(folder.join(program).exists(), "{program} is not built: test the whole workspace");
    }
    folder.to_owned()
}
