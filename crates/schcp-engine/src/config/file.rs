//! The host file as it is written. A misspelt key is an error, since ignoring it could open closed time.

use std::collections::BTreeMap;
use std::num::NonZeroU16;
use std::path::PathBuf;

use schcp_types::{
    Access, Approval, ClosedMandate, Domain, Duration, GuestDetail, HostId, HostKind, HttpsUrl,
    Label, Length, Money, Note, PlaceKind, PrincipalId, ServiceId, Zone,
};
use schcp_units::Percent;
use serde::{Deserialize, Deserializer};

use toml::Spanned;

use super::hours::{Dates, Days, Openings};
use super::mistake::checked_path;
use super::{CalendarSource, Notify};

pub(super) type Weekly = BTreeMap<Spanned<Days>, Openings>;
pub(super) type Special = BTreeMap<Spanned<Dates>, Openings>;
pub(super) type ResourceList = Spanned<Vec<Label>>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct HostFile {
    pub(super) id: Spanned<HostId>,
    pub(super) name: Label,
    pub(super) url: Spanned<String>,
    pub(super) timezone: Spanned<Zone>,
    pub(super) kind: Option<Spanned<HostKind>>,
    pub(super) owner: Option<PrincipalId>,
    pub(super) access: Option<Spanned<Access>>,
    pub(super) approval: Option<Spanned<Approval>>,
    pub(super) answer_within: Option<Spanned<Duration>>,
    pub(super) meetings: Option<Spanned<bool>>,
    pub(super) phone: Option<Label>,
    pub(super) contact_url: Option<HttpsUrl>,
    pub(super) address: Option<Note>,
    pub(super) operator: Option<Spanned<Domain>>,
    pub(super) domain: Option<Spanned<Domain>>,
    pub(super) key: Option<KeyFile>,
    #[serde(default)]
    pub(super) other_keys: Vec<KeyFile>,
    #[serde(default)]
    pub(super) closed_mandate: ClosedMandate,
    #[serde(default)]
    pub(super) allow_wildcard: bool,
    #[serde(default)]
    pub(super) asks_for: Vec<GuestDetail>,
    pub(super) max_hold: Option<Spanned<Duration>>,
    pub(super) retention: Option<Duration>,
    pub(super) capacity: Option<Spanned<NonZeroU16>>,
    #[serde(default)]
    pub(super) calendars: Vec<CalendarSource>,
    pub(super) refresh: Option<Spanned<Duration>>,
    #[serde(default)]
    pub(super) notify: Notify,
    pub(super) hours: Weekly,
    #[serde(default)]
    pub(super) dates: Special,
    #[serde(default)]
    pub(super) resources: Vec<ResourceFile>,
    pub(super) services: Vec<ServiceFile>,
    #[serde(skip)]
    pub(super) is_from_code: bool,
}

impl HostFile {
    /// What a builder starts from.
    pub(super) fn with_only(
        id: Spanned<HostId>,
        name: Label,
        url: Spanned<String>,
        timezone: Spanned<Zone>,
    ) -> Self {
        Self {
            id,
            name,
            url,
            timezone,
            kind: None,
            owner: None,
            access: None,
            approval: None,
            answer_within: None,
            meetings: None,
            phone: None,
            contact_url: None,
            address: None,
            operator: None,
            domain: None,
            key: None,
            other_keys: Vec::new(),
            closed_mandate: ClosedMandate::default(),
            allow_wildcard: false,
            asks_for: Vec::new(),
            max_hold: None,
            retention: None,
            capacity: None,
            calendars: Vec::new(),
            refresh: None,
            notify: Notify::default(),
            hours: Weekly::new(),
            dates: Special::new(),
            resources: Vec::new(),
            services: Vec::new(),
            is_from_code: true,
        }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ResourceFile {
    pub(super) id: Spanned<Label>,
    pub(super) name: Option<Label>,
    pub(super) capacity: Option<NonZeroU16>,
    #[serde(default)]
    pub(super) calendars: Vec<CalendarSource>,
    pub(super) hours: Option<Weekly>,
    #[serde(default)]
    pub(super) dates: Special,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ServiceFile {
    pub(super) id: Spanned<ServiceId>,
    pub(super) name: Label,
    pub(super) description: Option<Note>,
    pub(super) duration: Spanned<Length>,
    pub(super) keep: Option<Spanned<Duration>>,
    pub(super) step: Option<Spanned<Duration>>,
    pub(super) buffer: Option<Spanned<Duration>>,
    pub(super) buffer_before: Option<Spanned<Duration>>,
    pub(super) min_notice: Option<Spanned<Duration>>,
    pub(super) horizon: Option<Spanned<Duration>>,
    pub(super) location: Option<PlaceKind>,
    pub(super) resources: Option<ResourceList>,
    pub(super) needs: Option<Spanned<Vec<ResourceList>>>,
    pub(super) by_name: Option<ResourceList>,
    pub(super) price: Option<Spanned<Amount>>,
    #[serde(default)]
    pub(super) fees: Vec<Fee>,
    #[serde(default)]
    pub(super) taxes: Vec<Tax>,
}

pub(super) struct KeyFile(pub(super) PathBuf);

impl<'de> Deserialize<'de> for KeyFile {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        checked_path(String::deserialize(deserializer)?).map(Self)
    }
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Amount(pub(super) Money);

impl<'de> Deserialize<'de> for Amount {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        // A bare number lacks its currency just as "89" does.
        let text = String::deserialize(deserializer).unwrap_or_default();
        text.trim().parse().map(Self).map_err(serde::de::Error::custom)
    }
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Fee {
    pub(super) label: Label,
    pub(super) amount: Amount,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Tax {
    pub(super) label: Label,
    #[serde(deserialize_with = "percent")]
    pub(super) percent: Percent,
}

/// `13`, `9.975` or `"13%"`. A double prints as the decimal that was typed, so nothing is rounded.
fn percent<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Percent, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged, expecting = "expected a percentage such as 13 or 9.975")]
    enum Typed {
        Number(f64),
        Text(String),
    }
    let text = match Typed::deserialize(deserializer)? {
        Typed::Number(number) => number.to_string(),
        Typed::Text(text) => text,
    };
    text.trim_end_matches('%').trim().parse().map_err(serde::de::Error::custom)
}
