//! Meetings, acceptances and rules (spec §5.12, §7.9).

use canonical_jose::{Claims, Sha256Digest};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use crate::{
    Confirmation, ContractToken, Endpoint, Label, List, MeetingId, MemberName, Place, PrincipalId,
    ServiceId, Slot, Timestamp, Token, TokenId, UnixTime, Zone,
};

/// The contract that an organizer signs, which is also their own yes.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct MeetingClaims {
    /// The organizer.
    pub iss: PrincipalId,
    /// When it was made.
    pub iat: UnixTime,
    /// The meeting, through all its revisions.
    pub meeting_id: MeetingId,
    /// Higher in each revision.
    #[schemars(range(max = u32::MAX))]
    pub revision: u32,
    /// What the meeting is.
    pub title: Label,
    /// When.
    pub slot: Slot,
    /// Where.
    pub place: Place,
    /// When it lapses unless committed.
    pub deadline: Timestamp,
    /// Whether each person must answer themselves, and no rule may.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub person_required: bool,
    /// Everyone, the organizer included.
    pub members: List<Member, 50>,
}

impl Claims for MeetingClaims {
    const TYP: &'static str = "schcp-meeting+jwt";
    const MAX_BYTES: usize = 32 << 10;
}

/// A person or business that takes part in a meeting.
#[skip_serializing_none]
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Member {
    /// Who it is.
    pub name: MemberName,
    /// What the organizer calls them.
    pub display_name: Option<Label>,
    /// Whether it is a business, whose offer is its yes.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub business: bool,
    /// Where their time is held. Only the organizer may have none.
    pub calendar: Option<MemberCalendar>,
}

/// A member's calendar, and the offer that it made.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct MemberCalendar {
    /// The calendar's endpoint.
    pub endpoint: Endpoint,
    /// The service held there.
    pub service_id: ServiceId,
    /// Its offer.
    pub offer_sha256: Sha256Digest,
}

/// A booking's part in a meeting.
#[skip_serializing_none]
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct MeetingState {
    /// The meeting.
    pub meeting_id: MeetingId,
    /// The contract's revision.
    #[schemars(range(max = u32::MAX))]
    pub revision: u32,
    /// The contract's hash.
    pub contract_sha256: Sha256Digest,
    /// The yes of this calendar's owner, once given.
    pub acceptance: Option<Token>,
}

/// A person's yes to a contract or an offer.
#[skip_serializing_none]
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct AcceptanceClaims {
    /// Whose yes it is.
    pub iss: PrincipalId,
    /// When it was given.
    pub iat: UnixTime,
    /// The hash of the contract or offer.
    pub accepts: Sha256Digest,
    /// The person's rule, if an agent signs this under one.
    pub rule: Option<Token>,
}

impl Claims for AcceptanceClaims {
    const TYP: &'static str = "schcp-acceptance+jwt";
    /// A receipt must have room for two.
    const MAX_BYTES: usize = 4096;
}

/// A person's standing yes, which one agent key may give for them.
#[skip_serializing_none]
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RuleClaims {
    /// The person.
    pub iss: PrincipalId,
    /// When it was made.
    pub iat: UnixTime,
    /// When it expires.
    pub exp: UnixTime,
    /// Its id.
    pub jti: TokenId,
    /// The agent that may answer.
    pub cnf: Confirmation,
    /// The zone in which `weekdays` are meant.
    pub timezone: Zone,
    /// The only days on which a slot may start.
    pub weekdays: Option<List<Weekday, 7>>,
    /// The only services.
    pub services: Option<List<ServiceId, 10>>,
    /// The only people who may ask.
    pub organizers: Option<List<PrincipalId, 10>>,
}

impl Claims for RuleClaims {
    const TYP: &'static str = "schcp-rule+jwt";
    /// An acceptance must have room for one.
    const MAX_BYTES: usize = 2560;
}

/// A day of the week.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Weekday {
    /// Monday.
    Mon,
    /// Tuesday.
    Tue,
    /// Wednesday.
    Wed,
    /// Thursday.
    Thu,
    /// Friday.
    Fri,
    /// Saturday.
    Sat,
    /// Sunday.
    Sun,
}

impl From<chrono::Weekday> for Weekday {
    fn from(day: chrono::Weekday) -> Self {
        use Weekday::*;
        [Mon, Tue, Wed, Thu, Fri, Sat, Sun][day.num_days_from_monday() as usize]
    }
}

serde_plain::derive_display_from_serialize!(Weekday);

/// The body of `POST /bookings/{id}/accept`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct AcceptRequest {
    /// The yes of the calendar's owner.
    pub acceptance: Token,
}

/// The body of `POST /bookings/{id}/commit`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CommitRequest {
    /// The contract to commit.
    pub contract_sha256: Sha256Digest,
    /// The yes of each person but the organizer.
    pub acceptances: Vec<Token>,
}

/// The body of `POST /bookings/{id}/revise`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ReviseRequest {
    /// The booking's current sequence.
    #[schemars(range(max = u32::MAX))]
    pub sequence: u32,
    /// The revised contract.
    pub meeting: ContractToken,
}
