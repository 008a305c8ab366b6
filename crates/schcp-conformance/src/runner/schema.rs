//! What a body or a token's claims may hold: the JSON Schema, and no trace of money or records.

use std::sync::{LazyLock, OnceLock};

use canonical_jose::UnverifiedJws;
use jsonschema::error::ValidationErrorKind;
use jsonschema::{ValidationError, Validator};
use schcp_types::{
    Availability, BookingReply, DiscoveryDocument, Hold, ListClaims, ListReply, OfferClaims,
    OperatorDocument, Proposal, ReceiptClaims, Refusal, RevocationClaims, RevokeReply, Token,
    Webhook,
};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::verdict::Verdict;

/// In a closed type these are parts of names, so that `deposit_due` and `noShowCharge` count too.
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

defined!(true: Availability Hold OfferClaims BookingReply ReceiptClaims Proposal Webhook);
defined!(true: ListReply ListClaims RevokeReply RevocationClaims);
defined!(false: DiscoveryDocument OperatorDocument Refusal);

fn compile(name: &str) -> Validator {
    static SCHEMA: LazyLock<Value> = LazyLock::new(|| schcp_types::json_schema().to_value());
    let mut schema = SCHEMA.clone();
    schema["$ref"] = format!("#/$defs/{name}").into();
    jsonschema::options().should_validate_formats(true).build(&schema).expect("our own schema")
}

/// The schema has the forms, and the type has the rules that compare two values.
pub(super) fn read<T: Defined>(value: &Value) -> Verdict<T> {
    let name = T::NAME;
    if T::IS_CLOSED {
        no_money_or_records(name, value, |member, word| member.contains(word))?;
    }
    T::validator()
        .validate(value)
        .map_err(|fault| format!("not a valid {name}{}", cause(&fault)))?;
    Ok(T::deserialize(value).map_err(|cause| format!("not a valid {name}: {cause}"))?)
}

/// A token's claims, whoever signed them.
pub(super) fn claims<T: Defined>(token: &Token) -> Verdict<T> {
    read(&payload(token.as_str())?)
}

pub(super) fn payload(token: &str) -> Verdict<Value> {
    Ok(canonical_jose::from_slice(UnverifiedJws::parse(token)?.unverified_payload())?)
}

/// §7.6 for an open type, where only the very names count.
pub(super) fn nothing_forbidden(name: &str, value: &Value) -> Verdict<()> {
    no_money_or_records(name, value, |member, word| member == word)
}

/// §3.1: a sender leaves out what it does not set.
pub(super) fn no_nulls(name: &str, value: &Value) -> Verdict<()> {
    match find_member(value, &|_, member| member.is_null()) {
        Some(path) => Err(format!("{name}{path} is null, and should be left out").into()),
        None => Ok(()),
    }
}

fn no_money_or_records(name: &str, value: &Value, matches: fn(&str, &str) -> bool) -> Verdict<()> {
    let moves_money = |member: &str, _: &Value| {
        let member = member.to_ascii_lowercase();
        MONEY_MOVING.iter().any(|word| matches(&member, word))
    };
    if let Some(path) = find_member(value, &moves_money) {
        return Err(format!("{name} has the money-moving field {path}").into());
    }
    if let Some(path) = find_member(value, &|member, _| RECORDS.contains(&member)) {
        return Err(format!("{name} has the record field {path}").into());
    }
    Ok(())
}

/// The JSON Pointer of the first member, at any depth, whose name and value are wanted.
pub(super) fn find_member(
    value: &Value,
    is_wanted: &dyn Fn(&str, &Value) -> bool,
) -> Option<String> {
    match value {
        Value::Object(members) => members.iter().find_map(|(name, inner)| {
            if is_wanted(name, inner) {
                return Some(format!("/{name}"));
            }
            Some(format!("/{name}{}", find_member(inner, is_wanted)?))
        }),
        Value::Array(items) => items
            .iter()
            .enumerate()
            .find_map(|(index, inner)| Some(format!("/{index}{}", find_member(inner, is_wanted)?))),
        _ => None,
    }
}

/// The member at fault and what is wrong with it.
///
/// Where the schema has alternatives, that is the fault against the one that comes closest.
fn cause(fault: &ValidationError<'_>) -> String {
    use ValidationErrorKind::{AnyOf, OneOfNotValid};
    if let AnyOf { context } | OneOfNotValid { context } = fault.kind() {
        let closest = context.iter().min_by_key(|faults| faults.iter().map(distance).sum::<u32>());
        if let Some(inner) = closest.and_then(|faults| faults.first()) {
            return cause(inner);
        }
    }
    format!("{}: {fault}", fault.instance_path())
}

/// A wrong type or tag means that another alternative was meant.
fn distance(fault: &ValidationError<'_>) -> u32 {
    match fault.kind() {
        ValidationErrorKind::Constant { .. } => 100,
        ValidationErrorKind::Type { .. } if fault.to_string().ends_with("\"null\"") => 1000,
        _ => 1,
    }
}
