//! Cases about the guarded fetch.

use canonical_jose::Sha256Digest;
use crawlcheck_guard::Code::*;
use serde_json::{Map, Value, json};

use super::case::{Case, NONCE, case, receipt};

const START: &str = "https://good.example/start";
const SAME_SITE: &str = "https://good.example/next";
const OTHER_SITE: &str = "https://other.example/next";

/// A page, and CrawlCheck's receipt for requesting it.
struct Hop {
    method: &'static str,
    url: String,
    /// The URL as CrawlCheck is to be told it.
    asked: String,
    page: Value,
    receipt: Value,
}

fn hop(method: &'static str, url: &str) -> Hop {
    let domain =
        url.split(['/', ':']).nth(3).filter(|host| !host.is_empty()).unwrap_or("good.example");
    let action = if method == "GET" { "read" } else { "transact" };
    let receipt = json!({ "domain": domain, "action": action, "operation": { "method": method, "url": url } });
    Hop {
        method,
        url: url.into(),
        asked: url.into(),
        page: json!({ "status": 200, "body": "ok" }),
        receipt,
    }
}

fn get(url: &str) -> Hop {
    hop("GET", url)
}

impl Hop {
    fn to(self, status: u16, location: &str) -> Self {
        Self { page: json!({ "status": status, "location": location }), ..self }
    }

    /// CrawlCheck is asked with the digest of `secret` in its place, and its receipt says the same.
    fn hiding(mut self, secret: &str) -> Self {
        let digest = Sha256Digest::of(format!("{NONCE}{secret}"));
        self.asked = self.asked.replace(secret, &digest.to_string());
        self.receipt["operation"]["url"] = self.asked.clone().into();
        self
    }

    fn signed(mut self, member: &str, value: impl Into<Value>) -> Self {
        self.receipt[member] = value.into();
        self
    }
}

/// A fetch of the first hop, in which exactly the first `requested` hops reach a site.
fn fetch(id: &str, title: &str, hops: &[Hop], requested: usize) -> Case {
    let receipts: Map<_, _> = hops
        .iter()
        .map(|hop| (format!("{} {}", hop.method, hop.asked), receipt(hop.receipt.clone())))
        .collect();
    let sites: Map<_, _> = hops.iter().map(|hop| (hop.url.clone(), hop.page.clone())).collect();
    let fetched: Vec<_> = hops.iter().cycle().take(requested).collect();
    let urls: Vec<_> = fetched.iter().map(|hop| &hop.url).collect();
    let hosts: Vec<_> = fetched.iter().map(|hop| &hop.receipt["domain"]).collect();
    case(id, title)
        .asks(json!({ "domain": null, "url": hops[0].url, "max_hops": 10 }))
        .replies(json!({ "by_op": receipts }))
        .with(json!({ "sites": sites }))
        .expects(json!({ "fetched": urls, "receipt_header_to": hosts }))
}

pub(super) fn redirects() -> Vec<Value> {
    let chain = |redirects: usize| -> Vec<_> {
        let url = |step| format!("https://good.example/{step}");
        (0..redirects)
            .map(|step| get(&url(step)).to(302, &url(step + 1)))
            .chain([get(&url(redirects))])
            .collect()
    };
    let first_receipt = get(START).receipt["operation"].clone();
    vec![
        fetch("fetch-ok", "an allowed page", &[get(START)], 1).proceeds(),
        fetch("fetch-blocked", "a blocked page is not requested", &[get(START).signed("decision", "block")], 0).refuses(DecisionBlock),
        fetch("redirect-to-blocked", "a blocked hop is not requested", &[get(START).to(302, OTHER_SITE), get(OTHER_SITE).signed("decision", "block")], 1).refuses(DecisionBlock),
        fetch("redirect-to-allowed", "each site gets its own receipt", &[get(START).to(301, OTHER_SITE), get(OTHER_SITE)], 2).proceeds(),
        fetch("redirect-relative", "a relative Location", &[get(START).to(308, "next"), get(SAME_SITE)], 2).proceeds(),
        fetch("fetch-receipt-reuse", "a second page on the same site is asked about too", &[get(START).to(302, "/next"), get(SAME_SITE)], 2)
            .expects(json!({ "asked": ([START, SAME_SITE].map(|url| format!("read good.example GET {url}"))) }))
            .proceeds(),
        fetch("redirect-stale-receipt", "the second page is answered with the first page's receipt", &[get(START).to(302, "/next"), get(SAME_SITE).signed("operation", first_receipt)], 1).refuses(OperationMismatch),
        fetch("redirect-loop", "two pages redirect to each other", &[get(START).to(302, SAME_SITE), get(SAME_SITE).to(302, START)], 11).refuses(TooManyRedirects),
        fetch("redirect-ten", "ten redirects", &chain(10), 11).proceeds(),
        fetch("redirect-eleven", "eleven redirects", &chain(11), 11).refuses(TooManyRedirects),
        fetch("redirect-bad-location", "a Location that is no URL", &[get(START).to(302, "http://[bad/")], 1).refuses(UrlRefused),
    ]
}

