//! Changes to a forwarded booking, part by part.

use super::coordinator::Coordinator;
use super::part::Part;
use crate::api::lending::BookingChange;
use crate::api::{Allocation, Caller, ReleaseRequest, ResizeRequest};
use crate::base::diagnostic::{Code, Error, Result};
use crate::base::values::Instant;
use crate::bookings::new_end;
use crate::planning::booking::BookingState;

pub fn until(end: impl Into<Instant>) -> ResizeRequest {
    ResizeRequest { by: None, until: Some(end.into().to_string()) }
}

fn end_of(part: &Part) -> Instant {
    part.current().map_or(Instant(0), |seen| seen.end.into())
}

/// Whether a node is called `NAME`, `SITE/NAME`, `BROKER/NAME` or `BROKER/SITE/NAME`.
fn is_called(held: &Allocation, name: &str) -> bool {
    let at_broker = held.broker.as_ref().and_then(|broker| name.strip_prefix(broker)?.strip_prefix('/'));
    [name].into_iter().chain(at_broker).any(|name| name == held.node || name == name_at_lender(held))
}

/// The name by which a node's own broker knows it for certain.
pub fn name_at_lender(held: &Allocation) -> String {
    held.site.as_ref().map_or_else(|| held.node.clone(), |site| format!("{site}/{}", held.node))
}

