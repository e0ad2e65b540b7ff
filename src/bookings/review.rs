//! Reviews bookings after nodes have changed. A booking that its nodes can no longer honour is moved, or else flagged.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use serde::{Deserialize, Serialize};

use super::draft::Draft;
use super::proposal::{CONFIGURATION, REVIEWED};
use super::replies::is_bound;
use super::service::{BookingService, Committed};
use crate::api::{AffectedBooking, Caller};
use crate::base::diagnostic::{Code, Error, Result};
use crate::base::values::{Interval, NodeKey, Position};
use crate::config::StoredSettings;
use crate::knowledge::catalog::FormerKeys;
use crate::matching::changed_nodes;
use crate::planning::booking::{BookingRecord, Change, Entry, Leg, Stage};
use crate::scheduler::{BookableNodes, Candidates, listed};
use crate::snapshot::Snapshot;
use crate::sources::{ChangeReply, Changed};
use crate::storage::{Record, Tables};

/// The most bookings that get a warning of their own in one reply. The rest are only counted.
const MAX_WARNINGS: usize = 20;
/// How many bookings are moved in one draft. A small draft seldom goes stale.
const MOVES_AT_ONCE: usize = 32;
/// If room comes free on more nodes than this, every flagged booking is tried again. That costs less than finding out
/// which of them could use one of the nodes.
const MAX_NODES_TO_ASK_ABOUT: usize = 256;

/// Which bookings a review checks.
pub enum Suspects {
    All,
    /// The bookings on these nodes, and the flagged bookings that could move there.
    OnNodes(Vec<NodeKey>),
    /// The flagged bookings that could use room which has come free on these nodes at these times.
    WaitingFor(Vec<(NodeKey, Interval)>),
}

impl BookingService {
    /// Checks the bookings against a change to the sources, and warns in its reply of each that was moved or flagged.
    pub fn follow<T: ChangeReply>(&self, caller: &Caller, Changed { mut reply, before, trial }: Changed<T>) -> T {
        if let Some(other) = before.as_ref().or(trial.as_ref())
            && let Ok(latest) = self.sources.snapshot()
        {
            let (old, new) = if trial.is_some() { (&latest, other) } else { (other, &latest) };
            reply.warn(self.orphaned_policies(&old.store, &new.store));
        }
        match (trial.map(|snapshot| self.foresee(caller, snapshot)), reply.consequences()) {
            (Some(Ok(affected)), Some(consequences)) => consequences.bookings = affected,
            (Some(Err(error)), _) => reply.warn(vec![error.about("what would become of the bookings is not known")]),
            _ => {}
        }
        if let Some(before) = before {
            // The change to the sources is already committed, so a failed review is only a warning. A later review will
            // finish the work.
            let outcome = self.follow_keys(caller, &before).and_then(|()| self.review_edits(caller, Some(&before)));
            reply.warn(outcome.map_or_else(|error| vec![error], |told| warnings_of(&told)));
        }
        reply
    }

    /// Returns the bookings that a review would move or flag if `snapshot` were the latest. Nothing is changed.
    fn foresee(&self, caller: &Caller, snapshot: Arc<Snapshot>) -> Result<Vec<AffectedBooking>> {
        let mut draft = self.draft(caller)?;
        if draft.ledger.standing().next().is_none() {
            return Ok(Vec::new());
        }

        let matcher = Arc::new(self.inputs.matcher.separate());
        draft.assume(Arc::new(BookableNodes::of(caller, matcher, snapshot, draft.settings.clone())));
        let before = draft.ledger.clone();
        let (_, broken) = draft.find_broken(&Suspects::All)?;
        let told = draft.move_or_flag(&broken)?;
        caller.deadline.check()?;
        let affected = told.iter().filter_map(|booking| {
            let cause = broken.iter().find(|it| it.id == booking.id)?.cause.clone();
            let moves_to =
                before.get(&booking.id).filter(|_| booking.problem.is_none()).map(|old| new_place(old, booking));
            Some(AffectedBooking { id: booking.id.clone(), owner: booking.customer.name.clone(), cause, moves_to })
        });
        Ok(affected.collect())
    }

