//! A booking request after parsing and matching: the nodes that it could use, and its limits.

use super::bookable::BookableNodes;
use super::steps::Steps;
use super::task::{MAX_TASKS, Task};
use crate::api::{BookingRequest, Caller, Degree, checked_note};
use crate::base::diagnostic::{Code, Error, Result, bad};
use crate::base::values::{Dimension, Instant, Quantity, Seconds, Side};
use crate::knowledge::catalog::Subject;
use crate::planning::booking::{BookingRecord, Class, Customer, ResourceRequest};
use crate::planning::{Flexibility, Speedup, Window};

#[derive(Clone)]
pub struct Job {
    /// The job's tasks, of which there is at least one. Several tasks are either the steps of a workflow, or run at one
    /// time on distinct nodes.
    pub tasks: Vec<Task>,
    pub customer: Customer,
    /// The start that is wanted, if it is not simply the earliest.
    pub at: Option<Instant>,
    pub earliest: Instant,
    pub before: Option<Instant>,
    pub max_cost: Option<f64>,
    pub flex: Flexibility,
    /// Whether the client wants the lowest price. If so, and there is no `max_cost`, an offer that costs more than the
    /// cheapest counts as further from the request.
    pub is_thrifty: bool,
    pub speedup: Option<Speedup>,
    pub is_open: bool,
    pub note: Option<String>,
    /// Whether the members of the client's project may use the booking too.
    pub is_shared: bool,
    /// Whether the booking is to move up when an earlier slot comes free.
    pub waits: bool,
}

/// What a plan has to keep to.
#[derive(Clone, Copy)]
pub struct JobLimits {
    pub starts: Window,
    pub finish_by: Instant,
    pub max_cost: Option<f64>,
}

/// The times of a request, as instants.
pub struct Times {
    pub at: Option<Instant>,
    pub after: Option<Instant>,
    pub before: Option<Instant>,
    pub until: Option<Instant>,
}

/// Parses the request's times. An end such as `friday` or `9:00` is the first one after the start.
pub fn times(request: &BookingRequest, zone: &jiff::tz::TimeZone, now: Instant) -> Result<Times> {
    let start = |text: &Option<String>| text.as_deref().map(|it| Instant::parse(it, zone, now)).transpose();
    let at = start(&request.at)?;
    let after = start(&request.after)?;
    let side = Side::After(after.or(at).map_or(now, |from| from.max(now)));
    let end = |text: &Option<String>| text.as_deref().map(|it| Instant::parse_near(it, zone, now, side)).transpose();
    Ok(Times { at, after, before: end(&request.before)?, until: end(&request.until)? })
}

/// Returns the request with the duration from `start` to `end` in place of its `until`.
fn lasting_until(request: &BookingRequest, start: Instant, end: Instant) -> Result<BookingRequest> {
    if !request.duration.trim().is_empty() {
        return bad("give either a duration or `until`");
    }
    if request.workflow.is_some() {
        return bad("a workflow's steps have durations of their own, so it takes `before` and not `until`");
    }
    if end <= start {
        let message = format!("the end, {end}, is not after the start, {start}");
        return Err(Error::new(Code::BadValue, message).with_times([end, start]));
    }
    Ok(BookingRequest { duration: format!("{}s", (end - start).0), until: None, ..request.clone() })
}

impl Job {
    /// For each expression by which the job ranks nodes, the lowest value among the nodes of its booking.
    pub fn rank_of(&self, booking: &BookingRecord) -> Vec<Option<f64>> {
        let candidates = &self.tasks[0].candidates;
        let resolved = &candidates.resolved;
        if resolved.keys.is_empty() {
            return Vec::new();
        }
        let members = booking.legs[0].allocations.iter().filter_map(|allocation| candidates.member(&allocation.node));
        let nodes: Vec<_> = members.map(|member| member.id).collect();
        let ranking = resolved.matcher().rank(&resolved.goal, &resolved.keys, Degree::Exact, usize::MAX);
        let booked: Vec<_> =
            ranking.candidates.iter().filter(|it| nodes.contains(&ranking.population.id(it.row))).collect();
        let lowest = |key: usize| booked.iter().map(|it| it.ranks[key]).reduce(f64::min).filter(|it| it.is_finite());
        (0..resolved.keys.len()).map(lowest).collect()
    }