impl Coordinator<'_> {
    /// Applies a change to the parts that still stand.
    pub fn amend(&mut self, caller: &Caller, change: &BookingChange, max_cost: Option<u64>) -> Result<()> {
        let now = self.now();
        let delegation = &self.delegation;
        let id = &delegation.id;
        let standing: Vec<_> = delegation.wanted().filter(|part| part.stands(now)).cloned().collect();
        let has_lost_part = delegation.going_on(now).count() > standing.len();
        let is_resize = matches!(change, BookingChange::Extend(_) | BookingChange::Shorten(_));
        if standing.iter().any(|part| part.agreed.is_some()) || (has_lost_part && standing.is_empty()) {
            let message = format!("`{id}` cannot be changed at present: {}", delegation.problems(now).join("; "));
            return Err(Error::new(Code::Conflict, message)
                .with_command_help(format!("to give it up, run `gridmatch cancel {id}`")));
        }
        if standing.is_empty() {
            let state = delegation.state(now).unwrap_or(BookingState::Expired);
            let is_repeat = matches!(change, BookingChange::Complete) && state == BookingState::Completed;
            let too_late = Error::new(Code::Conflict, format!("`{id}` is {state}, and that cannot be done to it"));
            return if is_repeat { Ok(()) } else { Err(too_late) };
        }
        let zone = &self.federation.bookings.zone(caller)?;
        let ends = standing.iter().map(end_of);
        match change {
            BookingChange::Extend(request) => {
                let end = new_end(request, ends.fold(Instant::NEVER, Instant::min), 1, zone, now.into())?;
                self.extend(&standing, end, max_cost)?;
            }
            BookingChange::Shorten(request) => {
                let end = new_end(request, ends.fold(Instant(0), Instant::max), -1, zone, now.into())?;
                for part in not_ending_at(&standing, end) {
                    self.tell(&part.key, &BookingChange::Shorten(until(end)))?;
                }
            }
            BookingChange::Release(request) => self.release(&standing, request)?,
            _ => standing.iter().try_for_each(|part| self.tell(&part.key, change).map(drop))?,
        }
        if is_resize && has_lost_part { self.move_end_of_lost_parts() } else { Ok(()) }
    }

    /// Has the parts that are to be booked again end with the others.
    fn move_end_of_lost_parts(&mut self) -> Result<()> {
        self.update(|delegation, draft| {
            let now = draft.now.timestamp();
            let end = delegation.wanted().filter(|part| part.stands(now)).map(end_of).max();
            let lost = delegation.parts.iter_mut().filter(|part| part.is_wanted() && part.loss().is_some());
            for (seen, end) in lost.filter_map(|part| part.seen.as_mut().zip(end)) {
                seen.booking.end = end.timestamp();
            }
            Ok(())
        })
    }

    /// Moves the end of every part to `end`. If one cannot be extended, the others are cut back. If the change was
    /// interrupted, repeating it brings the remaining parts to the same end.
    fn extend(&mut self, standing: &[Part], end: Instant, max_cost: Option<u64>) -> Result<()> {
        let due = not_ending_at(standing, end);
        let credits = self.admit_extension(&due, end)?;
        let budget = credits.into_iter().chain(max_cost).min();
        let price = self.delegation.price();
        for (done, part) in due.iter().enumerate() {
            let spent = self.delegation.price().saturating_sub(price);
            let left = budget.map(|budget| budget.saturating_sub(spent));
            if let Err(error) = self.tell_within(&part.key, &BookingChange::Extend(until(end)), left) {
                // If the error leaves the outcome unknown, the failed part may have been extended anyway, so it is cut
                // back too.
                for part in due.iter().take(done + usize::from(!error.is_definite())) {
                    _ = self.tell(&part.key, &BookingChange::Shorten(until(end_of(part))));
                }
                return Err(error);
            }
        }
        Ok(())
    }

    /// Fails unless the owner's limits and credits allow these parts to last until `end`. Returns the credits that the
    /// owner can spend, if they are bounded.
    fn admit_extension(&self, due: &[&Part], end: Instant) -> Result<Option<u64>> {
        let mut extended = self.delegation.clone();
        let mut estimate = 0.0;
        for part in due {
            let Some(seen) = extended.part_mut(&part.key).and_then(|part| part.seen.as_mut()) else { continue };
            let was = std::mem::replace(&mut seen.booking.end, end.timestamp());
            estimate += seen.hourly * (end - Instant::from(was)).hours();
            seen.booking
                .allocations
                .iter_mut()
                .filter(|held| held.end == was)
                .for_each(|held| held.end = end.timestamp());
        }
        let draft = self.federation.bookings.draft(&self.caller())?;
        extended.admit(&draft, estimate as u64)?;
        draft.credits_left(&extended.customer())
    }

    /// Asks each broker to release its own nodes and devices. A part that would be left with nothing is cancelled.
    fn release(&mut self, standing: &[Part], request: &ReleaseRequest) -> Result<()> {
        let id = &self.delegation.id;
        let has_amounts = request.cpus.is_some() || request.memory.is_some();
        let is_whole = request.gpu.is_empty() && !has_amounts;
        if is_whole && request.node.is_empty() {
            return Err(Error::new(Code::BadRequest, "say what to give back: a node, a GPU, CPUs or memory"));
        }
        let is_meant =
            |held: &Allocation| request.node.is_empty() || request.node.iter().any(|name| is_called(held, name));
        let all: Vec<_> = standing.iter().flat_map(Part::allocations).collect();
        let lacking = request.node.iter().find(|name| !all.iter().any(|held| is_called(held, name)));
        let has_gpu = |gpu: &String| all.iter().any(|held| is_meant(held) && held.gpus.contains(gpu));
        if let Some(name) = lacking.or(request.gpu.iter().find(|gpu| !has_gpu(gpu))) {
            return Err(Error::new(Code::NotFound, format!("`{id}` does not hold `{name}`")));
        }
        for name in &request.node {
            let holders = all.iter().filter(|held| is_called(held, name));
            let brokers = std::collections::BTreeSet::from_iter(holders.filter_map(|held| held.broker.as_ref()));
            if brokers.len() > 1 {
                let names: Vec<_> = brokers.iter().map(|broker| format!("`{broker}/{name}`")).collect();
                let error = Error::new(Code::Ambiguous, format!("several brokers have a node `{name}` in it"));
                return Err(error.with_help(format!("write {}", names.join(" or "))));
            }
        }
        if is_whole && all.iter().all(is_meant) {
            return Err(
                Error::new(Code::BadRequest, format!("that is all that `{id}` holds")).with_help("cancel it instead")
            );
        }
        for part in standing {
            let meant: Vec<_> = part.allocations().filter(is_meant).collect();
            let mut own = request.clone();
            own.node = meant.iter().filter(|_| !request.node.is_empty()).map(name_at_lender).collect();
            own.gpu.retain(|gpu| meant.iter().any(|held| held.gpus.contains(gpu)));
            if is_whole && meant.len() == part.allocations().count() {
                self.tell(&part.key, &BookingChange::Cancel)?;
            } else if !meant.is_empty() && (is_whole || has_amounts || !own.gpu.is_empty()) {
                self.tell(&part.key, &BookingChange::Release(own))?;
            }
        }
        Ok(())
    }
}

/// The parts that do not end at `end`. If all do, it is all of them, so that a broker says what is wrong.
fn not_ending_at(parts: &[Part], end: Instant) -> Vec<&Part> {
    let due: Vec<_> = parts.iter().filter(|part| end_of(part) != end).collect();
    if due.is_empty() { parts.iter().collect() } else { due }
}
