//! Posting a signed webhook: to a guest (spec §5.8), or to the host's owner.

use http::header::CONTENT_TYPE;
use public_http::{Client, Deadline};
use schcp_auth::{Nonce, header, sign_request};
use schcp_types::{HttpsUrl, VERSION};

use super::Shared;
use super::ledger::random;
use super::outbox::{Failure, patience};
use super::tenant::Tenant;
use crate::store::Delivery;

impl Shared {
    pub(super) async fn post_to_guest(
        &self,
        tenant: &Tenant,
        delivery: &Delivery,
    ) -> Result<u16, Failure> {
        let url = delivery.url.as_ref().ok_or_else(no_url)?;
        // The operator may exempt their own domains from the ban on private addresses.
        // A guest chose this URL, and must not reach their servers through the exemption.
        let parsed = url.to_url();
        if self.http()?.is_exempt(&parsed)
            && parsed.domain().is_some_and(|domain| self.directory().names(domain))
        {
            return Err(Failure::new("its URL is at one of the operator's own servers"));
        }
        self.post(tenant, url, delivery).await
    }

    pub(super) async fn post_to_owner(
        &self,
        tenant: &Tenant,
        delivery: &Delivery,
    ) -> Result<u16, Failure> {
        let url = tenant.host.config().notify.webhook.as_ref().ok_or_else(no_url)?;
        self.post(tenant, url, delivery).await
    }

    /// Returns the status with which the receiver took it.
    async fn post(
        &self,
        tenant: &Tenant,
        url: &HttpsUrl,
        delivery: &Delivery,
    ) -> Result<u16, Failure> {
        let request = self.signed_webhook(tenant, url, &delivery.body);
        let request = request.ok_or_else(|| Failure::new("it cannot be signed"))?;
        let deadline = Deadline::after(patience(delivery.channel).into());
        // The URL is personal data or a secret, and the error could quote it.
        let response = self.http()?.send(request, deadline).await;
        let status = response.map_err(|_| Failure::new("its receiver cannot be reached"))?.status;
        if !status.is_success() {
            let failure = Failure::new(format_args!("its receiver answered {status}"));
            return Err(failure.with_status(status.as_u16()));
        }
        Ok(status.as_u16())
    }

    fn signed_webhook(
        &self,
        tenant: &Tenant,
        url: &HttpsUrl,
        body: &str,
    ) -> Option<public_http::Request> {
        let mut request = http::Request::post(url.to_url().as_str())
            .header(CONTENT_TYPE, "application/json")
            .header(header::VERSION, VERSION)
            .body(body.to_owned())
            .ok()?;
        let now = (self.settings.clock)();
        let nonce = Nonce::from_random(random().ok()?);
        sign_request(&mut request, tenant.host.key(), now, &nonce).ok()?;
        request.try_into().ok()
    }

    fn http(&self) -> Result<Client, Failure> {
        self.outbound.client().map_err(|error| {
            tracing::error!(%error, "cannot make requests");
            Failure::new("this server cannot make requests")
        })
    }
}

fn no_url() -> Failure {
    Failure::new("there is no URL to send it to")
}
