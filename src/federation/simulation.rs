//! Simulates many brokers that forward requests through their neighbours, to compare fixed and adaptive neighbours.

use fastrand::Rng;

use super::neighbours::{Kind, Neighbours};
use crate::api::NetworkScore;
use crate::base::diagnostic::{Error, Result};

/// In a repetitive workload, this share of the jobs is drawn from the popular kinds alone.
const POPULAR_JOB_SHARE: f64 = 0.8;
/// This share of the kinds is popular.
const POPULAR_KIND_SHARE: f64 = 0.1;

/// The parameters of a simulated network. Each broker has one kind of resource, and may ask any other broker.
pub struct Network<'a> {
    pub brokers: u32,
    pub jobs: usize,
    pub kinds: u32,
    /// How many neighbours each broker keeps.
    pub degree: u32,
    /// How many other brokers a broker asks in each step of a search.
    pub fanout: usize,
    /// The chance that an adaptive broker asks a random peer instead of a neighbour.
    pub exploration: f64,
    /// How many simulations, each with its own random seed, the scores are averaged over.
    pub seeds: u64,
    /// This is called before each job. If it returns an error, the simulation stops with that error.
    pub interruption: &'a dyn Fn() -> Option<Error>,
}

impl Network<'_> {
    pub fn scores(&self) -> Result<Vec<NetworkScore>> {
        let cases = [(false, false), (false, true), (true, false), (true, true)].into_iter();
        let scores = cases.map(|(repetitive, adaptive)| {
            (0..self.seeds).try_fold(NetworkScore { repetitive, adaptive, ..Default::default() }, |score, seed| {
                self.add_run(score, seed)
            })
        });
        scores.collect()
    }

    /// Simulates one run, and adds its share to the means in `score`. A seed gives the same brokers and jobs whether or
    /// not the neighbours adapt.
    fn add_run(&self, mut score: NetworkScore, seed: u64) -> Result<NetworkScore> {
        let world = &mut Rng::with_seed(seed);
        let random = &mut Rng::with_seed(!seed);
        let mut run = Run::new(self, world);
        let mut queries = 0;
        let mut steps = 0;
        let mut most = 0;
        for _ in 0..self.jobs {
            if let Some(error) = (self.interruption)() {
                return Err(error);
            }
            let is_popular = score.repetitive && world.f64() < POPULAR_JOB_SHARE;
            let kinds =
                if is_popular { (f64::from(self.kinds) * POPULAR_KIND_SHARE).ceil() as u32 } else { self.kinds };
            let (asked, rounds) =
                run.search(world.u32(..self.brokers), Kind(world.u32(..kinds)), score.adaptive, random);
            queries += asked;
            steps += rounds;
            most = most.max(rounds);
        }
        let seeds = self.seeds as f64;
        let jobs = self.jobs as f64;
        score.queries += queries as f64 / jobs / seeds;
        score.steps += steps as f64 / jobs / seeds;
        score.most_steps += most as f64 / seeds;
        score.parts += run.connected_components() as f64 / seeds;
        Ok(score)
    }
}

/// The brokers of one run. The vectors are indexed by broker.
struct Run<'a> {
    network: &'a Network<'a>,
    all: Vec<u32>,
    resources: Vec<Kind>,
    neighbours: Vec<Neighbours<u32>>,
}

impl<'a> Run<'a> {
    /// Gives each broker a kind of resource and its first neighbours. Each of `degree` random rings through all the
    /// brokers gives every broker one neighbour.
    fn new(network: &'a Network<'a>, random: &mut Rng) -> Self {
        let all: Vec<_> = (0..network.brokers).collect();
        let mut resources: Vec<_> = all.iter().map(|at| Kind(at % network.kinds)).collect();
        random.shuffle(&mut resources);
        let mut ring = all.clone();
        let mut links = vec![Vec::new(); all.len()];
        for _ in 0..network.degree {
            random.shuffle(&mut ring);
            ring.iter().zip(ring.iter().cycle().skip(1)).for_each(|(from, to)| links[*from as usize].push(*to));
        }
        Self { network, all, resources, neighbours: links.into_iter().map(Neighbours::new).collect() }
    }

    /// Searches from `home` for a broker that has `kind`. In each step, the brokers that were just asked and lack it
    /// forward the request. Returns the numbers of queries and of steps.
    fn search(&mut self, home: u32, kind: Kind, adapts: bool, random: &mut Rng) -> (usize, usize) {
        let mut asked_by = rustc_hash::FxHashMap::from_iter([(home, home)]);
        let mut frontier = vec![home];
        let exploration = if adapts { self.network.exploration } else { 0.0 };
        for steps in 0.. {
            if let Some(&found) = frontier.iter().find(|it| self.resources[**it as usize] == kind) {
                if adapts {
                    // The answer goes back the way that the request came, and each broker on that way learns of it.
                    let way = std::iter::successors(Some(found), |at| (*at != home).then(|| asked_by[at]));
                    for at in way.skip(1) {
                        self.neighbours[at as usize].answered(kind, &found);
                    }
                }
                return (asked_by.len() - 1, steps);
            }
            for asker in
                std::mem::take(&mut frontier).into_iter().flat_map(|it| std::iter::repeat_n(it, self.network.fanout))
            {
                let is_unasked = |it: &u32| !asked_by.contains_key(it);
                let chosen = self.neighbours[asker as usize].choose(kind, &self.all, exploration, is_unasked, random);
                if let Some(peer) = chosen {
                    asked_by.insert(peer, asker);
                    frontier.push(peer);
                }
            }
        }
        unreachable!("some broker has each kind, and any can be asked")
    }

    fn connected_components(&self) -> usize {
        let links =
            self.all.iter().flat_map(|from| self.neighbours[*from as usize].peers().map(move |to| (*from, *to)));
        petgraph::algo::connected_components(&petgraph::graphmap::UnGraphMap::<u32, ()>::from_edges(links))
    }
}
