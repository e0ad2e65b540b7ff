//! Chooses the few peers that a broker asks first. Peers that answer are kept, and the least useful are dropped.

use fastrand::Rng;
use serde::{Deserialize, Serialize};

/// The factor by which every neighbour's usefulness is multiplied each time that any peer answers.
const DECAY: f64 = 0.9;
/// The most kinds of request that are remembered for one neighbour.
const MAX_KINDS: usize = 32;

/// Identifies what a request is about. Requests that differ only in their amounts are of one kind.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Kind(pub u32);

/// The peers that a broker asks first. `P` identifies a peer.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Neighbours<P>(Vec<Neighbour<P>>);

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Neighbour<P> {
    peer: P,
    /// A count of the peer's answers, in which older answers weigh less.
    usefulness: f64,
    /// The kinds of request that the peer has answered, with the latest last.
    kinds: Vec<Kind>,
}

impl<P: Clone + PartialEq> Neighbours<P> {
    pub fn new(peers: impl IntoIterator<Item = P>) -> Self {
        Self(peers.into_iter().map(Neighbour::new).collect())
    }

    pub fn peers(&self) -> impl Iterator<Item = &P> {
        self.0.iter().map(|it| &it.peer)
    }

    /// Adjusts the neighbours to be `degree` of the `allowed` peers, or all of them if there are fewer. The most useful
    /// are kept, and vacancies are filled at random.
    pub fn fit(&mut self, allowed: &[P], degree: usize, random: &mut Rng) {
        self.0.retain(|it| allowed.contains(&it.peer));
        self.0.sort_by(|a, b| b.usefulness.total_cmp(&a.usefulness));
        self.0.truncate(degree);
        while self.0.len() < degree
            && let Some(peer) = find_from_random_start(allowed, |peer| self.peers().all(|it| it != peer), random)
        {
            self.0.push(Neighbour::new(peer.clone()));
        }
    }

    /// Chooses the peer to ask next: the most useful neighbour that has answered this kind, or else a random neighbour.
    /// With the probability `exploration`, or when all neighbours were asked, any allowed peer may be chosen, so that
    /// no broker is ever out of reach.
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
        neighbour.map(|it| &it.peer).or_else(|| find_from_random_start(allowed, is_unasked, random)).cloned()
    }

    /// Records that `peer` answered a request of this kind. If it is not a neighbour, it replaces the least useful one.
    pub fn answered(&mut self, kind: Kind, peer: &P) {
        let least_useful = || (0..self.0.len()).min_by(|a, b| self.0[*a].usefulness.total_cmp(&self.0[*b].usefulness));
        let Some(at) = self.peers().position(|it| it == peer).or_else(least_useful) else { return };
        if self.0[at].peer != *peer {
            self.0[at] = Neighbour::new(peer.clone());
        }
        for neighbour in &mut self.0 {
            neighbour.usefulness *= DECAY;
        }
        // Remove any earlier entry for this kind, so that it is listed once, as the latest.
        self.declined(kind, peer);
        let Neighbour { usefulness, kinds, .. } = &mut self.0[at];
        *usefulness += 1.0;
        kinds.push(kind);
        kinds.drain(..kinds.len().saturating_sub(MAX_KINDS));
    }

    /// Forgets that `peer` has answered requests of this kind.
    pub fn declined(&mut self, kind: Kind, peer: &P) {
        for neighbour in self.0.iter_mut().filter(|it| it.peer == *peer) {
            neighbour.kinds.retain(|own| *own != kind);
        }
    }
}

impl<P> Neighbour<P> {
    fn new(peer: P) -> Self {
        Self { peer, usefulness: 0.0, kinds: Vec::new() }
    }
}

/// Finds the first peer that `will_do` accepts, starting at a random position and wrapping around.
fn find_from_random_start<'a, P>(peers: &'a [P], will_do: impl Fn(&P) -> bool, random: &mut Rng) -> Option<&'a P> {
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
