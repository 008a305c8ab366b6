//! The host through its wire, with one suite for both stores.
//!
//! The PostgreSQL half is ignored by default. Run it with `.ci/with-postgres cargo test -- --ignored`.

mod approval;
mod backend;
mod booking;
mod calendars;
mod clocks;
mod connections;
mod contacts;
mod edits;
mod feed;
mod listing;
mod meetings;
mod model;
mod mounting;
mod neighbours;
mod news;
mod nodes;
mod owner_view;
mod page;
mod refusals;
mod revoking;
mod salon;
mod shares;
mod town;
mod webhooks;
mod world;

/// Makes each `async fn(Database)` a test on each store.
macro_rules! on_both_stores {
    ($($test:ident),+ $(,)?) => {
        mod sqlite {
            $(#[tokio::test]
            async fn $test() {
                super::$test(crate::world::Database::sqlite()).await;
            })+
        }

        mod postgres {
            $(#[tokio::test]
            #[ignore = "needs SCHCP_TEST_POSTGRES"]
            async fn $test() {
                super::$test(crate::world::Database::postgres()).await;
            })+
        }
    };
}
use on_both_stores;
