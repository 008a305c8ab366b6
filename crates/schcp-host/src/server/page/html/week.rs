//! A week at a glance: for each day, a count and a bar for each resource.

use std::ops::Range;

use chrono::{Days, NaiveDate};
use maud::{Markup, html};
use schcp_types::{NamedResource, Timestamp};

use super::Page;
use super::day::pager;
use crate::server::page::agenda::{Agenda, Item, What, overlap};
use crate::server::page::local::{monday_of, week_of};
use crate::server::page::screen::Screen;
use crate::server::page::words::counted;

/// The height of a resource's bar and the gap below it, in pixels.
const BAR_PITCH: usize = 10;
const BAR_HEIGHT: usize = 8;
/// The gap after each booking, so that two in a row do not look like one.
const GAP_MINUTES: u64 = 4;

impl Page<'_> {
    pub(super) fn week(&self, date: NaiveDate) -> Markup {
        let agenda = |date| Agenda::new(&self.view, self.config(), self.local.day(date));
        let agendas: Vec<_> = week_of(date).map(agenda).collect();
        let scale = shared_minutes(&agendas);
        html! {
            section {
                div .heading {
                    h2 { "Week of " (monday_of(date).format("%-d %B %Y")) }
                    (pager("week", date, Days::new(7), Screen::Week))
                }
                ol .week {
                    @for (date, agenda) in week_of(date).zip(&agendas) { (self.weekday(date, agenda, &scale)) }
                }
                @if self.view.resources.len() > 1 && agendas.iter().any(|it| !it.items.is_empty()) {
                    @let names = NamedResource::names(&self.config().resources());
                    p .quiet { "From the top, the bars are: " (names.unwrap_or_default()) "." }
                }
            }
        }
    }

    fn weekday(&self, date: NaiveDate, agenda: &Agenda<'_>, scale: &Range<u64>) -> Markup {
        let is_closed = self.view.is_closed(&agenda.day);
        let mut listed: Vec<_> = agenda.items.iter().collect();
        listed.retain(|item| !matches!(item.what, What::Busy { .. }));
        html! {
            li .closed[is_closed] aria-current=[(date == self.local.today()).then_some("date")] {
                a .day href=(Screen::Day(date).link()) {
                    span { b { (date.format("%a %-d %b")) } " " span .quiet { (summary(agenda, is_closed)) } }
                    @if agenda.items.is_empty() {
                        span .quiet { (self.opening_hours(&agenda.day)) }
                    } @else if agenda.extent().is_some() {
                        (self.bars(agenda, scale))
                    }
                }
                ul {
                    @for item in listed {
                        li .waits[item.what.waits()] { (self.item(item, "", self.with_whom(item))) }
                    }
                }
            }
        }
    }

    /// A line for each time that the host opens.
    fn opening_hours(&self, day: &Range<Timestamp>) -> String {
        let mut hours = Vec::new();
        for time in self.view.open.iter().flatten().filter_map(|time| overlap(time, day)) {
            hours.push(format!("{}–{}", self.local.clock(time.start), self.local.clock(time.end)));
        }
        hours.join("\n")
    }

    /// The week has no column to say whose an item is, so its second line does.
    fn with_whom(&self, item: &Item<'_>) -> Option<String> {
        let names = match item.what {
            What::Booking(entry) => NamedResource::names(&entry.resources)?,
            What::Move(entry) => NamedResource::names(&entry.asked_resources)?,
            What::Block(block) => block.resource.as_ref()?.name.to_string(),
            What::Held(_) | What::Busy { .. } => return None,
        };
        let detail = self.caption(item.what).detail;
        Some(if detail.is_empty() { names } else { format!("{names} · {detail}") })
    }

    fn bars(&self, agenda: &Agenda<'_>, scale: &Range<u64>) -> Markup {
        let height = agenda.columns.len() * BAR_PITCH;
        let view_box = format!("{} 0 {} {height}", scale.start, scale.end - scale.start);
        let bar = |row: usize, class: &str, time: &Range<Timestamp>| {
            let Range { start, end } = minutes(time, agenda);
            let width = (end - start).saturating_sub(GAP_MINUTES).max(1);
            html! { rect class=(class) x=(start) width=(width) y=(row * BAR_PITCH) height=(BAR_HEIGHT) {} }
        };
        html! {
            svg viewBox=(view_box) height=(height) preserveAspectRatio="none" aria-hidden="true" {
                @for (row, column) in agenda.columns.iter().enumerate() {
                    @for time in column.open.iter().flatten() { (bar(row, "open", time)) }
                    @for item in &column.items { (bar(row, self.caption(item.what).class, &item.time)) }
                }
            }
        }
    }
}

fn summary(agenda: &Agenda<'_>, is_closed: bool) -> String {
    let has = |is_it: fn(What<'_>) -> bool| agenda.items.iter().filter(|it| is_it(it.what)).count();
    let bookings = has(|what| matches!(what, What::Booking(_)));
    let blocks = has(|what| matches!(what, What::Block(_)));
    let mut parts = Vec::new();
    if is_closed {
        parts.push("Closed".to_owned());
    }
    if bookings > 0 {
        parts.push(counted(bookings, "booking"));
    }
    if parts.is_empty() && blocks > 0 {
        parts.push(counted(blocks, "block"));
    }
    if parts.is_empty() { "Nothing booked".into() } else { parts.join(", ") }
}

/// The minutes after midnight that hold every day's hours, so that the days' bars line up.
fn shared_minutes(agendas: &[Agenda<'_>]) -> Range<u64> {
    let mut extents = Vec::new();
    for agenda in agendas {
        extents.extend(agenda.extent().map(|extent| minutes(&extent, agenda)));
    }
    let start = extents.iter().map(|extent| extent.start).min();
    let end = extents.iter().map(|extent| extent.end).max();
    start.unwrap_or(0)..end.unwrap_or(0)
}

fn minutes(time: &Range<Timestamp>, agenda: &Agenda<'_>) -> Range<u64> {
    let after_midnight = |time: Timestamp| time.since(agenda.day.start).as_millis() / 60_000;
    after_midnight(time.start)..after_midnight(time.end)
}
