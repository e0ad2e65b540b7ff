//! Books many requests that compete for nodes, and commits them as one change.

use super::book::retry_key;
use super::draft::Draft;
use super::service::BookingService;
use crate::api::{Batch, BatchOutcome, BatchRequest, Booking, BookingRequest, Caller};
use crate::base::diagnostic::{Code, Error, Result};
use crate::planning::booking::BookingRecord;
use crate::scheduler::{BookableNodes, Job};

const MAX_BATCH: usize = 1_000;
/// The most candidate nodes that a batch keeps in memory, over all its jobs. The requests beyond that are matched again
/// when their turn comes.
const MAX_KEPT_CANDIDATES: usize = 500_000;

/// One request of a batch, after its goals have been matched.
struct BatchEntry {
    /// The request's position in the batch.
    position: usize,
    /// The request's job, or its refusal. The job is `None` if it was dropped to save memory.
    job: Result<Option<Job>>,
}

impl BookingService {
    /// Books each request that fits, starting with those that have the fewest other options.
    pub fn book_all(&self, caller: &Caller, BatchRequest { requests }: &BatchRequest) -> Result<Batch> {
        let is_unfit = |request: &BookingRequest| {
            request.counter.is_some() || request.federated || request.dry_run || request.is_for_book_alone()
        };
        if requests.len() > MAX_BATCH || requests.iter().any(is_unfit) {
            let message = format!(
                "a batch has at most {MAX_BATCH} requests, and none with `counter`, `federated`, `dry_run`, `every` or `displace`"
            );
            return Err(Error::new(Code::BadRequest, message));
        }
        // If a draft goes stale, the next one keeps the slots that are still free, and so has less to search.
        let mut slots: Vec<Option<BookingRecord>> = vec![None; requests.len()];
        let mut slots_found_under = None;
        self.plan(
            caller,
            |caller, bookable| self.read_batch(caller, bookable, requests),
            |draft, bookable, entries| {
                // The kept slots are dropped if the sources or the configuration have changed since they were found,
                // because prices and limits may have changed too.
                let terms = Some((bookable.snapshot.position, bookable.settings.stored.clone()));
                if slots_found_under != terms {
                    slots.fill(None);
                    slots_found_under = terms;
                }
                let mut outcomes: Vec<Option<Result<Booking>>> = vec![None; requests.len()];
                for BatchEntry { position, .. } in entries {
                    let is_free = |slot: &BookingRecord| {
                        draft.scheduler(bookable).check_room(draft.ledger.calendar(), slot).is_ok()
                    };
                    if let Some(slot) = slots[*position].clone().filter(is_free) {
                        outcomes[*position] =
                            Some(take(draft, bookable, &requests[*position], |_| Ok((slot, Vec::new()))));
                    }
                }
                for BatchEntry { position, job } in entries {
                    draft.caller.deadline.check()?;
                    let request = &requests[*position];
                    let find_slot = |draft: &Draft| {
                        let job =
                            job.clone()?.map_or_else(|| Job::read(&draft.caller, bookable, request, draft.now), Ok)?;
                        let (slot, swapped) = draft.find_slot(bookable, &job.as_of(draft.now))?;
                        slots[*position] = Some(slot.clone());
                        Ok((slot, swapped))
                    };
                    if outcomes[*position].is_none() {
                        outcomes[*position] = Some(take(draft, bookable, request, find_slot));
                    }
                }
                let outcomes = outcomes.into_iter().flatten().map(|outcome| match outcome {
                    Ok(booking) => Ok(BatchOutcome { booking: Some(booking), error: None }),
                    // These errors may come after a write to the draft, so they fail the whole batch. A refusal comes
                    // before any write, so the rest of the batch can go on.
                    Err(error) if !error.is_definite() || error.code() == Code::TooLarge => Err(error),
                    Err(error) => Ok(BatchOutcome { booking: None, error: Some(error) }),
                });
                Ok(Batch { outcomes: outcomes.collect::<Result<_>>()? })
            },
        )
    }

    /// Matches each request's goals, and puts the requests into the order in which to book them.
    fn read_batch(
        &self,
        caller: &Caller,
        bookable: &BookableNodes,
        requests: &[BookingRequest],
    ) -> Result<Vec<BatchEntry>> {
        let now = self.clock.now();
        let mut entries = Vec::new();
        let mut candidates = 0;
        for (position, request) in requests.iter().enumerate() {
            let job = Job::read(caller, bookable, request, now);
            caller.deadline.check()?;
            // A mistake in one request fails the whole batch, so that sending the corrected batch books nothing twice.
            if let Some(error) = job.as_ref().err().filter(|error| !error.is_refusal()) {
                return Err(error.clone().about(format!("request {}", position + 1)));
            }
            let freedom = job.as_ref().ok().map(Job::freedom);
            candidates +=
                job.iter().flat_map(|job| &job.tasks).map(|task| task.candidates.members.len()).sum::<usize>();
            let job = job.map(|job| (candidates <= MAX_KEPT_CANDIDATES).then_some(job));
            entries.push((freedom, BatchEntry { position, job }));
        }
        entries.sort_by_key(|(freedom, _)| *freedom);
        Ok(entries.into_iter().map(|(_, entry)| entry).collect())
    }
}

/// Books the slot that `find_slot` gives, unless the request's retry key shows that it has been booked already.
fn take(
    draft: &mut Draft,
    bookable: &BookableNodes,
    request: &BookingRequest,
    find_slot: impl FnOnce(&Draft) -> Result<(BookingRecord, Vec<BookingRecord>)>,
) -> Result<Booking> {
    let retry = retry_key(request)?;
    if let Some(earlier) = draft.earlier_try(draft.caller.owner_of(request)?, retry.as_ref())? {
        return draft.reply(&earlier);
    }
    let (slot, swapped) = find_slot(draft)?;
    draft.take_slot(bookable, BookingRecord { retry, ..slot }, &swapped, request)
}
