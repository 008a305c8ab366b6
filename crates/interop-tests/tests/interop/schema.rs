//! A JSON Schema validator and our parsers agree: on the specification's examples, on the vectors,
//! and on every small change to a valid document.

use std::collections::BTreeMap;

use jsonschema::Validator;
use schcp_types::*;
use serde_json::{Value, json};

use crate::files::{in_workspace, items, json, text, vectors};
use crate::with_josekit::{cases, segment, tokens_in};

struct Definition {
    validator: Validator,
    /// The same definition, as `openapi.json` restates it.
    in_openapi: Validator,
    parse: fn(&Value) -> Result<(), canonical_jose::JsonError>,
}

fn definitions() -> BTreeMap<&'static str, Definition> {
    let schema = json(&in_workspace("spec/schemas/schcp.schema.json"));
    let openapi = json(&in_workspace("spec/openapi.json"));
    let validator = |document: &Value, folder, name| {
        let mut schema = document.clone();
        schema["$ref"] = format!("#/{folder}/{name}").into();
        jsonschema::options().should_validate_formats(true).build(&schema).unwrap()
    };
    macro_rules! table {
        ($($type:ident)+) => {[$((stringify!($type), Definition {
            validator: validator(&schema, "$defs", stringify!($type)),
            in_openapi: validator(&openapi, "components/schemas", stringify!($type)),
            parse: |value| canonical_jose::from_slice::<$type>(value.to_string().as_bytes()).map(drop),
        })),+].into()};
    }
    table! {
        DiscoveryDocument OperatorDocument Refusal Webhook MandateClaims OfferClaims ReceiptClaims MeetingClaims AcceptanceClaims
        RuleClaims AvailabilityRequest Availability HoldRequest Hold ConfirmRequest ChangeOfferRequest Proposal ChangeRequest
        CancelRequest AcceptRequest CommitRequest ReviseRequest Event ListRequest ListReply ListClaims RevokeRequest
        RevocationClaims AsksFor
    }
}

/// Each JSON block of the specification, with the definition that its fence names.
fn examples() -> Vec<(String, Value)> {
    let spec = in_workspace("spec/schcp.md");
    let example = |block: &str| {
        let (name, body) = block.split_once("```").unwrap().0.split_once('\n').unwrap();
        (name.trim().to_owned(), json(body))
    };
    spec.split("```json").skip(1).map(example).collect()
}

/// Each token's claims, hold and webhook in the vectors, with its definition.
fn in_vectors() -> Vec<(String, Value)> {
    let mut documents = Vec::new();
    for case in
        ["mandates", "offers", "meetings", "acceptances", "moves"].into_iter().flat_map(cases)
    {
        for token in tokens_in(&case) {
            let typ = text(&segment(&token, 0)["typ"]).to_lowercase();
            let kind = typ.rsplit("schcp-").next().unwrap().replace("+jwt", "Claims");
            documents.push((kind[..1].to_uppercase() + &kind[1..], segment(&token, 1)));
        }
        documents.extend(
            [("Hold", "hold"), ("Webhook", "webhook")]
                .into_iter()
                .filter_map(|(name, member)| Some((name.into(), case.get(member)?.clone()))),
        );
    }
    documents
}

/// `value` with one thing wrong in one place, in every such way.
fn mutations(value: &Value) -> Vec<Value> {
    let mut all = vec![
        json!(null),
        json!(true),
        json!(false),
        json!(-1),
        json!(1.5),
        json!(1e15),
        json!(""),
        json!("? \u{0}"),
        json!([]),
        json!({}),
    ];
    all.push("x".repeat(20_000).into());
    let replaced = |at: &dyn Fn(&mut Value) -> &mut Value, inner: Value| {
        let mut copy = value.clone();
        *at(&mut copy) = inner;
        copy
    };
    for (name, member) in value.as_object().into_iter().flatten() {
        all.extend(
            mutations(member).into_iter().map(|inner| replaced(&|copy| &mut copy[name], inner)),
        );
        all.push(
            value
                .as_object()
                .unwrap()
                .clone()
                .into_iter()
                .filter(|(other, _)| other != name)
                .collect(),
        );
    }
    if let Some(members) = value.as_object() {
        all.extend([
            replaced(&|copy| &mut copy["charge"], json!("1")),
            members.values().cloned().collect(),
        ]);
    }
    if let Some(last) = value.as_array().and_then(|items| items.len().checked_sub(1)) {
        all.extend(
            mutations(&value[last])
                .into_iter()
                .map(|inner| replaced(&|copy| &mut copy[last], inner)),
        );
        all.push(vec![value[last].clone(); 101].into());
    }
    all
}

#[test]
fn the_specifications_examples_are_valid() {
    let (definitions, examples) = (definitions(), examples());
    assert!(examples.len() >= 15);
    for (name, example) in examples {
        let definition = &definitions[name.as_str()];
        definition.validator.validate(&example).unwrap_or_else(|error| panic!("{name}: {error}"));
        assert_eq!((definition.parse)(&example), Ok(()), "{name}");
    }
}

