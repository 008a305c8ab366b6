//! The paths under `ENDPOINT/owner/` that need no signature.

use schcp_types::{Domain, TokenId};

/// What a link picks up from the sentence around it, or from a hand that types it.
const STRAY_ENDINGS: [char; 7] = ['/', '.', ',', ';', '!', ')', '>'];

/// A request for the owner's page or feed.
pub(in crate::server) struct Unsigned {
    pub(super) route: Route,
    /// The domain in `/owner/at/DOMAIN/…`, which names the host where the address does not.
    domain: Option<Domain>,
}

pub(super) enum Route {
    Page,
    Style,
    /// A sign-in link, with its code if that is well formed.
    Enter(Option<TokenId>),
    Feed(TokenId),
    /// One of the others, but for its ending. It holds the relative link to the right one.
    Untidy(String),
}

impl Unsigned {
    /// The route at `path`, and a name for the log that holds no secret.
    pub(in crate::server) fn at(path: &str) -> Option<(Self, &'static str)> {
        if path == "/owner" {
            let route = Route::Untidy("owner/page".into());
            return Some((Self { route, domain: None }, "owner-page"));
        }
        let mut rest = path.strip_prefix("/owner/")?;
        let mut domain = None;
        if let Some(named) = rest.strip_prefix("at/") {
            let (name, after) = named.split_once('/')?;
            domain = Some(name.parse().ok()?);
            rest = after;
        }
        let route = Route::at(rest)?;
        let name = match route {
            Route::Page | Route::Style | Route::Untidy(_) => "owner-page",
            Route::Enter(_) => "owner-enter",
            Route::Feed(_) => "owner-feed",
        };
        Some((Self { route, domain }, name))
    }

    /// The page's folder under the endpoint. Each has its own cookies.
    pub(super) fn folder(&self) -> String {
        match &self.domain {
            Some(domain) => format!("/owner/at/{domain}"),
            None => "/owner".into(),
        }
    }
}

impl Route {
    fn at(rest: &str) -> Option<Self> {
        let tidy = match tidy(rest) {
            "" => "page",
            tidy => tidy,
        };
        let route = Self::exactly_at(tidy)?;
        if tidy == rest {
            return Some(route);
        }
        let way_up = "../".repeat(rest.matches('/').count());
        Some(Self::Untidy(format!("{way_up}{tidy}")))
    }

    fn exactly_at(rest: &str) -> Option<Self> {
        match rest.split_once('/') {
            None if rest == "page" => Some(Self::Page),
            None if rest == "page.css" => Some(Self::Style),
            Some(("enter", code)) if !code.contains('/') => Some(Self::Enter(code.parse().ok())),
            Some(("feed", name)) => Some(Self::Feed(name.strip_suffix(".ics")?.parse().ok()?)),
            _ => None,
        }
    }

    /// The way back to the page's folder. Links are relative, so that they hold behind any proxy.
    pub(super) fn base(&self) -> &'static str {
        if matches!(self, Self::Enter(_) | Self::Feed(_)) { "../" } else { "" }
    }

    pub(super) fn has_form(&self) -> bool {
        matches!(self, Self::Page | Self::Enter(_))
    }
}

/// The end of a link, without what it has picked up.
pub(super) fn tidy(end: &str) -> &str {
    end.trim_end_matches(STRAY_ENDINGS)
}
