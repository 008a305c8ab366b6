//! An empty folder to run commands in.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use serde_json::Value;
use tempfile::TempDir;

pub(crate) struct Desk(pub(crate) TempDir);

#[derive(Debug)]
pub(crate) struct Run {
    pub(crate) status: i32,
    pub(crate) out: String,
    pub(crate) err: String,
}

impl Desk {
    pub(crate) fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// A command line in which `_` stands for a space inside an argument. The person is in Berlin.
    pub(crate) fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_schcp"));
        command.args(line.split(' ').map(|word| word.replace('_', " "))).current_dir(&self.0);
        command
            .env("SCHCP_HOME", self.0.path().join("home"))
            .env("TZ", "Europe/Berlin")
            .env_remove("SCHCP_DB");
        command
    }

    pub(crate) fn run(&self, line: &str) -> Run {
        let output = self.command(line).output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Run {
            status: output.status.code().unwrap(),
            out: text(output.stdout),
            err: text(output.stderr),
        }
    }

    pub(crate) fn write(&self, name: &str, text: &str) {
        fs::write(self.0.path().join(name), text).unwrap();
    }

    pub(crate) fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap()
    }
}

/// `schcp serve`, killed without warning when dropped.
pub(crate) struct Serving {
    pub(crate) process: Child,
    pub(crate) resolve: String,
}

impl Serving {
    pub(crate) fn start(desk: &Desk, arguments: &str) -> Self {
        Self::spawn(desk, desk.command(&format!("serve {arguments} --listen 127.0.0.1:0")))
    }

    pub(crate) fn spawn(desk: &Desk, mut serve: Command) -> Self {
        let log =
            File::options().create(true).append(true).open(desk.0.path().join("log")).unwrap();
        let mut process = serve.stdout(Stdio::piped()).stderr(log).spawn().unwrap();
        let hint = BufReader::new(process.stdout.as_mut().unwrap())
            .lines()
            .map(Result::unwrap)
            .find(|line| line.contains("schcp slots"))
            .unwrap();
        Self { process, resolve: hint[hint.find("--resolve").unwrap()..].into() }
    }
}

impl Drop for Serving {
    fn drop(&mut self) {
        self.process.kill().unwrap();
        self.process.wait().unwrap();
    }
}

#[track_caller]
pub(crate) fn json(run: Run) -> Value {
    assert_eq!(run.status, 0, "{run:?}");
    serde_json::from_str(&run.out).unwrap()
}

/// `schcp sim`, killed when dropped.
pub(crate) struct Sim {
    pub(crate) process: Child,
    pub(crate) banner: Vec<String>,
    pub(crate) address: String,
    pub(crate) desk: Desk,
}

impl Sim {
    pub(crate) fn start() -> Self {
        let desk = Desk::new();
        let mut command = desk.command("sim --port 0 --keys keys");
        let mut process =
            command.env("TMPDIR", desk.0.path()).stdout(Stdio::piped()).spawn().unwrap();
        let lines = BufReader::new(process.stdout.as_mut().unwrap()).lines().map(Result::unwrap);
        let banner: Vec<_> = lines.take_while(|line| !line.starts_with("Ctrl-C")).collect();
        let address = banner[0].split('/').nth(2).unwrap().into();
        Self { process, banner, address, desk }
    }

    pub(crate) fn run(&self, line: &str) -> Run {
        self.desk.run(&format!("{line} --dns http://{}/api/dns", self.address))
    }
}

impl Drop for Sim {
    fn drop(&mut self) {
        self.process.kill().unwrap();
        self.process.wait().unwrap();
    }
}
