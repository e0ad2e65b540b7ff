//! What batch systems allow on their nodes: the partitions with their limits, and how a part of a node can be kept.

use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Amounts, Need};
use crate::base::diagnostic::counted;
use crate::base::values::{CardIdentity, Dimension, NodeKey, Seconds};

/// A batch system, as its agent describes it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Cluster {
    pub rules: ClusterRules,
    /// The partitions, best first, each with the names of its nodes.
    pub partitions: Vec<(Partition, Vec<String>)>,
    /// For each node that has GPUs, the type by which a job asks for each of them, in the batch system's order.
    pub gpu_types: BTreeMap<String, Vec<GpuType>>,
}

/// A batch system's name for a model of GPU. It is `None` on a node whose GPUs have no types.
pub type GpuType = Option<String>;

/// What holds for all the nodes of a batch system.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ClusterRules {
    pub system: SystemKind,
    /// What the names of our reservations start with.
    pub prefix: String,
    /// Whether a job waits until its memory is free.
    pub counts_memory: bool,
    /// Whether others' jobs count as busy until their time limits.
    pub counts_jobs: bool,
    /// The resources for whose sake a booking of a part of a node may have the whole node reserved.
    pub reserves_nodes_for: Vec<Resource>,
    /// The users who have a login, each with the account that their jobs are charged to.
    pub users: BTreeMap<String, Option<String>>,
    /// Whether any other user may have a login of the same name.
    pub has_same_logins: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum SystemKind {
    #[default]
    Slurm,
}

/// A resource that a reservation of cores does not keep.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Resource {
    Gpus,
    Memory,
}

/// A queue of a batch system, with the limits on its jobs. Sizes are in bytes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Partition {
    pub name: String,
    /// The partition's state, such as `inactive`, if it starts no jobs.
    pub closed: Option<String>,
    /// Whether only some groups or accounts may use it.
    pub is_restricted: bool,
    /// Whether each job takes its nodes whole.
    pub is_exclusive: bool,
    /// Whether a node runs the jobs of only one user at a time.
    pub is_for_one_user: bool,
    /// A job's greatest time limit, in seconds.
    pub longest: Option<i64>,
    pub min_nodes: usize,
    pub max_nodes: Option<usize>,
    /// The most CPUs on each node, for all the partition's jobs together.
    pub max_cpus: Option<u64>,
    /// The most memory on each node.
    pub max_memory: Option<u64>,
    pub max_memory_per_cpu: Option<u64>,
}

/// The nodes of all batch systems. A clone takes constant time.
#[derive(Clone, Default)]
pub struct Clusters(Arc<FxHashMap<NodeKey, ClusterNode>>);

/// What a batch system allows on one node.
pub struct ClusterNode {
    pub rules: Arc<ClusterRules>,
    /// The node's partitions, best first.
    pub partitions: Vec<Arc<Partition>>,
    pub gpu_types: Vec<GpuType>,
    pub capacity: Amounts,
}

impl std::fmt::Display for SystemKind {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Slurm => f.write_str("Slurm"),
        }
    }
}

impl Partition {
    /// As much of `amounts` as one job may have on a node.
    pub fn limited(&self, amounts: Amounts) -> Amounts {
        let cpus = amounts.cpus.min(self.max_cpus.unwrap_or(u64::MAX));
        let for_cpus = self.max_memory_per_cpu.map(|each| each.saturating_mul(cpus));
        let memory = [self.max_memory, for_cpus].into_iter().flatten().fold(amounts.memory, u64::min);
        Amounts { cpus, memory }
    }

    pub fn allows_length(&self, length: Seconds) -> bool {
        self.longest.is_none_or(|longest| length.0 <= longest)
    }

    pub fn allows_nodes(&self, count: usize) -> bool {
        count >= self.min_nodes && self.max_nodes.is_none_or(|most| count <= most)
    }

