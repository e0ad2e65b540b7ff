//! Takes what a broker says about its part into the record of a forwarded booking. The broker may have been restored
//! from a backup since it was last asked, and so may this one.

use jiff::Timestamp;

use super::delegation::{Cancellation, Delegation, Origin, Phase};
use super::part::{Ending, Loss, Part, Purpose, was_booked};
use crate::api::lending::LentBooking;
use crate::api::{Allocation, Booking, Event};
use crate::base::diagnostic::{Error, counted};
use crate::planning::booking::{BookingState, Change, Entry};

/// Whether a change happens once to the whole booking, however many parts it has.
pub fn happens_once(change: Change) -> bool {
    matches!(change, Change::Offered | Change::Held | Change::Accepted | Change::Started) || change.is_an_end()
}

/// Whether the clock brought the event about. Such events are not stored, and have no fixed place in a history.
fn is_timed(event: &Event) -> bool {
    event.change == Change::Started || (event.by.is_none() && event.change.is_an_end())
}

fn decisions(booking: &Booking) -> impl Iterator<Item = (Timestamp, Change, &Option<String>)> {
    booking.history.iter().filter(|event| !is_timed(event)).map(|event| (event.at, event.change, &event.note))
}

/// Whether `later` has all that was decided about `earlier`. If it has not, its broker has lost something.
pub fn continues(earlier: &Booking, later: &Booking) -> bool {
    decisions(earlier).eq(decisions(later).take(decisions(earlier).count()))
}

/// The events of `later` that `earlier` lacks.
fn news<'a>(earlier: Option<&Booking>, later: &'a Booking) -> Vec<&'a Event> {
    let mut known = earlier.map_or(0, |it| decisions(it).count());
    let is_new = |event: &&Event| {
        if is_timed(event) {
            return earlier.is_none_or(|it| it.history.iter().all(|old| old.change != event.change));
        }
        let is_new = known == 0;
        known = known.saturating_sub(1);
        is_new
    };
    later.history.iter().filter(is_new).collect()
}

/// How much a booking holds: its end, and its numbers of nodes, CPUs, bytes and cards.
fn extent(booking: &Booking) -> [i128; 5] {
    let total = |amount: fn(&Allocation) -> u64| booking.allocations.iter().map(|it| i128::from(amount(it))).sum();
    [
        booking.end.as_second().into(),
        total(|_| 1),
        total(|it| it.cpus),
        total(|it| it.memory),
        total(|it| it.devices as u64),
    ]
}

pub fn has_same_extent(first: &Booking, second: &Booking) -> bool {
    extent(first) == extent(second)
}

fn has_grown(earlier: &Booking, later: &Booking) -> bool {
    extent(earlier).into_iter().zip(extent(later)).any(|(before, after)| after > before)
}

/// The name that this side has for an actor whom the lender knows as a user behind `account`, the name that the lender
/// has for this broker. Returns `None` for any other actor.
pub fn own_name(actor: &str, account: &str) -> Option<String> {
    if let Some(name) = actor.strip_suffix(&format!("@{account}")) {
        return Some(name.to_owned());
    }
    let (name, route) = actor.rsplit_once(&format!("@{account}/"))?;
    Some(format!("{name}@{route}"))
}

/// Whether this broker or one of its users caused the event.
fn is_ours(event: &Event, seen: &Booking) -> bool {
    event.by.as_ref().is_some_and(|actor| own_name(actor, &seen.owner).is_some())
}

impl Delegation {
    /// Adds something that this broker has found or done to the history.
    pub fn tell(&mut self, change: Change, note: String, now: Timestamp) {
        self.history.push(Entry { at: now.into(), change, by: None, note: Some(note) });
    }

    /// Takes in a part as its broker has it. Returns whether the booking now holds more than its owner's limits have
    /// let through.
    pub fn take_seen(&mut self, at: usize, seen: &LentBooking, now: Timestamp) -> bool {
        let before = self.parts[at].clone();
        let was_rolled_back =
            before.is_missing || before.seen.as_ref().is_some_and(|earlier| !continues(earlier, seen));
        let part = &mut self.parts[at];
        part.seen = Some(LentBooking { environment: None, ..seen.clone() });
        part.is_missing = false;
        part.waived = part.waived.min(seen.cost);
        let holds_more = if seen.state.is_standing() {
            self.take_standing(at, &before, was_rolled_back, now)
        } else {
            let has_ended_too_soon = was_rolled_back && self.take_end_after_lost_change(at, &before, now);
            if !has_ended_too_soon {
                self.take_end(at, seen, now);
            }
            false
        };
        // What a part costs its owner is settled when it ends. If its broker forgets that, this broker bears the cost.
        if before.ended.is_some() && self.parts[at].ended.is_some() {
            let settled = self.price_of(&before);
            self.parts[at].borne = if was_booked(seen) { seen.cost.saturating_sub(settled) } else { 0 };
        }
        let is_being_mended = before.agreed.is_some() && seen.state.is_standing();
        if !was_rolled_back && !is_being_mended && before.ended.is_none() && before.is_wanted() && !before.is_here() {
            for event in news(before.seen.as_deref(), seen) {
                self.take_event(at, event, seen, now);
            }
        }
        holds_more
    }

