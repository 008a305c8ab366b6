//! The programs that are built beside the benchmark, and what Linux says that they use.

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use anyhow::Context;

pub(crate) fn program(name: &str) -> std::io::Result<PathBuf> {
    Ok(std::env::current_exe()?.with_file_name(name))
}

/// This program as a server, so that its CPU time is its own, and its URL. It ends when its input closes.
pub(crate) fn start_own(arguments: &[&str]) -> anyhow::Result<(Child, String)> {
    let mut server = Command::new(std::env::current_exe()?)
        .args(arguments)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()?;
    let url = BufReader::new(server.stdout.take().context("no pipe")?).lines().next();
    Ok((server, url.context("the server did not start")??))
}

/// `VmRSS` is what it has now, and `VmHWM` the most that it has had.
pub(crate) fn megabytes(process: &Child, field: &str) -> anyhow::Result<f64> {
    let status = fs::read_to_string(format!("/proc/{}/status", process.id()))
        .context("this is measured on Linux only")?;
    let kibibytes =
        status.lines().find_map(|line| line.strip_prefix(field)?.split_whitespace().nth(1));
    Ok(kibibytes.context("it has ended")?.parse::<f64>()? * 1024.0 / 1e6)
}

/// Over all its threads, in and out of the kernel.
pub(crate) fn cpu_seconds(process: &Child) -> anyhow::Result<f64> {
    let mut nanoseconds = 0.0;
    for thread in fs::read_dir(format!("/proc/{}/task", process.id()))
        .context("this is measured on Linux only")?
    {
        let times = fs::read_to_string(thread?.path().join("schedstat"))?;
        nanoseconds += times.split(' ').next().unwrap_or_default().parse::<f64>()?;
    }
    Ok(nanoseconds / 1e9)
}
