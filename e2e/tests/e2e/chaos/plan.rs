//! Which faults strike whom, and when: a function of the seed alone.

use std::time::Duration;

use fastrand::Rng;

/// How many faults each victim suffers in a round, one after the other.
const PER_ROUND: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fault {
    Collector(CollectorFault),
    ApiServer(ApiFault),
    /// With the sink's type.
    Sink(&'static str, ServerFault),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum CollectorFault {
    Kill,
    /// Its successor reaches the sinks well before it knows the objects.
    KillAndHoldLists,
    Terminate,
    Freeze,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ApiFault {
    Restart,
    Freeze,
    Network(NetworkFault),
    AnswerErrors,
    /// Watches cannot resume, and the lists that follow break off half-way.
    BreakRelists,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ServerFault {
    Restart,
    Network(NetworkFault),
}

/// See the methods of [`kollect_e2e::Proxy`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum NetworkFault {
    Cut,
    Refuse,
    Stall,
    Silence,
}

#[derive(Clone, Copy, Debug)]
pub struct Strike {
    /// The calm before it.
    pub after: Duration,
    pub fault: Fault,
    /// How long it lasts, if it is a state and not a moment.
    pub lasts: Duration,
}

/// Deals each victim's faults from a shuffled deck, so that even a short run meets many kinds.
pub struct Plan {
    rng: Rng,
    decks: Vec<Deck>,
}

struct Deck {
    all: Vec<Fault>,
    left: Vec<Fault>,
}

impl Plan {
    pub fn new(seed: u64, sinks: &[&'static str]) -> Self {
        use ApiFault::{AnswerErrors, BreakRelists};
        use CollectorFault::{Freeze, Kill, KillAndHoldLists, Terminate};
        use NetworkFault::{Cut, Refuse, Silence, Stall};

        let collector = [Kill, KillAndHoldLists, Terminate, Freeze].map(Fault::Collector);
        // A restart takes far longer than the other faults, so it is dealt less often.
        let network =
            [Cut, Cut, Cut, Refuse, Refuse, Refuse, Stall, Stall, Stall, Silence, Silence];
        let api_server = [ApiFault::Restart, ApiFault::Freeze, ApiFault::Freeze]
            .into_iter()
            .chain([AnswerErrors, AnswerErrors, BreakRelists, BreakRelists, BreakRelists])
            .chain([Cut, Refuse, Stall, Silence].map(ApiFault::Network))
            .map(Fault::ApiServer);
        let of_sink = |sink: &&'static str| {
            let faults =
                network.map(ServerFault::Network).into_iter().chain([ServerFault::Restart]);
            faults.map(|fault| Fault::Sink(sink, fault)).collect()
        };
        let decks = [collector.into(), api_server.collect()].into_iter();
        let decks =
            decks.chain(sinks.iter().map(of_sink)).map(|all| Deck { all, left: Vec::new() });
        Self { rng: Rng::with_seed(seed), decks: decks.collect() }
    }

    /// The next round: a series of strikes for each victim. The series run side by side.
    pub fn round(&mut self) -> Vec<Vec<Strike>> {
        let Self { rng, decks } = self;
        decks.iter_mut().map(|deck| (0..PER_ROUND).map(|_| deck.deal(rng)).collect()).collect()
    }
}

impl Deck {
    fn deal(&mut self, rng: &mut Rng) -> Strike {
        if self.left.is_empty() {
            self.left.clone_from(&self.all);
        }
        Strike {
            after: Duration::from_millis(rng.u64(..5000)),
            fault: self.left.swap_remove(rng.usize(..self.left.len())),
            lasts: Duration::from_millis(rng.u64(200..3000)),
        }
    }
}
