//! A change to bookings while it is being worked out. It sees its own writes, and holds no lock.

use std::cell::{OnceCell, RefCell};
use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::inputs::Inputs;
use super::ledger_cache::{LedgerCache, LedgerState};
use super::proposal::{BookingWrite, Proposal, RoomNeeded};
use crate::api::{Caller, Notice, Topic};
use crate::base::clock::Clock;
use crate::base::diagnostic::{Code, Error, Result, counted};
use crate::base::values::{Instant, Interval};
use crate::config::Settings;
use crate::planning::booking::{BookingRecord, BookingState, Change, Entry, Ledger, Leg, Present, Stage};
use crate::scheduler::{BookableNodes, Scheduler};
use crate::storage::{Posting, ReadSet, Record, RecordRow, Scope, Tables};

/// The workspace for one change. It reads a copy of the ledger and the database, and collects its writes in a
/// [`Proposal`].
pub struct Draft {
    pub caller: Caller,
    pub settings: Arc<Settings>,
    pub now: Instant,
    /// The ledger as it will be if the draft is committed.
    pub ledger: Ledger,
    pub(super) inputs: Arc<Inputs>,
    pub(super) proposal: Proposal,
    present: Present,
    /// Whether the clock was set to another time than the real one.
    is_clock_replaced: bool,
    /// The bookable nodes. They are loaded when first needed, since cancelling or shortening a booking does not use
    /// them.
    bookable: OnceCell<Arc<BookableNodes>>,
    /// Maps the id of each booking that has been saved to its position in `proposal.bookings`.
    written: FxHashMap<String, usize>,
    /// What has been read so far.
    reads: RefCell<Reads>,
}

/// What a draft has read from the database. Results are cached, so that reading the same thing twice gives the same
/// value.
#[derive(Default)]
struct Reads {
    /// The queries that the commit runs again, to check that their results have not changed.
    queries: ReadSet,
    /// The bookings that the ledger does not have, such as offers, as they were first read.
    bookings: FxHashMap<String, Arc<BookingRecord>>,
    /// The stored bookings of a user or a project that are not over at a given time. The key is the party and that
    /// time, in seconds.
    by_party: HashMap<(Party, i64), Vec<Arc<BookingRecord>>>,
    balances: FxHashMap<String, i64>,
}

/// Whose bookings count towards a quota.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Party {
    User(String),
    Project(String),
}

impl Party {
    pub fn name(&self) -> &str {
        let (Self::User(name) | Self::Project(name)) = self;
        name
    }
}

impl Draft {
    /// Starts a draft on the latest ledger and configuration. `bookable` comes from an earlier try at the same change,
    /// and is reused with its cached matches unless the configuration has changed.
    pub(super) fn begin(
        inputs: &Arc<Inputs>,
        cache: &LedgerCache,
        clock: &Clock,
        caller: &Caller,
        bookable: Option<Arc<BookableNodes>>,
    ) -> Result<Self> {
        let present = Present::of(clock);
        let mut reads = Reads::default();
        let settings = inputs.settings(&mut reads.queries)?;
        let LedgerState { ledger, position } = cache.latest(&inputs.database, present)?;
        Ok(Self {
            caller: caller.clone(),
            bookable: bookable
                .filter(|it| Arc::ptr_eq(&it.settings, &settings))
                .map_or_else(OnceCell::new, OnceCell::from),
            settings,
            now: present.now,
            ledger: ledger.until(&caller.deadline),
            inputs: inputs.clone(),
            proposal: Proposal { ledger_position: position, ..Proposal::default() },
            present,
            is_clock_replaced: clock.is_replaced(),
            written: FxHashMap::default(),
            reads: reads.into(),
        })
    }

    /// Returns the proposal, and the bookable nodes that it was planned on if any were loaded.
    pub(super) fn finish(self) -> (Proposal, Option<Arc<BookableNodes>>) {
        (Proposal { reads: self.reads.into_inner().queries, ..self.proposal }, self.bookable.into_inner())
    }

    pub fn bookable_nodes(&self) -> Result<Arc<BookableNodes>> {
        if let Some(bookable) = self.bookable.get() {
            return Ok(bookable.clone());
        }
        let bookable = self.inputs.bookable_nodes(&self.caller, self.settings.clone())?;
        Ok(self.bookable.get_or_init(|| bookable).clone())
    }

