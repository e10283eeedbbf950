//! Figures, their targets, and the tables that show them.

use std::fmt;

/// The values of one figure over all rounds.
#[derive(Clone)]
pub struct Figure {
    sorted: Vec<f64>,
    unit: &'static str,
}

impl Figure {
    pub fn new(values: impl IntoIterator<Item = f64>, unit: &'static str) -> Self {
        let mut sorted = Vec::from_iter(values);
        sorted.sort_by(f64::total_cmp);
        Self { sorted, unit }
    }

    /// A figure that is taken once.
    pub fn one(value: f64, unit: &'static str) -> Self {
        Self::new([value], unit)
    }

    pub fn median(&self) -> f64 {
        let upper = self.sorted.get(self.sorted.len() / 2).unwrap_or(&f64::NAN);
        (self.percentile(50) + upper) / 2.0
    }

    /// The least value that this share of all values does not exceed.
    pub fn percentile(&self, percent: usize) -> f64 {
        let rank = (self.sorted.len() * percent).div_ceil(100);
        self.sorted.get(rank.saturating_sub(1)).copied().unwrap_or(f64::NAN)
    }
}

/// The median, and in brackets the least and the greatest value.
impl fmt::Display for Figure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&amount(self.median(), self.unit))?;
        match self.sorted[..] {
            [least, .., most] => write!(f, " ({}–{})", digits(least), digits(most)),
            _ => Ok(()),
        }
    }
}

/// What a figure's median is held to.
pub enum Target {
    /// At most this many times the baseline's.
    AtMost(f64, Baseline),
    /// Less than this, in its own unit.
    Under(f64),
    /// No more than this, in its own unit.
    UpTo(f64),
}

/// What a baseline is called, and its figure.
pub struct Baseline(pub String, pub Figure);

#[derive(Default)]
pub struct Report {
    targets: Vec<String>,
    others: Vec<String>,
}

impl Report {
    /// Adds a figure that has a target, and shows it at once.
    pub fn judge(&mut self, what: &str, figure: Figure, target: Target) {
        let line = format!("| {what} | {figure} | {} |", verdict(&figure, &target));
        eprintln!("{line}");
        self.targets.push(line);
    }

    /// Adds a figure that has none.
    pub fn note(&mut self, what: &str, figure: Figure) {
        let line = format!("| {what} | {figure} |");
        eprintln!("{line}");
        self.others.push(line);
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let targets =
            "| What | Kollect | Baseline | Ratio | Target | Met |\n|---|---|---|---|---|---|";
        for (head, lines) in
            [(targets, &self.targets), ("| What | Figure |\n|---|---|", &self.others)]
        {
            if !lines.is_empty() {
                writeln!(f, "\n{head}\n{}", lines.join("\n"))?;
            }
        }
        Ok(())
    }
}

/// The cells for baseline, ratio, target and whether it is met.
fn verdict(figure: &Figure, target: &Target) -> String {
    let ratio = |baseline: &Baseline| figure.median() / baseline.1.median();
    let cells = |it: &Baseline| format!("{}: {} | {}", it.0, it.1, digits(ratio(it)));
    let (cells, is_met) = match target {
        Target::AtMost(most, it) => (format!("{} | ≤ {most}", cells(it)), ratio(it) <= *most),
        Target::Under(limit) => {
            (format!("| | < {}", amount(*limit, figure.unit)), figure.median() < *limit)
        }
        Target::UpTo(limit) => {
            (format!("| | ≤ {}", amount(*limit, figure.unit)), figure.median() <= *limit)
        }
    };
    format!("{cells} | {}", if is_met { "yes" } else { "**no**" })
}

/// A value with its unit, which a count does not have.
fn amount(value: f64, unit: &str) -> String {
    format!("{} {unit}", digits(value)).trim_end().into()
}

/// Three significant digits, or all of a larger whole number.
fn digits(value: f64) -> String {
    match value {
        1000.0.. => thousands(value.round() as usize),
        _ if value.fract() == 0.0 => value.to_string(),
        _ => format!("{value:.*}", (2.0 - value.log10().floor()).clamp(0.0, 4.0) as usize),
    }
}

/// `10,000`.
pub fn thousands(number: usize) -> String {
    match number {
        0..1000 => number.to_string(),
        _ => format!("{},{:03}", thousands(number / 1000), number % 1000),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_figure_is_its_median_and_its_spread() {
        assert_eq!(
            Figure::new([12_345.6, 0.01234, 2.0, 3.0], "s").to_string(),
            "2.50 s (0.0123–12,346)"
        );
        assert_eq!(Figure::new((1..=200).map(f64::from), "").percentile(99), 198.0);
    }

    #[test]
    fn a_missed_target_says_so_and_so_does_a_missing_figure() {
        let list = || Baseline("list".into(), Figure::new([2.0], "s"));
        let of = |values: &[f64], target| verdict(&Figure::new(values.to_vec(), "s"), &target);
        assert_eq!(of(&[2.5], Target::AtMost(1.3, list())), "list: 2 s | 1.25 | ≤ 1.3 | yes");
        for (values, target) in [
            (&[2.7][..], Target::AtMost(1.3, list())),
            (&[1.1], Target::UpTo(1.0)),
            (&[1.0], Target::Under(1.0)),
            (&[], Target::Under(1.0)),
        ] {
            assert!(of(values, target).ends_with("**no**"), "{values:?}");
        }
    }
}
