//! A resolve answer's proof that it is in the log (spec §5.4).

use crawlcheck_conformance::issuer::{sign, test_key, test_keys};
use crawlcheck_guard::{Code, Inclusion, InclusionProof, Sha256Digest, Unverified};
use serde_json::{Value, json};

fn node(left: Sha256Digest, right: Sha256Digest) -> Sha256Digest {
    Sha256Digest::of([&[1][..], left.as_bytes(), right.as_bytes()].concat())
}

/// The root and one leaf's path, by the recursive definitions of RFC 9162 §2.1.1 and §2.1.3.1.
fn root_and_path(leaves: &[Sha256Digest], index: usize) -> (Sha256Digest, Vec<Sha256Digest>) {
    if let [leaf] = leaves {
        return (*leaf, Vec::new());
    }
    let (left, right) = leaves.split_at(leaves.len().next_power_of_two() / 2);
    let (left_root, left_path) = root_and_path(left, index);
    let (right_root, right_path) = root_and_path(right, index.saturating_sub(left.len()));
    let path = if index < left.len() {
        [left_path, vec![right_root]].concat()
    } else {
        [right_path, vec![left_root]].concat()
    };
    (node(left_root, right_root), path)
}

#[test]
fn every_path_in_a_small_tree_leads_to_its_root_and_no_longer_or_shorter_one_fits() {
    for size in 1..=17_u8 {
        let leaves: Vec<_> = (0..size).map(|number| Sha256Digest::of([number])).collect();
        for (index, &leaf) in leaves.iter().enumerate() {
            let (root, path) = root_and_path(&leaves, index);
            let mut proof = InclusionProof { index: index as u64, size: size.into(), path };
            assert_eq!(proof.root(leaf), Some(root));
            assert_eq!(InclusionProof { index: size.into(), ..proof.clone() }.root(leaf), None);
            proof.path.push(root);
            assert_eq!(proof.root(leaf), None);
            proof.path.truncate(proof.path.len().saturating_sub(2));
            assert_eq!(proof.root(leaf).is_none(), size > 1);
        }
    }
}

/// The leaf of the answer in [`verify`].
fn leaf() -> Sha256Digest {
    let logged = concat!(
        "\0",
        r#"{"actions":{"read":{"decision":"warn","doubts":["a","b"]},"v":{"decision":null,"doubts":[]}},"#,
        r#""domain":"a.example","high_risk_pending":["x","y"],"impersonation":"suspected","#,
        r#""incident":"2026-11-01","log":"crawlcheck-resolve-log-v1","observed_at":"2026-11-02","#,
        r#""report":null,"status":"full"}"#,
    );
    Sha256Digest::of(logged)
}

fn sibling() -> Sha256Digest {
    Sha256Digest::of("the first two leaves")
}

/// A signed log head with the right root, which says that it has `batch_size` leaves.
fn head(batch_size: u64) -> Value {
    let head = json!({ "kind": "crawlcheck-log-sth", "batch": 7, "batch_size": batch_size, "batch_root": node(sibling(), leaf()) });
    json!(sign(&test_key("documents"), head))
}

/// An answer that is the third leaf of three, with the value at `pointer` changed before signing.
fn verify(pointer: &str, value: Value) -> Result<Option<Inclusion>, Code> {
    let mut answer = json!({
        "kind": "crawlcheck-resolve",
        "domain": "a.example",
        "status": "full",
        "actions": { "v": 1, "read": { "decision": "warn", "doubts": ["b", "a"], "why": "" } },
        "evidence": { "report": "" },
        "freshness": { "observed_at": "2026-11-02" },
        "incident": { "since": "2026-11-01" },
        "impersonation": { "verdict": "suspected" },
        "high_risk_fields": { "pending": [{ "field": "y" }, { "field": "x" }] },
        "transparency": {
            "state": "included", "leaf_hash": leaf(), "batch": 7, "batch_size": 3, "index": 2,
            "path": [sibling()], "sth": head(3),
        },
    });
    *answer.pointer_mut(pointer).unwrap() = value;
    let text = json!(sign(&test_key("documents"), answer)).to_string();
    let now = "2026-12-01T12:00:00Z".parse().unwrap();
    match Unverified::parse(text.as_bytes()).unwrap().verify(&test_keys(), now) {
        Ok(verified) => Ok(verified.inclusion()),
        Err(refusal) => Err(refusal.code()),
    }
}

#[test]
fn an_authentic_answer_is_refused_if_its_proof_is_wrong() {
    let other = Sha256Digest::of("other");
    let unproven = Ok(Some(Inclusion::Unproven));
    for (pointer, value, outcome) in [
        ("/actions/read/why", json!("not logged"), Ok(Some(Inclusion::Proven { batch: 7 }))),
        ("/transparency/state", json!("pending"), unproven),
        ("/transparency", Value::Null, unproven),
        ("/actions/read/decision", json!("allow"), Err(Code::LeafMismatch)),
        ("/transparency/leaf_hash", Value::Null, Err(Code::LeafMismatch)),
        (
            "/transparency",
            json!({ "state": "pending", "leaf_hash": other }),
            Err(Code::LeafMismatch),
        ),
        ("/transparency/path", json!([other]), Err(Code::InclusionInvalid)),
        ("/transparency/index", json!(3), Err(Code::InclusionInvalid)),
        ("/transparency/batch", json!(8), Err(Code::InclusionInvalid)),
        ("/transparency/batch_size", json!(4), Err(Code::InclusionInvalid)),
        ("/transparency/sth", head(4), Err(Code::InclusionInvalid)),
        ("/transparency/sth", Value::Null, Err(Code::InclusionInvalid)),
    ] {
        assert_eq!(verify(pointer, value.clone()), outcome, "{pointer} {value}");
    }
}
