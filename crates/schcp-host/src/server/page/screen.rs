//! Which of the page's screens a link asks for.

use chrono::{Datelike, NaiveDate};
use schcp_types::{BookingId, TokenId};
use serde::{Deserialize, Serialize};

#[derive(Clone, PartialEq)]
pub(super) enum Screen {
    /// What waits, today, and what has changed.
    Home,
    Day(NaiveDate),
    /// The week that has this date.
    Week(NaiveDate),
    Booking(BookingId),
    /// What is asked before something is done to a booking.
    Ask(BookingId, Step),
    Book,
    Blocks,
    Block(TokenId),
    Find(String),
    Changes,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Step {
    Decline,
    Cancel,
    Move,
    Assign,
}

#[derive(Default, Serialize, Deserialize)]
struct Query {
    day: Option<String>,
    week: Option<String>,
    booking: Option<BookingId>,
    ask: Option<Step>,
    block: Option<TokenId>,
    find: Option<String>,
    show: Option<String>,
}

impl Screen {
    /// A query that cannot be read is for the home screen, and a date that cannot is for today.
    pub(super) fn of(query: &str, today: NaiveDate) -> Self {
        let query: Query = serde_urlencoded::from_str(query).unwrap_or_default();
        let date = |text: &str| read_date(text).unwrap_or(today);
        match query {
            Query { booking: Some(id), ask: Some(step), .. } => Self::Ask(id, step),
            Query { booking: Some(id), .. } => Self::Booking(id),
            Query { block: Some(id), .. } => Self::Block(id),
            Query { find: Some(text), .. } => Self::Find(text.trim().into()),
            Query { day: Some(day), .. } => Self::Day(date(&day)),
            Query { week: Some(week), .. } => Self::Week(date(&week)),
            Query { show, .. } => match show.as_deref() {
                Some("book") => Self::Book,
                Some("blocks") => Self::Blocks,
                Some("changes") => Self::Changes,
                _ => Self::Home,
            },
        }
    }

    pub(super) fn link(&self) -> String {
        let mut query = Query::default();
        match self.clone() {
            Self::Home => return "page".into(),
            Self::Day(date) => query.day = Some(date.to_string()),
            Self::Week(date) => query.week = Some(date.to_string()),
            Self::Booking(id) => query.booking = Some(id),
            Self::Ask(id, step) => {
                query.booking = Some(id);
                query.ask = Some(step);
            }
            Self::Book => query.show = Some("book".into()),
            Self::Blocks => query.show = Some("blocks".into()),
            Self::Block(id) => query.block = Some(id),
            Self::Find(text) => query.find = Some(text),
            Self::Changes => query.show = Some("changes".into()),
        }
        format!("page?{}", serde_urlencoded::to_string(query).expect("each member is text"))
    }
}

/// Reads `2027-06-07`, in a year whose weeks a timestamp can hold.
pub(super) fn read_date(text: &str) -> Option<NaiveDate> {
    text.parse::<NaiveDate>().ok().filter(|date| (1971..9999).contains(&date.year()))
}
