//! Creates, changes and deletes Slurm's reservations until they are those that the broker wants.

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::cluster::{Cluster, slurm};
use super::listing::Existing;
use crate::api::agents::{Reservation, Share};
use crate::base::diagnostic::Result;

/// Why a booking of some of a node's GPUs is not enforced. Reserving GPUs needs Slurm 23.11, and even that version does
/// not let us name the cards.
const PARTIAL_GPUS: &str =
    "Slurm reserves its cores, but cannot reserve single GPUs; book the whole node to have those kept";

/// A reservation in Slurm's terms.
struct Wanted<'a> {
    reservation: &'a Reservation,
    name: String,
    login: &'a str,
    nodes: BTreeMap<String, Share>,
}

impl Cluster<'_> {
    /// Makes Slurm's reservations match `wanted`. Returns each reservation with the reason if it is not fully enforced,
    /// and the names of those that are in place.
    pub fn reconcile(
        self,
        existing: &[Existing],
        wanted: Vec<Reservation>,
    ) -> (Vec<(Reservation, Option<String>)>, Vec<String>) {
        let now = Timestamp::now();
        let terms = wanted.iter().map(|it| self.terms(it)).collect::<Vec<_>>();
        let existing: BTreeMap<_, _> =
            existing.iter().filter(|it| self.own(&it.name).is_some()).map(|it| (&*it.name, it)).collect();
        let is_wanted = |name: &str| terms.iter().flatten().any(|it| it.name == name);
        // Unwanted reservations are deleted first, since they may be in the way. Slurm itself removes those that have
        // ended.
        let unwanted = existing.values().filter(|it| !is_wanted(&it.name) && it.end > now);
        let lingering: Vec<_> = unwanted.filter(|it| withdraw(&it.name).is_err()).collect();
        let changes =
            terms.iter().map(|it| it.as_ref().ok().and_then(|it| Some(it.adjust(existing.get(&*it.name)?, now))));
        let changes: Vec<_> = changes.collect();

        let mut answers = Vec::new();
        let mut in_place = Vec::new();
        for ((reservation, terms), change) in wanted.iter().zip(terms.iter()).zip(changes) {
            let outcome = terms
                .as_ref()
                .map_err(Clone::clone)
                .and_then(|it| if change.transpose()? == Some(true) { Ok(()) } else { it.create(now) });
            let is_behind_own =
                || lingering.iter().any(|it| reservation.nodes.iter().any(|own| it.nodes.contains_key(&own.node)));
            let refusal = match outcome {
                Ok(()) => {
                    in_place.push(reservation.name.clone());
                    reservation.nodes.iter().any(|it| it.gpus > 0 && !it.is_whole).then(|| PARTIAL_GPUS.to_owned())
                }
                // The new reservation shares a node with an old one of ours, whose jobs take a moment to end. So no
                // refusal is reported, and a later round tries again.
                Err(_) if is_behind_own() && !existing.contains_key(&*self.name_for(&reservation.name)) => continue,
                Err(error) => Some(error.message().to_owned()),
            };
            answers.push((reservation.clone(), refusal));
        }
        (answers, in_place)
    }

    fn terms<'a>(&'a self, reservation: &'a Reservation) -> Result<Wanted<'a>> {
        let is_whole = reservation.nodes.iter().all(|it| it.is_whole);
        let share = |cores: u64| if is_whole { Share::Whole } else { Share::Cores(cores as u32) };
        Ok(Wanted {
            name: self.name_for(&reservation.name),
            login: self.config.login_of(&reservation.user)?.name(),
            nodes: reservation.nodes.iter().map(|it| (it.node.clone(), share(it.cores))).collect(),
            reservation,
        })
    }
}

/// Deletes a reservation. Slurm refuses while it has jobs, so on failure they are cancelled and it is tried again.
fn withdraw(name: &str) -> Result<()> {
    delete(name).or_else(|_| slurm(["scancel", &format!("--reservation={name}")]).and_then(|_| delete(name)))
}

fn delete(name: &str) -> Result<()> {
    slurm(["scontrol", "delete", &format!("ReservationName={name}")]).map(drop)
}

fn utc(time: Timestamp) -> String {
    time.strftime("%Y-%m-%dT%H:%M:%S").to_string()
}

impl Wanted<'_> {
    /// Updates the existing reservation and returns true, or deletes it and returns false if it has to be created anew.
    /// Slurm can change the end and the users of any reservation, but the nodes only of one that has whole nodes.
    fn adjust(&self, existing: &Existing, now: Timestamp) -> Result<bool> {
        let Reservation { start, end, .. } = *self.reservation;
        let has_start = existing.start == start || existing.start.max(start) <= now;
        let is_whole = |nodes: &BTreeMap<String, Share>| nodes.values().all(|share| *share == Share::Whole);
        let changes = [
            (existing.end != end).then(|| format!("EndTime={}", utc(end))),
            (existing.users != self.login).then(|| format!("Users={}", self.login)),
            (existing.nodes != self.nodes).then(|| format!("Nodes={}", self.node_list().join(","))),
        ];
        let changes: Vec<_> = changes.into_iter().flatten().collect();
        if !has_start || (existing.nodes != self.nodes && !(is_whole(&existing.nodes) && is_whole(&self.nodes))) {
            return delete(&self.name).map(|()| false);
        }
        if !changes.is_empty() {
            slurm(
                ["scontrol".to_owned(), "update".to_owned(), format!("ReservationName={}", self.name)]
                    .into_iter()
                    .chain(changes),
            )?;
        }
        Ok(true)
    }

    fn create(&self, now: Timestamp) -> Result<()> {
        let &Reservation { start, end, is_flexible, .. } = self.reservation;
        let nodes = self.node_list();
        let cores = nodes
            .iter()
            .map(|node| if let Share::Cores(count) = self.nodes[*node] { Some(count.to_string()) } else { None });
        let fields = [
            Some(format!("ReservationName={}", self.name)),
            Some(format!("StartTime={}", if start <= now { "now".to_owned() } else { utc(start) })),
            Some(format!("EndTime={}", utc(end))),
            Some(format!("Nodes={}", nodes.join(","))),
            Some(format!("Users={}", self.login)),
            cores.collect::<Option<Vec<_>>>().map(|counts| format!("CoreCnt={}", counts.join(","))),
            is_flexible.then(|| "Flags=FLEX".to_owned()),
        ];
        slurm(["scontrol", "create", "reservation"].map(str::to_owned).into_iter().chain(fields.into_iter().flatten()))
            .map(drop)
    }

    /// The nodes, sorted by the text before the number and then by the number. Slurm reads `CoreCnt` in this order.
    fn node_list(&self) -> Vec<&str> {
        let mut nodes: Vec<_> = self.nodes.keys().map(String::as_str).collect();
        nodes.sort_by_key(|name| (name.trim_end_matches(|c: char| c.is_ascii_digit()), name.len(), *name));
        nodes
    }
}
