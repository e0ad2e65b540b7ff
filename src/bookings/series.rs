//! Books a series under one id. Each of its dates is a booking of its own, so it is claimed, moved and enforced alone.

use rustc_hash::FxHashSet;
use serde_json::json;

use super::displacement::Displacements;
use super::draft::Draft;
use super::service::BookingService;
use crate::api::{Booking, BookingRequest, Caller, CancelDateRequest};
use crate::base::diagnostic::{Code, Error, Result, bad};
use crate::base::values::{Instant, NodeKey};
use crate::planning::Repetition;
use crate::planning::booking::{BookingRecord, Change, RetryKey, Stage};
use crate::scheduler::{BookableNodes, Choice, Job};

const MAX_DATES: usize = 400;

impl BookingService {
    /// Cancels the date of a series that starts on the given day, and returns that date.
    pub fn cancel_date(&self, caller: &Caller, id: &str, request: &CancelDateRequest) -> Result<Booking> {
        let zone = self.zone(caller)?;
        let day_of = |time: Instant| zone.to_datetime(time.timestamp()).date();
        let day = day_of(Instant::parse(&request.date, &zone, self.clock.now())?);
        let dates = self.records_called(id)?;
        let Some(date) = dates.iter().find(|date| day_of(date.span().start) == day) else {
            let error = Error::new(Code::NotFound, format!("`{id}` has no date on {day}"));
            return Err(error.with_command_help(format!("`gridmatch show {id}` lists its dates")));
        };
        if request.with_jobs { self.cancel_with_jobs(caller, &date.id) } else { self.cancel(caller, &date.id) }
    }
}

impl Draft {
    /// Books each date of a series, or the one date of a request that is no series, over others if the request says so.
    pub(super) fn book_dates(
        &mut self,
        bookable: &BookableNodes,
        job: &Job,
        request: &BookingRequest,
        mut retry: Option<RetryKey>,
    ) -> Result<Booking> {
        if job.is_workflow() {
            return bad("a workflow cannot be booked as a series, or over others");
        }
        let id = self.new_id()?;
        let mut displacements = request.displace.then(Displacements::default);
        let mut dates = Vec::<BookingRecord>::new();
        let mut refusals = Vec::new();
        let mut warnings = Vec::new();
        for (number, start) in (1..).zip(self.starts_of_dates(bookable, job, request)?) {
            let date = Job { at: Some(start), ..job.clone() };
            let usual_nodes = dates.last().iter().flat_map(|it| it.holdings()).map(|(_, it)| it.node.clone()).collect();
            let mut booking = match self.find_date(bookable, &date, &usual_nodes, displacements.as_mut()) {
                Ok(booking) => booking,
                Err(error) if error.is_refusal() && request.every.is_some() => {
                    let error = error.about(format!("date {number}, from {start}")).with_times([start]);
                    if !request.skip {
                        return Err(error
                            .with_command_help("nothing was booked; `--skip` leaves out the dates that do not fit")
                            .with_alternative("Leave out the dates that do not fit", json!({ "skip": true })));
                    }
                    refusals.push(error);
                    continue;
                }
                Err(error) => return Err(error),
            };
            booking.id = if request.every.is_some() { format!("{id}.{number}") } else { id.clone() };
            booking.retry = retry.take();
            self.note(&mut booking, Change::Accepted, None);
            let reply = self.hold_or_accept(bookable, booking, false)?;
            if dates.is_empty() {
                warnings = reply.warnings;
            }
            dates.push(self.find(&reply.id)?);
        }
        let Some(mut reply) = self.replies(false)?.booking_or_series(&id, &dates) else {
            return Err(refusals.swap_remove(0).about("no date can be booked"));
        };
        if job.max_cost.is_some_and(|most| reply.cost as f64 > most) {
            let message =
                format!("the dates would cost {} credits in all, which is over the request's limit", reply.cost);
            return Err(Error::new(Code::NoSlot, message));
        }
        reply.warnings =
            refusals.iter().map(|refusal| format!("skipped {}", refusal.message())).chain(warnings).collect();
        if let Some(displacements) = displacements {
            reply.displaced = self.make_amends(bookable, displacements, &id)?;
        }
        Ok(reply)
    }

    /// The wanted start or else the earliest, and the same local time on each further date.
    fn starts_of_dates(&self, bookable: &BookableNodes, job: &Job, request: &BookingRequest) -> Result<Vec<Instant>> {
        let Some((every, times)) = request.every.as_ref().zip(request.times) else {
            return Ok(vec![job.wanted_start()]);
        };
        if !(1..=MAX_DATES).contains(&times) {
            return bad(format!("a series has from 1 to {MAX_DATES} dates"));
        }
        let Some(repetition) = Repetition::parse(every, self.caller.zone_or(&self.settings.controls.zone)) else {
            return bad(format!(
                "`every` is `day`, `week` or a number of either, such as `2 weeks`, and not `{every}`"
            ));
        };
        if job.length() > repetition.period() {
            return bad(format!("dates of {} would overlap if they came every {}", job.length(), repetition.period()));
        }
        let is_fixed = job.at.is_some() || request.displace;
        let first = if is_fixed { job.wanted_start() } else { self.find_slot(bookable, job)?.0.span().start };
        let starts = (0..times as i64).map(|count| repetition.after(first, count)).collect::<Option<_>>();
        starts.ok_or_else(|| Error::new(Code::NoSlot, "it would end after the year 9999"))
    }

    /// Finds one date's slot, on its usual nodes if they are free, and makes room for it. A refusal changes nothing.
    fn find_date(
        &mut self,
        bookable: &BookableNodes,
        job: &Job,
        usual_nodes: &FxHashSet<NodeKey>,
        displacements: Option<&mut Displacements>,
    ) -> Result<BookingRecord> {
        let planner = self.planner(bookable, &job.customer, "")?;
        let limits = job.firm_limits();
        let choice = if usual_nodes.is_empty() { Choice::Best } else { Choice::Preferring(usual_nodes) };
        let beside_others = planner.plan(job, limits, choice).map(|plan| (plan, Vec::new()));
        let found = beside_others.or_else(|| displacements.as_ref().and_then(|_| planner.over_others(job)));
        let (plan, in_the_way) = found.ok_or_else(|| {
            let own = format!("{}'s own bookings, maintenance and outside jobs are not displaced", job.customer.name);
            planner.refusal(job, limits).with_notes(displacements.is_some().then_some(own))
        })?;
        let booking = plan.booking_record(job, Stage::Accepted);
        self.check_limits(bookable, &booking, booking.cost)?;
        plan.swapped.iter().try_for_each(|moved| self.place(bookable, moved))?;
        if let Some(displacements) = displacements {
            self.displace(bookable, &booking, &in_the_way, displacements)?;
        }
        Ok(booking)
    }
}
