//! `listing.*` (§10.2)

use schcp_contracts::{Holdings, ListPage, ListedBooking, Receipt};
use schcp_types::{Capability, HoldId, ListClaims, ListReply, Listed, MadeBy, Reason, TokenId};
use serde_json::json;

use super::confirm::confirmed;
use crate::runner::request::{Call, Route, fresh_id, fresh_key, principal_id};
use crate::runner::schema;
use crate::runner::session::Session;
use crate::runner::steps::{Pick, id_of};
use crate::runner::verdict::{Verdict, ensure, same, skip, skip_if};

/// A principal that the user gives may have any number of bookings, and a run should stay small.
const MOST_PAGES: usize = 40;

pub(crate) async fn own(run: &mut Session) -> Verdict {
    needs_listing(run)?;
    let booked = run.booking()?;
    let holdings = run.read_list(&run.list_of(Listed::All)).await?;
    let listed = find(&holdings, &booked).ok_or("the run's booking is not in the list")?;
    same("the listed offer", booked.booking().offer_sha256, listed.receipt.booking().offer_sha256)?;
    same("made_by", Some(made_by(&confirmed(run)?.call)?), listed.made_by)?;

    let stranger = fresh_key();
    let mut call = run.list_of(Listed::All);
    call.set("principal", principal_id(&stranger));
    call.agent = stranger;
    let is_empty = run.read_list(&call).await? == Holdings::default();
    ensure(is_empty, "a new principal's list is not empty")?;
    Ok("the booking is listed with its agent, and to nobody else".into())
}

pub(crate) async fn by_an_agent(run: &mut Session) -> Verdict {
    needs_listing(run)?;
    run.expect_only_for_the_principal(&run.list_of(Listed::All)).await?;
    Ok("not_the_principal, with a mandate or without".into())
}

pub(crate) async fn ended(run: &mut Session) -> Verdict {
    needs_listing(run)?;
    let booked = run.booking()?;
    skip_if(!booked.booking().status.has_ended(), "the booking was not cancelled")?;
    let all = run.read_list(&run.list_of(Listed::All)).await?;
    let listed = find(&all, &booked).ok_or("the cancelled booking is not among all")?;
    same("the listed status", booked.booking().status, listed.receipt.booking().status)?;
    let not_ended = run.read_list(&run.list_of(Listed::NotEnded)).await?;
    ensure(find(&not_ended, &booked).is_none(), "the cancelled booking is among not_ended")?;
    Ok("a cancelled booking is among all, and not among not_ended".into())
}

pub(crate) async fn pages(run: &mut Session) -> Verdict {
    needs_listing(run)?;
    let released = run.hold_alone(run.pick(Pick::First)?).await?;
    run.let_go(&released).await?;
    let booked = run.book(&run.hold(run.pick(Pick::First)?)).await?;
    let mut by_a_child = run.hold(run.pick(Pick::Last)?);
    by_a_child.child();
    let held = run.offered(&by_a_child, "for a listed slot").await?;

    let one_at_a_time = run.list_of(Listed::NotEnded).but(|call| call.set("limit", 1));
    let holdings = run.read_list(&one_at_a_time).await?;
    ensure(find(&holdings, &booked).is_some(), "the booking is on no page")?;
    let find_hold = |id: &HoldId| holdings.holds.iter().find(|hold| hold.hold_id == *id);
    ensure(find_hold(&released.claims().hold_id).is_none(), "a released hold is listed")?;
    let listed = find_hold(&held.claims().hold_id).ok_or("the hold is on no page")?;
    same("the hold's slot", held.claims().slot, listed.slot)?;
    same("the hold's made_by", Some(made_by(&by_a_child)?), listed.made_by)?;
    Ok("pages of one have the booking, and the hold with both its agents".into())
}

impl Session {
    fn list_of(&self, bookings: Listed) -> Call {
        self.own_call(Route::List, json!({"challenge": fresh_id(), "bookings": bookings}))
    }

    /// Follows `next` from the page that `first` asks for, and checks all as a guest does.
    async fn read_list(&mut self, first: &Call) -> Verdict<Holdings> {
        let mut call = first.clone();
        let mut pages = Vec::new();
        while pages.len() < MOST_PAGES {
            let reply: ListReply = self.granted(&call, "by the principal").await?.valid()?;
            schema::claims::<ListClaims>(&reply.list)?;
            let request = serde_json::from_slice(&call.body)?;
            let page = ListPage::verify(&reply, &request, self.host.keys())?;
            let next: Option<TokenId> = page.next().cloned();
            pages.push(page);
            match next {
                Some(next) => call.set("after", next),
                None => return Ok(Holdings::of_pages(pages)?),
            }
        }
        ensure(self.options.principal_key.is_some(), "the list does not end")?;
        skip("the principal's list is too long to read here")
    }

    /// Sends a principal's own request again as their agent.
    pub(super) async fn expect_only_for_the_principal(&mut self, own: &Call) -> Verdict<()> {
        let mut call = self.call(own.route, None, Some(own.json()));
        self.refused(&call, "by an agent under a mandate", Reason::NotThePrincipal).await?;
        call.mandate = None;
        self.refused(&call, "by an agent with no mandate", Reason::NotThePrincipal).await.map(drop)
    }
}

fn needs_listing(run: &Session) -> Verdict<()> {
    skip_if(!run.lists(Capability::Listing), "the host does not list listing")
}

fn find<'a>(holdings: &'a Holdings, booked: &Receipt) -> Option<&'a ListedBooking> {
    holdings.bookings.iter().find(|listed| id_of(&listed.receipt) == id_of(booked))
}

/// What a list should say of whatever `call` made.
fn made_by(call: &Call) -> Verdict<MadeBy> {
    let agent = call.agent.public_key().thumbprint();
    let of_the_root = call.clone().root().agent()?;
    Ok(MadeBy { agent, delegated_by: (of_the_root != agent).then_some(of_the_root) })
}
