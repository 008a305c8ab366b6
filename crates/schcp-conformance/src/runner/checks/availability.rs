//! `availability.*`. The audit judges each list by itself; these compare one with another.

use schcp_auth::header;
use schcp_types::{
    Availability, AvailabilityRequest, AvailableSlot, Duration, Length, Service, Timestamp, VERSION,
};
use serde_json::json;

use super::limits::with_limits_that_fit_nothing;
use crate::runner::reply::Reply;
use crate::runner::request::Route;
use crate::runner::session::Session;
use crate::runner::steps::{
    DAY, FIRST_WINDOW, MOST_SHORT_PAGES, Pick, SECOND, WIDEST_WINDOW, at_offset,
};
use crate::runner::verdict::{Verdict, ensure, needs, same, skip_if};

/// A host may have 100, and a run should stay small.
pub(super) const MOST_SERVICES: usize = 6;

/// A query and its answer, to be judged by a core check.
pub(super) struct Listed {
    query: AvailabilityRequest,
    pub(super) reply: Reply,
}

impl Listed {
    /// Asks about the next two weeks and, if they leave nothing to move to, about a year.
    pub(super) async fn of(run: &mut Session, service: &Service) -> Verdict<Self> {
        let soon = Self::within(run, service, FIRST_WINDOW).await?;
        match soon.slots() {
            Ok(slots) if slots.len() < 2 => Self::within(run, service, WIDEST_WINDOW).await,
            _ => Ok(soon),
        }
    }

    async fn within(run: &mut Session, service: &Service, window: Duration) -> Verdict<Self> {
        let from = run.earliest(service);
        let mut query =
            AvailabilityRequest { service_id: service.id.clone(), from, to: from + window };
        let mut reply = run.send(&run.query(&service.id, from, query.to)).await?;
        for _ in 0..MOST_SHORT_PAGES {
            let Some(more_from) = after_an_empty_page(&reply, &query) else { break };
            query.from = more_from;
            reply = run.send(&run.query(&service.id, more_from, query.to)).await?;
        }
        Ok(Self { query, reply })
    }

    /// The slots, earliest first, and none sooner than the lead time whatever the host says.
    pub(super) fn slots(&self) -> Verdict<Vec<AvailableSlot>> {
        self.reply.expect_status(&[200])?;
        let AvailabilityRequest { service_id, from, to } = &self.query;
        let mut availability: Availability = self.reply.valid()?;
        same("service_id", service_id, &availability.service_id)?;
        for AvailableSlot { slot, .. } in &availability.slots {
            ensure(
                (from..to).contains(&&slot.start) && slot.end_or_start() <= *to,
                format_args!("the slot at {} is outside {from} to {to}", slot.start),
            )?;
        }
        availability.slots.sort_by_key(|free| free.slot.start);
        Ok(availability.slots)
    }
}

/// Where the search goes on, if the host ended it with nothing found.
fn after_an_empty_page(reply: &Reply, query: &AvailabilityRequest) -> Option<Timestamp> {
    let page: Availability = reply.at("").ok()?;
    page.more_from.filter(|from| page.slots.is_empty() && (query.from..query.to).contains(from))
}

pub(crate) async fn signed(run: &mut Session) -> Verdict {
    let service = run.service.clone();
    let listed = Listed::of(run, &service).await?;
    let slots = run.left.slots.insert(listed.slots()?);
    listed.reply.expect_header(&header::VERSION, VERSION)?;
    check_ends(&service, slots)?;
    for free in slots.iter() {
        let what = format!("whether the slot at {} states a price", free.slot.start);
        same(&what, service.price.is_some(), free.price.is_some())?;
    }
    Ok(format!("{} slots of {}", slots.len(), service.id))
}

pub(crate) async fn open_end(run: &mut Session) -> Verdict {
    let open = run.document().services.iter().find(|it| it.duration == Length::Open);
    let service = needs(open.cloned(), "no open-ended service")?;
    let slots = Listed::of(run, &service).await?.slots()?;
    skip_if(slots.is_empty(), "the open-ended service has no free slot")?;
    check_ends(&service, &slots)?;
    Ok(format!("{} open-ended slots of {}", slots.len(), service.id))
}

/// The audit finds a slot outside its window. This finds one that is missing from it.
pub(crate) async fn edges(run: &mut Session) -> Verdict {
    let mut tried = 0;
    for service in services(run) {
        let slots = run.list_soon(&service).await?;
        let Some(&AvailableSlot { slot, .. }) = slots.get(slots.len() / 2) else { continue };
        let end = slot.end.unwrap_or(slot.start + SECOND);
        let exact = run.list(&service.id, slot.start, end).await?;
        let is_listed = exact.iter().any(|free| free.slot == slot);
        let fault = format!("the slot at {} is left out of a window that it fills", slot.start);
        ensure(is_listed, fault)?;

        run.list(&service.id, slot.start - DAY, slot.start).await?;
        run.list(&service.id, slot.start - DAY, end - SECOND).await?;
        let just_after = slot.start + Duration::from_millis(1)?;
        run.list(&service.id, just_after, end + DAY).await?;

        // Digits past the millisecond are dropped, so this is the start itself.
        let mut query = run.query(&service.id, slot.start, end);
        query.set("from", slot.start.to_string().replace('Z', ".0009Z"));
        same_starts("with .0009 s on from", &exact, &run.ask(&query).await?.slots)?;
        tried += 1;
    }
    skip_if(tried == 0, "no slot is free after the lead time")?;
    Ok("a window holds the slot that it starts and ends with".into())
}

