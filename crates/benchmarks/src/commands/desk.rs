//! A person's folder, where a script's steps are carried out and its variables are kept.

use std::collections::HashMap;
use std::fmt::Display;
use std::fs;
use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use canonical_jose::PrivateJwk;
use http::HeaderValue;
use http::header::{CONTENT_TYPE, COOKIE, SET_COOKIE};
use public_http::{Deadline, Request};
use regex::Regex;
use serde_json::json;
use tempfile::TempDir;
use tokio::runtime::Handle;

use super::hosts::{self, Hosts};
use super::issuer::{self, Issuer};
use super::mcp::Session;
use super::scale::Scale;
use crate::load::soon;
use crate::meeting::person;
use crate::process::program;
use crate::served::key;

pub(super) struct Desk<'a> {
    folder: TempDir,
    hosts: &'a Hosts,
    variables: HashMap<String, String>,
    ids_given: u32,
    /// The MCP server that is connected, and its command's first two words.
    server: Option<(String, Session)>,
    http: public_http::Client,
    /// The session that the owner's page gave last.
    cookie: Option<HeaderValue>,
    runtime: Handle,
}

pub(super) struct Answer {
    /// What was asked: a command line, a server and its tool, or a method and a path.
    pub(super) subject: String,
    pub(super) text: String,
    pub(super) took: Duration,
    /// The tools that a server listed, each as it would be a `subject`.
    pub(super) offered: Vec<String>,
}

impl Answer {
    fn new(subject: &str, text: String, took: Duration) -> Self {
        Self { subject: subject.into(), text, took, offered: Vec::new() }
    }
}

impl<'a> Desk<'a> {
    /// Beside the variables that are set here, each `$TIME` is a new free time and each `$ID` a new person.
    pub(super) fn new(
        scale: Scale,
        hosts: &'a Hosts,
        issuer: &Issuer,
        runtime: Handle,
    ) -> anyhow::Result<Self> {
        let folder = tempfile::tempdir_in(program("schcp")?.parent().context("no folder")?)?;
        fs::create_dir(folder.path().join("home"))?;
        for (file, name) in [("home/me.jwk", "person 0"), ("friend.jwk", "person 1")] {
            fs::write(folder.path().join(file), serde_json::to_vec(&PrivateJwk(key(name)))?)?;
        }
        issuer::write_files(folder.path(), scale)?;
        let mut desk = Self {
            folder,
            hosts,
            variables: HashMap::new(),
            ids_given: 0,
            server: None,
            http: hosts.http()?,
            cookie: None,
            runtime,
        };

        for (name, size) in scale.variables() {
            desk.set(name, size);
        }
        let calendars: Vec<_> = (0..scale.members).map(hosts::listing).collect();
        desk.set("CALENDARS", calendars.join(" "));
        desk.set("CALENDARS_JSON", json!(calendars));
        desk.set("MINE", hosts::listing(0));
        desk.set("FRIEND", hosts::listing(1));
        desk.set("SHOP", hosts::listing(hosts.shop));
        desk.set("SHOP_URL", hosts::url(hosts.shop));
        desk.set("SHOP_FILE", format!("h{}.toml", hosts.shop));
        desk.set("CLINIC", hosts::listing(hosts.clinic));
        desk.set("BARBER", hosts::listing(hosts.barber));
        desk.set("FOLDER", shlex::try_quote(&hosts.site.0.path().to_string_lossy())?);
        desk.set("ROUTE", format!("--resolve {}", hosts.route()?));

        let date =
            |days| format!("{:.10}", (soon() + schcp_types::Duration::days(days)).to_string());
        desk.set("FROM", date(0));
        desk.set("WEEK_ON", date(7));
        desk.set("TO", date(scale.days));
        desk.set("FAR", date(200));
        desk.set("BASE", format!("--base {}", issuer.base()));
        desk.set("SITE", format!("--resolve good.example={}", issuer.site));
        Ok(desk)
    }

    pub(super) fn set(&mut self, name: &str, value: impl Display) {
        self.variables.insert(name.into(), value.to_string());
    }

