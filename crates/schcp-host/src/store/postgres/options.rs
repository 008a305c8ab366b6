//! A database's URL, completed from the environment as libpq would, and so as `psql` does.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::path::PathBuf;

use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use tokio_postgres::Config;
use tokio_postgres::config::{Host, SslMode};

use super::password_file;
use super::tls::{Roots, Tls};
use crate::store::StoreError;

/// Looks up a variable of the environment.
pub(super) type Environment<'a> = &'a dyn Fn(&str) -> Option<String>;

/// The parameters that only a URL's query gives, each with the variable that stands in for it.
const VARIABLES: [(&str, &str); 14] = [
    ("application_name", "PGAPPNAME"),
    ("channel_binding", "PGCHANNELBINDING"),
    ("connect_timeout", "PGCONNECT_TIMEOUT"),
    ("hostaddr", "PGHOSTADDR"),
    ("load_balance_hosts", "PGLOADBALANCEHOSTS"),
    ("options", "PGOPTIONS"),
    ("passfile", "PGPASSFILE"),
    ("service", "PGSERVICE"),
    ("sslcert", "PGSSLCERT"),
    ("sslkey", "PGSSLKEY"),
    ("sslmode", "PGSSLMODE"),
    ("sslnegotiation", "PGSSLNEGOTIATION"),
    ("sslrootcert", "PGSSLROOTCERT"),
    ("target_session_attrs", "PGTARGETSESSIONATTRS"),
];

/// Where Debian's and Red Hat's servers have their sockets.
const DEFAULT_HOST: &str =
    if cfg!(target_os = "linux") { "/var/run/postgresql" } else { "localhost" };
const DEFAULT_PORT: u16 = 5432;

pub(super) struct Options {
    pub(super) config: Config,
    /// With none, the connection is in the clear.
    pub(super) tls: Option<Tls>,
}

type Parameters = BTreeMap<String, String>;

impl Options {
    pub(super) fn read(url: &str, environment: Environment<'_>) -> Result<Self, StoreError> {
        let environment = &|name: &str| environment(name).filter(|value| !value.is_empty());
        let Url { base, mut parameters } = Url::split(url)?;
        for (name, variable) in VARIABLES {
            if let Some(value) = environment(variable) {
                parameters.entry(name.into()).or_insert(value);
            }
        }
        if parameters.contains_key("service") {
            return Err(StoreError::new(
                "service files are not read; unset PGSERVICE, and give its settings in the URL",
            ));
        }

        // These are the ones that the driver does not know.
        let mode = parameters.remove("sslmode");
        let roots = parameters.remove("sslrootcert");
        let certificate = parameters.remove("sslcert").map(PathBuf::from);
        let key = parameters.remove("sslkey").map(PathBuf::from);
        let passwords = parameters.remove("passfile").map(PathBuf::from);

        let url = Url { base, parameters };
        let mut config = url.complete(environment)?;
        let in_home = |name| Some(PathBuf::from(environment("HOME")?).join(name));
        if config.get_password().is_none()
            && let Some(file) = passwords.or_else(|| in_home(".pgpass"))
            && let Some(password) = password_file::look_up(&file, &config)?
        {
            config.password(password);
        }

        let roots = match roots.as_deref() {
            Some("system") => Roots::System,
            Some(file) => Roots::File(file.into()),
            None => match in_home(".postgresql/root.crt").filter(|file| file.exists()) {
                Some(file) => Roots::File(file),
                None => Roots::System,
            },
        };
        let checks_name = checks_name(mode.as_deref(), &roots, &config)?;
        let tls = checks_name.map(|checks_name| Tls { roots, checks_name, certificate, key });
        config.ssl_mode(if tls.is_some() { SslMode::Require } else { SslMode::Disable });
        Ok(Self { config, tls })
    }
}

