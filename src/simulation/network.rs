//! Many brokers that pass requests on through their neighbours, which are fixed or adapt.

use fastrand::Rng;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::diagnostic::{Error, Result};
use crate::federation::{Kind, Neighbours};

/// In a repetitive workload, this share of the jobs is of this share of the kinds.
const REPEATED: (f64, f64) = (0.8, 0.1);

/// Each broker has one kind of resource, and agreements with all others.
pub struct Network<'a> {
    pub brokers: u32,
    pub jobs: usize,
    pub kinds: u32,
    pub degree: u32,
    pub fanout: usize,
    pub exploration: f64,
    pub seeds: u64,
    /// Asked before each job for a reason to stop.
    pub interruption: &'a dyn Fn() -> Option<Error>,
}

/// How one way of keeping neighbours does on one workload. The figures are means over the seeds.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct NetworkScore {
    /// Whether most jobs are of a few kinds, or all kinds are as likely.
    pub repetitive: bool,
    /// Whether the neighbours adapt, or are fixed.
    pub adaptive: bool,
    /// For each job.
    pub queries: f64,
    /// Rounds of queries until a job has found its resource.
    pub steps: f64,
    /// Those of the job that took the most.
    pub most_steps: f64,
    /// Into how many unconnected parts the links between neighbours fall at the end.
    pub parts: f64,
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

    /// One seed gives the same brokers and jobs whether the neighbours adapt or not.
    fn add_run(&self, mut score: NetworkScore, seed: u64) -> Result<NetworkScore> {
        let world = &mut Rng::with_seed(seed);
        let random = &mut Rng::with_seed(!seed);
        let mut run = Run::new(self, world);
        let mut queries = 0;
        let mut steps = 0;
        let mut most = 0;
        for _ in 0..self.jobs {
            (self.interruption)().map_or(Ok(()), Err)?;
            let is_usual = score.repetitive && world.f64() < REPEATED.0;
            let kinds = if is_usual { (f64::from(self.kinds) * REPEATED.1).ceil() as u32 } else { self.kinds };
            let (asked, rounds) =
                run.search(world.u32(..self.brokers), Kind(world.u32(..kinds)), score.adaptive, random);
            queries = queries + asked;
            steps = steps + rounds;
            most = most.max(rounds);
        }
        let seeds = self.seeds as f64;
        let jobs = self.jobs as f64;
        score.queries += queries as f64 / jobs / seeds;
        score.steps += steps as f64 / jobs / seeds;
        score.most_steps += most as f64 / seeds;
        score.parts += run.parts() as f64 / seeds;
        Ok(score)
    }
}

struct Run<'a> {
    network: &'a Network<'a>,
    all: Vec<u32>,
    resources: Vec<Kind>,
    neighbours: Vec<Neighbours<u32>>,
}

impl<'a> Run<'a> {
    /// The neighbours start as a regular graph: a few random rings through all brokers.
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

    /// In each step, those that were asked in vain ask on. Returns the queries and the steps.
    fn search(&mut self, home: u32, kind: Kind, adapts: bool, random: &mut Rng) -> (usize, usize) {
        let mut asked_by = rustc_hash::FxHashMap::from_iter([(home, home)]);
        let mut front = vec![home];
        let exploration = if adapts { self.network.exploration } else { 0.0 };
        for steps in 0.. {
            if let Some(&found) = front.iter().find(|it| self.resources[**it as usize] == kind) {
                // The answer goes back the way that the request came, and each broker on it learns.
                let way = std::iter::successors(Some(found), |at| (*at != home).then(|| asked_by[at]));
                way.skip(1).filter(|_| adapts).for_each(|at| self.neighbours[at as usize].answered(kind, &found));
                return (asked_by.len() - 1, steps);
            }
            for asker in
                std::mem::take(&mut front).into_iter().flat_map(|it| std::iter::repeat_n(it, self.network.fanout))
            {
                let is_unasked = |it: &u32| !asked_by.contains_key(it);
                let chosen = self.neighbours[asker as usize].choose(kind, &self.all, exploration, is_unasked, random);
                asked_by.extend(chosen.map(|peer| (peer, asker)));
                front.extend(chosen);
            }
        }
        unreachable!("some broker has each kind, and any can be asked")
    }

    fn parts(&self) -> usize {
        let links =
            self.all.iter().flat_map(|from| self.neighbours[*from as usize].peers().map(move |to| (*from, *to)));
        petgraph::algo::connected_components(&petgraph::graphmap::UnGraphMap::<u32, ()>::from_edges(links))
    }
}
