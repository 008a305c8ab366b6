//! Reading an audit trail's entry back, as it was written and as someone has edited it (spec §12).

use crawlcheck_conformance::issuer::{Question, sign, test_key, test_keys};
use crawlcheck_guard::{
    AuditEntry, Code, Decision, MAX_RECEIPT_BYTES, Method, Nonce, Receipt, Request, Timestamp,
    Unverified, Verdict,
};
use serde_json::{Value, json};

fn now() -> Timestamp {
    "2026-12-01T12:00:00Z".parse().unwrap()
}

/// The entry for `decision`, from a caller who gives this answer to a warning or a question.
fn written(decision: Decision, agrees: bool) -> Value {
    let request = Request::url(Method::Get, "https://a.example/page?key=secret".parse().unwrap());
    let (request, nonce) = (request.allow_warn(agrees), Nonce::from_random([0; 16]));
    let question: Question = serde_json::from_slice(&request.preflight_body(&nonce)).unwrap();
    let reply = json!(sign(&test_key("decisions"), question.answer(decision, now()))).to_string();
    let receipt = Receipt::verify(reply.as_bytes(), &test_keys(), now()).unwrap();
    let outcome = receipt.check(&request, &nonce, now()).and_then(|verdict| match verdict {
        Verdict::Proceed(permit) => Ok(permit),
        Verdict::Confirm(pending) => pending.resolve(agrees, now()),
    });
    json!(AuditEntry::new(&request, outcome.as_ref(), now()))
}

/// The code that the guard refused with, and whether a receipt bears the entry out.
fn read_back(entry: &Value) -> Result<(Option<Code>, bool), Code> {
    let text = entry.to_string();
    let read = Unverified::parse(text.as_bytes()).and_then(|document| {
        let entry = AuditEntry::read(&document)?.unwrap();
        assert_eq!(entry.would_refuse(), None, "only an observer goes on past a refusal");
        Ok((entry.refused(), entry.verify(&test_keys(), now())?.is_some()))
    });
    read.map_err(|refusal| refusal.code())
}

#[test]
fn an_entry_says_what_the_guard_did() {
    for (decision, agrees, refused, confirmed) in [
        (Decision::Allow, false, None, false),
        (Decision::Warn, true, None, false),
        (Decision::Warn, false, Some(Code::DecisionWarn), false),
        (Decision::RequireConfirmation, true, None, true),
        (Decision::RequireConfirmation, false, Some(Code::ConfirmationDeclined), false),
        (Decision::Block, true, Some(Code::DecisionBlock), false),
    ] {
        let entry = written(decision, agrees);
        assert_eq!(
            (read_back(&entry), &entry["confirmed"]),
            (Ok((refused, true)), &json!(confirmed))
        );
    }
    let mut unanswered = written(Decision::Block, false);
    unanswered["receipt"] = Value::Null;
    assert_eq!(read_back(&unanswered), Ok((Some(Code::DecisionBlock), false)));

    let other = Unverified::parse(br#"{"kind":"crawlcheck-decision"}"#).unwrap();
    assert!(AuditEntry::read(&other).unwrap().is_none());
}

#[test]
fn an_edit_cannot_make_a_receipt_permit_more() {
    let other_page = json!({ "method": "GET", "url": "https://a.example/other" });
    for (decision, changes, code) in [
        (Decision::Allow, json!({ "v": 2 }), Code::WrongVersion),
        (Decision::Allow, json!({ "reason": "x".repeat(4 * MAX_RECEIPT_BYTES) }), Code::TooLarge),
        (Decision::Allow, json!({ "receipt": null }), Code::Unsigned),
        (Decision::Allow, json!({ "domain": "b.example" }), Code::DomainMismatch),
        (Decision::Allow, json!({ "operation": other_page }), Code::OperationMismatch),
        (Decision::Allow, json!({ "at": "2026-12-03T12:00:00Z" }), Code::Expired),
        (Decision::Warn, json!({ "allow_warn": false }), Code::DecisionWarn),
        (Decision::RequireConfirmation, json!({ "confirmed": false }), Code::ConfirmationMissing),
        (Decision::Block, json!({ "proceed": true }), Code::Malformed),
        (Decision::Block, json!({ "proceed": true, "code": null }), Code::DecisionBlock),
    ] {
        let mut entry = written(decision, true);
        entry.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
        assert_eq!(read_back(&entry), Err(code), "{:.200}", changes.to_string());
    }
}

#[test]
fn an_entry_cut_at_any_byte_is_torn_and_nothing_else_is() {
    let entry = written(Decision::Block, false).to_string().replace("CrawlCheck", "Crawl\u{e9}");
    let entry: AuditEntry = serde_json::from_str(&entry).unwrap();
    let line = serde_json::to_vec(&entry).unwrap();
    for length in 1..line.len() {
        assert!(AuditEntry::is_torn(&[&line[..length], b"\n"].concat()), "{length}");
    }
    let garbled = [&line[..40], b"\"]"].concat();
    for other in [&line[..], &garbled, b"", br#"{"kind":"crawlcheck-decision","#] {
        assert!(!AuditEntry::is_torn(other));
    }
}
