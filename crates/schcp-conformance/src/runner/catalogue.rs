//! The checks: their ids, rules and order, and what each builds on.

use std::pin::Pin;

use conformance_report::Filter;

use super::Verdict;
use super::session::Session;

pub(super) struct Rule {
    pub(super) id: &'static str,
    pub(super) stage: Stage,
    pub(super) text: &'static str,
    /// The check that leaves what this one works on.
    after: Option<&'static str>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Stage {
    Read,
    Book,
    Meet,
}

type Step = fn(&mut Session) -> Pin<Box<dyn Future<Output = Verdict> + Send + '_>>;

impl Rule {
    const fn read(id: &'static str, text: &'static str) -> Self {
        Self { id, stage: Stage::Read, text, after: None }
    }

    pub(super) fn is_needed(&self, only: &Filter) -> bool {
        only.chooses(self.id)
            || rules().any(|later| later.after == Some(self.id) && later.is_needed(only))
    }
}

pub(super) fn rules() -> impl Iterator<Item = &'static Rule> + Clone {
    let steps = STEPS.iter().map(|(rule, _)| rule);
    [&DOCUMENT, &AUTHORIZATION].into_iter().chain(steps).chain([&REFUSALS])
}

pub(super) static DOCUMENT: Rule = Rule::read(
    "discovery.document",
    "§2.1, §3.1: the document is a DiscoveryDocument of 0.4, with an https endpoint and Ed25519 public keys",
);

pub(super) static AUTHORIZATION: Rule = Rule::read(
    "discovery.authorization",
    "§2.2, §2.3: the endpoint is on the host's domain, or the host and its operator name each other",
);

pub(super) static REFUSALS: Rule = Rule {
    // So that there is a refusal to look at.
    after: Some("auth.unsigned"),
    ..Rule::read(
        "refusals.shape",
        "§9.2: every refusal is a Refusal, and a business's has a contact remedy",
    )
};

macro_rules! steps {
    (@after) => { None };
    (@after $id:literal) => { Some($id) };
    ($($stage:ident $id:literal $(after $after:literal)? => $step:ident, $text:literal;)+) => {
        /// The checks that use the endpoint.
        pub(super) static STEPS: &[(Rule, Step)] = &[$((
            Rule { id: $id, stage: Stage::$stage, text: $text, after: steps!(@after $($after)?) },
            |session| Box::pin(session.$step()),
        )),+];
    };
}

steps! {
    Read "availability.signed" => availability_signed,
        "§5.1, §3.1: a signed query gets the slots in its window, priced exactly if the service is, with no money-moving field";
    Read "availability.open-end" => availability_open_end,
        "§4.2, §5.1: an open-ended service's slots have a start, no end, and open_end: true";
    Read "access.contacts" => access_contacts,
        "§7.8, §9.2: a contacts-only host refuses a query with no mandate, and shows no slots";
    Read "auth.unsigned" => auth_unsigned,
        "§3.2, §9: a request with no signature is refused";
    Read "auth.body-tampered" => auth_body_tampered,
        "§3.2: a signature over another body is refused";
    Read "auth.target-uri" => auth_target_uri,
        "§3.2: a signature over another @target-uri is refused";
    Read "auth.key-mismatch" => auth_key_mismatch,
        "§3.2: a signature by another key than SchCP-Agent-Key is refused";
    Read "auth.stale" => auth_stale,
        "§3.2: a signature created 10 minutes ago is refused as stale";
    Read "auth.replay" => auth_replay,
        "§3.2: a signed request is taken once, and refused the second time";
    Book "hold.mandate-limit" after "availability.signed" => hold_mandate_limit,
        "§3.3 (6), §9.2: a hold is refused if max_price is one minor unit below its total, and nothing is held";
    Book "hold.release" after "availability.signed" => hold_release,
        "§5.2, §5.4: a hold can be released, and releasing it again returns it unchanged";
    Book "hold.offer" after "availability.signed" => hold_offer,
        "§5.2: a hold has a signed offer that agrees with it and with the listed slot, and no money-moving field";
    Book "confirm.missing-hash" after "hold.offer" => confirm_missing_hash,
        "§5.3, §3.1: a confirm with no offer_sha256 is refused";
    Book "confirm.wrong-hash" after "hold.offer" => confirm_wrong_hash,
        "§5.3: a confirm that names another offer is refused with the hold's hash, and nothing is booked";
    Book "confirm.approval-required" after "hold.offer" => confirm_approval_required,
        "§5.3, §9.1: where closed_mandate is always, an open mandate is refused, and a closed one then books under the same key";
    Book "confirm.receipt" after "hold.offer" => confirm_receipt,
        "§5.3: a confirm books the held slot, with a signed receipt that states the offer, the consent and the retention";
    Book "idempotency.replay" after "confirm.receipt" => idempotency_replay,
        "§9.1: the same request under the same key gets the same booking, marked as replayed";
    Book "idempotency.conflict" after "confirm.receipt" => idempotency_conflict,
        "§9.1: another body under the same key is refused";
    Book "management.cannot-hold" after "confirm.receipt" => management_cannot_hold,
        "§3.3: a mandate with constraints.bookings cannot hold, even with hold in its scope";
    Book "change.offer-chain" after "confirm.receipt" => change_offer_chain,
        "§5.7: a change offer is signed, is for this booking and the proposed slot, and has the current offer as prev";
    Book "change.stale-sequence" after "change.offer-chain" => change_stale_sequence,
        "§5.7: a change with another sequence than the booking's is refused";
    Book "change.accept" after "change.offer-chain" => change_accept,
        "§5.7: accepting a change moves the booking, with sequence + 1 and a receipt that names the change offer";
    Book "cancel.free" after "confirm.receipt" => cancel_free,
        "§5.6, §7.6: cancelling gives sequence + 1 and a new receipt, and costs and records nothing";
    Meet "meeting.checks" => meeting_checks,
        "§5.12: a person's calendar lists meetings, names its owner in offers, and refuses a contract for another offer or by a stranger";
    Meet "meeting.commit" after "meeting.checks" => meeting_commit,
        "§5.12: a meeting waits, with a receipt that names its contract, until every member has accepted";
}
