//! Chooses the broker or brokers at which a federated booking is made, and makes it there.

use std::cmp::Ordering;

use super::broker_filter::BrokerFilter;
use super::choice::{availability, confidence, entropy};
use super::coordinator::{Coordinator, store};
use super::delegation::{Delegation, Phase, check_not_forwarded, delegation_id};
use super::part::{Part, Purpose};
use super::peer::PeerRecord;
use super::service::Federation;
use super::spreading::Share;
use crate::api::federation::{Quote, QuoteRequest, broker_at, set_fields};
use crate::api::lending::BookingChange;
use crate::api::{Booking, BookingRequest, Caller};
use crate::base::diagnostic::{Code, Result};
use crate::base::secrets::secret;
use crate::base::values::{Instant, Seconds};
use crate::bookings::{key_in_use, retry_key};
use crate::config::PeerChoice;
use crate::planning::booking::RetryKey;

/// Starts that are this close count as the same, since brokers' clocks differ and they answer at different moments.
const SAME_START: Seconds = Seconds(60);
/// The chance that this broker will have room within the configured time to schedule is estimated by a Markov chain.
/// That time is divided into this many steps.
const STEPS: u8 = 4;
/// How many past steps of this broker's calendar are sampled to estimate the chance that it will have room.
const SAMPLES: i64 = 400;

/// The names of the peers through which a broker is reached. It is empty for this broker itself.
pub type PeerPath = Vec<String>;

/// Returns the caller acting for the user whom the request names, or the caller unchanged if it names none.
pub fn for_owner_of(caller: &Caller, request: &BookingRequest) -> Result<Caller> {
    request.user.as_deref().map_or_else(|| Ok(caller.clone()), |user| caller.on_behalf_of(user))
}

/// Orders the values of `rank` that two brokers give, the higher first. A value that is not known comes last.
pub fn by_rank(first: &[Option<f64>], second: &[Option<f64>]) -> Ordering {
    second.partial_cmp(first).unwrap_or(Ordering::Equal)
}

impl Federation {
    /// Books at the broker that the policy prefers, or else at several together. `brokers` has those that may meet
    /// each goal.
    pub fn federated_booking(
        &self,
        caller: &Caller,
        request: &BookingRequest,
        brokers: &[BrokerFilter],
    ) -> Result<Booking> {
        if let Some(earlier) = self.bookings.earlier_booking(caller, request)? {
            return Ok(earlier);
        }
        let retry = retry_key(request)?;
        let owner = &for_owner_of(caller, request)?;
        if let Some(retry) = &retry
            && let Some(earlier) = self.delegation(&delegation_id(owner.name(), Some(retry))?)?
        {
            let mut coordinator = self.coordinate(earlier, Some(owner))?;
            coordinator.settle()?;
            let earlier = &coordinator.delegation;
            if !earlier.is_void() {
                let is_same = earlier.request.as_ref() == Some(&retry.request) && earlier.owner == owner.name();
                return if is_same { coordinator.verdict() } else { Err(key_in_use(retry, &earlier.id)) };
            }
        }
        let question = QuoteRequest { booking: self.booking_for_peers(caller, request)? };
        let survey =
            self.survey(&question, &BrokerFilter::All(brokers.to_vec()), || self.bookings.quote(caller, request))?;
        let peers = survey.outcomes();
        let mut refusal = survey.refusal();
        let mut outage = survey.outage();
        let abroad = &question.booking;
        let quotes = survey.answered().into_iter().flat_map(|it| it.into_answers());
        let choices = self.in_order_of_choice(caller, quotes.collect(), request, abroad)?;
        let spread = (choices.is_empty() && refusal.is_refusal()).then(|| self.spread(owner, abroad, request, brokers));
        if matches!(spread, Some(Ok(None))) && abroad.shares() + abroad.with.len() > 1 {
            refusal = refusal.about("no broker can meet it alone, nor several together at one time");
        }
        let whole = choices.into_iter().map(|route| vec![Share { route, request: abroad.clone() }]);
        for shares in whole.chain(spread.transpose()?.flatten()) {
            let outcome = match &shares[..] {
                [Share { route, .. }] if route.is_empty() => self.bookings.book(caller, request).map(|mut booking| {
                    booking.allocations.iter_mut().for_each(|it| it.broker = Some(broker_at(route)));
                    booking
                }),
                _ => match self.delegate(owner, shares, request, brokers, retry.as_ref())? {
                    failed if failed.delegation.is_void() => failed.verdict(),
                    it => return it.verdict().map(|booking| Booking { peers, ..booking }),
                },
            };
            outage = None;
            // Another booking may have taken the slot, or the peer may have gone since it answered. Try the next
            // choice.
            refusal = match outcome {
                Err(error) if error.is_refusal() || error.code() == Code::Unreachable => error,
                outcome => return outcome.map(|booking| Booking { peers, ..booking }),
            }
        }
        Err(outage.unwrap_or(refusal))
    }

