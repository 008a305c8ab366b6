//! The hosts behind one server, on a store that lasts as long as they do.

use std::collections::BTreeSet;
use std::sync::Arc;

use axum::body::{Body, to_bytes};
use canonical_jose::PrivateKey;
use http::header::HOST;
use public_http::{Request, Response, Sending, Transport};
use schcp_client::Target;
use schcp_contracts::Rule;
use schcp_host::{Server, Settings, Store};
use schcp_types::{
    Confirmation, DiscoveryDocument, Domain, Duration, HostKind, List, OwnerAction, RuleClaims,
    Timestamp,
};
use tempfile::TempDir;
use tower::ServiceExt;

use crate::{Resident, residents};

pub(crate) type Cause = Box<dyn std::error::Error + Send + Sync>;

/// Why a world could not be made.
#[derive(Debug, thiserror::Error)]
#[error("cannot make the simulated world: {0}")]
pub struct Error(Cause);

/// Real hosts with empty calendars. Clones share them.
///
/// As a [`Transport`] it answers in process, with no socket.
#[derive(Clone)]
pub struct World {
    pub(crate) server: Server,
    pub(crate) domains: BTreeSet<Domain>,
    residents: Arc<[Resident]>,
    _folder: Arc<TempDir>,
}

impl World {
    /// A new world, on the clock and within the limits of `settings`.
    pub async fn new(settings: Settings) -> Result<Self, Error> {
        Self::make(settings).await.map_err(Error)
    }

    /// Its hosts.
    pub fn residents(&self) -> &[Resident] {
        &self.residents
    }

    /// Each host's target and, at a person's calendar, a contact's key: what a conformance run needs.
    pub fn targets(&self) -> Vec<(Target, Option<PrivateKey>)> {
        self.residents.iter().map(|host| (host.target.clone(), host.contact_key.clone())).collect()
    }

    /// The server, to act as an owner would.
    pub fn server(&self) -> &Server {
        &self.server
    }

    async fn make(settings: Settings) -> Result<Self, Cause> {
        let (residents, hosts): (Vec<_>, Vec<_>) = residents::all()?.into_iter().unzip();
        let documents: Vec<_> = hosts.iter().map(|host| host.discovery().clone()).collect();
        let (folder, now) = (tempfile::tempdir()?, (settings.clock)());
        let server = Server::new(hosts, Store::sqlite(&folder.path().join("sim.db"))?, settings)?;

        let everyone = residents.iter().zip(&documents);
        let people: Vec<_> = everyone.filter(|(_, it)| it.host.kind == HostKind::Person).collect();
        for (person, _) in &people {
            for (friend, about) in people.iter().filter(|(other, _)| other.id != person.id) {
                let (principal, name) = (friend.owner(), about.host.name.clone());
                server.act(&person.id, OwnerAction::AddContact { principal, name }).await?;
            }
        }
        if let Some((person, document)) = people.last() {
            let rule = coffee_rule(person, document, now)?.token().clone();
            server.act(&person.id, OwnerAction::AddRule { rule }).await?;
        }

        let domains = documents.into_iter().flat_map(|document| {
            document.host.domain.into_iter().chain(document.operator.map(|it| it.domain))
        });
        let domains = domains.collect();
        Ok(Self { server, domains, residents: residents.into(), _folder: folder.into() })
    }
}

fn coffee_rule(person: &Resident, at: &DiscoveryDocument, now: Timestamp) -> Result<Rule, Cause> {
    let claims = RuleClaims {
        iss: person.owner(),
        iat: now.into(),
        exp: (now + Duration::days(365)).into(),
        jti: "coffee".parse()?,
        cnf: Confirmation { jkt: person.host_key.public_key().thumbprint() },
        timezone: at.host.timezone,
        weekdays: None,
        services: Some(List::of("coffee".parse()?)),
        organizers: None,
    };
    Ok(Rule::issue(claims, &person.owner_key)?)
}

impl Transport for World {
    fn send(&self, request: Request) -> Sending<'_> {
        let answer = async move {
            let name = request.url.host_str().unwrap_or_default();
            if !self.domains.iter().any(|domain| domain.as_str() == name) {
                return Err(format!("{name} is not in the simulated world").into());
            }
            let mut sent = http::Request::new(Body::from(request.body));
            (*sent.method_mut(), *sent.headers_mut()) = (request.method, request.headers);
            *sent.uri_mut() = request.url.as_str().parse()?;
            sent.headers_mut().insert(HOST, name.parse()?);
            let (head, body) = self.server.router().oneshot(sent).await?.into_parts();
            let body = to_bytes(body, usize::MAX).await?.into();
            Ok(Response { status: head.status, headers: head.headers, body })
        };
        Box::pin(async {
            answer.await.map_err(|cause: Cause| public_http::Error::Network(cause.to_string()))
        })
    }
}
