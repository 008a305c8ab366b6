//! Doing what a form asks, and saying so once.

use axum::response::{IntoResponse, Redirect, Response};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use canonical_jose::Sha256Digest;
use schcp_types::{OwnerAction, OwnerQuery, Reason, Refusal, TokenId};

use super::cookies::Cookie;
use super::form::Form;
use super::html::Message;
use super::local::Local;
use super::screen::Screen;
use super::session::form_token;
use super::{Visit, from_elsewhere, status_of, words};
use crate::server::ledger::{Ledger, TxError};

/// A browser and a proxy each allow about 4 KB for the cookie that carries a message.
const MAX_MESSAGE_BYTES: usize = 1500;

/// Where an action leads, and what is said there.
struct Done {
    screen: Screen,
    message: String,
}

impl Visit<'_> {
    pub(super) async fn submit(&self, session: TokenId) -> Result<Response, Refusal> {
        let form: Form = serde_urlencoded::from_bytes(self.request.body()).unwrap_or_default();
        let token = form_token(&session);
        if Sha256Digest::of(&form.token) != Sha256Digest::of(&token) {
            return Ok(from_elsewhere(""));
        }
        if form.action == "sign-out" {
            return self.sign_out(session).await;
        }
        match self.act(&form).await {
            Ok(Done { screen, mut message }) => {
                message.truncate(message.floor_char_boundary(MAX_MESSAGE_BYTES));
                let value = format!("{token}{}", URL_SAFE_NO_PAD.encode(message));
                let cookie = Cookie::MESSAGE.set(&self.cookie_path, &value);
                Ok((cookie, Redirect::to(&screen.link())).into_response())
            }
            Err(refusal) if refusal.is(Reason::TryAgain) => Err(refusal),
            Err(refusal) => {
                let status = status_of(&refusal);
                let page = self.render(&session, form, Some(Message::Refused(refusal))).await?;
                Ok((status, page).into_response())
            }
        }
    }

    /// What this session's last action left to be said. The token keeps out a cookie that another site set.
    pub(super) fn message_left(&self, session: &TokenId) -> Option<String> {
        let value = Cookie::MESSAGE.read(self.request.headers())?;
        let token = form_token(session);
        let (given, encoded) = value.split_at_checked(token.len())?;
        if Sha256Digest::of(given) != Sha256Digest::of(token) {
            return None;
        }
        String::from_utf8(URL_SAFE_NO_PAD.decode(encoded).ok()?).ok()
    }

    async fn act(&self, form: &Form) -> Result<Done, Refusal> {
        let local = self.local();
        let action = form.owner_action(local.zone)?;
        let seen = form.seen.clone();
        self.shared.write(self.tenant, move |ledger| perform(ledger, &action, &seen, local)).await
    }
}

/// An action on a booking leads to that booking, and never to a list with the next one's buttons.
fn perform(
    ledger: &mut Ledger<'_, '_>,
    action: &OwnerAction,
    seen: &str,
    local: Local,
) -> Result<Done, TxError> {
    let outcome = ledger.act(action.clone())?;
    if let Some(entry) = &outcome.entry {
        let screen = Screen::Booking(entry.booking.booking_id.clone());
        return Ok(Done { screen, message: words::booking_done(action, entry, local) });
    }
    let message = match (action, &outcome.block) {
        (OwnerAction::Unblock { .. }, _) | (_, None) => words::unblocked(seen, &outcome, local),
        (_, Some(block)) => {
            let view = ledger.view(OwnerQuery { from: block.time.start, to: block.time.end })?;
            let bookings = view.bookings.iter();
            let inside = bookings.filter(|it| block.covers(it.booking.slot, &it.resources));
            words::blocked(block, inside.count(), local)
        }
    };
    Ok(Done { screen: Screen::Blocks, message })
}
