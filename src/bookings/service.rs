//! The bookings' state, and the loop that plans a change on a snapshot and commits it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::time::Duration;

use jiff::tz::TimeZone;
use parking_lot::{Mutex, RwLock};
use rustc_hash::FxHashSet;

use super::draft::{Draft, no_such_booking};
use super::inputs::{Inputs, KeyCheck};
use super::ledger_cache::{ClusterRecord, LedgerCache, Outcome, OutsideReservations};
use super::proposal::{CONFIGURATION, Proposal};
use crate::api::Caller;
use crate::base::clock::Clock;
use crate::base::diagnostic::{Error, Result};
use crate::base::values::{Instant, Interval, NodeKey, Position, Side};
use crate::config::Settings;
use crate::knowledge::store::Store;
use crate::matching::{MatchService, changed_nodes};
use crate::planning::booking::{BookingRecord, Ledger, Present};
use crate::scheduler::BookableNodes;
use crate::sources::SourceService;
use crate::storage::{Database, Posting, ReadSet, Scope};

/// If a draft that went stale took less time than this, it is worked out again while the other commits in this process
/// wait.
const QUICK: Duration = Duration::from_millis(50);
/// After this many conflicts the other commits wait even for a slow draft, so that every request gets through.
const MAX_CONFLICTS: u32 = 8;
/// From this many tries on, if an edit to the sources spoils a draft, further edits in this process wait until the
/// change is done.
const TRIES_BESIDE_EDITS: u32 = 3;

/// Owns the ledger and the configuration, and makes every change to bookings.
pub struct BookingService {
    pub(super) inputs: Arc<Inputs>,
    pub(super) database: Arc<Database>,
    pub(super) sources: Arc<SourceService>,
    pub(super) matcher: Arc<MatchService>,
    pub(super) clock: Clock,
    /// How long a search may take.
    pub(super) search_time: Duration,
    ledger: LedgerCache,
    /// The lock that lets one change keep the others from committing. A commit normally holds it for reading, and a
    /// change whose drafts keep going stale holds it for writing.
    turn: RwLock<()>,
    /// This lock is held throughout a review. It guards the log position and the facts that the bookings were last
    /// checked against.
    pub(super) reviewed: Mutex<Option<(Position, Store)>>,
    /// The log position and the facts under which the ledger's names of nodes and cards were last found to be right.
    pub(super) renamed_for: Mutex<Option<(Position, Store)>>,
    /// Whether this process sees a node that no other does, so that it must not move others' bookings there.
    pub(super) has_private_node: AtomicBool,
    /// How many changes in this process have freed room. If the count rises during a review, the review looks for room
    /// again.
    pub(super) times_freed: AtomicUsize,
}

/// A change that was committed.
pub struct Committed<T> {
    pub reply: T,
    /// The nodes on which the change freed room, each with the interval that came free.
    pub freed: Vec<(NodeKey, Interval)>,
}

impl BookingService {
    pub fn new(
        database: Arc<Database>,
        sources: Arc<SourceService>,
        matcher: Arc<MatchService>,
        clock: Clock,
        search_time: Duration,
        check_key: KeyCheck,
    ) -> Self {
        Self {
            inputs: Inputs::new(database.clone(), sources.clone(), matcher.clone(), check_key).into(),
            database,
            sources,
            matcher,
            clock,
            search_time,
            ledger: LedgerCache::default(),
            turn: RwLock::default(),
            reviewed: Mutex::default(),
            renamed_for: Mutex::default(),
            has_private_node: AtomicBool::default(),
            times_freed: AtomicUsize::default(),
        }
    }

    /// Works a change out with `work`, and commits it. `work` is run again if what it read has changed meanwhile.
    pub fn change<T>(&self, caller: &Caller, mut work: impl FnMut(&mut Draft) -> Result<T>) -> Result<T> {
        let committed = self.commit_draft(caller, None, &mut work)?;
        Ok(self.offer_freed_room(caller, committed))
    }

    /// Makes a change that takes a search, under a deadline. `prepare` does the matching, which is not repeated when
    /// only the calendar has changed.
    pub fn plan<P, T>(
        &self,
        caller: &Caller,
        prepare: impl Fn(&Caller, &BookableNodes) -> Result<P>,
        mut work: impl FnMut(&mut Draft, &BookableNodes, &P) -> Result<T>,
    ) -> Result<T> {
        // The nodes are loaded before the search's deadline is set, so that loading does not count against it.
        let mut bookable = self.bookable_nodes(caller)?;
        let caller = &caller.searching_for(self.search_time);
        let mut prepared = prepare(caller, &bookable)?;
        let committed = self.commit_draft(caller, Some(bookable.clone()), &mut |draft| {
            let current = draft.bookable_nodes()?;
            if !Arc::ptr_eq(&current, &bookable) {
                prepared = prepare(caller, &current)?;
                bookable = current;
            }
            work(draft, &bookable, &prepared)
        })?;
        Ok(self.offer_freed_room(caller, committed))
    }

