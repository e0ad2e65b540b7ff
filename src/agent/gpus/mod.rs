//! This machine's GPUs, as their drivers report them.

mod pci;
mod probe;
mod visible;

use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::time::{Duration, Instant};

pub use pci::can_find_all_gpus;
pub use probe::Outcome;
use probe::{PATIENCE, Prober};
pub use visible::{find, visibility};

use crate::knowledge::import::drivers::Reading;

/// Probes the cards on a thread of its own. A tool that hangs in the driver cannot be killed, and must not stop the
/// agent's reports.
pub struct GpuWatch {
    /// The prober, unless it is at work.
    idle: Option<Prober>,
    /// When the probe that is under way began, and where its prober and its outcome will arrive.
    at_work: Option<(Instant, Receiver<(Prober, Outcome)>)>,
    latest: Option<Outcome>,
    /// When the probe began that gave `latest`.
    pub read_at: Option<Instant>,
}

impl GpuWatch {
    pub fn new() -> Self {
        Self { idle: Some(Prober::default()), at_work: None, latest: None, read_at: None }
    }

    /// Probes the cards. If that takes longer than `wait`, it returns what the probe before found, and a later call
    /// takes up the answer. The first call waits until there is one.
    pub fn read(&mut self, wait: Duration) -> Outcome {
        if let Some(mut prober) = self.idle.take() {
            let (sender, receiver) = channel();
            std::thread::spawn(move || {
                let outcome = prober.probe();
                _ = sender.send((prober, outcome));
            });
            self.at_work = Some((Instant::now(), receiver));
        }
        let hung = || Err(format!("the driver has not answered for {PATIENCE}"));
        if let Some((began, receiver)) = &self.at_work {
            let time_left = (PATIENCE.duration() + Duration::from_secs(2)).saturating_sub(began.elapsed());
            match receiver.recv_timeout(if self.latest.is_some() { wait.min(time_left) } else { time_left }) {
                Ok((prober, outcome)) => {
                    *self = Self { idle: Some(prober), at_work: None, latest: Some(outcome), read_at: Some(*began) }
                }
                Err(RecvTimeoutError::Timeout) if began.elapsed() < PATIENCE.duration() => {}
                Err(RecvTimeoutError::Timeout) => self.latest = Some(hung()),
                Err(RecvTimeoutError::Disconnected) => {
                    *self = Self { latest: Some(Err("the agent's probe failed".to_owned())), ..Self::new() };
                }
            }
        }
        self.latest.clone().unwrap_or_else(hung)
    }
}

/// Counts the whole cards that work and that nobody uses.
pub fn count_idle(Reading { gpus, uses, .. }: &Reading) -> usize {
    let usable = gpus.iter().filter(|gpu| gpu.fault.is_none() && gpu.slices.is_none());
    usable
        .filter(|gpu| uses.iter().filter(|it| Some(&it.card) == gpu.address()).all(|it| !it.is_in_use(gpu.memory)))
        .count()
}

#[cfg(test)]
mod tests {
    use crate::knowledge::import::drivers::{CardUse, Gpu, GpuProcess};

    #[test]
    fn a_card_that_computes_or_holds_a_model_is_not_idle() {
        let gpu = Gpu { memory: Some(80_000), ..Gpu::default() };
        let idle = |utilization, used, processes| {
            !CardUse { utilization, used_memory: Some(used), processes, ..CardUse::default() }.is_in_use(gpu.memory)
        };
        let display = GpuProcess { memory: Some(6_000), is_graphics: true, ..GpuProcess::default() };
        assert!(idle(Some(0.0), 4, vec![]) && idle(None, 9, vec![]) && idle(Some(1.0), 6_004, vec![display]));
        assert!(!idle(Some(97.0), 4, vec![]) && !idle(Some(0.0), 60_000, vec![]));
    }
}