    /// The limit that keeps the partition from running a job of this need and length, if there is one.
    fn objection(&self, need: &Need, length: Seconds) -> Option<Objection> {
        let allowed = self.limited(need.amounts);
        if self.closed.is_some() {
            Some(Objection::Closed)
        } else if !self.allows_length(length) {
            Some(Objection::TooLong)
        } else if self.is_exclusive && !need.exclusive {
            Some(Objection::NotWhole)
        } else if allowed.cpus < need.asked.cpus || allowed.memory < need.asked.memory {
            Some(Objection::TooMuch(allowed))
        } else {
            None
        }
    }

    fn describe(&self, objection: Objection) -> String {
        let words = match objection {
            Objection::Closed => format!("is {}", self.closed.as_deref().unwrap_or_default()),
            Objection::TooLong => format!("runs a job for at most {}", Seconds(self.longest.unwrap_or_default())),
            Objection::NotWhole => "hands out only whole nodes, which an exclusive booking takes".to_owned(),
            Objection::TooMuch(Amounts { cpus, memory }) => {
                let size = |bytes: u64| Dimension::Size.rounded(bytes as f64);
                let rate = self.max_memory_per_cpu.map(|each| format!(", at {} for each CPU", size(each)));
                format!(
                    "allows only {} and {}{}",
                    counted(cpus as usize, "CPU"),
                    size(memory),
                    rate.unwrap_or_default()
                )
            }
        };
        format!("the partition `{}` {words}", self.name)
    }
}

#[derive(Clone, Copy)]
enum Objection {
    Closed,
    TooLong,
    NotWhole,
    /// This is the most that the job could have.
    TooMuch(Amounts),
}

impl Clusters {
    /// Takes each cluster with the key and the capacity of each of its nodes.
    pub fn of<'a>(clusters: impl IntoIterator<Item = (&'a Cluster, &'a [(NodeKey, Amounts)])>) -> Self {
        let mut all = FxHashMap::default();
        for (cluster, nodes) in clusters {
            let rules = Arc::new(cluster.rules.clone());
            let mut by_node = FxHashMap::<&str, Vec<_>>::default();
            for (partition, members) in &cluster.partitions {
                let partition = Arc::new(partition.clone());
                members.iter().for_each(|name| by_node.entry(name).or_default().push(partition.clone()));
            }
            for (key, capacity) in nodes {
                let node = ClusterNode {
                    rules: rules.clone(),
                    partitions: by_node.remove(&*key.name).unwrap_or_default(),
                    gpu_types: cluster.gpu_types.get(&*key.name).cloned().unwrap_or_default(),
                    capacity: *capacity,
                };
                all.insert(key.clone(), node);
            }
        }
        Self(all.into())
    }

    pub fn node(&self, key: &NodeKey) -> Option<&ClusterNode> {
        self.0.get(key)
    }

    /// The open partitions in which one job could have all these nodes for `length`, best first.
    pub fn shared_partitions(&self, nodes: &[&NodeKey], length: Seconds) -> Vec<&Arc<Partition>> {
        let Some(first) = nodes.first().and_then(|key| self.node(key)) else { return Vec::new() };
        let has_all = |partition| nodes.iter().all(|key| self.node(key).is_some_and(|node| node.is_in(partition)));
        let suitable = first.open_partitions().filter(|it| it.allows_nodes(nodes.len()) && it.allows_length(length));
        suitable.filter(|partition| has_all(partition)).collect()
    }
}

impl ClusterNode {
    pub fn open_partitions(&self) -> impl Iterator<Item = &Arc<Partition>> {
        self.partitions.iter().filter(|partition| partition.closed.is_none())
    }

    pub fn partition(&self, name: &str) -> Option<&Arc<Partition>> {
        self.partitions.iter().find(|partition| partition.name == name)
    }

    pub fn is_in(&self, partition: &Arc<Partition>) -> bool {
        self.partitions.iter().any(|own| Arc::ptr_eq(own, partition))
    }

