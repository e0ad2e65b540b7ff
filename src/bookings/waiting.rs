//! Moves waiting bookings up into room that has come free, first come first served.
//!
//! That is done in the very change which frees the room, so no newcomer can get in between, and no crash can.

use rustc_hash::FxHashSet;

use super::draft::Draft;
use super::review::Suspects;
use super::service::BookingService;
use crate::api::Caller;
use crate::base::diagnostic::Result;
use crate::base::values::{Instant, Interval, NodeKey};
use crate::config::Controls;
use crate::planning::booking::{BookingRecord, Change, Entry, Stage, Waiter};
use crate::scheduler::{BookableNodes, FreedRoom, RoomSearch, listed};

/// If room comes free on more nodes than this, each waiter searches all nodes. That costs less than asking about each.
const MAX_ROOMS: usize = 256;
/// The most lapsed holds and no-shows that are looked at under a replaced clock.
const MAX_LAPSED: i64 = 1_000;

/// Which waiters search all nodes, because more than some room may have changed in their favour.
#[derive(Default)]
struct Favoured {
    is_everyone: bool,
    /// The hashes of the users, and the names of the projects, that now hold less against a limit.
    owners: FxHashSet<u64>,
    projects: FxHashSet<String>,
}

impl Favoured {
    fn everyone() -> Self {
        Self { is_everyone: true, ..Self::default() }
    }

    /// Adds a booking's owner and its project, if they have a limit on cards or a window's quota.
    fn add_limited_clients(&mut self, controls: &Controls, booking: &BookingRecord) {
        let customer = &booking.customer;
        if controls.user_quota(&customer.name).limits_cards() || controls.has_window_quotas() {
            self.owners.insert(Waiter::hash_of_owner(booking));
        }
        self.projects.extend(customer.project.clone().filter(|it| controls.project_quota(it).limits_cards()));
    }

    fn is_empty(&self) -> bool {
        !self.is_everyone && self.owners.is_empty() && self.projects.is_empty()
    }

    fn includes(&self, waiter: &Waiter) -> bool {
        let is_of_project = || waiter.booking.customer.project.as_ref().is_some_and(|it| self.projects.contains(it));
        self.is_everyone || self.owners.contains(&waiter.owner_hash) || (!self.projects.is_empty() && is_of_project())
    }
}

/// One pass of freed room through the waiting list. Waiters go by their numbers.
struct Round<'a> {
    /// Each piece of room, with the number of the next waiter that it is to be offered to.
    searches: Vec<RoomSearch>,
    favoured: &'a Favoured,
    /// The favoured waiters from this number on have not searched all nodes yet.
    next_favoured: u64,
    /// The earliest start that anyone can hear of in time.
    soonest: Instant,
}

impl Round<'_> {
    /// The number of the first waiter that has anything left to try.
    fn first_number(&self) -> u64 {
        self.searches.iter().map(|search| search.next_number).fold(self.next_favoured, u64::min)
    }

    /// Notes that all waiters up to this one have tried all that there is so far.
    fn pass(&mut self, waiter: &Waiter) {
        let next = waiter.number + 1;
        self.next_favoured = self.next_favoured.max(next);
        self.searches.iter_mut().for_each(|search| search.next_number = search.next_number.max(next));
    }
}

impl BookingService {
    /// Notes the room that a draft has freed, and offers it to the waiting list. Flagged bookings were promised their
    /// time, so they get it first.
    pub(super) fn serve_waiting_list(&self, draft: &mut Draft) -> Result<()> {
        let mut freed = draft.proposal.room_given_up();
        freed.retain(|(_, interval)| interval.end > draft.now);
        draft.proposal.freed.clone_from(&freed);
        if freed.is_empty() || draft.ledger.waiting().is_empty() || self.has_private_node() {
            return Ok(());
        }
        let favoured = draft.relieved_clients();
        if draft.ledger.flagged().next().is_some() {
            let (_, broken) = draft.find_broken(&Suspects::WaitingFor(freed.clone()))?;
            draft.move_or_flag(&broken)?;
        }
        draft.move_up(freed, &favoured)?;
        draft.proposal.freed = draft.proposal.room_given_up();
        Ok(())
    }

