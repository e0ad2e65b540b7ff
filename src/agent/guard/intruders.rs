//! Follows the logins that use cards without a booking: reports them, and warns or stops them as the policy says.

use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};

use super::cards::{Card, is_personal};
use super::terminals;
use crate::agent::config::{CardPolicy, Config};
use crate::agent::logins::find_login;
use crate::api::enforcement::Intrusion;
use crate::base::values::Seconds;

/// How long a process has between SIGTERM and SIGKILL.
const TIME_TO_EXIT: Duration = Duration::from_secs(10);
/// A case is over once its login has been off the card for this long. So a series of short jobs is one case, with one
/// event and one grace period.
const BREAK: Duration = Duration::from_secs(120);
/// The interval between warnings, if nothing else follows them.
const REMINDER: Duration = Duration::from_secs(15 * 60);

/// One login's use of one card without a booking.
struct Case {
    last_seen: Instant,
    /// When the login was last warned that the policy applies to it.
    warned_at: Option<Instant>,
    /// When each process was asked to end, by its id.
    terminated: BTreeMap<u32, Instant>,
    /// Whether the broker has heard of the case as it stands.
    is_told: bool,
    is_stopped: bool,
}

/// The cases, each by what the broker is first told of it.
#[derive(Default)]
pub struct Intruders(BTreeMap<Intrusion, Case>);

impl Intruders {
    /// Takes in the cards' processes as they were at `read_at`, and returns what the broker has yet to hear.
    pub fn follow(&mut self, cards: &[Card<'_>], config: &Config, read_at: Option<Instant>) -> Vec<Intrusion> {
        self.0.retain(|_, case| case.last_seen.elapsed() < BREAK);
        for card in cards {
            let mut by_login = BTreeMap::<_, Vec<_>>::new();
            for process in &card.processes {
                by_login.entry(process.login.as_deref()).or_default().push(process.pid);
            }
            // A process whose login cannot be seen may well be the owner's.
            by_login.retain(|login, _| login.map_or(card.booking.is_none(), |login| !card.is_owner(login)));
            for (login, mut pids) in by_login {
                let intrusion = Intrusion {
                    login: login.map(str::to_owned),
                    card: card.name.to_owned(),
                    booking: card.next_booking.map(|it| it.id.clone()),
                    is_stopped: false,
                };
                let case = self.0.entry(intrusion).or_insert_with(Case::new);
                case.last_seen = Instant::now();
                // Many programs touch every card that they see. On a free card, that must not cost them a booked one.
                pids.retain(|pid| card.booking.is_some() || !works_for_an_owner(cards, *pid));
                let login = login.filter(|login| is_personal(login) && !pids.is_empty() && applies(card, config));
                if let Some((login, read_at)) = login.zip(read_at) {
                    case.apply_policy(card, login, &pids, config, read_at);
                }
            }
        }
        let news = self.0.iter().filter(|(_, case)| !case.is_told);
        news.map(|(intrusion, case)| Intrusion { is_stopped: case.is_stopped, ..intrusion.clone() }).collect()
    }

    pub fn mark_told(&mut self) {
        self.0.values_mut().for_each(|case| case.is_told = true);
    }
}

/// Whether those who have not booked a card are dealt with, and not only reported. That takes knowing which login is
/// the owner's, or the owner might be hit.
fn applies(card: &Card<'_>, config: &Config) -> bool {
    let is_kept = if card.booking.is_some() { card.owner.is_some() } else { config.cards.require_booking };
    is_kept && config.cards.policy != CardPolicy::Report
}

/// Whether a process is on a card that its login has booked.
fn works_for_an_owner(cards: &[Card<'_>], pid: u32) -> bool {
    let mut uses = cards.iter().flat_map(|card| card.processes.iter().map(move |process| (card, process)));
    uses.any(|(card, process)| process.pid == pid && process.login.as_deref().is_some_and(|login| card.is_owner(login)))
}

impl Case {
    fn new() -> Self {
        Self {
            last_seen: Instant::now(),
            warned_at: None,
            terminated: BTreeMap::new(),
            is_told: false,
            is_stopped: false,
        }
    }

    fn apply_policy(&mut self, card: &Card<'_>, login: &str, pids: &[u32], config: &Config, read_at: Instant) {
        let grace = config.cards.grace.0;
        let stops = config.cards.policy == CardPolicy::Stop;
        match self.warned_at {
            // Only a reading from after the grace period shows that the processes are still on the card.
            Some(at) if stops && read_at > at + grace.duration() => pids.iter().for_each(|pid| self.stop(*pid, login)),
            Some(at) if stops || at.elapsed() < REMINDER => {}
            _ => {
                terminals::tell(login, &warning(card, pids, stops.then_some(grace)));
                self.warned_at = Some(Instant::now());
            }
        }
    }

    fn stop(&mut self, pid: u32, login: &str) {
        // The id may have passed to another process since the reading.
        let uid = find_login(login).map(|user| user.uid.as_raw());
        let is_theirs = std::fs::metadata(format!("/proc/{pid}")).is_ok_and(|it| Some(it.uid()) == uid);
        let Some(process) = i32::try_from(pid).ok().and_then(Pid::from_raw).filter(|_| is_theirs) else { return };
        let signal = match self.terminated.get(&pid) {
            None => Signal::TERM,
            Some(at) if at.elapsed() >= TIME_TO_EXIT => Signal::KILL,
            Some(_) => return,
        };
        match kill_process(process, signal) {
            Ok(()) if !self.is_stopped => (self.is_stopped, self.is_told) = (true, false),
            Ok(()) => {}
            Err(cause) if signal == Signal::TERM => {
                tracing::warn!("the process {pid} of {login} cannot be stopped: {cause}")
            }
            Err(_) => {}
        }
        self.terminated.entry(pid).or_insert_with(Instant::now);
    }
}

fn warning(card: &Card<'_>, pids: &[u32], grace: Option<Seconds>) -> String {
    let pids = Vec::from_iter(pids.iter().map(u32::to_string)).join(", ");
    let holder = card.booking.map_or("you have not booked".to_owned(), |booking| {
        format!("{} has booked until {}", booking.user, terminals::local_time(booking.end))
    });
    let sequel =
        grace.map_or("Please leave it".to_owned(), |grace| format!("What is still on it in {grace} will be stopped"));
    format!("you are using {} (process {pids}), which {holder}. {sequel}.", card.name)
}
