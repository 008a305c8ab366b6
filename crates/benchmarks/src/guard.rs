//! A whole guard call over loopback.

use std::io::Read;

use chrono::Utc;
use crawlcheck_conformance::issuer::{Question, sign, test_key};
use crawlcheck_conformance::{Decisions, Mock};
use crawlcheck_guard::{Decision, Guard, Method, Nonce, Request};
use serde_json::json;
use tokio::runtime::{Builder, Runtime};

use crate::process::start_own;
use crate::scripts::{SDK, sdk};
use crate::timing::{Row, Timer, side};

pub(crate) struct Exchange {
    pub(crate) request: Request,
    pub(crate) nonce: Nonce,
    pub(crate) receipt: String,
}

impl Exchange {
    pub(crate) fn new() -> anyhow::Result<Self> {
        Self::about(1)
    }

    pub(crate) fn about(page: u32) -> anyhow::Result<Self> {
        let request =
            Request::url(Method::Get, format!("https://good.example/articles/{page}").parse()?);
        let nonce = Nonce::from_random([7; 16]);
        let question: Question = serde_json::from_slice(&request.preflight_body(&nonce))?;
        let receipt = serde_json::to_string(&sign(
            &test_key("decisions"),
            question.answer(Decision::Allow, Utc::now()),
        ))?;
        Ok(Self { request, nonce, receipt })
    }
}

pub(crate) fn call(timer: &Timer) -> anyhow::Result<Vec<Row>> {
    let (mut mock, base) = start_own(&["--serve-mock"])?;
    let (request, runtime) = (Exchange::new()?.request, runtime()?);
    let guard = Guard::builder().base(base.parse()?).build()?;
    let theirs =
        sdk(json!({ "domain": request.domain(), "operation": request.operation(), "base": base }))?;
    let ours = side(|| Ok(runtime.block_on(guard.check(&request))?));
    let row = timer.compare("guard-call", 30.0, ours, [(SDK, theirs)])?;
    mock.wait()?;
    Ok(vec![row])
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
