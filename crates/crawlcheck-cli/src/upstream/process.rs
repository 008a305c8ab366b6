//! A server that is a child process, with one message on each line.

use std::ffi::OsString;
use std::io;
use std::process::Stdio;
use std::time::Duration;

use anyhow::Context;
use crawlcheck_lock::gate::MAX_MESSAGE_BYTES;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{Child, ChildStdin, ChildStdout, Command};
use tokio::sync::mpsc;
use tokio::time::timeout;

use super::{Incoming, Outgoing, messages};

/// How long the process has after each way of asking it to end.
const TIME_TO_EXIT: Duration = Duration::from_millis(500);

pub(super) struct Process(Child);

pub(super) fn start(
    program: &OsString,
    arguments: &[OsString],
    to_send: mpsc::UnboundedReceiver<Outgoing>,
    received: mpsc::Sender<Incoming>,
) -> anyhow::Result<Process> {
    let mut child = Command::new(program)
        .args(arguments)
        // The key is ours, and some servers show their environment to the model.
        .env_remove("CRAWLCHECK_API_KEY")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .kill_on_drop(true)
        .spawn()
        .with_context(|| format!("cannot start {}", program.display()))?;
    tokio::spawn(write(child.stdin.take().context("no pipe to the server")?, to_send));
    tokio::spawn(read(child.stdout.take().context("no pipe from the server")?, received));
    Ok(Process(child))
}

impl Process {
    /// As MCP asks, once its input has closed: wait, then SIGTERM, then SIGKILL.
    pub(super) async fn stop(mut self) {
        if timeout(TIME_TO_EXIT, self.0.wait()).await.is_ok() {
            return;
        }
        #[cfg(unix)]
        if let Some(pid) = self.0.id().and_then(|id| rustix::process::Pid::from_raw(id as i32))
            && rustix::process::kill_process(pid, rustix::process::Signal::TERM).is_ok()
            && timeout(TIME_TO_EXIT, self.0.wait()).await.is_ok()
        {
            return;
        }
        let _ = self.0.kill().await;
    }
}

async fn write(
    mut input: ChildStdin,
    mut to_send: mpsc::UnboundedReceiver<Outgoing>,
) -> io::Result<()> {
    while let Some(outgoing) = to_send.recv().await {
        let line = outgoing.message.into_line() + "\n";
        input.write_all(line.as_bytes()).await?;
    }
    Ok(())
}

async fn read(output: ChildStdout, received: mpsc::Sender<Incoming>) {
    let mut output = BufReader::with_capacity(64 << 10, output);
    let reason = loop {
        match read_line(&mut output).await {
            Ok(Some(line)) => {
                for message in messages(&line, "server") {
                    let _ = received.send(Incoming::Message(message)).await;
                }
            }
            Ok(None) => break "the server ended".into(),
            Err(cause) => break format!("cannot read from the server: {cause}"),
        }
    };
    let _ = received.send(Incoming::Ended(reason)).await;
}

/// The next line, or `None` at the end. One over the limit for a message is an error.
async fn read_line(input: &mut BufReader<ChildStdout>) -> io::Result<Option<Vec<u8>>> {
    let mut line = Vec::new();
    input.take(MAX_MESSAGE_BYTES as u64 + 1).read_until(b'\n', &mut line).await?;
    if line.len() > MAX_MESSAGE_BYTES {
        return Err(io::Error::other(format!("a message is over {} MiB", MAX_MESSAGE_BYTES >> 20)));
    }
    Ok(Some(line).filter(|line| !line.is_empty()))
}
