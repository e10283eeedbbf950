//! Kubernetes' quantities, such as `250m` and `1.5Gi`, with exact arithmetic.

use std::fmt;

use crate::json::Number;

const BILLION: i128 = 1_000_000_000;

/// A count of billionths, which is Kubernetes' own precision. It reaches to about 1.7e29.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Quantity(i128);

impl Quantity {
    /// None if the text is no quantity, or is out of range. What is finer than a billionth is
    /// rounded away from zero.
    pub fn parse(text: &str) -> Option<Self> {
        let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
        let suffix = unsigned.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.');
        let (exponent, factor) = scale(suffix)?;
        let number = &unsigned[..unsigned.len() - suffix.len()];
        let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
        if fraction.contains('.') || (whole.is_empty() && fraction.is_empty()) {
            return None;
        }
        let digits = whole.bytes().chain(fraction.bytes()).map(|digit| i128::from(digit - b'0'));
        // This many digits lie before the point, once the number is counted in billionths.
        let point = whole.len().saturating_add_signed(isize::from(exponent) + 9);
        let count = (digits.clone().chain(std::iter::repeat(0)).take(point))
            .try_fold(0_i128, |count, digit| count.checked_mul(10)?.checked_add(digit))?;
        let finer = digits.rev().take((whole.len() + fraction.len()).saturating_sub(point));
        let rest = finer.fold(0, |carry, digit| (digit * factor + carry + 9) / 10);
        let count = count.checked_mul(factor)?.checked_add(rest)?;
        Some(Self(if text.starts_with('-') { -count } else { count }))
    }

    /// None if the number is out of range.
    pub fn of(number: Number) -> Option<Self> {
        match number {
            Number::Whole(whole) => whole.checked_mul(BILLION).map(Self),
            Number::Float(float) => Self::parse(&format!("{float:e}")),
        }
    }

    pub fn checked_add(self, other: Self) -> Option<Self> {
        self.0.checked_add(other.0).map(Self)
    }

    pub fn checked_sub(self, other: Self) -> Option<Self> {
        self.0.checked_sub(other.0).map(Self)
    }

    pub fn checked_mul(self, times: i64) -> Option<Self> {
        self.0.checked_mul(times.into()).map(Self)
    }

    /// Its value, if that is whole and fits.
    pub fn integer(self) -> Option<i64> {
        (self.0 / BILLION).try_into().ok().filter(|_| self.0 % BILLION == 0)
    }

    /// The number nearest to it.
    pub fn number(self) -> Number {
        let float = || self.to_string().parse::<f64>().unwrap_or_default().into();
        self.integer().map_or_else(float, Number::from)
    }
}

/// The power of ten and the factor that a suffix stands for.
fn scale(suffix: &str) -> Option<(i8, i128)> {
    const DECIMAL: [&str; 10] = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"];
    const BINARY: [&str; 6] = ["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];

    if let Some(index) = DECIMAL.iter().position(|known| *known == suffix) {
        Some((3 * index as i8 - 9, 1))
    } else if let Some(index) = BINARY.iter().position(|known| *known == suffix) {
        Some((0, 1024 << (10 * index)))
    } else {
        Some((suffix.strip_prefix(['e', 'E'])?.parse().ok()?, 1))
    }
}

impl From<i64> for Quantity {
    fn from(whole: i64) -> Self {
        Self(i128::from(whole) * BILLION)
    }
}

/// A plain decimal number, which is a quantity too.
impl fmt::Display for Quantity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sign = if self.0 < 0 { "-" } else { "" };
        let fraction = format!(".{:09}", (self.0 % BILLION).abs());
        let fraction = fraction.trim_end_matches('0').trim_end_matches('.');
        write!(f, "{sign}{}{fraction}", (self.0 / BILLION).abs())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_is_read_exactly() {
        for (text, value) in [
            ("250m", "0.25"),
            ("1.5Gi", "1610612736"),
            ("0.1Ki", "102.4"),
            ("128M", "128000000"),
            ("-.5", "-0.5"),
            ("+5.", "5"),
            ("12e3", "12000"),
            ("1E", "1000000000000000000"),
            ("1E-3", "0.001"),
            ("100n", "0.0000001"),
            ("0.1n", "0.000000001"),
            ("-1e-40", "-0.000000001"),
            ("0.0000000001Ki", "0.000000103"),
            ("7Ei", "8070450532247928832"),
            ("000", "0"),
        ] {
            assert_eq!(Quantity::parse(text).unwrap().to_string(), value, "{text}");
        }
    }

    #[test]
    fn other_texts_are_no_quantities() {
        for text in
            ["", "Gi", ".", "1.2.3", "1 Gi", "1GB", "1K", "1ki", "--1", "1e", "1e1.5", "1e30"]
        {
            assert_eq!(Quantity::parse(text), None, "{text}");
        }
    }
}
