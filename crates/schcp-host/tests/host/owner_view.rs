//! What an owner is shown of a window.

use schcp_types::{Duration, OwnerAction, OwnerQuery, Reason};

use crate::world::{Database, Node, at, book, free, hold, refused};

#[tokio::test]
async fn a_window_shows_the_bookings_and_blocks_that_overlap_it() {
    let database = Database::sqlite();
    let (node, shop) = (Node::new(&database, ""), "shop".parse().unwrap());
    let guest = node.agent("guest").await;
    book(&guest, "10:00").await.unwrap();
    guest.cancel(&book(&guest, "11:00").await.unwrap()).await.unwrap();
    let block = OwnerAction::Block { from: at("12:00"), to: at("13:00"), note: None };
    node.server.act(&shop, block).await.unwrap();
    for (from, to, shown) in [
        ("09:00", "10:00", (0, 0)),
        ("10:30", "12:00", (1, 0)),
        ("11:00", "12:30", (0, 1)),
        ("13:00", "14:00", (0, 0)),
        ("10:30", "10:30", (0, 0)),
    ] {
        let view =
            node.server.view(&shop, OwnerQuery { from: at(from), to: at(to) }).await.unwrap();
        assert_eq!(
            ((view.bookings.len(), view.blocks.len()), view.has_more),
            (shown, false),
            "{from} {to}"
        );
    }
}

#[tokio::test]
async fn a_block_holds_to_its_end_and_none_is_taken_for_the_past() {
    let database = Database::sqlite();
    let (node, shop) = (Node::new(&database, ""), "shop".parse().unwrap());
    node.wait(at("08:00").since(node.now()));
    let block = |from, to| node.server.act(&shop, OwnerAction::Block { from, to, note: None });
    assert!(block(at("07:00"), at("08:00")).await.unwrap_err().is(Reason::InvalidWindow));
    block(at("07:00"), at("13:00")).await.unwrap();
    node.wait(Duration::minutes(1));
    node.server.tidy().await.unwrap();
    let guest = node.agent("guest").await;
    assert_eq!(
        (refused(hold(&guest, "12:00").await), free(&guest).await),
        (Reason::SlotTaken, "13:00".into())
    );
}
