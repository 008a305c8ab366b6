//! The real `schcp serve`, and guests that reach it over loopback.

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use anyhow::Context;
use canonical_jose::{PrivateJwk, PrivateKey, Sha256Digest};
use public_http::{Deadline, Request, Route, Sending, Transport};
use schcp_auth::Grant;
use schcp_client::{Agent, Client, Host, Target};
use schcp_types::{Duration, Scope};
use tempfile::TempDir;

use crate::process::program;

pub(crate) const PRICED_SERVICE: &str = "[[services]]\nid = 'cut'\nname = 'Cut'\nduration = 'PT30M'
    price = '40 CAD'\ntaxes = [{ label = 'HST', percent = 13 }]";

/// Host files for `schcp serve`, on the disk that the build is on.
pub(crate) struct Site(pub(crate) TempDir);

impl Site {
    /// Hosts `h0`, `h1` and so on, open 10 hours a day with half-hour slots.
    pub(crate) fn new(hosts: u32, capacity: u32) -> anyhow::Result<Self> {
        Self::with(hosts, |_| format!("capacity = {capacity}\n{PRICED_SERVICE}"))
    }

    /// The same, with the `rest` of each one's file.
    pub(crate) fn with(hosts: u32, rest: impl Fn(u32) -> String) -> anyhow::Result<Self> {
        let folder = tempfile::tempdir_in(program("schcp")?.parent().context("no folder")?)?;
        for host in 0..hosts {
            let file = format!(
                "id = 'h{host}'\nname = 'Host {host}'\nurl = 'https://platform.example/m/h{host}'\noperator = 'platform.example'
                timezone = 'America/Toronto'\nphone = '555'\nhours = {{ mon-sun = '08:00-18:00' }}\n{}", rest(host)
            );
            fs::write(folder.path().join(format!("h{host}.toml")), file)?;
            fs::write(
                folder.path().join(format!("h{host}.jwk")),
                serde_json::to_vec(&PrivateJwk(key(&format!("host {host}"))))?,
            )?;
        }
        Ok(Self(folder))
    }

    pub(crate) fn serve(&self, database: Option<&str>) -> anyhow::Result<Served> {
        self.serve_with(&database.map_or(Vec::new(), |url| vec!["--db", url]))
    }

    pub(crate) fn serve_with(&self, options: &[&str]) -> anyhow::Result<Served> {
        self.serve_limited(&[options, &["--no-limits"]].concat())
    }

    pub(crate) fn serve_limited(&self, options: &[&str]) -> anyhow::Result<Served> {
        let mut command = Command::new(program("schcp")?);
        command
            .arg("serve")
            .arg(self.0.path())
            .args(["--listen", "127.0.0.1:0"])
            .env_remove("SCHCP_DB");
        command.args(options).stderr(fs::File::create(self.0.path().join("log"))?);
        let mut process =
            command.stdout(Stdio::piped()).spawn().context("build schcp-cli first")?;
        let banner = BufReader::new(process.stdout.as_mut().context("no pipe")?).lines().next();
        let banner = banner
            .with_context(|| fs::read_to_string(self.0.path().join("log")).unwrap_or_default())??;
        let url = banner.rsplit(' ').next().unwrap_or_default();
        Ok(Served { client: client_at(url)?, url: url.into(), process })
    }
}

pub(crate) struct Served {
    pub(crate) process: Child,
    pub(crate) url: String,
    client: Client,
}

impl Served {
    pub(crate) fn client(&self) -> anyhow::Result<Client> {
        client_at(&self.url)
    }

    /// Guests of the first host, each with keys and a mandate of their own.
    pub(crate) async fn guests(&self, count: u32) -> anyhow::Result<Vec<Agent>> {
        self.guests_through(count, &self.client()?).await
    }

    /// The same guests, who then send their requests by `client`.
    pub(crate) async fn guests_through(
        &self,
        count: u32,
        client: &Client,
    ) -> anyhow::Result<Vec<Agent>> {
        let host = self.discover(0).await?;
        (0..count).map(|number| guest(client, &host, number)).collect()
    }

    /// The guest with this `number`, at the host with that one.
    pub(crate) async fn guest_at(&self, host: u32, number: u32) -> anyhow::Result<Agent> {
        guest(&self.client, &self.discover(host).await?, number)
    }

    /// The same, as a proxy would pass on its requests from `address`.
    pub(crate) async fn guest_from(
        &self,
        address: &'static str,
        host: u32,
        number: u32,
    ) -> anyhow::Result<Agent> {
        let proxy = Proxy { http: http_to(&self.url)?, address };
        let client = Client::new(public_http::Client::with_transport(proxy));
        let target = target(host)?;
        guest(&client, &client.discover(&target).await?, number)
    }

    async fn discover(&self, host: u32) -> anyhow::Result<Host> {
        Ok(self.client.discover(&target(host)?).await?)
    }
}

fn target(host: u32) -> anyhow::Result<Target> {
    Ok(Target::AtOperator("platform.example".parse()?, format!("h{host}").parse()?))
}

pub(crate) fn guest(client: &Client, host: &Host, number: u32) -> anyhow::Result<Agent> {
    let agent = Agent::new(client.clone(), host.clone(), key(&format!("agent {number}")));
    let grant = Grant {
        id: "benchmark".parse()?,
        agent: agent.thumbprint(),
        audience: (&host.document().endpoint).into(),
        scope: vec![Scope::Hold, Scope::Book].try_into()?,
        constraints: Default::default(),
        issued: client.now(),
        expires: client.now() + Duration::days(1),
    };
    Ok(agent.with_mandate(grant.sign(&key(&format!("person {number}")))?)?)
}

/// Names the guest's address in `X-Forwarded-For`. The connection itself is on loopback.
struct Proxy {
    http: public_http::Client,
    address: &'static str,
}

impl Transport for Proxy {
    fn send(&self, mut request: Request) -> Sending<'_> {
        request.headers.insert("x-forwarded-for", http::HeaderValue::from_static(self.address));
        Box::pin(self.http.send(request, Deadline::after(std::time::Duration::from_secs(60))))
    }
}

impl Drop for Served {
    fn drop(&mut self) {
        // It may have ended already, which is all that is wanted.
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}

pub(crate) fn client_at(url: &str) -> anyhow::Result<Client> {
    Ok(Client::new(http_to(url)?))
}

fn http_to(url: &str) -> anyhow::Result<public_http::Client> {
    Ok(public_http::Client::builder().route(Route::new("platform.example", url)?).build()?)
}

pub(crate) fn key(name: &str) -> PrivateKey {
    PrivateKey::from_seed(Sha256Digest::of(name).as_bytes())
}
