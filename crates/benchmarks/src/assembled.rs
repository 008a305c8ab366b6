//! What an implementer would put together from httpsig, josekit and axum.

use std::io::Read;

use anyhow::{Context, ensure};
use axum::body::Bytes;
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};
use canonical_jose::Sha256Digest;
use http::request::Parts;
use http::{Request, StatusCode};
use httpsig::prelude::message_component::HttpMessageComponent;
use httpsig::prelude::{AlgorithmName, HttpSignatureBase, HttpSignatureHeaders, PublicKey};
use josekit::jws::{EdDSA, JwsHeader};
use josekit::jwt;

/// The digest, and the signature under the key in the request's own header.
pub(crate) fn verify_request(request: &Request<impl AsRef<[u8]>>, url: &str) -> anyhow::Result<()> {
    let header = |name: &str| {
        anyhow::Ok(request.headers().get(name).context("a header is missing")?.to_str()?)
    };
    let digest = format!(
        "sha-256=:{}:",
        BASE64_STANDARD.encode(Sha256Digest::of(request.body()).as_bytes())
    );
    ensure!(header("content-digest")? == digest, "the digests differ");
    let key = PublicKey::from_bytes(
        &AlgorithmName::Ed25519,
        &BASE64_URL_SAFE_NO_PAD.decode(header("schcp-agent-key")?)?,
    )?;
    let (_, signature) =
        HttpSignatureHeaders::try_parse(header("signature")?, header("signature-input")?)?
            .pop()
            .context("unsigned")?;
    let mut lines = Vec::new();
    for id in &signature.signature_params().covered_components {
        let value = match id.name.to_string().trim_matches('"') {
            "@method" => request.method().as_str(),
            "@target-uri" => url,
            name => header(name)?,
        };
        lines.push(HttpMessageComponent::try_from((id, &[value.to_owned()][..]))?);
    }
    Ok(HttpSignatureBase::try_new(&lines, signature.signature_params())?
        .verify_signature_headers(&key, &signature)?)
}

/// Each link's signature and audience. Neither library remembers one that it has seen.
pub(crate) fn verify_mandate(
    request: &Request<impl AsRef<[u8]>>,
    endpoint: &str,
) -> anyhow::Result<()> {
    for link in request.headers().get("schcp-mandate").context("no mandate")?.to_str()?.split(',') {
        let header = JwsHeader::from_bytes(
            &BASE64_URL_SAFE_NO_PAD.decode(link.split('.').next().unwrap_or_default())?,
        )?;
        let (claims, _) = jwt::decode_with_verifier(
            link,
            &EdDSA.verifier_from_jwk(&header.jwk().context("no key")?)?,
        )?;
        ensure!(claims.audience() == Some(vec![endpoint]), "it is for another host");
    }
    Ok(())
}

/// Verifies each request and answers with the same body. It keeps no nonce, and works out no slot.
pub(crate) fn serve(endpoint: String, answer: String) -> anyhow::Result<()> {
    let (url, answer) = (format!("{endpoint}/availability"), Bytes::from(answer));
    let handle = async move |head: Parts, body: Bytes| {
        let request = Request::from_parts(head, body);
        let verified =
            verify_request(&request, &url).and_then(|()| verify_mandate(&request, &endpoint));
        verified
            .map(|()| ([("content-type", "application/json")], answer))
            .map_err(|_| StatusCode::UNAUTHORIZED)
    };
    tokio::runtime::Runtime::new()?.block_on(async {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
        println!("http://{}", listener.local_addr()?);
        tokio::spawn(axum::serve(listener, axum::Router::new().fallback(handle)).into_future());
        tokio::task::spawn_blocking(|| std::io::stdin().read_to_end(&mut Vec::new())).await??;
        Ok(())
    })
}
