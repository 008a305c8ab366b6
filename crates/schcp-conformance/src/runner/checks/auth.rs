//! `auth.*`. Each is an availability query, so a host that wrongly takes one loses nothing.

use base64::prelude::{BASE64_STANDARD, Engine};
use schcp_auth::header;
use schcp_types::{Code, Duration, Reason};

use crate::runner::session::{Request, Session};
use crate::runner::{Verdict, fresh_key};

const WINDOW: Duration = Duration::days(1);

impl Session {
    pub(in crate::runner) async fn auth_unsigned(&mut self) -> Verdict {
        self.must_not_verify(self.probe()?).await
    }

    pub(in crate::runner) async fn auth_body_tampered(&mut self) -> Verdict {
        let mut request = self.probe()?;
        self.sign(&mut request, self.now())?;
        *request.body_mut() = self.plain_query(Duration::days(2))?.body;
        self.must_not_verify(request).await
    }

    pub(in crate::runner) async fn auth_target_uri(&mut self) -> Verdict {
        let mut request = self.probe()?;
        let real = request.uri().clone();
        *request.uri_mut() = format!("https://another-host.invalid{}", real.path()).parse()?;
        self.sign(&mut request, self.now())?;
        *request.uri_mut() = real;
        self.must_not_verify(request).await
    }

    /// All but the signature's bytes is right, so only verifying them can tell.
    pub(in crate::runner) async fn auth_key_mismatch(&mut self) -> Verdict {
        let mut request = self.probe()?;
        let base = self.sign(&mut request, self.now())?;
        let forged = BASE64_STANDARD.encode(fresh_key()?.sign(base.as_str().as_bytes()).0);
        request.headers_mut().insert(header::SIGNATURE, format!("schcp=:{forged}:").parse()?);
        self.must_not_verify(request).await
    }

    pub(in crate::runner) async fn auth_stale(&mut self) -> Verdict {
        let mut request = self.probe()?;
        self.sign(&mut request, self.now() - Duration::minutes(10))?;
        let reply = self.send_as_is(request).await?;
        self.refused_for(&reply, Reason::StaleSignature)
    }

    pub(in crate::runner) async fn auth_replay(&mut self) -> Verdict {
        let mut request = self.probe()?;
        self.sign(&mut request, self.now())?;
        let first = self.send_as_is(request.clone()).await?;
        match self.is_contacts_only() {
            true => self.refused_as(&first, Code::NotPermitted).map(drop),
            false => first.expect_status(&[200]),
        }?;
        let second = self.send_as_is(request).await?;
        let refused = self.refused_for(&second, Reason::ReplayedNonce)?;
        Ok(format!("{}, then {refused}", first.summary()))
    }

    fn probe(&self) -> Verdict<Request> {
        self.unsigned(&self.plain_query(WINDOW)?)
    }

    async fn must_not_verify(&mut self, request: Request) -> Verdict {
        let reply = self.send_as_is(request).await?;
        self.refused_as(&reply, Code::BadSignature)
    }
}
