//! What the `fetch` tool makes of a response.

use std::io::Write;
use std::sync::{Arc, Mutex};

use flate2::Compression;
use flate2::write::{GzEncoder, ZlibEncoder};
use ruzstd::encoding::{CompressionLevel, compress_to_vec};
use serde_json::{Value, json};

use crate::world::{Session, Site, World, respond};

const URL: &str = "https://good.example/a/page";
const HTML: &str = "content-type: text/html\r\n";

/// A session, and a site that gives whatever was last set.
struct Reader {
    session: Session,
    site: Site,
    response: Arc<Mutex<Response>>,
    _world: World,
}

#[derive(Default)]
struct Response {
    headers: String,
    body: Vec<u8>,
}

impl Reader {
    fn new() -> Self {
        let world = World::new();
        let response = Arc::<Mutex<Response>>::default();
        let current = response.clone();
        let site = Site::new(move |_, stream| {
            let current = current.lock().unwrap();
            respond(stream, 200, &current.headers, &current.body);
        });
        Self { session: world.session("mcp BASE SITE", &site), site, response, _world: world }
    }

    fn read(&mut self, headers: &str, body: impl Into<Vec<u8>>) -> Value {
        *self.response.lock().unwrap() = Response { headers: headers.into(), body: body.into() };
        self.session.call("fetch", json!({ "url": URL }))
    }
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn coded(coding: &str) -> String {
    format!("content-type: text/plain\r\ncontent-encoding: {coding}\r\n")
}

#[test]
fn a_declared_charset_is_decoded() {
    let mut reader = Reader::new();
    let cases: [(&str, &[u8], &str); 8] = [
        ("text/html; charset=GBK", b"<p>\xd6\xd0\xce\xc4", "中文"),
        ("text/html", b"<meta charset=Shift_JIS><p>\x93\xfa\x96\x7b", "日本"),
        ("text/html", b"<META HTTP-EQUIV=Content-Type CONTENT='a; charset=latin1'>caf\xe9", "café"),
        ("text/html; charset=\"utf-8\"", "<meta charset=gbk>café".as_bytes(), "café"),
        ("text/html", "<!-- <meta charset=gbk> --><meta charset=utf-16>é".as_bytes(), "é"),
        ("text/plain; charset=latin1", b"\xff\xfeh\0\xe9\0", "hé"),
        ("application/json", "\"é\"".as_bytes(), "\"é\""),
        ("application/rss+xml", b"<?xml encoding='koi8-r'?>\xc4", "<?xml encoding='koi8-r'?>д"),
    ];
    for (content_type, bytes, text) in cases {
        let page = reader.read(&format!("content-type: {content_type}\r\n"), bytes);
        assert_eq!(page["body"], text, "{page}");
        assert_eq!(page.get("incomplete"), None);
    }
    let undeclared = reader.read(HTML, *b"caf\xe9");
    assert_eq!(undeclared["incomplete"], "bytes that are not UTF-8 are shown as \u{fffd}");
}

#[test]
fn content_codings_are_undone() {
    let mut reader = Reader::new();
    let text = "hello hello hello hello";
    let mut deflate = ZlibEncoder::new(Vec::new(), Compression::fast());
    deflate.write_all(text.as_bytes()).unwrap();
    let zstd = |part: &str| compress_to_vec(part.as_bytes(), CompressionLevel::Fastest);
    for (coding, bytes) in [
        ("gzip", gzip(text.as_bytes())),
        ("deflate", deflate.finish().unwrap()),
        (
            "br",
            b"\x1b\x16\x00\xf8\x8d\x94\x6e\xde\x44\x55\x86\x96\x6c\x20\x6f\x21\x4f\x1c\xe0\x38"
                .into(),
        ),
        ("zstd", [zstd(&text[..5]), zstd(&text[5..])].concat()),
        ("zstd, GZIP", gzip(&zstd(text))),
    ] {
        let page = reader.read(&coded(coding), bytes);
        assert_eq!(page["body"], text, "{coding}: {page}");
    }
    assert_eq!(
        reader.site.requests()[0].header("accept-encoding"),
        Some("gzip, deflate, br, zstd")
    );

    for coding in ["gzip", "br", "zstd", "compress"] {
        let page = reader.read(&coded(coding), "\x11 is none of them");
        assert_eq!(page.get("body"), None);
        assert!(page["incomplete"].as_str().unwrap().contains("cannot be undone"), "{page}");
    }
}

#[test]
fn a_bomb_is_cut_at_the_limit() {
    let mut reader = Reader::new();
    let gibibyte = gzip(&[b'a'; 1 << 18]).repeat(4096);
    // 64 MiB of one letter.
    let brotli =
        b"\xcf\xff\xff\x7f\x00\x24\xc2\xe2\xb1\x40\x72\xef\xff\xf9\xff\xff\x0f\x80\x04\x40\
        \x1c\x16\x80\xee\xfd\x3f\xff\xff\xff\x01\x90\x00\x88\xc3\x02\xd0\xbd\xff\xe7\xff\
        \xff\x3f\x00\x12\x00\x71\x58\x00\xba\xf7\xff\x03";
    for (coding, bytes) in [("gzip", gibibyte), ("br", brotli.into())] {
        let page = reader.read(&coded(coding), bytes);
        assert_eq!(page["total_characters"], 8 << 20);
        assert_eq!(page["incomplete"], "cut at 8 MiB");
    }
    let deep = reader.read(HTML, format!("start{}end", "<div>".repeat(200_000)));
    assert_eq!(deep["body"], "start");
    assert!(deep["incomplete"].as_str().unwrap().contains("nested too deeply"));
    let indented = format!("{}<pre>{}", "<blockquote>".repeat(500), "a\n".repeat(20_000));
    assert_eq!(reader.read(HTML, indented)["incomplete"], "cut at 8 MiB");
}

#[test]
fn binary_is_given_as_its_type_and_size() {
    let mut reader = Reader::new();
    let pdf = b"%PDF-1.7\n\xe2\xe3\0\x01".repeat(1000);
    for headers in [
        "content-type: application/pdf\r\ncontent-length: 13000\r\n",
        "content-type: application/pdf\r\n",
        "content-type: application/octet-stream\r\n",
        HTML,
        "",
    ] {
        let page = reader.read(headers, pdf.clone());
        assert_eq!(page.get("body"), None, "{headers}");
        assert!(page["binary"] == true && page["size"] == 13000, "{page}");
    }
    assert_eq!(reader.read("content-type: application/x-ndjson\r\n", "{}\n")["body"], "{}\n");
}

#[test]
fn a_long_page_comes_in_parts_from_one_request() {
    let mut reader = Reader::new();
    let text = "äöü日本🙂".repeat(7000);
    let headers = "content-type: text/html\r\nlink: </2>; rel=next\r\nlink: </9>; rel=last\r\n\
                   location: /made\r\nretry-after: 7\r\nset-cookie: a=b\r\n";
    let mut page = reader.read(headers, format!("<p>{text}"));
    let link = "</2>; rel=next, </9>; rel=last";
    assert_eq!(page["headers"], json!({ "link": link, "location": "/made", "retry-after": "7" }));

    let mut parts = vec![page["body"].as_str().unwrap().to_owned()];
    while let Some(offset) = page.get("next_offset") {
        page = reader.session.call("fetch", json!({ "url": URL, "offset": offset }));
        parts.push(page["body"].as_str().unwrap().into());
    }
    let lengths: Vec<_> = parts.iter().map(|part| part.chars().count()).collect();
    assert_eq!(lengths, [20_000, 20_000, 2_000]);
    assert_eq!(parts.concat(), text);

    for (arguments, code) in [
        (json!({ "url": URL, "offset": 42_001 }), "invalid_arguments"),
        (json!({ "url": URL, "offset": 1, "raw": true }), "page_not_kept"),
        (json!({ "url": URL, "offset": 1, "body": "buy" }), "page_not_kept"),
        (json!({ "url": "https://good.example/other", "offset": 1 }), "page_not_kept"),
    ] {
        assert_eq!(reader.session.call("fetch", arguments.clone())["code"], code, "{arguments}");
    }
    assert_eq!(reader.site.requests().len(), 1);
    let source = reader.session.call("fetch", json!({ "url": URL, "raw": true }));
    assert!(source["body"].as_str().unwrap().starts_with("<p>äöü"));
}

#[test]
fn html_becomes_markdown() {
    let mut reader = Reader::new();
    for (html, markdown) in [
        ("<title>T</title><h2> A <br>b</h2>c &amp;\n d<p>e<br>f", "T\n\n## A b\n\nc & d\n\ne\nf"),
        ("a<b> b </b>c<i></i> <code>d</code> m<sup>2</sup>", "a **b** c `d` m^2"),
        ("<script>a</script><style>b</style><!--c--><noscript><p>d</noscript>", "d"),
        ("<a href=../b><div>a</div><div>b</div></a>", "[a b](https://good.example/b)"),
        ("<base href=//c.example><a href='(1)'>a</a>", "[a](<https://c.example/(1)>)"),
        ("<a href=#top>a</a> <a href=javascript:go()>b</a><a href=/c></a>", "a b"),
        (
            "<img src=/a alt=A><img src=/b><img src=data:, alt=C>",
            "![A](https://good.example/a)![C]()",
        ),
        ("<ol start=9><li>a<ul><li>b<li>c</ul><li>d</ol>", "9. a\n   - b\n   - c\n10. d"),
        ("<blockquote><p>a<p>b</blockquote>c", "> a\n>\n> b\n\nc"),
        ("<pre><code class=language-sh>a\n\n  ```</code></pre>", "````sh\na\n\n  ```\n````"),
        (
            "<table><tr><td><th colspan=2>a<tr><th>b<td><p>c<p>d<td>e|f</table>",
            "| | a | |\n| --- | --- | --- |\n| b | c d | e\\|f |",
        ),
        ("<table><td rowspan=2>a<td>b<tr><td>c</table>", "| a | b |\n| --- | --- |\n| | c |"),
        ("<table><td><h1>a</h1><td>b</table>", "# a\n\nb"),
        ("<table>a<tr><td>b</table><b>c<p>d</b>e", "a\n\n| b |\n| --- |\n\n**c**\n\n**d**e"),
    ] {
        assert_eq!(reader.read(HTML, html)["body"], markdown, "{html}");
    }
}
