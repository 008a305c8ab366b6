//! The secrets that stand in for the owner's key, where a browser or a calendar program cannot sign.

use canonical_jose::Sha256Digest;
use schcp_types::{Duration, HttpsUrl, PrincipalId, Timestamp, TokenId};
use serde::{Deserialize, Serialize};

use super::ledger::{Ledger, random};
use crate::StoreError;
use crate::store::Kind;

const LINK_LIFETIME: Duration = Duration::minutes(10);
pub(super) const SESSION_LIFETIME: Duration = Duration::days(30);

/// The feed's secret is kept readable, so that the owner can ask for its URL again.
#[derive(Serialize, Deserialize)]
struct FeedSecret {
    owner: Option<PrincipalId>,
    secret: TokenId,
}

/// Each secret names the owner that it was made for, so a new `owner` in the host file ends them all.
impl Ledger<'_, '_> {
    pub(super) fn sign_in_link(&mut self) -> Result<HttpsUrl, StoreError> {
        self.issue(Kind::SignIn, LINK_LIFETIME).map(|code| self.url(format_args!("enter/{code}")))
    }

    /// Spends a link's code, and returns the new session.
    pub(super) fn enter(&mut self, code: &TokenId) -> Result<Option<TokenId>, StoreError> {
        let is_spent = self.is_issued(Kind::SignIn, code)?
            && self.tx.remove_record(self.id, Kind::SignIn, &digest(code))?;
        is_spent.then(|| self.issue(Kind::Session, SESSION_LIFETIME)).transpose()
    }

    pub(super) fn is_issued(&mut self, kind: Kind, secret: &TokenId) -> Result<bool, StoreError> {
        let made_for: Option<Option<PrincipalId>> =
            self.tx.record(self.id, kind, &digest(secret), self.now)?;
        Ok(made_for == Some(self.host.config().owner()))
    }

    pub(super) fn leave(&mut self, session: &TokenId) -> Result<(), StoreError> {
        self.tx.remove_record(self.id, Kind::Session, &digest(session)).map(drop)
    }

    pub(super) fn sign_out_everywhere(&mut self) -> Result<(), StoreError> {
        [Kind::SignIn, Kind::Session]
            .into_iter()
            .try_for_each(|kind| self.tx.remove_records(self.id, kind))
    }

    pub(super) fn feed_url(&mut self, renew: bool) -> Result<HttpsUrl, StoreError> {
        let secret = match self.feed_secret()?.filter(|_| !renew) {
            Some(secret) => secret,
            None => {
                let made = FeedSecret {
                    owner: self.host.config().owner(),
                    secret: TokenId::from_random(random()?),
                };
                self.tx
                    .keep_record(self.id, Kind::Feed, "", &made, Timestamp::MAX)
                    .map(|()| made.secret)?
            }
        };
        Ok(self.url(format_args!("feed/{secret}.ics")))
    }

    pub(super) fn is_feed_secret(&mut self, given: &TokenId) -> Result<bool, StoreError> {
        // Hashes are compared, so that the time taken says nothing about the secret.
        Ok(self.feed_secret()?.is_some_and(|secret| digest(&secret) == digest(given)))
    }

    fn feed_secret(&mut self) -> Result<Option<TokenId>, StoreError> {
        let stored: Option<FeedSecret> = self.tx.record(self.id, Kind::Feed, "", self.now)?;
        Ok(stored
            .filter(|stored| stored.owner == self.host.config().owner())
            .map(|stored| stored.secret))
    }

    fn issue(&mut self, kind: Kind, lifetime: Duration) -> Result<TokenId, StoreError> {
        let (secret, owner) = (TokenId::from_random(random()?), self.host.config().owner());
        self.tx
            .keep_record(self.id, kind, &digest(&secret), &owner, self.now + lifetime)
            .map(|()| secret)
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
