//! The small checked values that documents are made of (spec §3.1).

/// Gives a type that has `FromStr` and `Display` its JSON form and its schema.
macro_rules! as_text {
    ($type:ident, $schema:tt) => {
        impl serde::Serialize for $type {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }

        impl<'de> serde::Deserialize<'de> for $type {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                <serde_with::DisplayFromStr as serde_with::DeserializeAs<Self>>::deserialize_as(
                    deserializer,
                )
            }
        }

        impl schemars::JsonSchema for $type {
            fn schema_name() -> std::borrow::Cow<'static, str> {
                stringify!($type).into()
            }

            fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
                let mut schema = schemars::json_schema!($schema);
                schema.insert("type".into(), "string".into());
                schema
            }
        }
    };
}
pub(crate) use as_text;

mod list;
mod principal;
mod text;
mod time;

pub use list::List;
pub use principal::{MemberName, PrincipalId};
pub use text::*;
pub use time::{CLOCK_SKEW, Timestamp, UnixTime, Zone};

/// A value that is not of the form that SchCP requires. It does not repeat the value.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("expected {0}")]
pub struct InvalidValue(std::borrow::Cow<'static, str>);

impl InvalidValue {
    pub(crate) fn expected(what: impl Into<std::borrow::Cow<'static, str>>) -> Self {
        Self(what.into())
    }
}

/// The value of a flag that is either `true` or absent.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, serde::Serialize, serde::Deserialize, schemars::JsonSchema,
)]
#[serde(try_from = "bool", into = "bool")]
#[schemars(inline, description = "", extend("const" = true))]
pub struct True;

impl TryFrom<bool> for True {
    type Error = InvalidValue;

    fn try_from(flag: bool) -> Result<Self, InvalidValue> {
        flag.then_some(Self).ok_or(InvalidValue::expected("true, or no member at all"))
    }
}

impl From<True> for bool {
    fn from(True: True) -> Self {
        true
    }
}
