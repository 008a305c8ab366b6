//! Why a request got no usable answer.

use std::error::Error as StdError;
use std::net::IpAddr;

/// Why a request got no usable answer. No variant holds a URL's path or query.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The URL is not http or https, or carries a user name or password.
    #[error("only http and https URLs with no user name or password are requested")]
    UnsupportedUrl,
    /// The host is, or resolves only to, an address off the public internet. Nothing was dialled.
    #[error("{host} is at {address}, which is not a public address")]
    NotPublic {
        /// The host in the URL.
        host: String,
        /// The address that was not dialled.
        address: IpAddr,
    },
    /// The deadline passed.
    #[error("the deadline passed before the answer was complete")]
    Timeout,
    /// The body is longer than the limit.
    #[error("the body is longer than the limit of {limit} bytes")]
    TooLarge {
        /// The limit, in bytes.
        limit: u64,
    },
    /// Name resolution, the connection, TLS or HTTP failed, for this cause.
    #[error("{0}")]
    Network(String),
}

impl Error {
    /// Finds our own refusal among the causes, or else keeps the deepest, which says the most.
    pub fn from_causes(mut cause: &(dyn StdError + 'static)) -> Self {
        while let Some(deeper) = cause.source() {
            cause = deeper;
        }
        cause.downcast_ref().cloned().unwrap_or_else(|| Self::Network(cause.to_string()))
    }
}