    /// `text` with each variable's value in its place.
    pub(super) fn expand(&mut self, text: &str) -> anyhow::Result<String> {
        static VARIABLE: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"\$[A-Z_]+").expect("it is a pattern"));
        let mut expanded = String::new();
        let mut done = 0;
        for variable in VARIABLE.find_iter(text) {
            expanded += &text[done..variable.start()];
            expanded += &self.value_of(&variable.as_str()[1..])?;
            done = variable.end();
        }
        Ok(expanded + &text[done..])
    }

    fn value_of(&mut self, name: &str) -> anyhow::Result<String> {
        match name {
            "TIME" => Ok(self.hosts.fresh_start()?.to_string()),
            "ID" => {
                self.ids_given += 1;
                Ok(person(1_000 + self.ids_given).to_string())
            }
            _ => self.variables.get(name).cloned().with_context(|| format!("${name} is not set")),
        }
    }

    /// The answer is all that it printed. A line may begin with `SCHCP_HOME=FOLDER`.
    pub(super) fn run(&self, line: &str, save: Option<&str>) -> anyhow::Result<Answer> {
        let (subject, mut command) = self.command(line)?;
        let started = Instant::now();
        let output = command.output()?;
        let took = started.elapsed();

        let complaint = String::from_utf8_lossy(&output.stderr);
        let text = format!("{}{complaint}", String::from_utf8_lossy(&output.stdout));
        ensure!(output.status.success(), "{}: {text:.2000}", output.status);
        if let Some(file) = save {
            fs::write(self.folder.path().join(file), output.stdout)?;
        }
        Ok(Answer::new(&subject, text, took))
    }

    pub(super) fn start(&self, line: &str, ready: &Regex) -> anyhow::Result<Answer> {
        let (subject, mut command) = self.command(line)?;
        let started = Instant::now();
        let mut process = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
        let output = BufReader::new(process.stdout.as_mut().context("no pipe")?);
        let banner = output.lines().map_while(Result::ok).find(|line| ready.is_match(line));
        let took = started.elapsed();
        process.kill()?;
        process.wait()?;
        Ok(Answer::new(&subject, banner.context("it ended before it was ready")?, took))
    }

    pub(super) fn connect(&mut self, line: &str) -> anyhow::Result<Answer> {
        self.disconnect();
        let (subject, command) = self.command(line)?;
        let started = Instant::now();
        let mut session = Session::open(command)?;
        let tools = session.tools()?;
        let mut answer = Answer::new(&subject, tools.join(" "), started.elapsed());

        let name = subject.split(' ').take(2).collect::<Vec<_>>().join(" ");
        // A gate's tools are another server's.
        if name.ends_with(" mcp") {
            answer.offered = tools.iter().map(|tool| format!("tool {tool} of {name}")).collect();
        }
        self.server = Some((name, session));
        Ok(answer)
    }

    pub(super) fn call(&mut self, line: &str) -> anyhow::Result<Answer> {
        let (server, session) = self.server.as_mut().context("no server is connected")?;
        let (tool, arguments) = line.split_once(' ').context("no arguments")?;
        let arguments = serde_json::from_str(arguments)?;
        let started = Instant::now();
        let result = session.call(tool, arguments)?;
        let took = started.elapsed();
        Ok(Answer::new(&format!("tool {tool} of {server}"), result.to_string(), took))
    }

    pub(super) fn disconnect(&mut self) {
        self.server = None;
    }

    pub(super) fn request(&mut self, line: &str) -> anyhow::Result<Answer> {
        let mut words = line.split(' ');
        let method = words.next().unwrap_or_default().parse()?;
        let mut request = Request::new(method, words.next().context("no URL")?.parse()?);
        if let Some(form) = words.next() {
            request.body = form.to_owned().into();
            request.headers.insert(CONTENT_TYPE, "application/x-www-form-urlencoded".parse()?);
        }
        request.headers.extend(self.cookie.clone().map(|cookie| (COOKIE, cookie)));
        let subject = format!("{} {}", request.method, request.url.path());

        let started = Instant::now();
        let sending = async {
            let response =
                self.http.send(request, Deadline::after(Duration::from_secs(60))).await?;
            anyhow::Ok((response.status, response.headers, response.body.bytes(64 << 20).await?))
        };
        let (status, headers, body) = self.runtime.block_on(sending)?;
        let took = started.elapsed();

        for cookie in headers.get_all(SET_COOKIE) {
            let pair = cookie.to_str()?.split(';').next().unwrap_or_default();
            if pair.contains("-owner=") {
                self.cookie = Some(pair.parse()?);
            }
        }
        Ok(Answer::new(&subject, format!("{status}\n{}", String::from_utf8(body)?), took))
    }

    /// The command line as it is without any `SCHCP_HOME`, and the command.
    fn command(&self, line: &str) -> anyhow::Result<(String, Command)> {
        let (home, line) = match line.strip_prefix("SCHCP_HOME=") {
            Some(rest) => rest.split_once(' ').context("no command")?,
            None => ("home", line),
        };
        let words = shlex::split(line).context("a quote is not closed")?;
        let (name, arguments) = words.split_first().context("no command")?;
        let folder = self.folder.path();
        let mut command = Command::new(program(name)?);
        command.args(arguments).current_dir(folder).stdin(Stdio::null()).env_clear();
        command.env("PATH", program(name)?.parent().context("no folder")?);
        command.env("TMPDIR", folder).env("TZ", "America/Toronto");
        command.env("SCHCP_HOME", folder.join(home));
        // Not CRAWLCHECK_REVOCATIONS, which would make `schcp mcp` ask the real CrawlCheck.
        command.env("HOME", folder);
        Ok((line.into(), command))
    }
}
