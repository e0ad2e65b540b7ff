//! Changes to a booking, each all or nothing: a later end, an earlier one, or less.

use jiff::tz::TimeZone;

use super::draft::Draft;
use super::replies::{booking, is_bound};
use super::service::BookingService;
use crate::api::{Booking, Caller, ReleaseRequest, ResizeRequest};
use crate::base::diagnostic::{Code, Error, Result, bad, counted};
use crate::base::values::{Dimension, Instant, Interval, Quantity, Seconds, Side};
use crate::planning::booking::{Agreement, Change, Leg};
use crate::planning::{Amounts, Claim};

impl BookingService {
    /// Keeps the same nodes and devices for longer, at the rate that was agreed. Of a workflow, the steps that end last are extended.
    pub fn extend(&self, caller: &Caller, id: &str, request: &ResizeRequest) -> Result<Booking> {
        self.agreement(id)?;
        self.plan(
            caller,
            |_, _| Ok(()),
            |draft, stock, ()| {
                let before = draft.booked(id, "extended")?;
                let extra = Interval { start: before.span().end, end: draft.new_end(request, before.span().end, 1)? };
                if extra.end <= extra.start {
                    let Interval { start, end } = extra;
                    let message = format!("`{id}` already runs until {start}, and the new end would be {end}");
                    return Err(Error::new(Code::BadValue, message).with_times([start, end]));
                }
                let (accesses, calendar) =
                    (stock.accesses(before.client.class, draft.now), draft.ledger.calendar_without(id));
                let (mut after, mut furthest) = (before.clone(), extra.end);
                for (leg, was) in
                    after.legs.iter_mut().zip(&before.legs).filter(|(_, was)| was.interval.end == extra.start)
                {
                    leg.interval.end = extra.end;
                    for (claim, pinned) in leg.claims.iter_mut().zip(draft.scheduler(&stock).pinned(was)?) {
                        let no_borrowing =
                            || Error::new(Code::NoSlot, format!("`{id}` may not run past the end of its shelf"));
                        claim.rate = accesses[pinned.regime]
                            .rate_until(claim, was.interval, extra.end)
                            .ok_or_else(no_borrowing)?;
                        furthest = furthest.min(pinned.free_until(&calendar, &accesses, extra));
                    }
                    after.cost = after
                        .cost
                        .saturating_add(leg.worth_from(Instant(0)).saturating_sub(was.worth_from(Instant(0))));
                }
                let more = after.cost - before.cost;
                draft.check_limits(&stock, &after, more)?;
                if let Err(error) = draft.take_room(&stock, &after) {
                    let is_hidden = !is_bound(&before, draft.now);
                    let error = if is_hidden {
                        Error::new(Code::NoSlot, "no matching nodes are free for so long")
                    } else {
                        error
                    };
                    let note = (furthest > extra.start).then(|| format!("it can be extended until {furthest}"));
                    let refusal = error
                        .about(format!("`{id}` cannot run until {}", extra.end))
                        .with_notes(note)
                        .with_times([extra.end, furthest]);
                    after = is_hidden
                        .then(|| draft.scheduler(&stock).reseated(&calendar, &after))
                        .flatten()
                        .ok_or(refusal)?;
                }
                draft.charge(&after, i64::try_from(more).unwrap_or(i64::MAX));
                draft.note(&mut after, Change::Extended, Some(format!("from {} to {}", extra.start, extra.end)));
                draft.place(stock, &after)?;
                Ok(booking(&after, draft.now))
            },
        )
    }