    /// Orders the brokers that could book the whole request. Those that start soon enough come first. Among them
    /// the request's `rank` decides, and then the price and the policy.
    fn in_order_of_choice(
        &self,
        caller: &Caller,
        mut quotes: Vec<(PeerPath, Quote)>,
        request: &BookingRequest,
        abroad: &BookingRequest,
    ) -> Result<Vec<PeerPath>> {
        let terms = &self.bookings.settings()?.controls.federation;
        let goal = self.goal_in(&abroad.goal)?.unwrap_or_default();
        let Some(earliest) = quotes.iter().map(|(_, quote)| Instant::from(quote.start)).min() else {
            return Ok(Vec::new());
        };
        let own = quotes.iter().find(|(route, _)| route.is_empty()).map(|(_, quote)| Instant::from(quote.start));
        let schedule = terms.time_to_schedule();
        let stays = match own {
            Some(own) if own <= earliest + SAME_START => true,
            Some(_) if terms.choice != PeerChoice::Rank => {
                availability(
                    &self.bookings.past_capacity(caller, request, Seconds(schedule.0 / i64::from(STEPS)), SAMPLES)?,
                    STEPS,
                ) > terms.p0.0
            }
            _ => false,
        };
        let mut peers = self.peer_records()?;
        peers.retain(|it| !stays && quotes.iter().any(|(route, _)| route.first() == Some(&it.name)));
        let peers = if peers.len() > 1 { self.refreshed(peers)? } else { peers };
        let merit = |peer: &PeerRecord| match terms.choice {
            PeerChoice::Rank => {
                peer.summary.as_ref().map_or(0.0, |(_, it)| it.census.most(&goal) as f64 * (1.0 - it.load))
            }
            PeerChoice::Confidence => confidence(&peer.outcomes, peer.confidence),
            PeerChoice::Entropy => -entropy(&peer.states),
        };
        let soon = earliest + if terms.choice == PeerChoice::Rank { SAME_START } else { schedule };
        let soon = own.filter(|_| !stays).map_or(soon, |own| soon.min(own - Seconds(1)));
        let by_time = |(route, quote): &(PeerPath, Quote)| (!(stays && route.is_empty()), soon.max(quote.start.into()));
        let by_terms = |(route, quote): &(PeerPath, Quote)| {
            let merit = peers.iter().find(|it| route.first() == Some(&it.name)).map_or(0.0, merit);
            // An operator who chooses by confidence or by entropy has put that before the price.
            let leading_price = if terms.choice == PeerChoice::Rank { quote.cost } else { 0 };
            (leading_price, route.len(), -merit, quote.cost, quote.start)
        };
        quotes.sort_by(|a, b| {
            let by_terms = by_terms(a).partial_cmp(&by_terms(b)).unwrap_or(Ordering::Equal);
            by_time(a).cmp(&by_time(b)).then(by_rank(&a.1.rank, &b.1.rank)).then(by_terms)
        });
        Ok(quotes.into_iter().map(|(route, _)| route).collect())
    }

    /// The request's goals as this broker understands them.
    pub fn goal_in_words(&self, request: &BookingRequest) -> Result<String> {
        if let Some(workflow) = &request.workflow {
            return Ok(Vec::from_iter(workflow.steps.iter().map(|step| &*step.name)).join("·"));
        }
        let understood = |text: &String| Ok(self.goal_in(text)?.map_or_else(|| text.clone(), |goal| goal.to_string()));
        let goals = [&request.goal].into_iter().chain(&request.with).map(understood);
        Ok(goals.collect::<Result<Vec<_>>>()?.join("; with "))
    }

    /// Makes a delegation that the caller owns. It has no parts yet, and is not stored.
    pub fn new_delegation(
        &self,
        caller: &Caller,
        request: &BookingRequest,
        brokers: &[BrokerFilter],
        retry: Option<&RetryKey>,
        phase: Phase,
    ) -> Result<Delegation> {
        let controls = &self.bookings.settings()?.controls;
        Ok(Delegation {
            id: delegation_id(caller.name(), retry)?,
            owner: caller.name().to_owned(),
            project: controls.customer(caller.name(), request.project.as_deref(), None)?.project,
            goal: self.goal_in_words(request)?,
            request: retry.map(|it| it.request.clone()),
            brokers: BrokerFilter::All(brokers.to_vec()),
            view: request.view.clone(),
            phase,
            ..Delegation::default()
        })
    }

    /// Stores a delegation with one part for each share, and then holds or books all the parts or none.
    fn delegate(
        &self,
        caller: &Caller,
        shares: Vec<Share>,
        request: &BookingRequest,
        brokers: &[BrokerFilter],
        retry: Option<&RetryKey>,
    ) -> Result<Coordinator<'_>> {
        let holding = Phase::Holding { until: self.deadline_for(shares.len())? };
        let mut delegation = self.new_delegation(caller, request, brokers, retry, holding)?;
        let mut changes = Vec::new();
        for Share { route, request } in shares {
            delegation.parts.push(Part { request: set_fields(&request), ..Part::new(route, secret()?) });
            changes.push(BookingChange::Reserve(request.into()));
        }
        let stored = self.bookings.change(caller, |draft| {
            if let Some(retry) = retry {
                draft.read(|tables| check_not_forwarded(tables, &delegation.owner, retry))?;
                if let Some(earlier) =
                    draft.read(|tables| tables.booking_by_retry_key(&delegation.owner, &retry.key))?
                {
                    return Err(key_in_use(retry, &earlier.id));
                }
            }
            let failed = draft.record::<Delegation>(&delegation.id)?;
            let mut next = failed.clone().map_or(delegation.clone(), |failed| delegation.clone().after(failed));
            store(draft, failed.as_ref(), &mut next)?;
            Ok(next)
        })?;
        let mut coordinator = self.coordinate(stored, Some(caller))?;
        coordinator.commit_to(
            &changes,
            request.max_cost,
            if request.hold { Phase::Held } else { Phase::Confirming },
        )?;
        Ok(coordinator)
    }
}

impl Delegation {
    /// This delegation as the next attempt after one that failed under the same retry key. What that one has cost stays
    /// in the account.
    fn after(mut self, failed: Self) -> Self {
        self.parts.extend(failed.parts.into_iter().map(|part| Part { purpose: Purpose::Dropped, ..part }));
        let history = if failed.is_admitted { failed.history } else { Vec::new() };
        Self { attempt: failed.attempt + 1, is_admitted: failed.is_admitted, history, ..self }
    }
}