    /// Offers the room of holds that have expired, and of bookings that were not claimed, to the waiting list. A server
    /// does that as time passes; with none, it has to be done before anyone else is given the room.
    pub fn offer_lapsed_room(&self, caller: &Caller) -> Result<()> {
        if self.ledger()?.waiting().is_empty() || self.has_private_node() {
            return Ok(());
        }
        if !self.clock.is_replaced() {
            return self.do_timed_duties(caller);
        }
        self.change(caller, |draft| {
            let due = draft.read_unrecorded(|tables| tables.bookings_due(draft.now, MAX_LAPSED))?;
            let lapsed = due.iter().filter(|it| it.lapses_at() <= draft.now && it.done_at() > draft.now);
            let mut favoured = Favoured::default();
            lapsed.clone().for_each(|booking| favoured.add_limited_clients(&draft.settings.controls, booking));
            draft.move_up(lapsed.flat_map(room_of).collect(), &favoured)
        })
    }
}

fn room_of(booking: &BookingRecord) -> impl Iterator<Item = (NodeKey, Interval)> {
    booking.holdings().map(|(interval, it)| (it.node.clone(), Interval { end: interval.end + it.cleanup, ..interval }))
}

impl Draft {
    /// The users and the projects that this draft leaves with less against a limit, and the users whose waiting bookings
    /// now need less.
    fn relieved_clients(&self) -> Favoured {
        let mut favoured = Favoured::default();
        for (_, booking) in self.proposal.changed_bookings().filter(|(before, _)| before.is_some()) {
            favoured.add_limited_clients(&self.settings.controls, booking);
            if booking.waiting.is_some() && booking.stage == Stage::Accepted {
                favoured.owners.insert(Waiter::hash_of_owner(booking));
            }
        }
        favoured
    }

    /// Searches all nodes for each waiting booking of this booking's owner.
    pub(super) fn move_up_for_owner_of(&mut self, booking: &BookingRecord) -> Result<()> {
        let owners = [Waiter::hash_of_owner(booking)].into_iter().collect();
        self.move_up(Vec::new(), &Favoured { owners, ..Favoured::default() })
    }

