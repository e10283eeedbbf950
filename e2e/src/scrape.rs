//! Reading Prometheus's text format.

use std::collections::BTreeMap;

use anyhow::{Context, Result};

/// The series of one scrape.
#[derive(Clone, Debug)]
pub struct Scrape(pub Vec<Series>);

/// One line of a scrape.
#[derive(Clone, Debug, PartialEq)]
pub struct Series {
    /// With its suffix, such as `_total` or `_bucket`.
    pub name: String,
    /// Its labels.
    pub labels: BTreeMap<String, String>,
    /// Its value.
    pub value: f64,
}

impl Scrape {
    /// Parses the body of `/metrics`.
    pub fn parse(text: &str) -> Result<Self> {
        let lines = text.lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
        let parse = |line| Series::parse(line).with_context(|| format!("not a series: {line}"));
        lines.map(parse).collect::<Result<_>>().map(Self)
    }

    /// The sum of the series of this name that have these labels, if there is any.
    pub fn value(&self, name: &str, labels: &[(&str, &str)]) -> Option<f64> {
        let matches = |series: &&Series| {
            let has =
                |(key, value): &(&str, &str)| series.labels.get(*key).is_some_and(|it| it == value);
            series.name == name && labels.iter().all(has)
        };
        self.0.iter().filter(matches).map(|series| series.value).reduce(|sum, value| sum + value)
    }
}

impl Series {
    fn parse(line: &str) -> Option<Self> {
        let (series, value) = line.rsplit_once(' ')?;
        let (name, mut rest) = series.split_once('{').unwrap_or((series, ""));
        let mut labels = BTreeMap::new();
        while let Some((key, quoted)) = rest.split_once('=') {
            // A label's escapes are among JSON's.
            let mut strings = serde_json::Deserializer::from_str(quoted).into_iter::<String>();
            labels.insert(key.trim_start_matches(',').to_owned(), strings.next()?.ok()?);
            rest = &quoted[strings.byte_offset()..];
        }
        Some(Self { name: name.into(), labels, value: value.parse().ok()? })
    }
}
