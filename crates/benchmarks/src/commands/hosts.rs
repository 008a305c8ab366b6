//! One `schcp serve`, with a calendar for each member of a meeting and three businesses.

use std::cell::RefCell;
use std::fs;
use std::net::{SocketAddr, TcpListener};
use std::vec;

use anyhow::Context;
use chrono::{Days, Utc};
use futures_util::future::try_join_all;
use public_http::Route;
use schcp_types::{Duration, Timestamp};

use super::scale::Scale;
use crate::calendar::generate;
use crate::host::book;
use crate::load::soon;
use crate::meeting::{join, person};
use crate::served::{PRICED_SERVICE, Served, Site};

pub(super) const BUSINESSES: u32 = 3;

/// Hosts are numbered. The members come first, and person 0 owns the first calendar and the businesses.
pub(super) struct Hosts {
    served: Served,
    pub(super) site: Site,
    /// It has the staff, the bookings and a calendar of events.
    pub(super) shop: u32,
    /// Its bookings wait for the owner.
    pub(super) clinic: u32,
    /// It has one place and nothing booked.
    pub(super) barber: u32,
    metrics: SocketAddr,
    unused_starts: RefCell<vec::IntoIter<Timestamp>>,
}

impl Hosts {
    pub(super) async fn start(scale: Scale) -> anyhow::Result<Self> {
        let shop = scale.members;
        let clinic = shop + 1;
        let barber = shop + 2;
        let site = Site::with(scale.members + BUSINESSES, |number| {
            let owner = person(0);
            match number {
                _ if number == shop => shop_file(scale.staff),
                _ if number == clinic => {
                    format!("owner = '{owner}'\napproval = 'host'\n{PRICED_SERVICE}")
                }
                _ if number == barber => format!("owner = '{owner}'\n{PRICED_SERVICE}"),
                _ => calendar_file(number),
            }
        })?;
        let two_years_ago = Utc::now().date_naive() - Days::new(730);
        fs::write(site.0.path().join("work.ics"), generate(scale.events, two_years_ago))?;

        let metrics = TcpListener::bind("127.0.0.1:0")?.local_addr()?;
        let served = site.serve_with(&["--metrics", &metrics.to_string()])?;
        let client = served.client()?;
        try_join_all((0..scale.members).map(|number| join(&client, number))).await?;
        fill_a_week(&served, shop, scale.bookings).await?;

        let later = soon() + Duration::days(7)..soon() + Duration::days(90);
        let free = served.guest_at(barber, 1).await?.slots(&"cut".parse()?, later).await?;
        let starts: Vec<_> = free.iter().map(|free| free.slot.start).collect();
        let unused_starts = RefCell::new(starts.into_iter());
        Ok(Self { served, site, shop, clinic, barber, metrics, unused_starts })
    }

    /// A start that is free at every host, and that nothing else has been given.
    pub(super) fn fresh_start(&self) -> anyhow::Result<Timestamp> {
        self.unused_starts.borrow_mut().next().context("no free time is left")
    }

    pub(super) fn route(&self) -> anyhow::Result<Route> {
        Ok(Route::new("platform.example", &self.served.url)?)
    }

    /// It reaches the hosts, and their metrics at `metrics.example`.
    pub(super) fn http(&self) -> anyhow::Result<public_http::Client> {
        let metrics = Route::new("metrics.example", &format!("http://{}", self.metrics))?;
        Ok(public_http::Client::builder().route(self.route()?).route(metrics).build()?)
    }
}

pub(super) fn url(host: u32) -> String {
    format!("https://platform.example/m/h{host}")
}

pub(super) fn listing(host: u32) -> String {
    format!("{}/scheduling.json", url(host))
}

fn calendar_file(member: u32) -> String {
    let service = "{ id = 'talk', name = 'Talk', duration = 'PT30M' }";
    format!("kind = 'person'\nowner = '{}'\nservices = [{service}]", person(member))
}

/// The calendar is one more person's, so that the others are always free.
fn shop_file(staff: u32) -> String {
    let mut file = format!("owner = '{}'\n{PRICED_SERVICE}\n", person(0));
    for number in 0..staff {
        file += &format!("[[resources]]\nid = 'staff-{number}'\n");
    }
    file + "[[resources]]\nid = 'manager'\ncalendars = ['work.ics']\n"
}

/// Spreads `count` bookings evenly over the week that begins soon.
async fn fill_a_week(served: &Served, shop: u32, count: u32) -> anyhow::Result<()> {
    let guest = served.guest_at(shop, 1).await?;
    let free = guest.slots(&"cut".parse()?, soon()..soon() + Duration::days(7)).await?;
    let starts: Vec<_> = free.iter().cycle().take(count as usize).collect();
    for batch in starts.chunks(32) {
        try_join_all(batch.iter().map(|free| book(&guest, free.slot.start))).await?;
    }
    Ok(())
}
