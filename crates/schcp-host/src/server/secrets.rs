//! The secrets that stand in for the owner's key, where a browser or a calendar program cannot sign.

use canonical_jose::Sha256Digest;
use schcp_types::{Duration, HttpsUrl, Label, PrincipalId, Timestamp, TokenId};
use serde::{Deserialize, Serialize};

use super::ledger::{Ledger, random};
use crate::StoreError;
use crate::store::Kind;

const LINK_LIFETIME: Duration = Duration::minutes(10);
pub(super) const SESSION_LIFETIME: Duration = Duration::days(30);

/// The record of a sign-in code or a session, stored under the secret's hash.
#[derive(PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
struct IssuedTo {
    owner: Option<PrincipalId>,
}

/// A feed's secret is kept readable, so that the owner can ask for its URL again.
#[derive(Serialize, Deserialize)]
pub(super) struct FeedSecret {
    owner: Option<PrincipalId>,
    secret: TokenId,
    /// The one resource whose bookings it shows. With none, it shows them all.
    pub(super) resource: Option<Label>,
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

    /// The URL of the feed for `resource`, or for the whole host. Each has a secret of its own.
    pub(super) fn feed_url(
        &mut self,
        resource: Option<Label>,
        renew: bool,
    ) -> Result<HttpsUrl, StoreError> {
        let known = self.feed_secrets()?.into_iter().find(|feed| feed.resource == resource);
        let secret = match known {
            Some(feed) if !renew => feed.secret,
            _ => self.new_feed_secret(resource)?,
        };
        Ok(self.url(format_args!("feed/{secret}.ics")))
    }

    pub(super) fn feed_with(&mut self, given: &TokenId) -> Result<Option<FeedSecret>, StoreError> {
        // Hashes are compared, so that the time taken says nothing about a secret.
        let given = digest(given);
        Ok(self.feed_secrets()?.into_iter().find(|feed| digest(&feed.secret) == given))
    }

    fn feed_secrets(&mut self) -> Result<Vec<FeedSecret>, StoreError> {
        let mut feeds: Vec<FeedSecret> = self.tx.records(self.id, Kind::Feed, self.now)?;
        feeds.retain(|feed| feed.owner == self.host.config().owner());
        Ok(feeds)
    }

    fn new_feed_secret(&mut self, resource: Option<Label>) -> Result<TokenId, StoreError> {
        let secret = TokenId::from_random(random()?);
        let record = FeedSecret { owner: self.host.config().owner(), secret, resource };
        // The whole host's feed is stored under the empty id, which no resource has.
        let id = record.resource.as_ref().map_or("", Label::as_str);
        self.tx.keep_record(self.id, Kind::Feed, id, &record, Timestamp::MAX)?;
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
