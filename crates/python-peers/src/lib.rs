//! Runs pinned Python packages, which are installed beside the running executable on first use.
//!
//! It is for tests and benchmarks, so a failure is a panic.

use std::path::Path;
use std::process::{Command, Stdio};

use serde_json::Value;

/// `python3`, with `requirements` on its path. Its children inherit them.
pub fn python(requirements: &[&str]) -> Command {
    let mut python = Command::new("python3");
    python.env("PYTHONPATH", packages(requirements));
    python
}

/// The folder that holds `requirements`, for a `PYTHONPATH`.
pub fn packages(requirements: &[&str]) -> std::path::PathBuf {
    let folder = std::env::current_exe().unwrap().with_file_name(requirements.join("+"));
    if !folder.exists() {
        // Renamed into place, so that an interrupted install is not taken for a whole one.
        let draft = tempfile::tempdir_in(folder.parent().unwrap()).unwrap();
        let install = ["-m", "pip", "install", "--quiet", "--no-warn-conflicts", "--target"];
        output(Command::new("python3").args(install).arg(draft.path()).args(requirements));
        assert!(std::fs::rename(&draft, &folder).is_ok() || folder.exists());
    }
    folder
}

/// What `command` prints, once it has succeeded.
#[track_caller]
pub fn output(command: &mut Command) -> String {
    let output = command.stderr(Stdio::inherit()).output().expect("this needs python3 with pip");
    assert!(output.status.success(), "python3 ended with {}", output.status);
    String::from_utf8(output.stdout).unwrap()
}

/// Has the official MCP client run `job` against a server in `folder`. `mcp_client.py` gives both formats.
pub fn drive_mcp(folder: &Path, job: &Value) -> Value {
    let arguments = ["-c", include_str!("mcp_client.py"), &job.to_string()];
    serde_json::from_str(&output(python(&["mcp==2.4.1"]).current_dir(folder).args(arguments)))
        .unwrap()
}

/// The official MCP client, and the official reference server for fetching.
pub const MCP_SERVER_FETCH: [&str; 2] = ["mcp==2.4.1", "mcp-server-fetch==2026.10.24"];

/// That server over stdio, allowed to fetch from loopback and not asking for `robots.txt`.
///
/// It cannot find Node.js, so it extracts text in Python, which is faster and keeps more of it.
pub fn mcp_server_fetch() -> Command {
    let found = output(Command::new("python3").args(["-c", "import sys; print(sys.executable)"]));
    let mut server = Command::new(found.trim());
    server.args(["-m", "mcp_server_fetch", "--allow-private-ips", "--ignore-robots-txt"]);
    server.env("PYTHONPATH", packages(&MCP_SERVER_FETCH)).env("PATH", "/nonexistent");
    server
}
