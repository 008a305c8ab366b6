//! Just enough of a browser: it keeps cookies, follows redirects and sends a page's forms.

use std::collections::BTreeMap;

use schcp_types::OwnerAction;
use url::Url;

use crate::world::{ENDPOINT, Node, Reply};

pub(super) struct Browser {
    pub(super) node: Node,
    pub(super) cookies: BTreeMap<String, String>,
}

pub(super) struct Page {
    pub(super) url: Url,
    pub(super) status: u16,
    pub(super) html: String,
}

pub(super) struct Form {
    url: Url,
    pub(super) fields: BTreeMap<String, String>,
}

impl Browser {
    pub(super) fn new(node: &Node) -> Self {
        Self { node: node.clone(), cookies: BTreeMap::new() }
    }

    pub(super) async fn signed_in(node: &Node) -> Self {
        let outcome = node.server.act(&"shop".parse().unwrap(), OwnerAction::SignIn).await;
        let mut browser = Self::new(node);
        let form = browser.open(outcome.unwrap().url.unwrap().as_str()).await.form("Sign in");
        browser.send(&form).await;
        browser
    }

    /// `link` is taken from the page's folder.
    pub(super) async fn open(&mut self, link: &str) -> Page {
        let url = Url::parse(&format!("{ENDPOINT}/owner/")).unwrap().join(link).unwrap();
        let reply = self.request(&url, None).await;
        self.follow(url, reply).await
    }

    pub(super) async fn send(&mut self, form: &Form) -> Page {
        let reply = self.request(&form.url, Some(form)).await;
        self.follow(form.url.clone(), reply).await
    }

    /// The second tap makes a browser drop the answer to the first.
    pub(super) async fn tap_twice(&mut self, form: &Form) -> Page {
        self.request(&form.url, Some(form)).await;
        self.send(form).await
    }

    async fn request(&self, url: &Url, form: Option<&Form>) -> Reply {
        let cookies: Vec<_> =
            self.cookies.iter().map(|(name, value)| format!("{name}={value}")).collect();
        let request = http::Request::builder()
            .method(if form.is_some() { "POST" } else { "GET" })
            .uri(url.as_str())
            .header("cookie", cookies.join("; "));
        let body = form.map(|form| serde_urlencoded::to_string(&form.fields).unwrap());
        self.node.call(request.body(body.unwrap_or_default()).unwrap()).await
    }

    async fn follow(&mut self, mut url: Url, mut reply: Reply) -> Page {
        loop {
            for line in reply.headers.get_all("set-cookie") {
                let pair = line.to_str().unwrap().split(';').next().unwrap();
                match pair.split_once('=').unwrap() {
                    (name, "") => self.cookies.remove(name),
                    (name, value) => self.cookies.insert(name.into(), value.into()),
                };
            }
            let Some(location) = reply.headers.get("location") else { break };
            url = url.join(location.to_str().unwrap()).unwrap();
            reply = self.request(&url, None).await;
        }
        Page { url, status: reply.status, html: String::from_utf8(reply.body.into()).unwrap() }
    }
}

impl Page {
    pub(super) fn title(&self) -> &str {
        between(&self.html, "<title>", "<").unwrap()
    }

    /// What the page says came of the last tap.
    pub(super) fn message(&self) -> Option<String> {
        let done = between(&self.html, r#"role="status">"#, "</p>");
        done.or_else(|| between(&self.html, r#"role="alert">"#, "</p>")).map(text_of)
    }

    #[track_caller]
    pub(super) fn has(&self, words: &str) -> &Self {
        let text = text_of(&self.html);
        assert!(text.contains(words), "{words:?} is not in: {text}");
        self
    }

    #[track_caller]
    pub(super) fn lacks(&self, words: &str) -> &Self {
        let text = text_of(&self.html);
        assert!(!text.contains(words), "{words:?} is in: {text}");
        self
    }

    /// The text of the day's column under this heading.
    #[track_caller]
    pub(super) fn column(&self, heading: &str) -> String {
        let mut columns = self.html.split(r#"<div class="column "#);
        let column = columns.find(|column| column.contains(&format!("><h3>{heading}</h3>")));
        let from_heading = column.unwrap().split_once("</h3>").unwrap().1;
        text_of(from_heading.split("</section>").next().unwrap()).replace("+ ", "")
    }

    /// Where the first link with these words leads.
    #[track_caller]
    pub(super) fn link(&self, words: &str) -> String {
        let mut links = self.html.split("<a ").map(|rest| rest.split("</a>").next().unwrap());
        let link = links.find(|link| link.contains("href") && text_of(link).contains(words));
        attribute(link.unwrap_or_else(|| panic!("no link has {words:?}")), "href").unwrap()
    }

    /// The first form whose button starts with `label`, with the values that its inputs have.
    #[track_caller]
    pub(super) fn form(&self, label: &str) -> Form {
        let mut forms = self.html.split("<form").map(|rest| rest.split("</form>").next().unwrap());
        let has_button = |form: &&str| {
            let button = between(form, "<button", "</button>");
            button.is_some_and(|button| button.split_once('>').unwrap().1.starts_with(label))
        };
        let form = forms.find(has_button).unwrap_or_else(|| panic!("no {label} in {}", self.html));
        let mut fields = BTreeMap::new();
        for input in form.split("<input").skip(1).map(|rest| rest.split('>').next().unwrap()) {
            fields.insert(attribute(input, "name").unwrap(), attribute(input, "value").unwrap());
        }
        let action = attribute(form.split('>').next().unwrap(), "action");
        Form { url: self.url.join(&action.unwrap_or_default()).unwrap(), fields }
    }
}

impl Form {
    pub(super) fn with(mut self, fields: &[(&str, &str)]) -> Self {
        self.fields.extend(fields.iter().map(|&(name, value)| (name.into(), value.into())));
        self
    }
}

fn between<'a>(text: &'a str, before: &str, after: &str) -> Option<&'a str> {
    Some(text.split_once(before)?.1.split_once(after)?.0)
}

fn attribute(tag: &str, name: &str) -> Option<String> {
    between(tag, &format!(" {name}=\""), "\"").map(unescaped)
}

/// The words, with a space for each tag that is not inline in a sentence.
fn text_of(html: &str) -> String {
    let mut text = String::new();
    for piece in html.split('<') {
        let (tag, words) = piece.split_once('>').unwrap_or(("", piece));
        if !["bdi", "/bdi", "strong", "/strong"].contains(&tag) {
            text.push(' ');
        }
        text += words;
    }
    unescaped(&text.split_whitespace().collect::<Vec<_>>().join(" "))
}

fn unescaped(html: &str) -> String {
    html.replace("&lt;", "<").replace("&gt;", ">").replace("&quot;", "\"").replace("&amp;", "&")
}
