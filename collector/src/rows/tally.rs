//! The sums behind `kollect_custom_resource_series`, kept up to date row by row.

use std::{
    collections::{BTreeMap, btree_map::Entry},
    sync::Arc,
};

use kollect_shared::profile::Sample;

/// A metric exposes at most this many label sets per target and kind.
pub const MAX_LABEL_SETS: usize = 200;

type Labels = Vec<(Arc<str>, String)>;

/// A sum that keeps what rounding drops, so that a huge value can come and go beside small ones.
#[derive(Clone, Default)]
struct Sum {
    rounded: f64,
    dropped: f64,
    rows: u64,
}

impl Sum {
    fn add(&mut self, value: f64) {
        let old = self.rounded;
        self.rounded += value;
        let taken = self.rounded - old;
        self.dropped += (old - (self.rounded - taken)) + (value - taken);
    }
}

/// A sum for each metric and label set.
#[derive(Clone, Default)]
pub struct Tally(BTreeMap<Arc<str>, BTreeMap<Labels, Sum>>);

impl Tally {
    /// Adds a row's share. Says whether that made one label set more than the cap allows.
    pub fn add(&mut self, sample: &Sample) -> bool {
        let sets = self.0.entry(sample.series.clone()).or_default();
        let sum = sets.entry(sample.labels.clone()).or_default();
        sum.add(sample.value);
        sum.rows += 1;
        sum.rows == 1 && sets.len() > MAX_LABEL_SETS
    }

    pub fn subtract(&mut self, sample: &Sample) {
        let Some(sets) = self.0.get_mut(&sample.series) else { return };
        if let Entry::Occupied(mut set) = sets.entry(sample.labels.clone()) {
            let sum = set.get_mut();
            sum.add(-sample.value);
            sum.rows -= 1;
            if sum.rows == 0 {
                set.remove();
            }
        }
    }

    /// Each metric's name, labels and sum, up to the cap.
    pub fn series(&self) -> impl Iterator<Item = (&str, &Labels, f64)> {
        self.0.iter().flat_map(|(name, sets)| {
            sets.iter()
                .take(MAX_LABEL_SETS)
                .map(move |(labels, sum)| (&**name, labels, sum.rounded + sum.dropped))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sample(team: usize, value: f64) -> Sample {
        Sample {
            series: "replicas".into(),
            labels: vec![("team".into(), format!("{team:03}"))],
            value,
        }
    }

    #[test]
    fn a_label_set_goes_with_its_last_row() {
        let mut tally = Tally::default();
        let sums = |tally: &Tally| tally.series().map(|(_, _, sum)| sum).collect::<Vec<_>>();
        for (team, value) in [(1, 2.0), (1, 3.0), (2, 7.0)] {
            tally.add(&sample(team, value));
        }
        assert_eq!(sums(&tally), [5.0, 7.0]);
        tally.subtract(&sample(1, 2.0));
        tally.subtract(&sample(2, 7.0));
        assert_eq!(sums(&tally), [3.0]);
    }

    #[test]
    fn a_huge_value_leaves_no_trace() {
        let mut tally = Tally::default();
        [0.1, 1e18].into_iter().for_each(|value| _ = tally.add(&sample(1, value)));
        tally.subtract(&sample(1, 1e18));
        assert_eq!(tally.series().map(|(_, _, sum)| sum).collect::<Vec<_>>(), [0.1]);
    }

    #[test]
    fn label_sets_past_the_cap_are_counted_and_not_exposed() {
        let mut tally = Tally::default();
        let dropped = (0..205).filter(|team| tally.add(&sample(*team, 1.0))).count();
        assert_eq!((dropped, tally.series().count()), (5, 200));
    }
}
