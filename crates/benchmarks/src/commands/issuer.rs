//! A mock CrawlCheck, a site to fetch from, and the files that `crawlcheck` reads.

use std::fs;
use std::path::Path;

use axum::Router;
use axum::body::Bytes;
use axum::response::Html;
use axum::routing::get;
use crawlcheck_conformance::issuer::directory;
use crawlcheck_conformance::{Decisions, Mock};
use serde_json::json;
use tokio::net::TcpListener;

use super::scale::Scale;
use crate::guard::Exchange;

pub(super) struct Issuer {
    mock: Mock,
    /// The site's own address. It has `/page` and `/download`.
    pub(super) site: String,
}

impl Issuer {
    pub(super) async fn start(scale: Scale) -> anyhow::Result<Self> {
        let mock = Mock::start(([127, 0, 0, 1], 0).into(), Decisions::default()).await?;
        for number in 0..scale.revoked {
            mock.revoke(format!("shop-{number}.example").parse()?);
        }

        let page = Bytes::from(page(scale.page_kilobytes as usize * 1_000));
        let download = Bytes::from(vec![b'x'; scale.download_megabytes as usize * 1_000_000]);
        let router = Router::new()
            .route("/page", get(async || Html(page)))
            .route("/download", get(async || download));
        let listener = TcpListener::bind("127.0.0.1:0").await?;
        let site = format!("http://{}", listener.local_addr()?);
        tokio::spawn(axum::serve(listener, router).into_future());
        Ok(Self { mock, site })
    }

    pub(super) fn base(&self) -> &str {
        self.mock.url().as_str().trim_end_matches('/')
    }
}

/// Writes `directory.json`, `receipts.jsonl` and `tools.json`.
pub(super) fn write_files(folder: &Path, scale: Scale) -> anyhow::Result<()> {
    fs::write(folder.join("directory.json"), serde_json::to_vec(&directory())?)?;

    let mut receipts = String::new();
    for page in 0..scale.receipts {
        receipts += &Exchange::about(page)?.receipt;
        receipts.push('\n');
    }
    fs::write(folder.join("receipts.jsonl"), receipts)?;

    let tool = |number| {
        json!({
            "name": format!("tool_{number}"),
            "description": "Looks up the records that match a query, newest first. ".repeat(4),
            "inputSchema": {
                "type": "object",
                "properties": { "query": { "type": "string" }, "limit": { "type": "integer" } },
                "required": ["query"],
            },
        })
    };
    let tools: Vec<_> = (0..scale.tools).map(tool).collect();
    Ok(fs::write(folder.join("tools.json"), json!({ "tools": tools }).to_string())?)
}

fn page(bytes: usize) -> String {
    let section = "<h2>Opening hours</h2><p>We open at <b>eight</b> on every day of the week, and \
        close at six. <a href='/contact'>Write to us</a> about anything else.</p>\
        <ul><li>Cuts</li><li>Colour</li></ul>";
    format!("<!doctype html><title>A shop</title>{}", section.repeat(bytes / section.len()))
}