    /// Starts a draft that will not be committed, to answer a question or for a dry run.
    pub fn draft(&self, caller: &Caller) -> Result<Draft> {
        Draft::begin(&self.inputs, &self.ledger, &self.clock, caller, None)
    }

    /// Starts a draft on the given nodes.
    pub(super) fn draft_on(&self, caller: &Caller, bookable: &Arc<BookableNodes>) -> Result<Draft> {
        Draft::begin(&self.inputs, &self.ledger, &self.clock, caller, Some(bookable.clone()))
    }

    /// Runs `work` on a new draft and commits the proposal, and starts again for as long as the proposal turns out
    /// stale. An error from `work` ends the loop.
    pub(super) fn commit_draft<T>(
        &self,
        caller: &Caller,
        mut bookable: Option<Arc<BookableNodes>>,
        work: &mut dyn FnMut(&mut Draft) -> Result<T>,
    ) -> Result<Committed<T>> {
        let mut own_turn = None;
        let mut edits_held_back = None;
        let mut conflicts = 0;
        loop {
            let started = std::time::Instant::now();
            let mut draft = Draft::begin(&self.inputs, &self.ledger, &self.clock, caller, bookable)?;
            let reply = work(&mut draft).and_then(|reply| self.serve_waiting_list(&mut draft).map(|()| reply));
            // A search that was cut short found nothing, or not the best, so its result counts for nothing.
            caller.deadline.check()?;
            let mut proposal;
            (proposal, bookable) = draft.finish();
            conflicts += 1;
            // A refusal may be caused by a commit between two of the draft's reads, such as an earlier try of the same
            // request. So the draft is worked out again if its reads no longer hold.
            let is_doubtful = reply.as_ref().is_err_and(Error::is_refusal) && conflicts < MAX_CONFLICTS;
            if is_doubtful && !self.database.read(|tables| proposal.reads.still_holds(tables))? {
                continue;
            }
            let reply = reply?;
            if proposal.writes_nothing() {
                return Ok(Committed { reply, freed: Vec::new() });
            }
            // A card only seems free if its holder still knows it by another name. Then the holders are renamed in
            // place of this proposal, which is worked out again.
            let mut renames = match bookable.as_ref().filter(|_| proposal.takes_room()) {
                Some(bookable) => self.pending_renames(caller, bookable)?,
                None => None,
            };
            let is_quick = started.elapsed() < QUICK;
            let shared_turn = own_turn.is_none().then(|| self.turn.read());
            let outcome = self.commit(renames.as_mut().unwrap_or(&mut proposal), bookable.as_deref())?;
            drop(shared_turn);
            match outcome {
                Outcome::Committed if renames.is_some() => {}
                Outcome::Committed => return Ok(Committed { reply, freed: proposal.freed }),
                Outcome::Stale if is_quick || conflicts >= MAX_CONFLICTS => {
                    // If a conflict happens while we hold `turn` for writing, it comes from a writer that does not use
                    // that lock, such as another process. So we back off for a random time.
                    if own_turn.take().is_some() {
                        std::thread::sleep(
                            started.elapsed().min(QUICK).mul_f32(fastrand::f32() * conflicts.min(8) as f32),
                        );
                    }
                    own_turn = Some(self.turn.write());
                }
                Outcome::Stale => own_turn = None,
                Outcome::SourcesEdited => {
                    own_turn = None;
                    bookable = None;
                    if conflicts >= TRIES_BESIDE_EDITS {
                        edits_held_back.get_or_insert_with(|| self.sources.unlogged_editor());
                    }
                }
            }
        }
    }

    /// Commits a proposal. If the sources have been edited since `bookable` was built, the commit goes ahead only if
    /// the edits leave the proposal's nodes unchanged.
    fn commit(&self, proposal: &mut Proposal, bookable: Option<&BookableNodes>) -> Result<Outcome> {
        let held = proposal.changed_bookings().flat_map(|(_, after)| after.holdings());
        let chosen: FxHashSet<NodeKey> = held.map(|(_, allocation)| allocation.node.clone()).collect();
        let mut checked = bookable.filter(|_| !chosen.is_empty()).map(|bookable| bookable.snapshot.clone());
        loop {
            proposal.sources_position = checked.as_ref().map(|snapshot| snapshot.position);
            let outcome =
                self.ledger.commit(&self.database, &self.sources.head(), proposal, Present::of(&self.clock))?;
            let Some(earlier) = checked.filter(|_| outcome == Outcome::SourcesEdited) else { return Ok(outcome) };
            let latest = self.sources.snapshot()?;
            if changed_nodes(&earlier.store, &latest.store)
                .is_none_or(|nodes| nodes.keys().any(|it| chosen.contains(it)))
            {
                return Ok(Outcome::SourcesEdited);
            }
            checked = Some(latest);
        }
    }

