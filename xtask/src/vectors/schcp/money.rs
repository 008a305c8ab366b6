//! `money.json`

use num_rational::Ratio;
use serde_json::{Value, json};

use super::case;

const LARGEST: &str = "90071992547409.91 CAD";

pub(crate) fn file() -> Value {
    json!({
        "description": "Money in exact minor units. CAD has 2 decimals, JPY 0, BHD and KWD 3. An amount is at most 2^53 - 1 minor units. \
            A result's amount is in canonical form. A percentage is rounded half up, and each here equals exact rational arithmetic. \
            order is -1, 0 or 1 as left is below, equal to or above right. error is one of the names in §2.1.",
        "parsing": parsing(),
        "formatting": formatting(),
        "percentages": percentages(),
        "sums": sums(),
        "comparisons": comparisons(),
    })
}

/// The wire form of `89.50 CAD`.
fn money(text: &str) -> Value {
    let (amount, currency) = text.rsplit_once(' ').expect("an amount and a currency");
    json!({ "amount": amount, "currency": currency })
}

fn expecting(name: &str, result: Result<Value, &str>) -> Value {
    result.map_or_else(|error| json!({ "error": error }), |value| json!({ name: value }))
}

fn parsing() -> Vec<Value> {
    let cases: [(_, _, Result<u64, _>); _] = [
        ("cad", "89.50 CAD", Ok(8950)),
        ("cad/one-decimal", "89.5 CAD", Ok(8950)),
        ("cad/whole", "89 CAD", Ok(8900)),
        ("cad/zero", "0 CAD", Ok(0)),
        ("cad/not-a-double", "0.29 CAD", Ok(29)),
        ("cad/largest", LARGEST, Ok((1 << 53) - 1)),
        ("jpy", "1500 JPY", Ok(1500)),
        ("bhd", "1.234 BHD", Ok(1234)),
        ("kwd/one-decimal", "1.5 KWD", Ok(1500)),
        ("cad/three-decimals", "1.005 CAD", Err("too_precise")),
        ("cad/a-third-zero", "1.500 CAD", Err("too_precise")),
        ("jpy/decimals", "1500.0 JPY", Err("too_precise")),
        ("bhd/four-decimals", "1.2345 BHD", Err("too_precise")),
        ("kwd/four-decimals", "0.0001 KWD", Err("too_precise")),
        ("cad/too-large", "90071992547409.92 CAD", Err("overflow")),
        ("jpy/past-64-bits", "18446744073709551617 JPY", Err("overflow")),
        ("negative", "-1.00 CAD", Err("not_decimal")),
        ("plus-sign", "+1.00 CAD", Err("not_decimal")),
        ("leading-zero", "01.00 CAD", Err("not_decimal")),
        ("no-whole-part", ".50 CAD", Err("not_decimal")),
        ("no-fraction", "1. CAD", Err("not_decimal")),
        ("comma", "1,50 CAD", Err("not_decimal")),
        ("exponent", "1e2 CAD", Err("not_decimal")),
        ("space", " 1.00 CAD", Err("not_decimal")),
        ("other-digits", "１２ CAD", Err("not_decimal")),
        ("empty", " CAD", Err("not_decimal")),
        ("currency/lowercase", "1.00 cad", Err("unknown_currency")),
        ("currency/unknown", "1.00 ZZZ", Err("unknown_currency")),
        ("currency/no-minor-unit", "1 XAU", Err("unknown_currency")),
    ];
    cases
        .map(|(name, text, minor)| {
            case(name, "§2.1", money(text), expecting("minor_units", minor.map(Value::from)))
        })
        .into()
}

fn formatting() -> Vec<Value> {
    [
        (0, "0.00 CAD"),
        (5, "0.05 CAD"),
        (8950, "89.50 CAD"),
        (1500, "1500 JPY"),
        (1, "0.001 BHD"),
        (1500, "1.500 KWD"),
        ((1_u64 << 53) - 1, LARGEST),
    ]
    .map(|(minor, text)| {
        let money = money(text);
        case(
            text,
            "§2.1",
            json!({ "minor_units": minor, "currency": money["currency"] }),
            json!({ "amount": money["amount"] }),
        )
    })
    .into()
}

