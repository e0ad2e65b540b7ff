//! The few peers that a broker asks first. It keeps those that answered, and drops the least useful.

use fastrand::Rng;
use serde::{Deserialize, Serialize};

/// What is left of a neighbour's usefulness each time that any peer answers.
const MEMORY: f64 = 0.9;
/// For each neighbour.
const MAX_KINDS: usize = 32;

/// Stands for what a request is about, whatever its amounts.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Kind(pub u32);

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Neighbours<P>(Vec<Neighbour<P>>);

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Neighbour<P> {
    peer: P,
    usefulness: f64,
    /// Those that it has answered, the latest last.
    kinds: Vec<Kind>,
}

impl<P: Clone + PartialEq> Neighbours<P> {
    pub fn new(peers: impl IntoIterator<Item = P>) -> Self {
        Self(peers.into_iter().map(Neighbour::new).collect())
    }

    pub fn peers(&self) -> impl Iterator<Item = &P> {
        self.0.iter().map(|it| &it.peer)
    }

    /// Makes them `degree` of the allowed peers, or all if there are fewer.
    pub fn fit(&mut self, allowed: &[P], degree: usize, random: &mut Rng) {
        self.0.retain(|it| allowed.contains(&it.peer));
        self.0.sort_by(|a, b| b.usefulness.total_cmp(&a.usefulness));
        self.0.truncate(degree);
        while self.0.len() < degree
            && let Some(peer) = any(allowed, |peer| self.peers().all(|it| it != peer), random)
        {
            self.0.push(Neighbour::new(peer.clone()));
        }
    }

    /// Whom to ask next: a neighbour that has answered this kind, or else any neighbour. With the chance of `exploration`, or
    /// when none is left, it is any allowed peer, so no broker is ever out of reach.
    pub fn choose(
        &self,
        kind: Kind,
        allowed: &[P],
        exploration: f64,
        is_unasked: impl Fn(&P) -> bool,
        random: &mut Rng,
    ) -> Option<P> {
        let is_exploring = random.f64() < exploration;
        let unasked: Vec<_> = self.0.iter().filter(|it| !is_exploring && is_unasked(&it.peer)).collect();
        let proven = unasked.iter().filter(|it| it.kinds.contains(&kind));
        let neighbour = proven.max_by(|a, b| a.usefulness.total_cmp(&b.usefulness)).or_else(|| random.choice(&unasked));
        neighbour.map(|it| &it.peer).or_else(|| any(allowed, is_unasked, random)).cloned()
    }

    /// A peer that has answered takes the place of the least useful, if it has none.
    pub fn answered(&mut self, kind: Kind, peer: &P) {
        let least_useful = || (0..self.0.len()).min_by(|a, b| self.0[*a].usefulness.total_cmp(&self.0[*b].usefulness));
        let Some(at) = self.peers().position(|it| it == peer).or_else(least_useful) else { return };
        if self.0[at].peer != *peer {
            self.0[at] = Neighbour::new(peer.clone());
        }
        self.0.iter_mut().for_each(|it| it.usefulness *= MEMORY);
        self.declined(kind, peer);
        let Neighbour { usefulness, kinds, .. } = &mut self.0[at];
        *usefulness += 1.0;
        kinds.push(kind);
        kinds.drain(..kinds.len().saturating_sub(MAX_KINDS));
    }

    pub fn declined(&mut self, kind: Kind, peer: &P) {
        self.0.iter_mut().filter(|it| it.peer == *peer).for_each(|it| it.kinds.retain(|own| *own != kind));
    }
}

impl<P> Neighbour<P> {
    fn new(peer: P) -> Self {
        Self { peer, usefulness: 0.0, kinds: Vec::new() }
    }
}

/// The first that will do, from a random place on.
fn any<'a, P>(peers: &'a [P], will_do: impl Fn(&P) -> bool, random: &mut Rng) -> Option<&'a P> {
    let (before, after) = peers.split_at(random.usize(..peers.len().max(1)));
    after.iter().chain(before).find(|peer| will_do(peer))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_that_answers_replaces_the_least_useful_and_is_asked_first_until_it_declines() {
        let mut neighbours = Neighbours::new([1, 2]);
        let allowed = [1, 2, 3, 4];
        let random = &mut Rng::with_seed(1);
        neighbours.answered(Kind(7), &1);
        neighbours.answered(Kind(8), &4);
        assert_eq!(neighbours.peers().collect::<Vec<_>>(), [&1, &4]);
        let mut chosen = |neighbours: &Neighbours<i32>, exploration| {
            let choices = (0..60).filter_map(|_| neighbours.choose(Kind(8), &allowed, exploration, |_| true, random));
            Vec::from_iter(std::collections::BTreeSet::from_iter(choices))
        };
        assert_eq!([chosen(&neighbours, 0.0), chosen(&neighbours, 0.5)], [vec![4], vec![1, 2, 3, 4]]);
        neighbours.declined(Kind(8), &4);
        assert_eq!(chosen(&neighbours, 0.0), [1, 4]);
        neighbours.fit(&[2, 4], 2, random);
        assert_eq!(neighbours.peers().collect::<Vec<_>>(), [&4, &2]);
    }
}