    pub fn settings(&self) -> Result<Arc<Settings>> {
        self.inputs.settings(&mut ReadSet::default())
    }

    /// The nodes of the latest snapshot, as the configuration makes them bookable.
    pub fn bookable_nodes(&self, caller: &Caller) -> Result<Arc<BookableNodes>> {
        self.inputs.bookable_nodes(caller, self.settings()?)
    }

    /// A copy of the ledger as it is now.
    pub fn ledger(&self) -> Result<Ledger> {
        Ok(self.ledger.latest(&self.database, Present::of(&self.clock))?.ledger)
    }

    /// A booking or an offer as it is stored.
    pub fn booking_record(&self, id: &str) -> Result<BookingRecord> {
        self.database.read_one(|tables| tables.booking_record(id))?.ok_or_else(|| no_such_booking(id))
    }

    /// The booking or the offer with this id, or the dates of the series with it. There is at least one.
    pub fn records_called(&self, id: &str) -> Result<Vec<BookingRecord>> {
        let records = self.database.read_one(|tables| match tables.booking_record(id)? {
            Some(record) => Ok(vec![record]),
            None => tables.series_dates(id),
        })?;
        if records.is_empty() { Err(no_such_booking(id)) } else { Ok(records) }
    }

    /// The booking with this id. For a series, it is the date that is running or comes next, or else the last.
    pub fn current_date(&self, id: &str) -> Result<BookingRecord> {
        let mut records = self.records_called(id)?;
        let now = self.clock.now();
        let at = records.iter().position(|it| it.state(now).is_standing()).unwrap_or(records.len() - 1);
        Ok(records.swap_remove(at))
    }

    /// The zone for times that are written without an offset.
    pub fn zone(&self, caller: &Caller) -> Result<TimeZone> {
        Ok(caller.zone_or(&self.settings()?.controls.zone))
    }

    /// Reads a time that the caller wrote, if there is one.
    pub fn instant(&self, caller: &Caller, text: Option<&str>) -> Result<Option<Instant>> {
        text.map(|text| Instant::parse(text, &self.zone(caller)?, self.clock.now())).transpose()
    }

    /// Reads the period of a report on the past. A start such as `monday` means the last Monday. An end such as
    /// `friday` means the last Friday, unless that is not after the start. The start defaults to `earliest`.
    pub(super) fn past_period(
        &self,
        caller: &Caller,
        after: Option<&str>,
        before: Option<&str>,
        earliest: Instant,
    ) -> Result<Interval> {
        let now = self.clock.now();
        let past = |text: Option<&str>| {
            text.map(|text| Instant::parse_near(text, &self.zone(caller)?, now, Side::Before(now))).transpose()
        };
        let start = past(after)?;
        let end = past(before)?.filter(|end| Some(*end) > start).or(self.instant(caller, before)?);
        Ok(Interval { start: start.unwrap_or(earliest), end: end.unwrap_or(Instant::NEVER) })
    }

    /// Copies the current bookings, the balances, the outside reservations and the configuration into `copy`, so that a
    /// request there is answered as it would be here.
    pub fn copy_to(&self, caller: &Caller, copy: &Database) -> Result<()> {
        let now = self.clock.now();
        let clusters = self.database.read_one(|tables| tables.open_records::<ClusterRecord>())?;
        let (bookings, balances, reserved) = self.database.read(|tables| {
            Ok((
                tables.booking_records(Scope::from(now).with_forwarded())?,
                tables.balances()?,
                tables.open_records::<OutsideReservations>()?,
            ))
        })?;
        let settings = self.settings()?;
        let transaction = copy.write()?;
        let tables = transaction.tables();
        bookings.iter().try_for_each(|booking| tables.save(booking))?;
        for (account, amount) in balances {
            tables.post(&account, Posting { at: now, amount, booking: None, actor: caller.name().to_owned() })?;
        }
        reserved.iter().try_for_each(|record| tables.put(record))?;
        clusters.iter().try_for_each(|record| tables.put(record))?;
        settings.stored.iter().try_for_each(|stored| tables.set(CONFIGURATION, stored))?;
        transaction.commit()
    }
}