fn percentages() -> Vec<Value> {
    let shares = [
        ("exact", "89.00 CAD", "13", Some("11.57 CAD")),
        ("half-goes-up", "89.50 CAD", "13", Some("11.64 CAD")),
        ("half-is-not-to-even", "0.25 CAD", "50", Some("0.13 CAD")),
        ("a-double-would-go-down", "2.01 CAD", "50", Some("1.01 CAD")),
        ("just-below-half", "0.01 CAD", "49.9999", Some("0.00 CAD")),
        ("fractional-rate", "100.00 CAD", "9.975", Some("9.98 CAD")),
        ("zero", "100.00 CAD", "0", Some("0.00 CAD")),
        ("jpy", "1005 JPY", "10", Some("101 JPY")),
        ("bhd", "1.005 BHD", "10", Some("0.101 BHD")),
        ("kwd", "1.500 KWD", "2.5", Some("0.038 KWD")),
        ("largest/100", LARGEST, "100", Some(LARGEST)),
        ("largest/50", LARGEST, "50", Some("45035996273704.96 CAD")),
        ("largest/101", LARGEST, "101", None),
    ]
    .map(|(name, amount, percent, share)| {
        assert_eq!(
            share.map(minor_units),
            exact_share(amount, percent),
            "{name} is not exact half-up rounding"
        );
        (name, amount, percent, share.ok_or("overflow"))
    });
    let bad_rates = [
        ("rate/negative", "1.00 CAD", "-5", Err("not_decimal")),
        ("rate/five-decimals", "1.00 CAD", "1.00001", Err("too_precise")),
    ];
    let case = |(name, amount, percent, share): (_, _, &str, Result<_, _>)| {
        case(
            name,
            "§2.1, §5.2",
            json!({ "money": money(amount), "percent": percent }),
            expecting("money", share.map(money)),
        )
    };
    shares.into_iter().chain(bad_rates).map(case).collect()
}

/// The digits of a decimal, without its point.
fn minor_units(text: &str) -> i128 {
    text.replace(|character: char| !character.is_ascii_digit(), "").parse().expect("digits")
}

/// `None` past the largest amount.
fn exact_share(amount: &str, percent: &str) -> Option<i128> {
    let decimals = percent.split_once('.').map_or(0, |(_, fraction)| fraction.len() as u32);
    let rate = Ratio::new(minor_units(percent), 100 * 10_i128.pow(decimals));
    Some((rate * minor_units(amount) + Ratio::new(1, 2)).floor().to_integer())
        .filter(|&share| share < 1 << 53)
}

fn sums() -> Vec<Value> {
    let cases: [(_, &[&str], _); _] = [
        ("price-and-tax", &["89.00 CAD", "11.57 CAD"], Ok("100.57 CAD")),
        ("tenths", &["0.1 CAD", "0.2 CAD"], Ok("0.30 CAD")),
        ("kwd", &["1.5 KWD", "0.005 KWD", "2 KWD"], Ok("3.505 KWD")),
        ("one", &["7 JPY"], Ok("7 JPY")),
        ("up-to-the-largest", &["90071992547409.90 CAD", "0.01 CAD"], Ok(LARGEST)),
        ("past-the-largest", &[LARGEST, "0.01 CAD"], Err("overflow")),
        ("across-currencies", &["1.000 BHD", "1.000 KWD"], Err("different_currencies")),
        ("none", &[], Err("empty_sum")),
    ];
    let case = |(name, amounts, sum): (_, &[&str], Result<_, _>)| {
        case(
            name,
            "§2.1, §5.2",
            json!({ "amounts": amounts.iter().copied().map(money).collect::<Value>() }),
            expecting("money", sum.map(money)),
        )
    };
    cases.map(case).into()
}

fn comparisons() -> Vec<Value> {
    [
        ("below", "9.99 CAD", "10.00 CAD", Ok(-1)),
        ("equal-in-value", "10 CAD", "10.00 CAD", Ok(0)),
        ("above", "1.001 KWD", "1 KWD", Ok(1)),
        ("last-unit", LARGEST, "90071992547409.90 CAD", Ok(1)),
        ("across-currencies", "1.00 CAD", "100 JPY", Err("different_currencies")),
        ("zeros-across-currencies", "0 CAD", "0 JPY", Err("different_currencies")),
    ]
    .map(|(name, left, right, order)| {
        case(
            name,
            "§2.1, §3.3",
            json!({ "left": money(left), "right": money(right) }),
            expecting("order", order.map(Value::from)),
        )
    })
    .into()
}
