//! What a host's stored revocations add to a request, by the server's own CPU time.

use anyhow::ensure;
use schcp_client::Agent;
use schcp_types::{AvailabilityRequest, Duration, Reason};

use crate::guard::runtime;
use crate::load::{GUESTS, drive, soon};
use crate::process::cpu_seconds;
use crate::served::{Served, Site, key};
use crate::timing::{Row, Side, Timer};

/// A day's availability under a mandate, which is the cheapest request that looks for a revocation.
pub(crate) fn run(timer: &Timer) -> anyhow::Result<Vec<Row>> {
    let runtime = runtime()?;
    let stored = timer.size(100_000, 100);
    let count = timer.size(GUESTS, 2);
    let query = AvailabilityRequest {
        service_id: "cut".parse()?,
        from: soon(),
        to: soon() + Duration::days(1),
    };

    let empty_site = Site::new(1, 1)?;
    let full_site = Site::new(1, 1)?;
    // One guest more than those who are timed is really revoked, and is the pattern for the rest.
    runtime.block_on(revoke(&full_site.serve(None)?, count))?;
    copy_revocations(&full_site, stored)?;

    let empty = empty_site.serve_with(&["--log=warn"])?;
    let full = full_site.serve_with(&["--log=warn"])?;
    let guests_of_empty = runtime.block_on(empty.guests(count))?;
    let mut guests_of_full = runtime.block_on(full.guests(count + 1))?;
    let revoked = guests_of_full.remove(count as usize);
    let refused = runtime.block_on(revoked.availability(&query));
    ensure!(refused.is_err_and(|why| why.is_refusal(Reason::MandateRevoked)), "nobody is revoked");

    let ask = async |guest: &Agent| Ok(guest.availability(&query).await.map(drop)?);
    let cost = |served: &Served, guests: &[Agent], lasting: std::time::Duration| {
        let before = cpu_seconds(&served.process)?;
        let calls = runtime.block_on(drive(lasting * 5, guests, &ask))?.count();
        anyhow::Ok((cpu_seconds(&served.process)? - before) / calls as f64)
    };
    let with_many: Side<'_> = Box::new(|lasting| cost(&full, &guests_of_full, lasting));
    let with_none: Side<'_> = Box::new(|lasting| cost(&empty, &guests_of_empty, lasting));
    let name = format!("host-revocations, {stored}");
    Ok(vec![timer.compare(&name, 1.0 / 1.05, with_many, [("none stored", with_none)])?])
}

/// Has the person behind the guest with this `number` revoke their agent.
async fn revoke(served: &Served, number: u32) -> anyhow::Result<()> {
    let guest = served.guests(number + 1).await?.remove(number as usize);
    let client = served.client()?;
    let until = client.now() + Duration::days(365);
    let person = Agent::new(client, guest.host().clone(), key(&format!("person {number}")));
    person.revoke(guest.thumbprint(), until).await?;
    Ok(())
}

/// Copies the one revocation under random ids, until there are `total`.
fn copy_revocations(site: &Site, total: u32) -> anyhow::Result<()> {
    let database = rusqlite::Connection::open(site.0.path().join("schcp.db"))?;
    database.execute(
        "WITH RECURSIVE copies(n) AS (SELECT 2 UNION ALL SELECT n + 1 FROM copies WHERE n < $1)
        INSERT INTO revocations SELECT lower(hex(randomblob(16))), ends + n, issued_before
        FROM copies, (SELECT * FROM revocations LIMIT 1)",
        [total],
    )?;
    let stored: u32 =
        database.query_row("SELECT COUNT(*) FROM revocations", [], |row| row.get(0))?;
    ensure!(stored == total, "{stored} revocations are stored, not {total}");
    Ok(())
}
