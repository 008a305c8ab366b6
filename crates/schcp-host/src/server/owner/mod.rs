//! What an owner sees and does, inside one transaction.

mod blocks;
mod bookings;
mod search;
mod view;

use schcp_engine::Placement;
use schcp_types::{
    HttpsUrl, KnownPerson, OwnerAction, OwnerOutcome, OwnerReason, PrincipalId, Timestamp,
};
use serde::Serialize;

use super::ledger::{Ledger, TxError};
use crate::StoreError;
use crate::store::Kind;

const MAX_CONTACTS: i64 = 10_000;
const MAX_RULES: i64 = 20;

impl Ledger<'_, '_> {
    /// Whether `principal` is the owner, or one of their contacts (spec §7.8).
    pub(super) fn is_contact(&mut self, principal: PrincipalId) -> Result<bool, StoreError> {
        if self.host.config().owner() == Some(principal) {
            return Ok(true);
        }
        Ok(self.contact(principal)?.is_some())
    }

    pub(super) fn contact(&mut self, who: PrincipalId) -> Result<Option<KnownPerson>, StoreError> {
        self.tx.record(self.id, Kind::Contact, &who.0.to_string(), self.now)
    }

    pub(super) fn act(&mut self, action: OwnerAction) -> Result<OwnerOutcome, TxError> {
        let host = self.host;
        let now = self.now;
        match action {
            OwnerAction::Approve { booking_id, terms } => {
                self.answer(&booking_id, |record| host.approve(record, terms, now))
            }
            OwnerAction::Decline { booking_id, terms } => {
                self.answer(&booking_id, |record| host.decline(record, terms, now))
            }
            OwnerAction::Cancel { booking_id } => {
                self.decide(&booking_id, |record| host.cancel_as_owner(record, None, now))
            }
            OwnerAction::CancelAsSeen { booking_id, sequence } => {
                self.decide(&booking_id, |record| host.cancel_as_owner(record, Some(sequence), now))
            }
            OwnerAction::Book(request) => self.book(&request),
            OwnerAction::Move { booking_id, sequence, start, resources } => {
                self.move_booking(&booking_id, sequence, Placement { start, resources: &resources })
            }
            OwnerAction::Assign { booking_id, sequence, resource } => {
                self.assign(&booking_id, sequence, &resource)
            }
            OwnerAction::AddContact { principal, name } => {
                let id = principal.0.to_string();
                let contact = KnownPerson { principal, name };
                self.add_to_list(Kind::Contact, &id, &contact, Timestamp::MAX, MAX_CONTACTS)
            }
            OwnerAction::RemoveContact { principal } => {
                self.remove_from_list(Kind::Contact, &principal.0.to_string())
            }
            OwnerAction::AddRule { rule } => {
                let claims = host.usable_rule(&rule, now)?.claims().clone();
                let expires = claims.exp.instant();
                self.add_to_list(Kind::Rule, claims.jti.as_str(), &rule, expires, MAX_RULES)
            }
            OwnerAction::RemoveRule { id } => self.remove_from_list(Kind::Rule, id.as_str()),
            OwnerAction::Block { from, to, note } => self.block(from..to, None, note),
            OwnerAction::BlockResource { resource, from, to, note } => {
                self.block(from..to, Some(host.resource(&resource)?), note)
            }
            OwnerAction::Unblock { id } => self.unblock(&id),
            OwnerAction::Feed { renew } => Ok(with_url(self.feed_url(None, renew)?)),
            OwnerAction::ResourceFeed { resource, renew } => {
                let resource = host.resource(&resource)?;
                Ok(with_url(self.feed_url(Some(resource.id), renew)?))
            }
            OwnerAction::SignIn => Ok(with_url(self.sign_in_link()?)),
            OwnerAction::SignOut => {
                self.sign_out_everywhere()?;
                Ok(OwnerOutcome::default())
            }
        }
    }

    /// Adds or replaces an item in one of the owner's lists, which holds at most `most`.
    fn add_to_list(
        &mut self,
        kind: Kind,
        id: &str,
        item: &impl Serialize,
        erase_at: Timestamp,
        most: i64,
    ) -> Result<OwnerOutcome, TxError> {
        if self.tx.count_others(self.id, kind, id, self.now)? >= most {
            let message = format!("the list already has {most}; remove one");
            return Err(OwnerReason::ListFull.refusal(message).into());
        }
        self.tx.keep_record(self.id, kind, id, item, erase_at)?;
        Ok(OwnerOutcome::default())
    }

    fn remove_from_list(&mut self, kind: Kind, id: &str) -> Result<OwnerOutcome, TxError> {
        let was_listed = self.tx.remove_record(self.id, kind, id)?;
        if !was_listed {
            return Err(OwnerReason::NotListed.refusal("that is not on the list").into());
        }
        Ok(OwnerOutcome::default())
    }
}

fn with_url(url: HttpsUrl) -> OwnerOutcome {
    OwnerOutcome { url: Some(url), ..OwnerOutcome::default() }
}