/// Whether TLS checks the server's name as well as its certificate, or `None` for no TLS.
///
/// libpq's weaker modes would send personal details to anyone who answers, so they verify here too.
fn checks_name(
    mode: Option<&str>,
    roots: &Roots,
    config: &Config,
) -> Result<Option<bool>, StoreError> {
    let has_own_roots = matches!(roots, Roots::File(_));
    let as_driver_read_it = match config.get_ssl_mode() {
        SslMode::Disable => "disable",
        SslMode::Prefer => "prefer",
        _ => "require",
    };
    match mode.unwrap_or(as_driver_read_it) {
        "disable" => Ok(None),
        // As in libpq, no mode asks for TLS on a Unix socket.
        _ if is_socket(config) => Ok(None),
        "allow" | "prefer" if is_local(config) => Ok(None),
        "allow" | "prefer" | "require" => Ok(Some(!has_own_roots)),
        "verify-ca" if has_own_roots => Ok(Some(false)),
        "verify-ca" => Err(StoreError::new(
            "sslmode=verify-ca needs a file in sslrootcert, since anyone can get a public authority's certificate",
        )),
        "verify-full" => Ok(Some(true)),
        _ => Err(StoreError::new(
            "sslmode is disable, allow, prefer, require, verify-ca or verify-full",
        )),
    }
}

fn is_socket(config: &Config) -> bool {
    let hosts = config.get_hosts();
    config.get_hostaddrs().is_empty() && !hosts.iter().any(|host| matches!(host, Host::Tcp(_)))
}

fn is_local(config: &Config) -> bool {
    let is_this_machine = |host: &Host| match host {
        Host::Tcp(name) => {
            name == "localhost" || name.parse().is_ok_and(|address: IpAddr| address.is_loopback())
        }
        #[cfg(unix)]
        Host::Unix(_) => true,
    };
    config.get_hosts().iter().all(is_this_machine)
        && config.get_hostaddrs().iter().all(IpAddr::is_loopback)
}

/// Several hosts, or none, make it no URL that a general parser reads.
struct Url<'a> {
    base: &'a str,
    parameters: Parameters,
}

impl<'a> Url<'a> {
    fn split(url: &'a str) -> Result<Self, StoreError> {
        let mut parameters = Parameters::new();
        // A password may hold a question mark, and comes before the first at sign, if that is before any path.
        let after_scheme = url.find("://").map_or(url.len(), |index| index + 3);
        let authority = url[after_scheme..].split('/').next().unwrap_or_default();
        let after_user = after_scheme + authority.find('@').unwrap_or(0);
        let Some(mark) = url[after_user..].find('?') else {
            return Ok(Self { base: url, parameters });
        };
        let (base, query) = url.split_at(after_user + mark);
        for pair in query[1..].split('&').filter(|pair| !pair.is_empty()) {
            let (name, value) = pair
                .split_once('=')
                .ok_or_else(|| StoreError::new("a parameter in the URL has no value"))?;
            let value = percent_decode_str(value).decode_utf8().map_err(StoreError::new)?;
            parameters.insert(name.into(), value.into());
        }
        Ok(Self { base, parameters })
    }

    /// The driver's settings, with the server, user and database from the environment if the URL has none.
    fn complete(&self, environment: Environment<'_>) -> Result<Config, StoreError> {
        let mut config: Config = self.join(environment).parse()?;
        if config.get_hosts().is_empty() && config.get_hostaddrs().is_empty() {
            for host in environment("PGHOST").as_deref().unwrap_or(DEFAULT_HOST).split(',') {
                config.host(host);
            }
        }
        if config.get_ports().is_empty() {
            for port in environment("PGPORT").unwrap_or(DEFAULT_PORT.to_string()).split(',') {
                config.port(port.parse().map_err(|_| StoreError::new("PGPORT is not a port"))?);
            }
        }
        if let (None | Some(""), Some(user)) = (config.get_user(), environment("PGUSER")) {
            config.user(user);
        }
        if let (None, Some(password)) = (config.get_password(), environment("PGPASSWORD")) {
            config.password(password);
        }
        if let (None, Some(name)) = (config.get_dbname(), environment("PGDATABASE")) {
            config.dbname(name);
        }
        Ok(config)
    }

    fn join(&self, environment: Environment<'_>) -> String {
        // Text of the form `host=… user=…` has no query, and goes to the driver as it is.
        let Some((scheme, rest)) = self.base.split_once("://") else { return self.base.into() };
        let (user, rest) = rest.split_at(rest.find('@').map_or(0, |index| index + 1));
        let (hosts, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));

