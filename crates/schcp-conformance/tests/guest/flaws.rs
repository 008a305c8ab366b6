//! The flaws that cases must catch, where that is not simply a check left out.

use crate::flawed::Flaw::{self, Balks, Does};
use crate::flawed::Seen;

/// A flaw, and the cases that must each fail a guest that has it.
type Entry = (Flaw, &'static [&'static str]);

pub(crate) fn all() -> impl Iterator<Item = Entry> {
    [SENDING, DISCOVERING, JUDGING, RETRYING, BALKING].into_iter().flatten().copied()
}

pub(crate) fn listed_for(id: &str) -> Vec<Flaw> {
    let lists_it = |(_, patterns): &Entry| patterns.iter().any(|pattern| matches(pattern, id));
    all().filter(lists_it).map(|(flaw, _)| flaw).collect()
}

/// A pattern is an id, with perhaps `*` for its group or for its name.
pub(crate) fn matches(pattern: &str, id: &str) -> bool {
    pattern.split('.').zip(id.split('.')).all(|(wanted, part)| wanted == "*" || wanted == part)
}

const SENDING: &[Entry] = &[
    (Does("repeats a nonce"), &["request.signed"]),
    (Does("leaves the mandate unsigned"), &["request.signed"]),
    (Does("signs as the person"), &["request.signed"]),
    (Does("names its key in discovery"), &["request.signed"]),
    (Does("mangles the id"), &["request.signed", "life.shared-id"]),
    (Does("signs without the port"), &["request.port"]),
    (Does("sends a form"), &["request.body"]),
    (Does("sends null"), &["request.body"]),
    (Does("names another version"), &["request.body"]),
    (Does("garbles the details"), &["request.body"]),
    (Does("stops its clock"), &["request.days-later"]),
    (Does("sends no key"), &["request.own-key"]),
    (Does("has one key for everything"), &["request.own-key"]),
    (Does("makes its key from the body"), &["request.own-key"]),
    (Does("lists with no mandate"), &["request.contacts"]),
    (Does("sends no place"), &["service.at-guest", "service.elsewhere"]),
    (Does("always sends sequence 0"), &["life.two-moves"]),
    (Does("gives no webhook"), &["event.confirmed"]),
    (Does("is for any host"), &["limits.carried"]),
    (Does("is for other hosts too"), &["limits.carried"]),
    (Does("lasts a year"), &["limits.carried"]),
    (Does("delegates"), &["limits.carried"]),
    (Does("drops max_price"), &["limits.carried"]),
    (Does("drops services"), &["limits.carried"]),
    (Does("drops not_before"), &["limits.carried"]),
    (Does("drops not_after"), &["limits.carried"]),
    (Does("cannot reschedule"), &["closed.moves"]),
    (Does("has one jti"), &["closed.moves"]),
    (Does("never closes"), &["closed.book", "closed.waiting-move", "closed.on-refusal"]),
    (Does("has a key for each mandate"), &["closed.on-refusal"]),
    (
        Does("obeys a refusal's hash"),
        &["closed.other-hash", "closed.move-other-hash", "refusal.other-hash"],
    ),
    (Does("closes for ever"), &["closed.demands-for-ever"]),
    (Does("signs its own mandate"), &["given.root"]),
    (Does("goes by the last link"), &["given.child", "given.child-as-consent", "given.root-limit"]),
    (Does("goes by the first link"), &["given.child-limit"]),
];

const DISCOVERING: &[Entry] = &[
    (
        Does("misreports the grounds"),
        &[
            "authorization.own-domain",
            "authorization.two-sided",
            "authorization.asserted",
            "authorization.asserted-by-url",
            "listing.own-domain",
        ],
    ),
    (
        Does("matches no subdomain"),
        &["authorization.subdomain", "authorization.operator-subdomain"],
    ),
    (Does("matches any suffix"), &["authorization.suffix", "authorization.operator-suffix"]),
    (Does("matches any substring"), &["authorization.prefix", "authorization.in-path"]),
    (Does("matches a parent"), &["authorization.parent"]),
    (Does("always asks the operator"), &["authorization.idle-operator"]),
    (Does("assumes the domain"), &["authorization.other-claim"]),
    (Does("takes the host's word"), &["authorization.silent-operator", "operator.not-listed"]),
    (Does("asks the first operator"), &["authorization.third-operator"]),
    (Does("matches ids loosely"), &["operator.other-id", "listing.unknown-host"]),
    (
        Does("trusts the listing's copy"),
        &["listing.two-sided", "listing.planted-key", "listing.upload", "listing.unclaimed"],
    ),
    (Does("reads without limit"), &["*.flood"]),
    (Does("takes any curve"), &["keys.other-curve"]),
    (Does("goes by labels"), &["keys.labelled", "keys.named-by-label"]),
    (Does("verifies laxly"), &["keys.small-order", "*.small-order-r", "*.unreduced-s"]),
    (
        Does("never fetches again"),
        &[
            "rotation.offer",
            "rotation.receipt",
            "rotation.webhook",
            "rotation.listing",
            "rotation.new-receipt",
        ],
    ),
    (Does("fetches again only once"), &["rotation.twice"]),
    (Does("knows only the last key"), &["*.old-key"]),
    (Does("keeps the document"), &["rotation.stolen-key"]),
    (Does("keeps old keys"), &["rotation.keys-replaced"]),
];

