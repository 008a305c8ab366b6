//! Signed availability with a mandate, by the server's own CPU time.

use std::cell::Cell;
use std::process::Child;

use anyhow::ensure;
use schcp_client::{Agent, Client};
use schcp_types::{AvailabilityRequest, Duration};

use crate::guard::runtime;
use crate::load::{GUESTS, drive, soon};
use crate::process::{cpu_seconds, start_own};
use crate::served::{Site, client_at, guest};
use crate::timing::{Row, Side, Timer};

pub(crate) fn run(timer: &Timer) -> anyhow::Result<Vec<Row>> {
    let (site, runtime) = (Site::new(1, 10)?, runtime()?);
    // The peer writes no log either.
    let served = site.serve_with(&["--log=warn"])?;
    let count = timer.size(GUESTS, 2);
    let guests = runtime.block_on(served.guests(count))?;
    let strangers = Cell::new(count);
    let row = |(name, days, is_known): (&str, u16, bool)| {
        let query = AvailabilityRequest {
            service_id: "cut".parse()?,
            from: soon(),
            to: soon() + Duration::days(days),
        };
        let expected = runtime.block_on(guests[0].availability(&query))?;
        let endpoint = guests[0].host().document().endpoint.as_str();
        let (mut peer, url) =
            start_own(&["--serve-peer", endpoint, &serde_json::to_string(&expected)?])?;
        let our_client = served.client()?;
        let peers_client = client_at(&url)?;
        let peers_guests = runtime.block_on(served.guests_through(count, &peers_client))?;

        let cost =
            |server: &Child, client: &Client, guests: &[Agent], lasting: std::time::Duration| {
                let ask = async |known: &Agent| {
                    let page = if is_known {
                        known.availability(&query).await?
                    } else {
                        // A key and a mandate that the server has never seen.
                        let number = strangers.replace(strangers.get() + 1);
                        guest(client, known.host(), number)?.availability(&query).await?
                    };
                    ensure!(page.slots == expected.slots, "the slots differ");
                    Ok(())
                };
                let before = cpu_seconds(server)?;
                let calls = runtime.block_on(drive(lasting * 3, guests, &ask))?.count();
                anyhow::Ok((cpu_seconds(server)? - before) / calls as f64)
            };
        let ours: Side<'_> =
            Box::new(|lasting| cost(&served.process, &our_client, &guests, lasting));
        let theirs: Side<'_> =
            Box::new(|lasting| cost(&peer, &peers_client, &peers_guests, lasting));
        let row = timer.compare(
            &format!("server-cost, {name}"),
            2.0,
            ours,
            [("axum + httpsig + josekit", theirs)],
        )?;
        peer.wait()?;
        Ok(row)
    };
    [("a day", 1, true), ("a week", 7, true), ("a day, never seen", 1, false)]
        .into_iter()
        .map(row)
        .collect()
}
