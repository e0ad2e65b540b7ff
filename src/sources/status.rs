//! Reports what a broker holds.

use std::collections::BTreeSet;

use super::disagreements::all_disagreements;
use super::service::SourceService;
use crate::api::{Source, Status, Totals};
use crate::base::diagnostic::{Code, Error, Result};
use crate::base::values::TermId;
use crate::base::vocab::{gm, rdf};
use crate::knowledge::catalog::FormerKeys;
use crate::knowledge::store::{Graph, RdfFormat, Store, rdf_format, source_graph};
use crate::snapshot::Snapshot;
use crate::storage::FORMAT_VERSION;

impl SourceService {
    /// Returns the broker's status, which lists the sources and counts what they describe.
    pub fn status(&self, bookings: usize) -> Result<Status> {
        let snapshot = self.snapshot()?;
        let store = &snapshot.store;
        let asserted = store.sources.distinct();
        let mut owners = self.owners()?;
        Ok(Status {
            version: env!("CARGO_PKG_VERSION").to_owned(),
            database: self.database.name(),
            format: FORMAT_VERSION,
            totals: totals(store, None),
            compounds: snapshot.synthesis.compounds,
            cuts: snapshot.synthesis.cuts.clone(),
            asserted,
            derived: store.facts.len() - asserted,
            contradictions: store.facts.matching([None, Some(gm::CONTRADICTION), None]).count(),
            disagreements: all_disagreements(store),
            warnings: snapshot.suspended_rules.values().cloned().chain(snapshot.defined.faults()).collect(),
            bookings,
            sources: store
                .sources
                .iter()
                .map(|(name, _)| Source { owner: owners.remove(name), ..source(&snapshot, name) })
                .collect(),
        })
    }
}

/// Returns the RDF syntax with this name, or Turtle if no name is given.
pub fn syntax_named(name: Option<&str>) -> Result<RdfFormat> {
    name.map_or(Ok(RdfFormat::Turtle), |name| {
        rdf_format(name).ok_or_else(|| {
            Error::new(Code::BadValue, format!("`{name}` is not an RDF syntax"))
                .with_help("use ttl, nt, trig, nq, rdf, n3 or jsonld")
        })
    })
}

pub fn source(snapshot: &Snapshot, name: &str) -> Source {
    let sources = &snapshot.store.sources;
    Source {
        name: name.to_owned(),
        kind: sources.info(name).map_or("removed", |info| info.kind.label()).to_owned(),
        origin: sources.info(name).and_then(|info| info.origin.clone()),
        version: snapshot.versions.get(name).map(|version| version.label.clone()),
        owner: None,
        graph: source_graph(name).into_string(),
        triples: sources.graphs_of(name).map(|graph| graph.triples.len()).sum(),
        rules: snapshot.program.count_in(name),
    }
}

/// Counts the nodes, CPUs, GPUs and activities: all of them, or those that one of `sources` says something about.
pub fn totals(store: &Store, sources: Option<&[&str]>) -> Totals {
    let members = |class| match sources {
        None => store.facts.subjects(rdf::TYPE, class).map(|id| store.representative(id)).collect(),
        Some(sources) => described(store, class, sources),
    };
    let nodes = members(gm::NODE);
    Totals {
        nodes: nodes.len(),
        cpus: nodes.iter().filter_map(|node| store.number_of(*node, gm::TOTAL_CPUS)).sum::<f64>() as u64,
        gpus: nodes.iter().map(|node| store.parts(*node, gm::HAS_GPU).count()).sum(),
        activities: members(gm::ACTIVITY).into_iter().filter(|id| !store.is_a(*id, gm::COMPOUND_ACTIVITY)).count(),
    }
}

/// The members of `class` that one of `sources` says something about.
pub fn described(store: &Store, class: TermId, sources: &[&str]) -> BTreeSet<TermId> {
    let members = store.facts.subjects(rdf::TYPE, class);
    let former_keys = FormerKeys::of(store);
    let mut found = Vec::new();
    for Graph { triples, .. } in sources.iter().flat_map(|source| store.sources.graphs_of(source)) {
        // Scan the class's members or the graph's subjects, whichever is likely to be shorter.
        if members.len() < triples.len() / 4 && former_keys.is_empty() {
            found.extend(members.clone().filter(|id| triples.any([Some(*id), None, None])));
        } else {
            found.extend(
                triples
                    .distinct_subjects()
                    .map(|id| former_keys.node_of(id).unwrap_or(id))
                    .filter(|id| store.is_a(*id, class)),
            );
        }
    }
    found.into_iter().map(|id| store.representative(id)).collect()
}
