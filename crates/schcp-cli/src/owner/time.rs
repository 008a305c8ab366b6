//! `schcp host calendars`, `feed` and `page`

use anyhow::Context;
use clap::Args;
use cli_support::{Exit, print_json, print_line, warn};
use public_http::Route;
use schcp_client::Owner;
use schcp_types::{CalendarStatus, Label, OwnerAction, Zone};
use serde_json::json;
use url::Url;

use super::remote::{Remote, resource_id};
use crate::guest::Window;
use crate::local_time::{show, show_span};
use crate::system;

#[derive(Args)]
pub(crate) struct Calendars {
    #[command(flatten)]
    remote: Remote,
    #[command(flatten)]
    window: Window,
}

impl Calendars {
    pub(super) async fn run(self) -> anyhow::Result<Exit> {
        let owner = self.remote.connect().await?;
        let zone = self.remote.zone(&owner);
        let window = self.window.resolve(zone, system::now())?;
        let calendars = owner.view(window).await?.calendars;
        if self.remote.common.json {
            print_json(&calendars)?;
        } else if calendars.is_empty() {
            print_line("The host file names no calendars.")?;
        } else {
            for calendar in &calendars {
                print_calendar(calendar, zone)?;
            }
        }
        Ok((!calendars.iter().any(CalendarStatus::is_failing)).into())
    }
}

fn print_calendar(calendar: &CalendarStatus, zone: Zone) -> std::io::Result<()> {
    print_line(calendar.standing(|time| show(time, zone)))?;
    for note in calendar.notes(|time| show(time, zone)) {
        print_line(note)?;
    }
    for time in &calendar.busy {
        print_line(format_args!("    {}", show_span(time, zone)))?;
    }
    Ok(())
}

/// Tells the owner on standard error of whatever costs them time in `calendar`.
pub(super) fn warn_of_trouble(calendar: &CalendarStatus, zone: Zone) {
    if calendar.is_failing() {
        warn(calendar.standing(|time| show(time, zone)));
    }
    for note in calendar.notes(|time| show(time, zone)) {
        warn(note);
    }
}

#[derive(Args)]
pub(crate) struct Feed {
    #[command(flatten)]
    remote: Remote,
    /// A feed with only this member of staff's or room's bookings, by id or name
    #[arg(long, value_name = "ID")]
    resource: Option<Label>,
    /// Make a new URL, and end the old one
    #[arg(long)]
    renew: bool,
}

impl Feed {
    pub(super) async fn run(self) -> anyhow::Result<Exit> {
        let owner = self.remote.connect().await?;
        let renew = self.renew;
        let action = match &self.resource {
            Some(typed) => {
                OwnerAction::ResourceFeed { resource: resource_id(&owner, typed).await?, renew }
            }
            None => OwnerAction::Feed { renew },
        };
        let hint =
            "Subscribe to this in your calendar program. Whoever has it can read these bookings.";
        print_url(&self.remote, &owner, action, hint).await
    }
}

#[derive(Args)]
pub(crate) struct Page {
    #[command(flatten)]
    remote: Remote,
    /// Sign every browser out instead
    #[arg(long)]
    sign_out: bool,
}

impl Page {
    pub(super) async fn run(self) -> anyhow::Result<Exit> {
        let owner = self.remote.connect().await?;
        if self.sign_out {
            owner.act(&OwnerAction::SignOut).await?;
            warn("Every browser is signed out.");
            return Ok(Exit::Yes);
        }
        let hint = "Open this within 10 minutes. It signs one browser in.";
        print_url(&self.remote, &owner, OwnerAction::SignIn, hint).await
    }
}

async fn print_url(
    remote: &Remote,
    owner: &Owner,
    action: OwnerAction,
    hint: &str,
) -> anyhow::Result<Exit> {
    let outcome = owner.act(&action).await?;
    let public = outcome.url.context("the host gave no URL")?.to_url();
    // A browser knows nothing of --resolve, or of where the host was found.
    let (_, given) = remote.common.client(Vec::new()).await?;
    let url = match (routed(&public, &given), routed(&public, &remote.local_routes()?)) {
        (Some(as_told), _) => as_told,
        (None, Some(local)) if is_placeholder(&public) => local,
        (None, Some(local)) => {
            warn(format_args!("On this machine, this works in place of the link below: {local}"));
            public
        }
        (None, None) => public,
    };
    if remote.common.json {
        print_json(&json!({ "url": url }))?;
    } else {
        warn(hint);
        print_line(url)?;
    }
    Ok(Exit::Yes)
}

fn routed(public: &Url, routes: &[Route]) -> Option<Url> {
    let local = routes.iter().rev().find_map(|route| route.applied_to(public))?;
    Some(naming_its_host(local, public.host_str().unwrap_or_default()))
}

/// Whether its domain is one that is set aside for examples and tests (RFC 2606), as `init` writes.
fn is_placeholder(url: &Url) -> bool {
    let top_level = url.domain().and_then(|domain| domain.rsplit('.').next());
    matches!(top_level, Some("example" | "test" | "invalid" | "localhost"))
}

/// Several hosts can share a local address, so the path says which is meant.
fn naming_its_host(mut local: Url, domain: &str) -> Url {
    if let Some((endpoint, rest)) = local.path().rsplit_once("/owner/") {
        let path = format!("{endpoint}/owner/at/{domain}/{rest}");
        local.set_path(&path);
    }
    local
}
