//! Making offers. They are stored, so that they can be accepted by their ids, but they hold nothing.

use super::service::BookingService;
use super::warnings::warnings_about;
use crate::api::{Booking, BookingRequest, Caller, Offer, Offers};
use crate::base::diagnostic::{Code, Error, Result};
use crate::base::values::{Instant, Seconds};
use crate::planning::booking::{Change, RetryKey, Stage};
use crate::scheduler::{JobLimits, offer_limit};

/// An offer can still be accepted this long after its start.
const GRACE: Seconds = Seconds(15 * 60);

impl BookingService {
    /// Offers slots at this site that are free, the nearest to the request first. With a `key_prefix`, each offer gets
    /// a retry key made of that prefix and its id.
    pub fn offer(&self, caller: &Caller, request: &BookingRequest, key_prefix: Option<&str>) -> Result<Offers> {
        if request.is_for_book_alone() {
            let error = Error::new(Code::BadRequest, "`every` and `displace` go with `book`, and not with offers");
            return Err(error.with_help("to see what would be booked, add `dry_run`"));
        }
        let request = &*self.countered(request)?;
        let limit = offer_limit(request)?;
        self.with_job(caller, request, |draft, bookable, job| {
            let planner = draft.planner(bookable, &job.customer, "")?;
            let alternatives = planner.alternatives(job, limit)?;
            let mut refusal = alternatives.is_empty().then(|| planner.refusal(job, job.soft_limits()));
            let starts = alternatives.iter().map(|it| it.plan.span().start);
            let first_late = starts.filter(|start| *start >= job.wanted_start()).min();
            let from_wanted =
                JobLimits { starts: job.soft_limits().starts.onward(job.wanted_start()), ..job.soft_limits() };
            let delay = first_late.and_then(|start| planner.delay(job, from_wanted, start));
            let mut offers = Vec::new();
            for alternative in alternatives {
                let span = alternative.plan.span();
                let expires = (draft.now + draft.settings.controls.offer_life).min(span.start + GRACE).min(span.end);
                let mut booking = alternative.plan.booking_record(&alternative.job, Stage::Offered { expires });
                if let Err(error) = draft.check_limits(bookable, &booking, booking.cost) {
                    refusal.get_or_insert(error);
                } else if offers.len() < limit {
                    draft.give_id(&mut booking, Change::Offered, request)?;
                    let key = key_prefix.map(|prefix| format!("{prefix}{}", booking.id));
                    booking.retry = key.map(|key| RetryKey { key, request: String::new() });
                    draft.save(&booking);
                    let Booking { id, start, end, allocations, cost, refusal, .. } = draft.reply(&booking)?;
                    let distance = alternative.distance();
                    let gives_up = alternative.concessions.into_iter().map(|(words, _)| words).collect();
                    let mut warnings = warnings_about(bookable, &booking, draft.now);
                    warnings.extend(delay.clone().filter(|_| span.start > job.wanted_start()));
                    offers.push(Offer {
                        id,
                        start,
                        end,
                        expires: expires.timestamp(),
                        kind: alternative.kind,
                        distance,
                        gives_up,
                        cost,
                        allocations,
                        rank: alternative.job.rank_of(&booking),
                        refusal,
                        warnings,
                    });
                }
            }
            if let Some(refusal) = refusal.filter(|_| offers.is_empty()) {
                return Err(refusal);
            }
            draft.forget_reads();
            // Expired offers are kept for a day, so that a late caller hears "expired" and not "unknown". Nothing is
            // deleted under a replaced clock, because other callers may still see those offers as valid.
            if !self.clock.is_replaced() {
                draft.proposal.forget_before = Some(draft.now - Seconds::DAY);
            }
            let start = job.wanted_start().timestamp();
            Ok(Offers {
                goal: job.goal(),
                start,
                before: job.before.map(Instant::timestamp),
                offers,
                peers: Vec::new(),
            })
        })
    }
}
