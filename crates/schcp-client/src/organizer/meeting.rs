//! What an organizer keeps of a meeting. It is stored as JSON, so its members are a stored format.

use std::fmt;

use canonical_jose::UnverifiedJws;
use schcp_contracts::Contract;
use schcp_types::{
    Approved, BookingId, ContractToken, Endpoint, HoldId, HttpsUrl, Label, Money, ReceiptClaims,
    Timestamp, Token,
};
use serde::{Deserialize, Serialize};

use crate::{Error, MeetingError};

/// A meeting across its calendars.
///
/// Store it before the first [`advance`](crate::Organizer::advance) of each contract, and after
/// every call. Any copy stored since then is enough to resume from.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Meeting {
    pub(super) stage: Stage,
    pub(super) setback: Option<Setback>,
    /// The one with the highest revision, whatever became of it.
    pub(super) latest: ContractToken,
    /// The last that was committed everywhere.
    pub(super) agreed: Option<ContractToken>,
    pub(super) approved: Approved,
    pub(super) calendars: Vec<Calendar>,
}

impl Meeting {
    /// Where it stands as a whole.
    pub fn stage(&self) -> Stage {
        self.stage
    }

    /// Why the latest contract was given up.
    pub fn setback(&self) -> Option<&Setback> {
        self.setback.as_ref()
    }

    /// The terms that are being asked about or, if there are none, those last agreed.
    ///
    /// # Errors
    /// If the stored contract does not verify.
    pub fn contract(&self) -> Result<Contract, Error> {
        match self.stage {
            Stage::Asking => open(&self.latest),
            _ => self.standing_contract(),
        }
    }

    /// Whether earlier terms stand while the members are asked about new ones.
    pub fn is_being_revised(&self) -> bool {
        self.stage == Stage::Asking && self.agreed.is_some()
    }

    /// The terms that were last committed everywhere.
    ///
    /// # Errors
    /// If the stored contract does not verify.
    pub fn agreed(&self) -> Result<Option<Contract>, Error> {
        self.agreed.as_ref().map(open).transpose()
    }

    /// Its calendars, as last seen.
    pub fn calendars(&self) -> &[Calendar] {
        &self.calendars
    }

    /// Why the terms that are being asked about cannot come about, as the calendars were last seen.
    /// The next [`advance`](crate::Organizer::advance) gives them up.
    pub fn obstacle(&self, now: Timestamp) -> Option<Setback> {
        let is_committed =
            self.calendars.iter().all(|calendar| calendar.state == CalendarState::Confirmed);
        if self.stage != Stage::Asking || is_committed {
            return None;
        }
        let is_late = open(&self.latest).is_ok_and(|latest| now >= latest.claims().deadline);
        self.setback.clone().or_else(|| super::advance::setback(&self.calendars, is_late))
    }

    /// Whether no calendar has gone its own way since it was settled.
    pub fn is_whole(&self) -> bool {
        self.calendars.iter().all(|calendar| match calendar.state {
            CalendarState::Refused(_) => false,
            CalendarState::Cancelled => self.stage != Stage::Confirmed,
            _ => true,
        })
    }

    /// The terms that were last agreed or, if none were, those asked about.
    ///
    /// # Errors
    /// If the stored contract does not verify.
    pub fn standing_contract(&self) -> Result<Contract, Error> {
        open(self.agreed.as_ref().unwrap_or(&self.latest))
    }

    /// Whether it may keep some time after `now`.
    pub fn is_to_come(&self, now: Timestamp) -> bool {
        let mut contracts = [self.standing_contract(), self.contract()].into_iter().flatten();
        self.stage != Stage::Cancelled
            && contracts.any(|contract| now < contract.claims().slot.end_or_start())
    }

    /// When the calendar that has been silent longest was last heard. `None` if one never was.
    pub fn heard_at(&self) -> Option<Timestamp> {
        self.calendars.iter().map(Calendar::heard_at).min().flatten()
    }

    /// Decides to cancel everywhere. Store this, then [`advance`](crate::Organizer::advance).
    pub fn call_off(&mut self) {
        if !self.is_off() {
            self.stage = Stage::Cancelling;
            self.setback = None;
        } else if !self.unreachable().is_empty() {
            self.stage = Stage::Cancelling;
        }
    }

    /// Whether it is cancelled, or is being.
    pub fn is_off(&self) -> bool {
        matches!(self.stage, Stage::Cancelling | Stage::Cancelled)
    }