    /// Renames the nodes of outside reservations, if some node has got another key since `before`.
    fn follow_keys(&self, caller: &Caller, before: &Snapshot) -> Result<()> {
        let store = &self.sources.snapshot()?.store;
        let former_keys = FormerKeys::of(store);
        if former_keys.differ_from(FormerKeys::of(&before.store)) {
            self.rename_reserved(caller, former_keys)
        } else {
            Ok(())
        }
    }

    /// Whether the sources or the configuration have changed since the standing bookings were checked.
    pub fn is_review_due(&self) -> Result<bool> {
        let head = self.sources.head();
        self.database.read(|tables| {
            Ok(tables.setting(REVIEWED)? != Some(head.position(tables)?)
                && tables.has_bookings_after(self.clock.now())?)
        })
    }

    /// Finishes the review of a change whose process died, unless a review is under way in this process.
    pub fn review_if_due(&self, caller: &Caller) -> Result<()> {
        if !self.reviewed.is_locked() && self.is_review_due()? {
            self.review_edits(caller, None)?;
        }
        Ok(())
    }

    /// Stops this process from moving bookings, because it sees a node that no other process does.
    pub fn note_private_node(&self) {
        self.has_private_node.store(true, Ordering::Relaxed);
    }

    pub fn has_private_node(&self) -> bool {
        self.has_private_node.load(Ordering::Relaxed)
    }

    /// Checks the bookings on the nodes that have changed since the last review, or all bookings if the snapshot that
    /// the last review saw is no longer in memory. `before` is the snapshot from just before an edit, if the caller has
    /// it. Returns the bookings whose owners are notified.
    pub fn review_edits(&self, caller: &Caller, before: Option<&Snapshot>) -> Result<Vec<BookingRecord>> {
        let mut reviewed = self.reviewed.lock();
        let latest = self.sources.snapshot()?;
        self.inputs.drop_outdated_bookable(&latest);
        let cached = reviewed.take();
        if self.has_private_node() || !self.database.read_one(|tables| tables.has_bookings_after(self.clock.now()))? {
            return Ok(Vec::new());
        }
        let marker = self.database.read_one(|tables| tables.setting::<Position>(REVIEWED))?;
        let settings = self.settings()?;
        let known =
            [Some(&*latest), before].into_iter().flatten().map(|it| (it.position, it.store.clone())).chain(cached);
        let checked = known.into_iter().find(|(position, _)| Some(*position) == marker);
        let since_review = checked.and_then(|(_, store)| changed_nodes(&store, &latest.store));
        // If an edit undoes the previous one, the nodes look the same as at the last review, yet bookings may have been
        // made between the two edits. So the nodes that changed since `before` are checked too.
        let since_before = before
            .filter(|it| Some(it.position) != marker)
            .map_or(Some(Default::default()), |it| changed_nodes(&it.store, &latest.store));
        let told = match since_review.zip(since_before) {
            Some((some, more)) if some.is_empty() && more.is_empty() => Vec::new(),
            Some((some, more)) => {
                self.review(caller, &Suspects::OnNodes(some.into_keys().chain(more.into_keys()).collect()))?
            }
            None => self.review(caller, &Suspects::All)?,
        };
        if marker != Some(latest.position) {
            let transaction = self.database.write()?;
            let tables = transaction.tables();
            // The marker is moved only if it and the configuration are unchanged, because a change that came during
            // this review still needs a review of its own.
            if tables.setting(REVIEWED)? == marker && tables.setting(CONFIGURATION)? == settings.stored {
                tables.set(REVIEWED, &latest.position)?;
            }
            transaction.commit()?;
        }
        *reviewed = Some((latest.position, latest.store.clone()));
        Ok(told)
    }