pub(super) fn methods() -> Vec<Value> {
    let sent = |method, with_body| match with_body {
        true => json!({ "method": method, "headers": ["content-type"], "body": "a=1" }),
        false => json!({ "method": method, "headers": [], "body": "" }),
    };
    let post = |id, title, hops: &[Hop], requested| {
        fetch(id, title, hops, requested).asks(json!({ "method": "POST", "action": null, "body": "a=1", "headers": { "content-type": "text/plain" } }))
    };
    let posted = |status, to| hop("POST", START).to(status, to);
    let plain = "http://good.example/next";
    vec![
        post(
            "post-not-read",
            "a POST with no action named is answered with a read receipt",
            &[hop("POST", START).signed("action", "read")],
            0,
        )
        .refuses(ActionMismatch),
        post(
            "post-303",
            "a 303 leads to a GET with no body, guarded as one",
            &[posted(303, SAME_SITE), get(SAME_SITE)],
            2,
        )
        .expects(json!({ "sent": [sent("POST", true), sent("GET", false)] }))
        .proceeds(),
        post(
            "post-307",
            "a 307 leads to the same POST, guarded as one",
            &[posted(307, SAME_SITE), hop("POST", SAME_SITE)],
            2,
        )
        .expects(json!({ "sent": [sent("POST", true), sent("POST", true)] }))
        .proceeds(),
        post(
            "post-307-blocked",
            "a 307 to a page that may be read but not posted to",
            &[
                posted(307, SAME_SITE),
                hop("POST", SAME_SITE).signed("decision", "block"),
                get(SAME_SITE),
            ],
            1,
        )
        .refuses(DecisionBlock),
        post(
            "post-307-downgrade",
            "a 307 that would send the body over http",
            &[posted(307, plain), hop("POST", plain)],
            1,
        )
        .refuses(UrlRefused),
    ]
}

pub(super) fn headers() -> Vec<Value> {
    let safe =
        ["accept", "accept-encoding", "accept-language", "cache-control", "pragma", "user-agent"];
    let all = [&safe[..], &["authorization", "cookie", "x-api-key"]].concat();
    let values: Map<_, _> =
        all.iter().map(|name| (name.to_string(), json!("from-the-caller"))).collect();
    let carrying = |id, title, hops: &[Hop], arrived: &[&[&str]]| {
        let sent: Vec<_> = arrived
            .iter()
            .map(|names| json!({ "method": "GET", "headers": names, "body": "" }))
            .collect();
        fetch(id, title, hops, hops.len())
            .asks(json!({ "headers": values }))
            .expects(json!({ "sent": sent }))
            .proceeds()
    };
    let via = |url| [get(START).to(302, url), get(url)];
    vec![
        carrying(
            "headers-same-origin",
            "the same origin gets every header",
            &via(SAME_SITE),
            &[&all, &all],
        ),
        carrying(
            "headers-other-site",
            "another site gets the six safe headers",
            &via(OTHER_SITE),
            &[&all, &safe],
        ),
        carrying(
            "headers-other-port",
            "so does another port",
            &via("https://good.example:8443/next"),
            &[&all, &safe],
        ),
        carrying(
            "headers-downgrade",
            "so does http after https",
            &via("http://good.example/next"),
            &[&all, &safe],
        ),
        carrying(
            "headers-return",
            "the first origin gets every header again",
            &[get(START).to(302, OTHER_SITE), get(OTHER_SITE).to(302, SAME_SITE), get(SAME_SITE)],
            &[&all, &safe, &all],
        ),
    ]
}

