//! When and where (spec §4), and asking what is free (spec §5.1).

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use crate::{InvalidValue, Label, Money, Note, ServiceId, Timestamp, True, Zone};

/// A start, with a later end or with none.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "SlotMembers", into = "SlotMembers")]
pub struct Slot {
    /// When it starts.
    pub start: Timestamp,
    /// When it ends, or `None` if it is open-ended.
    pub end: Option<Timestamp>,
}

impl Slot {
    /// The end, or the start of an open-ended slot, as limits take it (§3.3).
    pub fn end_or_start(self) -> Timestamp {
        self.end.unwrap_or(self.start)
    }

    /// Whether any of it is in `time`. An open-ended slot counts by its start.
    pub fn overlaps(self, time: &std::ops::Range<Timestamp>) -> bool {
        self.start < time.end && (time.start <= self.start || time.start < self.end_or_start())
    }

    fn from_members(
        start: Timestamp,
        end: Option<Timestamp>,
        open_end: Option<True>,
    ) -> Result<Self, InvalidValue> {
        match (end, open_end) {
            (Some(end), None) if end <= start => {
                Err(InvalidValue::expected("an end after the start"))
            }
            (Some(_), None) | (None, Some(True)) => Ok(Self { start, end }),
            _ => Err(InvalidValue::expected("either end or open_end, and not both")),
        }
    }

    fn open_end(self) -> Option<True> {
        self.end.is_none().then_some(True)
    }
}

/// A free slot, with its price if the service states one.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "AvailableSlotMembers", into = "AvailableSlotMembers")]
pub struct AvailableSlot {
    /// When.
    pub slot: Slot,
    /// The price before taxes and fees.
    pub price: Option<Money>,
    /// The price with everything included.
    pub total: Option<Money>,
}

/// Where a booking happens.
#[skip_serializing_none]
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Place {
    /// Whose place it is.
    pub kind: PlaceKind,
    /// What it is called.
    pub name: Option<Label>,
    /// How to find it.
    pub address: Option<Note>,
}

/// Whose place a service happens at.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum PlaceKind {
    /// The host's own place.
    #[default]
    Host,
    /// The guest's address.
    Guest,
    /// Somewhere that the guest names.
    Elsewhere,
}

/// The body of `POST /availability`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct AvailabilityRequest {
    /// The service.
    pub service_id: ServiceId,
    /// No slot starts before this.
    pub from: Timestamp,
    /// Every slot starts before this, and ends by it.
    pub to: Timestamp,
}

/// The answer to `POST /availability`.
#[skip_serializing_none]
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Availability {
    /// The service.
    pub service_id: ServiceId,
    /// The host's zone.
    pub timezone: Zone,
    /// When this was true. Nothing is reserved.
    pub as_of: Timestamp,
    /// The free slots, earliest first.
    pub slots: Vec<AvailableSlot>,
    /// If there are more slots than fit, the `from` that gets the rest.
    pub more_from: Option<Timestamp>,
}

fn end_or_open_end() -> serde_json::Value {
    let only = |present: &str, kind: &str, absent: &str| serde_json::json!({ "required": [present], "properties": { present: { "type": kind }, absent: { "type": "null" } } });
    serde_json::json!([only("end", "string", "open_end"), only("open_end", "boolean", "end")])
}

#[skip_serializing_none]
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a slot")]
#[schemars(inline, extend("oneOf" = end_or_open_end()))]
struct SlotMembers {
    start: Timestamp,
    end: Option<Timestamp>,
    open_end: Option<True>,
}

impl TryFrom<SlotMembers> for Slot {
    type Error = InvalidValue;

    fn try_from(slot: SlotMembers) -> Result<Self, InvalidValue> {
        Self::from_members(slot.start, slot.end, slot.open_end)
    }
}

impl From<Slot> for SlotMembers {
    fn from(slot: Slot) -> Self {
        Self { start: slot.start, end: slot.end, open_end: slot.open_end() }
    }
}

#[skip_serializing_none]
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a slot")]
#[schemars(inline, extend("oneOf" = end_or_open_end(), "anyOf" = [
    { "required": ["price", "total"], "properties": { "price": { "type": "object" }, "total": { "type": "object" } } },
    { "properties": { "price": { "type": "null" }, "total": { "type": "null" } } },
]))]
struct AvailableSlotMembers {
    start: Timestamp,
    end: Option<Timestamp>,
    open_end: Option<True>,
    price: Option<Money>,
    total: Option<Money>,
}

impl TryFrom<AvailableSlotMembers> for AvailableSlot {
    type Error = InvalidValue;

    fn try_from(
        AvailableSlotMembers { start, end, open_end, price, total }: AvailableSlotMembers,
    ) -> Result<Self, InvalidValue> {
        if price.is_some() != total.is_some() {
            return Err(InvalidValue::expected("price and total together, or neither"));
        }
        Ok(Self { slot: Slot::from_members(start, end, open_end)?, price, total })
    }
}

impl From<AvailableSlot> for AvailableSlotMembers {
    fn from(AvailableSlot { slot, price, total }: AvailableSlot) -> Self {
        Self { start: slot.start, end: slot.end, open_end: slot.open_end(), price, total }
    }
}

impl Place {
    /// Its name and address on one line, if it has either.
    pub fn describe(&self) -> Option<String> {
        let parts =
            self.name.iter().map(Label::as_str).chain(self.address.iter().map(Note::as_str));
        Some(parts.collect::<Vec<_>>().join(", ")).filter(|line| !line.is_empty())
    }
}