    /// Switches the draft to a configuration that is not stored, for a dry run.
    pub(super) fn assume(&mut self, bookable: Arc<BookableNodes>) {
        self.settings = bookable.settings.clone();
        self.bookable = bookable.into();
    }

    pub fn scheduler<'a>(&'a self, bookable: &'a BookableNodes) -> Scheduler<'a> {
        Scheduler { bookable, ledger: &self.ledger, now: self.now, caller: &self.caller }
    }

    /// Reads from the database. The draft is committed only if the same queries still give the same rows.
    pub fn read<T: Default>(&self, read: impl FnOnce(Tables<'_>) -> Result<T>) -> Result<T> {
        self.inputs.database.read_recorded(&mut self.reads.borrow_mut().queries, read)
    }

    /// Reads from the database without recording the queries, so that a change to their rows does not make the draft
    /// stale.
    pub fn read_unrecorded<T: Default>(&self, read: impl Fn(Tables<'_>) -> Result<T>) -> Result<T> {
        self.inputs.database.read_one(read)
    }

    /// Forgets the queries recorded so far, so that a change to their results does not make the draft stale. This is
    /// safe for offers, which promise nothing.
    pub(super) fn forget_reads(&mut self) {
        self.reads.get_mut().queries = ReadSet::default();
    }

    /// Returns an offer, hold or booking as this draft sees it.
    pub fn find(&self, id: &str) -> Result<BookingRecord> {
        self.look_up(id)?.ok_or_else(|| no_such_booking(id))
    }

    /// As [`Self::find`], for a record that need not exist.
    pub fn look_up(&self, id: &str) -> Result<Option<BookingRecord>> {
        if let Some(known) = self.known(id) {
            return Ok(Some(BookingRecord::clone(&known)));
        }
        let stored = self.read_unrecorded(|tables| tables.booking_record(id))?;
        if let Some(stored) = &stored {
            self.reads.borrow_mut().bookings.insert(id.to_owned(), stored.clone().into());
        }
        Ok(stored)
    }

    /// Returns a booking, or fails if the caller may not change it.
    pub(super) fn own(&self, id: &str) -> Result<BookingRecord> {
        let booking = self.find(id)?;
        self.caller.check_owner(id, &booking.customer.name).map(|()| booking)
    }

    /// Returns a booking, or fails unless the caller may change it or it is shared with the caller.
    pub(super) fn usable(&self, id: &str) -> Result<BookingRecord> {
        let booking = self.find(id)?;
        if self.settings.controls.may_use(self.caller.name(), &booking) { Ok(booking) } else { self.own(id) }
    }

    /// Looks for a booking without asking the database: among the draft's writes, in the ledger, and among earlier
    /// reads.
    pub(super) fn known(&self, id: &str) -> Option<Arc<BookingRecord>> {
        let written = self.written.get(id).map(|at| &self.proposal.bookings[*at].after);
        written.or(self.ledger.get(id)).cloned().or_else(|| self.reads.borrow().bookings.get(id).cloned())
    }

    /// Returns the party's stored bookings that are not over at `from`, together with those that this draft has
    /// written.
    pub(super) fn bookings_of(&self, party: &Party, from: Instant) -> Result<Vec<Arc<BookingRecord>>> {
        let scope = match party {
            Party::User(name) => Scope { owner: Some(name), ..Scope::from(from) },
            Party::Project(name) => Scope { project: Some(name), ..Scope::from(from) },
        };
        let key = (party.clone(), from.0);
        if !self.reads.borrow().by_party.contains_key(&key) {
            let stored = self.read(|tables| tables.booking_records(scope.with_forwarded()))?;
            self.reads.borrow_mut().by_party.insert(key.clone(), stored.into_iter().map(Arc::new).collect());
        }
        let is_theirs = |it: &&Arc<BookingRecord>| match party {
            Party::User(name) => it.customer.name == *name,
            Party::Project(name) => it.customer.project.as_ref() == Some(name),
        };
        let reads = self.reads.borrow();
        let unchanged = reads.by_party[&key].iter().filter(|it| !self.written.contains_key(&it.id));
        let changed = self.proposal.bookings.iter().map(|write| &write.after).filter(is_theirs);
        Ok(unchanged.chain(changed).cloned().collect())
    }

    /// Returns a random id that no booking and no run has.
    pub fn new_id(&self) -> Result<String> {
        loop {
            let id = BookingRecord::new_id(&mut fastrand::Rng::new());
            if !self.written.contains_key(&id) && !self.read_unrecorded(|tables| tables.is_id_taken(&id))? {
                return Ok(id);
            }
        }
    }

    /// Adds what the caller did to the booking's history.
    pub(super) fn note(&self, booking: &mut BookingRecord, change: Change, note: Option<String>) {
        booking.history.push(Entry { at: self.now, change, by: Some(self.caller.actor()), note });
    }

    /// Adds what the broker itself did to the booking's history, and saves the booking.
    pub(super) fn tell(&mut self, mut booking: BookingRecord, change: Change, note: Option<String>) -> BookingRecord {
        booking.history.push(Entry { at: self.now, change, by: None, note });
        self.save(&booking);
        booking
    }

    /// Saves a booking that holds no more than it did, and announces what has happened to it. Starts and ends that come
    /// with time are not announced if the clock has been replaced, as with `--now`.
    pub fn save(&mut self, booking: &BookingRecord) {
        let mut after = booking.clone();
        if let Some(bookable) = self.bookable.get().filter(|_| after.forwarding.is_none()) {
            bookable.identify_cards(&mut after);
        }
        if !after.usage.faults.is_empty() {
            // A fault is about one node, whose key ends its name. A booking that has moved leaves it behind.
            let nodes: Vec<_> =
                after.legs.iter().flat_map(|leg| &leg.allocations).map(|it| format!(" {}", it.node)).collect();
            after.usage.faults.retain(|about, _| nodes.iter().any(|node| about.ends_with(node)));
        }
        let news = after.take_unannounced(self.now, !self.is_clock_replaced);
        self.proposal.notices.extend(news.into_iter().map(|entry| notice(&after, entry)));
        let after = Arc::new(after);
        match self.written.get(&booking.id) {
            Some(at) => self.proposal.bookings[*at].after = after.clone(),
            None => {
                let write = BookingWrite { before: self.known(&booking.id), after: after.clone(), room: Vec::new() };
                self.written.insert(booking.id.clone(), self.proposal.bookings.len());
                self.proposal.bookings.push(write);
            }
        }
        self.ledger.record(after, self.present);
    }

    /// Saves a booking that takes new room. The draft is committed only if that room is still free.
    pub fn place(&mut self, bookable: &BookableNodes, booking: &BookingRecord) -> Result<()> {
        let accesses = bookable.accesses(booking.customer.class, self.now);
        let mut room = Vec::new();
        for (interval, allocation) in booking.legs.iter().flat_map(Leg::parts) {
            if let Some(interval) = interval.within(Interval::onward(self.now))
                && let Some(node) = bookable.node(&allocation.node)
                && let Ok(need) = bookable.need_again(node, allocation)
            {
                room.push(RoomNeeded {
                    interval,
                    allocation: allocation.clone(),
                    need,
                    access: accesses[bookable.node_policy(node)].clone(),
                });
            }
        }
        self.end_displaced_no_shows(booking)?;
        self.save(booking);
        self.proposal.bookings[self.written[&booking.id]].room = room;
        Ok(())
    }

    /// Terminates the no-shows (bookings not claimed in time) whose nodes `booking` takes. Under a clock that is set
    /// ahead, a booking can be a no-show although its deadline has not really passed. Unless its end is stored, both
    /// bookings would hold the node by the real clock.
    fn end_displaced_no_shows(&mut self, booking: &BookingRecord) -> Result<()> {
        if self.present.real >= self.now {
            return Ok(());
        }
        let shares_a_node = |other: &BookingRecord| {
            other.holdings().any(|(_, theirs)| booking.holdings().any(|(_, ours)| ours.node == theirs.node))
        };
        let nodes = BTreeSet::from_iter(booking.holdings().map(|(_, held)| &held.node.name));
        let mut unclaimed = Vec::new();
        for node in nodes {
            unclaimed.extend(self.read_unrecorded(|tables| tables.unclaimed_bookings(node, booking.span()))?);
        }
        for other in unclaimed {
            if let Some(at) = other.no_show().filter(|at| self.present.real < *at && *at <= self.now)
                && self.known(&other.id).is_none()
                && shares_a_node(&other)
            {
                let ended = BookingRecord {
                    stage: Stage::Closed { at, state: BookingState::Terminated },
                    ..self.find(&other.id)?
                };
                self.tell(ended, Change::Terminated, Some("it was not claimed in time".to_owned()));
            }
        }
        Ok(())
    }

    /// Returns a record as this draft sees it, its own writes included.
    pub fn record<T: Record>(&self, id: &str) -> Result<Option<T>> {
        match self.proposal.records.get(&(T::KIND, id.to_owned())) {
            Some(row) => row.as_ref().map(RecordRow::decoded).transpose(),
            None => self.read(|tables| tables.record(id)),
        }
    }

    /// Returns the open records of a kind as this draft sees them, its own writes included.
    pub fn open_records<T: Record>(&self) -> Result<Vec<T>> {
        let mut records = self.read(|tables| tables.open_records::<T>())?;
        records.retain(|record| !self.proposal.records.contains_key(&(T::KIND, record.id())));
        for row in self.proposal.records.values().flatten().filter(|row| row.kind == T::KIND) {
            let record = row.decoded::<T>()?;
            if record.is_open() {
                records.push(record);
            }
        }
        Ok(records)
    }

    pub fn put<T: Record>(&mut self, record: &T) -> Result<()> {
        self.proposal.records.insert((T::KIND, record.id()), Some(RecordRow::of(record)?));
        Ok(())
    }

    pub fn delete<T: Record>(&mut self, id: &str) {
        self.proposal.records.insert((T::KIND, id.to_owned()), None);
    }

    pub fn announce(&mut self, notice: Notice) {
        self.proposal.notices.push(notice);
    }

    /// Returns the account's balance after this draft's postings.
    pub fn balance(&self, account: &str) -> Result<i64> {
        if !self.reads.borrow().balances.contains_key(account) {
            let stored = self.read(|tables| tables.balance(account))?;
            self.reads.borrow_mut().balances.insert(account.to_owned(), stored);
        }
        let own = self.proposal.postings.iter().filter(|(name, _)| name == account);
        Ok(own.fold(self.reads.borrow().balances[account], |sum, (_, posting)| sum.saturating_add(posting.amount)))
    }

    pub fn post(&mut self, account: &str, posting: Posting) {
        self.proposal.postings.push((account.to_owned(), posting));
    }

    /// Takes credits from the booking's account, or with a negative number gives them back.
    pub fn charge(&mut self, booking: &BookingRecord, credits: i64) {
        if credits != 0 {
            let actor = booking.run.as_ref().map_or_else(|| self.caller.actor(), |run| format!("run {run}"));
            let posting = Posting { at: self.now, amount: -credits, booking: Some(booking.id.clone()), actor };
            self.post(&booking.customer.account(), posting);
        }
    }

    /// Refunds whole credits, and never more than was paid. Returns a note for the history if anything was refunded.
    pub fn refund(&mut self, booking: &mut BookingRecord, credits: f64) -> Option<String> {
        let credits = ((credits + 1e-6) as u64).min(booking.cost);
        booking.cost -= credits;
        self.charge(booking, -(credits as i64));
        (credits > 0).then(|| format!("{} refunded", counted(credits as usize, "credit")))
    }

    /// Returns the error for an action that the booking's present state does not allow. `action` is a participle such
    /// as "extended", which follows "cannot be" in the message.
    pub(super) fn too_late(&self, booking: &BookingRecord, action: &str) -> Error {
        Error::new(Code::Conflict, format!("`{}` is {}, and cannot be {action}", booking.id, booking.state(self.now)))
    }
}

fn notice(booking: &BookingRecord, Entry { at, change, by, note }: Entry) -> Notice {
    let owner = Some(booking.customer.name.clone());
    let booking = Some(booking.id.clone());
    Notice { booking, owner, change: Some(change), by, note, ..Notice::new(Topic::Booking, at.timestamp()) }
}

pub fn no_such_booking(id: &str) -> Error {
    Error::new(Code::NotFound, format!("there is no offer or booking `{id}`"))
}
