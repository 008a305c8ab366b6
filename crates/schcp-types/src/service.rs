//! What a host offers (spec §2.1).

use std::fmt;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use crate::{Duration, InvalidValue, Label, Money, Note, PlaceKind, ServiceId};

/// Something that can be booked.
#[skip_serializing_none]
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Service {
    /// Its id.
    pub id: ServiceId,
    /// Its name.
    pub name: Label,
    /// More about it.
    pub description: Option<Note>,
    /// How long it lasts.
    pub duration: Length,
    /// Where it happens.
    pub location: PlaceKind,
    /// Its price before taxes and fees, if it states one.
    pub price: Option<Money>,
    /// How far ahead it must be booked.
    pub min_notice: Option<Duration>,
    /// How far ahead it can be booked.
    pub horizon: Option<Duration>,
}

/// How long a service lasts: a duration, or `open`.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, serde_with::SerializeDisplay, serde_with::DeserializeFromStr,
)]
pub enum Length {
    /// Exactly this long.
    Fixed(Duration),
    /// It has a start and no stated end.
    Open,
}

impl FromStr for Length {
    type Err = InvalidValue;

    fn from_str(text: &str) -> Result<Self, InvalidValue> {
        match text.parse::<Duration>() {
            Ok(length) if length > Duration::ZERO && length.as_millis().is_multiple_of(1000) => {
                Ok(Self::Fixed(length))
            }
            _ if text == "open" => Ok(Self::Open),
            _ => Err(InvalidValue::expected(
                "\"open\", or whole seconds above zero as an ISO 8601 duration such as PT45M or PT1H30M",
            )),
        }
    }
}

impl fmt::Display for Length {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Fixed(duration) => duration.fmt(f),
            Self::Open => f.write_str("open"),
        }
    }
}

impl JsonSchema for Length {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "Length".into()
    }

    fn json_schema(generator: &mut schemars::SchemaGenerator) -> schemars::Schema {
        schemars::json_schema!({ "anyOf": [generator.subschema_for::<Duration>(), { "const": "open" }] })
    }
}
