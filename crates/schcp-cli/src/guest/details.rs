//! What the person tells a host about themselves.

use clap::Args;
use cli_support::{can_ask, warn};
use schcp_types::{DiscoveryDocument, Guest, Label, MissingDetail, Note};

use super::person::typed;

#[derive(Args)]
pub(super) struct Details {
    /// Your name, for the host
    #[arg(long)]
    name: Option<Label>,
    /// Your email address, for the host
    #[arg(long)]
    email: Option<Label>,
    /// Your phone number, for the host
    #[arg(long)]
    phone: Option<Label>,
    /// A note for the host
    #[arg(long)]
    note: Option<Note>,
}

impl Details {
    /// What the options give, and what the person adds of all that `host` asks for. They need add
    /// nothing, and are not asked if the command is `unattended`.
    pub(super) async fn complete(
        self,
        host: &DiscoveryDocument,
        unattended: bool,
    ) -> anyhow::Result<Option<Guest>> {
        let Self { name, email, phone, note } = self;
        let mut guest = Guest { name, email, phone, note };
        for missing in host.missing_details(Some(&guest)) {
            let asks = format!("{} asks for {missing}", host.host.name);
            if unattended || !can_ask() {
                warn(format_args!("{asks}, which {} would give.", options_for(missing)));
            } else if let Some(answer) =
                typed(format!("{asks}. Type it, or press Enter for none:")).await
            {
                fill_in(&mut guest, missing, answer.parse()?);
            }
        }
        Ok((guest != Guest::default()).then_some(guest))
    }
}

/// Tells someone who is only looking what booking will ask of them.
pub(super) fn mention_what_is_asked(host: &DiscoveryDocument) {
    if let Some(asked) = asked_by(host) {
        warn(format_args!("When you book, {} asks for {asked}.", host.host.name));
    }
}

/// Such as "a name, and a phone number".
pub(super) fn asked_by(host: &DiscoveryDocument) -> Option<String> {
    let asked: Vec<_> = host.missing_details(None).iter().map(ToString::to_string).collect();
    (!asked.is_empty()).then(|| asked.join(", and "))
}

fn options_for(missing: MissingDetail) -> &'static str {
    match missing {
        MissingDetail::Name => "--name",
        MissingDetail::Phone => "--phone",
        MissingDetail::Email => "--email",
        MissingDetail::PhoneOrEmail => "--phone or --email",
    }
}

fn fill_in(guest: &mut Guest, missing: MissingDetail, answer: Label) {
    let field = match missing {
        MissingDetail::Name => &mut guest.name,
        MissingDetail::Email => &mut guest.email,
        MissingDetail::PhoneOrEmail if answer.as_str().contains('@') => &mut guest.email,
        MissingDetail::Phone | MissingDetail::PhoneOrEmail => &mut guest.phone,
    };
    *field = Some(answer);
}