    /// Checks a booking request, parses its times and matches its goals.
    pub fn read(caller: &Caller, bookable: &BookableNodes, request: &BookingRequest, now: Instant) -> Result<Self> {
        request.check_flags()?;
        let Times { mut at, mut after, before, until } =
            times(request, &caller.zone_or(&bookable.settings.controls.zone), now)?;
        let lasting = until
            .map(|end| lasting_until(request, *at.get_or_insert(after.unwrap_or(now).max(now)), end))
            .transpose()?;
        let request = lasting.as_ref().unwrap_or(request);
        if let Some(at) = at.filter(|at| *at < now) {
            return Err(Error::new(Code::BadValue, format!("the start, {at}, is in the past: it is now {now}"))
                .with_times([at, now]));
        }
        // A request that waits takes the first slot from the start that it wants, and moves up towards that.
        if request.wait {
            after = after.max(at.take());
        }
        let BookingRequest { flex_start, flex_end, flex_cost, max_cost, .. } = *request;
        if flex_start.max(flex_end).max(flex_cost) > Some(10) {
            return bad("a flexibility is from 0 to 10");
        }
        if max_cost.is_some_and(|cost| cost.is_nan() || cost < 0.0) {
            return bad("a cost is not below zero");
        }
        let customer =
            bookable.settings.controls.customer(caller.owner_of(request)?, request.project.as_deref(), flex_cost)?;
        if request.share {
            bookable.settings.controls.check_can_share(&customer)?;
        }
        let start = flex_start.unwrap_or(Flexibility::MIDDLING);
        let end = flex_end.unwrap_or(0);
        let job = Self {
            tasks: tasks(caller, bookable, request)?,
            is_thrifty: flex_cost.is_some() || customer.class == Class::Economy,
            customer,
            at,
            earliest: after.map_or(now, |after| after.max(now)),
            before,
            max_cost,
            flex: Flexibility { start, end, cost: flex_cost.unwrap_or(0) },
            speedup: speedup(request)?,
            is_open: request.open,
            note: request.note.as_deref().map(checked_note).transpose()?.flatten(),
            is_shared: request.share,
            waits: request.wait,
        };
        let length = job.length();
        let deadline = before.filter(|_| end == 0);
        match at.max(after).zip([at, deadline.map(|end| end - length)].into_iter().flatten().min()) {
            Some((earliest, latest)) if latest < earliest => Err(Error::new(
                Code::BadRequest,
                format!("no start meets all the limits: {length} would have to begin from {earliest} and by {latest}"),
            )
            .with_times([earliest, latest])),
            _ if job.speedup.is_some() && job.tasks.len() > 1 => bad("only a request for one goal can be malleable"),
            _ if job.waits && job.is_workflow() => bad("a workflow cannot wait for an earlier slot"),
            _ => Ok(job),
        }
    }

    /// A job for the first slot from `earliest` on, for the owner of an earlier booking and on its terms.
    pub fn again(booking: &BookingRecord, tasks: Vec<Task>, earliest: Instant) -> Self {
        Self {
            tasks,
            customer: booking.customer.clone(),
            at: None,
            earliest,
            before: None,
            max_cost: None,
            flex: Flexibility { start: Flexibility::MIDDLING, end: 0, cost: 0 },
            is_thrifty: false,
            speedup: None,
            is_open: booking.is_open,
            note: booking.note.clone(),
            is_shared: booking.is_shared,
            waits: booking.waiting.is_some(),
        }
    }

