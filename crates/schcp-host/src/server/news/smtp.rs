//! The mail server that owners' mail is handed to.

use std::fmt;
use std::net::IpAddr;
use std::str::FromStr;

use lettre::transport::smtp;
use lettre::{Address, AsyncSmtpTransport, AsyncTransport, Tokio1Executor};
use schcp_engine::{Host, Notice};
use url::Url;

use super::letter;
use crate::server::outbox::Failure;

/// The mail server that owners' mail is handed to. Parse it from a URL.
///
/// | URL | Connection |
/// |---|---|
/// | `smtps://USER:PASSWORD@mail.example` | TLS, on port 465 |
/// | `smtp://USER:PASSWORD@mail.example` | STARTTLS, which it must offer, on port 587 |
/// | `smtp://localhost` | Plain, on port 25, since it stays on this machine |
/// | `smtp://relay.internal?tls=off` | Plain, on port 25 |
///
/// `?from=ADDRESS` names the sender, which is otherwise `bookings@` at each host's own domain.
/// `Debug` shows only the server's name.
///
/// ```
/// use schcp_host::{Settings, Smtp};
///
/// let smtp: Smtp = "smtps://shop:s3cret@mail.example?from=bookings@shop.example".parse()?;
/// let settings = Settings::default().with_smtp(smtp);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct Smtp {
    transport: AsyncSmtpTransport<Tokio1Executor>,
    server: String,
    from: Option<Address>,
}

/// Why a URL names no mail server. It never quotes the URL, which can hold a password.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum SmtpError {
    /// It is no `smtp` or `smtps` URL with only a server, a port and credentials.
    #[error(
        "expected a URL such as smtps://USER:PASSWORD@mail.example; in the password, write \
         # as %23, / as %2F, ? as %3F and % as %25"
    )]
    NotAUrl,
    /// It has a parameter that is not known, or a value that is not.
    #[error("its only parameters are from=ADDRESS and, after smtp://, tls=required or tls=off")]
    UnknownParameter,
    /// Its `from` is no address.
    #[error("expected from to be one bare address, such as bookings@shop.example")]
    BadSender,
    /// It has a user name or a password, but not both.
    #[error("a user name and a password go together")]
    HalfALogin,
    /// No client could be made for it, as when the system has no certificates.
    #[error("{0}")]
    Unusable(String),
}

impl FromStr for Smtp {
    type Err = SmtpError;

    fn from_str(text: &str) -> Result<Self, SmtpError> {
        let mut url = Url::parse(text).map_err(|_| SmtpError::NotAUrl)?;
        let server = url.host_str().ok_or(SmtpError::NotAUrl)?.to_owned();
        // A path or a fragment is most likely the rest of a password.
        let has_more = url.path().len() > 1 || url.fragment().is_some();
        if has_more || !matches!(url.scheme(), "smtp" | "smtps") {
            return Err(SmtpError::NotAUrl);
        }
        if url.username().is_empty() != url.password().is_none() {
            return Err(SmtpError::HalfALogin);
        }

        let may_start_plain = url.scheme() == "smtp";
        // The library's own default would send a password and guests' details in the clear.
        let mut needs_starttls = may_start_plain && !is_this_machine(&server);
        let mut from = None;
        for (name, value) in url.query_pairs() {
            match (name.as_ref(), value.as_ref()) {
                ("from", address) => {
                    // A query's decoding has made a space of any plus sign.
                    let address = address.replace(' ', "+");
                    from = Some(address.parse().map_err(|_| SmtpError::BadSender)?);
                }
                ("tls", "required") if may_start_plain => needs_starttls = true,
                ("tls", "off") if may_start_plain => needs_starttls = false,
                _ => return Err(SmtpError::UnknownParameter),
            }
        }
        url.set_query(needs_starttls.then_some("tls=required"));

        let builder = AsyncSmtpTransport::<Tokio1Executor>::from_url(url.as_str())
            .map_err(|error| SmtpError::Unusable(error.to_string()))?;
        Ok(Self { transport: builder.build(), server, from })
    }
}

impl fmt::Debug for Smtp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Smtp").field("server", &self.server).finish_non_exhaustive()
    }
}

impl Smtp {
    /// Mails `notice` to the owner of `host`, and to nobody else. Returns the server's status.
    pub(in crate::server) async fn send(
        &self,
        host: &Host,
        notice: &Notice,
    ) -> Result<u16, Failure> {
        let message = letter::write(host, notice, self.from.as_ref())?;
        let response = self.transport.send(message).await.map_err(|error| failure(&error))?;
        Ok(response.code().into())
    }
}

fn is_this_machine(server: &str) -> bool {
    server == "localhost" || server.parse().is_ok_and(|address: IpAddr| address.is_loopback())
}

/// The server's own words are left out, since they can repeat an address or a password.
fn failure(error: &smtp::Error) -> Failure {
    if let Some(code) = error.status() {
        let code = u16::from(code);
        let meaning = match code {
            530 | 534 | 535 => "does not accept this server's user name and password",
            ..500 => "cannot take it for now",
            _ => "refuses it",
        };
        return Failure::new(format_args!("the mail server {meaning} ({code})")).with_status(code);
    }
    if error.is_response() {
        return Failure::new("the mail server does not speak SMTP, or hung up");
    }
    Failure::new(format_args!("the mail server cannot be reached ({error})"))
}
