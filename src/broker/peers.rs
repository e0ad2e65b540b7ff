//! Requests about agreements with other brokers, and those that the peers make.

use super::facade::Broker;
use crate::api::federation::{Findings, Inquiry, PeerChangeRequest};
use crate::api::{Booking, Peer, PeerRequest, Peers, SiteSummary};
use crate::base::diagnostic::Result;
use crate::federation::Question;

impl Broker {
    /// Makes or changes an agreement, and asks the peer for its summary. If none comes, the reply says why.
    pub fn add_peer(&self, request: &PeerRequest) -> Result<Peer> {
        self.federation.add_peer(&self.caller, request)
    }

    /// All the agreements. Summaries that are stale are asked for again.
    pub fn peers(&self) -> Result<Peers> {
        self.federation.peers()
    }

    /// Ends an agreement. Bookings that were made under it stay on both sides, but can no longer be reached through it.
    pub fn remove_peer(&self, name: &str) -> Result<Peer> {
        self.federation.remove_peer(&self.caller, name)
    }

    pub(crate) fn site_summary(&self) -> Result<SiteSummary> {
        self.federation.site_summary(&self.caller)
    }

    pub(crate) fn take_inquiry<Q: Question>(&self, inquiry: &Inquiry<Q>) -> Result<Findings<Q::Answer>> {
        self.federation.take_inquiry(&self.caller, inquiry)
    }

    pub(crate) fn take_peer_change(&self, request: &PeerChangeRequest) -> Result<Booking> {
        self.federation.take_peer_change(&self.caller, request)
    }
}
