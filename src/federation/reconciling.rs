//! Compares the bookings that this broker believes it has at a peer with those that the peer has for it.
//!
//! Each side has a mark that changes with its bookings. While both marks are as they were at the last comparison, a
//! round takes one small message. Otherwise the peer lists its bookings with their revisions, and each that differs is
//! asked for. So nothing counts as lost until the broker that had it says so itself.

use std::collections::{HashMap, HashSet};

use super::coordinator::BorrowedMark;
use super::delegation::{Delegation, delegations_since, id_of_part};
use super::part::{LOST, Part, was_booked};
use super::peer::{Marks, PeerRecord};
use super::service::Federation;
use crate::api::lending::{BookingChange, Statement, StatementEntry, StatementRequest};
use crate::api::{Operation as _, operations as op};
use crate::base::diagnostic::{Code, Error, Result};
use crate::base::parallel::beside;
use crate::base::values::{Instant, Seconds};

/// Bookings that have been over for this long are no longer compared.
const HORIZON: Seconds = Seconds(30 * Seconds::DAY.0);
/// How much further back this broker looks in its own records, since a lender's booking is over only after clean-up.
const MARGIN: Seconds = Seconds(7 * Seconds::DAY.0);

/// The outcome of comparing with one peer.
#[derive(Default)]
pub struct Comparison {
    /// This broker's balance there.
    pub balance: Option<i64>,
    /// Why the comparison is not complete.
    pub failure: Option<Error>,
}

impl Federation {
    /// Compares with each of these peers that has a URL, all at once. The outcomes are in the same order.
    pub fn compare_with_all(&self, peers: &[&PeerRecord]) -> Vec<Comparison> {
        let compare = |peer: &&PeerRecord| {
            let mut comparison = Comparison::default();
            if peer.url.is_some() {
                comparison.failure = self.compare_with(peer, &mut comparison.balance).err();
            }
            comparison
        };
        beside(peers, compare, || ()).0
    }

    fn compare_with(&self, peer: &PeerRecord, balance: &mut Option<i64>) -> Result<()> {
        let controls = &self.bookings.settings()?.controls;
        let since = self.clock.now() - controls.retention.map_or(HORIZON, |retention| retention.min(HORIZON));
        let own = self.database.read_one(|tables| tables.record::<BorrowedMark>(&peer.name))?.map_or(0, |it| it.mark);
        let mark = peer.compared.as_ref().filter(|marks| marks.own == own).map(|marks| marks.theirs.clone());
        let request = StatementRequest { sender: self.broker_id()?, since: since.timestamp(), mark };
        let statement: Statement = self
            .call(peer, op::AskStatement::ROUTE, &request, controls.federation.wait())
            .map_err(|error| if error.is_definite() { error.about(&peer.name) } else { error })?;
        *balance = Some(statement.balance);
        let Some(entries) = statement.bookings else { return Ok(()) };
        self.follow_statement(&peer.name, &entries, since)?;
        let marks = Marks { own, theirs: statement.mark };
        self.amend_peer(&peer.name, |stored| stored.compared = Some(marks).filter(|_| stored.url == peer.url))
    }

    /// Asks for each booking that the statement has otherwise than this broker. Fails if some could not be had.
    fn follow_statement(&self, peer: &str, entries: &[StatementEntry], since: Instant) -> Result<()> {
        // A delegation is stored before its parts are asked for, so none that the statement lists can be too new.
        let mut delegations = self.database.read(|tables| delegations_since(tables, since - MARGIN))?;
        let is_there = |part: &&Part| part.route.first().is_some_and(|first| first == peer);
        let known: HashSet<_> =
            delegations.iter().flat_map(|it| &it.parts).filter(is_there).map(|it| it.key.clone()).collect();
        let mut unknown = Vec::new();
        for entry in entries.iter().filter(|entry| entry.matters && !known.contains(&entry.key)) {
            match self.delegation(&id_of_part(peer, &entry.key))? {
                Some(delegation) => delegations.push(delegation),
                None => unknown.push(entry),
            }
        }
        let revisions: HashMap<_, _> = entries.iter().map(|entry| (&*entry.key, &*entry.revision)).collect();
        let mut outages = Outages::default();
        for delegation in delegations {
            let differing = delegation.parts.iter().filter(is_there).filter(|part| differs(part, &revisions, since));
            for part in Vec::from_iter(differing.cloned()) {
                outages.attempt(&part.route[1..], || self.follow_part(delegation.clone(), &part.key));
            }
        }
        for entry in unknown {
            outages.attempt(&entry.route, || self.recover(peer, entry));
        }
        outages.first.map_or(Ok(()), Err)
    }

    fn follow_part(&self, delegation: Delegation, key: &str) -> Result<()> {
        let mut coordinator = self.coordinate(delegation, None)?;
        let shown = coordinator.tell(key, &BookingChange::Show);
        coordinator.settle()?;
        shown.map(drop)
    }
}

/// Whether a statement with these revisions has the part otherwise than it was last seen.
fn differs(part: &Part, revisions: &HashMap<&str, &str>, since: Instant) -> bool {
    match revisions.get(&*part.key) {
        Some(revision) => part.revision() != Some(revision) && !(part.is_missing && *revision == LOST),
        None => {
            // A lender deletes holds that came to nothing, and lists no offers.
            let should_be_listed = part.is_only_held() || part.seen.as_ref().is_some_and(|seen| was_booked(seen));
            should_be_listed && !part.is_missing && part.over_at().is_some_and(|at| at > since.timestamp())
        }
    }
}

/// The brokers that have failed to answer in one comparison, so that each is waited for only once.
#[derive(Default)]
struct Outages {
    /// The routes to them from the peer.
    routes: Vec<Vec<String>>,
    first: Option<Error>,
}

impl Outages {
    fn attempt(&mut self, route: &[String], work: impl FnOnce() -> Result<()>) {
        if self.routes.iter().any(|down| route.starts_with(down)) {
            return;
        }
        if let Some(error) = work().err().filter(|error| error.code() != Code::Lost) {
            self.routes.extend((!error.is_definite()).then(|| route.to_vec()));
            self.first.get_or_insert(error);
        }
    }
}
