//! `schcp allow`

use std::path::Path;

use anyhow::{Context, bail, ensure};
use canonical_jose::Thumbprint;
use clap::Args;
use cli_support::{Exit, can_ask, print_json, print_line, warn};
use futures_util::future::try_join_all;
use schcp_client::{Allowance, AllowanceError, AllowanceLimits, AllowanceState, Host, Target};
use schcp_types::{ClosedMandate, Duration, HostId, List, Money, ServiceId, Timestamp, Zone};
use serde_json::{Value, json};

use super::allowance_file::{AllowanceFile, assistant};
use super::display::{host_argument, vouched_by};
use super::list::or_warn;
use super::options::{Common, target};
use super::person::{agrees, typed};
use crate::home::{self, OwnKey};
use crate::local_time::show;
use crate::{key_file, system};

#[derive(Args)]
pub(crate) struct Allow {
    /// Each host's domain or listing URL; without one, list what you have allowed
    #[arg(value_name = "HOST")]
    targets: Vec<Target>,
    /// The host's id, if HOST is its operator's domain
    #[arg(long, value_name = "ID", requires = "targets")]
    host: Option<HostId>,
    /// The highest total of each booking, such as '120 CAD'; a host with prices needs one
    #[arg(long, value_name = "MONEY", requires = "targets")]
    max_price: Option<Money>,
    /// Only this service; may be repeated
    #[arg(long, value_name = "ID", requires = "targets")]
    service: Vec<ServiceId>,
    /// How long it may book, up to a year
    #[arg(long, value_name = "DURATION", default_value = "P30D")]
    ttl: Duration,
    /// Sign without being asked
    #[arg(long, short)]
    yes: bool,
    #[command(flatten)]
    key: OwnKey,
    #[command(flatten)]
    common: Common,
}

impl Allow {
    pub(crate) async fn run(self) -> anyhow::Result<Exit> {
        let zone = self.common.zone()?;
        if self.targets.is_empty() {
            return list(self.common.json, zone);
        }
        let (client, routes) = self.common.client(AllowanceFile::all_routes()).await?;
        let finding = self.targets.iter().map(async |named| {
            let target = target(named.clone(), self.host.clone())?;
            anyhow::Ok(client.discover(&target).await?)
        });
        let hosts = try_join_all(finding).await?;
        let mut limits = Vec::new();
        for host in &hosts {
            let at_host = || format!("nothing was allowed at {}", host.document().host.name);
            limits.push(self.limits_at(host).await.with_context(at_host)?);
        }

        let key = self.key.path()?;
        let person = key_file::read_private(&key)?;
        let assistant = assistant_for(&hosts)?;
        let mut allowances = Vec::new();
        for (host, limits) in hosts.iter().zip(&limits) {
            let allowance = Allowance::sign(&person, assistant, host, limits, system::now())?;
            show_limits(&allowance, host, limits, zone);
            allowances.push(allowance);
        }
        // The command says all that is signed, so a script need not be asked again.
        if can_ask() && !self.yes && !agrees("Allow it?".into()).await {
            warn("Nothing was allowed.");
            return Ok(Exit::No);
        }

        for allowance in &allowances {
            if AllowanceFile::save(allowance.clone(), &routes, key.clone()).await? {
                warn(format_args!(
                    "This replaces what it had at {}. A copy of that works until it ends, or is revoked.",
                    allowance.name()
                ));
            }
        }
        if self.common.json {
            print_json(&Vec::from_iter(allowances.iter().map(as_json)))?;
        } else {
            print_line(
                "Allowed. Give your assistant the MCP server `schcp mcp`. `schcp revoke` stops it.",
            )?;
        }
        Ok(Exit::Yes)
    }

    /// The limits that the options give, with a ceiling from the person if the host needs one.
    async fn limits_at(&self, host: &Host) -> anyhow::Result<AllowanceLimits> {
        let document = host.document();
        let services = List::optional(self.service.clone()).context("--service")?;
        let mut limits = AllowanceLimits { lasts: self.ttl, max_price: self.max_price, services };
        if let Err(needed @ AllowanceError::CeilingNeeded(price)) = limits.check(document) {
            let currency = price.currency();
            ensure!(can_ask(), "{needed}; give it with --max-price 'AMOUNT {currency}'");
            warn(format_args!("{} states prices:", document.host.name));
            show_services(host, &limits);
            let question = format!("What is the most that one booking may cost, in {currency}?");
            let answer = typed(question).await.context("no ceiling was given")?;
            let ceiling = answer.parse().or_else(|_| Money::parse(&answer, currency));
            limits.max_price = Some(ceiling.with_context(|| format!("{answer:?} is no amount"))?);
        }
        limits.check(document)?;
        Ok(limits)
    }
}

