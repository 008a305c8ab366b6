//! Amounts in exact minor units.

use std::cmp::Ordering;
use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use serde_with::{DeserializeFromStr, SerializeDisplay};

use crate::decimal::{self, Fault};

/// An amount of one currency, never negative.
///
/// On the wire it is `{"amount": "89.50", "currency": "CAD"}`, and for people `89.50 CAD`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Deserialize)]
#[serde(try_from = "Wire<String>")]
pub struct Money {
    minor_units: u64,
    currency: Currency,
}

impl Money {
    /// Reads a decimal amount, such as `89.5`, with no more decimals than `currency` has.
    ///
    /// # Errors
    ///
    /// [`MoneyError::NotDecimal`], [`MoneyError::TooPrecise`] or [`MoneyError::Overflow`].
    pub fn parse(amount: &str, currency: Currency) -> Result<Self, MoneyError> {
        let minor_units = plain_decimal(amount, currency.exponent)?;
        Ok(Self { minor_units, currency })
    }

    /// An amount in minor units, such as cents.
    ///
    /// # Errors
    ///
    /// [`MoneyError::Overflow`] above 2^53 - 1.
    pub fn from_minor_units(minor_units: u64, currency: Currency) -> Result<Self, MoneyError> {
        if minor_units > decimal::MAX {
            return Err(MoneyError::Overflow);
        }
        Ok(Self { minor_units, currency })
    }

    /// The amount in minor units.
    pub fn minor_units(self) -> u64 {
        self.minor_units
    }

    /// The currency.
    pub fn currency(self) -> Currency {
        self.currency
    }

    /// The canonical amount, with exactly as many decimals as the currency has.
    pub fn amount(self) -> String {
        decimal::format(self.minor_units, self.currency.exponent).to_string()
    }

    /// The sum.
    ///
    /// # Errors
    ///
    /// [`MoneyError::DifferentCurrencies`] or [`MoneyError::Overflow`].
    pub fn checked_add(self, other: Self) -> Result<Self, MoneyError> {
        self.same_currency(other)?;
        Self::from_minor_units(self.minor_units + other.minor_units, self.currency)
    }

    /// The sum of one or more amounts.
    ///
    /// # Errors
    ///
    /// As for [`checked_add`](Self::checked_add), or [`MoneyError::EmptySum`].
    pub fn sum(amounts: impl IntoIterator<Item = Self>) -> Result<Self, MoneyError> {
        let mut amounts = amounts.into_iter();
        let first = amounts.next().ok_or(MoneyError::EmptySum)?;
        amounts.try_fold(first, Self::checked_add)
    }

    /// This share of the amount, rounded half up to a minor unit.
    ///
    /// # Errors
    ///
    /// [`MoneyError::Overflow`], which takes a share of over 100%.
    pub fn percent(self, percent: Percent) -> Result<Self, MoneyError> {
        const HUNDRED_PERCENT: u128 = 100 * 10_u128.pow(Percent::PLACES as u32);
        let scaled = u128::from(self.minor_units) * u128::from(percent.0);
        let rounded = (scaled + HUNDRED_PERCENT / 2) / HUNDRED_PERCENT;
        let minor_units = u64::try_from(rounded).map_err(|_| MoneyError::Overflow)?;
        Self::from_minor_units(minor_units, self.currency)
    }

    /// Compares two amounts. `Money` is not `Ord`, because currencies do not compare.
    ///
    /// # Errors
    ///
    /// [`MoneyError::DifferentCurrencies`].
    pub fn compare(self, other: Self) -> Result<Ordering, MoneyError> {
        self.same_currency(other)?;
        Ok(self.minor_units.cmp(&other.minor_units))
    }

    fn same_currency(self, other: Self) -> Result<(), MoneyError> {
        if self.currency != other.currency {
            return Err(MoneyError::DifferentCurrencies(self.currency, other.currency));
        }
        Ok(())
    }
}

impl FromStr for Money {
    type Err = MoneyError;

    fn from_str(text: &str) -> Result<Self, MoneyError> {
        let (amount, currency) = text.split_once(' ').ok_or(MoneyError::NoCurrency)?;
        Self::parse(amount, currency.parse()?)
    }
}

