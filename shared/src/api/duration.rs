use std::{borrow::Cow, fmt, str::FromStr, time::Duration};

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};

/// A length of time as Go writes it: `30s`, `1h30m`, `500ms`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct GoDuration(pub Duration);

/// Why a text is no duration.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum DurationError {
    /// It starts with a minus sign.
    #[error("a duration cannot be negative")]
    Negative,
    /// A number is missing or malformed.
    #[error("expected a number and a unit, as in 30s, 1h30m or 500ms")]
    Number,
    /// A unit is missing or unknown.
    #[error("each number needs one of the units ns, us, ms, s, m and h (a day is 24h)")]
    Unit,
    /// It does not fit Go's 64 bits of nanoseconds.
    #[error("the duration is too long")]
    Overflow,
}

const UNITS: [(&str, u128); 6] = [
    ("h", 3_600_000_000_000),
    ("m", 60_000_000_000),
    ("s", 1_000_000_000),
    ("ms", 1_000_000),
    ("us", 1_000),
    ("ns", 1),
];

impl GoDuration {
    /// A whole number of seconds.
    pub const fn from_secs(seconds: u64) -> Self {
        Self(Duration::from_secs(seconds))
    }

    /// Reads the value of a flag that takes from a second to a day.
    pub fn second_to_day(text: &str) -> Result<Duration, String> {
        let Self(duration) = text.parse().map_err(|error| format!("{error}"))?;
        let allowed = Duration::from_secs(1)..=Duration::from_secs(24 * 3600);
        allowed.contains(&duration).then_some(duration).ok_or("it must be from 1s to 24h".into())
    }
}

impl FromStr for GoDuration {
    type Err = DurationError;

    fn from_str(text: &str) -> Result<Self, DurationError> {
        let mut rest = text.strip_prefix('+').unwrap_or(text);
        match rest {
            "" => return Err(DurationError::Number),
            "0" => return Ok(Self::default()),
            _ if text.starts_with('-') => return Err(DurationError::Negative),
            _ => {}
        }
        let numeric = |c: char| c.is_ascii_digit() || c == '.';
        let mut total = 0;
        while !rest.is_empty() {
            let (number, tail) = rest.split_at(rest.find(|c| !numeric(c)).unwrap_or(rest.len()));
            let (unit, tail) = tail.split_at(tail.find(numeric).unwrap_or(tail.len()));
            total += nanoseconds(number, unit)?;
            rest = tail;
        }
        let total = i64::try_from(total).map_err(|_| DurationError::Overflow)?;
        Ok(Self(Duration::from_nanos(total.unsigned_abs())))
    }
}

fn nanoseconds(number: &str, unit: &str) -> Result<u128, DurationError> {
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    if whole.len() + fraction.len() == 0 || fraction.contains('.') {
        return Err(DurationError::Number);
    }
    let unit = if matches!(unit, "µs" | "μs") { "us" } else { unit };
    let (_, scale) = UNITS.iter().find(|(name, _)| *name == unit).ok_or(DurationError::Unit)?;
    let digits = |text: &str| match text {
        "" => Ok(0),
        _ => text.parse::<u64>().map(u128::from).map_err(|_| DurationError::Overflow),
    };
    // Digits past the eighteenth are worth less than a nanosecond in every unit.
    let places = fraction.len().min(18);
    Ok(digits(whole)? * scale + digits(&fraction[..places])? * scale / 10_u128.pow(places as u32))
}

impl fmt::Display for GoDuration {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut rest = self.0.as_nanos();
        if rest == 0 {
            return f.write_str("0s");
        }
        for (unit, scale) in UNITS {
            if rest >= scale {
                write!(f, "{}{unit}", rest / scale)?;
                rest %= scale;
            }
        }
        Ok(())
    }
}

impl TryFrom<String> for GoDuration {
    type Error = DurationError;

    fn try_from(text: String) -> Result<Self, DurationError> {
        text.parse()
    }
}

impl From<GoDuration> for String {
    fn from(duration: GoDuration) -> Self {
        duration.to_string()
    }
}

impl JsonSchema for GoDuration {
    fn schema_name() -> Cow<'static, str> {
        "GoDuration".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": "string", "format": "interval"})
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_what_go_reads() {
        for (text, millis, printed) in [
            ("0", 0, "0s"),
            ("500ms", 500, "500ms"),
            ("1h30m", 5_400_000, "1h30m"),
            ("1.5h", 5_400_000, "1h30m"),
            (".5s", 500, "500ms"),
            ("+90s", 90_000, "1m30s"),
            ("2000µs", 2, "2ms"),
        ] {
            let duration: GoDuration = text.parse().unwrap();
            assert_eq!((duration.0.as_millis(), duration.to_string().as_str()), (millis, printed));
        }
    }

    #[test]
    fn names_the_cause_of_a_refusal() {
        for (text, error) in [
            ("", DurationError::Number),
            ("s", DurationError::Number),
            ("1.2.3s", DurationError::Number),
            ("30", DurationError::Unit),
            ("1d", DurationError::Unit),
            ("1 s", DurationError::Unit),
            ("-1s", DurationError::Negative),
            ("9999999h", DurationError::Overflow),
        ] {
            assert_eq!(text.parse::<GoDuration>(), Err(error), "{text}");
        }
    }
}
