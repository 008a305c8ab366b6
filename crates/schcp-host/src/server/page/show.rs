//! Reading what a screen needs.

use std::ops::Range;

use axum::response::{Html, IntoResponse, Response};
use chrono::NaiveDate;
use schcp_engine::{Change, OwnerNews};
use schcp_types::{
    Block, Entry, Found, OwnerQuery, OwnerReason, OwnerSearch, OwnerView, Refusal, Timestamp,
    TokenId,
};

use super::cookies::Cookie;
use super::form::Form;
use super::html::{Message, Page};
use super::local::{Local, week_of};
use super::screen::{Screen, Step};
use super::session::form_token;
use super::{Visit, nonce};
use crate::StoreError;
use crate::server::ledger::{Ledger, TxError};
use crate::store::Kind;

/// What one screen shows, beside the view that all of them have.
pub(super) enum Content {
    Home { day: Day, news: OwnerNews, has_bookings: bool },
    Day(Day),
    Week(NaiveDate),
    Booking(Box<Entry>),
    Ask(Box<Entry>, Step),
    Book,
    Blocks,
    Block(Block),
    Find { text: String, found: Found },
    Changes(Vec<Change>),
}

pub(super) struct Day {
    pub(super) date: NaiveDate,
    /// The days of its week on which the host does not open.
    pub(super) closed: Vec<NaiveDate>,
}

impl Visit<'_> {
    pub(super) async fn show(&self, session: &TokenId) -> Result<Response, Refusal> {
        // A link can fill in a form: a free time in the grid leads to a booking for that time.
        let draft = serde_urlencoded::from_str(self.query()).unwrap_or_default();
        let message = self.message_left(session).map(Message::Done);
        let said = message.is_some().then(|| Cookie::MESSAGE.clear(&self.cookie_path));
        Ok((said, self.render(session, draft, message).await?).into_response())
    }

    pub(super) async fn render(
        &self,
        session: &TokenId,
        draft: Form,
        message: Option<Message>,
    ) -> Result<Html<String>, Refusal> {
        let local = self.local();
        let screen = Screen::of(self.query(), local.today());
        let found = self.search(&screen).await?;
        let reading = self.shared.transact(self.tenant, local.now, move |ledger| {
            ledger.lock()?;
            read(ledger, &screen, &found, local)
        });
        let (view, content) = reading.await?;
        let page = Page {
            host: &self.tenant.host,
            view,
            local,
            token: form_token(session),
            nonce: nonce()?,
            draft,
            message,
        };
        Ok(page.render(&content))
    }

    /// A search reads every booking, so it is not done under the host's lock.
    async fn search(&self, screen: &Screen) -> Result<Found, Refusal> {
        if let Screen::Find(text) = screen
            && let Ok(text) = text.parse()
        {
            return self.shared.find(self.tenant, OwnerSearch { text }).await;
        }
        Ok(Found::default())
    }
}

fn read(
    ledger: &mut Ledger<'_, '_>,
    screen: &Screen,
    found: &Found,
    local: Local,
) -> Result<(OwnerView, Content), TxError> {
    let mut window = local.now..local.now;
    let content = match screen {
        Screen::Home => {
            let (view, day) = read_day(ledger, local.today(), local)?;
            let ever = Timestamp::from_unix_millis(0)..Timestamp::MAX;
            let has_bookings = !ledger.tx.bookings_near(ledger.id, &ever, 1, local.now)?.is_empty();
            return Ok((view, Content::Home { day, news: ledger.news()?, has_bookings }));
        }
        Screen::Day(date) => {
            let (view, day) = read_day(ledger, *date, local)?;
            return Ok((view, Content::Day(day)));
        }
        Screen::Week(date) => {
            window = local.week(*date);
            Content::Week(*date)
        }
        Screen::Booking(id) => Content::Booking(ledger.entry(id)?.into()),
        Screen::Ask(id, step) => Content::Ask(ledger.entry(id)?.into(), *step),
        Screen::Book => Content::Book,
        Screen::Blocks => Content::Blocks,
        Screen::Block(id) => {
            let block = ledger.tx.record(ledger.id, Kind::Block, id.as_str(), local.now)?;
            let block: Block = block
                .ok_or_else(|| OwnerReason::NotListed.refusal("that block has been lifted"))?;
            window = block.time.clone();
            Content::Block(block)
        }
        Screen::Find(text) => Content::Find { text: text.clone(), found: found.clone() },
        Screen::Changes => Content::Changes(ledger.news()?.changes),
    };
    Ok((view_of(ledger, window)?, content))
}

fn read_day(
    ledger: &mut Ledger<'_, '_>,
    date: NaiveDate,
    local: Local,
) -> Result<(OwnerView, Day), StoreError> {
    let mut view = view_of(ledger, local.week(date))?;
    let closed = week_of(date).filter(|&date| view.is_closed(&local.day(date))).collect();
    // A week that is too full to list may have been cut before this day.
    if view.has_more {
        view = view_of(ledger, local.day(date))?;
    }
    Ok((view, Day { date, closed }))
}

fn view_of(ledger: &mut Ledger<'_, '_>, time: Range<Timestamp>) -> Result<OwnerView, StoreError> {
    ledger.view(OwnerQuery { from: time.start, to: time.end })
}