    /// Offers the room that a change has freed to the flagged bookings, and returns the change's reply.
    pub fn offer_freed_room<T>(&self, caller: &Caller, Committed { reply, mut freed }: Committed<T>) -> T {
        freed.retain(|(_, interval)| interval.end > self.clock.now());
        self.times_freed.fetch_add(usize::from(!freed.is_empty()), Ordering::SeqCst);
        let is_wanted = || self.ledger().is_ok_and(|ledger| ledger.flagged().next().is_some());
        if !freed.is_empty()
            && is_wanted()
            && let Err(error) = self.review(caller, &Suspects::WaitingFor(freed))
        {
            tracing::warn!("flagged bookings could not be moved: {error}");
        }
        reply
    }

    /// Checks the suspects, and moves or flags those that cannot stay. Waiting bookings then move up, if the nodes
    /// have room for them. Returns the bookings that were moved, flagged or restored.
    pub fn review(&self, caller: &Caller, suspects: &Suspects) -> Result<Vec<BookingRecord>> {
        if self.has_private_node() {
            return Ok(Vec::new());
        }
        let caller = &caller.detached();
        let bookable = self.bookable_nodes(caller)?;
        let (mut told, broken) =
            self.commit_draft(caller, Some(bookable.clone()), &mut |draft| draft.find_broken(suspects))?.reply;
        for some in broken.chunks(MOVES_AT_ONCE) {
            let move_or_flag =
                || self.commit_draft(caller, Some(bookable.clone()), &mut |draft| draft.move_or_flag(some));
            let times_freed = self.times_freed.load(Ordering::SeqCst);
            told.extend(move_or_flag()?.reply);
            // Another request that freed room meanwhile may have looked for flagged bookings before these ones were
            // flagged, so they are tried again.
            if self.times_freed.load(Ordering::SeqCst) != times_freed {
                told.extend(move_or_flag()?.reply);
            }
        }
        let changed_nodes = match suspects {
            Suspects::All => None,
            Suspects::OnNodes(nodes) => Some(nodes),
            // The change that freed this room has offered it to the waiting list.
            Suspects::WaitingFor(_) => return Ok(told),
        };
        if !self.ledger()?.waiting().is_empty() {
            self.commit_draft(caller, Some(bookable), &mut |draft| draft.move_up_on(changed_nodes))?;
        }
        Ok(told)
    }

    /// Commits `write`, which takes room from bookings, and then reviews the suspects that it returns. Until that
    /// review ends, the database marks a review as due, so that another process does it if this one dies.
    pub fn write_and_review(&self, caller: &Caller, write: impl FnOnce(Tables<'_>) -> Result<Suspects>) -> Result<()> {
        let _reviewing = self.reviewed.lock();
        let transaction = self.database.write()?;
        let marker = transaction.tables().setting::<Position>(REVIEWED)?;
        let configuration = transaction.tables().setting::<StoredSettings>(CONFIGURATION)?;
        let suspects = write(transaction.tables())?;
        transaction.tables().unset(REVIEWED)?;
        transaction.commit()?;

        self.review(caller, &suspects)?;

        let Some(marker) = marker else { return Ok(()) };
        let transaction = self.database.write()?;
        let tables = transaction.tables();
        if tables.setting::<Position>(REVIEWED)?.is_none() && tables.setting(CONFIGURATION)? == configuration {
            tables.set(REVIEWED, &marker)?;
        }
        transaction.commit()
    }
}

/// A warning for each booking that a review has moved or flagged.
fn warnings_of(told: &[BookingRecord]) -> Vec<Error> {
    let warning = |booking: &BookingRecord| {
        let Entry { change, note, .. } = booking.history.last().filter(|it| it.change != Change::Restored)?;
        let message =
            format!("the booking `{}` of {} is {change}: {}", booking.id, booking.customer.name, note.as_deref()?);
        Some(Error::new(Code::Unavailable, message))
    };
    let mut warnings: Vec<_> = told.iter().filter_map(warning).collect();
    if warnings.len() > MAX_WARNINGS {
        let others = warnings.drain(MAX_WARNINGS..).count();
        warnings.push(Error::new(Code::Unavailable, format!("and {others} more, which the history lists")));
    }
    warnings
}

/// Names the nodes that a booking has moved to, or its cards if it has kept its nodes.
pub(super) fn new_place(before: &BookingRecord, after: &BookingRecord) -> String {
    let [old, new] = [before, after].map(|it| Vec::from_iter(it.holdings().map(|(_, allocation)| &allocation.node)));
    let cards: Vec<_> =
        after.legs.iter().flat_map(|leg| &leg.allocations).flat_map(|it| &it.gpus).map(|it| &**it).collect();
    if old == new && new.len() == 1 && !cards.is_empty() {
        format!("{} of {}", cards.join(", "), new[0])
    } else {
        listed(&new)
    }
}

/// A booking that cannot stay where it is.
pub struct Broken {
    id: String,
    cause: String,
}

impl Draft {
    /// A flagged booking as it is once all is well again. Its time to be claimed starts anew.
    pub(super) fn without_problem(&self, booking: BookingRecord) -> BookingRecord {
        let within = self.settings.controls.claim_within.filter(|_| booking.stage == Stage::Accepted);
        let claim_by = within.map(|within| booking.span().start.max(self.now) + within);
        BookingRecord { problem: None, claim_by, ..booking }
    }