pub(crate) async fn any_window(run: &mut Session) -> Verdict {
    let service = run.service.id.clone();
    let start = run.pick(Pick::First)?.slot.start;
    let all = run.slots()?.to_vec();
    let last_start = all[all.len() - 1].slot.start;
    // Windows that open at odd moments, and at each time of day in UTC.
    for minutes in [7, 6 * 60 + 13, 12 * 60 + 1, 18 * 60 + 29] {
        let from = start + Duration::minutes(minutes);
        let to = last_start.min(from + DAY);
        if to <= from {
            continue;
        }
        let is_inside = |free: &&AvailableSlot| {
            (from..to).contains(&free.slot.start) && free.slot.end_or_start() <= to
        };
        let expected: Vec<_> = all.iter().filter(is_inside).copied().collect();
        let what = format!("from {from} to {to}");
        same_starts(&what, &expected, &run.list(&service, from, to).await?)?;
    }
    Ok("a narrower window has the same slots as a wider one".into())
}

pub(crate) async fn offsets(run: &mut Session) -> Verdict {
    let from = run.pick(Pick::First)?.slot.start;
    let to = from + DAY;
    let query = run.query(&run.service.id, from, to);
    let in_utc = run.ask(&query).await?.slots;
    for minutes in [345, -570] {
        let mut query = query.clone();
        query.set("from", at_offset(from, minutes));
        query.set("to", at_offset(to, minutes));
        let what = format!("from {}", at_offset(from, minutes));
        same_starts(&what, &in_utc, &run.ask(&query).await?.slots)?;
    }
    Ok("the same slots at +05:45 and −09:30 as in UTC".into())
}

pub(crate) async fn paging(run: &mut Session) -> Verdict {
    let service = run.service.id.clone();
    let from = run.earliest(&run.service);
    // Short of the horizon, which moves between one query and the next.
    let horizon = run.service.horizon.map(|horizon| run.now() + horizon - Duration::minutes(10));
    let to = horizon.unwrap_or(Timestamp::MAX).min(from + WIDEST_WINDOW);
    skip_if(to <= from, "no slot is free after the lead time")?;
    let page = run.first_page_with_slots(&service, from, to).await?;
    let last = needs(page.slots.last(), "no slot is free after the lead time")?.slot.start;
    skip_if(to <= last + SECOND, "the last slot is at the window's end")?;
    let next = first_start(run, last + SECOND, to).await?;

    let count = page.slots.len();
    let Some(more_from) = page.more_from else {
        same(&format!("with {count} slots and no more_from, the next start"), None, next)?;
        return Ok(format!("{count} slots, and no more"));
    };
    let first = first_start(run, more_from, to).await?;
    same(&format!("the first start from more_from, {more_from}"), next, first)?;
    Ok(format!("{count} slots, and more_from gets the next"))
}

async fn first_start(
    run: &mut Session,
    from: Timestamp,
    to: Timestamp,
) -> Verdict<Option<Timestamp>> {
    let page = run.first_page_with_slots(&run.service.id.clone(), from, to).await?;
    Ok(page.slots.first().map(|free| free.slot.start))
}

/// The audit judges what these windows list, as `slots.notice`.
pub(crate) async fn reach(run: &mut Session) -> Verdict {
    let now = run.now();
    let week = Duration::days(7);
    let services = services(run);
    for service in &services {
        let notice = service.min_notice.unwrap_or_default();
        run.list(&service.id, now - week, now + DAY).await?;
        run.list(&service.id, now + notice - DAY, now + notice + DAY).await?;
        if let Some(horizon) = service.horizon {
            run.list(&service.id, now + horizon - DAY, now + horizon + week).await?;
        }
    }
    Ok(format!("{} services answer for windows past either bound", services.len()))
}

pub(crate) async fn under_a_mandate(run: &mut Session) -> Verdict {
    let from = run.pick(Pick::First)?.slot.start;
    let plain = run.list(&run.service.id.clone(), from, from + DAY).await?;
    let body = json!({"service_id": run.service.id, "from": from, "to": from + DAY});
    let mut query = run.call(Route::Availability, None, Some(body));
    with_limits_that_fit_nothing(&mut query);
    query.root().set("scope", ["cancel"]);
    query.root().limit("bookings", ["another"]);
    let what = "under a mandate that could hold none of them";
    same_starts(what, &plain, &run.ask(&query).await?.slots)?;
    Ok("the same slots as with no mandate".into())
}

/// The run's own service, and then the host's others.
pub(super) fn services(run: &Session) -> Vec<Service> {
    let others = run.document().services.iter().filter(|other| other.id != run.service.id);
    [&run.service].into_iter().chain(others).take(MOST_SERVICES).cloned().collect()
}

pub(super) fn same_starts(
    what: &str,
    expected: &[AvailableSlot],
    actual: &[AvailableSlot],
) -> Verdict<()> {
    let missing_from = |list: &[AvailableSlot], others: &[AvailableSlot]| {
        let mut starts = others.iter().map(|free| free.slot.start);
        starts.find(|&start| list.iter().all(|free| free.slot.start != start))
    };
    if let Some(start) = missing_from(actual, expected) {
        return Err(format!("{what}, the slot at {start} is no longer listed").into());
    }
    if let Some(start) = missing_from(expected, actual) {
        return Err(format!("{what}, a slot at {start} is listed that was not before").into());
    }
    Ok(())
}

fn check_ends(service: &Service, slots: &[AvailableSlot]) -> Verdict<()> {
    for AvailableSlot { slot, .. } in slots {
        let what = format!("whether the slot at {} is open-ended", slot.start);
        same(&what, service.duration == Length::Open, slot.end.is_none())?;
    }
    Ok(())
}
