//! What a body or a token's claims may hold: the JSON Schema, and no trace of money or records.

use std::sync::OnceLock;

use canonical_jose::UnverifiedJws;
use jsonschema::Validator;
use schcp_types::{
    Availability, BookingReply, DiscoveryDocument, Hold, OfferClaims, OperatorDocument, Proposal,
    ReceiptClaims, Refusal, Token,
};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::Verdict;

/// Parts of names, so that `deposit_due` and `noShowCharge` count too.
const MONEY_MOVING: [&str; 6] = ["charge", "deposit", "payment", "refund", "capture", "prepa"];
const RECORDS: [&str; 4] = ["recorded", "records", "undo_until", "cancellation_policy"];

/// A type with a definition in the schema.
pub(super) trait Defined: DeserializeOwned {
    const NAME: &str;
    /// An open type may have members that the specification does not know.
    const IS_CLOSED: bool;

    fn validator() -> &'static Validator;
}

macro_rules! defined {
    ($closed:literal: $($type:ident)+) => {$(
        impl Defined for $type {
            const NAME: &str = stringify!($type);
            const IS_CLOSED: bool = $closed;

            fn validator() -> &'static Validator {
                static VALIDATOR: OnceLock<Validator> = OnceLock::new();
                VALIDATOR.get_or_init(|| compile(Self::NAME))
            }
        }
    )+};
}

defined!(true: Availability Hold OfferClaims BookingReply ReceiptClaims Proposal);
defined!(false: DiscoveryDocument OperatorDocument Refusal);

fn compile(name: &str) -> Validator {
    let mut schema = schcp_types::json_schema().to_value();
    schema["$ref"] = format!("#/$defs/{name}").into();
    jsonschema::options().should_validate_formats(true).build(&schema).expect("our own schema")
}

/// The schema has the forms, and the type has the rules that compare two values.
pub(super) fn read<T: Defined>(value: &Value) -> Verdict<T> {
    let name = T::NAME;
    if let Some((kind, path)) = forbidden_field(value).filter(|_| T::IS_CLOSED) {
        return Err(format!("{name} has the {kind} field {path}").into());
    }
    T::validator()
        .validate(value)
        .map_err(|fault| format!("not a valid {name}{}: {fault}", fault.instance_path()))?;
    Ok(T::deserialize(value).map_err(|cause| format!("not a valid {name}: {cause}"))?)
}

/// A token's claims, whoever signed them.
pub(super) fn claims<T: Defined>(token: &Token) -> Verdict<T> {
    read(&canonical_jose::from_slice(UnverifiedJws::parse(token.as_str())?.unverified_payload())?)
}

/// The kind and the JSON Pointer of the first one, at any depth.
fn forbidden_field(value: &Value) -> Option<(&'static str, String)> {
    let under = |name: &str, inner| {
        let lowercase = name.to_ascii_lowercase();
        let (kind, rest) = if MONEY_MOVING.iter().any(|word| lowercase.contains(word)) {
            ("money-moving", String::new())
        } else if RECORDS.contains(&name) {
            ("record", String::new())
        } else {
            forbidden_field(inner)?
        };
        Some((kind, format!("/{name}{rest}")))
    };
    match value {
        Value::Object(members) => members.iter().find_map(|(name, inner)| under(name, inner)),
        Value::Array(items) => {
            items.iter().enumerate().find_map(|(index, inner)| under(&index.to_string(), inner))
        }
        _ => None,
    }
}
