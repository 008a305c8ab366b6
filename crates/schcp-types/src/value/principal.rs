//! Who is speaking.

use std::fmt;
use std::str::FromStr;

use canonical_jose::Thumbprint;

use super::{HostId, InvalidValue};
use crate::{Refusal, require};

const KEY_URN: &str = "urn:ietf:params:oauth:jwk-thumbprint:sha-256:";
const HOST_URN: &str = "urn:schcp:host:";
const THUMBPRINT: &str = "[A-Za-z0-9_-]{42}[AEIMQUYcgkosw048]";

/// The holder of a key, named by its RFC 9278 thumbprint URI.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct PrincipalId(pub Thumbprint);

impl PrincipalId {
    /// Checks that `signer` is this principal's own key, and not an agent's (spec §10.1).
    ///
    /// # Errors
    ///
    /// `not_the_principal` for any other key.
    pub fn check_is(self, signer: Thumbprint) -> Result<(), Refusal> {
        require!(
            self.0 == signer,
            NotThePrincipal,
            "only the person's own key can ask this, and no mandate lets an agent"
        );
        Ok(())
    }
}

impl FromStr for PrincipalId {
    type Err = InvalidValue;

    fn from_str(text: &str) -> Result<Self, InvalidValue> {
        let thumbprint = text.strip_prefix(KEY_URN).and_then(|rest| rest.parse().ok());
        thumbprint
            .map(Self)
            .ok_or_else(|| InvalidValue::expected(format!("a principal id: {KEY_URN}THUMBPRINT")))
    }
}

impl fmt::Display for PrincipalId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{KEY_URN}{}", self.0)
    }
}

as_text!(PrincipalId, { "pattern": format!("^{KEY_URN}{THUMBPRINT}$") });

/// How a meeting's contract names a member.
#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum MemberName {
    /// A person, by principal id.
    Person(PrincipalId),
    /// A business, as `urn:schcp:host:ID`.
    Business(HostId),
}

impl FromStr for MemberName {
    type Err = InvalidValue;

    fn from_str(text: &str) -> Result<Self, InvalidValue> {
        match text.strip_prefix(HOST_URN) {
            Some(id) => id.parse().map(Self::Business),
            None => text.parse().map(Self::Person),
        }
    }
}

impl fmt::Display for MemberName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Person(principal) => principal.fmt(f),
            Self::Business(id) => write!(f, "{HOST_URN}{id}"),
        }
    }
}

as_text!(MemberName, { "pattern": format!("^({KEY_URN}{THUMBPRINT}|{HOST_URN}[A-Za-z0-9_-]{{1,64}})$") });