    /// Ends a booking sooner, and refunds the rest.
    pub fn shorten(&self, caller: &Caller, id: &str, request: &ResizeRequest) -> Result<Booking> {
        self.amend(caller, id, |draft| {
            let (mut agreement, mut refund) = (draft.booked(id, "shortened")?, 0.0);
            let (was, end) = (agreement.span().end, draft.new_end(request, agreement.span().end, -1)?);
            let least = agreement.legs.iter().map(|leg| leg.interval.start).fold(draft.now, Instant::max);
            if end <= least || end >= was {
                let message = format!("the new end, {end}, has to lie between {least} and {was}");
                return Err(Error::new(Code::BadValue, message).with_times([end, least, was]));
            }
            for leg in agreement.legs.iter_mut().filter(|leg| leg.interval.end > end) {
                refund += draft.settings.controls.prices.refund(
                    leg.worth_from(end),
                    Interval { start: end, ..leg.interval },
                    draft.now,
                );
                leg.interval.end = end;
            }
            draft.amended(agreement, Change::Shortened, vec![format!("from {was} to {end}")], refund)
        })
    }

    /// Gives back some nodes, devices, CPUs or memory for the rest of a booking's time.
    pub fn release(&self, caller: &Caller, id: &str, request: &ReleaseRequest) -> Result<Booking> {
        let memory = request.memory.as_deref().map(|text| Quantity::parse(text, Some(Dimension::Size))).transpose()?;
        let amounts = Amounts { cpus: request.cpus.unwrap_or(0), memory: memory.map_or(0, |it| it.value as u64) };
        let is_whole = amounts == Amounts::default() && request.gpu.is_empty();
        if is_whole && request.node.is_empty() {
            return Err(Error::new(Code::BadRequest, "say what to give back: a node, a GPU, CPUs or memory"));
        }
        self.amend(caller, id, |draft| {
            let (mut agreement, now, mut refund) = (draft.booked(id, "released")?, draft.now, 0.0);
            let names = |claim: &Claim, name: &String| *claim.node.name == **name || claim.node.to_string() == *name;
            let is_meant =
                |claim: &Claim| request.node.is_empty() || request.node.iter().any(|name| names(claim, name));
            let ahead = || agreement.legs.iter().filter(|leg| leg.interval.end > now).flat_map(|leg| &leg.claims);
            let lacking = request.node.iter().find(|name| !ahead().any(|claim| names(claim, name)));
            let has_gpu = |name: &String| ahead().any(|it| is_meant(it) && it.gpus.iter().any(|gpu| **gpu == **name));
            if let Some(name) = lacking.or(request.gpu.iter().find(|name| !has_gpu(name))) {
                return Err(Error::new(Code::NotFound, format!("`{id}` does not hold `{name}`")));
            }
            let (mut words, is_hidden) = (Vec::new(), !is_bound(&agreement, now));
            for leg in agreement.legs.iter_mut().filter(|leg| leg.interval.end > now && leg.claims.iter().any(is_meant))
            {
                let (worth, used) = (leg.worth_from(now), leg.interval.within(Interval::until(now)));
                let given: Vec<_> = match is_whole {
                    true => leg.claims.extract_if(.., |claim| is_meant(claim)).collect(),
                    false => leg
                        .claims
                        .iter_mut()
                        .filter(|it| is_meant(it))
                        .map(|it| split(it, amounts, &request.gpu))
                        .collect::<Result<_>>()?,
                };
                for claim in given {
                    words.push(if is_hidden {
                        "a part".to_owned()
                    } else {
                        format!("{} of {}", holding(&claim), claim.node)
                    });
                    agreement.released.extend(used.map(|used| (used, claim)));
                }
                let rest = Interval { start: leg.interval.start.max(now), ..leg.interval };
                refund += draft.settings.controls.prices.refund(worth.saturating_sub(leg.worth_from(now)), rest, now);
                reorder(leg, is_whole);
            }
            agreement.legs.retain(|leg| !leg.claims.is_empty());
            if agreement.legs.iter().all(|leg| leg.interval.end <= now) {
                return Err(Error::new(Code::BadRequest, format!("that is all that `{id}` holds"))
                    .with_help("cancel it instead"));
            }
            draft.amended(agreement, Change::Released, words, refund)
        })
    }
}

