//! A guard call with 100,000 revocations held against one with none, and loading their store.

use std::collections::HashMap;
use std::fs;

use anyhow::ensure;
use chrono::Utc;
use crawlcheck_conformance::issuer::{RevocationNotice, sign, test_key};
use crawlcheck_guard::{Action, Code, Domain, Guard, Request, RevocationList, Revocations};
use serde_json::Value;

use crate::guard::runtime;
use crate::process::start_own;
use crate::timing::{Row, Timer, side};

pub(crate) fn run(timer: &Timer) -> anyhow::Result<Vec<Row>> {
    let ((mut mock, base), runtime) = (start_own(&["--serve-mock"])?, runtime()?);
    let with_none = Guard::builder().base(base.parse()?).build()?;

    let count = timer.size(100_000, 1_000);
    let domains = (0..count).map(|number| format!("shop-{number}.example").parse());
    let notice = RevocationNotice::full(domains.collect::<Result<_, _>>()?, Utc::now());
    let list = serde_json::to_vec(&sign(&test_key("documents"), notice.body()))?;
    let list = RevocationList::verify(&list, &*runtime.block_on(with_none.keys())?, Utc::now())?;
    let revocations = Revocations::default().updated(&list)?;
    let folder = tempfile::tempdir()?;
    let (store, as_json) = (folder.path().join("store"), folder.path().join("store.json"));
    fs::write(&store, revocations.to_stored(&base))?;
    let by_domain: HashMap<_, _> = revocations.iter().map(|entry| (entry.domain, entry)).collect();
    fs::write(&as_json, serde_json::to_vec(&by_domain)?)?;

    let with_many = Guard::builder().base(base.parse()?).revocation_store(&store).build()?;
    let connect =
        |name: &str| name.parse().map(|domain: Domain| Request::site(domain, Action::Connect));
    let refusal = runtime.block_on(with_many.check(&connect("shop-7.example")?)).err();
    ensure!(refusal.map(|refusal| refusal.code()) == Some(Code::Revoked), "the list is not held");

    // A name that sorts among the revoked ones, with parents to look up too.
    let request = connect("api.eu.shop-500x.example")?;
    let (runtime, request) = (&runtime, &request);
    let call = |guard| side(move || Ok(runtime.block_on(Guard::check(guard, request))?));
    let call = timer.finer().compare(
        "revocations-held",
        0.95,
        call(&with_many),
        [("none held", call(&with_none))],
    )?;
    mock.wait()?;

    let all_there = |found| {
        ensure!(found == count as usize, "{found} of {count} were loaded");
        Ok(())
    };
    let ours =
        side(|| all_there(Revocations::from_stored(&fs::read(&store)?, &base)?.iter().len()));
    let parsed = side(|| {
        all_there(serde_json::from_slice::<HashMap<String, Value>>(&fs::read(&as_json)?)?.len())
    });
    let load =
        timer.compare("revocations-load", 1.0, ours, [("serde_json, the same entries", parsed)])?;
    Ok(vec![call, Row { target: None, ..load }])
}
