//! The nodes of one batch system, by the names that it knows them by.

use std::collections::BTreeMap;

use crate::base::values::{NodeKey, TermId};
use crate::base::vocab::gm;
use crate::matching::cpu_step;
use crate::planning::Amounts;
use crate::scheduler::BookableNodes;

pub struct ClusterNodes<'a> {
    pub bookable: &'a BookableNodes,
    by_name: BTreeMap<&'a str, Node<'a>>,
}

#[derive(Clone, Copy)]
pub struct Node<'a> {
    pub key: &'a NodeKey,
    pub id: TermId,
    pub capacity: Amounts,
    pub cpus_per_core: u64,
}

impl<'a> ClusterNodes<'a> {
    pub fn of(bookable: &'a BookableNodes, keys: &'a [NodeKey]) -> Self {
        let store = &bookable.snapshot.store;
        let node = |key: &'a NodeKey| {
            let id = bookable.node(key)?;
            let amount = |property| store.number_of(id, property).unwrap_or(0.0) as u64;
            let capacity = Amounts { cpus: amount(gm::TOTAL_CPUS), memory: amount(gm::MEMORY) };
            Some((&*key.name, Node { key, id, capacity, cpus_per_core: cpu_step(store, id).unwrap_or(1) }))
        };
        Self { bookable, by_name: keys.iter().filter_map(node).collect() }
    }

    pub fn all(&self) -> impl Iterator<Item = Node<'a>> {
        self.by_name.values().copied()
    }

    pub fn named(&self, name: &str) -> Option<Node<'a>> {
        self.by_name.get(name).copied()
    }

    pub fn with_key(&self, key: &NodeKey) -> Option<Node<'a>> {
        self.named(&key.name).filter(|node| node.key == key)
    }

    pub fn capacities(&self) -> Vec<(NodeKey, Amounts)> {
        self.all().map(|node| (node.key.clone(), node.capacity)).collect()
    }
}