        // The driver would give 5432 to a host that has no port.
        let port = self.parameters.get("port").cloned().or_else(|| environment("PGPORT"));
        let with_port = |host: &str| match &port {
            Some(port) if !host.is_empty() && (host.ends_with(']') || !host.contains(':')) => {
                format!("{host}:{port}")
            }
            _ => host.to_owned(),
        };
        let hosts: Vec<_> = hosts.split(',').map(with_port).collect();
        let hosts = hosts.join(",");

        let mut query = Vec::new();
        for (name, value) in &self.parameters {
            if name != "port" || hosts.is_empty() {
                query.push(format!("{name}={}", utf8_percent_encode(value, NON_ALPHANUMERIC)));
            }
        }
        format!("{scheme}://{user}{hosts}{path}?{}", query.join("&"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(url: &str, variables: &str) -> Result<Options, StoreError> {
        let environment = |name: &str| {
            let mut pairs = variables.split(' ').filter_map(|pair| pair.split_once('='));
            pairs.find(|(key, _)| *key == name).map(|(_, value)| value.to_owned())
        };
        Options::read(url, &environment)
    }

    fn place(url: &str, variables: &str) -> String {
        let config = read(url, variables).unwrap().config;
        let password = config.get_password().map(String::from_utf8_lossy).unwrap_or_default();
        let user = config.get_user().unwrap_or_default();
        let name = config.get_dbname().unwrap_or_default();
        format!("{user}:{password} {:?} {:?} {name}", config.get_hosts(), config.get_ports())
    }

    #[test]
    fn the_environment_fills_in_what_the_url_leaves_out() {
        let all = "PGHOST=e.example PGPORT=6432 PGUSER=eve PGPASSWORD=pw PGDATABASE=edb";
        for (url, expected) in [
            ("postgres://", r#"eve:pw [Tcp("e.example")] [6432] edb"#),
            ("postgres:///shop", r#"eve:pw [Tcp("e.example")] [6432] shop"#),
            ("postgres://db.example", r#"eve:pw [Tcp("db.example")] [6432] edb"#),
            ("postgres://u:a?b@db.example:1/d", r#"u:a?b [Tcp("db.example")] [1] d"#),
            ("postgres://[::1],b:2/d?port=3", r#"eve:pw [Tcp("::1"), Tcp("b")] [3, 2] d"#),
            ("postgres:///d?host=h&port=4&user=a%40b", r#"a@b:pw [Tcp("h")] [4] d"#),
            ("host=h user=u", r#"u:pw [Tcp("h")] [6432] edb"#),
        ] {
            assert_eq!(place(url, all), expected, "{url}");
        }
    }

    #[test]
    fn no_mode_sends_details_to_an_unverified_server() {
        for (url, variables, checks_name) in [
            ("postgres://localhost/d", "", None),
            ("postgres://db.example/d?sslmode=disable", "PGSSLMODE=require", None),
            ("postgres://db.example/d", "", Some(true)),
            ("postgres://db.example/d?sslmode=allow", "", Some(true)),
            ("postgres://localhost/d", "PGSSLMODE=verify-full", Some(true)),
            ("postgres://db.example/d?sslmode=require", "", Some(true)),
            ("postgres://db.example/d?sslmode=require", "PGSSLROOTCERT=ca.pem", Some(false)),
            ("postgres://db.example/d?sslmode=verify-ca&sslrootcert=ca.pem", "", Some(false)),
            ("postgres://db.example/d?sslmode=verify-full&sslrootcert=ca.pem", "", Some(true)),
        ] {
            let tls = read(url, variables).unwrap().tls;
            assert_eq!(tls.map(|tls| tls.checks_name), checks_name, "{url}");
        }
    }

    #[test]
    fn what_cannot_be_honoured_is_named() {
        for (url, variables, cause) in [
            ("postgres://h/d?sslmode=verify-ca", "", "needs a file in sslrootcert"),
            ("postgres://h/d?sslmode=verify", "", "sslmode is disable,"),
            ("postgres://h/d", "PGSERVICE=shop", "service files are not read"),
            ("postgres:///d", "PGPORT=x", "PGPORT is not a port"),
            ("postgres://h/d?colour=red", "", "unknown option `colour`"),
        ] {
            let error = read(url, variables).err().unwrap().to_string();
            assert!(error.contains(cause), "{url}: {error}");
        }
    }
}
