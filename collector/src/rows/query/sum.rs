//! Sums without the rounding of binary fractions: 0.35 three times is 1.05.

use serde_json::{Number, Value};

/// Kubernetes' quantities have nine decimal places.
const ONE: i128 = 1_000_000_000;

/// A sum, in billionths.
#[derive(Clone, Default)]
pub(super) struct ExactSum(i128);

impl ExactSum {
    /// Adds a number. Null counts as nothing.
    pub fn add(&mut self, cell: &Value) -> Result<(), &'static str> {
        let billionths = match cell {
            Value::Null => Some(0),
            Value::Number(number) => match number.as_i128() {
                Some(whole) => whole.checked_mul(ONE),
                None => number.as_f64().and_then(billionths),
            },
            _ => {
                return Err(
                    "is no number; declare the attribute with `type: quantity` or `type: number`",
                );
            }
        };
        self.0 = billionths.and_then(|it| self.0.checked_add(it)).ok_or("is too large")?;
        Ok(())
    }

    pub fn value(&self) -> Value {
        let whole = Number::from_i128(self.0 / ONE).filter(|_| self.0 % ONE == 0);
        whole.or_else(|| format!("{}e-9", self.0).parse().ok()).map_or(Value::Null, Value::Number)
    }
}

/// Goes by the shortest decimal that gives this float, which is the one that the row holds.
fn billionths(number: f64) -> Option<i128> {
    let text = number.to_string();
    let (whole, fraction) = text.split_once('.').unwrap_or((&text, ""));
    format!("{whole}{fraction:0<9.9}").parse().ok()
}
