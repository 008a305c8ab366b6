//! Where an owner hears of bookings.

use std::fmt;
use std::str::FromStr;

use email_address::Options;
use schcp_types::HttpsUrl;
use serde::Deserialize;
use serde_with::DeserializeFromStr;

/// Where an owner hears of bookings: `notify` in a host file. The default is nowhere.
///
/// `Debug` shows only the webhook's domain, since its path is often a secret.
#[derive(Clone, Default, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table such as { email = \"me@shop.example\" }")]
pub struct Notify {
    /// The address that each [`Notice`](crate::Notice) is mailed to.
    pub email: Option<EmailAddress>,
    /// The URL that each is posted to, signed with the host's key.
    pub webhook: Option<HttpsUrl>,
}

impl fmt::Debug for Notify {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let url = self.webhook.as_ref().map(HttpsUrl::to_url);
        f.debug_struct("Notify")
            .field("email", &self.email)
            .field("webhook", &url.as_ref().and_then(|url| url.domain()))
            .finish()
    }
}

/// One bare address, such as `me@shop.example`.
#[derive(Debug, Clone, PartialEq, Eq, DeserializeFromStr)]
pub struct EmailAddress(String);

/// The text is not an [`EmailAddress`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("expected one bare email address, such as me@shop.example")]
pub struct NotAnEmailAddress;

impl EmailAddress {
    /// The text.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for EmailAddress {
    type Err = NotAnEmailAddress;

    fn from_str(text: &str) -> Result<Self, NotAnEmailAddress> {
        let bare = Options::default().without_display_text().without_domain_literal();
        let is_valid = email_address::EmailAddress::parse_with_options(text, bare).is_ok();
        // The standard allows these in quotes, but many mail servers do not.
        let is_plain = !text.contains(|c: char| c.is_whitespace() || c.is_control() || c == '"');
        if is_valid && is_plain { Ok(Self(text.into())) } else { Err(NotAnEmailAddress) }
    }
}
