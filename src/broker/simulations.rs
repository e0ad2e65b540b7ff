//! Requests to simulate booking policies or a network of brokers, and the limits on their size.

use super::facade::Broker;
use crate::api::{NetworkRequest, NetworkSimulation, SimulateRequest, Simulation};
use crate::base::diagnostic::{Code, Error, Result, bad};
use crate::base::values::Seconds;
use crate::federation::Network;
use crate::knowledge::import::{File, swf};
use crate::planning::simulation::{BOOK_NODES, Experiment, nodes_for, random_jobs};

const RANDOM_JOBS: usize = 1_000;
const MAX_JOBS: usize = 1_000_000;
const MAX_NODES: usize = 10_000;
const MAX_BROKERS: u32 = 100_000;
const MAX_CPUS: u64 = 100_000_000;
/// The most shelves that may fit into `patience`, which is how far from the wanted start a simulated client accepts an
/// offer.
const MAX_SHELVES: i64 = 1_000;

impl Broker {
    /// Replays a workload under each policy. It neither reads nor changes the site.
    pub fn simulate(&self, request: &SimulateRequest) -> Result<Simulation> {
        let interruption = self.simulation_interruption();
        Self::replay(request, &|| {
            Some(interruption()?.with_command_help("with no `--server`, a simulation has no deadline"))
        })
    }

    /// Runs the code that chooses among peers on an imagined federation. It neither reads nor changes the site.
    pub fn simulate_network(&self, request: &NetworkRequest) -> Result<NetworkSimulation> {
        Self::search(request, &self.simulation_interruption())
    }

    /// Returns a function that gives an error once a simulation has to stop. In a server a simulation has the deadline
    /// of a query, and elsewhere it has none.
    fn simulation_interruption(&self) -> impl Fn() -> Option<Error> {
        let deadline = &self.caller.deadline;
        let deadline = deadline.can_be_cancelled().then(|| deadline.within(self.options.query_time, "query"));
        move || deadline.as_ref()?.check().err()
    }

    /// Checks the request's parameters, fills in their defaults, and simulates the network.
    fn search(request: &NetworkRequest, interruption: &dyn Fn() -> Option<Error>) -> Result<NetworkSimulation> {
        let number = |name: &str, given: Option<u32>, default: u32, most: u32| {
            let number = Some(given.unwrap_or(default.min(most))).filter(|it| (1..=most).contains(it));
            number.ok_or_else(|| Error::new(Code::BadValue, format!("`{name}` is from 1 to {most}")))
        };
        let brokers = number("brokers", request.brokers, 300, MAX_BROKERS)?;
        let exploration = request.exploration.unwrap_or(0.1);
        if !(0.0..=1.0).contains(&exploration) {
            return Err(Error::new(Code::BadValue, "`exploration` is from 0 to 1"));
        }
        let network = Network {
            brokers,
            jobs: number("jobs", request.jobs, (2 * brokers).div_ceil(3), MAX_JOBS as u32)? as usize,
            kinds: number("kinds", request.kinds, 30, brokers)?,
            degree: number("neighbours", request.neighbours, 4, 64)?,
            fanout: number("fanout", request.fanout, 2, 64)? as usize,
            seeds: number("seeds", request.seeds, 10, 1_000)?.into(),
            exploration,
            interruption,
        };
        Ok(NetworkSimulation { brokers, jobs: network.jobs, scores: network.scores()? })
    }

    /// Checks the request's parameters, reads or generates the jobs, and replays them under each policy.
    fn replay(request: &SimulateRequest, interruption: &dyn Fn() -> Option<Error>) -> Result<Simulation> {
        let length = |text: &Option<String>, default| Seconds::parse(text.as_deref().unwrap_or(default));
        let patience = length(&request.patience, "12h")?;
        let shelf = length(&request.shelf, "4h")?;
        if patience.0 / shelf.0 > MAX_SHELVES {
            return bad(format!("the patience is at most {MAX_SHELVES} shelves"));
        }
        if request.jobs.is_some_and(|jobs| !(1..=MAX_JOBS).contains(&jobs)) {
            return bad(format!("a simulation has from 1 to {MAX_JOBS} jobs"));
        }
        let (own_nodes, skipped, jobs) = match &request.trace {
            Some(file) => {
                let file = File { path: &file.path, origin: &file.path, text: &file.text };
                let trace = swf::read(file, request.jobs.unwrap_or(MAX_JOBS + 1))?;
                (nodes_for(&trace).take(MAX_NODES + 1).collect(), trace.skipped, trace.jobs)
            }
            None => {
                (BOOK_NODES.to_vec(), 0, random_jobs(request.jobs.unwrap_or(RANDOM_JOBS), request.seed.unwrap_or(1)))
            }
        };
        if jobs.len() > MAX_JOBS {
            return Err(Error::new(Code::TooLarge, format!("the trace has over {MAX_JOBS} jobs"))
                .with_command_help("take the first with `--jobs`"));
        }
        let nodes = if request.nodes.is_empty() { own_nodes } else { request.nodes.clone() };
        if nodes.len() > MAX_NODES || nodes.iter().any(|cpus| !(1..=MAX_CPUS).contains(cpus)) {
            return bad(format!("a simulation has at most {MAX_NODES} nodes, each with from 1 to {MAX_CPUS} CPUs"));
        }
        let scores = Experiment { jobs: &jobs, nodes: &nodes, patience, shelf, interruption }.scores()?;
        Ok(Simulation { jobs: jobs.len(), skipped, nodes, plot: crate::export::plot(&scores), scores })
    }
}