    /// Offers all the time of some nodes to the waiting list, or with `None` that of all nodes.
    pub(super) fn move_up_on<'a>(&mut self, nodes: Option<impl IntoIterator<Item = &'a NodeKey>>) -> Result<()> {
        let Some(nodes) = nodes else { return self.move_up(Vec::new(), &Favoured::everyone()) };
        let room = nodes.into_iter().map(|node| (node.clone(), Interval::onward(self.now))).collect();
        self.move_up(room, &Favoured::default())
    }

    /// Moves up all who can. A move may leave its client room under a limit, which then takes another round.
    fn move_up(&mut self, room: Vec<(NodeKey, Interval)>, favoured: &Favoured) -> Result<()> {
        if self.ledger.waiting().is_empty() {
            return Ok(());
        }
        let mut relieved = self.offer_in_turn(room, favoured)?;
        while !relieved.is_empty() {
            relieved = self.offer_in_turn(Vec::new(), &relieved)?;
        }
        Ok(())
    }

    /// Offers room to each waiter in turn. The slot that one of them leaves is offered to all, from the first again.
    /// Returns the clients with limits whose bookings have moved.
    fn offer_in_turn(&mut self, room: Vec<(NodeKey, Interval)>, favoured: &Favoured) -> Result<Favoured> {
        let mut relieved = Favoured::default();
        let bookable = &*self.bookable_nodes()?;
        let soonest = self.now + self.settings.controls.move_up_notice;
        let everyone = Favoured::everyone();
        let (room, favoured) = if room.len() > MAX_ROOMS { (Vec::new(), &everyone) } else { (room, favoured) };
        let searches = self.room_searches(bookable, room, soonest);
        let mut round = Round { searches, favoured, next_favoured: 0, soonest };
        while let Some((waiter, moved)) = self.first_to_move(bookable, &mut round)? {
            round.pass(&waiter);
            relieved.add_limited_clients(&self.settings.controls, &waiter.booking);
            self.take_earlier_slot(bookable, &waiter.booking, moved)?;
            round.searches.extend(self.room_searches(bookable, room_of(&waiter.booking).collect(), soonest));
        }
        Ok(relieved)
    }

    fn room_searches(
        &self,
        bookable: &BookableNodes,
        room: Vec<(NodeKey, Interval)>,
        soonest: Instant,
    ) -> Vec<RoomSearch> {
        let usable = room.into_iter().filter(|(_, interval)| interval.end > soonest);
        usable.map(|(node, interval)| RoomSearch::new(self.scheduler(bookable), FreedRoom { node, interval })).collect()
    }

    /// Finds the first waiter that can move up. Returns it with its booking as it would be.
    fn first_to_move(
        &self,
        bookable: &BookableNodes,
        round: &mut Round<'_>,
    ) -> Result<Option<(Waiter, BookingRecord)>> {
        self.caller.deadline.check()?;
        let scheduler = self.scheduler(bookable);
        let soonest = round.soonest;
        for waiter in self.ledger.waiting().starting_at(round.first_number()) {
            let earliest = soonest.max(waiter.earliest);
            if waiter.slot.start <= earliest {
                continue;
            }
            let mut promising = Vec::new();
            for search in round.searches.iter_mut().filter(|search| search.next_number <= waiter.number) {
                if search.could_help(scheduler, waiter, soonest) {
                    promising.push(search);
                }
            }
            let is_favoured = waiter.number >= round.next_favoured && round.favoured.includes(waiter);
            if promising.is_empty() && !is_favoured {
                continue;
            }

            let booking = &*waiter.booking;
            let has_one_node = booking.holdings().count() == 1 && booking.legs[0].resources.total.is_none();
            let nodes: FxHashSet<_> = promising.iter().map(|search| search.room.node.clone()).collect();
            let planner = self.planner(bookable, &booking.customer, &booking.id)?;
            match planner.earlier_slot(booking, earliest, (has_one_node && !is_favoured).then_some(&nodes)) {
                Some(moved) => match self.check_limits(bookable, &moved, 0) {
                    Ok(()) => return Ok(Some((waiter.clone(), moved))),
                    Err(error) if error.is_refusal() => {}
                    Err(error) => return Err(error),
                },
                None if planner.allowances.is_empty() && !self.settings.controls.has_window_quotas() => {
                    promising.into_iter().for_each(|search| search.note_failure(waiter, soonest));
                }
                None => {}
            }
        }
        Ok(None)
    }

    /// Saves a booking in its earlier slot, and refunds the difference if that is cheaper.
    fn take_earlier_slot(
        &mut self,
        bookable: &BookableNodes,
        before: &BookingRecord,
        mut moved: BookingRecord,
    ) -> Result<()> {
        let start = moved.span().start;
        let mut note = format!("from {} to {start}", before.span().start);
        if !moved.is_open {
            note += &format!(", on {}", listed(&Vec::from_iter(moved.holdings().map(|(_, it)| &it.node))));
        }
        let saving = before.worth_from(start).saturating_sub(moved.worth_from(start));
        if let Some(refunded) = self.refund(&mut moved, saving as f64) {
            note += &format!("; {refunded}");
        }
        moved.problem = None;
        moved.claim_by = self.settings.controls.claim_within.map(|within| start + within);
        moved.history.push(Entry { at: self.now, change: Change::MovedUp, by: None, note: Some(note) });
        self.place(bookable, &moved)
    }
}