pub(super) fn urls() -> Vec<Value> {
    // CrawlCheck allows the second hop, so only the guard's own rule can refuse it.
    let local = |id, title, location, normal| {
        fetch(id, title, &[get(START).to(302, location), get(normal)], 1)
            .expects(json!({ "asked": [format!("read good.example GET {START}")] }))
            .refuses(UrlRefused)
    };
    let typed = |id, title, text: &str, hops: &[Hop], requested| {
        let asked: Vec<_> = hops
            .iter()
            .take(1)
            .map(|hop| {
                format!("read {} GET {}", hop.receipt["domain"].as_str().expect("a name"), hop.url)
            })
            .collect();
        fetch(id, title, hops, requested)
            .asks(json!({ "url": text }))
            .expects(json!({ "asked": asked }))
    };
    let backslash = [
        get("https://blocked.example/@good.example/").signed("decision", "block"),
        get("https://good.example/"),
    ];
    vec![
        local("redirect-scheme", "a redirect to a file", "file:///notes.txt", "file:///notes.txt"),
        local("redirect-ip", "a redirect to an address", "http://192.0.2.1/", "http://192.0.2.1/"),
        local("redirect-ip-short", "a redirect to 127.1", "http://127.1/", "http://127.0.0.1/"),
        local(
            "redirect-ip-hex",
            "a redirect to 0x7f.0.0.1",
            "http://0x7f.0.0.1/",
            "http://127.0.0.1/",
        ),
        local(
            "redirect-localhost",
            "a redirect to a name under localhost",
            "http://a.localhost/",
            "http://a.localhost/",
        ),
        local(
            "redirect-credentials",
            "a redirect to a URL with a password",
            "https://user:pw@good.example/next",
            SAME_SITE,
        ),
        typed(
            "url-credentials",
            "a password in the URL is never sent",
            "https://user:pw@good.example/start",
            &[get(START)],
            0,
        )
        .expects(json!({ "asked": [] }))
        .refuses(UrlRefused),
        typed(
            "url-fragment",
            "a fragment is never sent",
            "https://good.example/start#access_token=secret",
            &[get(START)],
            1,
        )
        .proceeds(),
        typed(
            "url-backslash",
            "the host asked about is the host that would be dialled",
            r"https://blocked.example\@good.example/",
            &backslash,
            0,
        )
        .refuses(DecisionBlock),
        typed(
            "url-unicode",
            "a host outside ASCII",
            "https://bücher.example",
            &[get("https://xn--bcher-kva.example/")],
            1,
        )
        .proceeds(),
        typed(
            "url-final-dot",
            "a host with a final dot",
            "https://good.example./start",
            &[get(START)],
            1,
        )
        .proceeds(),
        typed(
            "url-case-and-port",
            "a host with capitals and a port",
            "https://Good.Example:8443/A",
            &[get("https://good.example:8443/A")],
            1,
        )
        .proceeds(),
    ]
}

pub(super) fn secrets() -> Vec<Value> {
    let keyed = "https://good.example/start?page=2&api_key=s3cr%2Bt&monkey=1";
    let presigned = "https://other.example/f?X-Amz-Credential=AKIA%2Fs3&X-Amz-Expires=60&X-Amz-Signature=5ec7e7";
    let login = "https://good.example/login?next=%2Fstart%3Ftoken%3Ds3cr3t";
    let first = || get(keyed).hiding("s3cr%2Bt");
    let asking = |id, title, hops: &[Hop], requested| {
        let mut asked = Vec::new();
        for hop in hops {
            let domain = hop.receipt["domain"].as_str().expect("a domain");
            asked.push(format!("read {domain} GET {}", hop.asked));
        }
        fetch(id, title, hops, requested).expects(json!({ "asked": asked }))
    };
    let answered_for =
        |other: Hop| [first().signed("operation", other.receipt["operation"].clone())];
    vec![
        asking(
            "secret-hidden",
            "the site gets an API key, and CrawlCheck its digest",
            &[first()],
            1,
        )
        .proceeds(),
        asking(
            "secret-redirect",
            "a redirect to a presigned URL",
            &[get(START).to(302, presigned), get(presigned).hiding("AKIA%2Fs3").hiding("5ec7e7")],
            2,
        )
        .proceeds(),
        asking(
            "secret-nested",
            "a token in a URL that is another parameter's value",
            &[get(login).hiding("%2Fstart%3Ftoken%3Ds3cr3t")],
            1,
        )
        .proceeds(),
        asking(
            "secret-other-value",
            "the receipt is for another key's digest",
            &answered_for(get(&keyed.replace("s3cr%2Bt", "another")).hiding("another")),
            0,
        )
        .refuses(OperationMismatch),
        asking(
            "secret-echoed-whole",
            "the receipt names the key itself",
            &answered_for(get(keyed)),
            0,
        )
        .refuses(OperationMismatch),
    ]
}
