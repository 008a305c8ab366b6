//! A receipt with all its checks: alone, and 100,000 at a time through `crawlcheck verify`.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, anyhow, ensure};
use aws_lc_rs::signature::{ED25519, ParsedPublicKey};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use canonical_jose::{Json, Sha256Digest};
use chrono::Utc;
use crawlcheck_conformance::issuer::{directory, test_key, test_keys};
use crawlcheck_guard::{Keys, Receipt, signing_message};
use serde_json::{Value, json};

use crate::build_info::{by_default, with_ifma};
use crate::guard::Exchange;
use crate::process::{megabytes, program};
use crate::scripts::{SDK, node, sdk};
use crate::timing::{FLOOR, Row, Side, Timer, floor, median, side};

pub(crate) fn one(timer: &Timer) -> anyhow::Result<Vec<Row>> {
    let (exchange, keys, key) = (Exchange::new()?, test_keys(), test_key("decisions"));
    let (Exchange { request, nonce, receipt }, jwk) = (&exchange, key.public_key().to_jwk());
    let in_python = sdk(json!({
        "domain": request.domain(), "operation": request.operation(), "nonce": nonce,
        "receipt": receipt, "directory": directory(),
    }))?;
    let in_node = node(json!({ "receipt": receipt, "jwk": jwk }))?;
    let parsed = ParsedPublicKey::new(&ED25519, jwk.as_bytes())?;
    let in_rust = side(|| with_aws_lc(receipt, &parsed));
    let message =
        signing_message(&Json::parse(receipt.as_bytes())?.sha256_without(&["sha256", "signature"]));
    let ours = || ours(std::slice::from_ref(&exchange), &keys);
    let native = [
        (FLOOR, by_default(0.9), floor(message.as_bytes())),
        ("json-canon + aws-lc-rs", with_ifma(1.5), in_rust),
    ];
    let scripts = [
        (SDK, with_ifma(120.0), in_python),
        ("canonicalize + WebCrypto (Node)", with_ifma(4.5), in_node),
    ];
    let mut rows = timer.finer().against_each("receipt", ours(), native)?;
    rows.extend(timer.against_each("receipt", ours(), scripts)?);
    Ok(rows)
}

pub(crate) fn many(timer: &Timer) -> anyhow::Result<Vec<Row>> {
    let (count, folder) = (timer.size(100_000, 100), tempfile::tempdir()?);
    let (receipts, keys_file, report) =
        ["receipts.jsonl", "directory.json", "report"].map(|name| folder.path().join(name)).into();
    fs::write(&keys_file, serde_json::to_vec(&directory())?)?;
    let mut file = BufWriter::new(File::create(&receipts)?);
    for page in 0..count {
        writeln!(file, "{}", Exchange::about(page)?.receipt)?;
    }
    file.flush()?;

    // Different receipts, as the command gets: the processor learns the branches of a single one.
    let exchanges = (0..count.min(2_000)).map(Exchange::about).collect::<Result<Vec<_>, _>>()?;
    let keys = test_keys();
    let (mut library, mut command, mut peak) = (Vec::new(), Vec::new(), 0.0_f64);
    for _ in 0..timer.rounds.min(3) {
        library.push(ours(&exchanges, &keys)(timer.budget * 3)?);
        let (mut verify, started) = (Command::new(program("crawlcheck")?), Instant::now());
        verify.arg("verify").arg(&receipts).arg("--directory").arg(&keys_file).arg("--json");
        let mut process =
            verify.stdout(File::create(&report)?).spawn().context("build crawlcheck-cli first")?;
        while process.try_wait()?.is_none() {
            peak = peak.max(megabytes(&process, "VmHWM").unwrap_or_default());
            std::thread::sleep(Duration::from_millis(10));
        }
        command.push(started.elapsed().as_secs_f64() / f64::from(count));
        let accepted = fs::read_to_string(&report)?.matches(r#""accepted":true"#).count();
        ensure!(accepted == count as usize, "{accepted} of {count} were accepted");
    }
    let (library, command) = (median(library), median(command));
    let detail = format!("{:.0} a second against {:.0}", 1.0 / command, 1.0 / library);
    Ok(vec![
        Row {
            name: "verify-command".into(),
            peer: "our library on one thread",
            ratio: library / command,
            target: Some(1.7),
            detail,
        },
        Row {
            name: "verify-command, memory".into(),
            peer: "its budget",
            ratio: 50.0 / peak,
            target: Some(1.0),
            detail: format!("{peak:.1} MB of 50 MB"),
        },
    ])
}

fn ours<'a>(exchanges: &'a [Exchange], keys: &'a Keys) -> Side<'a> {
    let mut exchanges = exchanges.iter().cycle();
    side(move || {
        let Exchange { request, nonce, receipt } = exchanges.next().context("no receipts")?;
        let now = Utc::now();
        Ok(Receipt::verify(receipt.as_bytes(), keys, now)?
            .check(request, nonce, now)?
            .without_confirmation()?)
    })
}

/// Only the digest and the signature: none of the checks of scope, time or key policy that ours makes.
fn with_aws_lc(receipt: &str, key: &ParsedPublicKey) -> anyhow::Result<()> {
    let mut body: Value = serde_json::from_str(receipt)?;
    let members = body.as_object_mut().context("not an object")?;
    let (claimed, signature) =
        members.remove("sha256").zip(members.remove("signature")).context("unsigned")?;
    let digest = Sha256Digest::of(json_canon::to_vec(&body)?);
    ensure!(claimed == digest.to_string(), "the digests differ");
    let signature = BASE64_URL_SAFE_NO_PAD.decode(signature["sig"].as_str().unwrap_or_default())?;
    key.verify_sig(signing_message(&digest).as_bytes(), &signature)
        .map_err(|_| anyhow!("the signature does not verify"))
}
