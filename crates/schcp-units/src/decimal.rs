//! Decimal text as a whole number of its smallest unit.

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
    let is_digits = |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit());
    let (whole, fraction) = match text.split_once('.') {
        Some((whole, fraction)) if is_digits(whole) && is_digits(fraction) => (whole, fraction),
        None if is_digits(text) => (text, ""),
        _ => return Err(Fault::Form),
    };
    let padding = usize::from(places).checked_sub(fraction.len()).ok_or(Fault::TooPrecise)?;
    let mut digits =
        whole.bytes().chain(fraction.bytes()).chain(std::iter::repeat_n(b'0', padding));
    let append = |value: u64, digit| {
        Some(value * 10 + u64::from(digit - b'0')).filter(|&value| value <= MAX)
    };
    digits.try_fold(0, append).ok_or(Fault::TooLarge)
}

/// Writes `value` units of 10^-`places` with exactly that many decimals.
pub(crate) fn format(value: u64, places: u8) -> String {
    let (mut buffer, places) = (itoa::Buffer::new(), usize::from(places));
    let digits = buffer.format(value);
    let mut text = String::with_capacity(digits.len() + places + 2);
    text.extend(std::iter::repeat_n('0', (places + 1).saturating_sub(digits.len())));
    text.push_str(digits);
    if places > 0 {
        text.insert(text.len() - places, '.');
    }
    text
}

/// As [`format`], without the zeros at the end of a fraction.
pub(crate) fn format_short(value: u64, places: u8) -> String {
    let text = format(value, places);
    if places == 0 { text } else { text.trim_end_matches('0').trim_end_matches('.').to_owned() }
}
