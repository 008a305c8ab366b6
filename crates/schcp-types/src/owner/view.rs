//! What an owner sees.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use crate::{
    Body, CalendarStatus, Entry, Label, PrincipalId, ServiceId, Slot, Timestamp, Token, TokenId,
};

/// The body of `POST /owner/view`: the time whose bookings to show.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct OwnerQuery {
    /// From this time.
    pub from: Timestamp,
    /// Until this time.
    pub to: Timestamp,
}

/// The body of `POST /owner/find`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct OwnerSearch {
    /// Words of a guest's name, part of their phone number, or the start of a reference or an id.
    pub text: Label,
}

/// The bookings that a search found, among all that are still on record.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Found {
    /// Those to come, earliest first, and then the past and the ended, latest first.
    pub entries: Vec<Entry>,
    /// Whether more than these 100 match.
    pub has_more: bool,
}

/// All that an owner sees.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct OwnerView {
    /// What waits for their answer, whenever it is for. The nearest deadline comes first.
    pub waiting: Vec<Entry>,
    /// The bookings that keep time in the window, earliest first.
    pub bookings: Vec<Entry>,
    /// Those of `waiting` that ask to move to a time in the window, which is their question's slot.
    #[serde(default)]
    pub moves: Vec<Entry>,
    /// The holds and change offers in the window, which their guests can still confirm.
    #[serde(default)]
    pub held: Vec<HeldSlot>,
    /// The bookings to come that the host file would no longer give, earliest first.
    #[serde(default)]
    pub stranded: Vec<Stranded>,
    /// Whether a list was cut at its limit.
    pub has_more: bool,
    /// Who may see and book a contacts-only host.
    pub contacts: Vec<KnownPerson>,
    /// The rules by which the host accepts meetings for them.
    pub rules: Vec<Token>,
    /// The time that they have blocked in the window, earliest first.
    pub blocks: Vec<Block>,
    /// Every block that has not ended, whenever it is for, earliest first.
    #[serde(default)]
    pub blocks_to_come: Vec<Block>,
    /// Their other calendars.
    pub calendars: Vec<CalendarStatus>,
    /// When the host is open in the first 62 days of the window, unless a backend keeps its hours.
    pub open: Option<Vec<Range<Timestamp>>>,
    /// The staff and rooms that the host file lists, in its order.
    #[serde(default)]
    pub resources: Vec<ResourceHours>,
}

impl OwnerView {
    /// Whether the host is known to be closed for all of `time`, such as a day of the window.
    pub fn is_closed(&self, time: &Range<Timestamp>) -> bool {
        let Some(open) = &self.open else { return false };
        !open.iter().any(|opening| opening.start < time.end && time.start < opening.end)
    }
}

/// A member of staff, a room or a bay.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct NamedResource {
    /// Its id in the host file.
    pub id: Label,
    /// What the owner calls it: its `name`, or else its id.
    pub name: Label,
}

impl NamedResource {
    /// `Ana, Room 1`, or `None` if there are none.
    pub fn names(resources: &[Self]) -> Option<String> {
        let names: Vec<_> = resources.iter().map(|resource| resource.name.as_str()).collect();
        (!names.is_empty()).then(|| names.join(", "))
    }
}

/// When one resource can be booked.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ResourceHours {
    /// The resource.
    pub resource: NamedResource,
    /// The parts of [`OwnerView::open`] in which it works, earliest first.
    pub open: Vec<Range<Timestamp>>,
}

/// A slot that a guest has been offered, and has not yet confirmed.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct HeldSlot {
    /// The service.
    pub service_id: ServiceId,
    /// The slot.
    pub slot: Slot,
    /// Until when it can become a booking.
    pub until: Timestamp,
    /// Who and what it keeps.
    #[serde(default)]
    pub resources: Vec<NamedResource>,
}

/// A booking that stands, though an edit to the host file has taken away what it needs.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stranded {
    /// The booking.
    pub entry: Entry,
    /// The slot in question: its own, or the one that it waits to move to.
    pub slot: Slot,
    /// The name of the resource in question, if the host file lists resources.
    pub resource: Option<String>,
    /// What it has lost.
    pub cause: Stranding,
}

/// What an edit to the host file has taken from a booking.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Stranding {
    /// The host's hours or dates no longer hold it.
    HostClosed,
    /// Its resource's hours or dates no longer hold it.
    ResourceClosed,
    /// Its resource is gone.
    ResourceRemoved,
    /// Its service is gone.
    ServiceRemoved,
    /// Its service no longer lists its resource.
    ServiceElsewhere,
    /// Its resource has fewer places than bookings then.
    OverCapacity,
    /// Its service now needs a further resource, such as a room.
    NeedsMore,
}

impl Stranded {
    /// The cause, in words for the owner.
    pub fn why(&self) -> String {
        let resource = self.resource.as_deref().unwrap_or("the host");
        let service = &self.entry.booking.service_id;
        match self.cause {
            Stranding::HostClosed => "the host is now closed then".into(),
            Stranding::ResourceClosed => format!("{resource} is no longer available then"),
            Stranding::ResourceRemoved if self.resource.is_none() => {
                "it was made before the host file had resources".into()
            }
            Stranding::ResourceRemoved => format!("the resource {resource} is gone"),
            Stranding::ServiceRemoved => format!("the service {service} is gone"),
            Stranding::ServiceElsewhere => format!("{resource} no longer gives {service}"),
            Stranding::OverCapacity => format!("{resource} has more bookings than places then"),
            Stranding::NeedsMore => format!("{service} now needs a resource that it was not given"),
        }
    }
}

/// Time that an owner keeps from guests.
#[skip_serializing_none]
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Block {
    /// Its id.
    pub id: TokenId,
    /// When.
    pub time: Range<Timestamp>,
    /// Why, for the owner alone.
    pub note: Option<Label>,
    /// The one resource that it blocks. With none, it blocks the whole host.
    pub resource: Option<NamedResource>,
}

impl Block {
    /// Whether it covers some of `slot` for a booking that takes `resources`.
    pub fn covers(&self, slot: Slot, resources: &[NamedResource]) -> bool {
        let is_taken = |blocked: &NamedResource| resources.iter().any(|it| it.id == blocked.id);
        slot.overlaps(&self.time) && self.resource.as_ref().is_none_or(is_taken)
    }
}

/// Someone on the contact list.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct KnownPerson {
    /// Their id.
    pub principal: PrincipalId,
    /// What the owner calls them.
    pub name: Label,
}

impl Body for OwnerQuery {}
impl Body for OwnerSearch {}

impl Body for OwnerView {
    /// Room for every list at its limit.
    const MAX_BYTES: usize = 64 << 20;
}

impl Body for Found {
    const MAX_BYTES: usize = OwnerView::MAX_BYTES;
}
