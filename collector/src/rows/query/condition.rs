//! A comparison of one column with a value.

use std::{cmp::Ordering, str::FromStr};

use serde_json::Value;

use super::{QueryError, text};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Operator {
    NotEqual,
    AtMost,
    AtLeast,
    Equal,
    Less,
    Greater,
    Contains,
}

/// Those of two characters come first, so that `<=` is not read as `<`.
const OPERATORS: [(&str, Operator); 8] = [
    ("!=", Operator::NotEqual),
    ("<=", Operator::AtMost),
    (">=", Operator::AtLeast),
    ("==", Operator::Equal),
    ("=", Operator::Equal),
    ("<", Operator::Less),
    (">", Operator::Greater),
    ("~", Operator::Contains),
];

/// A column, an operator and a value, such as `tag=1.4` or `image~log4j`.
#[derive(Clone, Debug)]
pub struct Comparison {
    pub(super) column: String,
    operator: Operator,
    value: String,
}

impl FromStr for Comparison {
    type Err = QueryError;

    fn from_str(source: &str) -> Result<Self, QueryError> {
        let start = source.find(['!', '<', '>', '=', '~']).unwrap_or(source.len());
        let (column, rest) = (source[..start].trim(), &source[start..]);
        let found = OPERATORS
            .iter()
            .find_map(|(sign, operator)| Some((*operator, rest.strip_prefix(sign)?)));
        let usage = "write a column, one of = != < <= > >= ~ (contains), and a value, such as team=payments";
        let (operator, value) =
            found.filter(|_| !column.is_empty()).ok_or(QueryError(usage.into()))?;
        Ok(Self { column: column.into(), operator, value: value.trim().into() })
    }
}

impl Comparison {
    /// Numbers are compared as numbers, and all else as text. A list passes if an element does.
    pub(super) fn holds(&self, cell: &Value) -> bool {
        if self.operator == Operator::NotEqual {
            return !Self { operator: Operator::Equal, ..self.clone() }.holds(cell);
        } else if let Value::Array(elements) = cell {
            return elements.iter().any(|element| self.holds(element));
        }
        let order = match (cell, self.value.parse::<f64>()) {
            (Value::Number(number), Ok(value)) => {
                number.as_f64().and_then(|it| it.partial_cmp(&value))
            }
            // What is missing equals an empty value, and is neither less nor greater than any.
            (Value::Null, _) => self.value.is_empty().then_some(Ordering::Equal),
            _ => Some(text(cell).cmp(&self.value)),
        };
        match self.operator {
            Operator::Contains => text(cell).contains(&self.value),
            Operator::Equal | Operator::NotEqual => order.is_some_and(Ordering::is_eq),
            Operator::Less => order.is_some_and(Ordering::is_lt),
            Operator::AtMost => order.is_some_and(Ordering::is_le),
            Operator::Greater => order.is_some_and(Ordering::is_gt),
            Operator::AtLeast => order.is_some_and(Ordering::is_ge),
        }
    }
}
