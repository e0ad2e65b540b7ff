//! Passes a peer's booking on to a further broker. The relay books it as it would for a user: it counts against the
//! peer's quota here, and the peer's account pays what the lender charges.

use super::coordinator::{Coordinator, store};
use super::delegation::{Cancellation, Delegation, Origin, Phase, id_of_part};
use super::observing::own_name;
use super::part::Part;
use super::service::Federation;
use crate::api::Caller;
use crate::api::federation::HopContext;
use crate::api::lending::{BookingChange, ChangeDetails, LentBooking, PeerChangeRequest};
use crate::base::diagnostic::{Code, Error, Result};
use crate::planning::booking::Guest;

impl Federation {
    /// `guest` is the user whom the request names, and `caller` the peer.
    pub fn relay(&self, caller: &Caller, request: &PeerChangeRequest, guest: Option<Guest>) -> Result<LentBooking> {
        let PeerChangeRequest { hop_context, route, key, change, details } = request;
        let onward = self.relayed(caller, hop_context)?;
        // The key starts with the peer's name, so that one peer cannot reach another's bookings.
        let key = format!("{}{key}", onward.scope);
        let id = id_of_part(&route[0], &key);
        let stored = self.delegation(&id)?;
        let is_new = stored.is_none();
        let delegation = match stored {
            Some(stored) => stored,
            None => Delegation {
                id,
                owner: caller.name().to_owned(),
                project: self.bookings.settings()?.controls.customer(caller.name(), None, None)?.project,
                origin: Origin::Relayed(guest.clone()),
                parts: vec![Part::new(route.clone(), key.clone())],
                ..Delegation::default()
            },
        };
        let mut coordinator = Coordinator {
            by: caller.relaying.clone(),
            hop_context: HopContext { scope: String::new(), ..onward },
            ..self.coordinate(delegation, None)?
        };
        match change {
            BookingChange::Reserve(booking) if is_new => {
                coordinator.delegation.goal = self.goal_in_words(booking)?;
                return coordinator.reserve(change).and_then(|()| coordinator.reply(&key, None));
            }
            _ if is_new => coordinator.recover()?,
            _ if guest.is_some() => coordinator.update(|delegation, _| {
                delegation.origin = Origin::Relayed(guest.clone());
                Ok(())
            })?,
            _ => {}
        }
        let shown = coordinator.pass_on(caller, &key, change, details)?;
        coordinator.reply(&key, shown)
    }
}

impl Coordinator<'_> {
    /// Stores the new delegation, and takes its hold.
    fn reserve(&mut self, change: &BookingChange) -> Result<()> {
        self.delegation.phase = Phase::Holding { until: self.federation.deadline_for(1)? };
        let is_first = self.federation.bookings.change(&self.caller(), |draft| {
            let is_first = draft.record::<Delegation>(&self.delegation.id)?.is_none();
            if is_first {
                store(draft, None, &mut self.delegation.clone())?;
            }
            Ok(is_first)
        })?;
        if is_first {
            self.commit_to(std::slice::from_ref(change), None, Phase::Held)?;
        }
        self.verdict().map(drop)
    }

    /// Makes a change. Returns the lender's own reply if the change only shows the booking.
    fn pass_on(
        &mut self,
        caller: &Caller,
        key: &str,
        change: &BookingChange,
        details: &ChangeDetails,
    ) -> Result<Option<LentBooking>> {
        match change {
            BookingChange::Show | BookingChange::Environment => {
                let shown = self.tell(key, change);
                self.settle()?;
                return shown.map(Some);
            }
            BookingChange::Cancel | BookingChange::CancelWithJobs => self.cancel(Cancellation {
                by: self.by.clone(),
                reason: details.reason.clone(),
                ends_jobs: matches!(change, BookingChange::CancelWithJobs),
                is_termination: false,
            })?,
            // The lender may have lost a confirmation that this broker has seen.
            BookingChange::Accept if self.delegation.phase == Phase::Booked => {
                self.tell(key, &BookingChange::Show)?;
                self.apply(caller, change, None)?
            }
            _ => self.apply(caller, change, details.max_cost)?,
        };
        Ok(None)
    }

    /// The part as the lender has it, under the names that the calling peer knows, and at the price that it pays.
    fn reply(&self, key: &str, shown: Option<LentBooking>) -> Result<LentBooking> {
        let lost = || Error::new(Code::Lost, super::callers::NO_RECORD);
        let part = self.delegation.part(key).ok_or_else(lost)?;
        let mut seen = part.seen.clone().ok_or_else(lost)?;
        seen.revision = part.relayed_revision().ok_or_else(lost)?;
        seen.booking.cost = seen.cost.saturating_sub(part.borne);
        let account = std::mem::replace(&mut seen.booking.owner, self.delegation.owner.clone());
        for actor in seen.booking.history.iter_mut().filter_map(|event| event.by.as_mut()) {
            *actor = own_name(actor, &account).unwrap_or_else(|| actor.clone());
        }
        seen.booking.id.clone_from(&self.delegation.id);
        seen.user.iter_mut().for_each(|user| user.route = user.route.iter().skip(1).cloned().collect());
        seen.environment = shown.and_then(|shown| shown.environment);
        Ok(seen)
    }
}
