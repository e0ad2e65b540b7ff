//! Chooses the broker or brokers at which a federated booking is made, and makes it there.

use super::choice::{availability, confidence, entropy};
use super::delegation::{Delegation, Part, Phase, check_not_forwarded, delegation_id};
use super::peer::PeerRecord;
use super::service::Federation;
use super::spreading::Share;
use crate::api::federation::{BookingChange, QuoteRequest, broker_at};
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

impl Federation {
    /// Books at the broker that the policy prefers, or else at several together.
    pub fn federated_booking(&self, caller: &Caller, request: &BookingRequest) -> Result<Booking> {
        if let Some(earlier) = self.bookings.earlier_booking(caller, request)? {
            return Ok(earlier);
        }
        let retry = retry_key(request)?;
        let owner = &for_owner_of(caller, request)?;
        if let Some(retry) = &retry
            && let Some(earlier) = self.delegation(&delegation_id(owner.name(), Some(retry))?)?
            && let earlier = self.settle(earlier)?
            && !earlier.is_void()
        {
            let is_same = earlier.request.as_ref() == Some(&retry.request) && earlier.owner == owner.name();
            return if is_same { self.verdict(&earlier) } else { Err(key_in_use(retry, &earlier.id)) };
        }
        let question = QuoteRequest { booking: self.booking_for_peers(caller, request)? };
        let survey = self.survey(&question, || self.bookings.quote(caller, request))?;
        let peers = survey.outcomes();
        let mut refusal = survey.refusal();
        let abroad = &question.booking;
        let quotes = survey.answered().into_iter().flat_map(|it| it.into_answers());
        let choices = self.in_order_of_choice(
            caller,
            quotes.map(|(route, it)| (route, it.start.into())).collect(),
            request,
            abroad,
        )?;
        let spread = (choices.is_empty() && refusal.is_refusal()).then(|| self.spread(owner, abroad, request));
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
                _ => match self.delegate(owner, shares, request, retry.as_ref())? {
                    failed if failed.is_void() => self.verdict(&failed),
                    it => return self.verdict(&it).map(|booking| Booking { peers, ..booking }),
                },
            };
            // Another booking may have taken the slot, or the peer may have gone since it answered. Try the next
            // choice.
            refusal = match outcome {
                Err(error) if error.is_refusal() || error.code() == Code::Unreachable => error,
                outcome => return outcome.map(|booking| Booking { peers, ..booking }),
            }
        }
        Err(refusal)
    }

    /// Orders the brokers that could book the whole request. Those that start soon enough come first, in the order of
    /// the policy.
    fn in_order_of_choice(
        &self,
        caller: &Caller,
        mut quotes: Vec<(PeerPath, Instant)>,
        request: &BookingRequest,
        abroad: &BookingRequest,
    ) -> Result<Vec<PeerPath>> {
        let terms = &self.bookings.settings()?.controls.federation;
        let goal = self.goal_in(&abroad.goal)?.unwrap_or_default();
        let Some(earliest) = quotes.iter().map(|(_, start)| *start).min() else { return Ok(Vec::new()) };
        let own = quotes.iter().find(|(route, _)| route.is_empty()).map(|it| it.1);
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
        let place = |(route, start): &(PeerPath, Instant)| {
            let merit = peers.iter().find(|it| route.first() == Some(&it.name)).map_or(0.0, merit);
            (!(stays && route.is_empty()), soon.max(*start), route.len(), -merit, *start)
        };
        quotes.sort_by(|a, b| place(a).partial_cmp(&place(b)).unwrap_or(std::cmp::Ordering::Equal));
        Ok(quotes.into_iter().map(|(route, _)| route).collect())
    }

    /// Makes a delegation that the caller owns. It has no parts yet, and is not stored.
    pub fn new_delegation(
        &self,
        caller: &Caller,
        request: &BookingRequest,
        retry: Option<&RetryKey>,
        phase: Phase,
    ) -> Result<Delegation> {
        let understood = |text: &String| Ok(self.goal_in(text)?.map_or_else(|| text.clone(), |goal| goal.to_string()));
        let goal = match &request.workflow {
            Some(workflow) => Vec::from_iter(workflow.steps.iter().map(|step| &*step.name)).join("·"),
            None => [&request.goal]
                .into_iter()
                .chain(&request.with)
                .map(understood)
                .collect::<Result<Vec<_>>>()?
                .join("; with "),
        };
        let id = delegation_id(caller.name(), retry)?;
        let owner = caller.name().to_owned();
        Ok(Delegation {
            id,
            owner,
            goal,
            request: retry.map(|it| it.request.clone()),
            phase,
            failure: None,
            trouble: None,
            parts: Vec::new(),
        })
    }

    /// Stores a delegation with one part for each share, and then holds or books all the parts or none.
    fn delegate(
        &self,
        caller: &Caller,
        shares: Vec<Share>,
        request: &BookingRequest,
        retry: Option<&RetryKey>,
    ) -> Result<Delegation> {
        let mut delegation = self.new_delegation(caller, request, retry, self.holding(shares.len())?)?;
        let mut changes = Vec::new();
        for Share { route, request } in shares {
            delegation.parts.push(Part::new(route, secret()?));
            changes.push(BookingChange::Reserve(request.into()));
        }
        let transaction = self.database.write()?;
        if let Some(retry) = retry {
            check_not_forwarded(transaction.tables(), &delegation.owner, retry)?;
            if let Some(earlier) = transaction.tables().booking_by_retry_key(&delegation.owner, &retry.key)? {
                return Err(key_in_use(retry, &earlier.id));
            }
        }
        transaction.tables().put(&delegation)?;
        transaction.commit()?;
        self.commit_to(
            delegation,
            &changes,
            request.max_cost,
            if request.hold { Phase::Held } else { Phase::Confirming },
        )
    }
}
