//! The checks that write nothing: discovery, any request, and availability.

use super::table;
use crate::runner::cases::{bodies, mandates, requests, signatures};
use crate::runner::checks::{auth, availability, clock, discovery, idempotency};

table! {
    Core Read "discovery.document" ["2.1", "3.1"] => discovery(),
        "The document is a `DiscoveryDocument` of 0.4, with an https endpoint and Ed25519 public keys";
    Core Read "discovery.authorization" ["2.2", "2.3"] => discovery(),
        "The endpoint is on the host's domain, or the host and its operator name each other";
    Default Read "discovery.details" ["2.1", "7.6"] => steps(discovery::details),
        "The document is served as JSON, has no money-moving member, and allows a hold of a minute";

    Core Public "availability.signed" ["5.1", "3.1"] => steps(availability::signed),
        "A signed query gets the slots in its window, priced exactly if the service is, with no money-moving field";
    Core Public "availability.open-end" ["4.2", "5.1"] => steps(availability::open_end),
        "An open-ended service's slots have a start, no end, and `open_end: true`";
    Core Read "access.contacts" ["7.8", "9.2"] => steps(auth::contacts),
        "A contacts-only host refuses a query with no mandate, and shows no slots";
    Core Read "auth.unsigned" ["3.2", "9.2"] => steps(auth::unsigned),
        "A request with no signature is refused";
    Core Read "auth.body-tampered" ["3.2"] => steps(auth::body_tampered),
        "A signature over another body is refused";
    Core Read "auth.target-uri" ["3.2"] => steps(auth::target_uri),
        "A signature over another `@target-uri` is refused";
    Core Read "auth.key-mismatch" ["3.2"] => steps(auth::key_mismatch),
        "A signature by another key than `SchCP-Agent-Key` is refused";
    Core Read "auth.stale" ["3.2"] => steps(auth::stale),
        "A signature created 10 minutes ago is refused as stale";
    Core Read "auth.replay" ["3.2"] => steps(auth::replay),
        "A signed request is taken once, and refused the second time";
    Default Read "access.every-route" ["7.8", "9.3"] => steps(auth::contacts_on_every_route),
        "A contacts-only host answers a stranger with `not_a_contact` on every route, whatever else is wrong";

    Default Read "request.unknown-id" ["5", "3.1"] => cases(requests::UNKNOWN_ID),
        "A valid request for a service, hold or booking that does not exist gets the 404 for it";
    Default Read "request.route" ["5", "3.1"] => cases(requests::ROUTE),
        "Any other path, or one with a malformed id, is `unknown_route`";
    Default Write "request.meeting-routes" ["5"] => steps(auth::meeting_routes),
        "A host that does not list `meetings` has no `accept`, `commit` or `revise`";
    Default Read "request.method" ["5", "9.2"] => cases(requests::METHOD),
        "Another method than the route's is `wrong_method`";
    Default Read "request.version" ["3.1"] => cases(requests::VERSION),
        "A request may leave its version out, and another version is refused";
    Default Read "request.media-type" ["3.1"] => cases(requests::MEDIA_TYPE),
        "A body is `application/json`, in any case and with any parameters, and has no content coding";
    Default Admitted "request.no-body" ["3.1"] => cases(requests::NO_BODY),
        "A body on a `GET` or a `DELETE` is refused";
    Default Read "request.size" ["8"] => cases(requests::SIZE),
        "A body of exactly its limit is taken, and one byte more is refused, whether or not it states its length";
    Default Read "request.order" ["9.3"] => cases(requests::EARLY_ORDER),
        "The route, method, size, media type and version come before the signature, and that before the rest";

    Default Read "signature.required" ["3.2"] => cases(signatures::REQUIRED),
        "Every route needs both signature headers and the agent's key";
    Default Read "signature.well-formed" ["3.2"] => cases(signatures::WELL_FORMED),
        "Headers that do not parse, and a malformed key, nonce, time or component, are `malformed_signature`";
    Default Read "signature.keyid" ["3.2"] => cases(signatures::KEY_ID),
        "`keyid` must be the thumbprint of the agent's key";
    Default Read "signature.algorithm" ["3.2"] => cases(signatures::ALGORITHM),
        "`alg` must be present, and be `ed25519`";
    Default Read "signature.coverage" ["3.2"] => cases(signatures::COVERAGE),
        "The method, URL and agent's key must be covered, and so must any body, mandate and idempotency key";
    Default Read "signature.covered-headers" ["3.2"] => cases(signatures::COVERED_HEADERS),
        "A covered header that is absent is `missing_component`";
    Default Read "signature.freshness" ["3.2"] => cases(signatures::FRESHNESS),
        "A signature is taken within 5 minutes either way and before any `expires`, and not otherwise";
    Default Admitted "signature.clock-edge" ["3.2"] => steps(clock::signature_edges),
        "By the host's own clock, 300 s passes and 301 s does not, and `expires` lasts through its second";
    Default Read "signature.digest" ["3.2"] => cases(signatures::DIGEST),
        "`Content-Digest` has the `sha-256` of the exact bytes, any `sha-512` is right, and other members are ignored";
    Default Read "signature.verifies" ["3.2"] => cases(signatures::VERIFIES),
        "A signature by another key, or over anything but what was sent, is `invalid_signature`";
    Default Read "signature.strict" ["3.1"] => cases(signatures::STRICT),
        "An unreduced `S` and a key of small order are refused";
    Default Read "signature.public-url" ["3.2"] => cases(signatures::PUBLIC_URL),
        "The URL is the configured endpoint and the path and query as sent, whatever `Host` and `Forwarded` say";
    Default Read "signature.forms" ["3.2"] => cases(signatures::FORMS),
        "Any label, order, unknown parameter, nonce of 8 to 128 characters and further component is taken";
    Default Read "signature.several" ["3.2"] => cases(signatures::SEVERAL),
        "Of several signatures, the one checked is the agent's first that covers enough";
    Default Read "signature.order" ["3.2"] => cases(signatures::ORDER),
        "Of two faults in a signature, the earlier in the table is named";
    Default Read "nonce.spent" ["3.2"] => steps(auth::nonce_spent),
        "A nonce is spent on every route, even by a request that is then refused";
    Default Read "nonce.scope" ["3.2"] => steps(auth::nonce_scope),
        "A nonce is spent for all of its agent's requests, for no other agent's, and not by a forgery";

    Default Write "mandate.required" ["3.3", "5"] => cases(mandates::REQUIRED),
        "Every route but availability needs a mandate";
    Default Admitted "mandate.token" ["3.3", "3.1"] => cases(mandates::TOKEN),
        "Each link is a canonical compact JWS with EdDSA, the right `typ`, a public `jwk` and no `crit`";
    Default Admitted "mandate.claims" ["3.3", "2.1"] => cases(mandates::CLAIMS),
        "A claim or constraint that is unknown, missing, empty or malformed makes a mandate invalid";
    Default Admitted "mandate.signature" ["3.3"] => cases(mandates::SIGNATURE),
        "Each link's signature must verify";
    Default Admitted "mandate.usable-key" ["3.3", "3.1"] => cases(mandates::USABLE_KEY),
        "A link under a key of small order does not verify";
    Default Admitted "mandate.issuer" ["3.3"] => cases(mandates::ISSUER),
        "Each link's `iss` is its signer, and the root's `sub` is its `iss`";
    Default Admitted "mandate.chain" ["3.3"] => cases(mandates::CHAIN),
        "A child is by the agent of a root that may delegate, names that root, and adds no principal, time or scope";
    Default Admitted "mandate.chain-length" ["3.3"] => cases(mandates::CHAIN_LENGTH),
        "A third link is `chain_too_long`";
    Default Admitted "mandate.audience" ["3.3"] => cases(mandates::AUDIENCE),
        "Each link's `aud` names exactly this endpoint";
    Default Admitted "mandate.wildcard" ["3.3", "7.1"] => steps(auth::wildcard),
        "The `aud` `*` is `wrong_audience`, unless the host opts in";
    Default Admitted "mandate.lifetime" ["3.3"] => cases(mandates::LIFETIME),
        "A link that has expired, or is dated ahead, is refused";
    Default Admitted "mandate.clock-edge" ["3.3"] => steps(clock::mandate_edges),
        "By the host's own clock, an `iat` 60 s ahead passes and 61 s does not, and a mandate has expired at `exp`";
    Default Admitted "mandate.holder" ["3.3"] => cases(mandates::HOLDER),
        "The request is signed by the key that the last link names";
    Default Admitted "mandate.each-time" ["3.3"] => steps(auth::mandate_each_time),
        "A mandate can be used again, and vouches for no other agent and no other token with its `jti`";
    Default Admitted "mandate.scope" ["3.3"] => cases(mandates::SCOPE),
        "Each route needs its own scope in every link, and no other";
    Default Admitted "mandate.bookings" ["3.3", "9.3"] => cases(mandates::BOOKINGS),
        "A link that lists `bookings` is refused for anything else, whether or not that exists";
    Default Admitted "mandate.forms" ["3.3", "3.1"] => cases(mandates::FORMS),
        "Two links, spaces at the comma, any spelling of `typ`, lists of audiences and nulls are taken";
    Default Admitted "mandate.size" ["8"] => cases(mandates::SIZE),
        "Headers that hold two links of 16 KiB are taken, and a longer link is refused";
    Default Public "mandate.order" ["3.3"] => cases(mandates::ORDER),
        "Of two faults in a mandate, the one from the earlier step is named";

    Default Admitted "body.json" ["3.1"] => cases(bodies::JSON),
        "A body is one I-JSON object in UTF-8, with no byte-order mark and no member twice";
    Default Admitted "body.closed" ["3.1"] => cases(bodies::CLOSED),
        "An unknown member, at any depth, is `invalid_body`";
    Default Admitted "body.members" ["3.1"] => cases(bodies::MEMBERS),
        "A member that is missing or of the wrong form is `invalid_body`";
    Default Admitted "body.nulls" ["3.1"] => cases(bodies::NULLS),
        "Null is read as absent";
    Default Admitted "body.text" ["3.1"] => cases(bodies::TEXT),
        "Names have up to 120 characters, and addresses and notes up to 500, with no NUL";
    Default Admitted "body.times" ["3.1"] => cases(bodies::TIMES),
        "A time is RFC 3339 with an uppercase `T`, an offset and no leap second, from 1970 to 9999";
    Default Admitted "body.durations" ["2.1"] => cases(bodies::DURATIONS),
        "A duration has exact units only, in the form of §2.1";
    Default Admitted "body.order" ["9.3"] => cases(requests::LATER_ORDER),
        "A mandate's validity comes before its scope, that before the idempotency key, and that before the body";

    Default Admitted "idempotency.key-form" ["9.1"] => cases(requests::KEY_FORM),
        "A key is optional, has 1 to 255 visible ASCII characters, and is ignored on reads";
    Default Hold "idempotency.same-request" ["9.1"] => steps(idempotency::same_request),
        "Under one key, another path or other bytes are a conflict, which leaves the stored answer alone";
    Default Hold "idempotency.per-principal" ["9.1"] => steps(idempotency::per_principal),
        "One principal's key is nothing to another";
    Default Public "idempotency.reads" ["9.1"] => steps(idempotency::reads),
        "Availability and reads neither store an answer nor replay one";

    Default Admitted "availability.window" ["5.1"] => cases(bodies::WINDOW),
        "A window is longer than nothing and at most 366 days, and is judged before the service";
    Default Public "availability.edges" ["5.1", "3.1"] => steps(availability::edges),
        "A slot that starts at `from` and ends at `to` is listed";
    Default Listed "availability.any-window" ["4.1", "5.1"] after "availability.signed"
        => steps(availability::any_window),
        "A slot is listed in every window that holds it, wherever that opens";
    Default Listed "availability.offsets" ["3.1"] after "availability.signed"
        => steps(availability::offsets),
        "A window is the same at any UTC offset";
    Default Public "availability.paging" ["5.1"] => steps(availability::paging),
        "`more_from` is there if there is more, and leads to the next slot";
    Default Public "availability.reach" ["5.1"] => steps(availability::reach),
        "A window may reach into the past and beyond the horizon";
    Default Listed "availability.mandate" ["5.1"] after "availability.signed"
        => steps(availability::under_a_mandate),
        "A mandate's scope and constraints are not applied to a query";
}
