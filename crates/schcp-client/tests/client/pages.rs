//! A host may end a page of free slots before it has found any.

use std::sync::atomic::{AtomicI64, Ordering};

use schcp_types::{Duration, Timestamp};
use serde_json::{Value, json};

use crate::lies::Edited;
use crate::shop::Shop;

#[tokio::test]
async fn the_first_free_slot_is_looked_for_beyond_empty_pages() {
    let shop = Shop::new("");
    let opens = shop.now() + Duration::days(3);
    let page_end = AtomicI64::new(shop.now().unix_millis());
    let a_day_at_a_time = move |page: &mut Value| {
        let day = Duration::days(1).as_millis() as i64;
        let end = Timestamp::from_unix_millis(page_end.fetch_add(day, Ordering::SeqCst) + day);
        if end <= opens {
            page["slots"] = json!([]);
            page["more_from"] = json!(end);
        }
    };
    let person = shop.person_through(Edited(shop.clone(), "/availability", a_day_at_a_time));
    let host = shop.host().await;
    let first = person.first_free(&host, &host.document().services[0]).await.unwrap();
    assert_eq!(first.unwrap().start, opens + Duration::minutes(8 * 60));
}
