//! The secrets that stand in for the owner's key, where a browser or a calendar program cannot sign.

use canonical_jose::Sha256Digest;
use schcp_types::{Duration, HttpsUrl, PrincipalId, Timestamp, TokenId};
use serde::{Deserialize, Serialize};

use super::ledger::{Ledger, random};
use crate::StoreError;
use crate::store::Kind;

const LINK_LIFETIME: Duration = Duration::minutes(10);
pub(super) const SESSION_LIFETIME: Duration = Duration::days(30);

/// A host has one feed, so its record needs no id of its own.
const FEED_RECORD_ID: &str = "";

/// The record of a sign-in code or a session, stored under the secret's hash.
#[derive(PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
struct IssuedTo {
    owner: Option<PrincipalId>,
}

/// The feed's secret is kept readable, so that the owner can ask for its URL again.
#[derive(Serialize, Deserialize)]
struct FeedSecret {
    owner: Option<PrincipalId>,
    secret: TokenId,
}

/// Each secret names the owner that it was made for, so a new `owner` in the host file ends them all.
impl Ledger<'_, '_> {
    pub(super) fn sign_in_link(&mut self) -> Result<HttpsUrl, StoreError> {
        let code = TokenId::from_random(random()?);
        self.issue(Kind::SignIn, &code, LINK_LIFETIME)?;
        Ok(self.url(format_args!("enter/{code}")))
    }

    /// Spends a link's code on `session`, and says whether that is now signed in.
    pub(super) fn enter(&mut self, code: &TokenId, session: &TokenId) -> Result<bool, StoreError> {
        let is_spent = self.is_issued(Kind::SignIn, code)?
            && self.tx.remove_record(self.id, Kind::SignIn, &digest(code))?;
        if is_spent {
            self.issue(Kind::Session, session, SESSION_LIFETIME)?;
        }
        self.is_issued(Kind::Session, session)
    }

    pub(super) fn is_issued(&mut self, kind: Kind, secret: &TokenId) -> Result<bool, StoreError> {
        let issued_to: Option<IssuedTo> =
            self.tx.record(self.id, kind, &digest(secret), self.now)?;
        Ok(issued_to == Some(IssuedTo { owner: self.host.config().owner() }))
    }

    pub(super) fn leave(&mut self, session: &TokenId) -> Result<(), StoreError> {
        self.tx.remove_record(self.id, Kind::Session, &digest(session))?;
        Ok(())
    }

    pub(super) fn sign_out_everywhere(&mut self) -> Result<(), StoreError> {
        self.tx.remove_records(self.id, Kind::SignIn)?;
        self.tx.remove_records(self.id, Kind::Session)
    }

    pub(super) fn feed_url(&mut self, renew: bool) -> Result<HttpsUrl, StoreError> {
        let secret = match self.feed_secret()? {
            Some(secret) if !renew => secret,
            _ => self.new_feed_secret()?,
        };
        Ok(self.url(format_args!("feed/{secret}.ics")))
    }

    pub(super) fn is_feed_secret(&mut self, given: &TokenId) -> Result<bool, StoreError> {
        // Hashes are compared, so that the time taken says nothing about the secret.
        Ok(self.feed_secret()?.is_some_and(|secret| digest(&secret) == digest(given)))
    }

    fn feed_secret(&mut self) -> Result<Option<TokenId>, StoreError> {
        let stored: Option<FeedSecret> =
            self.tx.record(self.id, Kind::Feed, FEED_RECORD_ID, self.now)?;
        match stored {
            Some(stored) if stored.owner == self.host.config().owner() => Ok(Some(stored.secret)),
            _ => Ok(None),
        }
    }

    fn new_feed_secret(&mut self) -> Result<TokenId, StoreError> {
        let secret = TokenId::from_random(random()?);
        let record = FeedSecret { owner: self.host.config().owner(), secret };
        self.tx.keep_record(self.id, Kind::Feed, FEED_RECORD_ID, &record, Timestamp::MAX)?;
        Ok(record.secret)
    }

    fn issue(
        &mut self,
        kind: Kind,
        secret: &TokenId,
        lifetime: Duration,
    ) -> Result<(), StoreError> {
        let issued_to = IssuedTo { owner: self.host.config().owner() };
        self.tx.keep_record(self.id, kind, &digest(secret), &issued_to, self.now + lifetime)
    }

    fn url(&self, rest: std::fmt::Arguments<'_>) -> HttpsUrl {
        format!("{}/owner/{rest}", self.host.config().endpoint())
            .parse()
            .expect("a checked endpoint and an id")
    }
}

fn digest(secret: &TokenId) -> String {
    Sha256Digest::of(secret.as_str()).to_string()
}