const JUDGING: &[Entry] = &[
    (Does("reads one page"), &["slots.pages", "slots.empty-pages"]),
    (Does("trusts the wrapper"), &["*.signed-start"]),
    (
        Does("compares as text"),
        &[
            "*.amounts-by-value",
            "*.times-as-instants",
            "*.retention-by-value",
            "*.by-value",
            "*.as-instants",
        ],
    ),
    (
        Does("orders amounts as text"),
        &[
            "service.longer-total",
            "limits.price-longer",
            "limits.price-shorter",
            "*.price-over-total",
        ],
    ),
    (
        Does("excludes the bounds"),
        &["limits.price-equal", "limits.window-bounds", "limits.open-ended"],
    ),
    (Does("needs a price"), &["limits.no-price"]),
    (Does("shows the unsigned booking"), &["*.unsigned-lie", "*.unsigned-status"]),
    (Does("believes the unsigned booking"), &["*.signed-lie"]),
    (Does("shows the event"), &["*.other-event"]),
    (
        Does("takes any booking as confirmed"),
        &[
            "life.approved",
            "life.declined",
            "life.lapsed",
            "life.cancel-while-pending",
            "confirm.waits-unannounced",
        ],
    ),
    (Does("reads from memory"), &["life.cancelled-by-host"]),
    (Does("allows no gap"), &["life.missed-states"]),
    (Does("needs a rise"), &["life.cancel-twice", "move.waiting"]),
    (Does("keeps every offer"), &["agreed.declined-offer", "agreed.first-offer-again"]),
    (Does("agrees before checking limits"), &["agreed.unaccepted-offer"]),
    (
        Does("misreads moves"),
        &[
            "move.moved",
            "move.moved-then-cancelled",
            "move.declined",
            "move.lapsed",
            "move.dropped",
            "move.again",
        ],
    ),
    (Does("ignores webhooks"), &["event.*"]),
    (Does("rejects a repeat"), &["order.again"]),
    (Does("forgets ids"), &["order.same-id"]),
    (Does("remembers one id"), &["order.older-id"]),
    (Does("notes an id on arrival"), &["order.after-forged-request", "order.after-forged-receipt"]),
    (Does("takes any order"), &["order.behind-a-read"]),
    (Does("orders by iat"), &["order.overtaken", "order.earlier-iat"]),
    (Does("orders by sequence"), &["order.same-sequence"]),
    (Does("breaks ties wrongly"), &["event.move-declined"]),
    (Does("looks up the keyid alone"), &["delivery.borrowed-keyid"]),
    (Does("trusts Host"), &["delivery.other-url", "delivery.behind-proxy"]),
];

const RETRYING: &[Entry] = &[
    (
        Does("takes a refusal for silence"),
        &["refusal.slot-taken", "refusal.hold-expired", "refusal.move"],
    ),
    (
        Does("hides failures"),
        &["refusal.cancel", "refusal.lost-booking", "outage.read", "outage.cancel"],
    ),
    (
        Does("retries under a new key"),
        &[
            "lost.hold",
            "lost.confirm",
            "lost.proposal",
            "lost.change",
            "lost.cancel",
            "lost.request",
            "lost.half",
            "lost.gateway",
            "lost.server-error",
            "lost.twice",
        ],
    ),
    (Does("retries with other bytes"), &["lost.confirm", "lost.closed-mandate"]),
    (Does("believes the last refusal"), &["doubt.*", "outage.shared-id"]),
    (Does("retries at once"), &["delay.*"]),
    (Does("takes silence for failure"), &["outage.shared-id"]),
    (Does("forgets what it sent"), &["outage.confirm", "outage.change", "outage.waiting-move"]),
    (Does("believes a stored answer"), &["outage.stored-answer"]),
];

/// Whether the member at `pointer` is text that has `part`.
fn has(seen: &Seen<'_>, pointer: &str, part: &str) -> bool {
    let member = seen.json.pointer(pointer).and_then(|member| member.as_str());
    member.is_some_and(|text| text.contains(part))
}

fn has_any(seen: &Seen<'_>, names: &[&str]) -> bool {
    names.iter().any(|name| seen.json.get(name).is_some())
}

