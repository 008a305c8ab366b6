//! The gate's own listings, and what the client is shown of them.

use super::call::Stage;
use super::catalog::{Catalog, Tool};
use super::listing::{Listed, Listing, Progress};
use super::message::{META_CAPABILITIES, META_CLIENT, META_VERSION, Members, Outcome};
use super::{Denial, Finding, Gate, ListFault, Message, Step};
use crate::ToolVerdict;

impl Gate {
    /// Lists on behalf of the request with these `params`, unless a listing is under way.
    pub(super) fn start_listing(&mut self, params: &Members) {
        if self.listing.is_some() {
            return;
        }
        let meta = params.meta().only(&[META_VERSION, META_CLIENT, META_CAPABILITIES]);
        let (listing, request) = Listing::start(self.next_serial(), meta);
        self.catalog = None;
        self.listing = Some(listing);
        self.steps.push_back(Step::ToServer(request));
    }

    pub(super) fn take_page(&mut self, outcome: Outcome) {
        let Some(listing) = &mut self.listing else {
            return;
        };
        match listing.advance(outcome) {
            Ok(Progress::Ask(request)) => self.steps.push_back(Step::ToServer(request)),
            Ok(Progress::Done(listed)) => self.end_listing(Ok(listed)),
            Err(fault) => self.end_listing(Err(fault)),
        }
    }

    pub(super) fn end_listing(&mut self, outcome: Result<Listed, ListFault>) {
        self.listing = None;
        let is_stale = outcome.as_ref().is_ok_and(|listed| listed.is_stale);
        match outcome.and_then(|listed| self.compare(&listed)) {
            Ok(catalog) => self.show(catalog),
            Err(fault) => self.show_nothing(fault),
        }
        let waiting = self.calls.iter().filter(|(_, call)| call.stage != Stage::Vetting);
        for ticket in waiting.map(|(&ticket, _)| ticket).collect::<Vec<_>>() {
            self.judge(ticket);
        }
        if is_stale {
            self.catalog = None;
        }
    }

    fn compare(&mut self, listed: &Listed) -> Result<Catalog, ListFault> {
        let catalog = Catalog::judge(listed, &self.lock)?;
        let known = std::mem::take(&mut self.reported);
        for Tool { call, verdict, .. } in &catalog.tools {
            let finding = match verdict {
                ToolVerdict::Approved(_) => continue,
                ToolVerdict::Changed => Finding::Changed(call.tool.clone()),
                ToolVerdict::Unlocked => Finding::Unlocked(call.tool.clone()),
            };
            if !known.contains(&call.tool) {
                self.steps.push_back(Step::Report(finding));
            }
            self.reported.insert(call.tool.clone());
        }
        Ok(catalog)
    }

    fn show(&mut self, catalog: Catalog) {
        for (id, _) in std::mem::take(&mut self.lists) {
            let result =
                if self.is_observing { catalog.all() } else { catalog.approved(&self.lock) };
            self.steps.push_back(Step::ToClient(Message::result(id, &result)));
        }
        self.catalog = Some(catalog);
    }

    fn show_nothing(&mut self, fault: ListFault) {
        for (id, request) in std::mem::take(&mut self.lists) {
            let step = match &fault {
                // The client may know what to do about it, as with a protocol version.
                ListFault::Refused(error) => {
                    Step::ToClient(Message::response(id, Err(error.clone())))
                }
                _ if self.is_observing => {
                    self.forwarded.insert(id.clone());
                    Step::ToServer(request)
                }
                _ => {
                    let Denial { code, reason, .. } = Denial::unreadable();
                    Step::ToClient(Message::failure(id, &format!("{code}: {reason}")))
                }
            };
            self.steps.push_back(step);
        }
        self.steps.push_back(Step::Report(Finding::Unreadable(fault)));
    }
}