    /// Does the work of [`Self::take_seen`] for a part that stands at its broker.
    fn take_standing(&mut self, at: usize, before: &Part, was_rolled_back: bool, now: Timestamp) -> bool {
        let has_candidate = self.parts.iter().any(|part| matches!(part.purpose, Purpose::Candidate { .. }));
        let is_back = before.loss() == Some(Loss::Forgotten) && self.awaits_replacement(before, now) && !has_candidate;
        let is_over_here = before.ended.is_some()
            || before.purpose == Purpose::Dropped
            || matches!(self.phase, Phase::Closed | Phase::Sweeping { .. });
        let broker = before.broker();
        if is_back {
            self.parts[at].ended = None;
            self.tell(Change::Restored, format!("{broker} has it again"), now);
        } else if is_over_here {
            let was_known_to_stand = before.seen.as_ref().is_some_and(|earlier| earlier.state.is_standing());
            self.parts[at].needs_cancelling |= was_rolled_back || !was_known_to_stand;
            return false;
        }
        let part = &mut self.parts[at];
        let is_booked = !part.is_only_held();
        match self.phase {
            // The owner took it up, and a restore has made this broker forget that.
            Phase::Offered { .. } if is_booked && matches!(self.origin, Origin::User) => {
                self.origin = Origin::Stray;
                self.phase = Phase::Booked;
            }
            Phase::Offered { .. } if is_booked => {
                self.phase = Phase::Confirming;
                self.is_admitted = true;
                return true;
            }
            Phase::Held if is_booked => self.phase = Phase::Confirming,
            _ => {}
        }
        let (Some(earlier), Some(seen), None) = (before.current(), &part.seen, &part.agreed) else { return is_back };
        let is_in_force =
            matches!(self.phase, Phase::Booked | Phase::Confirming) && self.is_admitted && part.is_wanted();
        let has_lost_claim = earlier.state == BookingState::Claimed && seen.state != BookingState::Claimed;
        if is_in_force && was_rolled_back && (has_lost_claim || !has_same_extent(earlier, seen)) {
            part.agreed = Some(earlier.clone());
            self.tell(Change::Flagged, format!("{broker} has lost a change to it"), now);
            return is_back;
        }
        is_back || (is_in_force && has_grown(earlier, seen))
    }

    /// Takes a part for lost if its time has run out at its broker only because that has lost an extension or a claim.
    /// Returns whether that is so.
    fn take_end_after_lost_change(&mut self, at: usize, before: &Part, now: Timestamp) -> bool {
        let is_relied_on = self.phase == Phase::Booked && before.is_wanted() && before.stands(now);
        let part = &mut self.parts[at];
        let Some((agreed, seen)) = before.current().zip(part.seen.as_mut()) else { return false };
        if !is_relied_on || !was_booked(seen) || !seen.history.last().is_some_and(is_timed) {
            return false;
        }
        seen.booking.end = agreed.end;
        // The rest may cost what the owner had agreed to pay for it.
        let bound = part.request.entry("max_cost").or_insert(agreed.cost.into());
        *bound = bound.as_f64().unwrap_or_default().max(agreed.cost as f64).into();
        part.agreed = None;
        part.ended = Some(Ending { at: now, state: BookingState::Terminated, loss: Some(Loss::Forgotten) });
        self.tell(Change::Flagged, format!("{} has lost a change to it, and has ended it", before.broker()), now);
        true
    }

    /// Does the work of [`Self::take_seen`] for a part that does not stand at its broker.
    fn take_end(&mut self, at: usize, seen: &Booking, now: Timestamp) {
        let is_relied_on = self.phase == Phase::Booked && self.parts[at].is_wanted();
        let others_go_on = self.going_on(now).any(|other| other.key != self.parts[at].key);
        let part = &mut self.parts[at];
        part.agreed = None;
        part.needs_cancelling = false;
        if part.ended.is_some() {
            return;
        }
        let last = seen.history.last();
        let is_our_doing = if part.is_here() {
            seen.state == BookingState::Cancelled
        } else {
            last.is_some_and(|it| is_ours(it, seen))
        };
        let at_time = last.map_or(now, |event| event.at);
        match seen.state {
            BookingState::Offered | BookingState::Expired | BookingState::Declined if is_relied_on => {
                part.ended = Some(Ending { at: now, state: BookingState::Terminated, loss: Some(Loss::Forgotten) });
                let note = format!("{} has lost it; nothing is charged", part.broker());
                self.tell(Change::Flagged, note, now);
            }
            BookingState::Offered => {}
            state => {
                let was_withdrawn = state != BookingState::Completed
                    && is_relied_on
                    && !is_our_doing
                    && last.is_some_and(|event| event.by.is_some());
                part.is_released |= state == BookingState::Cancelled && is_relied_on && is_our_doing && others_go_on;
                part.ended = Some(Ending { at: at_time, state, loss: was_withdrawn.then_some(Loss::Withdrawn) });
            }
        }
    }

