//! The checks that go beyond the promises to a live host.
//!
//! Those that wait come first, so that a host's request rate has recovered for the races. Those
//! that move the clock far come last.

use super::table;
use crate::runner::checks::{
    calendar, expiry, extensions, hold, listing, meeting_life, owner, race, revoking, several,
};

table! {
    Thorough Book "expiry.hold" ["4.4", "5.4"] after "availability.signed" => steps(expiry::hold),
        "At `expires_at` a hold cannot be confirmed, its slot is free, and a release returns it `expired`";
    Thorough Book "expiry.spares-the-rest" ["4.4", "9.1"] after "availability.signed"
        => steps(expiry::spares_the_rest),
        "A hold's `expires_at` does nothing to its booking, its release or its stored answers";
    Thorough Hold "expiry.mandate" ["3.3"] => steps(expiry::mandate),
        "A mandate that was taken before its `exp` is refused after it";
    Thorough Hold "revoking.ends" ["10.3"] => steps(revoking::ends),
        "A revocation ends at its `until`";

    Thorough Admitted "race.nonce" ["3.2"] => steps(race::nonce),
        "Of copies of one signed request that arrive together, one is taken";
    Thorough Book "race.slot" ["4.1", "5.2"] after "availability.signed" => steps(race::slot),
        "Of guests who ask for a slot's last place together, one gets it";
    Thorough Book "race.idempotency-key" ["9.1"] after "availability.signed" => steps(race::key),
        "Requests that arrive together under one key have one effect and one answer";
    Thorough Book "race.confirm" ["4.4", "5.3"] after "availability.signed" => steps(race::confirm),
        "Of confirms and releases of one hold that arrive together, one has an effect";
    Thorough Book "race.change" ["4.4", "5.7"] after "availability.signed" => steps(race::change),
        "Changes, or cancels, that arrive together add one to the sequence";
    Thorough Book "race.move-and-hold" ["4.1", "5.7"] after "availability.signed"
        => steps(race::move_and_hold),
        "Of a change offer and a hold for a slot's last place, one gets it";

    Thorough Book "hold.longest" ["5.2"] after "availability.signed" => steps(hold::longest),
        "A hold with a longer `ttl`, or none, lasts for `max_hold`";
    Thorough Hold "hold.too-soon" ["4.1", "5.1"] => steps(hold::too_soon),
        "A start in the past or inside the notice cannot be held, and the soonest that is listed can";
    Thorough Book "change.too-soon" ["4.1", "5.7"] after "availability.signed"
        => steps(several::move_too_soon),
        "A booking cannot be moved into the past or inside the notice";
    Thorough Book "calendar.capacity" ["4.1"] after "availability.signed" => steps(calendar::capacity),
        "A slot can be held until it leaves the list, and a release frees one place";
    Thorough Book "calendar.proposal-kept" ["5.7", "4.1"] after "calendar.held"
        => steps(several::proposal_keeps_slot),
        "Nobody can hold either slot of a change offer until the booking is cancelled";
    Thorough Book "confirm.consent" ["5.3", "7.1"] after "availability.signed"
        => steps(several::consent),
        "`consent` is `offer` under a closed root at any host, and follows the mandate of each move";
    Thorough Book "change.second-move" ["5.7", "4.4"] after "availability.signed"
        => steps(several::second_move),
        "A booking can move again and again, and each move frees one slot and adds one to the sequence";
    Thorough Book "change.overlapping-move" ["5.7"] after "availability.signed"
        => steps(several::overlapping_move),
        "After a move into a slot that overlaps its old one, a booking keeps exactly its new time";
    Thorough Book "booking.two-at-once" ["5", "8"] after "calendar.held" => steps(several::two_bookings),
        "A guest's two bookings share no mandate, slot, change offer or cancellation";
    Thorough Hold "booking.every-service" ["5.3", "4.2", "4.3"] => steps(several::every_service),
        "Each service can be booked, and moved unless it is open-ended";
    Thorough Book "event.clock-change" ["4.5"] after "availability.signed"
        => steps(several::clock_change),
        "An event after the zone's next clock change has the local time of its own date";
    Thorough Book "quota.holds" ["8", "9.1", "9.3"] after "availability.signed"
        => steps(several::hold_quota),
        "A quota of holds is checked after the mandate and before the slot, is not stored, and is freed by a release";
    Thorough Book "quota.bookings" ["8", "9.1"] after "availability.signed"
        => steps(several::booking_quota),
        "A quota of bookings is not stored, and is freed by a cancel";

    Thorough Book "listing.pages" ["10.2"] after "availability.signed" => steps(listing::pages),
        "Pages keep to their `limit`, and between them have each live hold and booking once";
    Thorough Book "revoking.agent" ["10.3"] after "availability.signed" => steps(revoking::agent),
        "A revoked agent is refused before its scope or a stored answer counts, and its booking stands";
    Thorough Hold "revoking.children" ["10.3"] => steps(revoking::children),
        "A mandate is refused if either link's agent is revoked";
    Thorough Hold "revoking.others" ["10.3"] => steps(revoking::others),
        "A revocation touches no other agent and no other principal";
    Thorough Hold "revoking.by-agent" ["10.1"] => steps(revoking::by_an_agent),
        "An agent can revoke nothing, whatever its mandate";
    Thorough Hold "revoking.invalid" ["10.3"] => steps(revoking::invalid),
        "A revocation that has ended, is too long or is of the principal's own key is refused";
    Thorough Hold "revoking.again" ["10.3", "10.1"] => steps(revoking::again),
        "Revoking again keeps the later `until`, even under the same idempotency key";
    Thorough Book "details.advisory" ["10.4"] after "availability.signed"
        => steps(extensions::details_advisory),
        "A host that asks for a guest's details books without them";

    Thorough Write "meeting.waits" ["5.12", "5.6"] => steps(meeting_life::waits),
        "A meeting waits with its deadline as `answer_by`, cannot be changed, and can be cancelled";
    Thorough Write "meeting.acceptances" ["5.12"] => steps(meeting_life::acceptances),
        "A commit needs one valid yes to this contract from each person asked, and no other";
    Thorough Write "meeting.rules" ["7.9", "5.12"] => steps(meeting_life::rules),
        "A rule's yes counts only if the rule covers the meeting and the contract does not ask for the person";
    Thorough Write "meeting.revise-waiting" ["5.12"] => steps(meeting_life::revise_waiting),
        "A meeting that waits takes a valid revision at once, and no other";
    Thorough Write "meeting.revise-confirmed" ["5.12"] => steps(meeting_life::revise_confirmed),
        "A confirmed meeting stands until its revision is committed, and a revision can be withdrawn";
    Thorough Write "meeting.owner-accepts" ["5.12", "5.8"] => steps(meeting_life::owner_accepts),
        "The owner's own yes, and nobody else's, makes a meeting `tentative`";
    Thorough Write "meeting.owner-declines" ["5.12", "5.8"] => steps(meeting_life::owner_declines),
        "A meeting that the owner declines has ended";

    Thorough Admitted "expiry.nonce" ["3.2"] => steps(expiry::nonce),
        "A nonce is kept for as long as its request would be fresh";
    Thorough Write "meeting.deadline" ["5.12", "5.8"] => steps(meeting_life::deadline),
        "A meeting that is not committed lapses at its deadline";
    Thorough Write "meeting.revision-fails" ["5.12", "5.8"] => steps(meeting_life::revision_fails),
        "A revision that is declined, lapses or names an expired offer leaves a confirmed meeting as it was";

    Thorough Book "owner.approves" ["5.9", "5.8"] after "availability.signed" => steps(owner::approves),
        "A booking that the host approves is confirmed, and the guest is told";
    Thorough Book "owner.declines" ["5.9", "5.8"] after "availability.signed" => steps(owner::declines),
        "A booking that the host declines has ended and frees its slot, and the guest is told";
    Thorough Book "owner.is-silent" ["5.9", "5.8", "5.5"] after "availability.signed"
        => steps(owner::is_silent),
        "A booking that is not answered lapses at `answer_by`, and the guest is told";
    Thorough Book "owner.cancels" ["4.4", "5.8"] after "availability.signed" => steps(owner::cancels),
        "A booking that the host cancels frees its slot, and the guest is told";
    Thorough Book "owner.move-waits" ["5.7"] after "availability.signed" => steps(owner::move_waits),
        "A move that waits moves nothing, keeps both slots, and blocks another with `change_pending`";
    Thorough Book "owner.approves-move" ["5.7", "5.8"] after "availability.signed"
        => steps(owner::approves_move),
        "A move that the host approves is made, and the guest is told";
    Thorough Book "owner.declines-move" ["5.7", "5.8"] after "availability.signed"
        => steps(owner::declines_move),
        "A declined move leaves the booking in place with `change_refused`, and the guest is told";
    Thorough Book "owner.is-silent-on-move" ["5.7", "5.8"] after "availability.signed"
        => steps(owner::is_silent_on_move),
        "A move that is not answered lapses with `host_did_not_answer`, and the guest is told";
    Thorough Book "owner.drops-move" ["5.7", "5.8"] after "availability.signed"
        => steps(owner::drops_move),
        "Cancelling a booking drops its waiting move, and the guest is told of both";
    Thorough Book "webhook.signature" ["5.8"] after "availability.signed"
        => steps(owner::webhook_signature),
        "A webhook is signed over its URL by a key of the discovery document";
    Thorough Book "webhook.retry" ["5.8"] after "availability.signed" => steps(owner::webhook_retry),
        "A webhook is sent again for a day with the same body and a new signature, until a 2xx";

    Thorough Book "expiry.proposal" ["5.7"] after "availability.signed" => steps(expiry::proposal),
        "At `expires_at` a change offer cannot be accepted, and its slot is free";
    Thorough Hold "expiry.stored-answer" ["9.1", "7.5"] => steps(expiry::stored_answer),
        "A stored answer is kept for 24 to 48 hours";
    Thorough Book "expiry.notice" ["5.1", "5.2"] after "availability.signed"
        => steps(expiry::at_the_start),
        "A slot can be held until its notice runs out, and not after";
    Thorough Book "expiry.started" ["5.7", "5.6"] after "availability.signed" => steps(expiry::started),
        "A booking that has started cannot be moved, and can be cancelled";
    Thorough Book "expiry.hold-erased" ["7.5"] after "availability.signed"
        => steps(expiry::hold_erased),
        "A hold is unknown two days after its end";
    Thorough Book "expiry.retention" ["7.5"] after "availability.signed" => steps(expiry::retention),
        "A booking can be read for its retention after it ends, and is then unknown";
}
