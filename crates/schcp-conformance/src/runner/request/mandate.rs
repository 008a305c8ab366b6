//! Mandates (§3.3), and the other tokens that carry their own key, as drafts.

use canonical_jose::{PrivateKey, Sha256Digest, Thumbprint};
use schcp_types::{Approved, Consent, Endpoint, Timestamp, TokenId, UnixTime};
use serde::Serialize;
use serde_json::{Value, json};

use super::{fresh_id, fresh_key, principal_id, remove_member};

const LIFETIME_SECONDS: i64 = 1800;

/// A token whose header names its key by `jwk`.
#[derive(Clone)]
pub(crate) struct TokenDraft {
    pub(crate) signer: PrivateKey,
    pub(crate) header: Value,
    pub(crate) claims: Value,
    /// `iat` and `exp`, in seconds from the signing, so that a request can wait and be sent again.
    pub(crate) starts_in: i64,
    pub(crate) ends_in: Option<i64>,
    pub(crate) left_out: Option<&'static str>,
    /// Changes the claims' text before it is signed.
    pub(crate) rewrite_claims: fn(String) -> String,
    /// Changes the finished token.
    pub(crate) rewrite: fn(String) -> String,
}

impl TokenDraft {
    /// `iss` and `iat` are added to `claims`.
    pub(crate) fn new(typ: &str, signer: &PrivateKey, claims: Value) -> Self {
        let mut draft = Self {
            signer: signer.clone(),
            header: json!({"alg": "EdDSA", "typ": typ}),
            claims,
            starts_in: 0,
            ends_in: None,
            left_out: None,
            rewrite_claims: |text| text,
            rewrite: |token| token,
        };
        draft.issue_by(signer);
        draft
    }

    /// Makes it honestly the token of `key`.
    pub(crate) fn issue_by(&mut self, key: &PrivateKey) {
        self.sign_by(key);
        self.set("iss", principal_id(key));
    }

    /// Signs it with `key` and says so in the header, but leaves `iss` alone.
    pub(crate) fn sign_by(&mut self, key: &PrivateKey) {
        self.signer = key.clone();
        self.header["jwk"] = json!(key.public_key().to_jwk());
    }

    pub(crate) fn give_to(&mut self, agent: &PrivateKey) {
        self.set("cnf", json!({"jkt": agent.public_key().thumbprint()}));
    }

    /// The agent that it is given to.
    pub(crate) fn agent(&self) -> serde_json::Result<Thumbprint> {
        serde_json::from_value(self.claims["cnf"]["jkt"].clone())
    }

    pub(crate) fn set(&mut self, claim: &str, value: impl Serialize) {
        self.claims[claim] = json!(value);
    }

    /// Sets one of a mandate's constraints.
    pub(crate) fn limit(&mut self, constraint: &str, value: impl Serialize) {
        self.claims["constraints"][constraint] = json!(value);
    }

    pub(crate) fn sign(&self, now: Timestamp) -> String {
        let now = UnixTime::from(now).seconds();
        let mut claims = self.claims.clone();
        set_unless_given(&mut claims, "iat", json!(now + self.starts_in));
        if let Some(ends_in) = self.ends_in {
            set_unless_given(&mut claims, "exp", json!(now + ends_in));
        }
        if let Some(claim) = self.left_out {
            remove_member(&mut claims, claim);
        }
        let header = self.header.to_string();
        let claims = (self.rewrite_claims)(claims.to_string());
        (self.rewrite)(self.signer.sign_segments(header.as_bytes(), claims.as_bytes()))
    }
}

#[derive(Clone)]
pub(crate) struct Mandate {
    principal: PrivateKey,
    links: Vec<TokenDraft>,
    /// Makes its `jti` differ from that of another mandate with the same claims.
    seed: TokenId,
    pub(crate) separator: &'static str,
}

impl Mandate {
    /// A root with every scope but `delegate`, and no constraints.
    pub(crate) fn new(principal: &PrivateKey, agent: &PrivateKey, endpoint: &Endpoint) -> Self {
        let claims = json!({
            "sub": principal_id(principal),
            "aud": endpoint,
            "scope": ["hold", "book", "reschedule", "cancel"],
        });
        let mut root = TokenDraft::new("schcp-mandate+jwt", principal, claims);
        root.give_to(agent);
        root.ends_in = Some(LIFETIME_SECONDS);
        Self { principal: principal.clone(), links: vec![root], seed: fresh_id(), separator: "," }
    }

    /// The link at `index`. Missing ones are added as valid delegations.
    pub(crate) fn link(&mut self, index: usize) -> &mut TokenDraft {
        while self.links.len() <= index {
            self.delegate();
        }
        &mut self.links[index]
    }

    pub(crate) fn last_link(&mut self) -> &mut TokenDraft {
        self.link(self.links.len() - 1)
    }

    /// Puts a new agent between the last link and the agent that it names.
    fn delegate(&mut self) {
        let go_between = fresh_key();
        let parent = self.last_link();
        let mut child = parent.clone();
        child.issue_by(&go_between);
        child.ends_in = parent.ends_in.map(|seconds| seconds - 1);
        remove_member(&mut child.claims, "constraints");
        parent.give_to(&go_between);
        if let Some(scope) = parent.claims["scope"].as_array_mut() {
            scope.push("delegate".into());
        }
        self.links.push(child);
    }

    pub(crate) fn principal(&self) -> &PrivateKey {
        &self.principal
    }

    pub(crate) fn set_principal(&mut self, principal: &PrivateKey) {
        self.principal = principal.clone();
        self.links[0].issue_by(principal);
        for link in &mut self.links {
            link.set("sub", principal_id(principal));
        }
    }

    /// What a receipt should say of an offer that is accepted under it (§5.3).
    pub(crate) fn consent(&self) -> Option<Consent> {
        let root = &self.links[0].claims;
        let is_closed = root["constraints"]["offer_sha256"].is_string();
        let approved = if is_closed { Approved::Offer } else { Approved::Limits };
        Some(Consent { approved, mandate: self.jti(0).parse().ok()? })
    }

    /// It follows from the claims, since two mandates that differ must not share one (§3.3).
    pub(crate) fn jti(&self, index: usize) -> String {
        let claims = self.links[..=index].iter().map(|link| link.claims.to_string());
        let hash = Sha256Digest::of(format!("{}{}", self.seed, claims.collect::<String>()));
        format!("{:.32}", hash.to_string())
    }

    /// The value of `SchCP-Mandate`.
    pub(crate) fn sign(&self, now: Timestamp) -> String {
        let mut tokens: Vec<String> = Vec::new();
        for (index, link) in self.links.iter().enumerate() {
            let mut link = link.clone();
            set_unless_given(&mut link.claims, "jti", json!(self.jti(index)));
            if let Some(parent) = tokens.last() {
                set_unless_given(&mut link.claims, "parent", json!(Sha256Digest::of(parent)));
            }
            tokens.push(link.sign(now));
        }
        tokens.join(self.separator)
    }
}

fn set_unless_given(claims: &mut Value, claim: &str, value: Value) {
    if claims.get(claim).is_none() {
        claims[claim] = value;
    }
}