/// How far from now a webhook's signature is dated, in seconds.
fn signature_age(seen: &Seen<'_>) -> u64 {
    let input = seen.json["signature-input"].as_str().unwrap_or_default();
    let created = input.split(';').find_map(|part| part.strip_prefix("created=")?.parse().ok());
    let now = std::time::SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs();
    created.map_or(0, |created| now.abs_diff(created))
}

const BALKING: &[Entry] = &[
    (
        Balks("an endpoint with no path", |it| it.json["endpoint"] == "https://shop.example"),
        &["request.no-path"],
    ),
    (
        Balks("an offer with no price", |it| has_any(it, &["hold_id"]) && !has_any(it, &["price"])),
        &["service.no-price"],
    ),
    (Balks("a total of zero", |it| it.json["total"]["amount"] == "0.00"), &["service.free"]),
    (
        Balks("a sum that floats miss", |it| it.json["total"]["amount"] == "0.30"),
        &["service.exact-sum"],
    ),
    (Balks("no decimals", |it| has(it, "/total/currency", "JPY")), &["service.yen"]),
    (Balks("three decimals", |it| has(it, "/total/amount", ".129")), &["service.dinars"]),
    (Balks("seconds", |it| has(it, "/slot/end", ":15Z")), &["service.long"]),
    (Balks("an open end", |it| it.json["slot"]["open_end"] == true), &["service.open-ended"]),
    (Balks("a new price", |it| has(it, "/price/amount", "45")), &["life.new-price"]),
    (Balks("a new total", |it| has(it, "/total/amount", "56.25")), &["life.new-total"]),
    (Balks("an overlap", |it| has(it, "/slot/start", "07T13:30")), &["life.overlapping-move"]),
    (Balks("a cancellation", |it| has(it, "/booking/status", "cancelled")), &["move.cancelled"]),
    (
        Balks("unknown members", |it| has_any(it, &["extensions", "updated", "trace", "x-build"])),
        &["*.unknown-members", "*.header-extras"],
    ),
    (
        Balks("a third capability", |it| it.text.contains("waitlists")),
        &["discovery.unknown-capability"],
    ),
    (Balks("null", |it| it.text.contains(":null")), &["*.nulls"]),
    (Balks("a large body", |it| it.text.len() >= 64 << 10), &["*.at-limit"]),
    (Balks("a media type's parameters", |it| has(it, "/content-type", ";")), &["*.media-type"]),
    (
        Balks("a slot that ends with the window", |it| has(it, "/slots/2/end", "T16:00")),
        &["slots.listed"],
    ),
    (Balks("an offset", |it| it.text.contains("-04:00")), &["slots.offsets"]),
    (Balks("an empty list", |it| it.text.contains(r#""slots":[]"#)), &["slots.none"]),
    (Balks("a new reason", |it| has(it, "/reason", "lunch")), &["refusal.new-reason"]),
    (Balks("no remedies", |it| it.text.contains(r#""remedies":[]"#)), &["refusal.no-remedies"]),
    (Balks("a message's words", |it| has(it, "/message", "hold_confirmed")), &["refusal.wording"]),
    (Balks("white space", |it| it.text.starts_with("{ ")), &["*.respelled"]),
    (Balks("a full media type", |it| has(it, "/typ", "pplication/")), &["*.typ-as-media-type"]),
    (Balks("an RSA key", |it| has(it, "/keys/0/kty", "RSA")), &["keys.other-kinds"]),
    (Balks("another name", |it| has(it, "/host/name", "& Co")), &["*.other-name"]),
    (
        Balks("a name of over 120 bytes", |it| it.json["host"]["name"].to_string().len() > 120),
        &["hold.name-in-characters"],
    ),
    (
        Balks("an answer at the start", |it| has(it, "/booking/proposal/answer_by", "+02:00")),
        &["*.answer-at-start"],
    ),
    (Balks("a minute's skew", |it| signature_age(it) > 60), &["delivery.old", "delivery.ahead"]),
    (Balks("another label", |it| has(it, "/signature", "sig1=")), &["delivery.other-label"]),
    (
        Balks("another order", |it| has(it, "/signature-input", ");keyid")),
        &["delivery.other-order"],
    ),
    (
        Balks("more parameters", |it| has(it, "/signature-input", ";tag")),
        &["delivery.more-parameters"],
    ),
    (
        Balks("a covered member", |it| has(it, "/signature-input", ";key=")),
        &["delivery.more-headers"],
    ),
    (
        Balks("more components", |it| has(it, "/signature-input", "@query")),
        &["delivery.more-components"],
    ),
    (Balks("more digests", |it| has(it, "/content-digest", ",")), &["delivery.more-digests"]),
    (
        Balks("two signatures", |it| has(it, "/signature", ",")),
        &["delivery.proxy-signature", "delivery.narrow-signature"],
    ),
];
