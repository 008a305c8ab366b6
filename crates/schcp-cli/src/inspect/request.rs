//! Explains a signed HTTP/1.1 request, as a capture or a log shows it.

use anyhow::{Context, bail};
use http::Request;
use http::header::{CONTENT_LENGTH, HOST};
use schcp_auth::{Mandate, Message, MessageSignature, TargetUri, header, verify_request};
use schcp_types::Timestamp;

use super::finding::Finding;
use super::token;

pub(super) fn explain(
    text: &str,
    url: Option<TargetUri>,
    now: Timestamp,
) -> anyhow::Result<Vec<Finding>> {
    let request = parse(text)?;
    let target = match (url, request.headers().get(HOST)) {
        (Some(url), _) => url,
        (None, _) if request.uri().scheme().is_some() => request.uri().try_into()?,
        (None, Some(host)) => format!("https://{}{}", host.to_str()?, request.uri()).parse()?,
        (None, None) => bail!("it has no Host; give --url"),
    };

    let signed = verify_request(&request, &target, now);
    let outcome = signed.clone().map(|signed| format!("signed by the agent {}", signed.agent()));
    let mut finding = Finding::judged("request", outcome.map_err(Into::into)).fact("url", &target);
    let signatures = MessageSignature::all(request.headers()).unwrap_or_default();
    let ours = signatures
        .iter()
        .find(|signature| signature.covers(header::AGENT_KEY.as_str()))
        .or(signatures.first());
    if let Some(Ok(base)) = ours.map(|signature| signature.base(&Message::of(&request, &target))) {
        finding = finding.fact("signature base", base);
    }

    let mut findings = vec![finding];
    if request.headers().contains_key(header::MANDATE) {
        match Mandate::from_headers(request.headers()) {
            Ok(mandate) => {
                let links = token::explain(&mandate.to_string(), None, now);
                findings.extend(links.unwrap_or_else(|cause| {
                    vec![Finding::judged("mandate", Err::<&str, _>(cause))]
                }));
                if let (Ok(signed), Ok(chain)) = (signed, mandate.verify_signatures()) {
                    let held = chain
                        .held_by(signed.agent())
                        .map(|()| "the mandate was given to the agent that signed");
                    findings.push(Finding::judged("holder", held.map_err(Into::into)));
                }
            }
            Err(refusal) => {
                findings.push(Finding::judged("mandate", Err::<&str, _>(refusal.into())))
            }
        }
    }
    Ok(findings)
}

fn parse(text: &str) -> anyhow::Result<Request<Vec<u8>>> {
    // A saved request with no body often lacks its final empty line.
    let padded = format!("{text}\n\n");
    let mut headers = [httparse::EMPTY_HEADER; 100];
    let mut head = httparse::Request::new(&mut headers);
    let httparse::Status::Complete(head_length) = head.parse(padded.as_bytes())? else {
        bail!("it is empty or cut short");
    };
    let mut request = Request::builder()
        .method(head.method.unwrap_or_default())
        .uri(head.path.unwrap_or_default());
    for line in &*head.headers {
        request = request.header(line.name, line.value);
    }
    let mut request =
        request.body(text.as_bytes().get(head_length..).unwrap_or_default().to_vec())?;

    // An editor's final line break is not part of the body.
    let length = match request.headers().get(CONTENT_LENGTH) {
        Some(length) => length.to_str()?.parse().context("Content-Length is not a number")?,
        None => request.body().trim_ascii_end().len(),
    };
    request.body_mut().truncate(length);
    Ok(request)
}