    /// Whether it waits for an [`advance`](crate::Organizer::advance). A cancellation stops
    /// mattering once the meeting's time has passed.
    pub fn needs_advancing(&self, now: Timestamp) -> bool {
        match self.stage {
            Stage::Asking => true,
            Stage::Cancelling => self.is_to_come(now),
            Stage::Confirmed | Stage::Cancelled => false,
        }
    }
}

pub(super) fn open(token: &ContractToken) -> Result<Contract, Error> {
    Contract::verify(token).map_err(|refusal| MeetingError::Invalid(refusal).into())
}

/// Where a meeting stands as a whole.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    /// It waits for a member or a host. Advance it again before its deadline.
    Asking,
    /// It was committed at every calendar.
    Confirmed,
    /// It is off, and some calendar has yet to hear so. Advance it again.
    Cancelling,
    /// It is off at every calendar, except any that refuses to hear from the organizer, or that
    /// it was [closed](Meeting::close) on.
    Cancelled,
}

impl Stage {
    /// Whether the organizer has nothing left to do.
    pub fn is_settled(self) -> bool {
        matches!(self, Self::Confirmed | Self::Cancelled)
    }
}

/// Why a contract was given up.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "from", rename_all = "snake_case")]
pub enum Setback {
    /// Its deadline came first.
    Deadline,
    /// One calendar would not have it.
    Member {
        /// The calendar's name.
        name: Label,
        /// What it showed.
        state: CalendarState,
    },
}

impl fmt::Display for Setback {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Deadline => {
                f.write_str("the deadline came before every calendar was seen to confirm")
            }
            Self::Member { name, state } => write!(f, "{name} {state}"),
        }
    }
}

/// One member's calendar.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Calendar {
    /// What its host calls itself.
    pub name: Label,
    /// Its endpoint.
    pub endpoint: Endpoint,
    /// What it last showed.
    pub state: CalendarState,
    /// Its last receipt.
    pub receipt: Option<Token>,
    pub(super) source: HttpsUrl,
    pub(super) hold_id: HoldId,
    pub(super) booking_id: Option<BookingId>,
    /// Each offer that the organizer agreed to, oldest first.
    pub(super) offers: Vec<Token>,
    /// That of the offer that the latest contract names.
    pub(super) total: Option<Money>,
    /// Whether it has taken the latest contract.
    pub(super) has_latest: bool,
    /// Whether a receipt has shown its booking ended.
    pub(super) has_ended: bool,
    /// Its owner's yes to the latest contract.
    pub(super) acceptance: Option<Token>,

    // Release 0.1.0 wrote none of the members below.
    /// Whether its owner, and not the organizer, ended its part.
    #[serde(default)]
    pub(super) has_left: bool,
    /// The mandate of the agent that is trusted with the meeting.
    pub(super) mandate: Option<Token>,
}

impl Calendar {
    /// When its last receipt, which was verified as it came, was signed.
    fn heard_at(&self) -> Option<Timestamp> {
        let receipt = UnverifiedJws::parse(self.receipt.as_ref()?.as_str()).ok()?;
        let claims: ReceiptClaims =
            canonical_jose::from_slice(receipt.unverified_payload()).ok()?;
        Some(claims.iat.instant())
    }
}

/// What one calendar shows.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "is", content = "cause", rename_all = "snake_case")]
pub enum CalendarState {
    /// It keeps the time, and has not been sent the contract.
    Held,
    /// Its owner has not answered.
    Asked,
    /// It has said yes.
    Accepted,
    /// It is final there.
    Confirmed,
    /// Its owner said no.
    Declined,
    /// The deadline came there.
    Lapsed,
    /// It keeps no time.
    Cancelled,
    /// It refused for good, for this cause.
    Refused(String),
    /// It gave no usable answer, for this cause, and is worth asking again.
    Unreachable(String),
}

impl fmt::Display for CalendarState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Held => f.write_str("holds the time"),
            Self::Asked => f.write_str("has not answered"),
            Self::Accepted => f.write_str("has accepted"),
            Self::Confirmed => f.write_str("has confirmed"),
            Self::Declined => f.write_str("declined"),
            Self::Lapsed => f.write_str("let it lapse"),
            Self::Cancelled => f.write_str("has it cancelled"),
            Self::Refused(cause) => write!(f, "refused: {cause}"),
            Self::Unreachable(cause) => write!(f, "could not be reached: {cause}"),
        }
    }
}
