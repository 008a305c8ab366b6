//! SIGKILL at seeded moments under load. `SCHCP_KILLS` sets how many, and `SCHCP_SEED` the seed.

use std::process::Stdio;
use std::time::Duration;

use tokio::time::sleep;

use crate::guests::Street;
use crate::load::Load;
use crate::shop::{Shop, setting};

#[tokio::test(flavor = "multi_thread")]
async fn the_only_node_on_sqlite() {
    kill_under_load(Shop::on_sqlite().await, 1).await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs SCHCP_TEST_POSTGRES"]
async fn one_of_two_nodes_on_postgres() {
    kill_under_load(Shop::on_postgres().await, 2).await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs SCHCP_TEST_POSTGRES and PgBouncer"]
async fn one_of_two_nodes_behind_a_pooler() {
    kill_under_load(Shop::behind_a_pooler().await, 2).await;
}

async fn kill_under_load(shop: Shop, nodes: usize) {
    let mut random = fastrand::Rng::with_seed(setting("SCHCP_SEED").unwrap_or(1).into());
    let (street, kills) = (Street::default(), setting("SCHCP_KILLS").unwrap_or(10));
    let mut nodes: Vec<_> = (0..nodes).map(|_| street.add(shop.serve())).collect();
    let mut load = Load::start(&street).await;

    for _ in 0..kills {
        load.sees(random.u32(1..20), |tally| tally.answered).await;
        sleep(Duration::from_micros(random.u64(..20_000))).await;
        street.kill(nodes.swap_remove(random.usize(..nodes.len())));

        // Some die again as they start, while they recover from the last time.
        if random.u8(..4) == 0 {
            let mut starting = shop.command("--log off").stdout(Stdio::null()).spawn().unwrap();
            sleep(Duration::from_micros(random.u64(..60_000))).await;
            starting.kill().unwrap();
            starting.wait().unwrap();
        }
        nodes.push(street.add(shop.serve()));
    }
    assert!(load.audit(&shop).await.unanswered > 0, "no kill cut a request short");

    if !shop.is_on_postgres() {
        let database = rusqlite::Connection::open(&shop.database).unwrap();
        let verdict = database.query_row("PRAGMA integrity_check", [], |row| row.get(0));
        assert_eq!(verdict.ok(), Some("ok".to_owned()));
    }
}
