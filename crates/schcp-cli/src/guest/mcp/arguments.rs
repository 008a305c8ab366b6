//! What each tool takes. The comments are what the model reads.

use canonical_jose::Sha256Digest;
use schcp_types::{Guest, HostId, Label, Note, ServiceId};
use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct FindSlots {
    /// The host's domain or listing URL, or its operator's domain.
    pub(super) host: String,
    /// The host's id, if `host` is its operator's domain.
    pub(super) host_id: Option<HostId>,
    /// The service's id. Leave it out to be told what there is.
    pub(super) service: Option<ServiceId>,
    /// From this date or time, in the host's zone unless it has an offset. The default is now.
    pub(super) from: Option<String>,
    /// Until this time, or the start of this date. The default is a week later.
    pub(super) to: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Hold {
    /// As for find_slots.
    pub(super) host: String,
    pub(super) host_id: Option<HostId>,
    pub(super) service: Option<ServiceId>,
    /// A start that find_slots gave.
    pub(super) start: String,
    /// Where, for a service that is not at the host's own place.
    pub(super) address: Option<Note>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Release {
    /// What hold returned as `offer_sha256`.
    pub(super) offer_sha256: Sha256Digest,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Book {
    /// What hold returned as `offer_sha256`.
    pub(super) offer_sha256: Sha256Digest,
    /// What the person wants the host to know of them.
    pub(super) guest: Option<Guest>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Show {
    /// What book returned as `reference`.
    pub(super) reference: Option<Label>,
    /// For the list's next page: what the last page gave as `more_from`.
    pub(super) from: Option<Label>,
    /// Whether the list has bookings whose time has passed too.
    #[serde(default)]
    pub(super) include_past: bool,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Move {
    /// What book returned as `reference`.
    pub(super) reference: Label,
    /// A start that find_slots gave.
    pub(super) start: String,
    /// To agree to a higher total: the `offer_sha256` that move returned with it.
    pub(super) offer_sha256: Option<Sha256Digest>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Cancel {
    /// What book returned as `reference`.
    pub(super) reference: Label,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct FindMeetingTimes {
    /// Each member's calendar, as a domain or listing URL: the person's own too if they have one,
    /// and any business to meet at. Add #SERVICE to choose a service at one calendar.
    pub(super) calendars: Vec<String>,
    /// The service's id, at each calendar that has it. Leave it out to be told what there is.
    pub(super) service: Option<ServiceId>,
    /// From this date or time, in the person's zone unless it has an offset. The default is now.
    pub(super) from: Option<String>,
    /// Until this time, or the start of this date. The default is a week later.
    pub(super) to: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct DraftMeeting {
    /// As for find_meeting_times.
    pub(super) calendars: Vec<String>,
    pub(super) service: Option<ServiceId>,
    /// What the meeting is, as the members will see it.
    pub(super) title: Label,
    /// A start that find_meeting_times gave.
    pub(super) start: String,
    /// The name of the place. This or `address` is needed, unless one of the calendars is a business.
    pub(super) place: Option<Label>,
    /// The address of the place.
    pub(super) address: Option<Note>,
    /// When it lapses unless all have accepted. The default is in two days, or at the start.
    pub(super) answer_by: Option<String>,
    /// Whether each member must answer in person, and no standing rule of theirs may.
    #[serde(default)]
    pub(super) person_required: bool,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct ShowMeeting {
    /// What draft_meeting returned as `reference`.
    pub(super) reference: Option<Label>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct CancelMeeting {
    /// What draft_meeting returned as `reference`.
    pub(super) reference: Label,
}
