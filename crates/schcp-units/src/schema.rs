//! JSON Schemas for the wire forms.

use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};

use crate::{Duration, Money};

impl JsonSchema for Money {
    fn schema_name() -> Cow<'static, str> {
        "Money".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({
            "description": "An amount with no more decimals than its ISO 4217 currency has (§2.1).",
            "type": "object",
            "properties": {
                "amount": { "type": "string", "pattern": r"^(0|[1-9][0-9]{0,15})(\.[0-9]{1,4})?$" },
                "currency": { "type": "string", "pattern": "^[A-Z]{3}$" },
            },
            "required": ["amount", "currency"],
            "additionalProperties": false,
        })
    }
}

impl JsonSchema for Duration {
    fn schema_name() -> Cow<'static, str> {
        "Duration".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        let seconds = r"[0-9]+(\.[0-9]{1,3})?S";
        let time = format!("T([0-9]+H([0-9]+M)?({seconds})?|[0-9]+M({seconds})?|{seconds})");
        json_schema!({
            "description": "An ISO 8601 duration in exact units (§2.1).",
            "type": "string",
            "pattern": format!("^P([0-9]+W|[0-9]+D({time})?|{time})$"),
        })
    }
}