/// `sign` is the side of `end` on which the new one lies, and so that on which a bare `18:00` is looked for.
pub fn new_end(
    ResizeRequest { by, until }: &ResizeRequest,
    end: Instant,
    sign: i64,
    zone: &TimeZone,
    now: Instant,
) -> Result<Instant> {
    match (by, until) {
        (Some(by), None) => Ok(end + Seconds(sign * Seconds::parse(by)?.0)),
        (None, Some(until)) => {
            Instant::parse_near(until, zone, now, if sign < 0 { Side::Before(end) } else { Side::After(end) })
        }
        _ => Err(Error::new(Code::BadRequest, "give either `by` or `until`")),
    }
}

impl Draft {
    fn new_end(&self, request: &ResizeRequest, end: Instant, sign: i64) -> Result<Instant> {
        new_end(request, end, sign, &self.caller.zone_or(&self.settings.controls.zone), self.now)
    }

    fn amended(
        &mut self,
        mut agreement: Agreement,
        change: Change,
        mut words: Vec<String>,
        refund: f64,
    ) -> Result<Agreement> {
        words.extend(self.refund(&mut agreement, refund));
        self.note(&mut agreement, change, Some(words.join("; ")));
        self.save(&agreement);
        Ok(agreement)
    }
}

/// Takes a part off a claim, and returns it with its share of the rate.
fn split(claim: &mut Claim, amounts: Amounts, gpus: &[String]) -> Result<Claim> {
    let whole = claim.clone();
    let (Some(cpus), Some(memory)) =
        (whole.amounts.cpus.checked_sub(amounts.cpus), whole.amounts.memory.checked_sub(amounts.memory))
    else {
        return bad(format!("the booking holds only {} of {}", holding(claim), claim.node));
    };
    let gpus: Vec<_> = claim.gpus.extract_if(.., |gpu| gpus.iter().any(|name| **name == **gpu)).collect();
    (claim.amounts, claim.exclusive) =
        (Amounts { cpus, memory }, whole.exclusive && gpus.is_empty() && amounts == Amounts::default());
    if claim.amounts == Amounts::default() && claim.gpus.is_empty() {
        return bad(format!("that is all that the booking holds of {}; give the node back instead", claim.node));
    }
    // A booking that has devices is priced by those, and any other by its CPUs.
    let (part, of) = if whole.gpus.is_empty() {
        (amounts.cpus, whole.amounts.cpus)
    } else {
        (gpus.len() as u64, whole.gpus.len() as u64)
    };
    let rate = whole.rate * part as f64 / of.max(1) as f64;
    claim.rate -= rate;
    Ok(Claim { amounts, gpus, exclusive: false, leases: Vec::new(), rate, ..whole })
}

/// Makes the order say what is left, so that a move asks for no more.
fn reorder(Leg { claims, order, .. }: &mut Leg, only_nodes: bool) {
    order.nodes = Some(claims.len());
    if order.total.take().is_some() || !only_nodes {
        let most = |amount: fn(&Claim) -> u64| claims.iter().map(amount).max();
        (order.cpus, order.memory) = (most(|it| it.amounts.cpus), most(|it| it.amounts.memory));
        order.gpus = most(|it| it.gpus.len() as u64).map(|count| count as usize);
        order.exclusive = claims.iter().any(|claim| claim.exclusive);
    }
}

/// `8 CPUs, 64GiB, gpu0, gpu1`
pub fn holding(claim: &Claim) -> String {
    if claim.exclusive {
        return "all".to_owned();
    }
    let Amounts { cpus, memory } = claim.amounts;
    let amounts = [
        (cpus > 0).then(|| counted(cpus as usize, "CPU")),
        (memory > 0).then(|| Dimension::Size.rounded(memory as f64)),
    ];
    amounts.into_iter().flatten().chain(claim.gpus.iter().map(ToString::to_string)).collect::<Vec<_>>().join(", ")
}
