//! Moving messages between the client, the gate and the server.

use std::collections::HashMap;
use std::io::{self, BufRead, Write};
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use cli_support::agent::Refused;
use cli_support::{Exit, warn};
use crawlcheck_lock::gate::{Denial, Finding, Gate, Message, Step, Ticket, Vetting};
use tokio::sync::{mpsc, oneshot};
use tokio::task::{AbortHandle, JoinSet};
use tokio::time::Instant;

use super::vetter::{Question, Site, Vetter};
use crate::upstream::{Incoming, Outgoing, Upstream, messages};

pub(super) struct Relay {
    gate: Gate,
    upstream: Upstream,
    vetter: Arc<Vetter>,
    time_to_list: Duration,
    is_observing: bool,
    /// The calls that someone is being asked about.
    calls: HashMap<Ticket, Vetted>,
    checks: JoinSet<Verdict>,
    questions: mpsc::UnboundedReceiver<Question>,
    asking: mpsc::UnboundedSender<Question>,
    has_client: bool,
    listing_deadline: Option<Instant>,
    /// When the server must have ended, once the client has.
    closing_deadline: Option<Instant>,
}

struct Vetted {
    check: AbortHandle,
    /// Where the person's answer goes, while they are being asked.
    answer: Option<oneshot::Sender<bool>>,
    receipt: Option<String>,
}

struct Verdict {
    ticket: Ticket,
    receipt: Result<Option<String>, Refused>,
}

impl Relay {
    pub(super) fn new(
        gate: Gate,
        upstream: Upstream,
        vetter: Vetter,
        time_to_list: Duration,
        is_observing: bool,
    ) -> Self {
        let (asking, questions) = mpsc::unbounded_channel();
        Self {
            gate,
            upstream,
            vetter: Arc::new(vetter),
            time_to_list,
            is_observing,
            calls: HashMap::new(),
            checks: JoinSet::new(),
            questions,
            asking,
            has_client: true,
            listing_deadline: None,
            closing_deadline: None,
        }
    }

    /// Runs until either side ends, or the program is told to.
    pub(super) async fn run(mut self) -> anyhow::Result<Exit> {
        let outcome = self.relay().await;
        self.upstream.close().await;
        Ok(outcome?)
    }

    async fn relay(&mut self) -> io::Result<Exit> {
        let mut from_client = read_client();
        let mut terminated = pin!(terminated());
        loop {
            tokio::select! {
                // The client comes first, so that its cancellation beats a verdict.
                biased;
                outcome = &mut terminated => return outcome.map(|()| Exit::Yes),
                message = from_client.recv(), if self.has_client => match message {
                    Some(message) => self.gate.client_sent(message),
                    None => self.client_ended(),
                },
                () = until(self.listing_deadline) => self.gate.listing_timed_out(),
                () = until(self.closing_deadline) => return Ok(Exit::Yes),
                Some(question) = self.questions.recv() => self.ask(question),
                Some(joined) = self.checks.join_next() => {
                    // A check that was stopped has no verdict.
                    if let Ok(verdict) = joined {
                        self.decide(verdict);
                    }
                }
                incoming = self.upstream.receive() => match incoming {
                    Incoming::Message(message) => self.gate.server_sent(message),
                    Incoming::Interrupted => self.gate.tools_may_have_changed(),
                    Incoming::Ended(reason) => return self.server_ended(&reason),
                },
            }
            self.take_steps()?;
            self.set_deadlines();
        }
    }

    fn take_steps(&mut self) -> io::Result<()> {
        while let Some(step) = self.gate.next_step() {
            match step {
                Step::ToClient(message) => {
                    io::stdout().write_all((message.into_line() + "\n").as_bytes())?;
                }
                Step::ToServer(message) => {
                    let receipt = self.vetter.site.as_ref().and_then(Site::receipt_header);
                    self.send(Outgoing { receipt, ..message.into() });
                }
                Step::Call { ticket, request, input_schema } => {
                    let receipt = self.calls.remove(&ticket).and_then(|call| call.receipt);
                    self.send(Outgoing { message: request, receipt, input_schema });
                }
                Step::Vet(vetting) => self.vet(vetting),
                Step::Answered { ticket, is_yes } => {
                    let call = self.calls.get_mut(&ticket);
                    if let Some(answer) = call.and_then(|call| call.answer.take()) {
                        let _ = answer.send(is_yes);
                    }
                }
                Step::Forget(ticket) => {
                    if let Some(call) = self.calls.remove(&ticket) {
                        call.check.abort();
                    }
                }
                Step::Report(finding) => self.report(&finding),
            }
        }
        Ok(())
    }

