//! Checks as rows of data: a valid request, one thing changed, and the answer expected.
//!
//! Each row runs on a decoy, which names a service, hold or booking that does not exist. §9.3
//! looks for those only after the signature, the mandate and the body. So a host that takes the
//! request answers 404, and one that wrongly takes it has still changed nothing.

pub(super) mod bodies;
pub(super) mod mandates;
pub(super) mod requests;
pub(super) mod signatures;

use schcp_types::{Capability, Duration, Reason};
use serde_json::json;

use super::reply::Reply;
use super::request::{Call, Route, fresh_hash, fresh_id, fresh_key};
use super::session::{HOLD_TTL, Session};
use super::verdict::{Context, Verdict, ensure, skip_if};

/// Three base64url segments, which is all that a body's shape asks of a token.
pub(super) const TOKEN_SHAPED: &str = "e30.e30.c2ln";

pub(super) struct Case {
    on: On,
    what: &'static str,
    change: fn(&mut Call),
    expected: Expected,
    is_rare: bool,
}

/// The routes that a row runs on.
#[derive(Clone, Copy)]
pub(super) enum On {
    Every,
    /// Those that need a mandate.
    Mandated,
    Writes,
    Bodies,
    NoBodies,
    /// Those with an id in their path.
    Ids,
    Only(Route),
}

/// For a further form of a fault that another row tries on every route.
pub(super) const QUERY: On = On::Only(Route::Availability);

#[derive(Clone, Copy)]
enum Expected {
    Taken,
    Refused(Reason),
    /// The specification leaves the reason open.
    OneOf(&'static [Reason]),
    /// Any refusal, which may come from a proxy.
    NotTaken,
}

const fn taken(on: On, what: &'static str, change: fn(&mut Call)) -> Case {
    Case { on, what, change, expected: Expected::Taken, is_rare: false }
}

const fn refused(on: On, reason: Reason, what: &'static str, change: fn(&mut Call)) -> Case {
    Case { on, what, change, expected: Expected::Refused(reason), is_rare: false }
}

const fn not_taken(on: On, what: &'static str, change: fn(&mut Call)) -> Case {
    Case { on, what, change, expected: Expected::NotTaken, is_rare: false }
}

const fn either(
    on: On,
    reasons: &'static [Reason],
    what: &'static str,
    change: fn(&mut Call),
) -> Case {
    Case { on, what, change, expected: Expected::OneOf(reasons), is_rare: false }
}

impl Case {
    /// Leaves an unlikely form of a fault to a thorough run, so that a default one stays within
    /// the burst of 1,000 requests that this project's host allows an address.
    const fn rare(self) -> Self {
        Self { is_rare: true, ..self }
    }
}

impl On {
    fn includes(self, route: Route) -> bool {
        match self {
            Self::Every => true,
            Self::Mandated => route != Route::Availability,
            Self::Writes => route.writes(),
            Self::Bodies => route.has_body(),
            Self::NoBodies => !route.has_body(),
            Self::Ids => route.has_id(),
            Self::Only(only) => route == only,
        }
    }
}

impl Session {
    pub(super) async fn run_cases(&mut self, cases: &[Case]) -> Verdict {
        let mut sent = 0;
        let is_thorough = self.is_thorough();
        for case in cases.iter().filter(|case| is_thorough || !case.is_rare) {
            for route in self.routes() {
                if case.on.includes(route) {
                    let call = self.decoy(route).but(case.change);
                    self.try_decoy(&call, case.what, case.expected).await?;
                    sent += 1;
                }
            }
        }
        skip_if(sent == 0 && self.options.dry_run, "--dry-run sends only availability queries")?;
        skip_if(sent == 0, "the host has no route that it applies to")?;
        Ok(format!("{sent} requests"))
    }

    /// The host's routes that the run may use.
    pub(super) fn routes(&self) -> Vec<Route> {
        if self.options.dry_run {
            return vec![Route::Availability];
        }
        let has_meetings = self.lists(Capability::Meetings);
        Route::ALL.into_iter().filter(|route| has_meetings || !route.is_for_meetings()).collect()
    }

