//! Revoking an agent, and refusing its mandates from then on (spec §10.3).

use std::net::IpAddr;

use schcp_auth::SignedRequest;
use schcp_types::{
    Details, Duration, Limited, Reason, Refusal, Remedy, RevokeReply, RevokeRequest,
};

use super::ledger::{Ledger, TxError};
use super::limits::Limits;
use crate::Caller;
use crate::store::{RevocationCount, StoredRevocation};

impl Ledger<'_, '_> {
    pub(super) fn refuse_if_revoked(&mut self, caller: &Caller) -> Result<(), TxError> {
        let Some(mandate) = caller.mandate_if_any() else { return Ok(()) };
        let endpoint = self.host.config().endpoint();
        match self.tx.refusal_if_revoked(endpoint, mandate.chain(), self.now)? {
            Some(refusal) => Err(refusal.into()),
            None => Ok(()),
        }
    }

    pub(super) fn revoke(
        &mut self,
        request: &RevokeRequest,
        signed: &SignedRequest,
        address: IpAddr,
        limits: &Limits,
    ) -> Result<RevokeReply, TxError> {
        self.lock()?;
        let endpoint = self.host.config().endpoint();
        let revocation =
            StoredRevocation::of_agent(endpoint, request.principal, request.agent, request.until);
        let earlier = self.tx.revoked_until(&revocation, self.now)?;
        let reply = self.host.revoke(request, signed, earlier, self.now)?;

        // Strangers at the same address must not keep a guest from stopping a thief.
        if earlier.is_none() && !self.tx.has_booking(self.id, request.principal, self.now)? {
            self.count_revocation(&address.to_string(), limits.revocations_per_address)?;
        }
        self.tx.keep_revocation(&revocation)?;
        Ok(reply)
    }

    fn count_revocation(&mut self, address: &str, most: u32) -> Result<(), TxError> {
        let new_day = RevocationCount { made: 0, day_ends: self.now + Duration::days(1) };
        let mut count = self.tx.revocation_count(self.id, address, self.now)?.unwrap_or(new_day);
        if count.made >= most.into() {
            return Err(too_many(most, count.day_ends.since(self.now)).into());
        }
        count.made += 1;
        Ok(self.tx.keep_revocation_count(self.id, address, count)?)
    }
}

fn too_many(most: u32, wait: Duration) -> Refusal {
    let message = format_args!(
        "people with no booking here may make {most} new revocations a day from one network address"
    );
    Refusal::new(Reason::TooManyRevocations, message)
        .with_details(Details { limit: Some(Limited::Address), ..Details::default() })
        .with_remedy(Remedy::Retry { after: wait })
}
