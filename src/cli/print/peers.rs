//! Formats peers, their part in a federated answer, and network simulations for the terminal.

use super::table::{cell, table};
use crate::api::{NetworkScore, NetworkSimulation, Peer, PeerOutcome, PeerStatus};
use crate::base::diagnostic::{Error, counted};
use crate::base::values::Seconds;

pub fn peers(peers: &[Peer]) -> String {
    let row = |peer: &Peer| {
        let summary = peer.summary.as_ref();
        let neighbour = peer.neighbour.then_some("a neighbour");
        vec![
            peer.name.clone(),
            cell(peer.url.as_ref()),
            peer.confidence.to_string(),
            cell(peer.view.as_ref()),
            cell(summary.map(|it| it.census.all.nodes)),
            cell(summary.map(|it| it.cpus)),
            cell(summary.map(|it| format!("{:.0}%", 100.0 * it.load))),
            cell(peer.age.map(|age| Seconds(age.max(1) as i64))),
            cell(peer.balance),
            cell(peer.error.as_ref().map(Error::message).or(neighbour)),
        ]
    };
    let header = ["PEER", "URL", "CONFIDENCE", "ITS VIEW", "NODES", "CPUS", "LOAD", "AGE", "OUR BALANCE", "NOTE"];
    if peers.is_empty() {
        return "No peers.".to_owned();
    }
    let strays = peers.iter().filter(|peer| !peer.strays.is_empty()).map(|peer| {
        let count = counted(peer.strays.len(), "booking");
        let advice = "`gridmatch show ID` says whose; an admin can `peer adopt ID` or `cancel ID`";
        format!("{} has {count} that this broker had no record of: {}.\n{advice}.", peer.name, peer.strays.join(", "))
    });
    let rows: Vec<_> = peers.iter().map(row).collect();
    Vec::from_iter([table(&header, &rows)].into_iter().chain(strays)).join("\n\n")
}

/// A warning for each broker whose answer is missing. A broker that merely has nothing to offer counts as having
/// answered.
pub fn absences(outcomes: &[PeerOutcome]) -> Vec<Error> {
    let absence = |PeerOutcome { broker, status, error }: &PeerOutcome| {
        let error = error.as_ref().filter(|it| !it.is_refusal())?;
        let what = if *status == PeerStatus::Silent { "did not answer" } else { "has no part in this answer" };
        Some(Error::new(error.code(), format!("{broker} {what}: {}", error.message())))
    };
    outcomes.iter().filter(|it| it.status != PeerStatus::Untrusted).filter_map(absence).collect()
}

/// A line that lists the brokers of a federated request, such as `Brokers: local, lyon (no answer).`
pub fn brokers(outcomes: &[PeerOutcome]) -> Option<String> {
    let name = |PeerOutcome { broker, status, .. }: &PeerOutcome| match status {
        PeerStatus::Answered => broker.clone(),
        PeerStatus::Silent => format!("{broker} (no answer)"),
        PeerStatus::RuledOut => format!("{broker} (no match, by its summary)"),
        PeerStatus::Untrusted => format!("{broker} (too far for the confidence)"),
        PeerStatus::NotAsked => format!("{broker} (not asked)"),
        PeerStatus::Refused => format!("{broker} (refused)"),
    };
    (!outcomes.is_empty()).then(|| format!("Brokers: {}.", outcomes.iter().map(name).collect::<Vec<_>>().join(", ")))
}

pub fn network(reply: &NetworkSimulation) -> String {
    let row = |it: &NetworkScore| {
        let names =
            [if it.repetitive { "repetitive" } else { "uniform" }, if it.adaptive { "adaptive" } else { "fixed" }];
        let figures = [it.queries, it.steps, it.most_steps, it.parts].map(|figure| format!("{figure:.1}"));
        names.map(str::to_owned).into_iter().chain(figures).collect()
    };
    let header = ["JOBS", "NEIGHBOURS", "QUERIES A JOB", "STEPS A JOB", "MOST STEPS", "PARTS"];
    let scores = table(&header, &reply.scores.iter().map(row).collect::<Vec<_>>());
    format!("{} among {}\n\n{scores}", counted(reply.jobs, "job"), counted(reply.brokers as usize, "broker"))
}
