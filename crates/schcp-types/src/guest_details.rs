//! What a host asks to know about a guest (spec §10.4).

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use crate::{Capability, DiscoveryDocument, Guest};

/// The details that a host would like with a booking. It books without them too.
#[skip_serializing_none]
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct AsksFor {
    /// Whether it asks for the person's name.
    pub name: Option<bool>,
    /// Whether it asks for a phone number. If it also names `email`, either will do.
    pub phone: Option<bool>,
    /// Whether it asks for an email address. If it also names `phone`, either will do.
    pub email: Option<bool>,
}

impl AsksFor {
    /// What a host that wants these `details` publishes, which for none is nothing.
    pub fn of(details: &[GuestDetail]) -> Option<Self> {
        if details.is_empty() {
            return None;
        }
        let flag = |detail| details.contains(&detail).then_some(true);
        Some(Self {
            name: flag(GuestDetail::Name),
            phone: flag(GuestDetail::Phone),
            email: flag(GuestDetail::Email),
        })
    }

    fn missing_way_to_reach(self, guest: &Guest) -> Option<MissingDetail> {
        let takes_phone = self.phone == Some(true);
        let takes_email = self.email == Some(true);
        if (takes_phone && guest.phone.is_some()) || (takes_email && guest.email.is_some()) {
            return None;
        }
        match (takes_phone, takes_email) {
            (true, true) => Some(MissingDetail::PhoneOrEmail),
            (true, false) => Some(MissingDetail::Phone),
            (false, true) => Some(MissingDetail::Email),
            (false, false) => None,
        }
    }
}

/// A detail that a host can ask for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum GuestDetail {
    /// The person's name.
    Name,
    /// A phone number.
    Phone,
    /// An email address.
    Email,
}

/// Something that a host asks for and a guest has not given. As text it fits after "asks for".
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum MissingDetail {
    /// The person's name.
    Name,
    /// A phone number.
    Phone,
    /// An email address.
    Email,
    /// Either of those two.
    PhoneOrEmail,
}

impl fmt::Display for MissingDetail {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Name => "a name",
            Self::Phone => "a phone number",
            Self::Email => "an email address",
            Self::PhoneOrEmail => "a phone number or an email address",
        })
    }
}

impl DiscoveryDocument {
    /// What this host asks for and `guest` lacks. Ask the person before holding, and book either way.
    pub fn missing_details(&self, guest: Option<&Guest>) -> Vec<MissingDetail> {
        let Some(asks_for) = self.asks_for.filter(|_| self.lists(&Capability::GuestDetails)) else {
            return Vec::new();
        };
        let nothing = Guest::default();
        let guest = guest.unwrap_or(&nothing);

        let mut missing = Vec::new();
        if asks_for.name == Some(true) && guest.name.is_none() {
            missing.push(MissingDetail::Name);
        }
        missing.extend(asks_for.missing_way_to_reach(guest));
        missing
    }
}
