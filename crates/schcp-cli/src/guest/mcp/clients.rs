//! How the server reaches hosts: by its own options, and by the routes that `schcp allow` was given.

use std::sync::{Mutex, MutexGuard, PoisonError};

use cli_support::agent::Person;
use crawlcheck_guard::Guard;
use public_http::Route;
use schcp_client::Client;
use url::Url;

use crate::guest::allowance_file::AllowanceFile;
use crate::reach::http_client;

pub(super) struct Clients {
    given: Vec<Route>,
    proxy: Option<Url>,
    guard: Option<Guard>,
    allow_warn: bool,
    current: Mutex<Current>,
}

struct Current {
    routes: Vec<Route>,
    /// It remembers the person's answers to the guard from one call to the next.
    client: Client,
}

impl Clients {
    pub(super) fn new(
        given: Vec<Route>,
        proxy: Option<Url>,
        guard: Option<Guard>,
        allow_warn: bool,
    ) -> anyhow::Result<Self> {
        let client = Client::new(http_client(&given, proxy.as_ref())?);
        let client = guarded(client, guard.clone(), allow_warn);
        let current = Mutex::new(Current { routes: given.clone(), client });
        Ok(Self { given, proxy, guard, allow_warn, current })
    }

    /// The routes in use, for a file to remember.
    pub(super) fn routes(&self) -> Vec<Route> {
        self.current().routes.clone()
    }

    /// It puts the guard's questions to this call's person, and stops if they cancel the call.
    pub(super) fn for_call(&self, person: &Person) -> Client {
        let guard = self.guard.as_ref().map(|guard| person.confirming(guard));
        let client = guarded(self.current().client.clone(), guard, self.allow_warn);
        let person = person.clone();
        client.abandon_when(move || person.has_cancelled())
    }

    /// The person's signature on the contract is their answer to the guard, which can still block.
    /// It is a client of its own, so that this yes covers nothing that the model does.
    pub(super) fn for_signed_meeting(&self, mut routes: Vec<Route>) -> anyhow::Result<Client> {
        routes.extend(self.routes());
        let client = Client::new(http_client(&routes, self.proxy.as_ref())?).with_attempts(2);
        let guard = self.guard.as_ref().map(|guard| guard.with_confirmation(|_| async { true }));
        Ok(guarded(client, guard, self.allow_warn))
    }

    /// Made again if the person has allowed a host by a new route since the last call.
    fn current(&self) -> MutexGuard<'_, Current> {
        let routes = [AllowanceFile::all_routes(), self.given.clone()].concat();
        let mut current = self.current.lock().unwrap_or_else(PoisonError::into_inner);
        // The same settings built a client at the start.
        if current.routes != routes
            && let Ok(http) = http_client(&routes, self.proxy.as_ref())
        {
            let client = guarded(Client::new(http), self.guard.clone(), self.allow_warn);
            *current = Current { routes, client };
        }
        current
    }
}

fn guarded(client: Client, guard: Option<Guard>, allow_warn: bool) -> Client {
    match guard {
        Some(guard) => client.with_guard(guard, allow_warn),
        None => client,
    }
}
