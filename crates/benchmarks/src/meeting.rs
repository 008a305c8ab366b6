//! Confirming a meeting of 3 and of 30, over loopback HTTP, against the signatures that each needs.

use std::time::Instant;

use anyhow::{Context, ensure};
use futures_util::future::try_join_all;
use schcp_client::{Client, Invitee, Organizer, Owner, Plan, RuleTerms, Stage, Target};
use schcp_types::{Approved, Duration, OwnerAction, Place, PlaceKind, PrincipalId, Timestamp};

use crate::guard::runtime;
use crate::served::{Site, key};
use crate::timing::{Row, Timer};

pub(crate) fn run(timer: &Timer) -> anyhow::Result<Vec<Row>> {
    let (few, many) = (3, timer.size(30, 4));
    let site = Site::with(many, |number| {
        let owner = person(number);
        format!(
            "kind = 'person'\nowner = '{owner}'\nservices = [{{ id = 'talk', name = 'Talk', duration = 'PT30M' }}]"
        )
    })?;
    let served = site.serve(None)?;
    let [small, large] = runtime()?.block_on(async {
        let client = served.client()?;
        let invitees = try_join_all((0..many).map(|number| join(&client, number))).await?;
        let organizer = Organizer::new(client.clone(), key("person 0"))?;
        let from = client.now() + Duration::days(1);
        let mut free =
            organizer.common_slots(&invitees, from..from + Duration::days(7)).await?.into_iter();

        let mut seconds = [Vec::new(), Vec::new()];
        for _ in 0..timer.rounds * 3 {
            for (members, seconds) in [few, many].into_iter().zip(&mut seconds) {
                let (start, began) =
                    (free.next().context("no slot is left")?.start, Instant::now());
                confirm(&organizer, &invitees[..members as usize], start).await?;
                seconds.push(began.elapsed().as_secs_f64());
            }
        }
        anyhow::Ok(seconds.map(crate::timing::median))
    })?;
    let (time_grows, work_grows) = (large / small, signatures(many) / signatures(few));
    Ok(vec![Row {
        name: "meeting".into(),
        peer: "the signatures that it checks",
        ratio: work_grows / time_grows,
        target: Some(1.0),
        detail: format!(
            "{few} members in {:.1} ms and {many} in {:.1} ms: {time_grows:.1}x the time for {work_grows:.1}x the signatures",
            small * 1e3,
            large * 1e3
        ),
    }])
}

/// The fewest that the protocol lets all parties check, when every member but the organizer answers by rule.
fn signatures(members: u32) -> f64 {
    let (hosts, asked) = (f64::from(members), f64::from(members - 1));
    // Three requests, a mandate and the contract; the offer and two receipts; each yes and its rule.
    hosts * (5.0 + 3.0) + (hosts + 1.0) * asked * 2.0
}

pub(crate) async fn join(client: &Client, number: u32) -> anyhow::Result<Invitee> {
    let host = client
        .discover(&Target::AtOperator("platform.example".parse()?, format!("h{number}").parse()?))
        .await?;
    let owner = Owner::new(client.clone(), host.clone(), key(&format!("person {number}")));
    owner
        .act(&OwnerAction::AddContact { principal: person(0), name: "Organizer".parse()? })
        .await?;
    let expires = client.now() + Duration::days(1);
    owner.add_rule(RuleTerms::until(expires)).await?;
    Ok(Invitee { host, service_id: "talk".parse()? })
}

async fn confirm(
    organizer: &Organizer,
    invitees: &[Invitee],
    start: Timestamp,
) -> anyhow::Result<()> {
    let place =
        Some(Place { kind: PlaceKind::Elsewhere, name: Some("The park".parse()?), address: None });
    let plan = Plan::new("Talk".parse()?, start, start).with_place(place);
    let mut meeting = organizer.draft(invitees, plan).await?.agree(Approved::Limits);
    organizer.advance(&mut meeting).await?;
    ensure!(meeting.stage() == Stage::Confirmed, "the meeting is {:?}", meeting.stage());
    Ok(())
}

pub(crate) fn person(number: u32) -> PrincipalId {
    PrincipalId(key(&format!("person {number}")).public_key().thumbprint())
}
