//! The checks that follow one booking from its hold to its cancellation.

use super::table;
use crate::runner::checks::{
    auth, booking, calendar, cancel, change, confirm, extensions, hold, idempotency, limits,
    listing, meeting,
};

table! {
    Core Book "hold.mandate-limit" ["3.3", "9.2"] after "availability.signed"
        => steps(hold::mandate_limit),
        "A hold is refused if `max_price` is one minor unit below its total, and nothing is held";
    Core Book "hold.release" ["5.2", "5.4"] after "availability.signed" => steps(hold::release),
        "A hold can be released, and releasing it again returns it unchanged";
    Default Book "hold.limits" ["3.3"] after "availability.signed" => steps(limits::at_hold),
        "A hold just outside any constraint of either link is refused, with that constraint's reason";
    Default Book "hold.limits-order" ["3.3"] after "availability.signed" => steps(limits::order),
        "Every link's `bookings` is checked first, then the root and the child, each in the table's order";
    Default Book "hold.within-limits" ["3.3"] after "availability.signed"
        => steps(limits::exactly_at_hold),
        "A hold exactly at its limits is granted, and limits on terms do not bind a release";
    Default Book "hold.length" ["5.2"] after "availability.signed" => steps(hold::length),
        "A hold lasts for its `ttl`, rounded down to a whole second, and for at least one";
    Default Book "hold.listed-starts" ["4.1", "3.1"] after "availability.signed"
        => steps(hold::listed_starts),
        "A listed slot can be held, at the bounds of an opening or of the horizon, and at any UTC offset";
    Default Book "hold.unlisted-starts" ["4.1", "5.2"] after "availability.signed"
        => steps(hold::unlisted_starts),
        "A start that is between steps, out of hours or beyond the horizon is refused";
    Default Hold "hold.every-service" ["5.2", "3.3", "4.2"] => steps(hold::every_service),
        "Each service can be held, and is compared with a mandate by its own length and price";
    Default Hold "hold.place" ["4.3"] => steps(hold::place),
        "A place that does not suit the service's `location` is `invalid_place`";
    Default Book "hold.order" ["5.2", "9.3"] after "availability.signed" => steps(hold::order),
        "A hold is refused for its service, its place, its mandate's limits and its slot, in that order";
    Default Book "hold.two-at-once" ["8", "5.2"] after "availability.signed"
        => steps(hold::two_at_once),
        "A principal can keep two holds, and each has its own hash and its own end";
    Default Book "hold.released-is-final" ["4.4", "5.3"] after "availability.signed"
        => steps(hold::released_is_final),
        "Confirming a released hold is `hold_released`, whatever the hash";
    Default Book "ownership.next-agent" ["5"] after "availability.signed" => steps(hold::next_agent),
        "A hold belongs to its principal, whose next agent can release it";
    Default Book "idempotency.hold" ["9.1"] after "availability.signed" => steps(idempotency::hold),
        "A repeated hold or release gets its first answer, under any mandate, and has no second effect";
    Default Book "idempotency.refusals" ["9.1"] after "availability.signed"
        => steps(idempotency::refusals),
        "A refusal after the key is looked up is stored, unless it is a 401 or a 403";
    Default Book "calendar.held" ["4.1", "4.4"] after "availability.signed" => steps(calendar::held),
        "Beside a hold, a slot can be held exactly if it is listed, and is otherwise `slot_taken`";
    Default Book "calendar.overlap" ["4.1"] after "availability.signed" => steps(calendar::overlap),
        "Of two slots that overlap, each is in the other's way, or neither is";
    Default Book "calendar.released" ["4.4", "5.4"] after "availability.signed"
        => steps(calendar::released),
        "A release frees all that its hold took, once";
    Default Write "meeting.contract" ["5.12"] => steps(meeting::contract),
        "A contract that breaks a rule, names other terms or is past its deadline books nothing";

    Core Book "hold.offer" ["5.2"] after "availability.signed" => steps(hold::offer),
        "A hold has a signed offer that agrees with it and with the listed slot, and no money-moving field";
    Core Book "confirm.missing-hash" ["5.3", "3.1"] after "hold.offer" => steps(confirm::missing_hash),
        "A confirm with no `offer_sha256` is refused";
    Core Book "confirm.wrong-hash" ["5.3"] after "hold.offer" => steps(confirm::wrong_hash),
        "A confirm that names another offer is refused with the hold's hash, and nothing is booked";
    Default Book "confirm.order" ["5.3", "9.3"] after "hold.offer" => steps(confirm::order),
        "The whole hash is compared, and before the mandate's limits";
    Default Book "confirm.limits" ["3.3", "5.3"] after "hold.offer" => steps(limits::at_confirm),
        "A confirm just outside any constraint is refused, even under a closed mandate, and the hold stays";
    Default Book "confirm.no-meetings" ["5.12"] after "hold.offer" => steps(confirm::no_meetings),
        "A host that does not list `meetings` refuses a confirm that has a contract";
    Default Book "ownership.hold" ["5"] after "hold.offer" => steps(hold::ownership),
        "To another principal a hold is `unknown_hold`, even through the same agent";
    Default Book "hold.untouched" ["5", "3.3"] after "hold.offer" => steps(hold::untouched),
        "A confirm or release that is forged, or is not within its mandate, leaves the hold alone";
    Default Book "confirm.child-not-closed" ["7.1", "5.3"] after "hold.offer"
        => steps(confirm::child_is_not_closed),
        "A child that names the offer does not make a mandate closed";
    Core Book "confirm.approval-required" ["5.3", "9.1"] after "hold.offer"
        => steps(confirm::approval_required),
        "Where `closed_mandate` is `always`, an open mandate is refused, and a closed one then books under the same key";
    Core Book "confirm.receipt" ["5.3"] after "hold.offer" => steps(confirm::receipt),
        "A confirm books the held slot, with a signed receipt that states the offer, the consent and the retention";
    Core Book "idempotency.replay" ["9.1"] after "confirm.receipt" => steps(idempotency::replay),
        "The same request under the same key gets the same booking, marked as replayed";
    Core Book "idempotency.conflict" ["9.1"] after "confirm.receipt" => steps(idempotency::conflict),
        "Another body under the same key is refused";
    Default Book "idempotency.authenticated" ["9.1", "9.3"] after "confirm.receipt"
        => steps(idempotency::after_authentication),
        "A stored answer is given only for a new signature and a valid mandate of its principal";
    Default Book "confirm.policy" ["5.9", "2.1"] after "confirm.receipt"
        => steps(confirm::follows_policy),
        "A booking waits exactly if `policies.approval` is `host`";
    Default Book "confirm.only-once" ["5.3", "5.4"] after "confirm.receipt"
        => steps(confirm::only_once),
        "Confirming or releasing a confirmed hold is `hold_confirmed`";
    Default Book "booking.read" ["5.5", "3.3"] after "confirm.receipt" => steps(booking::read),
        "A booking reads as it was confirmed, to any agent of its principal and with any scope";
    Default Book "listing.own" ["10.2"] after "confirm.receipt" => steps(listing::own),
        "A principal's list is signed, and has their booking with its agent, and nobody else's";
    Default Book "listing.agent" ["10.1"] after "confirm.receipt" => steps(listing::by_an_agent),
        "An agent gets no list, whatever its mandate";
    Default Book "calendar.booked" ["4.1", "4.4"] after "confirm.receipt", "calendar.held"
        => steps(calendar::booked),
        "A booking keeps its slot as its hold did";
    Core Book "management.cannot-hold" ["3.3"] after "confirm.receipt"
        => steps(booking::management_cannot_hold),
        "A mandate with `constraints.bookings` cannot hold, even with `hold` in its scope";
    Default Book "booking.not-final" ["5.7", "5.9"] after "confirm.receipt" => steps(booking::not_final),
        "A booking that waits cannot be moved";
    Default Book "booking.not-a-meeting" ["5.12"] after "confirm.receipt"
        => steps(booking::not_a_meeting),
        "A booking that is no meeting cannot be committed or revised";

    Default Book "change.no-proposal" ["5.7"] after "confirm.receipt" => steps(change::no_proposal),
        "A change with no change offer is `no_proposal`, once its sequence is right";
    Default Book "change.offer-limits" ["3.3", "5.7"] after "confirm.receipt"
        => steps(limits::at_change_offer),
        "A change offer whose new terms are just outside any constraint is refused";
    Default Book "change.unlisted-starts" ["4.1", "5.7"] after "confirm.receipt"
        => steps(change::unlisted_starts),
        "There is no change offer for the booking's own start, or for one that is not listed";
    Default Book "change.taken" ["5.7"] after "confirm.receipt" => steps(change::taken),
        "There is no change offer for a slot that is held, even by the same guest";
    Default Book "change.overlap" ["5.7"] after "confirm.receipt" => steps(change::overlap),
        "A booking's own time does not stand in the way of its move";
    Default Book "change.replaces" ["5.7"] after "confirm.receipt" => steps(change::replaces),
        "A new change offer releases the one before, which can no longer be accepted";
    Core Book "change.offer-chain" ["5.7"] after "confirm.receipt" => steps(change::offer_chain),
        "A change offer is signed, is for this booking and the proposed slot, and has the current offer as `prev`";
    Core Book "change.stale-sequence" ["5.7"] after "change.offer-chain"
        => steps(change::stale_sequence),
        "A change with another sequence than the booking's is refused";
    Default Book "change.offer-moves-nothing" ["5.7", "4.4"] after "change.offer-chain"
        => steps(change::offer_moves_nothing),
        "A change offer leaves the booking as it is";
    Default Book "calendar.proposed" ["5.7", "4.1"] after "change.offer-chain", "calendar.held"
        => steps(calendar::both_kept),
        "During a change offer, both slots are kept";
    Default Book "idempotency.change-offer" ["9.1"] after "change.offer-chain"
        => steps(idempotency::change_offer),
        "A repeated change offer gets the first proposal";
    Default Book "change.not-a-hold" ["5.4"] after "change.offer-chain" => steps(change::not_a_hold),
        "A change offer's `hold_id` cannot be confirmed or released";
    Default Book "change.wrong-hash" ["5.7", "9.3"] after "change.offer-chain"
        => steps(change::wrong_hash),
        "A change is refused for its sequence, then its hash, each with the right one in `details`";
    Default Book "change.limits" ["3.3", "5.7"] after "change.offer-chain" => steps(limits::at_change),
        "A change whose new terms are just outside any constraint is refused";
    Default Book "change.approval-required" ["5.7", "7.1"] after "change.offer-chain"
        => steps(change::approval_required),
        "Where `closed_mandate` is `always`, a move needs a closed root too";
    Default Book "ownership.booking" ["5"] after "change.offer-chain" => steps(booking::ownership),
        "To another principal a booking is `unknown_booking` on every route, even through the same agent";
    Default Book "booking.untouched" ["5", "3.3"] after "change.offer-chain"
        => steps(booking::untouched),
        "A request that is forged, or is not within its mandate, leaves the booking alone";
    Default Book "change.refusal-keeps-offer" ["5", "5.7"] after "change.offer-chain"
        => steps(change::refusal_keeps_offer),
        "A refused request leaves the open change offer alone";
    Core Book "change.accept" ["5.7"] after "change.offer-chain" => steps(change::accept),
        "Accepting a change moves the booking, with `sequence` + 1 and a receipt that names the change offer";
    Default Book "change.saved" ["5.7", "5.5"] after "change.accept" => steps(change::saved),
        "A move reads back, and its offer cannot be accepted again";
    Default Book "calendar.moved" ["5.7"] after "change.accept", "calendar.held"
        => steps(calendar::moved),
        "After a move, the old slot is free and the new one kept";
    Default Book "idempotency.change" ["9.1"] after "change.accept" => steps(idempotency::change),
        "A repeated change gets its first answer, and moves nothing";
    Default Book "change.next-offer" ["5.7"] after "change.accept" => steps(change::next_offer),
        "After a move, a change offer has the new sequence, and the accepted one as `prev`";

    Default Book "cancel.stale-sequence" ["5.6"] after "change.accept"
        => steps(cancel::stale_sequence),
        "A cancel with an earlier or a later sequence is refused";
    Core Book "cancel.free" ["5.6", "7.6"] after "confirm.receipt" => steps(cancel::free),
        "Cancelling gives `sequence` + 1 and a new receipt, and costs and records nothing";
    Default Book "cancel.waiting" ["5.6", "4.4"] after "confirm.receipt" => steps(cancel::waiting),
        "A booking that waits is cancelled in the same way";
    Default Book "cancel.saved" ["5.6", "5.5"] after "cancel.free", "cancel.waiting"
        => steps(cancel::saved),
        "A cancel reads back, and cancelling again returns the booking unchanged";
    Default Book "cancel.is-final" ["4.4", "5.7"] after "cancel.free", "change.next-offer"
        => steps(cancel::is_final),
        "A cancelled booking cannot be moved, or confirmed again";
    Default Book "idempotency.cancel" ["9.1"] after "cancel.free", "cancel.waiting"
        => steps(idempotency::cancel),
        "A repeated cancel gets its first answer, and so does the confirm before it";
    Default Book "calendar.cancelled" ["4.4", "5.6"] after "cancel.free", "change.next-offer"
        => steps(calendar::cancelled),
        "A cancel frees the booking's slot and that of its change offer";
    Default Book "listing.ended" ["10.2"] after "cancel.free", "cancel.waiting" => steps(listing::ended),
        "A cancelled booking is listed among `all`, and not among `not_ended`";

    Default Write "extension.routes" ["10.1"] => steps(extensions::routes),
        "A host has `/list` and `/revoke` exactly if it lists their extensions";
    Default Read "details.published" ["10.4"] => steps(extensions::details_published),
        "A host that lists `guest_details` has `asks_for`";

    Core Write "meeting.checks" ["5.12"] => steps(meeting::checks),
        "A person's calendar lists meetings, names its owner in offers, and refuses a contract for another offer or by a stranger";
    Core Write "meeting.commit" ["5.12"] after "meeting.checks" => steps(meeting::commit),
        "A meeting waits, with a receipt that names its contract, until every member has accepted";
    Default Read "nonce.kept" ["3.2"] after "auth.replay" => steps(auth::nonce_kept),
        "A nonce is still refused after all the run's other requests";
}
