//! A salon with two chairs, whose owner answers each request.

use schcp_contracts::Receipt;
use schcp_engine::Host;
use schcp_host::Settings;
use schcp_types::{Guest, OwnerAction, OwnerQuery, OwnerView};

use super::browser::Browser;
use crate::world::{Database, Node, at, hold, host_file, id, key};

pub(super) struct Salon {
    pub(super) node: Node,
    pub(super) browser: Browser,
}

/// It is closed on Sundays, and the second chair starts at 12:00.
pub(super) fn salon_file(top: &str) -> String {
    let top = format!(
        "approval = 'host'\nowner = '{}'\n{top}\nresources = [
            {{ id = 'one', name = 'Chair 1' }},
            {{ id = 'two', name = 'Chair 2', hours = {{ mon-sat = '12:00-18:00' }} }},
        ]",
        id("owner")
    );
    host_file(&top).replace("mon-sun", "mon-sat")
}

pub(super) fn host_of(file: &str) -> Host {
    Host::new(file.parse().unwrap(), key("host"), Vec::new()).unwrap()
}

impl Salon {
    pub(super) async fn open(database: &Database) -> Self {
        Self::from_file(database, &salon_file("")).await
    }

    pub(super) async fn from_file(database: &Database, file: &str) -> Self {
        let node = Node::with(database, [host_of(file)], Settings::default());
        Self { browser: Browser::signed_in(&node).await, node }
    }

    pub(super) async fn request(&self, name: &str, time: &str) -> Receipt {
        self.request_as(Guest { name: name.parse().ok(), ..Guest::default() }, time).await
    }

    pub(super) async fn request_as(&self, guest: Guest, time: &str) -> Receipt {
        let agent = self.node.agent("guest").await;
        agent.confirm(&hold(&agent, time).await.unwrap(), Some(guest)).await.unwrap()
    }

    pub(super) async fn confirmed(&self, name: &str, time: &str) -> Receipt {
        let receipt = self.request(name, time).await;
        self.approve_all().await;
        receipt
    }

    pub(super) async fn ask_to_move(&self, booked: &Receipt, time: &str) {
        let agent = self.node.agent("guest").await;
        let current = agent.booking(&booked.booking().booking_id).await.unwrap();
        let offer = agent.propose_change(&current, at(time)).await.unwrap();
        agent.accept_change(&current, &offer).await.unwrap();
    }

    /// As the owner would from another device.
    pub(super) async fn approve_all(&self) {
        for entry in self.monday().await.waiting {
            let terms = entry.question.unwrap().terms;
            let approve = OwnerAction::Approve { booking_id: entry.booking.booking_id, terms };
            self.node.server.act(&"shop".parse().unwrap(), approve).await.unwrap();
        }
    }

    pub(super) async fn monday(&self) -> OwnerView {
        let query = OwnerQuery { from: at("00:00"), to: at("23:59") };
        self.node.server.view(&"shop".parse().unwrap(), query).await.unwrap()
    }
}

/// The link to a booking's own screen.
pub(super) fn screen_of(receipt: &Receipt) -> String {
    format!("page?booking={}", receipt.booking().booking_id)
}
