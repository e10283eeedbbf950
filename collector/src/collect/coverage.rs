//! Which feeds a kind has, and what they amount to for a target.
//!
//! One feed covers the whole cluster where that is wanted and allowed. Otherwise each wanted
//! namespace has its own. Never do both kinds deliver objects at once.

use std::collections::{BTreeMap, BTreeSet};

use tokio_util::task::AbortOnDropHandle;

use crate::feed::{Failure, Verb};

/// The key of the cluster-wide feed, and the namespace of a cluster-scoped object.
pub(super) const EVERYWHERE: &str = "";

#[derive(Clone, Debug, PartialEq)]
pub(super) enum State {
    Starting,
    Live,
    Failing(Failure),
}

pub(super) struct Feed {
    pub id: u64,
    pub state: State,
    /// The cache's number for its latest list.
    pub list: u32,
    /// Whether it has ever been live, so that the cache holds all that it covers.
    pub complete: bool,
    pub _task: AbortOnDropHandle<()>,
}

impl Feed {
    pub fn denied(&self) -> Option<Verb> {
        match self.state {
            State::Failing(Failure::Forbidden(verb)) => Some(verb),
            _ => None,
        }
    }
}

#[derive(Default)]
pub(super) struct Coverage {
    pub feeds: BTreeMap<String, Feed>,
}

/// How well some namespaces can be read.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Readability {
    /// Some have never been listed.
    pub incomplete: bool,
    /// Some cannot be followed now.
    pub failure: Option<Failure>,
    /// These are forbidden to the collector.
    pub denied: BTreeMap<String, Verb>,
}

impl Coverage {
    /// Starts and stops feeds to cover `wanted`. Says whether that has left other namespaces
    /// unwatched, so that what the cache holds of them would go stale.
    pub fn adjust(
        &mut self,
        wanted: &BTreeSet<&str>,
        wide: bool,
        mut start: impl FnMut(&str) -> Feed,
    ) -> bool {
        let wide_is_denied = self.feeds.get(EVERYWHERE).is_some_and(|feed| feed.denied().is_some());
        let covers_all = wide && !wide_is_denied;
        let mut needed = if covers_all { BTreeSet::new() } else { wanted.clone() };
        needed.extend(wide.then_some(EVERYWHERE));
        let changes = !self.feeds.keys().eq(needed.iter());
        self.feeds.retain(|namespace, _| needed.contains(namespace.as_str()));
        for namespace in needed {
            if !self.feeds.contains_key(namespace) {
                self.feeds.insert(namespace.into(), start(namespace));
            }
        }
        changes && !covers_all
    }

    /// The feed that speaks for a namespace.
    pub fn of(&self, namespace: &str) -> Option<&Feed> {
        self.feeds.get(namespace).or_else(|| self.feeds.get(EVERYWHERE))
    }

    pub fn readability<'a>(&self, namespaces: impl Iterator<Item = &'a String>) -> Readability {
        let mut sum = Readability::default();
        for namespace in namespaces {
            let feed = self.of(namespace);
            if let Some(verb) = feed.and_then(Feed::denied) {
                sum.denied.insert(namespace.clone(), verb);
                continue;
            }
            sum.incomplete |= feed.is_none_or(|feed| !feed.complete);
            if let Some(Feed { state: State::Failing(failure), .. }) = feed {
                sum.failure.get_or_insert_with(|| failure.clone());
            }
        }
        sum
    }
}
