//! Takes in the bookings that a peer has for this broker, and of which this broker has no record: after a restore
//! here, or because they were made before it kept accounts of them.

use super::coordinator::{Coordinator, refusal_in, store};
use super::delegation::{Delegation, Origin, Phase, id_of_part};
use super::part::{Part, was_booked};
use super::service::Federation;
use crate::api::lending::{BookingChange, LentBooking, StatementEntry};
use crate::api::{AdoptRequest, Booking, Caller, Role};
use crate::base::diagnostic::{Code, Error, Result};
use crate::bookings::Draft;
use crate::planning::booking::{BookingState, Change, Entry};
use crate::storage::Record;

impl Federation {
    /// Records a booking that a peer has listed. One that passed through this broker is charged to the peer that made
    /// it, and any other becomes a stray.
    pub fn recover(&self, peer: &str, entry: &StatementEntry) -> Result<()> {
        let id = id_of_part(peer, &entry.key);
        let route = [&[peer.to_owned()], &entry.route[..]].concat();
        let (owner, origin) = match entry.key.split_once('/') {
            Some((sender, _)) if self.peer_record(sender)?.is_some() => (sender, Origin::Relayed(None)),
            _ => ("unknown", Origin::Stray),
        };
        let parts = vec![Part::new(route, entry.key.clone())];
        let delegation = Delegation { id, owner: owner.to_owned(), origin, parts, ..Delegation::default() };
        self.coordinate(delegation, None)?.recover()
    }

    /// Makes a stray booking its user's, if their limits allow it, and charges for it.
    pub fn adopt(&self, caller: &Caller, id: &str, request: &AdoptRequest) -> Result<Booking> {
        caller.require(Role::Admin, "adopt a booking")?;
        let no_stray = || {
            Error::new(Code::NotFound, format!("there is no stray booking `{id}`"))
                .with_command_help("`gridmatch peer list` names them")
        };
        let owner = request.owner.as_deref().map(crate::api::caller::checked_name).transpose()?;
        let mut coordinator = self.coordinate(self.delegation(id)?.ok_or_else(no_stray)?, Some(caller))?;
        coordinator.refresh();
        coordinator.update(|delegation, draft| {
            if !delegation.is_stray() {
                return Err(no_stray());
            }
            if owner.is_none() && delegation.parts.iter().filter_map(Part::current).all(|seen| seen.user.is_none()) {
                let error = Error::new(Code::BadRequest, format!("it is not known whose booking `{id}` is"));
                return Err(error.with_command_help("name the user with `--owner`"));
            }
            delegation.take_on(draft, owner.as_deref(), request.project.as_deref())?;
            if !delegation.stands(draft.now.timestamp()) {
                return Ok(());
            }
            let note = Some(format!("it was adopted for {}", delegation.owner));
            delegation.history.push(Entry { at: draft.now, change: Change::Edited, by: Some(caller.actor()), note });
            delegation.admit(draft, 0)
        })?;
        coordinator.show()
    }

    /// Gives the forwarded bookings of format 2 their place in quotas and reports. They are not charged.
    pub fn account_for_older_bookings(&self, caller: &Caller) -> Result<()> {
        let is_older = |delegation: &Delegation| {
            let was_booked = !matches!(delegation.phase, Phase::Offered { .. }) && !delegation.is_void();
            was_booked && delegation.wanted().any(|part| part.revision() == Some("")) && delegation.history.is_empty()
        };
        for older in self.database.read(|tables| tables.records::<Delegation>(""))?.into_iter().filter(is_older) {
            self.bookings.change(caller, |draft| {
                let Some(mut delegation) = draft.record::<Delegation>(&older.id)?.filter(is_older) else {
                    return Ok(());
                };
                delegation.take_in_older_parts(draft);
                let Some(mut record) = delegation.record(draft.now.timestamp()) else { return Ok(()) };
                // Its events were announced when they happened.
                record.take_unannounced(draft.now, true);
                draft.account_for(record)?;
                draft.put(&delegation)
            })?;
        }
        Ok(())
    }
}

impl Coordinator<'_> {
    /// Stores a delegation that is not stored yet, with its one part as that part's broker has it.
    pub fn recover(&mut self) -> Result<()> {
        let seen = self.send(&self.delegation.parts[0], &BookingChange::Show, None)?;
        self.delegation = self.federation.bookings.change(&self.caller(), |draft| {
            if let Some(stored) = draft.record::<Delegation>(&self.delegation.id())? {
                return Ok(stored);
            }
            let mut delegation = self.delegation.clone();
            delegation.start_from(draft, &seen)?;
            store(draft, None, &mut delegation)?;
            Ok(delegation)
        })?;
        self.settle()
    }
}

impl Delegation {
    fn start_from(&mut self, draft: &Draft, seen: &LentBooking) -> Result<()> {
        self.goal.clone_from(&seen.goal);
        self.phase = match seen.state {
            BookingState::Offered => Phase::Offered { until: seen.expires.unwrap_or(seen.end) },
            BookingState::Held => Phase::Held,
            state if state.is_standing() => Phase::Booked,
            _ => Phase::Closed,
        };
        self.take_seen(0, seen, draft.now.timestamp());
        let is_older = was_booked(seen) && !seen.is_charged_on;
        if is_older {
            self.waive_cost();
        }
        if self.is_stray() {
            self.owner = seen.user.as_ref().map_or(self.owner.clone(), |user| user.name.clone());
        } else if seen.state != BookingState::Offered {
            self.project = self.usual_project(draft);
            self.is_admitted = true;
            if seen.state.is_standing() && !is_older {
                self.failure = refusal_in(self.admit(draft, 0))?;
                self.phase = if self.failure.is_some() { Phase::Releasing } else { self.phase };
            }
        }
        Ok(())
    }

    /// Turns a stray into a booking of a user.
    pub fn take_on(&mut self, draft: &Draft, owner: Option<&str>, project: Option<&str>) -> Result<()> {
        self.owner = owner.unwrap_or(&self.owner).to_owned();
        self.project = match project {
            Some(_) => draft.settings.controls.customer(&self.owner, project, None)?.project,
            None => self.project.take().filter(|_| owner.is_none()).or(self.usual_project(draft)),
        };
        self.origin = Origin::User;
        self.is_admitted = true;
        Ok(())
    }

    /// The project for which the owner books by default.
    fn usual_project(&self, draft: &Draft) -> Option<String> {
        draft.settings.controls.customer(&self.owner, None, None).ok()?.project
    }

    /// Leaves what the parts have cost so far to this broker.
    pub fn waive_cost(&mut self) {
        for part in &mut self.parts {
            part.waived = part.current().map_or(0, |seen| seen.cost);
        }
    }

    /// Works out the history and the ends that format 2 did not store, from the parts as they were last seen.
    fn take_in_older_parts(&mut self, draft: &Draft) {
        // With no phase in force, nothing that the parts show is taken for a loss.
        let phase = std::mem::replace(&mut self.phase, Phase::Releasing);
        for at in 0..self.parts.len() {
            if let Some(seen) = self.parts[at].seen.take() {
                self.take_seen(at, &seen, draft.now.timestamp());
            }
        }
        self.history.sort_by_key(|entry| entry.at);
        self.phase = phase;
        let of_part_here = self.wanted().find_map(|part| part.current().filter(|_| part.is_here())?.project.clone());
        self.project = of_part_here.or(self.usual_project(draft));
        self.is_admitted = true;
        self.waive_cost();
    }
}
