//! `extension.*` and `details.*` (§10.1, §10.4)

use schcp_types::{Capability, Reason};
use serde_json::json;

use crate::runner::request::Route;
use crate::runner::session::Session;
use crate::runner::steps::Pick;
use crate::runner::verdict::{Verdict, ensure, skip_if};

/// Each body lacks a member, so it changes nothing wherever it gets to.
pub(crate) async fn routes(run: &mut Session) -> Verdict {
    for (route, extension) in
        [(Route::List, Capability::Listing), (Route::Revoke, Capability::Revoking)]
    {
        let (does, expected) = match run.lists(extension.clone()) {
            false => ("does not list", Reason::UnknownRoute),
            true if run.left.is_stranger => ("lists", Reason::NotAContact),
            true => ("lists", Reason::InvalidBody),
        };
        let what = format!("with only a principal, at a host that {does} {extension}");
        run.refused(&run.own_call(route, json!({})), &what, expected).await?;
    }
    Ok("each route is there exactly if its extension is listed".into())
}

pub(crate) async fn details_published(run: &mut Session) -> Verdict {
    needs_guest_details(run)?;
    ensure(run.document().asks_for.is_some(), "the host lists guest_details, and has no asks_for")?;
    let asked: Vec<_> =
        run.document().missing_details(None).iter().map(ToString::to_string).collect();
    Ok(format!("it asks for [{}]", asked.join(", ")))
}

pub(crate) async fn details_advisory(run: &mut Session) -> Verdict {
    needs_guest_details(run)?;
    let offer = run.hold_alone(run.pick(Pick::First)?).await?;
    let confirm = run.accepting(&offer).but(|call| call.unset("guest"));
    run.receipted(&confirm, "with no details of the guest").await?;
    Ok("a guest that gives no details books".into())
}

fn needs_guest_details(run: &Session) -> Verdict<()> {
    skip_if(!run.lists(Capability::GuestDetails), "the host does not list guest_details")
}