    /// Returns the job with its earliest start moved up to `now`. Matching takes time, and a booking must not start in
    /// the past.
    pub fn as_of(&self, now: Instant) -> Self {
        Self { earliest: self.at.map_or(now, |at| at.min(now)).max(self.earliest), ..self.clone() }
    }

    pub fn is_workflow(&self) -> bool {
        self.tasks[0].step.is_some()
    }

    pub fn goal(&self) -> String {
        let parts = self.tasks.iter().map(|task| task.step.as_ref().unwrap_or(&task.candidates.goal).as_str());
        parts.collect::<Vec<_>>().join(if self.is_workflow() { "·" } else { "; with " })
    }

    /// Returns the job's duration, which is that of its slowest chain of tasks.
    pub fn length(&self) -> Seconds {
        let ends = self.tasks.iter().fold(Vec::new(), |mut ends, task| {
            ends.push(task.after.iter().map(|at| ends[*at]).max().unwrap_or(0) + task.length.0);
            ends
        });
        Seconds(ends.into_iter().max().unwrap_or(0))
    }

    pub fn wanted_start(&self) -> Instant {
        self.at.unwrap_or(self.earliest)
    }

    /// Returns the limits for a booking, which keeps to all that the request says.
    pub fn firm_limits(&self) -> JobLimits {
        self.limits(self.at, self.before, self.max_cost)
    }

    /// Returns the limits for offers, which keep only to the terms that have no flexibility.
    pub fn soft_limits(&self) -> JobLimits {
        let Flexibility { start, end, cost } = self.flex;
        let at = (start == 0).then(|| self.wanted_start());
        self.limits(at, self.before.filter(|_| end == 0), self.max_cost.filter(|_| cost == 0))
    }

    fn limits(&self, at: Option<Instant>, before: Option<Instant>, max_cost: Option<f64>) -> JobLimits {
        let length = self.length();
        let finish_by = before.unwrap_or(Instant::NEVER);
        let starts = Window::new(at.unwrap_or(self.earliest), at.unwrap_or(finish_by).min(finish_by - length), length);
        JobLimits { starts, finish_by, max_cost }
    }

    /// Returns a sort key that puts the jobs with the fewest options first: those with a fixed start or a deadline,
    /// then by spare nodes, then by spare time.
    pub fn freedom(&self) -> (bool, usize, Seconds) {
        let nodes = self.tasks.iter().map(|it| it.candidates.members.len().saturating_sub(it.candidates.size()));
        let starts = self.firm_limits().starts;
        let slack = self.at.or(self.before).map(|_| starts.latest - starts.earliest);
        (slack.is_none(), nodes.min().unwrap_or(0), slack.unwrap_or_default())
    }
}

impl JobLimits {
    pub fn without_deadline(self) -> Self {
        let starts = Window { latest: Instant::NEVER - self.starts.length, ..self.starts };
        Self { starts, finish_by: Instant::NEVER, ..self }
    }
}

/// Returns the resource request within a booking request, and the duration if one is given.
pub fn resource_request_of(request: &BookingRequest) -> Result<(ResourceRequest, Option<Seconds>)> {
    let BookingRequest { goal, view, nodes, same, total, rank, cpus, gpus, exclusive, .. } = request.clone();
    let memory = request.memory.as_deref().map(|text| Quantity::parse(text, Some(Dimension::Size))).transpose()?;
    if cpus == Some(0) || memory.is_some_and(|memory| memory.value <= 0.0) {
        return bad("CPUs and memory must each be above zero");
    }
    let exclusive_lease = match request.lease.as_deref().map(str::to_lowercase).as_deref() {
        None | Some("shared") => false,
        Some("exclusive") => true,
        Some(other) => return bad(format!("a lease is `shared` or `exclusive`, not `{other}`")),
    };
    let memory = memory.map(|it| it.value as u64);
    let resources =
        ResourceRequest { goal, view, nodes, same, total, rank, cpus, memory, gpus, exclusive, exclusive_lease };
    let length = Some(request.duration.trim()).filter(|text| !text.is_empty()).map(Seconds::parse).transpose()?;
    Ok((resources, length))
}

