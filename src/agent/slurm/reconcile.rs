//! Creates, changes and deletes Slurm's reservations until they are those that the broker wants.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use jiff::Timestamp;

use super::commands::slurm;
use super::listing::{self, Existing};
use super::reservations::{Wanted, delete};
use super::state::Slurm;
use super::verdict::Verdict;
use crate::agent::batch_system::Reserved;
use crate::agent::logins::find_login;
use crate::api::enforcement::{OutsideReservation, Reservation, Reservations};
use crate::base::diagnostic::{Code, Error, Result};

/// How long one round may spend on asking whether Slurm would take jobs. The remaining bookings wait for the next.
const TIME_FOR_TRIALS: Duration = Duration::from_secs(5);

impl Slurm<'_> {
    pub(super) fn reconcile(&mut self, request: &Reservations) -> Result<Reserved> {
        // A job that has ended meanwhile makes this fail, and the others are cancelled all the same.
        for ids in request.jobs_to_cancel.chunks(500) {
            _ = slurm(["scancel", "--"].into_iter().chain(ids.iter().map(String::as_str)));
        }
        let outside: Vec<_> = self.others_reservations().map(Existing::as_outside).collect();
        let mut bookings: Vec<_> = request.reservations.iter().map(|it| self.wanted_for(it, &outside)).collect();
        let mut maintenance: Vec<_> =
            request.maintenance.iter().map(|it| Ok(Wanted::of_maintenance(it, &self.prefix))).collect();
        let lingering = self.delete_all_but(bookings.iter().chain(&maintenance).flatten());
        self.put_in_place(bookings.iter_mut().chain(&mut maintenance).collect())?;

        let faults = maintenance.into_iter().filter_map(Result::err);
        let mut reserved =
            Reserved { faults: faults.map(|it| it.about("maintenance")).collect(), ..Reserved::default() };
        let mut earlier = std::mem::take(&mut self.verdicts);
        let deadline = Instant::now() + TIME_FOR_TRIALS;
        for (reservation, outcome) in request.reservations.iter().zip(bookings) {
            let refusal = match outcome {
                // An old reservation of ours is in the way until its jobs have ended, so a later round tries again.
                Err(error) if error.code() == Code::Io && reservation.cores.keys().any(|it| lingering.contains(it)) => {
                    continue;
                }
                Err(error) => Some(error.message().to_owned()),
                Ok(wanted) => {
                    let known = earlier.remove(&wanted.name).filter(|it| it.reservation == *reservation);
                    let Some(verdict) = self.verdict(reservation, known, deadline) else { continue };
                    self.verdicts.entry(wanted.name).or_insert(verdict).refusal.clone()
                }
            };
            reserved.answers.push((reservation.clone(), refusal));
        }
        Ok(reserved)
    }

    fn wanted_for(&self, reservation: &Reservation, outside: &[OutsideReservation]) -> Result<Wanted> {
        let mut logins = vec![self.login_of(&reservation.user)?];
        // A member with no login here must not cost the others their reservation.
        for login in reservation.sharers.iter().filter_map(|user| self.login_of(user).ok()) {
            if !logins.contains(&login) && find_login(&login).is_some() {
                logins.push(login);
            }
        }
        let wanted = Wanted::of_booking(reservation, &self.prefix, &logins, self.setup.version);
        let start = wanted.start.max(Timestamp::now());
        let is_in_the_way = |other: &&OutsideReservation| {
            let shares_node = wanted.nodes.iter().any(|node| other.nodes.contains_key(node));
            shares_node && other.times.iter().any(|(from, until)| *from < wanted.end && start < *until)
        };
        match outside.iter().filter(|_| wanted.may_overlap()).find(is_in_the_way) {
            Some(other) => Err(Error::new(Code::Conflict, format!("the reservation `{}` has its node", other.name))),
            None => Ok(wanted),
        }
    }

    /// Deletes our other reservations, except those that have ended, which Slurm removes itself. Returns the nodes of
    /// those that still have jobs.
    fn delete_all_but<'w>(&self, wanted: impl Iterator<Item = &'w Wanted>) -> BTreeSet<String> {
        let names: BTreeSet<_> = wanted.map(|it| &it.name).collect();
        let ours = self.existing.iter().filter(|it| self.own(&it.name).is_some() && it.end > Timestamp::now());
        let lingering = ours.filter(|it| !names.contains(&it.name) && delete(&it.name).is_err());
        lingering.flat_map(|it| it.nodes.keys().cloned()).collect()
    }

    /// Makes or changes each reservation, and puts the error in its place if Slurm does not have it afterwards.
    fn put_in_place(&mut self, mut all: Vec<&mut Result<Wanted>>) -> Result<()> {
        let mut each = |step: &mut dyn FnMut(&Wanted) -> Result<()>| {
            for outcome in &mut all {
                if let Ok(Err(error)) = outcome.as_ref().map(&mut *step) {
                    **outcome = Err(error);
                }
            }
        };
        let before = by_name(&self.existing);
        let mut standing = BTreeSet::new();
        let mut has_changed = false;
        // Changes come first, since they may make room for the new reservations.
        each(&mut |wanted| {
            let existing = before.get(&*wanted.name);
            has_changed |= existing.is_none_or(|it| !wanted.is_kept_by(it));
            if existing.map_or(Ok(false), |it| wanted.adjust(it))? {
                standing.insert(wanted.name.clone());
            }
            Ok(())
        });
        each(&mut |wanted| {
            has_changed |= !standing.contains(&wanted.name);
            if standing.contains(&wanted.name) { Ok(()) } else { wanted.create() }
        });
        if has_changed {
            self.existing = listing::reservations()?;
        }
        let after = by_name(&self.existing);
        each(&mut |wanted| match after.get(&*wanted.name) {
            Some(existing) if wanted.is_kept_by(existing) => Ok(()),
            _ => Err(Error::new(
                Code::Conflict,
                format!("Slurm's reservation `{}` is not as it was asked for", wanted.name),
            )),
        });
        Ok(())
    }

    /// The `known` verdict if that is fresh or if the time for trials is up, and otherwise a new one.
    fn verdict(&self, reservation: &Reservation, known: Option<Verdict>, deadline: Instant) -> Option<Verdict> {
        if known.as_ref().is_some_and(Verdict::is_fresh) || Instant::now() > deadline {
            return known;
        }
        let refusal = self.try_jobs(reservation).err().map(|error| error.message().to_owned());
        Some(Verdict { reservation: reservation.clone(), refusal, at: Instant::now() })
    }
}

fn by_name(reservations: &[Existing]) -> BTreeMap<&str, &Existing> {
    reservations.iter().map(|it| (&*it.name, it)).collect()
}
