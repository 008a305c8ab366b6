//! The one table of refusal codes, statuses and reasons (spec §9.2).

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

macro_rules! refusals {
    ($(#[$code_doc:meta] $status:literal $code:ident { $(#[$reason_doc:meta] $reason:ident,)+ })+) => {
        /// The kind of a refusal, which fixes its HTTP status.
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
        #[serde(rename_all = "SCREAMING_SNAKE_CASE")]
        pub enum Code {
            $(#[$code_doc] $code,)+
        }

        impl Code {
            /// The HTTP status that it is sent with.
            pub fn status(self) -> u16 {
                match self {
                    $(Self::$code => $status,)+
                }
            }
        }

        /// Exactly why a request was refused. As text it is in snake case.
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
        #[serde(rename_all = "snake_case")]
        #[non_exhaustive]
        pub enum Reason {
            $($(#[$reason_doc] $reason,)+)+
        }

        impl Reason {
            /// Every reason.
            pub const ALL: &[Self] = &[$($(Self::$reason,)+)+];

            /// The code that it is sent under.
            pub fn code(self) -> Code {
                match self {
                    $($(Self::$reason)|+ => Code::$code,)+
                }
            }
        }
    };
}

refusals! {
    /// The request is not well formed.
    400 InvalidRequest {
        /// The body is not I-JSON of the route's shape.
        InvalidBody,
        /// `SchCP-Version` names another version.
        UnsupportedVersion,
        /// `Idempotency-Key` is not of the allowed form.
        InvalidIdempotencyKey,
        /// The availability window is empty or too long.
        InvalidWindow,
        /// The place is missing, or does not suit the service.
        InvalidPlace,
        /// The meeting contract, or its revision, breaks a rule.
        MeetingInvalid,
        /// An acceptance or its rule does not hold.
        AcceptanceInvalid,
        /// The revocation is of the principal's own key, or ends too soon or too late.
        InvalidRevocation,
    }
    /// The request's signature does not hold.
    401 BadSignature {
        /// A signature header or the agent's key is absent.
        MissingSignature,
        /// A signature header, parameter or component cannot be read.
        MalformedSignature,
        /// No signature's `keyid` is the agent's key.
        KeyMismatch,
        /// `alg` is not `ed25519`.
        UnsupportedAlgorithm,
        /// The signature leaves out something that it must cover.
        UncoveredComponent,
        /// The signature covers a header that is absent.
        MissingComponent,
        /// `created` is more than 300 s from now, or `expires` has passed.
        StaleSignature,
        /// `Content-Digest` is not the body's.
        DigestMismatch,
        /// The signature does not verify.
        InvalidSignature,
        /// The nonce was used before.
        ReplayedNonce,
    }
    /// The mandate does not hold.
    401 MandateInvalid {
        /// The route needs a mandate, and none was sent.
        MandateMissing,
        /// A link is not a well-formed mandate.
        MandateMalformed,
        /// A link's signature does not verify.
        MandateBadSignature,
        /// A link's `iss` is not its signing key, or the root's `sub` is not its `iss`.
        WrongIssuer,
        /// A link is not addressed to this endpoint.
        WrongAudience,
        /// A link's `iat` is more than 60 s ahead.
        MandateNotYetValid,
        /// A link's `exp` has come.
        MandateExpired,
        /// The mandate was given to another agent.
        WrongHolder,
        /// The child does not follow from the root.
        ChainInvalid,
        /// The chain has more than two links.
        ChainTooLong,
        /// The principal has revoked a link's agent, or the host can no longer tell that they have not.
        MandateRevoked,
    }
    /// The host does not allow this party to do this.
    403 NotPermitted {
        /// The host shows its time only to its contacts.
        NotAContact,
        /// A rule answered where the person must.
        PersonRequired,
        /// Only the principal's own key may ask this.
        NotThePrincipal,
    }
    /// The mandate does not cover this kind of action.
    403 MandateScope {
        /// A link lacks the scope.
        ScopeMissing,
    }
    /// The action is outside the mandate's constraints.
    403 MandateLimit {
        /// The mandate is for other bookings.
        BookingLimit,
        /// The mandate is closed on another offer.
        OfferLimit,
        /// The mandate is for other services.
        ServiceLimit,
        /// The slot is outside the mandate's window.
        WindowLimit,
        /// The total is not in the currency of `max_price`.
        CurrencyLimit,
        /// The total is above `max_price`.
        PriceLimit,
    }
    /// The principal must sign this very offer.
    403 OfferApprovalRequired {
        /// The host needs a closed mandate.
        OfferApprovalRequired,
    }
    /// There is no such thing, for this principal.
    404 NotFound {
        /// No such route or host.
        UnknownRoute,
        /// No such service.
        UnknownService,
        /// No such hold.
        UnknownHold,
        /// No such booking.
        UnknownBooking,
    }
    /// The route takes another method.
    405 MethodNotAllowed {
        /// The route takes another method.
        WrongMethod,
    }
    /// The request took too long to arrive.
    408 RequestTimeout {
        /// The body took too long to arrive.
        BodyTooSlow,
    }
    /// The time cannot be had.
    409 SlotUnavailable {
        /// Someone else has it.
        SlotTaken,
        /// The host does not offer that start.
        SlotNotOffered,
    }
    /// The request names other terms than the host's.
    409 ContractMismatch {
        /// The hash is not that of the current offer or contract.
        ContractMismatch,
    }
    /// The booking has changed.
    409 StaleSequence {
        /// `sequence` is not the booking's.
        StaleSequence,
    }
    /// The idempotency key was used for another request.
    409 IdempotencyConflict {
        /// The method, path or body differs.
        IdempotencyConflict,
    }
    /// The hold or booking is not in a state for this.
    409 InvalidState {
        /// The hold or proposal has expired.
        HoldExpired,
        /// The hold was released.
        HoldReleased,
        /// The hold has already become a booking.
        HoldConfirmed,
        /// The booking is still waiting for someone.
        BookingNotFinal,
        /// The booking was cancelled, declined or has lapsed.
        BookingEnded,
        /// The booking's start has passed.
        BookingStarted,
        /// An open-ended booking, or a meeting, cannot be moved this way.
        NotMovable,
        /// There is no change offer to accept.
        NoProposal,
        /// An earlier move is still waiting for the host.
        ChangePending,
        /// Some members have not accepted.
        AwaitingMembers,
        /// The meeting's deadline has passed.
        DeadlinePassed,
    }
    /// What waited for the host did not happen. Sent in webhooks only.
    409 Declined {
        /// The host said no.
        HostDeclined,
        /// The host's deadline passed.
        HostDidNotAnswer,
        /// The booking was cancelled meanwhile.
        BookingCancelled,
    }
    /// The request is too large.
    413 TooLarge {
        /// The body is over its limit.
        BodyTooLarge,
    }
    /// This party has had its share for now.
    429 RateLimited {
        /// Too many requests.
        TooManyRequests,
        /// Too many live holds.
        TooManyHolds,
        /// Too many live bookings.
        TooManyBookings,
        /// Too many new revocations from this address.
        TooManyRevocations,
    }
    /// The host cannot answer now.
    503 Unavailable {
        /// Retry under the same idempotency key.
        TryAgain,
    }
}

serde_plain::derive_display_from_serialize!(Code);
serde_plain::derive_display_from_serialize!(Reason);
serde_plain::derive_fromstr_from_deserialize!(Reason);