/// Makes a task for each goal of the request, or for each step if it asks for a workflow or an activity.
fn tasks(caller: &Caller, bookable: &BookableNodes, request: &BookingRequest) -> Result<Vec<Task>> {
    let (resources, length) = resource_request_of(request)?;
    let ResourceRequest { exclusive, exclusive_lease, .. } = resources;
    let first = request.workflow.is_none().then(|| bookable.candidates(caller, &resources)).transpose()?;
    let first = match first {
        Some(candidates) if candidates.resolved.goal.subject == Subject::Node => candidates,
        _ if !request.with.is_empty() || !resources.same.is_empty() => {
            return Err(Error::new(Code::BadRequest, "a workflow cannot go with `with` or `same`"));
        }
        activities => {
            let steps = Steps { caller, bookable, resources, length };
            return match activities {
                Some(candidates) => steps.of_activity(&candidates.resolved),
                None => steps.of_workflow(request.workflow.iter().flat_map(|it| &it.steps)),
            };
        }
    };
    let no_length =
        || Error::new(Code::BadRequest, "the request has no duration").with_command_help("give one such as `--for 6h`");
    let length = length.ok_or_else(no_length)?;
    if request.with.len() >= MAX_TASKS || (!request.with.is_empty() && !first.ensemble.totals.is_empty()) {
        return Err(Error::new(
            Code::BadRequest,
            format!("`with` takes under {MAX_TASKS} goals, and cannot go with a total"),
        ));
    }
    let others = request.with.iter().map(|goal| {
        let ResourceRequest { view, same, rank, .. } = resources.clone();
        match bookable.candidates(
            caller,
            &ResourceRequest {
                goal: goal.clone(),
                view,
                same,
                rank,
                exclusive,
                exclusive_lease,
                ..ResourceRequest::default()
            },
        )? {
            candidates
                if candidates.resolved.goal.subject == Subject::Node && candidates.ensemble.totals.is_empty() =>
            {
                Ok(candidates)
            }
            _ => bad("a goal after `with` is about nodes, and has no total"),
        }
    });
    [Ok(first)]
        .into_iter()
        .chain(others)
        .map(|candidates| Ok(Task { candidates: candidates?, length, step: None, after: Vec::new() }))
        .collect()
}

/// Parses how a malleable job's speed depends on its CPUs, from the request's `amdahl` or `speedups`.
fn speedup(request: &BookingRequest) -> Result<Option<Speedup>> {
    let point = |pair: &str| {
        let point =
            pair.split_once([':', '=']).and_then(|(cpus, speed)| Some((cpus.parse().ok()?, speed.parse().ok()?)));
        match point.filter(|(cpus, speed)| *cpus > 0_u64 && (1e-3..1e6).contains(speed)) {
            Some(point) => Ok(point),
            None => bad(format!("`{pair}` is not a number of CPUs and the speed on them, such as 8:6.5")),
        }
    };
    match (request.amdahl, &request.speedups) {
        (None, None) => Ok(None),
        (Some(serial), None) if (0.0..=1.0).contains(&serial) => Ok(Some(Speedup::Amdahl(serial))),
        (Some(_), None) => bad("the serial fraction is from 0 to 1"),
        (None, Some(text)) => {
            let mut points =
                text.split([',', ';', ' ']).filter(|it| !it.is_empty()).map(point).collect::<Result<Vec<_>>>()?;
            points.sort_by_key(|(cpus, _)| *cpus);
            Ok(Some(Speedup::Measured(points)))
        }
        (Some(_), Some(_)) => bad("give either `amdahl` or `speedups`"),
    }
}