    /// Takes the flag off the suspects that fit again. Returns two lists: the bookings that were restored in this way,
    /// and the suspects that cannot stay where they are, with the hardest to move first.
    pub fn find_broken(&mut self, suspects: &Suspects) -> Result<(Vec<BookingRecord>, Vec<Broken>)> {
        let bookable = &*self.bookable_nodes()?;
        let mut suspects = self.suspects(bookable, suspects);
        suspects.retain(|it| it.state(self.now).is_standing());
        // Where a node has shrunk, running bookings keep their place first, and then the oldest ones.
        suspects.sort_by_cached_key(|it| {
            (it.span().start > self.now, it.history.first().map(|it| it.at), it.span().start, it.id.clone())
        });
        suspects.dedup_by(|a, b| a.id == b.id);
        let suspects: Vec<_> = suspects.iter().filter_map(|booking| self.rename(bookable, &booking.id)).collect();
        let mut sound = self.ledger.calendar().clone();
        suspects.iter().for_each(|booking| booking.remove_from(&mut sound));
        let mut restored = Vec::new();
        let mut broken = Vec::new();
        for booking in suspects {
            match self.scheduler(bookable).check_room(&sound, &booking) {
                Err(_) if self.is_on_private_node(bookable, &booking)? => {}
                Err(error) => broken.push((booking, error.message().to_owned())),
                Ok(()) => {
                    booking.add_to(&mut sound);
                    if booking.problem.is_some() {
                        restored.push(self.tell(
                            self.without_problem(BookingRecord::clone(&booking)),
                            Change::Restored,
                            None,
                        ));
                    }
                }
            }
        }
        let candidate_count = |leg: &Leg| {
            bookable.candidates(&self.caller, &leg.resources).map_or(0, |candidates| candidates.members.len())
        };
        broken.sort_by_cached_key(|(booking, _)| booking.legs.iter().map(candidate_count).min());
        Ok((restored, broken.into_iter().map(|(booking, cause)| Broken { id: booking.id.clone(), cause }).collect()))
    }

