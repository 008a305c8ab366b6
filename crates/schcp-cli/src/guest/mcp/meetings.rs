//! The tools for meetings: `find_meeting_times`, `draft_meeting`, `show_meeting` and `cancel_meeting`.

use cli_support::agent::{Person, Refused};
use schcp_client::{Error, Invitee, MeetingError, Organizer, Plan, UnsignedMeeting};
use schcp_types::{Label, Reason, ServiceId, Timestamp, Zone};
use serde_json::{Value, json};

use super::arguments::{CancelMeeting, DraftMeeting, FindMeetingTimes, ShowMeeting};
use super::meeting_results as results;
use super::remedies::{explain, local, needs_mandate, unusable};
use super::tools::{MAX_SLOTS, Tools};
use crate::guest::Window;
use crate::guest::display::host_argument;
use crate::guest::meet::{
    DraftFile, DraftRecord, MeetingFile, Members, Venue, commitments, deadline,
};
use crate::local_time::{self, show_slot};
use crate::system;

impl Tools {
    pub(super) async fn find_meeting_times(
        self,
        asked: FindMeetingTimes,
        person: Person,
    ) -> Result<Value, Refused> {
        let invitees = self.invitees(&asked.calendars, asked.service, &person).await?;
        let zone = persons_zone();
        let window = Window { from: asked.from, to: asked.to };
        let window = window.resolve(zone, system::now()).map_err(unusable)?;
        let common = self.organizer(&person).common_slots(&invitees, window).await;
        let mut common = common.map_err(|error| self.refuse_meeting(error, &invitees))?;
        let commitments = commitments().map_err(local)?;
        common.retain(|&slot| !commitments.clashes_with(slot));

        let shown = common.iter().take(MAX_SLOTS);
        let slots =
            shown.map(|&slot| json!({ "start": slot.start, "when": show_slot(slot, zone) }));
        let names = invitees.iter().map(|invitee| &invitee.host.document().host.name);
        let next = match common.is_empty() {
            true => "No time in this window suits everyone. Try another `from` and `to`.",
            false => "Choose a start with the person, and call draft_meeting.",
        };
        Ok(json!({
            "calendars": Vec::from_iter(names),
            "zone": zone,
            "slots": Vec::from_iter(slots),
            "more_from": common.get(MAX_SLOTS).map(|next| next.start),
            "next": next,
        }))
    }

    pub(super) async fn draft_meeting(
        self,
        asked: DraftMeeting,
        person: Person,
    ) -> Result<Value, Refused> {
        let invitees = self.invitees(&asked.calendars, asked.service, &person).await?;
        let zone = persons_zone();
        let start = local_time::parse(&asked.start, zone).map_err(unusable)?;
        let deadline = deadline(asked.answer_by.as_deref(), start, zone).map_err(unusable)?;
        let venue = Venue { place: asked.place, address: asked.address };
        let plan = Plan::new(asked.title, start, deadline)
            .with_place(venue.place())
            .with_person_required(asked.person_required);

        let organizer = self.organizer(&person);
        let draft = organizer.prepare(&invitees, plan).await;
        let draft = draft.map_err(|error| self.refuse_draft(error, &invitees, start))?;
        let clashes = commitments().is_ok_and(|known| known.clashes_with(draft.slot()));
        let file = match self.save_draft(draft.clone()).await {
            Ok(file) => file,
            Err(error) => {
                organizer.discard(&draft).await;
                return Err(local(error));
            }
        };
        self.0.meeting_touched.notify_one();
        let mut answer = results::draft(&file, zone);
        if clashes {
            answer["warning"] =
                json!("It overlaps something that the person has booked. Tell them.");
        }
        Ok(answer)
    }

    pub(super) async fn show_meeting(
        self,
        asked: ShowMeeting,
        _: Person,
    ) -> Result<Value, Refused> {
        let zone = persons_zone();
        let Some(reference) = &asked.reference else {
            return self.list_meetings(zone).map_err(local);
        };
        if let Some(draft) = self.own_draft(reference)? {
            self.0.meeting_touched.notify_one();
            return Ok(results::draft(&draft, zone));
        }
        let file = self.open_meeting(reference).await?;
        self.carry_and_show(file, zone).await
    }

    pub(super) async fn cancel_meeting(
        self,
        asked: CancelMeeting,
        person: Person,
    ) -> Result<Value, Refused> {
        // The person may be signing it, and it is then a meeting by the time that they let go.
        if let Some(draft) = self.own_draft(&asked.reference)?
            && let Ok(draft) = DraftFile::open(draft.path()).await
        {
            self.organizer(&person).discard(&draft.record.draft).await;
            draft.remove().map_err(local)?;
            return Ok(json!({ "reference": draft.reference(), "status": "cancelled" }));
        }
        let mut file = self.open_meeting(&asked.reference).await?;
        if person.has_cancelled() {
            return Err(explain(Error::Abandoned, None));
        }
        file.record.meeting.call_off();
        file.write().map_err(local)?;
        self.carry_and_show(file, persons_zone()).await
    }

    async fn carry_and_show(&self, mut file: MeetingFile, zone: Zone) -> Result<Value, Refused> {
        let carried = self.carry(&mut file).await;
        self.0.meeting_touched.notify_one();
        let answer = carried.and_then(|()| results::meeting(&file, zone));
        answer.map_err(|error| {
            Refused::new("not_saved", format_args!("{error:#}"), "Tell the person.")
        })
    }

