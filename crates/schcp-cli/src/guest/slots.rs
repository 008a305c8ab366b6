//! `schcp slots`

use clap::Args;
use cli_support::{Exit, print_json};
use schcp_client::{Booker, Mandates, PrivateKey};
use schcp_types::Access;

use super::details::mention_what_is_asked;
use super::options::{Common, Destination, Window};
use super::{person, print_slots};
use crate::home::OwnKey;
use crate::system;

#[derive(Args)]
pub(crate) struct Slots {
    #[command(flatten)]
    destination: Destination,
    #[command(flatten)]
    window: Window,
    #[command(flatten)]
    key: OwnKey,
    #[command(flatten)]
    common: Common,
}

impl Slots {
    pub(crate) async fn run(self) -> anyhow::Result<Exit> {
        let zone = self.common.zone()?;
        let (client, _) = self.common.client(Vec::new()).await?;
        let window = self.window.resolve(zone, client.now())?;
        let (host, service) = self.destination.find(&client).await?;
        let booker = match host.document().policies.access {
            Access::Contacts => person::booker(client, &self.key.path()?)?,
            // Looking needs no key of the person's, so none is made for it.
            Access::Public => {
                let passing_key = PrivateKey::from_seed(&system::random()?);
                Booker::for_agent(client, Mandates::new(passing_key))
            }
        };
        let slots = booker.slots(&host, &service.id, window).await?;
        mention_what_is_asked(host.document());
        if self.common.json { print_json(&slots) } else { print_slots(&slots, zone) }?;
        Ok(Exit::Yes)
    }
}