#[test]
fn the_validator_finds_the_validity_that_the_vectors_state() {
    let (definitions, file) = (definitions(), vectors("offers"));
    let offers = items(&file["offers"])
        .iter()
        .map(|case| (case, "OfferClaims", segment(text(&case["offer"]), 1)));
    let holds = items(&file["holds"]).iter().map(|case| (case, "Hold", case["hold"].clone()));
    for (case, name, document) in offers.chain(holds) {
        assert_eq!(
            definitions[name].validator.is_valid(&document),
            case["expect_schema_valid"],
            "{}",
            case["name"]
        );
    }
}

/// The cases under `json/` and `size/` are about a text, which a validator never sees.
#[test]
fn the_validator_finds_the_outcomes_of_the_request_bodies() {
    let definitions = definitions();
    let file = vectors("bodies");
    for case in items(&file["requests"]) {
        let name = text(&case["name"]);
        if name.starts_with("json/") || name.starts_with("size/") {
            continue;
        }
        let validator = &definitions[text(&case["schema"])].validator;
        let body = serde_json::from_str(text(&case["body"]));
        let is_valid = body.is_ok_and(|body| validator.is_valid(&body));
        assert_eq!(is_valid, case["expect"]["outcome"] == "accept", "{name}");
    }
}

#[test]
fn the_validator_finds_the_outcomes_of_the_documents_but_for_rules_that_it_cannot_state() {
    let definitions = definitions();
    let mut differing = Vec::new();
    for (file, list, member, definition) in [
        ("discovery", "documents", "document", "DiscoveryDocument"),
        ("discovery", "operators", "document", "OperatorDocument"),
        ("events", "reading", "event", "Event"),
    ] {
        for case in items(&vectors(file)[list]) {
            let is_valid = definitions[definition].validator.is_valid(&case[member]);
            if is_valid != (case["expect"]["outcome"] == "accept") {
                assert!(is_valid, "the schema refuses {}", case["name"]);
                differing.push(text(&case["name"]).to_owned());
            }
        }
    }
    let beyond_the_schema = [
        "host/unknown-zone",
        "endpoint/address-for-a-name",
        "endpoint/default-port",
        "endpoint/dot-segment",
        "services/one-id-twice",
        "duration/zero",
        "duration/fraction",
        "price/too-precise",
    ];
    assert_eq!(differing, beyond_the_schema);
}

#[test]
fn the_validator_and_the_parsers_agree() {
    let (definitions, in_vectors) = (definitions(), in_vectors());
    let webhook = in_vectors
        .iter()
        .rfind(|(name, document)| name == "Webhook" && document["refusal"].is_object())
        .cloned();
    let waiting = in_vectors
        .iter()
        .find(|(_, document)| document["booking"]["proposal"].is_object())
        .cloned();
    let originals = examples().into_iter().chain([webhook.unwrap(), waiting.unwrap()]);
    let mutated = originals.flat_map(|(name, document)| {
        mutations(&document).into_iter().map(move |changed| (name.clone(), changed))
    });

    for (name, document) in mutated.chain(in_vectors) {
        let definition = &definitions[name.as_str()];
        let (validated, parsed) =
            (definition.validator.validate(&document), (definition.parse)(&document));
        assert_eq!(
            validated.is_ok(),
            parsed.is_ok(),
            "{name}: {:.300} and {parsed:?}",
            format!("{validated:?}")
        );
        assert_eq!(definition.in_openapi.is_valid(&document), parsed.is_ok(), "{name}: {parsed:?}");
    }
}

#[test]
fn the_specification_lists_each_reason_under_its_code_and_status() {
    let spec = in_workspace("spec/schcp.md");
    let table = spec.split("| Status and code |").nth(1).unwrap().split("\n\n").next().unwrap();
    for reason in Reason::ALL {
        let row = table
            .lines()
            .find(|row| row.contains(&format!("`{reason}`")))
            .unwrap_or_else(|| panic!("{reason}"));
        assert!(row.contains(&format!("{} `{}`", reason.code().status(), reason.code())), "{row}");
    }
    assert_eq!(
        table
            .split('`')
            .skip(1)
            .step_by(2)
            .filter(|word| word.starts_with(char::is_lowercase))
            .count(),
        Reason::ALL.len()
    );
}

#[test]
fn the_parser_also_keeps_the_rules_that_a_schema_cannot_state() {
    let (definitions, (_, sound)) = (definitions(), examples().swap_remove(0));
    let service = &sound["services"][0];
    for (pointer, value, cause) in [
        ("/services", json!([service, service]), "two services have one id"),
        ("/services/0/duration", json!("PT0S"), "above zero"),
        ("/services/0/price/amount", json!("1.005"), "at most 2 decimals"),
        ("/host/timezone", json!("Mars/Olympus"), "IANA"),
    ] {
        let mut document = sound.clone();
        *document.pointer_mut(pointer).unwrap() = value;
        let error = (definitions["DiscoveryDocument"].parse)(&document).unwrap_err();
        assert!(error.to_string().contains(cause), "{error}");
    }
}
