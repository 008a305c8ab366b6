//! A day as a time grid, with a column for each resource.

use chrono::{Days, NaiveDate};
use maud::{Markup, html};
use schcp_types::{NamedResource, ServiceId, Timestamp};

use super::Page;
use crate::server::page::agenda::{Agenda, Column, Item, What};
use crate::server::page::grid::{Cluster, Grid, ROWS_PER_HOUR, Rows};
use crate::server::page::local::week_of;
use crate::server::page::screen::Screen;
use crate::server::page::show::Day;

/// More than this do not fit across a phone, so the grid scrolls sideways.
const PHONE_COLUMNS: usize = 3;
/// An item of three quarters of an hour has room for its lines to wrap.
const TALL_ROWS: usize = 9;

/// What an item says of itself.
pub(super) struct Caption {
    pub(super) class: &'static str,
    link: Option<Screen>,
    name: String,
    pub(super) detail: String,
}

impl Page<'_> {
    pub(super) fn day(&self, day: &Day) -> Markup {
        let date = day.date;
        let agenda = Agenda::new(&self.view, self.config(), self.local.day(date));
        html! {
            section {
                div .heading {
                    h2 { (date.format("%A %-d %B %Y")) }
                    (pager("day", date, Days::new(1), Screen::Day))
                }
                (self.strip(day))
                @match agenda.extent() {
                    Some(extent) => {
                        @if day.closed.contains(&date) { p .warning { "You are closed on this day." } }
                        (self.grid(&agenda, &Grid::around(&extent, agenda.day.start)))
                    }
                    None if day.closed.contains(&date) => p .card { "You are closed on this day." },
                    None => p .card { "Nothing is booked." },
                }
            }
        }
    }

    /// The days of the same week.
    fn strip(&self, day: &Day) -> Markup {
        html! {
            nav .strip aria-label="Days of this week" {
                @for date in week_of(day.date) {
                    @let is_closed = day.closed.contains(&date);
                    a .closed[is_closed] .today[date == self.local.today()] href=(Screen::Day(date).link())
                        aria-current=[(date == day.date).then_some("date")] {
                        (date.format("%a")) " " b { (date.format("%-d")) }
                        @if is_closed { span .unseen { ", closed" } }
                    }
                }
            }
        }
    }

    fn grid(&self, agenda: &Agenda<'_>, grid: &Grid) -> Markup {
        let clusters: Vec<_> = agenda.columns.iter().map(|column| grid.clusters(column)).collect();
        let has_lanes = clusters.iter().flatten().any(|cluster| cluster.items.len() > 1);
        let is_wide = has_lanes || agenda.columns.len() > PHONE_COLUMNS;
        let whole = place(0..grid.height + 1);
        html! {
            div .sheet .wide[is_wide] {
                div .grid {
                    div class={ "hours " (whole) } aria-hidden="true" {
                        @for rows in hours(grid) {
                            span class=(below_heading(&rows)) { (self.local.clock(grid.time_of(rows.start))) }
                        }
                    }
                    @for (column, clusters) in agenda.columns.iter().zip(&clusters) {
                        div class={ "column " (whole) } { (self.column(column, clusters, grid)) }
                    }
                }
            }
        }
    }

    /// What comes later lies over what comes earlier.
    fn column(&self, column: &Column<'_>, clusters: &[Cluster<'_>], grid: &Grid) -> Markup {
        html! {
            @match column.resource {
                Some(resource) => h3 { (resource.name) },
                None if self.view.resources.is_empty() => {},
                None => h3 { "Unassigned" },
            }
            @for rows in hours(grid) { div class={ "hour " (below_heading(&rows)) } {} }
            @for rows in grid.closed(column) {
                div class={ "item off " (below_heading(&rows)) } {
                    @if rows.len() >= ROWS_PER_HOUR / 2 {
                        span { @if column.resource.is_some() { "Off" } @else { "Closed" } }
                    }
                }
            }
            @for rows in grid.gaps(column, self.local.now) {
                // A short cut for a finger or a mouse. From a keyboard, the Book tab is quicker.
                a class={ "item free " (below_heading(&rows)) } tabindex="-1" aria-hidden="true"
                    href=(self.link_to_book(column.resource, grid.time_of(rows.start))) { span { "+" } }
            }
            @if let Some(row) = grid.row_at(self.local.now) {
                div class={ "now " (below_heading(&(row..row + 1))) } {}
            }
            @for item in column.items.iter().filter(|item| item.what.is_away()) {
                @if let Some(rows) = grid.rows(&item.time) { (self.item(item, &below_heading(&rows), None)) }
            }
            @for cluster in clusters {
                div class={ "lanes " (below_heading(&cluster.rows)) } {
                    @for (rows, item) in &cluster.items {
                        @let top = cluster.rows.start;
                        @let classes = place(rows.start - top..rows.end - top);
                        @let tall = if rows.len() >= TALL_ROWS { " tall" } else { "" };
                        (self.item(item, &(classes + tall), None))
                    }
                }
            }
        }
    }

    /// Two lines about an item. `detail` replaces what its caption has for the second.
    pub(super) fn item(&self, item: &Item<'_>, classes: &str, detail: Option<String>) -> Markup {
        let caption = self.caption(item.what);
        let classes = format!("item {} {classes}", caption.class);
        let lines = html! {
            b { bdi { (caption.name) } }
            span {
                @if item.time == self.local.day(self.local.date(item.time.start)) {
                    "All day"
                } @else {
                    (self.local.clock(item.time.start))
                    span .unseen { " to " (self.local.clock(item.time.end)) }
                }
                " " bdi { (detail.unwrap_or(caption.detail)) }
            }
        };
        html! {
            @match caption.link {
                Some(screen) => a class=(classes) href=(screen.link()) { (lines) },
                None => div class=(classes) { (lines) },
            }
        }
    }

    pub(super) fn caption(&self, what: What<'_>) -> Caption {
        match what {
            What::Booking(entry) | What::Move(entry) => Caption {
                class: if what.waits() { "waits" } else { "booked" },
                link: Some(Screen::Booking(entry.booking.booking_id.clone())),
                name: entry.who(),
                detail: match what {
                    What::Move(_) => "Move?".into(),
                    _ if what.waits() => format!("Waits: {}", entry.booking.event.title),
                    _ => entry.booking.event.title.to_string(),
                },
            },
            What::Held(held) => Caption {
                class: "held",
                link: None,
                name: format!("Held for {}", self.service_name(&held.service_id)),
                detail: format!("lapses {}", self.local.lately(held.until)),
            },
            What::Block(block) => Caption {
                class: "away",
                link: Some(Screen::Block(block.id.clone())),
                name: "Blocked".into(),
                detail: block.note.as_ref().map(ToString::to_string).unwrap_or_default(),
            },
            What::Busy { calendar, .. } => {
                Caption { class: "away", link: None, name: "Busy".into(), detail: calendar.into() }
            }
        }
    }

    fn service_name(&self, id: &ServiceId) -> String {
        let service = self.config().services().find(|service| service.id == *id);
        service.map_or(id.to_string(), |service| service.name.to_string())
    }

    fn link_to_book(&self, resource: Option<&NamedResource>, start: Timestamp) -> String {
        let fields = [
            ("date", self.local.date(start).to_string()),
            ("time", self.local.clock(start)),
            ("resource", resource.map(|resource| resource.id.to_string()).unwrap_or_default()),
        ];
        let fields = serde_urlencoded::to_string(fields).expect("each field is text");
        format!("{}&{fields}", Screen::Book.link())
    }
}

/// Links to the `unit` before and after, and a jump to any date.
pub(super) fn pager(
    unit: &str,
    date: NaiveDate,
    length: Days,
    screen: fn(NaiveDate) -> Screen,
) -> Markup {
    html! {
        div .pager {
            a .button href=(screen(date - length).link()) aria-label={ "The " (unit) " before" } { "‹" }
            form .inline action="page" {
                input type="date" name=(unit) value=(date) aria-label="Jump to a date" required;
                button { "Go" }
            }
            a .button href=(screen(date + length).link()) aria-label={ "The " (unit) " after" } { "›" }
        }
    }
}

fn hours(grid: &Grid) -> impl Iterator<Item = Rows> {
    (0..grid.height).step_by(ROWS_PER_HOUR).map(|row| row..row + ROWS_PER_HOUR)
}

/// The classes that put something on these rows. CSS counts them from 1.
fn place(rows: Rows) -> String {
    format!("from-{} for-{}", rows.start + 1, rows.len())
}

/// The same in a column, whose first row is its heading.
fn below_heading(rows: &Rows) -> String {
    place(rows.start + 1..rows.end + 1)
}