    /// Adds an event of one part to the history of the whole booking.
    fn take_event(&mut self, at: usize, event: &Event, seen: &Booking, now: Timestamp) {
        let part = &self.parts[at];
        let broker = part.broker();
        let name = |actor: &String| own_name(actor, &seen.owner).unwrap_or_else(|| format!("{actor} at {broker}"));
        let details = event.note.as_ref().map_or(String::new(), |note| format!(": {note}"));
        let mut note = format!("at {broker}{details}");
        let mut change = event.change;
        let this_attempt = self.history.iter().rev().take_while(|entry| !entry.change.is_an_end());
        if change.is_an_end() {
            if part.loss() == Some(Loss::Forgotten) {
                return;
            } else if part.is_released {
                change = Change::Released;
            } else if self.stands(now) {
                if self.phase != Phase::Booked || change == Change::Completed {
                    return;
                }
                note = format!("its part at {broker} is {change}{details}");
                change = Change::Flagged;
            } else if change == Change::Cancelled && self.state(now) == Some(BookingState::Terminated) {
                change = Change::Terminated;
            }
        } else if happens_once(change) && this_attempt.into_iter().any(|entry| entry.change == change) {
            return;
        }
        self.history.push(Entry { at: event.at.into(), change, by: event.by.as_ref().map(name), note: Some(note) });
    }

    /// Takes in that a part's broker has no record of it.
    pub fn take_missing(&mut self, at: usize, now: Timestamp) {
        let charge = self.charge_for(&self.parts[at]);
        let phase = self.phase;
        let part = &mut self.parts[at];
        part.needs_cancelling = false;
        if part.is_missing || part.seen.is_none() {
            return;
        }
        let state = part.state(now).unwrap_or(BookingState::Expired);
        let end = part.over_at().unwrap_or(now).min(now);
        part.is_missing = true;
        part.seen = part.agreed.take().or(part.seen.take());
        let ending = match phase {
            _ if !state.is_standing() && state != BookingState::Offered => Ending { at: end, state, loss: None },
            Phase::Offered { .. } => Ending { at: now, state: BookingState::Expired, loss: None },
            Phase::Releasing => Ending { at: now, state: BookingState::Cancelled, loss: None },
            _ => Ending { at: now, state: BookingState::Terminated, loss: Some(Loss::Forgotten) },
        };
        let is_news = part.is_wanted() && state.is_standing();
        let broker = part.broker();
        part.ended.get_or_insert(ending);
        let refund =
            if charge > 0 { format!("; {} refunded", counted(charge as usize, "credit")) } else { String::new() };
        if is_news {
            self.tell(Change::Flagged, format!("{broker} has lost it{refund}"), now);
        }
    }

    /// Takes in a part that holds more than its owner's limits allow. It is to be cut back to what it was, or cancelled
    /// if it was nothing.
    pub fn take_excess(&mut self, at: usize, seen: &LentBooking, refusal: &Error, now: Timestamp) {
        let part = &mut self.parts[at];
        let earlier = part.seen.replace(LentBooking { environment: None, ..seen.clone() });
        part.is_missing = false;
        if matches!(self.phase, Phase::Offered { .. }) {
            self.failure = Some(refusal.clone());
            self.phase = Phase::Releasing;
        } else if part.ended.is_some() {
            part.needs_cancelling = true;
        } else {
            part.agreed = earlier;
            let note = format!("it has grown at {}, and is to be cut back: {}", part.broker(), refusal.message());
            self.tell(Change::Flagged, note, now);
        }
    }

    /// Adds the booking's end to its history, if no part's event has told of it.
    pub fn record_end(&mut self, now: Timestamp) {
        let change = match self.state(now) {
            Some(BookingState::Cancelled) => Change::Cancelled,
            Some(BookingState::Terminated) => Change::Terminated,
            _ => return,
        };
        if self.history.last().is_none_or(|last| last.change.is_an_end()) {
            return;
        }
        let lost = self.wanted().find(|part| part.loss() == Some(Loss::Forgotten));
        let (by, note) = match &self.cancellation {
            Some(Cancellation { by, reason, .. }) => (by.as_ref().map(ToString::to_string), reason.clone()),
            None => (None, lost.map(|part| format!("{} lost it, and it was not booked again", part.broker()))),
        };
        self.history.push(Entry { at: now.into(), change, by, note });
    }
}
