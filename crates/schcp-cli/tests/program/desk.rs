//! An empty folder to run commands in.

use std::fs;
use std::process::Command;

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
