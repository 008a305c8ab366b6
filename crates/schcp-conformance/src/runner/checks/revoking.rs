//! `revoking.*` (§10.3). Each revokes new keys of its own, for minutes.

use canonical_jose::{PrivateKey, Thumbprint};
use schcp_contracts::Revocation;
use schcp_types::{
    Capability, Duration, LONGEST_REVOCATION, Reason, RevocationClaims, RevokeReply, Timestamp,
};
use serde_json::json;

use crate::runner::request::{Call, Route, fresh_key};
use crate::runner::schema;
use crate::runner::session::Session;
use crate::runner::steps::{DAY, Pick, id_of};
use crate::runner::verdict::{Context, Verdict, same, skip_if};

/// Longer than a host's clock may differ from ours.
const A_WHILE: Duration = Duration::minutes(10);

pub(crate) async fn agent(run: &mut Session) -> Verdict {
    needs_revoking(run)?;
    let stolen = fresh_key();
    let by_the_thief = |call: Call| call.but(|call| call.set_agent(stolen.clone()));
    let offer = run.hold_alone(run.pick(Pick::First)?).await?;
    let confirm = by_the_thief(run.accepting(&offer));
    let booked = run.receipted(&confirm, "for a live hold").await?;

    run.revoke(thumbprint(&stolen), run.now() + A_WHILE).await?;
    let cancel = by_the_thief(run.cancel(id_of(&booked)));
    let out_of_scope = cancel.but(|call| call.root().set("scope", ["hold"]));
    for (call, what) in [
        (by_the_thief(run.read(id_of(&booked))), "by a revoked agent"),
        (cancel, "by a revoked agent"),
        (out_of_scope, "by a revoked agent that also lacks the scope"),
        (confirm, "that a revoked agent sends again"),
    ] {
        run.refused(&call, what, Reason::MandateRevoked).await?;
    }
    run.expect_unchanged(&booked, "its agent was revoked").await?;
    Ok("mandate_revoked, even for a stored answer, and its booking stands".into())
}

pub(crate) async fn children(run: &mut Session) -> Verdict {
    needs_revoking(run)?;
    for (link, what) in [(0, "whose root's agent is revoked"), (1, "whose own agent is revoked")] {
        let mut call = run.probe_by(fresh_key());
        call.child();
        run.decoy_is_taken(&call, "under a child").await?;
        run.revoke(call.mandate().link(link).agent()?, run.now() + A_WHILE).await?;
        let what = format!("under a child {what}");
        run.decoy_is_refused(&call, &what, Reason::MandateRevoked).await?;
    }
    Ok("mandate_revoked for either link's agent".into())
}

pub(crate) async fn others(run: &mut Session) -> Verdict {
    needs_revoking(run)?;
    let revoked = fresh_key();
    run.revoke(thumbprint(&revoked), run.now() + A_WHILE).await?;
    run.decoy_is_taken(&run.probe_by(fresh_key()), "by the principal's other agent").await?;
    let for_another = run.probe_by(revoked).but(|call| call.set_principal(&fresh_key()));
    run.decoy_is_taken(&for_another, "by the same agent for another principal").await?;
    Ok("other agents and other principals are served".into())
}

pub(crate) async fn by_an_agent(run: &mut Session) -> Verdict {
    needs_revoking(run)?;
    let victim = fresh_key();
    let own = run.revocation(thumbprint(&victim), run.now() + A_WHILE);
    run.expect_only_for_the_principal(&own).await?;
    run.decoy_is_taken(&run.probe_by(victim), "after a revocation that was refused").await?;
    Ok("not_the_principal, and nothing is revoked".into())
}

pub(crate) async fn invalid(run: &mut Session) -> Verdict {
    needs_revoking(run)?;
    let agent = thumbprint(&fresh_key());
    let now = run.now();
    for (call, what) in [
        (run.revocation(agent, now - A_WHILE), "that has already ended"),
        (run.revocation(agent, now + LONGEST_REVOCATION + DAY), "for too long"),
        (run.revocation(thumbprint(&run.principal), now + A_WHILE), "of the principal's own key"),
    ] {
        run.refused(&call, what, Reason::InvalidRevocation).await?;
    }
    Ok("invalid_revocation for each".into())
}

pub(crate) async fn again(run: &mut Session) -> Verdict {
    needs_revoking(run)?;
    let agent = thumbprint(&fresh_key());
    let sooner = run.now() + A_WHILE;
    let later = sooner + A_WHILE;
    for (asked, expected) in [(sooner, sooner), (later, later), (sooner, later)] {
        let call = run.revocation(agent, asked).but(|call| call.set_key("one-key-for-all"));
        let until = run.send_revocation(&call).await?.claims().until;
        same(&format!("after asking for {asked}, until"), expected, until)?;
    }
    Ok("a revocation is lengthened, and never shortened".into())
}

pub(crate) async fn ends(run: &mut Session) -> Verdict {
    needs_revoking(run)?;
    let agent = fresh_key();
    let until = run.host_time().await? + Duration::seconds(4);
    run.revoke(thumbprint(&agent), until).await?;
    run.wait_until(until).await?;
    run.decoy_is_taken(&run.probe_by(agent), "once its revocation has ended").await?;
    Ok("the agent is served again from until".into())
}

impl Session {
    fn revocation(&self, agent: Thumbprint, until: Timestamp) -> Call {
        self.own_call(Route::Revoke, json!({"agent": agent, "until": until}))
    }

    async fn revoke(&mut self, agent: Thumbprint, until: Timestamp) -> Verdict<Revocation> {
        self.send_revocation(&self.revocation(agent, until)).await
    }

    async fn send_revocation(&mut self, call: &Call) -> Verdict<Revocation> {
        let reply = self.send(call).await?;
        skip_if(reply.is(Reason::TooManyRevocations), "the host takes no more revocations today")?;
        reply.expect_status(&[200]).context(Route::Revoke)?;
        let RevokeReply { revocation } = reply.valid()?;
        schema::claims::<RevocationClaims>(&revocation)?;
        let request = serde_json::from_slice(&call.body)?;
        Ok(Revocation::verify(&revocation, &request, self.host.keys())?)
    }

    /// A request that changes nothing, by `agent` for the run's principal.
    fn probe_by(&self, agent: PrivateKey) -> Call {
        let mut call = self.decoy(Route::Read);
        call.set_principal(&self.principal);
        call.set_agent(agent);
        call
    }
}

fn needs_revoking(run: &Session) -> Verdict<()> {
    skip_if(!run.lists(Capability::Revoking), "the host does not list revoking")
}

fn thumbprint(key: &PrivateKey) -> Thumbprint {
    key.public_key().thumbprint()
}
