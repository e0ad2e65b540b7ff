//! Spreads a request that no broker can meet alone over several brokers, with one common start.

use super::broker_filter::BrokerFilter;
use super::service::Federation;
use super::sharing::share_out;
use super::survey::Survey;
use crate::api::federation::{Availabilities, Availability, AvailabilityRequest, QuoteRequest};
use crate::api::{BookingRequest, Caller};
use crate::base::diagnostic::{Code, Error, Result};
use crate::base::values::{Instant, Seconds};

/// The least time from now to the start, so that the start is still in the future, by every broker's clock, when the
/// last hold is taken.
const LEAD: Seconds = Seconds(30);
/// The most start times that are tried.
const MAX_ROUNDS: usize = 64;
const MAX_GOALS: usize = 256;

/// One broker's piece of a request: the route to that broker, and what it is asked to book.
pub struct Share {
    pub route: Vec<String>,
    pub request: BookingRequest,
}

impl Federation {
    /// How many nodes this broker has free for each goal at `at`. A goal with a name that is unknown here gets none,
    /// and does not make the other goals fail.
    pub fn availabilities(&self, caller: &Caller, goals: &[BookingRequest], at: Instant) -> Result<Availabilities> {
        if goals.len() > MAX_GOALS {
            return Err(Error::new(Code::TooLarge, format!("a request has at most {MAX_GOALS} goals")));
        }
        let rooms = goals.iter().map(|goal| match self.bookings.availability(caller, goal, at) {
            Err(error) if error.code() == Code::UnknownName => Ok(Availability::default()),
            room => room,
        });
        Ok(Availabilities { rooms: rooms.collect::<Result<_>>()? })
    }

    /// Divides a request among brokers at the earliest common start. Returns `None` if there is no such start, or if
    /// the request cannot be divided. `brokers` has those that may meet each goal.
    pub fn spread(
        &self,
        caller: &Caller,
        abroad: &BookingRequest,
        request: &BookingRequest,
        brokers: &[BrokerFilter],
    ) -> Result<Option<Vec<Share>>> {
        let is_one = abroad.shares() + abroad.with.len() < 2;
        if is_one || abroad.workflow.is_some() || !(abroad.same.is_empty() || abroad.with.is_empty()) {
            return Ok(None);
        }
        let alone = |goal: &String| BookingRequest { goal: goal.clone(), ..for_further_goal(abroad) };
        let goals: Vec<_> = [BookingRequest { with: Vec::new(), ..abroad.clone() }]
            .into_iter()
            .chain(abroad.with.iter().map(alone))
            .collect();
        let at_home = |it: &BookingRequest| BookingRequest {
            view: request.view.clone(),
            project: request.project.clone(),
            ..it.clone()
        };
        let wanted = Vec::from_iter(goals.iter().map(BookingRequest::shares));
        let here = Vec::from_iter(goals.iter().map(at_home));
        let fixed = self.bookings.instant(caller, abroad.at.as_deref())?;
        let after = self.bookings.instant(caller, abroad.after.as_deref())?;
        let mut at = fixed.unwrap_or(after.into_iter().fold(self.clock.now() + LEAD, Instant::max));
        for _ in 0..MAX_ROUNDS {
            let question = AvailabilityRequest {
                at: at.timestamp(),
                goals: goals.iter().map(|it| QuoteRequest { booking: it.clone() }).collect(),
            };
            let survey: Survey<Availabilities> =
                self.survey(&question, &BrokerFilter::Any(brokers.to_vec()), || {
                    self.availabilities(caller, &here, at)
                })?;
            let mut answers: Vec<_> = survey.into_answers().filter(|(_, it)| it.rooms.len() == goals.len()).collect();
            for (route, answer) in &mut answers {
                let barred = answer.rooms.iter_mut().zip(brokers).filter(|(_, brokers)| !brokers.allows(route));
                barred.for_each(|(room, _)| *room = Availability::default());
            }
            let rooms: Vec<Vec<_>> = answers
                .iter()
                .map(|(_, it)| it.rooms.iter().zip(&wanted).map(|(it, most)| it.nodes.min(*most)).collect())
                .collect();
            if let Some(counts) = share_out(&wanted, &rooms) {
                let shares = answers.iter().zip(counts).filter_map(|((route, _), counts)| {
                    let request = share(&goals, &counts, at)?;
                    Some(Share {
                        request: if route.is_empty() { at_home(&request) } else { request },
                        route: route.clone(),
                    })
                });
                let shares: Vec<_> = shares.collect();
                if shares.iter().all(|share| share.request.with.is_empty() || self.can_give(caller, share)) {
                    return Ok(Some(shares));
                }
            }
            // The start must move at least to the time when each goal that is short of nodes can get more at some
            // broker.
            let short = (0..goals.len()).filter(|goal| rooms.iter().map(|it| it[*goal]).sum::<usize>() < wanted[*goal]);
            let waits = short.map(|goal| answers.iter().filter_map(|(_, it)| it.rooms[goal].next).min());
            let any_more = answers.iter().flat_map(|(_, it)| &it.rooms).filter_map(|room| room.next).min();
            match waits
                .collect::<Option<Vec<_>>>()
                .and_then(|waits| waits.into_iter().max().or(any_more))
                .map(Instant::from)
            {
                Some(next) if next > at && fixed.is_none() => at = next,
                _ => break,
            }
        }
        Ok(None)
    }

    /// Whether the share's broker can book the share as a whole. Its availabilities for several goals may have counted
    /// one node twice.
    fn can_give(&self, caller: &Caller, Share { route, request }: &Share) -> bool {
        let abroad = || self.ask_only(&self.new_hop_context()?, route, &QuoteRequest { booking: request.clone() });
        if route.is_empty() { self.bookings.quote(caller, request) } else { abroad() }.is_ok()
    }
}

/// The part of a request that also applies to a goal after `with`. The amounts are for the first goal alone.
fn for_further_goal(request: &BookingRequest) -> BookingRequest {
    BookingRequest {
        nodes: None,
        total: None,
        cpus: None,
        memory: None,
        gpus: None,
        with: Vec::new(),
        ..request.clone()
    }
}

/// Builds one broker's request, for `counts[i]` nodes of `goals[i]` at `at`. Returns `None` if all counts are zero.
fn share(goals: &[BookingRequest], counts: &[usize], at: Instant) -> Option<BookingRequest> {
    let mut given = goals.iter().zip(counts).filter(|(_, count)| **count > 0);
    let (first, count) = given.next()?;
    let nodes = if first.is_divisible() { Some(*count) } else { first.nodes };
    let with = given.map(|it| it.0.goal.clone()).collect();
    Some(BookingRequest { nodes, with, at: Some(at.to_string()), after: None, flex_start: Some(0), ..first.clone() })
}