/// The key to allow at `hosts`. A host never takes a revoked key back, so that is replaced.
fn assistant_for(hosts: &[Host]) -> anyhow::Result<Thumbprint> {
    let path = home::usual_key(home::ASSISTANT_KEY)?;
    let current = assistant()?.context("the assistant's key is gone")?;
    let files = AllowanceFile::all()?.into_iter().flatten();
    let mut allowances: Vec<_> = files.map(|file| file.record.allowance).collect();
    allowances.retain(|allowance| allowance.assistant() == current);

    let is_given = |allowance: &Allowance| allowance.state() == AllowanceState::Given;
    if allowances.iter().all(is_given) {
        return Ok(current);
    }
    let now = system::now();
    let Some(in_use) = allowances.iter().find(|it| is_given(it) && it.is_outstanding(now)) else {
        return replace_key(&path);
    };
    for revoked in allowances.iter().filter(|it| it.state() == AllowanceState::Revoked) {
        if hosts.iter().any(|host| host.document().endpoint == *revoked.endpoint()) {
            bail!(
                "{} refuses your assistant's key for good, and it still uses that key at {}; \
                run `schcp revoke` to stop it everywhere, and `schcp allow` then makes a new one",
                revoked.name(),
                in_use.name()
            );
        }
    }
    Ok(current)
}

fn replace_key(path: &Path) -> anyhow::Result<Thumbprint> {
    std::fs::remove_file(path).with_context(|| format!("cannot replace {}", path.display()))?;
    let key = key_file::create(path)?;
    warn("Your assistant has a new key, in place of the one that you revoked.");
    Ok(key.public_key().thumbprint())
}

fn show_limits(allowance: &Allowance, host: &Host, limits: &AllowanceLimits, zone: Zone) {
    warn(format_args!("At {} ({}), your assistant may:", allowance.name(), vouched_by(host)));
    let books_until = show(allowance.books_until(), zone);
    warn(format_args!("  Hold, book and move until {books_until}"));
    show_services(host, limits);
    match limits.max_price {
        Some(ceiling) => warn(format_args!(
            "  Agree to {ceiling} for each booking, taxes included, for any number of bookings. It pays nothing."
        )),
        None => warn("  Book only what has no price"),
    }
    if let Some(last_end) = allowance.constraints().not_after {
        warn(format_args!("  Book no time after {}", show(last_end, zone)));
    }
    let cancels_until = show(allowance.cancels_until(), zone);
    warn(format_args!("  Show and cancel what it booked until {cancels_until}"));
    if host.document().policies.closed_mandate == ClosedMandate::Always {
        warn(
            "  This host also needs you to sign each booking. Your assistant will give you the command.",
        );
    }
}

fn show_services(host: &Host, limits: &AllowanceLimits) {
    for service in limits.services_at(host.document()) {
        let is_too_dear = limits.max_price.is_some() && !limits.covers_price(service);
        let price = match service.price {
            Some(price) if is_too_dear => format!(", not while it costs {price}"),
            Some(price) => format!(", now {price} before taxes"),
            None => String::new(),
        };
        warn(format_args!("    {}{price}", service.name));
    }
}

fn list(in_json: bool, zone: Zone) -> anyhow::Result<Exit> {
    let now = system::now();
    let mut exit = Exit::Yes;
    let mut allowances = Vec::new();
    for file in AllowanceFile::all()? {
        allowances.extend(or_warn(file, &mut exit).map(|file| file.record.allowance));
    }
    allowances.retain(|allowance| now < allowance.outstanding_until());
    allowances.sort_by_key(|allowance| (allowance.source().clone(), allowance.books_until()));

    if in_json {
        print_json(&Vec::from_iter(allowances.iter().map(as_json)))?;
        return Ok(exit);
    }
    if allowances.is_empty() {
        print_line("You have allowed nothing. `schcp allow HOST` lets your assistant book there.")?;
    }
    for allowance in &allowances {
        print_line(format_args!("{} ({})", allowance.name(), host_argument(allowance.source())))?;
        print_line(format_args!(
            "  The key {} {}",
            allowance.assistant(),
            rights(allowance, now, zone)
        ))?;
    }
    Ok(exit)
}

/// What follows "the key".
fn rights(allowance: &Allowance, now: Timestamp, zone: Zone) -> String {
    match allowance.state() {
        AllowanceState::Revoked => "is revoked".into(),
        AllowanceState::Withdrawn => format!(
            "is stopped here, but the host would honour a copy until {}",
            show(allowance.outstanding_until(), zone)
        ),
        AllowanceState::Given if now >= allowance.books_until() => {
            format!("may only show and cancel, until {}", show(allowance.cancels_until(), zone))
        }
        AllowanceState::Given => {
            let limits = allowance.constraints();
            let services = match &limits.services {
                Some(ids) => Vec::from_iter(ids.iter().map(ServiceId::as_str)).join(", "),
                None => "any service".into(),
            };
            let price = match limits.max_price.filter(|ceiling| ceiling.minor_units() > 0) {
                Some(ceiling) => format!("at up to {ceiling} each"),
                None => "that has no price".into(),
            };
            format!("may book {services} {price}, until {}", show(allowance.books_until(), zone))
        }
    }
}

fn as_json(allowance: &Allowance) -> Value {
    json!({
        "host": allowance.name(),
        "endpoint": allowance.endpoint(),
        "agent": allowance.assistant(),
        "state": allowance.state(),
        "constraints": allowance.constraints(),
        "books_until": allowance.books_until(),
        "cancels_until": allowance.cancels_until(),
    })
}
