//! An owner at their own running host.

use std::ops::Range;

use canonical_jose::PrivateKey;
use schcp_contracts::{Acceptance, Contract, Receipt, Rule};
use schcp_types::{
    AcceptRequest, Confirmation, Constraints, Entry, Found, Label, List, OwnerAction, OwnerOutcome,
    OwnerQuery, OwnerSearch, OwnerView, PrincipalId, RuleClaims, Scope, ServiceId, Timestamp,
    TokenId, Weekday,
};

use crate::agent::{mismatch, random, random_key};
use crate::client::Purpose;
use crate::{Agent, Client, DiscoveryError, Error, Host, MeetingError, RequestError};

/// The person whose key a host file names as `owner`. It runs on their device, never at the host.
///
/// ```
/// use schcp_client::types::{Duration, List, Weekday};
/// use schcp_client::{Client, Error, Owner, PrivateKey, RuleTerms};
///
/// async fn accept_saturdays(client: Client, key: PrivateKey) -> Result<(), Error> {
///     let host = client.discover(&"me.example".parse()?).await?;
///     let expires = client.now() + Duration::days(90);
///     let saturdays = List::of(Weekday::Sat);
///     let owner = Owner::new(client, host, key);
///     owner.add_rule(RuleTerms::until(expires).with_weekdays(saturdays)).await?;
///     Ok(())
/// }
/// ```
#[derive(Clone)]
pub struct Owner(Agent);

/// Which meetings a calendar may accept for its owner. A list that is absent allows all.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct RuleTerms {
    /// When the rule ends.
    pub expires: Timestamp,
    /// The days on which one may start, in the calendar's zone.
    pub weekdays: Option<List<Weekday, 7>>,
    /// The calendar's services.
    pub services: Option<List<ServiceId, 10>>,
    /// Who may ask.
    pub organizers: Option<List<PrincipalId, 10>>,
}

impl RuleTerms {
    /// A rule that accepts every meeting, and ends at `expires`.
    pub fn until(expires: Timestamp) -> Self {
        Self { expires, weekdays: None, services: None, organizers: None }
    }

    /// Only meetings that start on these days.
    pub fn with_weekdays(self, days: impl Into<Option<List<Weekday, 7>>>) -> Self {
        Self { weekdays: days.into(), ..self }
    }

    /// Only meetings for these services.
    pub fn with_services(self, services: impl Into<Option<List<ServiceId, 10>>>) -> Self {
        Self { services: services.into(), ..self }
    }

    /// Only meetings that these people ask for.
    pub fn with_organizers(self, organizers: impl Into<Option<List<PrincipalId, 10>>>) -> Self {
        Self { organizers: organizers.into(), ..self }
    }
}

impl Owner {
    /// The owner of `host`, if `key` is the one that its file names.
    pub fn new(client: Client, host: Host, key: PrivateKey) -> Self {
        Self(Agent::new(client, host, key))
    }

    /// The host.
    pub fn host(&self) -> &Host {
        self.0.host()
    }

    /// What waits for an answer, the bookings in `window`, the contacts and the rules.
    ///
    /// # Errors
    /// [`Error::Refused`] if the key is not the owner's, and [`Error::NoAnswer`] if the host is not
    /// heard.
    pub async fn view(&self, window: Range<Timestamp>) -> Result<OwnerView, Error> {
        let query = OwnerQuery { from: window.start, to: window.end };
        self.0.post(Purpose::Own, "/owner/view", &query, None).await
    }

    /// The bookings on record, past and ended ones too, that have `text` in their guest's name or
    /// phone number, or at the start of their reference.
    ///
    /// # Errors
    /// As [`view`](Self::view).
    pub async fn find(&self, text: Label) -> Result<Found, Error> {
        self.0.post(Purpose::Own, "/owner/find", &OwnerSearch { text }, None).await
    }

    /// Answers a request, makes or changes a booking, or changes one of the host's lists.
    ///
    /// # Errors
    /// [`Error::Refused`] if the host will not do it. After [`Error::NoAnswer`] it may have been
    /// done.
    pub async fn act(&self, action: &OwnerAction) -> Result<OwnerOutcome, Error> {
        self.0.post(Purpose::Own, "/owner/act", action, Some(random_key()?)).await
    }

    /// The verified contract that `entry` asks about, or else stands on. Show this, and not the host's word for it.
    ///
    /// # Errors
    /// [`Error::Meeting`] if the entry has no contract, and [`Error::Rejected`] if it is forged or
    /// not the one asked about.
    pub fn contract(&self, entry: &Entry) -> Result<Contract, Error> {
        let token = entry.contract.as_ref().ok_or(MeetingError::NothingWaits)?;
        let latest = entry.booking.meeting_revision.as_ref().or(entry.booking.meeting.as_ref());
        let standing = latest.map(|meeting| meeting.contract_sha256);
        let expected = entry.question.map(|question| question.terms).or(standing);
        if let Ok(contract) = Contract::verify(token)
            && expected == Some(contract.sha256())
        {
            return Ok(contract);
        }
        Err(mismatch("the contract is not the one asked about"))
    }

    /// Signs the person's own yes to the meeting in `entry`, and gives it to their calendar.
    ///
    /// # Errors
    /// As [`contract`](Self::contract) and [`act`](Self::act), or [`Error::Meeting`] if the
    /// contract does not ask this person.
    pub async fn accept(&self, entry: &Entry) -> Result<Receipt, Error> {
        let key = &self.0.key;
        let now = self.0.client.now();
        let me = PrincipalId(self.0.thumbprint());
        entry.question.ok_or(MeetingError::NothingWaits)?;
        let contract = self.contract(entry)?;
        let asked = contract.asks(now).find(|asked| asked.person == me);
        let asked = asked.ok_or(MeetingError::NotAsked)?;
        let yes = Acceptance::by_person(&asked, key, now).map_err(MeetingError::Invalid)?;

        // The route needs a mandate, so the owner grants themselves one for this booking alone.
        let id = &entry.booking.booking_id;
        let limits = Constraints { bookings: Some(List::of(id.clone())), ..Constraints::default() };
        let mandate_id = TokenId::from_random(random()?);
        let agent = self.0.granted_by(key, mandate_id, List::of(Scope::Book), limits)?;

        let route = format!("/bookings/{id}/accept");
        let request = AcceptRequest { acceptance: yes.token().clone() };
        let reply = agent.post(Purpose::Own, &route, &request, Some(random_key()?)).await?;
        agent.receipt(reply).await
    }

    /// Signs a rule for the calendar's signing key, and gives it to the calendar.
    ///
    /// # Errors
    /// As [`act`](Self::act), or [`Error::Unsendable`] if the terms make no valid rule.
    pub async fn add_rule(&self, terms: RuleTerms) -> Result<Rule, Error> {
        let document = self.host().document();
        let signing_key = document.keys[0].public_key().map_err(|cause| {
            DiscoveryError::UnusableKey { url: self.host().source().to_url(), cause }
        })?;
        let claims = RuleClaims {
            iss: PrincipalId(self.0.thumbprint()),
            iat: self.0.client.now().into(),
            exp: terms.expires.into(),
            jti: TokenId::from_random(random()?),
            cnf: Confirmation { jkt: signing_key.thumbprint() },
            timezone: document.host.timezone,
            weekdays: terms.weekdays,
            services: terms.services,
            organizers: terms.organizers,
        };
        let rule = Rule::issue(claims, &self.0.key).map_err(RequestError::InvalidRule)?;
        self.act(&OwnerAction::AddRule { rule: rule.token().clone() }).await?;
        Ok(rule)
    }
}
