//! Changes to a booking, each all or nothing: a later end, an earlier one, or less.

use super::Desk;
use crate::api::{Booking, ReleaseRequest, ResizeRequest};
use crate::booking::{Agreement, Change, Leg};
use crate::broker::Broker;
use crate::diagnostic::{Code, Error, Result, counted};
use crate::planning::{Amounts, Claim, Prospect};
use crate::values::{Dimension, Instant, Interval, Quantity, Seconds};

fn bad<T>(message: impl Into<String>) -> Result<T> {
    Err(Error::new(Code::BadValue, message))
}

impl Broker {
    /// Keeps the same nodes and devices for longer. Of a workflow, the steps that end last are extended.
    pub fn extend(&self, id: &str, request: &ResizeRequest) -> Result<Booking> {
        let new_end = self.new_end(request, 1)?;
        self.agreement(id).and_then(|_| self.stock())?;
        self.amend(id, |desk| {
            let (before, stock) = (desk.booked(id, "extended")?, desk.stock()?);
            let extra = Interval { start: before.span().end, end: new_end(before.span().end) };
            if extra.end <= extra.start {
                return bad(format!("`{id}` already runs until {}", extra.start));
            }
            let (accesses, calendar) =
                (stock.accesses(before.client.class, desk.now), desk.ledger().calendar_without(id));
            let (mut after, mut furthest) = (before.clone(), extra.end);
            for (leg, was) in after.legs.iter_mut().zip(&before.legs).filter(|(_, was)| was.interval.end == extra.start)
            {
                leg.interval.end = extra.end;
                for (claim, pinned) in leg.claims.iter_mut().zip(desk.pinned(&stock, was)?) {
                    let price = Prospect { need: &pinned.need, access: &accesses[pinned.regime] }.price_of_more(
                        claim,
                        leg.interval,
                        extra,
                    );
                    (claim.price, after.cost) = (claim.price + price, after.cost + price);
                    furthest = furthest.min(pinned.free_until(&calendar, &accesses, extra));
                }
            }
            desk.check_limits(&stock, &after, after.cost - before.cost)?;
            desk.take_room(&stock, &after).map_err(|error| {
                let note = (furthest > extra.start).then(|| format!("it can be extended until {furthest}"));
                error.about(format!("`{id}` cannot run until {}", extra.end)).with_notes(note)
            })?;
            desk.charge(&after, (after.cost - before.cost) as i64)?;
            desk.amended(after, Change::Extended, format!("from {} to {}", extra.start, extra.end))
        })
    }

    /// Ends a booking sooner, and refunds the rest.
    pub fn shorten(&self, id: &str, request: &ResizeRequest) -> Result<Booking> {
        let new_end = self.new_end(request, -1)?;
        self.amend(id, |desk| {
            let (mut agreement, mut refund) = (desk.booked(id, "shortened")?, 0.0);
            let (was, end) = (agreement.span().end, new_end(agreement.span().end));
            let least = agreement.legs.iter().map(|leg| leg.interval.start).fold(desk.now, Instant::max);
            if end <= least || end >= was {
                return bad(format!("the new end, {end}, has to lie between {least} and {was}"));
            }
            for Leg { interval, claims, .. } in agreement.legs.iter_mut().filter(|leg| leg.interval.end > end) {
                for claim in claims {
                    let part =
                        (claim.price as f64 * (interval.end - end).hours() / interval.length().hours() + 1e-6) as u64;
                    claim.price -= part;
                    refund += desk.settings.controls.prices.refund(part as f64, interval.start, desk.now);
                }
                interval.end = end;
            }
            desk.refund(&mut agreement, refund)?;
            desk.amended(agreement, Change::Shortened, format!("from {was} to {end}"))
        })
    }

    /// Gives back some nodes, devices, CPUs or memory for the rest of a booking's time.
    pub fn release(&self, id: &str, request: &ReleaseRequest) -> Result<Booking> {
        let memory = request.memory.as_deref().map(|text| Quantity::parse(text, Some(Dimension::Size))).transpose()?;
        let amounts = Amounts { cpus: request.cpus.unwrap_or(0), memory: memory.map_or(0, |it| it.value as u64) };
        let is_whole = amounts == Amounts::default() && request.gpu.is_empty();
        if is_whole && request.node.is_empty() {
            return Err(Error::new(Code::BadRequest, "say what to give back: a node, a GPU, CPUs or memory"));
        }
        self.amend(id, |desk| {
            let (mut agreement, now, mut refund) = (desk.booked(id, "released")?, desk.now, 0.0);
            let names = |claim: &Claim, name: &String| *claim.node.name == **name || claim.node.to_string() == *name;
            let is_meant =
                |claim: &Claim| request.node.is_empty() || request.node.iter().any(|name| names(claim, name));
            let ahead = || agreement.legs.iter().filter(|leg| leg.interval.end > now).flat_map(|leg| &leg.claims);
            let lacking = request.node.iter().find(|name| !ahead().any(|claim| names(claim, name)));
            let has_gpu = |name: &String| ahead().any(|it| is_meant(it) && it.gpus.iter().any(|gpu| **gpu == **name));
            if let Some(name) = lacking.or(request.gpu.iter().find(|name| !has_gpu(name))) {
                return Err(Error::new(Code::NotFound, format!("`{id}` does not hold `{name}`")));
            }
            let mut words = Vec::new();
            for leg in agreement.legs.iter_mut().filter(|leg| leg.interval.end > now && leg.claims.iter().any(is_meant))
            {
                let (interval, used) = (leg.interval, leg.interval.within(Interval::until(now)));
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
                    let rest = claim.price as f64
                        * (1.0 - used.map_or(0.0, |it| it.length().hours()) / interval.length().hours());
                    refund += desk.settings.controls.prices.refund(rest, interval.start, now);
                    words.push(format!("{} of {}", holding(&claim), claim.node));
                    agreement.released.extend(used.map(|used| (used, claim)));
                }
                reorder(leg, is_whole);
            }
            agreement.legs.retain(|leg| !leg.claims.is_empty());
            if agreement.legs.iter().all(|leg| leg.interval.end <= now) {
                return Err(Error::new(Code::BadRequest, format!("that is all that `{id}` holds"))
                    .with_help("cancel it instead"));
            }
            desk.refund(&mut agreement, refund)?;
            desk.amended(agreement, Change::Released, words.join("; "))
        })
    }

    /// From the present end to the new one. `sign` is the direction of `by`.
    fn new_end(&self, request: &ResizeRequest, sign: i64) -> Result<impl Fn(Instant) -> Instant> {
        let (by, until) =
            (request.by.as_deref().map(Seconds::parse).transpose()?, self.instant(request.until.as_deref())?);
        if by.is_some() == until.is_some() {
            return Err(Error::new(Code::BadRequest, "give either `by` or `until`"));
        }
        Ok(move |end: Instant| until.unwrap_or(end + Seconds(sign * by.unwrap_or_default().0)))
    }
}

impl Desk<'_> {
    fn amended(&mut self, mut agreement: Agreement, change: Change, note: String) -> Result<Agreement> {
        self.note(&mut agreement, change, Some(note));
        self.save(&agreement).map(|()| agreement)
    }
}

/// Takes a part off a claim, and returns it with its share of the price.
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
    let price = (u128::from(whole.price) * u128::from(part) / u128::from(of.max(1))) as u64;
    claim.price -= price;
    Ok(Claim { amounts, gpus, exclusive: false, leases: Vec::new(), price, ..whole })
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