    /// A site that is revoked in mid-session is sent nothing more.
    fn send(&mut self, outgoing: Outgoing) {
        let Some(Err(refusal)) = self.vetter.site.as_ref().map(Site::check_revocations) else {
            return self.upstream.send(outgoing);
        };
        if let Some(id) = outgoing.message.request_id() {
            self.gate.server_sent(Message::failure(id.clone(), &refusal.to_string()));
        }
    }

    fn vet(&mut self, vetting: Vetting) {
        let ticket = vetting.ticket;
        if !self.vetter.has_questions(&vetting) {
            return self.gate.clear(ticket);
        }
        let vetter = self.vetter.clone();
        let asking = self.asking.clone();
        let check = self
            .checks
            .spawn(async move { Verdict { ticket, receipt: vetter.vet(vetting, asking).await } });
        self.calls.insert(ticket, Vetted { check, answer: None, receipt: None });
    }

    fn ask(&mut self, question: Question) {
        if let Some(call) = self.calls.get_mut(&question.ticket)
            && self.has_client
        {
            call.answer = Some(question.answer);
            self.gate.ask_person(question.ticket, &question.text);
        }
    }

    fn decide(&mut self, Verdict { ticket, receipt }: Verdict) {
        let Some(call) = self.calls.get_mut(&ticket) else {
            return;
        };
        match receipt {
            Ok(receipt) => {
                call.receipt = receipt;
                self.gate.clear(ticket);
            }
            Err(Refused { code, reason, remedy }) => {
                warn(format_args!("refused: a call: {code}: {reason}"));
                self.gate.refuse(ticket, &Denial { code, reason, remedy });
            }
        }
    }

    fn report(&self, finding: &Finding) {
        let is_enforced = !self.is_observing || matches!(finding, Finding::StrayResponse);
        let verdict = if is_enforced { "refused" } else { "would refuse" };
        warn(format_args!("{verdict}: {finding}"));
    }

    /// What the client sent still goes through, but nobody is left to say yes.
    fn client_ended(&mut self) {
        self.has_client = false;
        for call in self.calls.values_mut() {
            call.answer = None;
        }
    }

    fn server_ended(&mut self, reason: &str) -> io::Result<Exit> {
        self.gate.server_ended(reason);
        self.take_steps()?;
        if self.closing_deadline.is_some() {
            return Ok(Exit::Yes);
        }
        warn(reason);
        Ok(Exit::No)
    }

    fn set_deadlines(&mut self) {
        if !self.gate.is_listing() {
            self.listing_deadline = None;
        } else if self.listing_deadline.is_none() {
            self.listing_deadline = Instant::now().checked_add(self.time_to_list);
        }
        if !self.has_client && !self.gate.is_holding() && self.closing_deadline.is_none() {
            self.closing_deadline = Some(Instant::now() + self.upstream.finish_sending());
        }
    }
}

/// The client's messages. They are read even while a write to the client waits.
fn read_client() -> mpsc::UnboundedReceiver<Message> {
    let (sender, receiver) = mpsc::unbounded_channel();
    std::thread::spawn(move || {
        for line in io::stdin().lock().split(b'\n').map_while(Result::ok) {
            for message in messages(&line, "client") {
                let _ = sender.send(message);
            }
        }
    });
    receiver
}

async fn until(deadline: Option<Instant>) {
    match deadline {
        Some(deadline) => tokio::time::sleep_until(deadline).await,
        None => std::future::pending().await,
    }
}

/// Resolves when the program is told to end, so that it can end its server too.
async fn terminated() -> io::Result<()> {
    #[cfg(unix)]
    {
        use tokio::signal::unix::{SignalKind, signal};
        signal(SignalKind::terminate())?.recv().await;
        Ok(())
    }
    #[cfg(not(unix))]
    tokio::signal::ctrl_c().await
}
