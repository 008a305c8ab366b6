//! `schcp slots`

use clap::Args;
use cli_support::{Exit, print_json};
use schcp_types::{Access, Constraints, Scope};

use super::options::{Common, Destination, Window};
use super::person::{Person, new_agent};
use super::print_slots;
use crate::home::OwnKey;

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
        let (zone, (client, _)) = (self.common.zone()?, self.common.client(Vec::new()).await?);
        let window = self.window.resolve(zone, client.now())?;
        let (host, service) = self.destination.find(&client).await?;
        let mut agent = new_agent(client, host)?;
        // A public host is not told who is looking.
        if agent.host().document().policies.access == Access::Contacts {
            agent = Person::new(&self.key.path()?, agent)?
                .allow(Scope::Hold, Constraints::default())?;
        }
        let slots = agent.slots(&service.id, window).await?;
        if self.common.json { print_json(&slots) } else { print_slots(&slots, zone) }?;
        Ok(Exit::Yes)
    }
}
