//! `meeting.*`

use canonical_jose::{PrivateKey, Sha256Digest};
use schcp_contracts::{Acceptance, Contract, Offer};
use schcp_types::{
    BookingStatus, Capability, Code, CommitRequest, Consent, Duration, HoldRequest, MeetingClaims,
    MeetingId, Member, MemberCalendar, MemberName, Place, PlaceKind, PrincipalId, Reason, Service,
};

use super::confirm::{another_hash, confirm_request};
use super::hold::HOLD_TTL;
use super::same;
use crate::runner::reply::Reply;
use crate::runner::session::{Call, Route, Session};
use crate::runner::wire::random;
use crate::runner::{Verdict, ensure, fresh_key, skip, skip_if};

/// Short, so that a meeting that cannot be cancelled soon lapses.
const TIME_TO_ANSWER: Duration = Duration::minutes(10);

const NO_CONTACT: &str =
    "the runner's principal is not on the calendar's contact list; see --principal-key";

impl Session {
    pub(in crate::runner) async fn meeting_checks(&mut self) -> Verdict {
        let owner = self.calendar_owner()?;
        let (service, place) = self.meeting_service()?;
        let listed = self.list(&service, Some(self.open_mandate()?)).await?;
        self.left.is_stranger = listed.reply.is(Reason::NotAContact);
        skip_if(self.left.is_stranger, NO_CONTACT)?;
        let Some(free) = listed.slots()?.into_iter().next() else {
            return skip("no slot is free after the lead time");
        };
        let (service_id, start) = (service.id.clone(), free.slot.start);
        let request = HoldRequest { service_id, start, ttl: Some(HOLD_TTL), place };
        let reply = self.hold(&request, self.open_mandate()?, None).await?;
        reply.expect_status(&[201])?;
        self.left.meeting_offer = self.usable_offer(&reply, free.slot);
        let offer = self.held_offer(&reply, &service.id, &free)?;

        let misnamed = self.contract(&self.principal, owner, &offer, another_hash(&offer))?;
        let (reply, _) = self.confirm_meeting(&offer, &misnamed).await?;
        let first = self.refused_as(&reply, Code::ContractMismatch)?;
        let foreign = self.contract(&fresh_key()?, owner, &offer, offer.sha256())?;
        let (reply, _) = self.confirm_meeting(&offer, &foreign).await?;
        let second = self.refused_for(&reply, Reason::MeetingInvalid)?;
        self.nothing_is_booked(&offer).await?;
        Ok(format!("another offer: {first}; another signer: {second}"))
    }

    pub(in crate::runner) async fn meeting_commit(&mut self) -> Verdict {
        let owner = self.calendar_owner()?;
        let offer = self.unused(&self.left.meeting_offer, "meeting.checks")?;
        let contract = self.contract(&self.principal, owner, &offer, offer.sha256())?;
        let (reply, consent) = self.confirm_meeting(&offer, &contract).await?;
        reply.expect_status(&[202])?;
        let receipt = self.receipt_on(&reply, &offer, &consent)?;
        let (booking, contract_sha256) = (receipt.booking(), contract.sha256());
        same("contract_sha256", Some(contract_sha256), receipt.claims().contract_sha256)?;
        match (booking.status, booking.meeting.as_ref().and_then(|it| it.acceptance.as_ref())) {
            (BookingStatus::Tentative, Some(yes)) => {
                let asked = contract.asks(self.now()).next().ok_or("the owner is not asked")?;
                Acceptance::verify(yes, &asked)?;
            }
            (status, _) => same("the status with no yes", BookingStatus::PendingHost, status)?,
        }

        let route = Route::Manage(booking.booking_id.clone(), "commit");
        let body = CommitRequest { contract_sha256, acceptances: Vec::new() };
        let reply = self.send(&Call::new(route, self.open_mandate()?, &body)?).await?;
        let refused = self.refused_for(&reply, Reason::AwaitingMembers)?;
        let awaiting: Vec<MemberName> = reply.at("/details/awaiting")?;
        let names_owner = awaiting.contains(&MemberName::Person(owner));
        ensure(names_owner, format_args!("details.awaiting lacks the owner, {owner}"))?;
        self.undo_booking(&booking.booking_id).await?;
        Ok(format!("202 {}, then {refused}", booking.status))
    }

    /// The owner, where the meeting checks apply.
    fn calendar_owner(&self) -> Verdict<PrincipalId> {
        let Some(owner) = self.document().host.owner else {
            return skip("the host is not a person's calendar");
        };
        ensure(
            self.document().capabilities.contains(&Capability::Meetings),
            "a person's calendar must list meetings among its capabilities",
        )?;
        skip_if(self.options.principal_key.is_none() || self.left.is_stranger, NO_CONTACT)?;
        let is_owner = self.principal.public_key().thumbprint() == owner.0;
        skip_if(is_owner, "the principal is the owner, and a meeting needs two people")?;
        Ok(owner)
    }

    fn meeting_service(&self) -> Verdict<(Service, Option<Place>)> {
        let service = self.document().services.iter().find(|service| {
            service.location != PlaceKind::Guest
                && self.options.service.as_ref().is_none_or(|id| *id == service.id)
        });
        let Some(service) = service else {
            return skip("the service needs the guest's address, which the runner lacks");
        };
        let name = Some("SchCP conformance test".parse()?);
        let place = Place { kind: PlaceKind::Elsewhere, name, address: None };
        Ok((service.clone(), (service.location == place.kind).then_some(place)))
    }

    /// A contract between `organizer` and `owner` on the terms of `offer`, named by `offer_sha256`.
    fn contract(
        &self,
        organizer: &PrivateKey,
        owner: PrincipalId,
        offer: &Offer,
        offer_sha256: Sha256Digest,
    ) -> Verdict<Contract> {
        let (terms, iss) = (offer.claims(), PrincipalId(organizer.public_key().thumbprint()));
        let member = |person, calendar| Member {
            name: MemberName::Person(person),
            display_name: None,
            business: false,
            calendar,
        };
        let calendar = MemberCalendar {
            endpoint: terms.host.endpoint.clone(),
            service_id: terms.service_id.clone(),
            offer_sha256,
        };
        let claims = MeetingClaims {
            iss,
            iat: self.now().into(),
            meeting_id: MeetingId::from_random(random()?),
            revision: 1,
            title: "SchCP conformance test".parse()?,
            slot: terms.slot,
            place: terms.place.clone(),
            deadline: terms.slot.start.min(self.now() + TIME_TO_ANSWER),
            person_required: false,
            members: vec![member(iss, None), member(owner, Some(calendar))].try_into()?,
        };
        Ok(Contract::issue(claims, organizer)?)
    }

    async fn confirm_meeting(
        &mut self,
        offer: &Offer,
        contract: &Contract,
    ) -> Verdict<(Reply, Consent)> {
        let (mandate, consent) = self.accepting(offer)?;
        let body = confirm_request(offer.sha256(), Some(contract.token().clone()))?;
        let route = Route::Confirm(offer.claims().hold_id.clone());
        Ok((self.send(&Call::new(route, mandate, &body)?).await?, consent))
    }
}
