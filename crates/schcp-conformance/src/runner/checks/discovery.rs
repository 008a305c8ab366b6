//! `discovery.*`

use public_http::{Deadline, Request};
use schcp_client::{Host, Target};
use schcp_contracts::HostKeys;
use schcp_types::{Authorization, Body, DiscoveryDocument, OperatorDocument};
use url::Url;

use crate::runner::schema::Defined;
use crate::runner::wire::Wire;
use crate::runner::{Runner, Verdict};

/// Authorizing reads up to three documents: a listing, the host's own and its operator's.
const MOST_DOCUMENTS: u32 = 3;

pub(in crate::runner) async fn document(wire: &mut Wire, target: &Target) -> Verdict {
    let url = match target {
        Target::Domain(domain) => domain.discovery_url(),
        Target::Listing(url) => url.to_url(),
        Target::AtOperator(domain, id) => {
            let operator: OperatorDocument = fetch(wire, domain.operator_url()).await?;
            operator.listing(id).ok_or(format!("{domain} lists no host {id}"))?.url.to_url()
        }
    };
    let document: DiscoveryDocument = fetch(wire, url).await?;
    HostKeys::of(&document).map_err(|cause| format!("one of the keys is unusable: {cause}"))?;
    Ok(format!("{}, at {}", document.host.name, document.endpoint))
}

async fn fetch<T: Defined + Body>(wire: &mut Wire, url: Url) -> Verdict<T> {
    let reply = wire.send(Request::get(url), T::MAX_BYTES).await?;
    reply.expect_status(&[200])?;
    reply.valid()
}

pub(in crate::runner) async fn authorization(
    runner: &Runner,
    target: &Target,
) -> Verdict<(Host, String)> {
    let deadline = Deadline::after(runner.timeout.saturating_mul(MOST_DOCUMENTS));
    let host = deadline.run(runner.client().discover(target)).await??;
    let how = match host.authorization() {
        Authorization::OwnDomain => "the endpoint is on the host's own domain",
        Authorization::TwoSided => "two-sided: the host and its operator name each other",
        Authorization::OperatorAsserted => {
            "operator-asserted: the host has no domain, so there is only the operator's word"
        }
    };
    Ok((host, how.into()))
}
