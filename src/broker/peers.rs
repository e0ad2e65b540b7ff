//! Requests about agreements with other brokers, and those that the peers make.

use super::facade::Broker;
use crate::api::federation::{Findings, Inquiry};
use crate::api::lending::{LentBooking, PeerChangeRequest, Statement, StatementRequest};
use crate::api::{AdoptRequest, Booking, Peer, PeerRequest, Peers, SiteSummary};
use crate::base::diagnostic::Result;
use crate::federation::Question;

impl Broker {
    /// Makes or changes an agreement, and asks the peer for its summary. If none comes, the reply says why.
    pub fn add_peer(&self, request: &PeerRequest) -> Result<Peer> {
        self.federation.add_peer(&self.caller, request)
    }

    /// All the agreements. Summaries that are stale are asked for again, and the bookings are compared.
    pub fn peers(&self) -> Result<Peers> {
        self.try_to_finish_upgrade()?;
        self.federation.peers()
    }

    /// Compares the bookings with each peer's, and books again those that a peer has lost. A server does this by itself.
    pub fn reconcile(&self) -> Result<Peers> {
        self.prepare_to_plan()?;
        self.federation.reconcile(&self.caller)
    }

    /// Makes a stray booking its user's, and charges for it. A stray is one that a peer has and this broker had lost.
    pub fn adopt(&self, id: &str, request: &AdoptRequest) -> Result<Booking> {
        self.finish_upgrade()?;
        self.federation.adopt(&self.caller, id, request)
    }

    pub(crate) fn statement(&self, request: &StatementRequest) -> Result<Statement> {
        self.federation.statement(&self.caller, request)
    }

    /// Ends an agreement. Bookings that were made under it stay on both sides, but can no longer be reached through it.
    pub fn remove_peer(&self, name: &str) -> Result<Peer> {
        self.finish_upgrade()?;
        self.federation.remove_peer(&self.caller, name)
    }

    pub(crate) fn site_summary(&self) -> Result<SiteSummary> {
        self.federation.site_summary(&self.caller)
    }

    pub(crate) fn take_inquiry<Q: Question>(&self, inquiry: &Inquiry<Q>) -> Result<Findings<Q::Answer>> {
        self.federation.take_inquiry(&self.caller, inquiry)
    }

    pub(crate) fn take_peer_change(&self, request: &PeerChangeRequest) -> Result<LentBooking> {
        self.finish_upgrade()?;
        self.federation.take_peer_change(&self.caller, request)
    }
}
