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

#[tokio::test]
async fn a_block_takes_a_new_note_and_lifting_it_names_only_those_that_overlap() {
    let database = Database::sqlite();
    let node = Node::new(&database, "");
    let act = async |action| node.server.act(&"shop".parse().unwrap(), action).await.unwrap();
    let block = async |from, to, note: Option<&str>| {
        let note = note.map(|text| text.parse().unwrap());
        act(OwnerAction::Block { from: at(from), to: at(to), note }).await.block.unwrap()
    };
    block("09:00", "12:00", None).await;
    block("13:00", "14:00", None).await;
    let overlapping = block("12:30", "15:00", None).await;
    let first = block("12:00", "13:00", Some("Lunch")).await;
    block("12:00", "13:00", Some("Dentist")).await;

    let lifted = act(OwnerAction::Unblock { id: first.id }).await;
    assert_eq!(lifted.block.unwrap().note, "Dentist".parse().ok());
    assert_eq!(lifted.still_blocked, [overlapping]);
}
