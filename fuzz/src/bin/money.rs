//! `AMOUNT CURRENCY;PERCENT` is read as the grammar of spec §2.1 reads it, with the same errors.
#![no_main]

use std::sync::LazyLock;

use fuzz::{MAX, scaled};
use regex_lite::Regex;
use schcp_units::{Currency, Money, Percent};

static DECIMAL: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^(0|[1-9][0-9]*)(?:\.([0-9]+))?$").unwrap());

fn within_limit(units: u128) -> Result<u128, &'static str> {
    if units <= MAX { Ok(units) } else { Err("overflow") }
}

fn decimal(text: &str, places: usize) -> Result<u128, &'static str> {
    let parts = DECIMAL.captures(text).ok_or("not_decimal")?;
    match parts.get(2).map_or("", |fraction| fraction.as_str()) {
        fraction if fraction.len() > places => Err("too_precise"),
        fraction => within_limit(scaled(&parts[1], fraction, places)),
    }
}

libfuzzer_sys::fuzz_target!(|input: &str| {
    let units = |money: Result<Money, schcp_units::MoneyError>| {
        money.map(|money| u128::from(money.minor_units())).map_err(|error| error.reason())
    };
    let (text, percent) = input.split_once(';').unwrap_or((input, ""));
    let (amount, code) = text.split_once(' ').unwrap_or((text, ""));
    let currency = code.parse::<Currency>().map_err(|_| "unknown_currency");
    let expected = currency.and_then(|currency| decimal(amount, currency.exponent().into()));
    assert_eq!(units(text.parse()), expected);
    let rate = decimal(percent, 4);
    assert_eq!(percent.parse::<Percent>().err().map(|error| error.reason()), rate.err());

    let (Ok(money), Ok(minor)) = (text.parse::<Money>(), expected) else { return };
    assert_eq!(money.currency().to_string(), code);
    assert_eq!(money.to_string().parse(), Ok(money));
    assert_eq!(canonical_jose::from_slice(&serde_json::to_vec(&money).unwrap()), Ok(money));
    assert_eq!(units(money.checked_add(money)), within_limit(2 * minor));

    let (Ok(percent), Ok(rate)) = (percent.parse::<Percent>(), rate) else { return };
    assert_eq!(percent.to_string().parse(), Ok(percent));
    let (share, rest) = (minor * rate / 1_000_000, minor * rate % 1_000_000);
    assert_eq!(units(money.percent(percent)), within_limit(share + u128::from(rest >= 500_000)));
});
