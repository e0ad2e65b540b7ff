//! Changes to a forwarded booking, part by part.

use super::delegation::{Delegation, state_at};
use super::service::Federation;
use crate::api::federation::BookingChange;
use crate::api::{Allocation, Booking, Caller, ReleaseRequest, ResizeRequest};
use crate::base::diagnostic::{Code, Error, Result};
use crate::base::values::Instant;
use crate::bookings::new_end;

impl Federation {
    /// Applies a change to the parts of a forwarded booking that still stand. If none does, the change goes to the
    /// first part, whose broker then gives the answer.
    pub fn change_parts(&self, caller: &Caller, delegation: &mut Delegation, change: &BookingChange) -> Result<()> {
        let now = self.clock.now().timestamp();
        let seen = delegation.parts.iter().enumerate().filter_map(|(at, part)| Some((at, part.seen.clone()?)));
        let standing: Vec<_> = seen.filter(|(_, seen)| state_at(seen, now).is_standing()).collect();
        match change {
            _ if standing.is_empty() => self.tell_part(delegation, 0, change),
            BookingChange::Extend(request) => self.resize_parts(caller, delegation, &standing, request, 1),
            BookingChange::Shorten(request) => self.resize_parts(caller, delegation, &standing, request, -1),
            BookingChange::Release(request) if standing.len() > 1 => self.release_parts(delegation, &standing, request),
            _ => standing.iter().try_for_each(|(at, _)| self.tell_part(delegation, *at, change)),
        }
    }

    /// Moves the end of every standing part. `sign` is 1 to extend and -1 to shorten. If one part cannot be extended,
    /// the others are cut back. If the change was interrupted, repeating it brings the remaining parts to the same end.
    fn resize_parts(
        &self,
        caller: &Caller,
        delegation: &mut Delegation,
        standing: &[(usize, Booking)],
        request: &ResizeRequest,
        sign: i64,
    ) -> Result<()> {
        let ends = standing.iter().map(|(_, seen)| Instant::from(seen.end));
        let Some(was) = ends.min_by_key(|end| sign * end.0) else { return Ok(()) };
        let end = new_end(request, was, sign, &self.bookings.zone(caller)?, self.clock.now())?;
        if sign > 0 {
            self.check_quota_until(delegation, end)?;
        }
        let until = |end: Instant| ResizeRequest { by: None, until: Some(end.to_string()) };
        let change = if sign > 0 { BookingChange::Extend(until(end)) } else { BookingChange::Shorten(until(end)) };
        let due: Vec<_> = standing.iter().filter(|(_, seen)| end == was || end != seen.end.into()).collect();
        for (done, (at, _)) in due.iter().enumerate() {
            if let Err(error) = self.tell_part(delegation, *at, &change) {
                // If the error leaves the outcome unknown, the failed part may have been extended anyway, so it is cut
                // back too.
                for (at, seen) in due.iter().take(done + usize::from(!error.is_definite())).filter(|_| sign > 0) {
                    _ = self.tell_part(delegation, *at, &BookingChange::Shorten(until(seen.end.into())));
                }
                return Err(error);
            }
        }
        Ok(())
    }

    /// Asks each broker to release its own nodes and devices. A part that would be left with nothing is cancelled.
    fn release_parts(
        &self,
        delegation: &mut Delegation,
        standing: &[(usize, Booking)],
        request: &ReleaseRequest,
    ) -> Result<()> {
        let is_called = |held: &Allocation, name: &String| {
            *name == held.node || held.site.iter().any(|site| *name == format!("{site}/{}", held.node))
        };
        let is_meant =
            |held: &Allocation| request.node.is_empty() || request.node.iter().any(|name| is_called(held, name));
        let all = || standing.iter().flat_map(|(_, seen)| &seen.allocations);
        let lacking = request.node.iter().find(|name| !all().any(|held| is_called(held, name)));
        if let Some(name) =
            lacking.or(request.gpu.iter().find(|gpu| !all().any(|held| is_meant(held) && held.gpus.contains(gpu))))
        {
            return Err(Error::new(Code::NotFound, format!("`{}` does not hold `{name}`", delegation.id)));
        }
        let holders = |name: &&String| {
            standing.iter().filter(|(_, seen)| seen.allocations.iter().any(|held| is_called(held, name))).count()
        };
        if let Some(name) = request.node.iter().find(|name| holders(name) > 1) {
            return Err(Error::new(Code::Ambiguous, format!("several brokers have a node `{name}` in it"))
                .with_help("write SITE/NAME"));
        }
        let has_amounts = request.cpus.is_some() || request.memory.is_some();
        let is_whole = request.gpu.is_empty() && !has_amounts;
        if is_whole && all().all(is_meant) {
            return Err(Error::new(Code::BadRequest, format!("that is all that `{}` holds", delegation.id))
                .with_help("cancel it instead"));
        }
        for (at, Booking { allocations, .. }) in
            standing.iter().filter(|(_, seen)| seen.allocations.iter().any(is_meant))
        {
            let mut own = request.clone();
            own.node.retain(|name| allocations.iter().any(|held| is_called(held, name)));
            own.gpu.retain(|gpu| allocations.iter().any(|held| is_meant(held) && held.gpus.contains(gpu)));
            if is_whole && allocations.iter().all(is_meant) {
                self.tell_part(delegation, *at, &BookingChange::Cancel)?;
                delegation.parts[*at].is_released = true;
            } else if is_whole || has_amounts || !own.gpu.is_empty() {
                self.tell_part(delegation, *at, &BookingChange::Release(own))?;
            }
        }
        Ok(())
    }
}
