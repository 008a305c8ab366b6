//! `canonical-json.json` and `thumbprints.json`

use canonical_jose::Sha256Digest;
use serde_json::{Value, json};

pub(super) fn canonical_json() -> Value {
    let nested = |depth| format!("{}{}", "[".repeat(depth), "]".repeat(depth));
    let (deepest, too_deep, huge) = (nested(128), nested(129), "9".repeat(400));
    let accepted = [
        ("whitespace", " {\r\n\t\"a\" : [ 1 , true , null ] } ", r#"{"a":[1,true,null]}"#),
        ("empty-containers", r#"{"b":{},"a":[],"":""}"#, r#"{"":"","a":[],"b":{}}"#),
        (
            "order/nested",
            r#"[{"b":{"d":1,"c":2},"a":0},3,2]"#,
            r#"[{"a":0,"b":{"c":2,"d":1}},3,2]"#,
        ),
        ("order/digits-as-text", r#"{"9":0,"10":0,"1":0}"#, r#"{"1":0,"10":0,"9":0}"#),
        ("order/capitals-first", r#"{"a":0,"B":0,"_":0}"#, r#"{"B":0,"_":0,"a":0}"#),
        ("order/utf-16", r#"{"～":1,"😀":2,"€":3}"#, r#"{"€":3,"😀":2,"～":1}"#),
        ("order/before-escaping", r##"{"#":1,"\"":2,"\n":3}"##, r##"{"\n":3,"\"":2,"#":1}"##),
        ("name/proto", r#"{"a":1,"__proto__":{"b":2}}"#, r#"{"__proto__":{"b":2},"a":1}"#),
        ("string/needless-escapes", r#""\u0041\/\u00e9\ud83d\ude00""#, r#""A/é😀""#),
        (
            "string/controls",
            r#""\u0008\u0009\u000A\u000C\u000D\u0000\u001F""#,
            r#""\b\t\n\f\r\u0000\u001f""#,
        ),
        ("string/delete-and-separators", r#""\u007f\u2028""#, "\"\u{7f}\u{2028}\""),
        ("string/not-normalised", r#"["e\u0301","\u00e9"]"#, "[\"e\u{301}\",\"\u{e9}\"]"),
        ("number/integers", "[1.0,1e2,-0,-0.0,0e7]", "[1,100,0,0,0]"),
        ("number/small", "[1e-6,1e-7,5e-324,1e-400]", "[0.000001,1e-7,5e-324,0]"),
        (
            "number/large",
            "[1e20,1e21,1.7976931348623157e308]",
            "[100000000000000000000,1e+21,1.7976931348623157e+308]",
        ),
        ("number/22-digits", "1000000000000000000000", "1e+21"),
        (
            "number/past-2-to-the-53",
            "[9007199254740991,9007199254740993]",
            "[9007199254740991,9007199254740992]",
        ),
        (
            "number/last-digit",
            "[1.5777777777770001,0.1000000000000000055]",
            "[1.5777777777770001,0.1]",
        ),
        ("nesting/128", &deepest, &deepest),
    ];
    let refused = [
        ("duplicate", r#"{"a":1,"a":1}"#),
        ("duplicate/escaped", r#"{"a":1,"\u0061":2}"#),
        ("duplicate/nested", r#"[{"x":{"a":1,"b":2,"a":3}}]"#),
        ("string/lone-surrogate", r#""\ud83d""#),
        ("string/raw-control", "\"a\nb\""),
        ("number/400-digits", &huge),
        ("number/nan", "NaN"),
        ("number/leading-zero", "01"),
        ("nesting/129", &too_deep),
        ("byte-order-mark", "\u{feff}{}"),
        ("trailing-comma", "[1,]"),
        ("trailing-value", "{}{}"),
        ("empty", ""),
    ];
    let accepted = accepted.map(|(name, input, canonical)| {
        json!({ "name": name, "input": input, "expect": { "canonical": canonical, "sha256": Sha256Digest::of(canonical) } })
    });
    file(
        "RFC 8785 over I-JSON (RFC 7493), nested at most 128 deep. input is the JSON text, to be encoded as UTF-8. \
         expect holds its canonical form and that form's SHA-256 in hex, or is null where the input must be refused.",
        accepted,
        refused,
    )
}

pub(super) fn thumbprints() -> Value {
    // RFC 8037 Appendix A.3 gives the first thumbprint. OpenSSL computed the others from `hashed`.
    let x = "11qYAYKxCrfVS_7TyWQHOg7hcvPapiMlrwIaaPcHURo";
    let ed25519 = format!(r#"{{"crv":"Ed25519","kty":"OKP","x":"{x}"}}"#);
    let rfc_8037 = "kPrK_qmxVWaYVA9wwBF6Iuo3vVzz7TxHCTwXBygrS4k";
    let labelled = format!(
        r#"{{ "x": "{x}", "kid": "another", "use": "sig", "kty": "OKP", "crv": "Ed25519" }}"#
    );
    let accepted = [
        ("ed25519", &*ed25519, &*ed25519, rfc_8037),
        ("ed25519/optional-members", &labelled, &ed25519, rfc_8037),
        ("ed25519/escapes", &ed25519.replace("OKP", r"\u004fKP"), &ed25519, rfc_8037),
        ("ec", r#"{"kty":"EC","y":"Ag","x":"AQ","crv":"P-256"}"#, r#"{"crv":"P-256","kty":"EC","x":"AQ","y":"Ag"}"#, "CmzeuaSxxfG8gIKRU_AgBzPa16nTt0H64JD7q1sZUUY"),
        ("rsa", r#"{"kty":"RSA","n":"DKE","e":"AQAB","alg":"RS256"}"#, r#"{"e":"AQAB","kty":"RSA","n":"DKE"}"#, "jc_8i8nol8azye_-31YmPYdoRV-pOawBB_d1Vn14vC8"),
        ("symmetric", r#"{"kty":"oct","k":"dGVzdA"}"#, r#"{"k":"dGVzdA","kty":"oct"}"#, "tINPiUnWvwosoN1uw5CENUEsrRv0O724uPw1sGigIVE"),
    ]
    .map(|(name, input, hashed, thumbprint)| {
        json!({ "name": name, "input": input, "expect": { "hashed": hashed, "thumbprint": thumbprint } })
    });
    file(
        "RFC 7638 with SHA-256. input is a JWK as JSON text; the EC and RSA values are placeholders, not usable keys. \
         expect holds the text that is hashed and the thumbprint in unpadded base64url, or is null where the input must be refused.",
        accepted,
        [
            ("member-missing", r#"{"kty":"OKP","crv":"Ed25519"}"#),
            ("member-not-text", r#"{"kty":"OKP","crv":"Ed25519","x":1}"#),
            ("member-padded", &ed25519.replace(x, &format!("{x}="))),
            ("member-twice", &ed25519.replace('}', r#","x":"AQ"}"#)),
            ("unknown-type", r#"{"kty":"okp","crv":"Ed25519","x":"AQ"}"#),
        ],
    )
}

fn file<'a>(
    description: &str,
    accepted: impl IntoIterator<Item = Value>,
    refused: impl IntoIterator<Item = (&'a str, &'a str)>,
) -> Value {
    let refused = refused
        .into_iter()
        .map(|(name, input)| json!({ "name": name, "input": input, "expect": null }));
    json!({ "description": description, "cases": accepted.into_iter().chain(refused).collect::<Vec<_>>() })
}
