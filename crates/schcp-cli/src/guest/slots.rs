//! `schcp slots`

use clap::Args;
use cli_support::{Exit, print_json};

use super::options::{Common, Destination, Window};
use super::person::new_agent;
use super::print_slots;

#[derive(Args)]
pub(crate) struct Slots {
    #[command(flatten)]
    destination: Destination,
    #[command(flatten)]
    window: Window,
    #[command(flatten)]
    common: Common,
}

impl Slots {
    pub(crate) async fn run(self) -> anyhow::Result<Exit> {
        let (zone, (client, _)) = (self.common.zone()?, self.common.client(Vec::new()).await?);
        let window = self.window.resolve(zone, client.now())?;
        let (host, service) = self.destination.find(&client).await?;
        let slots = new_agent(client, host)?.slots(&service.id, window).await?;
        if self.common.json { print_json(&slots) } else { print_slots(&slots, zone) }?;
        Ok(Exit::Yes)
    }
}
