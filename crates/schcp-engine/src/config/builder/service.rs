//! A service, described in code.

use schcp_types::{Duration, Label, Length, Money, Note, PlaceKind, ServiceId};
use schcp_units::Percent;

use super::Names;
use crate::config::file::{Amount, Fee, ServiceFile, Tax};

/// Something that can be booked, for [`HostBuilder::service`](super::HostBuilder::service).
///
/// Each method is the key of the same name in a host file's `[[services]]`, with the same default.
#[derive(Debug, Clone)]
#[must_use]
pub struct ServiceBuilder {
    id: ServiceId,
    name: Label,
    duration: Length,
    description: Option<Note>,
    location: Option<PlaceKind>,
    keep: Option<Duration>,
    step: Option<Duration>,
    buffer: Option<Duration>,
    buffer_before: Option<Duration>,
    min_notice: Option<Duration>,
    horizon: Option<Duration>,
    resources: Option<Vec<Label>>,
    needs: Vec<Vec<Label>>,
    by_name: Option<Vec<Label>>,
    price: Option<Money>,
    fees: Vec<Fee>,
    taxes: Vec<Tax>,
}

impl ServiceBuilder {
    /// A service with no price, at the host's own place, that any resource can give.
    pub fn new(id: ServiceId, name: Label, duration: Length) -> Self {
        Self {
            id,
            name,
            duration,
            description: None,
            location: None,
            keep: None,
            step: None,
            buffer: None,
            buffer_before: None,
            min_notice: None,
            horizon: None,
            resources: None,
            needs: Vec::new(),
            by_name: None,
            price: None,
            fees: Vec::new(),
            taxes: Vec::new(),
        }
    }

    /// More about it, for guests.
    pub fn description(self, description: Note) -> Self {
        Self { description: Some(description), ..self }
    }

    /// Where it happens.
    pub fn location(self, location: PlaceKind) -> Self {
        Self { location: Some(location), ..self }
    }

    /// The time kept free for an open-ended booking.
    pub fn keep(self, keep: Duration) -> Self {
        Self { keep: Some(keep), ..self }
    }

    /// The time between starts.
    pub fn step(self, step: Duration) -> Self {
        Self { step: Some(step), ..self }
    }

    /// The time kept free after it.
    pub fn buffer(self, buffer: Duration) -> Self {
        Self { buffer: Some(buffer), ..self }
    }

    /// The time kept free before it.
    pub fn buffer_before(self, buffer: Duration) -> Self {
        Self { buffer_before: Some(buffer), ..self }
    }

    /// How far ahead a start must be.
    pub fn min_notice(self, notice: Duration) -> Self {
        Self { min_notice: Some(notice), ..self }
    }

    /// How far ahead a start may be.
    pub fn horizon(self, horizon: Duration) -> Self {
        Self { horizon: Some(horizon), ..self }
    }

    /// The ids of the resources that can give it, in order of preference.
    pub fn resources(self, ids: impl IntoIterator<Item = Label>) -> Self {
        Self { resources: Some(ids.into_iter().collect()), ..self }
    }

    /// Adds a list of resources' ids, in order of preference. A booking takes one from each list.
    pub fn needs(mut self, ids: impl IntoIterator<Item = Label>) -> Self {
        self.needs.push(ids.into_iter().collect());
        self
    }

    /// The ids of the resources that a guest may ask for, each as a service of its own.
    pub fn by_name(self, ids: impl IntoIterator<Item = Label>) -> Self {
        Self { by_name: Some(ids.into_iter().collect()), ..self }
    }

    /// Its price before fees and taxes. It is a term of the booking: no money moves.
    pub fn price(self, price: Money) -> Self {
        Self { price: Some(price), ..self }
    }

    /// Adds a fee.
    pub fn fee(mut self, label: Label, amount: Money) -> Self {
        self.fees.push(Fee { label, amount: Amount(amount) });
        self
    }

    /// Adds a tax on the price and the fees.
    pub fn tax(mut self, label: Label, percent: Percent) -> Self {
        self.taxes.push(Tax { label, percent });
        self
    }

    pub(super) fn into_file(self, names: &mut Names) -> ServiceFile {
        let service = format!("the service {}", self.id);
        let name_of = |key: &str| format!("{service}, {key}");
        let needs: Vec<_> =
            self.needs.into_iter().map(|ids| names.of(name_of("needs"), ids)).collect();
        let mut duration =
            |key: &str, value: Option<Duration>| Some(names.of(name_of(key), value?));
        ServiceFile {
            keep: duration("keep", self.keep),
            step: duration("step", self.step),
            buffer: duration("buffer", self.buffer),
            buffer_before: duration("buffer_before", self.buffer_before),
            min_notice: duration("min_notice", self.min_notice),
            horizon: duration("horizon", self.horizon),
            duration: names.of(name_of("duration"), self.duration),
            resources: self.resources.map(|ids| names.of(name_of("resources"), ids)),
            needs: (!needs.is_empty()).then(|| names.of(name_of("needs"), needs)),
            by_name: self.by_name.map(|ids| names.of(name_of("by_name"), ids)),
            price: self.price.map(|price| names.of(name_of("price"), Amount(price))),
            id: names.of(service, self.id),
            name: self.name,
            description: self.description,
            location: self.location,
            fees: self.fees,
            taxes: self.taxes,
        }
    }
}