    /// Moves each booking to other nodes, or else flags it. Returns the bookings whose owners are notified.
    pub fn move_or_flag(&mut self, broken: &[Broken]) -> Result<Vec<BookingRecord>> {
        let bookable = &*self.bookable_nodes()?;
        let mut told = Vec::new();
        for Broken { id, cause } in broken {
            let Some(booking) = self.ledger.get(id).filter(|it| it.state(self.now).is_standing()).cloned() else {
                continue;
            };
            let calendar = self.ledger.calendar_without(id);
            let scheduler = self.scheduler(bookable);
            // The node may have come back, or another process may have moved the booking, since it was found broken.
            if booking.problem.is_none() && scheduler.check_room(&calendar, &booking).is_ok() {
                continue;
            }
            match scheduler.elsewhere(&calendar, &booking) {
                Some(moved) if !is_bound(&moved, self.now) && booking.problem.is_none() => {
                    self.place(bookable, &moved)?
                }
                Some(mut moved) => {
                    let place = new_place(&booking, &moved);
                    let note = is_bound(&moved, self.now).then(|| format!("{cause}, so it is now on {place}"));
                    moved.history.push(Entry { at: self.now, change: Change::Moved, by: None, note });
                    self.place(bookable, &moved)?;
                    told.push(moved);
                }
                None if booking.problem.as_ref() == Some(cause) => {}
                None => {
                    // Its use may not be possible, or may not be seen, so it does not lapse for want of a claim.
                    let flagged = BookingRecord {
                        problem: Some(cause.clone()),
                        claim_by: None,
                        ..BookingRecord::clone(&booking)
                    };
                    told.push(self.tell(flagged, Change::Flagged, Some(cause.clone())));
                }
            }
        }
        Ok(told)
    }

    /// Returns the bookings to check, unsorted and possibly with duplicates.
    fn suspects(&self, bookable: &BookableNodes, suspects: &Suspects) -> Vec<Arc<BookingRecord>> {
        match suspects {
            Suspects::All => self.ledger.standing().cloned().collect(),
            Suspects::OnNodes(nodes) => {
                let always: Vec<_> = nodes.iter().map(|node| (node.clone(), Interval::onward(self.now))).collect();
                let on_nodes = nodes.iter().flat_map(|node| self.ledger.on_node(node)).cloned();
                on_nodes.chain(self.flagged_waiting_for(bookable, &always)).collect()
            }
            Suspects::WaitingFor(freed) => self.flagged_waiting_for(bookable, freed),
        }
    }

    /// Returns the flagged bookings that could use some of `room`: those with a leg that overlaps one of its intervals,
    /// and is on that interval's node or could move there. If `room` is very long, it returns all flagged bookings.
    pub fn flagged_waiting_for(
        &self,
        bookable: &BookableNodes,
        room: &[(NodeKey, Interval)],
    ) -> Vec<Arc<BookingRecord>> {
        let could_use = |leg: &Leg| {
            let mut nodes =
                room.iter().filter(|(_, interval)| interval.overlaps(leg.interval)).map(|(node, _)| node).peekable();
            let candidates = nodes.peek().and_then(|_| bookable.candidates(&self.caller, &leg.resources).ok());
            nodes.any(|node| {
                let is_candidate = |candidates: &Arc<Candidates>| {
                    candidates.member(node).is_some_and(|it| candidates.need(bookable, it).is_ok())
                };
                leg.allocations.iter().any(|allocation| allocation.node == *node)
                    || candidates.as_ref().is_some_and(is_candidate)
            })
        };
        let is_waiting =
            |it: &&Arc<BookingRecord>| room.len() > MAX_NODES_TO_ASK_ABOUT || it.legs.iter().any(could_use);
        self.ledger.flagged().filter(is_waiting).cloned().collect()
    }

    /// Whether the booking is for a run in the foreground, on a machine that only the run's own process knows.
    fn is_on_private_node(&self, bookable: &BookableNodes, booking: &BookingRecord) -> Result<bool> {
        let Some(id) = &booking.run else { return Ok(false) };
        let is_foreground =
            self.read_unrecorded(|tables| tables.record::<RunPlace>(id))?.is_some_and(|run| run.worker.is_some());
        Ok(is_foreground && booking.holdings().all(|(_, allocation)| bookable.node(&allocation.node).is_none()))
    }
}

/// The part of a stored run that says where it runs. It is only ever read.
#[derive(Serialize, Deserialize)]
struct RunPlace {
    id: String,
    /// The one worker that may take the run, if it is in the foreground.
    worker: Option<String>,
}

impl Record for RunPlace {
    const KIND: &str = "run";

    fn id(&self) -> String {
        self.id.clone()
    }
}
