//! Decimal text as a whole number of its smallest unit.

use arrayvec::ArrayString;

/// Room for any `u64` and a point. A page of slots has hundreds of amounts, so none is allocated.
pub(crate) type Text = ArrayString<24>;

/// 2^53 - 1: the largest integer that a double, and so every language, holds exactly.
pub(crate) const MAX: u64 = (1 << 53) - 1;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Fault {
    Form,
    TooPrecise,
    TooLarge,
}

/// Reads `digits[.digits]` in units of 10^-`places`.
pub(crate) fn parse(text: &str, places: u8) -> Result<u64, Fault> {
    let (whole, fraction) = match text.split_once('.') {
        Some((whole, fraction)) if is_digits(whole) && is_digits(fraction) => (whole, fraction),
        None if is_digits(text) => (text, ""),
        _ => return Err(Fault::Form),
    };
    let places = usize::from(places);
    if fraction.len() > places {
        return Err(Fault::TooPrecise);
    }

    let mut value = 0;
    for digit in whole.bytes().chain(fraction.bytes()) {
        value = append_digit(value, digit - b'0')?;
    }
    for _ in fraction.len()..places {
        value = append_digit(value, 0)?;
    }
    Ok(value)
}

fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// `value` is at most [`MAX`], so the arithmetic cannot overflow.
fn append_digit(value: u64, digit: u8) -> Result<u64, Fault> {
    let value = value * 10 + u64::from(digit);
    if value > MAX {
        return Err(Fault::TooLarge);
    }
    Ok(value)
}

/// Writes `value` units of 10^-`places` with exactly that many decimals.
pub(crate) fn format(value: u64, places: u8) -> Text {
    let places = usize::from(places);
    let mut buffer = itoa::Buffer::new();
    let digits = buffer.format(value);
    let (whole, fraction) = digits.split_at(digits.len().saturating_sub(places));

    let mut text = Text::new();
    text.push_str(if whole.is_empty() { "0" } else { whole });
    if places > 0 {
        text.push('.');
        for _ in fraction.len()..places {
            text.push('0');
        }
        text.push_str(fraction);
    }
    text
}

/// As [`format`], without the zeros at the end of a fraction.
pub(crate) fn format_short(value: u64, places: u8) -> String {
    let text = format(value, places);
    if places == 0 {
        return text.to_string();
    }
    text.trim_end_matches('0').trim_end_matches('.').to_owned()
}
