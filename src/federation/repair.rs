//! Brings a part at its broker back to what was agreed, after a restore on either side.

use jiff::Timestamp;

use super::amendments::{name_at_lender, until};
use super::coordinator::Coordinator;
use super::delegation::{Delegation, Phase};
use super::observing::has_same_extent;
use super::part::{Ending, Part, Purpose};
use crate::api::lending::BookingChange;
use crate::api::{Allocation, Booking, ReleaseRequest};
use crate::base::diagnostic::{Error, Result};
use crate::base::values::Instant;
use crate::planning::booking::{BookingState, Change, Entry};
use crate::storage::Record;

impl Coordinator<'_> {
    /// Confirms, changes or cancels the parts that their brokers do not have as they should. What a broker does not
    /// answer is left for a later call.
    pub fn repair(&mut self) -> Result<()> {
        if !self.delegation.is_open() {
            return Ok(());
        }
        let real = self.federation.clock.real();
        self.update(|delegation, draft| {
            delegation.give_up_overdue_parts(real, draft.now.timestamp());
            Ok(())
        })?;
        if self.delegation.phase == Phase::Booked {
            for key in self.keys(|part| part.is_wanted() && part.is_only_held()) {
                self.confirm_again(&key);
            }
        }
        for key in self.keys(|part| part.agreed.is_some() && !part.is_only_held()) {
            self.bring_back(&key)?;
        }
        for key in self.keys(|part| part.needs_cancelling) {
            if self.tell(&key, &BookingChange::CancelWithJobs).is_err_and(|error| error.is_definite()) {
                self.edit_part(&key, |part| part.needs_cancelling = false)?;
            }
        }
        Ok(())
    }

    pub fn edit_part(&mut self, key: &str, edit: impl Fn(&mut Part)) -> Result<()> {
        self.update(|delegation, _| {
            delegation.part_mut(key).into_iter().for_each(&edit);
            Ok(())
        })
    }

    /// Confirms a booked part that is only a hold at its broker. If that is refused, the hold is given back, and so the
    /// part counts as lost.
    fn confirm_again(&mut self, key: &str) {
        if self.tell(key, &BookingChange::Accept).is_err_and(|error| error.is_definite()) {
            _ = self.tell(key, &BookingChange::Cancel);
        }
    }

    /// Changes a part to what was agreed. If its broker refuses, the owner is told what the part now is.
    fn bring_back(&mut self, key: &str) -> Result<()> {
        let Some(Part { agreed: Some(agreed), seen: Some(seen), .. }) = self.delegation.part(key) else {
            return Ok(());
        };
        let mut refusal = None;
        for change in changes_towards(agreed, seen) {
            match self.tell(key, &change) {
                Err(error) if !error.is_definite() => return Ok(()),
                outcome => refusal = refusal.or(outcome.err()),
            }
        }
        // A relay may have made the same changes first.
        if refusal.is_some() && self.tell(key, &BookingChange::Show).is_err_and(|error| !error.is_definite()) {
            return Ok(());
        }
        self.update(|delegation, draft| {
            delegation.end_repair(key, refusal.as_ref(), draft.now.timestamp());
            Ok(())
        })
    }
}

impl Delegation {
    /// Gives up the candidates whose process has died, and the parts that were to be cut back to a time that has passed.
    fn give_up_overdue_parts(&mut self, real: Timestamp, now: Timestamp) {
        for part in &mut self.parts {
            if matches!(part.purpose, Purpose::Candidate { until } if until < real) {
                part.drop_candidate();
            }
            if let Some(agreed) = part.agreed.take_if(|agreed| agreed.end <= now) {
                part.ended = Some(Ending { at: agreed.end, state: BookingState::Completed, loss: None });
                part.needs_cancelling = true;
            }
        }
    }

    fn end_repair(&mut self, key: &str, refusal: Option<&Error>, now: Timestamp) {
        let Some(part) = self.part_mut(key) else { return };
        let broker = part.broker();
        let (Some(agreed), Some(seen)) = (part.agreed.take(), &part.seen) else { return };
        if has_same_extent(&agreed, seen) {
            return self.tell(Change::Restored, format!("{broker} has it as it was agreed"), now);
        }
        let change = if seen.end < agreed.end { Change::Shortened } else { Change::Moved };
        let cause = refusal.map_or(String::new(), |error| format!(": {}", error.message()));
        let note = format!("it is now as {broker} has it, and ends at {}{cause}", Instant::from(seen.end));
        self.history.push(Entry { at: now.into(), change, by: Some(broker), note: Some(note) });
    }
}

impl Part {
    /// Gives up a part that was to replace another.
    pub fn drop_candidate(&mut self) {
        self.purpose = Purpose::Dropped;
        self.needs_cancelling = self.is_only_held();
    }
}

/// The changes that make `actual` hold what `agreed` does. Room is given back before more time is asked for.
fn changes_towards(agreed: &Booking, actual: &Booking) -> Vec<BookingChange> {
    let mut changes = Vec::new();
    if actual.end > agreed.end {
        changes.push(BookingChange::Shorten(until(agreed.end)));
    }
    // A node that has no counterpart may only have been swapped for another since, so not all such nodes are extra.
    let counterpart =
        |held: &Allocation| agreed.allocations.iter().find(|it| (&it.node, &it.step) == (&held.node, &held.step));
    let (known, mut others): (Vec<_>, Vec<_>) = actual.allocations.iter().partition(|held| counterpart(held).is_some());
    let extra = actual.allocations.len().saturating_sub(agreed.allocations.len()).min(others.len());
    let node: Vec<_> = others.drain(..extra).map(name_at_lender).collect();
    if !node.is_empty() {
        changes.push(BookingChange::Release(ReleaseRequest { node, ..ReleaseRequest::default() }));
    }
    for held in known.into_iter().chain(others) {
        let Some(wanted) = counterpart(held).or(agreed.allocations.first()) else { continue };
        let spare_gpus = held.gpus.iter().filter(|gpu| !wanted.gpus.contains(gpu));
        let request = ReleaseRequest {
            node: vec![name_at_lender(held)],
            gpu: spare_gpus.take(held.devices.saturating_sub(wanted.devices)).cloned().collect(),
            cpus: held.cpus.checked_sub(wanted.cpus).filter(|cpus| *cpus > 0),
            memory: held.memory.checked_sub(wanted.memory).filter(|bytes| *bytes > 0).map(|bytes| format!("{bytes}B")),
        };
        if !request.gpu.is_empty() || request.cpus.is_some() || request.memory.is_some() {
            changes.push(BookingChange::Release(request));
        }
    }
    if actual.end < agreed.end {
        changes.push(BookingChange::Extend(until(agreed.end)));
    }
    if agreed.state == BookingState::Claimed && actual.state != BookingState::Claimed {
        changes.push(BookingChange::Claim);
    }
    changes
}