impl fmt::Display for Money {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.amount(), self.currency)
    }
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "an amount and a currency")]
struct Wire<Text> {
    amount: Text,
    currency: Currency,
}

impl TryFrom<Wire<String>> for Money {
    type Error = MoneyError;

    fn try_from(wire: Wire<String>) -> Result<Self, MoneyError> {
        Self::parse(&wire.amount, wire.currency)
    }
}

impl Serialize for Money {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let amount = decimal::format(self.minor_units, self.currency.exponent);
        Wire { amount: amount.as_str(), currency: self.currency }.serialize(serializer)
    }
}

/// An ISO 4217 currency that has a minor unit.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, DeserializeFromStr)]
pub struct Currency {
    iso: iso_currency::Currency,
    exponent: u8,
}

impl Currency {
    /// How many decimals its amounts have: 2 for CAD, 0 for JPY, 3 for KWD.
    pub fn exponent(self) -> u8 {
        self.exponent
    }
}

impl FromStr for Currency {
    type Err = MoneyError;

    fn from_str(code: &str) -> Result<Self, MoneyError> {
        let iso = iso_currency::Currency::from_code(code).ok_or(MoneyError::UnknownCurrency)?;
        // Gold, for one, has a code but no minor unit.
        let exponent = iso.exponent().ok_or(MoneyError::UnknownCurrency)?;
        let exponent = u8::try_from(exponent).map_err(|_| MoneyError::UnknownCurrency)?;
        Ok(Self { iso, exponent })
    }
}

impl Serialize for Currency {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.iso.code())
    }
}

impl fmt::Display for Currency {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.iso.code())
    }
}

/// A percentage with up to four decimals. As text it has no sign: `14.975`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, SerializeDisplay, DeserializeFromStr)]
pub struct Percent(u64);

impl Percent {
    const PLACES: u8 = 4;
}

impl FromStr for Percent {
    type Err = MoneyError;

    fn from_str(text: &str) -> Result<Self, MoneyError> {
        plain_decimal(text, Self::PLACES).map(Self)
    }
}

impl fmt::Display for Percent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&decimal::format_short(self.0, Self::PLACES))
    }
}

fn plain_decimal(text: &str, places: u8) -> Result<u64, MoneyError> {
    let has_leading_zero = matches!(text.as_bytes(), [b'0', b'0'..=b'9', ..]);
    if has_leading_zero {
        return Err(MoneyError::NotDecimal);
    }
    decimal::parse(text, places).map_err(|fault| match fault {
        Fault::Form => MoneyError::NotDecimal,
        Fault::TooPrecise => MoneyError::TooPrecise(places),
        Fault::TooLarge => MoneyError::Overflow,
    })
}

/// Why text is not money, or why a calculation has no result.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum MoneyError {
    /// Not digits with an optional decimal point.
    #[error("expected a decimal such as 89.50, with no sign, grouping or leading zero")]
    NotDecimal,
    /// More decimals than this many.
    #[error("at most {0} decimals are allowed here")]
    TooPrecise(u8),
    /// More than 2^53 - 1 minor units.
    #[error("the amount is over the limit of 2^53 - 1 minor units")]
    Overflow,
    /// No currency follows the amount.
    #[error("expected an amount, a space and a currency, such as \"89.50 CAD\"")]
    NoCurrency,
    /// Not the code of a currency with a minor unit.
    #[error("expected an ISO 4217 currency code in capitals, such as CAD")]
    UnknownCurrency,
    /// Two currencies in one sum or comparison.
    #[error("{0} and {1} cannot be added or compared")]
    DifferentCurrencies(Currency, Currency),
    /// A sum of nothing, which has no currency.
    #[error("a sum needs at least one amount")]
    EmptySum,
}

impl MoneyError {
    /// The name that the specification and the vectors give this error.
    pub fn reason(self) -> &'static str {
        match self {
            Self::NotDecimal => "not_decimal",
            Self::TooPrecise(_) => "too_precise",
            Self::Overflow => "overflow",
            Self::NoCurrency | Self::UnknownCurrency => "unknown_currency",
            Self::DifferentCurrencies(..) => "different_currencies",
            Self::EmptySum => "empty_sum",
        }
    }
}
