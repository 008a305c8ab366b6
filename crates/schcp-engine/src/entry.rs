//! A booking as its owner sees it, and finding one.

use schcp_types::{Block, Entry, Label, NamedResource, OwnerSearch};

use crate::{BookingRecord, Host, Occupied};

/// Fewer characters than this would match a reference by chance.
const SHORTEST_REFERENCE: usize = 6;

impl Host {
    /// The booking as its owner sees it. [`mark_blocked`] adds what their blocks say of it.
    pub fn entry(&self, record: BookingRecord, known_as: Option<Label>) -> Entry {
        let question = self.question(&record);
        let resources = self.resources_taken(record.occupied.as_ref());
        let asked_resources = match (question, record.change_asked()) {
            (None, _) => Vec::new(),
            (Some(_), Some(change)) => self.resources_taken(Some(&change.occupied)),
            (Some(_), None) => resources.clone(),
        };
        Entry {
            contract: record.latest_token().cloned(),
            first_offer_sha256: record.first_offer_if_moved(),
            by_owner: record.is_by_owner(),
            question,
            resources,
            asked_resources,
            booking: record.booking,
            principal: record.principal,
            known_as,
            guest: record.guest,
        }
    }

    /// The resources in `occupied`, by name. A backend's reservations are not among them.
    pub fn resources_taken(&self, occupied: Option<&Occupied>) -> Vec<NamedResource> {
        let Some(occupied) = occupied.filter(|_| !self.config.has_backend()) else {
            return Vec::new();
        };
        occupied.resources().filter_map(|id| self.config.named(id)).collect()
    }
}

/// Notes in the entry's question whether one of `blocks` covers the time that it asks for.
pub fn mark_blocked(entry: &mut Entry, blocks: &[Block]) {
    if let Some(question) = &mut entry.question {
        let covers = |block: &Block| block.covers(question.slot, &entry.asked_resources);
        question.is_blocked = blocks.iter().any(covers);
    }
}

/// What the owner typed, ready to be tried against many bookings.
#[derive(Debug, Clone)]
pub struct Search {
    /// In lower case.
    text: String,
}

impl Search {
    /// A search for the text of `search`.
    pub fn new(search: &OwnerSearch) -> Self {
        Self { text: search.text.as_str().trim().to_lowercase() }
    }

    /// Whether the text starts the booking's reference or id, is part of its phone number, or has
    /// only words that are in its guest's name. `known_as` is what the owner calls that guest.
    pub fn finds(&self, record: &BookingRecord, known_as: Option<&Label>) -> bool {
        let mut names = record.guest.name.iter().chain(known_as);
        names.any(|name| self.is_in_name(name))
            || record.guest.phone.as_ref().is_some_and(|phone| self.is_in_phone(phone))
            || self.starts_reference(record)
    }

    fn is_in_name(&self, name: &Label) -> bool {
        let name = name.as_str().to_lowercase();
        !self.text.is_empty() && self.text.split_whitespace().all(|word| name.contains(word))
    }

    fn is_in_phone(&self, phone: &Label) -> bool {
        if self.text.contains(char::is_alphabetic) {
            return false;
        }
        let digits = |text: &str| text.chars().filter(char::is_ascii_digit).collect::<String>();
        let typed = digits(&self.text);
        typed.len() >= 4 && digits(phone.as_str()).contains(&typed)
    }

    fn starts_reference(&self, record: &BookingRecord) -> bool {
        // An answer code is a reference, a hyphen and more.
        let typed = self.text.split('-').next().unwrap_or_default();
        if typed.len() < SHORTEST_REFERENCE || !typed.bytes().all(|it| it.is_ascii_hexdigit()) {
            return false;
        }
        record.booking.booking_id.as_str().starts_with(typed)
            || record.first_offer().to_string().starts_with(typed)
    }
}