    /// As last heard, and only those still to come.
    fn list_meetings(&self, zone: Zone) -> anyhow::Result<Value> {
        let agent = self.0.credentials.thumbprint();
        let mut rows = Vec::new();
        for draft in DraftFile::waiting()?.iter().filter(|draft| draft.record.agent == agent) {
            rows.push(results::draft(draft, zone));
        }
        for file in self.own_meetings()? {
            let slot = file.record.meeting.standing_contract()?.claims().slot;
            if system::now() < slot.end_or_start() {
                rows.push(results::meeting(&file, zone)?);
            }
        }
        rows.sort_by_key(|row| row["start"].to_string());
        Ok(json!({ "meetings": rows }))
    }

    async fn invitees(
        &self,
        calendars: &[String],
        service: Option<ServiceId>,
        person: &Person,
    ) -> Result<Vec<Invitee>, Refused> {
        let members = Members::parse(calendars, service).map_err(unusable)?;
        let found = members.find(&self.0.clients.for_call(person)).await;
        found.map_err(|error| match error.downcast::<Error>() {
            Ok(error) => explain(error, None),
            Err(error) => unusable(error),
        })
    }

    fn organizer(&self, person: &Person) -> Organizer {
        let (mandates, _) = self.0.credentials.mandates();
        Organizer::for_agent(self.0.clients.for_call(person), mandates)
    }

    /// A model that corrects a draft by making another would take its own hold for a clash.
    fn refuse_draft(&self, error: Error, invitees: &[Invitee], start: Timestamp) -> Refused {
        let is_taken = error.is_refusal(Reason::SlotTaken);
        let mut refused = self.refuse_meeting(error, invitees);
        let agent = self.0.credentials.thumbprint();
        let drafts = DraftFile::waiting().unwrap_or_default();
        let is_in_the_way = |file: &&DraftFile| {
            file.record.agent == agent && file.record.draft.slot().start == start
        };
        if is_taken && let Some(own) = drafts.iter().find(is_in_the_way) {
            refused.remedy = format!(
                "Your own draft {} holds that time. To replace it, call cancel_meeting first.",
                own.reference()
            );
        }
        refused
    }

    /// One command allows every calendar that lacks it, so that the person is asked once.
    fn refuse_meeting(&self, error: Error, invitees: &[Invitee]) -> Refused {
        match error {
            Error::AtCalendar { name, cause } => {
                let command = needs_mandate(&cause).then(|| self.allow_all(&name, invitees));
                let mut refused = explain(*cause, command.as_deref());
                refused.reason = format!("at {name}, {}", refused.reason);
                refused.remedy = refused.remedy.replace("find_slots", "find_meeting_times");
                refused
            }
            Error::Meeting(MeetingError::NoPlace) => Refused::invalid_arguments(
                "the meeting needs a place: ask the person, and give `place`",
            ),
            Error::Meeting(cause) => Refused::invalid_arguments(cause),
            other => explain(other, None),
        }
    }

    fn allow_all(&self, refusing: &Label, invitees: &[Invitee]) -> String {
        let credentials = &self.0.credentials;
        let hosts = invitees.iter().map(|invitee| &invitee.host);
        let mut lacking: Vec<_> =
            hosts.clone().filter(|host| !credentials.may_book_at(host)).collect();
        if lacking.is_empty() {
            lacking = hosts.filter(|host| host.document().host.name == *refusing).collect();
        }
        if !credentials.is_assistant() {
            let endpoints = lacking.iter().map(|host| &host.document().endpoint);
            return credentials.command_to_hold_at(endpoints);
        }
        let names: Vec<_> = lacking.iter().map(|host| host_argument(host.source())).collect();
        let quoted = shlex::try_join(names.iter().map(String::as_str)).unwrap_or_default();
        format!("schcp allow {quoted}")
    }

    async fn save_draft(&self, draft: UnsignedMeeting) -> anyhow::Result<DraftFile> {
        let credentials = &self.0.credentials;
        let key = credentials.persons_key_file(draft.principal())?;
        let record = DraftRecord { agent: credentials.thumbprint(), draft };
        DraftFile::create_for(record, &self.0.clients.routes(), key).await
    }

    fn own_draft(&self, reference: &Label) -> Result<Option<DraftFile>, Refused> {
        let agent = self.0.credentials.thumbprint();
        let mut drafts = DraftFile::all().map_err(local)?.into_iter().flatten();
        Ok(drafts.find(|file| file.reference() == reference.as_str() && file.record.agent == agent))
    }

    /// One of this agent's meetings, once no other call or command has it.
    async fn open_meeting(&self, reference: &Label) -> Result<MeetingFile, Refused> {
        let files = self.own_meetings().map_err(local)?;
        let Some(file) = files.iter().find(|file| file.reference() == reference.as_str()) else {
            let reason = "you have no such meeting, or the person dropped its draft";
            return Err(Refused::new(
                "unknown_meeting",
                reason,
                "Call show_meeting with no reference.",
            ));
        };
        MeetingFile::open(file.path()).await.map_err(local)
    }
}

/// The members' calendars may be in several zones, so a meeting's times are in the person's.
fn persons_zone() -> Zone {
    local_time::own_zone(None).unwrap_or_else(|_| "UTC".parse().expect("a valid zone"))
}