    /// A valid request with a mandate, for something that does not exist.
    pub(super) fn decoy(&self, route: Route) -> Call {
        // No slot is likely to start at such a time, and it is after the lead time all the same.
        let start = self.earliest(&self.service) + Duration::seconds(1);
        let body = match route {
            Route::Availability => {
                let to = start + Duration::minutes(1);
                Some(json!({"service_id": self.service.id, "from": start, "to": to}))
            }
            Route::Hold => Some(json!({"service_id": fresh_id(), "start": start, "ttl": HOLD_TTL})),
            Route::Confirm => Some(json!({"offer_sha256": fresh_hash()})),
            Route::Release | Route::Read => None,
            Route::Cancel | Route::List | Route::Revoke => Some(json!({})),
            Route::ChangeOffer => Some(json!({"start": start})),
            Route::Change => Some(json!({"sequence": 0, "offer_sha256": fresh_hash()})),
            Route::Accept => Some(json!({"acceptance": TOKEN_SHAPED})),
            Route::Commit => Some(json!({"contract_sha256": fresh_hash(), "acceptances": []})),
            Route::Revise => Some(json!({"sequence": 0, "meeting": TOKEN_SHAPED})),
        };
        let id = route.has_id().then(|| fresh_id().to_string());
        let mut call = self.call(route, id, body);
        call.is_decoy = true;
        if !self.is_contacts_only() {
            // It leaves the run's own principal the whole of its request rate.
            call.set_principal(&fresh_key());
        }
        call
    }

    pub(super) async fn decoy_is_taken(&mut self, call: &Call, what: &str) -> Verdict<Reply> {
        self.try_decoy(call, what, Expected::Taken).await
    }

    pub(super) async fn decoy_is_refused(
        &mut self,
        call: &Call,
        what: &str,
        reason: Reason,
    ) -> Verdict<Reply> {
        self.try_decoy(call, what, Expected::Refused(reason)).await
    }

    async fn try_decoy(&mut self, call: &Call, what: &str, expected: Expected) -> Verdict<Reply> {
        let label = format!("{} {what}", call.route);
        let mut answer = self.send(call).await;
        // A host may close the connection on a request that it did not read to its end.
        if answer.is_err() && !self.wire.timed_out() {
            answer = self.send(call).await;
        }
        let reply = answer.context(&label)?;
        self.judge(call.route, &reply, expected).context(&label)?;
        Ok(reply)
    }

    /// Whether a decoy got as far as it can.
    pub(super) fn expect_taken(&self, route: Route, reply: &Reply) -> Verdict<()> {
        match route {
            _ if self.left.is_stranger => reply.expect_reason(Reason::NotAContact),
            Route::Availability => reply.expect_status(&[200]),
            Route::Hold => reply.expect_reason(Reason::UnknownService),
            Route::Confirm | Route::Release => reply.expect_reason(Reason::UnknownHold),
            _ => reply.expect_reason(Reason::UnknownBooking),
        }
    }

    fn judge(&self, route: Route, reply: &Reply, expected: Expected) -> Verdict<()> {
        match expected {
            Expected::Taken => self
                .expect_taken(route, reply)
                .context("which is valid, and should get as far as any other"),
            Expected::Refused(reason) => reply.expect_reason(self.as_given_here(reason)),
            Expected::OneOf(reasons) => {
                let reasons: Vec<_> = reasons.iter().map(|&it| self.as_given_here(it)).collect();
                reply.expect_any_of(&reasons)
            }
            Expected::NotTaken => {
                let answer = reply.summary();
                ensure(!reply.status.is_success(), format_args!("expected a refusal, got {answer}"))
            }
        }
    }

    /// §7.8: a contacts-only host gives one answer to every mandate that proves no principal.
    fn as_given_here(&self, reason: Reason) -> Reason {
        use Reason::*;
        match reason {
            MandateMissing | MandateMalformed | MandateBadSignature | WrongIssuer
            | ChainInvalid | ChainTooLong | WrongHolder
                if self.is_contacts_only() =>
            {
                NotAContact
            }
            _ => reason,
        }
    }
}
