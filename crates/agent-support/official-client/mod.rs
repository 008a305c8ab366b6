//! The official MCP client from PyPI, for either program's tests to include by `#[path]`.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::LazyLock;

use serde_json::Value;

const REQUIREMENT: &str = "mcp==2.4.1";

static PACKAGES: LazyLock<PathBuf> = LazyLock::new(|| {
    let packages = Path::new(env!("CARGO_TARGET_TMPDIR")).join(REQUIREMENT);
    if !packages.exists() {
        // Renamed into place, so that an interrupted install is not taken for a whole one.
        let draft = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
        python(|pip| {
            pip.args(["-m", "pip", "install", "--quiet", REQUIREMENT, "--target"]).arg(draft.path())
        });
        std::fs::rename(&draft, &packages).unwrap();
    }
    packages
});

/// Runs `job` with `folder` as the server's working folder. `driver.py` gives both formats.
pub(crate) fn drive(folder: &Path, job: &Value) -> Value {
    let arguments = ["-c", include_str!("driver.py"), &job.to_string()];
    let report =
        python(|run| run.current_dir(folder).env("PYTHONPATH", &*PACKAGES).args(arguments));
    serde_json::from_slice(&report).unwrap()
}

fn python(configure: impl FnOnce(&mut Command) -> &mut Command) -> Vec<u8> {
    let output = configure(&mut Command::new("python3")).stderr(Stdio::inherit()).output();
    let output = output.expect("this test needs python3 with pip");
    assert!(output.status.success(), "python3 ended with {}", output.status);
    output.stdout
}
