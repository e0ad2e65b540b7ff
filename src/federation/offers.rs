//! Collects the offers of several brokers into one list.

use jiff::Timestamp;

use super::broker_filter::BrokerFilter;
use super::delegation::{Delegation, Phase};
use super::part::Part;
use super::placing::{PeerPath, by_rank, for_owner_of};
use super::service::Federation;
use super::spreading::Share;
use crate::api::federation::{broker_at, set_fields};
use crate::api::{BookingRequest, Caller, Offer, Offers};
use crate::base::diagnostic::Result;
use crate::planning::booking::PEER_KEY_PREFIX;
use crate::scheduler::offer_limit;

/// Combines several brokers' offers for one time into one offer. Also returns the parts by which to take it up.
fn as_one(offers: Vec<(PeerPath, Offer)>) -> Option<(Vec<Part>, Offer)> {
    let parts = offers.iter().map(|(route, it)| Part::new(route.clone(), it.id.clone())).collect();
    let labelled = offers.into_iter().map(|(route, mut offer)| {
        offer.allocations.iter_mut().for_each(|it| it.broker = Some(broker_at(&route)));
        offer
    });
    let joined = labelled.reduce(|mut all, other| {
        all.allocations.extend(other.allocations);
        all.gives_up.extend(other.gives_up);
        let expires = Timestamp::min(all.expires, other.expires);
        let cost = all.cost.saturating_add(other.cost);
        Offer { expires, cost, distance: all.distance + other.distance, ..all }
    });
    Some((parts, joined?))
}

impl Federation {
    /// Collects offers from this broker and its peers, nearest to the request first. If no broker has one alone, it
    /// tries to spread the request over several. An offer that involves a peer is stored as a delegation.
    pub fn federated_offers(
        &self,
        caller: &Caller,
        request: &BookingRequest,
        brokers: &[BrokerFilter],
    ) -> Result<Offers> {
        let limit = offer_limit(request)?;
        let abroad = self.booking_for_peers(caller, request)?;
        let owner = &for_owner_of(caller, request)?;
        let survey =
            self.survey(&abroad, &BrokerFilter::All(brokers.to_vec()), || self.bookings.offer(caller, request, None))?;
        let peers = survey.outcomes();
        let refusal = survey.refusal();
        let outage = survey.outage();
        let mut answers: Vec<_> = survey.answered().into_iter().flat_map(|it| it.into_answers()).collect();
        let each =
            answers.iter_mut().flat_map(|(route, it)| it.offers.drain(..).map(|offer| vec![(route.clone(), offer)]));
        let mut drafts: Vec<_> = each.collect();
        if drafts.is_empty() && refusal.is_refusal() {
            answers = self
                .spread(owner, &abroad, request, brokers)?
                .into_iter()
                .flatten()
                .map(|it| self.offer_of(owner, it))
                .collect::<Result<_>>()?;
            drafts.extend(
                answers.iter_mut().map(|(route, it)| Some((route.clone(), it.offers.pop()?))).collect::<Option<_>>(),
            );
        }
        let mut offers = Vec::from_iter(drafts.into_iter().filter_map(as_one));
        let mut kept = Vec::new();
        offers.retain(|(_, it)| {
            request.flex_cost > Some(0) || request.max_cost.is_none_or(|most| it.cost as f64 <= most)
        });
        offers.sort_by(|(_, a), (_, b)| {
            a.distance.total_cmp(&b.distance).then(by_rank(&a.rank, &b.rank)).then(a.cost.cmp(&b.cost))
        });
        offers.truncate(limit);
        for (parts, offer) in offers.iter_mut().filter(|(parts, _)| parts.iter().any(|part| !part.route.is_empty())) {
            let it = self.new_delegation(owner, request, brokers, None, Phase::Offered { until: offer.expires })?;
            offer.id.clone_from(&it.id);
            // A part that is lost is booked again within the owner's bound.
            let bound = set_fields(&BookingRequest { max_cost: request.max_cost, ..BookingRequest::default() });
            parts.iter_mut().for_each(|part| part.request.clone_from(&bound));
            kept.push(Delegation { parts: std::mem::take(parts), ..it });
        }
        self.keep_offers(&kept)?;
        let (_, first) = answers.into_iter().next().filter(|_| !offers.is_empty()).ok_or(outage.unwrap_or(refusal))?;
        let goal = kept.first().map_or(first.goal.clone(), |it| it.goal.clone());
        Ok(Offers { goal, offers: offers.into_iter().map(|(_, offer)| offer).collect(), peers, ..first })
    }

    /// Asks the broker of a share for one offer for that share.
    fn offer_of(&self, caller: &Caller, Share { route, request }: Share) -> Result<(PeerPath, Offers)> {
        let request = BookingRequest { limit: Some(1), amdahl: None, speedups: None, ..request };
        let offers = if route.is_empty() {
            self.bookings.offer(caller, &request, Some(PEER_KEY_PREFIX))?
        } else {
            self.ask_only(&self.new_hop_context()?, &route, &request).map_err(|it| it.about(broker_at(&route)))?
        };
        Ok((route, offers))
    }
}
