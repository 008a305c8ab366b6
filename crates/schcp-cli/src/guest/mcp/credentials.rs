//! All that the model acts with: an agent's key and the mandates given to it, never the person's key.

use std::cmp::Reverse;
use std::path::PathBuf;

use agent_support::Refused;
use anyhow::{Context, ensure};
use canonical_jose::{PrivateKey, Thumbprint};
use clap::Args;
use schcp_auth::{Action, Chain, Mandate, Verifier};
use schcp_client::{Agent, Client, Error, Host};
use schcp_contracts::Offer;
use schcp_types::{Approved, Reason, Refusal};

use super::remedies::explain;
use crate::mandate::read_mandate;
use crate::{key_file, system};

#[derive(Args)]
pub(super) struct CredentialFiles {
    /// The agent's private key, from `schcp keygen`
    #[arg(long, value_name = "FILE")]
    key: PathBuf,
    /// A mandate for that key, or a folder of them; it is read anew for each call, and may be repeated
    #[arg(long, value_name = "PATH", required = true)]
    mandate: Vec<PathBuf>,
}

pub(super) struct Credentials {
    key: PrivateKey,
    paths: Vec<PathBuf>,
}

impl CredentialFiles {
    pub(super) fn open(self) -> anyhow::Result<Credentials> {
        let credentials =
            Credentials { key: key_file::read_private(&self.key)?, paths: self.mandate };
        credentials.mandates().1.map_or(Ok(credentials), Err)
    }
}

impl Credentials {
    pub(super) fn thumbprint(&self) -> Thumbprint {
        self.key.public_key().thumbprint()
    }

    pub(super) fn unmandated(&self, client: Client, host: Host) -> Agent {
        Agent::new(client, host, self.key.clone())
    }

    /// The agent under the mandate that best fits `action`: one closed on its offer, or else the newest.
    pub(super) fn agent(
        &self,
        client: Client,
        host: Host,
        action: Option<&Action>,
    ) -> Result<Agent, Refused> {
        let (all, fault) = self.mandates();
        let endpoint = host.document().endpoint.clone();
        let verifier = Verifier { endpoint: &endpoint, allow_wildcard: true };
        let offer = match action {
            Some(Action::Book { offer_sha256, .. } | Action::AcceptChange { offer_sha256, .. }) => {
                Some(*offer_sha256)
            }
            _ => None,
        };
        let mut refusal = Refusal::new(
            Reason::MandateMissing,
            format_args!(
                "no mandate is for {endpoint}{}",
                fault.map(|fault| format!("; {fault:#}")).unwrap_or_default()
            ),
        );
        let mut fitting = Vec::new();
        for (mandate, chain) in all {
            let verified = verifier.admit(chain, self.thumbprint(), system::now());
            match verified.and_then(|verified| {
                action.map_or(Ok(()), |action| verified.allows(action)).map(|()| verified)
            }) {
                Ok(verified) => fitting.push((
                    offer.is_none_or(|offer| verified.consent(offer).approved != Approved::Offer),
                    mandate,
                )),
                // Those for another host or another offer say nothing about this one.
                Err(why) if why.is(Reason::WrongAudience) || why.is(Reason::OfferLimit) => {}
                Err(why) if refusal.is(Reason::MandateMissing) => refusal = why,
                Err(_) => {}
            }
        }
        let chosen = fitting
            .into_iter()
            .min_by_key(|(is_open, _)| *is_open)
            .ok_or(Error::NotAllowed(refusal));
        let agent = chosen
            .and_then(|(_, mandate)| self.unmandated(client, host.clone()).with_mandate(mandate));
        agent.map_err(|error| self.explain(error, &host, None))
    }

    /// With the very command by which the person can allow it.
    pub(super) fn explain(&self, error: Error, host: &Host, offer: Option<&Offer>) -> Refused {
        let limits = offer
            .filter(|_| error.is_refusal(Reason::OfferApprovalRequired))
            .map_or("--scope hold,book,reschedule,cancel".into(), approving);
        let folder = self
            .paths
            .iter()
            .find(|path| path.is_dir())
            .and_then(|path| std::path::absolute(path).ok());
        let file =
            folder.unwrap_or_default().join(format!("mandate-{}", system::now().unix_millis()));
        let (agent, endpoint, file) =
            (self.thumbprint(), &host.document().endpoint, file.to_string_lossy());
        let file = shlex::try_quote(&file).unwrap_or_default();
        explain(
            error,
            Some(&format!("schcp mandate --agent {agent} --aud {endpoint} {limits} > {file}")),
        )
    }

    /// Newest first, and what is wrong with any other. One bad file must not stop a cancellation.
    fn mandates(&self) -> (Vec<(Mandate, Chain)>, Option<anyhow::Error>) {
        let mut files = Vec::new();
        for path in &self.paths {
            match path.read_dir() {
                Ok(entries) => {
                    files.extend(entries.flatten().map(|entry| entry.path()).filter(|path| {
                        path.is_file()
                            && !path
                                .file_name()
                                .unwrap_or_default()
                                .as_encoded_bytes()
                                .starts_with(b".")
                    }))
                }
                Err(_) => files.push(path.clone()),
            }
        }
        let read = |path: &PathBuf| {
            let (mandate, shown) = (read_mandate(path)?, path.display());
            let chain = mandate.verify_signatures().with_context(|| shown.to_string())?;
            ensure!(
                chain.principal().0 != self.thumbprint(),
                "--key is the person's own, which a model must not hold; make one with `schcp keygen`"
            );
            ensure!(
                chain.holder() == self.thumbprint(),
                "{shown} was given to another key than --key"
            );
            Ok((mandate, chain))
        };
        let mut fault = None;
        let mut mandates: Vec<_> = files
            .iter()
            .filter_map(|path| read(path).map_err(|error| fault = Some(error)).ok())
            .collect();
        mandates.sort_by_key(|(_, chain)| Reverse(chain.links()[0].iat));
        (mandates, fault)
    }
}

/// The options that approve `offer`, with its terms as limits. So the person sees what they sign,
/// and a model that misstated them would be refused.
fn approving(offer: &Offer) -> String {
    let (terms, hash) = (offer.claims(), offer.sha256());
    let price = terms.total.map(|total| format!(" --max-price '{total}'")).unwrap_or_default();
    let (service, from, to) = (&terms.service_id, terms.slot.start, terms.slot.end_or_start());
    format!(
        "--scope book,reschedule --service={service} --not-before {from} --not-after {to}{price} --offer {hash}"
    )
}
