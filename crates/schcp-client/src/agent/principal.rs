//! What only a principal's own key can ask of a host (spec §10.2, §10.3).

use canonical_jose::Thumbprint;
use schcp_contracts::{Holdings, ListPage, Revocation};
use schcp_types::{
    Capability, ListReply, ListRequest, Listed, PrincipalId, RevokeReply, RevokeRequest, Timestamp,
    TokenId,
};

use super::{Agent, MAX_PAGES, random};
use crate::Error;
use crate::client::Purpose;

impl Agent {
    /// The holds and bookings of the principal whose own key this agent has, whichever agent made
    /// them. It reads every page, and returns the whole list or an error.
    ///
    /// # Errors
    /// [`Error::Unsupported`] if the host does not list `listing`, [`Error::NotAllowed`] under another
    /// principal's mandate, [`Error::Rejected`] for a forged or partial list, and those of
    /// [any call](Agent#errors).
    pub async fn list(&self, bookings: Listed) -> Result<Holdings, Error> {
        let person = self.as_principal(Capability::Listing).await?;
        let mut request = ListRequest {
            principal: PrincipalId(self.thumbprint()),
            challenge: TokenId::from_random(random()?),
            bookings,
            after: None,
            limit: None,
        };
        let mut pages = Vec::new();
        for _ in 0..MAX_PAGES {
            let reply: ListReply = person.post(Purpose::Own, "/list", &request, None).await?;
            let page = person.verified(|keys| ListPage::verify(&reply, &request, keys)).await?;
            request.after = page.next().cloned();
            pages.push(page);
            if request.after.is_none() {
                break;
            }
        }
        Ok(Holdings::of_pages(pages)?)
    }

    /// Has the host refuse, until `until`, every mandate that the principal whose own key this agent
    /// has gave or gives to `agent`, and every child of one. Calling again is safe.
    ///
    /// What that agent held or booked stays, to be found with [`list`](Self::list):
    ///
    /// ```
    /// use schcp_client::canonical_jose::Thumbprint;
    /// use schcp_client::contracts::ListedBooking;
    /// use schcp_client::types::{Listed, Timestamp};
    /// use schcp_client::{Agent, Error};
    ///
    /// /// `person` has the person's own key, and `until` is the last `exp` that they signed.
    /// async fn stop(
    ///     person: &Agent,
    ///     stolen: Thumbprint,
    ///     until: Timestamp,
    /// ) -> Result<Vec<ListedBooking>, Error> {
    ///     person.revoke(stolen, until).await?;
    ///     let mut bookings = person.list(Listed::NotEnded).await?.bookings;
    ///     bookings.retain(|booking| booking.made_by.is_some_and(|by| by.involves(stolen)));
    ///     Ok(bookings)
    /// }
    /// ```
    ///
    /// # Errors
    /// [`Error::Unsupported`] if the host does not list `revoking`, [`Error::NotAllowed`] under another
    /// principal's mandate, and those of [any call](Agent#errors).
    pub async fn revoke(&self, agent: Thumbprint, until: Timestamp) -> Result<Revocation, Error> {
        let person = self.as_principal(Capability::Revoking).await?;
        let request = RevokeRequest { principal: PrincipalId(self.thumbprint()), agent, until };
        let reply: RevokeReply = person.post(Purpose::Own, "/revoke", &request, None).await?;
        person.verified(|keys| Revocation::verify(&reply.revocation, &request, keys)).await
    }

    /// The same key with no mandate, if it is not another's agent and the host has `extension`.
    async fn as_principal(&self, extension: Capability) -> Result<Self, Error> {
        if let Some((_, chain)) = &self.mandate {
            chain.principal().check_is(self.thumbprint()).map_err(Error::NotAllowed)?;
        }
        self.renew_host().await?;
        if !self.latest_host().document().lists(&extension) {
            return Err(Error::Unsupported(extension));
        }
        Ok(Self { mandate: None, ..self.clone() })
    }
}
