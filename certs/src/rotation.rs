//! What the Secret should hold next.
//!
//! A rotation takes three writes: trust the next authority, serve its certificate, forget the
//! previous one. Each waits for the one before to settle, so that at every moment any API server
//! trusts any replica.

use std::collections::BTreeMap;

use k8s_openapi::ByteString;
use time::OffsetDateTime;

use crate::{
    Error,
    issue::{Issued, LIFETIME, Subject},
    serving::Pair,
};

const CURRENT: [&str; 3] = ["ca.crt", "tls.crt", "tls.key"];
const NEXT: [&str; 3] = ["next-ca.crt", "next-tls.crt", "next-tls.key"];
const PREVIOUS_CA: &str = "previous-ca.crt";

/// The content of the Secret.
#[derive(Clone, PartialEq, Eq)]
pub(crate) struct State {
    pub(crate) current: Issued,
    next: Option<Issued>,
    previous_ca: Option<Vec<u8>>,
}

/// What a replica knows when it decides.
pub(crate) struct Observed<'a> {
    /// What the Secret holds.
    pub(crate) stored: Option<&'a State>,
    /// What it held when this replica last looked.
    pub(crate) remembered: Option<&'a State>,
    /// Whether the stored bundle has been published for the whole of the overlap.
    pub(crate) settled: bool,
    pub(crate) now: OffsetDateTime,
}

impl State {
    pub(crate) fn decode(data: &BTreeMap<String, ByteString>) -> Option<Self> {
        let get = |key: &str| data.get(key).map(|value| value.0.clone());
        let issued = |[ca, cert, key]: [&str; 3]| {
            Some(Issued { ca: get(ca)?, pair: Pair { cert: get(cert)?, key: get(key)? } })
        };
        Some(Self { current: issued(CURRENT)?, next: issued(NEXT), previous_ca: get(PREVIOUS_CA) })
    }

    pub(crate) fn encode(&self) -> BTreeMap<String, ByteString> {
        let entries = |keys: [&'static str; 3], Issued { ca, pair }: Issued| {
            keys.into_iter().zip([ca, pair.cert, pair.key])
        };
        entries(CURRENT, self.current.clone())
            .chain(self.next.clone().into_iter().flat_map(|next| entries(NEXT, next)))
            .chain(self.previous_ca.clone().map(|ca| (PREVIOUS_CA, ca)))
            .map(|(key, value)| (key.into(), ByteString(value)))
            .collect()
    }

    /// The `caBundle`: every authority whose certificate some replica may be serving.
    pub(crate) fn bundle(&self) -> Vec<u8> {
        let next = self.next.as_ref().map(|next| &next.ca);
        let authorities = [self.previous_ca.as_ref(), Some(&self.current.ca), next];
        authorities.into_iter().flatten().map(Vec::as_slice).collect::<Vec<_>>().join(&b'\n')
    }

    /// The state that should follow, which most of the time is the stored one.
    pub(crate) fn advance(subject: &Subject, seen: Observed<'_>) -> Result<Self, Error> {
        let remaining = |issued: &Issued| subject.remaining(issued, seen.now);
        let is_usable = |state: &&Self| remaining(&state.current).is_some();
        let staged = |state: Self| Ok(Self { next: Some(subject.issue(seen.now)?), ..state });

        let Some(state) = seen.stored.filter(is_usable).cloned() else {
            // A deleted or damaged Secret becomes an ordinary rotation if some replica remembers.
            return match seen.remembered.filter(is_usable) {
                Some(remembered) => staged(remembered.clone()),
                None => {
                    Ok(Self { current: subject.issue(seen.now)?, next: None, previous_ca: None })
                }
            };
        };
        match state.next.clone() {
            Some(next) if remaining(&next).is_none() => staged(state),
            Some(next) if seen.settled => {
                Ok(Self { current: next, next: None, previous_ca: Some(state.current.ca) })
            }
            None if remaining(&state.current) < Some(LIFETIME / 3) => staged(state),
            None if seen.settled => Ok(Self { previous_ca: None, ..state }),
            _ => Ok(state),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use time::Duration;

    use super::*;

    fn subject(host: &str) -> Subject {
        #[expect(deprecated, reason = "it is the provider that the webhook uses")]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        Subject { host: host.into(), provider }
    }

    fn day(number: i64) -> OffsetDateTime {
        rcgen::date_time_ymd(2030, 1, 1) + Duration::days(number)
    }

    fn advance(stored: Option<&State>, settled: bool, on: i64) -> State {
        let seen = Observed { stored, remembered: stored, settled, now: day(on) };
        let state = State::advance(&subject("hook.ns.svc"), seen).unwrap();
        State::decode(&state.encode()).unwrap()
    }

    /// Whether an API server that has `client`'s bundle accepts a replica that serves `server`.
    fn trusts(client: &State, server: &State, on: i64) -> bool {
        let offered = Issued { ca: client.bundle(), pair: server.current.pair.clone() };
        subject("hook.ns.svc").remaining(&offered, day(on)).is_some()
    }

    #[test]
    fn a_young_certificate_is_left_alone() {
        let first = advance(None, false, 0);
        assert!(advance(Some(&first), true, 240) == first);
    }

    #[test]
    fn neighbouring_steps_of_a_rotation_trust_each_other() {
        let mut steps = vec![advance(None, false, 0)];
        for _ in 0..3 {
            let (before, after) = (steps.last().unwrap(), advance(steps.last(), true, 250));
            assert!(after != *before && trusts(before, &after, 250) && trusts(&after, before, 250));
            assert!(advance(Some(&after), false, 250) == after, "it went on before it settled");
            steps.push(after);
        }
        assert!(!trusts(&steps[3], &steps[0], 250), "the old authority is still trusted");
        assert!(trusts(&steps[3], &steps[3], 600));
        assert!(advance(steps.last(), true, 250) == steps[3]);
    }

    #[test]
    fn a_lost_secret_becomes_a_rotation_with_overlap() {
        let first = advance(None, false, 0);
        let seen = Observed { stored: None, remembered: Some(&first), settled: true, now: day(1) };
        let second = State::advance(&subject("hook.ns.svc"), seen).unwrap();
        assert!(second.current == first.current && second.next.is_some());
    }

    #[test]
    fn an_expired_mismatched_or_foreign_certificate_is_replaced_at_once() {
        let expired = advance(None, false, -400);
        let mut mismatched = advance(None, false, 0);
        mismatched.current.pair.key = expired.current.pair.key.clone();
        let current = subject("other.ns.svc").issue(day(0)).unwrap();
        for bad in [State { current, ..expired.clone() }, expired, mismatched] {
            let mended = advance(Some(&bad), false, 0);
            assert!(!trusts(&bad, &bad, 0) && trusts(&mended, &mended, 0));
        }
    }

    #[test]
    fn a_damaged_next_certificate_is_never_served() {
        let mut staged = advance(Some(&advance(None, false, 0)), true, 250);
        staged.next.as_mut().unwrap().pair.key.clear();
        let mended = advance(Some(&staged), true, 250);
        assert!(mended.current == staged.current && mended.next != staged.next);
    }
}
