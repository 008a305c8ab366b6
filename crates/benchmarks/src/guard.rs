//! A receipt with all its checks, and a whole guard call over loopback.

use std::io::{BufRead, BufReader, Read};
use std::process::{Child, Command, Stdio};

use anyhow::Context;
use chrono::Utc;
use crawlcheck_conformance::issuer::{Question, directory, sign, test_key};
use crawlcheck_conformance::{Decisions, Mock};
use crawlcheck_guard::{
    Decision, Directory, Guard, Keys, Method, Nonce, Receipt, Request, Rotation,
};
use serde_json::json;
use tokio::runtime::{Builder, Runtime};

use crate::python::{SDK, sdk};
use crate::timing::{Row, Timer, side};

pub(crate) struct Exchange {
    request: Request,
    nonce: Nonce,
    pub(crate) receipt: String,
}

impl Exchange {
    pub(crate) fn new() -> anyhow::Result<Self> {
        let request = Request::url(Method::Get, "https://good.example/articles/1".parse()?);
        let nonce = Nonce::from_random([7; 16]);
        let question: Question = serde_json::from_slice(&request.preflight_body(&nonce))?;
        let receipt = serde_json::to_string(&sign(
            &test_key("decisions"),
            question.answer(Decision::Allow, Utc::now()),
        ))?;
        Ok(Self { request, nonce, receipt })
    }
}

pub(crate) fn receipt(timer: &Timer) -> anyhow::Result<Vec<Row>> {
    let Exchange { request, nonce, receipt } = Exchange::new()?;
    let keys =
        Keys::new(Directory::parse(&serde_json::to_vec(&directory())?)?, &Rotation::default());
    let theirs = sdk(json!({
        "domain": request.domain(), "operation": request.operation(), "nonce": nonce,
        "receipt": receipt, "directory": directory(),
    }))?;
    let ours = side(|| {
        let now = Utc::now();
        Ok(Receipt::verify(receipt.as_bytes(), &keys, now)?
            .check(&request, &nonce, now)?
            .without_confirmation()?)
    });
    Ok(vec![timer.compare("receipt", 50.0, ours, [(SDK, theirs)])?])
}

pub(crate) fn call(timer: &Timer) -> anyhow::Result<Vec<Row>> {
    let (mut mock, base) = start_mock()?;
    let (request, runtime) = (Exchange::new()?.request, runtime()?);
    let guard = Guard::builder().base(base.parse()?).build()?;
    let theirs =
        sdk(json!({ "domain": request.domain(), "operation": request.operation(), "base": base }))?;
    let ours = side(|| Ok(runtime.block_on(guard.check(&request))?));
    let row = timer.compare("guard-call", 20.0, ours, [(SDK, theirs)])?;
    mock.wait()?;
    Ok(vec![row])
}

/// A mock in a process of its own, which ends when waited for, and its base URL.
pub(crate) fn start_mock() -> anyhow::Result<(Child, String)> {
    let mut mock = Command::new(std::env::current_exe()?)
        .arg("--serve-mock")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()?;
    let base = BufReader::new(mock.stdout.take().context("no pipe")?)
        .lines()
        .next()
        .context("the mock did not start")??;
    Ok((mock, base))
}

/// Serves until standard input closes, so it cannot outlive the benchmark.
pub(crate) fn serve_mock() -> anyhow::Result<()> {
    runtime()?.block_on(async {
        let mock = Mock::start(([127, 0, 0, 1], 0).into(), Decisions::default()).await?;
        println!("{}", mock.url().as_str().trim_end_matches('/'));
        tokio::task::spawn_blocking(|| std::io::stdin().read_to_end(&mut Vec::new())).await??;
        Ok(())
    })
}

pub(crate) fn runtime() -> std::io::Result<Runtime> {
    Builder::new_current_thread().enable_all().build()
}
