//! The nodes that meet one resource request, as they are cached for a snapshot.

use std::sync::{Arc, OnceLock};

use rustc_hash::FxHashMap;

use super::known_needs::{KnownNeeds, Outcome};
use crate::base::values::{Instant, NodeKey, TermId};
use crate::matching::{Demand, Ensemble, ResolvedGoal};
use crate::planning::booking::ResourceRequest;

pub struct Candidates {
    pub resolved: ResolvedGoal,
    /// The resource request as a booking stores it, with full IRIs in its goal.
    pub resources: ResourceRequest,
    /// The goal as the broker parsed it, written out for people to read.
    pub goal: String,
    pub ensemble: Ensemble,
    /// The nodes, best first. Those that miss the goal only by their live values come last.
    pub members: Vec<Member>,
    pub has_near_matches: bool,
    /// The time at which the live values expire. From then on, the members that miss the goal only by their live values
    /// can be booked. It is `None` if there are no such members.
    pub opens_at: Option<Instant>,
    pub(super) demand: Demand,
    pub(super) known: Arc<KnownNeeds>,
    /// Each node's position in `members`.
    pub(super) by_key: OnceLock<FxHashMap<NodeKey, usize>>,
}

/// One candidate node. What the request would take of it is worked out when first needed.
pub struct Member {
    pub id: TermId,
    pub key: NodeKey,
    pub node_policy: usize,
    pub(super) is_exact: bool,
    pub(super) need: OnceLock<Outcome>,
}
