//! The stylesheet.

use std::fmt::Write;
use std::sync::LazyLock;

use axum::response::{IntoResponse, Response};
use canonical_jose::Sha256Digest;
use http::header::{CACHE_CONTROL, CONTENT_TYPE};

use super::grid::MAX_ROWS;

/// The page's policy bars `style` attributes, so each row and height of the grid has a class.
static SHEET: LazyLock<String> = LazyLock::new(|| {
    let mut sheet = include_str!("page.css").to_owned();
    for n in 1..=MAX_ROWS + 1 {
        writeln!(sheet, ".from-{n}{{grid-row-start:{n}}}.for-{n}{{grid-row-end:span {n}}}")
            .expect("a string takes any text");
    }
    sheet
});

/// The link changes with the sheet, so a browser can keep its copy for good.
pub(super) static LINK: LazyLock<String> =
    LazyLock::new(|| format!("page.css?{:.12}", Sha256Digest::of(&*SHEET).to_string()));

pub(super) fn response() -> Response {
    let headers =
        [(CONTENT_TYPE, "text/css; charset=utf-8"), (CACHE_CONTROL, "max-age=31536000, immutable")];
    (headers, SHEET.as_str()).into_response()
}
