//! For each check beyond the core, a host that breaks just its rule.
//!
//! Each is a real host with one fault put between it and the runner. Only that check is run, with
//! those that it builds on.

mod beyond;
mod booking;
mod double_booking;
mod extensions;
mod requests;
mod tricks;
mod watched;

use std::collections::BTreeSet;
use std::sync::Arc;

use conformance_report::{Filter, Status};
use schcp_conformance::runner::{Depth, Runner, catalogue};

use self::tricks::{Courier, WebhookFault};
use crate::wrapped::{Exchange, Hooked, Wrapped};

struct Fault {
    check: &'static str,
    host: &'static str,
    /// The check to run, where `check` only watches what others do.
    via: Option<&'static str>,
    /// Part of the failure's message.
    says: &'static str,
    hook: for<'a> fn(&'a mut Exchange) -> Hooked<'a>,
    on_webhooks: Option<WebhookFault>,
}

/// `"check" at HOST saying "part of the message": |x| if WHEN => FAULT;`
macro_rules! faults {
    (@some) => { None };
    (@some $value:expr) => { Some($value) };
    ($($check:literal at $host:ident $(via $via:literal)? $(posting $webhooks:ident)?
        saying $says:literal: |$x:ident| if $when:expr => $fault:expr;)+) => {
        pub(super) const FAULTS: &[super::Fault] = &[$(super::Fault {
            check: $check,
            host: crate::wrapped::$host,
            via: faults!(@some $($via)?),
            says: $says,
            hook: crate::wrapped::after!(|$x| if $when { let _ = $fault; }),
            on_webhooks: faults!(@some $($webhooks)?),
        }),+];

        #[tokio::test]
        async fn each_fails_its_check() {
            super::each_fails_its_check(FAULTS).await;
        }
    };
}
use faults;

#[test]
fn every_check_has_a_broken_host() {
    let all =
        [requests::FAULTS, booking::FAULTS, beyond::FAULTS, extensions::FAULTS, watched::FAULTS];
    let broken: BTreeSet<_> = all.into_iter().flatten().map(|fault| fault.check).collect();
    // `broken.rs` has those of the core.
    let checks = catalogue().filter(|check| check.depth > Depth::Core).map(|check| check.id);
    let checks: BTreeSet<_> = checks.collect();
    assert_eq!(Vec::from_iter(checks.symmetric_difference(&broken)), Vec::<&&str>::new());
}

async fn each_fails_its_check(faults: &[Fault]) {
    let mut misses = Vec::new();
    for fault in faults {
        let host = Wrapped::new(fault.host, fault.hook).await;
        let info = catalogue().find(|check| check.id == fault.check).unwrap();
        let only = Filter(vec![fault.via.unwrap_or(fault.check).into()]);
        let mut runner = Runner { only, ..host.runner_at(info.depth) };
        if let Some(fault) = fault.on_webhooks {
            runner.backstage = Some(Arc::new(Courier { honest: host.simulation.clone(), fault }));
        }
        let outcome = host.run_as(runner).await;
        let check = outcome.report.checks.iter().find(|check| check.id == fault.check);
        let is_caught = check
            .is_some_and(|check| check.status == Status::Fail && check.detail.contains(fault.says));
        if !is_caught {
            let detail = check.map(ToString::to_string);
            misses.push(format!("{} should say {:?}: {detail:?}", fault.check, fault.says));
        }
    }
    assert!(misses.is_empty(), "{}", misses.join("\n"));
}
