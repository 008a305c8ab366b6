//! `availability.*` and `access.contacts`

use schcp_auth::{Mandate, header};
use schcp_types::{
    Availability, AvailabilityRequest, AvailableSlot, Duration, Length, Reason, Service, VERSION,
};

use super::same;
use crate::runner::reply::Reply;
use crate::runner::session::{Call, Route, Session};
use crate::runner::{Verdict, ensure, skip, skip_if};

/// Added to the lead time, so that a slot is still far enough ahead when it is booked.
const MARGIN: Duration = Duration::minutes(10);
const FIRST_WINDOW: Duration = Duration::days(14);
const WIDEST_WINDOW: Duration = Duration::days(366);

/// A query and its answer.
pub(super) struct Listed {
    query: AvailabilityRequest,
    pub(super) reply: Reply,
}

impl Listed {
    /// The slots, none of them sooner than the lead time whatever the host says.
    pub(super) fn slots(&self) -> Verdict<Vec<AvailableSlot>> {
        self.reply.expect_status(&[200])?;
        let AvailabilityRequest { service_id, from, to } = &self.query;
        let availability: Availability = self.reply.valid()?;
        same("service_id", service_id, &availability.service_id)?;
        for AvailableSlot { slot, .. } in &availability.slots {
            ensure(
                (from..to).contains(&&slot.start) && slot.end_or_start() <= *to,
                format_args!("the slot at {} is outside {from} to {to}", slot.start),
            )?;
        }
        Ok(availability.slots)
    }
}

impl Session {
    pub(in crate::runner) async fn availability_signed(&mut self) -> Verdict {
        self.needs_public_host()?;
        let service = self.service.clone();
        let listed = self.list(&service, None).await?;
        let slots = self.left.slots.insert(listed.slots()?);
        listed.reply.expect_header(&header::VERSION, VERSION)?;
        check_ends(&service, slots)?;
        for free in slots.iter() {
            let what = format!("whether the slot at {} states a price", free.slot.start);
            same(&what, service.price.is_some(), free.price.is_some())?;
        }
        Ok(format!("{} slots of {}", slots.len(), service.id))
    }

    pub(in crate::runner) async fn availability_open_end(&mut self) -> Verdict {
        self.needs_public_host()?;
        let open = self.document().services.iter().find(|it| it.duration == Length::Open);
        let Some(service) = open.cloned() else { return skip("no open-ended service") };
        let slots = self.list(&service, None).await?.slots()?;
        skip_if(slots.is_empty(), "the open-ended service has no free slot")?;
        check_ends(&service, &slots)?;
        Ok(format!("{} open-ended slots of {}", slots.len(), service.id))
    }

    pub(in crate::runner) async fn access_contacts(&mut self) -> Verdict {
        skip_if(!self.is_contacts_only(), "a public host")?;
        let reply = self.send(&self.plain_query(FIRST_WINDOW)?).await?;
        let refused = self.refused_for(&reply, Reason::NotAContact)?;
        let shows_slots =
            ["/slots", "/details/slots"].map(|at| reply.at::<Vec<serde_json::Value>>(at));
        let shows_slots = shows_slots.iter().flatten().any(|slots| !slots.is_empty());
        ensure(!shows_slots, "the refusal shows slots").map(|()| refused)
    }

    /// Asks about the next two weeks and, if they leave nothing to move to, about a year.
    pub(super) async fn list(
        &mut self,
        service: &Service,
        mandate: Option<Mandate>,
    ) -> Verdict<Listed> {
        let soon = self.ask(self.query(service, FIRST_WINDOW), mandate.clone()).await?;
        match soon.slots() {
            Ok(slots) if slots.len() < 2 => {
                self.ask(self.query(service, WIDEST_WINDOW), mandate).await
            }
            _ => Ok(soon),
        }
    }

    pub(super) async fn ask(
        &mut self,
        query: AvailabilityRequest,
        mandate: Option<Mandate>,
    ) -> Verdict<Listed> {
        let call = Call::bare(Route::Availability, mandate)?.with_body(&query)?;
        Ok(Listed { reply: self.send(&call).await?, query })
    }

    /// A valid query with no mandate.
    pub(super) fn plain_query(&self, window: Duration) -> Verdict<Call> {
        Call::bare(Route::Availability, None)?.with_body(&self.query(&self.service, window))
    }

    fn query(&self, service: &Service, window: Duration) -> AvailabilityRequest {
        let lead = self.options.lead.max(service.min_notice.unwrap_or_default());
        let from = schcp_types::UnixTime::from(self.now() + lead + MARGIN).instant();
        AvailabilityRequest { service_id: service.id.clone(), from, to: from + window }
    }
}

fn check_ends(service: &Service, slots: &[AvailableSlot]) -> Verdict<()> {
    slots.iter().try_for_each(|AvailableSlot { slot, .. }| {
        let what = format!("whether the slot at {} is open-ended", slot.start);
        same(&what, service.duration == Length::Open, slot.end.is_none())
    })
}
