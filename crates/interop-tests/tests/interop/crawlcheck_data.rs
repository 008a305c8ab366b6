//! The guard against CrawlCheck's own fixtures.

use base64::prelude::{BASE64_STANDARD, Engine};
use canonical_jose::{Json, Sha256Digest};
use crawlcheck_conformance::{ReferenceGuard, Suite};
use crawlcheck_guard::{Directory, InclusionProof, Keys, Rotation, ToolCall, Unverified};
use serde_json::Value;

use crate::files::{items, json, public, text, vectors};

fn keys(directory: &Value, rotation: Option<&Value>) -> Keys {
    let rotation = rotation.map(|record| Rotation::parse(record.to_string().as_bytes()).unwrap());
    Keys::new(
        Directory::parse(directory.to_string().as_bytes()).unwrap(),
        &rotation.unwrap_or_default(),
    )
}

/// Whether the document is accepted, and the code.
fn verify(document: &Value, keys: &Keys) -> (bool, String) {
    let source = document.to_string();
    match Unverified::parse(source.as_bytes())
        .unwrap()
        .verify(keys, "2027-01-01T00:00:00Z".parse().unwrap())
    {
        Ok(verified) => (true, verified.acceptance().to_string()),
        Err(refusal) => (false, refusal.code().to_string()),
    }
}

#[tokio::test]
#[ignore = "needs PUBLIC_TEST_DATA"]
async fn the_acceptance_suite_passes_and_ours_has_all_its_cases() {
    let theirs = Suite::parse(&public("crawlcheck/guard-acceptance.json"))
        .unwrap()
        .run(&ReferenceGuard)
        .await;
    assert_eq!(
        theirs.tally(),
        "54 passed, 0 failed, 0 skipped",
        "{:?}",
        theirs.failures().collect::<Vec<_>>()
    );

    let (theirs, ours) =
        (json(&public("crawlcheck/guard-acceptance.json")), vectors("guard-acceptance"));
    for case in items(&theirs["cases"]) {
        let twin = items(&ours["cases"]).iter().find(|twin| twin["id"] == case["id"]);
        assert_eq!(
            twin.map(|twin| &twin["expect"]["proceed"]),
            Some(&case["expect"]["proceed"]),
            "{}",
            case["id"]
        );
    }
}

#[test]
#[ignore = "needs PUBLIC_TEST_DATA"]
fn the_key_policy_suite_passes() {
    let suite = json(&public("crawlcheck/key-policy.json"));
    assert_eq!(items(&suite["cases"]).len(), 20);
    for case in items(&suite["cases"]) {
        let keys =
            keys(&suite["directory"], (case["keys"] != "directory").then_some(&suite["rotation"]));
        let expected =
            (case["expect"]["accepted"] == true, text(&case["expect"]["key_policy_code"]).into());
        assert_eq!(verify(&case["doc"], &keys), expected, "{}", case["id"]);
    }
}

#[test]
#[ignore = "needs PUBLIC_TEST_DATA"]
fn the_production_lock_verifies_under_the_pinned_ids() {
    let mut lock = json(&public("crawlcheck/production-signed-lock.json"));
    assert_eq!(verify(&lock, &Keys::production()), (true, "ok".into()));

    let live = json(&public("crawlcheck/mcp-tool-digests.json"));
    for tool in items(&live["live"]["tools"]) {
        let call =
            ToolCall::from_definition(&Json::parse(tool.to_string().as_bytes()).unwrap()).unwrap();
        let locked =
            items(&lock["tools"]).iter().find(|locked| locked["name"] == call.tool).unwrap();
        assert_eq!(call.tool_schema_sha256.to_string(), locked["sha256"]);
    }

    lock["count"] = 29.into();
    assert_eq!(verify(&lock, &Keys::production()), (false, "digest_mismatch".into()));
}

#[test]
#[ignore = "needs PUBLIC_TEST_DATA"]
fn documents_from_the_services_own_code_verify() {
    let file = json(&public("crawlcheck/revocations.json"));
    for name in ["full", "delta", "resolve"] {
        assert_eq!(
            verify(&file[name], &keys(&file["directory"], None)),
            (true, "ok".into()),
            "{name}"
        );
    }
}

#[test]
#[ignore = "needs PUBLIC_TEST_DATA"]
fn the_logs_inclusion_proofs_lead_to_their_root() {
    let digest = |value: &Value| {
        Sha256Digest::from_bytes(BASE64_STANDARD.decode(text(value)).unwrap().try_into().unwrap())
    };
    let file = json(&public("crawlcheck/log-checkpoint.json"));
    let proofs = items(&file["test"]["inclusion"]);
    assert_eq!(proofs.len(), 3);
    for given in proofs {
        let leaf = text(&given["leaf_hash"]).parse().unwrap();
        let root = Some(digest(&given["root"]));
        let mut proof = InclusionProof {
            index: given["index"].as_u64().unwrap(),
            size: given["tree_size"].as_u64().unwrap(),
            path: items(&given["path"]).iter().map(digest).collect(),
        };
        assert_eq!(proof.root(leaf), root);
        proof.index ^= 1;
        assert_ne!(proof.root(leaf), root);
    }
}

#[test]
#[ignore = "needs PUBLIC_TEST_DATA"]
fn the_production_directory_agrees_with_the_pinned_ids_and_starts() {
    let directory = json(&public("crawlcheck/production-key-directory.json"));
    // `Debug` shows each key's id, purpose, start and end.
    assert_eq!(format!("{:?}", keys(&directory, None)), format!("{:?}", Keys::production()));
}