    /// The partitions that would run a job of this need and length, best first.
    pub fn partitions_for<'a>(&'a self, need: &'a Need, length: Seconds) -> impl Iterator<Item = &'a Arc<Partition>> {
        self.partitions.iter().filter(move |partition| partition.objection(need, length).is_none())
    }

    /// Why no partition would run a job of this need and length. It is `None` if one would.
    pub fn objections(&self, need: &Need, length: Seconds) -> Option<String> {
        let each = self.partitions.iter().map(|it| Some(it.describe(it.objection(need, length)?)));
        let each: Vec<_> = each.collect::<Option<_>>()?;
        Some(if each.is_empty() { "there is no partition".to_owned() } else { each.join(", and ") })
    }

    /// Whether a job on some of the cores could take the memory that goes with the others.
    pub fn has_open_memory(&self) -> bool {
        let is_tied_to_cpus = |partition: &Arc<Partition>| {
            let most = partition.max_memory_per_cpu.map(|each| each.saturating_mul(self.capacity.cpus));
            most.is_some_and(|most| most <= self.capacity.memory)
        };
        self.rules.counts_memory && !self.partitions.iter().all(is_tied_to_cpus)
    }

    /// Whether a booking of a part of the node has the whole node reserved. This holds for all of a node's bookings or
    /// for none, because a reservation of the node would keep jobs out of a reservation of some of its cores.
    pub fn is_reserved_whole(&self) -> bool {
        self.rules.reserves_nodes_for.iter().any(|resource| match resource {
            Resource::Gpus => !self.gpu_types.is_empty(),
            Resource::Memory => self.has_open_memory(),
        })
    }

    /// The type by which a job asks for a card. The card's model may be spelt as its driver does, as in
    /// `NVIDIA A100-SXM4-80GB` for the type `a100_80gb`. It is `None` if the card could be of several types, or of none.
    pub fn type_of(&self, card: &CardIdentity) -> Option<&GpuType> {
        let first = self.gpu_types.first()?;
        if self.gpu_types.iter().all(|other| other == first) {
            return Some(first);
        }
        let model = letters_and_digits(card.model.as_deref()?);
        let likeness = |gpu_type: &GpuType| {
            let name = gpu_type.as_deref()?;
            let whole = letters_and_digits(name);
            let mut words = name.split(['_', '-']).map(letters_and_digits);
            let is_alike = words.all(|word| model.contains(&word)) || (card.is_slice() && whole.ends_with(&model));
            is_alike.then_some((whole == model, whole.len()))
        };
        let alike: Vec<_> = self.gpu_types.iter().filter_map(|it| Some((likeness(it)?, it))).collect();
        let (best, found) = alike.iter().max()?;
        alike.iter().all(|(likeness, other)| likeness < best || other == found).then_some(found)
    }
}

fn letters_and_digits(name: &str) -> String {
    name.to_lowercase().chars().filter(|c| c.is_alphanumeric()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_card_gets_the_type_that_its_model_spells() {
        let types = ["a10", "a100", "a100_80gb", "Tesla-T4"].map(|name| Some(name.to_owned()));
        let node = ClusterNode {
            rules: Arc::default(),
            partitions: Vec::new(),
            gpu_types: types.into(),
            capacity: Amounts::default(),
        };
        let type_of = |model: &str| {
            let card = CardIdentity { model: Some(letters_and_digits(model)), ..CardIdentity::default() };
            node.type_of(&card).and_then(|it| it.as_deref())
        };
        assert_eq!(type_of("NVIDIA A10"), Some("a10"));
        assert_eq!(type_of("NVIDIA A100-PCIE-40GB"), Some("a100"));
        assert_eq!(type_of("NVIDIA A100-SXM4-80GB"), Some("a100_80gb"));
        assert_eq!(type_of("Tesla T4"), Some("Tesla-T4"));
        assert_eq!(type_of("NVIDIA L4"), None);
    }
}
